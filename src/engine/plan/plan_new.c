/* Where a table starts that the lake lacks, or holds as another program's. */
#include "base/alloc.h"
#include "base/crew.h"
#include "engine/plan/planner.h"
#include "mysql/watermark.h"

#define TABLES_A_BATCH 100

/* What the source says of a table. */
struct answer {
    struct table_probe probe;
    struct place read_at; /* The binlog's end just after it was read. */
    struct error *refusal;
};

/* Tables of one database, which share their look-ups. */
struct probe_batch {
    size_t first;
    size_t end;
};

struct probing {
    struct planner *planner;
    struct probe_batch *batches;
    size_t batch_count;
    struct connection *connections[CREW_MAX_HANDS];
};

/* A position that was given for adoption says nothing of tables that the lake lacks, then or later.
 */
static bool loads_new_tables(const struct planner *planner)
{
    enum startup_mode mode = planner->pipeline->source.startup.mode;

    return mode == STARTUP_INITIAL || mode == STARTUP_SNAPSHOT ||
           planner->plan->options.adopt != ADOPT_NOTHING || planner->has_adopted_table;
}

static bool is_foreign(const struct planned_table *table)
{
    return sink_facts(table->sink).foreign != FOREIGN_NONE;
}

static bool has_given_start(const struct planner *planner, const struct planned_table *table)
{
    return !is_foreign(table) && !loads_new_tables(planner) && planner_starts_in_the_past(planner);
}

/* The definitions that we read next must have in them all DDL before the start. */
static bool find_start(struct planner *planner, struct planned_table *table, struct error *err)
{
    struct plan *plan = planner->plan;

    if (!table->is_new)
        return true;
    if (has_given_start(planner, table))
        return planner_find_given_start(planner, err);
    planner->is_now_visible = planner->is_now_visible || plan->options.dry_run ||
                              watermark_wait(planner->connection, &plan->server, &plan->now, err);
    return planner->is_now_visible;
}

static bool is_asked_for(const struct planned_table *table)
{
    return table->is_new && !table->progress.blocked_reason;
}

static void cut_batches(struct probing *probing)
{
    const struct plan *plan = probing->planner->plan;
    struct probe_batch *batch = NULL;

    for (size_t i = 0, size = 0; i < plan->table_count; i++) {
        if (!is_asked_for(&plan->tables[i]))
            continue;
        if (!batch || size == TABLES_A_BATCH ||
            strcmp(plan->tables[batch->first].database, plan->tables[i].database) != 0) {
            batch = ARRAY_PUSH(probing->batches, probing->batch_count);
            batch->first = i;
            size = 0;
        }
        batch->end = i + 1;
        size++;
    }
}

static bool probe_batch(void *context, size_t item, size_t hand, struct error *err)
{
    const struct probing *probing = context;
    const struct planner *planner = probing->planner;
    const struct plan *plan = planner->plan;
    struct probe_batch range = probing->batches[item];
    struct definition_batch batch = {.database = plan->tables[range.first].database};
    struct prober prober = {probing->connections[hand], &planner->pipeline->source, &plan->server,
                            plan->charsets, &batch};
    bool ok = true;

    for (size_t i = range.first; i < range.end; i++) {
        if (is_asked_for(&plan->tables[i]))
            strings_add(&batch.names, plan->tables[i].name);
    }
    for (size_t i = range.first; ok && i < range.end; i++) {
        const struct planned_table *table = &plan->tables[i];
        struct answer *answer = &planner->answers[i];

        if (!is_asked_for(table) ||
            (table_probe_take(&prober, table->database, table->name, &answer->probe, err) &&
             server_read_end(prober.connection, &answer->read_at, err) &&
             server_check_same(&plan->server, &answer->read_at, err)))
            continue;
        ok = err->kind == ERROR_TABLE;
        if (ok)
            error_keep(&answer->refusal, err);
        else
            error_prefix(err, "%s", table->label);
    }
    definition_batch_free(&batch);
    return ok;
}

/* Many tables get as many connections as their load will take, if the server allows them. */
static bool probe_tables(struct planner *planner, struct error *err)
{
    struct probing probing = {.planner = planner, .connections = {planner->connection}};
    size_t most = MIN((size_t)planner->pipeline->parallelism, CREW_MAX_HANDS);
    size_t hands = 1;

    cut_batches(&probing);
    while (hands < MIN(most, probing.batch_count / 2) &&
           connection_open(&planner->pipeline->source.server, PLANNER_TIMEOUT_MS,
                           &probing.connections[hands], err))
        hands++;

    bool ok = crew_do_waiting(
        (struct chores){.count = probing.batch_count, .run = probe_batch, .context = &probing},
        hands, err);

    for (size_t i = 1; i < hands; i++)
        connection_free(probing.connections[i]);
    free(probing.batches);
    return ok;
}

static bool plan_new_table(struct planner *planner, struct planned_table *table, struct error *err)
{
    struct plan *plan = planner->plan;
    struct answer *answer = &planner->answers[table - plan->tables];

    free(table->progress.pipeline);
    table->progress.pipeline = xstrdup(planner->pipeline->name);
    if (!is_asked_for(table) || answer->refusal)
        return error_check_kept(answer->refusal, err);

    bool adopts = is_foreign(table) && plan->options.adopt != ADOPT_NOTHING;
    bool loads = !is_foreign(table) && loads_new_tables(planner);

    table->is_deferred = !answer->probe.exists || (loads && planner->has_known_table);
    if (!answer->probe.exists)
        return true;
    if (loads && answer->probe.unused_setting)
        strings_add(&plan->unused_settings, answer->probe.unused_setting);
    planned_table_take_probe(table, &answer->probe, loads);
    table->progress.defined_at = answer->read_at;
    if (adopts)
        return plan_adoption(planner, table, err);
    position_copy(&table->progress.position,
                  has_given_start(planner, table) ? &planner->given_start : &plan->now);
    return planned_table_start_new(table, &planner->pipeline->source, err);
}

bool plan_new_tables(struct planner *planner, struct error *err)
{
    size_t count = planner->plan->table_count;

    planner->answers = xcalloc(count, sizeof *planner->answers);

    bool ok = planner_for_each_table(planner, find_start, err) && probe_tables(planner, err) &&
              planner_for_each_table(planner, plan_new_table, err);

    for (size_t i = 0; i < count; i++) {
        table_probe_free(&planner->answers[i].probe);
        free(planner->answers[i].refusal);
    }
    free(planner->answers);
    planner->answers = NULL;
    return ok;
}
