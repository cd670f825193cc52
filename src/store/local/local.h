/* store/local/local.h - the store on local files. Each call does as its namesake in store.h. */
#ifndef CDCLAKE_STORE_LOCAL_LOCAL_H
#define CDCLAKE_STORE_LOCAL_LOCAL_H

#include "store/store.h"

struct local_store;
struct local_download;
struct local_upload;

struct local_store *local_new(void);
void local_free(struct local_store *store);

bool local_exists(const char *location, bool *exists, struct error *err);
bool local_check_writable(struct local_store *store, const char *folder, struct error *err);
bool local_read(struct local_store *store, const char *location, struct buf *out,
                struct error *err);
bool local_list(const char *folder, struct strings *names, struct error *err);
bool local_walk(const char *folder, store_visitor *visit, void *context, struct error *err);
bool local_is_same(const char *a, const char *b);
bool local_is_below(const char *location, const char *folder);
void local_discard(struct local_store *store, const char *location);
bool local_remove_folder(const char *folder, struct error *err);
bool local_flush(struct local_store *store, struct error *err);
bool local_create(struct local_store *store, const char *location, struct span bytes, bool *created,
                  struct error *err);
bool local_replace(struct local_store *store, const char *location, struct span bytes,
                   struct error *err);
bool local_is_pending(struct local_store *store, const char *location);
void local_settle(struct local_store *store, const char *location);

bool local_download_open(struct local_store *store, const char *location,
                         struct local_download **download, struct error *err);
uint64_t local_download_size(const struct local_download *download);
bool local_download_read(struct local_download *download, uint64_t offset, void *out, size_t len,
                         struct error *err);
void local_download_free(struct local_download *download);

bool local_upload_begin(struct local_store *store, const char *location,
                        struct local_upload **upload, struct error *err);
bool local_upload_write(struct local_upload *upload, struct span bytes, struct error *err);
bool local_upload_finish(struct local_upload *upload, struct error *err);
void local_upload_free(struct local_upload *upload);

#endif
