#include "base/thread.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"

pthread_t thread_start(const char *name, void *(*run)(void *argument), void *argument)
{
    sigset_t all, before;
    pthread_t thread;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);

    int status = pthread_create(&thread, NULL, run, argument);

    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (status != 0) {
        fprintf(stderr, "cdclake: cannot start a thread: %s; lower pipeline.parallelism\n",
                strerror(status));
        abort();
    }
    pthread_setname_np(thread, name);
    return thread;
}

/* ThreadSanitizer knows only the calls that go by the wall clock. */
#ifdef __SANITIZE_THREAD__
#define DEADLINE_CLOCK_MS clock_wall_ms
#define LOCK_UNTIL pthread_mutex_timedlock
#define JOIN_UNTIL(thread, deadline) pthread_timedjoin_np(thread, NULL, deadline)
#else
#define DEADLINE_CLOCK_MS clock_steady_ms
#define LOCK_UNTIL(lock, deadline) pthread_mutex_clocklock(lock, CLOCK_MONOTONIC, deadline)
#define JOIN_UNTIL(thread, deadline) pthread_clockjoin_np(thread, NULL, CLOCK_MONOTONIC, deadline)
#endif

bool thread_lock_within(pthread_mutex_t *lock, int64_t ms)
{
    struct timespec deadline = clock_timespec(DEADLINE_CLOCK_MS() + ms);

    return LOCK_UNTIL(lock, &deadline) == 0;
}

bool thread_join_within(pthread_t thread, int64_t ms)
{
    struct timespec deadline = clock_timespec(DEADLINE_CLOCK_MS() + ms);

    return JOIN_UNTIL(thread, &deadline) == 0;
}
