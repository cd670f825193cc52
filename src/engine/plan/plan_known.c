/* Whether a table can go on from its last commit. */
#include "base/alloc.h"
#include "base/clock.h"
#include "engine/evolve/evolution.h"
#include "engine/plan/planner.h"
#include "engine/transform/transformer.h"

#define REPLICA_POLL_MS 500

/* A reset binlog starts again with the same file names and, in time, the same GTIDs. */
static bool is_before_reset(const struct place *place, const struct place *renewed)
{
    if (!place_same_server(place, renewed) || place->file_time == 0)
        return false;
    return place_same_file(place, renewed)
               ? place->file_time != renewed->file_time
               : place_compare(place, renewed) > 0 && place->file_time < renewed->file_time;
}

/* After a failover, gives the new server some time to apply what we have already seen. */
static bool check_position(struct planner *planner, struct position *position, struct error *err)
{
    const struct server *server = &planner->plan->server;

    if (is_before_reset(&position->place, &planner->plan->options.renewed_file))
        return error_set(err, ERROR_TABLE, "the source's binlog was reset after its position");
    while (!retained_resume(&planner->retained, server, position, err)) {
        if (err->kind != ERROR_TRANSIENT || clock_steady_ms() >= planner->replica_deadline_ms) {
            err->kind = ERROR_TABLE;
            return false;
        }
        clock_sleep_ms(REPLICA_POLL_MS);
        retained_free(&planner->retained);
        if (!retained_read(planner->connection, server, &planner->retained, err))
            return false;
    }
    return true;
}

/* An ERROR_TABLE says why the binlog cannot take the table on from its last commit. */
static bool check_tracked(struct planner *planner, struct planned_table *table, struct error *err)
{
    struct progress *progress = &table->progress;

    if (progress->blocked_reason)
        return error_set(err, ERROR_TABLE, "it was blocked: %.*s",
                         (int)strcspn(progress->blocked_reason, ";"), progress->blocked_reason);
    if (progress->is_dropped && progress->shadow_count == 0)
        return error_set(err, ERROR_TABLE, RELOAD_RECREATED);
    if (!dossier_belongs_to(&table->dossier, sink_facts(table->sink).committed.definition,
                            progress))
        return error_set(err, ERROR_TABLE, "its lake table was rolled back past a schema change");
    if (progress->range_count > 0 &&
        !source_index_fits(&progress->order, &table->dossier.definition))
        return error_set(err, ERROR_TABLE, "its stored progress is damaged");
    return check_position(planner, &progress->position, err) &&
           (!progress_is_ahead(progress) || check_position(planner, &progress->ahead, err));
}

/* What cannot be completed stays partial, and DDL that needs the rest then reloads the table. */
static bool complete_definition(struct planner *planner, struct planned_table *table,
                                struct error *err)
{
    struct table_definition current;

    if (!table->dossier.definition.is_partial)
        return true;
    if (!definition_read(planner->connection, table->database, table->name, &current, err))
        return err->kind != ERROR_TRANSIENT;
    definition_complete(&table->dossier.definition, &current);
    definition_free(&current);
    return true;
}

static bool learn_charsets(struct planner *planner, const struct dossier *dossier,
                           struct error *err)
{
    struct charsets *charsets = planner->plan->charsets;
    bool ok = charsets_learn(charsets, planner->connection, &dossier->definition, err);

    for (size_t i = 0; ok && i < dossier->shadow_count; i++)
        ok = charsets_learn(charsets, planner->connection, &dossier->shadows[i].definition, err);
    return ok;
}

/* Another program, or another setting for schema changes, may have left the two apart. */
static bool lake_has_all_columns(const struct pipeline *pipeline, const struct planned_table *table)
{
    const struct table_definition *definition = &table->dossier.definition;
    struct evolution evolution;

    evolution_plan_by_name(pipeline, definition, &table->next_schema, definition, &evolution);

    bool has_all = !evolution.changes_fields;

    evolution_free(&evolution);
    return has_all;
}

/* So that `validate` finds what is wrong with an edited transform before a reload does. */
static bool check_transform(struct planner *planner, const struct planned_table *table,
                            struct error *err)
{
    struct table_definition current;
    struct evolution evolution;

    if (!definition_read(planner->connection, table->database, table->name, &current, err))
        return err->kind != ERROR_TRANSIENT;
    evolution_plan_by_name(planner->pipeline, &table->dossier.definition, &table->next_schema,
                           &current, &evolution);
    for (size_t i = 0; i < current.key.part_count; i++) {
        size_t field =
            schema_find(&evolution.lake, current.columns[current.key.parts[i].column].name);

        if (field < evolution.lake.field_count)
            schema_add_key(&evolution.lake, field);
    }

    bool ok = transformer_check(table->sink, &evolution.lake, err);

    evolution_free(&evolution);
    definition_free(&current);
    return ok;
}

bool plan_known_table(struct planner *planner, struct planned_table *table, struct error *err)
{
    struct progress *progress = &table->progress;

    planner->has_adopted_table |= progress->was_adopted;
    table->is_tracked = check_tracked(planner, table, err);
    if (!table->is_tracked && err->kind != ERROR_TABLE)
        return false;
    if (!table->is_tracked && !progress->reload_reason)
        progress->reload_reason = xstrdup(err->message);
    free(progress->blocked_reason);
    progress->blocked_reason = NULL;
    if (transformer_is_outdated(table->sink)) {
        if (!check_transform(planner, table, err))
            return false;
        if (!progress->reload_reason)
            progress->reload_reason = xstrdup("its transform has changed");
    }
    if (!progress->reload_reason && !lake_has_all_columns(planner->pipeline, table))
        progress->reload_reason = xstrdup("its lake table has other columns than the source");
    if (!table->is_tracked)
        return true;
    return complete_definition(planner, table, err) &&
           learn_charsets(planner, &table->dossier, err);
}
