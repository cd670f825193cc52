#include "base/utf8.h"
#include "support/test.h"

static void every_code_point_but_the_surrogates_comes_back(void **state)
{
    (void)state;
    for (uint32_t code_point = 0; code_point <= 0x110000; code_point++) {
        uint8_t bytes[UTF8_MAX_BYTES];
        struct span text = {bytes, utf8_encode(code_point, bytes)};
        bool is_valid = code_point <= 0x10ffff && (code_point < 0xd800 || code_point > 0xdfff);
        uint32_t decoded = 0;

        assert_int_equal(utf8_decode(text, &decoded), is_valid ? text.len : 0);
        assert_true(!is_valid || decoded == code_point);
    }
    assert_false(utf8_is_valid(span_of_text("plain text \xc0\xaf")));
    assert_false(utf8_is_valid(span_of_text("cut \xe4\xbb")));
}

static void control_characters_never_reach_the_terminal(void **state)
{
    struct buf out = {0};

    (void)state;
    utf8_append_printable(&out, span_of_text("a\033[2J\n仓\xc2\x9b\xff"));
    assert_string_equal(buf_text(&out), "a\\x1b[2J\\x0a仓\\xc2\\x9b\\xff");
    buf_free(&out);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_code_point_but_the_surrogates_comes_back),
        cmocka_unit_test(control_characters_never_reach_the_terminal),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
