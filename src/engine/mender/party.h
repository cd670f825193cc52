/* engine/mender/party.h - the tables of one round, kept from changing under it.
 *
 * All of these need the session's lock.
 */
#ifndef CDCLAKE_ENGINE_MENDER_PARTY_H
#define CDCLAKE_ENGINE_MENDER_PARTY_H

#include "engine/mender/doubts.h"
#include "engine/table.h"

enum {
    CUT_LOW,
    CUT_HIGH
};

struct member {
    struct subject subject;
    struct table *table; /* Only while the party is whole, or is counted among its readers. */
    struct doubts *doubts;
    struct cut cuts[2];
    enum session_phase phase; /* At the low one. */
    size_t window;            /* The page between them. */
    bool is_ahead;            /* It has doubts. */
    bool wants_commit;
};

/* Starts as {0}, but for the session. */
struct party {
    struct session *session;
    struct family *family;
    struct member *members;
    size_t count;
};

/* Lists the table, and the live ones that it is tied to by deletes that pass through a table. The
 * caller frees the list. */
struct table **party_list(struct session *session, struct table *table, size_t *count);
/* Has each table hold its changes back until party_leave. */
void party_join(struct party *party, struct table **tables, size_t count,
                const struct workshop *workshop);
/* Whether its work is still wanted. */
bool party_is_whole(const struct party *party);
/* Whether all that loaders have read for its tables is with their lanes. */
bool party_loads_are_still(const struct party *party);
void party_cut(struct party *party, size_t which);
/* Gives each subject the pages before the last. */
void party_brief_subjects(struct party *party);
/* Has the lanes apply what the round has read, and commit. */
void party_commit(struct party *party);
void party_leave(struct party *party);

#endif
