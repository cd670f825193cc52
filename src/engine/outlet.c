#include "engine/outlet.h"

#include "engine/merge/landing.h"
#include "engine/transform/transformer.h"

bool outlet_open(struct lake *lake, const struct pipeline *pipeline, const char *database,
                 const char *table, struct sink **sink, struct error *err)
{
    return transformer_open(lake, pipeline, database, table, sink, err);
}

bool outlet_list(struct lake *lake, const struct pipeline *pipeline, struct strings *databases,
                 struct strings *tables, struct error *err)
{
    return landing_list(lake, pipeline, databases, tables, err);
}
