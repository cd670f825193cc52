/* store/s3/s3.h - the store on S3. Each call does as its namesake in store.h or grant.h. */
#ifndef CDCLAKE_STORE_S3_S3_H
#define CDCLAKE_STORE_S3_S3_H

#include "store/grant.h"

struct s3;
struct s3_download;
struct s3_upload;

struct s3 *s3_new(void);
void s3_configure(struct s3 *s3, const struct store_config *config);
void s3_grant(struct s3 *s3, const char *prefix, const struct properties *settings,
              const struct grant_renewal *renewal);
void s3_free(struct s3 *s3);

bool s3_exists(struct s3 *s3, const char *location, bool *exists, struct error *err);
bool s3_has_folder(struct s3 *s3, const char *folder, bool *exists, struct error *err);
bool s3_check_writable(struct s3 *s3, const char *folder, struct error *err);
bool s3_read(struct s3 *s3, const char *location, struct buf *out, struct error *err);
bool s3_list(struct s3 *s3, const char *folder, struct strings *names, struct error *err);
bool s3_walk(struct s3 *s3, const char *folder, store_visitor *visit, void *context,
             struct error *err);
void s3_discard(struct s3 *s3, const char *location);
bool s3_remove_folder(struct s3 *s3, const char *folder, struct error *err);
void s3_abort_uploads(struct s3 *s3, const char *folder, int64_t before_ms);
bool s3_create(struct s3 *s3, const char *location, struct span bytes, bool *created,
               struct error *err);
bool s3_replace(struct s3 *s3, const char *location, struct span bytes, struct error *err);
bool s3_is_pending(struct s3 *s3, const char *location);
void s3_settle(struct s3 *s3, const char *location);

bool s3_download_open(struct s3 *s3, const char *location, struct s3_download **download,
                      struct error *err);
uint64_t s3_download_size(const struct s3_download *download);
bool s3_download_read(struct s3_download *download, struct download_window **window, uint64_t end,
                      uint64_t offset, void *out, size_t len, struct error *err);
void s3_download_free(struct s3_download *download);

struct s3_upload *s3_upload_begin(struct s3 *s3, const char *location);
bool s3_upload_write(struct s3_upload *upload, struct span bytes, struct error *err);
bool s3_upload_finish(struct s3_upload *upload, struct error *err);
void s3_upload_free(struct s3_upload *upload);

#endif
