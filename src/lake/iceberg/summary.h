/* lake/iceberg/summary.h - the standard entries of a snapshot's summary. */
#ifndef CDCLAKE_LAKE_ICEBERG_SUMMARY_H
#define CDCLAKE_LAKE_ICEBERG_SUMMARY_H

#include "lake/iceberg/file.h"

/* Sets the operation, what the files add, and the totals, which it raises by the files. */
void summary_describe(struct properties *summary, struct iceberg_file *const *files, size_t count,
                      struct iceberg_totals *totals);
/* Gives false if a total is absent, as the specification allows. */
bool summary_totals(const struct properties *summary, struct iceberg_totals *totals);
void summary_set_number(struct properties *summary, const char *key, int64_t number);

#endif
