/* format/parquet.h - Parquet files of flat columns, written and read a row group at a time.
 *
 * Types are laid out as either lake format asks. The reader takes what parquet-java and Arrow write
 * for flat tables, and refuses a value that it could only read by changing it.
 */
#ifndef CDCLAKE_FORMAT_PARQUET_H
#define CDCLAKE_FORMAT_PARQUET_H

#include "format/codec.h"
#include "row/batch.h"
#include "store/store.h"

struct parquet_writer;
struct parquet_reader;

enum parquet_layout {
    PARQUET_ICEBERG,
    /* Marks TINYINT and SMALLINT, and holds timestamps of up to 3 digits as milliseconds. */
    PARQUET_PAIMON,
};

struct parquet_options {
    enum codec codec;        /* Zero is CODEC_NONE. */
    int level;               /* As codec_compress takes it. */
    bool no_delta_encodings; /* For readers that know only PLAIN and dictionaries. */
    bool no_delta_strings;   /* The same for strings and binaries alone. */
    bool whole_bounds;       /* Long strings are not cut short in the statistics. */
    enum parquet_layout layout;
    /* Borrowed. For each field of the file, the column of the batches that it is written from, so
     * that one column can be written under two names, with one type. NULL if batches have the
     * file's schema. */
    const size_t *sources;
};

/* A name that a field has in files whose columns lack ids. A field may have several. */
struct parquet_alias {
    int32_t id;
    const char *name;
};

/* How a wanted field finds its column. {0} goes by field id alone. */
struct parquet_matching {
    bool by_name; /* By the field's exact name, whatever the ids are. */
    const struct parquet_alias *aliases;
    size_t alias_count;
};

/* No value is below `lower` or above `upper`, in the lake's order. Fixed-width bounds hold one
 * value as a column batch does. A string or binary bound may have been cut short (and the upper
 * one rounded up), so it need not be a value of the column. NaN is left out, and a floating-point
 * zero covers both of its signs. */
struct column_bounds {
    bool has_lower;
    bool has_upper;
    struct buf lower;
    struct buf upper;
};

struct parquet_column_summary {
    uint64_t bytes;
    uint64_t null_count;
    uint64_t nan_count;
    struct column_bounds bounds;
};

struct parquet_summary {
    uint64_t bytes;
    uint64_t row_count;
    struct parquet_column_summary *columns; /* One for each field. */
    uint64_t *row_group_offsets;
    size_t row_group_count;
};

/* Rows that are made a row group at a time, on several threads at once. */
struct parquet_rows {
    size_t count;
    size_t group_rows;
    /* The batch must last until the next call on that hand (base/crew.h). */
    const struct batch *(*make)(void *context, size_t first, size_t count, size_t hand);
    /* Sees each group in order, before it is written. False leaves it and the rest out. */
    bool (*admit)(void *context, const struct batch *group);
    void *context;
};

void column_bounds_free(struct column_bounds *bounds);

/* Borrows the schema. Between calls a writer holds only its footer, so many can be open. A
 * timestamp of over 6 digits is an ERROR_TABLE. With no store, the file is only measured. */
MUST_CHECK bool parquet_writer_open(struct store *store, const char *location,
                                    const struct schema *schema,
                                    const struct parquet_options *options,
                                    struct parquet_writer **writer, struct error *err);
/* Writes rows [first, first + count) of the batch as one row group. No value may exceed 1 GiB.
 * After a failure the writer can only be freed. */
MUST_CHECK bool parquet_writer_add(struct parquet_writer *writer, const struct batch *batch,
                                   size_t first, size_t count, struct error *err);
MUST_CHECK bool parquet_writer_add_rows(struct parquet_writer *writer, struct parquet_rows rows,
                                        struct error *err);
MUST_CHECK bool parquet_writer_finish(struct parquet_writer *writer, struct error *err);
/* What has been written so far; complete after parquet_writer_finish. Owned by the writer. */
const struct parquet_summary *parquet_writer_summary(const struct parquet_writer *writer);
/* Removes an unfinished file. Accepts NULL. */
void parquet_writer_free(struct parquet_writer *writer);

/* Reads the fields of `wanted`, which it borrows. A nullable field that the file lacks is NULL.
 * A damaged or unsupported file is an ERROR_TABLE. */
MUST_CHECK bool parquet_reader_open(struct store *store, const char *location,
                                    const struct schema *wanted, struct parquet_reader **reader,
                                    struct error *err);
/* The same, with another way to find the columns. `matching` is needed only during the call. */
MUST_CHECK bool parquet_reader_open_matching(struct store *store, const char *location,
                                             const struct schema *wanted,
                                             const struct parquet_matching *matching,
                                             struct parquet_reader **reader, struct error *err);
size_t parquet_reader_row_group_count(const struct parquet_reader *reader);
uint64_t parquet_reader_row_count(const struct parquet_reader *reader, size_t row_group);
/* Overwrites `bounds`, which starts as {0}, with those of field number `field` of `wanted`. */
void parquet_reader_bounds(const struct parquet_reader *reader, size_t row_group, size_t field,
                           struct column_bounds *bounds);
/* Moves to the start of a row group. A new reader is at the first. */
void parquet_reader_seek(struct parquet_reader *reader, size_t row_group);
/* Replaces the rows of `batch` with up to `limit` more of that row group, and with none at its
 * end. Memory follows the page size and `limit`, not the row group; a batch also ends once it holds
 * 64 MiB. After a failure the reader must seek before it reads again. */
MUST_CHECK bool parquet_reader_next(struct parquet_reader *reader, size_t limit,
                                    struct batch *batch, struct error *err);
void parquet_reader_free(struct parquet_reader *reader);

#endif
