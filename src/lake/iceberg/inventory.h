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
    uint64_t path_hash;
    struct key_range range;
    bool is_rewritten; /* By this process. */
    bool may_have_deletes;
    bool all_deleted;
    bool is_in_backlog;

    uint64_t *deleted; /* A bit for each row that a position delete names; NULL if not loaded. */
    uint64_t deleted_count;
    size_t bitmap_charge; /* Taken from the budget; 0 for a bitmap that is not kept. */
    uint64_t *doomed;     /* A bit for each row whose delete is yet to be written, or NULL. */

    struct cached_group *groups; /* One for each row group; NULL if not loaded. */
    size_t group_count;
    size_t key_charge;
};

/* A list that borrows its files. Starts as {0}; grows by ARRAY_PUSH. */
struct data_files {
    struct data_file **items;
    size_t count;
};

/* Paths whose hashes collide count as one, so a delete may only seem to reach more than it does. */
struct delete_target {
    uint64_t path_hash;
    uint64_t rows;
};

struct delete_file {
    struct iceberg_file file;
    struct key_range range;        /* Equality deletes: the keys of all rows that they can hit. */
    struct delete_target *targets; /* Position deletes: none until they have been counted. */
    size_t target_count;
};

/* Owns its files. Starts as {0}; grows by ARRAY_PUSH. */
struct delete_files {
    struct delete_file *items;
    size_t count;
};

struct file_inventory {
    const struct layout *layout;
    struct cache_budgets *budgets;
    struct data_files data; /* Owned. A file keeps its address. */
    struct delete_files deletes;
    size_t doomed_bytes;
};

void file_inventory_free(struct file_inventory *inventory);

/* Takes the committed files from this version of the table, and empties the caches. Lists in
 * `appeared` the data files that are new to it. */
MUST_CHECK bool file_inventory_load(struct file_inventory *inventory,
                                    const struct iceberg_table *table, struct data_files *appeared,
                                    struct error *err);
/* Takes over files that were just written, as uncommitted, and leaves `files` empty. */
void file_inventory_add(struct file_inventory *inventory, struct iceberg_files *files);
/* Takes over the files as they are, and leaves the list empty. */
void file_inventory_add_deletes(struct file_inventory *inventory, struct delete_files *files);
/* Sorts the paths. The caches of the other files stay. */
void file_inventory_remove(struct file_inventory *inventory, struct strings *paths);
/* The caller frees the list. */
struct iceberg_file **file_inventory_uncommitted(struct file_inventory *inventory, size_t *count);
/* Lets go of what only the commit needed. */
void file_inventory_committed(struct file_inventory *inventory);

uint64_t iceberg_path_hash(struct span path);
/* By spec, then by the bytes of the tuple. */
int iceberg_partition_compare(const struct iceberg_file *a, const struct iceberg_file *b);

static inline bool same_partition(const struct iceberg_file *a, const struct iceberg_file *b)
{
    return a->spec_id == b->spec_id && span_equal(buf_span(&a->partition), buf_span(&b->partition));
}

void data_files_sort_by_path(struct data_files files);
void data_files_sort_by_partition(struct data_files files); /* And within each, by path. */
/* For files sorted by path: the number of the first whose path is not below `path`. */
size_t data_files_search(struct data_files files, struct span path);
/* For files sorted by path: the one with that path, or NULL. */
struct data_file *data_files_find(struct data_files files, struct span path);
/* UNCOMMITTED if there are none. */
int64_t data_files_oldest_sequence_number(struct data_files files);
/* Sets the range to hold the keys of all the files, of which there is at least one. */
void data_files_key_range(struct data_files files, struct key_range *range);

void delete_files_free(struct delete_files *files);

/* Takes over the file, whose first bounds, if it has any, are those of the key's first field. */
struct data_file *data_file_new(const struct iceberg_file *file, const struct schema *key_schema);
/* Without its caches. */
struct data_file *data_file_copy(const struct data_file *from);
/* Frees a file that has nothing charged to a budget. */
void data_file_free(struct data_file *file);
void data_file_drop_bitmap(struct data_file *file, struct cache_budgets *budgets);
void data_file_drop_keys(struct data_file *file, struct cache_budgets *budgets);
void data_file_drop_doomed(struct data_file *file);
void cached_group_drop_keys(struct cached_group *group);
void key_range_of_bounds(struct key_range *range, const struct schema *schema,
                         const struct column_bounds *bounds);

#endif
