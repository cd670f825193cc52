/* engine/load/segment.h - keeps a table's segments, and the queues in which they wait for a loader.
 *
 * All of these need the session's lock.
 */
#ifndef CDCLAKE_ENGINE_LOAD_SEGMENT_H
#define CDCLAKE_ENGINE_LOAD_SEGMENT_H

#include "engine/session.h"

/* Adds an unread range after `previous`, or last if that is NULL. Takes over the range. */
void segment_add_rows(struct session *session, struct table *table, struct segment *previous,
                      struct chunk_range range);
/* Takes over the carry. */
void segment_add_carry(struct session *session, struct table *table, struct carry *carry);
void segment_add_probe(struct session *session, struct table *table, int64_t not_before_ms);
void segment_remove(struct session *session, struct segment *segment);
void segments_remove_all(struct session *session, struct table *table);
/* Throws away what has been read from the source for the table, so that it is read again. */
void segments_read_again(struct session *session, struct table *table);
/* The table's first segment if it is of this kind, or NULL. */
struct segment *segment_first_of(const struct table *table, enum segment_kind kind);

/* The next that a loader may take, or NULL. Lowers *wait_ms to when time will bring one. */
struct segment *segment_find_ready(struct session *session, bool only_urgent, int64_t *wait_ms);
void segment_take(struct session *session, struct segment *segment);
/* Ends a loader's turn. An orphan is freed. */
void segment_hand_in(struct session *session, struct segment *segment, bool is_read);

#endif
