/* engine/stream/router.h - hands each committed transaction to the tables that have yet to see it,
 * and has those reloaded that it changes in ways that the binlog does not show. */
#ifndef CDCLAKE_ENGINE_STREAM_ROUTER_H
#define CDCLAKE_ENGINE_STREAM_ROUTER_H

#include "engine/stream/routes.h"

struct router;

/* Borrows the routes. */
struct router *router_new(struct session *session, struct routes *routes);
void router_free(struct router *router);
/* Needs the session's lock, and moves its position past the transaction. After an ERROR_TRANSIENT
 * the same transaction may be applied again. */
MUST_CHECK bool router_apply(struct router *router, const struct transaction *transaction,
                             struct error *err);

#endif
