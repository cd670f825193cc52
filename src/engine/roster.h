/* engine/roster.h - the session's tables, which come and go as the source's do.
 *
 * All of these need the session's lock. A table stays where it is until the lock is released.
 */
#ifndef CDCLAKE_ENGINE_ROSTER_H
#define CDCLAKE_ENGINE_ROSTER_H

#include "engine/session.h"

/* Takes the plan's tables, and sets the session's position to the oldest of theirs. */
void roster_start(struct session *session);
/* Once the other threads have ended. */
void roster_free(struct session *session);

size_t roster_count(const struct session *session, enum table_state state);
bool roster_same_name(const struct session *session, const char *a, const char *b);
struct table *roster_find(const struct session *session, const char *database, const char *name);
/* For a name that has just come into being: its table is loaded afresh if the pipeline wants it.
 * One that is new to the session is first left alone for so long, in case it goes again. */
void roster_welcome(struct session *session, const char *database, const char *name,
                    const char *why, int64_t grace_ms);
/* Cuts that time short, to at most so long from now. */
void roster_hasten(struct session *session, struct table *table, int64_t grace_ms);
/* Whether the lake has nothing of it, and nothing has been read for it. */
bool roster_is_newcomer(const struct table *table);
/* For a table that turns out to be another's shadow: it leaves the session, and the lake. */
void roster_expel(struct session *session, struct table *table);
/* Takes each table's next step, where no loader is in the way any more. */
void roster_tend(struct session *session);

#endif
