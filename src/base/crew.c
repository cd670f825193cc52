#include "base/crew.h"

#include <stdlib.h>
#include <sys/queue.h>

#include "base/thread.h"

struct loop {
    LIST_ENTRY(loop) link;
    struct chores chores;
    size_t next;
    size_t finished; /* Counted only if there is a `finish`. */
    size_t end;      /* The count, or the earliest item that failed. */
    size_t hands;    /* That have ever joined. */
    size_t helpers;  /* That have yet to leave. */
    pthread_cond_t progressed;
    struct error *err;
};

static struct {
    pthread_mutex_t lock; /* Guards this and all loops. */
    pthread_cond_t has_work;
    LIST_HEAD(, loop) loops;
    size_t size;
    size_t started;
    size_t at_work;
} crew = {.lock = PTHREAD_MUTEX_INITIALIZER, .has_work = PTHREAD_COND_INITIALIZER};

static _Thread_local bool is_at_work;
static _Thread_local bool refuses_help;

/* This and the next three need the lock. This one lets go of it meanwhile. */
static bool perform(struct loop *loop, chore *step, size_t item, size_t hand)
{
    struct error err;

    pthread_mutex_unlock(&crew.lock);

    bool ok = step(loop->chores.context, item, hand, &err);

    pthread_mutex_lock(&crew.lock);
    if (!ok && item < loop->end) {
        loop->end = item;
        *loop->err = err;
        pthread_cond_broadcast(&loop->progressed);
    }
    return ok;
}

static void finish_in_turn(struct loop *loop, size_t item, size_t hand)
{
    while (loop->finished < item && item < loop->end)
        pthread_cond_wait(&loop->progressed, &crew.lock);
    if (item < loop->end && perform(loop, loop->chores.finish, item, hand)) {
        loop->finished++;
        pthread_cond_broadcast(&loop->progressed);
    }
}

static void work_on(struct loop *loop)
{
    size_t hand = loop->hands++;

    while (loop->next < loop->end) {
        size_t item = loop->next++;

        if (perform(loop, loop->chores.run, item, hand) && loop->chores.finish)
            finish_in_turn(loop, item, hand);
    }
}

static struct loop *find_work(void)
{
    struct loop *loop;

    LIST_FOREACH(loop, &crew.loops, link)
    {
        if (crew.at_work < crew.size && loop->next < loop->end && loop->hands < CREW_MAX_HANDS)
            break;
    }
    return loop;
}

static void *help(void *unused)
{
    is_at_work = true;
    pthread_mutex_lock(&crew.lock);
    for (;;) {
        struct loop *loop = find_work();

        if (!loop) {
            pthread_cond_wait(&crew.has_work, &crew.lock);
            continue;
        }
        crew.at_work++;
        loop->helpers++;
        work_on(loop);
        crew.at_work--;
        if (--loop->helpers == 0)
            pthread_cond_broadcast(&loop->progressed);
    }
    return unused;
}

void crew_set_size(size_t hands)
{
    pthread_mutex_lock(&crew.lock);
    crew.size = MIN(hands, CREW_MAX_HANDS);
    for (; crew.started + 1 < crew.size; crew.started++)
        pthread_detach(thread_start("helper", help, NULL));
    pthread_mutex_unlock(&crew.lock);
}

void crew_refuse_help(bool refuses)
{
    refuses_help = refuses;
}

static bool do_alone(struct chores chores, struct error *err)
{
    for (size_t i = 0; i < chores.count; i++) {
        if (!chores.run(chores.context, i, 0, err) ||
            (chores.finish && !chores.finish(chores.context, i, 0, err)))
            return false;
    }
    return true;
}

/* Needs the lock. */
static void call_helpers(void)
{
    if (find_work())
        pthread_cond_broadcast(&crew.has_work);
}

bool crew_do(struct chores chores, struct error *err)
{
    if (chores.is_light || chores.count < 2 || refuses_help)
        return do_alone(chores, err);

    struct loop loop = {
        .chores = chores, .end = chores.count, .progressed = PTHREAD_COND_INITIALIZER, .err = err};
    bool is_outermost = !is_at_work;

    is_at_work = true;
    pthread_mutex_lock(&crew.lock);
    crew.at_work += is_outermost;
    LIST_INSERT_HEAD(&crew.loops, &loop, link);
    call_helpers();
    work_on(&loop);
    LIST_REMOVE(&loop, link);
    while (loop.helpers > 0)
        pthread_cond_wait(&loop.progressed, &crew.lock);
    crew.at_work -= is_outermost;
    call_helpers();
    pthread_mutex_unlock(&crew.lock);
    pthread_cond_destroy(&loop.progressed);
    is_at_work = !is_outermost;
    return loop.end == chores.count;
}

struct sure_chores {
    void (*run)(void *context, size_t item);
    void *context;
};

static bool run_sure(void *context, size_t item, size_t hand, struct error *err)
{
    const struct sure_chores *chores = context;

    (void)hand;
    (void)err;
    chores->run(chores->context, item);
    return true;
}

void crew_each(size_t count, void (*run)(void *context, size_t item), void *context, bool is_light)
{
    struct error none;

    if (!crew_do(
            (struct chores){count, run_sure, NULL, &(struct sure_chores){run, context}, is_light},
            &none))
        abort();
}
