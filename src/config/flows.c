#include "config/flows.h"

#include <stdlib.h>
#include <strings.h>

#include "config/pipeline.h"
#include "config/table_pattern.h"

void flows_free(struct flows *flows)
{
    for (struct flow *flow = flows->items; flow && flow < flows->items + flows->count; flow++) {
        free(flow->name);
        free(flow->database);
        free(flow->table);
        table_pattern_free(flow->tables);
        settings_free(&flow->options);
    }
    free(flows->items);
    settings_free(&flows->session);
    *flows = (struct flows){0};
}

size_t flow_count(const struct pipeline *pipeline)
{
    return MAX(pipeline->flows.count, 1);
}

struct flow flow_at(const struct pipeline *pipeline, size_t index)
{
    if (pipeline->flows.count > 0)
        return pipeline->flows.items[index];
    return (struct flow){.tables = pipeline->source.tables, .options = pipeline->written};
}

bool flow_reads(const struct flow *flow, const char *database, const char *table)
{
    if (flow->table)
        return strcasecmp(flow->table, table) == 0 && strcasecmp(flow->database, database) == 0;
    return flow->tables && table_pattern_matches(flow->tables, database, table);
}

struct flow flow_of_table(const struct pipeline *pipeline, const char *database, const char *table)
{
    for (size_t i = 0; i < pipeline->flows.count; i++) {
        if (flow_reads(&pipeline->flows.items[i], database, table))
            return pipeline->flows.items[i];
    }
    return flow_at(pipeline, 0);
}
