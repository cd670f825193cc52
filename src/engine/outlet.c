#include "engine/outlet.h"

#include "engine/merge/landing.h"
#include "engine/stored/progress.h"
#include "engine/transform/transformer.h"
#include "lake/table_wishes.h"

/* A rule may also choose its lake table's partitions and options. */
static bool pass_on_wishes(struct lake *lake, const struct pipeline *pipeline,
                           const struct transform_rule *rule, const char *database,
                           const char *table, struct error *err)
{
    struct destination to;
    bool ok = routing_resolve(&pipeline->routing, database, table, &to, err);

    if (ok && to.is_merged && rule->is_soft_delete && rule->primary_keys.count > 0)
        ok = error_set(err, ERROR_CONFIG,
                       "under SOFT_DELETE, one shard's deleted row would hide another's live row "
                       "of the same key; remove primary-keys from the transform on line %zu, so "
                       "that each shard keeps its own rows",
                       rule->line);
    if (ok)
        lake_take_wishes(lake, to.database, to.table, &rule->partition_keys, &rule->table_options);
    destination_free(&to);
    return ok;
}

bool outlet_open(struct lake *lake, const struct pipeline *pipeline, const char *database,
                 const char *table, struct sink **sink, struct error *err)
{
    const struct transform_rule *rule = transforms_find(&pipeline->transforms, database, table);
    struct sink *inner;

    return (!rule || pass_on_wishes(lake, pipeline, rule, database, table, err)) &&
           landing_open(lake, pipeline, database, table, &inner, err) &&
           transformer_wrap(inner, pipeline, database, table, sink, err);
}

bool outlet_is_shared(const struct pipeline *pipeline, const char *database, const char *table)
{
    struct destination to;
    bool is_shared =
        routing_resolve(&pipeline->routing, database, table, &to, &(struct error){0}) &&
        to.is_merged;

    destination_free(&to);
    return is_shared;
}

bool outlet_list(struct lake *lake, const struct pipeline *pipeline, struct strings *databases,
                 struct strings *tables, struct error *err)
{
    return landing_list(lake, pipeline, databases, tables, err);
}

bool outlet_read_progress(struct lake *lake, const struct pipeline *pipeline, const char *database,
                          const char *table, struct progress *progress)
{
    struct sink *sink = NULL;
    struct error ignored;
    bool ok = outlet_open(lake, pipeline, database, table, &sink, &ignored) &&
              sink_facts(sink).committed.progress &&
              progress_from_text(sink_facts(sink).committed.progress, progress, &ignored);

    sink_free(sink);
    return ok;
}
