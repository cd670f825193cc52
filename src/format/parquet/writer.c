#include "format/parquet.h"

#include <stdatomic.h>

#include "base/alloc.h"
#include "format/parquet/footer_writer.h"
#include "format/parquet/layout.h"
#include "format/parquet/row_group.h"

/* A larger group holds some huge value, of which that would make one more copy. */
#define MOST_HELD_BYTES (16 * MIB)

struct parquet_writer {
    const struct schema *schema;
    struct parquet_options options;
    struct upload *upload;
    struct parquet_summary summary;
    struct buf row_groups; /* Their part of the footer. */
};

static bool write_bytes(struct parquet_writer *writer, struct span bytes, struct error *err)
{
    writer->summary.bytes += bytes.len;
    return !writer->upload || upload_write(writer->upload, bytes, err);
}

static bool check_precisions(const struct schema *schema, struct error *err)
{
    for (size_t i = 0; i < schema->field_count; i++) {
        const struct field *field = &schema->fields[i];

        if (field_is_timestamp(field) && field_time_precision(field) > MICROS_PRECISION)
            return error_set(err, ERROR_TABLE,
                             "column %s is a timestamp of precision %u, and cdclake writes at most "
                             "%d; lower its precision, or leave the table to another engine",
                             field->name, field_time_precision(field), MICROS_PRECISION);
    }
    return true;
}

bool parquet_writer_open(struct store *store, const char *location, const struct schema *schema,
                         const struct parquet_options *options, struct parquet_writer **writer,
                         struct error *err)
{
    *writer = NULL;
    if (compression_of_codec(options->codec) < 0)
        return error_set(err, ERROR_CONFIG, "Parquet has no deflate compression; choose gzip");
    if (!check_precisions(schema, err))
        return false;

    struct parquet_writer *opened = xmalloc(sizeof *opened);

    *opened = (struct parquet_writer){.schema = schema, .options = *options};
    opened->summary.columns = xcalloc(schema->field_count, sizeof *opened->summary.columns);
    if ((store && !upload_begin(store, location, &opened->upload, err)) ||
        !write_bytes(opened, span_of_text(PARQUET_MAGIC), err)) {
        parquet_writer_free(opened);
        return false;
    }
    *writer = opened;
    return true;
}

static void millis_to_micros(struct buf *bound)
{
    if (bound->len > 0)
        memcpy(bound->data, &(uint64_t){load_le(bound->data, bound->len) * MICROS_PER_MILLI},
               bound->len);
}

static void record_row_group(struct parquet_writer *writer, struct written_chunk *chunks,
                             size_t rows)
{
    struct parquet_summary *summary = &writer->summary;

    for (uint64_t i = 0, offset = summary->bytes; i < writer->schema->field_count;
         offset += chunks[i++].bytes)
        chunks[i].offset = offset;
    footer_put_row_group(&writer->row_groups, writer->schema, writer->options.codec, chunks, rows);
    *ARRAY_PUSH(summary->row_group_offsets, summary->row_group_count) = summary->bytes;
    summary->row_count += rows;
    for (size_t i = 0; i < writer->schema->field_count; i++) {
        struct parquet_column_summary *column = &summary->columns[i];
        struct column_bounds *bounds = &chunks[i].statistics.bounds;

        if (layout_holds_millis(writer->options.layout, &writer->schema->fields[i])) {
            millis_to_micros(&bounds->lower);
            millis_to_micros(&bounds->upper);
        }
        summary->bytes += chunks[i].bytes;
        column->bytes += chunks[i].bytes;
        column->null_count += chunks[i].null_count;
        column->nan_count += chunks[i].nan_count;
        bounds_merge(&column->bounds, writer->schema->fields[i].type, bounds);
    }
}

static bool write_group(struct parquet_writer *writer, struct row_group *group, struct error *err)
{
    if (!row_group_write(group, writer->upload, err))
        return false;
    record_row_group(writer, group->chunks, group->count);
    return true;
}

bool parquet_writer_add(struct parquet_writer *writer, const struct batch *batch, size_t first,
                        size_t count, struct error *err)
{
    struct row_group group = {.schema = writer->schema,
                              .options = &writer->options,
                              .batch = batch,
                              .first = first,
                              .count = count};
    bool ok = count == 0 || (row_group_make_ahead(&group, err) && write_group(writer, &group, err));

    row_group_free(&group);
    return ok;
}

struct adding {
    struct parquet_writer *writer;
    struct parquet_rows rows;
    atomic_bool has_enough;
    struct row_group *hands[CREW_MAX_HANDS];
};

static void empty_hand(struct adding *adding, size_t hand)
{
    if (adding->hands[hand])
        row_group_free(adding->hands[hand]);
    free(adding->hands[hand]);
    adding->hands[hand] = NULL;
}

static bool make_group(void *context, size_t number, size_t hand, struct error *err)
{
    struct adding *adding = context;
    const struct parquet_rows *rows = &adding->rows;
    size_t first = number * rows->group_rows;

    if (adding->has_enough)
        return true;

    const struct batch *batch =
        rows->make(rows->context, first, MIN(rows->group_rows, rows->count - first), hand);
    struct row_group *group = adding->hands[hand] = xcalloc(1, sizeof *group);

    group->schema = adding->writer->schema;
    group->options = &adding->writer->options;
    group->batch = batch;
    group->count = batch->count;
    group->holds_bulky = batch->count < rows->count && batch_bytes(batch) <= MOST_HELD_BYTES;
    return row_group_make_ahead(group, err);
}

static bool put_group(void *context, size_t number, size_t hand, struct error *err)
{
    struct adding *adding = context;
    struct row_group *group = adding->hands[hand];

    (void)number;
    if (!adding->has_enough && !adding->rows.admit(adding->rows.context, group->batch))
        adding->has_enough = true;

    bool ok = adding->has_enough || write_group(adding->writer, group, err);

    empty_hand(adding, hand);
    return ok;
}

bool parquet_writer_add_rows(struct parquet_writer *writer, struct parquet_rows rows,
                             struct error *err)
{
    struct adding adding = {.writer = writer, .rows = rows};
    size_t groups = rows.count > 0 ? (rows.count - 1) / rows.group_rows + 1 : 0;
    bool ok = crew_do((struct chores){groups, make_group, put_group, &adding, false}, err);

    for (size_t i = 0; i < COUNT_OF(adding.hands); i++)
        empty_hand(&adding, i);
    return ok;
}

bool parquet_writer_finish(struct parquet_writer *writer, struct error *err)
{
    struct buf footer = {0};

    footer_put(&footer, writer->schema, writer->options.layout, &writer->summary,
               buf_span(&writer->row_groups));

    bool ok = write_bytes(writer, buf_span(&footer), err) &&
              (!writer->upload || upload_finish(writer->upload, err));

    buf_free(&footer);
    buf_free(&writer->row_groups);
    return ok;
}

const struct parquet_summary *parquet_writer_summary(const struct parquet_writer *writer)
{
    return &writer->summary;
}

void parquet_writer_free(struct parquet_writer *writer)
{
    if (!writer)
        return;
    upload_free(writer->upload);
    for (size_t i = 0; i < writer->schema->field_count; i++)
        column_bounds_free(&writer->summary.columns[i].bounds);
    free(writer->summary.columns);
    free(writer->summary.row_group_offsets);
    buf_free(&writer->row_groups);
    free(writer);
}
