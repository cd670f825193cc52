/* How evenly and how fast Flink CDC would load each table. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/alloc.h"
#include "config/table_pattern.h"
#include "mysql/connection.h"
#include "observe/advice/advice_rules.h"
#include "observe/job/keys.h"
#include "observe/review/review.h"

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
};

const struct rule_set chunk_rules = {rules, COUNT_OF(rules)};
