#include "lake/iceberg/reach.h"

#include "base/alloc.h"
#include "lake/iceberg/retention.h"
#include "lake/iceberg/snapshot_index.h"
#include "lake/task.h"

#define VERSIONS_TRIED 20

struct iceberg_table *iceberg_reach_subject(const struct iceberg_table *table)
{
    struct iceberg_table *subject = table_new_like(table);

    subject->uuid = xstrdup(table->uuid);
    return subject;
}

bool iceberg_reach_check_wanted(const struct iceberg_reach *reach, struct error *err)
{
    return task_check_wanted(&reach->control->cancelled, err);
}

static bool keep_entry(const struct iceberg_entry *entry, void *context, struct error *err)
{
    const struct iceberg_reach *reach = context;

    reach->keep(entry->path, reach->context);
    return iceberg_reach_check_wanted(reach, err);
}

static bool keep_manifest(struct iceberg_reach *reach, const struct iceberg_snapshot *snapshot,
                          const struct iceberg_manifest *manifest, struct error *err)
{
    reach->keep(manifest->path, reach->context);
    if (json_object_get(reach->read, manifest->path) ||
        (reach->skips_manifest && reach->skips_manifest(snapshot, manifest->path, reach->context)))
        return true;
    if (!iceberg_manifest_visit(reach->table, manifest, keep_entry, reach, err))
        return false;
    json_object_set_new_nocheck(reach->read, manifest->path, json_null());
    return true;
}

static bool keep_snapshot(struct iceberg_reach *reach, const struct iceberg_snapshot *snapshot,
                          bool has_parent, struct error *err)
{
    const char *list = snapshot->manifest_list;

    if (!list)
        return json_member_error("manifest-list", err);
    reach->keep(list, reach->context);
    if (json_object_get(reach->read, list) ||
        (reach->skips_snapshot && reach->skips_snapshot(snapshot, has_parent, reach->context)))
        return true;

    struct iceberg_manifests manifests = {0};
    bool ok = iceberg_reach_check_wanted(reach, err) &&
              iceberg_manifests_read(reach->table, list, &manifests, err);

    for (size_t i = 0; ok && i < manifests.count; i++)
        ok = keep_manifest(reach, snapshot, &manifests.items[i], err);
    if (ok)
        json_object_set_new_nocheck(reach->read, list, json_null());
    iceberg_manifests_free(&manifests);
    return ok;
}

static bool keep_snapshots(struct iceberg_reach *reach, struct error *err)
{
    const json_t *snapshots = json_object_get(reach->document, "snapshots");
    struct snapshot_index index = snapshot_index_of(reach->document);
    bool ok = true;

    /* The oldest first, since they are the next to expire. */
    for (size_t i = 0; ok && i < json_array_size(snapshots); i++) {
        struct iceberg_snapshot snapshot = {0};

        ok = snapshot_from_json(json_array_get(snapshots, i), &snapshot, err) &&
             keep_snapshot(reach, &snapshot,
                           snapshot_index_find(&index, snapshot.parent_id) != NULL, err);
        snapshot_free(&snapshot);
    }
    free(index.items);
    return ok;
}

static void keep_metadata(const struct iceberg_reach *reach)
{
    struct strings statistics = {0};
    size_t i;
    json_t *entry;

    reach->keep(reach->table->metadata_location, reach->context);
    json_array_foreach (json_object_get(reach->document, "metadata-log"), i, entry) {
        const char *file = json_string_value(json_object_get(entry, "metadata-file"));

        if (file)
            reach->keep(file, reach->context);
    }
    retention_list_statistics(reach->document, &statistics);
    for (i = 0; i < statistics.count; i++)
        reach->keep(statistics.items[i], reach->context);
    strings_free(&statistics);
}

static void drop_version(struct iceberg_reach *reach)
{
    iceberg_table_free(reach->table);
    json_decref(reach->document);
    reach->table = NULL;
    reach->document = NULL;
}

bool iceberg_reach_run(struct iceberg_reach *reach, const struct iceberg_table *like,
                       struct error *err)
{
    reach->read = json_object();
    for (int tried = 0; tried < VERSIONS_TRIED; tried++) {
        drop_version(reach);
        if (!iceberg_reach_check_wanted(reach, err) ||
            !table_load_document(like, &reach->table, &reach->document, err))
            return false;
        if (!reach->table->exists || strcmp(reach->table->uuid, like->uuid) != 0)
            return error_set(err, ERROR_TRANSIENT, "the table no longer exists");
        keep_metadata(reach);
        if (keep_snapshots(reach, err))
            return true;
        if (!iceberg_table_is_overtaken(reach->table))
            return false;
    }
    err->kind = ERROR_TRANSIENT;
    return false;
}

void iceberg_reach_free(struct iceberg_reach *reach)
{
    drop_version(reach);
    json_decref(reach->read);
}
