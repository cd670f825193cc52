/* Operators, from the loosest to the tightest. */
#include "base/alloc.h"
#include "expr/function.h"
#include "expr/tree.h"

static struct text_place here(const struct parser *parser)
{
    return sql_peek(parser->tokens, 0)->place;
}

static struct expr *refuse_depth(struct parser *parser)
{
    place_format_error(parser->err, here(parser),
                       "the expression is nested more than %d deep; simplify it", EXPR_MAX_DEPTH);
    return NULL;
}

struct expr *parser_new(struct parser *parser, enum expr_kind kind, struct text_place place)
{
    struct expr *expr = xmalloc(sizeof *expr);

    *expr = (struct expr){.kind = kind, .place = place};
    return *ARRAY_PUSH(parser->made, parser->made_count) = expr;
}

struct expr *parser_call(struct parser *parser, const char *name, struct text_place place)
{
    struct expr *call = parser_new(parser, EXPR_CALL, place);

    call->function = function_find(name);
    return call;
}

struct expr *parser_add(struct parser *parser, struct expr *call, struct expr *arg)
{
    if (!call || !arg)
        return NULL;
    *ARRAY_PUSH(call->args, call->arg_count) = arg;
    call->depth = MAX(call->depth, arg->depth + 1);
    return call->depth > EXPR_MAX_DEPTH ? refuse_depth(parser) : call;
}

struct expr *parser_expect(struct parser *parser, struct expr *expr, const char *words)
{
    return expr && sql_expect(parser->tokens, words, parser->err) ? expr : NULL;
}

static struct expr *wrap(struct parser *parser, const char *name, struct text_place place,
                         struct expr *arg)
{
    return arg ? parser_add(parser, parser_call(parser, name, place), arg) : NULL;
}

static struct expr *descend(struct parser *parser, struct expr *(*parse)(struct parser *))
{
    if (parser->depth > EXPR_MAX_DEPTH)
        return refuse_depth(parser);
    parser->depth++;

    struct expr *expr = parse(parser);

    parser->depth--;
    return expr;
}

static struct expr *add_next(struct parser *parser, struct expr *call,
                             struct expr *(*parse)(struct parser *))
{
    return call ? parser_add(parser, call, parse(parser)) : NULL;
}

/* The first of the names that comes next, or NULL. */
static const char *accept_any(struct parser *parser, const char *const *names)
{
    while (*names && !sql_accept(parser->tokens, *names))
        names++;
    return *names;
}

static struct expr *parse_signed(struct parser *parser)
{
    struct text_place place = here(parser);

    if (parser->tokens->at - parser->first_token > EXPR_MAX_TOKENS) {
        place_format_error(parser->err, place, "the expression has more than %d tokens; shorten it",
                           EXPR_MAX_TOKENS);
        return NULL;
    }
    if (sql_accept(parser->tokens, "+"))
        return descend(parser, parse_signed);
    if (!sql_accept(parser->tokens, "-"))
        return parse_primary(parser);
    if (sql_peek(parser->tokens, 0)->kind != SQL_NUMBER)
        return wrap(parser, "unary -", place, descend(parser, parse_signed));

    /* The sign belongs to the literal, so that -2147483648 is an INT. */
    struct expr *number = parser_new(parser, EXPR_NUMBER, place);

    number->text = xasprintf("-%s", sql_next(parser->tokens)->text);
    return number;
}

static struct expr *parse_product(struct parser *parser)
{
    static const char *const names[] = {"*", "/", "%", "||", NULL};
    struct expr *left = parse_signed(parser);

    while (left) {
        struct text_place place = here(parser);
        const char *name = accept_any(parser, names);

        if (!name)
            break;
        left = add_next(parser, wrap(parser, name, place, left), parse_signed);
    }
    return left;
}

static struct expr *parse_terms(struct parser *parser)
{
    static const char *const names[] = {"+", "-", NULL};
    struct expr *left = parse_product(parser);

    while (left) {
        struct text_place place = here(parser);
        const char *name = accept_any(parser, names);

        if (!name)
            break;
        if (sql_peek(parser->tokens, 1)->kind == SQL_STRING &&
            sql_accept(parser->tokens, "INTERVAL"))
            left = parse_interval(parser, left, *name == '-');
        else
            left = add_next(parser, wrap(parser, name, place, left), parse_product);
    }
    return left;
}

struct expr *parse_sum(struct parser *parser)
{
    return descend(parser, parse_terms);
}

struct expr *parse_arguments(struct parser *parser, struct expr *call)
{
    do
        call = add_next(parser, call, parse_expression);
    while (call && sql_accept(parser->tokens, ","));
    return call;
}

/* What follows IS [NOT]. */
static struct expr *parse_test(struct parser *parser, struct expr *left, struct text_place place)
{
    if (sql_accept(parser->tokens, "NULL") || sql_accept(parser->tokens, "UNKNOWN"))
        return wrap(parser, "IS NULL", place, left);
    if (sql_accept(parser->tokens, "TRUE"))
        return wrap(parser, "IS TRUE", place, left);
    if (sql_accept(parser->tokens, "FALSE"))
        return wrap(parser, "IS FALSE", place, left);
    if (sql_accept(parser->tokens, "DISTINCT FROM"))
        return add_next(parser, wrap(parser, "IS DISTINCT FROM", place, left), parse_terms);
    sql_format_unexpected(parser->tokens, "NULL, TRUE, FALSE or DISTINCT FROM", parser->err);
    return NULL;
}

/* What follows the word BETWEEN, IN or LIKE. */
static struct expr *parse_match(struct parser *parser, const char *name, struct expr *call)
{
    if (strcmp(name, "IN") == 0)
        return parser_expect(parser, parse_arguments(parser, parser_expect(parser, call, "(")),
                             ")");
    call = add_next(parser, call, parse_terms);
    if (strcmp(name, "BETWEEN") == 0)
        return add_next(parser, parser_expect(parser, call, "AND"), parse_terms);
    return call && sql_accept(parser->tokens, "ESCAPE") ? add_next(parser, call, parse_terms)
                                                        : call;
}

static struct expr *parse_comparison(struct parser *parser)
{
    static const char *const orders[] = {"=", "<>", "!=", "<", "<=", ">", ">=", NULL};
    static const char *const matches[] = {"BETWEEN", "IN", "LIKE", NULL};
    struct expr *left = parse_terms(parser);

    while (left) {
        struct text_place place = here(parser);
        const char *name = accept_any(parser, orders);

        if (name) {
            left = add_next(parser, wrap(parser, name, place, left), parse_terms);
            continue;
        }

        bool is_test = sql_accept(parser->tokens, "IS");
        bool is_negated = sql_accept(parser->tokens, "NOT");

        if (is_test) {
            left = parse_test(parser, left, place);
        } else if ((name = accept_any(parser, matches))) {
            left = parse_match(parser, name, wrap(parser, name, place, left));
        } else if (is_negated) {
            sql_format_unexpected(parser->tokens, "BETWEEN, IN or LIKE", parser->err);
            return NULL;
        } else {
            break;
        }
        if (is_negated)
            left = wrap(parser, "NOT", place, left);
    }
    return left;
}

static struct expr *parse_negation(struct parser *parser)
{
    struct text_place place = here(parser);

    if (sql_accept(parser->tokens, "NOT"))
        return wrap(parser, "NOT", place, descend(parser, parse_negation));
    return parse_comparison(parser);
}

/* One call for the whole chain, so that a long one is not deep. */
static struct expr *parse_chain(struct parser *parser, const char *word,
                                struct expr *(*parse)(struct parser *))
{
    struct expr *chain = parse(parser);

    if (sql_token_is(sql_peek(parser->tokens, 0), word))
        chain = wrap(parser, word, here(parser), chain);
    while (chain && sql_accept(parser->tokens, word))
        chain = add_next(parser, chain, parse);
    return chain;
}

static struct expr *parse_and(struct parser *parser)
{
    return parse_chain(parser, "AND", parse_negation);
}

static struct expr *parse_or(struct parser *parser)
{
    return parse_chain(parser, "OR", parse_and);
}

struct expr *parse_expression(struct parser *parser)
{
    return descend(parser, parse_or);
}
