#include "format/parquet.h"

#include "base/alloc.h"
#include "format/parquet/footer_writer.h"
#include "format/parquet/layout.h"

#define LONGEST_BOUND 16
/* Keys often share a long start, and their bounds decide which files a lookup reads. */
#define LONGEST_KEY_BOUND 128

struct parquet_writer {
    const struct schema *schema;
    struct parquet_options options;
    struct upload *upload;
    struct parquet_summary summary;
    struct buf row_groups; /* Their part of the footer. */
};

/* The one that is being written. */
struct row_group {
    const struct parquet_writer *writer;
    const struct batch *batch;
    size_t first;
    size_t count;
    struct written_chunk *chunks; /* These two are by field. */
    struct page_stream *made;
    struct chunk_writer hands[CREW_MAX_HANDS];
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

static size_t longest_bound(const struct parquet_writer *writer, size_t field)
{
    /* Readers take a bound of a fixed-length column for a value of it. */
    if (writer->options.whole_bounds ||
        physical_of_field(&writer->schema->fields[field]).type == PHYSICAL_FIXED)
        return SIZE_MAX;
    for (size_t i = 0; i < writer->schema->key_count; i++) {
        if (writer->schema->key[i] == field)
            return LONGEST_KEY_BOUND;
    }
    return LONGEST_BOUND;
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

static struct chunk_source source_of(const struct row_group *group, size_t field)
{
    const struct parquet_writer *writer = group->writer;

    return (struct chunk_source){
        .field = &writer->schema->fields[field],
        .column = &group->batch
                       ->columns[writer->options.sources ? writer->options.sources[field] : field],
        .first = group->first,
        .rows = group->count,
        .longest_bound = longest_bound(writer, field),
    };
}

static bool make_ahead(void *context, size_t field, size_t hand, struct error *err)
{
    struct row_group *group = context;
    struct chunk_source source = source_of(group, field);

    return chunk_is_bulky(&source) ||
           chunk_writer_write(&group->hands[hand], &source, &group->made[field],
                              &group->chunks[field], err);
}

/* Threads share out the columns, whose pages then wait for their turn. A bulky column is left to
 * its turn, when they share out its pages. */
static bool write_chunks(struct row_group *group, struct error *err)
{
    size_t field_count = group->writer->schema->field_count;
    bool is_light = group->count * group->batch->row_width < CREW_WORTHWHILE_BYTES;
    struct page_stream out = {.upload = group->writer->upload};
    bool ok =
        is_light ||
        crew_do((struct chores){.count = field_count, .run = make_ahead, .context = group}, err);

    for (size_t i = 0; ok && i < field_count; i++) {
        struct chunk_source source = source_of(group, i);

        ok = is_light || chunk_is_bulky(&source)
                 ? chunk_writer_write(group->hands, &source, &out, &group->chunks[i], err)
                 : page_stream_add(&out, buf_span(&group->made[i].pending), err);
    }
    ok = ok && page_stream_flush(&out, err);
    buf_free(&out.pending);
    return ok;
}

bool parquet_writer_add(struct parquet_writer *writer, const struct batch *batch, size_t first,
                        size_t count, struct error *err)
{
    if (count == 0)
        return true;

    size_t field_count = writer->schema->field_count;
    struct row_group group = {.writer = writer,
                              .batch = batch,
                              .first = first,
                              .count = count,
                              .chunks = xcalloc(field_count, sizeof *group.chunks),
                              .made = xcalloc(field_count, sizeof *group.made)};

    for (size_t i = 0; i < COUNT_OF(group.hands); i++)
        group.hands[i].options = &writer->options;

    bool ok = write_chunks(&group, err);

    if (ok)
        record_row_group(writer, group.chunks, count);
    for (size_t i = 0; i < field_count; i++) {
        column_bounds_free(&group.chunks[i].statistics.bounds);
        buf_free(&group.made[i].pending);
    }
    for (size_t i = 0; i < COUNT_OF(group.hands); i++)
        chunk_writer_free(&group.hands[i]);
    free(group.chunks);
    free(group.made);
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
