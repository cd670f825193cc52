/* lake/paimon/design.h - the Paimon table that a pipeline asks for, given a source table.
 *
 * Partition columns join the primary key, which makes them NOT NULL.
 */
#ifndef CDCLAKE_LAKE_PAIMON_DESIGN_H
#define CDCLAKE_LAKE_PAIMON_DESIGN_H

#include "lake/paimon/table.h"

/* All is borrowed. */
struct paimon_design {
    const struct schema *source;
    const struct strings *partition_terms; /* NULL if the pipeline names none for this table. */
    const struct properties *options;
    struct size_estimate size;
};

/* Fills `next`, which starts as {0}, with the version that the table needs: its first, or one with
 * the options changed. Gives in *schema either that, or the table's own if it needs none. */
MUST_CHECK bool paimon_design_schema(const struct paimon_design *design,
                                     const struct paimon_table *table, struct paimon_schema *next,
                                     const struct paimon_schema **schema, struct error *err);
/* Fills `next`, which starts as {0} and is freed by the caller even after a failure, with the
 * table's next version: `from`, with the design's columns and key. */
MUST_CHECK bool paimon_design_reshaped(const struct paimon_design *design,
                                       const struct paimon_table *table,
                                       const struct paimon_schema *from, struct paimon_schema *next,
                                       struct error *err);
/* Checks that files written under `ours` mean the same in the table as it now is. */
MUST_CHECK bool paimon_design_check(const struct paimon_schema *ours,
                                    const struct paimon_table *table, struct error *err);

#endif
