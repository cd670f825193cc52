/* engine/load/probe.h - what the source says of a table that is about to be loaded. */
#ifndef CDCLAKE_ENGINE_LOAD_PROBE_H
#define CDCLAKE_ENGINE_LOAD_PROBE_H

#include "lake/sink.h"
#include "mysql/charsets.h"
#include "mysql/definition_batch.h"
#include "mysql/server.h"

/* Starts as {0}. */
struct table_probe {
    bool exists; /* If not, the rest is empty. */
    struct table_definition definition;
    struct source_index order;
    struct size_estimate size;
    char *unused_setting; /* As "why; remedy". */
};

struct prober {
    struct connection *connection;
    const struct source_config *config;
    const struct server *server;
    struct charsets *charsets;
    struct definition_batch *batch; /* May be NULL; else it holds each table that is probed. */
};

/* The caller frees the probe even if this fails. */
MUST_CHECK bool table_probe_take(const struct prober *prober, const char *database,
                                 const char *name, struct table_probe *probe, struct error *err);
MUST_CHECK bool table_probe_check_logged(const struct server *server, const char *database,
                                         struct error *err);
void table_probe_free(struct table_probe *probe);

#endif
