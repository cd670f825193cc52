#include "base/crew.h"

#include <stdlib.h>
#include <sys/queue.h>

#include "base/thread.h"

struct loop {
    LIST_ENTRY(loop) link;
    struct loop *outer; /* The one whose item began it, or NULL. */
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

static _Thread_local struct loop *current_loop;
static _Thread_local bool refuses_help;

static void work_on(struct loop *loop);

/* All up to crew_set_size need the lock. This one lets go of it meanwhile. */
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

static bool is_within(const struct loop *loop, const struct loop *outer)
{
    while (loop && loop != outer)
        loop = loop->outer;
    return loop != NULL;
}

/* Within `outer`, unless that is NULL. */
static struct loop *find_work(const struct loop *outer)
{
    struct loop *loop;

    LIST_FOREACH(loop, &crew.loops, link)
    {
        if (loop->next < loop->end && loop->hands < CREW_MAX_HANDS &&
            (outer ? is_within(loop->outer, outer) : crew.at_work < crew.size))
            break;
    }
    return loop;
}

static void join(struct loop *loop)
{
    loop->helpers++;
    work_on(loop);
    if (--loop->helpers == 0)
        pthread_cond_broadcast(&loop->progressed);
}

/* A waiter helps only with what it waits for, as other work could keep it for any time. */
static void await_progress(struct loop *loop)
{
    struct loop *inner = find_work(loop);

    if (inner)
        join(inner);
    else
        pthread_cond_wait(&loop->progressed, &crew.lock);
}

static void finish_in_turn(struct loop *loop, size_t item, size_t hand)
{
    while (loop->finished < item && item < loop->end)
        await_progress(loop);
    if (item < loop->end && perform(loop, loop->chores.finish, item, hand)) {
        loop->finished++;
        pthread_cond_broadcast(&loop->progressed);
    }
}

static void work_on(struct loop *loop)
{
    struct loop *before = current_loop;
    size_t hand = loop->hands++;

    current_loop = loop;
    while (loop->next < loop->end) {
        size_t item = loop->next++;

        if (perform(loop, loop->chores.run, item, hand) && loop->chores.finish)
            finish_in_turn(loop, item, hand);
    }
    current_loop = before;
}

static void call_helpers(void)
{
    if (find_work(NULL))
        pthread_cond_broadcast(&crew.has_work);
}

static void *help(void *unused)
{
    pthread_mutex_lock(&crew.lock);
    for (;;) {
        struct loop *loop = find_work(NULL);

        if (!loop) {
            pthread_cond_wait(&crew.has_work, &crew.lock);
            continue;
        }
        crew.at_work++;
        join(loop);
        crew.at_work--;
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

bool crew_do(struct chores chores, struct error *err)
{
    if (chores.is_light || chores.count < 2 || refuses_help)
        return do_alone(chores, err);

    struct loop loop = {.outer = current_loop,
                        .chores = chores,
                        .end = chores.count,
                        .progressed = PTHREAD_COND_INITIALIZER,
                        .err = err};

    pthread_mutex_lock(&crew.lock);
    crew.at_work += !loop.outer;
    LIST_INSERT_HEAD(&crew.loops, &loop, link);
    call_helpers();
    for (struct loop *outer = loop.outer; outer; outer = outer->outer)
        pthread_cond_broadcast(&outer->progressed);
    work_on(&loop);
    LIST_REMOVE(&loop, link);
    while (loop.helpers > 0)
        await_progress(&loop);
    crew.at_work -= !loop.outer;
    call_helpers();
    pthread_mutex_unlock(&crew.lock);
    pthread_cond_destroy(&loop.progressed);
    return loop.end == chores.count;
}

static void *serve(void *loop)
{
    pthread_mutex_lock(&crew.lock);
    join(loop);
    pthread_mutex_unlock(&crew.lock);
    return NULL;
}

bool crew_do_waiting(struct chores chores, size_t hands, struct error *err)
{
    struct loop loop = {
        .chores = chores, .end = chores.count, .progressed = PTHREAD_COND_INITIALIZER, .err = err};
    pthread_t threads[CREW_MAX_HANDS];

    hands = MIN(MIN(hands, CREW_MAX_HANDS), chores.count);
    if (chores.is_light || hands < 2)
        return do_alone(chores, err);
    for (size_t i = 1; i < hands; i++)
        threads[i] = thread_start("fetcher", serve, &loop);
    serve(&loop);
    for (size_t i = 1; i < hands; i++)
        pthread_join(threads[i], NULL);
    pthread_cond_destroy(&loop.progressed);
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
