#include "observe/layout.h"

#include "base/alloc.h"

#define MAX_BUCKETS (1 << 14)

int32_t buckets_for_bytes(uint64_t partition_bytes)
{
    int32_t count = 1;

    while (count < MAX_BUCKETS && partition_bytes > (uint64_t)count * BUCKET_MAX_BYTES)
        count *= 2;
    return count;
}

static void add_group(struct file_group *sum, const struct file_group *group)
{
    sum->rows += group->rows;
    sum->bytes += group->bytes;
    sum->data_files += group->data_files;
    sum->small_files += group->small_files;
    for (size_t i = 0; i < SIZE_CLASSES; i++)
        sum->files_by_size[i] += group->files_by_size[i];
    sum->sorted_runs += group->sorted_runs;
    sum->level0_files += group->level0_files;
    sum->level0_bytes += group->level0_bytes;
    sum->position_delete_files += group->position_delete_files;
    sum->equality_delete_files += group->equality_delete_files;
    sum->delete_rows += group->delete_rows;
    sum->delete_bytes += group->delete_bytes;
}

static void rank_group(struct lake_layout *layout, const struct file_group *group)
{
    if (!layout->largest)
        layout->largest = layout->most_runs = layout->most_small_files = layout->most_delete_files =
            group;
    if (group->bytes > layout->largest->bytes)
        layout->largest = group;
    if (group->sorted_runs > layout->most_runs->sorted_runs)
        layout->most_runs = group;
    if (group->small_files > layout->most_small_files->small_files)
        layout->most_small_files = group;
    if (file_group_delete_files(group) > file_group_delete_files(layout->most_delete_files))
        layout->most_delete_files = group;
}

static double excess_bytes(const struct partition_layout *partition)
{
    return (double)partition->largest_bytes * (1 - 1 / partition->skew);
}

static void rank_partition(const struct inspection *inspection, struct lake_layout *layout,
                           struct partition_layout *partition)
{
    size_t buckets = MAX(partition->group_count, (size_t)MAX(inspection->bucket_count, 0));

    partition->skew = partition->bytes > 0 ? (double)partition->largest_bytes * (double)buckets /
                                                 (double)partition->bytes
                                           : 1;
    if (!layout->largest_partition || partition->bytes > layout->largest_partition->bytes)
        layout->largest_partition = partition;
    if (!layout->most_uneven || excess_bytes(partition) > excess_bytes(layout->most_uneven))
        layout->most_uneven = partition;
}

static int32_t recommend_buckets(int32_t in_use, const struct partition_layout *largest)
{
    if (in_use <= 0 || !largest)
        return in_use;

    uint64_t mean_bytes = largest->bytes / (uint64_t)in_use;

    if (largest->largest_bytes > BUCKET_MAX_BYTES)
        return MAX(buckets_for_bytes(largest->bytes), 2 * MIN(in_use, INT32_MAX / 2));
    return mean_bytes >= BUCKET_MIN_BYTES ? in_use : buckets_for_bytes(largest->bytes);
}

void lake_layout_sum_up(const struct inspection *inspection, struct lake_layout *layout)
{
    struct partition_layout *partition = NULL;

    *layout = (struct lake_layout){0};
    for (size_t i = 0; i < inspection->group_count; i++) {
        const struct file_group *group = &inspection->groups[i];

        if (!partition || strcmp(group->partition, group[-1].partition) != 0) {
            partition = ARRAY_PUSH(layout->partitions, layout->partition_count);
            partition->first_group = i;
        }
        partition->group_count++;
        partition->bytes += group->bytes;
        partition->largest_bytes = MAX(partition->largest_bytes, group->bytes);
        add_group(&layout->total, group);
        rank_group(layout, group);
    }
    for (size_t i = 0; i < layout->partition_count; i++)
        rank_partition(inspection, layout, &layout->partitions[i]);
    layout->recommended_buckets =
        recommend_buckets(inspection->bucket_count, layout->largest_partition);
    layout->deleted_share = (double)layout->total.delete_rows / (double)MAX(layout->total.rows, 1);
}

void lake_layout_free(struct lake_layout *layout)
{
    free(layout->partitions);
    *layout = (struct lake_layout){0};
}
