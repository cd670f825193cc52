/* Requests have a database of their own, so that a sender never holds up the engine's cache. */
#include "state/requests.h"

#include <sqlite3.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "state/database.h"

#define DATABASE_FILE "requests.db"
#define BUSY_TIMEOUT_MS 5000
/* A pause whose sender was killed must not stop an engine that starts days later. */
#define SETTING_LIFE_MS (INT64_C(5) * 60 * 1000)
#define ANSWER_LIFE_MS (INT64_C(24) * 3600 * 1000)

_Static_assert(REQUEST_WAITING == 0 && REQUEST_TAKEN == 1 && REQUEST_DONE == 2 &&
                   REQUEST_FAILED == 3,
               "the statements below name the states by number");

static const char schema[] =
    "PRAGMA synchronous = OFF;"
    "PRAGMA journal_mode = TRUNCATE;"
    "CREATE TABLE IF NOT EXISTS requests (id INTEGER PRIMARY KEY AUTOINCREMENT, state INTEGER,"
    "  kind INTEGER, database_name TEXT, table_name TEXT, number INTEGER, expires_at_ms INTEGER,"
    "  answer TEXT, keys BLOB);"
    "CREATE INDEX IF NOT EXISTS requests_by_state ON requests (state, id);";

struct requests {
    struct state_file file;
    sqlite3_stmt *oldest; /* Kept, as the engine asks several times a second. */
};

static bool open_file(struct requests *requests, struct error *err)
{
    requests->oldest = NULL;
    return state_file_open(&requests->file, err) &&
           (sqlite3_prepare_v2(requests->file.db,
                               "SELECT id, kind, database_name, table_name, number, keys "
                               "FROM requests WHERE state = 0 AND "
                               "ifnull(expires_at_ms > ?, 1) ORDER BY id LIMIT 1",
                               -1, &requests->oldest, NULL) == SQLITE_OK ||
            state_file_fail(&requests->file, err));
}

bool requests_open(const char *folder, struct requests **requests, struct error *err)
{
    struct requests *opened = xcalloc(1, sizeof *opened);

    opened->file =
        (struct state_file){.path = xasprintf("%s/" DATABASE_FILE, folder),
                            .schema = schema,
                            .remedy = "run this as the engine's user, with free space there",
                            .busy_timeout_ms = BUSY_TIMEOUT_MS};
    if (!open_file(opened, err) && !(opened->file.is_damaged && open_file(opened, err))) {
        requests_free(opened);
        return false;
    }
    *requests = opened;
    return true;
}

void requests_free(struct requests *requests)
{
    if (!requests)
        return;
    state_file_free(&requests->file);
    free(requests);
}

void request_free(struct request *request)
{
    free(request->database);
    free(request->table);
    buf_free(&request->keys);
    *request = (struct request){0};
}

/* Binds the number as the first parameter. NULL if it fails, which SQLite's calls accept. */
static sqlite3_stmt *prepare(struct requests *requests, const char *sql, int64_t number)
{
    sqlite3_stmt *statement = NULL;

    sqlite3_prepare_v2(requests->file.db, sql, -1, &statement, NULL);
    if (statement)
        sqlite3_bind_int64(statement, 1, number);
    return statement;
}

static bool finish(sqlite3_stmt *statement)
{
    bool ok = statement && sqlite3_step(statement) == SQLITE_DONE;

    sqlite3_finalize(statement);
    return ok;
}

/* Whether this side is the one that moved the request on. */
static bool claim(struct requests *requests, const char *sql, int64_t id)
{
    return finish(prepare(requests, sql, id)) && sqlite3_changes(requests->file.db) == 1;
}

bool requests_send(struct requests *requests, struct request *request, struct error *err)
{
    int64_t now = clock_wall_ms();

    if (!finish(prepare(requests, "DELETE FROM requests WHERE state <> 1 AND expires_at_ms < ?",
                        now - ANSWER_LIFE_MS)))
        return state_file_fail(&requests->file, err);

    /* Ids follow the time, so that a new file does not repeat one that the engine is still serving.
     */
    sqlite3_stmt *insert = prepare(requests,
                                   "INSERT INTO requests SELECT max(ifnull(max(id), 0) + 1, ?7), "
                                   "0, ?1, ?2, ?3, ?4, ?5, NULL, ?6 "
                                   "FROM requests",
                                   request->kind);

    if (!insert)
        return state_file_fail(&requests->file, err);
    sqlite3_bind_text(insert, 2, request->database, -1, SQLITE_STATIC);
    sqlite3_bind_text(insert, 3, request->table, -1, SQLITE_STATIC);
    sqlite3_bind_int64(insert, 4, request->number);
    sqlite3_bind_int64(insert, 7, now);
    if (request->kind == REQUEST_PAUSE || request->kind == REQUEST_RESUME ||
        request->kind == REQUEST_LIMIT || request->kind == REQUEST_COMMIT)
        sqlite3_bind_int64(insert, 5, now + SETTING_LIFE_MS);

    bool is_bound = sqlite3_bind_blob64(insert, 6, request->keys.data, request->keys.len,
                                        SQLITE_STATIC) == SQLITE_OK;
    bool ok =
        (is_bound && sqlite3_step(insert) == SQLITE_DONE) || state_file_fail(&requests->file, err);

    sqlite3_finalize(insert);
    request->id = sqlite3_last_insert_rowid(requests->file.db);
    return ok;
}

static void replace_bytes(struct buf *to, sqlite3_stmt *row, int column)
{
    const void *bytes = sqlite3_column_blob(row, column);

    to->len = 0;
    buf_append(to, bytes, (size_t)sqlite3_column_bytes(row, column));
}

bool requests_look_up(struct requests *requests, int64_t id, enum request_state *state,
                      struct buf *answer, struct error *err)
{
    sqlite3_stmt *row = prepare(requests, "SELECT state, answer FROM requests WHERE id = ?", id);
    int status = state_file_has_moved(&requests->file) ? SQLITE_DONE
                 : row                                 ? sqlite3_step(row)
                                                       : SQLITE_ERROR;

    if (status == SQLITE_ROW) {
        *state = (enum request_state)MIN((unsigned)sqlite3_column_int(row, 0), REQUEST_FAILED);
        if (*state >= REQUEST_DONE)
            replace_bytes(answer, row, 1);
    } else if (status == SQLITE_DONE) {
        error_format(err, ERROR_FAILED, "the request is gone from %s; send it again",
                     requests->file.path);
    } else {
        state_file_fail(&requests->file, err);
    }
    sqlite3_finalize(row);
    return status == SQLITE_ROW;
}

bool requests_withdraw(struct requests *requests, int64_t id)
{
    return claim(requests,
                 "UPDATE requests SET state = 3, answer = 'withdrawn', keys = NULL, "
                 "expires_at_ms = strftime('%s', 'now') * 1000 WHERE id = ? AND state = 0",
                 id);
}

static char *copy_text(sqlite3_stmt *row, int column)
{
    const char *text = (const char *)sqlite3_column_text(row, column);

    return text ? xstrdup(text) : NULL;
}

bool requests_take(struct requests *requests, struct request *request)
{
    *request = (struct request){0};
    if ((state_file_is_lost(&requests->file) || !requests->oldest) &&
        !open_file(requests, &(struct error){0}))
        return false;

    sqlite3_stmt *row = requests->oldest;

    sqlite3_bind_int64(row, 1, clock_wall_ms());

    bool found = sqlite3_step(row) == SQLITE_ROW;

    if (found) {
        request->id = sqlite3_column_int64(row, 0);
        request->kind = (enum request_kind)sqlite3_column_int(row, 1);
        request->database = copy_text(row, 2);
        request->table = copy_text(row, 3);
        request->number = sqlite3_column_int64(row, 4);
        replace_bytes(&request->keys, row, 5);
    }
    sqlite3_reset(row);
    found = found && claim(requests, "UPDATE requests SET state = 1 WHERE id = ? AND state = 0",
                           request->id);
    if (found && request->kind > REQUEST_COMMIT) {
        requests_answer(requests, request->id, false,
                        "the running engine does not know this request; upgrade it");
        found = false;
    }
    if (!found)
        request_free(request);
    return found;
}

void requests_answer(struct requests *requests, int64_t id, bool is_done, const char *answer)
{
    sqlite3_stmt *update = prepare(requests,
                                   "UPDATE requests SET state = ?2, answer = ?3, keys = NULL, "
                                   "expires_at_ms = ?4 WHERE id = ?1",
                                   id);

    if (update) {
        sqlite3_bind_int(update, 2, is_done ? REQUEST_DONE : REQUEST_FAILED);
        sqlite3_bind_text(update, 3, answer, -1, SQLITE_STATIC);
        sqlite3_bind_int64(update, 4, clock_wall_ms());
    }
    if (!finish(update))
        log_warning("cannot answer a request in %s: %s", requests->file.path,
                    sqlite3_errmsg(requests->file.db));
}

void requests_put_back(struct requests *requests)
{
    if (!finish(prepare(requests, "UPDATE requests SET state = 0 WHERE state = ?", REQUEST_TAKEN)))
        log_warning("cannot take up the unanswered requests in %s: %s", requests->file.path,
                    sqlite3_errmsg(requests->file.db));
}
