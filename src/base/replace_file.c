#include "base/replace_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/files.h"
#include "base/random.h"

static bool write_and_rename(const char *draft, const char *path, struct span bytes,
                             struct error *err)
{
    int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);

    if (fd < 0)
        return error_errno(err, "cannot write %s", path);

    bool ok = files_write_at(fd, path, 0, bytes, err);

    if (close(fd) != 0 || (ok && rename(draft, path) != 0))
        ok = error_errno(err, "cannot write %s", path);
    if (!ok)
        unlink(draft);
    return ok;
}

bool replace_file(const char *path, struct span bytes, struct error *err)
{
    struct stat info;
    uint32_t suffix;

    if (lstat(path, &info) == 0 && !S_ISREG(info.st_mode))
        return error_set(err, ERROR_CONFIG, "%s is not a regular file; name one", path);
    random_bytes(&suffix, sizeof suffix);

    char *folder = files_parent(path);
    char *draft = xasprintf("%s.%08" PRIx32, path, suffix);
    bool ok = files_make_folder(folder, err) && write_and_rename(draft, path, bytes, err);

    free(draft);
    free(folder);
    return ok;
}
