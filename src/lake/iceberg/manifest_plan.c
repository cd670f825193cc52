#include "lake/iceberg/manifest_plan.h"

#include "base/alloc.h"
#include "lake/iceberg/options.h"

#define DEFAULT_MIN_COUNT 100
#define DEFAULT_TARGET_BYTES (8 * MIB)
#define EAGER_MIN_COUNT 8
#define SIZE_RATIO 2
/* What is left of manifests below this share of the target is pooled when files are removed. */
#define POOLED_SHARE 128

struct merge_options {
    bool enabled;
    uint64_t min_count;
    uint64_t target_bytes;
};

struct search {
    const struct manifest_plan *plan;
    bool *found; /* For each removed path. */
    size_t found_count;
    bool has_hit;
};

static int compare_paths(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static const char **find_removed(const struct manifest_plan *plan, const char *path)
{
    if (plan->removed_count == 0)
        return NULL;
    return bsearch(&path, plan->removed, plan->removed_count, sizeof path, compare_paths);
}

bool manifest_plan_removes(const struct manifest_plan *plan, const char *path)
{
    return find_removed(plan, path) != NULL;
}

static bool note_if_removed(const struct iceberg_entry *entry, void *context, struct error *err)
{
    struct search *search = context;
    const char **removed = find_removed(search->plan, entry->path);

    (void)err;
    if (removed) {
        bool *found = &search->found[removed - search->plan->removed];

        search->found_count += !*found;
        search->has_hit = *found = true;
    }
    return true;
}

/* The newest manifests come first, and are the likeliest to hold what a compaction removes. */
static bool mark_holders(struct manifest_plan *plan, const struct iceberg_table *table,
                         struct error *err)
{
    struct search search = {.plan = plan, .found = xcalloc(plan->removed_count, sizeof(bool))};
    bool ok = true;

    for (size_t i = 0; ok && i < plan->manifests.count; i++) {
        if (search.found_count == plan->removed_count)
            break;
        search.has_hit = false;
        ok =
            iceberg_manifest_visit(table, &plan->manifests.items[i], note_if_removed, &search, err);
        if (search.has_hit)
            plan->groups[i] = i;
    }
    for (size_t i = 0; ok && i < plan->removed_count; i++) {
        if (!search.found[i])
            ok = error_set(err, ERROR_TRANSIENT,
                           "%s is no longer in the table; another program has removed it",
                           plan->removed[i]);
    }
    free(search.found);
    return ok;
}

static int compare_kinds(const struct iceberg_manifest *a, const struct iceberg_manifest *b)
{
    if (a->spec_id != b->spec_id)
        return a->spec_id < b->spec_id ? -1 : 1;
    return a->holds_deletes - b->holds_deletes;
}

static int compare_kinds_then_sizes(const void *first, const void *second)
{
    const struct iceberg_manifest *a = *(const struct iceberg_manifest *const *)first;
    const struct iceberg_manifest *b = *(const struct iceberg_manifest *const *)second;
    int order = compare_kinds(a, b);

    return order != 0 ? order : (a->live_files > b->live_files) - (a->live_files < b->live_files);
}

/* Manifests of one spec and kind, the one with the fewest files first. */
struct peers {
    const struct iceberg_manifest **items;
    size_t count;
};

static size_t index_of(const struct manifest_plan *plan, const struct iceberg_manifest *manifest)
{
    return (size_t)(manifest - plan->manifests.items);
}

static void pool_holders(struct manifest_plan *plan, struct peers peers,
                         struct merge_options options)
{
    size_t pool = MANIFEST_UNCHANGED;
    uint64_t bytes = 0;

    for (size_t i = 0; i < peers.count; i++) {
        const struct iceberg_manifest *manifest = peers.items[i];
        size_t *group = &plan->groups[index_of(plan, manifest)];

        if (*group == MANIFEST_UNCHANGED || manifest->bytes > options.target_bytes / POOLED_SHARE)
            continue;
        bytes += manifest->bytes;
        if (pool == MANIFEST_UNCHANGED || bytes > options.target_bytes) {
            pool = *group;
            bytes = manifest->bytes;
        }
        *group = pool;
    }
}

/* Reorders the peers. One merge reads at most the target size, which bounds a commit's time. */
static void merge_smallest(struct manifest_plan *plan, struct peers peers,
                           struct merge_options options)
{
    size_t small = 0;
    size_t merged = 0;
    uint64_t files = 0;
    uint64_t bytes = 0;

    for (size_t i = 0; i < peers.count; i++) {
        const struct iceberg_manifest *manifest = peers.items[i];

        if (plan->groups[index_of(plan, manifest)] == MANIFEST_UNCHANGED &&
            manifest->live_files > 0 && manifest->bytes <= options.target_bytes / 2)
            peers.items[small++] = manifest;
    }
    if (small < options.min_count)
        return;
    for (size_t i = 0; i < small && (bytes += peers.items[i]->bytes) <= options.target_bytes; i++) {
        if (peers.items[i]->live_files <= SIZE_RATIO * files)
            merged = i + 1;
        files += peers.items[i]->live_files;
    }
    for (size_t i = 0; i < merged; i++)
        plan->groups[index_of(plan, peers.items[i])] = index_of(plan, peers.items[0]);
}

static void plan_merges(struct manifest_plan *plan, struct merge_options options)
{
    size_t count = plan->manifests.count;
    const struct iceberg_manifest **sorted = xcalloc(count, sizeof *sorted);

    for (size_t i = 0; i < count; i++)
        sorted[i] = &plan->manifests.items[i];
    qsort(sorted, count, sizeof *sorted, compare_kinds_then_sizes);
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && compare_kinds(sorted[start], sorted[end]) == 0)
            end++;

        struct peers peers = {sorted + start, end - start};

        pool_holders(plan, peers, options);
        merge_smallest(plan, peers, options);
    }
    free(sorted);
}

static struct merge_options read_options(const struct properties *properties, bool eagerly)
{
    uint64_t min_count = (uint64_t)iceberg_option_count(
        properties, "commit.manifest.min-count-to-merge", DEFAULT_MIN_COUNT);

    return (struct merge_options){
        .enabled = iceberg_option_flag(properties, "commit.manifest-merge.enabled", true),
        .min_count = eagerly ? MIN(min_count, EAGER_MIN_COUNT) : min_count,
        .target_bytes = (uint64_t)iceberg_option_count(
            properties, "commit.manifest.target-size-bytes", DEFAULT_TARGET_BYTES),
    };
}

static bool start_plan(struct manifest_plan *plan, const struct iceberg_table *table,
                       struct error *err)
{
    if (table->current &&
        !iceberg_manifests_read(table, table->current->manifest_list, &plan->manifests, err))
        return false;
    plan->groups = xcalloc(plan->manifests.count, sizeof *plan->groups);
    for (size_t i = 0; i < plan->manifests.count; i++)
        plan->groups[i] = MANIFEST_UNCHANGED;
    return true;
}

bool manifest_plan_make_total(struct manifest_plan *plan, const struct iceberg_table *table,
                              struct error *err)
{
    if (!start_plan(plan, table, err))
        return false;
    for (size_t i = 0; i < plan->manifests.count; i++)
        plan->groups[i] = i;
    plan_merges(plan, read_options(&table->properties, false));
    return true;
}

bool manifest_plan_make(struct manifest_plan *plan, const struct iceberg_table *table,
                        const struct strings *removed_paths, bool eagerly, struct error *err)
{
    struct merge_options options = read_options(&table->properties, eagerly);

    if (!start_plan(plan, table, err))
        return false;
    if (removed_paths && removed_paths->count > 0) {
        plan->removed_count = removed_paths->count;
        plan->removed = xcalloc(plan->removed_count, sizeof *plan->removed);
        memcpy(plan->removed, removed_paths->items, plan->removed_count * sizeof *plan->removed);
        qsort(plan->removed, plan->removed_count, sizeof *plan->removed, compare_paths);
        if (!mark_holders(plan, table, err))
            return false;
    }
    if (options.enabled)
        plan_merges(plan, options);
    return true;
}

void manifest_plan_free(struct manifest_plan *plan)
{
    iceberg_manifests_free(&plan->manifests);
    free(plan->groups);
    free(plan->removed);
    *plan = (struct manifest_plan){0};
}
