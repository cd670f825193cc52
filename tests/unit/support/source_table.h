/* support/source_table.h - source tables and their bytes, made without a server. */
#ifndef CDCLAKE_TESTS_SUPPORT_SOURCE_TABLE_H
#define CDCLAKE_TESTS_SUPPORT_SOURCE_TABLE_H

#include "mysql/definition.h"

/* Columns c0, c1... of these types, which end with NULL. The first is the key, the others are
 * nullable, and text is in utf8mb4. */
void source_table_init(struct table_definition *table, const char *const *types);

/* Pairs of hexadecimal digits, and 'text' as it stands. Blanks outside quotes mean nothing. */
void bytes_append(struct buf *out, const char *notation);
/* Replaces what `out` held, and gives the bytes. */
struct span bytes_set(struct buf *out, const char *notation);

#endif
