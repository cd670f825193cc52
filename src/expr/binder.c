#include "expr/binder.h"

#include <math.h>
#include <stdlib.h>

#include "base/utf8.h"
#include "expr/casts.h"
#include "expr/function.h"
#include "expr/tree.h"
#include "row/value_text.h"

/* The variant is the column's index, and the keyword whether it is metadata. */
static void load_rows(struct node *node, size_t count)
{
    struct expr_input input = node->owner->input;
    const struct column column =
        (node->keyword ? input.metadata : input.columns)->columns[node->variant];
    size_t first = node->owner->first_row;
    union value *restrict values = node->values;

    if (column.nulls)
        memcpy(node->states, column.nulls + first, count);
    if (family_is_bytes(node->family)) {
        for (size_t row = 0; row < count; row++)
            values[row].text =
                column.bytes.data ? column_span(&column, first + row) : span_of_text("");
    } else if (node->family == FAMILY_REAL) {
        for (size_t row = 0; row < count; row++)
            values[row].real = column_real(&column, first + row);
    } else {
        /* The low half of `unscaled` is `whole`. */
        for (size_t row = 0; row < count; row++)
            values[row].unscaled = column_integer(&column, first + row);
    }
}

struct node *bind_column(struct node *node, const struct schema *schema, size_t index,
                         bool is_metadata)
{
    node->variant = (int)index;
    node->keyword = is_metadata;
    node->is_volatile = true;
    return node_finish(node, schema->fields[index], load_rows);
}

static struct node *bind_string(struct node *node, const char *text)
{
    return node_constant(node, plain_type(TYPE_STRING), &(union value){.text = span_of_text(text)});
}

static struct node *refuse_column(const struct node *node, const struct schema *schema,
                                  const char *name)
{
    struct buf message = {0};
    const char *nearest = NULL;
    size_t least = SIZE_MAX;

    utf8_append_printable(&message, utf8_prefix(span_of_text(name), 64));
    for (size_t i = 0; i < schema->field_count; i++) {
        size_t distance = text_distance(buf_text(&message), schema->fields[i].name);

        if (distance < least) {
            least = distance;
            nearest = schema->fields[i].name;
        }
    }
    if (nearest) {
        buf_append_text(&message,
                        least == 0 ? "; letter case counts, so write " : "; the nearest is ");
        utf8_append_printable(&message, span_of_text(nearest));
    }
    place_format_error(node->owner->err, node->place, "unknown column %s", buf_text(&message));
    buf_free(&message);
    return NULL;
}

static struct node *bind_name(struct node *node, const struct expr_scope *scope, const char *name)
{
    size_t index = schema_find(scope->columns, name);
    const char *constant = scope->constants ? properties_get(scope->constants, name) : NULL;

    if (index < scope->columns->field_count)
        return bind_column(node, scope->columns, index, false);
    if (scope->metadata &&
        (index = schema_find(scope->metadata, name)) < scope->metadata->field_count)
        return bind_column(node, scope->metadata, index, true);
    return constant ? bind_string(node, constant) : refuse_column(node, scope->columns, name);
}

static struct node *bind_number(struct node *node, const char *text)
{
    const char *digits = text + strspn(text, "-0"), *point = strchr(text, '.');
    size_t scale = point ? strlen(point + 1) : 0, precision = strlen(digits) - (point != NULL);
    union value value;

    if (strpbrk(text, "eE")) {
        value.real = strtod(text, NULL);
        return isfinite(value.real) ? node_constant(node, plain_type(TYPE_DOUBLE), &value)
                                    : node_error(node, "is too large for a DOUBLE");
    }
    if (precision > DECIMAL_MAX_PRECISION ||
        !value_text_read_number(span_of_text(text), (unsigned)scale, &value.unscaled))
        return node_error(node, "has more than 38 digits; give it an exponent to make it a DOUBLE");
    if (scale == 0 && value.unscaled == value.whole)
        return node_constant(
            node, plain_type(value.whole == (int32_t)value.whole ? TYPE_INT : TYPE_LONG), &value);
    precision = MIN(precision + (digits == point), DECIMAL_MAX_PRECISION);
    return node_constant(node, decimal_type((int)precision, (int)scale), &value);
}

static struct node *bind_typed_text(struct node *node, const struct expr *expr)
{
    struct node *value = node_cast(bind_string(node, expr->text), expr->type, CAST_SQL);

    if (value && value->states[0] != HAS_VALUE)
        return node_error(node, "is not valid; write it as in TIMESTAMP '2024-01-31 23:59:00'");
    return value;
}

static struct node *bind_call(struct node *node, const struct expr_scope *scope,
                              const struct expr *call)
{
    node->name = call->function->name;
    node->type = call->type;
    node->keyword = call->keyword;
    for (size_t i = 0; i < call->arg_count; i++) {
        struct node *arg = bind_expression(node->owner, scope, call->args[i]);

        if (!arg)
            return NULL;
        node_add_arg(node, arg);
    }
    return function_bind(call->function, node);
}

struct node *bind_expression(struct evaluator *owner, const struct expr_scope *scope,
                             const struct expr *expr)
{
    struct node *node = node_new(owner, "the value", expr->place);

    switch (expr->kind) {
    case EXPR_COLUMN:
        return bind_name(node, scope, expr->text);
    case EXPR_STRING:
        return bind_string(node, expr->text);
    case EXPR_NUMBER:
        return bind_number(node, expr->text);
    case EXPR_TYPED_TEXT:
        return bind_typed_text(node, expr);
    case EXPR_NULL:
        node->is_untyped = true;
        return node_constant(node, plain_type(TYPE_STRING), NULL);
    default:
        return bind_call(node, scope, expr);
    }
}
