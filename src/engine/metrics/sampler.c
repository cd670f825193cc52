#include "engine/metrics/sampler.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "engine/roster.h"
#include "engine/table.h"

#define LOOK_MS 500
/* A rate that has faded to this counts as none, so that an idle table is not saved for ever. */
#define FADED_PER_SECOND 0.05

static void add_stretch(struct table_activity *activity, enum stretch_state state, uint64_t rows)
{
    *ARRAY_PUSH(activity->load_map, activity->stretch_count) = (struct stretch){state, rows};
}

/* The stretches whose size only the server knows get no rows yet. */
static void list_stretches(const struct table *table, struct table_activity *activity)
{
    const struct strings *reached = &(struct strings){0};
    const struct segment *segment;

    TAILQ_FOREACH (segment, &table->segments, link) {
        if (segment->kind != SEGMENT_ROWS)
            continue;
        if (!strings_equal(reached, &segment->range.after))
            add_stretch(activity, STRETCH_DONE, 0);
        if (segment->state != SEGMENT_UNREAD)
            add_stretch(activity, segment->state == SEGMENT_READ ? STRETCH_READ : STRETCH_READING,
                        segment->tally.rows_loaded);
        if (segment->state != SEGMENT_READ)
            add_stretch(activity, STRETCH_UNREAD, 0);
        reached = &segment->range.through;
    }
    if (reached->count > 0)
        add_stretch(activity, STRETCH_DONE, 0);
}

static void share_out(struct table_activity *activity, enum stretch_state state, uint64_t rows)
{
    size_t count = 0;

    for (size_t i = 0; i < activity->stretch_count; i++)
        count += activity->load_map[i].state == state;
    for (size_t i = 0; count > 0 && i < activity->stretch_count; i++) {
        if (activity->load_map[i].state == state) {
            activity->load_map[i].rows = rows / count--;
            rows -= activity->load_map[i].rows;
        }
    }
}

static void add_table(const struct table *table, struct saved_state *news)
{
    const struct planned_table *planned = table->planned;
    struct tally tally = table_live_tally(table);
    struct saved_table *saved = ARRAY_PUSH(news->tables, news->table_count);

    *saved =
        (struct saved_table){.database = xstrdup(planned->database),
                             .name = xstrdup(planned->name),
                             .progress = table_progress_text(table, tally),
                             .activity = {.rows_per_second = table->trace.rows.per_second,
                                          .changes_per_second = table->trace.changes.per_second,
                                          .waiting_since_ms = table->trace.waiting_since_ms}};
    list_stretches(table, &saved->activity);
    share_out(&saved->activity, STRETCH_DONE, planned->progress.tally.rows_loaded);
    share_out(&saved->activity, STRETCH_UNREAD,
              load_rows_left(tally.rows_loaded, planned->progress.rows_expected));
}

/* A commit that stands ends the wait, even if further changes have come meanwhile. */
static void follow_commits(struct table *table, int64_t now_ms)
{
    struct table_trace *trace = &table->trace;
    bool is_waiting =
        table->lane && (table->needs_commit || writer_has_commit_waiting(table->lane));
    uint64_t commits_before = trace->lake.commits;

    if (table->ward)
        trace->lake = ward_figures(table->ward);

    bool has_committed = trace->lake.commits != commits_before;
    int64_t since_ms = !is_waiting                                     ? 0
                       : has_committed || trace->waiting_since_ms == 0 ? now_ms
                                                                       : trace->waiting_since_ms;

    trace->commits += trace->lake.commits - MIN(commits_before, trace->lake.commits);
    table->needs_saving |= since_ms != trace->waiting_since_ms;
    trace->waiting_since_ms = since_ms;
}

static double measure_rate(struct table *table, struct rate *rate, uint64_t count,
                           int64_t elapsed_ms)
{
    double before = rate->per_second;
    uint64_t growth = rate_update(rate, count, elapsed_ms);

    if (growth == 0 && rate->per_second < FADED_PER_SECOND)
        *rate = (struct rate){.count = count};
    table->needs_saving |= rate->per_second != before;
    return (double)growth;
}

static void measure_table(struct table *table, int64_t elapsed_ms, double *values)
{
    struct table_trace *trace = &table->trace;
    struct tally tally = table_live_tally(table);

    values[METRIC_ROWS_PER_SECOND] +=
        measure_rate(table, &trace->rows, tally.rows_loaded, elapsed_ms);
    values[METRIC_CHANGES_PER_SECOND] +=
        measure_rate(table, &trace->changes, tally.changes, elapsed_ms);
    if (!table_is_loading(table))
        trace->rows = (struct rate){.count = tally.rows_loaded};
    values[METRIC_COMMITS_PER_SECOND] += (double)trace->commits;
    trace->commits = 0;
    values[METRIC_TABLES_LOADING] += table_is_loading(table);
    values[METRIC_TABLES_BLOCKED] += table->state == TABLE_BLOCKED;
    values[METRIC_TABLES_BACKLOGGED] += table->ward && trace->lake.is_backlogged;
    if (trace->lake.stats.is_repeat)
        return;
    values[METRIC_DATA_FILES] += (double)trace->lake.stats.data_files;
    values[METRIC_DELETE_FILES] += (double)trace->lake.stats.delete_files;
    values[METRIC_LAKE_BYTES] += (double)trace->lake.stats.bytes;
}

static void measure(struct sampler *sampler, struct session *session, int64_t elapsed_ms,
                    struct saved_state *news)
{
    struct metric_sample *sample = ARRAY_PUSH(news->recent.samples, news->recent.count);

    sample->at_ms = news->activity.saved_at_ms;
    for (size_t i = 0; i < session->table_count; i++)
        measure_table(session->tables[i], elapsed_ms, sample->values);
    sample->values[METRIC_READ_BYTES_PER_SECOND] =
        (double)(session->binlog_bytes - sampler->binlog_bytes);
    for (size_t i = 0; i < METRIC_RATE_COUNT; i++)
        sample->values[i] *= 1000 / (double)elapsed_ms;
    sample->values[METRIC_LAG_MS] = (double)session->lag_ms;
    sample->values[METRIC_JOBS] = (double)news->job_count;
    sampler->binlog_bytes = session->binlog_bytes;
    sampler->measured_at_ms += elapsed_ms;
}

static struct engine_activity describe(struct sampler *sampler, const struct session *session)
{
    const struct place *place = &session->position.place;
    struct engine_activity activity = {.saved_at_ms = clock_wall_ms(),
                                       .lag_ms = session->lag_ms,
                                       .is_paused = session->controls->is_paused,
                                       .rows_per_second = session->controls->rows_per_second,
                                       .binlog_offset = place->offset};

    if (session->step_number != sampler->step_number)
        sampler->moved_at_ms = activity.saved_at_ms;
    sampler->step_number = session->step_number;
    activity.moved_at_ms = sampler->moved_at_ms;
    _Static_assert(sizeof activity.binlog_file == sizeof place->file, "one is a copy of the other");
    memcpy(activity.binlog_file, place->file, sizeof place->file);
    return activity;
}

static void look(struct sampler *sampler, struct session *session, bool is_last)
{
    struct saved_state news = {.activity = describe(sampler, session)};
    bool has_all_tables = session->has_lost_tables || recorder_lacks_tables(sampler->recorder);

    sampler->looked_at_ms = clock_steady_ms();
    session->has_lost_tables = false;
    keeper_list_jobs(session->keeper, &news.jobs, &news.job_count);
    for (size_t i = 0; i < session->table_count; i++)
        follow_commits(session->tables[i], news.activity.saved_at_ms);

    int64_t elapsed_ms = sampler->looked_at_ms - sampler->measured_at_ms;

    if (elapsed_ms >= (is_last ? 1 : RECENT_STEP_MS))
        measure(sampler, session, elapsed_ms, &news);
    for (size_t i = 0; i < session->table_count; i++) {
        struct table *table = session->tables[i];

        if ((table->needs_saving || has_all_tables) && !roster_is_newcomer(table))
            add_table(table, &news);
        table->needs_saving = false;
    }
    recorder_take(sampler->recorder, &news, has_all_tables);
}

void sampler_start(struct sampler *sampler, struct recorder *recorder, struct session *session)
{
    *sampler = (struct sampler){.recorder = recorder, .measured_at_ms = clock_steady_ms()};
    for (size_t i = 0; i < session->table_count; i++) {
        struct table *table = session->tables[i];
        struct tally tally = table_live_tally(table);

        table->trace.rows.count = tally.rows_loaded;
        table->trace.changes.count = tally.changes;
    }
    /* The session before may have had others. */
    session->has_lost_tables = true;
}

void sampler_update(struct sampler *sampler, struct session *session)
{
    if (clock_steady_ms() - sampler->looked_at_ms >= LOOK_MS &&
        recorder_is_ready(sampler->recorder))
        look(sampler, session, false);
}

void sampler_stop(struct sampler *sampler, struct session *session)
{
    look(sampler, session, true);
    recorder_end_session(sampler->recorder);
}
