/* base/files.h - local file calls that finish their job or say why not. */
#ifndef CDCLAKE_BASE_FILES_H
#define CDCLAKE_BASE_FILES_H

#include "base/buf.h"
#include "base/error.h"

/* Like mkdir -p, and syncs the parent of each folder that it makes. */
MUST_CHECK bool files_make_folder(const char *path, struct error *err);
/* Its parent must exist, and is not synced. */
MUST_CHECK bool files_make_one_folder(const char *path, struct error *err);
MUST_CHECK bool files_sync_folder(const char *path, struct error *err);
/* Opens a temporary file that is gone once it is closed. */
MUST_CHECK bool files_open_nameless(const char *folder, int *fd, struct error *err);
/* `path` is only for the message. */
MUST_CHECK bool files_write_at(int fd, const char *path, uint64_t offset, struct span bytes,
                               struct error *err);
MUST_CHECK bool files_read_at(int fd, const char *path, uint64_t offset, void *out, size_t len,
                              struct error *err);
/* The folder that holds `path`. The caller frees it. */
char *files_parent(const char *path);

#endif
