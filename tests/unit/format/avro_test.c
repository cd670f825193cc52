#include "format/avro_file.h"

#include "base/alloc.h"
#include "base/bytes.h"
#include "support/damage.h"
#include "support/test.h"

#define SPAN(literal) ((struct span){(const uint8_t *)(literal), sizeof(literal) - 1})

enum {
    NUMBER = 1,
    TEXT,
    REAL,
    CODE,
    ITEMS,
    FLAG,
};

static const char schema[] =
    "{\"type\": \"record\", \"name\": \"r\", \"doc\": \"kept  as is\", \"fields\": ["
    "{\"name\":\"number\",\"type\":\"long\",\"field-id\":1},"
    "{\"name\":\"名\",\"type\":[\"null\",\"string\"],\"field-id\":2},"
    "{\"name\":\"real\",\"type\":[\"double\",\"null\"],\"field-id\":3},"
    "{\"name\":\"code\",\"type\":{\"type\":\"fixed\",\"name\":\"f\",\"size\":8},\"field-id\":4},"
    "{\"name\":\"items\",\"field-id\":5,\"type\":{\"type\":\"array\",\"items\":{\"type\":"
    "\"record\","
    "\"name\":\"i\",\"fields\":[{\"name\":\"flag\",\"type\":\"boolean\",\"field-id\":6}]}}},"
    "{\"name\":\"none\",\"type\":{\"type\":\"record\",\"name\":\"e\",\"fields\":[]}},"
    "{\"name\":\"again\",\"type\":[\"null\",\"f\",\"e\"]},"
    "{\"name\":\"map\",\"type\":{\"type\":\"map\",\"values\":\"float\"}}]}";

static const enum codec codecs[] = {CODEC_NONE, CODEC_DEFLATE, CODEC_ZSTD, CODEC_SNAPPY};
static struct error err;

static struct span text_for(uint64_t bits)
{
    return (struct span){(const uint8_t *)"a\0b\xff text", bits % 10};
}

static void fill(struct datum record, uint64_t bits)
{
    datum_set_integer(datum_put(record, NUMBER), (int64_t)bits);
    datum_set_bytes(datum_put(record, CODE), (struct span){(uint8_t *)&bits, sizeof bits});
    if (bits & 16)
        datum_set_bytes(datum_put(record, TEXT), text_for(bits));
    if (bits & 32)
        datum_set_real(datum_put(record, REAL), (double)bits);
    for (size_t i = 0; i < bits % 7; i++)
        datum_set_integer(datum_put(datum_append(datum_put(record, ITEMS)), FLAG), bits >> i & 1);
}

static void check(struct datum record, uint64_t bits)
{
    struct datum items = datum_field(record, ITEMS);
    struct span bytes = {0};
    int64_t number = 0;
    double real = (double)bits;

    assert_true(datum_integer(datum_field(record, NUMBER), &number));
    assert_int_equal(number, bits);
    assert_true(datum_bytes(datum_field(record, CODE), &bytes));
    assert_memory_equal(bytes.data, &bits, sizeof bits);
    assert_int_equal(datum_bytes(datum_field(record, TEXT), &bytes), (bits & 16) != 0);
    assert_true(!(bits & 16) || span_equal(bytes, text_for(bits)));
    assert_int_equal(datum_real(datum_field(record, REAL), &real), (bits & 32) != 0);
    assert_true(real == (double)bits);
    assert_int_equal(datum_count(items), bits % 7);
    for (size_t i = 0; i < bits % 7; i++) {
        assert_true(datum_integer(datum_field(datum_item(items, i), FLAG), &number));
        assert_int_equal(number, bits >> i & 1);
    }
}

static struct container_writer *write_records(enum codec codec, size_t count, uint64_t seed)
{
    struct properties metadata = {0};
    struct container_writer *writer;

    properties_set(&metadata, "content", "data");
    assert_ok(container_writer_open(schema, &metadata, codec, &writer, &err));
    while (count-- > 0)
        fill(container_writer_add(writer), test_random(&seed));
    properties_free(&metadata);
    return writer;
}

static void round_trip(enum codec codec, size_t count)
{
    uint64_t seed = count;
    struct container_writer *writer = write_records(codec, count, seed);
    struct container_reader *reader;
    struct datum record;
    struct span value;

    assert_ok(container_reader_open(container_writer_finish(writer), &reader, &err));
    assert_true(container_reader_metadata(reader, "avro.schema", &value));
    assert_true(span_equal(value, span_of_text(schema)));
    assert_true(container_reader_metadata(reader, "content", &value));
    assert_true(span_equal(value, span_of_text("data")));
    while (count-- > 0) {
        assert_ok(container_reader_next(reader, &record, &err));
        check(record, test_random(&seed));
    }
    assert_ok(container_reader_next(reader, &record, &err));
    assert_true(datum_is_null(record));
    container_reader_free(reader);
    container_writer_free(writer);
}

static void records_survive_every_codec(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(codecs); i++) {
        round_trip(codecs[i], 0);
        round_trip(codecs[i], 1);
        round_trip(codecs[i], 6000); /* Several blocks. */
    }
}

static void parse(struct datum_type *type, const char *text)
{
    assert_ok(datum_type_parse(type, span_of_text(text), &err));
}

static void arrays_may_come_in_sized_blocks(void **state)
{
    struct span bytes = SPAN("\x03\x04\x02\x01\x02\x80\x01\x00");
    struct datum_type type;
    int64_t items[3];

    (void)state;
    parse(&type, "{\"type\":\"array\",\"items\":\"long\"}");

    struct datum array = datum_new(&type);

    assert_true(datum_decode(array, &bytes));
    assert_int_equal(bytes.len, 0);
    assert_int_equal(datum_count(array), 3);
    for (size_t i = 0; i < 3; i++)
        assert_true(datum_integer(datum_item(array, i), &items[i]));
    assert_memory_equal(items, ((int64_t[]){1, -1, 64}), sizeof items);
    assert_true(datum_is_null(datum_field(datum_item(array, 3), NUMBER)));
    datum_free(array);
    datum_type_free(&type);
}

static void values_cannot_ask_for_much_memory(void **state)
{
    struct datum_type type;
    struct buf nulls = {0};
    size_t count = 100000;

    (void)state;
    parse(&type, "{\"type\":\"array\",\"items\":[\"null\",\"bytes\","
                 "{\"type\":\"fixed\",\"name\":\"f\",\"size\":4000}]}");
    assert_int_equal(datum_type_measure(&type, SPAN("\x02\x02\x02x\x00")), 5);
    assert_int_equal(datum_type_measure(&type, SPAN("\x02\x02\xfe\xff\xff\xff\x7fx\x00")), 0);
    assert_int_equal(datum_type_measure(&type, SPAN("\x02\x02\x01x\x00")), 0);
    assert_int_equal(datum_type_measure(&type, SPAN("\x02\x06\x00")), 0);
    assert_int_equal(datum_type_measure(&type, SPAN("\xfe\xff\xff\xff\xff\x7f\x00\x00")), 0);

    /* Each null takes one byte in the file, and the room of the widest branch in memory. */
    buf_append_varint(&nulls, zigzag_encode((int64_t)count));
    for (size_t i = 0; i <= count; i++)
        buf_append_byte(&nulls, 0);
    assert_int_equal(datum_type_measure(&type, buf_span(&nulls)), 0);
    buf_free(&nulls);
    datum_type_free(&type);
}

static void unsound_schemas_are_refused(void **state)
{
    static const char *const texts[] = {
        "",
        "[]",
        "\"unknown\"",
        "[[\"int\"]]",
        "{\"type\":\"array\"}",
        "{\"type\":\"array\",\"items\":\"null\"}",
        "{\"type\":\"record\",\"name\":\"r\",\"fields\":[]}",
        "{\"type\":\"fixed\",\"name\":\"f\",\"size\":-1}",
        "{\"type\":\"record\",\"name\":\"r\",\"fields\":[{\"type\":[\"null\",\"r\"]}]}",
    };
    struct datum_type type;
    struct buf doubling = {0};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_fails(datum_type_parse(&type, span_of_text(texts[i]), &err), "Avro schema");

    buf_append_text(&doubling, "[{\"type\":\"enum\",\"name\":\"t0\"}");
    for (int i = 1; i < 30; i++)
        buf_printf(&doubling,
                   ",{\"type\":\"record\",\"name\":\"t%d\","
                   "\"fields\":[{\"type\":\"t%d\"},{\"type\":\"t%d\"}]}",
                   i, i - 1, i - 1);
    buf_append_byte(&doubling, ']');
    assert_fails(datum_type_parse(&type, buf_span(&doubling), &err), "too large");
    buf_free(&doubling);
}

static bool copy_all(struct span file, struct datum copy)
{
    struct container_reader *reader = NULL;
    struct datum record;
    bool ok = container_reader_open(file, &reader, &err);
    bool same_types = true;

    while (ok && (ok = container_reader_next(reader, &record, &err)) && !datum_is_null(record)) {
        datum_clear(copy);
        same_types &= datum_copy(copy, record);
    }
    if (!ok)
        assert_int_equal(err.kind, ERROR_TABLE);
    container_reader_free(reader);
    return ok && same_types;
}

static void damaged_files_give_errors(void **state)
{
    struct datum_type type;
    uint64_t seed = 1;

    (void)state;
    parse(&type, schema);

    struct datum copy = datum_new(&type);

    for (size_t i = 0; i < COUNT_OF(codecs); i++) {
        struct container_writer *writer = write_records(codecs[i], 30, i);
        struct span file = container_writer_finish(writer);
        size_t refused = 0;

        assert_true(copy_all(file, copy));
        for (int round = 0; round < 1500; round++) {
            struct buf damaged = damaged_copy(file, &seed);

            refused += !copy_all(buf_span(&damaged), copy);
            buf_free(&damaged);
        }
        assert_in_range(refused, 750, 1499);
        container_writer_free(writer);
    }
    datum_free(copy);
    datum_type_free(&type);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_survive_every_codec),
        cmocka_unit_test(arrays_may_come_in_sized_blocks),
        cmocka_unit_test(values_cannot_ask_for_much_memory),
        cmocka_unit_test(unsound_schemas_are_refused),
        cmocka_unit_test(damaged_files_give_errors),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
