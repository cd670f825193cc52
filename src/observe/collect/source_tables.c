/* The source's tables: when each last changed, and the copies that online schema changes make. */
#include "base/alloc.h"
#include "base/shared.h"
#include "engine/evolve/shadow_names.h"
#include "observe/collect/parts.h"

/* The server opens each table to answer. */
#define RENEWAL_MS 15000
#define FIRST_INSTANT_MYSQL 80012
#define FIRST_INSTANT_MARIADB 100302

enum {
    AT_DATABASE,
    AT_NAME,
    AT_ROWS,
    AT_UPDATED,
    AT_CREATED
};

static void empty_tables(void *object)
{
    struct source_tables *tables = object;

    for (size_t i = 0; i < tables->count; i++) {
        free(tables->items[i].database);
        free(tables->items[i].name);
        free((char *)tables->items[i].change.shadow);
    }
    free(tables->items);
    free(tables->unknown_because);
}

static int compare_tables(const void *left, const void *right)
{
    const struct source_table *a = left, *b = right;

    return compare_table_names(a->database, a->name, b->database, b->name);
}

/* Names alone come from the dictionary, so that other databases' tables are never opened. */
static bool read_statistics(struct connection *connection, const struct pipeline *pipeline,
                            struct result *rows, struct error *err)
{
    struct strings databases = {0};
    struct buf sql = {0};

    if (!connection_query(connection, SOURCE_TABLE_NAMES, rows, err))
        return false;
    buf_append_text(&sql, "SELECT TABLE_SCHEMA, TABLE_NAME, TABLE_ROWS, "
                          "UNIX_TIMESTAMP(UPDATE_TIME), UNIX_TIMESTAMP(CREATE_TIME) "
                          "FROM information_schema.TABLES "
                          "WHERE TABLE_TYPE IN ('BASE TABLE', 'SYSTEM VERSIONED') "
                          "AND TABLE_SCHEMA IN (");
    for (size_t row = 0; row < rows->row_count; row++) {
        const char *database = result_value(rows, row, AT_DATABASE);

        if (strings_have(&databases, database) ||
            !pipeline_selects(pipeline, database, result_value(rows, row, AT_NAME)))
            continue;
        buf_append_text(&sql, databases.count > 0 ? ", " : "");
        sql_append_text(&sql, database);
        strings_add(&databases, database);
    }
    buf_append_byte(&sql, ')');
    result_free(rows);

    bool ok = databases.count == 0 || connection_query(connection, buf_text(&sql), rows, err);

    strings_free(&databases);
    buf_free(&sql);
    return ok;
}

static uint64_t number_at(const struct result *rows, size_t row, size_t column)
{
    const char *text = result_value(rows, row, column);

    return text ? strtoull(text, NULL, 10) : 0;
}

static int64_t time_at(const struct source_part *part, const struct result *rows, size_t row,
                       size_t column)
{
    int64_t seconds = (int64_t)number_at(rows, row, column);

    return seconds > 0 ? seconds * 1000 + part->clock_offset_ms : 0;
}

static bool has_same_indexes(const struct table_definition *a, const struct table_definition *b)
{
    bool is_same = a->index_count == b->index_count;

    for (size_t i = 0; is_same && i < a->index_count; i++) {
        json_t *ours = source_index_to_json(&a->indexes[i]);
        json_t *theirs = source_index_to_json(&b->indexes[i]);

        is_same = a->indexes[i].kind != INDEX_FULLTEXT && json_equal(ours, theirs);
        json_decref(ours);
        json_decref(theirs);
    }
    return is_same;
}

/* The one change that every server with ALGORITHM=INSTANT makes so. */
static bool only_appends_columns(const struct table_definition *table,
                                 const struct table_definition *shadow)
{
    struct table_definition start = *shadow;

    if (shadow->column_count <= table->column_count || table->is_compressed ||
        shadow->is_compressed || !table->engine || strcmp(table->engine, "innodb") != 0)
        return false;
    for (size_t i = table->column_count; i < shadow->column_count; i++) {
        if (shadow->columns[i].auto_increment || shadow->columns[i].generation == GENERATED_STORED)
            return false;
    }
    start.column_count = table->column_count;
    return definition_same_columns(table, &start) && has_same_indexes(table, shadow);
}

static enum instant_verdict judge_instant(struct connection *connection,
                                          const struct source_table *table)
{
    struct server_version version = connection_version(connection);
    struct table_definition before = {0}, after = {0};
    struct error ignored;

    if (version.number < (version.is_mariadb ? FIRST_INSTANT_MARIADB : FIRST_INSTANT_MYSQL))
        return INSTANT_WOULD_NOT;

    bool would_serve =
        definition_read(connection, table->database, table->name, &before, &ignored) &&
        definition_read(connection, table->database, table->change.shadow, &after, &ignored) &&
        only_appends_columns(&before, &after);

    definition_free(&before);
    definition_free(&after);
    return would_serve ? INSTANT_WOULD_SERVE : INSTANT_UNKNOWN;
}

/* The table that this one is a tool's copy of, or NULL. The tools also leave other tables. */
static struct source_table *find_original(const struct source_tables *tables, const char *database,
                                          const char *name)
{
    const char *suffix = strrchr(name, '_');

    if (tables->count == 0 || shadow_name_tool(name) == TOOL_UNKNOWN ||
        (strcmp(suffix, "_new") != 0 && strcmp(suffix, "_gho") != 0))
        return NULL;

    struct source_table key = {.database = (char *)database,
                               .name = xstrndup(name + 1, (size_t)(suffix - name) - 1)};
    struct source_table *original =
        bsearch(&key, tables->items, tables->count, sizeof key, compare_tables);

    free(key.name);
    return original;
}

static void take_tables(const struct pipeline *pipeline, const struct result *rows,
                        struct source_part *part)
{
    struct source_tables *tables = part->tables;

    for (size_t row = 0; row < rows->row_count; row++) {
        const char *database = result_value(rows, row, AT_DATABASE);
        const char *name = result_value(rows, row, AT_NAME);

        if (pipeline_selects(pipeline, database, name) &&
            !shadow_name_is_hidden(pipeline, database, name))
            *ARRAY_PUSH(tables->items, tables->count) =
                (struct source_table){.database = xstrdup(database),
                                      .name = xstrdup(name),
                                      .rows = number_at(rows, row, AT_ROWS),
                                      .updated_at_ms = time_at(part, rows, row, AT_UPDATED)};
    }
    if (tables->count > 0)
        qsort(tables->items, tables->count, sizeof *tables->items, compare_tables);
}

static void take_shadows(struct connection *connection, const struct result *rows,
                         struct source_part *part)
{
    for (size_t row = 0; row < rows->row_count; row++) {
        const char *name = result_value(rows, row, AT_NAME);
        struct source_table *table =
            find_original(part->tables, result_value(rows, row, AT_DATABASE), name);

        if (!table || table->change.shadow)
            continue;
        table->change =
            (struct online_change){.shadow = xstrdup(name),
                                   .tool = shadow_name_tool(name),
                                   .started_at_ms = time_at(part, rows, row, AT_CREATED),
                                   .rows_copied = number_at(rows, row, AT_ROWS)};
        table->change.instant = judge_instant(connection, table);
    }
}

static bool renew(const struct round *round, struct source_part *part, struct error *err)
{
    const struct pipeline *pipeline = &round->options->subject->pipeline;
    struct connection *connection = round->link->connection;
    struct result rows = {0};

    part->tables = shared_new(sizeof *part->tables, empty_tables);
    part->tables->read_at_ms = round->began_at_ms;
    /* While we wait behind a DDL's lock, the rest of the source's facts wait too. */
    if (connection_query(connection, "SET lock_wait_timeout = 2", NULL, err) &&
        read_statistics(connection, pipeline, &rows, err)) {
        take_tables(pipeline, &rows, part);
        take_shadows(connection, &rows, part);
        result_free(&rows);
        return true;
    }
    error_prefix(err, "cannot list the source's tables");
    part->tables->unknown_because = xstrdup(err->message);
    return connection_query(connection, "DO 0", NULL, &(struct error){0});
}

bool source_tables_read(const struct round *round, struct source_part *part, struct error *err)
{
    const struct source_part *earlier = round->earlier;

    if (earlier && !round->is_forced && !earlier->tables->unknown_because &&
        llabs(round->began_at_ms - earlier->tables->read_at_ms) < RENEWAL_MS)
        part->tables = shared_keep(earlier->tables);
    else if (!renew(round, part, err))
        return false;
    part->facts.tables = part->tables->items;
    part->facts.table_count = part->tables->count;
    part->facts.tables_unknown_because = part->tables->unknown_because;
    return true;
}
