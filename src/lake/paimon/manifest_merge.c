#include "lake/paimon/manifest_merge.h"

#define GROWTH 2

static int64_t entry_count(const struct paimon_manifest *manifest)
{
    return manifest->added + manifest->deleted;
}

/* Gives the first manifest to merge, or their count if no merge is due. */
static size_t pick_tail(const struct paimon_manifests *manifests,
                        const struct paimon_options *options)
{
    size_t first_small = manifests->count;

    while (first_small > 0 &&
           manifests->items[first_small - 1].bytes < options->manifest_target_bytes)
        first_small--;

    size_t small_count = manifests->count - first_small;
    size_t start = manifests->count;
    int64_t taken = 0;

    if ((int64_t)small_count < MAX(options->manifest_merge_min_count, 2))
        return start;
    while (start > first_small && (manifests->count - start <= small_count / 2 ||
                                   entry_count(&manifests->items[start - 1]) <= GROWTH * taken))
        taken += entry_count(&manifests->items[--start]);
    return start;
}

/* Only a rewrite of them all drops the deletes of files that the kept ones add. */
static bool should_rewrite_all(const struct paimon_manifests *manifests, size_t kept,
                               const struct paimon_live_files *live,
                               const struct paimon_options *options)
{
    uint64_t entries = 0;
    int64_t untidy_bytes = 0;

    for (size_t i = 0; i < manifests->count; i++) {
        const struct paimon_manifest *manifest = &manifests->items[i];

        entries += (uint64_t)entry_count(manifest);
        if (manifest->deleted > 0 || manifest->bytes < options->manifest_target_bytes)
            untidy_bytes += manifest->bytes;
    }
    return kept == 0 || entries > GROWTH * live->file_count ||
           untidy_bytes > options->manifest_full_compaction_bytes;
}

bool paimon_manifests_merge(struct paimon_root root, const struct paimon_schema *schema,
                            const struct paimon_manifests *manifests,
                            const struct paimon_live_files *live, size_t *kept,
                            struct paimon_manifests *merged, struct error *err)
{
    *kept = pick_tail(manifests, &schema->options);
    if (*kept == manifests->count)
        return true;
    if (should_rewrite_all(manifests, *kept, live, &schema->options)) {
        *kept = 0;
        return paimon_manifests_write(root, schema, NULL, live, merged, err);
    }

    struct paimon_live_files added = {0};
    struct paimon_entries deleted = {0};
    bool ok = paimon_manifests_apply(root, manifests->items + *kept, manifests->count - *kept,
                                     &added, &deleted, err) &&
              paimon_manifests_write(root, schema, &deleted, &added, merged, err);

    paimon_entries_free(&deleted);
    paimon_live_free(&added);
    return ok;
}
