/* mysql/geometry.h - a geometry as the server stores it, with the SRID before the WKB, and as the
 * lake does: WKB, or EWKB, which has the SRID after the type, where that is not 0.
 *
 * Both append, and give false for bytes that are too few. A NOT NULL column that was given no value
 * holds none at all, in either form.
 */
#ifndef CDCLAKE_MYSQL_GEOMETRY_H
#define CDCLAKE_MYSQL_GEOMETRY_H

#include "base/buf.h"

MUST_CHECK bool geometry_to_ewkb(struct span stored, struct buf *out);
MUST_CHECK bool geometry_from_ewkb(struct span ewkb, struct buf *out);

#endif
