/* lake/inspection.h - the sums of lake/inspect.h that are the same for every table format. */
#ifndef CDCLAKE_LAKE_INSPECTION_H
#define CDCLAKE_LAKE_INSPECTION_H

#include "lake/inspect.h"

#define INSPECTED_SNAPSHOTS 20

enum snapshot_purpose {
    SNAPSHOT_WRITES,
    SNAPSHOT_COMPACTS,
    SNAPSHOT_OTHER_UPKEEP,
};

struct seen_snapshot {
    int64_t time_ms;
    enum snapshot_purpose purpose;
    bool is_empty;
};

/* Copies the text, made printable. The result lasts until the next call. */
struct file_group *inspection_add_group(struct inspection *inspection, const char *partition,
                                        int32_t bucket);
void file_group_add_data_file(struct file_group *group, uint64_t rows, uint64_t bytes,
                              bool is_small);
/* Sets the times and `writes_seen` from at most INSPECTED_SNAPSHOTS snapshots, newest first. */
void inspection_set_history(struct inspection *inspection, const struct seen_snapshot *snapshots,
                            size_t count);
void inspection_sort_groups(struct inspection *inspection);

#endif
