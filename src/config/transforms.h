/* config/transforms.h - what becomes of a source table's rows on their way to the lake.
 *
 * A pipeline file's `transform` block and a script's INSERT INTO ... SELECT both end up here.
 */
#ifndef CDCLAKE_CONFIG_TRANSFORMS_H
#define CDCLAKE_CONFIG_TRANSFORMS_H

#include "base/error.h"
#include "base/strings.h"
#include "row/schema.h"

struct setting;
struct table_pattern;

/* Expressions as they were written, and where they start in their file. */
struct clause_text {
    char *text;
    unsigned line;
    unsigned column;
};

/* Owns all that it points to. What is left as {0} changes nothing. */
struct transform_rule {
    struct table_pattern *tables;
    size_t line;
    bool is_sql; /* Flink SQL gives other results than Flink CDC for some expressions. */
    /* A script's source columns. They alone are read, each converted to its declared type, and
     * their key is not looked at. Without fields, the table's own columns are read. */
    struct schema declared_source;
    char *source_time_zone; /* Of those conversions, if it is not the pipeline's. */
    /* Further source columns of a script, as a projection over the declared ones and over
     * __schema_name__, __table_name__, __data_event_type__ and op_ts (BIGINT milliseconds). */
    struct clause_text computed_source;
    struct clause_text projection; /* A SELECT list, as expr_list_parse takes it. */
    struct clause_text filter;
    /* A script's lake columns, which take the projection's values by position, converted to their
     * types. Their ids and key are not looked at. */
    struct schema declared_lake;
    struct strings primary_keys;   /* Names of lake columns. With none, the source's key. */
    struct strings partition_keys; /* Terms, as in sink_config, whose rules they override. */
    struct properties table_options;
    bool is_soft_delete;
};

/* Starts as {0}. */
struct transforms {
    struct transform_rule *rules;
    size_t count;
    char *time_zone; /* As zone_open takes it. NULL is this machine's. */
};

/* Adds an empty rule, to be filled before the next is added. */
struct transform_rule *transforms_add(struct transforms *transforms);
/* Adds those of a pipeline file's `transform`. */
MUST_CHECK bool transforms_read(struct transforms *transforms, const struct setting *list,
                                struct error *err);
/* The first rule that matches, or NULL. Safe from any thread. */
const struct transform_rule *transforms_find(const struct transforms *transforms,
                                             const char *database, const char *table);
void transforms_free(struct transforms *transforms);

static inline bool transforms_are_sql(const struct transforms *transforms)
{
    return transforms->count > 0 && transforms->rules[0].is_sql;
}

/* False if it says no more than how the lake table is partitioned and tuned. */
static inline bool transform_changes_rows(const struct transform_rule *rule)
{
    return rule->projection.text || rule->filter.text || rule->primary_keys.count > 0 ||
           rule->is_soft_delete || rule->declared_source.field_count > 0 ||
           rule->declared_lake.field_count > 0;
}

#endif
