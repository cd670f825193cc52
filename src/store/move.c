#include "store/move.h"

#include <errno.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/files.h"
#include "store/location.h"

#define COPY_BYTES (4 * MIB)

static bool rename_folder(const char *from, const char *to, struct error *err)
{
    char *parent = files_parent(to);
    bool ok =
        files_make_folder(parent, err) &&
        (rename(from, to) == 0 || errno == ENOENT || error_errno(err, "cannot move %s", from)) &&
        files_sync_folder(parent, err);

    free(parent);
    return ok;
}

static bool copy_object(struct store *store, const char *from, const char *to, struct error *err)
{
    struct download *download = NULL;
    struct upload *upload = NULL;
    uint8_t *bytes = xmalloc(COPY_BYTES);
    bool ok = download_open(store, from, &download, err) && upload_begin(store, to, &upload, err);

    for (uint64_t at = 0; ok && at < download_size(download); at += COPY_BYTES) {
        size_t len = MIN(download_size(download) - at, COPY_BYTES);

        ok = download_read(download, at, bytes, len, err) &&
             upload_write(upload, (struct span){bytes, len}, err);
    }
    ok = ok && upload_finish(upload, err);
    store_settle(store, to);
    upload_free(upload);
    download_free(download);
    free(bytes);
    return ok;
}

static enum walk_step list_file(const struct store_entry *entry, void *files)
{
    if (!entry->is_folder)
        strings_add(files, entry->location);
    return WALK_ON;
}

bool store_move_folder(struct store *store, const char *from, const char *to, struct error *err)
{
    if (!location_object(from))
        return rename_folder(location_path(from), location_path(to), err);

    struct strings files = {0};
    bool ok = store_walk(store, from, list_file, &files, err);

    for (size_t i = 0; ok && i < files.count; i++) {
        char *copy = xasprintf("%s%s", to, files.items[i] + strlen(from));

        ok = copy_object(store, files.items[i], copy, err);
        free(copy);
    }
    strings_free(&files);
    return ok && store_remove_folder(store, from, err);
}
