#include "format/thrift_binary.h"

#include <stdlib.h>

#include "support/damage.h"
#include "support/test.h"

static struct buf sample_reply(void)
{
    struct buf out = {0};
    struct properties map = {0};

    properties_set(&map, "a", "1");
    properties_set(&map, "b", "");
    wire_begin_call(&out, "get", 7);
    out.data[3] = 2;
    wire_put_struct(&out, 0);
    wire_put_integer(&out, 1, WIRE_I32, -2);
    wire_put_map(&out, 2, &map);
    wire_put_list(&out, 3, WIRE_STRUCT, 1);
    wire_put_text(&out, 1, "name");
    wire_end(&out);
    wire_put_integer(&out, 4, WIRE_I64, INT64_MIN);
    wire_end(&out);
    wire_end(&out);
    properties_free(&map);
    return out;
}

static bool one_more(void *context, struct buf *bytes)
{
    const struct buf *whole = context;

    if (bytes->len == whole->len)
        return false;
    buf_append_byte(bytes, whole->data[bytes->len]);
    return true;
}

static void reads_a_reply_that_comes_byte_by_byte(void **state)
{
    struct buf whole = sample_reply();
    struct buf bytes = {0};
    struct wire_source source = {.bytes = &bytes, .more = one_more, .context = &whole};
    struct wire_reply reply;
    struct properties map = {0};

    (void)state;
    assert_true(wire_read_reply(&source, &reply));

    struct wire_value result = wire_field(reply.body, 0);
    struct wire_items list = wire_items_of(wire_field(result, 3));

    assert_int_equal(reply.number, 7);
    assert_true(wire_integer(wire_field(result, 1)) == -2);
    assert_true(wire_integer(wire_field(result, 4)) == INT64_MIN);
    assert_int_equal(wire_field(result, 5).type, WIRE_NONE);
    assert_true(wire_next(&list) && wire_text_is(wire_field(list.item, 1), "name"));
    assert_false(wire_next(&list));
    wire_properties(wire_field(result, 2), &map);
    assert_string_equal(properties_get(&map, "a"), "1");
    assert_string_equal(properties_get(&map, "b"), "");
    while (bytes.len-- > 0)
        assert_false(wire_read_reply(&(struct wire_source){.bytes = &bytes}, &reply));
    properties_free(&map);
    buf_free(&bytes);
    buf_free(&whole);
}

static bool never_asked(void *context, struct buf *bytes)
{
    (void)context;
    (void)bytes;
    test_fail(__FILE__, __LINE__, "it waited for more");
}

static void refuses_deep_nesting_and_huge_texts_without_waiting(void **state)
{
    struct buf bytes = {0};
    struct wire_source source = {.bytes = &bytes, .more = never_asked};
    struct wire_reply reply;

    (void)state;
    wire_begin_call(&bytes, "get", 1);
    bytes.data[3] = 2;

    size_t start = bytes.len;

    for (int i = 0; i < 10000; i++)
        wire_put_struct(&bytes, 1);
    assert_false(wire_read_reply(&source, &reply));
    bytes.len = start;
    wire_put_text(&bytes, 1, "");
    bytes.data[start + 3] = 0x7f;
    assert_false(wire_read_reply(&source, &reply));
    buf_free(&bytes);
}

/* NOLINTNEXTLINE(misc-no-recursion): the reader bounds the depth. */
static void read_every_way(struct wire_value value)
{
    struct properties map = {0};

    wire_integer(value);
    free(wire_text(value));
    wire_properties(value, &map);
    properties_free(&map);
    for (struct wire_items items = wire_items_of(value); wire_next(&items);)
        read_every_way(items.item);
}

static void survives_damage(void **state)
{
    struct buf whole = sample_reply();
    uint64_t seed = 1;
    int accepted = 0;

    (void)state;
    for (int i = 0; i < 20000; i++) {
        struct buf bytes = damaged_copy(buf_span(&whole), &seed);
        struct wire_reply reply;

        if (wire_read_reply(&(struct wire_source){.bytes = &bytes}, &reply)) {
            read_every_way(reply.body);
            accepted++;
        }
        buf_free(&bytes);
    }
    assert_in_range(accepted, 100, 19000);
    buf_free(&whole);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_a_reply_that_comes_byte_by_byte),
        cmocka_unit_test(refuses_deep_nesting_and_huge_texts_without_waiting),
        cmocka_unit_test(survives_damage),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
