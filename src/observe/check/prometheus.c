/* A checkup in Prometheus's text format. A figure that is not known has no sample. */
#include <math.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/utf8.h"
#include "observe/check/checkup.h"
#include "observe/flink/report.h"

/* Both give NAN where it is not known. */
typedef double outcome_figure(const struct outcome *outcome);
typedef double table_figure(const struct table_facts *table);

struct page {
    struct buf *out;
    struct buf subject; /* The label that keeps several runs' files apart. */
    const char *name;   /* Of the family in hand. */
};

static void append_label(struct buf *out, const char *name, const char *value)
{
    struct buf printable = {0};

    utf8_append_printable(&printable, span_of_text(value));
    buf_printf(out, "%s=\"", name);
    for (size_t i = 0; i < printable.len; i++) {
        if (printable.data[i] == '"' || printable.data[i] == '\\')
            buf_append_byte(out, '\\');
        buf_append_byte(out, printable.data[i]);
    }
    buf_append_byte(out, '"');
    buf_free(&printable);
}

static void begin_family(struct page *page, const char *name, const char *help)
{
    page->name = name;
    buf_printf(page->out, "# HELP cdclake_%s %s\n# TYPE cdclake_%s gauge\n", name, help, name);
}

/* The label may be NULL. */
static void add_sample(struct page *page, const char *label, const char *text, double value)
{
    if (isnan(value))
        return;
    buf_printf(page->out, "cdclake_%s{%s", page->name, buf_text(&page->subject));
    if (label) {
        buf_append_byte(page->out, ',');
        append_label(page->out, label, text);
    }
    if (isinf(value))
        buf_append_text(page->out, "} +Inf\n");
    else
        buf_printf(page->out, "} %.15g\n", value);
}

static void add_single(struct page *page, const char *name, const char *help, double value)
{
    begin_family(page, name, help);
    add_sample(page, NULL, NULL, value);
}

static double state_of(const struct outcome *outcome)
{
    return plugin_code(outcome->severity);
}

static double value_of(const struct outcome *outcome)
{
    return outcome->has_value ? outcome->value : NAN;
}

static void add_checks(struct page *page, const struct assessment *assessment, const char *name,
                       const char *help, outcome_figure *figure)
{
    begin_family(page, name, help);
    for (size_t i = 0; i < rule_count(); i++) {
        const struct outcome *outcome = &assessment->outcomes[i];

        if (outcome->has_run)
            add_sample(page, "check", outcome->rule->id, figure(outcome));
    }
}

static double bytes_of(const struct table_facts *table)
{
    return (double)table->lake->stats.bytes;
}

static double data_files_of(const struct table_facts *table)
{
    return (double)table->lake->stats.data_files;
}

static double delete_files_of(const struct table_facts *table)
{
    return (double)table->lake->stats.delete_files;
}

static double runs_of(const struct table_facts *table)
{
    const struct file_group *group = table->lake->layout.most_runs;

    return table->lake->format == SINK_PAIMON && group ? (double)group->sorted_runs : NAN;
}

static double commit_time_of(const struct table_facts *table)
{
    int64_t at_ms = table->lake->stats.committed_at_ms;

    return at_ms > 0 ? (double)at_ms / 1000 : NAN;
}

static const struct {
    const char *name;
    const char *help;
    table_figure *figure;
} lake_families[] = {
    {"table_lake_bytes", "Size of the table's live files.", bytes_of},
    {"table_data_files", "Live data files.", data_files_of},
    {"table_delete_files", "Live delete files.", delete_files_of},
    {"table_sorted_runs", "Sorted runs of the Paimon bucket that has most.", runs_of},
    {"table_commit_timestamp_seconds", "When the table last got a commit.", commit_time_of},
};

/* Prometheus refuses a file that has a series twice, and two formats may each have this name. */
static bool is_repeated(const struct facts *facts, size_t index)
{
    return index > 0 && strcmp(facts->tables[index - 1].label, facts->tables[index].label) == 0;
}

static void add_tables(struct page *page, const struct facts *facts,
                       const struct assessment *assessment)
{
    begin_family(page, "table_state", "The worst state of the checks on one table.");
    for (size_t t = 0; t < facts->table_count; t++) {
        if (!is_repeated(facts, t))
            add_sample(page, "table", facts->tables[t].label,
                       plugin_code(assessment->table_severities[t]));
    }
    for (size_t i = 0; i < COUNT_OF(lake_families); i++) {
        begin_family(page, lake_families[i].name, lake_families[i].help);
        for (size_t t = 0; t < facts->table_count; t++) {
            const struct table_facts *table = &facts->tables[t];

            if (table->lake && !table->lake->is_unreadable && !is_repeated(facts, t))
                add_sample(page, "table", table->label, lake_families[i].figure(table));
        }
    }
}

static void add_flink_figure(void *page, const struct flink_figure *figure)
{
    char *name = xasprintf("flink_%s%s", figure->name, figure->is_in_ms ? "_seconds" : "");

    add_single(page, name, figure->help, figure->value / (figure->is_in_ms ? 1000 : 1));
    free(name);
}

static void name_subject(const struct tool_options *subject, struct buf *out)
{
    const struct server_config *server = &subject->pipeline.source.server;
    struct buf name = {0};

    if (subject->pipeline_path)
        buf_append_text(&name,
                        subject->pipeline.name ? subject->pipeline.name : subject->pipeline_path);
    else if (subject->flink.url)
        buf_printf(&name, "%s%s%s", subject->flink.url, subject->flink.job ? " " : "",
                   subject->flink.job ? subject->flink.job : "");
    else if (subject->catalogs.folder)
        buf_append_text(&name, subject->catalogs.folder);
    else if (server->hostname)
        buf_printf(&name, "%s:%u", server->hostname, (unsigned)server->port);
    append_label(out, "pipeline", buf_text(&name));
    buf_free(&name);
}

void checkup_append_prometheus(const struct checkup *checkup, struct buf *out)
{
    const struct assessment *assessment = &checkup->options->assessment;
    struct page page = {.out = out};

    name_subject(&checkup->options->subject, &page.subject);
    add_single(&page, "state", "The worst state: 0 OK, 1 warning, 2 critical, 3 unknown.",
               checkup_code(checkup));
    add_single(&page, "run_timestamp_seconds", "When the checks ran.",
               (double)clock_wall_ms() / 1000);
    add_single(&page, "run_duration_seconds", "How long they took.",
               (double)checkup->elapsed_ms / 1000);
    add_checks(&page, assessment, "check_state", "The state of one check.", state_of);
    add_checks(&page, assessment, "check_value",
               "The worst that a check measured, in seconds, bytes or as a number.", value_of);
    if (checkup->facts && checkup->facts->flink)
        flink_list_figures(checkup->facts, add_flink_figure, &page);
    if (checkup->facts)
        add_tables(&page, checkup->facts, assessment);
    buf_free(&page.subject);
}
