/* `cdclake status`. */
#include "base/alloc.h"
#include "base/clock.h"
#include "base/units.h"
#include "observe/collect.h"
#include "state/state.h"

/* An engine saves its state every few seconds even when idle. */
#define SILENT_ENGINE_MS 30000

struct entry {
    const char *database;
    const char *name;
    const char *saved; /* The progress that the engine saved, if it knows the table. */
};

static int compare_names(const struct entry *a, const struct entry *b)
{
    int order = strcmp(a->database, b->database);

    return order != 0 ? order : strcmp(a->name, b->name);
}

/* Of two entries for one table, the engine's comes first. */
static int compare_entries(const void *a, const void *b)
{
    const struct entry *left = a, *right = b;
    int order = compare_names(left, right);

    return order != 0 ? order : !left->saved - !right->saved;
}

/* The lake has the last word on the position, and on all else once the engine has stopped, but for
 * a block that the engine could not commit. */
static void overlay(struct progress *committed, struct progress *saved, bool is_running)
{
    if (saved->blocked_reason && !committed->blocked_reason) {
        committed->blocked_reason = saved->blocked_reason;
        saved->blocked_reason = NULL;
    }
    if (is_running && saved->pipeline) {
        committed->tally.changes = MAX(committed->tally.changes, saved->tally.changes);
        if (committed->range_count > 0 && saved->tally.rows_loaded > committed->tally.rows_loaded)
            committed->tally = saved->tally;
    }
}

static bool add_table(struct report *report, struct lake *lake, const struct entry *entry,
                      bool is_running, struct error *err)
{
    struct sink *sink = NULL;
    struct progress progress = {0};
    struct progress saved = {0};
    struct error ignored;
    bool ok = sink_open(lake, entry->database, entry->name, &sink, err);
    const char *committed = ok ? sink_facts(sink).committed.progress : NULL;
    bool is_saved = entry->saved && progress_from_text(entry->saved, &saved, &ignored);

    ok = ok && (!committed || progress_from_text(committed, &progress, err));
    if (!ok && err->kind == ERROR_TABLE) {
        progress.blocked_reason = xstrdup(err->message);
        ok = true;
    } else if (ok && !committed && is_saved) {
        progress.rows_expected = saved.rows_expected;
        *ARRAY_PUSH(progress.ranges, progress.range_count) = (struct chunk_range){0};
    }
    if (ok && (committed || is_saved || progress.blocked_reason)) {
        char *label = xasprintf("%s.%s", entry->database, entry->name);

        overlay(&progress, &saved, is_running);
        report_add_table(report, label, &progress, sink);
        free(label);
    }
    progress_free(&progress);
    progress_free(&saved);
    sink_free(sink);
    return ok;
}

static bool add_tables(const struct pipeline *pipeline, struct report *report, struct lake *lake,
                       const struct state_snapshot *state, struct error *err)
{
    struct strings databases = {0};
    struct strings names = {0};
    bool ok = lake_list(lake, &databases, &names, err);
    size_t count = names.count + state->tables.count;
    struct entry *entries = xcalloc(count, sizeof *entries);

    for (size_t i = 0; i < names.count; i++)
        entries[i] = (struct entry){databases.items[i], names.items[i], NULL};
    for (size_t i = 0; i < state->tables.count; i++)
        entries[names.count + i] = (struct entry){state->databases.items[i], state->tables.items[i],
                                                  state->progress.items[i]};
    qsort(entries, count, sizeof *entries, compare_entries);
    for (size_t i = 0; ok && i < count; i++) {
        if ((i == 0 || compare_names(&entries[i - 1], &entries[i]) != 0) &&
            pipeline_selects(pipeline, entries[i].database, entries[i].name))
            ok = add_table(report, lake, &entries[i], state->running, err);
    }
    free(entries);
    strings_free(&databases);
    strings_free(&names);
    return ok;
}

static void describe_engine(const struct pipeline *pipeline, struct report *report,
                            const struct state_snapshot *state)
{
    int64_t silent_ms = state->saved_at_ms > 0 ? clock_wall_ms() - state->saved_at_ms : 0;
    bool is_silent = state->running && silent_ms > SILENT_ENGINE_MS;
    bool knows_lag = state->running && !is_silent && state->lag_ms >= 0;
    struct buf line = {0};

    buf_printf(&line, "%s: %s", pipeline->name, state->running ? "running" : "not running");
    if (knows_lag) {
        buf_append_text(&line, ", lag ");
        units_append_duration(&line, state->lag_ms);
    } else if (is_silent) {
        buf_append_text(&line, ", silent for ");
        units_append_duration(&line, silent_ms);
    } else if (state->running) {
        buf_append_text(&line, ", not connected to the source");
    }
    if (report->table_count == 0)
        buf_append_text(&line, "; the lake has none of its tables yet");
    strings_adopt(&report->headlines, buf_take_text(&line));
    report->subjects = json_pack("{s:{s:b, s:o?}}", "engine", "running", state->running, "lag_ms",
                                 knows_lag ? json_integer(state->lag_ms) : NULL);
}

bool collect_status(const struct pipeline *pipeline, struct report *report, struct error *err)
{
    struct lake_options options = {.config = &pipeline->sink, .read_only = true};
    struct lake *lake = NULL;
    struct state_snapshot state;

    state_read(pipeline->state_dir, &state);

    bool ok = lake_open(&options, &lake, err) && add_tables(pipeline, report, lake, &state, err);

    describe_engine(pipeline, report, &state);
    lake_free(lake);
    state_snapshot_free(&state);
    return ok;
}
