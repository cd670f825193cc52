#include "lake/iceberg/summary.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define COUNTER(name, removal, member)                                                             \
    {                                                                                              \
        "added-" name, removal "-" name, "total-" name, offsetof(struct iceberg_totals, member)    \
    }

static const struct counter {
    const char *added;
    const char *removed;
    const char *total;
    size_t offset;
} counters[] = {
    COUNTER("data-files", "deleted", data_files),
    COUNTER("delete-files", "removed", delete_files),
    COUNTER("files-size", "removed", bytes),
    COUNTER("records", "deleted", records),
    COUNTER("position-deletes", "removed", position_deletes),
    COUNTER("equality-deletes", "removed", equality_deletes),
};

static uint64_t *counter_in(struct iceberg_totals *totals, const struct counter *counter)
{
    return (uint64_t *)((char *)totals + counter->offset);
}

void summary_set_number(struct properties *summary, const char *key, int64_t number)
{
    char text[24];

    snprintf(text, sizeof text, "%" PRId64, number);
    properties_set(summary, key, text);
}

static void set_unless_zero(struct properties *summary, const char *key, uint64_t number)
{
    if (number > 0)
        summary_set_number(summary, key, (int64_t)number);
}

/* Other engines look for new delete files only in "overwrite" and "delete" snapshots. */
static const char *operation(const struct snapshot_change *change)
{
    const struct iceberg_totals *added = &change->added.totals;

    if (change->is_rewrite)
        return "replace";
    if (change->removes_all)
        return "overwrite";
    if (added->delete_files == 0)
        return "append";
    return added->data_files == 0 ? "delete" : "overwrite";
}

void file_tally_add(struct file_tally *tally, const struct iceberg_file *file)
{
    iceberg_totals_add(&tally->totals, file);
    tally->equality_files += file->content == CONTENT_EQUALITY_DELETES;
}

void summary_describe(struct properties *summary, struct snapshot_change change,
                      struct iceberg_totals *totals)
{
    struct file_tally *added = &change.added;
    struct file_tally *removed = &change.removed;

    properties_set(summary, "operation", operation(&change));
    set_unless_zero(summary, "added-equality-delete-files", added->equality_files);
    set_unless_zero(summary, "added-position-delete-files",
                    added->totals.delete_files - added->equality_files);
    set_unless_zero(summary, "removed-equality-delete-files", removed->equality_files);
    set_unless_zero(summary, "removed-position-delete-files",
                    removed->totals.delete_files - removed->equality_files);
    for (const struct counter *at = counters; at < counters + COUNT_OF(counters); at++) {
        uint64_t gain = *counter_in(&added->totals, at);
        uint64_t loss = *counter_in(&removed->totals, at);
        uint64_t *total = counter_in(totals, at);

        /* Another writer's totals may be too low. */
        *total = change.removes_all ? gain : MAX(*total, loss) - loss + gain;
        set_unless_zero(summary, at->added, gain);
        set_unless_zero(summary, at->removed, loss);
        summary_set_number(summary, at->total, (int64_t)*total);
    }
}

bool summary_totals(const struct properties *summary, struct iceberg_totals *totals)
{
    for (const struct counter *at = counters; at < counters + COUNT_OF(counters); at++) {
        const char *text = properties_get(summary, at->total);
        char *end;

        if (!text || *text < '0' || *text > '9')
            return false;
        *counter_in(totals, at) = strtoull(text, &end, 10);
        if (*end != '\0')
            return false;
    }
    return true;
}
