#include "engine/selection.h"

#include "base/alloc.h"

bool selection_has(const struct pipeline *pipeline, const struct strings *only,
                   const char *database, const char *name)
{
    char *label = xasprintf("%s.%s", database, name);
    bool is_meant = !only || only->count == 0 || strings_have(only, label);

    free(label);
    return is_meant && pipeline_selects(pipeline, database, name);
}

bool selection_list_candidates(struct connection *connection, struct result *found,
                               struct error *err)
{
    return connection_query(connection,
                            "SELECT TABLE_SCHEMA, TABLE_NAME FROM information_schema.TABLES "
                            "WHERE TABLE_TYPE IN ('BASE TABLE', 'SYSTEM VERSIONED')",
                            found, err);
}
