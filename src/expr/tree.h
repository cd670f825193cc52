/* expr/tree.h - what the parser makes. Operators and special forms are calls like any other. */
#ifndef CDCLAKE_EXPR_TREE_H
#define CDCLAKE_EXPR_TREE_H

#include "expr/expr.h"
#include "row/schema.h"

enum expr_kind {
    EXPR_COLUMN,
    EXPR_STRING,
    EXPR_NUMBER,
    EXPR_TYPED_TEXT,
    EXPR_NULL,
    EXPR_CALL
};

struct expr {
    enum expr_kind kind;
    struct text_place place;
    char *text;        /* Of a column or a literal. */
    struct field type; /* Of a cast, or of a literal such as DATE '2024-01-31'. */
    const struct function *function;
    int keyword; /* The time unit, or the side that TRIM trims. */
    struct expr **args;
    size_t arg_count;
    unsigned depth;
};

struct parser {
    struct sql_tokens *tokens;
    struct error *err;
    size_t first_token;
    unsigned depth;
    struct expr **made; /* Everything so far, to free after a failure. */
    size_t made_count;
};

/* All that give an expression give NULL after an error, and pass on a NULL that they are given. */
struct expr *parser_new(struct parser *parser, enum expr_kind kind, struct text_place place);
struct expr *parser_call(struct parser *parser, const char *name, struct text_place place);
/* Gives the call. */
struct expr *parser_add(struct parser *parser, struct expr *call, struct expr *arg);
/* Gives `expr` if the words come next. */
struct expr *parser_expect(struct parser *parser, struct expr *expr, const char *words);
struct expr *parse_expression(struct parser *parser);
/* An expression with no comparison or logic at its top. */
struct expr *parse_sum(struct parser *parser);
/* A literal, a column, a call, a CASE, or an expression in parentheses. */
struct expr *parse_primary(struct parser *parser);
/* Adds "a, b, c" to the call. */
struct expr *parse_arguments(struct parser *parser, struct expr *call);
/* Reads "'3' DAY" after INTERVAL, and gives the call that adds it to `moment` or takes it away. */
struct expr *parse_interval(struct parser *parser, struct expr *moment, bool subtracts);

#endif
