/* lake/iceberg/summary.h - the standard entries of a snapshot's summary. */
#ifndef CDCLAKE_LAKE_ICEBERG_SUMMARY_H
#define CDCLAKE_LAKE_ICEBERG_SUMMARY_H

#include "lake/iceberg/file.h"

/* The files that a snapshot adds, or those that it removes. Starts as {0}. */
struct file_tally {
    struct iceberg_totals totals;
    uint64_t equality_files;
};

struct snapshot_change {
    bool is_rewrite;
    bool removes_all;
    struct file_tally added;
    struct file_tally removed;
};

void file_tally_add(struct file_tally *tally, const struct iceberg_file *file);

/* Sets the operation, the change, and the totals, to which it first applies the change. */
void summary_describe(struct properties *summary, struct snapshot_change change,
                      struct iceberg_totals *totals);
/* Gives false if a total is absent, as the specification allows. */
bool summary_totals(const struct properties *summary, struct iceberg_totals *totals);
void summary_set_number(struct properties *summary, const char *key, int64_t number);

#endif
