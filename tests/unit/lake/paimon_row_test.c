/* The expected bytes, hashes and folder names were printed by Paimon's Java classes. */
#include "base/alloc.h"
#include "base/murmur3.h"
#include "lake/paimon/binary_row.h"
#include "lake/paimon/paths.h"
#include "lake/paimon/row_hash.h"
#include "lake/paimon/stats.h"
#include "lake/paimon/types.h"
#include "support/damage.h"
#include "support/test.h"

#define NO_NULLS "0000000000000000"
#define IS_NULL "0001000000000000"
#define BLANK "__DEFAULT_PARTITION__"
#define QUARTER_PAST INT64_C(1706696100000000)

struct vector {
    const char *type;
    int64_t number;
    const char *hex;
    int32_t hash;
    const char *folder;        /* If it is tested. */
    const char *modern_folder; /* If it differs without legacy names. */
    const char *text;
    bool is_null;
};

static const struct vector vectors[] = {
    {"BIGINT", 1, NO_NULLS "0100000000000000", 1465514398, .folder = "1"},
    {"BIGINT", -1, NO_NULLS "ffffffffffffffff", -821098432, .folder = "-1"},
    {"INT", -1, NO_NULLS "ffffffff00000000", 1133687267, .folder = "-1"},
    {"TINYINT", -2, NO_NULLS "fe00000000000000", 1831745471, .folder = "-2"},
    {"SMALLINT", -300, NO_NULLS "d4fe000000000000", -887757019, .folder = "-300"},
    {"BOOLEAN", 1, NO_NULLS "0100000000000000", 1465514398, .folder = "true"},
    {"FLOAT", 0xbfc00000, NO_NULLS "0000c0bf00000000", .hash = 497031901},
    {"TIME(0)", 3600000, NO_NULLS "80ee360000000000", .hash = -2060102702},
    {"DATE", 19753, NO_NULLS "294d000000000000", -2065655549, "19753",
     .modern_folder = "2024-01-31"},
    {"DATE", -719162, NO_NULLS "c606f5ff00000000", -84903071, "-719162",
     .modern_folder = "0001-01-01"},
    {"DECIMAL(10, 2)", -5, NO_NULLS "fbffffffffffffff", -716660054, .folder = "-0.05"},
    {"DECIMAL(18, 9)", 0, NO_NULLS "0000000000000000", -300363099, .folder = "0.000000000"},
    {"DECIMAL(20, 0)", 128, NO_NULLS "02000000100000000080000000000000" NO_NULLS, -795104203,
     .folder = "128"},
    {"DECIMAL(20, 0)", -129, NO_NULLS "0200000010000000ff7f000000000000" NO_NULLS, -104809469,
     .folder = "-129"},
    {"DECIMAL(20, 0)", 0, NO_NULLS "01000000100000000000000000000000" NO_NULLS, 728486185,
     .folder = "0"},
    {"TIMESTAMP(0)", QUARTER_PAST, NO_NULLS "a0c8035f8d010000", 1486626186, "2024-01-31T10%3A15",
     .modern_folder = "2024-01-31 10%3A15%3A00"},
    {"TIMESTAMP(0)", QUARTER_PAST + 120000, NO_NULLS "18c9035f8d010000", -1717840211,
     "2024-01-31T10%3A15%3A00.120", .modern_folder = "2024-01-31 10%3A15%3A00.12"},
    {"TIMESTAMP(3)", QUARTER_PAST + 1000000, NO_NULLS "88cc035f8d010000", -953716242,
     "2024-01-31T10%3A15%3A01", .modern_folder = "2024-01-31 10%3A15%3A01.000"},
    {"TIMESTAMP(5)", QUARTER_PAST + 123450, NO_NULLS "d0dd0600100000001bc9035f8d010000", 390414854,
     "2024-01-31T10%3A15%3A00.123450", .modern_folder = "2024-01-31 10%3A15%3A00.12345"},
    {"TIMESTAMP(6)", -1, NO_NULLS "583e0f0010000000ffffffffffffffff", 1236894319,
     "1969-12-31T23%3A59%3A59.999999", .modern_folder = "1969-12-31 23%3A59%3A59.999999"},
    {"TIMESTAMP(3) WITH LOCAL TIME ZONE", -1000, NO_NULLS "ffffffffffffffff", .hash = -821098432},
    {"STRING", 0, NO_NULLS "0000000000000080", 302122119, BLANK, .text = ""},
    {"STRING", 0, NO_NULLS "20e3808000000084", 2057354056, BLANK, .text = " \u3000"},
    {"STRING", 0, NO_NULLS "6162630000000083", -101922419, "abc", .text = "abc"},
    {"STRING", 0, NO_NULLS "3132333435363787", 199144172, .text = "1234567"},
    {"STRING", 0, NO_NULLS "0800000010000000612f623d6320c3a9", -616745508, "a%2Fb%3Dc \u00e9",
     .text = "a/b=c \u00e9"},
    {"STRING", 0, NO_NULLS "090000001000000061626364656667686900000000000000", 890550442,
     .text = "abcdefghi"},
    {"STRING", 0, IS_NULL NO_NULLS, -1748325344, BLANK, .is_null = true},
    {"INT", 0, IS_NULL NO_NULLS, -1748325344, BLANK, .is_null = true},
    {"DECIMAL(20, 0)", 0, IS_NULL "0000000010000000" NO_NULLS NO_NULLS, -1380280760,
     .is_null = true},
    {"TIMESTAMP(6)", 0, IS_NULL "0000000010000000" NO_NULLS, -340882661, .is_null = true},
};

static void add_column(struct schema *schema, const char *type)
{
    struct field field = {.id = (int32_t)schema->field_count, .name = "p"};

    assert_true(paimon_type_parse(type, &field));
    schema_add_field(schema, field);
}

static void set_cell(struct column *column, size_t row, int128 number, const char *text,
                     bool is_null)
{
    column->nulls[row] = is_null;
    if (is_null)
        number = 0;
    if (column->width > 0) {
        memcpy((uint8_t *)column->values + row * column->width, &number, column->width);
    } else {
        buf_append_text(&column->bytes, is_null ? "" : text);
        column_end_value(column, row);
    }
}

static void assert_row(const struct buf *row, const char *hex)
{
    struct buf text = {0};

    buf_append_hex(&text, (struct span){row->data + 4, row->len - 4});
    assert_string_equal(buf_text(&text), hex);
    buf_free(&text);
}

static void assert_folder(const struct schema *fields, const struct buf *row, bool legacy,
                          const char *value)
{
    struct paimon_schema schema = {
        .partition = *fields,
        .options = {.default_partition_name = BLANK, .legacy_partition_names = legacy},
    };
    char *expected = xasprintf("/t/p=%s/bucket-3", value);
    char *folder;
    struct error err;

    assert_ok(paimon_bucket_folder("/t", &schema, buf_span(row), 3, &folder, &err));
    assert_string_equal(folder, expected);
    free(folder);
    free(expected);
}

static void single_values_match_java(void **state)
{
    (void)state;
    for (const struct vector *vector = vectors; vector < vectors + COUNT_OF(vectors); vector++) {
        struct schema fields = {0};
        struct batch batch;
        struct buf row = {0};
        int32_t hash;

        add_column(&fields, vector->type);
        batch_init(&batch, &fields);
        batch_reserve(&batch, 1);
        batch.count = 1;
        set_cell(&batch.columns[0], 0, vector->number, vector->text, vector->is_null);
        paimon_row_encode(&fields, &batch, 0, &row);
        paimon_hash_rows(&fields, &batch, 0, 1, &hash);
        assert_row(&row, vector->hex);
        assert_int_equal(hash, vector->hash);
        if (vector->folder) {
            assert_folder(&fields, &row, true, vector->folder);
            assert_folder(&fields, &row, false,
                          vector->modern_folder ? vector->modern_folder : vector->folder);
        }
        buf_free(&row);
        batch_free(&batch);
        schema_free(&fields);
    }
    assert_int_equal(paimon_bucket_of_hash(1465514398, 10), 8);
    assert_int_equal(paimon_bucket_of_hash(-101922419, 10), 9);
    assert_int_equal(paimon_bucket_of_hash(INT32_MIN, 10), 8);
}

static void a_row_of_several_tails_matches_java(void **state)
{
    static const char *const types[] = {"STRING", "INT", "DECIMAL(30, 0)", "TIMESTAMP(6)", "BYTES"};
    struct schema fields = {0};
    struct batch batch;
    int32_t hash;

    (void)state;
    for (size_t i = 0; i < COUNT_OF(types); i++)
        add_column(&fields, types[i]);
    batch_init(&batch, &fields);
    batch_reserve(&batch, 1);
    batch.count = 1;
    set_cell(&batch.columns[0], 0, 0, "abcdefghi", false);
    set_cell(&batch.columns[1], 0, 0, "", true);
    set_cell(&batch.columns[2], 0, 70000, "", false);
    set_cell(&batch.columns[3], 0, 1001, "", false);
    set_cell(&batch.columns[4], 0, 0, "0123456789abcdefg", false);
    paimon_hash_rows(&fields, &batch, 0, 1, &hash);
    assert_int_equal(hash, -340920382);
    batch_free(&batch);
    schema_free(&fields);
}

static int128 random_number(const struct field *field, uint64_t *seed)
{
    int64_t number = (int64_t)test_random(seed);

    number >>= 12 + test_random_below(seed, 50);
    if (field->type.id == TYPE_BOOLEAN)
        return number & 1;
    if (field->detail.form == FORM_TINYINT || field->detail.form == FORM_SMALLINT)
        return number % 128;
    if (field->type.id == TYPE_DECIMAL)
        return (int128)number * (int64_t)test_random(seed);
    return field_time_precision(field) <= MILLIS_PRECISION ? (int128)number * 1000 : number;
}

static void random_rows(struct schema *fields, struct batch *batch, size_t width, uint64_t *seed)
{
    static const char letters[] = "abcdefghijklmnopqrstuvwxyz";

    *fields = (struct schema){0};
    while (fields->field_count < width)
        add_column(fields, vectors[test_random_below(seed, COUNT_OF(vectors))].type);
    batch_init(batch, fields);
    batch_reserve(batch, 300);
    for (; batch->count < 300; batch->count++) {
        for (size_t i = 0; i < width; i++) {
            int128 number = random_number(&fields->fields[i], seed);
            const char *text = letters + test_random_below(seed, sizeof letters);

            set_cell(&batch->columns[i], batch->count, number, text,
                     test_random_below(seed, 5) == 0);
        }
    }
}

static int32_t hash_of_bytes(const struct buf *row)
{
    uint32_t hash = 42;

    for (size_t at = 4; at < row->len; at += 4)
        hash = murmur3_mix(hash, (uint32_t)load_le(row->data + at, 4));
    return (int32_t)murmur3_finish(hash, row->len - 4);
}

static void rows_decode_to_their_values_and_hash_as_their_bytes(void **state)
{
    static const size_t widths[] = {0, 1, 1, 1, 2, 3, 5, 9, 56, 57, 130};
    uint64_t seed = 1;

    (void)state;
    for (size_t w = 0; w < COUNT_OF(widths); w++) {
        struct schema fields;
        struct batch batch;
        struct batch decoded;
        struct buf row = {0};
        int32_t hashes[299];

        random_rows(&fields, &batch, widths[w], &seed);
        batch_init(&decoded, &fields);
        paimon_hash_rows(&fields, &batch, 1, COUNT_OF(hashes), hashes);
        for (size_t r = 0; r < COUNT_OF(hashes); r++, row.len = 0) {
            paimon_row_encode(&fields, &batch, r + 1, &row);
            assert_int_equal(hashes[r], hash_of_bytes(&row));
            assert_true(paimon_row_decode(buf_span(&row), &decoded));
            for (size_t i = 0; i < fields.field_count; i++) {
                struct paimon_value before = paimon_value_at(&batch.columns[i], r + 1);
                struct paimon_value after = paimon_value_at(&decoded.columns[i], r);

                assert_true(before.is_null == after.is_null &&
                            span_equal(before.bytes, after.bytes));
            }
        }
        buf_free(&row);
        batch_free(&decoded);
        batch_free(&batch);
        schema_free(&fields);
    }
}

static void damaged_rows_are_refused_or_read_within_bounds(void **state)
{
    uint64_t seed = 2;
    size_t refused = 0;

    (void)state;
    for (int round = 0; round < 100; round++) {
        struct paimon_schema schema = {
            .options = {.default_partition_name = BLANK, .legacy_partition_names = round % 2}};
        struct batch batch;
        struct buf row = {0};

        random_rows(&schema.partition, &batch, 4, &seed);
        for (size_t r = 0; r < batch.count; r++, row.len = 0) {
            struct error err;
            char *folder;

            paimon_row_encode(&schema.partition, &batch, r, &row);

            struct buf damaged = damaged_copy(buf_span(&row), &seed);

            refused += !paimon_bucket_folder("/t", &schema, buf_span(&damaged), 0, &folder, &err);
            assert_true(!folder || !strstr(folder, "/."));
            free(folder);
            buf_free(&damaged);
        }
        buf_free(&row);
        batch_free(&batch);
        schema_free(&schema.partition);
    }
    assert_in_range(refused, 1000, 29000);
}

static struct parquet_column_summary summary_of(const void *lower, const void *upper, size_t len)
{
    return (struct parquet_column_summary){
        .null_count = 2,
        .bounds = {true, true, {(uint8_t *)lower, len, len}, {(uint8_t *)upper, len, len}},
    };
}

static void stats_are_cut_outward_and_leave_out_what_would_mislead(void **state)
{
    struct parquet_column_summary columns[] = {
        summary_of("abcd", "x\u00e9z", 4),
        summary_of(&(double){1}, &(double){2}, sizeof(double)),
    };
    struct schema fields = {0};
    struct paimon_stats stats = {0};

    (void)state;
    add_column(&fields, "STRING");
    add_column(&fields, "DOUBLE");
    columns[1].nan_count = 1;
    paimon_stats_of_columns(&stats, &fields, columns,
                            (struct paimon_stats_mode){PAIMON_STATS_BOUNDS, 2});
    assert_row(&stats.min, "00020000000000006162000000000082" NO_NULLS);
    assert_row(&stats.max, "000200000000000078c3aa0000000083" NO_NULLS);
    assert_int_equal(stats.null_counts[1], 2);
    paimon_stats_free(&stats);

    paimon_stats_of_columns(&stats, &fields, columns, (struct paimon_stats_mode){0});
    assert_row(&stats.max, "0003000000000000" NO_NULLS NO_NULLS);
    assert_int_equal(stats.null_counts[0], PAIMON_UNKNOWN);
    paimon_stats_free(&stats);
    schema_free(&fields);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(single_values_match_java),
        cmocka_unit_test(a_row_of_several_tails_matches_java),
        cmocka_unit_test(rows_decode_to_their_values_and_hash_as_their_bytes),
        cmocka_unit_test(damaged_rows_are_refused_or_read_within_bounds),
        cmocka_unit_test(stats_are_cut_outward_and_leave_out_what_would_mislead),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
