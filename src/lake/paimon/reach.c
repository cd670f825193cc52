#include "lake/paimon/reach.h"

#include "base/alloc.h"
#include "lake/task.h"

bool paimon_reach_check_wanted(const struct paimon_reach *reach, struct error *err)
{
    return task_check_wanted(&reach->control->cancelled, err);
}

static void visit_all(const struct paimon_reach *reach, const char *folder,
                      const struct strings *names)
{
    for (size_t i = 0; i < names->count; i++)
        reach->visit(folder, names->items[i], reach->context);
}

void paimon_reach_file(const struct paimon_reach *reach, const struct paimon_file *file)
{
    reach->visit(NULL, file->name, reach->context);
    visit_all(reach, NULL, &file->extra_files);
}

static bool reach_entry(const struct paimon_entry *entry, void *context, struct error *err)
{
    (void)err;
    if (!entry->is_delete)
        paimon_reach_file(context, &entry->file);
    return true;
}

static bool was_opened(const struct paimon_reach *reach, const char *name)
{
    return name_set_contains(&reach->opened, span_of_text(name));
}

static bool is_missing(const struct paimon_reach *reach, const char *name)
{
    char *path = paimon_path(reach->root, PAIMON_MANIFESTS, name);
    struct error ignored;
    bool exists;
    bool missing = store_exists(reach->root.store, path, &exists, &ignored) && !exists;

    free(path);
    return missing;
}

/* Java's expiry pays no heed to branches. What it has taken from one must not stop our upkeep. */
static bool is_lost(const struct paimon_reach *reach, const char *name)
{
    return reach->is_in_branch && is_missing(reach, name);
}

static bool reach_manifest(struct paimon_reach *reach, const struct paimon_manifest *manifest,
                           struct error *err)
{
    reach->visit(PAIMON_MANIFESTS, manifest->name, reach->context);
    visit_all(reach, PAIMON_MANIFESTS, &manifest->extra_files);
    if (!reach->names_data || was_opened(reach, manifest->name) || is_lost(reach, manifest->name))
        return true;
    if (!paimon_reach_check_wanted(reach, err) ||
        !paimon_manifest_read(reach->root, manifest, reach_entry, reach, err))
        return false;
    name_set_add(&reach->opened, span_of_text(manifest->name));
    return true;
}

static bool reach_list(struct paimon_reach *reach, const char *name, int64_t bytes,
                       struct error *err)
{
    struct paimon_manifests manifests = {0};
    bool ok = is_lost(reach, name) || paimon_list_read(reach->root, name, bytes, &manifests, err);

    reach->visit(PAIMON_MANIFESTS, name, reach->context);
    for (size_t i = 0; ok && i < manifests.count; i++)
        ok = reach_manifest(reach, &manifests.items[i], err);
    paimon_manifests_free(&manifests);
    return ok;
}

static bool reach_indexes(struct paimon_reach *reach, const char *name, struct error *err)
{
    struct paimon_index_entries entries = {0};

    if (was_opened(reach, name) || is_lost(reach, name))
        return true;

    bool ok = paimon_index_manifest_read(reach->root, name, &entries, err);

    reach->visit(PAIMON_MANIFESTS, name, reach->context);
    for (size_t i = 0; ok && i < entries.count; i++)
        reach->visit(PAIMON_INDEXES, entries.items[i].file.name, reach->context);
    if (ok)
        name_set_add(&reach->opened, span_of_text(name));
    paimon_index_entries_free(&entries);
    return ok;
}

bool paimon_reach_snapshot(struct paimon_reach *reach, const struct paimon_snapshot *snapshot,
                           struct error *err)
{
    /* A tag goes on naming its snapshot's changelog after that has expired. */
    const char *changelog = snapshot->changelog_list;

    if (snapshot->statistics)
        reach->visit(PAIMON_STATISTICS, snapshot->statistics, reach->context);
    if (snapshot->definition_file)
        reach->visit(PAIMON_DEFINITIONS, snapshot->definition_file, reach->context);
    return paimon_reach_check_wanted(reach, err) &&
           reach_list(reach, snapshot->base_list, snapshot->base_list_bytes, err) &&
           reach_list(reach, snapshot->delta_list, snapshot->delta_list_bytes, err) &&
           (!changelog || is_missing(reach, changelog) || reach_list(reach, changelog, 0, err)) &&
           (!snapshot->index_manifest || reach_indexes(reach, snapshot->index_manifest, err));
}

/* Sets `is_gone`, instead of failing, if the snapshot expires before it has been read. */
static bool reach_numbered(struct paimon_reach *reach, struct paimon_root branch, int64_t id,
                           bool *is_gone, struct error *err)
{
    struct paimon_snapshot snapshot;
    struct error ignored;
    bool exists;

    if (!paimon_snapshot_read(branch, id, &snapshot, err))
        return false;

    bool ok = snapshot.id == id && paimon_reach_snapshot(reach, &snapshot, err);

    *is_gone = snapshot.id != id ||
               (paimon_numbered_exists(branch, PAIMON_SNAPSHOTS, id, &exists, &ignored) && !exists);
    paimon_snapshot_free(&snapshot);
    return ok || *is_gone;
}

/* The newest comes first and must be read whole, as it stands for all that follow it. */
static bool reach_snapshots(struct paimon_reach *reach, struct paimon_root branch,
                            struct error *err)
{
    struct paimon_ids ids;
    bool ok = paimon_list_ids(branch, PAIMON_SNAPSHOTS, &ids, err);

    for (size_t i = ids.count; ok && i > 0; i--) {
        bool is_gone = false;

        ok = reach_numbered(reach, branch, ids.items[i - 1], &is_gone, err);
        if (is_gone && i == ids.count)
            ok = error_set(err, ERROR_TRANSIENT, "the snapshots of %s expired while they were read",
                           branch.location);
    }
    free(ids.items);
    return ok;
}

/* Tags come last, as one may be made of a snapshot that then expires. */
static bool reach_history(struct paimon_reach *reach, struct paimon_root branch, struct error *err)
{
    struct paimon_tags tags = {0};
    bool ok = reach_snapshots(reach, branch, err) && paimon_tags_read(branch, &tags, err);

    for (size_t i = 0; ok && i < tags.count; i++)
        ok = paimon_reach_snapshot(reach, &tags.items[i], err);
    paimon_tags_free(&tags);
    return ok;
}

bool paimon_reach_main(struct paimon_reach *reach, struct error *err)
{
    return reach_history(reach, reach->root, err);
}

bool paimon_reach_branches(struct paimon_reach *reach, struct error *err)
{
    struct strings names = {0};
    bool ok = paimon_list_names(reach->root, PAIMON_BRANCHES, "branch-", &names, err);

    reach->is_in_branch = true;
    for (size_t i = 0; ok && i < names.count; i++) {
        char *location = paimon_path(reach->root, PAIMON_BRANCHES, names.items[i]);

        ok = reach_history(reach, (struct paimon_root){reach->root.store, location}, err);
        free(location);
    }
    reach->is_in_branch = false;
    strings_free(&names);
    return ok;
}
