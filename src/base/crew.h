/* base/crew.h - lets idle cores share the items of a loop.
 *
 * The caller works too, and helpers join only while fewer threads than the crew's size are at such
 * work. So a loop never waits for a helper to become free, and loops may nest. A thread
 * that waits for another's item helps with the loops inside that item.
 */
#ifndef CDCLAKE_BASE_CREW_H
#define CDCLAKE_BASE_CREW_H

#include "base/error.h"

#define CREW_MAX_HANDS 8
/* Waking a helper costs about as much as copying so many bytes. */
#define CREW_WORTHWHILE_BYTES (256 * KIB)

/* `hand` is below CREW_MAX_HANDS, and differs among the threads on one loop. */
typedef bool chore(void *context, size_t item, size_t hand, struct error *err);

struct chores {
    size_t count;
    chore *run;
    /* May be NULL. Follows `run` on the same hand, one item at a time and in their order. */
    chore *finish;
    void *context;
    bool is_light; /* Not worth a helper. */
};

/* For the whole process, and with the caller counted. Until this is called, nobody helps. */
void crew_set_size(size_t hands);
/* Keeps helpers off the calling thread's loops, or lets them in again. */
void crew_refuse_help(bool refuses);
/* After a failure no item is begun and no later one finished. The error is the earliest item's. */
MUST_CHECK bool crew_do(struct chores chores, struct error *err);
/* The same for chores that mostly wait, as for a store. They get threads of their own, however busy
 * the cores are. */
MUST_CHECK bool crew_do_waiting(struct chores chores, size_t hands, struct error *err);
/* For chores that cannot fail, and have nothing of their own on a hand. */
void crew_each(size_t count, void (*run)(void *context, size_t item), void *context, bool is_light);

#endif
