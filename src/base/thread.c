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

static struct timespec deadline_in(int64_t ms)
{
    return clock_timespec(clock_wall_ms() + ms);
}

bool thread_lock_within(pthread_mutex_t *lock, int64_t ms)
{
    struct timespec deadline = deadline_in(ms);

    return pthread_mutex_timedlock(lock, &deadline) == 0;
}

bool thread_join_within(pthread_t thread, int64_t ms)
{
    struct timespec deadline = deadline_in(ms);

    return pthread_timedjoin_np(thread, NULL, &deadline) == 0;
}
