/* format/parquet/footer.h - what a file's footer says of the wanted columns.
 *
 * In a footer that was loaded, each of those columns can be read as its field's type, and each of
 * their chunks lies inside the file.
 */
#ifndef CDCLAKE_FORMAT_PARQUET_FOOTER_H
#define CDCLAKE_FORMAT_PARQUET_FOOTER_H

#include "format/parquet.h"
#include "format/parquet/element.h"

struct stored_column {
    size_t field; /* Index into the wanted schema. */
    size_t leaf;  /* Its place among the file's columns. */
    struct element element;
    bool has_type_order;
};

/* Whether the statistics of old writers, who compared signed values, are wrong for the column. */
static inline bool column_needs_type_order(const struct stored_column *column)
{
    return physical_is_bytes(column->element.physical) ||
           column->element.annotation == ANNOTATION_UNSIGNED;
}

struct stored_chunk {
    enum codec codec;
    uint64_t offset;
    uint64_t bytes;
    /* Plain values from the statistics. Their data is NULL if they are absent. */
    struct span lower;
    struct span upper;
};

/* Starts as {0}. */
struct footer {
    struct buf bytes;
    struct stored_column *columns; /* In the file's order. */
    size_t column_count;
    size_t *column_of_field; /* SIZE_MAX for a field that the file lacks. */
    uint64_t *row_counts;
    size_t row_group_count;
    struct stored_chunk *chunks; /* For each row group, one for each column. */
    size_t chunk_count;
};

MUST_CHECK bool footer_load(struct footer *footer, struct download *download,
                            const struct schema *wanted, const struct parquet_matching *matching,
                            struct error *err);
void footer_free(struct footer *footer);

#endif
