/* mysql/labels.h - the exact labels of ENUM and SET columns.
 *
 * information_schema shows a question mark for each character that needs four bytes in UTF-8, so
 * a label with a question mark is fetched from the column itself, or the table is refused.
 */
#ifndef CDCLAKE_MYSQL_LABELS_H
#define CDCLAKE_MYSQL_LABELS_H

#include "mysql/definition.h"

/* Fills the labels of one of the table's columns from its type. */
MUST_CHECK bool labels_read(struct connection *connection, const struct table_definition *table,
                            struct source_column *column, struct error *err);

#endif
