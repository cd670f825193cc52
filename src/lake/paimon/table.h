/* lake/paimon/table.h - a table as of the newest snapshot that we have seen.
 *
 * It takes one call at a time, and its members are only to be read. The store, the location and
 * every schema that it has given out stay as they are until it is freed, so other threads may use
 * those. A table that we cannot write correctly is refused with ERROR_TABLE, naming the reason; but
 * a read-only catalog opens it all the same, with its files and without a schema.
 */
#ifndef CDCLAKE_LAKE_PAIMON_TABLE_H
#define CDCLAKE_LAKE_PAIMON_TABLE_H

#include "lake/paimon/catalog.h"
#include "lake/paimon/live_files.h"
#include "lake/paimon/schema.h"
#include "lake/paimon/snapshot.h"
#include "lake/sink.h"

struct paimon_table_internal;

struct paimon_table {
    struct store *store;
    char *location;
    const struct paimon_schema *schema; /* The one in force; NULL if the table does not exist. */
    int64_t next_schema_id;
    int32_t highest_field_id;        /* In any schema file. */
    bool is_pinned;                  /* Readers are held at an old snapshot: see schema_files.h. */
    struct paimon_snapshot snapshot; /* The newest; its id may be PAIMON_NO_SNAPSHOT. */
    struct paimon_live_files live;
    /* The newest that any engine has stored; two NULLs if there is none, or if it is superseded.
     * Lasts until a refresh or a commit. */
    struct sink_state state;
    /* Rises whenever a refresh finds that others may have done more than compact. */
    uint64_t foreign_writes;
    bool has_just_committed; /* And no upkeep was planned since. */
    struct paimon_table_internal *internal;
};

/* Writes nothing. The catalog must outlive the table. */
MUST_CHECK bool paimon_table_open(const struct paimon_catalog *catalog, const char *database,
                                  const char *name, struct paimon_table **table, struct error *err);
/* Accepts NULL. */
void paimon_table_free(struct paimon_table *table);

/* Catches up with others' commits and schema changes, reading only what is new. After a failure the
 * table is whole, at some snapshot on the way. One that was removed is left without a schema. */
MUST_CHECK bool paimon_table_refresh(struct paimon_table *table, struct error *err);

/* The schema that a file's schema_id names. Its options may be left unparsed. */
MUST_CHECK bool paimon_table_schema(struct paimon_table *table, int64_t id,
                                    const struct paimon_schema **schema, struct error *err);
/* A view of `schema` from which the table's next version can be made. */
static inline struct paimon_schema paimon_table_as_base(const struct paimon_table *table,
                                                        const struct paimon_schema *schema)
{
    struct paimon_schema base = *schema;

    base.id = table->next_schema_id - 1;
    base.highest_field_id = MAX(base.highest_field_id, table->highest_field_id);
    return base;
}

struct sink_stats paimon_table_stats(const struct paimon_table *table);
/* Gives the reason for which a table was opened without its schema. */
MUST_CHECK bool paimon_table_check_usable(const struct paimon_table *table, struct error *err);
enum foreign_cause paimon_table_foreign_cause(const struct paimon_table *table);
MUST_CHECK bool paimon_table_check_writable(const struct paimon_table *table, struct error *err);

#endif
