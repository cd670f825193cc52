/* Copies a Parquet file through our reader and writer, row group by row group.
 *
 * Usage: parquet_copy FROM TO CODEC SWITCHES FIELD...
 * CODEC is a number of enum codec. SWITCHES may hold the words "plain", "plain-strings", "paimon",
 * "by-name", "aliases" (field 1 was once called "old1", and so on) and "small-batches". The fields
 * have the ids 1, 2 and so on, and each is TYPE,PRECISION,SCALE,NULLABLE[,FORM,LENGTH[,DIGITS]] in
 * numbers. Prints, as JSON, the CPU time and memory taken, and the bounds that the reader found, in
 * hex.
 */
#include <stdio.h>
#include <time.h>

#include "base/alloc.h"
#include "format/parquet.h"

struct copy {
    struct schema schema;
    struct parquet_reader *reader;
    struct parquet_writer *writer;
    size_t batch_rows;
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

/* getrusage would count the memory of the process that started this one. */
static long peak_kib(void)
{
    FILE *status = fopen("/proc/self/status", "r");
    char line[256];
    long peak = -1;

    while (status && fgets(line, sizeof line, status)) {
        if (strncmp(line, "VmHWM:", strlen("VmHWM:")) == 0)
            peak = strtol(line + strlen("VmHWM:"), NULL, 10);
    }
    if (status)
        fclose(status);
    return peak;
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
    field.detail.form = (enum type_form)take_number(&text);
    field.detail.length = (uint32_t)take_number(&text);
    field.detail.has_precision = *text != '\0';
    field.detail.precision = (uint8_t)take_number(&text);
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

            ok = parquet_reader_next(copy->reader, copy->batch_rows, &batch, err);

            long long middle = cpu_ns();

            ok = ok && parquet_writer_add(copy->writer, &batch, 0, batch.count, err);
            copy->read_ns += middle - start;
            copy->write_ns += cpu_ns() - middle;
        } while (ok && batch.count > 0);
    }
    batch_free(&batch);
    return ok;
}

static bool open_reader(struct copy *copy, struct store *store, const char *path,
                        const char *switches, struct error *err)
{
    size_t count = strstr(switches, "aliases") ? copy->schema.field_count : 0;
    struct parquet_alias *aliases = xcalloc(count, sizeof *aliases);
    struct parquet_matching matching = {strstr(switches, "by-name") != NULL, aliases, count};

    for (size_t i = 0; i < count; i++)
        aliases[i] = (struct parquet_alias){(int32_t)i + 1, xasprintf("old%zu", i + 1)};

    bool ok =
        parquet_reader_open_matching(store, path, &copy->schema, &matching, &copy->reader, err);

    for (size_t i = 0; i < count; i++)
        free((char *)aliases[i].name);
    free(aliases);
    return ok;
}

int main(int argc, char **argv)
{
    if (argc < 6)
        return 2;

    struct parquet_options options = {
        .codec = (enum codec)take_number(&argv[3]),
        .no_delta_encodings = strcmp(argv[4], "plain") == 0,
        .no_delta_strings = strstr(argv[4], "plain-strings") != NULL,
        .layout = strstr(argv[4], "paimon") ? PARQUET_PAIMON : PARQUET_ICEBERG,
    };
    struct copy copy = {.batch_rows = strstr(argv[4], "small-batches") ? 1000 : SIZE_MAX};
    struct store *store = NULL;
    struct error err;

    for (int i = 5; i < argc; i++)
        add_field(&copy.schema, argv[i]);

    bool ok = store_open("/", &store, &err) && open_reader(&copy, store, argv[1], argv[4], &err) &&
              parquet_writer_open(store, argv[2], &copy.schema, &options, &copy.writer, &err) &&
              copy_rows(&copy, &err) && parquet_writer_finish(copy.writer, &err);

    if (ok)
        printf("{\"read_ns\": %lld, \"write_ns\": %lld, \"peak_kib\": %ld, \"bounds\": [%s]}\n",
               copy.read_ns, copy.write_ns, peak_kib(), buf_text(&copy.bounds));
    else
        fprintf(stderr, "%s\n", err.message);
    parquet_writer_free(copy.writer);
    parquet_reader_free(copy.reader);
    store_free(store);
    schema_free(&copy.schema);
    buf_free(&copy.bounds);
    return ok ? 0 : 1;
}
