/* engine/verify/ledger.h - finds the keys whose rows differ, among any number, in bounded memory.
 *
 * It takes each key with its row's hashes: from a lake snapshot, from the source as it is read some
 * time later, and from the binlog in between. A key is equal if both sides have the same row, or if
 * the lake has the row that the first change found, and the changes make of it what the source
 * gave.
 *
 * Entries are spread over pages by their keys, and move to a temporary file as they grow. A page
 * whose two sides add up to the same sum is never read again.
 */
#ifndef CDCLAKE_ENGINE_VERIFY_LEDGER_H
#define CDCLAKE_ENGINE_VERIFY_LEDGER_H

#include "base/buf.h"
#include "base/error.h"

/* For images in the binlog that lack a value. A real hash is above both. */
#define HASH_UNCHANGED 0
#define HASH_UNKNOWN 1

struct ledger;
struct pen;

enum entry_kind {
    ENTRY_LAKE,
    ENTRY_SOURCE,
    /* These come in the binlog's order, from one pen that begins after the others have finished. */
    ENTRY_BEFORE, /* Of a delete or an update. */
    ENTRY_INSERT,
    ENTRY_AFTER, /* Of an update that kept the key. */
};

enum change_age {
    AGE_PAST,   /* The lake lacks the change, and the source had it when it was read. */
    AGE_EARLY,  /* The lake may have it, as its rows are ahead of its position. */
    AGE_RECENT, /* The source may have been read before it. */
};

struct entry {
    enum entry_kind kind;
    enum change_age age;
    struct span key;
    const uint64_t *hashes;
    size_t stride; /* From one of the row's hashes to the next. */
};

enum verdict {
    VERDICT_MISSING,
    VERDICT_EXTRA,
    VERDICT_DIFFERENT,
    VERDICT_DUPLICATE,
    VERDICT_UNSETTLED, /* It may be a change that the lake has yet to get. */
    VERDICT_COUNT,
};

struct judgement {
    enum verdict verdict;
    struct span key;
    const bool *differs; /* For each of a row's hashes. All false unless both sides have the row. */
};

static inline uint64_t ledger_real_hash(uint64_t hash)
{
    return MAX(hash, HASH_UNKNOWN + 1);
}

/* A row has `width` hashes. Borrows the folder. */
struct ledger *ledger_new(size_t width, const char *spill_folder, size_t memory_bytes);
/* Before any entry, for keys that the source does not keep unique: finds those that it has twice.
 */
void ledger_doubt_keys(struct ledger *ledger);
/* Accepts NULL, like pen_free. */
void ledger_free(struct ledger *ledger);

/* One for each thread that writes. */
struct pen *pen_new(struct ledger *ledger, size_t memory_bytes);
MUST_CHECK bool pen_write(struct pen *pen, const struct entry *entry, struct error *err);
MUST_CHECK bool pen_finish(struct pen *pen, struct error *err);
void pen_free(struct pen *pen);

/* Whether the lake and the source gave the same rows, so that the binlog is not needed. */
bool ledger_balances(const struct ledger *ledger);
/* Calls `take` for each key that is not equal, in no order. */
MUST_CHECK bool ledger_judge(struct ledger *ledger, size_t memory_bytes,
                             void (*take)(void *context, const struct judgement *judgement),
                             void *context, struct error *err);

#endif
