#include "observe/advice/lake_forecast.h"

#include <math.h>

#include "base/alloc.h"
#include "lake/iceberg/partition_key.h"
#include "lake/paimon/options.h"
#include "observe/figures.h"
#include "observe/layout.h"

/* A largest partition this many times the median one calls for dynamic buckets. */
#define WIDE_VARIATION 4
#define MINUTE_MS INT64_C(60000)
#define LONGEST_INTERVAL_MS (5 * MINUTE_MS)
/* Each checkpoint writes a file to every bucket that has changes; smaller ones are tiny. */
#define DECENT_FILE_BYTES MIB
/* Flink's Iceberg writer holds every key since the last checkpoint, and loads about so many a
 * minute. A larger load must not wait for longer. */
#define ICEBERG_KEYS_A_MINUTE 5000000

/* To two digits, as a person would set it. */
static uint64_t round_figure(double value)
{
    double unit = pow(10, floor(log10(MAX(value, 10))) - 1);

    return (uint64_t)(MAX(round(value / unit), 1) * unit);
}

static void plan_buckets(struct lake_forecast *lake, int64_t parallelism)
{
    uint64_t largest = (uint64_t)((double)lake->largest_partition_bytes * lake->growth);
    uint64_t target = (BUCKET_MIN_BYTES + BUCKET_MAX_BYTES) / 2;

    lake->buckets = buckets_for_bytes(largest);
    lake->bucket_bytes = largest / (uint64_t)lake->buckets;
    lake->dynamic_bucket_rows =
        lake->bytes_per_row > 0 ? round_figure((double)target / lake->bytes_per_row) : 0;
    lake->sink_parallelism = (int32_t)MIN(parallelism, lake->buckets);
    while (lake->buckets % lake->sink_parallelism != 0)
        lake->sink_parallelism--;
    if (lake->buckets > 1 &&
        lake->largest_partition_bytes >= WIDE_VARIATION * lake->median_partition_bytes) {
        lake->buckets = PAIMON_DYNAMIC_BUCKETS;
        lake->bucket_bytes = target;
        lake->sink_parallelism = (int32_t)parallelism;
    }
}

static bool divide(struct key_studies *keys, const struct wishes *wishes,
                   const struct sample *sample, struct partition_sizes *sizes, struct error *err)
{
    struct table_advice *advice = keys->study->advice;
    bool is_for_all;
    const struct strings *terms = wishes_partition_terms(wishes, advice, &is_for_all);
    struct iceberg_spec spec = {0};
    bool ok = partition_key_parse(terms, &sample->schema, &spec, err);

    if (ok && terms) {
        struct buf text = {0};

        append_joined(&text, terms, ",");
        advice->lake.partition_by = buf_take_text(&text);
        ok = sample->rows.count == 0 || partitions_predict(keys, sample, &spec, sizes, err);
    } else {
        ok |= is_for_all;
    }
    iceberg_spec_free(&spec);
    return ok;
}

bool lake_forecast_make(struct key_studies *keys, const struct wishes *wishes,
                        const struct sample *sample, struct error *err)
{
    struct table_advice *advice = keys->study->advice;
    struct lake_forecast *lake = &advice->lake;
    struct partition_sizes sizes = {1, 1, 1};
    double rows = (double)MAX(advice->rows, sample->rows.count);
    double bytes = 0;

    if ((sample->rows.count > 0 &&
         !lake_size_predict(sample, &wishes->pipeline->sink, rows, &bytes, err)) ||
        !divide(keys, wishes, sample, &sizes, err))
        return false;
    lake->is_known = true;
    lake->sampled_rows = sample->rows.count;
    lake->bytes = (uint64_t)bytes;
    lake->bytes_per_row = bytes / MAX(rows, 1);
    lake->partitions = (uint64_t)sizes.count;
    lake->median_partition_bytes = (uint64_t)(bytes * sizes.median_share);
    lake->largest_partition_bytes = (uint64_t)(bytes * sizes.largest_share);
    lake->growth = wishes->growth;
    plan_buckets(lake, wishes->pipeline->parallelism);
    return true;
}

/* Since the server started. Few accounts may read these counters, and that is no failure. */
static bool read_rates(struct probe *probe, struct advice *advice, struct error *err)
{
    if (!probe_ask(probe, "SHOW GLOBAL STATUS LIKE 'Uptime'", err))
        return false;

    double seconds = probe->result.row_count > 0 ? MAX(probe_number(probe, 0, 1), 1) : 1;

    if (!probe_ask(probe,
                   "SELECT OBJECT_SCHEMA, OBJECT_NAME, COUNT_WRITE FROM "
                   "performance_schema.table_io_waits_summary_by_table WHERE OBJECT_TYPE = 'TABLE'",
                   err))
        return !probe_is_lost(probe);
    for (size_t row = 0; row < probe->result.row_count; row++) {
        struct table_advice *table = (struct table_advice *)advice_find(
            advice, result_value(&probe->result, row, 0), result_value(&probe->result, row, 1));

        if (table)
            table->lake.changes_per_second = probe_number(probe, row, 2) / seconds;
    }
    return true;
}

/* Whole minutes. With no changes there are no files, so the shortest will do. */
static int64_t choose_interval(const struct lake_forecast *lake)
{
    double writers = lake->buckets > 0 ? lake->buckets : lake->sink_parallelism;
    double bytes_a_minute = lake->changes_per_second * lake->bytes_per_row * 60 / MAX(writers, 1);

    if (bytes_a_minute <= 0)
        return MINUTE_MS;
    return (int64_t)MIN(ceil(DECENT_FILE_BYTES / bytes_a_minute) * MINUTE_MS, LONGEST_INTERVAL_MS);
}

bool lake_forecast_checkpoints(struct probe *probe, enum sink_type sink, struct advice *advice,
                               struct error *err)
{
    double busiest = 0;

    for (size_t i = 0; i < advice->table_count; i++)
        advice->tables[i].lake.changes_per_second = -1;
    if (!read_rates(probe, advice, err))
        return false;
    advice->checkpoint_interval_ms = MINUTE_MS;
    for (size_t i = 0; i < advice->table_count; i++) {
        struct lake_forecast *lake = &advice->tables[i].lake;

        lake->checkpoint_interval_ms = choose_interval(lake);
        if (lake->changes_per_second * lake->bytes_per_row > busiest) {
            busiest = lake->changes_per_second * lake->bytes_per_row;
            advice->checkpoint_interval_ms = lake->checkpoint_interval_ms;
        }
    }
    if (sink == SINK_ICEBERG && advice->rows >= ICEBERG_KEYS_A_MINUTE)
        advice->checkpoint_interval_ms = MINUTE_MS;
    return true;
}
