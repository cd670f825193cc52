/* Joins the parts by table, and works out the figures that need more than one. */
#include "base/alloc.h"
#include "observe/collect/parts.h"
#include "observe/review/review.h"

/* An engine saves its state every second, even when idle; the first release did every five. */
#define SILENT_ENGINE_MS 30000
#define AVERAGED_SAMPLES 3

static void offer(struct table_facts *first, size_t *offers, const char *database, const char *name)
{
    if ((*offers)++ == 0 || compare_table_names(database, name, first->database, first->name) < 0) {
        first->database = database;
        first->name = name;
    }
}

static bool is_named(const struct table_facts *table, const char *database, const char *name)
{
    return compare_table_names(table->database, table->name, database, name) == 0;
}

/* Takes the table with the lowest name from those parts that have it next. */
static bool take_next(const struct facts *facts, size_t at[PART_COUNT], struct table_facts *table)
{
    const struct lake_part *lake = facts->holdings->parts[PART_LAKE];
    const struct engine_part *engine = facts->holdings->parts[PART_ENGINE];
    size_t offers = 0;

    *table = (struct table_facts){0};
    if (facts->source && at[PART_SOURCE] < facts->source->table_count) {
        table->source = &facts->source->tables[at[PART_SOURCE]];
        offer(table, &offers, table->source->database, table->source->name);
    }
    if (lake && at[PART_LAKE] < lake->table_count) {
        table->lake = &lake->tables[at[PART_LAKE]]->table;
        offer(table, &offers, table->lake->database, table->lake->name);
    }
    if (engine && at[PART_ENGINE] < engine->table_count) {
        table->live = &engine->tables[at[PART_ENGINE]]->table;
        offer(table, &offers, table->live->database, table->live->name);
    }
    if (facts->advice && at[PART_ADVICE] < facts->advice->table_count) {
        table->advice = &facts->advice->tables[at[PART_ADVICE]];
        offer(table, &offers, table->advice->database, table->advice->name);
    }
    if (offers == 0)
        return false;
    if (table->source && !is_named(table, table->source->database, table->source->name))
        table->source = NULL;
    if (table->lake && !is_named(table, table->lake->database, table->lake->name))
        table->lake = NULL;
    if (table->live && !is_named(table, table->live->database, table->live->name))
        table->live = NULL;
    if (table->advice && !is_named(table, table->advice->database, table->advice->name))
        table->advice = NULL;
    at[PART_SOURCE] += table->source != NULL;
    at[PART_LAKE] += table->lake != NULL;
    at[PART_ENGINE] += table->live != NULL;
    at[PART_ADVICE] += table->advice != NULL;
    return true;
}

static enum engine_condition condition_of(const struct facts *facts)
{
    const struct engine_part *part = facts->holdings->parts[PART_ENGINE];
    const struct engine_activity *activity = &part->facts.activity;

    if (!part->facts.is_running)
        return activity->saved_at_ms == 0 ? ENGINE_NEVER_RAN
               : activity->has_finished   ? ENGINE_FINISHED
                                          : ENGINE_DOWN;
    if (activity->saved_at_ms > 0 &&
        facts->parts[PART_ENGINE].collected_at_ms - activity->saved_at_ms > SILENT_ENGINE_MS)
        return ENGINE_SILENT;
    if (activity->is_paused)
        return ENGINE_PAUSED;
    if (activity->lag_ms < 0 || activity->is_in_outage)
        return ENGINE_CONNECTING;
    for (size_t i = 0; i < part->table_count; i++) {
        const struct progress *progress = &part->tables[i]->table.progress;

        if (progress->range_count > 0 && !progress->blocked_reason)
            return ENGINE_LOADING;
    }
    return ENGINE_STREAMING;
}

static void describe_engine(struct facts *facts)
{
    const struct metric_series *recent = &facts->engine->recent;
    size_t count = MIN(recent->count, AVERAGED_SAMPLES);

    facts->condition = condition_of(facts);
    if (facts->condition >= ENGINE_LOADING)
        facts->lag_ms = facts->engine->activity.lag_ms;
    if (facts->condition <= ENGINE_SILENT || count == 0)
        return;
    memcpy(facts->metrics, recent->samples[recent->count - 1].values, sizeof facts->metrics);
    for (size_t metric = 0; metric < METRIC_RATE_COUNT; metric++) {
        double sum = 0;

        for (size_t i = recent->count - count; i < recent->count; i++)
            sum += recent->samples[i].values[metric];
        facts->metrics[metric] = sum / (double)count;
    }
}

void table_facts_take_progress(struct table_facts *table, const struct progress *progress)
{
    table->phase = progress_phase(progress);
    table->reason = progress->blocked_reason;
    table->reload_reason = progress->reload_reason;
    table->is_dropped = progress->is_dropped;
    table->is_loading = progress->range_count > 0;
    table->tally = progress->tally;
    table->repairs = progress->repairs;
    table->rows_expected = progress->rows_expected;
}

/* The lake has the last word on the position, and on all else once the engine has stopped, but for
 * a block that the engine could not commit. */
static void overlay(struct table_facts *table, const struct progress *live,
                    const struct engine_facts *engine)
{
    bool is_running = engine->is_running;
    /* The commit that ends a reload may come before the engine's next word. */
    bool is_reloading =
        is_running && live->reload_reason &&
        !(table->lake && table->lake->stats.committed_at_ms >= engine->activity.saved_at_ms);

    if (!table->position && !table->reason && (is_running || !table_is_foreign(table))) {
        table->phase = "loading";
        table->is_loading = true;
        table->rows_expected = live->rows_expected;
    }
    if (is_reloading && !table->reason) {
        table_facts_take_progress(table, live);
    } else if (is_running) {
        table->tally.changes = MAX(table->tally.changes, live->tally.changes);
        if (table->is_loading && live->tally.rows_loaded > table->tally.rows_loaded)
            table->tally = live->tally;
    }
    if (live->blocked_reason && !table->reason) {
        table->phase = "blocked";
        table->reason = live->blocked_reason;
    }
}

static void describe_progress(const struct facts *facts, struct table_facts *table)
{
    const struct lake_table *lake = table->lake;

    table->phase = table_is_foreign(table)       ? "foreign"
                   : lake && lake->is_unreadable ? "unreadable"
                                                 : "new";
    if (lake && lake->is_ours) {
        table_facts_take_progress(table, &lake->progress);
        table->position = &lake->progress.position;
    }
    /* The engine cannot open it either. */
    if (lake && lake->is_unreadable && lake->failure_kind == ERROR_TABLE && facts->pipeline_path) {
        table->phase = "blocked";
        table->reason = lake->unknown_because;
    }
    if (table->live)
        overlay(table, &table->live->progress, facts->engine);
}

static void describe_change(struct table_facts *table)
{
    const struct dossier *dossier = table->lake ? &table->lake->dossier : NULL;

    if (table->source)
        table->change = table->source->change;
    for (size_t i = 0; dossier && i < dossier->shadow_count; i++) {
        const struct shadow *shadow = &dossier->shadows[i];
        bool is_seen = table->change.shadow && strcmp(table->change.shadow, shadow->name) == 0;

        if (!is_seen && shadow->tool == TOOL_UNKNOWN)
            continue;
        table->change.shadow = shadow->name;
        table->change.started_at_ms = shadow->created_at_ms;
        table->change.is_followed = shadow->is_followed;
        if (!is_seen)
            table->change.tool = shadow->tool;
        if (shadow->is_followed)
            table->change.rows_copied = (uint64_t)MAX(shadow->rows, 0);
        if (shadow->is_followed && shadow->alteration.could_be_instant)
            table->change.instant = INSTANT_WOULD_SERVE;
    }
}

int64_t wait_since(json_t *waits, const char *key, int64_t changed_at_ms, int64_t done_at_ms)
{
    int64_t since_ms = json_integer_value(json_object_get(waits, key));

    if (since_ms > done_at_ms)
        return since_ms;
    if (changed_at_ms <= done_at_ms) {
        json_object_del(waits, key);
        return 0;
    }
    json_object_set_new(waits, key, json_integer(changed_at_ms));
    return changed_at_ms;
}

static void describe_wait(const struct facts *facts, struct table_facts *table, json_t *waits)
{
    if (!table_follows_source(table))
        return;
    if (table->live && facts->condition >= ENGINE_LOADING) {
        table->waiting_since_ms = table->live->activity.waiting_since_ms;
        json_object_del(waits, table->label);
    } else if (table->source && table->lake && !table->lake->is_unreadable) {
        table->waiting_since_ms = wait_since(waits, table->label, table->source->updated_at_ms,
                                             table_last_change_ms(table));
    }
}

static int64_t time_for_rows(uint64_t rows, double rows_per_second)
{
    return rows_per_second >= 1 ? (int64_t)((double)rows * 1000 / rows_per_second) : TIME_UNKNOWN;
}

static void describe_loads(struct facts *facts)
{
    uint64_t all_loaded = 0, all_left = 0;

    for (size_t i = 0; i < facts->table_count; i++) {
        struct table_facts *table = &facts->tables[i];
        uint64_t loaded = table->tally.rows_loaded;
        uint64_t left = load_rows_left(loaded, table->rows_expected);

        table->chunk_skew =
            facts->pipeline_path && table->tally.chunks > 0
                ? (double)table->tally.largest_chunk / (double)facts->pipeline->source.chunk_size
                : -1;
        table->load_share = -1;
        table->load_left_ms = TIME_UNKNOWN;
        if (!table->is_loading || table->reason)
            continue;
        table->load_share = (double)loaded / (double)(loaded + left);
        if (table->live && facts->condition == ENGINE_LOADING)
            table->load_left_ms = time_for_rows(left, table->live->activity.rows_per_second);
        all_loaded += loaded;
        all_left += left;
    }
    facts->load_share = all_left > 0 ? (double)all_loaded / (double)(all_loaded + all_left) : -1;
    facts->load_left_ms = all_left > 0
                              ? time_for_rows(all_left, facts->metrics[METRIC_ROWS_PER_SECOND])
                              : TIME_UNKNOWN;
}

void facts_join(struct facts *facts, json_t *waits)
{
    const struct source_part *source = facts->holdings->parts[PART_SOURCE];
    const struct engine_part *engine = facts->holdings->parts[PART_ENGINE];
    size_t at[PART_COUNT] = {0};

    facts->source = source ? &source->facts : NULL;
    facts->engine = engine ? &engine->facts : NULL;
    facts->advice = facts->holdings->parts[PART_ADVICE];
    facts->flink = facts->holdings->parts[PART_FLINK];
    facts->lag_ms = TIME_UNKNOWN;
    for (size_t i = 0; i < METRIC_COUNT; i++)
        facts->metrics[i] = -1;
    if (engine)
        describe_engine(facts);
    for (struct table_facts table; take_next(facts, at, &table);) {
        /* The advice may be minutes old, so the source's list tells which tables there are. */
        if (!table.source && !table.lake && !table.live && source &&
            !source->facts.tables_unknown_because)
            continue;
        table.label = xasprintf("%s.%s", table.database, table.name);
        table.standing.loss_in_ms = TIME_UNKNOWN;
        describe_progress(facts, &table);
        describe_change(&table);
        describe_wait(facts, &table, waits);
        if (table.lake)
            facts->last_commit_ms = MAX(facts->last_commit_ms, table_last_write_ms(&table));
        *ARRAY_PUSH(facts->tables, facts->table_count) = table;
    }
    describe_loads(facts);
    if (facts->flink)
        facts_join_flink(facts, waits);
    facts_place_in_binlog(facts);
    review_choose_runner(facts);
}
