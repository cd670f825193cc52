/* Copies a Parquet file through our reader and writer, row group by row group.
 *
 * Usage: parquet_copy FROM TO CODEC ENCODINGS FIELD...
 * CODEC is a number of enum codec, and ENCODINGS is "delta" or "plain". The fields have the ids 1,
 * 2 and so on, and each is TYPE,PRECISION,SCALE,NULLABLE in numbers. Prints, as JSON, the CPU time
 * taken and the bounds that the reader found, in hex.
 */
#include <stdio.h>
#include <time.h>

#include "base/alloc.h"
#include "format/parquet.h"

struct copy {
    struct schema schema;
    struct parquet_reader *reader;
    struct parquet_writer *writer;
    struct buf bounds;
    long long read_ns;
    long long write_ns;
};

static long long cpu_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static long take_number(char **text)
{
    long number = strtol(*text, text, 10);

    *text += **text == ',';
    return number;
}

static void add_field(struct schema *schema, char *text)
{
    struct field field = {.id = (int32_t)schema->field_count + 1};

    field.name = xasprintf("c%d", field.id);
    field.type.id = (enum type_id)take_number(&text);
    field.type.precision = (uint8_t)take_number(&text);
    field.type.scale = (uint8_t)take_number(&text);
    field.nullable = take_number(&text);
    schema_add_field(schema, field);
    free(field.name);
}

static void note_bound(struct buf *out, bool known, const struct buf *bound)
{
    buf_printf(out, "%s%s", out->len > 0 ? "," : "", known ? "\"" : "null");
    if (known) {
        buf_append_hex(out, buf_span(bound));
        buf_append_byte(out, '"');
    }
}

static void note_bounds(struct copy *copy, size_t group)
{
    struct column_bounds bounds = {0};

    for (size_t field = 0; field < copy->schema.field_count; field++) {
        parquet_reader_bounds(copy->reader, group, field, &bounds);
        note_bound(&copy->bounds, bounds.has_lower, &bounds.lower);
        note_bound(&copy->bounds, bounds.has_upper, &bounds.upper);
    }
    column_bounds_free(&bounds);
}

static bool copy_rows(struct copy *copy, struct error *err)
{
    struct batch batch;
    bool ok = true;

    batch_init(&batch, &copy->schema);
    for (size_t group = 0; ok && group < parquet_reader_row_group_count(copy->reader); group++) {
        note_bounds(copy, group);
        parquet_reader_seek(copy->reader, group);
        do {
            long long start = cpu_ns();

            ok = parquet_reader_next(copy->reader, SIZE_MAX, &batch, err);

            long long middle = cpu_ns();

            ok = ok && parquet_writer_add(copy->writer, &batch, 0, batch.count, err);
            copy->read_ns += middle - start;
            copy->write_ns += cpu_ns() - middle;
        } while (ok && batch.count > 0);
    }
    batch_free(&batch);
    return ok;
}

int main(int argc, char **argv)
{
    if (argc < 6)
        return 2;

    struct parquet_options options = {
        .codec = (enum codec)take_number(&argv[3]),
        .no_delta_encodings = strcmp(argv[4], "plain") == 0,
    };
    struct copy copy = {0};
    struct store *store = NULL;
    struct error err;

    for (int i = 5; i < argc; i++)
        add_field(&copy.schema, argv[i]);

    bool ok = store_open("/", &store, &err) &&
              parquet_reader_open(store, argv[1], &copy.schema, &copy.reader, &err) &&
              parquet_writer_open(store, argv[2], &copy.schema, &options, &copy.writer, &err) &&
              copy_rows(&copy, &err) && parquet_writer_finish(copy.writer, &err);

    if (ok)
        printf("{\"read_ns\": %lld, \"write_ns\": %lld, \"bounds\": [%s]}\n", copy.read_ns,
               copy.write_ns, buf_text(&copy.bounds));
    else
        fprintf(stderr, "%s\n", err.message);
    parquet_writer_free(copy.writer);
    parquet_reader_free(copy.reader);
    store_free(store);
    schema_free(&copy.schema);
    buf_free(&copy.bounds);
    return ok ? 0 : 1;
}
