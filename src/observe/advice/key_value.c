#include "observe/advice/key_value.h"

#include <ctype.h>

#include "base/alloc.h"
#include "base/calendar.h"
#include "base/utf8.h"

/* Where usual collations put ASCII: signs, then digits, then letters of either case. */
#define RANK_END 88
#define RANK_DIGITS 90
#define RANK_LETTERS 100
#define FIRST_SURROGATE 0xd800
#define LAST_SURROGATE 0xdfff

enum key_kind key_kind_of(const struct source_column *column)
{
    switch (column->parsed.kind) {
    case COLUMN_INTEGER:
    case COLUMN_YEAR:
        return KEY_NUMBER;
    case COLUMN_DECIMAL:
        return column->parsed.length <= DECIMAL_MAX_PRECISION ? KEY_NUMBER : KEY_OTHER;
    case COLUMN_CHAR:
    case COLUMN_VARCHAR:
        return column->charset ? KEY_TEXT : KEY_BYTES;
    default:
        return column_type_is_date(&column->parsed) ? KEY_MOMENT : KEY_OTHER;
    }
}

static unsigned scale_of(const struct source_column *column)
{
    return column->parsed.kind == COLUMN_DECIMAL ? column->parsed.scale : 0;
}

uint128 key_unit(const struct source_column *column)
{
    uint128 unit = 1;

    for (unsigned i = 0; i < scale_of(column); i++)
        unit *= 10;
    return unit;
}

void key_append_selection(const struct source_column *column, struct buf *sql)
{
    enum key_kind kind = key_kind_of(column);

    buf_append_text(sql, kind == KEY_TEXT ? "HEX(CONVERT(" : kind == KEY_BYTES ? "HEX(" : "");
    sql_append_name(sql, column->name);
    buf_append_text(sql, kind == KEY_TEXT ? " USING utf8mb4))" : kind == KEY_BYTES ? ")" : "");
}

/* The server prints every digit of a decimal's scale. */
static int128 parse_number(const char *text)
{
    uint128 size = 0;

    for (const char *at = text; *at; at++)
        size = isdigit((uint8_t)*at) ? size * 10 + (unsigned)(*at - '0') : size;
    return (int128)(*text == '-' ? -size : size);
}

/* A zero month or day counts as the first. */
static int64_t parse_moment(const char *text)
{
    long parts[7] = {0};
    char *at = (char *)text;
    const char *fraction = strchr(text, '.');

    for (size_t i = 0; i < COUNT_OF(parts) && *at; i++, at += *at != '\0')
        parts[i] = strtol(at, &at, 10);
    for (size_t digits = fraction ? strlen(fraction + 1) : 0; digits < MICROS_PRECISION; digits++)
        parts[6] *= 10;

    struct civil_date date = {(int)parts[0], (int)MAX(parts[1], 1), (int)MAX(parts[2], 1)};

    return calendar_days(date) * MICROS_PER_DAY + parts[3] * MICROS_PER_HOUR +
           (parts[4] * 60 + parts[5]) * MICROS_PER_SECOND + parts[6];
}

struct key_value key_parse(const struct source_column *column, const char *text)
{
    enum key_kind kind = key_kind_of(column);

    return (struct key_value){.text = xstrdup(text),
                              .number = kind == KEY_NUMBER   ? parse_number(text)
                                        : kind == KEY_MOMENT ? parse_moment(text)
                                                             : 0};
}

static char *print_number(int128 number, unsigned scale)
{
    char text[48] = {0};
    char *at = text + sizeof text - 1;
    uint128 size = number < 0 ? -(uint128)number : (uint128)number;

    for (unsigned place = 0; size > 0 || place <= scale; place++, size /= 10) {
        if (place == scale && scale > 0)
            *--at = '.';
        *--at = (char)('0' + (int)(size % 10));
    }
    if (number < 0)
        *--at = '-';
    return xstrdup(at);
}

static char *print_moment(int64_t micros, bool has_time)
{
    int64_t days = floor_divide(micros, MICROS_PER_DAY);
    struct civil_date date = calendar_date((int32_t)days);
    int seconds = (int)((micros - days * MICROS_PER_DAY) / MICROS_PER_SECOND);
    struct buf text = {0};

    buf_printf(&text, "%04d-%02d-%02d", date.year, date.month, date.day);
    if (has_time)
        buf_printf(&text, " %02d:%02d:%02d", seconds / 3600, seconds / 60 % 60, seconds % 60);
    return buf_take_text(&text);
}

struct key_value key_of_number(const struct source_column *column, int128 number)
{
    return (struct key_value){
        .text = key_kind_of(column) == KEY_MOMENT
                    ? print_moment((int64_t)number, column->parsed.kind != COLUMN_DATE)
                    : print_number(number, scale_of(column)),
        .number = number};
}

struct key_value key_copy(const struct key_value *value)
{
    return (struct key_value){value->text ? xstrdup(value->text) : NULL, value->number};
}

void key_free(struct key_value *value)
{
    free(value->text);
    *value = (struct key_value){0};
}

void key_append_test(const struct source_column *column, const char *operator,
                     const struct key_value * value, struct buf *sql)
{
    enum key_kind kind = key_kind_of(column);

    sql_append_name(sql, column->name);
    buf_printf(sql, " %s ", operator);
    if (kind == KEY_NUMBER) {
        buf_append_text(sql, value->text);
    } else if (kind == KEY_TEXT) {
        buf_printf(sql, "CONVERT(_utf8mb4 x'%s' USING ", value->text);
        sql_append_name(sql, column->charset);
        buf_append_text(sql, ") COLLATE ");
        sql_append_name(sql, column->collation);
    } else {
        buf_printf(sql, "%s'%s'", kind == KEY_BYTES ? "x" : "", value->text);
    }
}

static struct buf from_hex(const char *hex)
{
    struct buf bytes = {0};

    buf_reserve(&bytes, strlen(hex) / 2);
    buf_append_from_hex(&bytes, hex);
    return bytes;
}

/* How the letters of one column's values are read and ordered. */
struct alphabet {
    bool is_utf8;
    bool is_collated;
};

static uint32_t rank_of(struct alphabet alphabet, uint32_t letter)
{
    if (!alphabet.is_collated || letter >= 0x80)
        return letter;
    if (isdigit((int)letter))
        return RANK_DIGITS + letter - '0';
    return isalpha((int)letter) ? RANK_LETTERS + (uint32_t)tolower((int)letter) - 'a'
                                : RANK_END + 1;
}

static uint32_t letter_of(struct alphabet alphabet, uint32_t rank)
{
    if (!alphabet.is_collated || rank >= 0x80)
        return rank;
    if (rank < RANK_LETTERS)
        return '0' + MAX(rank, RANK_DIGITS) - RANK_DIGITS;
    return MIN('a' + rank - RANK_LETTERS, 'z');
}

/* Gives false at the end. */
static bool take_letter(struct alphabet alphabet, struct span *text, uint32_t *letter)
{
    size_t len = alphabet.is_utf8 ? utf8_decode(*text, letter) : text->len > 0;

    if (len > 0 && !alphabet.is_utf8)
        *letter = text->data[0];
    *text = (struct span){text->data + len, text->len - len};
    return len > 0;
}

static void append_letter(struct alphabet alphabet, uint32_t letter, struct buf *out)
{
    if (alphabet.is_utf8)
        out->len += utf8_encode(letter, buf_reserve(out, UTF8_MAX_BYTES));
    else
        buf_append_byte(out, (uint8_t)letter);
}

/* What the two start with, and then a letter between those in which they differ. */
static void append_middle(struct alphabet alphabet, struct span low, struct span high,
                          bool near_high, struct buf *out)
{
    for (uint32_t upper, lower; take_letter(alphabet, &high, &upper);) {
        uint32_t top = rank_of(alphabet, upper);
        bool has_lower = take_letter(alphabet, &low, &lower);
        uint32_t bottom = has_lower ? rank_of(alphabet, lower) : MIN(top, RANK_END);
        uint32_t middle = bottom + (top - bottom + 1) / 2;
        bool is_same = has_lower && (lower == upper || (top == bottom && isalpha(upper & 0x7f)));
        bool is_between = !near_high && bottom < top &&
                          (middle < FIRST_SURROGATE || middle > LAST_SURROGATE) && middle != top;

        append_letter(alphabet, is_between ? letter_of(alphabet, middle) : upper, out);
        if (!is_same)
            return;
    }
}

static struct key_value middle_of_strings(const struct source_column *column,
                                          const struct key_value *low, const struct key_value *high,
                                          bool near_high)
{
    struct alphabet alphabet = {.is_utf8 = column->charset,
                                .is_collated =
                                    column->charset && !strstr(column->collation, "_bin")};
    struct buf lower = from_hex(low->text);
    struct buf upper = from_hex(high->text);
    struct buf middle = {0};
    struct buf hex = {0};

    append_middle(alphabet, buf_span(&lower), buf_span(&upper), near_high, &middle);
    buf_append_hex(&hex, buf_span(&middle));
    buf_free(&lower);
    buf_free(&upper);
    buf_free(&middle);
    return (struct key_value){.text = buf_take_text(&hex)};
}

struct key_value key_middle(const struct source_column *column, const struct key_value *low,
                            const struct key_value *high, bool near_high)
{
    if (key_kind_of(column) >= KEY_TEXT)
        return middle_of_strings(column, low, high, near_high);
    return key_of_number(column, high->number - (int128)(key_distance(low, high) / 2));
}

char *key_describe(const struct source_column *column, const struct key_value *value)
{
    if (key_kind_of(column) != KEY_TEXT)
        return xasprintf("%s%s", key_kind_of(column) == KEY_BYTES ? "0x" : "", value->text);

    struct buf text = from_hex(value->text);

    return buf_take_text(&text);
}
