/* store/local/syncer.h - syncs files and folders side by side, while their writers go on.
 *
 * Syncing a small file is almost all waiting, and a disk serves many such syncs in the time of one.
 * So a file's writing starts at once, but its sync waits for company: files of one folder then
 * share the writes of their metadata. After a failed sync all waits fail: a second try could pass
 * although the data is lost. Safe from any thread.
 */
#ifndef CDCLAKE_STORE_LOCAL_SYNCER_H
#define CDCLAKE_STORE_LOCAL_SYNCER_H

#include "base/error.h"

struct syncer;

struct syncer *syncer_new(void);
/* Waits for what was added. */
void syncer_free(struct syncer *syncer);

/* Takes over the descriptor. Both wait while many syncs are outstanding. */
void syncer_add_file(struct syncer *syncer, int fd, const char *path);
void syncer_add_folder(struct syncer *syncer, const char *path);
/* Until all that was added before this call is durable. */
MUST_CHECK bool syncer_wait(struct syncer *syncer, struct error *err);
/* Syncs just this one, on the caller's thread. */
MUST_CHECK bool syncer_sync_folder(struct syncer *syncer, const char *path, struct error *err);

#endif
