/* engine/plan/planned_table.h - one table's sink, with what its last commit stored or its first
 * will. */
#ifndef CDCLAKE_ENGINE_PLAN_PLANNED_TABLE_H
#define CDCLAKE_ENGINE_PLAN_PLANNED_TABLE_H

#include "engine/load/probe.h"
#include "engine/shape.h"
#include "engine/stored/dossier.h"
#include "engine/stored/progress.h"

/* Of a foreign lake table. Starts as {0}. */
struct adoption {
    enum adoption_way way;
    int64_t last_write_ms; /* Of the other program, when the plan was made. */
    struct strings notes;  /* On its columns. */
};

/* A blocked table may have no more than its names and its reason. */
struct planned_table {
    char *database;
    char *name;
    char *label; /* database.name */
    struct sink *sink;
    bool is_new;      /* The lake had no commit of ours. */
    bool is_deferred; /* New, but the binlog before now may show that it is a shadow. */
    bool is_tracked;  /* Its definition is that of its position, which the binlog still has. */
    struct progress progress;
    bool is_blocked_by_damage; /* Says nothing unless the progress has a blocked_reason. */
    struct dossier dossier;
    struct shape *shape; /* The sink borrows its lake schema. */
    /* While a reload is due: the lake schema for the definition, which goes on following DDL. */
    struct schema next_schema;
    struct size_estimate size;
    struct adoption adoption;
};

void planned_table_init(struct planned_table *table, const char *database, const char *name);
void planned_table_free(struct planned_table *table);
/* Before its session begins. */
void planned_table_block(struct planned_table *table, const struct error *why);
/* Such as "by a reload", with the notes. The caller frees it. */
char *planned_table_describe_adoption(const struct planned_table *table);

/* Reads the progress and the dossier that its sink has, and sets next_schema. */
MUST_CHECK bool planned_table_read_stored(struct planned_table *table, struct error *err);
/* Takes the probe's definition and, with `loads`, leaves all of its rows to be loaded. */
void planned_table_take_probe(struct planned_table *table, struct table_probe *probe, bool loads);
/* Starts the sink of a table with no commit of ours. A lake table that exists must match, and
 * must not be foreign. */
MUST_CHECK bool planned_table_start_new(struct planned_table *table,
                                        const struct source_config *config, struct error *err);
/* Starts its sink on this schema. */
MUST_CHECK bool planned_table_start(struct planned_table *table, const struct source_config *config,
                                    const struct schema *lake, struct error *err);

#endif
