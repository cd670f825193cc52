#include "lake/iceberg/summary.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static const struct counter {
    const char *added;
    const char *total;
    size_t offset;
} counters[] = {
    {"added-data-files", "total-data-files", offsetof(struct iceberg_totals, data_files)},
    {"added-delete-files", "total-delete-files", offsetof(struct iceberg_totals, delete_files)},
    {"added-files-size", "total-files-size", offsetof(struct iceberg_totals, bytes)},
    {"added-records", "total-records", offsetof(struct iceberg_totals, records)},
    {"added-position-deletes", "total-position-deletes",
     offsetof(struct iceberg_totals, position_deletes)},
    {"added-equality-deletes", "total-equality-deletes",
     offsetof(struct iceberg_totals, equality_deletes)},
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
static const char *operation(const struct iceberg_totals *added)
{
    if (added->delete_files == 0)
        return "append";
    return added->data_files == 0 ? "delete" : "overwrite";
}

void summary_describe(struct properties *summary, struct iceberg_file *const *files, size_t count,
                      struct iceberg_totals *totals)
{
    struct iceberg_totals added = {0};
    uint64_t equality_files = 0;

    for (size_t i = 0; i < count; i++) {
        iceberg_totals_add(&added, files[i]);
        iceberg_totals_add(totals, files[i]);
        equality_files += files[i]->content == CONTENT_EQUALITY_DELETES;
    }
    properties_set(summary, "operation", operation(&added));
    set_unless_zero(summary, "added-equality-delete-files", equality_files);
    set_unless_zero(summary, "added-position-delete-files", added.delete_files - equality_files);
    for (const struct counter *at = counters; at < counters + COUNT_OF(counters); at++) {
        set_unless_zero(summary, at->added, *counter_in(&added, at));
        summary_set_number(summary, at->total, (int64_t)*counter_in(totals, at));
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
