/* state/requests.h - what operators ask of the running engine, through its state folder. */
#ifndef CDCLAKE_STATE_REQUESTS_H
#define CDCLAKE_STATE_REQUESTS_H

#include "base/buf.h"
#include "base/error.h"

struct requests;

enum request_kind {
    REQUEST_PAUSE, /* Commits, then reads nothing from the source until resumed or restarted. */
    REQUEST_RESUME,
    REQUEST_LIMIT, /* `number` is the load's rows per second; 0 for no limit. */
    REQUEST_COMPACT,
    REQUEST_RESYNC,
    REQUEST_REREAD, /* `keys` is as engine/control/reread_keys.h writes it. */
    REQUEST_COMMIT, /* Of one table, now, at the stream's position, even if it has no changes. */
};

/* Starts as {0}. */
struct request {
    int64_t id;
    enum request_kind kind;
    char *database; /* NULL for the whole pipeline, like the table. */
    char *table;
    int64_t number;
    struct buf keys;
};

enum request_state {
    REQUEST_WAITING,
    REQUEST_TAKEN,
    REQUEST_DONE, /* What it asked for is committed. */
    REQUEST_FAILED,
};

/* For either side. One thread at a time. */
MUST_CHECK bool requests_open(const char *folder, struct requests **requests, struct error *err);
void requests_free(struct requests *requests);
void request_free(struct request *request);

/* Sets the request's id. */
MUST_CHECK bool requests_send(struct requests *requests, struct request *request,
                              struct error *err);
/* Replaces `answer` with the engine's, if it has given one. */
MUST_CHECK bool requests_look_up(struct requests *requests, int64_t id, enum request_state *state,
                                 struct buf *answer, struct error *err);
/* Fails the request, unless the engine has taken it. Gives whether it did. */
bool requests_withdraw(struct requests *requests, int64_t id);

/* The engine's side. Takes the oldest that waits; cheap when none does. The caller frees
 * it. A pause, resume, limit or commit that has waited for minutes is never given. */
bool requests_take(struct requests *requests, struct request *request);
void requests_answer(struct requests *requests, int64_t id, bool is_done, const char *answer);
/* Makes those that were taken and never answered wait again, as after a restart. */
void requests_put_back(struct requests *requests);

#endif
