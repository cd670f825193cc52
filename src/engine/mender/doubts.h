/* engine/mender/doubts.h - what a table holds back while some of its rows are in doubt.
 *
 * Its changes go to journals, not to its sink, and it makes no commit of its own. A kill therefore
 * loses nothing: the next run meets the same events. All of these need the session's lock, and
 * leave the writing of journals to the table's lane.
 */
#ifndef CDCLAKE_ENGINE_MENDER_DOUBTS_H
#define CDCLAKE_ENGINE_MENDER_DOUBTS_H

#include "engine/mender/subject.h"
#include "engine/session.h"

/* What came between two cuts. */
struct page {
    struct journal *journal;
    bool has_doubts;
    bool has_cascades; /* Some are about them. */
    /* As in struct subject. */
    bool awaits_parents;
    bool is_blind;
    bool keeps_values;
    bool is_awaited; /* Someone is to be told of its commit. */
};

/* Entries that have yet to go to the last page. */
struct notes {
    struct batch keys;
    struct buf suspects;
    struct buf arrivals;
};

struct doubts {
    struct table *table; /* NULL once the table has dropped them, while a round still has them. */
    struct forms *forms;
    struct page *pages; /* The last is still being written. */
    size_t page_count;
    struct notes notes;
    char *reason;
    bool is_due; /* The table wants to commit. */
    bool is_in_round;
    bool calls_round_off;
    bool holds_loads;
    bool sink_has_no_rows; /* None that are uncommitted, though it may have a new schema. */
    bool was_searched;     /* All its rows were, since its last round. */
};

/* Has a live table hold its changes back, if it does not yet. */
struct doubts *doubts_open(struct session *session, struct table *table);
/* The same, and gives the last page, marked as having doubts. The first reason is kept;
 * it may be NULL. */
struct page *doubts_raise(struct session *session, struct table *table, const char *reason);
/* After adding to the notes: passes them on if they have grown. */
void doubts_tidy(struct doubts *doubts);
/* Takes over changes in the lake's schemas, in place of the sink. */
void doubts_hold(struct doubts *doubts, struct changes *changes, size_t bytes);
/* Ends the last page, after the table has flushed its changes, and begins another. */
void doubts_turn_page(struct session *session, struct doubts *doubts);
/* Whether all its rows should be compared with the source's before its next round. */
bool doubts_want_search(const struct doubts *doubts);
/* Puts a page of keys before the others. Borrows the journal. */
void doubts_insert_page(struct doubts *doubts, struct journal *journal);
/* Has the sink apply the changes of the first pages, which go, with an overlay before the page
 * numbered `overlay_at`. Borrows the overlay. */
void doubts_release(struct session *session, struct doubts *doubts, size_t page_count,
                    struct journal *overlay, size_t overlay_at);
/* Before the table's columns change: keeps only the keys of the changes that are held. */
void doubts_reduce_to_keys(struct session *session, struct doubts *doubts);
/* After that: takes the table's new shape. False if its keys are no longer what they were. */
MUST_CHECK bool doubts_take_shape(struct session *session, struct doubts *doubts);
/* Forgets all that is held. The table, if it still has them, is then no longer in doubt. */
void doubts_drop(struct doubts *doubts);

#endif
