#include "engine/plan.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "config/table_pattern.h"
#include "engine/memory.h"
#include "mysql/watermark.h"

#define QUERY_TIMEOUT_MS 300000
#define REPLICA_POLL_MS 500
#define VISIBILITY_POLL_MS 5

struct planner {
    const struct pipeline *pipeline;
    bool dry_run;
    struct plan *plan;
    struct connection *connection;
    struct retained_binlog retained;
    int64_t replica_deadline_ms;
    bool has_start;
    struct position start; /* Of new tables. */
};

static void add_table(struct plan *plan, const char *database, const char *name)
{
    struct planned_table *table = ARRAY_PUSH(plan->tables, plan->table_count);

    table->database = xstrdup(database);
    table->name = xstrdup(name);
    table->label = xasprintf("%s.%s", database, name);
}

static void free_table(struct planned_table *table)
{
    sink_free(table->sink);
    progress_free(&table->progress);
    definition_free(&table->definition);
    schema_free(&table->schema);
    free(table->cascades);

    free(table->database);
    free(table->name);
    free(table->label);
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

    if (!connection_query(planner->connection,
                          "SELECT TABLE_SCHEMA, TABLE_NAME FROM information_schema.TABLES "
                          "WHERE TABLE_TYPE IN ('BASE TABLE', 'SYSTEM VERSIONED')",
                          &found, err))
        return false;
    for (size_t row = 0; row < found.row_count; row++) {
        const char *database = result_value(&found, row, 0);
        const char *name = result_value(&found, row, 1);

        if (pipeline_selects(planner->pipeline, database, name))
            add_table(planner->plan, database, name);
    }
    result_free(&found);
    sort_tables(planner->plan);
    return true;
}

static bool was_written_by(struct lake *lake, const char *database, const char *name,
                           const char *pipeline)
{
    struct sink *sink = NULL;
    struct progress progress = {0};
    struct error ignored;
    const char *text = sink_open(lake, database, name, &sink, &ignored)
                           ? sink_facts(sink).committed.progress
                           : NULL;
    bool ours = text && progress_from_text(text, &progress, &ignored) &&
                strcmp(progress.pipeline, pipeline) == 0;

    progress_free(&progress);
    sink_free(sink);
    return ours;
}

/* A table that was dropped or renamed while we were stopped is still owed its last changes. */
static bool list_vanished_tables(struct planner *planner, struct error *err)
{
    struct plan *plan = planner->plan;
    size_t source_count = plan->table_count;
    struct strings databases = {0};
    struct strings names = {0};
    bool ok = lake_list(plan->lake, &databases, &names, err);

    for (size_t i = 0; ok && i < names.count; i++) {
        struct planned_table key = {.database = databases.items[i], .name = names.items[i]};

        if (pipeline_selects(planner->pipeline, key.database, key.name) &&
            !(source_count > 0 &&
              bsearch(&key, plan->tables, source_count, sizeof key, compare_tables)) &&
            was_written_by(plan->lake, key.database, key.name, planner->pipeline->name))
            add_table(plan, key.database, key.name);
    }
    strings_free(&databases);
    strings_free(&names);
    sort_tables(plan);
    return ok;
}

/* The definitions that we read next must have in them all DDL before the start. */
static bool start_now(struct planner *planner, struct error *err)
{
    const struct server *server = &planner->plan->server;
    bool visible = planner->dry_run;

    if (!watermark_take(planner->connection, server, &planner->start, err))
        return false;
    for (int polls = 0; !visible; polls++) {
        if (polls > 0)
            clock_sleep_ms(VISIBILITY_POLL_MS);
        if (polls == 1000 / VISIBILITY_POLL_MS)
            log_info("waiting for the source to finish a commit that it has logged");
        if (!watermark_is_visible(planner->connection, server, &planner->start, &visible, err))
            return false;
    }
    return true;
}

static bool starts_in_the_past(enum startup_mode mode)
{
    return mode == STARTUP_EARLIEST_OFFSET || mode == STARTUP_SPECIFIC_OFFSET ||
           mode == STARTUP_TIMESTAMP;
}

static bool find_start(struct planner *planner, struct error *err)
{
    const struct pipeline *pipeline = planner->pipeline;

    if (planner->has_start)
        return true;
    planner->has_start = true;
    if (!starts_in_the_past(pipeline->source.startup.mode))
        return start_now(planner, err);

    struct binlog *binlog = binlog_new(&(struct binlog_options){
        .source = &pipeline->source,
        .server = &planner->plan->server,
        .server_id = planner->dry_run ? 0 : (uint32_t)pipeline->source.server_id});
    bool ok = binlog_locate(binlog, &planner->retained, &planner->start, err);

    binlog_free(binlog);
    return ok;
}

static bool estimate_size(struct planner *planner, struct planned_table *table, struct error *err)
{
    struct buf sql = {0};
    struct result found = {0};

    buf_append_text(&sql, "SELECT IFNULL(MAX(TABLE_ROWS), 0), IFNULL(MAX(DATA_LENGTH), 0) "
                          "FROM information_schema.TABLES WHERE TABLE_SCHEMA = ");
    sql_append_text(&sql, table->database);
    buf_append_text(&sql, " AND TABLE_NAME = ");
    sql_append_text(&sql, table->name);

    bool ok = connection_query(planner->connection, buf_text(&sql), &found, err);

    if (ok)
        table->size = (struct size_estimate){strtoull(result_value(&found, 0, 0), NULL, 10),
                                             strtoull(result_value(&found, 0, 1), NULL, 10)};
    result_free(&found);
    buf_free(&sql);
    return ok;
}

static bool plan_load(struct planner *planner, struct planned_table *table, struct error *err)
{
    const struct strings *chunk_key =
        column_rules_find(&planner->pipeline->source.chunk_keys, table->database, table->name);
    const char *column = chunk_key ? chunk_key->items[0] : NULL;
    struct progress *progress = &table->progress;

    if (!definition_read_order(planner->connection, &table->definition, column, &progress->order,
                               err))
        return false;
    if (column &&
        strcasecmp(table->definition.columns[progress->order.parts[0].column].name, column) != 0)
        strings_adopt(
            &planner->plan->unused_settings,
            xasprintf("%s has no index on NOT NULL columns that starts with the chunk key %s, so "
                      "chunks follow its primary key; index that column, or drop the setting",
                      table->label, column));
    *ARRAY_PUSH(progress->ranges, progress->range_count) = (struct chunk_range){0};
    progress->rows_expected = table->size.rows;
    return true;
}

static bool plan_new_table(struct planner *planner, struct planned_table *table, struct error *err)
{
    enum startup_mode mode = planner->pipeline->source.startup.mode;

    table->is_new = true;
    if (!find_start(planner, err) || !estimate_size(planner, table, err) ||
        !definition_read(planner->connection, table->database, table->name, &table->definition,
                         err) ||
        !definition_check_key(&table->definition, err))
        return false;
    position_copy(&table->progress.position, &planner->start);
    if (starts_in_the_past(mode))
        table->progress.defined_at = planner->plan->server.end;
    return (mode != STARTUP_INITIAL && mode != STARTUP_SNAPSHOT) || plan_load(planner, table, err);
}

/* After a failover, gives the new server some time to apply what we have already seen. */
static bool check_position(struct planner *planner, struct position *position, struct error *err)
{
    const struct server *server = &planner->plan->server;

    while (!retained_resume(&planner->retained, server, position, err)) {
        if (err->kind != ERROR_TRANSIENT || clock_steady_ms() >= planner->replica_deadline_ms)
            return error_set(err, ERROR_TABLE, "%s" RELOAD_REMEDY, err->message);
        clock_sleep_ms(REPLICA_POLL_MS);
        retained_free(&planner->retained);
        if (!retained_read(planner->connection, server, &planner->retained, err))
            return false;
    }
    return true;
}

static bool plan_known_table(struct planner *planner, struct planned_table *table,
                             struct sink_state stored, struct error *err)
{
    struct progress *progress = &table->progress;

    if (!progress_from_text(stored.progress, progress, err))
        return false;
    if (progress->blocked_reason)
        return true;
    if (!definition_from_text(stored.definition ? stored.definition : "", &table->definition, err))
        return false;
    if (progress->range_count > 0 && !source_index_fits(&progress->order, &table->definition))
        return error_set(err, ERROR_TABLE, "its stored progress is damaged" RELOAD_REMEDY);
    return check_position(planner, &progress->position, err);
}

static bool plan_table(struct planner *planner, struct planned_table *table, struct error *err)
{
    struct plan *plan = planner->plan;

    if (!server_logs_database(&plan->server, table->database))
        return error_set(err, ERROR_CONFIG,
                         "the source keeps its database out of the binlog; change binlog-do-db or "
                         "binlog-ignore-db there, or add the table to source.tables.exclude");
    if (!sink_open(plan->lake, table->database, table->name, &table->sink, err))
        return false;

    struct sink_state stored = sink_facts(table->sink).committed;

    if (!(stored.progress ? plan_known_table(planner, table, stored, err)
                          : plan_new_table(planner, table, err)))
        return false;
    if (table->progress.blocked_reason)
        return true;
    return definition_map(&table->definition, &planner->pipeline->source,
                          sink_facts(table->sink).existing_schema, &table->schema, err) &&
           sink_start(table->sink, &table->schema, table->size, err) &&
           charsets_learn(plan->charsets, planner->connection, &table->definition, err) &&
           (plan->server.logs_cascades ||
            foreign_keys_into(plan->foreign_keys, table->database, table->name, &table->cascades,
                              &table->cascade_count, err));
}

static bool plan_tables(struct planner *planner, struct error *err)
{
    struct plan *plan = planner->plan;

    if (plan->table_count == 0)
        return error_set(err, ERROR_CONFIG,
                         "no table matches source.tables; check the pattern and tables.exclude, "
                         "and GRANT SELECT on the tables to this user");
    for (size_t i = 0; i < plan->table_count; i++) {
        struct planned_table *table = &plan->tables[i];

        if (!plan_table(planner, table, err)) {
            if (err->kind != ERROR_TABLE) {
                error_prefix(err, "%s", table->label);
                return false;
            }
            table->progress.blocked_reason = xstrdup(err->message);
        }
        free(table->progress.pipeline);
        table->progress.pipeline = xstrdup(planner->pipeline->name);
    }
    return true;
}

static void note_unused_rules(struct plan *plan, const char *option,
                              const struct column_rules *rules)
{
    for (size_t i = 0; i < rules->count; i++) {
        size_t table = 0;

        while (table < plan->table_count &&
               !table_pattern_matches(rules->items[i].tables, plan->tables[table].database,
                                      plan->tables[table].name))
            table++;
        if (table == plan->table_count)
            strings_adopt(
                &plan->unused_settings,
                xasprintf(
                    "%s names %s, which is no synced table; check its spelling and letter case",
                    option, rules->items[i].text));
    }
}

static bool read_source(struct planner *planner, struct error *err)
{
    const struct source_config *source = &planner->pipeline->source;
    struct plan *plan = planner->plan;

    if (!connection_open(&source->server, QUERY_TIMEOUT_MS, &planner->connection, err) ||
        !server_read(planner->connection, &plan->server, err))
        return false;
    if (source->server_id != 0 && source->server_id == plan->server.id)
        return error_set(err, ERROR_CONFIG,
                         "source.server-id is the server's own server_id; choose another, or "
                         "leave it out");
    if (connection_cipher(planner->connection))
        plan->cipher = xstrdup(connection_cipher(planner->connection));
    plan->foreign_keys = foreign_keys_new(planner->connection);
    planner->replica_deadline_ms = clock_steady_ms() + source->server.connect_timeout_ms;
    return retained_read(planner->connection, &plan->server, &planner->retained, err) &&
           list_source_tables(planner, err);
}

bool plan_make(const struct pipeline *pipeline, bool dry_run, struct plan *plan, struct error *err)
{
    struct planner planner = {.pipeline = pipeline, .dry_run = dry_run, .plan = plan};
    struct lake_options lake = {.config = &pipeline->sink,
                                .spill_folder = pipeline->state_dir,
                                .cache_bytes = memory_for_lake_caches(pipeline),
                                .read_only = dry_run};

    plan->charsets = charsets_new();

    bool ok = read_source(&planner, err) && lake_open(&lake, &plan->lake, err) &&
              lake_check_writable(plan->lake, err) && list_vanished_tables(&planner, err) &&
              plan_tables(&planner, err);

    note_unused_rules(plan, "sink.partition.key", &pipeline->sink.partition_keys);
    note_unused_rules(plan, "source.dates-as-string.columns", &pipeline->source.dates_as_string);
    note_unused_rules(plan, "source.scan.incremental.snapshot.chunk.key-column",
                      &pipeline->source.chunk_keys);
    connection_free(planner.connection);
    retained_free(&planner.retained);
    position_free(&planner.start);
    return ok;
}

void plan_free(struct plan *plan)
{
    for (size_t i = 0; i < plan->table_count; i++)
        free_table(&plan->tables[i]);
    free(plan->tables);
    foreign_keys_free(plan->foreign_keys);
    charsets_free(plan->charsets);
    lake_free(plan->lake);
    server_free(&plan->server);
    strings_free(&plan->unused_settings);
    free(plan->cipher);
    *plan = (struct plan){0};
}
