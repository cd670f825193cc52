/* engine/verify/clerk.h - turns batches of rows into the entries of a round's ledger. */
#ifndef CDCLAKE_ENGINE_VERIFY_CLERK_H
#define CDCLAKE_ENGINE_VERIFY_CLERK_H

#include "engine/verify/trial.h"

/* What an image in the binlog says of one field. */
enum presence {
    PRESENCE_VALUE,
    PRESENCE_UNCHANGED,
    PRESENCE_UNKNOWN,
};

/* One for each thread. */
struct clerk {
    const struct round *round;
    struct batch rows; /* Of the compared schema; the caller fills it. */
    struct keys keys;
    struct buf hashes;
    size_t *fields;
};

void clerk_init(struct clerk *clerk, const struct round *round);
/* Accepts a zeroed clerk. */
void clerk_free(struct clerk *clerk);

/* Encodes the keys of the rows and hashes them. `presence` has one item for each field, and may be
 * NULL if all have values; a column that has none is not read. */
void clerk_prepare(struct clerk *clerk, const enum presence *presence);

/* For a row that has been prepared. */
static inline struct entry clerk_entry(const struct clerk *clerk, enum entry_kind kind, size_t row)
{
    return (struct entry){.kind = kind,
                          .key = keys_at(&clerk->keys, row),
                          .hashes = (const uint64_t *)clerk->hashes.data + row,
                          .stride = clerk->rows.count};
}

/* Prepares and writes all rows. */
MUST_CHECK bool clerk_write(struct clerk *clerk, enum entry_kind kind, struct pen *pen,
                            struct error *err);

#endif
