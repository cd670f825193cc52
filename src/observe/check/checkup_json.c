/* A checkup as JSON. What is not known is null. */
#include <math.h>

#include "observe/check/checkup.h"
#include "observe/flink/report.h"
#include "observe/json.h"

/* Unlike json_number_if, it gives a measure one type whatever its value. */
static json_t *real_if(bool is_known, double value)
{
    return is_known ? json_real(value) : NULL;
}

static json_t *outcome_to_json(const struct outcome *outcome)
{
    static const char *const units[] = {[MEASURE_COUNT] = "count",
                                        [MEASURE_RATIO] = "ratio",
                                        [MEASURE_SECONDS] = "seconds",
                                        [MEASURE_BYTES] = "bytes"};
    const struct rule *rule = outcome->rule;
    bool has_limits = rule->unit != MEASURE_NONE;

    return json_pack("{s:s, s:s, s:o?, s:s?, s:o?, s:o?, s:o?}", "id", rule->id, "state",
                     plugin_state_name(outcome->severity), "value",
                     real_if(outcome->has_value, outcome->value), "unit", units[rule->unit],
                     "warning", real_if(has_limits, outcome->thresholds.warning), "critical",
                     real_if(has_limits, outcome->thresholds.critical), "unknown_because",
                     json_of_text(outcome->unknown_because));
}

static json_t *advice_members(const struct table_facts *table)
{
    const struct table_advice *advice = table->advice;
    bool is_known = advice && !advice->failure && advice->chunks.path != SPLIT_UNKNOWN;
    bool has_chunks = is_known && chunks_are_predicted(&advice->chunks);
    int32_t buckets = table->lake ? table->lake->layout.recommended_buckets : 0;

    return json_pack(
        "{s:o?, s:{s:o?, s:o?}, s:{s:o?, s:o?, s:o?, s:o?}}", "distribution_factor",
        is_known ? real_if(advice->chunks.has_factor, advice->chunks.factor) : NULL, "chunks",
        "count", has_chunks ? json_count_if(true, advice->chunks.count) : NULL, "largest",
        has_chunks ? json_count_if(true, advice->chunks.largest) : NULL, "recommended",
        "chunk_size", is_known ? json_integer(advice->tuned.settings.chunk_size) : NULL,
        "chunk_key", is_known ? json_of_text(advice->tuned.key) : NULL, "upper_bound",
        is_known ? json_real(advice->tuned.settings.upper_bound) : NULL, "buckets",
        buckets != 0 ? json_integer(buckets) : NULL);
}

static json_t *table_to_json(const struct table_facts *table, enum severity severity)
{
    bool is_in_lake = table->lake && !table->lake->is_unreadable;
    const struct sink_stats *stats = is_in_lake ? &table->lake->stats : &(struct sink_stats){0};
    json_t *json = json_pack(
        "{s:o, s:s, s:s, s:o?, s:o?, s:o?, s:o?, s:o?, s:o?}", "name", json_of_text(table->label),
        "state", plugin_state_name(severity), "phase", table->phase, "rows",
        table->source ? json_count_if(true, table->source->rows) : NULL, "lake_bytes",
        json_count_if(is_in_lake, stats->bytes), "data_files",
        json_count_if(is_in_lake, stats->data_files), "delete_files",
        json_count_if(is_in_lake, stats->delete_files), "committed_at_ms",
        json_count_if(stats->committed_at_ms > 0, (uint64_t)stats->committed_at_ms),
        "binlog_loss_in_ms", json_of_duration(table->standing.loss_in_ms));

    json_object_update_new(json, advice_members(table));
    return json;
}

static json_t *source_to_json(const struct source_facts *source)
{
    int64_t oldest_ms = source->file_count > 0 ? source->files[0].begun_at_ms : 0;

    return json_pack("{s:o?, s:s, s:o?, s:I, s:I, s:o?, s:o?}", "version",
                     json_of_text(source->server.version_text), "retention_setting",
                     source->retention_setting, "retention_ms",
                     json_of_duration(source->retention_ms), "binlog_files",
                     (json_int_t)source->file_count, "binlog_bytes",
                     (json_int_t)source->binlog_bytes, "binlog_begins_at_ms",
                     json_count_if(oldest_ms > 0, (uint64_t)oldest_ms), "write_bytes_per_second",
                     real_if(source->write_bytes_per_second >= 0, source->write_bytes_per_second));
}

static json_t *engine_to_json(const struct facts *facts)
{
    return json_pack("{s:b, s:s, s:o?}", "running", facts->engine->is_running, "condition",
                     engine_condition_name(facts->condition), "lag_ms",
                     json_of_duration(facts->lag_ms));
}

json_t *checkup_to_json(const struct checkup *checkup)
{
    const struct assessment *assessment = &checkup->options->assessment;
    const struct facts *facts = checkup->facts;
    json_t *checks = json_array(), *tables = json_array();
    struct buf summary = {0};

    checkup_append_summary(checkup, &summary);
    for (size_t i = 0; i < rule_count(); i++) {
        if (assessment->outcomes[i].has_run)
            json_array_append_new(checks, outcome_to_json(&assessment->outcomes[i]));
    }
    for (size_t i = 0; facts && i < facts->table_count; i++)
        json_array_append_new(tables,
                              table_to_json(&facts->tables[i], assessment->table_severities[i]));

    json_t *json = json_pack(
        "{s:s, s:s, s:o?, s:o?, s:o?, s:o?, s:o, s:o, s:o}", "state",
        plugin_state_name(findings_worst(&assessment->findings)), "summary", buf_text(&summary),
        "pipeline", facts && facts->pipeline_path ? json_of_text(facts->pipeline->name) : NULL,
        "engine", facts && facts->engine ? engine_to_json(facts) : NULL, "flink",
        facts && facts->flink ? flink_to_json(facts) : NULL, "source",
        facts && facts->source ? source_to_json(facts->source) : NULL, "checks", checks, "tables",
        tables, "findings", findings_to_json(&assessment->findings));

    buf_free(&summary);
    return json;
}
