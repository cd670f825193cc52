#include "lake/paimon/manifest.h"

#include "base/alloc.h"

typedef bool manifest_reader(struct paimon_root root, const struct paimon_manifest *manifest,
                             paimon_entry_visitor *visit, void *context, struct error *err);

struct application {
    struct paimon_live_files *live;
    struct paimon_entries early_deletes;
};

void paimon_manifests_add(struct paimon_manifests *to, const struct paimon_manifest *from,
                          size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct paimon_manifest *copy = ARRAY_PUSH(to->items, to->count);

        *copy = from[i];
        copy->name = xstrdup(from[i].name);
        paimon_stats_copy(&copy->partition_stats, &from[i].partition_stats);
        copy->extra_files = (struct strings){0};
    }
}

void paimon_manifests_free(struct paimon_manifests *manifests)
{
    for (size_t i = 0; i < manifests->count; i++) {
        free(manifests->items[i].name);
        paimon_stats_free(&manifests->items[i].partition_stats);
        strings_free(&manifests->items[i].extra_files);
    }
    free(manifests->items);
    *manifests = (struct paimon_manifests){0};
}

static bool apply_entry(const struct paimon_entry *entry, void *context, struct error *err)
{
    struct application *application = context;

    (void)err;
    if (!paimon_live_apply(application->live, entry))
        paimon_entries_add_copy(&application->early_deletes, entry);
    return true;
}

static bool apply_all(manifest_reader *read, struct paimon_root root,
                      const struct paimon_manifest *manifests, size_t count,
                      struct paimon_live_files *live, struct paimon_entries *unmatched,
                      struct error *err)
{
    struct application application = {.live = live};
    bool ok = true;

    for (size_t i = 0; ok && i < count; i++)
        ok = read(root, &manifests[i], apply_entry, &application, err);
    /* A delete also hides an add that comes after it. */
    for (size_t i = 0; i < application.early_deletes.count; i++) {
        const struct paimon_entry *entry = &application.early_deletes.items[i];

        if (!paimon_live_apply(live, entry) && unmatched)
            paimon_entries_add_copy(unmatched, entry);
    }
    paimon_entries_free(&application.early_deletes);
    return ok;
}

bool paimon_manifests_apply(struct paimon_root root, const struct paimon_manifest *manifests,
                            size_t count, struct paimon_live_files *live,
                            struct paimon_entries *unmatched, struct error *err)
{
    return apply_all(paimon_manifest_read, root, manifests, count, live, unmatched, err);
}

bool paimon_manifests_survey(struct paimon_root root, const struct paimon_manifests *manifests,
                             struct paimon_live_files *live, struct error *err)
{
    return apply_all(paimon_manifest_survey, root, manifests->items, manifests->count, live, NULL,
                     err);
}
