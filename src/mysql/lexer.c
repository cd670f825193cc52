#include "mysql/lexer.h"

#include <ctype.h>

#include "base/alloc.h"

/* Zero past the end. */
static uint8_t peek(const struct lexer *lexer, size_t ahead)
{
    struct span text = lexer->query->text;

    return lexer->next + ahead < text.len ? text.data[lexer->next + ahead] : 0;
}

static bool at_end(const struct lexer *lexer)
{
    return lexer->next >= lexer->query->text.len;
}

static void skip_past(struct lexer *lexer, const char *ending)
{
    struct span text = lexer->query->text;
    const uint8_t *found =
        memmem(text.data + lexer->next, text.len - lexer->next, ending, strlen(ending));

    lexer->next = found ? (size_t)(found - text.data) + strlen(ending) : text.len;
}

static void skip_block_comment_start(struct lexer *lexer)
{
    bool is_for_mariadb = peek(lexer, 2) == 'M' && peek(lexer, 3) == '!';
    size_t mark =
        is_for_mariadb && !lexer->query->skips_mariadb_comments ? 2 : peek(lexer, 2) == '!';
    size_t digits = 0;

    lexer->next += 2 + mark;
    if (mark == 0) {
        skip_past(lexer, "*/");
        return;
    }
    /* The server disarms comments meant for a later version before it logs a statement. */
    lexer->in_versioned_comment = true;
    while (digits < 6 && isdigit(peek(lexer, digits)))
        digits++;
    lexer->next += digits >= 5 ? digits : 0;
}

static void skip_blanks_and_comments(struct lexer *lexer)
{
    while (!at_end(lexer)) {
        uint8_t first = peek(lexer, 0);
        uint8_t second = peek(lexer, 1);

        if (first <= ' ') {
            lexer->next++;
        } else if (first == '#' || (first == '-' && second == '-' && peek(lexer, 2) <= ' ')) {
            skip_past(lexer, "\n");
        } else if (first == '/' && second == '*') {
            skip_block_comment_start(lexer);
        } else if (first == '*' && second == '/' && lexer->in_versioned_comment) {
            lexer->in_versioned_comment = false;
            lexer->next += 2;
        } else {
            return;
        }
    }
}

static void skip_quoted(struct lexer *lexer, bool has_escapes)
{
    uint8_t quote = peek(lexer, 0) == '[' ? ']' : peek(lexer, 0);

    for (lexer->next++; !at_end(lexer); lexer->next++) {
        uint8_t byte = peek(lexer, 0);

        if ((byte == '\\' && has_escapes) || (byte == quote && peek(lexer, 1) == quote))
            lexer->next++;
        else if (byte == quote)
            break;
    }
    lexer->next = MIN(lexer->next + 1, lexer->query->text.len);
}

static bool is_word_byte(uint8_t byte)
{
    return isalnum(byte) || byte == '_' || byte == '$' || byte >= 0x80;
}

void lexer_advance(struct lexer *lexer)
{
    skip_blanks_and_comments(lexer);

    size_t start = lexer->next;
    uint8_t first = peek(lexer, 0);

    if (at_end(lexer)) {
        lexer->kind = TOKEN_END;
        lexer->text = (struct span){0};
        return;
    }
    if (first == '`' || (first == '"' && lexer->query->ansi_quotes) ||
        (first == '[' && lexer->query->bracket_quotes)) {
        lexer->kind = TOKEN_QUOTED_NAME;
        skip_quoted(lexer, false);
    } else if (first == '\'' || first == '"') {
        lexer->kind = TOKEN_STRING;
        skip_quoted(lexer, !lexer->query->no_backslash_escapes);
    } else if (is_word_byte(first)) {
        lexer->kind = TOKEN_WORD;
        while (is_word_byte(peek(lexer, 0)))
            lexer->next++;
    } else {
        lexer->kind = TOKEN_SYMBOL;
        lexer->next++;
    }
    lexer->text = (struct span){lexer->query->text.data + start, lexer->next - start};
}

struct lexer lexer_start(const struct query *query)
{
    struct lexer lexer = {.query = query};

    lexer_advance(&lexer);
    return lexer;
}

static bool token_is(const struct lexer *lexer, const char *word, size_t len)
{
    return (lexer->kind == TOKEN_WORD || lexer->kind == TOKEN_SYMBOL) && lexer->text.len == len &&
           strncasecmp((const char *)lexer->text.data, word, len) == 0;
}

bool lexer_at(const struct lexer *lexer, const char *word)
{
    return token_is(lexer, word, strlen(word));
}

bool lexer_accept(struct lexer *lexer, const char *words)
{
    struct lexer ahead = *lexer;

    while (*words) {
        size_t len = strcspn(words, " ");

        if (!token_is(&ahead, words, len))
            return false;
        lexer_advance(&ahead);
        words += len + (words[len] == ' ');
    }
    *lexer = ahead;
    return true;
}

bool lexer_accept_any(struct lexer *lexer, const char *const *choices)
{
    while (*choices && !lexer_accept(lexer, *choices))
        choices++;
    return *choices;
}

bool lexer_skip_past(struct lexer *lexer, const char *words)
{
    for (; lexer->kind != TOKEN_END; lexer_advance(lexer)) {
        if (lexer_accept(lexer, words))
            return true;
    }
    return false;
}

char *lexer_take_name(struct lexer *lexer)
{
    struct span text = lexer->text;
    struct buf name = {0};

    if (lexer->kind == TOKEN_WORD) {
        buf_append(&name, text.data, text.len);
    } else if (lexer->kind == TOKEN_QUOTED_NAME) {
        for (size_t i = 1; i + 1 < text.len; i += 1 + (text.data[i] == text.data[text.len - 1]))
            buf_append_byte(&name, text.data[i]);
    } else {
        return NULL;
    }
    lexer_advance(lexer);
    return buf_take_text(&name);
}

bool lexer_take_table(struct lexer *lexer, char **database, char **table)
{
    return lexer_take_table_in(lexer, lexer->query->database, database, table);
}

bool lexer_take_table_in(struct lexer *lexer, struct span fallback, char **database, char **table)
{
    char *first = lexer_take_name(lexer);
    bool qualified = lexer_accept(lexer, ".");

    /* Old servers take ".table" too. */
    *table = qualified ? lexer_take_name(lexer) : first;
    *database = qualified && first
                    ? first
                    : xstrndup(fallback.len ? (const char *)fallback.data : "", fallback.len);
    if (*table)
        return true;
    free(*database);
    *database = NULL;
    return false;
}
