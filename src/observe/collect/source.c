/* Collects from the source: its binlog and tables, and the advice. */
#include "base/alloc.h"
#include "base/shared.h"
#include "observe/collect/parts.h"

/* Ends a wait for a server that is gone without a word. */
#define READ_TIMEOUT_MS 60000

bool round_connect(const struct round *round, struct error *err)
{
    struct connection *connection;

    interrupter_replace(round->link, NULL);
    if (!connection_open(&round->options->subject->pipeline.source.server,
                         round->options->advice.exact ? 0 : READ_TIMEOUT_MS, &connection, err))
        return false;
    interrupter_replace(round->link, connection);
    return true;
}

static void empty_source(void *object)
{
    struct source_part *part = object;
    struct source_facts *facts = &part->facts;

    server_free(&facts->server);
    retained_free(&facts->retained);
    free(facts->unfit_because);
    free(facts->retention_unknown_because);
    free(facts->files);
    free(facts->ages_unknown_because);
    shared_release(part->tables);
}

/* A server that cannot be followed may still have a binlog to tell of. */
static bool read_server(struct connection *connection, struct source_facts *facts,
                        struct error *err)
{
    if (server_read(connection, &facts->server, err))
        return true;
    if (err->kind != ERROR_CONFIG)
        return false;
    facts->unfit_because = xstrdup(err->message);
    return server_read_end(connection, &facts->server.end, err) || err->kind == ERROR_CONFIG;
}

bool collect_source(const struct round *round, void **collected, struct error *err)
{
    struct source_part *part = *collected = shared_new(sizeof *part, empty_source);

    part->read_at_ms = round->began_at_ms;

    bool ok = (round->link->connection || round_connect(round, err)) &&
              read_server(round->link->connection, &part->facts, err) &&
              retention_read(round, part, err) && source_tables_read(round, part, err) &&
              binlog_files_read(round, part, err);

    if (!ok)
        interrupter_replace(round->link, NULL);
    return ok;
}

static void empty_advice(void *advice)
{
    advice_free(advice);
}

bool collect_advice(const struct round *round, void **collected, struct error *err)
{
    struct advice *advice = *collected = shared_new(sizeof *advice, empty_advice);
    bool ok = round_connect(round, err) &&
              advice_collect(round->link->connection, &round->options->subject->pipeline,
                             &round->options->advice, advice, err);

    interrupter_replace(round->link, NULL);
    return ok;
}
