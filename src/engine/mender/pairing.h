/* engine/mender/pairing.h - hashes the values of a foreign key, alike in the parent and the child.
 *
 * Values that InnoDB finds equal have one hash, or else one of them is called unclear. The reverse
 * need not hold, as the source has the last word on each row found. So collations are not imitated:
 * the hash just leaves out all that one might ignore.
 */
#ifndef CDCLAKE_ENGINE_MENDER_PAIRING_H
#define CDCLAKE_ENGINE_MENDER_PAIRING_H

#include "engine/shape.h"

enum kin {
    KIN_PARENT,
    KIN_CHILD,
};

enum fold {
    FOLD_NUMBER,
    FOLD_DATE,    /* NULL is a value, since the lake has it for zero dates. */
    FOLD_PADDING, /* All bytes count but spaces and zeros at the end. */
    FOLD_LETTERS, /* ASCII letters in either case, and digits. Text that is not ASCII is unclear. */
    FOLD_DIGITS,  /* The same without letters, some of which are equal in some languages. */
};

enum clarity {
    CLARITY_CLEAR,
    CLARITY_UNCLEAR, /* It may equal a value of any hash. */
    CLARITY_NULL,    /* It equals nothing. */
};

struct pairing_part {
    const struct source_column *columns[2]; /* By kin. Borrowed from the shapes. */
    enum fold fold;
};

/* Starts as {0}. With no parts, it tells no rows apart. */
struct pairing {
    struct pairing_part *parts;
    size_t part_count;
    uint64_t seed; /* Keeps the hashes of different columns apart. */
};

/* Starts as {0}. */
struct hashed {
    uint64_t *hashes;
    uint8_t *clarities;
};

/* Leaves out a pair of columns whose lake values cannot be compared. */
void pairing_add(struct pairing *pairing, const struct shape *parent, const char *parent_column,
                 const struct shape *child, const char *child_column);
void pairing_free(struct pairing *pairing);
/* Whether the schema has the columns of that kin. */
bool pairing_fits(const struct pairing *pairing, enum kin kin, const struct schema *schema);
/* Replaces `hashed` with an item for each row. The batch fits the pairing. */
void pairing_hash(const struct pairing *pairing, enum kin kin, const struct batch *rows,
                  struct hashed *hashed);
void hashed_free(struct hashed *hashed);

#endif
