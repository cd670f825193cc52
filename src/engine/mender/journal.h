/* engine/mender/journal.h - what a table in doubt sets aside, in order, and mostly on disk.
 *
 * One thread at a time, except for sharing and freeing.
 */
#ifndef CDCLAKE_ENGINE_MENDER_JOURNAL_H
#define CDCLAKE_ENGINE_MENDER_JOURNAL_H

#include "base/error.h"
#include "row/changes.h"

struct journal;

enum entry_kind {
    /* Changes come as entries of these two kinds, then one of steps. */
    ENTRY_ADDED,
    ENTRY_REMOVED,
    ENTRY_STEPS,
    ENTRY_KEYS,     /* Rows: the keys of partial images, to be read again. */
    ENTRY_FOUND,    /* Rows: other keys to be read again. */
    ENTRY_SUSPECTS, /* Bytes: hashes of values that may have cascaded, as pairing.h makes them. */
    ENTRY_ARRIVALS, /* Bytes: an SQL condition for rows whose key a cascade may have changed. */
};

/* Starts as {0}, and holds a share of each. */
struct journals {
    struct journal **items;
    size_t count;
};

/* Borrows the folder. */
struct journal *journal_new(const char *folder);
/* It lasts until each share is freed. */
struct journal *journal_share(struct journal *journal);
/* Accepts NULL. */
void journal_free(struct journal *journal);

/* These add nothing for what is empty. */
MUST_CHECK bool journal_add_rows(struct journal *journal, enum entry_kind kind,
                                 const struct batch *rows, struct error *err);
MUST_CHECK bool journal_add_bytes(struct journal *journal, enum entry_kind kind, struct span bytes,
                                  struct error *err);
MUST_CHECK bool journal_add_changes(struct journal *journal, const struct changes *changes,
                                    struct error *err);
void journal_forget_changes(struct journal *journal);

void journals_add(struct journals *list, struct journal *journal);
void journals_free(struct journals *list);

/* Each of these appends the entries of a kind to its batch, buffer or changes, and calls `drain`
 * when that has `limit` bytes and at the end, unless it is empty. It is emptied after each call. */
struct drain {
    size_t limit;
    bool (*run)(void *context, struct error *err);
    void *context;
};

MUST_CHECK bool journals_read_rows(const struct journals *list, enum entry_kind kind,
                                   struct batch *rows, struct drain drain, struct error *err);
MUST_CHECK bool journals_read_bytes(const struct journals *list, enum entry_kind kind,
                                    struct buf *bytes, struct drain drain, struct error *err);
MUST_CHECK bool journals_read_changes(const struct journals *list, struct changes *changes,
                                      struct drain drain, struct error *err);

#endif
