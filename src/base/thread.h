/* base/thread.h - threads that have a name, and leave signals to the main thread. */
#ifndef CDCLAKE_BASE_THREAD_H
#define CDCLAKE_BASE_THREAD_H

#include <pthread.h>

#include "base/macros.h"

/* Aborts if the system has no thread to give, as the allocators do for memory. */
pthread_t thread_start(const char *name, void *(*run)(void *argument), void *argument);
/* Gives false if the lock is not to be had within so long. */
bool thread_lock_within(pthread_mutex_t *lock, int64_t ms);
/* Gives false if the thread is still running after so long. */
bool thread_join_within(pthread_t thread, int64_t ms);

#endif
