/* engine/mender/round.h - mends some tables from one snapshot of the source, and commits them.
 *
 * No server tells where a snapshot lies in its binlog, only that it is between two cuts: a low one
 * that was visible before it began, and a high one at the binlog's end once it had. Keys that were
 * in doubt at the low cut are read from it.
 *
 * If no doubt arose between the cuts, the changes there are whole. Laid over the rows read, they
 * give the table as it was at the high cut.
 *
 * Otherwise every key that was touched there is read too, which gives the table as it was in the
 * snapshot. That is committed with the low position, as being ahead of it, and what lies between
 * the cuts stays held for the next round. So each round ends in an exact commit, however busy the
 * keys are.
 */
#ifndef CDCLAKE_ENGINE_MENDER_ROUND_H
#define CDCLAKE_ENGINE_MENDER_ROUND_H

#include "engine/session.h"
#include "mysql/interrupter.h"

/* Both need the session's lock, and release it meanwhile. */

/* Connects, and waits for the stream to catch up: a round cannot end before it has. */
MUST_CHECK bool round_prepare(struct session *session, struct interrupter *link, int failures,
                              struct error *err);
/* Takes the tables that party_list gave one step on: a round, or a search that must come before it.
 * What is wrong with one table has it reloaded.
 * A round that is called off, as by DDL, changes nothing and is no failure. */
MUST_CHECK bool round_run(struct session *session, struct interrupter *link, struct table **tables,
                          size_t count, struct error *err);

#endif
