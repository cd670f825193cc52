/* store/store.h - the files of a lake.
 *
 * Locations are written as lake metadata holds them: "/a/b", "file:/a/b" or "file:///a/b", and
 * "s3://bucket/a/b", also with s3a, s3n or oss. One store reaches both kinds. S3 is asked again
 * through a short outage; a longer one is ERROR_FAILED, as a failing disk is.
 * A store is safe from any thread; each download and upload belongs to one thread at a time.
 */
#ifndef CDCLAKE_STORE_STORE_H
#define CDCLAKE_STORE_STORE_H

#include "base/buf.h"
#include "base/error.h"
#include "base/strings.h"
#include "store/config.h"

struct store;
struct download;
struct download_window;
struct upload;

/* Touches no file. The warehouse, which may be NULL, is only checked for its kind. */
MUST_CHECK bool store_open(const char *warehouse, struct store **store, struct error *err);
/* Call it before the store is used. Borrows the settings. */
void store_configure(struct store *store, const struct store_config *config);
void store_free(struct store *store);

/* For files. */
MUST_CHECK bool store_exists(struct store *store, const char *location, bool *exists,
                             struct error *err);
/* S3 has a folder only while something is in it. */
MUST_CHECK bool store_has_folder(struct store *store, const char *folder, bool *exists,
                                 struct error *err);
/* Checks that commits could be made under `folder`, which need not exist. Leaves nothing behind. */
MUST_CHECK bool store_check_writable(struct store *store, const char *folder, struct error *err);
/* Appends the whole file to `out`. For metadata: a file over 1 GiB is refused. */
MUST_CHECK bool store_read(struct store *store, const char *location, struct buf *out,
                           struct error *err);
/* Adds the names in a folder, in no order. A folder that does not exist is empty. */
MUST_CHECK bool store_list(struct store *store, const char *folder, struct strings *names,
                           struct error *err);

/* A regular file or a folder. It lasts for one visit. */
struct store_entry {
    const char *location;
    const char *name; /* The last part of the location. */
    bool is_folder;
    uint64_t bytes;
    int64_t modified_ms;
};

enum walk_step {
    WALK_ON,
    WALK_SKIP, /* Do not enter this folder. */
    WALK_STOP,
};

typedef enum walk_step store_visitor(const struct store_entry *entry, void *context);

/* Visits all that lies below a folder, in no order, without following or showing symbolic links.
 * A folder that does not exist is empty. The visitor may remove the file that it is shown. */
MUST_CHECK bool store_walk(struct store *store, const char *folder, store_visitor *visit,
                           void *context, struct error *err);
/* Whether both exist and are the same file or folder, however they are spelled or linked. */
bool store_is_same(const char *a, const char *b);
/* Whether a file lies below a folder, as they are spelled or once links are followed. */
bool store_is_below(const char *location, const char *folder);

/* For files that nothing names; a failure only leaves an orphan behind. */
void store_discard(struct store *store, const char *location);
/* Removes the folder with all that is in it, without following symbolic links. It need not exist.
 */
MUST_CHECK bool store_remove_folder(struct store *store, const char *folder, struct error *err);
/* Drops the parts of uploads below `folder` that began before that time and never ended, which no
 * listing shows. A failure only leaves them there. */
void store_abort_uploads(struct store *store, const char *folder, int64_t before_ms);

/* The commit primitive: the file appears whole and durable, and only if there was none. Every
 * upload finished before this call is durable before the file appears. After a failure it may
 * have appeared all the same. */
MUST_CHECK bool store_create(struct store *store, const char *location, struct span bytes,
                             bool *created, struct error *err);
/* Makes every finished upload durable, for a commit that creates no file of ours. */
MUST_CHECK bool store_flush(struct store *store, struct error *err);
/* Swaps a file's content in one step. For hints: a power cut may undo it, but leaves it whole. */
MUST_CHECK bool store_replace(struct store *store, const char *location, struct span bytes,
                              struct error *err);

MUST_CHECK bool download_open(struct store *store, const char *location, struct download **download,
                              struct error *err);
uint64_t download_size(const struct download *download);
MUST_CHECK bool download_read(struct download *download, uint64_t offset, void *out, size_t len,
                              struct error *err);
/* For one of several readers that each move toward an `end` of their own: what lies ahead may be
 * fetched into *window, which starts as NULL and must be freed before the download is. */
MUST_CHECK bool download_read_toward(struct download *download, struct download_window **window,
                                     uint64_t end, uint64_t offset, void *out, size_t len,
                                     struct error *err);
void download_window_free(struct download_window *window);
void download_free(struct download *download);

/* Starts a file under a name that was never used, making its folders. */
MUST_CHECK bool upload_begin(struct store *store, const char *location, struct upload **upload,
                             struct error *err);
MUST_CHECK bool upload_write(struct upload *upload, struct span bytes, struct error *err);
MUST_CHECK bool upload_finish(struct upload *upload, struct error *err);
/* Removes the file unless it was finished. Accepts NULL, as the other free functions do. */
void upload_free(struct upload *upload);

/* An upload is pending from its beginning until it is removed or settled. Orphan removal passes
 * over pending files, and their times are renewed every minute, in S3 every six hours, so that
 * other programs do too. */
bool store_is_pending(struct store *store, const char *location);
/* Call it for each uploaded file once a commit that names the file has taken effect. */
void store_settle(struct store *store, const char *location);

#endif
