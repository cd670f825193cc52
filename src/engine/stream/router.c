#include "engine/stream/router.h"

#include "base/alloc.h"
#include "engine/evolve/follower.h"
#include "engine/load/reload.h"
#include "engine/mender/cascades.h"
#include "engine/roster.h"
#include "engine/table.h"
#include "mysql/statement.h"

struct router {
    struct session *session;
    struct routes *routes;
    struct dialect *dialect;
    struct buf scratch;

    /* Of the transaction in hand: */
    const struct transaction *transaction;
    bool has_rows;
    bool has_ddl;
};

struct router *router_new(struct session *session, struct routes *routes)
{
    struct router *router = xcalloc(1, sizeof *router);

    router->session = session;
    router->routes = routes;
    router->dialect = dialect_new(&session->pipeline->source.server, &session->plan->server,
                                  session->plan->charsets);
    return router;
}

void router_free(struct router *router)
{
    dialect_free(router->dialect);
    buf_free(&router->scratch);
    free(router);
}

static bool is_due(const struct router *router, const struct table *table)
{
    return table && table->state == TABLE_LIVE && table_is_due(table, &router->transaction->step);
}

static void reload(struct router *router, struct table *table, const char *cause)
{
    table_ask_reload_at(router->session, table, cause, router->transaction->step.end, RELOAD_PACED);
}

/* A copy that gets rows and no triggers is soon synced as a table of its own. */
static bool is_followed(struct router *router, const struct route *route, struct shadow_link link)
{
    struct session *session = router->session;
    struct shadow *shadow = &link.owner->planned->dossier.shadows[link.index];

    if (!is_due(router, link.owner))
        return false;
    if (route->table && roster_is_newcomer(route->table))
        roster_hasten(session, route->table, shadows_copy_grace_ms(session));
    else if (route->table && route->table->state == TABLE_LIVE)
        shadows_unfollow(session, link.owner, shadow);
    return shadow->is_followed;
}

static void take_table_map(struct router *router, const struct transaction_event *event)
{
    struct session *session = router->session;
    struct route *route = event->table;
    struct table_map map;
    struct error err;
    bool parsed = table_map_parse(event->body, &map, &err);
    struct parent *parent = routes_parent_of(router->routes, route);

    if (parent)
        parent_take_table_map(parent, parsed ? &map : NULL);
    for (size_t i = 0; i < route->shadow_count; i++) {
        if (is_followed(router, route, route->shadows[i]))
            shadows_take_table_map(session, route->shadows[i].owner, route->shadows[i].index,
                                   parsed ? &map : NULL);
    }
    if (!route->table && route->is_selected && !route->was_welcomed) {
        /* It was made with sql_log_bin = 0, or we have only now been granted it. */
        route->was_welcomed = true;
        roster_welcome(session, route->database, route->name, "", 0);
    }
    if (!is_due(router, route->table))
        return;
    if (route->table->planned->progress.is_dropped)
        reload(router, route->table, RELOAD_RECREATED);
    else if (!parsed || !decoder_use_table_map(route->table->decoder, &map, &err))
        reload(router, route->table, err.message);
}

static void take_rows(struct router *router, const struct transaction_event *event)
{
    struct route *route = event->table;
    struct parent *parent = routes_parent_of(router->routes, route);
    struct rows_event rows;
    struct error err;

    if (route->shadow_count == 0 && !parent && !is_due(router, route->table))
        return;

    bool parsed = rows_event_parse(event->type, event->body, &router->scratch, &rows, &err);

    router->has_rows = true;
    if (parent)
        parent_take_rows(parent, &router->transaction->step, parsed ? &rows : NULL);
    for (size_t i = 0; i < route->shadow_count; i++) {
        if (is_followed(router, route, route->shadows[i]))
            shadows_take_rows(router->session, route->shadows[i].owner, route->shadows[i].index,
                              parsed ? &rows : NULL);
    }
    if (is_due(router, route->table) &&
        !(parsed && table_add_rows(router->session, route->table, &rows,
                                   router->transaction->timestamp, &err)))
        reload(router, route->table, err.message);
}

static bool names(const struct router *router, const struct statement *statement,
                  const char *database, const char *name)
{
    return statement_names(statement, database, name,
                           router->session->plan->server.names_ignore_case);
}

static bool names_synced_table(const struct router *router, const struct statement *statement)
{
    for (size_t i = 0; i < router->session->table_count; i++) {
        const struct planned_table *planned = router->session->tables[i]->planned;

        if (names(router, statement, planned->database, planned->name))
            return true;
    }
    return false;
}

static void take_write(struct router *router, struct statement *statement)
{
    struct session *session = router->session;
    char *cause = xasprintf("it may have been changed by %s in statement format, which logs no "
                            "rows; keep binlog_format = ROW in every session",
                            statement->verb);

    /* Its target may be a view of ours, or have triggers, which our grants do not let us see. */
    if (!names_synced_table(router, statement))
        statement_widen_to_databases(statement);
    cascades_take_write(session->cascades, &router->transaction->step, statement);
    for (size_t i = 0; i < session->table_count; i++) {
        struct table *table = session->tables[i];
        struct dossier *dossier = &table->planned->dossier;

        for (size_t j = 0; j < dossier->shadow_count && is_due(router, table); j++) {
            if (names(router, statement, table->planned->database, dossier->shadows[j].name))
                shadows_unfollow(session, table, &dossier->shadows[j]);
        }
        if (is_due(router, table) && !table->planned->progress.is_dropped &&
            names(router, statement, table->planned->database, table->planned->name))
            reload(router, table, cause);
    }
    free(cause);
}

/* For DDL in which not even the table could be made out. The rough reading names too many. */
static void take_unreadable(struct router *router, const struct statement *statement,
                            const char *cause)
{
    struct session *session = router->session;

    for (size_t i = 0; i < session->table_count; i++) {
        struct table *table = session->tables[i];
        const struct planned_table *planned = table->planned;

        if (table->state != TABLE_GONE && table_is_due(table, &router->transaction->step) &&
            names(router, statement, planned->database, planned->name))
            roster_welcome(session, planned->database, planned->name, cause, 0);
    }
}

static bool take_statement(struct router *router, const struct transaction_event *event,
                           struct error *err)
{
    struct query query;
    struct statement statement;
    struct ddl ddl = {0};
    bool ok = true;

    if (!event_parse_query(event->type, event->body, &router->scratch, &query))
        return true; /* The assembler has parsed it before. */
    statement_read(&query, &statement);
    if (statement.kind == STATEMENT_WRITE)
        take_write(router, &statement);
    else
        ok = ddl_parse(router->dialect, &query, router->transaction->timestamp, &ddl, err);
    if (!ok && err->kind == ERROR_TABLE) {
        take_unreadable(router, &statement, err->message);
        ok = true;
    } else if (ok && ddl.step_count > 0) {
        cascades_take_ddl(router->session->cascades, &router->transaction->step, &ddl);
        ok = follower_take(
            &(struct ddl_event){router->session, router->dialect, &router->transaction->step, &ddl},
            !router->has_rows && !router->has_ddl, err);
        router->has_ddl = true;
    }
    ddl_free(&ddl);
    statement_free(&statement);
    return ok;
}

static void take_gap(struct router *router)
{
    const struct transaction *transaction = router->transaction;
    struct session *session = router->session;
    char *cause =
        transaction->gap == GAP_INCIDENT
            ? xstrdup("the source logged an INCIDENT: changes are missing from its binlog")
        : transaction->gap == GAP_XA_PREPARE
            ? xstrdup("an XA transaction was committed whose rows were in a purged file")
            : xasprintf("the binlog has an event of type %u, which this version does not "
                        "know",
                        transaction->unknown_type);

    for (size_t i = 0; i < session->table_count; i++) {
        if (is_due(router, session->tables[i]))
            reload(router, session->tables[i], cause);
    }
    free(cause);
}

/* A reset binlog starts again with the same file names and, in time, the same GTIDs. The next plan
 * then knows whose positions are void. */
static bool check_file(struct session *session, const struct place *file)
{
    struct error why;

    for (size_t i = 0; i < session->table_count; i++) {
        const struct planned_table *planned = session->tables[i]->planned;
        const struct place *stored = &planned->progress.position.place;

        if (planned->is_tracked && place_same_file(stored, file) && stored->file_time != 0 &&
            stored->file_time != file->file_time) {
            error_format(&why, ERROR_TRANSIENT, "the source's binlog was reset");
            session->renewed_file = *file;
            session_restart(session, &why);
            return false;
        }
    }
    session->has_checked_file = true;
    return true;
}

static void advance(struct session *session, const struct transaction *transaction)
{
    const struct server *server = &session->plan->server;
    const struct place *end = transaction->step.end;
    struct position *position = &session->position;
    uint64_t offset = position->place.offset;

    position_advance(position, &transaction->step);
    session->binlog_bytes += position->place.offset - MIN(offset, position->place.offset);
    /* A position from before GTIDs were turned on gets them at the first file begun since. */
    if (transaction->earlier_gtids && server->uses_gtids && !position->has_gtids &&
        place_compare(end, &server->end) > 0) {
        position->has_gtids = true;
        gtid_set_add_all(&position->gtids, transaction->earlier_gtids);
    }
}

static bool take_events(struct router *router, struct error *err)
{
    const struct transaction *transaction = router->transaction;

    for (uint64_t offset = 0;
         offset < spool_size(transaction->events) && !router->session->has_failed;) {
        struct transaction_event event;

        if (!transaction_read(transaction, &offset, &event, err))
            return false;
        routes_refresh(router->routes);
        if (!event.table && !take_statement(router, &event, err))
            return false;
        if (event.table && event.type == EVENT_TABLE_MAP)
            take_table_map(router, &event);
        else if (event.table && !transaction->rolled_back)
            take_rows(router, &event);
    }
    routes_refresh(router->routes);
    return true;
}

bool router_apply(struct router *router, const struct transaction *transaction, struct error *err)
{
    struct session *session = router->session;

    if (!cascades_refresh(session->cascades, err))
        return false;
    router->transaction = transaction;
    router->has_rows = router->has_ddl = false;
    if (transaction->opens_file && !check_file(session, transaction->step.end))
        return true;
    if (transaction->gap != GAP_NONE)
        take_gap(router);
    if (!take_events(router, err)) {
        if (router->has_rows)
            err->kind = ERROR_FAILED; /* The tables hold half of it. */
        return false;
    }
    if (session->has_failed)
        return true;
    advance(session, transaction);
    session->step_number++;
    for (size_t i = 0; router->has_ddl && i < session->table_count; i++) {
        if (session->tables[i]->needs_commit_at_once)
            table_checkpoint(session, session->tables[i]);
    }
    return cascades_refresh(session->cascades, err);
}
