#include "expr/tokens.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/utf8.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"

struct scanner {
    struct span text;
    size_t at;
    struct text_place place;
};

void place_format_error(struct error *err, struct text_place place, const char *format, ...)
{
    char message[sizeof err->message];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    error_format(err, ERROR_CONFIG, "line %u, column %u: %s", place.line, place.column, message);
}

static uint8_t byte_at(const struct scanner *scanner, size_t ahead)
{
    return ahead < scanner->text.len - scanner->at ? scanner->text.data[scanner->at + ahead] : 0;
}

static bool is_at(const struct scanner *scanner, const char *text)
{
    for (size_t i = 0; text[i]; i++) {
        if (byte_at(scanner, i) != (uint8_t)text[i])
            return false;
    }
    return true;
}

static void advance(struct scanner *scanner, size_t count)
{
    for (; count > 0; count--, scanner->at++) {
        uint8_t byte = byte_at(scanner, 0);

        if (byte == '\n' || (byte == '\r' && byte_at(scanner, 1) != '\n'))
            scanner->place = (struct text_place){scanner->place.line + 1, 1};
        else if ((byte & 0xc0) != 0x80)
            scanner->place.column++;
    }
}

static bool check_encoding(struct scanner scanner, struct error *err)
{
    while (scanner.at < scanner.text.len) {
        struct span rest = {scanner.text.data + scanner.at, scanner.text.len - scanner.at};
        uint32_t code_point = 0;
        size_t len = utf8_decode(rest, &code_point);

        if (len == 0 || code_point == 0)
            return place_error(err, scanner.place, "this is not UTF-8 text; save it as UTF-8");
        advance(&scanner, len);
    }
    return true;
}

static bool skip_blanks(struct scanner *scanner, struct error *err)
{
    for (;;) {
        struct text_place start = scanner->place;

        if (isspace(byte_at(scanner, 0))) {
            advance(scanner, 1);
        } else if (is_at(scanner, NO_BREAK_SPACE)) {
            advance(scanner, strlen(NO_BREAK_SPACE));
        } else if (is_at(scanner, "--") || is_at(scanner, "//")) {
            while (byte_at(scanner, 0) && scanner->place.line == start.line)
                advance(scanner, 1);
        } else if (is_at(scanner, "/*")) {
            for (advance(scanner, 2); !is_at(scanner, "*/"); advance(scanner, 1)) {
                if (!byte_at(scanner, 0))
                    return place_error(err, start, "this comment never ends; close it with */");
            }
            advance(scanner, 2);
        } else {
            return true;
        }
    }
}

static bool scan_quoted(struct scanner *scanner, struct buf *text, struct error *err)
{
    struct text_place start = scanner->place;
    uint8_t quote = byte_at(scanner, 0);

    for (advance(scanner, 1); byte_at(scanner, 0); advance(scanner, 1)) {
        if (byte_at(scanner, 0) == quote) {
            advance(scanner, 1);
            if (byte_at(scanner, 0) != quote)
                return true;
        }
        buf_append_byte(text, byte_at(scanner, 0));
    }
    return place_error(err, start, "this quote never ends; close it with %c", quote);
}

static size_t past_digits(const struct scanner *scanner, size_t len)
{
    while (isdigit(byte_at(scanner, len)))
        len++;
    return len;
}

static size_t number_length(const struct scanner *scanner)
{
    size_t len = past_digits(scanner, 0);

    if (byte_at(scanner, len) == '.')
        len = past_digits(scanner, len + 1);
    if (tolower(byte_at(scanner, len)) != 'e')
        return len;

    size_t digit = len + 1 + (byte_at(scanner, len + 1) == '+' || byte_at(scanner, len + 1) == '-');

    return isdigit(byte_at(scanner, digit)) ? past_digits(scanner, digit) : len;
}

static size_t word_length(struct scanner scanner)
{
    size_t start = scanner.at;

    for (uint8_t byte; (byte = byte_at(&scanner, 0)) && !is_at(&scanner, NO_BREAK_SPACE);) {
        if (byte < 0x80 && !isalnum(byte) && byte != '_' && byte != '$')
            break;
        scanner.at++;
    }
    return scanner.at - start;
}

static size_t symbol_length(const struct scanner *scanner)
{
    static const char *const pairs[] = {"<>", "!=", "<=", ">=", "||", "\\*"};

    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        if (is_at(scanner, pairs[i]))
            return 2;
    }
    return 1;
}

static bool scan_token(struct scanner *scanner, struct sql_token *token, struct error *err)
{
    uint8_t first = byte_at(scanner, 0);
    struct buf text = {0};
    size_t len = 0;
    bool ok = true;

    *token = (struct sql_token){.place = scanner->place, .start = scanner->at};
    if (first == '\'' || first == '`') {
        token->kind = first == '`' ? SQL_QUOTED_NAME : SQL_STRING;
        ok = scan_quoted(scanner, &text, err);
    } else if (isdigit(first) || (first == '.' && isdigit(byte_at(scanner, 1)))) {
        token->kind = SQL_NUMBER;
        len = number_length(scanner);
    } else if ((len = word_length(*scanner)) > 0) {
        token->kind = SQL_WORD;
    } else if (first) {
        token->kind = SQL_SYMBOL;
        len = symbol_length(scanner);
    }
    token->text = len > 0 ? xstrndup((const char *)scanner->text.data + scanner->at, len)
                          : xstrdup(text.len > 0 ? buf_text(&text) : "");
    advance(scanner, len);
    token->end = scanner->at;
    buf_free(&text);
    return ok;
}

bool sql_tokens_read(struct sql_tokens *tokens, struct span text, struct text_place start,
                     struct error *err)
{
    struct scanner scanner = {text, 0, start};

    if (is_at(&scanner, BYTE_ORDER_MARK))
        scanner.at = strlen(BYTE_ORDER_MARK);
    if (!check_encoding(scanner, err))
        return false;
    do {
        if (!skip_blanks(&scanner, err) ||
            !scan_token(&scanner, ARRAY_PUSH(tokens->items, tokens->count), err))
            return false;
    } while (tokens->items[tokens->count - 1].kind != SQL_END);
    return true;
}

void sql_tokens_free(struct sql_tokens *tokens)
{
    for (size_t i = 0; i < tokens->count; i++)
        free(tokens->items[i].text);
    free(tokens->items);
    *tokens = (struct sql_tokens){0};
}

const struct sql_token *sql_peek(const struct sql_tokens *tokens, size_t ahead)
{
    return &tokens->items[MIN(tokens->at + ahead, tokens->count - 1)];
}

const struct sql_token *sql_next(struct sql_tokens *tokens)
{
    const struct sql_token *token = sql_peek(tokens, 0);

    tokens->at += token->kind != SQL_END;
    return token;
}

static bool is_spelled(const struct sql_token *token, const char *text, size_t len)
{
    return (token->kind == SQL_WORD || token->kind == SQL_SYMBOL) &&
           strncasecmp(token->text, text, len) == 0 && token->text[len] == '\0';
}

bool sql_token_is(const struct sql_token *token, const char *text)
{
    return is_spelled(token, text, strlen(text));
}

bool sql_accept(struct sql_tokens *tokens, const char *words)
{
    size_t count = 0;

    while (*words) {
        size_t len = strcspn(words, " ");

        if (!is_spelled(sql_peek(tokens, count++), words, len))
            return false;
        words += len + (words[len] == ' ');
    }
    tokens->at += count;
    return true;
}

void sql_format_unexpected(const struct sql_tokens *tokens, const char *wanted, struct error *err)
{
    const struct sql_token *token = sql_peek(tokens, 0);
    struct buf found = {0};

    if (token->kind == SQL_END || token->kind == SQL_STRING)
        buf_append_text(&found, token->kind == SQL_END ? "the end" : "a string");
    else
        utf8_append_printable(&found, utf8_prefix(span_of_text(token->text), 64));
    if (sql_token_is(token, "\""))
        buf_append_text(&found, "; put text in 'single quotes' and names in `backquotes`");
    place_format_error(err, token->place, "expected %s, found %s", wanted, buf_text(&found));
    buf_free(&found);
}

bool sql_expect(struct sql_tokens *tokens, const char *words, struct error *err)
{
    return sql_accept(tokens, words) || sql_unexpected(tokens, words, err);
}

bool sql_expect_name(struct sql_tokens *tokens, const char **name, struct error *err)
{
    const struct sql_token *token = sql_peek(tokens, 0);

    if ((token->kind != SQL_WORD && token->kind != SQL_QUOTED_NAME) || !*token->text)
        return sql_unexpected(tokens, "a name", err);
    *name = sql_next(tokens)->text;
    return true;
}
