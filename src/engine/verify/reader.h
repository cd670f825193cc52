/* engine/verify/reader.h - reads rows of the source or the lake into a round's ledger. */
#ifndef CDCLAKE_ENGINE_VERIFY_READER_H
#define CDCLAKE_ENGINE_VERIFY_READER_H

#include "engine/verify/clerk.h"
#include "engine/verify/lens.h"
#include "row/key_set.h"

/* One for each thread. Starts as {0}, and must not be moved. */
struct reader {
    struct pen *pen;
    struct clerk clerk;
    struct batch decoded;
    struct lens lens;
    struct chunk_reader chunks; /* For the source, once it is given a connection. */

    /* Only in a focused round: */
    struct key_set *wanted;
    struct batch unfiltered;
    struct buf found;
};

void reader_init(struct reader *reader, struct trial *trial, size_t pen_bytes);
void reader_free(struct reader *reader);
/* For a struct reader: writes the source's rows that it still holds. */
MUST_CHECK bool reader_flush(void *context, struct error *err);
/* Gives how many rows it read; none at the end. */
MUST_CHECK bool reader_read_lake(struct reader *reader, size_t *count, struct error *err);

#endif
