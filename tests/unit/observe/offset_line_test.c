#include "observe/flink/offset_line.h"

#include "base/alloc.h"
#include "observe/flink/visit.h"
#include "support/test.h"

#define UUID "3e11fa47-71ca-11e1-9e33-c80aa9429562"
#define OTHER_UUID "4e11fa47-71ca-11e1-9e33-c80aa9429562"
#define PREFIX "2027-01-04 10:17:05,123 INFO  o.a.f.c.c.m.s.r.MySqlSourceReader [] - "
#define OFFSET                                                                                     \
    "{transaction_id=null, ts_sec=0, file=binlog.000012, pos=4711, kind=SPECIFIC, "                \
    "gtids=" UUID ":1-5," OTHER_UUID ":1-9, row=0, event=0, server_id=1}"
#define LINE PREFIX "Binlog offset for tables [shop.a, shop.b] on checkpoint 42: " OFFSET

static struct offset_line line;

static bool parse(const char *text)
{
    offset_line_free(&line);
    return offset_line_parse(span_of_text(text), &line);
}

static void assert_position(const char *expected)
{
    struct buf text = {0};

    position_append_text(&line.position, &text);
    assert_contains(buf_text(&text), expected);
    buf_free(&text);
}

static void a_line_gives_its_checkpoint_tables_and_position(void **state)
{
    (void)state;
    assert_true(parse(LINE "\r"));
    assert_int_equal(line.checkpoint, 42);
    assert_int_equal(line.second_of_hour, 17 * 60 + 5);
    assert_int_equal(line.tables.count, 2);
    assert_string_equal(line.tables.items[1], "shop.b");
    assert_true(line.names_all_tables);
    assert_position("binlog.000012:4711");
    assert_position(OTHER_UUID ":1-9");
}

static void other_releases_and_layouts_are_read(void **state)
{
    (void)state;
    assert_true(parse("Binlog offset on checkpoint 7: {pos=0, file=bin.000001, gtids=}"));
    assert_true(line.second_of_hour < 0 && !line.names_all_tables && !line.position.has_gtids);
    assert_position("bin.000001:4");
    assert_true(parse("{\"@timestamp\":\"2027-01-04T10:00:09.1Z\",\"message\":\"Binlog offset for "
                      "tables [a.a, a.b, a.c] on checkpoint 1: " OFFSET "\",\"pos\":1}"));
    assert_true(line.second_of_hour == 9 && line.tables.count == 3 && !line.names_all_tables);
    /* The server puts a line break after each comma of a GTID set. */
    assert_true(parse("Binlog offset on checkpoint 7: {file=b.1, pos=90, gtids=" UUID ":1-5,"));
    assert_false(line.position.has_gtids);
    assert_position("b.1:90");
}

static void a_line_with_no_whole_position_is_refused(void **state)
{
    static const char *const offsets[] = {"{file=, pos=0, kind=LATEST}",
                                          "{file=null, pos=4}",
                                          "{file=b.1}",
                                          "{file=b.1, pos=47",
                                          "{file=b.1, pos=-4}",
                                          "{file=b.1, pos=4x}",
                                          "{file=b.1, pos=99999999999999999999}",
                                          "null"};

    (void)state;
    for (size_t i = 0; i < COUNT_OF(offsets); i++) {
        char *text = xasprintf("Binlog offset on checkpoint 7: %s", offsets[i]);

        assert_false(parse(text));
        free(text);
    }
}

static void count_line(void *count, struct offset_line *found)
{
    assert_true(found->position.place.file[0] && found->position.place.offset >= 4);
    assert_true(found->checkpoint >= 0 && found->second_of_hour < 3700);
    *(size_t *)count += 1;
    offset_line_free(found);
}

static size_t scan_in_pieces(struct span log, uint64_t *seed, size_t longest)
{
    size_t count = 0;
    struct offset_scanner scanner = {.take = count_line, .context = &count};

    for (size_t at = 0, len; at < log.len; at += len) {
        len = 1 + test_random_below(seed, MIN(longest, log.len - at));
        offset_scanner_feed(&scanner, (struct span){log.data + at, len});
        assert_true(scanner.pending.len <= OFFSET_LINE_MAX_BYTES);
    }
    buf_free(&scanner.pending);
    return count;
}

static void a_log_gives_the_same_lines_however_it_is_cut(void **state)
{
    struct buf log = {0};

    (void)state;
    buf_append_text(&log, LINE "\n\n");
    memset(buf_reserve(&log, 3 * OFFSET_LINE_MAX_BYTES), 'x', 3 * OFFSET_LINE_MAX_BYTES);
    log.len += 3 * OFFSET_LINE_MAX_BYTES;
    buf_append_text(&log, "\n" LINE "\r\nsomething else\n" LINE "\n" LINE);
    for (uint64_t seed = 1, longest = 1; longest < 2 * log.len; longest *= 3)
        assert_int_equal(scan_in_pieces(buf_span(&log), &seed, longest), 3);
    buf_free(&log);
}

static void damaged_lines_do_no_harm(void **state)
{
    static const char sample[] = LINE "\n", marks[] = "{}[], =:-09\n";
    const char *wanted = getenv("CDCLAKE_TEST_ROUNDS");
    uint64_t seed = 7, rounds = wanted ? strtoull(wanted, NULL, 10) : 20000, taken = 0;
    struct buf text = {0};

    (void)state;
    for (uint64_t round = 0; round < rounds; round++) {
        size_t cut = test_random_below(&seed, sizeof sample);
        size_t resume = round % 2 ? cut : test_random_below(&seed, sizeof sample);

        text.len = 0;
        buf_append(&text, sample, cut);
        buf_append_text(&text, sample + resume);
        for (uint64_t left = test_random_below(&seed, 5); left > 0 && text.len > 0; left--)
            text.data[test_random_below(&seed, text.len)] =
                left % 2 ? (uint8_t)marks[test_random_below(&seed, sizeof marks)]
                         : (uint8_t)test_random(&seed);
        taken += scan_in_pieces(buf_span(&text), &seed, 400);
        free(flink_excerpt(buf_text(&text)));
    }
    assert_in_range(taken, rounds / 20, rounds - rounds / 20);
    buf_free(&text);
}

static void an_excerpt_of_flinks_text_ends_before_a_secret(void **state)
{
    static const char *const cases[][2] = {
        {"denied (using password: YES)\n\tat x", "denied (using password: YES)"},
        {"no driver for jdbc:mysql://h/?user=u&Password=hush",
         "no driver for jdbc:mysql://h/?user=u&Password=..."},
        {"options 's3.secret-key' = 'hush'", "options 's3.secret-key' =..."},
        {"cannot reach https://u:hush@host/x", "cannot reach https://..."},
        {"cannot reach https://host/x as a@b", "cannot reach https://host/x as a@b"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *excerpt = flink_excerpt(cases[i][0]);

        assert_string_equal(excerpt, cases[i][1]);
        free(excerpt);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_line_gives_its_checkpoint_tables_and_position),
        cmocka_unit_test(other_releases_and_layouts_are_read),
        cmocka_unit_test(a_line_with_no_whole_position_is_refused),
        cmocka_unit_test(a_log_gives_the_same_lines_however_it_is_cut),
        cmocka_unit_test(damaged_lines_do_no_harm),
        cmocka_unit_test(an_excerpt_of_flinks_text_ends_before_a_secret),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
