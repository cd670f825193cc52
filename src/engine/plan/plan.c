#include "engine/plan/plan.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/crew.h"
#include "engine/evolve/shadow_names.h"
#include "engine/memory.h"
#include "engine/outlet.h"
#include "engine/plan/planner.h"
#include "engine/selection.h"
#include "mysql/watermark.h"

bool plan_selects(const struct plan *plan, const struct pipeline *pipeline, const char *database,
                  const char *name)
{
    return selection_has(pipeline, plan->options.only_tables, database, name);
}

static void add_table(struct plan *plan, const char *database, const char *name)
{
    planned_table_init(ARRAY_PUSH(plan->tables, plan->table_count), database, name);
}

static int compare_tables(const void *a, const void *b)
{
    const struct planned_table *left = a, *right = b;
    int order = strcmp(left->database, right->database);

    return order != 0 ? order : strcmp(left->name, right->name);
}

static void sort_tables(struct plan *plan)
{
    if (plan->table_count > 0)
        qsort(plan->tables, plan->table_count, sizeof *plan->tables, compare_tables);
}

static bool list_source_tables(struct planner *planner, struct error *err)
{
    struct result found = {0};

    if (!selection_list_candidates(planner->connection, &found, err))
        return false;
    for (size_t row = 0; row < found.row_count; row++) {
        const char *database = result_value(&found, row, 0);
        const char *name = result_value(&found, row, 1);

        if (plan_selects(planner->plan, planner->pipeline, database, name))
            add_table(planner->plan, database, name);
    }
    result_free(&found);
    sort_tables(planner->plan);
    return true;
}

/* A table that was dropped or renamed while we were stopped is still owed its last changes. So is
 * one whose shadow may yet take its place. */
static bool is_owed_changes(struct planner *planner, const char *database, const char *name)
{
    struct progress progress = {0};
    bool ours =
        outlet_read_progress(planner->plan->lake, planner->pipeline, database, name, &progress) &&
        strcmp(progress.pipeline, planner->pipeline->name) == 0;
    bool is_owed =
        ours && (!progress.is_dropped || progress.reload_reason || progress.shadow_count > 0);

    planner->has_dropped_table |= ours;
    progress_free(&progress);
    return is_owed;
}

static bool list_vanished_tables(struct planner *planner, struct error *err)
{
    struct plan *plan = planner->plan;
    size_t source_count = plan->table_count;
    struct strings databases = {0};
    struct strings names = {0};
    bool ok = outlet_list(plan->lake, planner->pipeline, &databases, &names, err);

    for (size_t i = 0; ok && i < names.count; i++) {
        struct planned_table key = {.database = databases.items[i], .name = names.items[i]};

        if (plan_selects(plan, planner->pipeline, key.database, key.name) &&
            !(source_count > 0 &&
              bsearch(&key, plan->tables, source_count, sizeof key, compare_tables)) &&
            is_owed_changes(planner, key.database, key.name))
            add_table(plan, key.database, key.name);
    }
    strings_free(&databases);
    strings_free(&names);
    sort_tables(plan);
    return ok;
}

uint32_t planner_server_id(const struct planner *planner)
{
    return planner->plan->options.dry_run ? 0 : (uint32_t)planner->pipeline->source.server_id;
}

bool planner_starts_in_the_past(const struct planner *planner)
{
    enum startup_mode mode = planner->pipeline->source.startup.mode;

    return mode == STARTUP_EARLIEST_OFFSET || mode == STARTUP_SPECIFIC_OFFSET ||
           mode == STARTUP_TIMESTAMP;
}

bool planner_find_given_start(struct planner *planner, struct error *err)
{
    if (planner->has_given_start)
        return true;

    struct binlog *binlog =
        binlog_new(&(struct binlog_options){.source = &planner->pipeline->source,
                                            .server = &planner->plan->server,
                                            .server_id = planner_server_id(planner)});

    position_free(&planner->given_start);
    planner->has_given_start =
        binlog_locate(binlog, &planner->retained, &planner->given_start, err);
    binlog_free(binlog);
    return planner->has_given_start;
}

static bool is_known(const struct planned_table *table)
{
    return table->sink && sink_facts(table->sink).committed.progress;
}

static bool open_table(struct planner *planner, struct planned_table *table, struct error *err)
{
    struct plan *plan = planner->plan;

    if (!table_probe_check_logged(&plan->server, table->database, err) ||
        !outlet_open(plan->lake, planner->pipeline, table->database, table->name, &table->sink,
                     err))
        return false;
    table->is_new = !is_known(table);
    return table->is_new || planned_table_read_stored(table, err);
}

/* The schema is the last thing that is read. */
static bool has_read_stored(const struct planned_table *table)
{
    return table->next_schema.field_count > 0;
}

static bool plan_if_known(struct planner *planner, struct planned_table *table, struct error *err)
{
    planner->has_known_table |= is_known(table);
    return !has_read_stored(table) || plan_known_table(planner, table, err);
}

static bool start_if_resumed(struct planner *planner, struct planned_table *table,
                             struct error *err)
{
    return !table->is_tracked || table->progress.reload_reason || table->progress.blocked_reason ||
           planned_table_start(table, &planner->pipeline->source, &table->next_schema, err);
}

static bool take_step(struct planner *planner, planning_step *step, struct planned_table *table,
                      struct error *err)
{
    if (step(planner, table, err))
        return true;
    if (err->kind != ERROR_TABLE) {
        error_prefix(err, "%s", table->label);
        return false;
    }
    planned_table_block(table, err);
    return true;
}

bool planner_for_each_table(struct planner *planner, planning_step *step, struct error *err)
{
    for (size_t i = 0; i < planner->plan->table_count; i++) {
        if (!take_step(planner, step, &planner->plan->tables[i], err))
            return false;
    }
    return true;
}

struct lake_step {
    struct planner *planner;
    planning_step *step;
    bool is_for_shared;
};

static bool take_lake_step(void *context, size_t item, size_t hand, struct error *err)
{
    const struct lake_step *step = context;
    struct planned_table *table = &step->planner->plan->tables[item];

    (void)hand;
    return outlet_is_shared(step->planner->pipeline, table->database, table->name) !=
               step->is_for_shared ||
           take_step(step->planner, step->step, table, err);
}

/* For a step that waits for the lake, and changes only its table. Shards go in their order. */
static bool for_each_table_at_once(struct planner *planner, planning_step *step, struct error *err)
{
    struct chores alone = {.count = planner->plan->table_count,
                           .run = take_lake_step,
                           .context = &(struct lake_step){planner, step, false}};
    struct chores shared = alone;

    shared.context = &(struct lake_step){planner, step, true};
    return crew_do_waiting(alone, 2 + memory_allows_committers(planner->pipeline), err) &&
           crew_do_waiting(shared, 1, err);
}

static bool is_shadow(const struct planner *planner, const struct planned_table *table)
{
    const struct plan *plan = planner->plan;

    for (size_t i = 0; i < plan->table_count; i++) {
        const struct planned_table *owner = &plan->tables[i];

        for (size_t j = 0; j < owner->dossier.shadow_count; j++) {
            const struct shadow *shadow = &owner->dossier.shadows[j];

            if (shadow->tool != TOOL_UNKNOWN &&
                server_compare_names(&plan->server, shadow->name, table->name) == 0 &&
                server_compare_names(&plan->server, owner->database, table->database) == 0)
                return true;
        }
    }
    return shadow_name_is_hidden(planner->pipeline, table->database, table->name);
}

static void leave_out_shadows(struct planner *planner)
{
    struct plan *plan = planner->plan;

    for (size_t i = plan->table_count; i-- > 0;) {
        struct planned_table *table = &plan->tables[i];

        if (!table->is_new || !is_shadow(planner, table))
            continue;
        strings_add(&plan->left_out, table->label);
        planned_table_free(table);
        memmove(table, table + 1, (--plan->table_count - i) * sizeof *table);
    }
}

static bool plan_tables(struct planner *planner, struct error *err)
{
    if (!for_each_table_at_once(planner, open_table, err) ||
        !planner_for_each_table(planner, plan_if_known, err) ||
        !for_each_table_at_once(planner, start_if_resumed, err))
        return false;
    leave_out_shadows(planner);
    if (planner->plan->table_count == 0 && !planner->has_dropped_table)
        return error_set(err, ERROR_CONFIG, NO_TABLE_MATCHES);
    return plan_new_tables(planner, err) && plan_await_foreign_writers(planner, err) &&
           plan_check_gaps(planner, err);
}

static bool read_source(struct planner *planner, struct error *err)
{
    const struct source_config *source = &planner->pipeline->source;
    struct plan *plan = planner->plan;

    if (!connection_open(&source->server, PLANNER_TIMEOUT_MS, &planner->connection, err) ||
        !server_read(planner->connection, &plan->server, err))
        return false;
    if (source->server_id != 0 && source->server_id == plan->server.id)
        return error_set(err, ERROR_CONFIG,
                         "source.server-id is the server's own server_id; choose another, or "
                         "leave it out");
    if (connection_cipher(planner->connection))
        plan->cipher = xstrdup(connection_cipher(planner->connection));
    planner->replica_deadline_ms = clock_steady_ms() + source->server.connect_timeout_ms;
    return retained_read(planner->connection, &plan->server, &planner->retained, err) &&
           watermark_take(planner->connection, &plan->server, &plan->now, err) &&
           list_source_tables(planner, err);
}

bool plan_make(const struct pipeline *pipeline, const struct plan_options *options,
               struct plan *plan, struct error *err)
{
    struct planner planner = {.pipeline = pipeline, .plan = plan};
    struct lake_options lake = {.config = &pipeline->sink,
                                .spill_folder = pipeline->state_dir,
                                .cache_bytes = memory_for_lake_caches(pipeline),
                                .read_only = options->dry_run,
                                .may_adopt = options->adopt != ADOPT_NOTHING};

    plan->options = *options;
    plan->charsets = charsets_new();

    bool ok = read_source(&planner, err) && lake_open(&lake, &plan->lake, err) &&
              lake_check_writable(plan->lake, err) && list_vanished_tables(&planner, err) &&
              plan_tables(&planner, err);

    plan_note_settings(plan, pipeline);
    connection_free(planner.connection);
    retained_free(&planner.retained);
    position_free(&planner.given_start);
    return ok;
}

void plan_free(struct plan *plan)
{
    for (size_t i = 0; i < plan->table_count; i++)
        planned_table_free(&plan->tables[i]);
    free(plan->tables);
    position_free(&plan->now);
    strings_free(&plan->left_out);
    charsets_free(plan->charsets);
    lake_free(plan->lake);
    server_free(&plan->server);
    strings_free(&plan->unused_settings);
    strings_free(&plan->transform_pitfalls);
    free(plan->cipher);
    *plan = (struct plan){0};
}
