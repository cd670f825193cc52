/* Three-valued logic, and the functions that choose one of their arguments. */
#include "expr/casts.h"
#include "expr/function.h"

/* The variant is the value that decides the chain: false for AND, true for OR. */
static enum state chain(struct node *node, size_t row, union value *out)
{
    enum state worst = HAS_VALUE;

    out->whole = node->variant;
    for (size_t i = 0; i < node->arg_count; i++) {
        enum state state = node_arg_state(node, i, row);

        if (state == HAS_VALUE && node_arg(node, i, row)->whole == node->variant)
            return HAS_VALUE;
        worst = MAX(worst, state);
    }
    out->whole = !node->variant;
    return worst;
}
KERNEL(chain)

static struct node *bind_chain(struct node *node)
{
    struct field type = plain_type(TYPE_BOOLEAN);

    for (size_t i = 0; i < node->arg_count; i++)
        type.nullable |= node->args[i]->type.nullable;
    node->sees_nulls = true;
    return node_finish(node, type, chain_rows);
}

static enum state negate(struct node *node, size_t row, union value *out)
{
    out->whole = !node_arg(node, 0, row)->whole;
    return HAS_VALUE;
}
KERNEL(negate)

enum {
    WANTS_FALSE,
    WANTS_TRUE,
    WANTS_NULL
};

static enum state test(struct node *node, size_t row, union value *out)
{
    enum state state = node_arg_state(node, 0, row);

    out->whole = node->variant == WANTS_NULL
                     ? state == IS_NULL
                     : state == HAS_VALUE && node_arg(node, 0, row)->whole == node->variant;
    return state == IS_NULL ? HAS_VALUE : state;
}
KERNEL(test)

static struct node *bind_test(struct node *node)
{
    node->sees_nulls = true;
    return node_finish(node, plain_type(TYPE_BOOLEAN), test_rows);
}

static enum state take(const struct node *node, size_t arg, size_t row, union value *out)
{
    *out = *node_arg(node, arg, row);
    return node_arg_state(node, arg, row);
}

/* The arguments are conditions and their results in turn, and then the result of ELSE. */
static enum state choose(struct node *node, size_t row, union value *out)
{
    for (size_t i = 0; i + 1 < node->arg_count; i += 2) {
        enum state state = node_arg_state(node, i, row);

        if (state > IS_NULL)
            return state;
        if (state == HAS_VALUE && node_arg(node, i, row)->whole)
            return take(node, i + 1, row, out);
    }
    return take(node, node->arg_count - 1, row, out);
}
KERNEL(choose)

/* In a transform, a string among the results makes strings of the others. */
static bool unite_results(struct node *results, struct field *type)
{
    bool has_string = false;

    for (size_t i = 0; i < results->arg_count; i++)
        has_string |= results->args[i]->family == FAMILY_STRING && !results->args[i]->is_untyped;
    for (size_t i = 0; i < results->arg_count && has_string; i++)
        results->args[i] = node_coerce_to_string(results->args[i]);
    return common_type(results->args, results->arg_count, type);
}

static bool is_result(const struct node *node, size_t arg)
{
    return arg % 2 == 1 || arg + 1 == node->arg_count;
}

static struct node *bind_case(struct node *node)
{
    struct node *results = node_beside(node, NULL, NULL);
    struct field type;

    for (size_t i = 0; i < node->arg_count; i++) {
        if (is_result(node, i))
            node_add_arg(results, node->args[i]);
        else if (node->args[i]->family != FAMILY_BOOLEAN && !node->args[i]->is_untyped)
            return node_error(node, "needs a BOOLEAN condition; compare it with a value");
    }
    if (!unite_results(results, &type))
        return node_refuse(results);
    for (size_t i = 0; i < node->arg_count; i++) {
        if (is_result(node, i)) {
            node->args[i] = node_widen(results->args[i / 2], type);
            type.nullable |= node->args[i]->type.nullable;
        }
    }
    node->sees_nulls = true;
    return node_finish(node, type, choose_rows);
}

static struct node *bind_simple_case(struct node *node)
{
    node->name = "CASE";

    struct node *searched = node_beside(node, NULL, NULL);

    for (size_t i = 1; i < node->arg_count; i++) {
        struct node *arg = node->args[i];

        if (i % 2 == 1 && i + 1 < node->arg_count &&
            !(arg = function_apply(node, "=", node->args[0], arg)))
            return NULL;
        node_add_arg(searched, arg);
    }
    return bind_case(searched);
}

static struct node *bind_null_if(struct node *node)
{
    struct node *equal = function_apply(node, "=", node->args[0], node->args[1]);

    if (!equal)
        return NULL;

    struct node *null = node_constant(node_beside(node, NULL, NULL), node->args[0]->type, NULL);
    struct node *choice = node_beside(node, equal, null);

    node_add_arg(choice, node->args[0]);
    return bind_case(choice);
}

static enum state coalesce(struct node *node, size_t row, union value *out)
{
    size_t arg = 0;

    while (arg + 1 < node->arg_count && node_arg_state(node, arg, row) == IS_NULL)
        arg++;
    return take(node, arg, row, out);
}
KERNEL(coalesce)

static struct node *bind_coalesce(struct node *node)
{
    struct field type;

    if (!unite_results(node, &type))
        return node_refuse(node);
    type.nullable = true;
    for (size_t i = 0; i < node->arg_count; i++) {
        node->args[i] = node_widen(node->args[i], type);
        type.nullable &= node->args[i]->type.nullable;
    }
    node->sees_nulls = true;
    return node_finish(node, type, coalesce_rows);
}

const struct function logic_functions[] = {
    {"AND", "b*", .bind = bind_chain, .variant = false, .syntax = SYNTAX_OPERATOR},
    {"OR", "b*", .bind = bind_chain, .variant = true, .syntax = SYNTAX_OPERATOR},
    {"NOT", "b", .run = negate_rows, .gives = TYPE_BOOLEAN, .syntax = SYNTAX_OPERATOR},
    {"IS NULL", "?", .bind = bind_test, .variant = WANTS_NULL, .syntax = SYNTAX_OPERATOR},
    {"IS TRUE", "b", .bind = bind_test, .variant = WANTS_TRUE, .syntax = SYNTAX_OPERATOR},
    {"IS FALSE", "b", .bind = bind_test, .variant = WANTS_FALSE, .syntax = SYNTAX_OPERATOR},
    {"CASE", "?*", .bind = bind_case, .syntax = SYNTAX_OPERATOR},
    {"simple CASE", "?*", .bind = bind_simple_case, .syntax = SYNTAX_OPERATOR},
    {"IF", "b??", .bind = bind_case},
    {"NULLIF", "??", .bind = bind_null_if},
    {"COALESCE", "?*", .bind = bind_coalesce},
    {"IFNULL", "??", .bind = bind_coalesce},
    {0},
};
