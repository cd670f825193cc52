#include "base/utf8.h"
#include "mysql/charset.h"
#include "support/damage.h"
#include "support/source_table.h"
#include "support/test.h"

enum loss {
    LOSSY,
    LOSSLESS
};

static void assert_converts(const struct charset *charset, const char *from, const char *to,
                            enum loss loss)
{
    struct buf bytes = {0}, out = {0};

    assert_int_equal(charset_convert(charset, bytes_set(&bytes, from), &out), loss);
    assert_string_equal(buf_text(&out), to);
    buf_free(&bytes);
    buf_free(&out);
}

static void converts_the_unicode_forms(void **state)
{
    (void)state;
    assert_converts(charset_unicode("utf8mb4"), "'a' f09f9880", "a😀", LOSSLESS);
    assert_converts(charset_unicode("utf8mb3"), "'a' eda080 'b' ff c3", "a?b??", LOSSY);
    assert_converts(charset_unicode("ucs2"), "0061 4ed3", "a仓", LOSSLESS);
    assert_converts(charset_unicode("ucs2"), "d83d de00", "??", LOSSY);
    assert_converts(charset_unicode("utf16"), "d83d de00 00e9", "😀é", LOSSLESS);
    assert_converts(charset_unicode("utf16"), "d83d 0061 00", "?a?", LOSSY);
    assert_converts(charset_unicode("utf16le"), "3dd8 00de e900", "😀é", LOSSLESS);
    assert_converts(charset_unicode("utf32"), "0001f600 00000061", "😀a", LOSSLESS);
    assert_converts(charset_unicode("utf32"), "00110000 ffffffff", "??", LOSSY);
}

static struct charset *new_table(unsigned max_bytes)
{
    static const struct {
        const char *sequence;
        uint32_t code_point;
    } mappings[] = {
        {"b25c", 0x4ed3}, {"b3a1", 0x4ed3}, {"b4a1", '?'}, {"8fa2af", 0x2d8}, {"81308130", 0x80}};
    struct charset *charset = charset_begin_table("test", max_bytes);
    struct buf bytes = {0};

    for (uint8_t byte = 0; byte < 0x80; byte++)
        charset_add(charset, (struct span){&byte, 1}, byte);
    for (size_t i = 0; i < COUNT_OF(mappings); i++)
        charset_add(charset, bytes_set(&bytes, mappings[i].sequence), mappings[i].code_point);
    charset_end_table(charset);
    buf_free(&bytes);
    return charset;
}

static void converts_by_table_and_tells_what_is_lost(void **state)
{
    struct charset *euc = new_table(3), *gb = new_table(4);

    (void)state;
    assert_converts(euc, "'longer than a word?' b25c 8fa2af", "longer than a word?仓˘", LOSSLESS);
    assert_converts(euc, "b3a1", "仓", LOSSY);
    assert_converts(euc, "b4a1", "?", LOSSY);
    assert_converts(euc, "'a' b2", "a?", LOSSY);
    assert_converts(gb, "81308130 9439fc36", "\xc2\x80😀", LOSSLESS);
    assert_converts(gb, "85308130 fe39fe39", "??", LOSSY);
    charset_free(euc);
    charset_free(gb);
}

static void any_bytes_become_valid_utf8(void **state)
{
    struct charset *tables[] = {new_table(1), new_table(2), new_table(3), new_table(4)};
    static const char *const names[] = {"utf8mb4", "ucs2", "utf16", "utf16le", "utf32"};
    struct buf sample = {0}, copy = {0}, out = {0};
    uint64_t seed = 1;

    (void)state;
    bytes_set(&sample, "0001f600 d83dde00 8fa2af b25c 9439fc36 81308130 f09f9880 eda080");
    for (size_t i = 0; i < 50000; i++, out.len = 0) {
        struct span text = damage_into(&copy, buf_span(&sample), &seed);

        charset_convert(tables[i % COUNT_OF(tables)], text, &out);
        charset_convert(charset_unicode(names[i % COUNT_OF(names)]), text, &out);
        assert_true(utf8_is_valid(buf_span(&out)));
    }
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        charset_free(tables[i]);
    buf_free(&sample);
    buf_free(&copy);
    buf_free(&out);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(converts_the_unicode_forms),
        cmocka_unit_test(converts_by_table_and_tells_what_is_lost),
        cmocka_unit_test(any_bytes_become_valid_utf8),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
