#include "config/transforms.h"

#include "base/alloc.h"
#include "config/table_pattern.h"

struct transform_rule *transforms_add(struct transforms *transforms)
{
    return ARRAY_PUSH(transforms->rules, transforms->count);
}

const struct transform_rule *transforms_find(const struct transforms *transforms,
                                             const char *database, const char *table)
{
    for (size_t i = 0; i < transforms->count; i++) {
        if (table_pattern_matches(transforms->rules[i].tables, database, table))
            return &transforms->rules[i];
    }
    return NULL;
}

static void free_rule(struct transform_rule *rule)
{
    table_pattern_free(rule->tables);
    schema_free(&rule->declared_source);
    free(rule->source_time_zone);
    free(rule->computed_source.text);
    free(rule->projection.text);
    free(rule->filter.text);
    schema_free(&rule->declared_lake);
    strings_free(&rule->primary_keys);
    strings_free(&rule->partition_keys);
    properties_free(&rule->table_options);
}

void transforms_free(struct transforms *transforms)
{
    for (size_t i = 0; i < transforms->count; i++)
        free_rule(&transforms->rules[i]);
    free(transforms->rules);
    free(transforms->time_zone);
    *transforms = (struct transforms){0};
}
