/* row/interleave.h - copies rows of several batches into one, column by column. */
#ifndef CDCLAKE_ROW_INTERLEAVE_H
#define CDCLAKE_ROW_INTERLEAVE_H

#include "row/batch.h"

/* Short strings are copied as blocks of this size, so each source's bytes need this much room. */
#define INTERLEAVE_SLACK 32

struct pick {
    uint32_t source; /* An index into the batches. */
    uint32_t row;
};

/* Appends the picked rows in order. All batches have the schema of `to`. */
void batch_interleave(struct batch *to, const struct batch *sources, size_t source_count,
                      const struct pick *picks, size_t count);

#endif
