/* lake/paimon/rewrite.h - what tasks that replace data files share: a claim, inputs and a commit.
 *
 * From its beginning to its end a rewrite holds its bucket, or its partition, against other tasks.
 * It commits only while all its inputs are live, and otherwise leaves no file behind.
 */
#ifndef CDCLAKE_LAKE_PAIMON_REWRITE_H
#define CDCLAKE_LAKE_PAIMON_REWRITE_H

#include "lake/paimon/commit.h"
#include "lake/paimon/inputs.h"
#include "lake/paimon/sink_internal.h"

/* As a claim's bucket and level. */
#define PAIMON_WHOLE_PARTITION (-1)
#define PAIMON_NO_LEVEL (-1)

struct paimon_rewrite {
    struct paimon_sink *sink;
    struct upkeep_request request;
    uint64_t foreign_writes; /* The table's, when it was planned. */
    struct paimon_claim claim;
    struct paimon_layout layout;
    struct paimon_inputs inputs;
    struct paimon_entries entries; /* The deletes and promotions, as planned. */
    struct paimon_entries written;
    struct buf description;
    struct paimon_rewrite *next_part; /* Of another bucket; it shares the commit. */
};

/* The rewrite must stay where it is until its end. */
void paimon_rewrite_begin(struct paimon_rewrite *rewrite, struct paimon_sink *sink,
                          const struct upkeep_request *request, struct span partition,
                          int32_t bucket, int32_t output_level);
void paimon_rewrite_end(struct paimon_rewrite *rewrite);

/* Notes that the bucket was compacted on request. Once another program has written to the table,
 * that goal leaves the bucket alone, or it would chase a steady writer for ever. */
void paimon_visits_add(const struct paimon_rewrite *rewrite);
void paimon_visits_free(struct paimon_sink *sink);

/* One flag for each live bucket: whether a rewrite or a visit holds it. The caller frees them. */
bool *paimon_held_buckets(const struct paimon_sink *sink, enum upkeep_goal goal);

/* Plans to read the input and to delete it, or to move it to the claim's level. */
MUST_CHECK bool paimon_rewrite_replace(struct paimon_rewrite *rewrite,
                                       const struct paimon_input *input, struct error *err);
void paimon_rewrite_promote(struct paimon_rewrite *rewrite, const struct paimon_input *input);

/* Appends words such as "partition day=3" to the description; none if there are no partitions. */
void paimon_rewrite_name_partition(struct paimon_rewrite *rewrite, const char *before);
struct task_summary paimon_rewrite_summary(struct paimon_rewrite *rewrite);

/* Shares the request's memory between reading and writing. Leaves the taker to be set. */
struct paimon_merging paimon_rewrite_merging(const struct paimon_rewrite *rewrite,
                                             struct task_control *control);
void paimon_rewrite_writer(const struct paimon_rewrite *rewrite, int32_t bucket,
                           int32_t total_buckets, int32_t level, struct paimon_writer *writer);

/* Is asked before each attempt, when the table is fresh and all inputs are live. It refuses if the
 * change no longer holds, and otherwise sets its kind and any schema. */
typedef bool paimon_commit_check(void *context, struct paimon_change *change, struct error *err);

/* Commits its further parts too. */
MUST_CHECK bool paimon_rewrite_commit(struct paimon_rewrite *rewrite, paimon_commit_check *check,
                                      void *context, struct error *err);

/* The planners for lake/format.h. */
task_planner paimon_plan_compaction;
task_planner paimon_plan_rescale;

#endif
