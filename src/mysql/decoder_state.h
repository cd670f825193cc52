/* mysql/decoder_state.h - what the files of the decoder share. Nothing else includes this.
 *
 * Rows are cut into cells a block at a time, then converted a column at a time. The cells last
 * for one call, so an idle decoder holds only about a hundred bytes for each column.
 */
#ifndef CDCLAKE_MYSQL_DECODER_STATE_H
#define CDCLAKE_MYSQL_DECODER_STATE_H

#include "mysql/convert.h"
#include "mysql/decoder.h"
#include "mysql/row_image.h"

/* Few enough that a block's cells and rows stay in the first-level cache. */
#define BLOCK_ROWS 64
#define BLOCK_CELLS MAX_COLUMNS

/* How one field of a batch is filled. */
struct field_source {
    converter *convert;
    uint32_t column;
    uint32_t cell; /* Its place in a row's cells. */
};

/* How the fields of a batch are filled from one side of row events. */
struct side {
    const struct schema *schema; /* That the fields were matched for; NULL if none yet. */
    struct field_source *fields;
};

struct decoder {
    const struct table_definition *definition;
    const struct schema *schema;
    const struct charsets *charsets;
    struct column_plan *plans;
    uint64_t zero_dates;

    struct cell_layout *result_layouts;
    struct field_source *result_fields;

    struct buf map; /* The types and metadata of the table map in use; empty if there is none. */
    struct logged_table logged;
    struct row_image images[2]; /* Before and after. */
    struct side sides[2];
    bool lacked_values;
    struct row_image picked_images[2]; /* Apart, since `sides` rely on theirs. */
};

enum {
    BEFORE,
    AFTER
};

converter *decoder_pick_converter(const struct column_plan *plan, enum origin origin, uint8_t wire);
/* Appends job->count rows, whose cells start at job->cells. */
MUST_CHECK bool decoder_convert_block(const struct decoder *decoder,
                                      const struct field_source *fields, struct conversion *job,
                                      struct batch *batch);
/* Cuts a result row into one cell for each column. */
MUST_CHECK bool decoder_cut_result_row(const struct decoder *decoder, struct span row,
                                       struct span *cells, struct error *err);

static inline size_t block_rows(size_t cells_per_row)
{
    return cells_per_row <= BLOCK_CELLS / BLOCK_ROWS ? BLOCK_ROWS : BLOCK_CELLS / cells_per_row;
}

#endif
