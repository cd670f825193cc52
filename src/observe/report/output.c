/* A report as text for people, and as JSON. */
#include "base/clock.h"
#include "base/utf8.h"
#include "observe/figures.h"
#include "observe/json.h"
#include "observe/page.h"
#include "observe/report/report.h"

static void add_row(struct sheet *sheet, const struct reported_table *table)
{
    const struct tally *tally = &table->tally;

    sheet_add(sheet, INK_PLAIN, "%s", table->name);
    sheet_add(sheet, INK_PLAIN, "%s", table->phase);
    if (table->rows_expected > tally->rows_loaded)
        sheet_add(sheet, INK_PLAIN, "%s of ~%s", figure_count(tally->rows_loaded).text,
                  figure_count(table->rows_expected).text);
    else
        sheet_add(sheet, INK_PLAIN, "%s", figure_count(tally->rows_loaded).text);
    sheet_add(sheet, INK_PLAIN, "%s", figure_count(tally->changes).text);
    if (table->position) {
        sheet_add(sheet, INK_PLAIN, "%s", figure_bytes(table->lake.bytes).text);
        sheet_add(sheet, INK_PLAIN, "%s ago",
                  figure_duration(MAX(clock_wall_ms() - table->lake.committed_at_ms, 0)).text);
        sheet_add(sheet, INK_PLAIN, "%s", table->position);
    } else {
        for (size_t i = 0; i < 3; i++)
            sheet_add(sheet, INK_PLAIN, "-");
    }
}

static void append_tables(const struct report *report, struct buf *out)
{
    struct sheet sheet = {.alignment = "llrrrrl"};

    sheet_add_titles(&sheet, "TABLE|PHASE|LOADED|CHANGES|LAKE|LAST COMMIT|POSITION");
    for (size_t i = 0; i < report->table_count; i++)
        add_row(&sheet, &report->tables[i]);
    sheet_print(&sheet, &(struct page){.out = out}, 0);
}

void report_append_text(const struct report *report, struct buf *out)
{
    for (size_t i = 0; i < report->headlines.count; i++) {
        utf8_append_printable(out, span_of_text(report->headlines.items[i]));
        buf_append_byte(out, '\n');
    }
    if (report->table_count > 0) {
        buf_append_byte(out, '\n');
        append_tables(report, out);
    }
    if (report->findings.count > 0)
        buf_append_byte(out, '\n');
    findings_append_text(&report->findings, out);
}

static json_t *table_to_json(const struct reported_table *table)
{
    const struct tally *tally = &table->tally;
    json_t *json = json_pack(
        "{s:o, s:s, s:o?, s:I, s:I, s:I, s:I, s:{s:I, s:I}, s:o?, s:o?, s:I, s:I, s:I, s:I, s:o?}",
        "name", json_of_text(table->name), "phase", table->phase, "reason",
        json_of_text(table->reason), "rows_loaded", (json_int_t)tally->rows_loaded, "rows_expected",
        (json_int_t)table->rows_expected, "changes", (json_int_t)tally->changes, "zero_dates",
        (json_int_t)tally->zero_dates, "chunks", "count", (json_int_t)tally->chunks, "largest",
        (json_int_t)tally->largest_chunk, "position", json_of_text(table->position),
        "committed_at_ms", table->position ? json_integer(table->lake.committed_at_ms) : NULL,
        "snapshots", (json_int_t)table->lake.snapshot_count, "data_files",
        (json_int_t)table->lake.data_files, "delete_files", (json_int_t)table->lake.delete_files,
        "lake_bytes", (json_int_t)table->lake.bytes, "location", json_of_text(table->location));

    json_object_update(json, table->happenings);
    return json;
}

void report_append_json(const struct report *report, struct buf *out)
{
    json_t *root = json_copy(report->subjects);
    json_t *tables = json_array();
    json_t *findings = findings_to_json(&report->findings);

    for (size_t i = 0; i < report->table_count; i++)
        json_array_append_new(tables, table_to_json(&report->tables[i]));
    json_object_update_missing_new(root,
                                   json_pack("{s:o, s:o}", "tables", tables, "findings", findings));
    buf_append_json(out, root);
}
