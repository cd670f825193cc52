#include "engine/plan/planned_table.h"

#include "base/alloc.h"

void planned_table_init(struct planned_table *table, const char *database, const char *name)
{
    *table = (struct planned_table){.database = xstrdup(database),
                                    .name = xstrdup(name),
                                    .label = xasprintf("%s.%s", database, name)};
}

void planned_table_free(struct planned_table *table)
{
    sink_free(table->sink);
    shape_free(table->shape);
    schema_free(&table->next_schema);
    progress_free(&table->progress);
    dossier_free(&table->dossier);
    strings_free(&table->adoption.notes);
    free(table->database);
    free(table->name);
    free(table->label);
    *table = (struct planned_table){0};
}

void planned_table_block(struct planned_table *table, const struct error *why)
{
    free(table->progress.blocked_reason);
    table->progress.blocked_reason = xstrdup(why->message);
    table->is_blocked_by_damage = why->is_damage;
    table->adoption.way = ADOPT_NOTHING;
}

char *planned_table_describe_adoption(const struct planned_table *table)
{
    const struct strings *notes = &table->adoption.notes;
    bool is_replayed = table->adoption.way == ADOPT_POSITION;
    struct buf text = {0};

    buf_append_text(&text, is_replayed ? "from " : "by a reload");
    if (is_replayed)
        position_append_text(&table->progress.position, &text);
    for (size_t i = 0; i < notes->count; i++)
        buf_printf(&text, ". Note that %s", notes->items[i]);
    return buf_take_text(&text);
}

bool planned_table_read_stored(struct planned_table *table, struct error *err)
{
    struct sink_facts facts = sink_facts(table->sink);
    const char *dossier = facts.committed.definition ? facts.committed.definition : "";
    struct progress progress;

    if (!progress_from_text(facts.committed.progress, &progress, err))
        return false;
    progress_free(&table->progress);
    table->progress = progress;
    dossier_free(&table->dossier);
    schema_free(&table->next_schema);
    if (!dossier_from_text(dossier, &progress, &table->dossier, err))
        return false;
    schema_copy(&table->next_schema, facts.existing_schema);
    return true;
}

void planned_table_take_probe(struct planned_table *table, struct table_probe *probe, bool loads)
{
    struct progress *progress = &table->progress;

    definition_free(&table->dossier.definition);
    table->dossier.definition = probe->definition;
    probe->definition = (struct table_definition){0};
    table->size = probe->size;
    table->is_tracked = true;
    progress_drop_ranges(progress);
    progress->tally = (struct tally){.changes = progress->tally.changes};
    progress->defined_at = (struct place){0};
    progress->is_dropped = false;
    if (!loads)
        return;
    source_index_free(&progress->order);
    source_index_copy(&progress->order, &probe->order);
    *ARRAY_PUSH(progress->ranges, progress->range_count) = (struct chunk_range){0};
    progress->rows_expected = probe->size.rows;
}

bool planned_table_start(struct planned_table *table, const struct source_config *config,
                         const struct schema *lake, struct error *err)
{
    return shape_new(&table->dossier.definition, config, lake, &table->shape, err) &&
           sink_start(table->sink, &table->shape->lake, table->size, err);
}

bool planned_table_start_new(struct planned_table *table, const struct source_config *config,
                             struct error *err)
{
    struct sink_facts facts = sink_facts(table->sink);
    struct schema schema = {0};
    bool ok =
        (facts.foreign == FOREIGN_NONE || ownership_refuse(facts.location, facts.foreign, err)) &&
        definition_map(&table->dossier.definition, config, facts.existing_schema, &schema, err) &&
        planned_table_start(table, config, &schema, err);

    schema_free(&schema);
    return ok;
}
