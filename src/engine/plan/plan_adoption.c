/* Where each table that is to be adopted starts, and whether its writer has stopped. */
#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/units.h"
#include "engine/adopt/suitability.h"
#include "engine/memory.h"
#include "engine/plan/planner.h"
#include "engine/transform/transformer.h"
#include "lake/reshape.h"

#define MAX_WAIT_MS (INT64_C(5) * 60 * 1000)

/* A job that continued our table began at our last commit, unless that was not exact. */
static bool take_own_position(const struct planner *planner, struct planned_table *table)
{
    const char *text = sink_facts(table->sink).superseded_progress;
    struct progress stored = {0};
    struct error ignored;
    bool serves =
        text && progress_from_text(text, &stored, &ignored) &&
        strcmp(progress_phase(&stored), "streaming") == 0 &&
        retained_resume(&planner->retained, &planner->plan->server, &stored.position, &ignored);

    if (serves)
        position_copy(&table->progress.position, &stored.position);
    progress_free(&stored);
    return serves;
}

/* A given position comes first, since a job that lagged may have overwritten our rows with older
 * ones. It may be left over from an earlier adoption, so one that is purged stops no other table.
 */
static bool choose_position(struct planner *planner, struct planned_table *table, struct error *err)
{
    if (!planner_starts_in_the_past(planner))
        return take_own_position(planner, table) ||
               error_set(err, ERROR_TABLE,
                         "--adopt position has no position for it that the binlog still holds; "
                         "set scan.startup.mode to specific-offset or timestamp, with a position "
                         "from before the last commit of the job that wrote it, or use --adopt "
                         "reload");
    if (planner_find_given_start(planner, err)) {
        position_copy(&table->progress.position, &planner->given_start);
        return true;
    }
    if (err->kind != ERROR_CONFIG)
        return false;

    struct error cause = *err;

    return take_own_position(planner, table) ||
           error_set(err, ERROR_TABLE, "%.*s; correct that position, or use --adopt reload",
                     (int)strcspn(cause.message, ";"), cause.message);
}

/* Old rows stay as they are, so at most some columns become optional. */
static bool loosen(const struct planner *planner, struct planned_table *table,
                   const struct schema *next, struct error *err)
{
    struct shape *shape = NULL;
    bool differs = false;

    for (size_t i = 0; i < next->field_count; i++)
        differs |= next->fields[i].nullable != table->shape->lake.fields[i].nullable;
    if (!differs)
        return true;

    bool ok =
        shape_new(&table->dossier.definition, &planner->pipeline->source, next, &shape, err) &&
        sink_evolve(table->sink, &shape->lake, err);

    shape_free(ok ? table->shape : shape);
    if (ok)
        table->shape = shape;
    return ok;
}

/* Also before a reload: the sink then checks the key, the partitions and the pipeline's options. */
static bool start_sink(const struct planner *planner, struct planned_table *table,
                       const struct schema *next, struct error *err)
{
    const struct schema *now =
        transformer_is_in(table->sink) ? next : sink_facts(table->sink).existing_schema;

    return planned_table_start(table, &planner->pipeline->source, now, err) &&
           (table->adoption.way == ADOPT_RELOAD || loosen(planner, table, next, err));
}

bool plan_adoption(struct planner *planner, struct planned_table *table, struct error *err)
{
    const struct pipeline *pipeline = planner->pipeline;
    struct adoption *adoption = &table->adoption;
    struct foreign_table foreign = {0};
    struct schema schema = {0};

    adoption->way = planner->plan->options.adopt;

    /* Iceberg's swap lists the files that it removes. */
    bool reads_old_files = adoption->way == ADOPT_POSITION || pipeline->sink.type == SINK_ICEBERG;
    bool ok = foreign_table_open(planner->plan->lake, pipeline, table, &foreign, err) &&
              suitability_check(pipeline, table, &foreign, &schema, err) &&
              (!reads_old_files ||
               foreign_table_check_readable(&foreign, memory_for_each_loader(pipeline), err)) &&
              (adoption->way == ADOPT_RELOAD || choose_position(planner, table, err)) &&
              start_sink(planner, table, &schema, err);

    adoption->last_write_ms = foreign.inspection.last_write_ms;
    table->is_deferred = adoption->way == ADOPT_RELOAD;
    if (ok)
        planner->next_foreign_write_ms =
            MAX(planner->next_foreign_write_ms, foreign_table_next_write_due_ms(&foreign));
    foreign_table_free(&foreign);
    schema_free(&schema);
    return ok;
}

static bool check_writer_stopped(struct planner *planner, struct planned_table *table,
                                 struct error *err)
{
    struct foreign_table foreign = {0};
    bool ok =
        table->adoption.way == ADOPT_NOTHING ||
        foreign_table_open_unchanged(planner->plan->lake, planner->pipeline, table, &foreign, err);

    foreign_table_free(&foreign);
    return ok;
}

/* A commit under a running job is found out only at the next, and can make that job's later
 * changes lose to our rows. */
bool plan_await_foreign_writers(struct planner *planner, struct error *err)
{
    int64_t wait_ms = MIN(planner->next_foreign_write_ms - clock_wall_ms(), MAX_WAIT_MS);
    struct buf duration = {0};

    if (wait_ms <= 0 || planner->plan->options.dry_run)
        return true;
    units_append_duration(&duration, wait_ms);
    log_info("waiting %s, to see whether Flink still writes to the tables that are to be adopted",
             buf_text(&duration));
    buf_free(&duration);
    clock_sleep_ms(wait_ms);
    return planner_for_each_table(planner, check_writer_stopped, err);
}
