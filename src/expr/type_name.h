/* expr/type_name.h - Flink SQL's type names, as fields with no name and no id.
 *
 * TINYINT and SMALLINT are forms of TYPE_INT, TIME is FORM_TIME in milliseconds, CHAR and BINARY
 * are FORM_PADDED, and TIMESTAMP_LTZ is TYPE_TIMESTAMPTZ. Times and timestamps have a precision.
 */
#ifndef CDCLAKE_EXPR_TYPE_NAME_H
#define CDCLAKE_EXPR_TYPE_NAME_H

#include "base/buf.h"
#include "base/error.h"
#include "row/schema.h"

struct sql_tokens;

/* Also takes NULL or NOT NULL after the type; without either it is nullable. Nested types are
 * refused by name. */
MUST_CHECK bool type_name_parse(struct sql_tokens *tokens, struct field *type, struct error *err);
/* What type_name_parse reads back, without NOT NULL. */
void type_name_append(struct buf *out, const struct field *type);

#endif
