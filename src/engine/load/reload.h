/* engine/load/reload.h - loads a table afresh beside its lake table, and swaps the two in one
 * commit.
 *
 * From the cause to the swap, the lake keeps the table's last exact commit. A loader probes the
 * table, and the load begins once the stream has passed that moment with no DDL on it. A reload
 * that is cut short begins again. New tables come into a session by the same steps.
 *
 * All of these need the session's lock, and none releases it.
 */
#ifndef CDCLAKE_ENGINE_LOAD_RELOAD_H
#define CDCLAKE_ENGINE_LOAD_RELOAD_H

#include "engine/session.h"

enum reload_urgency {
    RELOAD_AT_ONCE,
    RELOAD_PACED, /* The cause costs the source little and may recur, so repeats wait ever longer.
                   */
};

/* In any state, and also in the middle of a transaction. A `why` may end in " (at PLACE)". */
void table_ask_reload(struct session *session, struct table *table, const char *why,
                      enum reload_urgency urgency);
/* The same for a cause in the transaction in hand. */
void table_ask_reload_at(struct session *session, struct table *table, const char *cause,
                         const struct place *place, enum reload_urgency urgency);
/* For a table whose plan has a reason to reload. */
void reload_resume(struct session *session, struct table *table);

/* As table_fail, for a load. If that was a reload, the lake is told of the block too. */
void reload_fail(struct session *session, struct table *table, struct error *err);

/* These need a table with no readers. */

/* Begins the load, or finds the table gone. */
void reload_begin(struct session *session, struct table *table, struct table_probe *probe);
/* Before the commit that ends a load of any kind. */
void reload_finish(struct table *table);
/* Tells the lake table that it is blocked, and changes nothing else. */
void reload_store_standing(struct session *session, struct table *table);
/* Gives the table a sink with nothing uncommitted, and no shape. */
MUST_CHECK bool reload_reopen_sink(struct session *session, struct table *table, struct error *err);

#endif
