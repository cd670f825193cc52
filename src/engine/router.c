#include "engine/router.h"

#include <inttypes.h>
#include <search.h>

#include "base/alloc.h"
#include "base/log.h"
#include "engine/table.h"
#include "mysql/statement.h"

/* A synced table that a change of some other table cascades into. */
struct dependent {
    struct table *table;
    size_t column; /* As in struct cascade. */
};

/* What to do with the rows of one source table. Most have neither a table nor dependents. */
struct route {
    char *database;
    char *name;
    bool ignores_case;
    struct table *table;
    struct dependent *dependents;
    size_t dependent_count;
    struct buf table_map; /* The last one, if it has dependents. */
};

struct router {
    struct session *session;
    void *tree; /* Of routes, for tsearch. */
    struct route **parents;
    size_t parent_count;
    struct buf scratch;
};

static int compare_routes(const void *a, const void *b)
{
    const struct route *left = a, *right = b;
    int (*compare)(const char *, const char *) = left->ignores_case ? strcasecmp : strcmp;
    int order = compare(left->name, right->name);

    return order != 0 ? order : compare(left->database, right->database);
}

static struct route *find_route(struct router *router, const char *database, const char *name,
                                bool *is_new)
{
    struct route key = {.database = (char *)database,
                        .name = (char *)name,
                        .ignores_case = router->session->plan->server.names_ignore_case};
    struct route **found = tfind(&key, &router->tree, compare_routes);

    *is_new = !found;
    if (found)
        return *found;

    struct route *route = xmalloc(sizeof *route);

    *route = key;
    route->database = xstrdup(database);
    route->name = xstrdup(name);
    tsearch(route, &router->tree, compare_routes);
    return route;
}

static void free_route(void *node)
{
    struct route *route = node;

    free(route->database);
    free(route->name);
    free(route->dependents);
    buf_free(&route->table_map);
    free(route);
}

struct router *router_new(struct session *session)
{
    struct router *router = xcalloc(1, sizeof *router);
    bool is_new;

    router->session = session;
    for (size_t i = 0; i < session->plan->table_count; i++) {
        struct table *table = &session->tables[i];
        const struct planned_table *planned = table->planned;
        struct route *route = find_route(router, planned->database, planned->name, &is_new);

        if (table_is_blocked(table))
            continue;
        route->table = table;
        for (size_t j = 0; j < planned->cascade_count; j++) {
            const struct cascade *cascade = &planned->cascades[j];
            struct route *parent = find_route(router, cascade->database, cascade->table, &is_new);

            if (parent->dependent_count == 0)
                *ARRAY_PUSH(router->parents, router->parent_count) = parent;
            *ARRAY_PUSH(parent->dependents, parent->dependent_count) =
                (struct dependent){table, cascade->column};
        }
    }
    return router;
}

void router_free(struct router *router)
{
    tdestroy(router->tree, free_route);
    free(router->parents);
    buf_free(&router->scratch);
    free(router);
}

void *router_find_table(void *context, const char *database, const char *name)
{
    struct router *router = context;
    bool is_new;
    struct route *route = find_route(router, database, name, &is_new);

    if (is_new && pipeline_selects(router->session->pipeline, database, name))
        log_warning("%s.%s matches source.tables but was not there when this run began; the next "
                    "run syncs it if it still exists",
                    database, name);
    return route->table || route->dependent_count > 0 ? route : NULL;
}

static bool is_due(const struct table *table, const struct transaction *transaction)
{
    return table && !table_is_blocked(table) &&
           !position_has(&table->planned->progress.position, &transaction->step);
}

static void block(struct router *router, struct table *table, const struct transaction *transaction,
                  const char *cause)
{
    const struct place *end = transaction->step.end;
    char *reason = xasprintf("at %s:%" PRIu64 ", %s" RELOAD_REMEDY, end->file, end->offset, cause);

    table_block_at_event(router->session, table, reason);
    free(reason);
}

static bool may_cascade(const struct route *parent, const struct dependent *dependent,
                        const struct rows_event *event)
{
    struct table_map map;
    struct error ignored;

    if (!event->foreign_key_checks || event->kind == ROWS_INSERT)
        return false;
    if (event->kind == ROWS_DELETE || dependent->column == CASCADE_ON_DELETE)
        return event->kind == ROWS_DELETE && dependent->column == CASCADE_ON_DELETE;
    return dependent->column == CASCADE_ON_ANY_UPDATE ||
           !table_map_parse(buf_span(&parent->table_map), &map, &ignored) ||
           rows_event_changes_column(&map, event, dependent->column);
}

/* With no event, any cascade may have happened. */
static void block_dependents(struct router *router, const struct route *parent,
                             const struct transaction *transaction, const struct rows_event *event)
{
    for (size_t i = 0; i < parent->dependent_count; i++) {
        const struct dependent *dependent = &parent->dependents[i];

        if (is_due(dependent->table, transaction) &&
            (!event || may_cascade(parent, dependent, event))) {
            char *cause = xasprintf("a change of %s.%s may have reached it by a foreign-key "
                                    "cascade, which the binlog does not show",
                                    parent->database, parent->name);

            block(router, dependent->table, transaction, cause);
            free(cause);
        }
    }
}

static void take_table_map(struct router *router, const struct transaction *transaction,
                           const struct transaction_event *event)
{
    struct route *route = event->table;
    struct table_map map;
    struct error err;

    if (route->dependent_count > 0) {
        route->table_map.len = 0;
        buf_append(&route->table_map, event->body.data, event->body.len);
    }
    if (is_due(route->table, transaction) &&
        !(table_map_parse(event->body, &map, &err) &&
          decoder_use_table_map(route->table->decoder, &map, &err)))
        block(router, route->table, transaction, err.message);
}

static void take_rows(struct router *router, const struct transaction *transaction,
                      const struct transaction_event *event)
{
    const struct route *route = event->table;
    struct rows_event rows;
    struct error err;
    bool parsed = rows_event_parse(event->type, event->body, &router->scratch, &rows, &err);

    block_dependents(router, route, transaction, parsed ? &rows : NULL);
    if (is_due(route->table, transaction) &&
        !(parsed && table_add_rows(router->session, route->table, &rows, &err)))
        block(router, route->table, transaction, err.message);
}

static bool is_harmless_ddl(const struct table *table, const struct statement *statement,
                            const struct place *place)
{
    const struct progress *progress = &table->planned->progress;

    if (statement->dropped_index)
        return strcasecmp(statement->dropped_index, table->planned->definition.key.name) != 0 &&
               (TAILQ_EMPTY(&table->segments) ||
                strcasecmp(statement->dropped_index, progress->order.name) != 0);
    /* History from before the first row, whose outcome is in the definition that we read. */
    return progress->tally.changes == 0 && place_same_server(place, &progress->defined_at) &&
           place_compare(place, &progress->defined_at) <= 0;
}

static void block_named_tables(struct router *router, const struct transaction *transaction,
                               const struct statement *statement)
{
    struct session *session = router->session;
    bool is_ddl = statement->kind == STATEMENT_DDL;
    char *cause = xasprintf(is_ddl ? "it was changed by %s, and this version follows no DDL"
                                   : "it may have been changed by %s in statement format, which "
                                     "logs no rows; keep binlog_format = ROW in every session",
                            statement->verb);

    for (size_t i = 0; i < session->plan->table_count; i++) {
        struct table *table = &session->tables[i];

        if (is_due(table, transaction) &&
            statement_names(statement, table->planned->database, table->planned->name,
                            session->plan->server.names_ignore_case) &&
            !(is_ddl && is_harmless_ddl(table, statement, transaction->step.end)))
            block(router, table, transaction, cause);
    }
    free(cause);
}

static void check_named_parents(struct router *router, const struct transaction *transaction,
                                const struct statement *statement)
{
    struct session *session = router->session;
    const struct server *server = &session->plan->server;

    for (size_t i = 0; i < router->parent_count; i++) {
        const struct route *parent = router->parents[i];
        struct error why;

        if (!statement_names(statement, parent->database, parent->name, server->names_ignore_case))
            continue;
        if (statement->kind == STATEMENT_WRITE) {
            block_dependents(router, parent, transaction, NULL);
        } else if (place_compare(transaction->step.end, &server->end) > 0) {
            error_format(&why, ERROR_TRANSIENT, "the foreign keys around %s.%s may have changed",
                         parent->database, parent->name);
            session_restart(session, &why);
        }
    }
}

static bool names_synced_table(const struct plan *plan, const struct statement *statement)
{
    for (size_t i = 0; i < plan->table_count; i++) {
        if (statement_names(statement, plan->tables[i].database, plan->tables[i].name,
                            plan->server.names_ignore_case))
            return true;
    }
    return false;
}

static void take_statement(struct router *router, const struct transaction *transaction,
                           const struct transaction_event *event)
{
    struct query query;
    struct statement statement;

    if (!event_parse_query(event->type, event->body, &router->scratch, &query))
        return; /* The assembler has parsed it before. */
    statement_read(&query, &statement);
    /* Its target may be a view of ours, or have triggers, which our grants do not let us see. */
    if (statement.kind == STATEMENT_WRITE && !names_synced_table(router->session->plan, &statement))
        statement_widen_to_databases(&statement);
    if (statement.kind != STATEMENT_HARMLESS) {
        block_named_tables(router, transaction, &statement);
        check_named_parents(router, transaction, &statement);
    }
    statement_free(&statement);
}

static void block_for_gap(struct router *router, const struct transaction *transaction)
{
    struct session *session = router->session;
    char *cause =
        transaction->gap == GAP_INCIDENT
            ? xstrdup("the source logged an INCIDENT: changes are missing from its binlog")
        : transaction->gap == GAP_XA_PREPARE
            ? xstrdup("an XA transaction was committed whose rows were in a purged file")
            : xasprintf("the binlog has an event of type %u, which this version does not "
                        "know",
                        transaction->unknown_type);

    for (size_t i = 0; i < session->plan->table_count; i++) {
        if (is_due(&session->tables[i], transaction))
            block(router, &session->tables[i], transaction, cause);
    }
    free(cause);
}

/* A reset binlog starts again with the same file names and, in time, the same GTIDs. */
static void block_if_file_is_another(struct session *session, const struct place *file)
{
    for (size_t i = 0; i < session->plan->table_count; i++) {
        const struct place *stored = &session->tables[i].planned->progress.position.place;

        if (place_same_file(stored, file) && stored->file_time != 0 &&
            stored->file_time != file->file_time)
            table_block_for_now(session, &session->tables[i],
                                "the source's binlog was reset after its position" RELOAD_REMEDY);
    }
}

static void advance(struct session *session, const struct transaction *transaction)
{
    const struct server *server = &session->plan->server;
    const struct place *end = transaction->step.end;
    struct position *position = &session->position;

    position_advance(position, &transaction->step);
    /* A position from before GTIDs were turned on gets them at the first file begun since. */
    if (transaction->earlier_gtids && server->uses_gtids && !position->has_gtids &&
        place_compare(end, &server->end) > 0) {
        position->has_gtids = true;
        gtid_set_add_all(&position->gtids, transaction->earlier_gtids);
    }
}

bool router_apply(struct router *router, const struct transaction *transaction, struct error *err)
{
    struct session *session = router->session;

    session->step_number++;
    if (transaction->opens_file) {
        block_if_file_is_another(session, transaction->step.end);
        session->has_checked_file = true;
    }
    if (transaction->gap != GAP_NONE)
        block_for_gap(router, transaction);
    for (uint64_t offset = 0; offset < spool_size(transaction->events);) {
        struct transaction_event event;

        if (!transaction_read(transaction, &offset, &event, err))
            return false;
        if (!event.table)
            take_statement(router, transaction, &event);
        else if (event.type == EVENT_TABLE_MAP)
            take_table_map(router, transaction, &event);
        else if (!transaction->rolled_back)
            take_rows(router, transaction, &event);
    }
    advance(session, transaction);
    return true;
}
