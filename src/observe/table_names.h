/* observe/table_names.h - how the source's tables are listed, and the order of all lists. */
#ifndef CDCLAKE_OBSERVE_TABLE_NAMES_H
#define CDCLAKE_OBSERVE_TABLE_NAMES_H

#include <string.h>

/* Names come from the dictionary, so this opens no table. */
#define SOURCE_TABLE_NAMES "SELECT TABLE_SCHEMA, TABLE_NAME " FROM_SOURCE_TABLES
#define FROM_SOURCE_TABLES                                                                         \
    "FROM information_schema.TABLES WHERE TABLE_SCHEMA NOT IN "                                    \
    "('mysql', 'sys', 'information_schema', 'performance_schema')"

static inline int compare_table_names(const char *database, const char *name,
                                      const char *other_database, const char *other_name)
{
    int order = strcmp(database, other_database);

    return order != 0 ? order : strcmp(name, other_name);
}

#endif
