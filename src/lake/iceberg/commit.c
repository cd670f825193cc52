#include "lake/iceberg/commit.h"

#include "base/alloc.h"
#include "base/random.h"
#include "lake/iceberg/catalog_kind.h"
#include "lake/iceberg/manifest_write.h"
#include "lake/iceberg/metadata.h"
#include "lake/iceberg/schema_edit.h"
#include "lake/iceberg/stored_state.h"

struct attempt {
    const struct iceberg_table *base;
    const struct iceberg_commit *commit; /* Empty for an edit. */
    iceberg_editor *edit;
    void *edit_context;
    json_t *document;             /* NULL if another commit came first. */
    json_t *before;               /* As it was read, for a catalog that wants the difference. */
    struct iceberg_table *shaped; /* If it is new or has a new schema: before the snapshot. */
    struct iceberg_snapshot snapshot;
    struct iceberg_table *next;
    struct manifests_outcome manifests; /* To remove, unless the commit may have taken effect. */
    struct strings expired;             /* Metadata files, to remove once it has. */
};

static bool start_new(struct attempt *attempt, struct error *err)
{
    static const struct iceberg_spec unpartitioned = {0};
    const struct iceberg_commit *commit = attempt->commit;

    if (!commit->schema)
        return error_set(err, ERROR_TABLE, "the table no longer exists");
    if (!metadata_create(attempt->base->location, commit->schema,
                         commit->spec ? commit->spec : &unpartitioned, &attempt->document, err))
        return false;
    if (attempt->base->uuid)
        json_object_set_new(attempt->document, "table-uuid", json_string(attempt->base->uuid));
    return true;
}

/* A table that was dropped and made again can reach the same file name. */
static bool describes(const json_t *document, const struct iceberg_table *table)
{
    const char *uuid = json_string_value(json_object_get(document, "table-uuid"));
    const json_t *current = json_object_get(document, "current-snapshot-id");

    return uuid && strcmp(uuid, table->uuid) == 0 &&
           (json_is_integer(current) ? json_integer_value(current) : ICEBERG_NO_SNAPSHOT) ==
               (table->current ? table->current->id : ICEBERG_NO_SNAPSHOT);
}

/* Asks the catalog first, since the files of an overtaken version may be gone. With folders for a
 * catalog that takes six requests, which publishing makes anyway. */
static bool start_existing(struct attempt *attempt, struct error *err)
{
    const struct iceberg_table *base = attempt->base;
    const struct catalog_kind *kind = base->catalog->kind;
    char *current = kind->location_follows_name ? xstrdup(base->metadata_location) : NULL;
    bool ok = current || kind->find(base, &current, err);

    if (ok && current && strcmp(current, base->metadata_location) == 0)
        ok = metadata_read(base->catalog->store, current, &attempt->document, err);
    if (attempt->document && !describes(attempt->document, base)) {
        json_decref(attempt->document);
        attempt->document = NULL;
    }
    if (attempt->document && kind->keeps_metadata)
        attempt->before = json_deep_copy(attempt->document);
    free(current);
    return ok;
}

static int64_t new_snapshot_id(void)
{
    uint64_t bits;

    random_bytes(&bits, sizeof bits);
    return (int64_t)MAX(bits >> 1, 1);
}

static void summarize(struct attempt *attempt)
{
    const struct iceberg_commit *commit = attempt->commit;
    const struct properties *extra = commit->summary;
    struct properties *summary = &attempt->snapshot.summary;
    struct snapshot_change change = {.is_rewrite = commit->is_rewrite,
                                     .removes_all = commit->removes_all,
                                     .removed = attempt->manifests.removed};

    for (size_t i = 0; i < commit->file_count; i++)
        file_tally_add(&change.added, commit->files[i]);
    summary_describe(summary, change, &attempt->next->totals);
    if (extra)
        properties_set_all(summary, extra);
}

static bool carry_state(struct attempt *attempt, struct error *err)
{
    struct properties updates = {0};
    bool ok = stored_state_carry(attempt->base, &attempt->snapshot.summary, &updates, err) &&
              metadata_change_properties(attempt->document, &updates, err);

    properties_free(&updates);
    return ok;
}

static bool add_snapshot(struct attempt *attempt, const struct iceberg_table *table,
                         struct error *err)
{
    const struct iceberg_commit *commit = attempt->commit;
    struct iceberg_snapshot *snapshot = &attempt->snapshot;
    json_t *document = attempt->document;

    snapshot->id = new_snapshot_id();
    snapshot->parent_id = table->current ? table->current->id : ICEBERG_NO_SNAPSHOT;
    snapshot->sequence_number = table->last_sequence_number + 1;
    if (!metadata_change_properties(document, commit->set_properties, err) ||
        !manifests_write(table, document, commit, snapshot, &attempt->manifests, err))
        return false;
    summarize(attempt);
    return (!commit->is_rewrite || carry_state(attempt, err)) &&
           metadata_add_snapshot(document, snapshot, err);
}

static bool shape(struct attempt *attempt, struct error *err)
{
    const struct iceberg_commit *commit = attempt->commit;

    if (attempt->base->exists && !commit->changes_schema)
        return true;
    attempt->shaped = table_new_like(attempt->base);
    return (!commit->changes_schema ||
            metadata_change_schema(attempt->document, commit->schema, commit->spec, err)) &&
           table_fill(attempt->shaped, attempt->document, err);
}

static bool prepare(struct attempt *attempt, struct error *err)
{
    const struct iceberg_table *table = attempt->shaped ? attempt->shaped : attempt->base;
    json_t *document = attempt->document;

    attempt->next = table_new_like(table);
    attempt->next->totals = attempt->base->totals;
    return metadata_start_version(document, attempt->base->metadata_location, err) &&
           (attempt->edit ? attempt->edit(table, document, attempt->edit_context, err)
                          : add_snapshot(attempt, table, err)) &&
           table_fill(attempt->next, document, err);
}

/* The log of a copied table names the original's files, which are not ours to remove. */
static void remove_expired(const struct attempt *attempt)
{
    char *folder = xasprintf("%s/metadata/", attempt->base->location);
    size_t len = strlen(folder);

    for (size_t i = 0; i < attempt->expired.count; i++) {
        const char *file = attempt->expired.items[i];

        if (strncmp(file, folder, len) == 0 && !strchr(file + len, '/') &&
            strstr(file + len, ".metadata.json"))
            store_discard(attempt->base->catalog->store, file);
    }
    free(folder);
}

static void settle(struct attempt *attempt)
{
    struct store *store = attempt->base->catalog->store;
    const struct iceberg_commit *commit = attempt->commit;

    for (size_t i = 0; i < commit->file_count; i++) {
        struct iceberg_file *file = commit->files[i];

        file->sequence_number = manifests_sequence_number(commit, file, &attempt->snapshot);
        store_settle(store, file->path);
    }
    for (size_t i = 0; i < attempt->manifests.written.count; i++)
        store_settle(store, attempt->manifests.written.items[i]);
}

/* What the catalog has stored is the truth, down to the ids that it chose. */
static bool adopt(struct attempt *attempt, json_t *accepted, struct error *err)
{
    struct iceberg_table *table = table_new_like(attempt->next);

    table->totals = attempt->next->totals;
    iceberg_table_free(attempt->next);
    attempt->next = table;
    strings_free(&attempt->expired);
    return table_fill(table, accepted, err);
}

static bool hand_over(struct attempt *attempt, struct error *err)
{
    const struct iceberg_table *base = attempt->base;
    const struct catalog_kind *kind = base->catalog->kind;
    struct catalog_version version = {
        .table = attempt->next, .document = attempt->document, .before = attempt->before};
    char *text = kind->submit ? NULL : json_file_text(attempt->document);
    bool ok = kind->submit ? kind->submit(base, &version, err)
                           : kind->publish(base, span_of_text(text), &version.location, err);

    ok = ok && (!version.accepted || adopt(attempt, version.accepted, err));
    attempt->next->metadata_location = version.location;
    json_decref(version.accepted);
    free(text);
    return ok;
}

static bool publish(struct attempt *attempt, struct iceberg_table **next, struct error *err)
{
    metadata_trim_log(attempt->document, &attempt->next->properties, &attempt->expired);

    bool ok = hand_over(attempt, err);

    if (ok && !attempt->next->metadata_location)
        return true;
    if (ok) {
        settle(attempt);
        remove_expired(attempt);
        *next = attempt->next;
        attempt->next = NULL;
    } else if (err->kind == ERROR_TRANSIENT) {
        err->kind = ERROR_FAILED; /* That kind would promise that nothing has changed. */
    }
    strings_free(&attempt->manifests.written);
    return ok;
}

static bool run_attempt(struct attempt *attempt, struct iceberg_table **next, struct error *err)
{
    const struct iceberg_table *base = attempt->base;

    *next = NULL;
    if (base->catalog->read_only)
        return error_set(err, ERROR_FAILED, "the catalog was opened for reading only");

    bool ok = base->exists ? start_existing(attempt, err) : start_new(attempt, err);

    if (ok && attempt->document)
        ok = shape(attempt, err) && prepare(attempt, err);
    /* Whoever came first may have removed the files of this version as we read them. */
    if (!ok)
        ok = base->exists && iceberg_table_is_overtaken(base);
    else if (attempt->document)
        ok = publish(attempt, next, err);
    for (size_t i = 0; i < attempt->manifests.written.count; i++)
        store_discard(base->catalog->store, attempt->manifests.written.items[i]);
    strings_free(&attempt->manifests.written);
    strings_free(&attempt->expired);
    snapshot_free(&attempt->snapshot);
    iceberg_table_free(attempt->next);
    iceberg_table_free(attempt->shaped);
    json_decref(attempt->document);
    json_decref(attempt->before);
    return ok;
}

bool iceberg_commit(const struct iceberg_table *base, const struct iceberg_commit *commit,
                    struct iceberg_table **next, struct error *err)
{
    return run_attempt(&(struct attempt){.base = base, .commit = commit}, next, err);
}

bool iceberg_commit_edit(const struct iceberg_table *base, iceberg_editor *edit, void *context,
                         struct iceberg_table **next, struct error *err)
{
    static const struct iceberg_commit empty = {0};
    struct attempt attempt = {
        .base = base, .commit = &empty, .edit = edit, .edit_context = context};

    return run_attempt(&attempt, next, err);
}
