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
    return iceberg_sink_check_usable(sink, err) &&
           (!sink->is_torn ||
            error_set(
                err, ERROR_TABLE,
                "an earlier write to lake table %s failed; start cdclake again to resume from "
                "its last commit",
                sink->location));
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

bool iceberg_sink_check_writable(const struct iceberg_sink *sink, struct error *err)
{
    return check_whole(sink, err) && check_not_overtaken(sink, sink->is_overtaken, err) &&
           iceberg_sink_check_ours(sink, sink->table, err);
}

/* The ids of a new schema or spec were chosen by the version before. */
static bool check_same_shape(const struct iceberg_table *table, const struct iceberg_table *next,
                             struct error *err)
{
    return (next->exists == table->exists && next->schema_id == table->schema_id &&
            next->last_column_id == table->last_column_id &&
            next->spec_count == table->spec_count) ||
           error_set(err, ERROR_TABLE,
                     "someone changed the columns or partitions of lake table %s while cdclake was "
                     "changing them; start cdclake again",
                     next->location);
}

struct rewrites {
    int64_t base_id;
    bool reach_base;
};

static bool follow_rewrites(const struct iceberg_snapshot *snapshot, void *context)
{
    struct rewrites *rewrites = context;
    bool is_rewrite = same_text(properties_get(&snapshot->summary, "operation"), "replace");

    rewrites->reach_base = snapshot->id == rewrites->base_id ||
                           (is_rewrite && snapshot->parent_id == rewrites->base_id);
    return is_rewrite && !rewrites->reach_base;
}

/* A foreign table has no state to tell by, so only rewrites may have come since. */
static bool check_same_rows(const struct iceberg_table *table, const struct iceberg_table *next,
                            struct error *err)
{
    struct rewrites rewrites = {table->current ? table->current->id : ICEBERG_NO_SNAPSHOT, false};

    return iceberg_table_walk(next, follow_rewrites, &rewrites, err) &&
           (rewrites.reach_base || ownership_refuse_rival(table->location, err));
}

static bool check_same_state(struct iceberg_sink *sink, const struct iceberg_table *next,
                             struct error *err)
{
    bool is_superseded;
    char *progress;

    /* Even a rollback keeps this number. */
    if (sink->layout.schema && next->exists && same_text(next->uuid, sink->table->uuid) &&
        next->last_sequence_number < sink->table->last_sequence_number)
        return error_outage(err, OUTAGE_DISK, "the newest metadata file of lake table %s is gone",
                            sink->location);
    if (!stored_state_find(next, &progress, &is_superseded, err))
        return false;

    bool untouched = same_text(is_superseded ? NULL : progress, sink->progress) &&
                     (!sink->table->exists || same_text(next->uuid, sink->table->uuid));

    free(progress);
    if (!sink->layout.schema) {
        sink->is_overtaken |= !untouched;
        return true;
    }
    return (!is_superseded || ownership_refuse_rival(sink->location, err)) &&
           check_not_overtaken(sink, !untouched, err) && iceberg_sink_check_ours(sink, next, err);
}

static bool check_successor(struct iceberg_sink *sink, const struct iceberg_table *next,
                            struct error *err)
{
    if (!sink->layout.schema)
        return check_same_state(sink, next, err);
    return (sink->foreign != FOREIGN_NONE ? check_same_rows(sink->table, next, err)
                                          : check_same_state(sink, next, err)) &&
           (sink->reshape.is_pending ? check_same_shape(sink->table, next, err)
                                     : layout_check(&sink->layout, next, err));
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

/* Reads bounds and partitions in the types that the next commit will leave. */
static bool load_inventory(struct iceberg_sink *sink, struct data_files *appeared,
                           struct error *err)
{
    const struct iceberg_table *table = sink->table;
    struct iceberg_table view = *table;

    view.schema = *iceberg_sink_schema(sink);
    view.specs = xcalloc(table->spec_count, sizeof *view.specs);
    for (size_t i = 0; i < table->spec_count; i++)
        iceberg_spec_copy(&view.specs[i], &table->specs[i], &view.schema);
    if (sink->reshape.replaces_rows)
        view.current = NULL;

    bool ok = file_inventory_load(&sink->inventory, &view, appeared, err);

    for (size_t i = 0; i < table->spec_count; i++)
        iceberg_spec_free(&view.specs[i]);
    free(view.specs);
    return ok;
}

/* A rewrite copies rows that our uncommitted deletes name, so the copies must go too. */
static bool carry_deletes_over(struct iceberg_sink *sink, struct error *err)
{
    struct sweep_sources sources = {.log = &sink->log, .since = &sink->last_commit};
    struct data_files appeared = {0};
    bool ok = load_inventory(sink, &appeared, err) &&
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
            layout_init_unstarted(&sink->layout, sink->config, sink->table);
        }
        sink->has_inventory = load_inventory(sink, NULL, err);
        if (!sink->has_inventory && !iceberg_sink_recover(sink, err))
            return false;
    }
    return true;
}

static bool try_commit(struct iceberg_sink *sink, const void *context, struct iceberg_table **next,
                       struct error *err)
{
    const struct sink_config *config = sink->config;
    const struct sink_state *state = context;
    struct properties summary = {0};
    struct properties updates = {0};
    struct iceberg_commit commit = {.schema = iceberg_sink_schema(sink),
                                    .spec = &sink->layout.spec,
                                    .changes_schema = sink->reshape.is_pending,
                                    .removes_all = sink->reshape.replaces_rows,
                                    .summary = &summary,
                                    .set_properties = &updates};
    struct iceberg_file **files = file_inventory_uncommitted(&sink->inventory, &commit.file_count);

    commit.files = files;
    if (commit.changes_schema)
        layout_remember_rule(&sink->layout, config, sink->table, &updates);
    write_settings_list_updates(&config->table_properties, &sink->table->properties, &updates);
    stored_state_describe(sink->table, *state, &summary, &updates);
    sink->commit_unknown = !iceberg_commit(sink->table, &commit, next, err);
    properties_free(&summary);
    properties_free(&updates);
    free(files);
    return !sink->commit_unknown;
}

bool iceberg_sink_publish(struct iceberg_sink *sink, iceberg_attempt *attempt, const void *context,
                          struct error *err)
{
    for (int tried = 0; tried < COMMIT_ATTEMPTS; tried++) {
        struct iceberg_table *next = NULL;
        bool changed;

        if (!iceberg_sink_check_writable(sink, err) || !attempt(sink, context, &next, err))
            return false;
        if (next) {
            iceberg_sink_set_table(sink, next);
            return true;
        }
        if (tried > 0)
            clock_sleep_ms(tried * RETRY_STEP_MS);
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

void iceberg_sink_restart_log(struct iceberg_sink *sink)
{
    key_log_drop_mark(&sink->log, &sink->last_commit);
    key_log_set_mark(&sink->log, &sink->last_commit);
    key_log_trim(&sink->log);
}

static void end_reshape(struct iceberg_sink *sink)
{
    schema_free(&sink->existing_schema);
    schema_copy(&sink->existing_schema, &sink->table->schema);
    schema_free(&sink->reshape.schema);
    sink->reshape = (struct reshape){0};
    sink->compaction.settled = (struct iceberg_totals){0};
}

bool iceberg_sink_commit(void *self, struct sink_state state, struct error *err)
{
    struct iceberg_sink *sink = self;

    if (!iceberg_sink_settle(sink, err) || !iceberg_sink_publish(sink, try_commit, &state, err)) {
        sink->is_torn = true;
        return false;
    }
    sink->foreign = FOREIGN_NONE;
    replace_text(&sink->progress, state.progress);
    replace_text(&sink->definition, state.definition);
    if (sink->reshape.is_pending)
        end_reshape(sink);
    file_inventory_committed(&sink->inventory);
    iceberg_sink_restart_log(sink);
    return true;
}
