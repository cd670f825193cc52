#include "state/state.h"

#include <errno.h>
#include <fcntl.h>
#include <sqlite3.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/files.h"

#define LOCK_FILE "engine.lock"
#define DATABASE_FILE "state.db"
#define BUSY_TIMEOUT_MS 2000

/* Without a write-ahead log, a reader needs no right to write in the folder. */
static const char schema[] =
    "PRAGMA synchronous = OFF;"
    "PRAGMA journal_mode = TRUNCATE;"
    "BEGIN;"
    "PRAGMA user_version = 1;"
    "CREATE TABLE IF NOT EXISTS engine (id INTEGER PRIMARY KEY, saved_at_ms, lag_ms);"
    "CREATE TABLE IF NOT EXISTS progress (database_name TEXT, table_name TEXT, json TEXT,"
    "  PRIMARY KEY (database_name, table_name));"
    "DELETE FROM engine;"
    "DELETE FROM progress;"
    "COMMIT;";

struct state {
    int lock;
    char *path;
    sqlite3 *db;
};

static int open_lock(const char *folder, int flags)
{
    char *path = xasprintf("%s/" LOCK_FILE, folder);
    int fd = open(path, flags | O_CLOEXEC, 0666);

    free(path);
    return fd;
}

static bool take_lock(struct state *state, const char *folder, struct error *err)
{
    struct flock whole = {.l_type = F_WRLCK};

    state->lock = open_lock(folder, O_RDWR | O_CREAT);
    if (state->lock < 0)
        return error_errno(err, "cannot write in the state folder %s", folder);
    if (fcntl(state->lock, F_OFD_SETLK, &whole) == 0)
        return true;
    if (errno != EAGAIN && errno != EACCES)
        return error_errno(err, "cannot lock the state folder %s", folder);
    return error_set(
        err, ERROR_FAILED,
        "this pipeline is already running (state folder %s); stop that engine, or give "
        "a different pipeline its own pipeline.name or state-dir",
        folder);
}

static int open_database(struct state *state)
{
    int status = sqlite3_open(state->path, &state->db);

    sqlite3_busy_timeout(state->db, BUSY_TIMEOUT_MS);
    return status == SQLITE_OK ? sqlite3_exec(state->db, schema, NULL, NULL, NULL) : status;
}

static bool fail(const struct state *state, struct error *err)
{
    return error_set(err, ERROR_FAILED,
                     "cannot write %s: %s; free some space there, or set pipeline.state-dir",
                     state->path, sqlite3_errmsg(state->db));
}

bool state_open(const char *folder, struct state **state, struct error *err)
{
    struct state *opened = xcalloc(1, sizeof *opened);

    opened->lock = -1;
    opened->path = xasprintf("%s/" DATABASE_FILE, folder);

    bool ok = files_make_folder(folder, err) && take_lock(opened, folder, err);
    int status = ok ? open_database(opened) : SQLITE_OK;

    if (status == SQLITE_CORRUPT || status == SQLITE_NOTADB) {
        sqlite3_close(opened->db);
        unlink(opened->path);
        status = open_database(opened);
    }
    if (ok && status != SQLITE_OK)
        ok = fail(opened, err);
    if (ok)
        *state = opened;
    else
        state_free(opened);
    return ok;
}

void state_free(struct state *state)
{
    if (!state)
        return;
    sqlite3_close(state->db);
    if (state->lock >= 0)
        close(state->lock);
    free(state->path);
    free(state);
}

static bool run(sqlite3 *db, const char *sql)
{
    return sqlite3_exec(db, sql, NULL, NULL, NULL) == SQLITE_OK;
}

static bool save_tables(sqlite3 *db, const struct state_snapshot *snapshot)
{
    sqlite3_stmt *insert = NULL;
    bool ok = sqlite3_prepare_v2(db, "REPLACE INTO progress VALUES (?, ?, ?)", -1, &insert, NULL) ==
              SQLITE_OK;

    for (size_t i = 0; ok && i < snapshot->tables.count; i++) {
        sqlite3_bind_text(insert, 1, snapshot->databases.items[i], -1, SQLITE_STATIC);
        sqlite3_bind_text(insert, 2, snapshot->tables.items[i], -1, SQLITE_STATIC);
        sqlite3_bind_text(insert, 3, snapshot->progress.items[i], -1, SQLITE_STATIC);
        ok = sqlite3_step(insert) == SQLITE_DONE;
        sqlite3_reset(insert);
    }
    sqlite3_finalize(insert);
    return ok && run(db, "DELETE FROM progress WHERE json = ''");
}

bool state_save(struct state *state, const struct state_snapshot *snapshot, struct error *err)
{
    char *figures = xasprintf("REPLACE INTO engine VALUES (1, %lld, %lld)",
                              (long long)snapshot->saved_at_ms, (long long)snapshot->lag_ms);
    bool ok = (run(state->db, "BEGIN IMMEDIATE") && run(state->db, figures) &&
               save_tables(state->db, snapshot) && run(state->db, "COMMIT")) ||
              fail(state, err);

    if (!ok)
        run(state->db, "ROLLBACK");
    free(figures);
    return ok;
}

bool state_is_locked(const char *folder)
{
    struct flock probe = {.l_type = F_RDLCK};
    int fd = open_lock(folder, O_RDONLY);
    bool locked = fd >= 0 && fcntl(fd, F_OFD_GETLK, &probe) == 0 && probe.l_type != F_UNLCK;

    if (fd >= 0)
        close(fd);
    return locked;
}

static const char *text_at(sqlite3_stmt *row, int column)
{
    const char *text = (const char *)sqlite3_column_text(row, column);

    return text ? text : "";
}

void state_read(const char *folder, struct state_snapshot *snapshot)
{
    char *path = xasprintf("%s/" DATABASE_FILE, folder);
    sqlite3 *db = NULL;
    sqlite3_stmt *row = NULL;

    *snapshot = (struct state_snapshot){.running = state_is_locked(folder), .lag_ms = -1};
    if (sqlite3_open_v2(path, &db, SQLITE_OPEN_READONLY, NULL) == SQLITE_OK) {
        sqlite3_busy_timeout(db, BUSY_TIMEOUT_MS);
        sqlite3_prepare_v2(db,
                           "SELECT saved_at_ms, lag_ms, database_name, table_name, json "
                           "FROM engine, progress",
                           -1, &row, NULL);
    }
    while (row && sqlite3_step(row) == SQLITE_ROW) {
        snapshot->saved_at_ms = sqlite3_column_int64(row, 0);
        snapshot->lag_ms = sqlite3_column_int64(row, 1);
        state_snapshot_add(snapshot, text_at(row, 2), text_at(row, 3), text_at(row, 4));
    }
    sqlite3_finalize(row);
    sqlite3_close(db);
    free(path);
}

void state_snapshot_add(struct state_snapshot *snapshot, const char *database, const char *table,
                        const char *progress)
{
    strings_add(&snapshot->databases, database);
    strings_add(&snapshot->tables, table);
    strings_add(&snapshot->progress, progress);
}

void state_snapshot_free(struct state_snapshot *snapshot)
{
    strings_free(&snapshot->databases);
    strings_free(&snapshot->tables);
    strings_free(&snapshot->progress);
}
