/* mysql/decoder.h - turns a table's rows into column batches, with the same values whether they
 * came from a SELECT or from the binlog.
 *
 * Rows that cannot be followed give an ERROR_TABLE naming the column and the cause, and the call
 * adds nothing. One thread per decoder.
 */
#ifndef CDCLAKE_MYSQL_DECODER_H
#define CDCLAKE_MYSQL_DECODER_H

#include "mysql/charsets.h"
#include "mysql/row_event.h"
#include "row/changes.h"

struct decoder;

/* Borrows its arguments. The schema is the one that definition_map gave. */
struct decoder *decoder_new(const struct table_definition *definition, const struct schema *schema,
                            const struct charsets *charsets);
void decoder_free(struct decoder *decoder);
/* Zero or impossible dates that became NULL since the last call of this function. */
uint64_t decoder_take_zero_dates(struct decoder *decoder);

/* What goes between SELECT and FROM to read the table. */
void decoder_append_select_list(const struct decoder *decoder, struct buf *sql);
/* The same with NULL for each column outside the index, so that the server need not read those.
 * Its rows are good only for decoder_append_literal. With no index, it reads all. */
void decoder_append_key_list(const struct decoder *decoder, const struct source_index *index,
                             struct buf *sql);
/* Checks the column types of such a SELECT against the definition. Call it before adding rows. */
MUST_CHECK bool decoder_begin_result(struct decoder *decoder, struct span column_types,
                                     struct error *err);
/* Appends rows as connection_next_row gave them. A few hundred at a time is fastest. */
MUST_CHECK bool decoder_add_result_rows(struct decoder *decoder, const struct span *rows,
                                        size_t count, struct batch *batch, struct error *err);
/* Appends one value of such a row as an ASCII SQL literal that the server finds equal to it and
 * orders as an index on the column does. An ENUM, SET or BIT is its number. */
MUST_CHECK bool decoder_append_literal(struct decoder *decoder, struct span row, size_t column,
                                       struct buf *sql, struct error *err);

/* Checks a table map against the definition, and reads later events by it. It need not outlive the
 * call, which is cheap if it equals the last one. */
MUST_CHECK bool decoder_use_table_map(struct decoder *decoder, const struct table_map *map,
                                      struct error *err);
/* Appends the event's rows, and adds their number to *row_count. The schemas of `changes` must last
 * as long as the decoder, which remembers how it matched their fields. */
MUST_CHECK bool decoder_add_event(struct decoder *decoder, const struct rows_event *event,
                                  struct changes *changes, uint64_t *row_count, struct error *err);
/* Whether the last such call failed only because the event lacks columns, or parts of JSON. */
bool decoder_lacked_values(const struct decoder *decoder);

/* Some columns of an event's rows, before and after. */
struct picked_rows {
    struct batch before; /* Empty for an insert. */
    struct batch after;  /* Empty for a delete. */
    struct buf changed;  /* For an update, a byte for each field of each row: 1 if it may differ. */
};

/* Borrows the schema, whose fields are some of the decoder's, under their ids, and no JSON. */
void picked_rows_init(struct picked_rows *rows, const struct schema *schema);
void picked_rows_free(struct picked_rows *rows);
/* Replaces `rows`, even if the images are partial. A column that an update leaves out of its after
 * image has its value from before. Any other that is left out is NULL, if its field may be. */
MUST_CHECK bool decoder_pick_columns(struct decoder *decoder, const struct rows_event *event,
                                     struct picked_rows *rows, struct error *err);

#endif
