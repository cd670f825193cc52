/* expr/binder.h - turns a parsed expression into typed nodes. */
#ifndef CDCLAKE_EXPR_BINDER_H
#define CDCLAKE_EXPR_BINDER_H

#include "expr/node.h"

struct node *bind_expression(struct evaluator *owner, const struct expr_scope *scope,
                             const struct expr *expr);
/* Makes a new node read a column, or a metadata column. */
struct node *bind_column(struct node *node, const struct schema *schema, size_t index,
                         bool is_metadata);

#endif
