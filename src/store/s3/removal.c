/* Removal of folders in S3, an object at a time. */
#include "base/thread.h"
#include "store/s3/client.h"

#define REMOVERS 8
#define REMOVALS_AT_ONCE 1000

/* Removing many with one request would need MD5 for most stores. */
struct removal {
    struct s3 *s3;
    struct strings locations;
    atomic_size_t next;
    atomic_bool has_failed;
    struct error *err;
};

static void *remove_some(void *argument)
{
    struct removal *removal = argument;
    struct error err;

    for (size_t i; !atomic_load(&removal->has_failed) &&
                   (i = atomic_fetch_add(&removal->next, 1)) < removal->locations.count;) {
        if (!s3_remove(removal->s3, removal->locations.items[i], &err) &&
            !atomic_exchange(&removal->has_failed, true))
            *removal->err = err;
    }
    return NULL;
}

static bool remove_gathered(struct removal *removal)
{
    pthread_t threads[REMOVERS];
    size_t count = MIN(REMOVERS, removal->locations.count);

    atomic_store(&removal->next, 0);
    for (size_t i = 0; i < count; i++)
        threads[i] = thread_start("s3-remove", remove_some, removal);
    for (size_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    strings_free(&removal->locations);
    return !atomic_load(&removal->has_failed);
}

static enum walk_step gather(const struct store_entry *entry, void *context)
{
    struct removal *removal = context;

    strings_add(&removal->locations, entry->location);
    return removal->locations.count < REMOVALS_AT_ONCE || remove_gathered(removal) ? WALK_ON
                                                                                   : WALK_STOP;
}

bool s3_remove_folder(struct s3 *s3, const char *folder, struct error *err)
{
    struct removal removal = {.s3 = s3, .err = err};
    bool ok = s3_walk_keys(s3, folder, gather, &removal, err) && remove_gathered(&removal);

    strings_free(&removal.locations);
    return ok;
}
