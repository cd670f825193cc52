/* lake/iceberg/inventory.h - a table's live files, committed or not, and what is cached of them.
 *
 * Every cache here may be empty: the files alone say which rows exist.
 */
#ifndef CDCLAKE_LAKE_ICEBERG_INVENTORY_H
#define CDCLAKE_LAKE_ICEBERG_INVENTORY_H

#include "base/budget.h"
#include "lake/iceberg/layout.h"
#include "row/keys.h"

/* In place of a sequence number; like a commit's, it is above those of all committed files. */
#define UNCOMMITTED INT64_MAX

/* Shared by all tables. Keys cannot crowd out the bitmaps, which save more for each byte. */
struct cache_budgets {
    struct budget keys;
    struct budget bitmaps;
};

struct cached_group {
    uint64_t row_count;
    struct key_range range;
    struct keys *slices; /* The keys of all its rows, or none. */
    size_t slice_count;
};

struct data_file {
    struct iceberg_file file;
    struct key_range range;
    bool may_have_deletes;
    bool all_deleted;

    uint64_t *deleted; /* A bit for each row that a position delete names; NULL if not loaded. */
    uint64_t deleted_count;
    size_t bitmap_charge; /* Taken from the budget; 0 for a bitmap that is not kept. */

    struct cached_group *groups; /* One for each row group; NULL if not loaded. */
    size_t group_count;
    size_t key_charge;
};

/* A list that borrows its files. Starts as {0}; grows by ARRAY_PUSH. */
struct data_files {
    struct data_file **items;
    size_t count;
};

struct file_inventory {
    const struct layout *layout;
    struct cache_budgets *budgets;
    struct data_files data;       /* Owned. A file keeps its address. */
    struct iceberg_files deletes; /* Without the committed equality deletes. */
};

void file_inventory_free(struct file_inventory *inventory);

/* Takes the committed files from this version of the table, and empties the caches. Lists in
 * `appeared` the data files that are new to it. */
MUST_CHECK bool file_inventory_load(struct file_inventory *inventory,
                                    const struct iceberg_table *table, struct data_files *appeared,
                                    struct error *err);
/* Takes over files that were just written, as uncommitted, and leaves `files` empty. */
void file_inventory_add(struct file_inventory *inventory, struct iceberg_files *files);
/* The caller frees the list. */
struct iceberg_file **file_inventory_uncommitted(struct file_inventory *inventory, size_t *count);
/* Lets go of what only the commit needed. */
void file_inventory_committed(struct file_inventory *inventory);

void data_file_drop_bitmap(struct data_file *file, struct cache_budgets *budgets);
void data_file_drop_keys(struct data_file *file, struct cache_budgets *budgets);
void cached_group_drop_keys(struct cached_group *group);
void key_range_of_bounds(struct key_range *range, const struct schema *schema,
                         const struct column_bounds *bounds);

#endif
