#include "lake/iceberg/retention.h"

#include <string.h>

#include "base/alloc.h"
#include "lake/iceberg/options.h"
#include "lake/iceberg/snapshot_index.h"

#define FORMAT_MAX_AGE_MS (INT64_C(5) * 24 * 3600 * 1000)
#define RECENT_MS (INT64_C(10) * 60 * 1000)
#define NEWEST_COUNT 500
#define UNSET INT64_C(-1)

static const char *const statistics_members[] = {"statistics", "partition-statistics"};

/* Of the table, or of one ref. */
struct policy {
    int64_t max_age_ms; /* Or UNSET. */
    int64_t min_count;
    int64_t max_ref_age_ms;
};

enum fate {
    FATE_LOOSE, /* No branch leads to it. */
    FATE_EXPIRED,
    FATE_KEPT,
};

struct verdict {
    int64_t now_ms;
    int64_t default_cutoff_ms;
    struct snapshot_index index;
    enum fate *fates; /* For each snapshot of the index. */
};

bool retention_allows_removal(const struct properties *properties)
{
    return iceberg_option_flag(properties, "gc.enabled", true);
}

static bool read_option(const struct properties *properties, const char *key, int64_t *value,
                        struct error *err)
{
    const char *text = properties_get(properties, key);

    return !text || iceberg_parse_count(text, value) ||
           error_set(err, ERROR_TABLE, "the table's property %s is '%.100s'; set it to a number",
                     key, text);
}

static bool read_table_policy(const struct properties *properties, struct policy *policy,
                              struct error *err)
{
    *policy = (struct policy){.max_age_ms = UNSET, .min_count = 1, .max_ref_age_ms = INT64_MAX};
    return read_option(properties, "history.expire.max-snapshot-age-ms", &policy->max_age_ms,
                       err) &&
           read_option(properties, "history.expire.min-snapshots-to-keep", &policy->min_count,
                       err) &&
           read_option(properties, "history.expire.max-ref-age-ms", &policy->max_ref_age_ms, err);
}

bool retention_check(const struct properties *properties, struct error *err)
{
    struct policy policy;

    return read_table_policy(properties, &policy, err);
}

static bool read_ref_option(const json_t *ref, const char *key, int64_t *value, struct error *err)
{
    const json_t *member = json_object_get(ref, key);

    if (!member || json_is_null(member))
        return true;
    *value = json_integer_value(member);
    return (json_is_integer(member) && *value >= 0) || json_member_error(key, err);
}

static bool override_policy(const json_t *ref, struct policy *policy, struct error *err)
{
    return read_ref_option(ref, "max-snapshot-age-ms", &policy->max_age_ms, err) &&
           read_ref_option(ref, "min-snapshots-to-keep", &policy->min_count, err) &&
           read_ref_option(ref, "max-ref-age-ms", &policy->max_ref_age_ms, err);
}

/* A snapshot of unknown age is taken for new. */
static int64_t time_of(const struct indexed_snapshot *snapshot)
{
    const json_t *time = json_object_get(snapshot->json, "timestamp-ms");

    return json_is_integer(time) ? json_integer_value(time) : INT64_MAX;
}

static int compare_newest_first(const void *a, const void *b)
{
    int64_t x = *(const int64_t *)a;
    int64_t y = *(const int64_t *)b;

    return (x < y) - (x > y);
}

static int64_t default_cutoff(const struct snapshot_index *index, int64_t now_ms)
{
    if (index->count <= NEWEST_COUNT)
        return now_ms - FORMAT_MAX_AGE_MS;

    int64_t *times = xcalloc(index->count, sizeof *times);

    for (size_t i = 0; i < index->count; i++)
        times[i] = time_of(&index->items[i]);
    qsort(times, index->count, sizeof *times, compare_newest_first);

    /* Times never go back, so after a clock that was ahead they say nothing of age for a while. */
    int64_t cutoff = times[0] - RECENT_MS > now_ms
                         ? times[NEWEST_COUNT - 1]
                         : MIN(times[NEWEST_COUNT - 1], now_ms - RECENT_MS);

    free(times);
    return MAX(cutoff, now_ms - FORMAT_MAX_AGE_MS);
}

static bool is_young(const struct verdict *verdict, const struct indexed_snapshot *snapshot,
                     struct policy policy)
{
    return time_of(snapshot) >= (policy.max_age_ms == UNSET ? verdict->default_cutoff_ms
                                                            : verdict->now_ms - policy.max_age_ms);
}

static enum fate *fate_of(const struct verdict *verdict, const struct indexed_snapshot *snapshot)
{
    return &verdict->fates[snapshot - verdict->index.items];
}

/* What a branch keeps has no gaps. The count also ends a circle of parents. */
static void judge_branch(struct verdict *verdict, const struct indexed_snapshot *snapshot,
                         struct policy policy)
{
    bool keeps = true;

    for (size_t depth = 0; snapshot && depth < verdict->index.count; depth++) {
        enum fate *fate = fate_of(verdict, snapshot);

        keeps = keeps && (depth == 0 || (int64_t)depth < policy.min_count ||
                          is_young(verdict, snapshot, policy));
        if (*fate != FATE_KEPT)
            *fate = keeps ? FATE_KEPT : FATE_EXPIRED;
        snapshot = snapshot_index_named(&verdict->index, snapshot->json, "parent-snapshot-id");
    }
}

/* Gives false if the ref itself has expired. */
static bool judge_ref(struct verdict *verdict, const char *name, const json_t *ref,
                      struct policy policy)
{
    const struct indexed_snapshot *head = snapshot_index_named(&verdict->index, ref, "snapshot-id");
    const char *type = json_string_value(json_object_get(ref, "type"));

    if (!head)
        return true;
    if (strcmp(name, "main") != 0 && time_of(head) < verdict->now_ms - policy.max_ref_age_ms)
        return false;
    if (type && strcmp(type, "tag") == 0)
        *fate_of(verdict, head) = FATE_KEPT;
    else
        judge_branch(verdict, head, policy);
    return true;
}

static bool judge(struct verdict *verdict, json_t *document, struct policy table_policy,
                  struct expired_history *expired, struct error *err)
{
    const struct snapshot_index *index = &verdict->index;
    const struct indexed_snapshot *current =
        snapshot_index_named(index, document, "current-snapshot-id");
    json_t *refs = json_object_get(document, "refs");
    const char *name;
    json_t *ref;
    void *next;

    json_object_foreach_safe(refs, next, name, ref)
    {
        struct policy policy = table_policy;

        if (!override_policy(ref, &policy, err))
            return false;
        if (!judge_ref(verdict, name, ref, policy)) {
            json_object_del(refs, name);
            expired->ref_count++;
        }
    }
    /* Old writers name no main branch. */
    if (current && *fate_of(verdict, current) != FATE_KEPT)
        judge_branch(verdict, current, table_policy);
    for (size_t i = 0; i < index->count; i++) {
        if (verdict->fates[i] == FATE_LOOSE)
            verdict->fates[i] =
                is_young(verdict, &index->items[i], table_policy) ? FATE_KEPT : FATE_EXPIRED;
    }
    return true;
}

static bool names_kept_snapshot(const struct verdict *verdict, const json_t *object)
{
    const struct indexed_snapshot *snapshot =
        snapshot_index_named(&verdict->index, object, "snapshot-id");

    return snapshot && *fate_of(verdict, snapshot) == FATE_KEPT;
}

static void add_member(struct strings *paths, const json_t *object, const char *key)
{
    const char *path = json_string_value(json_object_get(object, key));

    if (path)
        strings_add(paths, path);
}

/* Keeps the items that belong to kept snapshots, and lists the files of the others. */
static void filter_member(const struct verdict *verdict, json_t *document, const char *member,
                          const char *path_key, struct strings *paths)
{
    const json_t *items = json_object_get(document, member);
    size_t i;
    json_t *item;

    if (json_array_size(items) == 0)
        return;

    json_t *kept = json_array();

    json_array_foreach (items, i, item) {
        if (names_kept_snapshot(verdict, item))
            json_array_append(kept, item);
        else
            add_member(paths, item, path_key);
    }
    json_object_set_new(document, member, kept);
}

/* Drops all up to the last expired entry: over a gap, time travel would pick the wrong snapshot. */
static void trim_snapshot_log(const struct verdict *verdict, json_t *document)
{
    json_t *kept = json_array();
    size_t i;
    json_t *entry;

    json_array_foreach (json_object_get(document, "snapshot-log"), i, entry) {
        if (names_kept_snapshot(verdict, entry))
            json_array_append(kept, entry);
        else
            json_array_clear(kept);
    }
    json_object_set_new(document, "snapshot-log", kept);
}

static void remove_expired(const struct verdict *verdict, json_t *document,
                           struct expired_history *expired)
{
    for (size_t i = 0; i < verdict->index.count; i++) {
        const json_t *number = json_object_get(verdict->index.items[i].json, "sequence-number");

        if (verdict->fates[i] == FATE_KEPT)
            continue;
        expired->snapshot_count++;
        expired->last_sequence_number =
            MAX(expired->last_sequence_number, json_integer_value(number));
    }
    trim_snapshot_log(verdict, document);
    for (size_t i = 0; i < COUNT_OF(statistics_members); i++)
        filter_member(verdict, document, statistics_members[i], "statistics-path",
                      &expired->statistics_files);
    /* Last, since the index borrows from them. Children keep their parents' ids, by which the
     * stored state tells an expiry from a rollback. */
    filter_member(verdict, document, "snapshots", "manifest-list", &expired->manifest_lists);
}

bool retention_apply(json_t *document, const struct properties *properties, int64_t now_ms,
                     struct expired_history *expired, struct error *err)
{
    struct verdict verdict = {.now_ms = now_ms};
    struct policy policy;

    if (!retention_allows_removal(properties))
        return true;
    if (!read_table_policy(properties, &policy, err))
        return false;
    verdict.index = snapshot_index_of(document);
    verdict.fates = xcalloc(verdict.index.count, sizeof *verdict.fates);
    verdict.default_cutoff_ms = default_cutoff(&verdict.index, now_ms);

    bool ok = judge(&verdict, document, policy, expired, err);

    if (ok)
        remove_expired(&verdict, document, expired);
    free(verdict.fates);
    free(verdict.index.items);
    return ok;
}

void expired_history_free(struct expired_history *expired)
{
    strings_free(&expired->manifest_lists);
    strings_free(&expired->statistics_files);
    *expired = (struct expired_history){0};
}

void retention_list_statistics(const json_t *document, struct strings *paths)
{
    for (size_t member = 0; member < COUNT_OF(statistics_members); member++) {
        size_t i;
        json_t *item;

        json_array_foreach (json_object_get(document, statistics_members[member]), i, item)
            add_member(paths, item, "statistics-path");
    }
}
