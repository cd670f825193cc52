/* support/paimon_shapes.h - a Paimon sink whose columns change, and a model of its rows.
 *
 * Every value is a small number, whatever its column's type. Field 0 ("n") and field 1 ("m") both
 * tell rows apart, and field 2 ("p") is never NULL, so tables may be partitioned by it.
 */
#ifndef CDCLAKE_TESTS_SUPPORT_PAIMON_SHAPES_H
#define CDCLAKE_TESTS_SUPPORT_PAIMON_SHAPES_H

#include "lake/format.h"
#include "support/test.h"

#define SHAPE_ROWS 120
#define SHAPE_IDS 64
#define SHAPE_PARTITION_ID 2

/* Values by field id. 0 is NULL, and a row exists if its first value is not. */
struct shape_rows {
    int32_t of[SHAPE_ROWS][SHAPE_IDS];
};

struct shaped {
    struct sink_config config;
    struct lake *lake;
    struct sink *sink;
    struct schema schema;
    struct shape_rows rows;
    uint64_t seed;
    unsigned commits;
};

/* Starts a sink on a table with the further column "v". Options are as "key=value;key=value". */
void shaped_init(struct shaped *table, const char *warehouse, const char *options,
                 bool is_partitioned);
/* Drops the sink, and opens another that is not started. */
void shaped_reopen(struct shaped *table);
void shaped_restart(struct shaped *table);
void shaped_free(struct shaped *table);

void shaped_add_field(struct schema *schema, int32_t id, const char *name, const char *type);
void shaped_set_type(struct field *field, const char *type);
void shaped_rename(struct field *field, const char *name);

/* Appends the row from the model, with the fields that the batch has. */
void shaped_append(const struct shaped *table, size_t row, struct batch *batch);
/* Gives the row new values in the model alone. */
void shaped_roll(struct shaped *table, size_t row);
/* Changes or deletes `count` rows from `first` on, in the model and in the sink. */
void shaped_change(struct shaped *table, size_t first, size_t count, bool deletes);
/* Writes the rows that exist among `count` from `first` on, and adds and frees the load. */
void shaped_load(struct shaped *table, struct sink_load *load, size_t first, size_t count);
/* Stores a definition that is new each time. */
MUST_CHECK bool shaped_commit(struct shaped *table, struct error *err);
void shaped_keep_up(const struct shaped *table, enum upkeep_goal goal);

/* Reads the scan to its end and frees it. `fields` must hold field 0. */
void shaped_assert_scan(struct scan *scan, const struct schema *fields,
                        const struct shape_rows *expected);
/* What the sink holds must be the model's rows. */
void shaped_assert_rows(const struct shaped *table);
/* Of the table's files at any depth, those whose names start so. */
size_t shaped_count_files(const struct shaped *table, const char *prefix);

#endif
