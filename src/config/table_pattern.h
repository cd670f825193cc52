/* config/table_pattern.h - which tables a setting names.
 *
 * Flink CDC's dialect is read as Flink reads it: a bare dot parts database from table and "\." is
 * any character. Ordinary spellings such as "db.orders_.*" are errors there, so accepting them
 * changes the meaning of no working job. Matching does not backtrack, and is safe from any thread.
 */
#ifndef CDCLAKE_CONFIG_TABLE_PATTERN_H
#define CDCLAKE_CONFIG_TABLE_PATTERN_H

#include "base/buf.h"
#include "base/error.h"
#include "base/strings.h"

struct table_pattern;

/* Patterns parted by commas or line breaks. They match whole names in any letter case. */
MUST_CHECK bool table_pattern_compile(const char *text, struct table_pattern **out,
                                      struct error *err);
/* Adds each pattern's two parts, as ordinary regular expressions, to the two lists. */
MUST_CHECK bool table_pattern_split(const char *text, struct strings *databases,
                                    struct strings *tables, struct error *err);
/* One "database.table", to be matched letter for letter. */
MUST_CHECK bool table_pattern_exact(const char *name, struct table_pattern **out,
                                    struct error *err);
/* A name too costly to decide counts as a match, and a warning says so. */
bool table_pattern_matches(const struct table_pattern *pattern, const char *database,
                           const char *table);
/* Appends a pattern for this table or, given NULL, the whole database. Flink CDC reads it too. */
void table_pattern_append_table(struct buf *out, const char *database, const char *table);
/* The same for one part, which is also a Java regular expression. */
void table_pattern_append_name(struct buf *out, const char *name);
void table_pattern_free(struct table_pattern *pattern); /* Accepts NULL. */

#endif
