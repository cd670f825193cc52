#include <inttypes.h>

#include "base/alloc.h"
#include "base/damage.h"
#include "lake/paimon/metastore.h"
#include "lake/paimon/outline.h"
#include "lake/paimon/schema_files.h"
#include "lake/paimon/table_internal.h"

/* What a snapshot brings, read in full before the table changes. */
struct arrival {
    struct paimon_snapshot snapshot;
    struct paimon_manifests manifests;
    size_t base_count;
    bool has_new_indexes;
    struct paimon_index_entries indexes;
};

bool paimon_table_check_snapshot(const struct paimon_table *table, bool *stands, struct error *err)
{
    struct paimon_root root = paimon_table_root(table);
    struct paimon_snapshot stored = {0};
    int64_t latest;

    if (table->snapshot.id == PAIMON_NO_SNAPSHOT) {
        if (!paimon_snapshot_find(root, PAIMON_LATEST, &latest, err))
            return false;
        *stands = latest == PAIMON_NO_SNAPSHOT;
        return true;
    }
    if (!paimon_snapshot_read(root, table->snapshot.id, &stored, err))
        return false;
    *stands = stored.delta_list && strcmp(stored.delta_list, table->snapshot.delta_list) == 0;
    paimon_snapshot_free(&stored);
    return true;
}

void paimon_table_move_to(struct paimon_table *table, struct paimon_snapshot *snapshot,
                          struct paimon_manifests *manifests)
{
    struct paimon_table_internal *internal = table->internal;

    paimon_snapshot_free(&table->snapshot);
    paimon_manifests_free(&internal->manifests);
    table->snapshot = *snapshot;
    internal->manifests = *manifests;
    *snapshot = (struct paimon_snapshot){0};
    *manifests = (struct paimon_manifests){0};
    table->state = internal->state.is_superseded
                       ? (struct sink_state){0}
                       : (struct sink_state){internal->state.progress, internal->state.definition};
    if (internal->earliest == PAIMON_NO_SNAPSHOT)
        internal->earliest = table->snapshot.id;
}

static void free_arrival(struct arrival *arrival)
{
    paimon_snapshot_free(&arrival->snapshot);
    paimon_manifests_free(&arrival->manifests);
    paimon_index_entries_free(&arrival->indexes);
}

/* `known_indexes` names an index manifest that need not be read, or is NULL. */
static bool read_lists(struct paimon_root root, struct arrival *arrival, const char *known_indexes,
                       struct error *err)
{
    const struct paimon_snapshot *snapshot = &arrival->snapshot;
    const char *indexes = snapshot->index_manifest;

    if (!paimon_list_read(root, snapshot->base_list, snapshot->base_list_bytes, &arrival->manifests,
                          err))
        return false;
    arrival->base_count = arrival->manifests.count;
    arrival->has_new_indexes =
        strcmp(indexes ? indexes : "", known_indexes ? known_indexes : "") != 0;
    return paimon_list_read(root, snapshot->delta_list, snapshot->delta_list_bytes,
                            &arrival->manifests, err) &&
           (!indexes || !arrival->has_new_indexes ||
            paimon_index_manifest_read(root, indexes, &arrival->indexes, err));
}

static void replace_indexes(struct paimon_live_files *live, const struct arrival *arrival)
{
    struct paimon_index_entries old = {0};

    if (!arrival->has_new_indexes)
        return;
    paimon_live_list_indexes(live, &old);
    for (size_t i = 0; i < old.count; i++)
        paimon_live_set_index(live,
                              &(struct paimon_index_entry){.partition = old.items[i].partition,
                                                           .bucket = old.items[i].bucket});
    for (size_t i = 0; i < arrival->indexes.count; i++)
        paimon_live_set_index(live, &arrival->indexes.items[i]);
    paimon_index_entries_free(&old);
}

static bool check_format(const struct paimon_file *file, struct error *err)
{
    return paimon_file_is_parquet(file) ||
           error_set(err, ERROR_TABLE,
                     "data file %s is not Parquet, and no other 'file.format' is supported; "
                     "rewrite the table as Parquet",
                     file->name);
}

static bool check_formats(const struct paimon_live_files *live, struct error *err)
{
    for (size_t i = 0; i < live->bucket_count; i++) {
        for (size_t j = 0; j < live->buckets[i]->file_count; j++) {
            if (!check_format(live->buckets[i]->files[j], err))
                return false;
        }
    }
    return true;
}

static bool read_latest(struct paimon_root root, struct paimon_snapshot *snapshot,
                        struct error *err)
{
    int64_t latest;

    if (!paimon_snapshot_find(root, PAIMON_LATEST, &latest, err))
        return false;
    if (latest == PAIMON_NO_SNAPSHOT)
        return true;
    return paimon_snapshot_read(root, latest, snapshot, err) &&
           (snapshot->id == latest ||
            error_set(err, ERROR_TRANSIENT, "snapshot %" PRId64 " of %s vanished while it was read",
                      latest, root.location));
}

static bool load_files(struct paimon_table *table, struct arrival *arrival,
                       struct paimon_live_files *live, struct error *err)
{
    struct paimon_root root = paimon_table_root(table);

    if (!table->schema)
        return error_damaged(err, "%s has snapshots, but its folder " PAIMON_SCHEMAS " is empty",
                             table->location);
    if (!read_lists(root, arrival, NULL, err) ||
        !paimon_manifests_apply(root, arrival->manifests.items, arrival->manifests.count, live,
                                NULL, err))
        return false;
    replace_indexes(live, arrival);
    return check_formats(live, err) &&
           paimon_schemas_check_named(table, &arrival->snapshot, live, err);
}

static bool load_afresh(struct paimon_table *table, struct error *err)
{
    struct paimon_table_internal *internal = table->internal;
    struct paimon_root root = paimon_table_root(table);
    struct arrival arrival = {0};
    struct paimon_live_files live = {0};
    struct paimon_stored_state state = {0};
    /* The schema comes second, so that it is no older than the snapshot. */
    bool ok =
        read_latest(root, &arrival.snapshot, err) &&
        paimon_state_find(root, arrival.snapshot.id, &state, err) &&
        paimon_schemas_load(table, &state, err) &&
        (arrival.snapshot.id == PAIMON_NO_SNAPSHOT || load_files(table, &arrival, &live, err));

    if (ok) {
        internal->has_gone_back =
            arrival.snapshot.id != PAIMON_NO_SNAPSHOT && arrival.snapshot.id < table->snapshot.id;
        table->foreign_writes +=
            arrival.snapshot.id != PAIMON_NO_SNAPSHOT || table->snapshot.id != PAIMON_NO_SNAPSHOT;
        paimon_live_free(&table->live);
        paimon_state_free(&internal->state);
        table->live = live;
        internal->state = state;
        internal->aging_id = PAIMON_NO_SNAPSHOT;
        paimon_table_move_to(table, &arrival.snapshot, &arrival.manifests);
    } else {
        paimon_live_free(&live);
        paimon_state_free(&state);
    }
    free_arrival(&arrival);
    return ok;
}

static bool collect_entry(const struct paimon_entry *entry, void *context, struct error *err)
{
    paimon_entries_add_copy(context, entry);
    return entry->is_delete || check_format(&entry->file, err);
}

/* Some of Paimon's repairs change the base list and leave the delta empty. */
static bool is_whole_change(const struct paimon_table *table, const struct arrival *arrival,
                            const struct paimon_entries *delta)
{
    return (uint64_t)table->snapshot.total_rows + paimon_entries_net_rows(delta) ==
           (uint64_t)arrival->snapshot.total_rows;
}

/* Moves on by one snapshot. Gives false, and changes nothing, if its delta does not tell how. */
static bool advance(struct paimon_table *table, struct arrival *arrival)
{
    struct paimon_root root = paimon_table_root(table);
    struct paimon_entries delta = {0};
    struct error ignored;
    bool ok = read_lists(root, arrival, table->snapshot.index_manifest, &ignored);

    for (size_t i = arrival->base_count; ok && i < arrival->manifests.count; i++)
        ok = paimon_manifest_read(root, &arrival->manifests.items[i], collect_entry, &delta,
                                  &ignored);
    ok = ok && is_whole_change(table, arrival, &delta) &&
         paimon_state_follow(root, &arrival->snapshot, &table->internal->state, &ignored);
    if (ok) {
        for (size_t i = 0; i < delta.count; i++)
            paimon_live_apply(&table->live, &delta.items[i]);
        replace_indexes(&table->live, arrival);
        table->foreign_writes += arrival->snapshot.kind != PAIMON_COMPACT;
        paimon_table_move_to(table, &arrival->snapshot, &arrival->manifests);
    }
    paimon_entries_free(&delta);
    return ok;
}

/* Leaves `is_current` false if the table must be loaded afresh. */
static bool follow_snapshots(struct paimon_table *table, bool *is_current, struct error *err)
{
    bool ok = true;

    *is_current = false;
    for (bool goes_on = table->snapshot.id != PAIMON_NO_SNAPSHOT; ok && goes_on;) {
        struct arrival arrival = {0};
        bool stands = false;

        /* In this order: if ours outlasts the look at the next, that was not missed by expiry. */
        ok = paimon_snapshot_read(paimon_table_root(table), table->snapshot.id + 1,
                                  &arrival.snapshot, err) &&
             paimon_table_check_snapshot(table, &stands, err);
        *is_current = stands && arrival.snapshot.id == PAIMON_NO_SNAPSHOT;
        goes_on = stands && !*is_current && advance(table, &arrival);
        free_arrival(&arrival);
    }
    return ok;
}

bool paimon_table_refresh(struct paimon_table *table, struct error *err)
{
    bool is_current;

    return follow_snapshots(table, &is_current, err) &&
           (is_current ? paimon_schemas_follow(table, err) : load_afresh(table, err)) &&
           paimon_snapshot_find(paimon_table_root(table), PAIMON_EARLIEST,
                                &table->internal->earliest, err);
}

/* Takes no index, as those may be of any kind. */
static bool survey(struct paimon_table *table, struct error *err)
{
    struct paimon_root root = paimon_table_root(table);
    struct paimon_outline outline;
    struct arrival arrival = {0};
    const struct paimon_snapshot *snapshot = &arrival.snapshot;
    bool ok = paimon_outline_read(root, &outline, err) && outline.exists &&
              read_latest(root, &arrival.snapshot, err);

    if (ok && snapshot->id != PAIMON_NO_SNAPSHOT)
        ok = read_lists(root, &arrival, snapshot->index_manifest, err) &&
             paimon_manifests_survey(root, &arrival.manifests, &table->live, err) &&
             paimon_state_find(root, snapshot->id, &table->internal->state, err) &&
             paimon_snapshot_find(root, PAIMON_EARLIEST, &table->internal->earliest, err);
    paimon_table_move_to(table, &arrival.snapshot, &arrival.manifests);
    free_arrival(&arrival);
    paimon_outline_free(&outline);
    return ok;
}

/* `err` holds why the table could not be opened in full. */
static bool open_for_looking(struct paimon_table *table, struct error *err)
{
    if (!table->internal->read_only || err->kind != ERROR_TABLE)
        return false;
    table->internal->refusal = xmalloc(sizeof *err);
    *table->internal->refusal = *err;
    table->schema = NULL;
    return survey(table, err);
}

struct paimon_table *paimon_table_new(const struct paimon_catalog *catalog, const char *database,
                                      const char *name)
{
    struct paimon_table *table = xcalloc(1, sizeof *table);

    table->store = catalog->store;
    table->location = paimon_catalog_location(catalog, database, name);
    table->internal = xcalloc(1, sizeof *table->internal);
    table->internal->read_only = catalog->read_only;
    return table;
}

bool paimon_table_open(const struct paimon_catalog *catalog, const char *database, const char *name,
                       struct paimon_table **table, struct error *err)
{
    struct paimon_table *opened = paimon_table_new(catalog, database, name);

    if (!paimon_metastore_attach(opened, catalog, database, name, err) ||
        (!paimon_table_refresh(opened, err) && !open_for_looking(opened, err))) {
        paimon_table_free(opened);
        return false;
    }
    *table = opened;
    return true;
}

void paimon_table_free(struct paimon_table *table)
{
    if (!table)
        return;
    paimon_metastore_detach(table);
    paimon_schemas_free(table);
    paimon_manifests_free(&table->internal->manifests);
    paimon_state_free(&table->internal->state);
    free(table->internal->refusal);
    free(table->internal);
    paimon_live_free(&table->live);
    paimon_snapshot_free(&table->snapshot);
    free(table->location);
    free(table);
}

struct sink_stats paimon_table_stats(const struct paimon_table *table)
{
    int64_t latest = table->snapshot.id;

    return (struct sink_stats){
        .committed_at_ms = table->snapshot.time_ms,
        .snapshot_count = latest != PAIMON_NO_SNAPSHOT
                              ? (uint64_t)MAX(latest - table->internal->earliest + 1, 1)
                              : 0,
        .data_files = table->live.file_count,
        .bytes = table->live.bytes,
    };
}

bool paimon_table_check_usable(const struct paimon_table *table, struct error *err)
{
    if (table->internal->refusal)
        *err = *table->internal->refusal;
    return !table->internal->refusal;
}

enum foreign_cause paimon_table_foreign_cause(const struct paimon_table *table)
{
    const struct paimon_stored_state *state = &table->internal->state;

    if (state->progress)
        return state->is_superseded ? FOREIGN_CONTINUED : FOREIGN_NONE;
    if (state->is_lost)
        return FOREIGN_STATE_LOST;
    return table->live.file_count > 0 ? FOREIGN_WRITTEN : FOREIGN_NONE;
}

bool paimon_table_check_writable(const struct paimon_table *table, struct error *err)
{
    return !table->internal->read_only ||
           error_set(err, ERROR_FAILED, "%s is open for reading only", table->location);
}
