/* Checkpoints and parallelism, which the file and the cluster settle between them. */
#include <inttypes.h>
#include <math.h>

#include "base/alloc.h"
#include "base/units.h"
#include "config/options.h"
#include "observe/advice/written.h"
#include "observe/job/keys.h"
#include "observe/review/review.h"

#define DAY_MS 86400000
#define INTERVAL_OPTION "pipeline.checkpoint.interval"
#define PROPERTY "sink." TABLE_PROPERTY_PREFIX
/* Fewer commits than this tell nothing of their rhythm. */
#define TELLING_WRITES 5

/* How often the job checkpoints. */
struct rhythm {
    int64_t interval_ms; /* 0 if it does not, or nothing tells. */
    const char *told_by;
    bool is_live;
};

static struct rhythm rhythm_of_lake(const struct facts *facts)
{
    struct rhythm rhythm = {.told_by = "the lake's commits show"};

    for (size_t i = 0; i < facts->table_count; i++) {
        if (!table_is_foreign(&facts->tables[i]))
            continue;

        const struct inspection *seen = &facts->tables[i].lake->inspection;

        if (seen->is_written_by_flink && seen->writes_seen >= TELLING_WRITES &&
            (rhythm.interval_ms == 0 || seen->write_interval_ms < rhythm.interval_ms))
            rhythm.interval_ms = seen->write_interval_ms;
    }
    return rhythm;
}

static struct rhythm find_rhythm(const struct facts *facts)
{
    const struct flink_job *job = facts->flink;

    if (job && job->condition > FLINK_MISSING && !job->checkpoints.unknown_because)
        return (struct rhythm){job->checkpoints.interval_ms, "the cluster takes", true};

    struct rhythm rhythm = {.told_by = "the script sets"};
    char *text = written_text(written_find(&facts->pipeline->flows.session, CHECKPOINT_KEY));
    bool is_set = text && units_parse_duration(text, &rhythm.interval_ms);

    free(text);
    return is_set ? rhythm : rhythm_of_lake(facts);
}

static char *set_interval(const struct facts *facts, int64_t ms)
{
    return xasprintf(review_is_of_script(facts)
                         ? "put SET '" CHECKPOINT_KEY "' = '%" PRId64 "s'; before the first INSERT"
                         : "pass -D " CHECKPOINT_KEY "=%" PRId64 "s to flink-cdc.sh",
                     ms / 1000);
}

/* A job that ends commits then. */
static bool ends_by_itself(const struct pipeline *pipeline)
{
    for (size_t i = 0; i < flow_count(pipeline); i++) {
        struct flow flow = flow_at(pipeline, i);

        if (!review_only_loads(&flow))
            return false;
    }
    return true;
}

static void judge_checkpointing(struct judge *judge, const struct facts *facts)
{
    const struct pipeline *pipeline = facts->pipeline;

    if (!review_applies(judge, facts) || ends_by_itself(pipeline))
        return;

    struct rhythm rhythm = find_rhythm(facts);
    bool is_script = review_is_of_script(facts);
    const struct setting *ignored =
        is_script ? NULL : written_find(&pipeline->written, INTERVAL_OPTION);
    int64_t advised_ms = facts->advice->checkpoint_interval_ms;
    bool waits_after_load =
        review_parallelism(facts) > 1 && pipeline->source.startup.mode == STARTUP_INITIAL;
    struct buf evidence = {0};

    /* The rules on the running job tell if it takes none. */
    if ((rhythm.interval_ms > 0 || rhythm.is_live) && !ignored)
        return;
    if (ignored)
        buf_printf(&evidence, "line %zu: Flink CDC ignores %s without a word", ignored->line,
                   ignored->key + strlen("pipeline."));
    else
        buf_append_text(&evidence, is_script ? "the script does not turn checkpoints on"
                                             : "a pipeline file cannot turn checkpoints on");
    if (rhythm.interval_ms > 0)
        buf_printf(&evidence, ", and %s a checkpoint every %s", rhythm.told_by,
                   figure_duration(rhythm.interval_ms).text);
    else if (rhythm.is_live)
        buf_append_text(&evidence, ", which is why the job takes no checkpoints");
    else
        buf_printf(&evidence,
                   ", so unless the cluster's configuration does, nothing is ever "
                   "committed to the lake%s",
                   waits_after_load ? " and the job never reaches the binlog" : "");
    judge_find(judge,
               rhythm.interval_ms == 0 && (ignored || is_script) ? SEVERITY_WARNING : SEVERITY_NOTE,
               buf_take_text(&evidence), set_interval(facts, advised_ms));
}

static void judge_interval(struct judge *judge, const struct facts *facts)
{
    if (!review_applies(judge, facts))
        return;

    struct rhythm rhythm = find_rhythm(facts);
    enum severity severity =
        rhythm.interval_ms > 0 ? judge_measure(judge, (double)rhythm.interval_ms / 1000) : 0;

    if (severity)
        judge_find(judge, severity,
                   xasprintf("%s a checkpoint every %s, so a busy table gets %s snapshots a day, "
                             "each with a small file from every writer",
                             rhythm.told_by, figure_duration(rhythm.interval_ms).text,
                             figure_count((uint64_t)(DAY_MS / rhythm.interval_ms)).text),
                   set_interval(facts, facts->advice->checkpoint_interval_ms));
}

/* In a pipeline all tables share the writers, so only one that has most of the rows leaves any
 * idle. */
static bool fills_writers(const struct facts *facts, const struct table_advice *table)
{
    return review_is_of_script(facts) || table->rows > facts->advice->rows / 2;
}

/* By its own name in its warehouse where that will do, since `compact` may not take the file. */
static void append_lake_table(const struct facts *facts, const struct table_facts *table,
                              struct buf *out)
{
    const struct pipeline *pipeline = facts->pipeline;
    struct destination to = {0};
    bool is_in_warehouse =
        !pipeline->has_unread_sink && pipeline->sink.catalog_type == CATALOG_HADOOP &&
        routing_resolve(&pipeline->routing, table->database, table->name, &to, &(struct error){0});
    char *label = is_in_warehouse ? xasprintf("%s.%s", to.database, to.table) : NULL;

    buf_append_text(out, label ? "--warehouse " : facts->lake_argument);
    if (label)
        append_shell_word(out, pipeline->sink.warehouse);
    buf_append_byte(out, ' ');
    append_shell_word(out, label ? label : table->label);
    free(label);
    destination_free(&to);
}

static char *set_buckets(const struct facts *facts, const struct table_facts *table,
                         int64_t buckets)
{
    struct buf fix = {0};

    if (table->lake) {
        buf_printf(&fix, "stop the job, and run `cdclake compact --rescale %" PRId64 " ", buckets);
        append_lake_table(facts, table, &fix);
        buf_append_byte(&fix, '`');
    } else {
        buf_printf(&fix,
                   review_is_of_script(facts) ? "set 'bucket' = '%" PRId64 "' on its lake table"
                                              : "set " TABLE_PROPERTY_PREFIX "bucket: %" PRId64,
                   buckets);
    }
    return buf_take_text(&fix);
}

static void judge_writers(struct judge *judge, const struct facts *facts,
                          const struct table_facts *table, const struct flow *flow, int64_t buckets)
{
    const struct lake_forecast *forecast = &table->advice->lake;
    bool is_large = (double)forecast->bytes * forecast->growth >= BUCKET_MIN_BYTES;
    int64_t writers = review_parallelism(facts), even = 0;

    if (flow->name)
        writers = written_integer(&flow->options, PROPERTY "sink.parallelism", writers);
    if (buckets % writers == 0)
        return;
    for (int64_t i = MIN(writers, buckets); even == 0; i--)
        even = buckets % i == 0 ? i : 0;

    char *more = set_buckets(facts, table, (buckets / writers + 1) * writers);
    char *fix =
        xasprintf(flow->name ? "set 'sink.parallelism' = '%" PRId64 "' on its lake table, or %s"
                             : "set parallelism: %" PRId64 ", or %s",
                  even, more);

    judge_find(judge, buckets < writers && is_large ? SEVERITY_WARNING : SEVERITY_NOTE,
               xasprintf("it has %" PRId64 " bucket%s for %" PRId64 " writers, so %" PRId64 " %s",
                         buckets, buckets == 1 ? "" : "s", writers,
                         buckets < writers ? writers - buckets : buckets % writers,
                         buckets < writers ? "of them get none of its rows"
                                           : "of them must write one bucket more than the rest"),
               fix);
    free(more);
}

static void judge_whole(struct judge *judge, const struct facts *facts)
{
    review_applies(judge, facts);
}

static void judge_buckets(struct judge *judge, const struct facts *facts,
                          const struct table_facts *table)
{
    const struct lake_table *lake = table->lake && table->lake->is_inspected ? table->lake : NULL;

    if (!table->advice)
        return;

    const struct lake_forecast *forecast = &table->advice->lake;
    struct flow flow = flow_of_table(facts->pipeline, table->database, table->name);
    int64_t asked = written_integer(&flow.options, PROPERTY "bucket", 0);
    int64_t buckets = lake ? lake->inspection.bucket_count : asked;
    bool is_partitioned = lake ? lake->inspection.partition_terms.count > 0
                               : flow.is_partitioned || forecast->partition_by;

    if (lake && asked > 0 && buckets != asked && lake->format == SINK_PAIMON)
        judge_find(judge, SEVERITY_NOTE,
                   xasprintf("the job asks for %" PRId64 " buckets, but the table exists and keeps "
                             "its own: %" PRId64,
                             asked, buckets),
                   set_buckets(facts, table, asked));
    if (buckets <= 0)
        return;
    /* The lake's own rules judge the buckets that exist. */
    if (!lake && !flow.is_partitioned &&
        forecast->largest_partition_bytes / (uint64_t)buckets > BUCKET_MAX_BYTES)
        judge_find(
            judge, SEVERITY_WARNING,
            xasprintf("each of its %" PRId64 " buckets will hold about %s", buckets,
                      figure_bytes(forecast->largest_partition_bytes / (uint64_t)buckets).text),
            set_buckets(facts, table, forecast->buckets));
    /* Paimon spreads the buckets of different partitions over the writers. */
    else if (!is_partitioned && fills_writers(facts, table->advice))
        judge_writers(judge, facts, table, &flow, buckets);
}

static const struct rule rules[] = {
    {.id = "job-checkpointing",
     .title = "jobs that may never checkpoint",
     REVIEW_RULE,
     .judge = judge_checkpointing},
    {.id = "job-checkpoint-interval",
     .title = "the time between a job's checkpoints",
     REVIEW_RULE,
     .unit = MEASURE_SECONDS,
     .low_is_bad = true,
     .thresholds = {20, NAN},
     .judge = judge_interval},
    {.id = "job-buckets",
     .title = "Paimon buckets that do not suit the writers",
     REVIEW_RULE,
     .judge = judge_whole,
     .judge_table = judge_buckets},
};

const struct rule_set review_cluster_rules = {rules, COUNT_OF(rules)};
