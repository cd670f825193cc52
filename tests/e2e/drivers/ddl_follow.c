/* Follows the definitions of all tables that are made on a server from now on.
 *
 * Usage: ddl_follow HOST PORT USER PASSWORD
 * Prints an empty line when it is ready. Then, for each line "FILE OFFSET" of input, it reads the
 * binlog up to there and prints a line of JSON: the steps that it took, and for each table the
 * definition that it tracks and the one that the source gives. A table that it cannot follow is
 * read from the source again.
 */
#include <stdio.h>

#include "base/alloc.h"
#include "mysql/binlog.h"
#include "mysql/ddl.h"
#include "row/cast.h"

struct follower {
    struct connection *connection;
    struct dialect *dialect;
    struct binlog *binlog;
    struct position position;
    struct table_definition *tables;
    size_t table_count;
    json_t *steps;
};

static struct error err;

static void must(bool ok)
{
    if (ok)
        return;
    fprintf(stderr, "%s\n", err.message);
    exit(1);
}

static struct table_definition *find(struct follower *follower, const struct table_name *name)
{
    for (size_t i = 0; name->database && i < follower->table_count; i++) {
        struct table_definition *table = &follower->tables[i];

        if (strcmp(table->database, name->database) == 0 &&
            (!name->name || strcmp(table->name, name->name) == 0))
            return table;
    }
    return NULL;
}

static void forget(struct follower *follower, const struct table_name *name)
{
    for (struct table_definition *table; (table = find(follower, name));) {
        definition_free(table);
        *table = follower->tables[--follower->table_count];
    }
}

static void keep(struct follower *follower, const struct table_name *name,
                 const struct table_definition *table)
{
    forget(follower, name);
    *ARRAY_PUSH(follower->tables, follower->table_count) = *table;
}

static void read_again(struct follower *follower, const struct table_name *name)
{
    struct table_definition table;

    forget(follower, name);
    if (definition_read(follower->connection, name->database, name->name, &table, &err))
        keep(follower, name, &table);
}

static json_t *lineage_to_json(const struct table_definition *before,
                               const struct alteration *alteration)
{
    static const char *const names[] = {[VALUES_KEPT] = "kept",
                                        [VALUES_NULL] = "null",
                                        [VALUES_CONSTANT] = "constant",
                                        [VALUES_UNKNOWN] = "unknown"};
    json_t *columns = json_array();

    for (size_t i = 0; i < alteration->column_count; i++) {
        const struct lineage *lineage = &alteration->columns[i];
        struct buf hex = {0};

        buf_append_hex(&hex, buf_span(&lineage->constant));
        json_array_append_new(
            columns,
            json_pack("{s:s?, s:s, s:s}", "origin",
                      lineage->origin == ORIGIN_NONE ? NULL : before->columns[lineage->origin].name,
                      "values", names[lineage->values], "constant", buf_text(&hex)));
        buf_free(&hex);
    }
    return columns;
}

/* The engine must be able to do what the lineage says. */
static void check_casts(const struct table_definition *before, const struct table_definition *after,
                        const struct alteration *alteration)
{
    static const struct source_config defaults;
    struct schema old, now;
    struct batch rows;

    must(definition_map(before, &defaults, NULL, &old, &err) &&
         definition_map(after, &defaults, NULL, &now, &err));
    batch_init(&rows, &now);
    batch_reserve(&rows, 1);
    for (size_t i = 0; i < alteration->column_count; i++) {
        const struct lineage *lineage = &alteration->columns[i];

        if (lineage->values == VALUES_CONSTANT)
            must(cast_text(buf_span(&lineage->constant), 1, &rows, i, &err));
        if (lineage->values == VALUES_KEPT)
            must(cast_exists(old.fields[lineage->origin].type, now.fields[i].type) ||
                 error_set(&err, ERROR_FAILED, "no cast gives a %s", after->columns[i].type));
    }
    batch_free(&rows);
    schema_free(&old);
    schema_free(&now);
}

static bool alter(struct follower *follower, const struct ddl_step *step, json_t *report)
{
    const struct table_definition *before = find(follower, &step->table);
    struct table_definition after;
    struct alteration alteration;

    for (size_t i = 0; i < follower->table_count; i++)
        ddl_follow_parent(follower->dialect, step, &follower->tables[i]);
    if (!before)
        return error_set(&err, ERROR_TABLE, "it is not tracked");
    if (!ddl_alter(follower->dialect, step, before, &after, &alteration, &err))
        return false;
    check_casts(before, &after, &alteration);
    json_object_update_new(report, json_pack("{s:o, s:s?, s:b}", "lineage",
                                             lineage_to_json(before, &alteration),
                                             "rows_changed_by", alteration.rows_changed_by,
                                             "could_be_instant", alteration.could_be_instant));
    alteration_free(&alteration);
    keep(follower, &step->table, &after);
    return true;
}

static bool take_step(struct follower *follower, const struct ddl_step *step, json_t *report)
{
    struct table_definition created;

    switch (step->action) {
    case DDL_CREATE:
        if (step->may_do_nothing && find(follower, &step->table))
            return true;
        if (!ddl_create(follower->dialect, step, find(follower, &step->other), &created, &err))
            return false;
        keep(follower, &step->table, &created);
        return true;
    case DDL_ALTER:
        return alter(follower, step, report);
    case DDL_RENAME:
        for (size_t i = 0; i < follower->table_count; i++)
            ddl_follow_rename(follower->dialect, step, &follower->tables[i]);
        return true;
    case DDL_DROP:
        forget(follower, &step->table);
        return true;
    case DDL_OPAQUE:
        return error_set(&err, ERROR_TABLE, "opaque");
    default:
        return true;
    }
}

static void take_statement(struct follower *follower, const struct query *query, uint32_t timestamp)
{
    static const char *const actions[] = {
        [DDL_CREATE] = "create",    [DDL_ALTER] = "alter",     [DDL_RENAME] = "rename",
        [DDL_DROP] = "drop",        [DDL_TRIGGER] = "trigger", [DDL_OPAQUE] = "opaque",
        [DDL_TRUNCATE] = "truncate"};
    struct ddl ddl;

    must(ddl_parse(follower->dialect, query, timestamp, &ddl, &err));
    for (size_t i = 0; i < ddl.step_count; i++) {
        const struct ddl_step *step = &ddl.steps[i];
        json_t *report =
            json_pack("{s:s, s:s, s:s?, s:s?}", "action", actions[step->action], "database",
                      step->table.database, "table", step->table.name, "other", step->other.name);

        if (!take_step(follower, step, report)) {
            must(err.kind == ERROR_TABLE);
            json_object_set_new(report, "error", json_string(err.message));
            read_again(follower, &step->table);
        }
        json_array_append_new(follower->steps, report);
    }
    ddl_free(&ddl);
}

static void read_until(struct follower *follower, const struct place *end)
{
    struct buf scratch = {0};

    while (place_compare(&follower->position.place, end) < 0) {
        const struct transaction *transaction;
        struct transaction_event event;
        struct query query;

        must(binlog_next(follower->binlog, &transaction, &err));
        for (uint64_t at = 0; transaction->events && at < spool_size(transaction->events);) {
            must(transaction_read(transaction, &at, &event, &err));
            if (event_parse_query(event.type, event.body, &scratch, &query))
                take_statement(follower, &query, transaction->timestamp);
        }
        position_advance(&follower->position, &transaction->step);
    }
    buf_free(&scratch);
}

static void report(struct follower *follower)
{
    json_t *tables = json_array();
    json_t *root = json_pack("{s:o, s:o}", "steps", follower->steps, "tables", tables);

    for (size_t i = 0; i < follower->table_count; i++) {
        const struct table_definition *tracked = &follower->tables[i];
        struct table_definition actual;
        bool exists =
            definition_read(follower->connection, tracked->database, tracked->name, &actual, &err);

        json_array_append_new(
            tables, json_pack("{s:o, s:o}", "tracked", definition_to_json(tracked), "actual",
                              exists ? definition_to_json(&actual) : json_string(err.message)));
        definition_free(&actual);
    }
    json_dumpf(root, stdout, JSON_COMPACT | JSON_ENSURE_ASCII);
    json_decref(root);
}

static void serve(struct follower *follower)
{
    struct place end = follower->position.place;
    char line[512];

    while (puts("") >= 0 && fflush(stdout) == 0 && fgets(line, sizeof line, stdin)) {
        size_t len = strcspn(line, " ");

        place_set_file(&end, (struct span){(uint8_t *)line, len}, strtoull(line + len, NULL, 10));
        follower->steps = json_array();
        read_until(follower, &end);
        report(follower);
    }
}

static void *want_no_rows(void *context, const char *database, const char *table)
{
    (void)context, (void)database, (void)table;
    return NULL;
}

int main(int count, char **arguments)
{
    if (count != 5)
        return 2;

    struct source_config source = {.server = {.hostname = arguments[1],
                                              .port = strtol(arguments[2], NULL, 10),
                                              .username = arguments[3],
                                              .password = arguments[4],
                                              .tls_mode = TLS_PREFERRED,
                                              .connect_timeout_ms = 60000},
                                   .heartbeat_ms = 30000};
    struct server server = {0};
    struct charsets *charsets = charsets_new();
    struct follower follower = {.dialect = dialect_new(&source.server, &server, charsets)};

    must(connection_open(&source.server, 0, &follower.connection, &err) &&
         server_read(follower.connection, &server, &err));
    follower.position.place = server.end;
    follower.binlog = binlog_new(&(struct binlog_options){
        .source = &source,
        .server = &server,
        .assembler = {.spill_folder = ".", .memory_limit = 64 * MIB, .find_table = want_no_rows}});
    must(binlog_open(follower.binlog, &follower.position, &err));
    serve(&follower);
    while (follower.table_count > 0)
        definition_free(&follower.tables[--follower.table_count]);
    free(follower.tables);
    binlog_free(follower.binlog);
    position_free(&follower.position);
    dialect_free(follower.dialect);
    charsets_free(charsets);
    connection_free(follower.connection);
    server_free(&server);
    return 0;
}
