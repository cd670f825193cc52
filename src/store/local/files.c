/* The store on local files.
 *
 * A large file's bytes are synced when its upload finishes. Small files and folders are synced in
 * the background, and a commit waits for them. A file whose sync has failed is neither read nor
 * committed: the kernel may have dropped its pages, and would not say so twice.
 */
#include "base/damage.h"
#include "store/local/folders.h"
#include "store/local/local.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/files.h"
#include "store/location.h"
#include "store/pending.h"

#define WRITE_BACK_BYTES (2 * MIB)
#define RENEWAL_INTERVAL_MS 60000

struct local_store {
    struct local_folders *folders;
    struct syncer *syncer;
    struct pending_files *pending;
};

struct local_download {
    char *path;
    int fd;
    uint64_t size;
};

struct local_upload {
    struct local_store *store;
    char *path;
    int fd;
    uint64_t size;
    uint64_t written_back; /* The kernel has been asked to write out this much. */
    bool finished;
};

static void touch(const char *path, void *context)
{
    (void)context;
    utimensat(AT_FDCWD, path, NULL, 0);
}

struct local_store *local_new(void)
{
    struct local_store *store = xcalloc(1, sizeof *store);

    store->folders = local_folders_new();
    store->syncer = syncer_new();
    store->pending = pending_files_new(RENEWAL_INTERVAL_MS, touch, NULL);
    return store;
}

void local_free(struct local_store *store)
{
    syncer_free(store->syncer);
    local_folders_free(store->folders);
    pending_files_free(store->pending);
    free(store);
}

bool local_exists(const char *location, bool *exists, struct error *err)
{
    const char *path;

    if (!location_resolve(location, &path, err))
        return false;
    *exists = access(path, F_OK) == 0;
    return *exists || errno_means_absent(errno) || error_errno(err, "cannot look for %s", path);
}

bool local_read(struct local_store *store, const char *location, struct buf *out, struct error *err)
{
    struct local_download *download;

    if (!local_download_open(store, location, &download, err))
        return false;

    uint64_t size = download->size;
    bool ok = size <= GIB ||
              error_set(err, ERROR_TABLE, "%s is over 1 GiB, too large for metadata", location);

    ok = ok && local_download_read(download, 0, buf_reserve(out, size), size, err);
    if (ok)
        out->len += size;
    local_download_free(download);
    return ok;
}

void local_discard(struct local_store *store, const char *location)
{
    const char *path = location_path(location);

    if (path)
        unlink(path);
    local_settle(store, location);
}

bool local_is_pending(struct local_store *store, const char *location)
{
    const char *path = location_path(location);

    return path && pending_files_contain(store->pending, path);
}

void local_settle(struct local_store *store, const char *location)
{
    const char *path = location_path(location);

    if (path)
        pending_files_remove(store->pending, path);
}

bool local_download_open(struct local_store *store, const char *location,
                         struct local_download **download, struct error *err)
{
    const char *path;
    struct stat info;

    if (!location_resolve(location, &path, err) ||
        (pending_files_contain(store->pending, path) && !syncer_wait(store->syncer, err)))
        return false;

    /* Without O_NONBLOCK a named pipe in the file's place would hang the call. */
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

    if (fd < 0 && errno_means_absent(errno))
        return error_damaged(err, "%s is missing", path);
    if (fd < 0 || fstat(fd, &info) != 0) {
        error_format_errno(err, "cannot open %s", path);
        if (fd >= 0)
            close(fd);
        return false;
    }
    *download = xmalloc(sizeof **download);
    **download = (struct local_download){.path = xstrdup(path), .fd = fd, .size = info.st_size};
    return true;
}

uint64_t local_download_size(const struct local_download *download)
{
    return download->size;
}

bool local_download_read(struct local_download *download, uint64_t offset, void *out, size_t len,
                         struct error *err)
{
    return files_read_at(download->fd, download->path, offset, out, len, err);
}

void local_download_free(struct local_download *download)
{
    close(download->fd);
    free(download->path);
    free(download);
}

bool local_upload_begin(struct local_store *store, const char *location,
                        struct local_upload **upload, struct error *err)
{
    const char *path;

    if (!location_resolve(location, &path, err))
        return false;

    char *folder = files_parent(path);
    bool ok = local_folders_make(store->folders, folder, err);

    free(folder);
    if (!ok)
        return false;

    /* First, so that a listing never sees the file unprotected. */
    pending_files_add(store->pending, path);

    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);

    if (fd < 0) {
        error_format_errno(err, "cannot create %s", path);
        pending_files_remove(store->pending, path);
        return false;
    }
    *upload = xmalloc(sizeof **upload);
    **upload = (struct local_upload){.store = store, .path = xstrdup(path), .fd = fd};
    return true;
}

bool local_upload_write(struct local_upload *upload, struct span bytes, struct error *err)
{
    if (!files_write_at(upload->fd, upload->path, upload->size, bytes, err))
        return false;
    upload->size += bytes.len;

    /* Whole pages only, so that none is written twice. The final sync reports any failure. */
    uint64_t end = upload->size - upload->size % WRITE_BACK_BYTES;

    if (end > upload->written_back) {
        sync_file_range(upload->fd, (off_t)upload->written_back,
                        (off_t)(end - upload->written_back), SYNC_FILE_RANGE_WRITE);
        upload->written_back = end;
    }
    return true;
}

static bool upload_sync(struct local_upload *upload, struct error *err)
{
    return fdatasync(upload->fd) == 0 || error_errno(err, "cannot write %s", upload->path);
}

bool local_upload_finish(struct local_upload *upload, struct error *err)
{
    /* Every table's commit would wait for a large file in the background. */
    if (upload->size < WRITE_BACK_BYTES)
        syncer_add_file(upload->store->syncer, upload->fd, upload->path);
    else if (upload_sync(upload, err))
        close(upload->fd);
    else
        return false;
    upload->finished = true;
    local_folders_note_name(upload->store->folders, upload->path);
    return true;
}

void local_upload_free(struct local_upload *upload)
{
    if (!upload)
        return;
    if (!upload->finished) {
        close(upload->fd);
        local_discard(upload->store, upload->path);
    }
    free(upload->path);
    free(upload);
}

/* Writes the bytes to a temporary file beside `path`. The caller frees the upload in any case. */
static bool stage(struct local_store *store, const char *path, struct span bytes,
                  struct local_upload **upload, struct error *err)
{
    char *folder = files_parent(path);
    char *temporary = location_temporary(folder);
    bool ok = local_upload_begin(store, temporary, upload, err) &&
              local_upload_write(*upload, bytes, err);

    free(temporary);
    free(folder);
    return ok;
}

static bool name_if_absent(const char *from, const char *to, bool *named, struct error *err)
{
    int status = link(from, to);

    /* Some file systems have no hard links, but can rename without replacing. */
    if (status != 0 && (errno == EPERM || errno == EOPNOTSUPP || errno == ENOSYS))
        status = renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE);
    *named = status == 0;
    return *named || errno == EEXIST || error_errno(err, "cannot create %s", to);
}

bool local_flush(struct local_store *store, struct error *err)
{
    local_folders_hand_over(store->folders, store->syncer);
    return syncer_wait(store->syncer, err);
}

bool local_create(struct local_store *store, const char *location, struct span bytes, bool *created,
                  struct error *err)
{
    const char *path;
    struct local_upload *staged = NULL;

    *created = false;
    if (!location_resolve(location, &path, err))
        return false;

    char *folder = files_parent(path);
    bool ok = stage(store, path, bytes, &staged, err);

    local_folders_hand_over(store->folders, store->syncer);
    ok = ok && upload_sync(staged, err) && syncer_wait(store->syncer, err) &&
         name_if_absent(staged->path, path, created, err);
    local_upload_free(staged);
    ok = ok && (!*created || syncer_sync_folder(store->syncer, folder, err));
    free(folder);
    return ok;
}

bool local_replace(struct local_store *store, const char *location, struct span bytes,
                   struct error *err)
{
    const char *path;
    struct local_upload *staged = NULL;
    bool ok = location_resolve(location, &path, err) && stage(store, path, bytes, &staged, err) &&
              upload_sync(staged, err) &&
              (rename(staged->path, path) == 0 || error_errno(err, "cannot replace %s", path));

    local_upload_free(staged);
    return ok;
}

bool local_check_writable(struct local_store *store, const char *folder, struct error *err)
{
    static const uint8_t block[4 * KIB]; /* Too large to fit in an inode of a full disk. */
    const char *path;
    bool created;

    if (!location_resolve(folder, &path, err))
        return false;

    char *nearest = xstrdup(path);

    while (access(nearest, F_OK) != 0 && errno == ENOENT) {
        char *parent = files_parent(nearest);

        free(nearest);
        nearest = parent;
    }

    char *probe = location_temporary(nearest);
    bool ok = local_create(store, probe, (struct span){block, sizeof block}, &created, err);

    if (!ok)
        error_prefix(err, "cannot write to %s", path);
    unlink(probe);
    free(probe);
    free(nearest);
    return ok;
}
