#include "mysql/clause.h"

#include <ctype.h>

#include "base/alloc.h"
#include "base/utf8.h"

char *clause_lower(char *text)
{
    for (char *at = text; *at; at++)
        *at = (char)tolower((uint8_t)*at);
    return text;
}

void clause_skip(struct lexer *lexer)
{
    ptrdiff_t depth = 0;

    do {
        depth += lexer_at(lexer, "(") - lexer_at(lexer, ")");
        lexer_advance(lexer);
    } while (depth > 0 && lexer->kind != TOKEN_END);
}

bool clause_at_item_end(const struct lexer *lexer)
{
    return lexer->kind == TOKEN_END || lexer_at(lexer, ",") || lexer_at(lexer, ")");
}

bool clause_take_names(struct lexer *lexer, struct strings *names)
{
    if (!lexer_accept(lexer, "("))
        return false;
    do {
        char *name = lexer_take_name(lexer);

        if (!name)
            return false;
        strings_adopt(names, name);
    } while (names->count < MAX_COLUMNS && lexer_accept(lexer, ","));
    return lexer_accept(lexer, ")");
}

static bool take_action(struct lexer *lexer, enum referential_action *action)
{
    if (lexer_accept(lexer, "CASCADE"))
        *action = ACTION_CASCADE;
    else if (lexer_accept(lexer, "SET NULL") || lexer_accept(lexer, "SET DEFAULT"))
        *action = ACTION_SET_NULL;
    else
        return lexer_accept(lexer, "NO ACTION") || lexer_accept(lexer, "RESTRICT");
    return true;
}

/* In a column's definition, ON UPDATE may also start another attribute. */
static bool take_rule(struct lexer *lexer, const char *words, enum referential_action *action)
{
    struct lexer ahead = *lexer;

    if (!lexer_accept(&ahead, words) || !take_action(&ahead, action))
        return false;
    *lexer = ahead;
    return true;
}

bool clause_take_reference(struct lexer *lexer, const char *database, struct foreign_key *key)
{
    if (!lexer_accept(lexer, "REFERENCES") ||
        !lexer_take_table_in(lexer, span_of_text(database), &key->parent_database,
                             &key->parent_table) ||
        (lexer_at(lexer, "(") && !clause_take_names(lexer, &key->parent_columns)))
        return false;
    if (lexer_accept(lexer, "MATCH"))
        lexer_advance(lexer);
    while (take_rule(lexer, "ON DELETE", &key->on_delete) ||
           take_rule(lexer, "ON UPDATE", &key->on_update))
        continue;
    return true;
}

static char *take_token(struct lexer *lexer)
{
    struct buf text = {0};
    char *name = lexer_take_name(lexer);

    if (name && utf8_is_valid(span_of_text(name)))
        return clause_lower(name);
    if (name) {
        buf_append_hex(&text, span_of_text(name));
        free(name);
        return buf_take_text(&text);
    }
    if (lexer->kind == TOKEN_STRING) {
        buf_append_byte(&text, '\'');
        buf_append_hex(&text, lexer->text);
    } else {
        buf_append(&text, lexer->text.data, lexer->text.len);
    }
    lexer_advance(lexer);
    return buf_take_text(&text);
}

/* Whether one pair of brackets holds all that comes before `end`. */
static bool is_wrapped(struct lexer lexer, const uint8_t *end)
{
    if (!lexer_at(&lexer, "("))
        return false;
    clause_skip(&lexer);
    return lexer.text.data == end;
}

/* The closing bracket of the opening one that the lexer is at. */
static const uint8_t *find_closing(struct lexer lexer)
{
    lexer_advance(&lexer);
    while (lexer.kind != TOKEN_END && !lexer_at(&lexer, ")"))
        clause_skip(&lexer);
    return lexer.text.data;
}

void clause_take_expression(struct lexer *lexer, struct strings *tokens)
{
    struct lexer inner = *lexer;

    if (!lexer_accept(&inner, "("))
        return;

    const uint8_t *end = find_closing(*lexer);

    /* MySQL prints a second pair around an operator. */
    if (is_wrapped(inner, end)) {
        end = find_closing(inner);
        lexer_advance(&inner);
    }
    while (inner.kind != TOKEN_END && inner.text.data != end)
        strings_adopt(tokens, take_token(&inner));
    clause_skip(lexer);
}
