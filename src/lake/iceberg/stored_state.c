#include "lake/iceberg/stored_state.h"

#include <inttypes.h>
#include <xxhash.h>

#include "base/alloc.h"
#include "lake/iceberg/metadata.h"
#include "lake/iceberg/summary.h"

#define PROGRESS "cdclake.progress"
#define DEFINITION "cdclake.definition"
#define DEFINITION_HASH "cdclake.definition-hash"
#define SEQUENCE_NUMBER "cdclake.sequence-number"
#define SUPERSEDED "cdclake.superseded" /* The sequence number of a state that was. */

#define ROLLBACK_REMEDY "make its newest snapshot current again, or run with --adopt reload"

struct search {
    char *progress;
    char *definition_hash;
    bool is_superseded;
    /* Of the oldest snapshot that was met. */
    int64_t id;
    int64_t sequence_number;
    int64_t parent_id;
};

static char *hash_text(const char *text)
{
    return xasprintf("%016" PRIx64, (uint64_t)XXH3_64bits(text, strlen(text)));
}

const char *stored_state_definition(const struct iceberg_table *table)
{
    return properties_get(&table->properties, DEFINITION);
}

/* Not every streaming writer names its job, but only they upsert by equality deletes.
 */
static bool is_streamed(const struct properties *summary)
{
    const char *operation = properties_get(summary, "operation");

    return !(operation && strcmp(operation, "replace") == 0) &&
           (properties_get(summary, "flink.job-id") ||
            (properties_get(summary, "added-equality-deletes") &&
             properties_get(summary, "added-records")));
}

static bool look_further(const struct iceberg_snapshot *snapshot, void *context)
{
    struct search *search = context;
    const char *progress = properties_get(&snapshot->summary, PROGRESS);
    const char *hash = properties_get(&snapshot->summary, DEFINITION_HASH);

    search->id = snapshot->id;
    search->sequence_number = snapshot->sequence_number;
    search->parent_id = snapshot->parent_id;
    if (!progress || !hash) {
        search->is_superseded |= is_streamed(&snapshot->summary);
        return true;
    }
    search->progress = xstrdup(progress);
    search->definition_hash = xstrdup(hash);
    return false;
}

/* pyiceberg's expiry also erases the link to an expired parent, so an older version may know one
 * where this has none. */
static int64_t next_wanted(const struct search *search)
{
    return search->parent_id != ICEBERG_NO_SNAPSHOT ? search->parent_id : search->id;
}

/* Goes on from the expired parent, as far as an older version of the table knows the way. */
static void search_version(struct store *store, const char *location, struct search *search)
{
    struct error ignored;
    json_t *document;

    if (!location || !metadata_read(store, location, &document, &ignored))
        return;

    const json_t *snapshots = json_object_get(document, "snapshots");

    /* Writers append, so parents come before their children. */
    for (size_t i = json_array_size(snapshots); i > 0 && !search->progress; i--) {
        struct iceberg_snapshot snapshot = {0};

        if (snapshot_from_json(json_array_get(snapshots, i - 1), &snapshot, &ignored) &&
            snapshot.id == next_wanted(search))
            look_further(&snapshot, search);
        snapshot_free(&snapshot);
    }
    json_decref(document);
}

/* Expiry can hide a rollback, but the metadata files from before it usually still exist. */
static bool search_older_versions(const struct iceberg_table *table, struct search *search,
                                  struct error *err)
{
    struct store *store = iceberg_catalog_store(table->catalog);
    json_t *document;

    if (!metadata_read(store, table->metadata_location, &document, err))
        return false;

    const json_t *log = json_object_get(document, "metadata-log");

    for (size_t i = json_array_size(log); i > 0 && !search->progress; i--) {
        const json_t *file = json_object_get(json_array_get(log, i - 1), "metadata-file");

        search_version(store, json_string_value(file), search);
    }
    json_decref(document);
    return true;
}

static bool check_definition(const struct iceberg_table *table, const char *wanted_hash,
                             struct error *err)
{
    const char *definition = stored_state_definition(table);
    char *hash = definition ? hash_text(definition) : NULL;
    bool matches = hash && strcmp(hash, wanted_hash) == 0;

    free(hash);
    return matches || error_set(err, ERROR_TABLE,
                                "the property " DEFINITION " of lake table %s does not belong to "
                                "its current snapshot, as after a rollback; " ROLLBACK_REMEDY,
                                table->location);
}

/* No known ancestor is ours. The property stands in only if our last snapshot has expired from
 * among them: all that are left came after it, and the oldest has a parent. */
static bool recall(const struct iceberg_table *table, struct search *search, struct error *err)
{
    const char *progress = properties_get(&table->properties, PROGRESS);
    const char *sequence_number = properties_get(&table->properties, SEQUENCE_NUMBER);
    const char *superseded = properties_get(&table->properties, SUPERSEDED);

    if (!progress)
        return true;
    if (!sequence_number || search->sequence_number <= strtoll(sequence_number, NULL, 10) ||
        search->parent_id == ICEBERG_NO_SNAPSHOT || !stored_state_definition(table))
        return error_set(err, ERROR_TABLE,
                         "lake table %s was rolled back or replaced, and its rows no longer go "
                         "with a known source position; " ROLLBACK_REMEDY,
                         table->location);
    search->progress = xstrdup(progress);
    search->sequence_number = strtoll(sequence_number, NULL, 10);
    search->is_superseded |= superseded && strcmp(superseded, sequence_number) == 0;
    return true;
}

/* The caller frees the search, after a failure too. */
static bool run_search(const struct iceberg_table *table, struct search *search, struct error *err)
{
    if (!table->current || !stored_state_was_in(table))
        return true;
    if (!iceberg_table_walk(table, look_further, search, err))
        return false;
    if (!search->progress && properties_get(&table->properties, PROGRESS) &&
        !search_older_versions(table, search, err))
        return false;
    return search->progress ? check_definition(table, search->definition_hash, err)
                            : recall(table, search, err);
}

static void search_free(struct search *search)
{
    free(search->progress);
    free(search->definition_hash);
}

bool stored_state_find(const struct iceberg_table *table, char **progress, bool *is_superseded,
                       struct error *err)
{
    struct search search = {0};
    bool ok = run_search(table, &search, err);

    *progress = ok && search.progress ? xstrdup(search.progress) : NULL;
    *is_superseded = *progress && search.is_superseded;
    search_free(&search);
    return ok;
}

void stored_state_describe(const struct iceberg_table *base, struct sink_state state,
                           struct properties *summary, struct properties *updates)
{
    const char *definition = stored_state_definition(base);
    char *hash = hash_text(state.definition);

    properties_set(summary, PROGRESS, state.progress);
    properties_set(summary, DEFINITION_HASH, hash);
    properties_set(updates, PROGRESS, state.progress);
    summary_set_number(updates, SEQUENCE_NUMBER, base->last_sequence_number + 1);
    if (!definition || strcmp(definition, state.definition) != 0)
        properties_set(updates, DEFINITION, state.definition);
    free(hash);
}

bool stored_state_carry(const struct iceberg_table *base, struct properties *summary,
                        struct properties *updates, struct error *err)
{
    struct search search = {0};
    bool ok = run_search(base, &search, err);
    struct sink_state state = {search.progress, stored_state_definition(base)};

    if (ok && state.progress && state.definition && !search.is_superseded)
        stored_state_describe(base, state, summary, updates);
    search_free(&search);
    return ok;
}

/* After a rollback the properties still tell of a later commit, which recall would believe. */
bool stored_state_pin(const struct iceberg_table *base, struct properties *updates,
                      struct error *err)
{
    struct search search = {0};
    bool ok = run_search(base, &search, err);

    if (ok && search.definition_hash) {
        properties_set(updates, PROGRESS, search.progress);
        summary_set_number(updates, SEQUENCE_NUMBER, search.sequence_number);
    }
    if (ok && search.progress && search.is_superseded)
        summary_set_number(updates, SUPERSEDED, search.sequence_number);
    search_free(&search);
    return ok;
}

bool stored_state_is_in(const struct iceberg_snapshot *snapshot)
{
    return properties_get(&snapshot->summary, PROGRESS) != NULL;
}

bool stored_state_is_carried(const json_t *summary, const json_t *parent_summary)
{
    return json_equal(json_object_get(summary, PROGRESS),
                      json_object_get(parent_summary, PROGRESS));
}

bool stored_state_was_in(const struct iceberg_table *table)
{
    return properties_get(&table->properties, PROGRESS) || stored_state_definition(table) ||
           (table->current && stored_state_is_in(table->current));
}
