/* Listings of local folders. */
#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "store/local/local.h"
#include "store/location.h"

struct walk {
    store_visitor *visit;
    void *context;
    struct strings folders; /* Still to be listed. */
    bool stopped;
};

/* Gives false to end the listing, having set the error if there is one. */
typedef bool name_visitor(const char *folder, const char *name, void *context, struct error *err);

static bool list_folder(const char *folder, name_visitor *visit, void *context, struct error *err)
{
    const char *path;

    if (!location_resolve(folder, &path, err))
        return false;

    DIR *entries = opendir(path);
    bool ok = true;

    if (!entries)
        return errno_means_absent(errno) || error_errno(err, "cannot list folder %s", path);
    for (struct dirent *entry; ok && (errno = 0, entry = readdir(entries));) {
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            ok = visit(folder, entry->d_name, context, err);
    }
    ok = ok && (errno == 0 || error_errno(err, "cannot list folder %s", path));
    closedir(entries);
    return ok;
}

static bool add_name(const char *folder, const char *name, void *names, struct error *err)
{
    (void)folder;
    (void)err;
    strings_add(names, name);
    return true;
}

bool local_list(const char *folder, struct strings *names, struct error *err)
{
    return list_folder(folder, add_name, names, err);
}

static void show_entry(struct walk *walk, const char *location, const struct stat *info)
{
    struct store_entry entry = {
        .location = location,
        .name = strrchr(location, '/') + 1,
        .is_folder = S_ISDIR(info->st_mode),
        .bytes = (uint64_t)info->st_size,
        .modified_ms = (int64_t)info->st_mtim.tv_sec * 1000 + info->st_mtim.tv_nsec / 1000000,
    };
    enum walk_step step = walk->visit(&entry, walk->context);

    walk->stopped = step == WALK_STOP;
    if (entry.is_folder && step == WALK_ON)
        strings_add(&walk->folders, location);
}

static bool walk_name(const char *folder, const char *name, void *context, struct error *err)
{
    struct walk *walk = context;
    char *location = xasprintf("%s/%s", folder, name);
    struct stat info;
    bool ok = true;

    if (lstat(location_path(location), &info) != 0)
        ok = errno_means_absent(errno) || error_errno(err, "cannot look at %s", location);
    else if (S_ISREG(info.st_mode) || S_ISDIR(info.st_mode))
        show_entry(walk, location, &info);
    free(location);
    return ok && !walk->stopped;
}

bool local_walk(const char *folder, store_visitor *visit, void *context, struct error *err)
{
    struct walk walk = {.visit = visit, .context = context};
    bool ok = true;

    strings_add(&walk.folders, folder);
    while (ok && walk.folders.count > 0) {
        char *next = walk.folders.items[--walk.folders.count];

        ok = list_folder(next, walk_name, &walk, err);
        free(next);
    }
    strings_free(&walk.folders);
    return ok || walk.stopped;
}
