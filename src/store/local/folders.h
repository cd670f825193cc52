/* store/local/folders.h - knows which folders must be synced to make new names durable, so that
 * one sync serves all the names in a folder. Safe from any thread.
 */
#ifndef CDCLAKE_STORE_LOCAL_FOLDERS_H
#define CDCLAKE_STORE_LOCAL_FOLDERS_H

#include "store/local/syncer.h"

struct local_folders;

struct local_folders *local_folders_new(void);
void local_folders_free(struct local_folders *folders);

/* The next sync covers its name and those above it, even where a process that crashed made them. */
MUST_CHECK bool local_folders_make(struct local_folders *folders, const char *folder,
                                   struct error *err);
/* The next sync covers it. */
void local_folders_note_name(struct local_folders *folders, const char *path);
/* Starts that sync. */
void local_folders_hand_over(struct local_folders *folders, struct syncer *syncer);

#endif
