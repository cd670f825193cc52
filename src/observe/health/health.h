/* observe/health/health.h - the rules on a pipeline that is in service. */
#ifndef CDCLAKE_OBSERVE_HEALTH_HEALTH_H
#define CDCLAKE_OBSERVE_HEALTH_HEALTH_H

#include <math.h>

#include "observe/rules.h"

#define MINUTES 60.0
#define HOURS (60 * MINUTES)
#define DAYS (24 * HOURS)

#define SOURCE PART_BIT(PART_SOURCE)
#define LAKE PART_BIT(PART_LAKE)
#define ENGINE PART_BIT(PART_ENGINE)
#define FLINK PART_BIT(PART_FLINK)

extern const struct rule_set flink_rules, binlog_rules, engine_rules, table_rules, file_rules;

static inline double in_seconds(int64_t ms)
{
    return ms == TIME_NEVER ? INFINITY : (double)MAX(ms, 0) / 1000;
}

/* A one-off copy reads no binlog, and nothing is meant to reach it afterwards. */
static inline bool is_one_off(const struct facts *facts)
{
    return facts->pipeline->source.startup.mode == STARTUP_SNAPSHOT;
}

static inline struct figure figure_since(const struct facts *facts, int64_t at_ms)
{
    return figure_duration(MAX(facts->now_ms - at_ms, 0));
}

/* For a fix: a command on a lake table or, given NULL, on the pipeline. The caller frees it. */
char *command_for(const struct facts *facts, const char *command, const struct table_facts *table);
/* Whether the table's metadata could be read. If not, the judge is told. */
bool is_readable(struct judge *judge, const struct table_facts *table);
/* As that, for its inspection. False for a table that the lake lacks. */
bool is_inspected(struct judge *judge, const struct table_facts *table);

#endif
