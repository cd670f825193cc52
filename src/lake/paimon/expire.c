/* A file is needed by one unbroken run of snapshots. So of all that stay, only the first can share
 * a file with those that go, and of the tags only those among them and the last one before them. */
#include "lake/paimon/expire.h"

#include <inttypes.h>
#include <jansson.h>

#include "base/alloc.h"
#include "lake/paimon/paths.h"
#include "lake/paimon/reach.h"

struct expiry {
    struct paimon_root root;
    const struct paimon_schema *schema;
    int64_t first;
    int64_t end;
    json_t *doomed; /* Paths by file name. */
    struct paimon_reach dooming;
    struct paimon_reach sparing;
    struct paimon_reach sparing_branches;
    struct name_set spared_tags; /* By their delta lists. */
};

/* Takes over the path. */
static void doom(struct expiry *expiry, const char *name, char *path)
{
    json_object_set_new_nocheck(expiry->doomed, name, json_string_nocheck(path));
    free(path);
}

static void doom_metadata(const char *folder, const char *name, void *context)
{
    struct expiry *expiry = context;

    if (!json_object_get(expiry->doomed, name))
        doom(expiry, name, paimon_path(expiry->root, folder, name));
}

static void spare(const char *folder, const char *name, void *context)
{
    const struct expiry *expiry = context;

    (void)folder;
    json_object_del(expiry->doomed, name);
}

static bool doom_data(struct expiry *expiry, const struct paimon_entry *entry, struct error *err)
{
    const struct strings *extras = &entry->file.extra_files;
    char *folder;

    if (!paimon_bucket_folder(expiry->root.location, expiry->schema, buf_span(&entry->partition),
                              entry->bucket, &folder, err))
        return false;
    doom(expiry, entry->file.name, xasprintf("%s/%s", folder, entry->file.name));
    for (size_t i = 0; i < extras->count; i++)
        doom(expiry, extras->items[i], xasprintf("%s/%s", folder, extras->items[i]));
    free(folder);
    return true;
}

static bool collect_entry(const struct paimon_entry *entry, void *context, struct error *err)
{
    (void)err;
    paimon_entries_add_copy(context, entry);
    return true;
}

static bool read_entries(struct paimon_root root, const char *list, int64_t bytes,
                         struct paimon_entries *entries, struct error *err)
{
    struct paimon_manifests manifests = {0};
    bool ok = paimon_list_read(root, list, bytes, &manifests, err);

    for (size_t i = 0; ok && i < manifests.count; i++)
        ok = paimon_manifest_read(root, &manifests.items[i], collect_entry, entries, err);
    paimon_manifests_free(&manifests);
    return ok;
}

/* What a snapshot deletes was last needed by the one before it, unless it is a promotion. */
static bool doom_deleted(struct expiry *expiry, const struct paimon_snapshot *snapshot,
                         struct error *err)
{
    struct paimon_entries delta = {0};
    bool ok =
        read_entries(expiry->root, snapshot->delta_list, snapshot->delta_list_bytes, &delta, err);

    for (size_t i = 0; ok && i < delta.count; i++)
        ok = !delta.items[i].is_delete || doom_data(expiry, &delta.items[i], err);
    for (size_t i = 0; ok && i < delta.count; i++) {
        if (!delta.items[i].is_delete)
            paimon_reach_file(&expiry->sparing, &delta.items[i].file);
    }
    paimon_entries_free(&delta);
    return ok;
}

static bool doom_changelog(struct expiry *expiry, const char *list, struct error *err)
{
    struct paimon_entries entries = {0};
    bool ok = read_entries(expiry->root, list, 0, &entries, err);

    for (size_t i = 0; ok && i < entries.count; i++)
        ok = doom_data(expiry, &entries.items[i], err);
    paimon_entries_free(&entries);
    return ok;
}

static bool doom_snapshot(struct expiry *expiry, int64_t id, struct error *err)
{
    struct paimon_snapshot snapshot;
    bool ok = paimon_snapshot_read(expiry->root, id, &snapshot, err) &&
              (snapshot.id == id || error_set(err, ERROR_TABLE, "a snapshot is missing")) &&
              (id == expiry->first || doom_deleted(expiry, &snapshot, err)) &&
              (!snapshot.changelog_list || doom_changelog(expiry, snapshot.changelog_list, err)) &&
              paimon_reach_snapshot(&expiry->dooming, &snapshot, err);

    paimon_snapshot_free(&snapshot);
    return ok;
}

static bool doom_range(struct expiry *expiry, struct error *err)
{
    for (int64_t id = expiry->first; id < expiry->end; id++) {
        if (!paimon_reach_goes_on(&expiry->dooming, err))
            return false;
        if (doom_snapshot(expiry, id, err))
            continue;
        if (err->kind != ERROR_TABLE)
            return false;
        /* Java's expiry, if it is under way or was cut short, leaves snapshots without their files.
         * As this one may have added any file again, those so far are left for orphan removal. */
        json_object_clear(expiry->doomed);
    }
    return true;
}

static bool settle_end(struct expiry *expiry, struct error *err)
{
    struct paimon_snapshot snapshot;
    bool ok = paimon_snapshot_read(expiry->root, expiry->end, &snapshot, err) &&
              (snapshot.id == expiry->end ||
               error_set(err, ERROR_TRANSIENT, "another program has removed snapshot %" PRId64,
                         expiry->end)) &&
              doom_deleted(expiry, &snapshot, err) &&
              paimon_reach_snapshot(&expiry->sparing, &snapshot, err);

    paimon_snapshot_free(&snapshot);
    return ok;
}

static bool spare_tag(struct expiry *expiry, const struct paimon_snapshot *tag, struct error *err)
{
    struct paimon_manifests manifests = {0};
    struct paimon_live_files live = {0};

    if (name_set_contains(&expiry->spared_tags, span_of_text(tag->delta_list)))
        return true;
    name_set_add(&expiry->spared_tags, span_of_text(tag->delta_list));

    bool ok =
        paimon_reach_snapshot(&expiry->sparing, tag, err) &&
        paimon_list_read(expiry->root, tag->base_list, 0, &manifests, err) &&
        paimon_list_read(expiry->root, tag->delta_list, 0, &manifests, err) &&
        paimon_manifests_apply(expiry->root, manifests.items, manifests.count, &live, NULL, err);

    for (size_t i = 0; i < live.bucket_count; i++) {
        for (size_t j = 0; j < live.buckets[i]->file_count; j++)
            paimon_reach_file(&expiry->sparing, live.buckets[i]->files[j]);
    }
    paimon_live_free(&live);
    paimon_manifests_free(&manifests);
    return ok;
}

static bool spare_references(struct expiry *expiry, struct error *err)
{
    struct paimon_tags tags = {0};
    int64_t last_before = PAIMON_NO_SNAPSHOT;
    bool ok = paimon_tags_read(expiry->root, &tags, err);

    for (size_t i = 0; i < tags.count; i++) {
        if (tags.items[i].id < expiry->first)
            last_before = MAX(last_before, tags.items[i].id);
    }
    for (size_t i = 0; ok && i < tags.count; i++) {
        if (tags.items[i].id >= last_before && tags.items[i].id < expiry->end)
            ok = spare_tag(expiry, &tags.items[i], err);
    }
    paimon_tags_free(&tags);
    return ok && paimon_reach_branches(&expiry->sparing_branches, err);
}

static bool remove_snapshots(const struct expiry *expiry, struct error *err)
{
    bool ok = true;

    for (int64_t id = expiry->first; ok && id < expiry->end; id++) {
        char *path = paimon_numbered_path(expiry->root, PAIMON_SNAPSHOTS, id);
        bool exists;

        store_discard(expiry->root.store, path);
        ok = store_exists(expiry->root.store, path, &exists, err) &&
             (!exists || error_set(err, ERROR_TABLE,
                                   "cannot remove %s; check the permissions of its folder", path));
        free(path);
    }
    if (ok)
        paimon_snapshot_hint(expiry->root, PAIMON_EARLIEST, expiry->end);
    return ok;
}

static void remove_doomed(const struct expiry *expiry)
{
    const char *name;
    json_t *path;

    json_object_foreach (expiry->doomed, name, path)
        store_discard(expiry->root.store, json_string_value(path));
}

bool paimon_expire(struct paimon_root root, const struct paimon_schema *schema, int64_t first,
                   int64_t end, struct task_control *control, struct error *err)
{
    struct expiry expiry = {
        .root = root, .schema = schema, .first = first, .end = end, .doomed = json_object()};

    expiry.sparing =
        (struct paimon_reach){.root = root, .control = control, .visit = spare, .context = &expiry};
    expiry.dooming = expiry.sparing_branches = expiry.sparing;
    expiry.dooming.visit = doom_metadata;
    expiry.sparing_branches.names_data = true;

    /* The second look at the references finds those made just before their snapshots went. */
    bool ok = doom_range(&expiry, err) && settle_end(&expiry, err) &&
              spare_references(&expiry, err) && remove_snapshots(&expiry, err) &&
              spare_references(&expiry, err);

    if (ok)
        remove_doomed(&expiry);
    name_set_free(&expiry.dooming.opened);
    name_set_free(&expiry.sparing.opened);
    name_set_free(&expiry.sparing_branches.opened);
    name_set_free(&expiry.spared_tags);
    json_decref(expiry.doomed);
    return ok;
}
