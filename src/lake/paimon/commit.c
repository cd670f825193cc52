#include "lake/paimon/commit.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "lake/paimon/manifest_merge.h"
#include "lake/paimon/metastore.h"
#include "lake/paimon/paths.h"
#include "lake/paimon/table_internal.h"

/* One try at the next snapshot. */
struct attempt {
    struct paimon_table *table;
    const struct paimon_change *change;
    const struct paimon_schema *schema; /* Of the snapshot. */
    bool adds_schema;
    struct paimon_root root;
    struct paimon_snapshot snapshot;
    struct paimon_manifests manifests; /* Its base, and then its delta too. */
    const char *definition;
    struct strings own_files;   /* The paths of the metadata written for it. */
    struct strings given_files; /* Those of the change's new files. */
    bool may_exist;
};

static char *copy_or_null(const char *text)
{
    return text ? xstrdup(text) : NULL;
}

static bool check_deletes(const struct paimon_table *table, const struct paimon_entries *entries,
                          struct error *err)
{
    for (size_t i = 0; i < entries->count; i++) {
        const struct paimon_entry *entry = &entries->items[i];

        if (entry->is_delete &&
            !paimon_bucket_file(
                paimon_live_bucket(&table->live, buf_span(&entry->partition), entry->bucket),
                entry->file.name, entry->file.level))
            return error_set(err, ERROR_TRANSIENT, "another program has replaced data file %s",
                             entry->file.name);
    }
    return true;
}

/* A free name for the next snapshot is not enough: it may have been taken and have expired. */
static bool check_unchanged(const struct paimon_table *table, bool *unchanged, struct error *err)
{
    struct paimon_root root = paimon_table_root(table);
    bool has_snapshot;
    bool has_schema;

    if (!paimon_numbered_exists(root, PAIMON_SNAPSHOTS, table->snapshot.id + 1, &has_snapshot,
                                err) ||
        !paimon_schemas_have_grown(table, &has_schema, err))
        return false;
    *unchanged = !has_snapshot && !has_schema;
    return !*unchanged || paimon_table_check_snapshot(table, unchanged, err);
}

static bool list_given_files(struct attempt *attempt, struct error *err)
{
    const struct paimon_change *change = attempt->change;

    for (size_t i = 0; i < change->entries.count; i++) {
        const struct paimon_entry *entry = &change->entries.items[i];
        char *folder;

        if (entry->is_delete)
            continue;
        if (!paimon_bucket_folder(attempt->root.location, attempt->schema,
                                  buf_span(&entry->partition), entry->bucket, &folder, err))
            return false;
        strings_adopt(&attempt->given_files, xasprintf("%s/%s", folder, entry->file.name));
        free(folder);
    }
    for (size_t i = 0; i < change->indexes.count; i++) {
        const char *name = change->indexes.items[i].file.name;

        if (name)
            strings_adopt(&attempt->given_files, paimon_path(attempt->root, PAIMON_INDEXES, name));
    }
    return true;
}

static void note_own(struct attempt *attempt, const char *folder, const char *name)
{
    strings_adopt(&attempt->own_files, paimon_path(attempt->root, folder, name));
}

static void note_manifests(struct attempt *attempt, const struct paimon_manifests *written)
{
    for (size_t i = 0; i < written->count; i++)
        note_own(attempt, PAIMON_MANIFESTS, written->items[i].name);
    paimon_manifests_add(&attempt->manifests, written->items, written->count);
}

static bool write_list(struct attempt *attempt, const struct paimon_manifests *manifests,
                       char **name, int64_t *bytes, struct error *err)
{
    if (!paimon_list_write(attempt->root, manifests, attempt->schema->options.manifest_codec, name,
                           bytes, err))
        return false;
    note_own(attempt, PAIMON_MANIFESTS, *name);
    return true;
}

static bool write_base(struct attempt *attempt, struct error *err)
{
    const struct paimon_table *table = attempt->table;
    const struct paimon_manifests *previous = &table->internal->manifests;
    struct paimon_manifests merged = {0};
    size_t kept = 0;
    bool ok = attempt->change->starts_afresh ||
              paimon_manifests_merge(attempt->root, attempt->schema, previous, &table->live, &kept,
                                     &merged, err);

    paimon_manifests_add(&attempt->manifests, previous->items, kept);
    note_manifests(attempt, &merged);
    paimon_manifests_free(&merged);
    return ok && write_list(attempt, &attempt->manifests, &attempt->snapshot.base_list,
                            &attempt->snapshot.base_list_bytes, err);
}

static bool write_delta(struct attempt *attempt, struct error *err)
{
    struct paimon_manifests delta = {0};
    bool ok = paimon_manifests_write(attempt->root, attempt->schema, &attempt->change->entries,
                                     NULL, &delta, err);

    note_manifests(attempt, &delta);
    ok = ok && write_list(attempt, &delta, &attempt->snapshot.delta_list,
                          &attempt->snapshot.delta_list_bytes, err);
    paimon_manifests_free(&delta);
    return ok;
}

static void set_indexes(struct paimon_live_files *live, const struct paimon_index_entries *entries)
{
    for (size_t i = 0; i < entries->count; i++)
        paimon_live_set_index(live, &entries->items[i]);
}

/* Unlike the others, an index manifest holds the whole state. */
static bool write_indexes(struct attempt *attempt, struct error *err)
{
    const struct paimon_table *table = attempt->table;
    char **name = &attempt->snapshot.index_manifest;
    struct paimon_live_files next = {0};
    struct paimon_index_entries entries = {0};

    if (!attempt->change->starts_afresh) {
        if (attempt->change->indexes.count == 0) {
            *name = copy_or_null(table->snapshot.index_manifest);
            return true;
        }
        paimon_live_list_indexes(&table->live, &entries);
    }
    set_indexes(&next, &entries);
    set_indexes(&next, &attempt->change->indexes);
    paimon_index_entries_free(&entries);
    paimon_live_list_indexes(&next, &entries);

    bool ok = entries.count == 0 ||
              paimon_index_manifest_write(attempt->root, &entries,
                                          attempt->schema->options.manifest_codec, name, err);

    if (ok && entries.count > 0)
        note_own(attempt, PAIMON_MANIFESTS, *name);
    paimon_index_entries_free(&entries);
    paimon_live_free(&next);
    return ok;
}

static bool write_state(struct attempt *attempt, struct error *err)
{
    const struct paimon_stored_state *stored = &attempt->table->internal->state;
    const struct sink_state *state =
        attempt->change->state ? attempt->change->state : &attempt->table->state;
    struct paimon_snapshot *snapshot = &attempt->snapshot;

    if (!state->progress)
        return true;
    snapshot->progress = xstrdup(state->progress);
    if (stored->definition && strcmp(stored->definition, state->definition) == 0) {
        attempt->definition = stored->definition;
        snapshot->definition_file = xstrdup(stored->definition_file);
        return true;
    }
    attempt->definition = state->definition;
    if (!paimon_state_write_definition(attempt->root, snapshot->id, state->definition,
                                       &snapshot->definition_file, err))
        return false;
    note_own(attempt, PAIMON_DEFINITIONS, snapshot->definition_file);
    return true;
}

static struct paimon_snapshot next_snapshot(const struct paimon_table *table,
                                            const struct paimon_change *change, int64_t schema_id)
{
    const struct paimon_snapshot *previous = &table->snapshot;
    uint64_t delta_rows = paimon_entries_net_rows(&change->entries);
    int64_t now = clock_wall_ms();

    return (struct paimon_snapshot){
        .id = previous->id + 1,
        .schema_id = schema_id,
        .kind = change->kind,
        /* Readers search by time. */
        .time_ms =
            previous->time_ms - PAIMON_CLOCK_SKEW_MS > now ? now : MAX(now, previous->time_ms),
        .statistics = previous->schema_id == schema_id ? copy_or_null(previous->statistics) : NULL,
        .total_rows = (int64_t)((change->starts_afresh ? 0 : table->live.row_count) + delta_rows),
        .delta_rows = (int64_t)delta_rows,
        .has_watermark = previous->has_watermark,
        .watermark = previous->watermark,
        .starts_afresh = change->starts_afresh,
    };
}

static bool create_snapshot(struct attempt *attempt, bool *created, struct error *err)
{
    char *path = paimon_numbered_path(attempt->root, PAIMON_SNAPSHOTS, attempt->snapshot.id);
    char *text = NULL;
    bool unchanged = false;
    /* Checked again, since writing the metadata can take a while. */
    bool ok = paimon_snapshot_text(&attempt->snapshot, PAIMON_COMMIT_USER, &text, err) &&
              check_unchanged(attempt->table, &unchanged, err);

    *created = false;
    if (ok && unchanged && attempt->adds_schema)
        ok = paimon_schemas_add(attempt->table, attempt->schema, attempt->change->schema_effect,
                                &unchanged, err) &&
             (!unchanged || check_unchanged(attempt->table, &unchanged, err));
    if (ok && unchanged) {
        ok = paimon_metastore_create_file(attempt->table, path, text, created, err);
        attempt->may_exist = !ok || *created;
    }
    free(text);
    free(path);
    return ok;
}

static void settle(struct store *store, const struct strings *paths)
{
    for (size_t i = 0; i < paths->count; i++)
        store_settle(store, paths->items[i]);
}

static void take_effect(struct attempt *attempt)
{
    struct paimon_table *table = attempt->table;
    const struct paimon_change *change = attempt->change;

    paimon_snapshot_hint(attempt->root, PAIMON_LATEST, attempt->snapshot.id);
    if (table->snapshot.id == PAIMON_NO_SNAPSHOT)
        paimon_snapshot_hint(attempt->root, PAIMON_EARLIEST, attempt->snapshot.id);
    if (change->starts_afresh)
        paimon_live_free(&table->live);
    for (size_t i = 0; i < change->entries.count; i++)
        paimon_live_apply(&table->live, &change->entries.items[i]);
    set_indexes(&table->live, &change->indexes);
    if (attempt->definition)
        paimon_state_set(&table->internal->state, &attempt->snapshot, attempt->definition);
    paimon_table_move_to(table, &attempt->snapshot, &attempt->manifests);
    table->has_just_committed = true;
}

static void end_attempt(struct attempt *attempt)
{
    if (attempt->may_exist) {
        settle(attempt->root.store, &attempt->own_files);
        settle(attempt->root.store, &attempt->given_files);
    }
    for (size_t i = 0; !attempt->may_exist && i < attempt->own_files.count; i++)
        store_discard(attempt->root.store, attempt->own_files.items[i]);
    strings_free(&attempt->own_files);
    strings_free(&attempt->given_files);
    paimon_manifests_free(&attempt->manifests);
    paimon_snapshot_free(&attempt->snapshot);
}

static bool is_new_schema(const struct paimon_table *table, const struct paimon_schema *schema)
{
    return schema && !(table->schema && table->schema->id == schema->id &&
                       paimon_schemas_agree(table->schema, schema));
}

static bool add_snapshot(struct paimon_table *table, const struct paimon_change *change,
                         bool *created, struct error *err)
{
    const struct paimon_schema *schema = change->schema ? change->schema : table->schema;
    struct attempt attempt = {
        .table = table,
        .change = change,
        .schema = schema,
        .adds_schema = is_new_schema(table, change->schema),
        .root = paimon_table_root(table),
        .snapshot = next_snapshot(table, change, schema->id),
    };
    bool ok = list_given_files(&attempt, err) && write_base(&attempt, err) &&
              write_delta(&attempt, err) && write_indexes(&attempt, err) &&
              write_state(&attempt, err) && create_snapshot(&attempt, created, err);

    if (ok && *created)
        take_effect(&attempt);
    else if (!ok && attempt.may_exist)
        err->kind = ERROR_FAILED;
    end_attempt(&attempt);
    return ok;
}

bool paimon_commit(struct paimon_table *table, const struct paimon_change *change,
                   enum paimon_outcome *outcome, struct error *err)
{
    bool is_ahead; /* No other program has come first so far. */

    *outcome = PAIMON_CONFLICT;
    if (!paimon_table_check_writable(table, err))
        return false;
    if (!table->schema && !change->schema)
        return error_set(err, ERROR_TABLE, "lake table %s has been removed", table->location);
    if (!check_deletes(table, &change->entries, err) || !check_unchanged(table, &is_ahead, err))
        return false;
    if (is_ahead && is_new_schema(table, change->schema) &&
        change->schema->id != table->next_schema_id)
        return error_set(err, ERROR_TRANSIENT, "another program has changed the schema of %s",
                         table->location);
    if (is_ahead && !add_snapshot(table, change, &is_ahead, err))
        return false;
    *outcome = is_ahead ? PAIMON_COMMITTED : PAIMON_CONFLICT;
    return true;
}
