#include <zlib.h>

#include "mysql/row_event.h"
#include "support/damage.h"
#include "support/source_table.h"
#include "support/test.h"

enum {
    WRITE_V1 = 23,
    UPDATE_V2 = 31,
    PARTIAL_UPDATE = 39,
    WRITE_COMPRESSED = 166
};

/* INT, VARCHAR(10), JSON */
#define MAP "2a0000000000 0100 02'db'00 01't'00 03 030ff5 03 0a00 04 06 010100"
#define UPDATE_HEAD "2a0000000000 0200 0400 abcd 03 ff ff"
#define FIRST_UPDATE "04 01000000 01'a'   04 01000000 01'b'"
#define SECOND_UPDATE "06 02000000   04 02000000 00"

struct fixture {
    struct buf map_bytes, body, scratch;
    struct table_map map;
    struct rows_event event;
};

static int set_up(void **state)
{
    static struct fixture f;
    struct error err;

    f = (struct fixture){0};
    *state = &f;
    assert_ok(table_map_parse(bytes_set(&f.map_bytes, MAP), &f.map, &err));
    return 0;
}

static int tear_down(void **state)
{
    struct fixture *f = *state;

    buf_free(&f->map_bytes);
    buf_free(&f->body);
    buf_free(&f->scratch);
    return 0;
}

static void parse(struct fixture *f, uint8_t type, const char *body)
{
    struct error err;

    assert_ok(rows_event_parse(type, bytes_set(&f->body, body), &f->scratch, &f->event, &err));
}

static void reads_the_headers(void **state)
{
    struct fixture *f = *state;

    assert_string_equal(f->map.database, "db");
    assert_string_equal(f->map.table, "t");
    assert_true(f->map.table_id == 42 && f->map.types.len == 3 &&
                f->map.optional_metadata.len == 3);
    parse(f, UPDATE_V2, UPDATE_HEAD FIRST_UPDATE);
    assert_true(f->event.kind == ROWS_UPDATE && !f->event.foreign_key_checks);
    assert_true(f->event.table_id == 42 && f->event.rows.len == 14);
    parse(f, WRITE_V1, "2a0000000000 0100 03 07 06 01000000");
    assert_true(f->event.kind == ROWS_INSERT && f->event.foreign_key_checks);
    assert_true(rows_event_is_type(PARTIAL_UPDATE) && !rows_event_is_type(33));
}

static void tells_which_columns_an_update_changes(void **state)
{
    struct fixture *f = *state;

    parse(f, UPDATE_V2, UPDATE_HEAD SECOND_UPDATE);
    assert_false(rows_event_changes_column(&f->map, &f->event, 0));
    assert_true(rows_event_changes_column(&f->map, &f->event, 1));
    assert_false(rows_event_changes_column(&f->map, &f->event, 2));
    parse(f, UPDATE_V2, "2a0000000000 0000 0200 03 01 02   00 01000000   00 01'a'");
    assert_false(rows_event_changes_column(&f->map, &f->event, 0));
    assert_true(rows_event_changes_column(&f->map, &f->event, 1));
}

static struct span compressed_event(struct buf *body, const char *length)
{
    static const uint8_t rows[300] = {6};
    uLongf len = 100;

    bytes_set(body, "2a0000000000 0000 03 07");
    bytes_append(body, length);
    assert_int_equal(compress(buf_reserve(body, len), &len, rows, sizeof rows), Z_OK);
    body->len += len;
    return buf_span(body);
}

static void unpacks_compressed_rows_of_the_stated_size_only(void **state)
{
    static const char *const wrong[] = {"82 012b", "82 012d", "84 3fffffff", "92 012c"};
    struct fixture *f = *state;
    struct error err;

    assert_ok(rows_event_parse(WRITE_COMPRESSED, compressed_event(&f->body, "82 012c"), &f->scratch,
                               &f->event, &err));
    assert_true(f->event.rows.len == 300 && f->event.rows.data[0] == 6);
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        assert_fails(rows_event_parse(WRITE_COMPRESSED, compressed_event(&f->body, wrong[i]),
                                      &f->scratch, &f->event, &err),
                     "damaged");
    assert_true(f->scratch.capacity < KIB);
}

static void survives_damaged_maps_and_events(void **state)
{
    static const uint8_t types[] = {UPDATE_V2, PARTIAL_UPDATE, WRITE_COMPRESSED};
    struct fixture *f = *state;
    struct buf map_copy = {0}, copy = {0};
    struct error err;
    uint64_t seed = 1;
    int walked = 0;

    for (size_t i = 0; i < 60000; i++) {
        uint8_t type = types[i % COUNT_OF(types)];
        struct span map = damage_into(&map_copy, buf_span(&f->map_bytes), &seed);
        struct span body = type == WRITE_COMPRESSED
                               ? compressed_event(&f->body, "82 012c")
                               : bytes_set(&f->body, UPDATE_HEAD FIRST_UPDATE SECOND_UPDATE);

        if (!table_map_parse(map, &f->map, &err) ||
            !rows_event_parse(type, damage_into(&copy, body, &seed), &f->scratch, &f->event, &err))
            continue;
        assert_true(strlen(f->map.database) + strlen(f->map.table) < map.len);
        walked += !rows_event_changes_column(&f->map, &f->event, i % 5);
    }
    assert_in_range(walked, 1000, 50000);
    buf_free(&map_copy);
    buf_free(&copy);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(reads_the_headers),

        TEST(tells_which_columns_an_update_changes),
        TEST(unpacks_compressed_rows_of_the_stated_size_only),
        TEST(survives_damaged_maps_and_events),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
