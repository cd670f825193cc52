/* engine/mender/mender.h - reads rows again from the source, where the binlog tells too little of
 * them.
 *
 * A partial row image, a foreign-key cascade or an operator's request puts a table in doubt
 * (mender/doubts.h). When it next wants to commit, the mender's thread reads the rows and commits
 * for it (mender/round.h). All but mender_stop need the session's lock.
 */
#ifndef CDCLAKE_ENGINE_MENDER_MENDER_H
#define CDCLAKE_ENGINE_MENDER_MENDER_H

#include "engine/session.h"

struct mender;

struct mender *mender_start(struct session *session);
/* After the session has closed. Gives false, and frees nothing, if its thread is stuck. */
bool mender_stop(struct mender *mender, int64_t patience_ms);
bool mender_may_work(const struct session *session);
/* For a session that is about to end: has each table in doubt mended once more, and gives whether
 * all have been. Doubts that arise after that are left to the next run. */
bool mender_finish(struct session *session);

/* These are for live tables. */

/* For a row event that lacks values. Fails if it lacks even the keys. */
MUST_CHECK bool mender_take_partial_rows(struct session *session, struct table *table,
                                         const struct rows_event *event, struct error *err);
/* Takes keys as engine/control/reread_keys.h has them. */
MUST_CHECK bool mender_take_request(struct session *session, struct table *table, struct span keys,
                                    struct error *err);
/* Gives true if the table is in doubt, and then makes the commit that it wants, soon. */
bool mender_takes_commit(struct session *session, struct table *table);
/* Once the table is attached to its sink, or has another definition. It may ask for a reload. */
void mender_attach(struct session *session, struct table *table);
/* In place of the commit before a table in doubt is reshaped. Fails if the sink needs one. */
MUST_CHECK bool mender_prepare_reshaping(struct session *session, struct table *table,
                                         struct error *err);

/* These are for any table. */

bool mender_holds_loads(const struct table *table);
/* Whether the end of a load, or a request's keys, wait for a commit. */
bool mender_owes_commit(const struct table *table);
/* Has a round that has the table end as soon as it can. */
void mender_let_go(struct table *table);
/* For a table whose rows are replaced, or followed no further. */
void mender_forget(struct session *session, struct table *table);

#endif
