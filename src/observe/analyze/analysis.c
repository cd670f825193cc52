#include "observe/analyze/analysis.h"

#include <strings.h>

#include "base/alloc.h"
#include "mysql/definition.h"
#include "observe/job/settings.h"
#include "observe/observer.h"
#include "observe/review/review.h"

#define LONGEST_BUDGET_MS 86400000

static const char help[] =
    "Usage: cdclake-analyze [OPTION...] PIPELINE [TABLE...]\n"
    "       cdclake-analyze [OPTION...] -h HOST -u USER -p [TABLE...]\n"
    "       cdclake-analyze [OPTION...] --warehouse URI [TABLE...]\n"
    "Predict Flink CDC's chunks and each table's size in the lake, and say what to set.\n"
    "Given a Flink CDC job, review it against the source and the lake.\n"
    "\n"
    "Output:\n"
    "  --all                    every table in detail, not only the worst\n"
    "  --json                   the report as JSON\n"
    "  --emit yaml|flink-sql    a job with the recommended settings\n"
    "\n"
    "What if:\n"
    "  --for flink|cdclake      the program that runs the file, if the guess is wrong\n"
    "  --chunk-size ROWS  --chunk-key COLUMN  --upper-bound FACTOR\n"
    "  --partition-by TERMS     such as region or day(created_at)\n"
    "  --growth FACTOR          plan buckets for so many times today's size (2)\n"
    "  --sink iceberg|paimon    the format, where no pipeline file gives it (iceberg)\n"
    "\n"
    "Effort:\n"
    "  --budget DURATION        the time for probing; past it, figures are rough (6s)\n"
    "  --exact                  count instead of estimating; this scans every table\n";

static bool set_output(void *own, const char *value, struct error *err)
{
    struct analysis_options *options = own;

    options->output = strcasecmp(value, "yaml") == 0        ? OUTPUT_YAML
                      : strcasecmp(value, "flink-sql") == 0 ? OUTPUT_FLINK_SQL
                                                            : OUTPUT_REPORT;
    return options->output != OUTPUT_REPORT ||
           error_set(err, ERROR_CONFIG, "--emit takes yaml or flink-sql");
}

static bool set_sink(void *own, const char *value, struct error *err)
{
    struct analysis_options *options = own;

    options->has_sink_type = true;
    options->sink_type = strcasecmp(value, "paimon") == 0 ? SINK_PAIMON : SINK_ICEBERG;
    return strcasecmp(value, sink_type_name(options->sink_type)) == 0 ||
           error_set(err, ERROR_CONFIG, "--sink takes iceberg or paimon");
}

static bool set_runner(void *own, const char *value, struct error *err)
{
    enum job_runner *runner = &((struct analysis_options *)own)->advice.runner;

    *runner = strcasecmp(value, "flink") == 0 ? RUNNER_FLINK : RUNNER_CDCLAKE;
    return strcasecmp(value, job_runner_name(*runner)) == 0 ||
           error_set(err, ERROR_CONFIG, "--for takes flink or cdclake");
}

#define IN(member) .offset = offsetof(struct analysis_options, member)

static const struct tool_option options[] = {
    {.name = "--all", .letter = 'a', IN(shows_all)},
    {.name = "--json", IN(json)},
    {.name = "--emit", .type = TOOL_CUSTOM, .set = set_output},
    {.name = "--for", .type = TOOL_CUSTOM, .set = set_runner},
    {.name = "--chunk-size",
     .type = TOOL_INTEGER,
     IN(advice.chunk_size),
     .min = 2,
     .max = INT32_MAX},
    {.name = "--chunk-key", .type = TOOL_TEXT, IN(advice.chunk_key)},
    {.name = "--upper-bound", .type = TOOL_NUMBER, IN(advice.upper_bound), .min = 1},
    {.name = "--partition-by", .type = TOOL_TEXT, IN(advice.partition_by)},
    {.name = "--growth", .type = TOOL_NUMBER, IN(advice.growth), .min = 1, .max = 1000000},
    {.name = "--sink", .type = TOOL_CUSTOM, .set = set_sink},
    {.name = "--budget",
     .type = TOOL_DURATION,
     IN(advice.budget_ms),
     .min = 1,
     .max = LONGEST_BUDGET_MS},
    {.name = "--exact", IN(advice.exact)},
};

bool analysis_read_arguments(int argc, char **argv, struct analysis *analysis, struct error *err)
{
    static const struct tool_syntax syntax = {.program = "cdclake-analyze",
                                              .help = help,
                                              .options = options,
                                              .option_count = COUNT_OF(options),
                                              .source_suffices = true};
    struct analysis_options *own = &analysis->options;
    struct tool_options *subject = &analysis->subject;

    own->advice.depth = ADVICE_READINESS;
    if (!tool_options_read(argc, argv, &syntax, own, subject, err))
        return false;
    if (subject->answer)
        return true;
    if (own->output != OUTPUT_REPORT && own->json)
        return error_set(err, ERROR_CONFIG, "--emit and --json do not go together; give one");
    if (own->output != OUTPUT_REPORT && !subject->has_source)
        return error_set(err, ERROR_CONFIG, "--emit needs a server; give a pipeline file, or -h");
    if (own->has_sink_type && subject->has_engine && own->sink_type != subject->pipeline.sink.type)
        return error_set(err, ERROR_CONFIG, "--sink contradicts the file's sink.type; remove it");
    if (own->has_sink_type)
        subject->pipeline.sink.type = own->sink_type;
    return true;
}

enum severity analysis_severity(const struct analysis *analysis, const struct table_facts *table)
{
    return analysis->assessment.table_severities[table - analysis->facts->tables];
}

/* Among tables that are fine, size tells more than a trifle of skew. */
static double badness(const struct table_facts *table, enum severity severity)
{
    if (!table->advice)
        return table->lake ? (double)table->lake->stats.bytes : 0;
    return (double)(severity >= SEVERITY_WARNING ? table->advice->chunks.largest
                                                 : table->advice->rows);
}

static int compare_tables(const void *a, const void *b, void *analysis)
{
    const struct table_facts *left = *(const struct table_facts *const *)a;
    const struct table_facts *right = *(const struct table_facts *const *)b;
    enum severity severity = analysis_severity(analysis, left);

    if (severity != analysis_severity(analysis, right))
        return severity < analysis_severity(analysis, right) ? 1 : -1;
    if (badness(left, severity) != badness(right, severity))
        return badness(left, severity) < badness(right, severity) ? 1 : -1;
    return (left > right) - (left < right);
}

/* A column that is named for every table, and that none has, is a slip. */
static bool check_what_ifs(const struct analysis *analysis, struct error *err)
{
    const struct advice_options *wanted = &analysis->options.advice;
    const struct advice *advice = analysis->facts->advice;
    bool has_key = !wanted->chunk_key || strchr(wanted->chunk_key, ':');
    bool has_partitions = !wanted->partition_by || strchr(wanted->partition_by, ':');

    for (size_t i = 0; advice && i < advice->table_count; i++) {
        const struct table_advice *table = &advice->tables[i];

        has_key = has_key || table->failure ||
                  (table->chunks.key && definition_same_name(table->chunks.key, wanted->chunk_key));
        has_partitions |= table->lake.partition_by || !table->lake.is_known;
    }
    if (!has_key)
        return error_set(err, ERROR_CONFIG, "--chunk-key: no table has a column %s",
                         wanted->chunk_key);
    return has_partitions ||
           error_set(
               err, ERROR_CONFIG,
               "--partition-by: no table can be partitioned by %s; name a column, year, month, "
               "day or hour(DATE_COLUMN), bucket[N](COLUMN) or truncate[N](COLUMN)",
               wanted->partition_by);
}

static bool check_job_has_tables(const struct advice *advice, struct error *err)
{
    for (size_t i = 0; i < advice->table_count; i++) {
        if (!job_obstacle(&advice->tables[i]))
            return true;
    }
    return error_set(err, ERROR_FAILED, "no table can go into a job; for %s, %s",
                     advice->tables->label, job_obstacle(advice->tables));
}

static bool check_found(const struct analysis *analysis, struct error *err)
{
    const struct facts *facts = analysis->facts;
    bool has_source = analysis->subject.has_source;
    const struct part *part = &facts->parts[has_source ? PART_ADVICE : PART_LAKE];
    const struct part *flink = &facts->parts[PART_FLINK];

    if (flink->unknown_because)
        return error_set(err, flink->failure_kind, "%s", flink->unknown_because);
    if (!part->is_wanted)
        return true;
    if (part->unknown_because)
        return error_set(err, part->failure_kind, "%s", part->unknown_because);
    if ((has_source ? facts->advice->table_count : facts->table_count) == 0)
        return error_set(err, ERROR_CONFIG, "no table matches; check the names, %s",
                         has_source ? "and that this user has SELECT on them"
                                    : "and the warehouse");
    return check_what_ifs(analysis, err) &&
           (analysis->options.output == OUTPUT_REPORT || check_job_has_tables(facts->advice, err));
}

bool analysis_run(struct analysis *analysis, struct error *err)
{
    assessment_init(&analysis->assessment, FOR_ANALYZE);

    const struct facts *facts = analysis->facts =
        observe_once(&(struct observer_options){.subject = &analysis->subject,
                                                .parts = assessment_parts(&analysis->assessment),
                                                .advice = analysis->options.advice});

    if (!check_found(analysis, err))
        return false;
    assessment_run(&analysis->assessment, facts);
    analysis->tables = (const struct table_facts **)xcalloc(facts->table_count, sizeof(void *));
    for (size_t i = 0; i < facts->table_count; i++)
        analysis->tables[i] = &facts->tables[i];
    qsort_r((void *)analysis->tables, facts->table_count, sizeof(void *), compare_tables, analysis);
    return true;
}

void analysis_free(struct analysis *analysis)
{
    free((void *)analysis->tables);
    assessment_free(&analysis->assessment);
    facts_free(analysis->facts);
    tool_options_free(&analysis->subject);
}
