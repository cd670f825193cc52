/* lake/iceberg/compact/survey.h - which of a partition's deletes reach which of its data files.
 *
 * A survey borrows from the inventory, and lasts until that changes. It may find more deletes than
 * there are, but never fewer.
 */
#ifndef CDCLAKE_LAKE_ICEBERG_COMPACT_SURVEY_H
#define CDCLAKE_LAKE_ICEBERG_COMPACT_SURVEY_H

#include "lake/iceberg/compact/task.h"

struct surveyed_data {
    struct data_file *file;
    uint64_t deleted_rows; /* By position. */
    bool is_chosen;        /* For the caller to set. */
};

/* Starts as {0}. */
struct survey {
    struct iceberg_sink *sink;
    struct iceberg_totals totals;
    struct surveyed_data *data; /* Sorted by the hashes of their paths, once counted. */
    size_t data_count;
    struct delete_list positions;
    struct delete_list equalities;
};

/* Lists the files of every partition that has any. The caller frees them with surveys_free. */
struct survey *survey_table(struct iceberg_sink *sink, size_t *count);
void surveys_free(struct survey *surveys, size_t count);
/* Lists the files of the partition that `member` is in. */
void survey_partition(struct survey *survey, struct iceberg_sink *sink,
                      const struct iceberg_file *member);
void survey_release(struct survey *survey);

/* Counts the deleted rows of each data file. Reads the delete files that nobody has counted yet. */
MUST_CHECK bool survey_count(struct survey *survey, struct error *err);
/* These two need a survey that was counted. The first gives NULL for a file that is not live. */
struct surveyed_data *survey_find(const struct survey *survey, uint64_t path_hash);
/* How many of its rows name a live file that is chosen, or one that is not. */
uint64_t survey_rows_reaching(const struct survey *survey, const struct delete_file *positions,
                              bool chosen);

/* Whether these equality deletes apply to every partition. */
bool equalities_are_global(const struct iceberg_table *table, const struct iceberg_file *deletes);
/* Whether they may hit a row of the file. */
bool equalities_reach(const struct iceberg_table *table, const struct delete_file *deletes,
                      const struct data_file *data);
/* The data files that equality deletes of this partition could apply to. The caller frees the
 * list. */
struct data_files equalities_scope(const struct iceberg_sink *sink,
                                   const struct iceberg_file *member);
bool equalities_reach_any(const struct iceberg_table *table, const struct delete_file *deletes,
                          struct data_files files);

/* The open task that is to replace the file, or NULL. */
const struct compaction *compaction_holding(const struct iceberg_sink *sink,
                                            const struct iceberg_file *file);

#endif
