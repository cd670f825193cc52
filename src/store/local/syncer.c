#include "store/local/syncer.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/files.h"
#include "base/thread.h"
#include "store/location.h"

#define MAX_THREADS 8
#define MAX_OUTSTANDING 64
#define SHARE_OF_DESCRIPTORS 32 /* Each outstanding sync may hold one. */
#define NO_FILE (-1)

struct sync {
    int fd;
    char *path; /* NULL once it is done. */
};

struct syncer {
    pthread_mutex_t lock; /* Guards all. */
    pthread_cond_t has_work;
    pthread_cond_t has_progressed;
    struct sync ring[MAX_OUTSTANDING];
    size_t most_outstanding;
    /* Syncs are numbered as they come. All those below `done` are. */
    uint64_t done;
    uint64_t begun;
    uint64_t released; /* To the threads. */
    uint64_t added;
    pthread_t threads[MAX_THREADS];
    size_t thread_count;
    size_t idle_count;
    bool is_ending;
    struct error *failure;
};

struct syncer *syncer_new(void)
{
    struct syncer *syncer = xmalloc(sizeof *syncer);
    struct rlimit files = {0};

    getrlimit(RLIMIT_NOFILE, &files);
    *syncer = (struct syncer){
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .has_work = PTHREAD_COND_INITIALIZER,
        .has_progressed = PTHREAD_COND_INITIALIZER,
        .most_outstanding = MIN(MAX(files.rlim_cur / SHARE_OF_DESCRIPTORS, 2), MAX_OUTSTANDING)};
    return syncer;
}

static bool perform(struct syncer *syncer, int fd, const char *path, struct error *err)
{
    bool ok;

    if (fd == NO_FILE) {
        /* A table that someone removed must not stop the commits of the others. */
        ok = files_sync_folder(path, err) || (access(path, F_OK) != 0 && errno_means_absent(errno));
    } else {
        ok = fdatasync(fd) == 0 || error_errno(err, "cannot write %s", path);
        close(fd);
    }
    if (ok)
        return true;
    pthread_mutex_lock(&syncer->lock);
    error_keep(&syncer->failure, err);
    pthread_mutex_unlock(&syncer->lock);
    return false;
}

/* Needs the lock, and lets go of it meanwhile. */
static void perform_next(struct syncer *syncer)
{
    struct sync *sync = &syncer->ring[syncer->begun++ % MAX_OUTSTANDING];
    uint64_t done_before;
    struct error kept_by_syncer;

    pthread_mutex_unlock(&syncer->lock);
    perform(syncer, sync->fd, sync->path, &kept_by_syncer);
    pthread_mutex_lock(&syncer->lock);
    free(sync->path);
    sync->path = NULL;
    done_before = syncer->done;
    while (syncer->done < syncer->begun && !syncer->ring[syncer->done % MAX_OUTSTANDING].path)
        syncer->done++;
    if (syncer->done > done_before)
        pthread_cond_broadcast(&syncer->has_progressed);
}

static void *work(void *argument)
{
    struct syncer *syncer = argument;

    pthread_mutex_lock(&syncer->lock);
    while (syncer->begun < syncer->released || !syncer->is_ending) {
        if (syncer->begun < syncer->released) {
            perform_next(syncer);
        } else {
            syncer->idle_count++;
            pthread_cond_wait(&syncer->has_work, &syncer->lock);
            syncer->idle_count--;
        }
    }
    pthread_mutex_unlock(&syncer->lock);
    return NULL;
}

/* Needs the lock. */
static void release(struct syncer *syncer)
{
    size_t count = syncer->added - syncer->released;

    syncer->released = syncer->added;
    for (size_t i = 0; i < MIN(count, syncer->idle_count); i++)
        pthread_cond_signal(&syncer->has_work);
    for (size_t i = syncer->idle_count + 1; i < count && syncer->thread_count < MAX_THREADS; i++)
        syncer->threads[syncer->thread_count++] = thread_start("syncer", work, syncer);
}

/* Needs the lock. A waiter works too, which saves handing over the last few. */
static void await(struct syncer *syncer, uint64_t count)
{
    release(syncer);
    while (syncer->done < count) {
        if (syncer->begun < count)
            perform_next(syncer);
        else
            pthread_cond_wait(&syncer->has_progressed, &syncer->lock);
    }
}

void syncer_add_file(struct syncer *syncer, int fd, const char *path)
{
    /* The sync reports any failure of this. */
    if (fd != NO_FILE)
        sync_file_range(fd, 0, 0, SYNC_FILE_RANGE_WRITE);
    pthread_mutex_lock(&syncer->lock);
    while (syncer->added - syncer->done == syncer->most_outstanding)
        await(syncer, syncer->done + syncer->most_outstanding / 2);
    syncer->ring[syncer->added++ % MAX_OUTSTANDING] = (struct sync){fd, xstrdup(path)};
    if (syncer->added - syncer->released >= syncer->most_outstanding / 2)
        release(syncer);
    pthread_mutex_unlock(&syncer->lock);
}

void syncer_add_folder(struct syncer *syncer, const char *path)
{
    syncer_add_file(syncer, NO_FILE, path);
}

bool syncer_wait(struct syncer *syncer, struct error *err)
{
    pthread_mutex_lock(&syncer->lock);
    await(syncer, syncer->added);

    bool ok = !syncer->failure;

    if (!ok)
        *err = *syncer->failure;
    pthread_mutex_unlock(&syncer->lock);
    return ok;
}

bool syncer_sync_folder(struct syncer *syncer, const char *path, struct error *err)
{
    return perform(syncer, NO_FILE, path, err);
}

void syncer_free(struct syncer *syncer)
{
    pthread_mutex_lock(&syncer->lock);
    await(syncer, syncer->added);
    syncer->is_ending = true;
    pthread_cond_broadcast(&syncer->has_work);
    pthread_mutex_unlock(&syncer->lock);
    for (size_t i = 0; i < syncer->thread_count; i++)
        pthread_join(syncer->threads[i], NULL);
    free(syncer->failure);
    free(syncer);
}
