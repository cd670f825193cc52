/* What would stop a job of Flink CDC, or make it lose something. */
#include <inttypes.h>

#include "base/alloc.h"
#include "mysql/connection.h"
#include "observe/advice/advice_rules.h"
#include "observe/review/review.h"

static void judge_primary_key(struct judge *judge, const struct facts *facts,
                              const struct table_facts *subject)
{
    const struct table_advice *table = subject->advice;
    struct buf fix = {0};

    if (!table || table->failure || table->has_primary_key)
        return;
    buf_append_text(&fix, "ALTER TABLE ");
    sql_append_table(&fix, table->database, table->name);
    for (size_t i = 0; i < table->key_columns.count; i++) {
        buf_append_text(&fix, i == 0 ? " ADD PRIMARY KEY (" : ", ");
        sql_append_name(&fix, table->key_columns.items[i]);
    }
    if (table->key_columns.count > 0) {
        buf_append_byte(&fix, ')');
        review_find(judge, facts, SEVERITY_WARNING,
                    xstrdup("it has no primary key, only a unique key, which Flink CDC's pipeline "
                            "sinks do not use in its place"),
                    buf_take_text(&fix));
    } else {
        buf_append_text(&fix, " ADD COLUMN cdc_row_id BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY");
        judge_find(
            judge, SEVERITY_CRITICAL,
            xstrdup("it has no primary key and no unique key on NOT NULL columns, so updates "
                    "and deletes cannot be matched to lake rows"),
            buf_take_text(&fix));
    }
}

static void judge_cascades(struct judge *judge, const struct facts *facts,
                           const struct table_facts *subject)
{
    if (facts->source && facts->source->server.logs_cascades)
        return;
    for (size_t i = 0; subject->advice && i < subject->advice->cascades.count; i++)
        review_find(
            judge, facts, SEVERITY_WARNING,
            xasprintf("the foreign key %s changes rows without a word in the binlog, so Flink "
                      "CDC leaves them stale",
                      subject->advice->cascades.items[i]),
            xstrdup("make the foreign key RESTRICT, and change these rows from the "
                    "application"));
}

static void judge_types(struct judge *judge, const struct facts *facts,
                        const struct table_facts *subject)
{
    const struct table_advice *table = subject->advice;

    for (size_t i = 0; table && i < table->lossy_count; i++) {
        const struct lossy_column *lossy = &table->lossy_columns[i];

        review_find(
            judge, facts, lossy->is_certain ? SEVERITY_WARNING : SEVERITY_NOTE,
            xasprintf("in Flink CDC, the %s column %s %s", lossy->type, lossy->column, lossy->loss),
            xstrdup(lossy->remedy));
    }
    if (table && table->sampled_zero_dates > 0)
        review_find(judge, facts, SEVERITY_WARNING,
                    xasprintf("%" PRIu64 " sampled rows hold %" PRIu64
                              " zero dates, which Flink CDC "
                              "turns into NULL or 1970-01-01",
                              table->lake.sampled_rows, table->sampled_zero_dates),
                    xstrdup("update them to NULL or to real dates"));
}

static void judge_shard_columns(struct judge *judge, const struct facts *facts,
                                const struct table_facts *subject)
{
    if (subject->advice && subject->advice->shard_difference)
        review_find(judge, facts, SEVERITY_WARNING, xstrdup(subject->advice->shard_difference),
                    xstrdup("if a route merges the two, ALTER them to match first, or Flink CDC "
                            "widens the column, at worst to a string"));
}

static void judge_shard_keys(struct judge *judge, const struct facts *facts,
                             const struct table_facts *subject)
{
    const struct table_advice *table = subject->advice;

    if (!table || !table->shard_overlap ||
        (facts->runner == RUNNER_CDCLAKE && table->overlap_fate != SHARDS_MERGED_BY_KEY))
        return;
    judge_find(
        judge, SEVERITY_WARNING, xstrdup(table->shard_overlap),
        xasprintf("%sadd %s, or rows overwrite each other",
                  table->overlap_fate == SHARDS_UNROUTED ? "if a Flink job merges the two, " : "",
                  review_is_of_script(facts)
                      ? "the metadata columns database_name and table_name to the lake "
                        "table and its key"
                      : "__schema_name__ and __table_name__ to a transform's projection and "
                        "primary-keys"));
}

static void report_problems(struct judge *judge, const struct facts *facts, bool grants)
{
    for (size_t i = 0; i < facts->advice->problem_count; i++) {
        const struct source_problem *problem = &facts->advice->problems[i];

        if (problem->is_grant != grants)
            continue;
        if (problem->harms_only_flink)
            review_find(judge, facts, SEVERITY_CRITICAL, xstrdup(problem->evidence),
                        xstrdup(problem->fix));
        else
            judge_find(judge, SEVERITY_CRITICAL, xstrdup(problem->evidence), xstrdup(problem->fix));
    }
}

static void judge_settings(struct judge *judge, const struct facts *facts)
{
    report_problems(judge, facts, false);
}

static void judge_grants(struct judge *judge, const struct facts *facts)
{
    report_problems(judge, facts, true);
}

static const struct rule rules[] = {
    {.id = "no-primary-key",
     .title = "tables without a primary key",
     .audiences = FOR_ANALYZE,
     .needs = ADVICE,
     .judge_table = judge_primary_key},
    {.id = "cascading-foreign-key",
     .title = "foreign keys whose changes the binlog lacks",
     .audiences = FOR_ANALYZE,
     .needs = ADVICE,
     .uses = PART_BIT(PART_SOURCE),
     .judge_table = judge_cascades},
    {.id = "lossy-type",
     .title = "columns whose values Flink CDC changes or refuses",
     .audiences = FOR_ANALYZE,
     .needs = ADVICE,
     .judge_table = judge_types},
    {.id = "shard-schema",
     .title = "shards whose columns differ",
     .audiences = FOR_ANALYZE,
     .needs = ADVICE,
     .judge_table = judge_shard_columns},
    {.id = "shard-overlap",
     .title = "shards that hold the same keys",
     .audiences = FOR_ANALYZE,
     .needs = ADVICE,
     .judge_table = judge_shard_keys},
    {.id = "binlog-settings",
     .title = "server settings that Flink CDC refuses",
     .audiences = FOR_ANALYZE,
     .needs = ADVICE,
     .judge = judge_settings},
    {.id = "missing-grant",
     .title = "privileges that following the binlog needs",
     .audiences = FOR_ANALYZE,
     .needs = ADVICE,
     .judge = judge_grants},
};

const struct rule_set readiness_rules = {rules, COUNT_OF(rules)};
