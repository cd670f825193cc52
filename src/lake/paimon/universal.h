/* lake/paimon/universal.h - a bucket's sorted runs, and which of them to merge next.
 *
 * A pick is always the newest runs, and never leaves its output at level 0. So nothing older lies
 * beneath the output exactly when all runs were picked.
 */
#ifndef CDCLAKE_LAKE_PAIMON_UNIVERSAL_H
#define CDCLAKE_LAKE_PAIMON_UNIVERSAL_H

#include "lake/paimon/live_files.h"
#include "lake/paimon/options.h"
#include "lake/upkeep.h"

/* One file of level 0, or all the files of a higher level. */
struct paimon_run {
    int32_t level;
    uint64_t bytes;
    const struct paimon_file *file; /* Only at level 0. */
};

/* Starts as {0}, and can be filled again and again. */
struct paimon_runs {
    struct paimon_run *items;
    size_t count;
    size_t capacity;
};

struct paimon_pick {
    size_t run_count; /* 0, or at least 2. */
    int32_t output_level;
};

/* Lists them in no order. */
void paimon_runs_list(struct paimon_runs *runs, const struct paimon_bucket *bucket);
/* Newest first, as the functions below need them. */
void paimon_runs_sort(struct paimon_runs *runs);
void paimon_runs_free(struct paimon_runs *runs);

/* Files from this size on are promoted where they overlap nothing, not rewritten. */
uint64_t paimon_large_file_bytes(const struct paimon_options *options);
/* The options' top level, unless the bucket has files above that. */
int32_t paimon_top_level(const struct paimon_runs *runs, const struct paimon_options *options);

/* UPKEEP_ROUTINE is Paimon's universal compaction, but takes more runs where that writes less in
 * the end. UPKEEP_TIDY does not wait for the trigger, and takes in all of level 0, or a whole
 * bucket that fits a small file. UPKEEP_FULL takes all runs. */
struct paimon_pick paimon_pick_runs(const struct paimon_runs *runs,
                                    const struct paimon_options *options, enum upkeep_goal goal);

#endif
