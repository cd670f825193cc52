#include "store/pending.h"

#include <jansson.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/strings.h"
#include "base/thread.h"

struct pending_files {
    int64_t renewal_interval_ms;
    file_renewer *renew;
    void *context;
    pthread_mutex_t lock; /* Guards the rest. */
    pthread_cond_t closed;
    json_t *paths; /* As the keys of an object. */
    pthread_t renewer;
    bool has_renewer; /* A store that only reads needs none. */
    bool is_closed;
};

struct pending_files *pending_files_new(int64_t renewal_interval_ms, file_renewer *renew,
                                        void *context)
{
    struct pending_files *files = xcalloc(1, sizeof *files);

    files->renewal_interval_ms = renewal_interval_ms;
    files->renew = renew;
    files->context = context;
    files->paths = json_object();
    pthread_mutex_init(&files->lock, NULL);
    pthread_cond_init(&files->closed, NULL);
    return files;
}

void pending_files_free(struct pending_files *files)
{
    pthread_mutex_lock(&files->lock);
    files->is_closed = true;
    pthread_cond_signal(&files->closed);
    pthread_mutex_unlock(&files->lock);
    if (files->has_renewer)
        pthread_join(files->renewer, NULL);
    pthread_cond_destroy(&files->closed);
    pthread_mutex_destroy(&files->lock);
    json_decref(files->paths);
    free(files);
}

/* Lets go of the lock for each file, since renewing one may take a request. */
static void renew_all(struct pending_files *files)
{
    struct strings paths = {0};
    const char *path;
    json_t *unused;

    json_object_foreach (files->paths, path, unused)
        strings_add(&paths, path);
    for (size_t i = 0; i < paths.count && !files->is_closed; i++) {
        if (!json_object_get(files->paths, paths.items[i]))
            continue;
        pthread_mutex_unlock(&files->lock);
        files->renew(paths.items[i], files->context);
        pthread_mutex_lock(&files->lock);
    }
    strings_free(&paths);
}

static void *keep_young(void *argument)
{
    struct pending_files *files = argument;

    pthread_mutex_lock(&files->lock);
    while (!files->is_closed) {
        clock_wait_ms(&files->closed, &files->lock, files->renewal_interval_ms);
        renew_all(files);
    }
    pthread_mutex_unlock(&files->lock);
    return NULL;
}

void pending_files_add(struct pending_files *files, const char *path)
{
    pthread_mutex_lock(&files->lock);
    json_object_set_new_nocheck(files->paths, path, json_null());
    if (!files->has_renewer)
        files->renewer = thread_start("renew-files", keep_young, files);
    files->has_renewer = true;
    pthread_mutex_unlock(&files->lock);
}

void pending_files_remove(struct pending_files *files, const char *path)
{
    pthread_mutex_lock(&files->lock);
    json_object_del(files->paths, path);
    pthread_mutex_unlock(&files->lock);
}

bool pending_files_contain(struct pending_files *files, const char *path)
{
    pthread_mutex_lock(&files->lock);
    bool found = json_object_get(files->paths, path) != NULL;
    pthread_mutex_unlock(&files->lock);
    return found;
}
