/* expr/casts.h - conversions between types, and the type that several values have in common. */
#ifndef CDCLAKE_EXPR_CASTS_H
#define CDCLAKE_EXPR_CASTS_H

#include "expr/node.h"

enum cast_mode {
    CAST_SQL,
    CAST_TRY,       /* As CAST_SQL, with NULL in the place of a failure. */
    CAST_TRANSFORM, /* Flink CDC's own rules. */
    CAST_DECLARED,  /* As CAST_SQL, but a number that does not fit fails, and text is not cut. */
};

/* Gives `from` itself where nothing changes. */
struct node *node_cast(struct node *from, struct field to, enum cast_mode mode);
/* To a type that common_type gave, or any type for a bare NULL. It never gives NULL. */
struct node *node_widen(struct node *from, struct field to);
/* A transform takes any value but a binary where it wants a string. Else this gives `from`. */
struct node *node_coerce_to_string(struct node *from);
/* False if there is none. Bare NULLs do not count. */
MUST_CHECK bool common_type(struct node *const *nodes, size_t count, struct field *common);
/* A whole number's type as a DECIMAL; a DECIMAL as it is. */
struct field as_decimal(const struct field *type);

static inline unsigned whole_bytes(const struct field *type)
{
    enum type_form form = type->detail.form;

    return type->type.id == TYPE_LONG ? 8
           : form == FORM_TINYINT     ? 1
           : form == FORM_SMALLINT    ? 2
                                      : 4;
}

/* Overflows as Java does. */
static inline int64_t whole_wrap(const struct field *type, uint64_t bits)
{
    unsigned spare = 64 - 8 * whole_bytes(type);

    return (int64_t)(bits << spare) >> spare;
}

static inline double real_narrow(const struct field *type, double value)
{
    return type->type.id == TYPE_FLOAT ? (float)value : value;
}

/* The kernel for a cast that has a string or binary on either side, or NULL if Flink has none. */
kernel *text_cast_kernel(enum family from, enum family to);
/* For a value that has too many digits for its DECIMAL. */
enum state cast_overflow(const struct node *cast);
/* Cuts a timestamp, in microseconds, to the precision of its type. */
int64_t cast_cut_moment(const struct field *type, int64_t micros);

#endif
