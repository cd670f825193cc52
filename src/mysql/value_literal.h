/* mysql/value_literal.h - turns a lake value back into SQL, to find the rows that hold it. */
#ifndef CDCLAKE_MYSQL_VALUE_LITERAL_H
#define CDCLAKE_MYSQL_VALUE_LITERAL_H

#include "mysql/definition.h"
#include "row/batch.h"

/* Appends an ASCII constant that the server finds equal to the column's value, and can look up in
 * an index on it. Gives false, having perhaps appended a part, for a NULL and for a value that the
 * column cannot hold. */
MUST_CHECK bool value_literal_append(const struct source_column *column, const struct batch *batch,
                                     size_t field, size_t row, struct buf *sql);

#endif
