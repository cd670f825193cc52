/* support/sink_fixture.h - a sink on a small table, and a plain reader to judge it by.
 *
 * Each row is named by a number below FIXTURE_KEYS and has a version above zero. Its region, which
 * tables may be partitioned by, follows from the version.
 */
#ifndef CDCLAKE_TESTS_SUPPORT_SINK_FIXTURE_H
#define CDCLAKE_TESTS_SUPPORT_SINK_FIXTURE_H

#include <jansson.h>

#include "lake/iceberg/table.h"
#include "lake/scan.h"
#include "lake/upkeep.h"
#include "support/test.h"

#define FIXTURE_KEYS 600

enum key_kind {
    KEY_LONG,
    KEY_TEXT,
    KEY_TEXT_AND_INT,
    KEY_DOUBLE,
    KEY_KINDS,
};

/* The version of each key's row, or 0 if it has none. */
struct versions {
    int64_t of[FIXTURE_KEYS];
};

struct fixture {
    enum key_kind key_kind;
    struct schema schema;
    struct sink_config config;
    size_t cache_bytes;
    struct lake *lake;
    struct sink *sink;
    unsigned commits;
    /* The stream and a conversion of equality deletes may both name a row that is already dead. */
    bool may_delete_twice;
};

struct upkeep_cost {
    size_t compactions;
    uint64_t bytes; /* That they took as input. */
};

/* The warehouse is `name` within `folder`. Takes partition.key's terms, or NULL. */
void fixture_init(struct fixture *fixture, const char *folder, const char *name,
                  enum key_kind key_kind, const char *terms);
void fixture_set_partition_key(struct fixture *fixture, const char *terms);
/* Drops the sink, if there is one, then opens and starts another. */
MUST_CHECK bool fixture_restart(struct fixture *fixture, struct error *err);
void fixture_free(struct fixture *fixture);

/* Fills the fields that the batch has. Those that were added later are numbers, and NULL. */
void fixture_add_row(const struct fixture *fixture, struct batch *batch, size_t key,
                     int64_t version);
/* Records the change from one version to another. */
void fixture_add_change(const struct fixture *fixture, struct changes *changes, size_t key,
                        int64_t before, int64_t after);
/* Moves `count` keys from `first` on to the version, in the sink and in `model`. */
MUST_CHECK bool fixture_apply(struct fixture *fixture, struct versions *model, size_t first,
                              size_t count, int64_t version, struct error *err);
/* Stores "progress N", counting from 1. */
MUST_CHECK bool fixture_commit(struct fixture *fixture, struct error *err);

/* NULL if there is nothing to do. */
struct task *fixture_plan(const struct fixture *fixture, struct upkeep_request request);
MUST_CHECK bool fixture_run(struct task *task, struct error *err);
/* Plans, runs and commits tasks until there is none. */
struct upkeep_cost fixture_keep_up(const struct fixture *fixture, struct upkeep_request request);

/* The table as it is committed. The caller frees it with fixture_table_free. */
struct iceberg_table *fixture_table(const struct fixture *fixture);
void fixture_table_free(struct iceberg_table *table);
/* Reads the committed rows by the specification's rules; a key that is there twice fails. */
void fixture_assert_rows(const struct fixture *fixture, const struct versions *expected);

struct scan *fixture_scan(const struct fixture *fixture, const struct schema *fields,
                          size_t memory_bytes);
/* Frees the scan. It must have `row` and `version` among its fields. */
void fixture_assert_scan(struct scan *scan, const struct schema *fields,
                         const struct versions *expected);

/* What other programs do to a table. First: change the metadata, and publish it. */
json_t *foreign_begin(const struct fixture *fixture);
void foreign_publish(const struct fixture *fixture, json_t *metadata);
/* Replaces all files by unsorted ones with these rows, and may remove the old ones at once. */
void foreign_rewrite(const struct fixture *fixture, const struct versions *rows, bool remove_old);
/* Partitions new files by a spec with one field more. */
void foreign_change_spec(const struct fixture *fixture);

#endif
