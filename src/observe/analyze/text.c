/* The readable report: every table in a line, the worst in detail, and the settings for the job. */
#include "observe/analyze/text.h"

#include <inttypes.h>

#include "observe/flink/report.h"
#include "observe/job/settings.h"
#include "observe/review/review.h"

#define MOST_LINES 40
#define MOST_DETAILS 10
/* With more tables than this, only those with a problem get details. */
#define FEW_TABLES 5
#define MOST_FINDINGS_OF_A_KIND 3

static void print_headline(struct page *page, const struct analysis *analysis)
{
    const struct server_config *server = &analysis->subject.pipeline.source.server;
    const struct advice *advice = analysis->facts->advice;
    size_t count = analysis->facts->table_count;
    size_t troubled = 0;
    bool is_rough = false;

    for (size_t i = 0; i < count; i++) {
        const struct table_facts *table = analysis->tables[i];

        troubled += analysis_severity(analysis, table) > SEVERITY_NOTE;
        is_rough |= table->advice && table->advice->chunks.is_rough;
    }
    if (!advice)
        page_print(page, INK_STRONG, "%s", analysis->subject.catalogs.items[0].warehouse);
    else if (server->socket)
        page_print(page, INK_STRONG, "%s", server->socket);
    else
        page_print(page, INK_STRONG, "%s:%" PRId64, server->hostname, server->port);
    page_print(page, INK_PLAIN, ": %zu table%s, ", count, count == 1 ? "" : "s");
    page_print(page, troubled > 0 ? INK_WARNING : INK_GOOD, "%zu in need of attention", troubled);
    page_end_line(page);
    if (advice) {
        page_print(page, INK_QUIET, "Version %s, analyzed in %s. ~ marks an estimate%s.",
                   advice->server_version, figure_duration(advice->elapsed_ms).text,
                   is_rough ? ", and ? a rough one: raise --budget" : "");
        page_end_line(page);
    }
    if (advice && analysis->facts->pipeline_path) {
        bool is_flink = analysis->facts->runner == RUNNER_FLINK;

        page_print(page, INK_QUIET, "Judged as %s's job, since %s; else give --for %s.",
                   is_flink ? "Flink CDC" : "cdclake", analysis->facts->runner_because,
                   job_runner_name(is_flink ? RUNNER_CDCLAKE : RUNNER_FLINK));
        page_end_line(page);
    }
}

static void add_name(struct sheet *sheet, const struct analysis *analysis,
                     const struct table_facts *table)
{
    static const char *const marks[] = {[SEVERITY_OK] = "",
                                        [SEVERITY_NOTE] = "i",
                                        [SEVERITY_UNKNOWN] = "?",
                                        [SEVERITY_WARNING] = "!",
                                        [SEVERITY_CRITICAL] = "!!"};
    enum severity severity = analysis_severity(analysis, table);

    sheet_add(sheet, ink_of_severity(severity), "%2s", marks[severity]);
    sheet_add(sheet, INK_PLAIN, "%s", table->label);
}

static void add_source_cells(struct sheet *sheet, const struct page *page,
                             const struct table_advice *table)
{
    const struct chunk_forecast *chunks = &table->chunks;
    struct chunk_forecast counted = {.is_exact = table->rows_are_exact,
                                     .is_rough = chunks->is_rough};

    sheet_add(sheet, INK_PLAIN, "%s", figure_marked(&counted, table->rows).text);
    sheet_add(sheet, INK_PLAIN, "%s", figure_factor(chunks).text);
    sheet_add(sheet, INK_PLAIN, "%s", split_path_name(chunks->path));
    if (chunks_are_predicted(chunks)) {
        sheet_add(sheet, INK_PLAIN, "%s", figure_marked(chunks, chunks->count).text);
        sheet_add(sheet, INK_PLAIN, "%s", figure_marked(chunks, chunks->largest).text);
        sheet_add_skew(sheet, page, chunks);
    } else {
        for (size_t i = 0; i < 4; i++)
            sheet_add(sheet, INK_QUIET, "%s", i < 3 ? "-" : "");
    }
    if (chunks_are_predicted(&table->tuned))
        sheet_add(sheet, table->tuned.skew > CHUNK_SKEW_LIMIT ? INK_WARNING : INK_GOOD, "%.1fx",
                  table->tuned.skew);
    else
        sheet_add(sheet, INK_QUIET, "-");
    if (table->lake.is_known) {
        sheet_add(sheet, INK_PLAIN, "~%s", figure_bytes(table->lake.bytes).text);
        sheet_add(sheet, INK_PLAIN, "%s", figure_buckets(table->lake.buckets).text);
    }
}

static void add_lake_cells(struct sheet *sheet, const struct lake_table *lake)
{
    const struct lake_layout *layout = &lake->layout;

    sheet_add(sheet, INK_PLAIN, "%s", sink_type_name(lake->format));
    if (!lake->is_inspected)
        return;
    sheet_add(sheet, INK_PLAIN, "%s", figure_bytes(layout->total.bytes).text);
    sheet_add(sheet, INK_PLAIN, "%zu", layout->partition_count);
    sheet_add(sheet, INK_PLAIN, "%" PRIu64, layout->total.data_files);
    sheet_add(sheet, INK_PLAIN, "%" PRIu64, layout->total.small_files);
    sheet_add(sheet, INK_PLAIN, "%" PRIu64, file_group_delete_files(&layout->total));
    if (lake->format == SINK_PAIMON && layout->largest) {
        sheet_add(sheet, INK_PLAIN, "%s", figure_buckets(lake->inspection.bucket_count).text);
        sheet_add(sheet, INK_PLAIN, "%s", figure_bytes(layout->largest->bytes).text);
        sheet_add(sheet, INK_PLAIN, "%" PRIu64, layout->most_runs->sorted_runs);
    }
}

static void print_overview(struct page *page, const struct analysis *analysis, bool of_lake)
{
    struct sheet sheet = {.alignment = of_lake ? "lllrrrrrrrr" : "llrrlrrrlrrr"};
    size_t count = 0;

    for (size_t i = 0; i < analysis->facts->table_count; i++) {
        const struct table_facts *table = analysis->tables[i];

        if (!(of_lake ? (const void *)table->lake : table->advice) ||
            (++count > MOST_LINES && !analysis->options.shows_all))
            continue;
        if (count == 1) {
            page_end_line(page);
            sheet_add_titles(&sheet, of_lake
                                         ? "|LAKE TABLE|FORMAT|SIZE|PARTITIONS|FILES|SMALL|DELETES|"
                                           "BUCKETS|LARGEST|RUNS"
                                         : "|TABLE|ROWS|FACTOR|PATH|CHUNKS|LARGEST|SKEW||TUNED|"
                                           "LAKE|BUCKETS");
        }
        add_name(&sheet, analysis, table);
        if (of_lake)
            add_lake_cells(&sheet, table->lake);
        else
            add_source_cells(&sheet, page, table->advice);
        sheet_end_row(&sheet);
    }
    sheet_print(&sheet, page, 0);
    if (count > MOST_LINES && !analysis->options.shows_all) {
        page_print(page, INK_QUIET, "    and %zu more; --all lists them", count - MOST_LINES);
        page_end_line(page);
    }
}

static size_t count_details(const struct analysis *analysis)
{
    size_t all = analysis->facts->table_count;
    size_t count = 0;

    if (analysis->options.shows_all || all <= FEW_TABLES)
        return all;
    while (count < MIN(all, MOST_DETAILS) &&
           analysis_severity(analysis, analysis->tables[count]) > SEVERITY_NOTE)
        count++;
    return count;
}

static bool is_in_details(const struct analysis *analysis, size_t details, const char *table)
{
    if (table && details == analysis->facts->table_count)
        return true;
    for (size_t i = 0; table && i < details; i++) {
        if (strcmp(analysis->tables[i]->label, table) == 0)
            return true;
    }
    return false;
}

/* Those that no detail has shown: a few of each kind, and how many more there are. */
static void print_other_findings(struct page *page, const struct analysis *analysis, size_t details)
{
    const struct findings *findings = &analysis->assessment.findings;
    struct strings kinds = {0};

    for (size_t first = 0; first < findings->count; first++) {
        const char *id = findings->items[first].id;
        size_t count = 0;

        if (strings_have(&kinds, id) ||
            is_in_details(analysis, details, findings->items[first].table))
            continue;
        if (kinds.count == 0)
            page_heading(page, INK_STRONG, details > 0 ? "Other findings" : "Findings");
        strings_add(&kinds, id);
        for (size_t i = first; i < findings->count; i++) {
            const struct finding *finding = &findings->items[i];

            if (strcmp(finding->id, id) == 0 && !is_in_details(analysis, details, finding->table) &&
                (!finding->table || ++count <= MOST_FINDINGS_OF_A_KIND))
                print_finding(page, finding, true);
        }
        if (count > MOST_FINDINGS_OF_A_KIND) {
            page_print(page, INK_QUIET, "%12sand %zu more like these; --all lists them", "",
                       count - MOST_FINDINGS_OF_A_KIND);
            page_end_line(page);
        }
    }
    strings_free(&kinds);
}

static void print_settings(struct page *page, const struct analysis *analysis)
{
    struct properties settings = {0};

    job_add_source_settings(analysis->facts->advice, NULL, &settings);
    job_add_checkpoint_interval(analysis->facts->advice, &settings);
    page_heading(page, INK_STRONG, "Recommended for Flink CDC");
    for (size_t i = 0; i < settings.keys.count; i++) {
        page_print(page, INK_PLAIN, "  %s: ", settings.keys.items[i]);
        page_print(page, INK_STRONG, "%s", settings.values.items[i]);
        page_end_line(page);
    }
    page_end_line(page);
    page_wrap(
        page, INK_QUIET, 2,
        "--emit yaml and --emit flink-sql write the whole job. cdclake's own engine cuts chunks "
        "by rows, and needs none of the source settings.");
    properties_free(&settings);
}

void analysis_append_text(const struct analysis *analysis, struct buf *out)
{
    struct page page = page_open(out);
    size_t details = count_details(analysis);

    if (analysis->subject.has_source || analysis->subject.has_lake)
        print_headline(&page, analysis);
    if (analysis->facts->flink) {
        char *sentence = flink_describe(analysis->facts->flink);

        page_wrap(&page, INK_PLAIN, 0, sentence);
        free(sentence);
    }
    print_overview(&page, analysis, false);
    print_overview(&page, analysis, true);
    for (size_t i = 0; i < details; i++)
        print_table_detail(&page, analysis, analysis->tables[i]);
    print_other_findings(&page, analysis, details);
    if (analysis->facts->advice && analysis->facts->runner != RUNNER_CDCLAKE)
        print_settings(&page, analysis);
}
