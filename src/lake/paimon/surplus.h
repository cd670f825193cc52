/* lake/paimon/surplus.h - holds back the sorted runs that a bucket has no room for.
 *
 * A large commit brings a bucket a run for each time that memory fills. Past the stop trigger,
 * readers would open them all at once, and the stream would wait while compaction wrote them again.
 * So these runs wait on disk as they are, and become one file for each bucket.
 */
#ifndef CDCLAKE_LAKE_PAIMON_SURPLUS_H
#define CDCLAKE_LAKE_PAIMON_SURPLUS_H

#include "base/spool.h"
#include "lake/paimon/changed_rows.h"

struct paimon_feed;

struct paimon_surplus_bucket {
    struct buf partition;
    int32_t number;
    struct paimon_surplus_run *runs;
    size_t run_count;
};

struct paimon_surplus {
    struct spool spool;
    size_t memory_bytes; /* For merging. */
    struct paimon_surplus_bucket *buckets;
    size_t bucket_count;
};

/* Borrows the folder. */
void paimon_surplus_init(struct paimon_surplus *surplus, const char *spill_folder,
                         size_t memory_bytes);
/* Drops all rows and gives back the file. It can be used again. */
void paimon_surplus_clear(struct paimon_surplus *surplus);
bool paimon_surplus_has(const struct paimon_surplus *surplus, struct span partition,
                        int32_t bucket);
/* Whether its file is so large that it should be written. */
bool paimon_surplus_is_full(const struct paimon_surplus *surplus);

MUST_CHECK bool paimon_surplus_put(struct paimon_feed *feed, struct span partition, int32_t bucket,
                                   const struct paimon_rows *rows, struct error *err);
/* Adds the files to feed->changed, and clears it, after a failure too. */
MUST_CHECK bool paimon_surplus_write(struct paimon_feed *feed, struct error *err);

#endif
