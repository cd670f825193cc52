/* Removal of local folders. */
#include <errno.h>
#include <ftw.h>
#include <stdio.h>

#include "store/local/local.h"
#include "store/location.h"

#define OPEN_FOLDERS 16

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *walk)
{
    (void)info;
    (void)kind;
    (void)walk;
    return remove(path) == 0 || errno == ENOENT ? 0 : -1;
}

bool local_remove_folder(const char *folder, struct error *err)
{
    const char *path;

    return location_resolve(folder, &path, err) &&
           (nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS) == 0 || errno == ENOENT ||
            error_errno(err, "cannot remove folder %s", path));
}
