/* Commits, and checks on what other programs committed in the meantime. */
#include <inttypes.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "lake/paimon/commit.h"
#include "lake/paimon/design.h"
#include "lake/paimon/feed.h"

#define COMMIT_ATTEMPTS 20
#define RETRY_STEP_MS 10

bool paimon_sink_survey(struct paimon_sink *sink, struct error *err)
{
    const struct paimon_table *table = sink->table;
    struct paimon_feed *feed = sink->feed;
    int64_t bucket_count = feed->layout.schema->options.bucket;

    if (!sink->progress && table->live.file_count > 0)
        return error_set(err, ERROR_TABLE,
                         "lake table %s holds data that cdclake did not write; remove or rename "
                         "it, or choose another warehouse",
                         table->location);
    for (size_t i = 0; i < table->live.bucket_count; i++) {
        const struct paimon_bucket *bucket = table->live.buckets[i];

        if (bucket->file_count > 0 && bucket->total_buckets != bucket_count)
            return error_set(err, ERROR_TABLE,
                             "lake table %s is set to %" PRId64 " buckets, but has files written "
                             "for %d; run `cdclake compact --rescale %" PRId64 "` on it",
                             table->location, bucket_count, bucket->total_buckets, bucket_count);
        feed->last_sequence = MAX(feed->last_sequence, paimon_bucket_max_sequence(bucket));
    }
    if (feed->assigner && !paimon_assigner_matches(feed->assigner, table))
        return error_set(err, ERROR_TABLE,
                         "another program has changed which keys the dynamic buckets of lake table "
                         "%s hold; stop that program, then start cdclake again",
                         table->location);
    feed->foreign_writes = table->foreign_writes;
    return true;
}

bool paimon_sink_prepare(struct paimon_sink *sink, struct error *err)
{
    const struct paimon_table *table = sink->table;
    const char *stored = table->state.progress;

    if (sink->feed->is_torn)
        return error_set(err, ERROR_TABLE,
                         "an earlier write to lake table %s failed; start cdclake again to resume "
                         "from its last commit",
                         table->location);
    if (stored && sink->progress ? strcmp(stored, sink->progress) != 0 : stored != sink->progress)
        return error_set(err, ERROR_FAILED,
                         "another engine has written to lake table %s, or it was rolled back or "
                         "replaced; run one engine for each table, then start again",
                         table->location);
    return paimon_design_check(sink->feed->layout.schema, table, err) &&
           (sink->feed->foreign_writes == table->foreign_writes || paimon_sink_survey(sink, err));
}

/* A version that someone else stored first stands; the next start sets our options again. */
static const struct paimon_schema *schema_to_store(const struct paimon_sink *sink)
{
    const struct paimon_schema *stored = sink->table->schema;
    const struct paimon_feed *feed = sink->feed;

    return feed->layout.schema == &feed->own_schema && (!stored || stored->id < feed->own_schema.id)
               ? &feed->own_schema
               : NULL;
}

static bool try_commit(struct paimon_sink *sink, struct sink_state state,
                       enum paimon_outcome *outcome, struct error *err)
{
    struct paimon_feed *feed = sink->feed;
    struct paimon_change change = {.kind = PAIMON_APPEND,
                                   .indexes = feed->indexes,
                                   .schema = schema_to_store(sink),
                                   .state = &state};

    if (!paimon_place_loaded_files(sink, err))
        return false;
    /* Streaming readers take the files in this order, so it is that of their sequence numbers. */
    for (size_t i = 0; i < feed->loaded.count; i++)
        *ARRAY_PUSH(change.entries.items, change.entries.count) = feed->loaded.items[i];
    for (size_t i = 0; i < feed->changed.count; i++)
        *ARRAY_PUSH(change.entries.items, change.entries.count) = feed->changed.items[i];
    feed->commit_unknown = !paimon_commit(sink->table, &change, outcome, err);
    free(change.entries.items);
    return !feed->commit_unknown;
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

bool paimon_sink_commit(void *self, struct sink_state state, struct error *err)
{
    struct paimon_sink *sink = self;
    struct paimon_feed *feed = sink->feed;

    if (!paimon_sink_prepare(sink, err) ||
        (feed->assigner && !paimon_assigner_write(feed->assigner, &feed->indexes, err)) ||
        !commit_with_retries(sink, state, err)) {
        feed->is_torn = true;
        return false;
    }
    if (feed->assigner)
        paimon_assigner_committed(feed->assigner, &feed->indexes);
    paimon_index_entries_free(&feed->indexes);
    paimon_entries_free(&feed->loaded);
    paimon_entries_free(&feed->changed);
    feed->committed_keys = feed->log.settled;
    paimon_sink_note_table(sink);
    return true;
}
