/* engine/table.h - moves one table's changes and loaded ranges into commits, or blocks it.
 *
 * All of these need the session's lock.
 */
#ifndef CDCLAKE_ENGINE_TABLE_H
#define CDCLAKE_ENGINE_TABLE_H

#include "engine/session.h"

void table_start(struct session *session, struct table *table, struct planned_table *planned);
void table_free(struct session *session, struct table *table);

/* Adds an unread segment after `previous`, or last if that is NULL. Takes over the range. */
struct segment *table_add_segment(struct session *session, struct table *table,
                                  struct segment *previous, struct chunk_range range);
void table_remove_segment(struct session *session, struct segment *segment);
/* Hands the sink the segments whose high watermark the stream has passed. */
void table_publish_segments(struct session *session, struct table *table);

/* Adds a row event of the transaction in hand. */
MUST_CHECK bool table_add_rows(struct session *session, struct table *table,
                               const struct rows_event *event, struct error *err);
/* Commits if there are new rows, or if the stream has moved to another file. */
void table_checkpoint(struct session *session, struct table *table);

/* For an event that we cannot follow. The lake table stays at the last transaction before it, and
 * keeps the reason, so that later runs need not come back for it. */
void table_block_at_event(struct session *session, struct table *table, const char *reason);
/* For trouble that may pass: nothing more is committed, and the next run tries again. */
void table_block_for_now(struct session *session, struct table *table, const char *reason);

/* With the rows that have been read but are in no commit yet. */
struct tally table_live_tally(const struct table *table);
/* The table's progress as JSON, with this tally. The caller frees it. */
char *table_progress_text(const struct table *table, struct tally tally);

#endif
