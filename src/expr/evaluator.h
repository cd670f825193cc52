/* expr/evaluator.h - an expression that is typed against a schema and computed on batches.
 *
 * An evaluator owns its working memory, so it serves one thread at a time. It keeps nothing of the
 * expression or the scope that it was made from.
 */
#ifndef CDCLAKE_EXPR_EVALUATOR_H
#define CDCLAKE_EXPR_EVALUATOR_H

#include "expr/expr.h"
#include "row/batch.h"

/* The two give different results for some of the same texts. */
enum expr_dialect {
    DIALECT_TRANSFORM, /* Flink CDC's `transform` block. */
    DIALECT_SQL,       /* Flink SQL. */
};

/* A name is looked up, in its exact letter case, in the order of these fields. */
struct expr_scope {
    const struct schema *columns;
    const struct schema *metadata;      /* Values that differ by row, such as op_ts. May be NULL. */
    const struct properties *constants; /* Strings, such as __table_name__. May be NULL. */
    enum expr_dialect dialect;
    const char *time_zone; /* As zone_open takes it. NULL is UTC. */
};

/* Batches with the scope's schemas and equally many rows. */
struct expr_input {
    const struct batch *columns;
    const struct batch *metadata; /* May be NULL unless the expression reads it. */
};

struct evaluator;

/* With `declared`, the result is converted to that type as Flink converts it: decimals round, times
 * are cut to their precision, and strings keep their length. A number that does not fit, or a NULL
 * where it is not nullable, is an error of the row. Errors are as in expr/tokens.h. */
MUST_CHECK bool evaluator_new(const struct expr *expr, const struct expr_scope *scope,
                              const struct field *declared, struct evaluator **evaluator,
                              struct error *err);
/* The same for an expression that must be BOOLEAN, for evaluator_test. */
MUST_CHECK bool evaluator_new_filter(const struct expr *expr, const struct expr_scope *scope,
                                     struct evaluator **evaluator, struct error *err);
/* Converts one of scope->columns to the type that a script declares for it. */
MUST_CHECK bool evaluator_new_conversion(size_t column, const struct expr_scope *scope,
                                         const struct field *declared, struct evaluator **evaluator,
                                         struct error *err);
void evaluator_free(struct evaluator *evaluator); /* Accepts NULL. */

/* The type of the result, with no name and no id. It is nullable only if a NULL can come out. */
const struct field *evaluator_type(const struct evaluator *evaluator);

/* Fills one column of `to`, which has room reserved, from row to->count on, with a value for each
 * row of the input. The field has the result's `struct type`. A row on which Flink would fail, or a
 * NULL for a field that is not nullable, is an ERROR_TABLE; so filter the rows first. */
MUST_CHECK bool evaluator_run(struct evaluator *evaluator, struct expr_input input,
                              struct batch *to, size_t to_field, struct error *err);
/* Sets a byte for each row: 1 if the filter is TRUE, 0 if it is FALSE or NULL. */
MUST_CHECK bool evaluator_test(struct evaluator *evaluator, struct expr_input input,
                               uint8_t *passes, struct error *err);

#endif
