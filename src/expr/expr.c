#include "expr/expr.h"

#include "base/alloc.h"
#include "expr/function.h"
#include "expr/tree.h"

static void free_one(struct expr *expr)
{
    free(expr->text);
    free(expr->args);
    free(expr);
}

void expr_free(struct expr *expr)
{
    if (!expr)
        return;
    for (size_t i = 0; i < expr->arg_count; i++)
        expr_free(expr->args[i]);
    free_one(expr);
}

/* Stops at the first token that cannot continue the expression. */
static bool parse_one(struct sql_tokens *tokens, struct expr **expr, struct error *err)
{
    struct parser parser = {.tokens = tokens, .err = err, .first_token = tokens->at};

    *expr = parse_expression(&parser);
    if (*expr && sql_token_is(sql_peek(tokens, 0), "[")) {
        place_format_error(err, sql_peek(tokens, 0)->place,
                           "a subscript needs an ARRAY, MAP or VARIANT, and no column is one");
        *expr = NULL;
    }
    for (size_t i = 0; i < parser.made_count && !*expr; i++)
        free_one(parser.made[i]);
    free(parser.made);
    return *expr != NULL;
}

static bool expect_end(const struct sql_tokens *tokens, const char *wanted, struct error *err)
{
    return sql_peek(tokens, 0)->kind == SQL_END || sql_unexpected(tokens, wanted, err);
}

bool expr_parse(const char *text, struct text_place start, struct expr **expr, struct error *err)
{
    struct sql_tokens tokens = {0};

    *expr = NULL;

    bool ok = sql_tokens_read(&tokens, span_of_text(text), start, err) &&
              parse_one(&tokens, expr, err) && expect_end(&tokens, "an operator or the end", err);

    if (!ok) {
        expr_free(*expr);
        *expr = NULL;
    }
    sql_tokens_free(&tokens);
    return ok;
}

static bool accept_star(struct sql_tokens *tokens)
{
    size_t ahead = 0;

    while (sql_token_is(sql_peek(tokens, ahead + 1), "."))
        ahead += 2;
    if (!sql_token_is(sql_peek(tokens, ahead), "*") &&
        !sql_token_is(sql_peek(tokens, ahead), "\\*"))
        return false;
    tokens->at += ahead + 1;
    return true;
}

static bool parse_item(struct sql_tokens *tokens, struct expr_item *item, struct error *err)
{
    item->place = sql_peek(tokens, 0)->place;
    if (accept_star(tokens))
        return true;
    if (!parse_one(tokens, &item->expr, err))
        return false;

    const struct sql_token *next = sql_peek(tokens, 0);
    const char *name = expr_column(item->expr);
    bool has_alias = sql_accept(tokens, "AS") || next->kind == SQL_QUOTED_NAME ||
                     (next->kind == SQL_WORD && !sql_token_is(next, "FROM"));

    if (has_alias && !sql_expect_name(tokens, &name, err))
        return false;
    item->name = name ? xstrdup(name) : NULL;
    return true;
}

static bool parse_items(struct sql_tokens *tokens, struct expr_list *list, struct error *err)
{
    do {
        if (!parse_item(tokens, ARRAY_PUSH(list->items, list->count), err))
            return false;
    } while (sql_accept(tokens, ","));
    return true;
}

bool expr_list_parse(const char *text, struct text_place start, struct expr_list *list,
                     struct error *err)
{
    struct sql_tokens tokens = {0};
    bool ok = sql_tokens_read(&tokens, span_of_text(text), start, err) &&
              parse_items(&tokens, list, err) && expect_end(&tokens, "a comma or the end", err);

    sql_tokens_free(&tokens);
    return ok;
}

void expr_list_free(struct expr_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        expr_free(list->items[i].expr);
        free(list->items[i].name);
    }
    free(list->items);
    *list = (struct expr_list){0};
}

const char *expr_column(const struct expr *expr)
{
    return expr->kind == EXPR_COLUMN ? expr->text : NULL;
}

void expr_add_columns(const struct expr *expr, struct strings *names)
{
    if (expr->kind == EXPR_COLUMN)
        strings_add_once(names, expr->text);
    for (size_t i = 0; i < expr->arg_count; i++)
        expr_add_columns(expr->args[i], names);
}

const char *expr_volatile_function(const struct expr *expr)
{
    const char *name = NULL;

    if (expr->kind == EXPR_CALL && expr->function->is_volatile && expr->arg_count == 0)
        return expr->function->name;
    for (size_t i = 0; i < expr->arg_count && !name; i++)
        name = expr_volatile_function(expr->args[i]);
    return name;
}

const char *expr_percent_pattern(const struct expr *expr, struct text_place *place)
{
    const char *pattern = NULL;

    if (expr->kind == EXPR_CALL && strcmp(expr->function->name, "LIKE") == 0 &&
        expr->arg_count == 2 && expr->args[1]->kind == EXPR_STRING &&
        strchr(expr->args[1]->text, '%')) {
        *place = expr->place;
        return expr->args[1]->text;
    }
    for (size_t i = 0; i < expr->arg_count && !pattern; i++)
        pattern = expr_percent_pattern(expr->args[i], place);
    return pattern;
}
