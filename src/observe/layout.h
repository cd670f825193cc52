/* observe/layout.h - sums up how a lake table's files lie, and how many buckets it should have. */
#ifndef CDCLAKE_OBSERVE_LAYOUT_H
#define CDCLAKE_OBSERVE_LAYOUT_H

#include "lake/inspect.h"

/* The band that Paimon's manual gives for one bucket. */
#define BUCKET_MIN_BYTES (200 * MIB)
#define BUCKET_MAX_BYTES GIB

/* The groups of one partition: inspection.groups[first_group] and those after it. */
struct partition_layout {
    size_t first_group;
    size_t group_count;
    uint64_t bytes;
    uint64_t largest_bytes;
    double skew; /* The largest bucket over the mean, with empty fixed buckets counted. */
};

/* Its pointers lead into the inspection, and are NULL if that has no groups. */
struct lake_layout {
    struct file_group total; /* The sum of all groups. */
    struct partition_layout *partitions;
    size_t partition_count;
    const struct partition_layout *largest_partition;
    const struct file_group *largest;

    /* Paimon: */
    const struct partition_layout *most_uneven; /* By its largest bucket's bytes over the mean. */
    const struct file_group *most_runs;
    /* The count in use if that keeps the largest partition within the band; -1 for dynamic. */
    int32_t recommended_buckets;

    /* Iceberg: */
    const struct file_group *most_small_files;
    const struct file_group *most_delete_files;
    double deleted_share; /* Delete rows over data rows. */
};

static inline uint64_t file_group_delete_files(const struct file_group *group)
{
    return group->position_delete_files + group->equality_delete_files;
}

void lake_layout_sum_up(const struct inspection *inspection, struct lake_layout *layout);
void lake_layout_free(struct lake_layout *layout);

/* The fewest buckets, a power of two, that keep a partition of this size within the band. */
int32_t buckets_for_bytes(uint64_t partition_bytes);

#endif
