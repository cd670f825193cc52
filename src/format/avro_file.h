/* format/avro_file.h - Avro container files, read from and written to memory.
 *
 * libavro's own container drops field ids from the schema, has no header metadata and lacks
 * zstandard. A damaged file is an ERROR_TABLE, as is a block that holds over 64 MiB.
 */
#ifndef CDCLAKE_FORMAT_AVRO_FILE_H
#define CDCLAKE_FORMAT_AVRO_FILE_H

#include "base/strings.h"
#include "format/avro_datum.h"
#include "format/codec.h"

struct container_reader;
struct container_writer;

/* Borrows the file's bytes. */
MUST_CHECK bool container_reader_open(struct span file, struct container_reader **reader,
                                      struct error *err);
/* An entry of the header. Gives false if there is none. */
bool container_reader_metadata(const struct container_reader *reader, const char *key,
                               struct span *value);
/* The record lasts until the next call, and is null at the end. */
MUST_CHECK bool container_reader_next(struct container_reader *reader, struct datum *record,
                                      struct error *err);
/* Accepts NULL. */
void container_reader_free(struct container_reader *reader);

/* The schema's text goes into the header as it is. Avro has every codec but CODEC_GZIP. */
MUST_CHECK bool container_writer_open(const char *schema, const struct properties *metadata,
                                      enum codec codec, struct container_writer **writer,
                                      struct error *err);
/* Gives a cleared record to fill in. It is written by the next call on the writer. */
struct datum container_writer_add(struct container_writer *writer);
/* The finished file will be at least this long. */
size_t container_writer_size(const struct container_writer *writer);
/* The whole file, which the writer owns. */
struct span container_writer_finish(struct container_writer *writer);
/* Accepts NULL. */
void container_writer_free(struct container_writer *writer);

#endif
