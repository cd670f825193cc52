/* row/projection.h - makes rows of one schema from rows of another, column by column. */
#ifndef CDCLAKE_ROW_PROJECTION_H
#define CDCLAKE_ROW_PROJECTION_H

#include "base/error.h"
#include "row/batch.h"

enum fill_kind {
    FILL_NULL,
    FILL_FIELD,
    FILL_CONSTANT,
};

/* Where one field's values come from. */
struct fill {
    enum fill_kind kind;
    size_t field;        /* An index into the other schema. */
    struct buf constant; /* As cast_text takes it. */
};

/* Replaces the rows of `to`, with one fill for each of its fields, and leaves `from` empty. Columns
 * that need no cast are moved, not copied. Fails as cast_column does. */
MUST_CHECK bool projection_move(const struct fill *fills, struct batch *from, struct batch *to,
                                struct error *err);
/* Accepts NULL. */
void fills_free(struct fill *fills, size_t count);

#endif
