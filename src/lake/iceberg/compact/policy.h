/* lake/iceberg/compact/policy.h - decides what is worth compacting in a partition.
 *
 * Routine work goes by tiers of size: files merge only with several of their own tier, so a
 * partition holds a bounded number of small files, and a row is rewritten once for each tier. A
 * large file is rewritten only when much of it has been deleted. Every choice lowers the number of
 * small files or of deletes, so planning comes to an end.
 */
#ifndef CDCLAKE_LAKE_ICEBERG_COMPACT_POLICY_H
#define CDCLAKE_LAKE_ICEBERG_COMPACT_POLICY_H

#include "lake/iceberg/compact/survey.h"

/* False if a table or a partition with these totals needs no routine work. */
bool compaction_may_be_due(const struct iceberg_sink *sink, const struct iceberg_totals *totals,
                           uint64_t target_file_bytes);

/* Takes a counted survey, and all global equality deletes. Leaves the choice, which starts as {0},
 * as it is if nothing is worth doing. */
void compaction_choose(const struct survey *survey, struct delete_list global,
                       const struct upkeep_request *request, struct compaction_choice *choice);
uint64_t compaction_choice_bytes(const struct compaction_choice *choice);
void compaction_choice_free(struct compaction_choice *choice);

#endif
