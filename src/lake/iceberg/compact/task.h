/* lake/iceberg/compact/task.h - one compaction of an Iceberg table.
 *
 * A task copies all that it needs when it is planned, so its run touches nothing of the sink. Rows
 * keep their order and their partition, which lets the commit turn a position in an input into one
 * in an output by counting alone.
 *
 * A task may have several parts of one kind, each in another partition. They run in turn, and share
 * one commit.
 */
#ifndef CDCLAKE_LAKE_ICEBERG_COMPACT_TASK_H
#define CDCLAKE_LAKE_ICEBERG_COMPACT_TASK_H

#include "lake/iceberg/table_reader.h"

/* Each also removes the partition's delete files that no longer apply. */
enum compaction_kind {
    COMPACTION_NONE,
    COMPACTION_REWRITE, /* Replaces data files by their live rows. */
    COMPACTION_FOLD,    /* Replaces position delete files by one. */
    COMPACTION_CONVERT, /* Replaces equality deletes by position deletes. */
};

/* A list that borrows its files. Starts as {0}; grows by ARRAY_PUSH. */
struct delete_list {
    struct delete_file **items;
    size_t count;
};

/* What a task is to replace: files of one partition, borrowed from the inventory. */
struct compaction_choice {
    enum compaction_kind kind;
    struct data_files data; /* In the order of the output. */
    struct delete_list deletes;
};

struct compaction {
    struct iceberg_sink *sink;
    struct compaction *next; /* Among the sink's open ones. */
    struct compaction *next_part;
    enum compaction_kind kind;
    char *description;
    uint64_t history_breaks;
    int64_t sequence_number;       /* Of the snapshot that it reads. */
    struct iceberg_file partition; /* Only the spec and the tuple are set. */

    struct iceberg_catalog *catalog;
    char *database;
    char *table;
    struct table_reader reader;
    struct layout layout;
    size_t memory_bytes;

    /* Copies of all files that it reads, each list sorted by path. A rewrite leaves in each bitmap
     * the rows that it dropped. */
    struct data_files data;
    struct iceberg_files positions;
    struct iceberg_files equalities;
    struct data_files order; /* The same data files, in the order of the output. */

    struct task_control *control;
    uint64_t bytes_before; /* Of the task's earlier parts. */
    uint64_t input_bytes;
    uint64_t rows_total;
    uint64_t rows_done;

    struct data_files outputs; /* Owned, and in the order of their rows. */
    struct delete_files written;
    bool may_be_committed;
};

/* A quarter of a task's memory is for a bit for each row. */
static inline uint64_t compaction_max_rows(size_t memory_bytes)
{
    return memory_bytes / 4 * 8;
}

/* With a part for each choice. */
MUST_CHECK bool compaction_new(struct iceberg_sink *sink, const struct compaction_choice *choices,
                               size_t count, size_t memory_bytes, struct task *planned,
                               struct error *err);
bool compaction_reads(const struct compaction *task, const struct iceberg_file *file);
/* Whether the task is to replace the file. */
bool compaction_holds(const struct compaction *task, const struct iceberg_file *file);
/* Counts rows of its data files as done. Fails if the task was cancelled. */
MUST_CHECK bool compaction_advance(struct compaction *task, uint64_t rows, struct error *err);
/* Removes the delete files that it wrote. */
void compaction_discard_deletes(struct compaction *task);

/* These two set, in the bitmaps of some of its data files, sorted by path, the rows that its delete
 * files hit. The first makes the bitmaps. */
MUST_CHECK bool compaction_mark_positions(struct compaction *task, struct data_files files,
                                          struct error *err);
MUST_CHECK bool compaction_mark_equalities(struct compaction *task, struct data_files files,
                                           struct error *err);

MUST_CHECK bool compaction_rewrite_rows(struct compaction *task, struct error *err);
MUST_CHECK bool compaction_rewrite_deletes(struct compaction *task, struct error *err);
/* Writes position deletes for the outputs of a rewrite, in place of those in `late`, which hit its
 * inputs. */
MUST_CHECK bool compaction_carry_deletes(struct compaction *task, struct delete_list late,
                                         struct error *err);
MUST_CHECK bool compaction_commit(void *self, struct error *err);

#endif
