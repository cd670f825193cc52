/* Finds a start for adoption that is too late. A lake table cannot hold a change that was made
 * after its last commit, so a start that lies past such a change would lose it. */
#include <inttypes.h>

#include "base/alloc.h"
#include "engine/plan/planner.h"

/* Before the newest commit of any table, so that one quiet table has no weeks of binlog read. */
#define LOOK_BACK_MS (INT64_C(3600) * 1000)
#define STATEMENT_BYTES (16 * MIB)

struct search {
    struct planner *planner;
    bool *is_touched; /* For each table of the plan, by the transaction in hand. */
};

static bool is_replayed(const struct planned_table *table)
{
    return table->adoption.way == ADOPT_POSITION;
}

static void *note_table(void *context, const char *database, const char *name)
{
    const struct search *search = context;
    const struct plan *plan = search->planner->plan;

    for (size_t i = 0; i < plan->table_count; i++) {
        const struct planned_table *table = &plan->tables[i];

        search->is_touched[i] |=
            is_replayed(table) && server_compare_names(&plan->server, table->name, name) == 0 &&
            server_compare_names(&plan->server, table->database, database) == 0;
    }
    return NULL;
}

/* Gives whether any table starts after the transaction. */
static bool judge(const struct search *search, const struct transaction *transaction)
{
    struct plan *plan = search->planner->plan;
    const struct place *end = transaction->step.end;
    bool is_skipped = false;
    struct error why;

    for (size_t i = 0; i < plan->table_count; i++) {
        struct planned_table *table = &plan->tables[i];
        bool is_touched = search->is_touched[i];

        search->is_touched[i] = false;
        if (!is_replayed(table) || !position_has(&table->progress.position, &transaction->step))
            continue;
        is_skipped = true;
        if (!is_touched || (int64_t)transaction->timestamp * 1000 <= table->adoption.last_write_ms)
            continue;
        error_format(&why, ERROR_TABLE,
                     "the start position would skip its change at %s:%" PRIu64
                     ", made after the lake table's last commit (at timestamp-millis %" PRId64
                     "); give a position from before the checkpoint of that commit, or use "
                     "--adopt reload",
                     end->file, end->offset, table->adoption.last_write_ms);
        planned_table_block(table, &why);
    }
    return is_skipped;
}

/* 0 if there is nothing to look for. */
static int64_t search_from_ms(const struct plan *plan)
{
    int64_t oldest = INT64_MAX, newest = 0;

    for (size_t i = 0; i < plan->table_count; i++) {
        if (is_replayed(&plan->tables[i])) {
            oldest = MIN(oldest, plan->tables[i].adoption.last_write_ms);
            newest = MAX(newest, plan->tables[i].adoption.last_write_ms);
        }
    }
    return newest > 0 ? MAX(oldest, newest - LOOK_BACK_MS) : 0;
}

static bool read_skipped(const struct search *search, struct binlog *binlog,
                         struct position *position, struct error *err)
{
    const struct plan *plan = search->planner->plan;
    const struct transaction *next;

    memset(search->is_touched, 0, plan->table_count * sizeof *search->is_touched);
    if (!binlog_open(binlog, position, err))
        return false;
    while (place_compare(&position->place, &plan->server.end) < 0) {
        if (!binlog_next(binlog, &next, err))
            return false;
        if (next->step.id != STEP_NO_TRANSACTION && !judge(search, next))
            break;
        position_advance(position, &next->step);
    }
    return true;
}

static bool locate_time(struct binlog *binlog, const struct planner *planner,
                        struct startup_config *startup, struct position *position,
                        struct error *err)
{
    if (binlog_locate(binlog, &planner->retained, position, err))
        return true;
    startup->mode = STARTUP_EARLIEST_OFFSET;
    return err->kind == ERROR_CONFIG && binlog_locate(binlog, &planner->retained, position, err);
}

bool plan_check_gaps(struct planner *planner, struct error *err)
{
    const struct plan *plan = planner->plan;
    struct source_config source = planner->pipeline->source;

    source.startup =
        (struct startup_config){.mode = STARTUP_TIMESTAMP, .timestamp_ms = search_from_ms(plan)};
    if (source.startup.timestamp_ms == 0 || !planner->has_given_start)
        return true;

    struct search search = {planner, xcalloc(plan->table_count, sizeof *search.is_touched)};
    struct position position = {0};
    struct binlog *binlog = binlog_new(
        &(struct binlog_options){.source = &source,
                                 .server = &plan->server,
                                 .server_id = planner_server_id(planner),
                                 .assembler = {.spill_folder = planner->pipeline->state_dir,
                                               .memory_limit = STATEMENT_BYTES,
                                               .find_table = note_table,
                                               .context = &search}});
    bool ok = locate_time(binlog, planner, &source.startup, &position, err) &&
              read_skipped(&search, binlog, &position, err);

    binlog_free(binlog);
    position_free(&position);
    free(search.is_touched);
    return ok;
}
