#include "store/location.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/files.h"
#include "store/store.h"

const char *location_path(const char *location)
{
    const char *path = location;

    if (strncmp(path, "file:", strlen("file:")) == 0) {
        path += strlen("file:");
        if (strncmp(path, "//localhost/", strlen("//localhost/")) == 0)
            path += strlen("//localhost");
        else if (strncmp(path, "//", 2) == 0)
            path += 2;
    }
    return path[0] == '/' ? path : NULL;
}

bool location_resolve(const char *location, const char **path, struct error *err)
{
    *path = location_path(location);
    return *path ||
           error_set(err, ERROR_TABLE,
                     "%s is not an absolute local path; only local files are supported", location);
}

bool errno_means_absent(int error_number)
{
    return error_number == ENOENT || error_number == ENOTDIR;
}

static bool find_identity(const char *location, struct stat *info)
{
    const char *path = location_path(location);

    return path && stat(path, info) == 0;
}

bool store_is_same(struct store *store, const char *a, const char *b)
{
    struct stat first;
    struct stat second;

    (void)store;
    return find_identity(a, &first) && find_identity(b, &second) && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

static bool starts_with_folder(const char *path, const char *folder)
{
    size_t len = strlen(folder);

    return strncmp(path, folder, len) == 0 && (path[len] == '/' || path[len] == '\0');
}

bool store_is_below(struct store *store, const char *location, const char *folder)
{
    const char *path = location_path(location);
    const char *root = location_path(folder);

    (void)store;
    if (!path || !root)
        return false;
    if (starts_with_folder(path, root) && !strstr(path + strlen(root), "/../"))
        return true;

    char *parent = files_parent(path);
    char *real_parent = realpath(parent, NULL);
    char *real_root = realpath(root, NULL);
    bool is_below = real_parent && real_root && starts_with_folder(real_parent, real_root);

    free(real_root);
    free(real_parent);
    free(parent);
    return is_below;
}
