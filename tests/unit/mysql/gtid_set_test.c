#include "base/alloc.h"
#include "mysql/position.h"
#include "support/damage.h"
#include "support/test.h"

#define A "3e11fa47-71ca-11e1-9e33-c80aa9429562"
#define B "aaaaaaaa-0000-1111-2222-333333333333"

static struct gtid_set parsed(const char *text)
{
    struct gtid_set set = {0};

    assert_true(gtid_set_parse(&set, text));
    return set;
}

/* Frees the set. */
static void assert_prints(struct gtid_set set, const char *expected)
{
    struct buf text = {0};

    gtid_set_append_text(&set, &text);
    assert_string_equal(buf_text(&text), expected);
    buf_free(&text);
    gtid_set_free(&set);
}

static void text_is_read_as_servers_print_it(void **state)
{
    static const char *const malformed[] = {
        A ":0",
        A ":5-3",
        A ":",
        A ":1-",
        A ":1 x",
        "3e11fa47:1",
        "0-1",
        A ":9223372036854775808",
        A ":a23456789012345678901234567890123:1",
    };

    (void)state;
    assert_prints(parsed(""), "");
    assert_prints(parsed(B ":7,\n3E11FA47-71CA-11E1-9E33-C80AA9429562:6:1-4"), A ":1-4:6," B ":7");
    assert_prints(parsed(A ":1-4:6:5"), A ":1-6");
    assert_prints(parsed(A ":1:Blue:3-4"), A ":1," A ":blue:3-4");
    assert_prints(parsed(A ":8#12:9#13"), A ":8-9");
    assert_prints(parsed("1-7-20, 0-1-5,0-2-9"), "0-2-9,1-7-20");
    for (size_t i = 0; i < COUNT_OF(malformed); i++) {
        struct gtid_set set = {0};

        assert_false(gtid_set_parse(&set, malformed[i]));
        gtid_set_free(&set);
    }
}

static void mariadb_sets_keep_the_writer_of_the_last_number(void **state)
{
    struct gtid_set set = parsed("0-1-5,1-1-9,2-1-1");
    struct gtid_set other = parsed("0-2-8,1-2-3");

    (void)state;
    gtid_set_intersect(&set, &other);
    assert_prints(set, "0-1-5,1-2-3");
    gtid_set_free(&other);
}

/* Bit n stands for number n % 32 + 1 of one of two origins. */
static struct gtid_range range_of_bit(unsigned bit)
{
    struct gtid_range range = {.first = bit % 32 + 1, .last = bit % 32 + 1};

    range.origin.tag[0] = bit < 32 ? '\0' : 't';
    return range;
}

static struct gtid_set random_set(uint64_t *seed, uint64_t *bits)
{
    struct gtid_set set = {0};

    *bits = 0;
    for (uint64_t left = test_random_below(seed, 12); left > 0; left--) {
        unsigned bit = (unsigned)test_random_below(seed, 64);
        unsigned extra = (unsigned)test_random_below(seed, MIN(32 - bit % 32, 9));
        struct gtid_range range = range_of_bit(bit);

        range.last += extra;
        *bits |= ((UINT64_C(2) << extra) - 1) << bit;
        gtid_set_add(&set, &range);
    }
    return set;
}

static void assert_holds(const struct gtid_set *set, uint64_t bits)
{
    for (unsigned bit = 0; bit < 64; bit++) {
        struct gtid_range range = range_of_bit(bit);

        assert_int_equal(gtid_set_has(set, &range), bits >> bit & 1);
    }
}

static void operations_agree_with_bit_masks(void **state)
{
    uint64_t seed = 1;

    (void)state;
    for (int round = 0; round < 3000; round++) {
        uint64_t a_bits, b_bits;
        struct gtid_set a = random_set(&seed, &a_bits);
        struct gtid_set b = random_set(&seed, &b_bits);
        struct gtid_set both = {0};
        struct buf bytes = {0};

        assert_int_equal(gtid_set_has_all(&a, &b), (a_bits & b_bits) == b_bits);
        gtid_set_encode(&a, &bytes);
        assert_true(gtid_set_decode(&both, buf_span(&bytes)));
        assert_holds(&both, a_bits);
        gtid_set_add_all(&both, &b);
        assert_holds(&both, a_bits | b_bits);
        gtid_set_intersect(&a, &b);
        assert_holds(&a, a_bits & b_bits);
        gtid_set_free(&a);
        gtid_set_free(&b);
        gtid_set_free(&both);
        buf_free(&bytes);
    }
}

static void damaged_input_is_refused_or_prints_back(void **state)
{
    static const char text[] = A ":1-4:6:blue:2-9," B ":7#3,0-1-5";
    struct gtid_set valid = parsed(A ":1-4:6:blue:2-9," B ":7");
    struct buf bytes = {0};
    uint64_t seed = 2;

    (void)state;
    gtid_set_encode(&valid, &bytes);
    for (int round = 0; round < 40000; round++) {
        struct buf input = damaged_copy(round % 2 ? span_of_text(text) : buf_span(&bytes), &seed);
        struct gtid_set set = {0};

        if (round % 2 ? gtid_set_parse(&set, buf_text(&input))
                      : gtid_set_decode(&set, buf_span(&input))) {
            input.len = 0;
            gtid_set_append_text(&set, &input);
            assert_prints(parsed(buf_text(&input)), buf_text(&input));
        }
        gtid_set_free(&set);
        buf_free(&input);
    }
    gtid_set_free(&valid);
    buf_free(&bytes);
}

static void places_order_by_number_and_by_all_64_bits(void **state)
{
    struct place early = {.server = "s", .file = "binlog.999999", .offset = UINT64_C(1) << 32};
    struct place late = {.server = "s", .file = "binlog.1000000", .offset = 4};
    struct place low = {.server = "s", .file = "binlog.999999", .offset = 500};
    struct position position = {.place = early};

    (void)state;
    assert_true(place_compare(&early, &late) < 0);
    assert_true(position_has(&position, &(struct step){.id = STEP_ANONYMOUS, .end = &low}));
    assert_false(position_has(&position, &(struct step){.id = STEP_ANONYMOUS, .end = &late}));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_is_read_as_servers_print_it),
        cmocka_unit_test(mariadb_sets_keep_the_writer_of_the_last_number),
        cmocka_unit_test(operations_agree_with_bit_masks),
        cmocka_unit_test(damaged_input_is_refused_or_prints_back),
        cmocka_unit_test(places_order_by_number_and_by_all_64_bits),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
