#include "state/database.h"

#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/files.h"

#define CHECK_INTERVAL_MS 60000

/* Our statements are right, so a plain error means that the schema is not. */
static bool means_damage(sqlite3 *db, int status)
{
    return status == SQLITE_CORRUPT || status == SQLITE_NOTADB || status == SQLITE_ERROR ||
           (status == SQLITE_READONLY && sqlite3_db_readonly(db, "main") == 0 &&
            sqlite3_extended_errcode(db) == SQLITE_READONLY);
}

bool state_file_fail(struct state_file *file, struct error *err)
{
    int status = sqlite3_errcode(file->db);

    file->is_damaged |= means_damage(file->db, status);
    return error_outage(
        err, status == SQLITE_FULL || status == SQLITE_IOERR ? OUTAGE_DISK : OUTAGE_NONE,
        "cannot write %s: %s; %s", file->path, sqlite3_errmsg(file->db), file->remedy);
}

static int note_verdict(void *context, int count, char **values, char **names)
{
    struct state_file *file = context;

    (void)count;
    (void)names;
    file->is_damaged |= !values[0] || strcmp(values[0], "ok") != 0;
    return 0;
}

/* A column whose name was damaged passes SQLite's check and takes our writes, but hides from
 * readers. */
static int note_definition(void *context, int count, char **values, char **names)
{
    struct state_file *file = context;

    (void)count;
    (void)names;
    file->is_damaged |= values[0] && !strstr(file->schema, values[0]);
    return 0;
}

/* On a connection of its own, since an open one would go by its cache. */
static void check(struct state_file *file)
{
    sqlite3 *db;
    int status = sqlite3_open_v2(file->path, &db, SQLITE_OPEN_READWRITE, NULL);

    sqlite3_busy_timeout(db, file->busy_timeout_ms);
    if (status == SQLITE_OK)
        status = sqlite3_exec(db, "PRAGMA integrity_check(1)", note_verdict, file, NULL);
    if (status == SQLITE_OK)
        status = sqlite3_exec(db,
                              "SELECT substr(sql, length('CREATE TABLE ')) FROM sqlite_master "
                              "WHERE name <> 'sqlite_sequence'",
                              note_definition, file, NULL);
    file->is_damaged |= means_damage(db, status);
    file->check_at_ms = clock_steady_ms() + CHECK_INTERVAL_MS;
    sqlite3_close(db);
}

void state_file_close(struct state_file *file)
{
    for (sqlite3_stmt *open; file->db && (open = sqlite3_next_stmt(file->db, NULL));)
        sqlite3_finalize(open);
    sqlite3_close(file->db);
    file->db = NULL;
}

static bool try_open(struct state_file *file, struct error *err)
{
    if (file->is_damaged && !state_file_has_moved(file))
        unlink(file->path);
    state_file_close(file);
    file->is_damaged = false;

    bool ok = sqlite3_open(file->path, &file->db) == SQLITE_OK;

    stat(file->path, &file->seen);
    sqlite3_busy_timeout(file->db, file->busy_timeout_ms);
    if (ok)
        check(file);
    return (ok && !file->is_damaged &&
            sqlite3_exec(file->db, file->schema, NULL, NULL, NULL) == SQLITE_OK) ||
           state_file_fail(file, err);
}

bool state_file_open(struct state_file *file, struct error *err)
{
    char *folder = files_parent(file->path);
    bool ok = files_make_folder(folder, err) &&
              (try_open(file, err) || (file->is_damaged && try_open(file, err)));

    if (!ok)
        state_file_close(file);
    free(folder);
    return ok;
}

void state_file_free(struct state_file *file)
{
    state_file_close(file);
    free(file->path);
}

static bool look(const struct state_file *file, struct stat *now)
{
    return stat(file->path, now) == 0 && now->st_ino == file->seen.st_ino &&
           now->st_dev == file->seen.st_dev;
}

bool state_file_has_moved(const struct state_file *file)
{
    return !look(file, &(struct stat){0});
}

bool state_file_is_lost(struct state_file *file)
{
    struct stat now;

    if (!file->db || !look(file, &now) || now.st_size == 0)
        return true;
    if (memcmp(&now.st_mtim, &file->seen.st_mtim, sizeof now.st_mtim) != 0 ||
        now.st_size != file->seen.st_size || clock_steady_ms() >= file->check_at_ms)
        check(file);
    file->seen = now;
    return file->is_damaged;
}

void state_file_note_write(struct state_file *file)
{
    struct stat now;

    if (look(file, &now))
        file->seen = now;
}
