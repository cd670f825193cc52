#include "lake/iceberg/commit.h"

#include "base/alloc.h"
#include "base/random.h"
#include "lake/iceberg/catalog_kind.h"
#include "lake/iceberg/manifest_write.h"
#include "lake/iceberg/summary.h"

struct attempt {
    const struct iceberg_table *base;
    const struct iceberg_commit *commit;
    json_t *document;              /* NULL if another commit came first. */
    struct iceberg_table *created; /* The new table before its first snapshot. */
    struct iceberg_snapshot snapshot;
    struct iceberg_table *next;
    struct strings written; /* To remove, unless the commit may have taken effect. */
    struct strings expired; /* To remove once it has. */
};

static bool start_new(struct attempt *attempt, struct error *err)
{
    static const struct iceberg_spec unpartitioned = {0};
    const struct iceberg_commit *commit = attempt->commit;

    if (!commit->schema)
        return error_set(err, ERROR_TABLE, "the table no longer exists");
    attempt->created = table_new_like(attempt->base);
    return metadata_create(attempt->base->location, commit->schema,
                           commit->spec ? commit->spec : &unpartitioned, &attempt->document, err) &&
           table_fill(attempt->created, attempt->document, err);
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

/* Asks the catalog first, since the files of an overtaken version may be gone. */
static bool start_existing(struct attempt *attempt, struct error *err)
{
    const struct iceberg_table *base = attempt->base;
    char *current = NULL;
    bool ok = base->catalog->kind->find(base, &current, err);

    if (ok && current && strcmp(current, base->metadata_location) == 0)
        ok = metadata_read(base->catalog->store, current, &attempt->document, err);
    if (attempt->document && !describes(attempt->document, base)) {
        json_decref(attempt->document);
        attempt->document = NULL;
    }
    free(current);
    return ok;
}

static int64_t new_snapshot_id(void)
{
    uint64_t bits;

    random_bytes(&bits, sizeof bits);
    return (int64_t)MAX(bits >> 1, 1);
}

static bool prepare(struct attempt *attempt, struct error *err)
{
    const struct iceberg_table *table = attempt->created ? attempt->created : attempt->base;
    const struct iceberg_commit *commit = attempt->commit;
    const struct properties *extra = commit->summary;
    struct iceberg_snapshot *snapshot = &attempt->snapshot;

    snapshot->id = new_snapshot_id();
    snapshot->parent_id = table->current ? table->current->id : ICEBERG_NO_SNAPSHOT;
    snapshot->sequence_number = table->last_sequence_number + 1;
    attempt->next = table_new_like(table);
    attempt->next->totals = table->totals;
    summary_describe(&snapshot->summary, commit->files, commit->file_count, &attempt->next->totals);
    for (size_t i = 0; extra && i < extra->keys.count; i++)
        properties_set(&snapshot->summary, extra->keys.items[i], extra->values.items[i]);
    return metadata_change_properties(attempt->document, commit->set_properties,
                                      commit->remove_properties, err) &&
           manifests_write(table, attempt->document, commit->files, commit->file_count, snapshot,
                           &attempt->written, err) &&
           metadata_add_snapshot(attempt->document, snapshot, table->metadata_location,
                                 &attempt->expired, err) &&
           table_fill(attempt->next, attempt->document, err);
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

static bool publish(struct attempt *attempt, struct iceberg_table **next, struct error *err)
{
    const struct iceberg_table *base = attempt->base;
    char *text = json_text(attempt->document);
    bool ok = base->catalog->kind->publish(base, span_of_text(text),
                                           &attempt->next->metadata_location, err);

    free(text);
    if (ok && !attempt->next->metadata_location)
        return true;
    strings_free(&attempt->written);
    if (!ok)
        return false;
    for (size_t i = 0; i < attempt->commit->file_count; i++)
        attempt->commit->files[i]->sequence_number = attempt->snapshot.sequence_number;
    remove_expired(attempt);
    *next = attempt->next;
    attempt->next = NULL;
    return true;
}

bool iceberg_commit(const struct iceberg_table *base, const struct iceberg_commit *commit,
                    struct iceberg_table **next, struct error *err)
{
    struct attempt attempt = {.base = base, .commit = commit};

    *next = NULL;
    if (base->catalog->read_only)
        return error_set(err, ERROR_FAILED, "the catalog was opened for reading only");

    bool ok = base->exists ? start_existing(&attempt, err) : start_new(&attempt, err);

    if (ok && attempt.document)
        ok = prepare(&attempt, err) && publish(&attempt, next, err);
    for (size_t i = 0; i < attempt.written.count; i++)
        store_discard(base->catalog->store, attempt.written.items[i]);
    strings_free(&attempt.written);
    strings_free(&attempt.expired);
    snapshot_free(&attempt.snapshot);
    iceberg_table_free(attempt.next);
    iceberg_table_free(attempt.created);
    json_decref(attempt.document);
    return ok;
}
