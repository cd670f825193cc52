/* engine/table.h - moves one table's changes into commits, or blocks it.
 *
 * All of these need the session's lock.
 */
#ifndef CDCLAKE_ENGINE_TABLE_H
#define CDCLAKE_ENGINE_TABLE_H

#include "engine/session.h"

/* Starts as {0}, and stays so if the table may not commit. */
struct cut {
    struct position position;
    char *progress;
    char *dossier;
};

/* Whether the table has yet to see this step. One that is not tracked sees all. */
static inline bool table_is_due(const struct table *table, const struct step *step)
{
    return !table->planned->is_tracked || !position_has(&table->planned->progress.position, step);
}

/* Gives its started sink to the writer and the keeper, makes it live, and turns the ranges of its
 * progress into segments. A sink that has been reshaped gets no upkeep before its next commit. */
MUST_CHECK bool table_attach(struct session *session, struct table *table, bool is_reshaped,
                             struct error *err);
/* Drops its changes, and waits for what the writer has. The sink is then the caller's, once the
 * table has no readers. Fails if the writer did. */
MUST_CHECK bool table_detach(struct session *session, struct table *table, struct error *err);
/* For a live table, with its definition as it is now. The caller frees it. */
struct shape *table_copy_shape(const struct session *session, const struct table *table);
/* After any change of its dossier. */
void table_note_dossier(struct session *session, struct table *table);
/* Takes over the definition, which must give the same shape if the table is attached. */
void table_set_definition(struct session *session, struct table *table,
                          struct table_definition *definition);

/* Adds a row event of the transaction in hand. */
MUST_CHECK bool table_add_rows(struct session *session, struct table *table,
                               const struct rows_event *event, uint32_t seconds, struct error *err);
void table_drop_changes(struct session *session, struct table *table);
/* Hands its changes to its lane. */
void table_flush(struct session *session, struct table *table);
/* Flushes, and notes what a commit at this boundary stores. The table no longer needs one. */
void table_cut(struct session *session, struct table *table, struct cut *cut);
/* Once its lane has the rows that belong to the cut, and no others. */
void table_commit_cut(struct session *session, struct table *table, struct cut *cut);
void cut_free(struct cut *cut);
/* Commits if there is something new, or if the stream has moved to another file. */
void table_checkpoint(struct session *session, struct table *table);
/* Commits what came before the transaction in hand, if that is still possible, and drops the rest.
 * The caller then gives the table another state. */
void table_freeze(struct session *session, struct table *table);
/* Nothing more is committed. DDL on it, a resync or the next run tries again. */
void table_block(struct session *session, struct table *table, const struct error *why);
/* Blocks it for an ERROR_TABLE, and otherwise ends the session. */
void table_fail(struct session *session, struct table *table, struct error *err);

/* With the rows that have been read but are in no commit yet. */
struct tally table_live_tally(const struct table *table);
bool table_is_loading(const struct table *table);
/* The table's progress as JSON, with this tally. The caller frees it. */
char *table_progress_text(const struct table *table, struct tally tally);

#endif
