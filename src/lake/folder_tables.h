/* lake/folder_tables.h - finds out which of a database's folders hold a table. */
#ifndef CDCLAKE_LAKE_FOLDER_TABLES_H
#define CDCLAKE_LAKE_FOLDER_TABLES_H

#include "base/error.h"
#include "base/strings.h"

/* Is called from several threads at once, as each call takes a request or more. */
typedef bool table_test(const void *catalog, const char *database, const char *name, bool *is_table,
                        struct error *err);

/* Appends each of `names` that passes the test to `tables`, and the database to `databases`. */
MUST_CHECK bool folder_tables_add(const void *catalog, table_test *test, const char *database,
                                  const struct strings *names, struct strings *databases,
                                  struct strings *tables, struct error *err);

#endif
