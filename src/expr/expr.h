/* expr/expr.h - Flink's SQL expressions, parsed but not yet tied to a table.
 *
 * Parsing needs no schema, and already refuses unknown functions, aggregates and subqueries. A
 * parsed expression never changes, so threads may share it. Errors are as in expr/tokens.h.
 * share/doc/expressions.md describes the language.
 */
#ifndef CDCLAKE_EXPR_EXPR_H
#define CDCLAKE_EXPR_EXPR_H

#include "base/strings.h"
#include "expr/tokens.h"

#define EXPR_MAX_TOKENS 50000
#define EXPR_MAX_DEPTH 200

struct expr;

struct expr_item {
    struct expr *expr; /* NULL for *, \* and table.* */
    char *name;        /* The alias, else the name of a bare column, else NULL. */
    struct text_place place;
};

/* Starts as {0}. */
struct expr_list {
    struct expr_item *items;
    size_t count;
};

/* The whole text is one expression, such as a filter. */
MUST_CHECK bool expr_parse(const char *text, struct text_place start, struct expr **expr,
                           struct error *err);
void expr_free(struct expr *expr); /* Accepts NULL. */

/* The same for a projection: `*, a, b + 1 AS c, d e`. Free the list even after a failure. */
MUST_CHECK bool expr_list_parse(const char *text, struct text_place start, struct expr_list *list,
                                struct error *err);
void expr_list_free(struct expr_list *list);

/* The name of the column, if the expression is nothing more; else NULL. In `t.c` it is c. */
const char *expr_column(const struct expr *expr);
/* Adds the columns that it reads, metadata included, unless the list has them already. */
void expr_add_columns(const struct expr *expr, struct strings *names);
/* The first function in it that depends on more than the row, such as NOW or UUID; else NULL. */
const char *expr_volatile_function(const struct expr *expr);
/* The first constant pattern with a % in a LIKE that has no ESCAPE, and its place; else NULL. */
const char *expr_percent_pattern(const struct expr *expr, struct text_place *place);

#endif
