/* lake/paimon/evolution.h - the version of a table that has other columns, and what old files mean
 * under it.
 *
 * A `source` is a schema as lake/reshape.h takes it: its key need not hold the partition columns.
 */
#ifndef CDCLAKE_LAKE_PAIMON_EVOLUTION_H
#define CDCLAKE_LAKE_PAIMON_EVOLUTION_H

#include "lake/paimon/schema.h"

/* Whether Paimon allows the change, and both its Java and its Python readers then find the same
 * values in old files. */
bool paimon_can_evolve(const struct paimon_schema *from, const struct schema *source);
/* Whether readers can decode and filter the old manifest entries, as they do even with those of
 * deleted files. */
bool paimon_entries_stay_readable(const struct paimon_schema *from, const struct paimon_schema *to);

/* Keeps the partitioning and the options, which follow their columns by id, or else by name. Every
 * field has its id by now. Errors are ERROR_TABLE, and on failure there is nothing to free. */
MUST_CHECK bool paimon_schema_evolve(struct paimon_schema *next, const struct paimon_schema *from,
                                     const struct schema *source, struct error *err);
/* Adds the options to `followed` with the names that columns of `from` have in `to`. What names a
 * column that either lacks is left out, since Java refuses such a table; only bucket-key stays. */
void paimon_follow_options(const struct properties *options, const struct schema *from,
                           const struct schema *to, struct properties *followed);

#endif
