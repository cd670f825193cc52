#include "observe/advice/advice_rules.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/alloc.h"
#include "config/table_pattern.h"
#include "mysql/connection.h"
#include "observe/job/keys.h"
#include "observe/review/review.h"

#define ADVICE PART_BIT(PART_ADVICE)
/* A reader finds the queue empty about so many times in each chunk. */
#define POLLS_PER_CHUNK 3
/* Statistics that are off by this factor can change the splitter's path. */
#define STALE_FACTOR 2.0

static struct figure rows_of(bool is_exact, uint64_t rows)
{
    struct figure figure;

    if (is_exact)
        snprintf(figure.text, sizeof figure.text, "%" PRIu64 " rows", rows);
    else
        snprintf(figure.text, sizeof figure.text, "about %.16s rows", figure_count(rows).text);
    return figure;
}

static void append_cause(const struct table_advice *table, struct buf *out)
{
    const struct chunk_forecast *chunks = &table->chunks;

    if (chunks->ends_early)
        buf_printf(out, "Java orders %s otherwise than MySQL does, which ends the splitting early",
                   chunks->key);
    else if (chunks->path == SPLIT_EVEN)
        buf_printf(out, "a factor of %.2f has %s cut into equal widths, but its rows are clustered",
                   chunks->factor, chunks->key);
    else if (chunks->path == SPLIT_SINGLE && chunks->has_factor)
        buf_printf(out, "the statistics give only %" PRIu64 " rows, so it is not split at all",
                   table->status_rows);
    else
        buf_printf(out, "rows that share one value of %s are never split", chunks->key);
}

/* Takes over the value. */
static void append_setting(const struct facts *facts, struct buf *out, const char *key, char *value)
{
    buf_append_text(out, out->len > 0 ? " and " : "set ");
    review_append_setting(facts, out, key, value);
    free(value);
}

static char *spell_chunk_key(const struct facts *facts, const struct table_advice *table)
{
    struct buf value = {0};

    if (!review_is_of_script(facts)) {
        table_pattern_append_table(&value, table->database, table->name);
        buf_append_byte(&value, ':');
    }
    buf_append_text(&value, table->tuned.key);
    return buf_take_text(&value);
}

/* The settings in which the recommendation differs from what was forecast. */
static char *chunk_fix(const struct facts *facts, const struct table_advice *table)
{
    const struct chunk_forecast *now = &table->chunks;
    const struct chunk_forecast *tuned = &table->tuned;
    struct buf fix = {0};

    if (table->index_to_add)
        return xasprintf("no column gives even chunks, so run %s, and analyze it again",
                         table->index_to_add);
    if (!tuned->key)
        return NULL;
    if (!now->key || strcmp(now->key, tuned->key) != 0)
        append_setting(facts, &fix, CHUNK_KEY_KEY, spell_chunk_key(facts, table));
    if (tuned->settings.upper_bound != now->settings.upper_bound)
        append_setting(facts, &fix, UPPER_BOUND_KEY, xasprintf("%g", tuned->settings.upper_bound));
    if (tuned->settings.lower_bound != now->settings.lower_bound)
        append_setting(facts, &fix, LOWER_BOUND_KEY, xasprintf("%g", tuned->settings.lower_bound));
    if (tuned->settings.chunk_size != now->settings.chunk_size)
        append_setting(facts, &fix, CHUNK_SIZE_KEY,
                       xasprintf("%" PRId64, tuned->settings.chunk_size));
    if (fix.len == 0)
        return NULL;
    buf_printf(&fix, "; the largest chunk then has %s (%.1fx)",
               rows_of(tuned->is_exact, tuned->largest).text, tuned->skew);
    return buf_take_text(&fix);
}

static void judge_skew(struct judge *judge, const struct facts *facts,
                       const struct table_facts *subject)
{
    const struct table_advice *table = subject->advice;
    struct buf evidence = {0};
    /* Nobody is to be woken for what Flink CDC would make of a table that we load. */
    bool is_moot = facts->runner != RUNNER_FLINK && (subject->position || subject->live);

    if (!table || table->chunks.path == SPLIT_REFUSED)
        return;
    if (table->failure || table->chunks.path == SPLIT_UNKNOWN) {
        if (!is_moot)
            judge_cannot(judge, table->failure ? table->failure : table->chunks.unknown_because);
        return;
    }

    const struct chunk_forecast *chunks = &table->chunks;
    enum severity severity = judge_measure(judge, chunks->skew);

    if (severity == SEVERITY_OK)
        return;
    buf_printf(&evidence,
               "Flink CDC's largest chunk has %s, %.1fx the chunk size, and needs "
               "about %s of heap: ",
               rows_of(chunks->is_exact, chunks->largest).text, chunks->skew,
               figure_bytes(chunks->heap_bytes).text);
    append_cause(table, &evidence);
    judge_find(judge, is_moot ? SEVERITY_NOTE : severity, buf_take_text(&evidence),
               chunk_fix(facts, table));
}

static void judge_chunk_key(struct judge *judge, const struct facts *facts,
                            const struct table_facts *subject)
{
    const struct table_advice *table = subject->advice;

    if (table && flink_refuses_name(table))
        review_find(judge, facts, SEVERITY_CRITICAL,
                    xstrdup("Flink CDC's splitter fails on the quote in its name"),
                    xstrdup("rename the table"));
    if (table && table->chunks.path == SPLIT_REFUSED && table->key_columns.count > 0)
        review_find(judge, facts, SEVERITY_CRITICAL,
                    xasprintf("Flink CDC does not start: %s", table->chunks.unknown_because),
                    chunk_fix(facts, table));
    for (size_t i = 0; table && table->chunks.key && i < table->candidate_count; i++) {
        const struct key_candidate *candidate = &table->candidates[i];
        bool is_default =
            table->has_primary_key && strcmp(table->key_columns.items[0], candidate->column) == 0;

        if (candidate->rejection && !is_default &&
            strcmp(candidate->column, table->chunks.key) == 0)
            review_find(
                judge, facts, SEVERITY_WARNING,
                xasprintf("the chunk key %s is unfit: %s", candidate->column, candidate->rejection),
                chunk_fix(facts, table));
    }
}

static void judge_statistics(struct judge *judge, const struct facts *facts,
                             const struct table_facts *subject)
{
    const struct table_advice *table = subject->advice;
    struct buf fix = {0};

    if (!table || !table->chunks.has_factor ||
        MAX(table->rows, table->status_rows) <= (uint64_t)table->chunks.settings.chunk_size ||
        (double)MAX(table->rows, table->status_rows) <
            STALE_FACTOR * (double)MIN(table->rows, table->status_rows))
        return;
    if (table->status_table) {
        append_setting(facts, &fix, UPPER_BOUND_KEY, xstrdup("1"));
        append_setting(facts, &fix, LOWER_BOUND_KEY, xstrdup("1"));
        buf_append_text(&fix, ", so that chunks are cut by rows");
    } else {
        buf_append_text(&fix, "ANALYZE TABLE ");
        sql_append_table(&fix, table->database, table->name);
    }
    review_find(judge, facts, SEVERITY_NOTE,
                xasprintf("it has %s, but Flink CDC will work from %" PRIu64 ", %s%s",
                          rows_of(table->rows_are_exact, table->rows).text, table->status_rows,
                          table->status_table ? "since its SHOW TABLE STATUS LIKE also matches "
                                              : "as the server's statistics have it",
                          table->status_table ? table->status_table : ""),
                buf_take_text(&fix));
}

static void judge_polling(struct judge *judge, const struct facts *facts)
{
    const struct advice *advice = facts->advice;
    int64_t readers = review_parallelism(facts);
    const struct table_advice *worst = NULL;
    double most_ms = 0, all_ms = 0;

    for (size_t i = 0; i < advice->table_count; i++) {
        const struct table_advice *table = &advice->tables[i];
        double asleep_ms = (double)table->chunks.count * POLLS_PER_CHUNK *
                           (double)table->poll_interval_ms / (double)readers;

        if (table->poll_interval_ms <= RECOMMENDED_POLL_MS)
            continue;
        worst = asleep_ms > most_ms ? table : worst;
        most_ms = MAX(most_ms, asleep_ms);
        all_ms += asleep_ms;
    }
    if (!worst)
        return;

    /* A script's sources load side by side. */
    int64_t waste_ms = (int64_t)MIN(flow_count(facts->pipeline) > 1 ? most_ms : all_ms, 0x1p62);
    enum severity severity = judge_measure(judge, (double)waste_ms / 1000);
    struct buf fix = {0};

    append_setting(facts, &fix, POLL_INTERVAL_KEY, xasprintf("%d", RECOMMENDED_POLL_MS));
    buf_append_text(&fix, flow_count(facts->pipeline) > 1 ? " on every source" : "");
    review_find(judge, facts, MAX(severity, SEVERITY_NOTE),
                xasprintf("at a poll interval of %" PRId64
                          " ms, Flink CDC's readers sleep about %s "
                          "for each chunk, and %s of the load with %" PRId64 " of them",
                          worst->poll_interval_ms,
                          figure_duration(POLLS_PER_CHUNK * worst->poll_interval_ms).text,
                          figure_duration(waste_ms).text, readers),
                buf_take_text(&fix));
}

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
    {.id = "chunk-skew",
     .title = "Flink CDC's largest chunk, in chunk sizes",
     .audiences = FOR_CHECK | FOR_ANALYZE,
     .needs = ADVICE,
     .uses = PART_BIT(PART_LAKE) | PART_BIT(PART_ENGINE),
     .unit = MEASURE_RATIO,
     .thresholds = {CHUNK_SKEW_LIMIT, 100},
     .judge_table = judge_skew},
    {.id = "chunk-key",
     .title = "chunk keys that are missing or unfit",
     .audiences = FOR_ANALYZE,
     .needs = ADVICE,
     .judge_table = judge_chunk_key},
    {.id = "stale-statistics",
     .title = "row counts that mislead Flink CDC's splitter",
     .audiences = FOR_ANALYZE,
     .needs = ADVICE,
     .judge_table = judge_statistics},
    {.id = "poll-interval",
     .title = "the time that Flink CDC's load spends asleep",
     .audiences = FOR_ANALYZE,
     .needs = ADVICE,
     .unit = MEASURE_SECONDS,
     .thresholds = {300, NAN},
     .judge = judge_polling},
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

const struct rule_set advice_rules = {rules, COUNT_OF(rules)};
