/* engine/router.h - hands each committed transaction's rows to the tables that have yet to see
 * them, and blocks the tables that it changes in ways that we cannot follow. */
#ifndef CDCLAKE_ENGINE_ROUTER_H
#define CDCLAKE_ENGINE_ROUTER_H

#include "engine/session.h"

struct router;

struct router *router_new(struct session *session);
void router_free(struct router *router);
/* The assembler's find_table, with the router as its context. Needs no lock. */
void *router_find_table(void *context, const char *database, const char *name);
/* Needs the session's lock, and moves its position past the transaction. */
MUST_CHECK bool router_apply(struct router *router, const struct transaction *transaction,
                             struct error *err);

#endif
