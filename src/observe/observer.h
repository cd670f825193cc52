/* observe/observer.h - collects facts, each part on a thread of its own, so that a hung server
 * holds up nothing else. It writes nowhere but in its memory file.
 *
 * After the first round it asks only for what may have changed. Safe from any thread.
 */
#ifndef CDCLAKE_OBSERVE_OBSERVER_H
#define CDCLAKE_OBSERVE_OBSERVER_H

#include "config/tool_options.h"
#include "observe/facts.h"

struct observer;

struct observer_options {
    const struct tool_options *subject; /* Borrowed until observer_stop succeeds. */
    unsigned parts;                     /* PART_BITs. Those that the subject lacks are left out. */
    /* Between rounds; 0 collects once. Advice is renewed only every few minutes. */
    int64_t interval_ms;
    int64_t patience_ms; /* How long the caller waits for a round; 0 if it has no limit. */
    struct advice_options advice;
    bool skips_inspection; /* Lake tables get no `inspection`, and no manifest is read. */
    /* Keeps binlog files' ages, and since when changes have waited, between runs. May be NULL. */
    const char *memory_path;
};

/* Collects each part once, however long that takes, and gives the facts. For an interval of 0. */
struct facts *observe_once(const struct observer_options *options);

/* Returns at once. */
struct observer *observer_start(const struct observer_options *options);
/* Waits until each of these parts has been tried once, or so long. Gives whether all were. */
bool observer_wait(struct observer *observer, unsigned parts, int64_t ms);
/* Grows whenever a round has ended, so a look may tell something new. */
uint64_t observer_rounds(struct observer *observer);
/* The newest of every part, joined. Does no I/O, and takes about a millisecond for 1,000 tables.
 * The caller frees the facts, which borrow the subject and may outlive the observer. */
struct facts *observer_look(struct observer *observer);
/* Starts a round of these parts now, as after a request to the engine. */
void observer_refresh(struct observer *observer, unsigned parts);
/* Writes the memory file, with what the looks so far have shown. */
MUST_CHECK bool observer_remember(struct observer *observer, struct error *err);
/* Breaks off what is under way. Gives false if a thread is still stuck after a moment, as in
 * connecting; then free nothing that it borrows, and leave by _exit. */
bool observer_stop(struct observer *observer);

#endif
