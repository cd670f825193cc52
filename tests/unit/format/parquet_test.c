#include "format/parquet.h"
#include "format/parquet/spec.h"
#include "format/thrift.h"
#include "support/damage.h"
#include "support/warehouse.h"

#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/bytes.h"
#include "base/crew.h"
#include "row/key_sort.h"
#include "support/test.h"

static const struct type types[] = {
    {.id = TYPE_BOOLEAN},  {.id = TYPE_INT},       {.id = TYPE_LONG},      {.id = TYPE_FLOAT},
    {.id = TYPE_DOUBLE},   {.id = TYPE_DATE},      {.id = TYPE_TIMESTAMP}, {.id = TYPE_TIMESTAMPTZ},
    {.id = TYPE_STRING},   {.id = TYPE_BINARY},    {TYPE_DECIMAL, 9, 2},   {TYPE_DECIMAL, 18, 0},
    {TYPE_DECIMAL, 19, 4}, {TYPE_DECIMAL, 38, 38},
};

enum shape {
    CONSTANT,
    FEW,
    RUNS,
    RISING,
    NARROW,
    EXTREMES,
    ONE_THEN_ALL,
    NOISE,
    SHAPE_COUNT
};

/* A batch, and the file that it is written to. */
struct sample {
    char *path;
    struct store *store;
    struct schema schema;
    struct batch batch;
    struct parquet_options options;
    struct parquet_writer *writer;
};

static void sample_init(struct sample *sample, const char *folder)
{
    struct error err;

    *sample = (struct sample){.path = xasprintf("%s/sample.parquet", folder)};
    assert_ok(store_open(folder, &sample->store, &err));
}

static void sample_add_field(struct sample *sample, struct type type, bool nullable)
{
    char name[16];
    int32_t id = (int32_t)sample->schema.field_count + 1;

    snprintf(name, sizeof name, "c%d", id);
    schema_add_field(&sample->schema,
                     (struct field){.id = id, .name = name, .type = type, .nullable = nullable});
}

static void sample_size(struct sample *sample, size_t rows)
{
    batch_init(&sample->batch, &sample->schema);
    batch_reserve(&sample->batch, rows);
    sample->batch.count = rows;
}

static void sample_write(struct sample *sample, size_t group_rows)
{
    struct error err;

    assert_ok(parquet_writer_open(sample->store, sample->path, &sample->schema, &sample->options,
                                  &sample->writer, &err));
    for (size_t first = 0; first < sample->batch.count; first += group_rows) {
        assert_ok(parquet_writer_add(sample->writer, &sample->batch, first,
                                     MIN(group_rows, sample->batch.count - first), &err));
    }
    assert_ok(parquet_writer_finish(sample->writer, &err));
}

static void sample_free(struct sample *sample)
{
    parquet_writer_free(sample->writer);
    batch_free(&sample->batch);
    schema_free(&sample->schema);
    store_free(sample->store);
    unlink(sample->path);
    free(sample->path);
}

static uint64_t number_of_shape(enum shape shape, size_t row, size_t rows, uint64_t *seed)
{
    static const uint64_t extremes[] = {0, INT32_MAX, 1U << 31, INT64_MAX, 1ULL << 63, UINT64_MAX};

    switch (shape) {
    case CONSTANT:
        return 7;
    case FEW:
        return test_random_below(seed, 5) * 0x123456789;
    case RUNS:
        return row / 150;
    case RISING:
        return INT32_MAX - 100 + 3 * row + test_random_below(seed, 3);
    case NARROW:
        return test_random(seed) >> (8 + rows % 56);
    case EXTREMES:
        return extremes[test_random_below(seed, COUNT_OF(extremes))];
    case ONE_THEN_ALL:
        return row < rows - rows / 8 ? 1 : test_random(seed);
    default:
        return test_random(seed);
    }
}

static int128 value_of_number(struct type type, uint64_t number)
{
    int128 limit = 1;

    if (type.id != TYPE_DECIMAL)
        return type.id == TYPE_BOOLEAN ? number & 1 : number;
    for (unsigned i = 0; i < type.precision; i++)
        limit *= 10;
    if (number == INT64_MAX || number == UINT64_MAX)
        return number == INT64_MAX ? limit - 1 : 1 - limit;
    return (int128)(int64_t)number * (type.precision > 19 ? INT64_MAX : 1) % limit;
}

static void fill_column(struct sample *sample, size_t field, uint64_t *seed)
{
    struct type type = sample->schema.fields[field].type;
    struct column *column = &sample->batch.columns[field];
    size_t rows = sample->batch.count;
    enum shape shape = (enum shape)test_random_below(seed, SHAPE_COUNT);
    uint64_t null_eighths = test_random_below(seed, 10); /* 9 makes long stretches of them. */
    const char *prefix = test_random_below(seed, 2) ? "" : "a long start that they share, é";

    for (size_t row = 0; row < rows; row++) {
        uint64_t number = number_of_shape(shape, row, rows, seed);
        bool null =
            column->nulls &&
            (null_eighths == 9 ? row < rows / 2 : test_random_below(seed, 8) < null_eighths);
        int128 value = null ? 0 : value_of_number(type, number);

        if (column->nulls)
            column->nulls[row] = null;
        if (column->width > 0) {
            memcpy((uint8_t *)column->values + row * column->width, &value, column->width);
            continue;
        }
        if (!null && type.id == TYPE_STRING)
            buf_printf(&column->bytes, "%s%.0llx", prefix, (unsigned long long)number);
        else if (!null)
            buf_append(&column->bytes, &value, number % 17);
        column_end_value(column, row);
    }
}

static void sample_generate(struct sample *sample, size_t rows, uint64_t *seed)
{
    for (size_t i = 0; i < COUNT_OF(types); i++)
        sample_add_field(sample, types[i], test_random_below(seed, 3) > 0);
    sample_size(sample, rows);
    for (size_t i = 0; i < COUNT_OF(types); i++)
        fill_column(sample, i, seed);
}

static struct span value_at(const struct column *column, size_t row)
{
    if (column->width == 0)
        return column_span(column, row);
    return (struct span){(uint8_t *)column->values + row * column->width, column->width};
}

static double floating_of(struct span value)
{
    float narrow = 0;
    double wide = 0;

    memcpy(value.len == sizeof narrow ? (void *)&narrow : &wide, value.data, value.len);
    return value.len == sizeof narrow ? narrow : wide;
}

static int128 integer_of(struct span value)
{
    int128 integer = value.data[value.len - 1] & 0x80 ? -1 : 0;

    memcpy(&integer, value.data, value.len);
    return integer;
}

static bool is_below(struct type type, struct span a, struct span b)
{
    if (type_width(type) == 0)
        return span_compare(a, b) < 0;
    if (type.id == TYPE_FLOAT || type.id == TYPE_DOUBLE)
        return floating_of(a) < floating_of(b);
    return integer_of(a) < integer_of(b);
}

static void check_bounds(const struct sample *sample, size_t field, size_t first, size_t rows,
                         const struct column_bounds *bounds)
{
    struct type type = sample->schema.fields[field].type;
    const struct column *column = &sample->batch.columns[field];
    bool always_bounded = column->width > 0 && type.id != TYPE_FLOAT && type.id != TYPE_DOUBLE;

    for (size_t row = first; row < first + rows; row++) {
        struct span value = value_at(column, row);

        if (column_is_null(column, row))
            continue;
        assert_false(bounds->has_lower ? is_below(type, value, buf_span(&bounds->lower))
                                       : always_bounded);
        assert_false(bounds->has_upper ? is_below(type, buf_span(&bounds->upper), value)
                                       : always_bounded);
    }
}

static void check_rows(const struct batch *expected, size_t first, const struct batch *found)
{
    for (size_t field = 0; field < expected->schema->field_count; field++) {
        const struct column *a = &expected->columns[field];
        const struct column *b = &found->columns[field];

        for (size_t row = 0; row < found->count; row++) {
            if (column_is_null(a, first + row) != column_is_null(b, row) ||
                !span_equal(value_at(a, first + row), value_at(b, row)))
                test_fail(__FILE__, __LINE__, "field %zu differs in row %zu", field, first + row);
        }
    }
}

/* Reads the row groups last first, to exercise seeking. */
static void check_file(const struct sample *sample, size_t limit)
{
    struct parquet_reader *reader;
    struct column_bounds bounds = {0};
    struct batch found;
    struct error err;
    size_t end = sample->batch.count;

    batch_init(&found, &sample->schema);
    assert_ok(parquet_reader_open(sample->store, sample->path, &sample->schema, &reader, &err));
    for (size_t group = parquet_reader_row_group_count(reader); group-- > 0;) {
        size_t first = end - parquet_reader_row_count(reader, group);
        size_t row = first;

        for (size_t field = 0; field < sample->schema.field_count; field++) {
            parquet_reader_bounds(reader, group, field, &bounds);
            check_bounds(sample, field, first, end - first, &bounds);
        }
        assert_ok(parquet_reader_next(reader, 1, &found, &err));
        parquet_reader_seek(reader, group);
        do {
            assert_ok(parquet_reader_next(reader, limit, &found, &err));
            assert_true(found.count <= limit && batch_bytes(&found) < 90 * MIB);
            check_rows(&sample->batch, row, &found);
            row += found.count;
        } while (found.count > 0);
        assert_int_equal(row, end);
        end = first;
    }
    assert_int_equal(end, 0);
    column_bounds_free(&bounds);
    parquet_reader_free(reader);
    batch_free(&found);
}

static void check_summary(const struct sample *sample)
{
    const struct parquet_summary *summary = parquet_writer_summary(sample->writer);
    struct buf file = {0};
    struct error err;

    assert_ok(store_read(sample->store, sample->path, &file, &err));
    assert_int_equal(summary->bytes, file.len);
    assert_int_equal(summary->row_count, sample->batch.count);

    uint64_t bytes = 12 + load_le(file.data + file.len - 8, 4);

    for (size_t field = 0; field < sample->schema.field_count; field++) {
        size_t nulls = 0;

        for (size_t row = 0; row < sample->batch.count; row++)
            nulls += column_is_null(&sample->batch.columns[field], row);
        assert_int_equal(summary->columns[field].null_count, nulls);
        check_bounds(sample, field, 0, sample->batch.count, &summary->columns[field].bounds);
        bytes += summary->columns[field].bytes;
    }
    assert_int_equal(bytes, file.len);
    buf_free(&file);
}

static void round_trips_every_type_shape_and_size(void **state)
{
    static const size_t sizes[] = {0, 1, 2, 7, 8, 9, 32, 33, 128, 129, 130, 1025, 20001, 45000};
    static const enum codec codecs[] = {CODEC_ZSTD,    CODEC_NONE,       CODEC_SNAPPY,
                                        CODEC_LZ4_RAW, CODEC_LZ4_HADOOP, CODEC_BROTLI};
    uint64_t seed = 1;

    for (size_t i = 0; i < 120; i++) {
        struct sample sample;
        size_t rows = i < COUNT_OF(sizes) ? sizes[i] : test_random_below(&seed, 1500);

        sample_init(&sample, *state);
        sample.options.codec = codecs[i % COUNT_OF(codecs)];
        sample.options.no_delta_encodings = i % 5 == 4;
        sample_generate(&sample, rows, &seed);
        sample_write(&sample, i < COUNT_OF(sizes) ? rows : 100 + test_random_below(&seed, rows));
        check_file(&sample, 1 + test_random_below(&seed, 2 * rows));
        check_summary(&sample);
        sample_free(&sample);
    }
}

static void sample_fill_bulky(struct sample *sample, const char *folder)
{
    uint64_t seed = 2;

    sample_init(sample, folder);
    sample->options.codec = CODEC_ZSTD;
    for (size_t field = 0; field < 8; field++)
        sample_add_field(sample, (struct type){.id = field % 4 ? TYPE_STRING : TYPE_LONG},
                         field % 2);
    sample_size(sample, 70000);
    for (size_t field = 0; field < sample->schema.field_count; field++)
        fill_column(sample, field, &seed);
    assert_true(batch_bytes(&sample->batch) > 6 * MIB);
}

/* Removes the file. */
static void sample_take_file(struct sample *sample, struct buf *file)
{
    struct error err;

    assert_ok(store_read(sample->store, sample->path, file, &err));
    parquet_writer_free(sample->writer);
    sample->writer = NULL;
    assert_int_equal(unlink(sample->path), 0);
}

static void assert_same_and_free(struct buf files[2])
{
    assert_true(span_equal(buf_span(&files[0]), buf_span(&files[1])));
    buf_free(&files[0]);
    buf_free(&files[1]);
}

static void helpers_change_no_byte(void **state)
{
    struct buf files[2] = {0};
    struct sample sample;

    sample_fill_bulky(&sample, *state);
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        crew_refuse_help(i == 0);
        sample_write(&sample, sample.batch.count);
        sample_take_file(&sample, &files[i]);
    }
    assert_same_and_free(files);
    sample_free(&sample);
}

struct maker {
    const struct batch *all;
    size_t groups_wanted;
    struct batch hands[CREW_MAX_HANDS];
};

static const struct batch *make_group(void *context, size_t first, size_t count, size_t hand)
{
    struct maker *maker = context;
    uint32_t *rows = numbers_from(first, count);

    batch_free(&maker->hands[hand]);
    batch_init(&maker->hands[hand], maker->all->schema);
    batch_gather(&maker->hands[hand], maker->all, rows, count);
    free(rows);
    return &maker->hands[hand];
}

/* After one refusal it would admit again, if it were asked. */
static bool admit_group(void *context, const struct batch *group)
{
    (void)group;
    return ((struct maker *)context)->groups_wanted-- != 0;
}

static void groups_made_side_by_side_give_the_same_file(void **state)
{
    static const size_t cases[][2] = {{70000, 1}, {30000, 3}, {5000, 5}};
    struct sample sample;
    struct error err;

    sample_fill_bulky(&sample, *state);
    for (size_t i = 0, rows = sample.batch.count; i < COUNT_OF(cases); i++) {
        size_t group_rows = cases[i][0];
        struct maker maker = {.all = &sample.batch, .groups_wanted = cases[i][1]};
        struct buf files[2] = {0};

        sample.batch.count = MIN(rows, group_rows * maker.groups_wanted);
        sample_write(&sample, group_rows);
        sample_take_file(&sample, &files[0]);
        assert_ok(parquet_writer_open(sample.store, sample.path, &sample.schema, &sample.options,
                                      &sample.writer, &err));
        assert_ok(parquet_writer_add_rows(
            sample.writer, (struct parquet_rows){rows, group_rows, make_group, admit_group, &maker},
            &err));
        assert_ok(parquet_writer_finish(sample.writer, &err));
        sample_take_file(&sample, &files[1]);
        assert_same_and_free(files);
        for (size_t hand = 0; hand < COUNT_OF(maker.hands); hand++)
            batch_free(&maker.hands[hand]);
    }
    sample_free(&sample);
}

static void long_values_get_their_own_pages_and_end_batches_early(void **state)
{
    struct sample sample;

    sample_init(&sample, *state);
    sample.options.codec = CODEC_ZSTD;
    sample_add_field(&sample, (struct type){.id = TYPE_BINARY}, false);
    sample_add_field(&sample, (struct type){.id = TYPE_BINARY}, false);
    sample_size(&sample, 100);
    for (size_t i = 0; i < 2 * sample.batch.count; i++) {
        struct column *column = &sample.batch.columns[i % 2];
        size_t len = i % 2 ? MIB : i % 50 ? i : 3 * MIB;

        memset(buf_reserve(&column->bytes, len), i % 2 ? 1 : (int)i, len);
        column->bytes.len += len;
        column_end_value(column, i / 2);
    }
    sample_write(&sample, sample.batch.count);
    check_file(&sample, SIZE_MAX);
    sample_free(&sample);
}

/* Each of the two values is a row group. A NULL `upper` means that there is none. */
static void check_cut(const char *folder, enum type_id type, size_t keep, const char *values[2],
                      const char *lower, const char *upper)
{
    struct sample sample;

    sample_init(&sample, folder);
    sample_add_field(&sample, (struct type){.id = type}, false);
    sample.options.whole_bounds = keep == SIZE_MAX;
    if (keep == 128)
        schema_add_key(&sample.schema, 0);
    sample_size(&sample, 2);
    for (size_t row = 0; row < 2; row++) {
        buf_append_text(&sample.batch.columns[0].bytes, values[row]);
        column_end_value(&sample.batch.columns[0], row);
    }
    sample_write(&sample, 1);

    const struct column_bounds *bounds = &parquet_writer_summary(sample.writer)->columns[0].bounds;

    assert_true(bounds->has_lower && span_equal(buf_span(&bounds->lower), span_of_text(lower)));
    assert_int_equal(bounds->has_upper, upper != NULL);
    assert_true(!upper || span_equal(buf_span(&bounds->upper), span_of_text(upper)));
    check_file(&sample, 2);
    sample_free(&sample);
}

#define TIMES_15(s) s s s s s s s s s s s s s s s
#define TIMES_16(s) TIMES_15(s) s
#define LAST "\U0010ffff"

static void cuts_long_bounds_and_rounds_the_upper_up(void **state)
{
    const char *accents[] = {TIMES_16("é") "x", TIMES_16("à") "x"};
    const char *longer[] = {TIMES_16("abcdefgh") "x", "b"};

    check_cut(*state, TYPE_STRING, 16, accents, TIMES_16("à"), TIMES_15("é") "ê");
    check_cut(*state, TYPE_STRING, 128, accents, accents[1], accents[0]);
    check_cut(*state, TYPE_STRING, 128, longer, TIMES_16("abcdefgh"), "b");
    check_cut(*state, TYPE_STRING, SIZE_MAX, longer, longer[0], "b");
    check_cut(*state, TYPE_STRING, 16, (const char *[]){"", TIMES_16("z")}, "", TIMES_16("z"));
    check_cut(*state, TYPE_STRING, 16, (const char *[]){"a", "\ud7ff" TIMES_16(LAST)}, "a",
              "\ue000");
    check_cut(*state, TYPE_STRING, 16, (const char *[]){TIMES_16(LAST) "x", "a"}, "a", NULL);
    check_cut(*state, TYPE_BINARY, 16, (const char *[]){"a", "b" TIMES_16("\xff")}, "a", "c");
    check_cut(*state, TYPE_BINARY, 16, (const char *[]){"a", TIMES_16("\xff") "x"}, "a", NULL);
}

static void nan_is_counted_and_zero_covers_both_signs(void **state)
{
    static const double values[] = {NAN, NAN, 0.0, NAN, -0.0, -0.0};
    struct sample sample;

    sample_init(&sample, *state);
    sample_add_field(&sample, (struct type){.id = TYPE_DOUBLE}, false);
    sample_size(&sample, COUNT_OF(values));
    memcpy(sample.batch.columns[0].values, values, sizeof values);
    sample_write(&sample, 2);

    const struct parquet_column_summary *column = parquet_writer_summary(sample.writer)->columns;

    assert_int_equal(column->nan_count, 3);
    assert_true(column->bounds.has_lower && column->bounds.has_upper);
    assert_int_equal(load_le(column->bounds.lower.data, 8), 1ULL << 63);
    assert_int_equal(load_le(column->bounds.upper.data, 8), 0);
    check_file(&sample, 10);
    sample_free(&sample);
}

static void milliseconds_are_summarised_as_microseconds(void **state)
{
    static const int64_t values[] = {5000, -2000, 0, 7000, 0, 0};
    static const uint8_t nulls[] = {0, 0, 1, 0, 1, 1};
    struct sample sample;

    sample_init(&sample, *state);
    sample.options.layout = PARQUET_PAIMON;
    sample_add_field(&sample, (struct type){.id = TYPE_TIMESTAMP}, true);
    sample.schema.fields[0].detail = (struct type_detail){.has_precision = true, .precision = 3};
    sample_size(&sample, COUNT_OF(values));
    memcpy(sample.batch.columns[0].values, values, sizeof values);
    memcpy(sample.batch.columns[0].nulls, nulls, sizeof nulls);
    sample_write(&sample, 2);

    const struct column_bounds *bounds = &parquet_writer_summary(sample.writer)->columns[0].bounds;

    assert_int_equal(load_le(bounds->lower.data, 8), -2000);
    assert_int_equal(load_le(bounds->upper.data, 8), 7000);
    check_file(&sample, 10);
    sample_free(&sample);
}

static void one_column_is_written_under_two_names(void **state)
{
    static const size_t sources[] = {1, 0, 1};
    struct sample sample;
    struct schema narrow = {0};
    struct column columns[2];
    struct error err;
    uint64_t seed = 4;

    sample_init(&sample, *state);
    sample.options.sources = sources;
    for (size_t i = 0; i < COUNT_OF(sources); i++)
        sample_add_field(&sample, (struct type){.id = sources[i] ? TYPE_STRING : TYPE_LONG}, true);
    sample_size(&sample, 500);
    fill_column(&sample, 0, &(uint64_t){seed});
    fill_column(&sample, 2, &(uint64_t){seed});
    fill_column(&sample, 1, &seed);
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        schema_add_field(&narrow, sample.schema.fields[i + 1]);
        columns[i] = sample.batch.columns[i + 1];
    }
    assert_ok(parquet_writer_open(sample.store, sample.path, &sample.schema, &sample.options,
                                  &sample.writer, &err));
    assert_ok(parquet_writer_add(
        sample.writer, &(struct batch){.schema = &narrow, .columns = columns, .count = 500}, 0, 500,
        &err));
    assert_ok(parquet_writer_finish(sample.writer, &err));
    check_file(&sample, 500);
    check_summary(&sample);
    schema_free(&narrow);
    sample_free(&sample);
}

static void an_unfinished_file_is_removed(void **state)
{
    struct sample sample;
    struct parquet_writer *writer;
    struct error err;
    uint64_t seed = 2;

    sample_init(&sample, *state);
    sample_generate(&sample, 10, &seed);
    assert_ok(parquet_writer_open(sample.store, sample.path, &sample.schema, &sample.options,
                                  &writer, &err));
    assert_ok(parquet_writer_add(writer, &sample.batch, 0, 10, &err));
    parquet_writer_free(writer);
    assert_int_equal(access(sample.path, F_OK), -1);
    sample_free(&sample);
}

static bool read_everything(const struct sample *sample, struct error *err)
{
    struct parquet_reader *reader;
    struct column_bounds bounds = {0};
    struct batch batch;
    bool ok = parquet_reader_open(sample->store, sample->path, &sample->schema, &reader, err);

    batch_init(&batch, &sample->schema);
    for (size_t group = 0; ok && group < parquet_reader_row_group_count(reader); group++) {
        for (size_t field = 0; field < sample->schema.field_count; field++)
            parquet_reader_bounds(reader, group, field, &bounds);
        parquet_reader_seek(reader, group);
        do
            ok = parquet_reader_next(reader, 200, &batch, err);
        while (ok && batch.count > 0);
    }
    column_bounds_free(&bounds);
    batch_free(&batch);
    parquet_reader_free(reader);
    return ok;
}

/* Small values and continued varints reach the most branches. Most changes go to the first
 * bytes or the footer, where the structure is. */
static void mutate(struct buf *file, uint64_t *seed)
{
    for (uint64_t left = 1 + test_random_below(seed, 3); left > 0; left--) {
        size_t near = test_random_below(seed, MIN(file->len, 80));
        size_t places[] = {near, file->len - 1 - near, test_random_below(seed, file->len)};
        uint8_t *at = &file->data[places[test_random_below(seed, 4) % 3]];
        uint8_t choices[] = {(uint8_t)test_random(seed), (uint8_t)test_random_below(seed, 20),
                             (uint8_t)(*at + 2), *at ^ 0x80, UINT8_MAX};

        *at = choices[test_random_below(seed, COUNT_OF(choices))];
    }
}

/* Makes each page's CRC a field of number 0, so that damage reaches the decoders. */
static void drop_page_checksums(struct buf *file)
{
    size_t footer_bytes = load_le(file->data + file->len - 8, 4) + 8;
    struct cursor in = cursor_of((struct span){file->data + 4, file->len - 4 - footer_bytes});

    while (in.left > 0) {
        uint8_t *crc = NULL, *next = NULL;
        int32_t bytes = 0;

        for (struct thrift_field field = {.in = &in}; thrift_next(&field);) {
            uint8_t *header = file->data + file->len - footer_bytes - in.left - 1;

            if (field.id == HEADER_BYTES)
                bytes = thrift_i32(&field);
            crc = field.id == HEADER_CRC ? header : crc;
            next = header;
        }
        if (crc && next - crc >= 3) {
            memset(crc, 0x80, (size_t)(next - crc));
            crc[0] = THRIFT_I32;
            crc[1] = next[-1] = 0;
            *next += HEADER_CRC << 4;
        }
        cursor_take(&in, (size_t)bytes);
    }
}

/* As after a schema change. */
static void promote(struct type *type)
{
    if (type->id == TYPE_INT)
        type->id = TYPE_LONG;
    else if (type->id == TYPE_FLOAT)
        type->id = TYPE_DOUBLE;
    else if (type->id == TYPE_DECIMAL)
        type->precision = DECIMAL_MAX_PRECISION;
}

static void damaged_files_give_errors(void **state)
{
    uint64_t seed = 3;
    size_t refused = 0;

    for (size_t i = 0; i < 6 * COUNT_OF(types); i++) {
        struct sample sample;
        struct buf file = {0};
        struct buf mutant = {0};
        struct error err;

        sample_init(&sample, *state);
        sample.options.codec = i % 5 == 0 ? CODEC_ZSTD : CODEC_NONE;
        sample_add_field(&sample, types[i % COUNT_OF(types)], test_random_below(&seed, 2));
        sample_add_field(&sample, (struct type){.id = TYPE_STRING}, true);
        sample_size(&sample, 300);
        fill_column(&sample, 0, &seed);
        fill_column(&sample, 1, &seed);
        sample_write(&sample, 200);
        assert_ok(store_read(sample.store, sample.path, &file, &err));
        break_seal(&file);
        drop_page_checksums(&file);
        overwrite_file(sample.path, buf_span(&file));
        if (i >= 4 * COUNT_OF(types))
            promote(&sample.schema.fields[0].type);
        assert_ok(read_everything(&sample, &err));

        int fd = open(sample.path, O_WRONLY);

        assert_true(fd >= 0);
        for (size_t round = 0; round < 150; round++) {
            mutant.len = 0;
            buf_append(&mutant, file.data, file.len);
            mutate(&mutant, &seed);
            assert_int_equal(pwrite(fd, mutant.data, mutant.len, 0), mutant.len);
            if (!read_everything(&sample, &err)) {
                assert_int_equal(err.kind, ERROR_TABLE);
                assert_contains(err.message, sample.path);
                refused++;
            }
        }
        assert_int_equal(ftruncate(fd, (off_t)(i % 2 ? i / 8 : file.len / 2)), 0);
        assert_fails(read_everything(&sample, &err), "cut short");
        close(fd);
        buf_free(&file);
        buf_free(&mutant);
        sample_free(&sample);
    }
    assert_true(refused > 3000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(round_trips_every_type_shape_and_size),
        cmocka_unit_test(helpers_change_no_byte),
        cmocka_unit_test(groups_made_side_by_side_give_the_same_file),
        cmocka_unit_test(long_values_get_their_own_pages_and_end_batches_early),
        cmocka_unit_test(cuts_long_bounds_and_rounds_the_upper_up),
        cmocka_unit_test(nan_is_counted_and_zero_covers_both_signs),
        cmocka_unit_test(milliseconds_are_summarised_as_microseconds),
        cmocka_unit_test(one_column_is_written_under_two_names),
        cmocka_unit_test(an_unfinished_file_is_removed),
        cmocka_unit_test(damaged_files_give_errors),
    };

    return cmocka_run_group_tests(tests, test_folder_setup, test_folder_teardown);
}
