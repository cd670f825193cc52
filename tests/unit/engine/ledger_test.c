#include "engine/verify/ledger.h"

#include "base/bytes.h"
#include "row/keys.h"
#include "row/keys_decode.h"
#include "support/test.h"

#define WIDTH 2
#define KEY_COUNT 20000
#define EQUAL VERDICT_COUNT

static struct error err;

struct outcome {
    enum verdict verdicts[KEY_COUNT];
    bool differs[KEY_COUNT][WIDTH];
};

static void take(void *context, const struct judgement *judgement)
{
    struct outcome *outcome = context;
    uint64_t key = load_le(judgement->key.data, judgement->key.len);

    assert_int_equal(outcome->verdicts[key], EQUAL);
    outcome->verdicts[key] = judgement->verdict;
    memcpy(outcome->differs[key], judgement->differs, WIDTH);
}

static const struct outcome *judge(struct ledger *ledger, size_t memory_bytes)
{
    static struct outcome outcome;

    for (size_t i = 0; i < KEY_COUNT; i++)
        outcome.verdicts[i] = EQUAL;
    assert_ok(ledger_judge(ledger, memory_bytes, take, &outcome, &err));
    ledger_free(ledger);
    return &outcome;
}

static void put(struct pen *pen, enum entry_kind kind, enum change_age age, uint32_t key,
                const uint64_t *hashes)
{
    struct entry entry = {kind, age, {(const uint8_t *)&key, sizeof key}, hashes, 1};

    assert_ok(pen_write(pen, &entry, &err));
}

static void finish(struct pen *pen)
{
    assert_ok(pen_finish(pen, &err));
    pen_free(pen);
}

/* Each word is a kind (Lake, Source, Before, Insert, After; lower case if it is not recent) and two
 * values, where = is unchanged and ? is unknown. A ! after it makes it early. */
static const struct {
    const char *story;
    enum verdict verdict;
    const char *differs;
} stories[] = {
    {"Lxy Sxy", EQUAL, ""},
    {"Lxy", VERDICT_EXTRA, ""},
    {"Sxy", VERDICT_MISSING, ""},
    {"Lxy Sxz", VERDICT_DIFFERENT, "1"},
    {"Lxy Syx", VERDICT_DIFFERENT, "01"},
    {"Lxy Lxy Sxy", VERDICT_DUPLICATE, ""},
    {"Lxy Sxy Sxy", EQUAL, ""},
    {"Lxy Sxz bxy axz", EQUAL, ""},
    {"Lxy bxy", EQUAL, ""},
    {"Sxy ixy", EQUAL, ""},
    /* The source was read between two changes, or else it has lost the later one. */
    {"Lxa Sxb bxa axb Bxb Axc", EQUAL, ""},
    {"Lxa Sxb bxa axb bxb axc", VERDICT_DIFFERENT, "1"},
    /* The lake was wrong before a change that hides it. */
    {"Lwy Sxz Bxy Axz", VERDICT_DIFFERENT, "0"},
    {"Sxz Bxy Axz", VERDICT_MISSING, ""},
    {"Lxy Sxz Ixz", VERDICT_EXTRA, ""},
    {"Lxb Sxc bxa!axb!bxb axc", EQUAL, ""},
    {"Lxb Sxc bxa axb bxb axc", VERDICT_DIFFERENT, "1"},
    {"Lwb Sxc b?a!a=b!b?b a=c", VERDICT_DIFFERENT, "0"},
    /* An update never takes its row away. */
    {"Lxy Bxy Axz", VERDICT_EXTRA, ""},
    {"Lxy Sxz B?? A=z", EQUAL, ""},
    {"Lwy Sxz B?? A=z", VERDICT_DIFFERENT, "0"},
    {"Lxy Sxz B?? A=?", VERDICT_UNSETTLED, ""},
    {"Lxy Sxz B?? I=z", VERDICT_UNSETTLED, ""},
    {"Lxy Sxz B?? A?? B?? Axw", VERDICT_UNSETTLED, "1"},
};

static void tell(struct pen *pen, uint32_t key, const char *story, bool from_binlog)
{
    static const char kinds[] = "LSBIA";

    for (size_t at = 0; at < strlen(story); at += 4) {
        enum entry_kind kind = (enum entry_kind)(strchr(kinds, story[at] & ~0x20) - kinds);
        uint64_t hashes[WIDTH];

        for (size_t i = 0; i < WIDTH; i++) {
            uint8_t value = (uint8_t)story[at + 1 + i];

            hashes[i] = value == '=' ? HASH_UNCHANGED : value == '?' ? HASH_UNKNOWN : value;
        }
        if (from_binlog == (kind > ENTRY_SOURCE))
            put(pen, kind,
                story[at + 3] == '!' ? AGE_EARLY
                : story[at] < 'a'    ? AGE_RECENT
                                     : AGE_PAST,
                key, hashes);
    }
}

/* With so little memory, entries are spilled and each page is judged in several shares. */
static void each_story_gets_its_verdict_among_many_keys(void **folder)
{
    struct ledger *ledger = ledger_new(WIDTH, *folder, KIB);

    for (int from_binlog = 0; from_binlog < 2; from_binlog++) {
        struct pen *pen = pen_new(ledger, 100 * KIB);

        for (uint32_t key = 0; key < KEY_COUNT; key++)
            tell(pen, key, stories[key % COUNT_OF(stories)].story, from_binlog);
        finish(pen);
    }

    const struct outcome *outcome = judge(ledger, 2 * KIB);

    for (size_t key = 0; key < KEY_COUNT; key++) {
        size_t story = key % COUNT_OF(stories);

        if (outcome->verdicts[key] != stories[story].verdict)
            test_fail(__FILE__, __LINE__, "%s: %d", stories[story].story, outcome->verdicts[key]);
        for (int i = 0; stories[story].verdict != EQUAL && i < WIDTH; i++)
            assert_int_equal(outcome->differs[key][i], !!strchr(stories[story].differs, '0' + i));
    }
}

static void rows_that_trade_their_keys_do_not_balance(void **folder)
{
    for (uint32_t shift = 0; shift < 2; shift++) {
        struct ledger *ledger = ledger_new(WIDTH, *folder, MIB);
        struct pen *lake = pen_new(ledger, MIB);
        struct pen *source = pen_new(ledger, MIB);

        for (uint32_t key = 0; key < KEY_COUNT; key++) {
            put(lake, ENTRY_LAKE, AGE_PAST, key, (uint64_t[]){key + 2, 2});
            put(source, ENTRY_SOURCE, AGE_PAST, key < 2 ? key ^ shift : key,
                (uint64_t[]){key + 2, 2});
        }
        finish(lake);
        finish(source);
        assert_int_equal(ledger_balances(ledger), shift == 0);
        assert_int_equal(judge(ledger, MIB)->verdicts[1], shift ? VERDICT_DIFFERENT : EQUAL);
    }
}

static void fill_at_random(struct batch *batch, uint64_t *seed)
{
    batch_reserve(batch, 1);
    for (size_t i = 0; i < batch->schema->field_count; i++) {
        struct column *column = &batch->columns[i];

        for (size_t byte = 0; byte < column->width; byte++)
            ((uint8_t *)column->values)[byte] = (uint8_t)test_random(seed);
        for (size_t len = test_random_below(seed, 4); column->width == 0 && len > 0; len--)
            buf_append_byte(&column->bytes, (uint8_t)(test_random_below(seed, 3) - 1));
        if (column->width == 0)
            column_end_value(column, 0);
        if (column->nulls)
            column->nulls[0] = 0;
    }
    batch->count = 1;
}

static void keys_decode_to_the_values_that_they_were_made_of(void **state)
{
    const struct type types[] = {{.id = TYPE_BOOLEAN}, {.id = TYPE_INT},      {.id = TYPE_FLOAT},
                                 {.id = TYPE_DOUBLE},  {TYPE_DECIMAL, 30, 2}, {.id = TYPE_BINARY},
                                 {.id = TYPE_BINARY}};
    uint64_t seed = 1;

    (void)state;
    for (int round = 0; round < 1000; round++) {
        struct schema schema = {0};
        struct batch before;
        struct batch after;
        struct keys keys;

        for (int i = 0; i < 3; i++) {
            schema_add_field(
                &schema, (struct field){.id = i,
                                        .name = "k",
                                        .type = types[test_random_below(&seed, COUNT_OF(types))],
                                        .nullable = test_random_below(&seed, 2)});
            schema_add_key(&schema, (size_t)i);
        }
        batch_init(&before, &schema);
        batch_init(&after, &schema);
        keys_init(&keys, &schema);
        fill_at_random(&before, &seed);
        keys_encode(&keys, &before, 0, 1);
        key_decode(keys_at(&keys, 0), &after);
        for (size_t i = 0; i < schema.field_count; i++) {
            const struct column *was = &before.columns[i], *is = &after.columns[i];

            assert_false(column_is_null(is, 0));
            assert_true(was->width > 0 ? memcmp(was->values, is->values, was->width) == 0
                                       : span_equal(column_span(was, 0), column_span(is, 0)));
        }
        keys_free(&keys);
        batch_free(&before);
        batch_free(&after);
        schema_free(&schema);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_story_gets_its_verdict_among_many_keys),
        cmocka_unit_test(rows_that_trade_their_keys_do_not_balance),
        cmocka_unit_test(keys_decode_to_the_values_that_they_were_made_of),
    };

    return cmocka_run_group_tests(tests, test_folder_setup, test_folder_teardown);
}
