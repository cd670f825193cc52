/* lake/table_wishes.h - partitioning and options for one table, beyond those of the whole sink. */
#ifndef CDCLAKE_LAKE_TABLE_WISHES_H
#define CDCLAKE_LAKE_TABLE_WISHES_H

#include "lake/sink.h"

/* For the sinks of this table that are opened from now on. Copies its arguments, which may be
 * empty. The first wishes for a table hold. */
void lake_take_wishes(struct lake *lake, const char *database, const char *table,
                      const struct strings *partition_terms, const struct properties *options);

/* The rest is for lake/lake.c. */

struct table_wishes;

/* Puts new wishes before the others, which may be NULL. */
struct table_wishes *table_wishes_add(struct table_wishes *others, const struct sink_config *usual,
                                      const char *database, const char *table,
                                      const struct strings *partition_terms,
                                      const struct properties *options);
/* NULL if the table has none. */
const struct sink_config *table_wishes_find(const struct table_wishes *wishes, const char *database,
                                            const char *table);
void table_wishes_free(struct table_wishes *wishes);

#endif
