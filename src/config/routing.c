#include "config/routing.h"

#include <string.h>

#include "base/alloc.h"

struct route_rule {
    struct destination from;
    struct destination to;
};

void routing_add_exact(struct routing *routing, const char *source_database,
                       const char *source_table, const char *sink_database, const char *sink_table)
{
    *ARRAY_PUSH(routing->rules, routing->rule_count) =
        (struct route_rule){{xstrdup(source_database), xstrdup(source_table)},
                            {xstrdup(sink_database), xstrdup(sink_table)}};
}

void routing_free(struct routing *routing)
{
    for (size_t i = 0; i < routing->rule_count; i++) {
        destination_free(&routing->rules[i].from);
        destination_free(&routing->rules[i].to);
    }
    free(routing->rules);
    *routing = (struct routing){0};
}

bool routing_resolve(const struct routing *routing, const char *database, const char *table,
                     struct destination *destination, struct error *err)
{
    (void)err;
    for (size_t i = 0; i < routing->rule_count; i++) {
        const struct route_rule *rule = &routing->rules[i];

        if (strcmp(rule->from.database, database) == 0 && strcmp(rule->from.table, table) == 0) {
            database = rule->to.database;
            table = rule->to.table;
            break;
        }
    }
    *destination = (struct destination){xstrdup(database), xstrdup(table)};
    return true;
}

void destination_free(struct destination *destination)
{
    free(destination->database);
    free(destination->table);
    *destination = (struct destination){0};
}
