/* An analysis as JSON. What is not known is null. */
#include "observe/analyze/analysis.h"
#include "observe/flink/report.h"
#include "observe/json.h"
#include "observe/review/review.h"

static json_t *count(uint64_t number)
{
    return json_count_if(true, number);
}

static json_t *counts(const uint64_t *numbers, size_t length)
{
    json_t *list = json_array();

    for (size_t i = 0; i < length; i++)
        json_array_append_new(list, count(numbers[i]));
    return list;
}

/* Takes over the value. */
static void put(json_t *object, const char *key, json_t *value)
{
    json_object_set_new(object, key, value ? value : json_null());
}

static json_t *factor_of(const struct chunk_forecast *forecast)
{
    /* With no rows in the statistics it is the largest double, which few readers would parse. */
    return json_number_if(forecast->has_factor && forecast->factor < 1e300, forecast->factor);
}

static json_t *chunks_to_json(const struct chunk_forecast *forecast)
{
    bool is_known = chunks_are_predicted(forecast);
    json_t *json = json_object();
    json_t *by_size = json_object();

    put(json, "key", json_of_text(forecast->key));
    put(json, "chunk_size", count((uint64_t)forecast->settings.chunk_size));
    put(json, "upper_bound", json_number_if(true, forecast->settings.upper_bound));
    put(json, "path", json_string(split_path_name(forecast->path)));
    put(json, "distribution_factor", factor_of(forecast));
    put(json, "count", json_count_if(is_known, forecast->count));
    put(json, "median", json_count_if(is_known, forecast->median));
    put(json, "largest", json_count_if(is_known, forecast->largest));
    put(json, "skew", json_number_if(is_known, forecast->skew));
    put(json, "heap_bytes", json_count_if(is_known, forecast->heap_bytes));
    put(json, "exact", json_boolean(forecast->is_exact));
    put(json, "rough", json_boolean(forecast->is_rough));
    put(json, "ends_early", json_boolean(forecast->ends_early));
    put(json, "unknown_because", json_of_text(forecast->unknown_because));
    for (size_t i = 0; i < CHUNK_CLASSES; i++) {
        if (forecast->by_size[i] > 0)
            put(by_size, chunk_class_name(i), count(forecast->by_size[i]));
    }
    put(json, "by_size", by_size);
    return json;
}

static json_t *candidates_to_json(const struct table_advice *table)
{
    json_t *list = json_array();

    for (size_t i = 0; i < table->candidate_count; i++) {
        const struct key_candidate *candidate = &table->candidates[i];

        json_array_append_new(
            list, json_pack("{s:o, s:s?, s:s?, s:o?}", "column", json_of_text(candidate->column),
                            "rejected", candidate->rejection, "caution", candidate->caution,
                            "largest", json_count_if(candidate->largest > 0, candidate->largest)));
    }
    return list;
}

static json_t *recommended_to_json(const struct table_advice *table, const struct advice *advice)
{
    const struct lake_forecast *lake = &table->lake;
    bool is_tuned = table->tuned.key;
    json_t *json = json_object();

    put(json, "chunk_size", count((uint64_t)advice->recommended.chunk_size));
    put(json, "chunk_key", json_of_text(table->tuned.key));
    put(json, "upper_bound", json_number_if(is_tuned, table->tuned.settings.upper_bound));
    put(json, "lower_bound", json_number_if(is_tuned, table->tuned.settings.lower_bound));
    put(json, "poll_interval_ms", count((uint64_t)advice->recommended_poll_ms));
    put(json, "index_to_add", json_of_text(table->index_to_add));
    put(json, "buckets", json_number_if(lake->is_known, lake->buckets));
    put(json, "bucket_bytes", json_count_if(lake->is_known, lake->bucket_bytes));
    put(json, "dynamic_bucket_rows", json_count_if(lake->buckets < 0, lake->dynamic_bucket_rows));
    put(json, "sink_parallelism", json_number_if(lake->is_known, lake->sink_parallelism));
    put(json, "checkpoint_interval_ms", count((uint64_t)lake->checkpoint_interval_ms));
    put(json, "chunks", table->failure ? NULL : chunks_to_json(&table->tuned));
    return json;
}

static json_t *forecast_to_json(const struct lake_forecast *lake)
{
    json_t *json = json_object();

    put(json, "sampled_rows", count(lake->sampled_rows));
    put(json, "bytes_per_row", json_number_if(lake->is_known, lake->bytes_per_row));
    put(json, "partition_by", json_of_text(lake->partition_by));
    put(json, "partitions", json_count_if(lake->is_known, lake->partitions));
    put(json, "median_partition_bytes",
        json_count_if(lake->is_known, lake->median_partition_bytes));
    put(json, "largest_partition_bytes",
        json_count_if(lake->is_known, lake->largest_partition_bytes));
    put(json, "growth", json_number_if(lake->is_known, lake->growth));
    put(json, "changes_per_second",
        json_number_if(lake->changes_per_second >= 0, lake->changes_per_second));
    put(json, "unknown_because", json_of_text(lake->unknown_because));
    return json;
}

static void put_advice(json_t *json, const struct table_advice *table, const struct advice *advice)
{
    put(json, "unknown_because", json_of_text(table->failure));
    put(json, "rows", count(table->rows));
    put(json, "rows_exact", json_boolean(table->rows_are_exact));
    put(json, "status_rows", count(table->status_rows));
    put(json, "source_bytes", count(table->data_bytes));
    put(json, "distribution_factor", factor_of(&table->chunks));
    put(json, "lake_bytes", json_count_if(table->lake.is_known, table->lake.bytes));
    put(json, "chunks", table->failure ? NULL : chunks_to_json(&table->chunks));
    put(json, "recommended", recommended_to_json(table, advice));
    put(json, "key_min", json_of_text(table->key_min));
    put(json, "key_max", json_of_text(table->key_max));
    put(json, "density", counts(table->density, table->density_count));
    put(json, "candidates", candidates_to_json(table));
    put(json, "lake_forecast", forecast_to_json(&table->lake));
}

static json_t *lake_to_json(const struct lake_table *lake)
{
    const struct lake_layout *layout = &lake->layout;
    bool is_paimon = lake->is_inspected && lake->format == SINK_PAIMON;
    json_t *json = json_object();

    put(json, "format", json_string(sink_type_name(lake->format)));
    put(json, "location", json_of_text(lake->location));
    put(json, "unknown_because", json_of_text(lake->unknown_because));
    if (!lake->is_inspected)
        return json;
    put(json, "bytes", count(layout->total.bytes));
    put(json, "rows", count(layout->total.rows));
    put(json, "partitions", count(layout->partition_count));
    put(json, "data_files", count(layout->total.data_files));
    put(json, "small_files", count(layout->total.small_files));
    put(json, "delete_files", count(file_group_delete_files(&layout->total)));
    put(json, "buckets", json_number_if(is_paimon, lake->inspection.bucket_count));
    put(json, "recommended_buckets", json_number_if(is_paimon, layout->recommended_buckets));
    if (!is_paimon || !layout->largest)
        return json;
    put(json, "largest_bucket_bytes", count(layout->largest->bytes));
    put(json, "bucket_skew", json_number_if(true, layout->most_uneven->skew));
    put(json, "most_sorted_runs", count(layout->most_runs->sorted_runs));
    put(json, "level0_bytes", count(layout->total.level0_bytes));
    return json;
}

static json_t *job_to_json(const struct advice *advice)
{
    json_t *json = json_object();

    put(json, "chunk_size", count((uint64_t)advice->recommended.chunk_size));
    put(json, "upper_bound", json_number_if(true, advice->recommended.upper_bound));
    put(json, "lower_bound", json_number_if(true, advice->recommended.lower_bound));
    put(json, "poll_interval_ms", count((uint64_t)advice->recommended_poll_ms));
    put(json, "checkpoint_interval_ms", count((uint64_t)advice->checkpoint_interval_ms));
    return json;
}

void analysis_append_json(const struct analysis *analysis, struct buf *out)
{
    const struct advice *advice = analysis->facts->advice;
    json_t *json = json_object();
    json_t *tables = json_array();

    for (size_t i = 0; i < analysis->facts->table_count; i++) {
        const struct table_facts *table = analysis->tables[i];
        json_t *entry = json_object();

        put(entry, "name", json_of_text(table->label));
        put(entry, "severity", json_string(severity_name(analysis_severity(analysis, table))));
        if (advice && table->advice)
            put_advice(entry, table->advice, advice);
        put(entry, "lake", table->lake ? lake_to_json(table->lake) : NULL);
        json_array_append_new(tables, entry);
    }
    put(json, "tables", tables);
    put(json, "findings", findings_to_json(&analysis->assessment.findings));
    if (analysis->facts->flink)
        put(json, "flink", flink_to_json(analysis->facts));
    if (advice) {
        put(json, "recommended", job_to_json(advice));
        put(json, "judged_for", json_of_text(job_runner_name(analysis->facts->runner)));
        put(json, "server_version", json_of_text(advice->server_version));
        put(json, "elapsed_ms", count((uint64_t)advice->elapsed_ms));
    }
    buf_append_json(out, json);
}
