#include "state/state.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sqlite3.h>
#include <stdarg.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/buf.h"
#include "base/files.h"
#include "state/database.h"

#define FORGET_TABLES "DELETE FROM progress; DELETE FROM activity;"

/* Without a write-ahead log, a reader needs no right to write in the folder. */
static const char schema[] =
    "PRAGMA synchronous = OFF;"
    "PRAGMA journal_mode = TRUNCATE;"
    "BEGIN;"
    "PRAGMA user_version = 2;"
    "CREATE TABLE IF NOT EXISTS engine (id INTEGER PRIMARY KEY, saved_at_ms, lag_ms);"
    "CREATE TABLE IF NOT EXISTS progress (database_name TEXT, table_name TEXT, json TEXT,"
    "  PRIMARY KEY (database_name, table_name));"
    "CREATE TABLE IF NOT EXISTS run (id INTEGER PRIMARY KEY, pid, started_at_ms, is_paused,"
    "  has_finished, rows_per_second, binlog_file, binlog_offset, moved_at_ms);"
    "CREATE TABLE IF NOT EXISTS activity (database_name TEXT, table_name TEXT, rows_per_second,"
    "  changes_per_second, waiting_since_ms, load_map, PRIMARY KEY (database_name, table_name))"
    "  WITHOUT ROWID;"
    "CREATE TABLE IF NOT EXISTS jobs (label, description, started_at_ms, bytes_done, bytes_total);"
    "CREATE TABLE IF NOT EXISTS events (id INTEGER PRIMARY KEY, at_ms, is_warning, text);"
    "CREATE TABLE IF NOT EXISTS metrics (step_ms INTEGER, at_ms INTEGER, figures BLOB,"
    "  PRIMARY KEY (step_ms, at_ms)) WITHOUT ROWID;"
    "DELETE FROM engine; DELETE FROM run; DELETE FROM jobs;" FORGET_TABLES "COMMIT;";

enum statement {
    SAVE_ENGINE,
    SAVE_RUN,
    SAVE_PROGRESS,
    SAVE_ACTIVITY,
    ADD_JOB,
    ADD_EVENT,
    DROP_EVENTS,
    ADD_SAMPLE,
    DROP_OLD_SAMPLES,
    DROP_LATER_SAMPLES,
    STATEMENT_COUNT,
};

/* Each letter of `types` is a parameter: an int64_t, a double, text, or a span of bytes. */
static const struct {
    const char *sql;
    const char *types;
} statements[STATEMENT_COUNT] = {
    [SAVE_ENGINE] = {"REPLACE INTO engine VALUES (1, ?, ?)", "ii"},
    [SAVE_RUN] = {"REPLACE INTO run VALUES (1, ?, ?, ?, ?, ?, ?, ?, ?)", "iiiiitii"},
    [SAVE_PROGRESS] = {"REPLACE INTO progress VALUES (?, ?, ?)", "ttt"},
    [SAVE_ACTIVITY] = {"REPLACE INTO activity VALUES (?, ?, ?, ?, ?, ?)", "ttddit"},
    [ADD_JOB] = {"INSERT INTO jobs VALUES (?, ?, ?, ?, ?)", "ttiii"},
    [ADD_EVENT] = {"INSERT INTO events VALUES (NULL, ?, ?, ?)", "iit"},
    [DROP_EVENTS] = {"DELETE FROM events WHERE id <= (SELECT max(id) FROM events) - ?", "i"},
    [ADD_SAMPLE] = {"REPLACE INTO metrics VALUES (?, ?, ?)", "iis"},
    [DROP_OLD_SAMPLES] = {"DELETE FROM metrics WHERE step_ms = ? AND at_ms <= ?", "ii"},
    [DROP_LATER_SAMPLES] = {"DELETE FROM metrics WHERE step_ms = ? AND at_ms > ?", "ii"},
};

struct state {
    char *folder;
    char *lock_path;
    int lock;
    struct state_file file;
    sqlite3_stmt *prepared[STATEMENT_COUNT];
};

static bool holds_lock(const struct state *state)
{
    struct stat held, named;

    return fstat(state->lock, &held) == 0 && stat(state->lock_path, &named) == 0 &&
           held.st_ino == named.st_ino;
}

static bool take_lock(struct state *state, struct error *err)
{
    struct flock whole = {.l_type = F_WRLCK};

    if (!files_make_folder(state->folder, err))
        return false;
    if (state->lock >= 0)
        close(state->lock);
    state->lock = open(state->lock_path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (state->lock < 0)
        return error_errno(err, "cannot write in the state folder %s", state->folder);
    if (fcntl(state->lock, F_OFD_SETLK, &whole) == 0)
        return true;
    if (errno != EAGAIN && errno != EACCES)
        error_format_errno(err, "cannot lock the state folder %s", state->folder);
    else
        error_format(
            err, ERROR_FAILED,
            "this pipeline is already running (state folder %s); stop that engine, or give "
            "a different pipeline its own pipeline.name or state-dir",
            state->folder);
    close(state->lock);
    state->lock = -1;
    return false;
}

/* Opens what is not open. */
static bool make_ready(struct state *state, struct error *err)
{
    if (!holds_lock(state) && !take_lock(state, err))
        return false;
    if (state->file.db)
        return true;
    memset((void *)state->prepared, 0, sizeof state->prepared);
    return state_file_open(&state->file, err);
}

bool state_open(const char *folder, struct state **state, struct error *err)
{
    struct state *opened = xmalloc(sizeof *opened);

    *opened = (struct state){.folder = xstrdup(folder),
                             .lock_path = xasprintf("%s/" STATE_LOCK_FILE, folder),
                             .lock = -1,
                             .file = {.path = xasprintf("%s/" STATE_DATABASE_FILE, folder),
                                      .schema = schema,
                                      .remedy = "free some space there, or set pipeline.state-dir",
                                      .busy_timeout_ms = STATE_BUSY_TIMEOUT_MS}};
    if (!make_ready(opened, err)) {
        state_free(opened);
        return false;
    }
    *state = opened;
    return true;
}

void state_free(struct state *state)
{
    if (!state)
        return;
    state_file_free(&state->file);
    if (state->lock >= 0)
        close(state->lock);
    free(state->lock_path);
    free(state->folder);
    free(state);
}

bool state_close_if_lost(struct state *state)
{
    bool is_lost = state->file.db && state_file_is_lost(&state->file);

    if (is_lost)
        state_file_close(&state->file);
    return is_lost;
}

static bool run(sqlite3 *db, const char *sql)
{
    return sqlite3_exec(db, sql, NULL, NULL, NULL) == SQLITE_OK;
}

static void bind_argument(sqlite3_stmt *statement, int index, char type, va_list *args)
{
    if (type == 'i') {
        sqlite3_bind_int64(statement, index, va_arg(*args, int64_t));
    } else if (type == 'd') {
        sqlite3_bind_double(statement, index, va_arg(*args, double));
    } else if (type == 't') {
        sqlite3_bind_text(statement, index, va_arg(*args, const char *), -1, SQLITE_STATIC);
    } else {
        struct span bytes = va_arg(*args, struct span);

        sqlite3_bind_blob(statement, index, bytes.data, (int)bytes.len, SQLITE_STATIC);
    }
}

static bool execute(struct state *state, enum statement which, ...)
{
    sqlite3_stmt **statement = &state->prepared[which];
    va_list args;

    if (!*statement &&
        sqlite3_prepare_v2(state->file.db, statements[which].sql, -1, statement, NULL) != SQLITE_OK)
        return false;
    va_start(args, which);
    for (int i = 0; statements[which].types[i]; i++)
        bind_argument(*statement, i + 1, statements[which].types[i], &args);
    va_end(args);
    sqlite3_step(*statement);
    return sqlite3_reset(*statement) == SQLITE_OK;
}

static bool save_activity(struct state *state, const struct engine_activity *activity)
{
    return execute(state, SAVE_ENGINE, activity->saved_at_ms, activity->lag_ms) &&
           execute(state, SAVE_RUN, activity->pid, activity->started_at_ms,
                   (int64_t)activity->is_paused, (int64_t)activity->has_finished,
                   activity->rows_per_second, activity->binlog_file,
                   (int64_t)activity->binlog_offset, activity->moved_at_ms);
}

static bool save_table(struct state *state, const struct saved_table *table)
{
    const struct table_activity *activity = &table->activity;
    struct buf map = {0};

    for (size_t i = 0; i < activity->stretch_count; i++)
        buf_printf(&map, " %d %" PRIu64, (int)activity->load_map[i].state,
                   activity->load_map[i].rows);

    bool ok = execute(state, SAVE_PROGRESS, table->database, table->name, table->progress) &&
              execute(state, SAVE_ACTIVITY, table->database, table->name, activity->rows_per_second,
                      activity->changes_per_second, activity->waiting_since_ms, buf_text(&map));

    buf_free(&map);
    return ok;
}

static bool save_lists(struct state *state, const struct saved_state *news)
{
    bool ok = run(state->file.db, "DELETE FROM jobs WHERE 1");

    for (size_t i = 0; ok && i < news->table_count; i++)
        ok = save_table(state, &news->tables[i]);
    for (size_t i = 0; ok && i < news->job_count; i++) {
        const struct job *job = &news->jobs[i];

        ok = execute(state, ADD_JOB, job->table, job->description, job->started_at_ms,
                     (int64_t)job->bytes_done, (int64_t)job->bytes_total);
    }
    for (size_t i = 0; ok && i < news->event_count; i++) {
        const struct engine_event *event = &news->events[i];

        ok = execute(state, ADD_EVENT, event->at_ms, (int64_t)event->is_warning, event->text);
    }
    return ok && (news->event_count == 0 || execute(state, DROP_EVENTS, (int64_t)KEPT_EVENTS));
}

/* Later samples are left by a clock that was set back. */
static bool save_series(struct state *state, const struct metric_series *series, int64_t step_ms,
                        int64_t span_ms)
{
    bool ok = true;

    for (size_t i = 0; ok && i < series->count; i++) {
        const struct metric_sample *sample = &series->samples[i];

        ok = execute(state, ADD_SAMPLE, step_ms, sample->at_ms,
                     (struct span){(const uint8_t *)sample->values, sizeof sample->values}) &&
             execute(state, DROP_OLD_SAMPLES, step_ms, sample->at_ms - span_ms) &&
             execute(state, DROP_LATER_SAMPLES, step_ms, sample->at_ms);
    }
    return ok;
}

static void signal_outage(const struct state *state, bool is_in_outage)
{
    struct flock byte = {
        .l_type = is_in_outage ? F_UNLCK : F_WRLCK, .l_start = STATE_HEALTHY_BYTE, .l_len = 1};

    fcntl(state->lock, F_OFD_SETLK, &byte);
}

bool state_save(struct state *state, const struct saved_state *news, bool has_all_tables,
                struct error *err)
{
    bool is_ready = make_ready(state, err);
    sqlite3 *db = state->file.db;

    signal_outage(state, news->activity.is_in_outage);
    if (!is_ready)
        return false;
    if (run(db, "BEGIN IMMEDIATE") && (!has_all_tables || run(db, FORGET_TABLES)) &&
        save_activity(state, &news->activity) && save_lists(state, news) &&
        save_series(state, &news->recent, RECENT_STEP_MS, RECENT_SPAN_MS) &&
        save_series(state, &news->history, HISTORY_STEP_MS, HISTORY_SPAN_MS) && run(db, "COMMIT")) {
        state_file_note_write(&state->file);
        return true;
    }
    state_file_fail(&state->file, err);
    run(db, "ROLLBACK");
    return false;
}
