#include "format/thrift.h"

#include "support/test.h"

static struct cursor cursor_over(const uint8_t *bytes, size_t len)
{
    return cursor_of((struct span){bytes, len});
}

static void writes_short_and_long_headers(void **state)
{
    static const uint8_t expected[] = {0x15, 0x01, 0x21, 0x08, 0x28, 0x01, 'a', 0x1c, 0x00, 0x00};
    struct buf out = {0};
    struct thrift_writer writer = {.out = &out};

    (void)state;
    thrift_put_i32(&writer, 1, -1);
    thrift_put_bool(&writer, 3, true);
    thrift_put_binary(&writer, 20, span_of_text("a"));
    thrift_put_empty(&writer, 21);
    thrift_end(&writer);
    assert_true(span_equal(buf_span(&out), (struct span){expected, sizeof expected}));
    buf_free(&out);
}

static void skips_what_is_not_read(void **state)
{
    static const uint8_t bytes[] = {
        0x11,                                 /* true */
        0x13, 7,                              /* a byte */
        0x17, 0,    0,    0, 0,   0, 0, 0, 0, /* a double */
        0x19, 0x21, 1,    2,                  /* a list of booleans */
        0x1b, 1,    0x85, 1, 'k', 2,          /* a map from binary to i32 */
        0x1b, 0,                              /* an empty map */
        0x1c, 0x1c, 0,    0,                  /* a struct in a struct */
        0x16, 0x54, 0,                        /* 42 */
    };
    struct cursor in = cursor_over(bytes, sizeof bytes);
    int64_t found = 0;

    (void)state;
    for (struct thrift_field field = {.in = &in}; thrift_next(&field);) {
        if (field.id == 8)
            found = thrift_i64(&field);
    }
    assert_int_equal(found, 42);
    assert_false(in.overrun);
    assert_int_equal(in.left, 0);
}

static void refuses_deep_nesting_huge_lists_and_wrong_types(void **state)
{
    static const uint8_t huge_list[] = {0x19, 0xfc, 0xff, 0xff, 0xff, 0x7f, 0};
    uint8_t nested[2001] = {0};
    struct cursor in = cursor_over(nested, sizeof nested);
    struct thrift_field field = {.in = &in};

    (void)state;
    memset(nested, 0x1c, sizeof nested / 2);
    thrift_choice(field);
    assert_true(in.overrun);

    in = cursor_over(huge_list, sizeof huge_list);
    assert_true(thrift_next(&field));
    assert_int_equal(thrift_struct_list(&field), 0);
    assert_true(in.overrun);

    in = cursor_over(huge_list, sizeof huge_list);
    assert_true(thrift_next(&field));
    assert_int_equal(thrift_i32(&field), 0);
    assert_true(in.overrun);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(writes_short_and_long_headers),
        cmocka_unit_test(skips_what_is_not_read),
        cmocka_unit_test(refuses_deep_nesting_huge_lists_and_wrong_types),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
