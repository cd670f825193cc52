#include "store/local/folders.h"

#include <jansson.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/files.h"

struct local_folders {
    /* So that no commit overtakes a folder that is on its way to the syncer. */
    pthread_mutex_t hand_over_lock;
    pthread_mutex_t lock; /* Guards the rest. Taken second. */
    json_t *unsynced;     /* These two are sets of paths. */
    json_t *known;        /* Their names are durable after the next sync. */
};

struct local_folders *local_folders_new(void)
{
    struct local_folders *folders = xmalloc(sizeof *folders);

    *folders = (struct local_folders){.hand_over_lock = PTHREAD_MUTEX_INITIALIZER,
                                      .lock = PTHREAD_MUTEX_INITIALIZER,
                                      .unsynced = json_object(),
                                      .known = json_object()};
    return folders;
}

void local_folders_free(struct local_folders *folders)
{
    json_decref(folders->unsynced);
    json_decref(folders->known);
    free(folders);
}

static void add(json_t *set, const char *path)
{
    json_object_set_new_nocheck(set, path, json_null());
}

/* Needs the lock. */
static bool make(struct local_folders *folders, const char *folder, struct error *err)
{
    struct stat info;
    bool exists = stat(folder, &info) == 0 && S_ISDIR(info.st_mode);

    if (exists && json_object_get(folders->known, folder))
        return true;

    char *parent = files_parent(folder);
    bool ok = (strcmp(parent, folder) == 0 || make(folders, parent, err)) &&
              (exists || files_make_one_folder(folder, err));

    /* Where we may not write, we have made nothing. */
    if (ok && (!exists || access(parent, R_OK | W_OK) == 0))
        add(folders->unsynced, parent);
    if (ok)
        add(folders->known, folder);
    free(parent);
    return ok;
}

bool local_folders_make(struct local_folders *folders, const char *folder, struct error *err)
{
    pthread_mutex_lock(&folders->lock);
    bool ok = make(folders, folder, err);
    pthread_mutex_unlock(&folders->lock);
    return ok;
}

void local_folders_note_name(struct local_folders *folders, const char *path)
{
    char *folder = files_parent(path);

    pthread_mutex_lock(&folders->lock);
    add(folders->unsynced, folder);
    pthread_mutex_unlock(&folders->lock);
    free(folder);
}

void local_folders_hand_over(struct local_folders *folders, struct syncer *syncer)
{
    const char *folder;
    json_t *unused;

    pthread_mutex_lock(&folders->hand_over_lock);
    pthread_mutex_lock(&folders->lock);

    json_t *due = folders->unsynced;

    folders->unsynced = json_object();
    pthread_mutex_unlock(&folders->lock);
    json_object_foreach (due, folder, unused)
        syncer_add_folder(syncer, folder);
    pthread_mutex_unlock(&folders->hand_over_lock);
    json_decref(due);
}
