#include "engine/evolve/shadow_names.h"

#include "base/alloc.h"

static const struct {
    const char *suffix;
    enum shadow_tool tool;
} endings[] = {
    {"_new", TOOL_PT_OSC}, {"_old", TOOL_PT_OSC}, {"_gho", TOOL_GH_OST},
    {"_ghc", TOOL_GH_OST}, {"_ghk", TOOL_GH_OST}, {"_del", TOOL_GH_OST},
};

enum shadow_tool shadow_name_tool(const char *name)
{
    const char *suffix = strrchr(name, '_');

    for (size_t i = 0; name[0] == '_' && suffix > name + 1 && i < COUNT_OF(endings); i++) {
        if (strcmp(suffix, endings[i].suffix) == 0)
            return endings[i].tool;
    }
    return TOOL_UNKNOWN;
}

bool shadow_name_is_hidden(const struct pipeline *pipeline, const char *database, const char *name)
{
    if (shadow_name_tool(name) == TOOL_UNKNOWN)
        return false;

    /* A pattern that spells the name out takes neither of these. */
    char *other_start = xasprintf("_x%s", name + 1);
    char *other_end = xasprintf("%sx", name);
    bool is_wildcard = pipeline_selects(pipeline, database, other_start) ||
                       pipeline_selects(pipeline, database, other_end);

    free(other_start);
    free(other_end);
    return is_wildcard;
}
