/* lake/paimon/inputs.h - the data files that a task or a scan takes, and the merge of their rows.
 *
 * Inputs are gathered on the table's thread. They are copies, so any thread may then merge them.
 */
#ifndef CDCLAKE_LAKE_PAIMON_INPUTS_H
#define CDCLAKE_LAKE_PAIMON_INPUTS_H

#include "lake/paimon/data_file.h"
#include "lake/upkeep.h"

struct paimon_input {
    struct paimon_entry entry;          /* An add, as it is live. */
    const struct paimon_schema *schema; /* That it was written under. */
    struct buf min_key;                 /* Both as row/keys.h encodes them. */
    struct buf max_key;
};

/* Starts as {0}. */
struct paimon_inputs {
    struct paimon_input *items;
    size_t count;
};

MUST_CHECK bool paimon_inputs_add(struct paimon_inputs *inputs, struct paimon_table *table,
                                  const struct paimon_bucket *bucket,
                                  const struct paimon_file *file, struct error *err);
/* The same for a file that need not be live. Borrows the schema that it was written under. */
MUST_CHECK bool paimon_inputs_add_entry(struct paimon_inputs *inputs,
                                        const struct paimon_entry *entry,
                                        const struct paimon_schema *schema, struct error *err);
/* By partition and bucket, then by lowest key. */
void paimon_inputs_sort(struct paimon_inputs *inputs);
/* How many of the sorted inputs are tied to the first by overlapping keys within its bucket. */
size_t paimon_count_overlapping(const struct paimon_input *inputs, size_t count);
void paimon_inputs_free(struct paimon_inputs *inputs);

/* Takes merged rows of layout->rows, which it borrows for the call. */
typedef bool paimon_row_taker(void *context, const struct batch *rows, struct error *err);

struct paimon_merging {
    const struct paimon_layout *layout;
    const char *spill_folder;
    size_t memory_bytes; /* For reading. */
    size_t batch_bytes;  /* Of the rows that are handed on at a time. */
    bool drop_deletes;
    struct task_control *control;
    double progress_share; /* Of the bytes read, this part counts as done. */
    paimon_row_taker *take;
    void *context;
};

struct paimon_merge;

/* Borrows all. The inputs are sorted, of one bucket, and have passed paimon_file_check. The caller
 * frees the merge even if this fails. */
MUST_CHECK bool paimon_merge_open(const struct paimon_input *inputs, size_t count,
                                  const struct paimon_merging *merging, struct paimon_merge **merge,
                                  struct error *err);
/* Replaces the rows of a batch of layout->rows with the next ones, and with none at the end. */
MUST_CHECK bool paimon_merge_next(struct paimon_merge *merge, struct batch *rows,
                                  struct error *err);
/* Accepts NULL. */
void paimon_merge_free(struct paimon_merge *merge);

/* Hands all the rows of such a merge to merging->take. */
MUST_CHECK bool paimon_inputs_merge(const struct paimon_input *inputs, size_t count,
                                    const struct paimon_merging *merging, struct error *err);
/* Hands them to the writer in its place, and appends the files that this makes to `written`. */
MUST_CHECK bool paimon_inputs_rewrite(const struct paimon_input *inputs, size_t count,
                                      struct paimon_merging merging, struct paimon_writer *writer,
                                      struct paimon_entries *written, struct error *err);

#endif
