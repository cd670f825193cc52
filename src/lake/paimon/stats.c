#include "lake/paimon/stats.h"

#include "base/alloc.h"
#include "format/parquet/statistics.h"
#include "lake/paimon/binary_row.h"

/* Frees the bounds. Java leaves out those of binaries, so its readers have never had to use one. */
static void fill(struct paimon_stats *stats, const struct schema *fields,
                 struct column_bounds *bounds)
{
    struct paimon_value *lower = xcalloc(fields->field_count, sizeof *lower);
    struct paimon_value *upper = xcalloc(fields->field_count, sizeof *upper);

    for (size_t i = 0; i < fields->field_count; i++) {
        bool is_unknown = !bounds[i].has_lower || !bounds[i].has_upper ||
                          fields->fields[i].type.id == TYPE_BINARY;

        lower[i] = (struct paimon_value){is_unknown, buf_span(&bounds[i].lower)};
        upper[i] = (struct paimon_value){is_unknown, buf_span(&bounds[i].upper)};
    }
    paimon_row_encode_values(fields, lower, &stats->min);
    paimon_row_encode_values(fields, upper, &stats->max);
    for (size_t i = 0; i < fields->field_count; i++)
        column_bounds_free(&bounds[i]);
    free(bounds);
    free(upper);
    free(lower);
}

static struct column_bounds bounds_of(struct type type, struct values values, size_t longest)
{
    struct statistics statistics = {0};

    statistics_compute(&statistics, type, values, longest);
    return statistics.bounds;
}

/* The bounds of the two bounds are the same bounds, cut to length. */
static struct column_bounds shorten(struct type type, const struct column_bounds *bounds,
                                    size_t longest)
{
    uint32_t offsets[] = {0, (uint32_t)bounds->lower.len,
                          (uint32_t)(bounds->lower.len + bounds->upper.len)};
    struct buf both = {0};

    buf_reserve(&both, 0);
    buf_append(&both, bounds->lower.data, bounds->lower.len);
    buf_append(&both, bounds->upper.data, bounds->upper.len);

    struct column_bounds shortened =
        bounds_of(type,
                  (struct values){
                      .count = 2, .width = type_width(type), .data = both.data, .offsets = offsets},
                  longest);

    buf_free(&both);
    return shortened;
}

void paimon_stats_of_columns(struct paimon_stats *stats, const struct schema *fields,
                             const struct parquet_column_summary *columns,
                             struct paimon_stats_mode mode)
{
    struct column_bounds *bounds = xcalloc(fields->field_count, sizeof *bounds);

    stats->count = fields->field_count;
    stats->null_counts = xcalloc(stats->count, sizeof *stats->null_counts);
    for (size_t i = 0; i < fields->field_count; i++) {
        const struct parquet_column_summary *column = &columns[i];

        stats->null_counts[i] =
            mode.kind == PAIMON_STATS_NONE ? PAIMON_UNKNOWN : (int64_t)column->null_count;
        /* Java orders NaN above all numbers, so bounds that leave it out would hide it. */
        if (mode.kind == PAIMON_STATS_BOUNDS && column->bounds.has_lower &&
            column->bounds.has_upper && column->nan_count == 0)
            bounds[i] = shorten(fields->fields[i].type, &column->bounds, mode.length);
    }
    fill(stats, fields, bounds);
}

void paimon_stats_of_batch(struct paimon_stats *stats, const struct batch *batch)
{
    const struct schema *fields = batch->schema;
    struct column_bounds *bounds = xcalloc(fields->field_count, sizeof *bounds);
    struct buf scratch = {0};

    stats->count = fields->field_count;
    stats->null_counts = xcalloc(stats->count, sizeof *stats->null_counts);
    for (size_t i = 0; i < fields->field_count; i++) {
        struct values values = values_of_column(&batch->columns[i], 0, batch->count, &scratch);

        stats->null_counts[i] = (int64_t)(batch->count - values.count);
        bounds[i] = bounds_of(fields->fields[i].type, values, SIZE_MAX);
    }
    buf_free(&scratch);
    fill(stats, fields, bounds);
}

void paimon_stats_copy(struct paimon_stats *to, const struct paimon_stats *from)
{
    *to = (struct paimon_stats){.count = from->count};
    buf_append(&to->min, from->min.data, from->min.len);
    buf_append(&to->max, from->max.data, from->max.len);
    if (!from->null_counts)
        return;
    to->null_counts = xcalloc(from->count, sizeof *to->null_counts);
    memcpy(to->null_counts, from->null_counts, from->count * sizeof *to->null_counts);
}

void paimon_stats_free(struct paimon_stats *stats)
{
    buf_free(&stats->min);
    buf_free(&stats->max);
    free(stats->null_counts);
    *stats = (struct paimon_stats){0};
}
