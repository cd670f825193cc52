#include "engine/landing.h"

bool landing_open(struct lake *lake, const struct pipeline *pipeline, const char *database,
                  const char *table, struct sink **sink, struct error *err)
{
    struct destination destination;
    bool ok = routing_resolve(&pipeline->routing, database, table, &destination, err) &&
              sink_open(lake, destination.database, destination.table, sink, err);

    destination_free(&destination);
    return ok;
}

bool landing_list(struct lake *lake, const struct pipeline *pipeline, struct strings *databases,
                  struct strings *tables, struct error *err)
{
    (void)pipeline;
    return lake_list(lake, databases, tables, err);
}
