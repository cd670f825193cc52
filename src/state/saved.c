#include "state/saved.h"

#include <errno.h>
#include <fcntl.h>
#include <sqlite3.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/buf.h"
#include "base/clock.h"

/* Gives false only if the file is there, or may be, and cannot be read. */
static bool open_if_there(const char *path, int *fd, struct error *err)
{
    *fd = open(path, O_RDONLY | O_CLOEXEC);
    return *fd >= 0 || errno == ENOENT || errno == ENOTDIR ||
           error_errno(err, "cannot read %s", path);
}

static bool probe_lock(const char *folder, off_t byte, bool *is_locked, struct error *err)
{
    struct flock probe = {.l_type = F_RDLCK, .l_start = byte, .l_len = 1};
    char *path = xasprintf("%s/" STATE_LOCK_FILE, folder);
    int fd;
    bool ok = open_if_there(path, &fd, err);

    *is_locked = fd >= 0 && fcntl(fd, F_OFD_GETLK, &probe) == 0 && probe.l_type != F_UNLCK;
    if (fd >= 0)
        close(fd);
    free(path);
    return ok;
}

bool state_is_locked(const char *folder)
{
    bool is_locked;

    probe_lock(folder, 0, &is_locked, &(struct error){0});
    return is_locked;
}

/* NULL if its tables are absent, as most are from the files of the first release. */
static sqlite3_stmt *prepare(sqlite3 *db, const char *sql)
{
    sqlite3_stmt *row = NULL;

    sqlite3_prepare_v2(db, sql, -1, &row, NULL);
    return row;
}

/* Frees the statement after its last row. */
static bool next_row(sqlite3_stmt *row)
{
    if (row && sqlite3_step(row) == SQLITE_ROW)
        return true;
    sqlite3_finalize(row);
    return false;
}

static const char *text_at(sqlite3_stmt *row, int column)
{
    const char *text = (const char *)sqlite3_column_text(row, column);

    return text ? text : "";
}

static void read_activity(sqlite3 *db, struct engine_activity *activity)
{
    for (sqlite3_stmt *row = prepare(db, "SELECT saved_at_ms, lag_ms FROM engine");
         next_row(row);) {
        activity->saved_at_ms = sqlite3_column_int64(row, 0);
        activity->lag_ms = sqlite3_column_int64(row, 1);
    }
    for (sqlite3_stmt *row = prepare(db, "SELECT pid, started_at_ms, is_paused, has_finished, "
                                         "rows_per_second, binlog_file, binlog_offset, "
                                         "moved_at_ms FROM run");
         next_row(row);) {
        activity->pid = sqlite3_column_int64(row, 0);
        activity->started_at_ms = sqlite3_column_int64(row, 1);
        activity->is_paused = sqlite3_column_int(row, 2);
        activity->has_finished = sqlite3_column_int(row, 3);
        activity->rows_per_second = sqlite3_column_int64(row, 4);
        snprintf(activity->binlog_file, sizeof activity->binlog_file, "%s", text_at(row, 5));
        activity->binlog_offset = (uint64_t)sqlite3_column_int64(row, 6);
        activity->moved_at_ms = sqlite3_column_int64(row, 7);
    }
}

/* The text has two numbers for each stretch: its state and its rows. */
static void parse_load_map(const char *text, struct table_activity *activity)
{
    for (char *end; *text; text = end) {
        unsigned long state = strtoul(text, &end, 10);
        uint64_t rows = strtoull(end, &end, 10);

        if (end == text || state > STRETCH_DONE)
            return;
        *ARRAY_PUSH(activity->load_map, activity->stretch_count) =
            (struct stretch){(enum stretch_state)state, rows};
    }
}

static void read_tables(sqlite3 *db, struct saved_state *saved)
{
    sqlite3_stmt *row =
        prepare(db, "SELECT database_name, table_name, json, rows_per_second, changes_per_second, "
                    "waiting_since_ms, load_map FROM progress LEFT JOIN activity "
                    "USING (database_name, table_name) ORDER BY 1, 2");

    if (!row)
        row = prepare(db, "SELECT database_name, table_name, json, 0, 0, 0, '' FROM progress "
                          "ORDER BY 1, 2");
    while (next_row(row)) {
        struct saved_table *table = ARRAY_PUSH(saved->tables, saved->table_count);

        table->database = xstrdup(text_at(row, 0));
        table->name = xstrdup(text_at(row, 1));
        table->progress = xstrdup(text_at(row, 2));
        table->activity.rows_per_second = sqlite3_column_double(row, 3);
        table->activity.changes_per_second = sqlite3_column_double(row, 4);
        table->activity.waiting_since_ms = sqlite3_column_int64(row, 5);
        parse_load_map(text_at(row, 6), &table->activity);
    }
}

static void read_jobs(sqlite3 *db, struct saved_state *saved)
{
    for (sqlite3_stmt *row = prepare(db, "SELECT label, description, started_at_ms, bytes_done, "
                                         "bytes_total FROM jobs ORDER BY started_at_ms");
         next_row(row);)
        *ARRAY_PUSH(saved->jobs, saved->job_count) =
            (struct job){.table = xstrdup(text_at(row, 0)),
                         .description = xstrdup(text_at(row, 1)),
                         .started_at_ms = sqlite3_column_int64(row, 2),
                         .bytes_done = (uint64_t)sqlite3_column_int64(row, 3),
                         .bytes_total = (uint64_t)sqlite3_column_int64(row, 4)};
}

static void read_events(sqlite3 *db, struct saved_state *saved)
{
    for (sqlite3_stmt *row = prepare(db, "SELECT at_ms, is_warning, text FROM events ORDER BY id");
         next_row(row);)
        *ARRAY_PUSH(saved->events, saved->event_count) =
            (struct engine_event){.at_ms = sqlite3_column_int64(row, 0),
                                  .is_warning = sqlite3_column_int(row, 1),
                                  .text = xstrdup(text_at(row, 2))};
}

static void read_series(sqlite3 *db, int64_t step_ms, int64_t span_ms,
                        const struct metric_series *earlier, struct metric_series *series)
{
    int64_t now_ms = clock_wall_ms(), after_ms = now_ms - span_ms;
    sqlite3_stmt *row = prepare(db, "SELECT at_ms, figures FROM metrics "
                                    "WHERE step_ms = ? AND at_ms > ? ORDER BY at_ms");

    for (size_t i = 0; i < earlier->count; i++) {
        if (earlier->samples[i].at_ms > after_ms && earlier->samples[i].at_ms <= now_ms) {
            *ARRAY_PUSH(series->samples, series->count) = earlier->samples[i];
            after_ms = earlier->samples[i].at_ms;
        }
    }
    if (row) {
        sqlite3_bind_int64(row, 1, step_ms);
        sqlite3_bind_int64(row, 2, after_ms);
    }
    while (next_row(row)) {
        struct metric_sample *sample = ARRAY_PUSH(series->samples, series->count);
        const void *figures = sqlite3_column_blob(row, 1);
        size_t count = MIN((size_t)sqlite3_column_bytes(row, 1) / sizeof(double), METRIC_COUNT);

        sample->at_ms = sqlite3_column_int64(row, 0);
        if (count > 0)
            memcpy(sample->values, figures, count * sizeof(double));
        for (size_t i = count; i < METRIC_COUNT; i++)
            sample->values[i] = -1;
    }
}

static void read_database(const char *path, const struct stat *info,
                          const struct saved_state *earlier, struct saved_state *saved)
{
    sqlite3 *db = NULL;
    int status = sqlite3_open_v2(path, &db, SQLITE_OPEN_READONLY | SQLITE_OPEN_NOMUTEX, NULL);

    sqlite3_busy_timeout(db, STATE_BUSY_TIMEOUT_MS);
    if (status == SQLITE_OK)
        status = sqlite3_exec(db, "BEGIN; PRAGMA schema_version", NULL, NULL, NULL);
    if (status == SQLITE_OK) {
        read_activity(db, &saved->activity);
        read_tables(db, saved);
        read_jobs(db, saved);
        read_events(db, saved);
        read_series(db, RECENT_STEP_MS, RECENT_SPAN_MS, &earlier->recent, &saved->recent);
        read_series(db, HISTORY_STEP_MS, HISTORY_SPAN_MS, &earlier->history, &saved->history);
    }
    /* An engine that froze or died while it saved shows at least when that was. */
    if (saved->activity.saved_at_ms == 0)
        saved->activity.saved_at_ms = (int64_t)info->st_mtime * 1000;
    sqlite3_close(db);
}

bool saved_state_read(const char *folder, const struct saved_state *earlier,
                      struct saved_state *saved, struct error *err)
{
    char *path = xasprintf("%s/" STATE_DATABASE_FILE, folder);
    struct stat info;

    *saved = (struct saved_state){.activity.lag_ms = -1};

    bool is_healthy = false;
    bool ok = probe_lock(folder, 0, &saved->is_running, err) &&
              probe_lock(folder, STATE_HEALTHY_BYTE, &is_healthy, err);

    saved->activity.is_in_outage = saved->is_running && !is_healthy;

    /* Closing a descriptor of ours would drop SQLite's locks, so only SQLite opens this file. */
    if (ok && stat(path, &info) == 0) {
        ok = access(path, R_OK) == 0 || error_errno(err, "cannot read %s", path);
        if (ok)
            read_database(path, &info, earlier ? earlier : &(struct saved_state){0}, saved);
    }
    free(path);
    return ok;
}

void saved_table_free(struct saved_table *table)
{
    free(table->database);
    free(table->name);
    free(table->progress);
    free(table->activity.load_map);
    *table = (struct saved_table){0};
}

void saved_state_free(struct saved_state *saved)
{
    for (size_t i = 0; i < saved->table_count; i++)
        saved_table_free(&saved->tables[i]);
    for (size_t i = 0; i < saved->job_count; i++) {
        free(saved->jobs[i].table);
        free(saved->jobs[i].description);
    }
    for (size_t i = 0; i < saved->event_count; i++)
        free(saved->events[i].text);
    free(saved->tables);
    free(saved->jobs);
    free(saved->events);
    free(saved->recent.samples);
    free(saved->history.samples);
    *saved = (struct saved_state){0};
}
