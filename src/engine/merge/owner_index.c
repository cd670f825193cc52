#include "engine/merge/owner_index.h"

#include "base/files.h"
#include "state/scratch.h"

/* A waiting row is NULL once it is removed, so that an update keeps its `since`, which is 0
 * until it is stored. Its turn is 0 unless it was written, in this commit, after the owner's. */
#define TABLES                                                                                     \
    "CREATE TABLE owners (key BLOB PRIMARY KEY, shard BLOB) WITHOUT ROWID;"                        \
    "CREATE TABLE waiting (key BLOB, shard BLOB, row BLOB, turn INT, since INT,"                   \
    " PRIMARY KEY (key, shard)) WITHOUT ROWID"
#define OWNER "(SELECT shard FROM owners WHERE owners.key = waiting.key)"
#define LATEST "SELECT key, shard, row, max(turn), since FROM waiting "

/* Parameters and results both come in the order of struct holding. */
static const char *const queries[QUERY_COUNT] = {
    [CLAIM] = "INSERT INTO owners VALUES (?1, ?2)"
              " ON CONFLICT (key) DO UPDATE SET shard = ?2 WHERE shard = ?2",
    [SEIZE] = "REPLACE INTO owners VALUES (?1, ?2)",
    [RELEASE] = "DELETE FROM owners WHERE key = ?1 AND shard = ?2",
    [FIND_OWNER] = "SELECT key, shard FROM owners WHERE key = ?1",
    [WAIT] = "INSERT INTO waiting VALUES (?1, ?2, ?3, ?4, ?5)"
             " ON CONFLICT (key, shard) DO UPDATE SET row = ?3, turn = ?4",
    [WITHDRAW] = "UPDATE waiting SET row = NULL WHERE key = ?1 AND shard = ?2",
    [OUTRUN] = "UPDATE waiting SET turn = 0, row = CASE WHEN shard != ?2 THEN row END"
               " WHERE key = ?1",
    [FORGET] = "UPDATE waiting SET row = NULL WHERE shard = ?2",
    [PURGE_REMOVED] = "DELETE FROM waiting WHERE row IS NULL",
    [LIST_HEIRS] = LATEST "GROUP BY key HAVING " OWNER " IS NULL",
    [FIND_CONTEST] = LATEST "WHERE turn > 0 GROUP BY key HAVING shard != " OWNER,
    [FIND_CHALLENGER] = LATEST "WHERE key = ?1 AND turn > 0 GROUP BY key HAVING shard != ?2",
    [PURGE_OWNED] = "DELETE FROM waiting WHERE shard = " OWNER,
    [LIST_WAITING] = "SELECT key, shard, row, turn, since FROM waiting",
    [CLEAR] = "DELETE FROM waiting",
};

bool owner_index_check(const struct owner_index *index, struct error *err)
{
    return scratch_check(index->failure, "the index of its keys", index->folder, err);
}

static struct span result_span(sqlite3_stmt *statement, int column)
{
    const uint8_t *data = sqlite3_column_blob(statement, column);

    return (struct span){data, (size_t)sqlite3_column_bytes(statement, column)};
}

bool owner_index_next(struct owner_index *index, enum owner_query query, struct holding *found)
{
    sqlite3_stmt *statement = index->statements[query];
    int code = index->failure ? index->failure : sqlite3_step(statement);

    if (code == SQLITE_ROW && found)
        *found = (struct holding){result_span(statement, 0), result_span(statement, 1),
                                  result_span(statement, 2), sqlite3_column_int64(statement, 3),
                                  sqlite3_column_int64(statement, 4)};
    else
        sqlite3_reset(statement);
    if (code != SQLITE_ROW && code != SQLITE_DONE)
        index->failure = code;
    return code == SQLITE_ROW;
}

bool owner_index_ask(struct owner_index *index, enum owner_query query, struct holding given,
                     struct holding *found)
{
    sqlite3_stmt *statement = index->statements[query];
    const struct span spans[] = {given.key, given.shard, given.row};
    int count = sqlite3_bind_parameter_count(statement);

    sqlite3_reset(statement);
    for (int i = 0; i < MIN(count, (int)COUNT_OF(spans)); i++) {
        int code =
            sqlite3_bind_blob64(statement, i + 1, spans[i].data, spans[i].len, SQLITE_STATIC);

        index->failure = index->failure ? index->failure : code;
    }
    if (query == WAIT) {
        sqlite3_bind_int64(statement, 4, given.turn);
        sqlite3_bind_int64(statement, 5, given.since_ms);
    }
    return owner_index_next(index, query, found);
}

bool owner_index_run(struct owner_index *index, enum owner_query query, struct holding given)
{
    owner_index_ask(index, query, given, NULL);
    return sqlite3_changes(index->database) > 0;
}

bool owner_index_open(struct owner_index *index, const char *folder, struct error *err)
{
    index->folder = folder;
    if (!files_make_folder(folder, err))
        return false;

    int code = scratch_open(folder, TABLES, &index->database);

    for (size_t i = 0; code == SQLITE_OK && i < QUERY_COUNT; i++)
        code = sqlite3_prepare_v2(index->database, queries[i], -1, &index->statements[i], NULL);
    index->failure = code;
    return owner_index_check(index, err);
}

void owner_index_free(struct owner_index *index)
{
    for (size_t i = 0; i < QUERY_COUNT; i++)
        sqlite3_finalize(index->statements[i]);
    sqlite3_close(index->database);
}
