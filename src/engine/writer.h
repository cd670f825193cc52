/* engine/writer.h - runs the sinks' work on a few threads, each table's in the order given.
 *
 * After a job fails, the later jobs of that table are dropped, so no commit can skip over rows.
 * Safe from any thread, and takes no lock but its own.
 */
#ifndef CDCLAKE_ENGINE_WRITER_H
#define CDCLAKE_ENGINE_WRITER_H

#include "lake/sink.h"

struct writer;
struct lane;

/* Other work that must keep its place among a lane's jobs. */
struct errand {
    bool (*run)(void *context, struct sink *sink, struct error *err);
    void (*free)(void *context); /* Called whether or not it ran. It may call nothing here. */
    void *context;
    bool writes; /* It leaves the sink with uncommitted work. */
};

enum borrowing {
    BORROW_IF_COMMITTED,   /* Refused if the sink has uncommitted work. */
    BORROW_ONCE_COMMITTED, /* Waits for the commit. */
    BORROW_AS_IT_IS,       /* Never refused. */
};

/* Changes that wait or are being written stay within about `backlog_bytes`. Committers are further
 * threads, which take only commits of few changes. */
struct writer *writer_start(size_t thread_count, size_t committer_count, size_t backlog_bytes);
/* Drops the jobs that have not begun, and frees the lanes. */
void writer_stop(struct writer *writer);
/* Borrows the sink and the label. */
struct lane *writer_add_lane(struct writer *writer, struct sink *sink, const char *label);
/* Waits for the jobs of a lane that the keeper has let go of, and frees it. Fails if one of them
 * did, unless that has been reported. */
MUST_CHECK bool writer_remove_lane(struct lane *lane, struct error *err);
/* Says that the sink has uncommitted work that did not come through the lane. */
void writer_expect_commit(struct lane *lane);

/* Called after each commit, on a writer's thread. If it gives true, the lane's next job waits for
 * writer_resume. It may call nothing here. */
void writer_on_commit(struct lane *lane, bool (*committed)(void *context), void *context);
void writer_resume(struct lane *lane);

/* Lends the sink to the calling thread between two jobs. NULL if the lane is closed. */
struct sink *writer_borrow(struct lane *lane, enum borrowing how);
void writer_give_back(struct lane *lane);
/* Says that no commit will come, as after a failure, so that nobody waits for one. The lane is then
 * never paused. */
void writer_close_lane(struct lane *lane);

/* Each takes over what it is given. These two wait for room in the backlog. */
void writer_apply(struct lane *lane, struct changes *changes, size_t bytes);
void writer_run(struct lane *lane, struct errand errand, size_t bytes);
void writer_add_load(struct lane *lane, struct sink_load *load);
/* `news`, which may be NULL, is logged once the commit stands. */
void writer_commit(struct lane *lane, char *progress, char *definition, char *news);

bool writer_has_commit_waiting(struct lane *lane);
bool writer_is_uncommitted(struct lane *lane);
bool writer_has_failed(struct lane *lane);
/* Until it has no jobs. */
void writer_wait_for_lane(struct lane *lane);
/* Gives false if it is not idle yet, having waited for at most so long. */
bool writer_wait_until_idle(struct writer *writer, int64_t ms);
/* Reports each lane's failure once. */
bool writer_take_failure(struct writer *writer, struct lane **lane, struct error *err);

#endif
