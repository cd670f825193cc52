/* engine/merge/owner_index.h - keys' owners, and the rows that wait for a key, in a temporary file.
 */
#ifndef CDCLAKE_ENGINE_MERGE_OWNER_INDEX_H
#define CDCLAKE_ENGINE_MERGE_OWNER_INDEX_H

#include <sqlite3.h>

#include "base/buf.h"
#include "base/error.h"

enum owner_query {
    CLAIM,
    SEIZE,
    RELEASE,
    FIND_OWNER,
    WAIT,
    WITHDRAW,
    OUTRUN,
    FORGET,
    PURGE_REMOVED,
    LIST_HEIRS,
    FIND_CONTEST,
    FIND_CHALLENGER,
    PURGE_OWNED,
    LIST_WAITING,
    CLEAR,
    QUERY_COUNT,
};

struct holding {
    struct span key;
    struct span shard;
    struct span row;
    int64_t turn;
    int64_t since_ms;
};

/* Starts as {0}. */
struct owner_index {
    const char *folder; /* Borrowed. */
    sqlite3 *database;
    sqlite3_stmt *statements[QUERY_COUNT];
    int failure; /* SQLite's first. No statement runs after it. */
};

/* The caller frees it even if this fails. */
MUST_CHECK bool owner_index_open(struct owner_index *index, const char *folder, struct error *err);
void owner_index_free(struct owner_index *index);
/* That no query has failed so far. */
MUST_CHECK bool owner_index_check(const struct owner_index *index, struct error *err);

/* Gives whether it changed a row. */
bool owner_index_run(struct owner_index *index, enum owner_query query, struct holding given);
/* These two give whether there is a result, which lasts until the query is used again. With no
 * place for it, the query ends. */
bool owner_index_ask(struct owner_index *index, enum owner_query query, struct holding given,
                     struct holding *found);
bool owner_index_next(struct owner_index *index, enum owner_query query, struct holding *found);

#endif
