/* expr/tokens.h - Flink SQL text as tokens, and a cursor that parsers move over them.
 *
 * Comments, hints, white space and a byte order mark are dropped. Every error is an ERROR_CONFIG
 * that starts with "line L, column C: ".
 */
#ifndef CDCLAKE_EXPR_TOKENS_H
#define CDCLAKE_EXPR_TOKENS_H

#include "base/buf.h"
#include "base/error.h"

/* Both count from 1; a column is a character. */
struct text_place {
    unsigned line;
    unsigned column;
};

#define FIRST_PLACE ((struct text_place){1, 1})

enum sql_token_kind {
    SQL_END,
    SQL_WORD,        /* A keyword or a bare name, as it was written. */
    SQL_QUOTED_NAME, /* `name` */
    SQL_STRING,      /* 'text' */
    SQL_NUMBER,      /* Without a sign. */
    SQL_SYMBOL,      /* <>, !=, <=, >=, ||, \* or any other single character. */
};

struct sql_token {
    enum sql_token_kind kind;
    char *text; /* Without quotes, and with doubled quotes made single. Empty at the end. */
    struct text_place place;
    size_t start; /* The bytes of the source that it covers, quotes included. */
    size_t end;
};

/* Starts as {0}. The last item is the only SQL_END, and the cursor never passes it. */
struct sql_tokens {
    struct sql_token *items;
    size_t count;
    size_t at;
};

/* `start` is where the text begins in its file. Free the tokens even after a failure. */
MUST_CHECK bool sql_tokens_read(struct sql_tokens *tokens, struct span text,
                                struct text_place start, struct error *err);
void sql_tokens_free(struct sql_tokens *tokens);

/* The token that lies `ahead` past the cursor. */
const struct sql_token *sql_peek(const struct sql_tokens *tokens, size_t ahead);
/* Gives the token at the cursor, and moves on. */
const struct sql_token *sql_next(struct sql_tokens *tokens);
/* Whether it is this symbol, or this word in any letter case. */
bool sql_token_is(const struct sql_token *token, const char *text);
/* Moves past words and symbols such as "IF NOT EXISTS" or "(", if all of them come next. */
bool sql_accept(struct sql_tokens *tokens, const char *words);
MUST_CHECK bool sql_expect(struct sql_tokens *tokens, const char *words, struct error *err);
/* A bare or backquoted name, borrowed from the tokens. */
MUST_CHECK bool sql_expect_name(struct sql_tokens *tokens, const char **name, struct error *err);

void place_format_error(struct error *err, struct text_place place, const char *format, ...)
    PRINTF_LIKE(3, 4);
/* "expected WANTED, found ..." at the cursor. It never shows a string, which may be a password. */
void sql_format_unexpected(const struct sql_tokens *tokens, const char *wanted, struct error *err);

/* Both give false. */
#define place_error(...) (place_format_error(__VA_ARGS__), error_result())
#define sql_unexpected(...) (sql_format_unexpected(__VA_ARGS__), error_result())

#endif
