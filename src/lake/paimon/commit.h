/* lake/paimon/commit.h - adds one snapshot to a table.
 *
 * Creating the snapshot file is the commit; all that it names is durable by then. Manifests are
 * merged on the way, by the table's options. On average the cost follows the size of the change.
 * The change's data and index files are settled in the store once it has taken effect.
 */
#ifndef CDCLAKE_LAKE_PAIMON_COMMIT_H
#define CDCLAKE_LAKE_PAIMON_COMMIT_H

#include "lake/paimon/schema_files.h"

/* All is borrowed, and all but the kind may be left zero. */
struct paimon_change {
    enum paimon_commit_kind kind;
    struct paimon_entries entries;
    /* Each replaces its bucket's hash index, or removes it if the file's name is NULL. */
    struct paimon_index_entries indexes;
    /* The snapshot holds only this change's files and indexes, and does not mention the others. */
    bool starts_afresh;
    /* Version table->next_schema_id. It is stored just before the snapshot, and stays if that then
     * loses a race. One that takes effect at once may be given again; after any other, the table
     * must be settled, whatever the outcome. */
    const struct paimon_schema *schema;
    enum paimon_schema_effect schema_effect;
    /* NULL carries the table's state forward. */
    const struct sink_state *state;
};

enum paimon_outcome {
    PAIMON_COMMITTED, /* The table now shows the new snapshot. */
    /* Another program's snapshot or schema came first. Call paimon_table_refresh, check that the
     * change still holds (table->state, ->schema and ->foreign_writes tell), and try again. */
    PAIMON_CONFLICT,
};

/* Deleting a file that is not live is ERROR_TRANSIENT, and changes nothing. After an ERROR_FAILED
 * the snapshot may exist, so the change's files must be left for orphan removal. */
MUST_CHECK bool paimon_commit(struct paimon_table *table, const struct paimon_change *change,
                              enum paimon_outcome *outcome, struct error *err);

#endif
