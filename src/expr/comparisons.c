/* Comparisons. In a transform they are never NULL: with a NULL, only <> is true. */
#include <math.h>
#include <stdlib.h>

#include "expr/casts.h"
#include "expr/function.h"
#include "expr/wide.h"

enum {
    IF_LESS = 1,
    IF_EQUAL = 2,
    IF_GREATER = 4
};

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static ALWAYS_INLINE int order_of(enum family family, const union value *a, const union value *b)
{
    if (family_is_bytes(family))
        return span_compare(a->text, b->text);
    if (family == FAMILY_DECIMAL)
        return ORDER(a->unscaled, b->unscaled);
    if (family != FAMILY_REAL)
        return ORDER(a->whole, b->whole);
    return isnan(a->real) || isnan(b->real) ? !!isnan(a->real) - !!isnan(b->real)
                                            : ORDER(a->real, b->real);
}

static bool holds(const struct node *node, int order)
{
    return node->variant & (order < 0 ? IF_LESS : order > 0 ? IF_GREATER : IF_EQUAL);
}

static enum state compare(struct node *node, size_t row, union value *out)
{
    out->whole = holds(
        node, order_of(node->args[0]->family, node_arg(node, 0, row), node_arg(node, 1, row)));
    return HAS_VALUE;
}
KERNEL(compare)

/* Decimals of different scales may have no type in common. */
static enum state compare_scaled(struct node *node, size_t row, union value *out)
{
    int shift = node->args[1]->type.type.scale - node->args[0]->type.type.scale;
    struct wide gap = wide_add(
        wide_shift(wide_of(node_arg(node, 0, row)->unscaled), MAX(shift, 0), ROUND_DOWN),
        wide_shift(wide_of(-node_arg(node, 1, row)->unscaled), MAX(-shift, 0), ROUND_DOWN));

    out->whole = holds(node, gap.high == 0 && gap.low == 0 ? 0 : gap.is_negative ? -1 : 1);
    return HAS_VALUE;
}
KERNEL(compare_scaled)

/* A string that meets a value of another type is read as one. */
static bool find_common(struct node *node, struct field *common)
{
    const struct node *other = NULL;

    for (size_t i = 0; i < node->arg_count; i++) {
        if (!family_is_bytes(node->args[i]->family))
            other = node->args[i];
    }
    for (size_t i = 0; i < node->arg_count && other; i++) {
        struct field type = other->type;

        if (other->family == FAMILY_WHOLE)
            type = plain_type(TYPE_LONG);
        if (type.detail.has_precision)
            type.detail.precision =
                other->family == FAMILY_TIME ? MILLIS_PRECISION : MICROS_PRECISION;
        if (node->args[i]->family == FAMILY_STRING)
            node->args[i] =
                node_cast(node->args[i], type, node->in_transform ? CAST_TRANSFORM : CAST_SQL);
    }
    return common_type(node->args, node->arg_count, common);
}

static struct node *settle_null(struct node *node, bool is_true)
{
    if (!node->in_transform || !node->type.nullable)
        return node;
    if (is_true)
        return function_apply(node, "NOT", function_apply(node, "IS FALSE", node, NULL), NULL);
    return function_apply(node, "IS TRUE", node, NULL);
}

static struct node *bind_comparison(struct node *node)
{
    struct field common;

    if (!find_common(node, &common))
        return node_refuse(node);

    bool keeps_scales =
        common.type.precision == DECIMAL_MAX_PRECISION &&
        common.type.scale < MAX(node->args[0]->type.type.scale, node->args[1]->type.type.scale);

    for (size_t i = 0; i < node->arg_count; i++)
        node->args[i] =
            node_widen(node->args[i], keeps_scales ? as_decimal(&node->args[i]->type) : common);
    node_finish(node, plain_type(TYPE_BOOLEAN), keeps_scales ? compare_scaled_rows : compare_rows);
    return settle_null(node, node->variant == (IF_LESS | IF_GREATER));
}

static struct node *bind_between(struct node *node)
{
    struct node *above = function_apply(node, ">=", node->args[0], node->args[1]);
    struct node *below = above ? function_apply(node, "<=", node->args[0], node->args[2]) : NULL;

    return below ? function_apply(node, "AND", above, below) : NULL;
}

static int order_constants(const void *a, const void *b)
{
    const struct node *first = *(struct node *const *)a, *second = *(struct node *const *)b;

    return order_of(first->family, first->values, second->values);
}

static enum state is_listed(struct node *node, size_t row, union value *out)
{
    size_t low = 1, high = node->arg_count;
    int order = 1;

    if (node_arg_state(node, 0, row) != HAS_VALUE)
        return node_arg_state(node, 0, row);
    while (low < high && order != 0) {
        size_t middle = (low + high) / 2;

        order = order_of(node->args[0]->family, node_arg(node, 0, row), node->args[middle]->values);
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    out->whole = order == 0;
    return HAS_VALUE;
}
KERNEL(is_listed)

static struct node *bind_any_equal(struct node *node)
{
    struct node *any = node_beside(node, NULL, NULL);

    for (size_t i = 1; i < node->arg_count; i++) {
        struct node *equal = function_apply(node, "=", node->args[0], node->args[i]);

        if (!equal)
            return NULL;
        node_add_arg(any, equal);
    }
    return function_bind(function_find("OR"), any);
}

static struct node *bind_in(struct node *node)
{
    struct field common, type = plain_type(TYPE_BOOLEAN);
    bool can_sort = find_common(node, &common) && common.type.precision < DECIMAL_MAX_PRECISION;

    for (size_t i = 1; i < node->arg_count && can_sort; i++)
        can_sort = node->args[i]->is_constant && node->args[i]->states[0] == HAS_VALUE;
    if (!can_sort)
        return bind_any_equal(node);
    for (size_t i = 0; i < node->arg_count; i++)
        node->args[i] = node_widen(node->args[i], common);
    qsort(node->args + 1, node->arg_count - 1, sizeof *node->args, order_constants);
    node->sees_nulls = true;
    type.nullable = node->args[0]->type.nullable;
    return settle_null(node_finish(node, type, is_listed_rows), false);
}

static struct node *bind_distinct(struct node *node)
{
    struct node *equal = function_apply(node, "=", node->args[0], node->args[1]);

    if (!equal)
        return NULL;

    struct node *both_null =
        function_apply(node, "AND", function_apply(node, "IS NULL", node->args[0], NULL),
                       function_apply(node, "IS NULL", node->args[1], NULL));
    struct node *same =
        function_apply(node, "OR", function_apply(node, "IS TRUE", equal, NULL), both_null);

    return function_apply(node, "NOT", same, NULL);
}

#define COMPARISON .takes = "??", .bind = bind_comparison, .syntax = SYNTAX_OPERATOR

const struct function comparison_functions[] = {
    {"=", COMPARISON, .variant = IF_EQUAL},
    {"<>", COMPARISON, .variant = IF_LESS | IF_GREATER},
    {"!=", COMPARISON, .variant = IF_LESS | IF_GREATER},
    {"<", COMPARISON, .variant = IF_LESS},
    {"<=", COMPARISON, .variant = IF_LESS | IF_EQUAL},
    {">", COMPARISON, .variant = IF_GREATER},
    {">=", COMPARISON, .variant = IF_GREATER | IF_EQUAL},
    {"BETWEEN", "???", .bind = bind_between, .syntax = SYNTAX_OPERATOR},
    {"IN", "??*", .bind = bind_in, .syntax = SYNTAX_OPERATOR},
    {"IS DISTINCT FROM", "??", .bind = bind_distinct, .syntax = SYNTAX_OPERATOR},
    {0},
};
