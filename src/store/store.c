/* Hands each call to the local files or to S3, by its location. */
#include "store/store.h"

#include "base/alloc.h"
#include "base/damage.h"
#include "store/local/local.h"
#include "store/location.h"
#include "store/s3/s3.h"

struct store {
    struct local_store *local;
    struct s3 *s3;
};

/* Each of these is one kind or the other. */
struct download {
    char *location;
    struct local_download *local;
    struct s3_download *s3;
};

struct upload {
    struct local_upload *local;
    struct s3_upload *s3;
};

bool store_open(const char *warehouse, struct store **store, struct error *err)
{
    const char *path;

    if (warehouse && !location_object(warehouse) && !location_resolve(warehouse, &path, err)) {
        err->kind = ERROR_CONFIG;
        return false;
    }
    *store = xmalloc(sizeof **store);
    **store = (struct store){.local = local_new(), .s3 = s3_new()};
    return true;
}

void store_configure(struct store *store, const struct store_config *config)
{
    s3_configure(store->s3, config);
}

void store_grant(struct store *store, const char *prefix, const struct properties *settings,
                 const struct grant_renewal *renewal)
{
    s3_grant(store->s3, prefix, settings, renewal);
}

void store_free(struct store *store)
{
    if (!store)
        return;
    local_free(store->local);
    s3_free(store->s3);
    free(store);
}

bool store_exists(struct store *store, const char *location, bool *exists, struct error *err)
{
    return location_object(location) ? s3_exists(store->s3, location, exists, err)
                                     : local_exists(location, exists, err);
}

bool store_has_folder(struct store *store, const char *folder, bool *exists, struct error *err)
{
    return location_object(folder) ? s3_has_folder(store->s3, folder, exists, err)
                                   : local_exists(folder, exists, err);
}

bool store_check_writable(struct store *store, const char *folder, struct error *err)
{
    return location_object(folder) ? s3_check_writable(store->s3, folder, err)
                                   : local_check_writable(store->local, folder, err);
}

bool store_read(struct store *store, const char *location, struct buf *out, struct error *err)
{
    return location_object(location) ? s3_read(store->s3, location, out, err)
                                     : local_read(store->local, location, out, err);
}

bool store_list(struct store *store, const char *folder, struct strings *names, struct error *err)
{
    return location_object(folder) ? s3_list(store->s3, folder, names, err)
                                   : local_list(folder, names, err);
}

bool store_walk(struct store *store, const char *folder, store_visitor *visit, void *context,
                struct error *err)
{
    return location_object(folder) ? s3_walk(store->s3, folder, visit, context, err)
                                   : local_walk(folder, visit, context, err);
}

bool store_is_same(const char *a, const char *b)
{
    const char *first = location_object(a);
    const char *second = location_object(b);

    if (!first || !second)
        return local_is_same(a, b);

    size_t shared = MIN(strlen(first), strlen(second));
    const char *rest = first[shared] ? first + shared : second + shared;

    return strncmp(first, second, shared) == 0 && !rest[strspn(rest, "/")];
}

bool store_is_below(const char *location, const char *folder)
{
    const char *object = location_object(location);
    const char *root = location_object(folder);

    return object && root ? path_is_within(object, root) : local_is_below(location, folder);
}

void store_discard(struct store *store, const char *location)
{
    if (location_object(location))
        s3_discard(store->s3, location);
    else
        local_discard(store->local, location);
}

bool store_remove_folder(struct store *store, const char *folder, struct error *err)
{
    return location_object(folder) ? s3_remove_folder(store->s3, folder, err)
                                   : local_remove_folder(folder, err);
}

void store_abort_uploads(struct store *store, const char *folder, int64_t before_ms)
{
    if (location_object(folder))
        s3_abort_uploads(store->s3, folder, before_ms);
}

bool store_create(struct store *store, const char *location, struct span bytes, bool *created,
                  struct error *err)
{
    return location_object(location) ? s3_create(store->s3, location, bytes, created, err)
                                     : local_create(store->local, location, bytes, created, err);
}

bool store_flush(struct store *store, struct error *err)
{
    return local_flush(store->local, err);
}

bool store_replace(struct store *store, const char *location, struct span bytes, struct error *err)
{
    return location_object(location) ? s3_replace(store->s3, location, bytes, err)
                                     : local_replace(store->local, location, bytes, err);
}

bool store_is_pending(struct store *store, const char *location)
{
    return location_object(location) ? s3_is_pending(store->s3, location)
                                     : local_is_pending(store->local, location);
}

void store_settle(struct store *store, const char *location)
{
    if (location_object(location))
        s3_settle(store->s3, location);
    else
        local_settle(store->local, location);
}

bool download_open(struct store *store, const char *location, struct download **download,
                   struct error *err)
{
    struct download opened = {0};

    if (location_object(location)
            ? !s3_download_open(store->s3, location, &opened.s3, err)
            : !local_download_open(store->local, location, &opened.local, err))
        return false;
    opened.location = xstrdup(location);
    *download = xmalloc(sizeof **download);
    **download = opened;
    return true;
}

uint64_t download_size(const struct download *download)
{
    return download->s3 ? s3_download_size(download->s3) : local_download_size(download->local);
}

bool download_read_toward(struct download *download, struct download_window **window, uint64_t end,
                          uint64_t offset, void *out, size_t len, struct error *err)
{
    uint64_t size = download_size(download);

    if (offset > size || len > size - offset)
        return error_damaged(err, "%s ends early, so it is damaged", download->location);
    return download->s3 ? s3_download_read(download->s3, window, end, offset, out, len, err)
                        : local_download_read(download->local, offset, out, len, err);
}

bool download_read(struct download *download, uint64_t offset, void *out, size_t len,
                   struct error *err)
{
    struct download_window *window = NULL;
    bool ok = download_read_toward(download, &window, offset + len, offset, out, len, err);

    download_window_free(window);
    return ok;
}

void download_free(struct download *download)
{
    if (!download)
        return;
    if (download->s3)
        s3_download_free(download->s3);
    else
        local_download_free(download->local);
    free(download->location);
    free(download);
}

bool upload_begin(struct store *store, const char *location, struct upload **upload,
                  struct error *err)
{
    struct upload begun = {0};

    if (location_object(location))
        begun.s3 = s3_upload_begin(store->s3, location);
    else if (!local_upload_begin(store->local, location, &begun.local, err))
        return false;
    *upload = xmalloc(sizeof **upload);
    **upload = begun;
    return true;
}

bool upload_write(struct upload *upload, struct span bytes, struct error *err)
{
    return upload->s3 ? s3_upload_write(upload->s3, bytes, err)
                      : local_upload_write(upload->local, bytes, err);
}

bool upload_finish(struct upload *upload, struct error *err)
{
    return upload->s3 ? s3_upload_finish(upload->s3, err) : local_upload_finish(upload->local, err);
}

void upload_free(struct upload *upload)
{
    if (!upload)
        return;
    if (upload->s3)
        s3_upload_free(upload->s3);
    else
        local_upload_free(upload->local);
    free(upload);
}
