#include "support/test.h"

#include <locale.h>

#include "base/utf8.h"
#include "tui/widgets.h"

static struct canvas canvas;

static void assert_shows(const char *expected)
{
    struct buf text = {0};

    canvas_append_text(&canvas, &text);
    assert_string_equal(buf_text(&text), expected);
    buf_free(&text);
    canvas_free(&canvas);
}

static void wide_characters_are_never_cut(void **state)
{
    struct area area = canvas_begin(&canvas, 6, 3), line = area_take_top(&area, 1);

    (void)state;
    line_write(&line, INK_TEXT, "订单明细");
    line = area_take_top(&area, 1);
    line_write_right(&line, INK_TEXT, "订单");
    line = area;
    line_write(&line, INK_TEXT, "订单明");
    area_put(area, 3, 0, INK_TEXT, '|');
    assert_shows("订单…\n  订单\n订 |明\n");
}

static void a_long_name_keeps_its_end(void **state)
{
    struct area line = canvas_begin(&canvas, 12, 1);

    (void)state;
    line_write_name(&line, INK_TEXT, "shop.orders_shard_0042");
    assert_shows("shop…rd_0042\n");
}

static void text_wraps_at_spaces_and_says_when_it_is_cut(void **state)
{
    struct area area = canvas_begin(&canvas, 8, 3);

    (void)state;
    assert_int_equal(area_write_wrapped(&area, INK_TEXT, "one two three\nfour five six"), 4);
    assert_shows("one two\nthree\nfour fi…\n");
}

static void steering_characters_become_marks(void **state)
{
    struct area line = canvas_begin(&canvas, 20, 1);

    (void)state;
    line_write(&line, INK_TEXT, "a\033[2J\a\xc2\x9b\xe2\x80\xae\xff\177z");
    assert_shows("a\ufffd[2J\ufffd\ufffd\ufffd\ufffd\ufffdz\n");
}

static void append_random_text(struct buf *text, uint64_t *seed)
{
    static const char *const pieces[] = {"a", " ", "\n", "订", "e\u0301", "\u200b", "😀", "\033"};

    for (uint64_t left = test_random_below(seed, 30); left > 0; left--) {
        uint64_t choice = test_random_below(seed, COUNT_OF(pieces) + 2);

        if (choice < COUNT_OF(pieces))
            buf_append_text(text, pieces[choice]);
        else
            buf_append_byte(text, (uint8_t)(1 + test_random_below(seed, 255)));
    }
}

static void any_bytes_leave_printable_lines_of_the_same_width(void **state)
{
    void (*const writers[])(struct area *, enum ink, const char *) = {line_write, line_write_right,
                                                                      line_write_name, line_badge};
    uint64_t seed = 7;

    (void)state;
    for (int round = 0; round < 3000; round++) {
        int width = 2 + (int)test_random_below(&seed, 24);
        struct buf text = {0};

        canvas.is_ascii = round % 4 == 0;

        struct area whole = canvas_begin(&canvas, width, 1);

        area_put(area_take_right(&whole, 1), 0, 0, INK_TEXT, '|');
        for (int layer = 0; layer < 4; layer++, text.len = 0) {
            struct area line = area_part(whole, (int)test_random_below(&seed, 8), 0,
                                         (int)test_random_below(&seed, 24), 1);

            append_random_text(&text, &seed);
            if (layer == 0)
                area_write_wrapped(&line, INK_TEXT, buf_text(&text));
            else
                writers[test_random_below(&seed, COUNT_OF(writers))](&line, INK_TEXT,
                                                                     buf_text(&text));
        }
        canvas_append_text(&canvas, &text);
        text.len--;
        assert_true(utf8_is_valid(buf_span(&text)));
        for (size_t i = 0; i < text.len; i++)
            assert_in_range(text.data[i], ' ', canvas.is_ascii ? '~' : 0xff);
        assert_int_equal(text_width(buf_text(&text)), width);
        buf_free(&text);
        canvas_free(&canvas);
    }
    canvas.is_ascii = false;
}

static void a_narrow_chart_keeps_the_peak_and_tells_zero_from_unknown(void **state)
{
    const double values[] = {1, 8, 0, 0, NAN, NAN, 0.01, 0};

    (void)state;
    draw_columns(canvas_begin(&canvas, 4, 1), (struct series){values, COUNT_OF(values), INK_TEXT},
                 8, 0);
    assert_shows("█· ▁\n");
}

static void figures_do_not_flatter(void **state)
{
    (void)state;
    assert_string_equal(FIGURE(SHARE, 0.999), "99%");
    assert_string_equal(FIGURE(RATE, 0.3), "0.3/s");
    assert_string_equal(FIGURE(DURATION, known_duration(-1)), "–");
    assert_string_equal(FIGURE(DURATION, known_duration(INT64_MAX)), "never");
    assert_string_equal(FIGURE(COUNT, 1e30), "9.0E");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(wide_characters_are_never_cut),
        cmocka_unit_test(a_long_name_keeps_its_end),
        cmocka_unit_test(text_wraps_at_spaces_and_says_when_it_is_cut),
        cmocka_unit_test(steering_characters_become_marks),
        cmocka_unit_test(any_bytes_leave_printable_lines_of_the_same_width),
        cmocka_unit_test(a_narrow_chart_keeps_the_peak_and_tells_zero_from_unknown),
        cmocka_unit_test(figures_do_not_flatter),
    };

    setlocale(LC_CTYPE, "C.UTF-8");
    return cmocka_run_group_tests(tests, NULL, NULL);
}
