#include "observe/facts.h"

#include "base/alloc.h"
#include "base/shared.h"
#include "observe/collect/parts.h"

void facts_free(struct facts *facts)
{
    if (!facts)
        return;
    for (size_t i = 0; i < facts->table_count; i++) {
        free(facts->tables[i].label);
        free(facts->tables[i].lost_because);
    }
    for (size_t i = 0; i < PART_COUNT; i++) {
        free(facts->parts[i].unknown_because);
        shared_release(facts->holdings->parts[i]);
    }
    free(facts->tables);
    free(facts->file_loss_in_ms);
    free(facts->lake_argument);
    free(facts->holdings);
    free(facts);
}

bool table_is_foreign(const struct table_facts *table)
{
    const struct lake_table *lake = table->lake;

    return lake && !lake->is_ours && !lake->is_unreadable && lake->stats.snapshot_count > 0;
}

bool table_follows_source(const struct table_facts *table)
{
    return !table->reason && !table->reload_reason && !table->is_dropped;
}

int64_t table_last_write_ms(const struct table_facts *table)
{
    const struct lake_table *lake = table->lake;
    const struct inspection *inspection = &lake->inspection;

    /* Our own commits of a position alone look like upkeep. */
    if (lake->is_ours || !lake->is_inspected)
        return lake->stats.committed_at_ms;
    return inspection->last_write_ms > 0 ? inspection->last_write_ms : inspection->oldest_seen_ms;
}

int64_t table_last_change_ms(const struct table_facts *table)
{
    const struct inspection *inspection = &table->lake->inspection;

    if (table->lake->is_ours || !table->lake->is_inspected)
        return table_last_write_ms(table);
    return inspection->last_change_ms > 0 ? inspection->last_change_ms : inspection->oldest_seen_ms;
}

const char *part_name(enum part_id part)
{
    static const char *const names[] = {[PART_SOURCE] = "source",
                                        [PART_LAKE] = "lake",
                                        [PART_ENGINE] = "engine",
                                        [PART_ADVICE] = "advice",
                                        [PART_FLINK] = "flink"};

    return names[part];
}

const char *engine_condition_name(enum engine_condition condition)
{
    static const char *const names[] = {
        [ENGINE_NEVER_RAN] = "never ran",   [ENGINE_DOWN] = "down",
        [ENGINE_FINISHED] = "finished",     [ENGINE_SILENT] = "silent",
        [ENGINE_CONNECTING] = "connecting", [ENGINE_PAUSED] = "paused",
        [ENGINE_LOADING] = "loading",       [ENGINE_STREAMING] = "streaming"};

    return names[condition];
}

const char *sink_type_name(enum sink_type type)
{
    return type == SINK_PAIMON ? "paimon" : "iceberg";
}

const char *shadow_tool_name(enum shadow_tool tool)
{
    return tool == TOOL_PT_OSC   ? "pt-online-schema-change"
           : tool == TOOL_GH_OST ? "gh-ost"
                                 : "an unknown tool";
}
