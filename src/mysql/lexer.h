/* mysql/lexer.h - cuts SQL into tokens as the server does. Comments are dropped, but the code in a
 * versioned comment counts. Any bytes are accepted. */
#ifndef CDCLAKE_MYSQL_LEXER_H
#define CDCLAKE_MYSQL_LEXER_H

#include "mysql/event.h"

enum token_kind {
    TOKEN_END,
    TOKEN_WORD,
    TOKEN_QUOTED_NAME,
    TOKEN_STRING,
    TOKEN_SYMBOL,
};

struct lexer {
    const struct query *query; /* Borrowed. */
    size_t next;
    bool in_versioned_comment;
    enum token_kind kind; /* The current token, whose text has its quotes. */
    struct span text;
};

/* Moves to the first token. */
struct lexer lexer_start(const struct query *query);
void lexer_advance(struct lexer *lexer);
/* Whether the current token is this keyword, in any case, or this symbol. */
bool lexer_at(const struct lexer *lexer, const char *word);
/* Moves past the words, which blanks separate, if they all come next. */
bool lexer_accept(struct lexer *lexer, const char *words);
/* The same for the first of several choices that comes next. They end with NULL. */
bool lexer_accept_any(struct lexer *lexer, const char *const *choices);
#define LEXER_ACCEPT_ANY(lexer, ...)                                                               \
    lexer_accept_any(lexer, (const char *const[]){__VA_ARGS__, NULL})
/* Moves past the words wherever they come, or else to the end. */
bool lexer_skip_past(struct lexer *lexer, const char *words);
/* Moves past a name and gives it without quotes, or else gives NULL. The caller frees it. */
char *lexer_take_name(struct lexer *lexer);
/* Moves past `table` or `database`.`table`. The caller frees both. */
MUST_CHECK bool lexer_take_table(struct lexer *lexer, char **database, char **table);
/* The same with another default database than the session's. */
MUST_CHECK bool lexer_take_table_in(struct lexer *lexer, struct span fallback, char **database,
                                    char **table);

#endif
