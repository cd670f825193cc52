/* config/routing.h - which lake table takes each source table's rows.
 *
 * Whether a table is merged follows from the rules alone, never from the tables that exist today,
 * so a lake table's key does not change when its second shard appears.
 */
#ifndef CDCLAKE_CONFIG_ROUTING_H
#define CDCLAKE_CONFIG_ROUTING_H

#include "base/error.h"

struct setting;

enum route_mode {
    ROUTE_ALL_MATCHES,
    ROUTE_FIRST_MATCH,
};

/* Starts as {0}, with which every table keeps its name. */
struct routing {
    struct route_rule *rules;
    size_t rule_count;
    enum route_mode mode;
    char *database; /* For the tables that no rule matches; NULL keeps theirs. */
};

struct destination {
    char *database;
    char *table;
    bool is_merged; /* The rules could send other tables there too. */
};

/* Adds a route from the tables that a pattern matches, in any letter case, to one table whose name
 * is taken letter for letter. */
MUST_CHECK bool routing_add_matching(struct routing *routing, const char *source_tables,
                                     struct destination to, struct error *err);
/* Adds a route as Flink CDC writes it. The symbol may be NULL. */
MUST_CHECK bool routing_add(struct routing *routing, const char *source_tables,
                            const char *sink_table, const char *replace_symbol, struct error *err);
/* Adds those of a pipeline file's `route`. */
MUST_CHECK bool routing_read(struct routing *routing, const struct setting *route,
                             struct error *err);
void routing_free(struct routing *routing);

static inline bool routing_is_empty(const struct routing *routing)
{
    return routing->rule_count == 0 && !routing->database;
}

/* Safe from any thread. The caller frees the destination even if this fails. */
MUST_CHECK bool routing_resolve(const struct routing *routing, const char *database,
                                const char *table, struct destination *destination,
                                struct error *err);
/* Whether the rule with this index matches. */
bool routing_rule_matches(const struct routing *routing, size_t index, const char *database,
                          const char *table);
/* Whether this database of the lake could hold a table that has another name at the source. */
bool routing_may_fill(const struct routing *routing, const char *database);
void destination_free(struct destination *destination);

#endif
