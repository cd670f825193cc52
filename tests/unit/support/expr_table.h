/* support/expr_table.h - a small table to try expressions on.
 *
 * Each line of its file is a column: name|type|value|value...
 */
#ifndef CDCLAKE_TESTS_SUPPORT_EXPR_TABLE_H
#define CDCLAKE_TESTS_SUPPORT_EXPR_TABLE_H

#include "expr/evaluator.h"

#define EXPR_TABLE_FOLDER CDCLAKE_SOURCE_DIR "/tests/unit/expr"
#define EXPR_TABLE_ZONE "America/New_York"

struct expr_table {
    struct schema schema;
    struct batch rows;
};

void expr_table_load(struct expr_table *table);
void expr_table_free(struct expr_table *table);
struct field expr_table_type(const char *name);
/* Appends the value for each of the rows, with " | " between them. */
MUST_CHECK bool expr_table_show(struct evaluator *evaluator, struct expr_input input,
                                struct buf *out, struct error *err);
/* "TYPE: value | NULL | ERROR", or "REFUSED: why". `declared` may be NULL. The caller frees it. */
char *expr_table_describe(const struct expr_table *table, enum expr_dialect dialect,
                          const char *text, const struct field *declared);

#endif
