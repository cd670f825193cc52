/* mysql/map_check.h - makes sure that a table map describes the table that we know.
 *
 * What passes can be read by the definition without a byte being misread.
 */
#ifndef CDCLAKE_MYSQL_MAP_CHECK_H
#define CDCLAKE_MYSQL_MAP_CHECK_H

#include "mysql/charsets.h"
#include "mysql/row_image.h"

MUST_CHECK bool map_check(const struct logged_table *logged, struct span optional_metadata,
                          const struct table_definition *definition,
                          const struct charsets *charsets, struct error *err);

#endif
