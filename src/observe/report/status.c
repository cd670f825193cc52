/* `cdclake status`. */
#include "base/alloc.h"
#include "observe/observer.h"
#include "observe/report/commands.h"
#include "observe/rules.h"

static void describe_engine(const struct facts *facts, struct report *report)
{
    bool is_running = facts->engine && facts->engine->is_running;
    struct buf line = {0};

    buf_printf(&line, "%s: %s", facts->pipeline->name,
               is_running      ? "running"
               : facts->engine ? "not running"
                               : "the engine's state is unknown");
    if (facts->lag_ms != TIME_UNKNOWN)
        buf_printf(&line, ", lag %s", figure_duration(facts->lag_ms).text);
    else if (is_running && facts->condition == ENGINE_SILENT)
        buf_printf(&line, ", silent for %s",
                   figure_duration(facts->now_ms - facts->engine->activity.saved_at_ms).text);
    else if (is_running)
        buf_append_text(&line, facts->condition == ENGINE_PAUSED ? ", paused"
                                                                 : ", not connected to the source");
    if (report->table_count == 0)
        buf_append_text(&line, "; the lake has none of its tables yet");
    strings_adopt(&report->headlines, buf_take_text(&line));
    report->subjects = json_pack("{s:{s:b, s:o?, s:b}}", "engine", "running", is_running, "lag_ms",
                                 facts->lag_ms != TIME_UNKNOWN ? json_integer(facts->lag_ms) : NULL,
                                 "paused", facts->condition == ENGINE_PAUSED);
}

static bool add_tables(const struct facts *facts, struct report *report, struct error *err)
{
    const struct part *lake = &facts->parts[PART_LAKE];

    if (lake->unknown_because)
        return error_set(err, lake->failure_kind, "%s", lake->unknown_because);
    for (size_t i = 0; i < facts->table_count; i++) {
        const struct table_facts *table = &facts->tables[i];

        if (table->lake && table->lake->is_unreadable && !table->reason)
            return error_set(err, table->lake->failure_kind, "%s", table->lake->unknown_because);
        if (table->position || table->live || table->reason ||
            (table->lake && table->lake->foreign != FOREIGN_NONE))
            report_add_table(report, table);
    }
    return true;
}

bool report_status(const struct pipeline *pipeline, const char *path, struct report *report,
                   struct error *err)
{
    struct tool_options subject = {.pipeline = *pipeline,
                                   .pipeline_path = path,
                                   .has_lake = true,
                                   .has_engine = true,
                                   .catalogs = {.items = {pipeline->sink}, .count = 1}};
    struct facts *facts = observe_once(&(struct observer_options){
        .subject = &subject, .parts = ALL_PARTS, .skips_inspection = true});
    bool ok = add_tables(facts, report, err);

    describe_engine(facts, report);
    report_add_assessment(report, facts);
    facts_free(facts);
    return ok;
}
