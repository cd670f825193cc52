#include "lake/iceberg/purge.h"

#include "base/alloc.h"
#include "lake/iceberg/reach.h"
#include "lake/iceberg/stored_state.h"
#include "lake/name_set.h"

struct purge {
    const struct expired_history *expired;
    struct iceberg_manifests suspects; /* Those of the expired snapshots, each once. */
    json_t *listings; /* For the path of each suspect, how many of the expired lists name it. */
    struct name_set kept;
    struct iceberg_reach reach;
};

/* Takes over the manifest's path if it is new. */
static void add_suspect(struct purge *purge, struct iceberg_manifest *manifest)
{
    json_t *count = json_object_get(purge->listings, manifest->path);

    if (count) {
        json_integer_set(count, json_integer_value(count) + 1);
        return;
    }
    json_object_set_new_nocheck(purge->listings, manifest->path, json_integer(1));
    *ARRAY_PUSH(purge->suspects.items, purge->suspects.count) = *manifest;
    manifest->path = NULL;
}

/* Failing to read what has expired only leaves orphans; another program may have removed it. */
static bool find_suspects(struct purge *purge, const struct iceberg_table *table, struct error *err)
{
    const struct strings *lists = &purge->expired->manifest_lists;

    for (size_t i = 0; i < lists->count; i++) {
        struct iceberg_manifests manifests = {0};
        struct error ignored;

        if (!iceberg_reach_check_wanted(&purge->reach, err))
            return false;

        bool is_whole = iceberg_manifests_read(table, lists->items[i], &manifests, &ignored);

        for (size_t j = 0; is_whole && j < manifests.count; j++)
            add_suspect(purge, &manifests.items[j]);
        iceberg_manifests_free(&manifests);
    }
    return true;
}

static void keep(const char *path, void *context)
{
    struct purge *purge = context;

    name_set_add(&purge->kept, file_name_of(path));
}

/* A snapshot of ours holds what its parent does, and files that did not exist before it. Other
 * programs can bring an old file back, as a cherry-pick does. */
static bool adds_nothing_old(const struct iceberg_snapshot *snapshot, bool has_parent,
                             void *context)
{
    const struct purge *purge = context;

    return has_parent && stored_state_is_in(snapshot) &&
           snapshot->sequence_number > purge->expired->last_sequence_number;
}

/* We list a file once in a snapshot. So a manifest that every expired snapshot had shares no file
 * with their other manifests, and the large ones that never change need not be read. */
static bool never_changed(const struct iceberg_snapshot *snapshot, const char *path, void *context)
{
    const struct purge *purge = context;
    json_int_t listings = json_integer_value(json_object_get(purge->listings, path));

    return stored_state_is_in(snapshot) && (size_t)listings == purge->expired->manifest_lists.count;
}

/* A table that was copied names the files of the original. */
static void remove_unless_kept(const struct purge *purge, const char *path)
{
    const struct iceberg_table *table = purge->reach.table;
    struct store *store = iceberg_catalog_store(table->catalog);

    if (!name_set_contains(&purge->kept, file_name_of(path)) &&
        store_is_below(path, table->location))
        store_discard(store, path);
}

static bool remove_entry(const struct iceberg_entry *entry, void *context, struct error *err)
{
    const struct purge *purge = context;

    remove_unless_kept(purge, entry->path);
    return iceberg_reach_check_wanted(&purge->reach, err);
}

static bool remove_files(struct purge *purge, struct error *err)
{
    const struct expired_history *expired = purge->expired;

    for (size_t i = 0; i < purge->suspects.count; i++) {
        const struct iceberg_manifest *manifest = &purge->suspects.items[i];
        struct error ignored;

        if (name_set_contains(&purge->kept, file_name_of(manifest->path)))
            continue;
        if (iceberg_manifest_visit(purge->reach.table, manifest, remove_entry, purge, &ignored))
            remove_unless_kept(purge, manifest->path);
        if (!iceberg_reach_check_wanted(&purge->reach, err))
            return false;
    }
    for (size_t i = 0; i < expired->manifest_lists.count; i++)
        remove_unless_kept(purge, expired->manifest_lists.items[i]);
    for (size_t i = 0; i < expired->statistics_files.count; i++)
        remove_unless_kept(purge, expired->statistics_files.items[i]);
    return true;
}

bool iceberg_purge(const struct iceberg_table *like, const struct expired_history *expired,
                   struct task_control *control, struct error *err)
{
    struct purge purge = {
        .expired = expired,
        .listings = json_object(),
        .reach = {.control = control,
                  .keep = keep,
                  .skips_snapshot = adds_nothing_old,
                  .skips_manifest = never_changed,
                  .context = &purge},
    };
    bool ok =
        find_suspects(&purge, like, err) && iceberg_reach_run(&purge.reach, like, err) &&
        (!retention_allows_removal(&purge.reach.table->properties) || remove_files(&purge, err));

    iceberg_reach_free(&purge.reach);
    name_set_free(&purge.kept);
    json_decref(purge.listings);
    iceberg_manifests_free(&purge.suspects);
    return ok;
}
