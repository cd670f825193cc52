#include "engine/upkeep/compact.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/crew.h"
#include "base/log.h"
#include "base/units.h"
#include "config/catalog_list.h"
#include "engine/control/control.h"
#include "engine/merge/landing.h"
#include "engine/metrics/meter.h"
#include "engine/process.h"
#include "engine/stored/progress.h"
#include "engine/upkeep/keeper.h"
#include "state/state.h"

#define DRAW_MS 200
#define LOG_MS 10000
/* The rest is for the lake's caches, and for libraries and metadata. */
#define TASKS_SHARE 2
#define CACHE_SHARE 8

struct target {
    struct sink *sink;
    struct ward *ward;
    struct lake *lake;
    char *database;
    char *name;
};

/* A bare warehouse may hold Paimon tables, and Iceberg tables in either catalog. */
struct compactor {
    const struct compact_options *options;
    struct compaction *result;
    struct target *targets; /* One for each table of the result. */
    size_t target_count;
    struct sink_config configs[3];
    struct lake *lakes[3];
    size_t lake_count;
    struct catalog_list catalogs;
    size_t memory_limit;
    size_t parallelism;
    const char *spill_folder;
};

static bool is_chosen(const struct compact_options *options, const char *database, const char *name,
                      const char *label)
{
    if (options->pipeline && !pipeline_selects(options->pipeline, database, name))
        return false;
    return options->tables->count == 0 ||
           strings_find(options->tables, label) < options->tables->count;
}

static bool has_location(const struct compactor *compactor, const struct sink *sink)
{
    for (size_t i = 0; i < compactor->target_count; i++) {
        if (compactor->targets[i].sink &&
            strcmp(sink_facts(compactor->targets[i].sink).location, sink_facts(sink).location) == 0)
            return true;
    }
    return false;
}

/* With a pipeline, tables go by their names at the source. */
static bool open_table(const struct compactor *compactor, struct lake *lake, const char *database,
                       const char *name, struct sink **sink, struct error *err)
{
    const struct pipeline *pipeline = compactor->options->pipeline;

    return pipeline ? landing_open(lake, pipeline, database, name, sink, err)
                    : sink_open(lake, database, name, sink, err);
}

static void add_table(struct compactor *compactor, struct lake *lake, enum sink_type type,
                      const char *database, const char *name)
{
    const struct compact_options *options = compactor->options;
    struct compacted_table table = {.label = xasprintf("%s.%s", database, name)};
    struct sink *sink = NULL;
    struct error err;
    bool chosen = is_chosen(options, database, name, table.label);
    bool may_repeat = compactor->lake_count > 1 ||
                      (options->pipeline && options->pipeline->routing.rule_count > 0 &&
                       options->tables->count == 0);

    if (chosen && !open_table(compactor, lake, database, name, &sink, &err))
        table.failure = xstrdup(err.message);
    if (sink && compactor->options->goal == UPKEEP_RESCALE && type != SINK_PAIMON) {
        table.failure = xstrdup("only Paimon tables have buckets; leave out --rescale");
        sink_free(sink);
        sink = NULL;
    }
    if (!chosen || (sink && may_repeat && has_location(compactor, sink))) {
        sink_free(sink);
        free(table.label);
        return;
    }
    if (sink)
        table.before = table.after = sink_facts(sink).stats;
    *ARRAY_PUSH(compactor->result->tables, compactor->result->table_count) = table;
    *ARRAY_PUSH(compactor->targets, compactor->target_count) = (struct target){
        .sink = sink, .lake = lake, .database = xstrdup(database), .name = xstrdup(name)};
}

static bool add_lake(struct compactor *compactor, struct sink_config config, struct error *err)
{
    const struct pipeline *pipeline = compactor->options->pipeline;
    size_t index = compactor->lake_count++;
    struct lake_options options = {.config = &compactor->configs[index],
                                   .spill_folder = compactor->spill_folder,
                                   .cache_bytes = compactor->memory_limit / CACHE_SHARE,
                                   .read_only = compactor->options->dry_run};
    struct strings databases = {0};
    struct strings names = {0};

    compactor->configs[index] = config;

    bool ok = lake_open(&options, &compactor->lakes[index], err) &&
              (pipeline ? landing_list(compactor->lakes[index], pipeline, &databases, &names, err)
                        : lake_list(compactor->lakes[index], &databases, &names, err));

    for (size_t i = 0; ok && i < names.count; i++)
        add_table(compactor, compactor->lakes[index], config.type, databases.items[i],
                  names.items[i]);
    strings_free(&databases);
    strings_free(&names);
    return ok;
}

static bool add_warehouse(struct compactor *compactor, struct error *err)
{
    const char *temporary = getenv("TMPDIR");
    struct catalog_list *catalogs = &compactor->catalogs;
    bool ok = catalog_list_of_warehouse(compactor->options->warehouse, catalogs, err);

    compactor->memory_limit = pipeline_default_memory_limit();
    compactor->parallelism = (size_t)pipeline_default_parallelism();
    compactor->spill_folder = temporary && temporary[0] ? temporary : "/tmp";
    for (size_t i = 0; ok && i < catalogs->count; i++)
        ok = add_lake(compactor, catalogs->items[i], err);
    return ok;
}

static bool add_pipeline(struct compactor *compactor, struct error *err)
{
    const struct pipeline *pipeline = compactor->options->pipeline;

    compactor->memory_limit = (size_t)pipeline->memory_limit;
    compactor->parallelism = (size_t)pipeline->parallelism;
    compactor->spill_folder = pipeline->state_dir;
    return add_lake(compactor, pipeline->sink, err);
}

static bool check_choice(const struct compactor *compactor, struct error *err)
{
    const struct strings *wanted = compactor->options->tables;
    const struct compaction *result = compactor->result;

    for (size_t i = 0; i < wanted->count; i++) {
        size_t j = 0;

        while (j < result->table_count && strcmp(result->tables[j].label, wanted->items[i]) != 0)
            j++;
        if (j == result->table_count)
            return error_set(err, ERROR_CONFIG,
                             "the lake has no table %s%s; write it as database.table, as `cdclake "
                             "compact --dry-run` lists it",
                             wanted->items[i],
                             compactor->options->pipeline ? " of this pipeline" : "");
    }
    /* One count seldom suits two tables. */
    if (compactor->options->goal == UPKEEP_RESCALE && wanted->count == 0 && result->table_count > 1)
        return error_set(err, ERROR_CONFIG, "--rescale needs the names of the tables; add them");
    return result->table_count > 0 ||
           error_set(err, ERROR_CONFIG,
                     "%s holds no table to compact; give the folder that holds the databases",
                     compactor->configs[0].warehouse);
}

static struct upkeep_request request_of(const struct compactor *compactor)
{
    return (struct upkeep_request){.goal = compactor->options->goal,
                                   .bucket_count = compactor->options->bucket_count,
                                   .memory_bytes = compactor->memory_limit / TASKS_SHARE};
}

/* Open tasks hold their inputs, so each one planned is a new one. */
static void list_tasks(const struct compactor *compactor, struct sink *sink,
                       struct compacted_table *table)
{
    struct upkeep_request request = request_of(compactor);
    struct task **tasks = NULL;
    size_t count = 0;
    struct task *task;
    struct error err;
    bool ok;

    request.memory_bytes /= compactor->parallelism;
    request.is_loading = progress_is_loading(sink_facts(sink).committed.progress);
    while ((ok = sink_plan_task(sink, &request, &task, &err)) && task) {
        strings_add(&table->tasks, task_summary(task).description);
        *ARRAY_PUSH(tasks, count) = task;
    }
    if (!ok)
        table->failure = xstrdup(err.message);
    while (count > 0)
        task_free(tasks[--count]);
    free(tasks);
}

static void watch(struct keeper *keeper)
{
    bool on_terminal = log_is_on_terminal();
    int64_t started_ms = clock_steady_ms();
    int64_t shown_ms = started_ms;

    while (!keeper_wait_until_idle(keeper, DRAW_MS)) {
        struct keeper_progress progress = keeper_progress(keeper);
        struct buf line = {0};

        if (process_is_asked_to_stop())
            keeper_cancel(keeper);
        if (clock_steady_ms() - shown_ms < (on_terminal ? DRAW_MS : LOG_MS))
            continue;
        shown_ms = clock_steady_ms();
        meter_append_upkeep(&line, progress, on_terminal);
        buf_append_text(&line, ", ");
        units_append_bytes(&line, progress.bytes_done * 1000 / (uint64_t)(shown_ms - started_ms));
        buf_append_text(&line, on_terminal ? "/s\n" : "/s");
        if (on_terminal)
            log_set_footer(buf_text(&line));
        else
            log_info("%s", buf_text(&line));
        buf_free(&line);
    }
    log_set_footer("");
}

static void run_tasks(struct compactor *compactor)
{
    struct compacted_table *tables = compactor->result->tables;
    struct writer *writer = writer_start(0, 0, 0);
    struct keeper *keeper = keeper_start(request_of(compactor), compactor->parallelism);

    crew_set_size(compactor->parallelism);
    process_delay_stops(true);
    for (size_t i = 0; i < compactor->target_count; i++) {
        struct target *target = &compactor->targets[i];

        if (target->sink)
            target->ward =
                keeper_add(keeper, writer_add_lane(writer, target->sink, tables[i].label),
                           target->sink, tables[i].label);
    }
    watch(keeper);
    for (size_t i = 0; i < compactor->target_count; i++) {
        const struct target *target = &compactor->targets[i];
        const struct ward_record *record = target->ward ? ward_record(target->ward) : NULL;

        if (!record)
            continue;
        strings_copy(&tables[i].tasks, &record->tasks);
        tables[i].after = sink_facts(target->sink).stats;
        tables[i].failure = record->failure ? xstrdup(record->failure->message) : NULL;
    }
    keeper_free(keeper);
    writer_stop(writer);
}

/* The engine answers with "label: task" for each task, and "; " between them. */
static void read_answer(const char *answer, struct compacted_table *table)
{
    char *mark = xasprintf("; %s: ", table->label);
    char *text = xasprintf("; %s", answer);

    for (const char *at = strstr(text, mark); at;) {
        const char *task = at + strlen(mark);

        at = strstr(task, mark);
        strings_adopt(&table->tasks, at ? xstrndup(task, (size_t)(at - task)) : xstrdup(task));
    }
    free(text);
    free(mark);
}

/* A running engine does the work without racing its own commits. What it leaves, as in a table that
 * it has blocked, is done here. */
static void ask_engine(struct compactor *compactor)
{
    struct control control = {.pipeline = compactor->options->pipeline};
    struct request *requests = xcalloc(compactor->target_count, sizeof *requests);
    struct strings answers = {0};
    struct error err;

    for (size_t i = 0; i < compactor->target_count; i++)
        requests[i] = (struct request){.kind = REQUEST_COMPACT,
                                       .database = compactor->targets[i].database,
                                       .table = compactor->targets[i].name};
    if (control_engine_runs(&control) &&
        !control_ask(&control, requests, compactor->target_count, &answers, &err))
        log_warning("%s; going on without the engine", err.message);
    for (size_t i = 0; i < answers.count; i++) {
        struct target *target = &compactor->targets[i];
        struct compacted_table *table = &compactor->result->tables[i];

        read_answer(answers.items[i], table);
        if (table->tasks.count == 0 || !target->sink)
            continue;
        sink_free(target->sink);
        target->sink = NULL;
        if (open_table(compactor, target->lake, target->database, target->name, &target->sink,
                       &err))
            table->after = sink_facts(target->sink).stats;
        else
            table->failure = xstrdup(err.message);
        sink_free(target->sink);
        target->sink = NULL;
    }
    strings_free(&answers);
    free(requests);
}

/* A running engine would go on writing to the old buckets. */
static bool keep_engine_out(const struct compact_options *options, struct state **state,
                            struct error *err)
{
    return !options->pipeline || options->goal != UPKEEP_RESCALE || options->dry_run ||
           state_open(options->pipeline->state_dir, state, err);
}

bool compact_run(const struct compact_options *options, struct compaction *result,
                 struct error *err)
{
    struct compactor compactor = {.options = options, .result = result};
    struct state *state = NULL;

    process_set_up(EXIT_FAILURE);

    bool ok =
        keep_engine_out(options, &state, err) &&
        (options->pipeline ? add_pipeline(&compactor, err) : add_warehouse(&compactor, err)) &&
        check_choice(&compactor, err);

    if (ok && options->pipeline && options->goal == UPKEEP_TIDY && !options->dry_run)
        ask_engine(&compactor);
    if (ok && !options->dry_run)
        run_tasks(&compactor);
    for (size_t i = 0; i < compactor.target_count; i++) {
        if (ok && options->dry_run && compactor.targets[i].sink)
            list_tasks(&compactor, compactor.targets[i].sink, &result->tables[i]);
        sink_free(compactor.targets[i].sink);
        free(compactor.targets[i].database);
        free(compactor.targets[i].name);
    }
    for (size_t i = 0; i < compactor.lake_count; i++)
        lake_free(compactor.lakes[i]);
    state_free(state);
    free(compactor.targets);
    catalog_list_free(&compactor.catalogs);
    return ok && (!process_is_asked_to_stop() ||
                  error_set(err, ERROR_FAILED, "stopped; the tasks that had ended are committed"));
}

void compaction_free(struct compaction *result)
{
    for (size_t i = 0; i < result->table_count; i++) {
        free(result->tables[i].label);
        free(result->tables[i].failure);
        strings_free(&result->tables[i].tasks);
    }
    free(result->tables);
    *result = (struct compaction){0};
}
