#include "lake/table_wishes.h"

#include <string.h>

#include "base/alloc.h"
#include "config/table_pattern.h"

struct table_wishes {
    struct table_wishes *next;
    char *database;
    char *table;
    struct sink_config config; /* Owns only its table properties. */
    struct column_rule partitioning;
};

struct table_wishes *table_wishes_add(struct table_wishes *others, const struct sink_config *usual,
                                      const char *database, const char *table,
                                      const struct strings *partition_terms,
                                      const struct properties *options)
{
    struct table_wishes *wishes = xmalloc(sizeof *wishes);

    *wishes = (struct table_wishes){
        .next = others, .database = xstrdup(database), .table = xstrdup(table), .config = *usual};
    wishes->config.table_properties = (struct properties){0};
    properties_set_all(&wishes->config.table_properties, &usual->table_properties);
    properties_set_all(&wishes->config.table_properties, options);
    if (partition_terms->count > 0) {
        if (!table_pattern_compile("\\.*.\\.*", &wishes->partitioning.tables, &(struct error){0}))
            abort();
        strings_copy(&wishes->partitioning.columns, partition_terms);
        wishes->config.partition_keys = (struct column_rules){&wishes->partitioning, 1};
    }
    return wishes;
}

const struct sink_config *table_wishes_find(const struct table_wishes *wishes, const char *database,
                                            const char *table)
{
    while (wishes && (strcmp(wishes->table, table) != 0 || strcmp(wishes->database, database) != 0))
        wishes = wishes->next;
    return wishes ? &wishes->config : NULL;
}

void table_wishes_free(struct table_wishes *wishes)
{
    while (wishes) {
        struct table_wishes *next = wishes->next;

        table_pattern_free(wishes->partitioning.tables);
        strings_free(&wishes->partitioning.columns);
        properties_free(&wishes->config.table_properties);
        free(wishes->database);
        free(wishes->table);
        free(wishes);
        wishes = next;
    }
}
