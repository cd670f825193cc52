/* The report of `cdclake compact`. */
#include "base/alloc.h"
#include "base/units.h"
#include "observe/json.h"
#include "observe/report/commands.h"

static void append_stats(struct buf *out, const struct sink_stats *stats)
{
    units_append_things(out, stats->data_files, "data file");
    buf_append_text(out, ", ");
    if (stats->delete_files > 0) {
        units_append_things(out, stats->delete_files, "delete file");
        buf_append_text(out, ", ");
    }
    units_append_bytes(out, stats->bytes);
    buf_append_text(out, ", ");
    units_append_things(out, stats->snapshot_count, "snapshot");
}

static json_t *stats_to_json(const struct sink_stats *stats)
{
    return json_pack("{s:I, s:I, s:I, s:I}", "data_files", (json_int_t)stats->data_files,
                     "delete_files", (json_int_t)stats->delete_files, "lake_bytes",
                     (json_int_t)stats->bytes, "snapshots", (json_int_t)stats->snapshot_count);
}

static json_t *add_table(struct report *report, const struct compacted_table *table, bool dry_run)
{
    struct buf line = {0};

    buf_printf(&line, "%s: ", table->label);
    append_stats(&line, &table->before);
    if (table->tasks.count == 0 && !table->failure)
        buf_append_text(&line, "; nothing to do");
    strings_adopt(&report->headlines, buf_take_text(&line));
    for (size_t i = 0; i < table->tasks.count; i++)
        strings_adopt(&report->headlines,
                      xasprintf("  %s %s", dry_run ? "would" : "done:", table->tasks.items[i]));
    if (!dry_run && table->tasks.count > 0) {
        buf_append_text(&line, "  now ");
        append_stats(&line, &table->after);
        strings_adopt(&report->headlines, buf_take_text(&line));
    }
    if (table->failure)
        report_add_finding(report, "not-compacted", SEVERITY_CRITICAL, table->label, "%s",
                           table->failure);
    return json_pack("{s:o, s:o, s:o, s:o}", "name", json_of_text(table->label), "tasks",
                     json_of_texts(&table->tasks), "before", stats_to_json(&table->before), "after",
                     stats_to_json(&table->after));
}

void report_compaction(const struct compaction *compaction, bool dry_run, struct report *report)
{
    json_t *tables = json_array();

    for (size_t i = 0; i < compaction->table_count; i++)
        json_array_append_new(tables, add_table(report, &compaction->tables[i], dry_run));
    report->subjects = json_pack("{s:b, s:o}", "dry_run", dry_run, "tables", tables);
}
