/* How a lake table's files lie: Paimon's buckets and sorted runs, Iceberg's files and deletes. */
#include "base/alloc.h"
#include "observe/health/health.h"

/* In smaller buckets, chance and the state of compaction outweigh the keys. */
#define SMALLEST_SKEWED_BYTES (16 * MIB)
/* Fewer cost a reader next to nothing. */
#define FEWEST_COSTLY_DELETES 100000

/* NULL unless it is of this format and has files. */
static const struct lake_table *files_of(struct judge *judge, const struct table_facts *table,
                                         enum sink_type format)
{
    bool has_files = table->lake && table->lake->format == format && is_inspected(judge, table) &&
                     table->lake->inspection.group_count > 0;

    return has_files ? table->lake : NULL;
}

/* Such as "bucket 3 of day=2024-01-31". Takes over `rest`, which follows it. */
static char *about_group(const struct file_group *group, char *rest)
{
    struct buf text = {0};

    if (group->bucket >= 0)
        buf_printf(&text, "bucket %d%s", group->bucket, group->partition[0] ? " of " : "");
    else
        buf_append_text(&text, group->partition[0] ? "partition " : "it");
    buf_printf(&text, "%s %s", group->partition, rest);
    free(rest);
    return buf_take_text(&text);
}

static char *rescale_fix(const struct facts *facts, const struct table_facts *table, int32_t count)
{
    char *action = xasprintf("compact --rescale %d", count);
    char *command = command_for(facts, action, table);
    char *fix = xasprintf("stop its writers, then run `%s`", command);

    free(action);
    free(command);
    return fix;
}

static char *dynamic_fix(const struct lake_table *lake)
{
    const struct file_group *largest = lake->layout.largest;
    double rows_per_byte = (double)largest->rows / (double)MAX(largest->bytes, 1);

    return xasprintf("set dynamic-bucket.target-row-num to %.0f and overwrite the table, since "
                     "dynamic buckets never split",
                     MAX(rows_per_byte * (double)BUCKET_MAX_BYTES / 2, 1));
}

static void judge_large(struct judge *judge, const struct facts *facts,
                        const struct table_facts *table)
{
    const struct lake_table *lake = files_of(judge, table, SINK_PAIMON);

    /* With no key, nothing merges a bucket's files, so its size costs nothing. */
    if (!lake || !lake->inspection.has_key)
        return;

    const struct file_group *largest = lake->layout.largest;
    int32_t count = lake->inspection.bucket_count;
    enum severity severity = judge_measure(judge, (double)largest->bytes);

    if (severity)
        judge_find(judge, severity,
                   about_group(largest, xasprintf("holds %s, where %s to %s is advised",
                                                  figure_bytes(largest->bytes).text,
                                                  figure_bytes(BUCKET_MIN_BYTES).text,
                                                  figure_bytes(BUCKET_MAX_BYTES).text)),
                   count > 0
                       ? rescale_fix(facts, table, MAX(lake->layout.recommended_buckets, 2 * count))
                       : dynamic_fix(lake));
}

/* NULL unless it has several fixed buckets, and is whole. */
static const struct lake_table *fixed_buckets_of(struct judge *judge,
                                                 const struct table_facts *table)
{
    const struct lake_table *lake = files_of(judge, table, SINK_PAIMON);

    return lake && lake->inspection.bucket_count > 1 && !table->is_loading ? lake : NULL;
}

static void judge_small(struct judge *judge, const struct facts *facts,
                        const struct table_facts *table)
{
    const struct lake_table *lake = fixed_buckets_of(judge, table);

    if (!lake)
        return;

    int32_t count = lake->inspection.bucket_count;
    uint64_t mean_bytes = lake->layout.largest_partition->bytes / (uint64_t)count;
    enum severity severity = judge_measure(judge, (double)mean_bytes);

    if (severity)
        judge_find(judge, severity,
                   xasprintf("the %d buckets%s hold %s each on average, where %s to %s is advised",
                             count,
                             lake->layout.partition_count > 1 ? " of its largest partition" : "",
                             figure_bytes(mean_bytes).text, figure_bytes(BUCKET_MIN_BYTES).text,
                             figure_bytes(BUCKET_MAX_BYTES).text),
                   rescale_fix(facts, table, MIN(lake->layout.recommended_buckets, count / 2)));
}

static void judge_skew(struct judge *judge, const struct facts *facts,
                       const struct table_facts *table)
{
    const struct lake_table *lake = fixed_buckets_of(judge, table);

    (void)facts;
    if (!lake || lake->layout.most_uneven->largest_bytes < SMALLEST_SKEWED_BYTES)
        return;

    const struct partition_layout *partition = lake->layout.most_uneven;
    const struct file_group *group = &lake->inspection.groups[partition->first_group];
    enum severity severity = judge_measure(judge, partition->skew);

    while (group->bytes < partition->largest_bytes)
        group++;
    if (severity)
        judge_find(judge, severity,
                   about_group(group, xasprintf("holds %s, %.1f times the mean of the %d buckets",
                                                figure_bytes(group->bytes).text, partition->skew,
                                                lake->inspection.bucket_count)),
                   xstrdup("write the table afresh with no bucket-key, so that the whole primary "
                           "key is hashed, or with one that has many evenly used values"));
}

static void judge_runs(struct judge *judge, const struct facts *facts,
                       const struct table_facts *table)
{
    const struct lake_table *lake = files_of(judge, table, SINK_PAIMON);

    if (!lake || !lake->inspection.has_key)
        return;

    const struct inspection *inspection = &lake->inspection;
    const struct file_group *group = lake->layout.most_runs;
    double trigger = inspection->compaction_trigger, stop = inspection->stop_trigger;
    double runs = (double)group->sorted_runs;
    /* 0 at the trigger, 1 at the stop. */
    double backlog = runs > stop && stop <= trigger ? 1 + runs - stop
                                                    : (runs - trigger) / MAX(stop - trigger, 1);
    enum severity severity = judge_measure(judge, MAX(backlog, 0));

    if (severity)
        judge_find(
            judge, severity,
            about_group(group, xasprintf("has %.0f sorted runs and %s in level 0; compaction is "
                                         "due at %.0f, and %s above %.0f",
                                         runs, figure_bytes(group->level0_bytes).text, trigger,
                                         inspection->is_write_only
                                             ? "writers that are not write-only would wait"
                                             : "writers wait",
                                         stop)),
            command_for(facts, "compact", table));
}

static void judge_small_files(struct judge *judge, const struct facts *facts,
                              const struct table_facts *table)
{
    const struct lake_table *lake = files_of(judge, table, SINK_ICEBERG);

    if (!lake)
        return;

    const struct file_group *group = lake->layout.most_small_files;
    enum severity severity = judge_measure(judge, (double)group->small_files);

    if (severity)
        judge_find(
            judge, severity,
            about_group(group, xasprintf("has %llu small files among %llu, of %s in all, where the "
                                         "target is %s each",
                                         (unsigned long long)group->small_files,
                                         (unsigned long long)group->data_files,
                                         figure_bytes(group->bytes).text,
                                         figure_bytes(lake->inspection.target_file_bytes).text)),
            command_for(facts, "compact", table));
}

static void judge_delete_files(struct judge *judge, const struct facts *facts,
                               const struct table_facts *table)
{
    const struct lake_table *lake = files_of(judge, table, SINK_ICEBERG);

    if (!lake)
        return;

    const struct file_group *group = lake->layout.most_delete_files;
    enum severity severity = judge_measure(judge, (double)file_group_delete_files(group));

    if (severity)
        judge_find(judge, severity,
                   about_group(group, xasprintf("has %llu equality and %llu position delete files, "
                                                "which every reader must apply",
                                                (unsigned long long)group->equality_delete_files,
                                                (unsigned long long)group->position_delete_files)),
                   command_for(facts, "compact", table));
}

static void judge_deleted_rows(struct judge *judge, const struct facts *facts,
                               const struct table_facts *table)
{
    const struct lake_table *lake = files_of(judge, table, SINK_ICEBERG);

    if (!lake || lake->layout.total.delete_rows < FEWEST_COSTLY_DELETES)
        return;

    enum severity severity = judge_measure(judge, lake->layout.deleted_share);

    if (severity)
        judge_find(judge, severity,
                   xasprintf("its delete files hold %s rows, against %s in its data files",
                             figure_count(lake->layout.total.delete_rows).text,
                             figure_count(lake->layout.total.rows).text),
                   command_for(facts, "compact --full", table));
}

static const struct rule rules[] = {
    {.id = "sorted-runs",
     .title = "a Paimon bucket's backlog: 0 at the compaction trigger, 1 at the stop trigger",
     .audiences = FOR_CHECK | FOR_ANALYZE,
     .needs = LAKE,
     .unit = MEASURE_RATIO,
     .thresholds = {.warning = 0, .critical = 1},
     .judge_table = judge_runs},
    {.id = "bucket-too-large",
     .title = "the size of a Paimon table's largest bucket",
     .audiences = FOR_CHECK | FOR_ANALYZE,
     .needs = LAKE,
     .unit = MEASURE_BYTES,
     .thresholds = {.warning = BUCKET_MAX_BYTES, .critical = 5 * BUCKET_MAX_BYTES},
     .judge_table = judge_large},
    {.id = "bucket-too-small",
     .title = "the mean bucket of the largest partition, where there are several",
     .audiences = FOR_CHECK | FOR_ANALYZE,
     .needs = LAKE,
     .unit = MEASURE_BYTES,
     .low_is_bad = true,
     .thresholds = {.warning = BUCKET_MIN_BYTES, .critical = NAN},
     .judge_table = judge_small},
    {.id = "bucket-skew",
     .title = "a partition's largest bucket over its mean",
     .audiences = FOR_CHECK | FOR_ANALYZE,
     .needs = LAKE,
     .unit = MEASURE_RATIO,
     .thresholds = {.warning = 1.8, .critical = NAN},
     .judge_table = judge_skew},
    /* The engine's routine upkeep leaves up to about half of the next two warnings. */
    {.id = "small-files",
     .title = "small data files in an Iceberg partition",
     .audiences = FOR_CHECK | FOR_ANALYZE,
     .needs = LAKE,
     .unit = MEASURE_COUNT,
     .thresholds = {.warning = 50, .critical = 1000},
     .judge_table = judge_small_files},
    {.id = "delete-files",
     .title = "delete files in an Iceberg partition",
     .audiences = FOR_CHECK | FOR_ANALYZE,
     .needs = LAKE,
     .unit = MEASURE_COUNT,
     .thresholds = {.warning = 50, .critical = 500},
     .judge_table = judge_delete_files},
    {.id = "deleted-rows",
     .title = "an Iceberg table's delete rows over its data rows",
     .audiences = FOR_CHECK | FOR_ANALYZE,
     .needs = LAKE,
     .unit = MEASURE_RATIO,
     .thresholds = {.warning = 0.5, .critical = NAN},
     .judge_table = judge_deleted_rows},
};

const struct rule_set file_rules = {rules, COUNT_OF(rules)};
