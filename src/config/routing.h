/* config/routing.h - which lake table takes each source table's rows. */
#ifndef CDCLAKE_CONFIG_ROUTING_H
#define CDCLAKE_CONFIG_ROUTING_H

#include "base/error.h"

/* Starts as {0}, with which every table keeps its name. */
struct routing {
    struct route_rule *rules;
    size_t rule_count;
};

struct destination {
    char *database;
    char *table;
};

/* Adds a route from one table to one table. All four names are taken letter for letter. */
void routing_add_exact(struct routing *routing, const char *source_database,
                       const char *source_table, const char *sink_database, const char *sink_table);
void routing_free(struct routing *routing);

/* Safe from any thread. The caller frees the destination even if this fails. */
MUST_CHECK bool routing_resolve(const struct routing *routing, const char *database,
                                const char *table, struct destination *destination,
                                struct error *err);
void destination_free(struct destination *destination);

#endif
