/* expr/node.h - the typed steps that an evaluator runs, a slice of rows at a time.
 *
 * Every step runs on every row. A failure is therefore a state of the value, like NULL, and counts
 * only if it reaches the result: the branch of a CASE that is not taken cannot fail a row.
 */
#ifndef CDCLAKE_EXPR_NODE_H
#define CDCLAKE_EXPR_NODE_H

#include "expr/evaluator.h"
#include "expr/zone.h"

#define SLICE_ROWS 128
#define SLICE_MAX_TEXT GIB

union value {
    int64_t whole; /* Also booleans, dates and timestamps, and times in milliseconds. */
    double real;
    int128 unscaled;
    struct span text;
};

/* In rising order of precedence. */
enum state {
    HAS_VALUE,
    IS_NULL,
    FAILS_DIVISION,
    FAILS_RANGE,
    FAILS_TEXT,
    FAILS_ARGUMENT,
    FAILS_SIZE,
    FAILS_EFFORT,
};

enum family {
    FAMILY_BOOLEAN,
    FAMILY_WHOLE,
    FAMILY_DECIMAL,
    FAMILY_REAL,
    FAMILY_STRING,
    FAMILY_BINARY,
    FAMILY_TIME,
    FAMILY_DATE,
    FAMILY_TIMESTAMP,
    FAMILY_INSTANT,
};

struct node;

typedef void kernel(struct node *node, size_t count);

/* Turns the text of an argument, such as a regular expression, into something to keep. */
struct compiler {
    bool (*compile)(const char *text, void **compiled, struct error *err);
    void (*free)(void *compiled);
};

struct node {
    struct evaluator *owner;
    const char *name;
    struct text_place place;
    struct field type;
    enum family family;
    bool is_untyped;  /* A bare NULL. */
    bool is_constant; /* It holds one value, for all rows. */
    bool is_volatile;
    bool sees_nulls; /* Else it is NULL, or fails, where an argument does. */
    bool in_transform;
    int variant; /* Tells apart the functions that share a kernel. */
    int keyword; /* That of the call, unless its binding says otherwise. */
    struct node **args;
    size_t arg_count;
    kernel *run;

    union value *values;
    uint8_t *states;
    size_t row_mask;
    struct buf constant_text;

    const struct compiler *compiler;
    void *compiled;
    struct buf compiled_text;
};

struct evaluator {
    bool is_transform;
    struct zone *zone;
    struct error *err;   /* While it is being made. */
    struct node **nodes; /* All of them. */
    size_t node_count;
    struct node **steps; /* Those that are not constant, each after its arguments. */
    size_t step_count;
    struct node *result;

    struct expr_input input;
    size_t first_row;
    int64_t now;
    struct buf scratch; /* Where a kernel builds one string. */
    struct buf block;   /* The slice's strings; it never moves. */
    uint8_t **full_blocks;
    size_t full_block_count;
    size_t text_bytes;
};

static ALWAYS_INLINE const union value *node_arg(const struct node *node, size_t arg, size_t row)
{
    return &node->args[arg]->values[row & node->args[arg]->row_mask];
}

static ALWAYS_INLINE enum state node_arg_state(const struct node *node, size_t arg, size_t row)
{
    return node->args[arg]->states[row & node->args[arg]->row_mask];
}

/* Defines the kernel NAME_rows from `enum state NAME(node, row, union value *out)`. */
#define KERNEL(name)                                                                               \
    static void name##_rows(struct node *node, size_t count)                                       \
    {                                                                                              \
        for (size_t row = 0; row < count; row++) {                                                 \
            if (node->states[row] == HAS_VALUE)                                                    \
                node->states[row] = name(node, row, &node->values[row]);                           \
        }                                                                                          \
    }

enum family family_of(const struct field *type);

static inline bool family_is_number(enum family family)
{
    return family >= FAMILY_WHOLE && family <= FAMILY_REAL;
}

static inline bool family_is_bytes(enum family family)
{
    return family == FAMILY_STRING || family == FAMILY_BINARY;
}

static inline struct field plain_type(enum type_id id)
{
    return (struct field){.type.id = id};
}

static inline struct field timed_type(enum type_id id, unsigned precision)
{
    return (struct field){.type.id = id,
                          .detail = {.form = id == TYPE_INT ? FORM_TIME : FORM_PLAIN,
                                     .has_precision = true,
                                     .precision = (uint8_t)precision}};
}

static inline struct field decimal_type(int precision, int scale)
{
    return (struct field){.type = {TYPE_DECIMAL, (uint8_t)precision, (uint8_t)scale}};
}

/* Making nodes. A function that gives a node gives NULL after it has set owner->err. */

struct node *node_new(struct evaluator *owner, const char *name, struct text_place place);
/* A helper of `parent`, with up to two arguments. */
struct node *node_beside(const struct node *parent, struct node *first, struct node *second);
void node_add_arg(struct node *node, struct node *arg);
/* Ends the making of a node. It is nullable if `type` is, or if it passes on an argument's NULL.
 * With only constant arguments it is computed now. */
struct node *node_finish(struct node *node, struct field type, kernel *run);
/* With no value it is NULL. */
struct node *node_constant(struct node *node, struct field type, const union value *value);
/* "NAME cannot take INT and STRING", at the node's place. */
struct node *node_refuse(const struct node *node);
struct node *node_error(const struct node *node, const char *message);
/* Has an argument compiled: now if it is constant, so that a mistake is an error of the text. */
MUST_CHECK bool node_use_compiler(struct node *node, size_t arg, const struct compiler *compiler);
void node_free(struct node *node);

/* Running them. */

void node_run(struct node *node, size_t count);
/* What the compiler makes of this text, or NULL. */
void *node_compiled(struct node *node, struct span text);
/* The empty scratch buffer. */
struct buf *node_start_text(const struct node *node);
/* Makes its content the value. */
enum state node_end_text(const struct node *node, union value *out);
void evaluator_drop_texts(struct evaluator *evaluator);

#endif
