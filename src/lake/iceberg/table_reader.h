/* lake/iceberg/table_reader.h - finds a table's columns in files of any age and any writer.
 *
 * It copies what it needs of the table, so it may be used on another thread, and outlive the sink.
 */
#ifndef CDCLAKE_LAKE_ICEBERG_TABLE_READER_H
#define CDCLAKE_LAKE_ICEBERG_TABLE_READER_H

#include "lake/iceberg/sink_internal.h"
#include "lake/json.h"

#define INPUT_SLICE_ROWS 4096

/* Starts as {0}. */
struct table_reader {
    struct store *store;
    struct schema schema;   /* The table's, which may have more than the sink writes. */
    struct schema compared; /* The columns of the equality deletes, dropped ones too. */
    struct iceberg_spec *specs;
    size_t spec_count;
    json_t *name_mapping; /* Holds the names of the aliases. */
    struct parquet_alias *aliases;
    size_t alias_count;
    const atomic_bool *cancelled; /* The caller may set it. Reading then gives ERROR_TRANSIENT. */
};

/* For a prepared sink, and the equality deletes that will be read. The caller frees the reader,
 * after a failure too. */
MUST_CHECK bool table_reader_init(struct table_reader *reader, const struct iceberg_sink *sink,
                                  const struct iceberg_files *equalities, struct error *err);
void table_reader_free(struct table_reader *reader);

/* Whether a row group with these bounds on the first field is worth reading. */
typedef bool group_filter(void *context, const struct column_bounds *bounds);

/* Goes through a data or equality delete file. The caller sets the members down to `context`, and
 * leaves the rest zero. */
struct file_cursor {
    const struct table_reader *table;
    const struct iceberg_file *file;
    const struct schema *schema;
    group_filter *wants; /* May be NULL. */
    void *context;

    struct parquet_reader *parquet;
    struct column_bounds bounds;
    size_t next_group;
    bool is_in_group;
    size_t slice_rows;
    uint64_t next_row;
};

/* Replaces the rows with up to INPUT_SLICE_ROWS consecutive ones, fewer if they are wide, and none
 * at the end. */
MUST_CHECK bool file_cursor_next(struct file_cursor *cursor, struct batch *rows,
                                 uint64_t *first_row, struct error *err);
void file_cursor_free(struct file_cursor *cursor);

struct input_visitor {
    group_filter *wants; /* May be NULL. */
    bool (*visit)(void *context, const struct batch *rows, uint64_t first_row, struct error *err);
    void *context;
};

/* Shows the visitor all that a cursor would give. */
MUST_CHECK bool table_reader_visit(const struct table_reader *reader,
                                   const struct iceberg_file *file, const struct schema *schema,
                                   const struct input_visitor *visitor, struct error *err);

#endif
