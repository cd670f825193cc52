/* support/source_table.h - source tables and their bytes, made without a server. */
#ifndef CDCLAKE_TESTS_SUPPORT_SOURCE_TABLE_H
#define CDCLAKE_TESTS_SUPPORT_SOURCE_TABLE_H

#include "mysql/definition.h"

/* Columns c0, c1... of these types, which end with NULL. The first is the key, the others are
 * nullable, and text is in utf8mb4. */
void source_table_init(struct table_definition *table, const char *const *types);

/* A definition's JSON as text. The caller frees it. */
char *definition_to_text(const struct table_definition *definition);
/* By way of the dossier, as the engine reads it. */
MUST_CHECK bool definition_from_text(const char *text, struct table_definition *definition,
                                     struct error *err);

/* Pairs of hexadecimal digits, and 'text' as it stands. Blanks outside quotes mean nothing. */
void bytes_append(struct buf *out, const char *notation);
/* Replaces what `out` held, and gives the bytes. */
struct span bytes_set(struct buf *out, const char *notation);

#endif
