/* Which local paths name the same place. */
#include <stdlib.h>
#include <sys/stat.h>

#include "base/files.h"
#include "store/local/local.h"
#include "store/location.h"

static bool find_identity(const char *location, struct stat *info)
{
    const char *path = location_path(location);

    return path && stat(path, info) == 0;
}

bool local_is_same(const char *a, const char *b)
{
    struct stat first;
    struct stat second;

    return find_identity(a, &first) && find_identity(b, &second) && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

bool local_is_below(const char *location, const char *folder)
{
    const char *path = location_path(location);
    const char *root = location_path(folder);

    if (!path || !root)
        return false;
    if (path_is_within(path, root))
        return true;

    char *parent = files_parent(path);
    char *real_parent = realpath(parent, NULL);
    char *real_root = realpath(root, NULL);
    bool is_below = real_parent && real_root && path_is_within(real_parent, real_root);

    free(real_root);
    free(real_parent);
    free(parent);
    return is_below;
}
