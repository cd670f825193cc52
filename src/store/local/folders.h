/* store/local/folders.h - makes the names of local files durable, with one sync for each folder.
 *
 * After a failed sync, all later ones fail too: a second try could pass although the names are
 * lost. Safe from any thread.
 */
#ifndef CDCLAKE_STORE_LOCAL_FOLDERS_H
#define CDCLAKE_STORE_LOCAL_FOLDERS_H

#include "base/error.h"

struct local_folders;

struct local_folders *local_folders_new(void);
void local_folders_free(struct local_folders *folders);

/* The next sync covers its name and those above it, even where a process that crashed made them. */
MUST_CHECK bool local_folders_make(struct local_folders *folders, const char *folder,
                                   struct error *err);
/* The next sync covers it. */
void local_folders_note_name(struct local_folders *folders, const char *path);
MUST_CHECK bool local_folders_sync(struct local_folders *folders, struct error *err);
/* Just this one, and now. */
MUST_CHECK bool local_folders_sync_name(struct local_folders *folders, const char *path,
                                        struct error *err);

#endif
