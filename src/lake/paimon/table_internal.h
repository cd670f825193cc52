/* lake/paimon/table_internal.h - what a table keeps for its commits and for its upkeep. */
#ifndef CDCLAKE_LAKE_PAIMON_TABLE_INTERNAL_H
#define CDCLAKE_LAKE_PAIMON_TABLE_INTERNAL_H

#include "lake/orphans.h"
#include "lake/paimon/manifest.h"
#include "lake/paimon/stored_state.h"
#include "lake/paimon/table.h"

struct paimon_table_internal {
    bool has_gone_back; /* When it was last loaded, its newest snapshots were gone. */
    bool read_only;
    struct paimon_listing *listing; /* In a Hive metastore, or NULL. */
    struct error *refusal;          /* Why it can only be looked at, or NULL. */
    struct paimon_schema **schemas; /* All that were given out. */
    size_t schema_count;
    size_t first_valid_schema; /* Those before it are of a table that has been replaced. */
    int64_t chosen_for;        /* The schema id of the state under which the table's was chosen. */
    bool is_unsettled;
    struct paimon_manifests manifests; /* The snapshot's base, then its delta. */
    struct paimon_stored_state state;
    int64_t earliest;

    bool is_expiring;
    int64_t aging_id; /* A snapshot whose time the expiry planner has read, and that time. */
    int64_t aging_time_ms;
    int64_t tags_due_ms; /* When routine upkeep next looks at the tags. */
    struct orphan_schedule orphans;
};

static inline struct paimon_root paimon_table_root(const struct paimon_table *table)
{
    return (struct paimon_root){table->store, table->location};
}

/* Whether the table's snapshot still exists, and was not replaced after a rollback. Without one,
 * whether there is still none. */
MUST_CHECK bool paimon_table_check_snapshot(const struct paimon_table *table, bool *stands,
                                            struct error *err);
/* Takes over both, and shows the stored state. */
void paimon_table_move_to(struct paimon_table *table, struct paimon_snapshot *snapshot,
                          struct paimon_manifests *manifests);

/* Reads nothing. */
struct paimon_table *paimon_table_new(const struct paimon_catalog *catalog, const char *database,
                                      const char *name);

#endif
