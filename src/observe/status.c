/* `cdclake status`. */
#include "base/alloc.h"
#include "observe/collect.h"
#include "observe/observer.h"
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

bool collect_status(const struct pipeline *pipeline, const char *path, struct report *report,
                    struct error *err)
{
    struct tool_options subject = {.pipeline = *pipeline,
                                   .pipeline_path = path,
                                   .has_lake = true,
                                   .has_engine = true,
                                   .catalogs = {.items = {pipeline->sink}, .count = 1}};
    struct observer *observer = observer_start(&(struct observer_options){
        .subject = &subject, .parts = ALL_PARTS, .skips_inspection = true});

    observer_wait(observer, ALL_PARTS, TIME_NEVER);

    struct facts *facts = observer_look(observer);
    bool ok = add_tables(facts, report, err);

    observer_stop(observer);
    describe_engine(facts, report);
    report_add_assessment(report, facts);
    facts_free(facts);
    return ok;
}
