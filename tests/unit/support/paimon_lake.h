/* support/paimon_lake.h - a Paimon table in a new folder, whose data files are empty. */
#ifndef CDCLAKE_TESTS_SUPPORT_PAIMON_LAKE_H
#define CDCLAKE_TESTS_SUPPORT_PAIMON_LAKE_H

#include "lake/paimon/commit.h"
#include "lake/paimon/table_internal.h"
#include "support/test.h"

/* shop.orders has the key (id BIGINT, day INT), and is partitioned by day. */
struct test_lake {
    void *folder;
    struct paimon_catalog catalog;
    struct paimon_table *table;
    uint64_t files_made;
};

/* cmocka fixtures: the state is a struct test_lake whose table does not exist yet. */
int test_lake_setup(void **state);
int test_lake_teardown(void **state);

#define lake_test(test) cmocka_unit_test_setup_teardown(test, test_lake_setup, test_lake_teardown)

/* Options are given as "key=value;key=value". */
struct properties test_options(const char *text);
struct paimon_schema test_lake_schema(const char *options);
/* Commits snapshot 1, with no files and no state. */
void test_lake_create(struct test_lake *lake, const char *options);
/* Another handle, as another program would have. */
struct paimon_table *test_lake_open(const struct test_lake *lake);
/* The commit must win. Frees the change's lists. */
void test_lake_commit(struct paimon_table *table, struct paimon_change change);

/* Writes a file, and appends an add of it. */
struct paimon_entry *test_lake_add_file(struct test_lake *lake, struct paimon_entries *entries,
                                        int32_t day, int32_t bucket);
/* One commit of a few adds, deletes, promotions and new hash indexes. */
void test_lake_random_commit(struct test_lake *lake, struct paimon_table *table, uint64_t *seed);

/* These take paths within the table. The caller frees what the first gives. */
char *test_lake_path(const struct test_lake *lake, const char *path);
void test_lake_write(const struct test_lake *lake, const char *path, struct span bytes);
bool test_lake_has(const struct test_lake *lake, const char *path);
void test_lake_remove(const struct test_lake *lake, const char *path);
void test_lake_copy(const struct test_lake *lake, const char *from, const char *to);

void assert_same_files(const struct paimon_live_files *a, const struct paimon_live_files *b);

#endif
