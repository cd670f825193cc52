#include "config/sql/restoring.h"

#include "config/sql/model.h"

/* Latin-1 turns bytes into characters one for one, so text functions can move them. */
#define AS_TEXT(bytes) "DECODE(" bytes ", 'ISO-8859-1')"
#define AS_BYTES(text) "ENCODE(" text ", 'ISO-8859-1')"
#define NEXT_LINE "\n    "

/* In these, @ is the column. */
static const char bits[] = AS_BYTES("REVERSE(" AS_TEXT("@") ")");

/* clang-format off */
/* EWKB: the blank is the flag 0x20 in the type's last byte, and CHR takes a number modulo 256. */
static const char geometry[] =
    "CASE WHEN COALESCE(@.srid, 0) = 0 THEN @.wkb ELSE " AS_BYTES(
    NEXT_LINE "SUBSTRING(" AS_TEXT("@.wkb") ", 1, 4) || ' ' || CHR(@.srid) || CHR(@.srid / 256)"
    NEXT_LINE "|| CHR(@.srid / 65536) || CHR(@.srid / 16777216)"
    NEXT_LINE "|| SUBSTRING(" AS_TEXT("@.wkb") ", 6)") " END";

/* Here # is the time's length in microseconds. */
static const char time_of_day[] =
    "CASE WHEN @ < 0 THEN '-' ELSE '' END"
    NEXT_LINE "|| CASE WHEN # < 36000000000 THEN '0' ELSE '' END"
    NEXT_LINE "|| CAST(# / 3600000000 AS STRING)"
    NEXT_LINE "|| ':' || LPAD(CAST(MOD(# / 60000000, 60) AS STRING), 2, '0')"
    NEXT_LINE "|| ':' || LPAD(CAST(MOD(# / 1000000, 60) AS STRING), 2, '0')";
static const char fraction[] =
    NEXT_LINE "|| '.' || LEFT(LPAD(CAST(MOD(#, 1000000) AS STRING), 6, '0'), ";
/* clang-format on */

const char *restoring_source_type(enum restoring kind)
{
    return kind == RESTORING_TIME   ? "BIGINT"
           : kind == RESTORING_BITS ? "BYTES"
                                    : "ROW<wkb BYTES, srid INT>";
}

/* Debezium 1.9 reads a negative whole second too long by a fixed amount, which shows in digits that
 * the column does not have. */
static const char *time_length(unsigned digits)
{
    return digits == 0   ? "ABS(@)"
           : digits <= 4 ? "ABS(@ + IF(MOD(@, 1000000) = -147483, 1147483, 0))"
                         : "ABS(@ + IF(MOD(@, 1000000) = -48576, 48576, 0))";
}

static void fill_in(struct buf *out, const char *text, unsigned digits, const char *column)
{
    for (; *text; text++) {
        if (*text == '#')
            fill_in(out, time_length(digits), digits, column);
        else if (*text == '@')
            buf_append_text(out, column);
        else
            buf_append_byte(out, (uint8_t)*text);
    }
}

void restoring_append(struct buf *out, enum restoring kind, unsigned digits, const char *column)
{
    const char *text = kind == RESTORING_TIME   ? time_of_day
                       : kind == RESTORING_BITS ? bits
                                                : geometry;

    fill_in(out, text, digits, column);
    if (kind == RESTORING_TIME && digits > 0) {
        fill_in(out, fraction, digits, column);
        buf_printf(out, "%u)", digits);
    }
}

bool restoring_accept_geometry(struct sql_tokens *tokens)
{
    return sql_accept(tokens, "ROW < wkb BYTES , srid INT >");
}

static bool is_written_as(const struct sql_token *first, size_t count, enum restoring kind,
                          unsigned digits, const char *column)
{
    struct buf text = {0};
    struct sql_tokens wanted = {0};

    restoring_append(&text, kind, digits, "`@`");

    bool is_same =
        sql_tokens_read(&wanted, span_of_text(buf_text(&text)), FIRST_PLACE, &(struct error){0}) &&
        wanted.count == count + 1;

    for (size_t i = 0; is_same && i < count; i++) {
        const struct sql_token *token = &wanted.items[i];

        is_same = first[i].kind == token->kind &&
                  strcmp(first[i].text, token->kind == SQL_QUOTED_NAME ? column : token->text) == 0;
    }
    sql_tokens_free(&wanted);
    buf_free(&text);
    return is_same;
}

void restoring_simplify(const struct sql_tokens *tokens, struct script_table *table,
                        struct token_range *expression)
{
    const struct sql_token *first = &tokens->items[expression->first];
    size_t count = expression->end - expression->first, at = 0;

    while (at < count && first[at].kind != SQL_QUOTED_NAME)
        at++;

    const struct script_column *plain =
        at < count ? script_table_column(table, first[at].text) : NULL;
    bool is_time = false;

    if (!plain || plain->kind != COLUMN_PHYSICAL)
        return;
    for (unsigned digits = 0; digits <= MICROS_PRECISION && !is_time; digits++)
        is_time = is_written_as(first, count, RESTORING_TIME, digits, plain->name);
    if (is_time)
        table->columns[plain - table->columns].type.type.id = TYPE_STRING;
    if (is_time || is_written_as(first, count, RESTORING_BITS, 0, plain->name) ||
        is_written_as(first, count, RESTORING_GEOMETRY, 0, plain->name))
        *expression = (struct token_range){expression->first + at, expression->first + at + 1};
}
