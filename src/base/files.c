#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"

char *files_parent(const char *path)
{
    char *copy = xstrdup(path);
    char *parent = xstrdup(dirname(copy));

    free(copy);
    return parent;
}

bool files_sync_folder(const char *path, struct error *err)
{
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    /* EINVAL comes from a file system that has no such sync. */
    bool ok = (fd >= 0 && (fsync(fd) == 0 || errno == EINVAL)) ||
              error_errno(err, "cannot sync folder %s", path);

    if (fd >= 0)
        close(fd);
    return ok;
}

static bool is_folder(const char *path)
{
    struct stat info;

    return stat(path, &info) == 0 && S_ISDIR(info.st_mode);
}

bool files_make_one_folder(const char *path, struct error *err)
{
    if (mkdir(path, 0777) == 0 || (errno == EEXIST && is_folder(path)))
        return true;
    if (errno == EEXIST)
        errno = ENOTDIR;
    return error_errno(err, "cannot create folder %s", path);
}

bool files_make_folder(const char *path, struct error *err)
{
    if (is_folder(path))
        return true;

    char *parent = files_parent(path);
    bool ok = (strcmp(parent, path) == 0 || files_make_folder(parent, err)) &&
              files_make_one_folder(path, err) && files_sync_folder(parent, err);

    free(parent);
    return ok;
}

bool files_write_at(int fd, const char *path, uint64_t offset, struct span bytes, struct error *err)
{
    for (size_t done = 0; done < bytes.len;) {
        ssize_t len = pwrite(fd, bytes.data + done, bytes.len - done, (off_t)(offset + done));

        if (len < 0 && errno != EINTR)
            return error_errno(err, "cannot write %s", path);
        done += (size_t)MAX(len, 0);
    }
    return true;
}

bool files_read_at(int fd, const char *path, uint64_t offset, void *out, size_t len,
                   struct error *err)
{
    for (size_t done = 0; done < len;) {
        ssize_t got = pread(fd, (char *)out + done, len - done, (off_t)(offset + done));

        if (got == 0)
            return error_outage(err, OUTAGE_DISK, "%s was cut short while it was read", path);
        if (got < 0 && errno != EINTR)
            return error_errno(err, "cannot read %s", path);
        done += (size_t)MAX(got, 0);
    }
    return true;
}

bool files_open_nameless(const char *folder, int *fd, struct error *err)
{
    /* The folder may have been deleted under us, which must do no harm. */
    if (!files_make_folder(folder, err))
        return false;

    char *path = xasprintf("%s/spill-XXXXXX", folder);

    *fd = mkostemp(path, O_CLOEXEC);
    if (*fd >= 0)
        unlink(path);
    else
        error_format_errno(err, "cannot create a temporary file in %s", folder);
    free(path);
    return *fd >= 0;
}
