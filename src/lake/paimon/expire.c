/* A file is needed by one unbroken run of snapshots. So of all that stay, only the first can share
 * a file with those that go, and of the tags only those among them and the last one before them. */
#include "lake/paimon/expire.h"

#include <inttypes.h>
#include <jansson.h>

#include "base/alloc.h"
#include "lake/paimon/paths.h"
#include "lake/paimon/reach.h"
#include "lake/paimon/schema_files.h"

struct expiry {
    struct paimon_root root;
    const struct paimon_schema *schema;
    struct paimon_schema older; /* The last one read. */
    int64_t first;
    int64_t end;
    json_t *doomed; /* Paths by file name. */
    bool dooms_definitions;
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

    expiry->dooms_definitions |= strcmp(folder, PAIMON_DEFINITIONS) == 0;
    if (!json_object_get(expiry->doomed, name))
        doom(expiry, name, paimon_path(expiry->root, folder, name));
}

static void spare(const char *folder, const char *name, void *context)
{
    const struct expiry *expiry = context;

    (void)folder;
    json_object_del(expiry->doomed, name);
}

/* Partition columns may have had other names or types when the file was written. */
static bool find_folder(struct expiry *expiry, struct span partition, int32_t bucket,
                        const struct paimon_file *file, char **folder, struct error *err)
{
    struct paimon_schema then = *expiry->schema;

    if (then.partition.field_count > 0 && file->schema_id != then.id) {
        if (!expiry->older.document || expiry->older.id != file->schema_id) {
            paimon_schema_free(&expiry->older);
            if (!paimon_schema_read(expiry->root, file->schema_id, false, &expiry->older, err))
                return false;
        }
        then.partition = expiry->older.partition;
    }
    return paimon_bucket_folder(expiry->root.location, &then, partition, bucket, folder, err);
}

static bool doom_file(struct expiry *expiry, struct span partition, int32_t bucket,
                      const struct paimon_file *file, struct error *err)
{
    const struct strings *extras = &file->extra_files;
    char *folder;

    if (!find_folder(expiry, partition, bucket, file, &folder, err))
        return false;
    doom(expiry, file->name, xasprintf("%s/%s", folder, file->name));
    for (size_t i = 0; i < extras->count; i++)
        doom(expiry, extras->items[i], xasprintf("%s/%s", folder, extras->items[i]));
    free(folder);
    return true;
}

static bool doom_data(struct expiry *expiry, const struct paimon_entry *entry, struct error *err)
{
    return doom_file(expiry, buf_span(&entry->partition), entry->bucket, &entry->file, err);
}

/* The caller frees the files, also after a failure. */
static bool read_live(struct paimon_root root, const struct paimon_snapshot *snapshot,
                      struct paimon_live_files *live, struct error *err)
{
    struct paimon_manifests manifests = {0};
    bool ok = paimon_list_read(root, snapshot->base_list, 0, &manifests, err) &&
              paimon_list_read(root, snapshot->delta_list, 0, &manifests, err) &&
              paimon_manifests_apply(root, manifests.items, manifests.count, live, NULL, err);

    paimon_manifests_free(&manifests);
    return ok;
}

static bool doom_live(struct expiry *expiry, const struct paimon_snapshot *snapshot,
                      struct error *err)
{
    struct paimon_live_files live = {0};
    bool ok = read_live(expiry->root, snapshot, &live, err);

    for (size_t i = 0; ok && i < live.bucket_count; i++) {
        const struct paimon_bucket *bucket = live.buckets[i];

        for (size_t j = 0; ok && j < bucket->file_count; j++)
            ok = doom_file(expiry, buf_span(&bucket->partition), bucket->number, bucket->files[j],
                           err);
    }
    paimon_live_free(&live);
    return ok;
}

static bool doom_all_before(struct expiry *expiry, int64_t id, struct error *err)
{
    struct paimon_snapshot previous;
    bool ok = paimon_snapshot_read(expiry->root, id - 1, &previous, err) &&
              (previous.id == PAIMON_NO_SNAPSHOT || doom_live(expiry, &previous, err));

    paimon_snapshot_free(&previous);
    return ok;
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
        (!snapshot->starts_afresh || doom_all_before(expiry, snapshot->id, err)) &&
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
        if (!paimon_reach_check_wanted(&expiry->dooming, err))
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

/* Others' snapshots name no definition, so one of ours may outlast a gap. */
static bool spare_next_definition(struct expiry *expiry, int64_t id, struct error *err)
{
    for (bool goes_on = expiry->dooms_definitions; goes_on; id++) {
        struct paimon_snapshot snapshot;

        if (!paimon_snapshot_read(expiry->root, id, &snapshot, err))
            return false;
        if (snapshot.definition_file)
            spare(PAIMON_DEFINITIONS, snapshot.definition_file, expiry);
        goes_on = snapshot.id == id && !snapshot.definition_file;
        paimon_snapshot_free(&snapshot);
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
              paimon_reach_snapshot(&expiry->sparing, &snapshot, err) &&
              spare_next_definition(expiry, expiry->end, err);

    paimon_snapshot_free(&snapshot);
    return ok;
}

static bool spare_tag(struct expiry *expiry, const struct paimon_snapshot *tag, struct error *err)
{
    struct paimon_live_files live = {0};

    if (name_set_contains(&expiry->spared_tags, span_of_text(tag->delta_list)))
        return true;
    name_set_add(&expiry->spared_tags, span_of_text(tag->delta_list));

    bool ok = paimon_reach_snapshot(&expiry->sparing, tag, err) &&
              read_live(expiry->root, tag, &live, err);

    for (size_t i = 0; i < live.bucket_count; i++) {
        for (size_t j = 0; j < live.buckets[i]->file_count; j++)
            paimon_reach_file(&expiry->sparing, live.buckets[i]->files[j]);
    }
    paimon_live_free(&live);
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
        if (tags.items[i].definition_file)
            spare(PAIMON_DEFINITIONS, tags.items[i].definition_file, expiry);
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

        ok = paimon_remove_surely(expiry->root.store, path, err);
        free(path);
    }
    if (ok)
        paimon_snapshot_hint(expiry->root, PAIMON_EARLIEST, expiry->end);
    return ok;
}

static void begin_expiry(struct expiry *expiry, struct paimon_root root,
                         const struct paimon_schema *schema, struct task_control *control)
{
    *expiry = (struct expiry){.root = root, .schema = schema, .doomed = json_object()};
    expiry->sparing =
        (struct paimon_reach){.root = root, .control = control, .visit = spare, .context = expiry};
    expiry->dooming = expiry->sparing_branches = expiry->sparing;
    expiry->dooming.visit = doom_metadata;
    expiry->sparing_branches.names_data = true;
}

/* Removes the doomed files if all went well, and gives whether it did. */
static bool end_expiry(struct expiry *expiry, bool ok)
{
    const char *name;
    json_t *path;

    if (!ok)
        json_object_clear(expiry->doomed);
    json_object_foreach (expiry->doomed, name, path)
        store_discard(expiry->root.store, json_string_value(path));
    name_set_free(&expiry->dooming.opened);
    name_set_free(&expiry->sparing.opened);
    name_set_free(&expiry->sparing_branches.opened);
    name_set_free(&expiry->spared_tags);
    paimon_schema_free(&expiry->older);
    json_decref(expiry->doomed);
    return ok;
}

bool paimon_expire(struct paimon_root root, const struct paimon_schema *schema, int64_t first,
                   int64_t end, struct task_control *control, struct error *err)
{
    struct expiry expiry;

    begin_expiry(&expiry, root, schema, control);
    expiry.first = first;
    expiry.end = end;
    /* The second look at the references finds those made just before their snapshots went. */
    return end_expiry(&expiry, doom_range(&expiry, err) && settle_end(&expiry, err) &&
                                   spare_references(&expiry, err) &&
                                   remove_snapshots(&expiry, err) &&
                                   spare_references(&expiry, err));
}

/* Dooms what only the tag and its neighbours among the tags may need. */
static bool doom_tag(struct expiry *expiry, const struct paimon_snapshot *tag, struct error *err)
{
    struct paimon_snapshot earliest = {0};
    int64_t id;

    if (!paimon_snapshot_find(expiry->root, PAIMON_EARLIEST, &id, err))
        return false;
    if (tag->id >= id)
        return true;
    expiry->first = tag->id;
    expiry->end = id;

    bool ok =
        doom_live(expiry, tag, err) && paimon_reach_snapshot(&expiry->dooming, tag, err) &&
        paimon_snapshot_read(expiry->root, id, &earliest, err) &&
        (earliest.id == id ||
         error_set(err, ERROR_TRANSIENT, "another program has removed snapshot %" PRId64, id)) &&
        spare_tag(expiry, &earliest, err) && spare_next_definition(expiry, id, err);

    paimon_snapshot_free(&earliest);
    return ok;
}

bool paimon_expire_tag(struct paimon_root root, const struct paimon_schema *schema,
                       const char *file, struct task_control *control, struct error *err)
{
    char *path = paimon_path(root, PAIMON_TAGS, file);
    struct paimon_snapshot tag;
    struct expiry expiry;

    begin_expiry(&expiry, root, schema, control);

    bool ok = paimon_snapshot_read_file(root.store, path, &tag, err) &&
              (tag.id == PAIMON_NO_SNAPSHOT ||
               (doom_tag(&expiry, &tag, err) && paimon_remove_surely(root.store, path, err) &&
                spare_references(&expiry, err)));

    paimon_snapshot_free(&tag);
    free(path);
    return end_expiry(&expiry, ok);
}
