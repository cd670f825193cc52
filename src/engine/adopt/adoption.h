/* engine/adopt/adoption.h - takes over a lake table that another program wrote.
 *
 * One commit adopts a table, and its rows are exact: it waits until the replay has passed all that
 * the other writer can have seen, or until the reload has ended. Before it the table only gets a
 * tag, so a crash leaves it foreign. After it the table is ours, and is never adopted again unless
 * another job takes it.
 */
#ifndef CDCLAKE_ENGINE_ADOPT_ADOPTION_H
#define CDCLAKE_ENGINE_ADOPT_ADOPTION_H

#include "engine/session.h"

/* All of these need the session's lock. */

static inline bool table_is_being_adopted(const struct table *table)
{
    return table->planned->adoption.way != ADOPT_NOTHING && !table->has_commit;
}

/* For a table whose plan adopts it by position: attaches it, and holds its commits. */
MUST_CHECK bool adoption_begin_replay(struct session *session, struct table *table,
                                      struct error *err);
/* Lets such a table commit once its replay has come far enough. Accepts any live table. */
void adoption_end_replay(const struct session *session, struct table *table);
/* For a table with a fresh sink and a fresh definition. Gives the schema to replace its rows in,
 * which the caller frees in any case. */
MUST_CHECK bool adoption_begin_reload(struct session *session, struct table *table,
                                      struct schema *lake, struct error *err);

#endif
