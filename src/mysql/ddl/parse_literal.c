/* Defaults and labels. */
#include <ctype.h>

#include "base/utf8.h"
#include "mysql/ddl/syntax.h"

static void append_escaped(struct buf *out, uint8_t byte)
{
    static const char letters[] = "0btnrZ", meanings[] = "\0\b\t\n\r\032";
    const char *letter = byte ? strchr(letters, byte) : NULL;

    if (byte == '%' || byte == '_')
        buf_append_byte(out, '\\');
    buf_append_byte(out, letter ? (uint8_t)meanings[letter - letters] : byte);
}

/* Strings that follow each other are one. */
static void take_strings(struct lexer *lexer, struct buf *out)
{
    for (; lexer->kind == TOKEN_STRING; lexer_advance(lexer)) {
        struct span text = lexer->text;

        for (size_t i = 1; i + 1 < text.len; i++) {
            if (text.data[i] == '\\' && !lexer->query->no_backslash_escapes) {
                append_escaped(out, text.data[++i]);
            } else {
                buf_append_byte(out, text.data[i]);
                i += text.data[i] == text.data[0];
            }
        }
    }
}

static void take_text(struct parser *parser, struct literal *literal)
{
    take_strings(&parser->lexer, &literal->text);

    struct span text = buf_span(&literal->text);

    literal->kind = LITERAL_TEXT;
    if (ascii_prefix(text) == text.len)
        return;
    literal->was_converted = parser->was_converted;
    if (parser->garbles_text || !utf8_is_valid(text))
        literal->kind = LITERAL_UNKNOWN;
}

/* Digits of one or four bits each, as bytes with the highest first. */
static bool append_digits(struct buf *out, struct span digits, unsigned bits)
{
    unsigned byte = 0;

    for (size_t i = 0; i < digits.len; i++) {
        int digit = tolower(digits.data[i]);

        if (!isxdigit(digit) || (bits == 1 && digit > '1'))
            return false;
        byte = byte << bits | (unsigned)(isdigit(digit) ? digit - '0' : digit - 'a' + 10);
        if ((digits.len - 1 - i) * bits % 8 == 0) {
            buf_append_byte(out, (uint8_t)byte);
            byte = 0;
        }
    }
    return true;
}

/* 0x41, x'41', 0b1 or b'1'. */
static bool take_bits(struct parser *parser, struct literal *literal)
{
    struct lexer ahead = parser->lexer;
    struct span digits = ahead.text;
    bool is_hex = lexer_at(&ahead, "x"), is_quoted = is_hex || lexer_at(&ahead, "b");

    if (is_quoted) {
        lexer_advance(&ahead);
        if (ahead.kind != TOKEN_STRING || ahead.text.len < 2)
            return false;
        digits = (struct span){ahead.text.data + 1, ahead.text.len - 2};
    } else if (digits.len > 2 && digits.data[0] == '0' &&
               (digits.data[1] == 'x' || digits.data[1] == 'b')) {
        is_hex = digits.data[1] == 'x';
        digits = (struct span){digits.data + 2, digits.len - 2};
    } else {
        return false;
    }
    literal->kind =
        is_hex && is_quoted && dialect_is_mariadb(parser->dialect) ? LITERAL_BYTES : LITERAL_BITS;
    if (!append_digits(&literal->text, digits, is_hex ? 4 : 1))
        literal->kind = LITERAL_UNKNOWN;
    lexer_advance(&ahead);
    parser->lexer = ahead;
    return true;
}

static size_t skip_digits(struct span text, size_t at)
{
    while (at < text.len && isdigit(text.data[at]))
        at++;
    return at;
}

/* The lexer cuts a number at its point and at the sign of its exponent. */
static bool take_number(struct lexer *lexer, struct literal *literal)
{
    struct span all = lexer->query->text;
    size_t start = lexer->next - lexer->text.len, end = skip_digits(all, start);

    if (end < all.len && all.data[end] == '.')
        end = skip_digits(all, end + 1);
    if (end == start || (end == start + 1 && all.data[start] == '.'))
        return false;
    if (end + 1 < all.len && tolower(all.data[end]) == 'e')
        end = skip_digits(all, end + 1 + (all.data[end + 1] == '-' || all.data[end + 1] == '+'));
    if (end < lexer->next)
        return false;
    literal->kind = LITERAL_NUMBER;
    buf_append(&literal->text, all.data + start, end - start);
    lexer->next = end;
    lexer_advance(lexer);
    return true;
}

/* A string or bytes after the name of their character set. */
static bool take_introduced(struct parser *parser, struct literal *literal)
{
    struct lexer *lexer = &parser->lexer, before = *lexer;
    bool is_utf8 = LEXER_ACCEPT_ANY(lexer, "_utf8mb4", "_utf8mb3", "_utf8", "N");
    bool is_binary = !is_utf8 && lexer_accept(lexer, "_binary");
    bool keeps_ascii = is_utf8 || is_binary || LEXER_ACCEPT_ANY(lexer, "_latin1", "_ascii");

    if (!keeps_ascii && (lexer->kind != TOKEN_WORD || lexer->text.data[0] != '_'))
        return false;
    if (!keeps_ascii)
        lexer_advance(lexer);

    bool was_converted = lexer->kind == TOKEN_STRING && parser->was_converted;

    if (lexer->kind == TOKEN_STRING) {
        take_strings(lexer, &literal->text);
    } else if (!take_bits(parser, literal)) {
        *lexer = before;
        return false;
    }

    struct span text = buf_span(&literal->text);
    bool is_exact = ascii_prefix(text) == text.len
                        ? keeps_ascii
                        : !was_converted && (is_binary || (is_utf8 && utf8_is_valid(text)));

    literal->kind = !is_exact ? LITERAL_UNKNOWN : is_binary ? LITERAL_BYTES : LITERAL_TEXT;
    return true;
}

static bool take_now(struct parser *parser, struct literal *literal)
{
    struct lexer *lexer = &parser->lexer;
    uint64_t digits = 0;
    bool is_word = LEXER_ACCEPT_ANY(lexer, "CURRENT_TIMESTAMP", "LOCALTIMESTAMP", "LOCALTIME");

    if (!is_word && !lexer_accept(lexer, "NOW ("))
        return false;
    literal->kind = LITERAL_NOW;
    if ((is_word && !lexer_accept(lexer, "(")) || lexer_accept(lexer, ")"))
        return true;
    literal->has_digits = true;
    if (!parse_count(parser, &digits) || !lexer_accept(lexer, ")"))
        literal->kind = LITERAL_UNKNOWN;
    literal->digits = (unsigned)MIN(digits, MAX_FRACTION_DIGITS);
    return true;
}

static bool take_keyword(struct lexer *lexer, struct literal *literal)
{
    static const struct {
        const char *words;
        enum literal_kind kind;
        const char *text;
    } keywords[] = {
        {"NULL", LITERAL_NULL, ""},
        {"\\ N", LITERAL_NULL, ""},
        {"TRUE", LITERAL_NUMBER, "1"},
        {"FALSE", LITERAL_NUMBER, "0"},
        {"JSON_ARRAY ( )", LITERAL_TEXT, "[]"},
        {"JSON_OBJECT ( )", LITERAL_TEXT, "{}"},
    };

    for (size_t i = 0; i < COUNT_OF(keywords); i++) {
        if (lexer_accept(lexer, keywords[i].words)) {
            literal->kind = keywords[i].kind;
            buf_append_text(&literal->text, keywords[i].text);
            return true;
        }
    }
    return false;
}

static bool take_constant(struct parser *parser, struct literal *literal)
{
    struct lexer *lexer = &parser->lexer, ahead = *lexer;

    if (lexer_accept(lexer, "-"))
        buf_append_byte(&literal->text, '-');
    if (literal->text.len > 0 || lexer_accept(lexer, "+"))
        return take_number(lexer, literal);
    if (LEXER_ACCEPT_ANY(&ahead, "DATE", "TIME", "TIMESTAMP") && ahead.kind == TOKEN_STRING) {
        *lexer = ahead;
        take_strings(lexer, &literal->text);
        literal->kind = LITERAL_MOMENT;
        return true;
    }
    if (lexer->kind != TOKEN_STRING)
        return take_keyword(lexer, literal) || take_now(parser, literal) ||
               take_bits(parser, literal) || take_number(lexer, literal) ||
               take_introduced(parser, literal);
    take_text(parser, literal);
    return true;
}

/* MariaDB takes a call or a column with no brackets around it. */
static bool skip_operand(struct parser *parser)
{
    struct lexer *lexer = &parser->lexer;

    if (skip_brackets(parser))
        return true;
    LEXER_ACCEPT_ANY(lexer, "NEXT VALUE FOR", "PREVIOUS VALUE FOR", "@ @", "@");
    do {
        if (lexer->kind != TOKEN_WORD && lexer->kind != TOKEN_QUOTED_NAME)
            return false;
        lexer_advance(lexer);
    } while (lexer_accept(lexer, "."));
    skip_brackets(parser);
    return true;
}

bool parse_literal(struct parser *parser, struct literal *literal)
{
    struct lexer *lexer = &parser->lexer, before = *lexer;
    size_t depth = 0;

    buf_free(&literal->text);
    *literal = (struct literal){0};
    while (lexer_accept(lexer, "("))
        depth++;

    literal->is_expression = depth > 0;

    bool is_constant = take_constant(parser, literal);

    while (is_constant && depth > 0 && lexer_accept(lexer, ")"))
        depth--;
    if (literal->kind == LITERAL_TEXT && literal->text.len == 0 &&
        dialect_is_mariadb(parser->dialect) &&
        parser_has_mode(parser, MODE_MARIADB_EMPTY_STRING_IS_NULL))
        literal->kind = LITERAL_NULL;
    if (is_constant && depth == 0)
        return true;
    *lexer = before;
    literal->kind = LITERAL_UNKNOWN;
    return skip_operand(parser);
}
