/* Whichever bit of a file of ours is flipped, reading it fails or gives what was written. */
#include <fcntl.h>
#include <unistd.h>

#include "base/alloc.h"
#include "format/avro_file.h"
#include "format/parquet.h"
#include "lake/json.h"
#include "support/test.h"

#define ROWS 40

struct subject {
    struct store *store;
    char *path;
    struct schema schema;
};

/* Appends what the file holds, in any form. */
typedef bool content_reader(struct span file, const struct subject *subject, struct buf *content,
                            struct error *err);

static void flip_every_bit(struct span original, content_reader *read_content,
                           const struct subject *subject)
{
    struct buf file = {0}, expected = {0}, found = {0};
    struct error err;
    size_t named = 0;

    buf_append(&file, original.data, original.len);
    assert_ok(read_content(original, subject, &expected, &err));
    for (size_t bit = 0; bit < 8 * file.len; bit++) {
        file.data[bit / 8] ^= 1 << bit % 8;
        found.len = 0;
        if (!read_content(buf_span(&file), subject, &found, &err))
            named += err.is_damage;
        else if (!span_equal(buf_span(&found), buf_span(&expected)))
            fail_msg("bit %zu of byte %zu changes the content unnoticed", bit % 8, bit / 8);
        file.data[bit / 8] ^= 1 << bit % 8;
    }
    assert_true(named > 6 * file.len);
    buf_free(&file);
    buf_free(&expected);
    buf_free(&found);
}

static bool read_json(struct span file, const struct subject *subject, struct buf *content,
                      struct error *err)
{
    json_t *json;

    (void)subject;
    if (!json_file_parse(file, &json, err))
        return false;

    char *text = json_text(json);

    buf_append_text(content, text);
    free(text);
    json_decref(json);
    return true;
}

static void json_files(void **state)
{
    json_t *json = json_pack("{s:s,s:[i,i]}", "position", "uuid:1-2345", "ids", 17, 1234567);
    char *text = json_file_text(json);

    (void)state;
    flip_every_bit(span_of_text(text), read_json, NULL);
    free(text);
    json_decref(json);
}

static bool read_avro(struct span file, const struct subject *subject, struct buf *content,
                      struct error *err)
{
    struct container_reader *reader = NULL;
    struct datum record;
    bool ok = container_reader_open(file, &reader, err);

    (void)subject;
    while (ok && (ok = container_reader_next(reader, &record, err)) && !datum_is_null(record))
        datum_encode(record, content);
    container_reader_free(reader);
    return ok;
}

static void avro_files(void **state)
{
    struct container_writer *writer;
    struct error err;

    (void)state;
    assert_ok(container_writer_open(
        "{\"type\":\"record\",\"name\":\"r\",\"fields\":[{\"name\":\"n\",\"type\":\"long\"}]}",
        &(struct properties){0}, CODEC_DEFLATE, &writer, &err));
    for (int64_t i = 0; i < ROWS; i++)
        datum_set_integer(datum_named(container_writer_add(writer), "n"), i * i);
    flip_every_bit(container_writer_finish(writer), read_avro, NULL);
    container_writer_free(writer);
}

static void append_rows(const struct batch *batch, size_t field_count, struct buf *content)
{
    for (size_t field = 0; field < field_count; field++) {
        const struct column *column = &batch->columns[field];

        buf_append(content, column->nulls, batch->count);
        buf_append(content, column->values, batch->count * column->width);
    }
}

static bool read_parquet(struct span file, const struct subject *subject, struct buf *content,
                         struct error *err)
{
    int fd = open(subject->path, O_WRONLY);
    struct parquet_reader *reader;
    struct batch batch;

    assert_int_equal(write(fd, file.data, file.len), file.len);
    close(fd);
    batch_init(&batch, &subject->schema);

    bool ok = parquet_reader_open(subject->store, subject->path, &subject->schema, &reader, err) &&
              parquet_reader_next(reader, ROWS, &batch, err);

    if (ok)
        append_rows(&batch, subject->schema.field_count, content);
    parquet_reader_free(reader);
    batch_free(&batch);
    return ok;
}

/* A column for each encoding: rising, repeated and random. */
static void parquet_files(void **state)
{
    static char *const names[] = {"rising", "repeated", "random"};
    struct subject subject = {.path = xasprintf("%s/a.parquet", (const char *)*state)};
    struct parquet_writer *writer;
    struct buf file = {0};
    struct batch batch;
    struct error err;
    uint64_t seed = 1;

    for (size_t i = 0; i < COUNT_OF(names); i++)
        schema_add_field(&subject.schema,
                         (struct field){.id = (int32_t)i + 1,
                                        .name = names[i],
                                        .type.id = i == 2 ? TYPE_DOUBLE : TYPE_LONG,
                                        .nullable = true});
    batch_init(&batch, &subject.schema);
    batch_reserve(&batch, ROWS);
    for (; batch.count < ROWS; batch.count++) {
        uint64_t chance = test_random(&seed);
        uint64_t values[] = {batch.count, (chance >> 8) % 3 * 0x123456789abcd, chance >> 2};

        for (size_t i = 0; i < COUNT_OF(names); i++) {
            ((uint64_t *)batch.columns[i].values)[batch.count] = values[i];
            batch.columns[i].nulls[batch.count] = 0;
        }
    }
    assert_ok(store_open(NULL, &subject.store, &err));
    assert_ok(parquet_writer_open(subject.store, subject.path, &subject.schema,
                                  &(struct parquet_options){.codec = CODEC_ZSTD}, &writer, &err));
    assert_ok(parquet_writer_add(writer, &batch, 0, ROWS, &err));
    assert_ok(parquet_writer_finish(writer, &err));
    parquet_writer_free(writer);
    assert_ok(store_read(subject.store, subject.path, &file, &err));
    flip_every_bit(buf_span(&file), read_parquet, &subject);
    buf_free(&file);
    batch_free(&batch);
    schema_free(&subject.schema);
    store_free(subject.store);
    free(subject.path);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(json_files),
        cmocka_unit_test(avro_files),
        cmocka_unit_test(parquet_files),
    };

    return cmocka_run_group_tests(tests, test_folder_setup, test_folder_teardown);
}
