/* Settings that name no table, or hardly do what was meant. */
#include "base/alloc.h"
#include "config/table_pattern.h"
#include "engine/outlet.h"
#include "engine/plan/planner.h"
#include "engine/transform/transformer.h"

static bool is_ruled(const struct table_pattern *pattern, const struct routing *routing,
                     const struct planned_table *table)
{
    struct destination to;
    bool matches =
        routing_resolve(routing, table->database, table->name, &to, &(struct error){0}) &&
        table_pattern_matches(pattern, to.database, to.table);

    destination_free(&to);
    return matches;
}

/* The rules name tables as they are called after the routing. */
static void note_unused_rules(struct plan *plan, const char *option,
                              const struct column_rules *rules, const struct routing *routing)
{
    for (size_t i = 0; i < rules->count; i++) {
        size_t table = 0;

        while (table < plan->table_count &&
               !is_ruled(rules->items[i].tables, routing, &plan->tables[table]))
            table++;
        if (table == plan->table_count)
            strings_adopt(
                &plan->unused_settings,
                xasprintf(
                    "%s names %s, which is no synced table; check its spelling and letter case",
                    option, rules->items[i].text));
    }
}

static void note_unused_routes(struct plan *plan, const struct routing *routing)
{
    for (size_t i = 0; i < routing->rule_count; i++) {
        size_t table = 0;

        while (table < plan->table_count &&
               !routing_rule_matches(routing, i, plan->tables[table].database,
                                     plan->tables[table].name))
            table++;
        if (table == plan->table_count)
            strings_adopt(&plan->unused_settings,
                          xasprintf("route %zu matches no synced table; check the spelling and "
                                    "letter case of its source-table",
                                    i + 1));
    }
}

static void note_unused_transforms(struct plan *plan, const struct transforms *transforms)
{
    for (size_t i = 0; i < transforms->count; i++) {
        size_t table = 0;

        while (table < plan->table_count &&
               transforms_find(transforms, plan->tables[table].database,
                               plan->tables[table].name) != &transforms->rules[i])
            table++;
        if (table == plan->table_count)
            strings_adopt(&plan->unused_settings,
                          xasprintf("the transform on line %zu is the first match of no synced "
                                    "table; check its source-table",
                                    transforms->rules[i].line));
    }
}

void plan_note_settings(struct plan *plan, const struct pipeline *pipeline)
{
    note_unused_routes(plan, &pipeline->routing);
    note_unused_rules(plan, "sink.partition.key", &pipeline->sink.partition_keys,
                      &pipeline->routing);
    note_unused_rules(plan, "source.dates-as-string.columns", &pipeline->source.dates_as_string,
                      &(struct routing){0});
    note_unused_rules(plan, "source.scan.incremental.snapshot.chunk.key-column",
                      &pipeline->source.chunk_keys, &(struct routing){0});
    note_unused_transforms(plan, &pipeline->transforms);
    for (size_t i = 0; i < plan->table_count; i++) {
        if (plan->tables[i].sink)
            transformer_add_pitfalls(plan->tables[i].sink, &plan->tables[i].dossier.definition,
                                     &plan->transform_pitfalls);
    }
}
