/* The report of `cdclake verify`. */
#include <inttypes.h>

#include "base/alloc.h"
#include "observe/figures.h"
#include "observe/json.h"
#include "observe/report/commands.h"

/* For each verdict. The JSON form has all that are listed. */
#define PRINTED_KEYS 10

static void add_key_line(struct report *report, const struct difference *difference)
{
    struct buf line = {0};

    buf_printf(&line, "  %-9s ", verdict_name(difference->verdict));
    for (size_t i = 0; i < difference->key.keys.count; i++)
        buf_printf(&line, " %s=%s", difference->key.keys.items[i], difference->key.values.items[i]);
    if (difference->columns.count > 0)
        buf_append_text(&line, "  in ");
    append_joined(&line, &difference->columns, ", ");
    strings_adopt(&report->headlines, buf_take_text(&line));
}

static void add_key_lines(struct report *report, const struct differences *differences)
{
    for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++) {
        uint64_t printed = 0;

        for (size_t i = 0; i < differences->listed_count && printed < PRINTED_KEYS; i++) {
            if (differences->listed[i].verdict == verdict) {
                add_key_line(report, &differences->listed[i]);
                printed++;
            }
        }
        if (printed < differences->counts[verdict])
            strings_adopt(&report->headlines,
                          xasprintf("  %-9s  and %" PRIu64 " more", verdict_name(verdict),
                                    differences->counts[verdict] - printed));
    }
}

static void add_findings(struct report *report, const struct verified_table *table)
{
    const struct differences *differences = &table->differences;
    uint64_t certain = differences_certain(differences);
    uint64_t unsettled = differences->counts[VERDICT_UNSETTLED];
    struct buf list = {0};

    if (certain > 0)
        report_add_finding(report, "lake-differs", SEVERITY_CRITICAL, table->label,
                           "the lake differs from the source in %" PRIu64 " key%s; %s", certain,
                           certain == 1 ? "" : "s",
                           differences_total(&table->before_repair) > 0
                               ? "load the table again with `cdclake resync`"
                               : "`cdclake verify --repair` reads them again");
    if (unsettled > 0)
        report_add_finding(report, "keys-unsettled", SEVERITY_CRITICAL, table->label,
                           "%" PRIu64 " key%s could not be compared: %s", unsettled,
                           unsettled == 1 ? "" : "s", table->doubt);
    if (table->failure)
        report_add_finding(report, "not-compared", SEVERITY_CRITICAL, table->label, "%s",
                           table->failure);
    if (table->repair_failure && !verified_table_passes(table))
        report_add_finding(report, "not-repaired", SEVERITY_CRITICAL, table->label, "%s",
                           table->repair_failure);
    append_joined(&list, &table->columns_left_out, ", ");
    if (list.len > 0)
        report_add_finding(report, "columns-not-in-lake", SEVERITY_NOTE, table->label,
                           "not compared, as the lake has no such column: %s", buf_text(&list));
    list.len = 0;
    append_joined(&list, &table->columns_kept, ", ");
    if (list.len > 0)
        report_add_finding(report, "columns-not-in-source", SEVERITY_NOTE, table->label,
                           "not compared, as the source has no such column: %s", buf_text(&list));
    buf_free(&list);
}

static json_t *difference_to_json(const struct difference *difference)
{
    json_t *key = json_object();

    for (size_t i = 0; i < difference->key.keys.count; i++)
        json_object_set_new(key, difference->key.keys.items[i],
                            json_of_text(difference->key.values.items[i]));
    return json_pack("{s:s, s:o, s:o}", "kind", verdict_name(difference->verdict), "key", key,
                     "columns", json_of_texts(&difference->columns));
}

static json_t *differences_to_json(const struct differences *differences)
{
    json_t *json = json_object();
    json_t *keys = json_array();

    for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
        json_object_set_new(json, verdict_name(verdict),
                            json_integer((json_int_t)differences->counts[verdict]));
    for (size_t i = 0; i < differences->listed_count; i++)
        json_array_append_new(keys, difference_to_json(&differences->listed[i]));
    json_object_set_new(json, "keys", keys);
    return json;
}

static json_t *add_table(struct report *report, const struct verified_table *table)
{
    bool was_repaired = differences_total(&table->before_repair) > 0;
    struct buf line = {0};

    verified_table_append_summary(table, &line);
    strings_adopt(&report->headlines, buf_take_text(&line));
    add_key_lines(report,
                  verified_table_passes(table) ? &table->before_repair : &table->differences);
    add_findings(report, table);
    return json_pack("{s:o, s:s, s:I, s:I, s:o?, s:o, s:o?}", "name", json_of_text(table->label),
                     "outcome", verified_table_outcome(table), "rows",
                     (json_int_t)table->source_rows, "lake_rows", (json_int_t)table->lake_rows,
                     "position", json_of_text(table->position), "differences",
                     differences_to_json(&table->differences), "before_repair",
                     was_repaired ? differences_to_json(&table->before_repair) : NULL);
}

void report_verification(const struct verification *verification, struct report *report)
{
    json_t *tables = json_array();

    for (size_t i = 0; i < verification->table_count; i++)
        json_array_append_new(tables, add_table(report, &verification->tables[i]));
    report->subjects = json_pack("{s:I, s:o}", "duration_ms", (json_int_t)verification->duration_ms,
                                 "tables", tables);
}
