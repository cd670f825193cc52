/* lake/paimon/data_file.h - writes one bucket's sorted rows into data files, and describes them.
 *
 * A layout never changes once it is made, so any thread may use it. A writer belongs to one.
 */
#ifndef CDCLAKE_LAKE_PAIMON_DATA_FILE_H
#define CDCLAKE_LAKE_PAIMON_DATA_FILE_H

#include "lake/paimon/table.h"

/* Of rows in memory. Larger groups hardly compress better, and bounds prune them less. */
#define PAIMON_ROW_GROUP_BYTES (4 * MIB)

struct paimon_rows;

struct paimon_layout {
    struct store *store;
    const char *location;               /* Borrowed from the table. */
    const struct paimon_schema *schema; /* Borrowed. */
    /* What writers take: the table's columns, then _SEQUENCE_NUMBER and _VALUE_KIND (an enum
     * row_kind). Its key is the order within a file. Reading it by name suits any data file. */
    struct schema rows;
    size_t sequence_field;
    size_t kind_field;
    struct schema stored; /* The columns of a file, */
    size_t *sources;      /* and the field of `rows` that each is written from. */
};

void paimon_layout_init(struct paimon_layout *layout, const struct paimon_table *table,
                        const struct paimon_schema *schema);
/* Accepts a zeroed layout. */
void paimon_layout_free(struct paimon_layout *layout);

/* Makes a batch of layout->rows without copying any value. `columns` holds the table's columns
 * under their ids. The caller frees view->columns, and nothing else. */
void paimon_layout_view(const struct paimon_layout *layout, const struct batch *columns,
                        int64_t *sequences, int32_t *kinds, struct batch *view);

/* Where a writer's files belong. */
struct paimon_destination {
    struct span partition; /* Borrowed for as long as the writer lives. */
    int32_t bucket;
    int32_t total_buckets;
    int32_t level;
    enum paimon_file_source source;
    uint64_t target_bytes; /* A file that has reached this size takes no more rows. */
};

struct paimon_writer {
    const struct paimon_layout *layout;
    struct paimon_destination to;
    struct parquet_writer *parquet; /* NULL between files. */
    struct paimon_file file;
    struct paimon_entries finished;
};

/* Touches no file. */
void paimon_writer_init(struct paimon_writer *writer, const struct paimon_layout *layout,
                        struct paimon_destination to);
/* Writes rows [first, first + count) of a batch of layout->rows as one row group, or as several if
 * the table's options ask for smaller ones. Within a file keys must strictly ascend. After a
 * failure the writer can only be freed. */
MUST_CHECK bool paimon_writer_add(struct paimon_writer *writer, const struct batch *batch,
                                  size_t first, size_t count, struct error *err);
/* The same for changed rows, on several threads. They go into one file, whatever its size. */
MUST_CHECK bool paimon_writer_add_rows(struct paimon_writer *writer, const struct paimon_rows *rows,
                                       struct error *err);
/* The size of the open file so far. */
uint64_t paimon_writer_bytes(const struct paimon_writer *writer);
/* Ends the open file, if there is one, and appends an add for each file written, in order. More
 * rows may follow, and begin a new file. */
MUST_CHECK bool paimon_writer_finish(struct paimon_writer *writer, struct paimon_entries *entries,
                                     struct error *err);
/* Removes the files that it has not handed over. Accepts a zeroed writer. */
void paimon_writer_free(struct paimon_writer *writer);

/* The caller frees the path. */
MUST_CHECK bool paimon_entry_path(const struct paimon_layout *layout,
                                  const struct paimon_entry *entry, char **path, struct error *err);
/* Removes the file of an entry that no snapshot names. */
void paimon_entry_discard(const struct paimon_layout *layout, const struct paimon_entry *entry);
/* Does so for all of them, and frees the list. */
void paimon_entries_discard(const struct paimon_layout *layout, struct paimon_entries *entries);
/* Appends all of `from` to `to`, and leaves it empty. */
void paimon_entries_move(struct paimon_entries *to, struct paimon_entries *from);

#endif
