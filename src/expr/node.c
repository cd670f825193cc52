#include "expr/node.h"

#include "base/alloc.h"
#include "expr/type_name.h"

#define TEXT_BLOCK_BYTES (16 * KIB)

enum family family_of(const struct field *type)
{
    static const enum family families[] = {
        [TYPE_BOOLEAN] = FAMILY_BOOLEAN,     [TYPE_INT] = FAMILY_WHOLE,
        [TYPE_LONG] = FAMILY_WHOLE,          [TYPE_FLOAT] = FAMILY_REAL,
        [TYPE_DOUBLE] = FAMILY_REAL,         [TYPE_DECIMAL] = FAMILY_DECIMAL,
        [TYPE_DATE] = FAMILY_DATE,           [TYPE_TIMESTAMP] = FAMILY_TIMESTAMP,
        [TYPE_TIMESTAMPTZ] = FAMILY_INSTANT, [TYPE_STRING] = FAMILY_STRING,
        [TYPE_BINARY] = FAMILY_BINARY,
    };

    return type->detail.form == FORM_TIME && type->type.id == TYPE_INT ? FAMILY_TIME
                                                                       : families[type->type.id];
}

struct node *node_new(struct evaluator *owner, const char *name, struct text_place place)
{
    struct node *node = xmalloc(sizeof *node);

    *node = (struct node){
        .owner = owner, .name = name, .place = place, .in_transform = owner->is_transform};
    *ARRAY_PUSH(owner->nodes, owner->node_count) = node;
    return node;
}

struct node *node_beside(const struct node *parent, struct node *first, struct node *second)
{
    struct node *node = node_new(parent->owner, parent->name, parent->place);

    if (first)
        node_add_arg(node, first);
    if (second)
        node_add_arg(node, second);
    return node;
}

void node_add_arg(struct node *node, struct node *arg)
{
    *ARRAY_PUSH(node->args, node->arg_count) = arg;
}

static void give_room(struct node *node, struct field type, bool is_constant)
{
    size_t rows = is_constant ? 1 : SLICE_ROWS;

    node->type =
        (struct field){.type = type.type, .nullable = type.nullable, .detail = type.detail};
    node->family = family_of(&type);
    node->is_constant = is_constant;
    node->row_mask = rows - 1;
    node->values = xcalloc(rows, sizeof *node->values);
    node->states = xcalloc(rows, sizeof *node->states);
}

static struct node *keep_constant(struct node *node)
{
    node->type.nullable = node->states[0] == IS_NULL;
    if (node->states[0] == HAS_VALUE && family_is_bytes(node->family)) {
        buf_append(&node->constant_text, node->values->text.data, node->values->text.len);
        node->values->text.data = (const uint8_t *)buf_text(&node->constant_text);
    }
    return node;
}

struct node *node_constant(struct node *node, struct field type, const union value *value)
{
    give_room(node, type, true);
    node->states[0] = value ? HAS_VALUE : IS_NULL;
    if (value)
        node->values[0] = *value;
    return keep_constant(node);
}

struct node *node_finish(struct node *node, struct field type, kernel *run)
{
    bool is_constant = !node->is_volatile;

    for (size_t i = 0; i < node->arg_count; i++) {
        is_constant &= node->args[i]->is_constant;
        type.nullable |= !node->sees_nulls && node->args[i]->type.nullable;
    }
    give_room(node, type, is_constant);
    node->run = run;
    if (!is_constant)
        return *ARRAY_PUSH(node->owner->steps, node->owner->step_count) = node;
    node_run(node, 1);
    return keep_constant(node);
}

struct node *node_error(const struct node *node, const char *message)
{
    place_format_error(node->owner->err, node->place, "%s %s", node->name, message);
    return NULL;
}

struct node *node_refuse(const struct node *node)
{
    struct buf message = {0};

    buf_append_text(&message, "cannot take ");
    for (size_t i = 0; i < MIN(node->arg_count, 8); i++) {
        buf_append_text(&message, i == 0 ? "" : i + 1 == node->arg_count ? " and " : ", ");
        if (node->args[i]->is_untyped)
            buf_append_text(&message, "NULL");
        else
            type_name_append(&message, &node->args[i]->type);
    }
    buf_append_text(&message, "; convert with CAST");
    node_error(node, buf_text(&message));
    buf_free(&message);
    return NULL;
}

static bool compile(struct node *node, struct span text, struct error *err)
{
    node->compiler->free(node->compiled);
    node->compiled = NULL;
    node->compiled_text.len = 0;
    buf_append(&node->compiled_text, text.data, text.len);

    const char *source = buf_text(&node->compiled_text);

    if (strlen(source) < text.len)
        return error_set(err, ERROR_CONFIG, "this text holds a NUL character");
    return node->compiler->compile(source, &node->compiled, err);
}

bool node_use_compiler(struct node *node, size_t arg, const struct compiler *compiler)
{
    const struct node *source = node->args[arg];
    struct error cause;

    node->compiler = compiler;
    if (!source->is_constant || source->states[0] != HAS_VALUE ||
        compile(node, source->values->text, &cause))
        return true;
    return place_error(node->owner->err, source->place, "%s", cause.message);
}

void *node_compiled(struct node *node, struct span text)
{
    struct error ignored;

    if (!node->compiled_text.data || !span_equal(text, buf_span(&node->compiled_text)))
        compile(node, text, &ignored);
    return node->compiled;
}

void node_free(struct node *node)
{
    if (node->compiler)
        node->compiler->free(node->compiled);
    buf_free(&node->compiled_text);
    buf_free(&node->constant_text);
    free(node->args);
    free(node->values);
    free(node->states);
    free(node);
}

void node_run(struct node *node, size_t count)
{
    uint8_t *restrict states = node->states;

    memset(states, HAS_VALUE, count);
    for (size_t i = 0; i < node->arg_count && !node->sees_nulls; i++) {
        const uint8_t *given = node->args[i]->states;
        size_t mask = node->args[i]->row_mask;

        if (mask == 0 && given[0] == HAS_VALUE)
            continue;
        for (size_t row = 0; row < count; row++)
            states[row] = MAX(states[row], given[row & mask]);
    }
    node->run(node, count);
}

struct buf *node_start_text(const struct node *node)
{
    node->owner->scratch.len = 0;
    buf_reserve(&node->owner->scratch, 1);
    return &node->owner->scratch;
}

enum state node_end_text(const struct node *node, union value *out)
{
    struct evaluator *owner = node->owner;
    struct buf *block = &owner->block;
    size_t len = owner->scratch.len;

    if (len > SLICE_MAX_TEXT - owner->text_bytes)
        return FAILS_SIZE;
    if (!block->data || block->capacity - block->len < len) {
        *ARRAY_PUSH(owner->full_blocks, owner->full_block_count) = block->data;
        *block = (struct buf){0};
        buf_reserve(block, MAX(len, TEXT_BLOCK_BYTES));
    }
    out->text = (struct span){block->data + block->len, len};
    buf_append(block, owner->scratch.data, len);
    owner->text_bytes += len;
    return HAS_VALUE;
}

void evaluator_drop_texts(struct evaluator *evaluator)
{
    for (size_t i = 0; i < evaluator->full_block_count; i++)
        free(evaluator->full_blocks[i]);
    free(evaluator->full_blocks);
    evaluator->full_blocks = NULL;
    evaluator->full_block_count = evaluator->block.len = evaluator->text_bytes = 0;
}
