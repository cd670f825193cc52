/* config/flows.h - a file's sources with the options that each was given.
 *
 * The engine reads all tables in one way. Flink runs every source of a script by itself, with its
 * own server ids and tuning, so a review of the job needs them apart.
 */
#ifndef CDCLAKE_CONFIG_FLOWS_H
#define CDCLAKE_CONFIG_FLOWS_H

#include "config/settings.h"

struct pipeline;
struct table_pattern;

/* One source, and what it is written to. Keys are as in a pipeline file: "source.server-id",
 * "sink.table.properties.bucket". */
struct flow {
    char *name; /* Of the script's source table; NULL in a pipeline file. */
    size_t line;
    size_t job; /* The INSERTs of one statement set share it. */
    bool lacks_key;
    bool is_partitioned;
    struct table_pattern *tables; /* NULL for a source on another server than the first. */
    char *database;               /* With `table`, if the pattern is one plain name. */
    char *table;
    struct settings options;
};

/* Starts as {0}, and stays so for a pipeline file. */
struct flows {
    struct flow *items;
    size_t count;
    struct settings session; /* From SET, under Flink's keys. */
};

void flows_free(struct flows *flows);

/* A pipeline file is one flow. All that these give is borrowed from the pipeline. */
size_t flow_count(const struct pipeline *pipeline);
struct flow flow_at(const struct pipeline *pipeline, size_t index);
/* The first that reads the table, or else the first of all. */
struct flow flow_of_table(const struct pipeline *pipeline, const char *database, const char *table);
bool flow_reads(const struct flow *flow, const char *database, const char *table);

#endif
