/* Commits, and catching up with what other programs committed in the meantime. */
#include "base/alloc.h"
#include "base/clock.h"
#include "lake/iceberg/commit.h"
#include "lake/iceberg/sink_internal.h"
#include "lake/iceberg/stored_state.h"
#include "lake/iceberg/sweep.h"

#define COMMIT_ATTEMPTS 20
#define RETRY_STEP_MS 10

static bool same_text(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static bool check_whole(const struct iceberg_sink *sink, struct error *err)
{
    return !sink->is_torn ||
           error_set(err, ERROR_TABLE,
                     "an earlier write to lake table %s failed; start cdclake again to resume from "
                     "its last commit",
                     sink->location);
}

static bool check_not_overtaken(const struct iceberg_sink *sink, bool is_overtaken,
                                struct error *err)
{
    return !is_overtaken ||
           error_set(err, ERROR_FAILED,
                     "another engine has written to lake table %s, or it was rolled back or "
                     "replaced; run one engine for each table, then start again",
                     sink->location);
}

static bool check_successor(struct iceberg_sink *sink, const struct iceberg_table *next,
                            struct error *err)
{
    char *progress;

    if (!stored_state_find(next, &progress, err))
        return false;

    bool untouched = same_text(progress, sink->progress) &&
                     (!sink->table->exists || same_text(next->uuid, sink->table->uuid));

    free(progress);
    if (!sink->layout.schema) {
        sink->is_overtaken |= !untouched;
        return true;
    }
    return check_not_overtaken(sink, !untouched, err) &&
           iceberg_sink_check_ours(next, sink->progress, err) &&
           layout_check(&sink->layout, next, err);
}

static bool is_other_snapshot(const struct iceberg_snapshot *snapshot, void *context)
{
    int64_t *wanted = context;

    if (snapshot->id == *wanted || snapshot->parent_id == *wanted)
        *wanted = ICEBERG_NO_SNAPSHOT;
    return *wanted != ICEBERG_NO_SNAPSHOT;
}

/* A rollback may have undone deletes that an open compaction has applied. */
static void check_history(struct iceberg_sink *sink, const struct iceberg_table *next)
{
    int64_t wanted = sink->table->current ? sink->table->current->id : ICEBERG_NO_SNAPSHOT;
    struct error ignored;

    if (sink->compaction.open &&
        (!next->current || !iceberg_table_walk(next, is_other_snapshot, &wanted, &ignored) ||
         wanted != ICEBERG_NO_SNAPSHOT))
        sink->compaction.history_breaks++;
}

/* A rewrite copies rows that our uncommitted deletes name, so the copies must go too. */
static bool carry_deletes_over(struct iceberg_sink *sink, struct error *err)
{
    struct sweep_sources sources = {.log = &sink->log, .since = &sink->last_commit};
    struct data_files appeared = {0};
    bool ok = file_inventory_load(&sink->inventory, sink->table, &appeared, err) &&
              sweep_keys(&sink->inventory, appeared, &sources, err);

    free(appeared.items);
    return ok;
}

bool iceberg_sink_refresh(struct iceberg_sink *sink, bool *changed, struct error *err)
{
    const struct iceberg_table *table = sink->table;
    struct iceberg_table *next;

    if (!iceberg_table_load(table->catalog, table->database, table->name, &next, err))
        return false;
    *changed = !same_text(next->metadata_location, table->metadata_location);
    if (!*changed || !check_successor(sink, next, err)) {
        iceberg_table_free(next);
        return !*changed;
    }
    check_history(sink, next);
    sink->compaction.has_rival = !sink->layout.schema;
    iceberg_sink_set_table(sink, next);
    if (!sink->layout.schema)
        iceberg_sink_drop_inventory(sink);
    if (!sink->has_inventory)
        return true;
    /* A failure tears a sink that has uncommitted work; any other loads its inventory again. */
    sink->has_inventory = carry_deletes_over(sink, err);
    return sink->has_inventory;
}

bool iceberg_sink_recover(struct iceberg_sink *sink, struct error *err)
{
    struct error later;
    bool changed = false;

    if (iceberg_sink_refresh(sink, &changed, &later))
        return changed;
    if (changed)
        *err = later;
    return false;
}

bool iceberg_sink_prepare(struct iceberg_sink *sink, struct error *err)
{
    if (!check_whole(sink, err))
        return false;
    while (!sink->has_inventory) {
        if (!sink->layout.schema) {
            layout_free(&sink->layout);
            layout_init_unstarted(&sink->layout, sink->lake->options.config, sink->table);
        }
        sink->has_inventory = file_inventory_load(&sink->inventory, sink->table, NULL, err);
        if (!sink->has_inventory && !iceberg_sink_recover(sink, err))
            return false;
    }
    return true;
}

/* Leaves *next NULL if someone else committed first. */
static bool try_commit(struct iceberg_sink *sink, struct sink_state state,
                       struct iceberg_table **next, struct error *err)
{
    struct properties summary = {0};
    struct properties updates = {0};
    struct iceberg_commit commit = {
        .spec = &sink->layout.spec, .summary = &summary, .set_properties = &updates};
    struct iceberg_file **files = file_inventory_uncommitted(&sink->inventory, &commit.file_count);
    struct schema schema = {0};

    if (!sink->table->exists) {
        schema = *sink->layout.schema;
        if (!layout_key_identifies(&sink->layout))
            schema.key_count = 0;
    }
    commit.schema = &schema;
    commit.files = files;
    write_settings_list_updates(&sink->lake->options.config->table_properties,
                                &sink->table->properties, &updates);
    stored_state_describe(sink->table, state, &summary, &updates);
    sink->commit_unknown = !iceberg_commit(sink->table, &commit, next, err);
    properties_free(&summary);
    properties_free(&updates);
    free(files);
    return !sink->commit_unknown;
}

static bool commit_with_retries(struct iceberg_sink *sink, struct sink_state state,
                                struct iceberg_table **next, struct error *err)
{
    for (int attempt = 0; attempt < COMMIT_ATTEMPTS; attempt++) {
        bool changed;

        if (!check_not_overtaken(sink, sink->is_overtaken, err) ||
            !iceberg_sink_check_ours(sink->table, sink->progress, err) ||
            !try_commit(sink, state, next, err))
            return false;
        if (*next)
            return true;
        if (attempt > 0)
            clock_sleep_ms(attempt * RETRY_STEP_MS);
        if (!iceberg_sink_refresh(sink, &changed, err))
            return false;
    }
    return error_set(err, ERROR_FAILED,
                     "others committed to lake table %s first, %d times in a row; stop the job "
                     "that keeps writing to it",
                     sink->location, COMMIT_ATTEMPTS);
}

/* The new text may be the old one. */
static void replace_text(char **kept, const char *text)
{
    char *copy = xstrdup(text);

    free(*kept);
    *kept = copy;
}

bool iceberg_sink_commit(void *self, struct sink_state state, struct error *err)
{
    struct iceberg_sink *sink = self;
    struct iceberg_table *next = NULL;

    if (!check_whole(sink, err) || !commit_with_retries(sink, state, &next, err)) {
        sink->is_torn = true;
        return false;
    }
    replace_text(&sink->progress, state.progress);
    replace_text(&sink->definition, state.definition);
    iceberg_sink_set_table(sink, next);
    file_inventory_committed(&sink->inventory);
    key_log_drop_mark(&sink->log, &sink->last_commit);
    key_log_set_mark(&sink->log, &sink->last_commit);
    key_log_trim(&sink->log);
    return true;
}
