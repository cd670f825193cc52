/* lake/paimon/schema_files.h - which of a table's schema files is in force, and how the next is
 * added.
 *
 * Readers pair the newest schema file with the newest snapshot, and no step changes both. So the
 * files that we add for a change of columns are provisional: we heed one only once a snapshot with
 * the engine's state names it. A table is unsettled while its newest file says anything else than
 * the one in force, and is settled by adding a copy of that.
 *
 * Where the old rows would read wrongly under the new schema, version N + 2 is written first. It
 * has the old columns, and options that pin readers to the old snapshot. Version N + 1 and the
 * snapshot then appear unseen, and settling shows both at once.
 */
#ifndef CDCLAKE_LAKE_PAIMON_SCHEMA_FILES_H
#define CDCLAKE_LAKE_PAIMON_SCHEMA_FILES_H

#include "lake/paimon/stored_state.h"
#include "lake/paimon/table.h"

/* Only a current schema has its options parsed. On failure there is nothing to free. */
MUST_CHECK bool paimon_schema_read(struct paimon_root root, int64_t id, bool is_current,
                                   struct paimon_schema *schema, struct error *err);

/* Gives the table the schema that is in force with this state. */
MUST_CHECK bool paimon_schemas_load(struct paimon_table *table,
                                    const struct paimon_stored_state *state, struct error *err);
/* Does so for the table's own state, if that or the files have changed. */
MUST_CHECK bool paimon_schemas_follow(struct paimon_table *table, struct error *err);
/* Fails if a version that the snapshot or its files name is damaged or lost. Readers need them all,
 * and a lost one's number must not be given out again. */
MUST_CHECK bool paimon_schemas_check_named(const struct paimon_table *table,
                                           const struct paimon_snapshot *snapshot,
                                           const struct paimon_live_files *live, struct error *err);
MUST_CHECK bool paimon_schemas_have_grown(const struct paimon_table *table, bool *have_grown,
                                          struct error *err);
void paimon_schemas_free(struct paimon_table *table);

enum paimon_schema_effect {
    PAIMON_AT_ONCE,       /* It suits the table's rows and state as they are. */
    PAIMON_WITH_SNAPSHOT, /* Readers may see it early, but it belongs to the next state. */
    PAIMON_BEHIND_PIN,    /* Readers must not see it before the next snapshot. */
};

/* Writes the version table->next_schema_id. Leaves `added` false if another program came first. */
MUST_CHECK bool paimon_schemas_add(struct paimon_table *table, const struct paimon_schema *schema,
                                   enum paimon_schema_effect effect, bool *added,
                                   struct error *err);
/* Writes nothing if the table is settled, and otherwise refreshes it too. */
MUST_CHECK bool paimon_schemas_settle(struct paimon_table *table, struct error *err);

#endif
