/* One table of the readable report. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/units.h"
#include "base/utf8.h"
#include "observe/analyze/text.h"

#define INDENT 2
#define LABEL_WIDTH 12
#define SKEW_BAR_WIDTH 6
#define FULL_BAR_SKEW 24.0
#define BUCKET_BAR_WIDTH 32
#define MOST_BUCKETS_SHOWN 8
#define MOST_COLUMNS_NAMED 6
#define LONGEST_KEY_SHOWN 24

struct figure figure_marked(const struct chunk_forecast *forecast, uint64_t count)
{
    struct figure figure;
    const char *mark = forecast->is_exact ? "" : forecast->is_rough ? "?" : "~";

    if (forecast->is_exact && count < 1000000)
        snprintf(figure.text, sizeof figure.text, "%" PRIu64, count);
    else
        snprintf(figure.text, sizeof figure.text, "%s%.20s", mark, figure_count(count).text);
    return figure;
}

struct figure figure_factor(const struct chunk_forecast *forecast)
{
    struct figure figure = {"-"};

    if (forecast->has_factor && forecast->factor > 1e300)
        return (struct figure){"inf"};
    if (forecast->has_factor)
        snprintf(figure.text, sizeof figure.text,
                 forecast->factor >= 1e6 ? "%.1e"
                 : forecast->factor >= 1 ? "%.2f"
                                         : "%.4f",
                 forecast->factor);
    return figure;
}

struct figure figure_buckets(int32_t buckets)
{
    struct figure figure = {"dynamic"};

    if (buckets >= 0)
        snprintf(figure.text, sizeof figure.text, "%d", buckets);
    return figure;
}

void sheet_add_skew(struct sheet *sheet, const struct page *page,
                    const struct chunk_forecast *forecast)
{
    enum ink ink = forecast->skew > CHUNK_SKEW_LIMIT ? INK_WARNING : INK_GOOD;
    struct buf bar = {0};

    page_append_bar(page, forecast->skew / FULL_BAR_SKEW, SKEW_BAR_WIDTH, &bar);
    sheet_add(sheet, ink, "%.1fx", forecast->skew);
    sheet_add(sheet, ink, "%s", buf_text(&bar));
    buf_free(&bar);
}

static void print_label(struct page *page, const char *label)
{
    page_print(page, INK_QUIET, "%*s%-*s", INDENT, "", LABEL_WIDTH - INDENT, label);
}

/* Frees the text. */
static void print_labelled(struct page *page, const char *label, enum ink ink, struct buf *text)
{
    print_label(page, label);
    page_wrap(page, ink, LABEL_WIDTH, buf_text(text));
    buf_free(text);
}

/* A fix stays on one line, so that it can be copied. */
void print_finding(struct page *page, const struct finding *finding, bool with_table)
{
    page_print(page, ink_of_severity(finding->severity), "%*s%-*s", INDENT, "",
               LABEL_WIDTH - INDENT, severity_name(finding->severity));
    page_print(page, INK_STRONG, "%s: ", finding->id);
    if (with_table && finding->table)
        page_print(page, INK_PLAIN, "%s: ", finding->table);
    page_wrap(page, INK_PLAIN, LABEL_WIDTH, finding->evidence);
    if (finding->fix) {
        print_label(page, "  fix");
        page_print(page, INK_STRONG, "%s", finding->fix);
        page_end_line(page);
    }
}

static void add_forecast(struct sheet *sheet, const struct page *page, const char *name,
                         const struct chunk_forecast *forecast)
{
    sheet_add(sheet, INK_QUIET, "%-*s", LABEL_WIDTH - INDENT - 2, name);
    sheet_add(sheet, INK_PLAIN, "%s", forecast->key ? forecast->key : "-");
    sheet_add(sheet, INK_PLAIN, "%" PRId64, forecast->settings.chunk_size);
    sheet_add(sheet, INK_PLAIN, "%g", forecast->settings.upper_bound);
    sheet_add(sheet, INK_PLAIN, "%s", figure_factor(forecast).text);
    sheet_add(sheet, INK_PLAIN, "%s", split_path_name(forecast->path));
    if (chunks_are_predicted(forecast)) {
        sheet_add(sheet, INK_PLAIN, "%s", figure_marked(forecast, forecast->count).text);
        sheet_add(sheet, INK_PLAIN, "%s", figure_marked(forecast, forecast->median).text);
        sheet_add(sheet, INK_STRONG, "%s", figure_marked(forecast, forecast->largest).text);
        sheet_add(sheet, INK_PLAIN, "~%s", figure_bytes(forecast->heap_bytes).text);
        sheet_add_skew(sheet, page, forecast);
    }
    sheet_end_row(sheet);
}

static void print_sparks(struct page *page, const char *label, const uint64_t *values, size_t count,
                         const char *legend)
{
    struct buf sparks = {0};

    page_append_sparks(page, values, count, &sparks);
    print_label(page, label);
    page_print(page, INK_NOTE, "%s", buf_text(&sparks));
    page_print(page, INK_QUIET, "  %s", legend);
    page_end_line(page);
    buf_free(&sparks);
}

static void append_key(struct buf *out, const char *key)
{
    struct span start = utf8_prefix(span_of_text(key), LONGEST_KEY_SHOWN);

    buf_printf(out, "%.*s%s", (int)start.len, key, key[start.len] ? "..." : "");
}

static void print_chunks(struct page *page, const struct table_advice *table, bool is_what_if)
{
    struct sheet sheet = {.alignment = "llrrrlrrrrrl"};
    struct buf text = {0};

    sheet_add_titles(&sheet, "|KEY|SIZE|BOUND|FACTOR|PATH|CHUNKS|MEDIAN|LARGEST|HEAP|SKEW");
    add_forecast(&sheet, page, is_what_if ? "what if" : "now", &table->chunks);
    add_forecast(&sheet, page, "tuned", &table->tuned);
    sheet_print(&sheet, page, INDENT);
    page_end_line(page);
    if (table->key_min) {
        buf_printf(&text, "%s runs from ", table->chunks.key);
        append_key(&text, table->key_min);
        buf_append_text(&text, " to ");
        append_key(&text, table->key_max);
        print_labelled(page, "key", INK_PLAIN, &text);
    }
    if (table->density_count > 1)
        print_sparks(page, "density", table->density, table->density_count, "rows along the key");
    if (table->chunks.profile_count > 1)
        print_sparks(page, "chunks", table->chunks.profile, table->chunks.profile_count,
                     "rows in each");
}

/* Those with one verdict lie together. */
static void print_candidates(struct page *page, const struct table_advice *table)
{
    for (size_t first = 0, end; first < table->candidate_count; first = end) {
        const struct key_candidate *candidate = &table->candidates[first];
        struct buf text = {0};

        buf_append_text(&text, candidate->column);
        for (end = first + 1; end < table->candidate_count && candidate->rejection &&
                              table->candidates[end].rejection == candidate->rejection;
             end++) {
            if (end - first < MOST_COLUMNS_NAMED)
                buf_printf(&text, ", %s", table->candidates[end].column);
        }
        if (end - first > MOST_COLUMNS_NAMED)
            buf_printf(&text, " and %zu more", end - first - MOST_COLUMNS_NAMED);
        buf_printf(&text, ": %s", candidate->rejection ? candidate->rejection : "fit");
        if (candidate->largest > 0)
            buf_printf(&text, ", largest chunk %s",
                       figure_marked(&table->tuned, candidate->largest).text);
        if (candidate->caution)
            buf_printf(&text, "; %s", candidate->caution);
        print_labelled(page, first == 0 ? "columns" : "",
                       candidate->rejection ? INK_QUIET : INK_PLAIN, &text);
    }
}

static void print_lake_forecast(struct page *page, const struct lake_forecast *lake)
{
    struct buf text = {0};

    if (!lake->is_known) {
        buf_printf(&text, "unknown: %s", lake->unknown_because);
        print_labelled(page, "lake", INK_WARNING, &text);
        return;
    }
    buf_printf(&text, "~%s of Parquet, %.1f bytes a row, from a sample of ",
               figure_bytes(lake->bytes).text, lake->bytes_per_row);
    units_append_things(&text, lake->sampled_rows, "row");
    if (lake->partition_by)
        buf_printf(&text, "; ~%" PRIu64 " partitions by %s, the median ~%s and the largest ~%s",
                   lake->partitions, lake->partition_by,
                   figure_bytes(lake->median_partition_bytes).text,
                   figure_bytes(lake->largest_partition_bytes).text);
    print_labelled(page, "lake", INK_PLAIN, &text);
    if (lake->buckets < 0)
        buf_printf(&text,
                   "bucket: -1 and dynamic-bucket.target-row-num: %" PRIu64
                   ", since the partitions vary widely",
                   lake->dynamic_bucket_rows);
    else
        buf_printf(&text, "bucket: %d (~%s each after %gx growth)", lake->buckets,
                   figure_bytes(lake->bucket_bytes).text, lake->growth);
    buf_printf(&text, ", sink.parallelism: %d", lake->sink_parallelism);
    print_labelled(page, "buckets", INK_PLAIN, &text);
    if (lake->changes_per_second > 0) {
        buf_printf(&text, "~%.3g a second since the server started; checkpoint every %s",
                   lake->changes_per_second, figure_duration(lake->checkpoint_interval_ms).text);
        print_labelled(page, "changes", INK_PLAIN, &text);
    }
}

/* The buckets of the largest partition. */
static void print_buckets(struct page *page, const struct lake_table *lake)
{
    const struct partition_layout *partition = lake->layout.largest_partition;
    const struct file_group *groups = &lake->inspection.groups[partition->first_group];
    struct sheet sheet = {.alignment = "lrlrr"};

    sheet_add(&sheet, INK_QUIET, "%s", *groups->partition ? groups->partition : "BUCKET");
    sheet_add_titles(&sheet, "SIZE||FILES|SORTED RUNS");
    for (size_t i = 0; i < MIN(partition->group_count, MOST_BUCKETS_SHOWN); i++) {
        struct buf bar = {0};

        page_append_bar(page, (double)groups[i].bytes / (double)MAX(partition->largest_bytes, 1),
                        BUCKET_BAR_WIDTH, &bar);
        sheet_add(&sheet, INK_PLAIN, "%d", groups[i].bucket);
        sheet_add(&sheet, INK_PLAIN, "%s", figure_bytes(groups[i].bytes).text);
        sheet_add(&sheet, INK_NOTE, "%s", buf_text(&bar));
        sheet_add(&sheet, INK_PLAIN, "%" PRIu64, groups[i].data_files);
        sheet_add(&sheet, INK_PLAIN, "%" PRIu64, groups[i].sorted_runs);
        buf_free(&bar);
    }
    if (partition->group_count > MOST_BUCKETS_SHOWN)
        sheet_add(&sheet, INK_QUIET, "%zu more", partition->group_count - MOST_BUCKETS_SHOWN);
    sheet_end_row(&sheet);
    sheet_print(&sheet, page, LABEL_WIDTH);
}

static void print_lake_table(struct page *page, const struct lake_table *lake)
{
    const struct lake_layout *layout = &lake->layout;
    const struct file_group *total = &layout->total;
    bool has_buckets = lake->format == SINK_PAIMON && layout->largest;
    struct buf text = {0};

    buf_printf(&text, "%s, %s; data files: %" PRIu64 " (%" PRIu64 " small); partitions: %zu",
               sink_type_name(lake->format), figure_bytes(total->bytes).text, total->data_files,
               total->small_files, layout->partition_count);
    if (has_buckets)
        buf_printf(&text, "; buckets: %s, the largest %s, skew %.1fx; not yet compacted: %s",
                   figure_buckets(lake->inspection.bucket_count).text,
                   figure_bytes(layout->largest->bytes).text, layout->most_uneven->skew,
                   figure_bytes(total->level0_bytes).text);
    else
        buf_printf(&text, "; delete files: %" PRIu64, file_group_delete_files(total));
    print_labelled(page, "in lake", INK_PLAIN, &text);
    if (has_buckets)
        print_buckets(page, lake);
}

void print_table_detail(struct page *page, const struct analysis *analysis,
                        const struct table_facts *table)
{
    const struct advice_options *wanted = &analysis->options.advice;
    const struct findings *findings = &analysis->assessment.findings;
    enum severity severity = analysis_severity(analysis, table);
    bool is_first = true;

    page_heading(page, severity > SEVERITY_NOTE ? ink_of_severity(severity) : INK_STRONG,
                 table->label);
    if (table->advice && !table->advice->failure) {
        print_chunks(page, table->advice,
                     wanted->chunk_size > 0 || wanted->chunk_key || wanted->upper_bound > 0);
        print_candidates(page, table->advice);
        print_lake_forecast(page, &table->advice->lake);
    }
    if (table->lake && table->lake->is_inspected)
        print_lake_table(page, table->lake);
    for (size_t i = 0; severity > SEVERITY_OK && i < findings->count; i++) {
        if (!findings->items[i].table || strcmp(findings->items[i].table, table->label) != 0)
            continue;
        if (is_first)
            page_end_line(page);
        is_first = false;
        print_finding(page, &findings->items[i], false);
    }
}
