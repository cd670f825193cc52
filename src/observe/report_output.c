/* A report as text for people, and as JSON. */
#include "base/clock.h"
#include "base/json_text.h"
#include "base/units.h"
#include "base/utf8.h"
#include "observe/report.h"

enum {
    CELL_TABLE,
    CELL_PHASE,
    CELL_LOADED,
    CELL_CHANGES,
    CELL_LAKE,
    CELL_COMMIT,
    CELL_POSITION,
    CELL_COUNT
};

static const struct {
    const char *title;
    bool is_number;
} columns[CELL_COUNT] = {
    {"TABLE", false}, {"PHASE", false},      {"LOADED", true},    {"CHANGES", true},
    {"LAKE", true},   {"LAST COMMIT", true}, {"POSITION", false},
};

static void add_cells(struct strings *cells, const struct reported_table *table)
{
    struct buf row[CELL_COUNT] = {0};

    utf8_append_printable(&row[CELL_TABLE], span_of_text(table->name));
    buf_append_text(&row[CELL_PHASE], table->phase);
    units_append_count(&row[CELL_LOADED], table->tally.rows_loaded);
    if (table->rows_expected > table->tally.rows_loaded) {
        buf_append_text(&row[CELL_LOADED], " of ~");
        units_append_count(&row[CELL_LOADED], table->rows_expected);
    }
    units_append_count(&row[CELL_CHANGES], table->tally.changes);
    if (table->position) {
        units_append_bytes(&row[CELL_LAKE], table->lake.bytes);
        units_append_duration(&row[CELL_COMMIT], clock_wall_ms() - table->lake.committed_at_ms);
        buf_append_text(&row[CELL_COMMIT], " ago");
        utf8_append_printable(&row[CELL_POSITION], span_of_text(table->position));
    }
    for (size_t i = 0; i < CELL_COUNT; i++) {
        if (row[i].len == 0)
            buf_append_byte(&row[i], '-');
        strings_adopt(cells, buf_take_text(&row[i]));
    }
}

static void append_tables(const struct report *report, struct buf *out)
{
    struct strings cells = {0};
    size_t widths[CELL_COUNT] = {0};

    for (size_t i = 0; i < CELL_COUNT; i++)
        strings_add(&cells, columns[i].title);
    for (size_t i = 0; i < report->table_count; i++)
        add_cells(&cells, &report->tables[i]);
    for (size_t i = 0; i < cells.count; i++)
        widths[i % CELL_COUNT] =
            MAX(widths[i % CELL_COUNT], utf8_screen_width(span_of_text(cells.items[i])));
    for (size_t i = 0; i < cells.count; i++) {
        size_t column = i % CELL_COUNT;
        int padding = (int)(widths[column] - utf8_screen_width(span_of_text(cells.items[i])));

        if (column == CELL_COUNT - 1)
            buf_printf(out, "%s\n", cells.items[i]);
        else if (columns[column].is_number)
            buf_printf(out, "%*s%s  ", padding, "", cells.items[i]);
        else
            buf_printf(out, "%s%*s  ", cells.items[i], padding, "");
    }
    strings_free(&cells);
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

    char *text = json_dumps(root, JSON_INDENT(2));

    buf_printf(out, "%s\n", text);
    free(text);
    json_decref(root);
}
