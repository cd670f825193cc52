/* store/pending.h - the files that this process has written and no commit names yet.
 *
 * Every tool that removes orphans goes by a file's age, and a load or a transaction can stay open
 * for days. So a thread keeps these files young. Safe from any thread.
 */
#ifndef CDCLAKE_STORE_PENDING_H
#define CDCLAKE_STORE_PENDING_H

#include "base/macros.h"

struct pending_files;

/* Sets a file's time to now. The file may be gone by then. */
typedef void file_renewer(const char *path, void *context);

struct pending_files *pending_files_new(int64_t renewal_interval_ms, file_renewer *renew,
                                        void *context);
void pending_files_free(struct pending_files *files);

void pending_files_add(struct pending_files *files, const char *path);
void pending_files_remove(struct pending_files *files, const char *path);
bool pending_files_contain(struct pending_files *files, const char *path);

#endif
