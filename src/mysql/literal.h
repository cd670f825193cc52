/* mysql/literal.h - SQL constants that the server finds equal to a column's value. */
#ifndef CDCLAKE_MYSQL_LITERAL_H
#define CDCLAKE_MYSQL_LITERAL_H

#include "base/buf.h"
#include "base/error.h"

/* These give false for what no column can hold. A FLOAT is compared as the double that it widens
 * to. */
MUST_CHECK bool literal_append_floating(double value, struct buf *sql);
MUST_CHECK bool literal_append_bits(struct span big_endian, struct buf *sql);

/* With no collation of its own, so that the column's applies. A NULL charset is binary. */
void literal_append_string(const char *charset, struct span bytes, struct buf *sql);

#endif
