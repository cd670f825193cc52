#include "lake/paimon/universal.h"

#include "base/alloc.h"

static struct paimon_run *find_level(const struct paimon_runs *runs, int32_t level)
{
    for (size_t i = 0; i < runs->count; i++) {
        if (runs->items[i].level == level)
            return &runs->items[i];
    }
    return NULL;
}

void paimon_runs_list(struct paimon_runs *runs, const struct paimon_bucket *bucket)
{
    if (runs->capacity < bucket->file_count) {
        runs->capacity = 2 * bucket->file_count;
        runs->items = xrealloc(runs->items, runs->capacity * sizeof *runs->items);
    }
    runs->count = 0;
    /* The few higher levels go first, so that finding one is quick. */
    for (size_t i = 0; i < bucket->file_count; i++) {
        const struct paimon_file *file = bucket->files[i];
        struct paimon_run *run = file->level > 0 ? find_level(runs, file->level) : NULL;

        if (run)
            run->bytes += (uint64_t)file->bytes;
        else if (file->level > 0)
            runs->items[runs->count++] =
                (struct paimon_run){.level = file->level, .bytes = (uint64_t)file->bytes};
    }
    for (size_t i = 0; i < bucket->file_count; i++) {
        const struct paimon_file *file = bucket->files[i];

        if (file->level <= 0)
            runs->items[runs->count++] =
                (struct paimon_run){.bytes = (uint64_t)file->bytes, .file = file};
    }
}

static int newest_first(const void *left, const void *right)
{
    const struct paimon_run *a = left;
    const struct paimon_run *b = right;

    if (a->level != b->level)
        return a->level < b->level ? -1 : 1;
    if (a->file->max_sequence != b->file->max_sequence)
        return a->file->max_sequence > b->file->max_sequence ? -1 : 1;
    if (a->file->min_sequence != b->file->min_sequence)
        return a->file->min_sequence < b->file->min_sequence ? -1 : 1;
    if (a->file->created_ms != b->file->created_ms)
        return a->file->created_ms < b->file->created_ms ? -1 : 1;
    return strcmp(a->file->name, b->file->name);
}

void paimon_runs_sort(struct paimon_runs *runs)
{
    if (runs->count > 1)
        qsort(runs->items, runs->count, sizeof *runs->items, newest_first);
}

void paimon_runs_free(struct paimon_runs *runs)
{
    free(runs->items);
    *runs = (struct paimon_runs){0};
}

uint64_t paimon_large_file_bytes(const struct paimon_options *options)
{
    return (uint64_t)options->target_file_bytes / 10 * 7;
}

int32_t paimon_top_level(const struct paimon_runs *runs, const struct paimon_options *options)
{
    int32_t top = (int32_t)MAX(MIN(options->level_count - 1, INT32_MAX), 1);

    return runs->count > 0 ? MAX(top, runs->items[runs->count - 1].level) : top;
}

static uint64_t bytes_of_newest(const struct paimon_runs *runs, size_t count)
{
    uint64_t bytes = 0;

    for (size_t i = 0; i < count; i++)
        bytes += runs->items[i].bytes;
    return bytes;
}

static bool is_amplified(const struct paimon_runs *runs, const struct paimon_options *options)
{
    return (int128)bytes_of_newest(runs, runs->count - 1) * 100 >
           (int128)options->max_size_amplification_percent * runs->items[runs->count - 1].bytes;
}

/* Goes on taking the next run while it is not much larger than all that were taken. */
static size_t extend_by_size_ratio(const struct paimon_runs *runs,
                                   const struct paimon_options *options, size_t count)
{
    uint64_t bytes = bytes_of_newest(runs, count);

    while (count < runs->count &&
           bytes * (100 + (int128)options->size_ratio) >= (int128)runs->items[count].bytes * 100)
        bytes += runs->items[count++].bytes;
    return count;
}

/* Left at that, each commit of f bytes would be merged into the same run until it is as large as
 * the next. Growing it to s bytes so costs s * s / 2f, and once that is more than the next run
 * holds, taking that in is cheaper: it frees a level for the commits to come. */
static size_t extend_by_cost(const struct paimon_runs *runs, size_t count)
{
    double newer = (double)bytes_of_newest(runs, count - 1);

    for (; count < runs->count; count++) {
        double taken = newer + (double)runs->items[count - 1].bytes;

        if (taken * taken < 2 * newer * (double)runs->items[count].bytes)
            break;
        newer = taken;
    }
    return count;
}

static size_t count_due(const struct paimon_runs *runs, const struct paimon_options *options)
{
    size_t trigger = (size_t)options->compaction_trigger;

    if (runs->count < trigger)
        return 0;
    if (is_amplified(runs, options))
        return runs->count;

    size_t count = extend_by_size_ratio(runs, options, 1);

    if (count > 1 || runs->count == trigger)
        return count;
    count = extend_by_size_ratio(runs, options, MIN(runs->count - trigger + 1, runs->count));
    return extend_by_cost(runs, count);
}

static size_t count_worthwhile(const struct paimon_runs *runs, const struct paimon_options *options)
{
    size_t count = MAX(count_due(runs, options), 1);

    if (is_amplified(runs, options) ||
        bytes_of_newest(runs, runs->count) < paimon_large_file_bytes(options))
        return runs->count;
    while (count < runs->count && runs->items[count].level == 0)
        count++;
    return extend_by_size_ratio(runs, options, count);
}

/* The output goes just above the first run left out. Where that is level 0, the pick grows. */
static struct paimon_pick place_output(const struct paimon_runs *runs,
                                       const struct paimon_options *options, size_t count)
{
    int32_t level = count < runs->count ? MAX(runs->items[count].level - 1, 0) : 0;

    while (level == 0 && count < runs->count)
        level = runs->items[count++].level;
    return (struct paimon_pick){count,
                                count == runs->count ? paimon_top_level(runs, options) : level};
}

struct paimon_pick paimon_pick_runs(const struct paimon_runs *runs,
                                    const struct paimon_options *options, enum upkeep_goal goal)
{
    size_t count = runs->count;

    if (count > 1 && goal == UPKEEP_ROUTINE)
        count = count_due(runs, options);
    else if (count > 1 && goal == UPKEEP_TIDY)
        count = count_worthwhile(runs, options);
    return count > 1 ? place_output(runs, options, count) : (struct paimon_pick){0};
}
