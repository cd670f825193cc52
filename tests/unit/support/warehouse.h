/* support/warehouse.h - a catalog in a new folder, with tables of files that exist only by name. */
#ifndef CDCLAKE_TESTS_SUPPORT_WAREHOUSE_H
#define CDCLAKE_TESTS_SUPPORT_WAREHOUSE_H

#include "lake/iceberg/commit.h"
#include "lake/json.h"
#include "support/test.h"

struct warehouse {
    void *folder;
    struct sink_config config;
    struct iceberg_catalog *catalog;
    struct schema schema; /* 1: id long, the key; 2: note string. */
};

/* cmocka fixtures: the state is a struct warehouse. */
int warehouse_setup_hadoop(void **state);
int warehouse_setup_jdbc(void **state);
int warehouse_teardown(void **state);

#define hadoop_test(test)                                                                          \
    cmocka_unit_test_setup_teardown(test, warehouse_setup_hadoop, warehouse_teardown)
#define jdbc_test(test)                                                                            \
    cmocka_unit_test_setup_teardown(test, warehouse_setup_jdbc, warehouse_teardown)

/* The table shop.orders. */
struct iceberg_table *warehouse_load(const struct warehouse *warehouse);
/* The commit must win. Replaces the table with its next version. */
void warehouse_commit(struct iceberg_table **table, struct iceberg_commit commit);
/* shop.orders after this many more commits with no files. */
struct iceberg_table *warehouse_advance(const struct warehouse *warehouse, int commits);
/* An unpartitioned file of 10 rows and 100 bytes, of the warehouse's schema, without bounds. */
struct iceberg_file warehouse_file(const struct warehouse *warehouse, enum iceberg_content content,
                                   const char *path);

size_t warehouse_count_entries(const struct warehouse *warehouse, const char *folder);
void overwrite_file(const char *path, struct span bytes);
/* Sets members of the table's metadata file, given as a JSON object with ' for ". */
void patch_metadata(const struct iceberg_table *table, const char *members);

#endif
