/* The statements that bound a transaction or take part of it back, and prepared XA transactions. */
#include "base/alloc.h"
#include "mysql/lexer.h"
#include "mysql/transaction_state.h"

void assembler_drop_savepoints(struct assembler *assembler, size_t keep)
{
    while (assembler->savepoint_count > keep)
        free(assembler->savepoints[--assembler->savepoint_count].name);
}

static size_t find_prepared(const struct assembler *assembler, const char *xid)
{
    size_t i = 0;

    while (i < assembler->prepared_count && strcasecmp(assembler->prepared[i].xid, xid) != 0)
        i++;
    return i;
}

static struct prepared remove_prepared(struct assembler *assembler, size_t index)
{
    struct prepared removed = assembler->prepared[index];

    assembler->prepared[index] = assembler->prepared[--assembler->prepared_count];
    return removed;
}

static void add_prepared(struct assembler *assembler, struct prepared prepared)
{
    size_t index = find_prepared(assembler, prepared.xid);

    if (index < assembler->prepared_count) {
        struct prepared stale = remove_prepared(assembler, index);

        free(stale.xid);
        spool_free(&stale.events);
    }
    *ARRAY_PUSH(assembler->prepared, assembler->prepared_count) = prepared;
}

bool assembler_take_xa_prepare(struct assembler *assembler, const struct event *event,
                               struct error *err)
{
    bool one_phase;

    assembler->xid.len = 0;
    if (!event_parse_xa_prepare(event->body, &one_phase, &assembler->xid))
        return assembler_refuse(event, err);
    if (!one_phase) {
        add_prepared(assembler,
                     (struct prepared){xstrdup(buf_text(&assembler->xid)), assembler->events});
        assembler_start_events(assembler);
    }
    assembler->is_done = true;
    return true;
}

static void end_xa(struct assembler *assembler, struct lexer *lexer, bool commits)
{
    assembler->xid.len = 0;
    for (; lexer->kind != TOKEN_END; lexer_advance(lexer))
        buf_append(&assembler->xid, lexer->text.data, lexer->text.len);

    size_t index = find_prepared(assembler, buf_text(&assembler->xid));

    assembler->is_done = true;
    if (index < assembler->prepared_count) {
        struct prepared prepared = remove_prepared(assembler, index);

        free(prepared.xid);
        spool_free(commits ? &assembler->events : &prepared.events);
        if (commits)
            assembler->events = prepared.events;
    } else if (commits) {
        assembler->current.gap = GAP_XA_PREPARE;
        assembler->current.xid = buf_text(&assembler->xid);
    }
}

/* Gives savepoint_count if there is none. */
static size_t find_savepoint(const struct assembler *assembler, const char *name)
{
    for (size_t i = assembler->savepoint_count; name && i-- > 0;) {
        if (strcasecmp(assembler->savepoints[i].name, name) == 0)
            return i;
    }
    return assembler->savepoint_count;
}

static void set_savepoint(struct assembler *assembler, char *name)
{
    if (!name)
        return;
    /* Applications reuse one name row after row, which must not grow the list. */
    if (assembler->savepoint_count > 0 &&
        strcmp(assembler->savepoints[assembler->savepoint_count - 1].name, name) == 0)
        assembler_drop_savepoints(assembler, assembler->savepoint_count - 1);
    *ARRAY_PUSH(assembler->savepoints, assembler->savepoint_count) =
        (struct savepoint){name, spool_size(&assembler->events)};
}

static void roll_back_to(struct assembler *assembler, char *name)
{
    size_t index = find_savepoint(assembler, name);
    bool found = index < assembler->savepoint_count;

    /* One that was set before the transaction's first write is not logged. */
    spool_truncate(&assembler->events, found ? assembler->savepoints[index].offset : 0);
    assembler_drop_savepoints(assembler, found ? index + 1 : 0);
    free(name);
}

bool assembler_take_query(struct assembler *assembler, const struct event *event, struct error *err)
{
    struct query query;

    if (!event_parse_query(event->type, event->body, &assembler->scratch, &query))
        return assembler_refuse(event, err);

    struct lexer lexer = lexer_start(&query);

    assembler_open_transaction(assembler);
    if (lexer_accept(&lexer, "BEGIN") || lexer_accept(&lexer, "XA START")) {
        assembler->in_block = true;
    } else if (lexer_accept(&lexer, "SAVEPOINT")) {
        set_savepoint(assembler, lexer_take_name(&lexer));
    } else if (lexer_accept(&lexer, "ROLLBACK TO")) {
        roll_back_to(assembler, lexer_take_name(&lexer));
    } else if (lexer_at(&lexer, "COMMIT") || lexer_at(&lexer, "ROLLBACK")) {
        assembler->current.rolled_back = lexer_at(&lexer, "ROLLBACK");
        assembler->is_done = true;
    } else if (lexer_accept(&lexer, "XA COMMIT")) {
        end_xa(assembler, &lexer, true);
    } else if (lexer_accept(&lexer, "XA ROLLBACK")) {
        end_xa(assembler, &lexer, false);
    } else {
        assembler->is_done = !assembler->in_block;
        return assembler_store(assembler, event, NULL, err);
    }
    return true;
}

bool assembler_has_prepared(const struct assembler *assembler, const char *xid)
{
    return find_prepared(assembler, xid) < assembler->prepared_count;
}

void assembler_move_prepared(struct assembler *to, struct assembler *from, const char *xid)
{
    for (size_t i = from->prepared_count; i-- > 0;) {
        if (!xid || strcasecmp(from->prepared[i].xid, xid) == 0)
            add_prepared(to, remove_prepared(from, i));
    }
}
