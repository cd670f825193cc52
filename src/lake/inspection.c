#include "lake/inspection.h"

#include "base/alloc.h"
#include "base/utf8.h"

#define SMALLEST_CLASS_BYTES (256 * KIB)
#define MIN_WRITES_FOR_INTERVAL 3

struct file_group *inspection_add_group(struct inspection *inspection, const char *partition,
                                        int32_t bucket)
{
    struct file_group *group = ARRAY_PUSH(inspection->groups, inspection->group_count);
    struct buf text = {0};

    utf8_append_printable(&text, span_of_text(partition));
    group->partition = buf_take_text(&text);
    group->bucket = bucket;
    return group;
}

void file_group_add_data_file(struct file_group *group, uint64_t rows, uint64_t bytes,
                              bool is_small)
{
    size_t size_class = 0;

    while (size_class + 1 < SIZE_CLASSES && bytes >= SMALLEST_CLASS_BYTES << size_class)
        size_class++;
    group->rows += rows;
    group->bytes += bytes;
    group->data_files++;
    group->small_files += is_small;
    group->files_by_size[size_class]++;
}

static int compare_gaps(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left;
    int64_t b = *(const int64_t *)right;

    return (a > b) - (a < b);
}

static int64_t median(int64_t *gaps, size_t count)
{
    qsort(gaps, count, sizeof *gaps, compare_gaps);

    int64_t low = gaps[(count - 1) / 2];

    return low + (gaps[count / 2] - low) / 2;
}

void inspection_set_history(struct inspection *inspection, const struct seen_snapshot *snapshots,
                            size_t count)
{
    int64_t gaps[INSPECTED_SNAPSHOTS];
    int64_t later_write_ms = 0;
    size_t writes = 0;

    for (size_t i = 0; i < MIN(count, INSPECTED_SNAPSHOTS); i++) {
        int64_t time_ms = MAX(snapshots[i].time_ms, 0);

        inspection->oldest_seen_ms = time_ms;
        if (snapshots[i].purpose == SNAPSHOT_COMPACTS && inspection->last_compaction_ms == 0)
            inspection->last_compaction_ms = time_ms;
        if (snapshots[i].purpose != SNAPSHOT_WRITES)
            continue;
        if (!snapshots[i].is_empty && inspection->last_change_ms == 0)
            inspection->last_change_ms = time_ms;
        if (writes == 0)
            inspection->last_write_ms = time_ms;
        else
            gaps[writes - 1] = MAX(later_write_ms - time_ms, 0);
        later_write_ms = time_ms;
        writes++;
    }
    inspection->writes_seen = writes;
    if (writes >= MIN_WRITES_FOR_INTERVAL)
        inspection->write_interval_ms = median(gaps, writes - 1);
}

static int compare_groups(const void *left, const void *right)
{
    const struct file_group *a = left;
    const struct file_group *b = right;
    int order = strcmp(a->partition, b->partition);

    return order ? order : (a->bucket > b->bucket) - (a->bucket < b->bucket);
}

void inspection_sort_groups(struct inspection *inspection)
{
    if (inspection->group_count > 1)
        qsort(inspection->groups, inspection->group_count, sizeof *inspection->groups,
              compare_groups);
}

void inspection_free(struct inspection *inspection)
{
    for (size_t i = 0; i < inspection->group_count; i++)
        free(inspection->groups[i].partition);
    free(inspection->groups);
    strings_free(&inspection->partition_terms);
    strings_free(&inspection->tags);
    *inspection = (struct inspection){0};
}
