/* Commits, and checks on what other programs committed in the meantime. */
#include <inttypes.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "lake/paimon/commit.h"
#include "lake/paimon/evolution.h"
#include "lake/paimon/feed.h"
#include "lake/paimon/metastore.h"
#include "lake/paimon/table_internal.h"

#define COMMIT_ATTEMPTS 20
#define RETRY_STEP_MS 10

bool paimon_sink_survey(struct paimon_sink *sink, struct error *err)
{
    const struct paimon_table *table = sink->table;
    const struct paimon_live_files *kept = paimon_kept_files(sink);
    struct paimon_feed *feed = sink->feed;
    int64_t bucket_count = feed->layout.schema->options.bucket;

    for (size_t i = 0; i < kept->bucket_count; i++) {
        const struct paimon_bucket *bucket = kept->buckets[i];

        if (bucket->file_count > 0 && bucket->total_buckets != bucket_count)
            return error_set(err, ERROR_TABLE,
                             "lake table %s is set to %" PRId64 " buckets, but has files written "
                             "for %d; run `cdclake compact --rescale %" PRId64 "` on it",
                             table->location, bucket_count, bucket->total_buckets, bucket_count);
        feed->last_sequence = MAX(feed->last_sequence, paimon_bucket_max_sequence(bucket));
    }
    if (feed->assigner && !feed->replaces && !paimon_assigner_matches(feed->assigner, table))
        return error_set(err, ERROR_TABLE,
                         "another program has changed which keys the dynamic buckets of lake table "
                         "%s hold; stop that program, then start cdclake again",
                         table->location);
    feed->foreign_writes = table->foreign_writes;
    return true;
}

static bool texts_differ(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) != 0 : a != b;
}

bool paimon_sink_prepare(struct paimon_sink *sink, struct error *err)
{
    const struct paimon_table *table = sink->table;
    const struct paimon_schema *from = sink->feed->reshaped_from;

    if (sink->feed->is_torn)
        return error_set(err, ERROR_TABLE,
                         "an earlier write to lake table %s failed; start cdclake again to resume "
                         "from its last commit",
                         table->location);
    if (table->internal->has_gone_back && texts_differ(table->state.progress, sink->progress))
        return error_outage(err, OUTAGE_DISK,
                            "the newest snapshot of lake table %s is gone, or was rolled back",
                            table->location);
    if (!paimon_sink_check_ours(sink, err))
        return false;
    if (texts_differ(table->state.progress, sink->progress) ||
        texts_differ(table->state.definition, sink->definition))
        return error_set(err, ERROR_FAILED,
                         "another engine has written to lake table %s, or it was rolled back or "
                         "replaced; run one engine for each table, then start again",
                         table->location);
    return paimon_design_check(from ? from : sink->feed->layout.schema, table, err) &&
           (sink->feed->foreign_writes == table->foreign_writes || paimon_sink_survey(sink, err));
}

/* `reshaped` starts as {0}. It is made anew for each attempt, to keep the options that others set.
 */
static bool choose_schema(const struct paimon_sink *sink, struct paimon_schema *reshaped,
                          struct paimon_change *change, struct error *err)
{
    const struct paimon_table *table = sink->table;
    const struct paimon_feed *feed = sink->feed;
    struct paimon_design design =
        paimon_sink_design(sink, &feed->own_schema.columns, (struct size_estimate){0});

    if (!feed->reshaped_from) {
        /* A version that someone else stored first stands; the next start sets our options again.
         */
        if (feed->layout.schema == &feed->own_schema &&
            feed->own_schema.id == table->next_schema_id)
            change->schema = &feed->own_schema;
        return true;
    }
    if (!table->schema)
        return true;
    if (!paimon_design_reshaped(&design, table, table->schema, reshaped, err))
        return false;
    if (paimon_schemas_agree(reshaped, table->schema))
        return true;
    change->schema = reshaped;
    change->schema_effect = feed->replaces && table->snapshot.id != PAIMON_NO_SNAPSHOT
                                ? PAIMON_BEHIND_PIN
                                : PAIMON_WITH_SNAPSHOT;
    change->starts_afresh =
        feed->replaces && !paimon_entries_stay_readable(table->schema, reshaped);
    return true;
}

static void list_removals(const struct paimon_live_files *live, struct paimon_change *change)
{
    for (size_t i = 0; i < live->bucket_count; i++) {
        const struct paimon_bucket *bucket = live->buckets[i];

        for (size_t j = 0; j < bucket->file_count; j++)
            paimon_entries_add(&change->entries, buf_span(&bucket->partition), bucket->number,
                               bucket->total_buckets, bucket->files[j])
                ->is_delete = true;
        if (bucket->index.name)
            paimon_index_entries_add(&change->indexes, buf_span(&bucket->partition), bucket->number,
                                     &(struct paimon_index_file){0});
    }
}

/* Only now is it known under which number the table has the files' columns. */
static void list_additions(const struct paimon_entries *files, int64_t schema_id,
                           struct paimon_change *change)
{
    for (size_t i = 0; i < files->count; i++) {
        paimon_entries_add_copy(&change->entries, &files->items[i]);
        change->entries.items[change->entries.count - 1].file.schema_id = schema_id;
    }
}

static void list_files(const struct paimon_sink *sink, struct paimon_change *change)
{
    const struct paimon_feed *feed = sink->feed;
    const struct paimon_schema *schema = change->schema ? change->schema : sink->table->schema;
    int64_t schema_id = schema ? schema->id : 0;

    if (feed->replaces && !change->starts_afresh)
        list_removals(&sink->table->live, change);
    /* Streaming readers take the files in this order, so it is that of their sequence numbers. */
    list_additions(&feed->loaded, schema_id, change);
    list_additions(&feed->changed, schema_id, change);
    for (size_t i = 0; i < feed->indexes.count; i++) {
        const struct paimon_index_entry *index = &feed->indexes.items[i];

        paimon_index_entries_add(&change->indexes, buf_span(&index->partition), index->bucket,
                                 &index->file);
    }
}

static bool try_commit(struct paimon_sink *sink, struct sink_state state,
                       enum paimon_outcome *outcome, struct error *err)
{
    struct paimon_feed *feed = sink->feed;
    /* Streaming readers skip an overwrite, so the first rows of a table are never one. */
    bool overwrites = feed->replaces && sink->table->snapshot.id != PAIMON_NO_SNAPSHOT;
    struct paimon_change change = {.kind = overwrites ? PAIMON_OVERWRITE : PAIMON_APPEND,
                                   .state = &state};
    struct paimon_schema reshaped = {0};
    bool ok = paimon_place_loaded_files(sink, err) && choose_schema(sink, &reshaped, &change, err);

    if (ok) {
        list_files(sink, &change);
        ok = paimon_commit(sink->table, &change, outcome, err);
        feed->commit_unknown = !ok;
    }
    paimon_entries_free(&change.entries);
    paimon_index_entries_free(&change.indexes);
    paimon_schema_free(&reshaped);
    return ok;
}

static bool commit_with_retries(struct paimon_sink *sink, struct sink_state state,
                                struct error *err)
{
    for (int attempt = 0; attempt < COMMIT_ATTEMPTS; attempt++) {
        enum paimon_outcome outcome;

        if (!try_commit(sink, state, &outcome, err))
            return false;
        if (outcome == PAIMON_COMMITTED)
            return true;
        if (attempt > 0)
            clock_sleep_ms(attempt * RETRY_STEP_MS);
        if (!paimon_table_refresh(sink->table, err) || !paimon_sink_prepare(sink, err))
            return false;
    }
    return error_set(err, ERROR_FAILED,
                     "others committed to lake table %s first, %d times in a row; stop the job "
                     "that keeps writing to it",
                     sink->table->location, COMMIT_ATTEMPTS);
}

static void note_commit(struct paimon_sink *sink)
{
    struct paimon_feed *feed = sink->feed;

    if (feed->assigner)
        paimon_assigner_committed(feed->assigner, &feed->indexes);
    paimon_index_entries_free(&feed->indexes);
    paimon_entries_free(&feed->loaded);
    paimon_entries_free(&feed->changed);
    feed->committed_keys = feed->log.settled;
    paimon_sink_note_table(sink, feed->reshaped_from || sink->existing_schema.field_count == 0
                                     ? feed->layout.schema
                                     : NULL);
    feed->reshaped_from = NULL;
    feed->replaces = false;
}

bool paimon_sink_commit(void *self, struct sink_state state, struct error *err)
{
    struct paimon_sink *sink = self;
    struct paimon_feed *feed = sink->feed;
    struct error undoing;

    if (!paimon_sink_prepare(sink, err) || !paimon_sink_write_waiting(sink, err) ||
        (feed->assigner && !paimon_assigner_write(feed->assigner, &feed->indexes, err)) ||
        !commit_with_retries(sink, state, err)) {
        feed->is_torn = true;
        /* Takes back the schema files of a change that lost. */
        if (feed->reshaped_from && !paimon_schemas_settle(sink->table, &undoing))
            log_warning("%s", undoing.message);
        return false;
    }
    note_commit(sink);
    if (paimon_schemas_settle(sink->table, err)) {
        feed->is_torn = !paimon_metastore_update(sink->table, err);
        return !feed->is_torn;
    }
    feed->is_torn = true;
    err->kind = ERROR_FAILED;
    return false;
}
