/* config/sql/restoring.h - computed columns that give a MySQL value as cdclake stores it, where
 * Flink CDC hands over something else.
 *
 * Exported jobs use them. Read in a script, each stands for its plain column, since the engine has
 * that value already. So later releases must go on recognising these very texts.
 */
#ifndef CDCLAKE_CONFIG_SQL_RESTORING_H
#define CDCLAKE_CONFIG_SQL_RESTORING_H

#include "base/buf.h"

enum restoring {
    RESTORING_TIME,     /* From signed microseconds. */
    RESTORING_BITS,     /* From little-endian bytes. */
    RESTORING_GEOMETRY, /* From WKB and an SRID. */
};

/* What the plain column must be declared as. */
const char *restoring_source_type(enum restoring kind);
/* `column` is as SQL writes it. `digits` are those of a TIME after the second. */
void restoring_append(struct buf *out, enum restoring kind, unsigned digits, const char *column);

#endif
