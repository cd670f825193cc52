/* lake/iceberg/table.h - one version of an Iceberg v2 table.
 *
 * A table holds only what is current, so its memory does not grow with its history or its files.
 * It never changes once loaded: a commit or another load gives a new one. Any thread may read it.
 * Damaged metadata, and a type, transform or format version that we lack, are ERROR_TABLE.
 */
#ifndef CDCLAKE_LAKE_ICEBERG_TABLE_H
#define CDCLAKE_LAKE_ICEBERG_TABLE_H

#include "lake/iceberg/catalog.h"
#include "lake/iceberg/file.h"
#include "lake/iceberg/spec.h"

#define ICEBERG_NO_SNAPSHOT INT64_C(-1)

struct iceberg_snapshot {
    int64_t id;
    int64_t parent_id; /* ICEBERG_NO_SNAPSHOT if it has none. */
    int64_t sequence_number;
    int64_t timestamp_ms;
    char *manifest_list;
    struct properties summary; /* With "operation". */
};

struct iceberg_table {
    struct iceberg_catalog *catalog; /* Borrowed. */
    char *database;
    char *name;
    char *location; /* Where the table is, or will be. No slash at the end. */

    bool exists; /* If not, the rest is empty, but for a UUID that the catalog chose. */
    char *metadata_location;
    char *uuid;
    struct schema schema; /* The current one; its key is the identifier fields, as listed. */
    int32_t schema_id;
    int32_t last_column_id; /* No higher id was ever used. */
    int32_t last_partition_id;
    struct iceberg_spec *specs;
    size_t spec_count;
    int32_t default_spec_id;
    struct properties properties;
    int64_t last_sequence_number; /* A commit on this version takes the next one. */
    uint64_t snapshot_count;
    struct iceberg_snapshot *current; /* NULL if there is none. */
    struct iceberg_totals totals;     /* Of the live files. */
};

/* Gives a table even if none exists. A catalog that is not read-only also finishes a commit that a
 * crash cut short after it had taken effect. */
MUST_CHECK bool iceberg_table_load(struct iceberg_catalog *catalog, const char *database,
                                   const char *name, struct iceberg_table **table,
                                   struct error *err);
/* Accepts NULL. */
void iceberg_table_free(struct iceberg_table *table);

/* Whether the catalog is known to have moved on from this version, whose files may then be gone. */
bool iceberg_table_is_overtaken(const struct iceberg_table *table);

/* NULL if the table has no such spec. */
const struct iceberg_spec *iceberg_table_spec(const struct iceberg_table *table, int32_t id);

/* Calls `visit` for the current snapshot and then each ancestor, until it gives false or the
 * parent has expired. The snapshot lasts for that call only. Reads the metadata file again.
 *
 * Sequence numbers fall along the way. So a snapshot that is not met was rolled back if the walk
 * meets a lower number or a snapshot with no parent, or if there is no current snapshot; otherwise
 * it has expired. */
MUST_CHECK bool iceberg_table_walk(const struct iceberg_table *table,
                                   bool (*visit)(const struct iceberg_snapshot *snapshot,
                                                 void *context),
                                   void *context, struct error *err);

/* Appends the live data and delete files of the current snapshot, in no order, each with the bounds
 * of the listed fields of the table's schema. A file that is not Parquet is an ERROR_TABLE. The
 * caller frees `files`, after a failure too. */
MUST_CHECK bool iceberg_table_files(const struct iceberg_table *table, const int32_t *bound_ids,
                                    size_t bound_count, struct iceberg_files *files,
                                    struct error *err);

#endif
