/* mysql/key_reader.h - reads the rows of given keys from the source.
 *
 * The server compares, so under a case-blind collation a row may come back with other bytes in its
 * key than were asked for. A key that gives no row with its own bytes is not in the source.
 */
#ifndef CDCLAKE_MYSQL_KEY_READER_H
#define CDCLAKE_MYSQL_KEY_READER_H

#include "mysql/chunk.h"

/* Appends the rows to reader->rows, in no order, flushing as a chunk does. The reader needs no
 * `order`. `keys` holds each column of the definition's key under its name, in any type that the
 * decoder could give it; its other fields are ignored. Each statement takes a few hundred keys, so
 * a row may come twice if two of them are equal for the server. */
MUST_CHECK bool key_reader_read(struct chunk_reader *reader, const struct batch *keys,
                                struct error *err);

#endif
