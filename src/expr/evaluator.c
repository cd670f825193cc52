#include "expr/evaluator.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "expr/binder.h"
#include "expr/casts.h"

static const char *const failures[] = {
    [FAILS_DIVISION] = "divides by zero; guard the divisor with NULLIF",
    [FAILS_RANGE] = "gives a value that does not fit its type; use a wider type, or filter the row",
    [FAILS_TEXT] = "cannot read a text as its type; use TRY_CAST, or filter the row",
    [FAILS_ARGUMENT] = "is given a length, precision, pattern or zone that it cannot use",
    [FAILS_SIZE] = "makes more than 1 GiB of text",
    [FAILS_EFFORT] = "takes too many steps; simplify the regular expression",
};

static bool fail_row(const struct node *node, size_t row, enum error_kind kind, struct error *err)
{
    enum state state = node->states[row & node->row_mask];

    for (size_t i = 0; i < node->arg_count; i++) {
        if (node_arg_state(node, i, row) == state)
            return fail_row(node->args[i], row, kind, err);
    }
    /* A conversion has no place. */
    error_format(err, kind, "%s %s", node->name, failures[state]);
    if (node->place.line > 0)
        error_prefix(err, "line %u, column %u", node->place.line, node->place.column);
    return false;
}

static struct evaluator *begin(const struct expr_scope *scope, struct error *err)
{
    struct evaluator *evaluator = xcalloc(1, sizeof *evaluator);

    evaluator->is_transform = scope->dialect == DIALECT_TRANSFORM;
    evaluator->err = err;
    if (zone_open(scope->time_zone ? scope->time_zone : "UTC", &evaluator->zone, err))
        return evaluator;
    free(evaluator);
    return NULL;
}

static bool end(struct evaluator **evaluator, struct node *result, const struct field *declared,
                struct error *err)
{
    if (result && declared)
        result = node_cast(result, *declared, CAST_DECLARED);
    if (result && (!result->is_constant || result->states[0] <= IS_NULL ||
                   fail_row(result, 0, ERROR_CONFIG, err))) {
        result->type.nullable &= !declared || declared->nullable;
        (*evaluator)->result = result;
        return true;
    }
    evaluator_free(*evaluator);
    *evaluator = NULL;
    return false;
}

bool evaluator_new(const struct expr *expr, const struct expr_scope *scope,
                   const struct field *declared, struct evaluator **evaluator, struct error *err)
{
    return (*evaluator = begin(scope, err)) &&
           end(evaluator, bind_expression(*evaluator, scope, expr), declared, err);
}

bool evaluator_new_filter(const struct expr *expr, const struct expr_scope *scope,
                          struct evaluator **evaluator, struct error *err)
{
    if (!(*evaluator = begin(scope, err)))
        return false;

    struct node *result = bind_expression(*evaluator, scope, expr);

    if (result && result->is_untyped)
        result = node_widen(result, plain_type(TYPE_BOOLEAN));
    if (result && result->family != FAMILY_BOOLEAN) {
        place_format_error(err, result->place,
                           "a filter must be BOOLEAN; compare this with a value");
        result = NULL;
    }
    return end(evaluator, result, NULL, err);
}

bool evaluator_new_conversion(size_t column, const struct expr_scope *scope,
                              const struct field *declared, struct evaluator **evaluator,
                              struct error *err)
{
    if (!(*evaluator = begin(scope, err)))
        return false;

    struct node *node = node_new(*evaluator, "the column", (struct text_place){0});

    return end(evaluator, bind_column(node, scope->columns, column, false), declared, err);
}

void evaluator_free(struct evaluator *evaluator)
{
    if (!evaluator)
        return;
    for (size_t i = 0; i < evaluator->node_count; i++)
        node_free(evaluator->nodes[i]);
    evaluator_drop_texts(evaluator);
    buf_free(&evaluator->block);
    buf_free(&evaluator->scratch);
    zone_free(evaluator->zone);
    free(evaluator->nodes);
    free(evaluator->steps);
    free(evaluator);
}

const struct field *evaluator_type(const struct evaluator *evaluator)
{
    return &evaluator->result->type;
}

/* Gives how many rows it computed, or 0 if one of them failed. */
static size_t run_slice(struct evaluator *evaluator, struct expr_input input, size_t first,
                        bool may_be_null, struct error *err)
{
    const struct node *result = evaluator->result;
    size_t count = MIN(input.columns->count - first, SLICE_ROWS);
    uint8_t seen = 0;

    if (first == 0)
        evaluator->now = clock_wall_ms() * 1000;
    evaluator->input = input;
    evaluator->first_row = first;
    evaluator_drop_texts(evaluator);
    for (size_t i = 0; i < evaluator->step_count; i++)
        node_run(evaluator->steps[i], count);
    for (size_t row = 0; row < (result->is_constant ? 1 : count); row++)
        seen |= result->states[row];
    for (size_t row = 0; seen > IS_NULL; row++) {
        if (result->states[row] > IS_NULL)
            return fail_row(result, row, ERROR_TABLE, err);
    }
    if (seen == IS_NULL && !may_be_null)
        return error_set(
            err, ERROR_TABLE,
            "a NULL came for a column that is NOT NULL; use COALESCE, or filter the row");
    return count;
}

static ALWAYS_INLINE void store_fixed(const struct node *node, size_t count, uint8_t *restrict to,
                                      size_t width, bool is_float)
{
    const union value *values = node->values;
    const uint8_t *states = node->states;
    size_t mask = node->row_mask;

    for (size_t row = 0; row < count; row++) {
        union value value = states[row & mask] ? (union value){.unscaled = 0} : values[row & mask];

        if (is_float)
            memcpy(to + row * width, &(float){(float)value.real}, sizeof(float));
        else
            memcpy(to + row * width, &value, width);
    }
}

static bool store_bytes(const struct node *node, size_t count, struct column *column, size_t first,
                        struct error *err)
{
    for (size_t row = 0; row < count; row++) {
        struct span text = node->values[row & node->row_mask].text;

        if (node->states[row & node->row_mask] == HAS_VALUE) {
            if (text.len > UINT32_MAX - column->bytes.len)
                return error_set(err, ERROR_TABLE, "an expression makes more than 4 GiB of text");
            buf_append(&column->bytes, text.data, text.len);
        }
        column_end_value(column, first + row);
    }
    return true;
}

static bool store(const struct node *node, size_t count, struct column *column, size_t first,
                  struct error *err)
{
    for (size_t row = 0; row < count && column->nulls; row++)
        column->nulls[first + row] = node->states[row & node->row_mask];
    if (column->width == 0)
        return store_bytes(node, count, column, first, err);

    uint8_t *to = (uint8_t *)column->values + first * column->width;

    if (node->type.type.id == TYPE_FLOAT)
        store_fixed(node, count, to, sizeof(float), true);
    else if (column->width == sizeof(uint8_t))
        store_fixed(node, count, to, sizeof(uint8_t), false);
    else if (column->width == sizeof(int32_t))
        store_fixed(node, count, to, sizeof(int32_t), false);
    else if (column->width == sizeof(int64_t))
        store_fixed(node, count, to, sizeof(int64_t), false);
    else
        store_fixed(node, count, to, sizeof(int128), false);
    return true;
}

bool evaluator_run(struct evaluator *evaluator, struct expr_input input, struct batch *to,
                   size_t to_field, struct error *err)
{
    struct column *column = &to->columns[to_field];
    bool may_be_null = to->schema->fields[to_field].nullable && evaluator->result->type.nullable;

    for (size_t first = 0, count; first < input.columns->count; first += count) {
        count = run_slice(evaluator, input, first, may_be_null, err);
        if (count == 0 || !store(evaluator->result, count, column, to->count + first, err))
            return false;
    }
    return true;
}

bool evaluator_test(struct evaluator *evaluator, struct expr_input input, uint8_t *passes,
                    struct error *err)
{
    for (size_t first = 0, count; first < input.columns->count; first += count) {
        if ((count = run_slice(evaluator, input, first, true, err)) == 0)
            return false;
        store_fixed(evaluator->result, count, passes + first, sizeof *passes, false);
    }
    return true;
}
