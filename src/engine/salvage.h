/* engine/salvage.h - what the engine does between two sessions about a damaged lake table.
 *
 * Most damage blocks its table at once, and a resync replaces the rows in one commit. Two cases
 * need more. Damage that is found too late, as after the shards of a merged table have committed,
 * ends the session, and the next begins with those tables blocked. And where a resync itself meets
 * damage, the lake table is set aside, so that the next session loads a new one.
 */
#ifndef CDCLAKE_ENGINE_SALVAGE_H
#define CDCLAKE_ENGINE_SALVAGE_H

#include "engine/session.h"

/* Starts as {0}. */
struct salvage {
    struct error *fatal; /* The damage that has ended sessions. */
    size_t fatal_count;
    struct destination pending; /* The lake table to set aside, if any. */
    int64_t *tried_requests;
    size_t tried_count;
};

void salvage_free(struct salvage *salvage);

/* For an error of this table that ends a session: says where the damage lies, if it is any. */
void salvage_locate(const struct pipeline *pipeline, const struct planned_table *table,
                    struct error *err);
/* Whether the error that ended a session is damage that the next one need not meet. */
bool salvage_can_help(const struct salvage *salvage, const struct error *err);
void salvage_note_failure(struct salvage *salvage, const struct error *err);
void salvage_block_tables(const struct salvage *salvage, const struct pipeline *pipeline,
                          struct plan *plan);
/* Sets the pending table aside, and logs how that went. */
void salvage_carry_out(struct salvage *salvage, const struct pipeline *pipeline);

/* These two need the session's lock. */

/* Whether a reload would only end the session again. */
bool salvage_is_only_way(const struct session *session, const struct table *table);
/* For a table that a resync has left blocked. Gives whether the next session takes the request up.
 */
bool salvage_ask(struct session *session, const struct table *table, int64_t request_id);

#endif
