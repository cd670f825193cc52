/* mysql/definition_map.h - the lake field that suits one source column. */
#ifndef CDCLAKE_MYSQL_DEFINITION_MAP_H
#define CDCLAKE_MYSQL_DEFINITION_MAP_H

#include "mysql/definition.h"

/* What a new lake table gets. It borrows the column's name, and ids count from 1. */
struct field definition_usual_field(const struct table_definition *table, size_t index,
                                    const struct source_config *config);
/* Whether the decoder can put every value of the column, NULL aside, into this field. A time of
 * day takes a TIME, and refuses the values outside one day as they come. */
bool source_column_fits(const struct source_column *column, const struct field *field);

#endif
