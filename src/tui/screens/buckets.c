/* How each table's bytes are spread over its partitions and buckets. */
#include <stdio.h>

#include "base/units.h"
#include "tui/screens/groups.h"

enum {
    LEAST_DETAIL_HEIGHT = 11,
    FORECAST_HEIGHT = 8,
    SIZE_COLUMN = 2,
};

static struct reading read_format(const struct grid_row *row)
{
    return TEXT(group_of(row) ? sink_type_name(table_of(row)->lake->format) : NULL, INK_LABEL);
}

static struct reading read_size(const struct grid_row *row)
{
    return NUMBER(group_of(row) ? (double)group_of(row)->bytes : NAN);
}

/* NULL once the table's own files tell. */
static const struct lake_forecast *forecast_of(const struct grid_row *row)
{
    const struct table_advice *advice = table_of(row)->advice;

    return !group_of(row) && advice && advice->lake.is_known ? &advice->lake : NULL;
}

static struct reading read_forecast(const struct grid_row *row)
{
    return NUMBER(forecast_of(row) ? (double)forecast_of(row)->bytes : NAN);
}

static struct reading read_partitions(const struct grid_row *row)
{
    return NUMBER(group_of(row) ? (double)table_of(row)->lake->layout.partition_count : NAN);
}

static struct reading bucket_count(int32_t count, enum ink ink)
{
    return (struct reading){count, count < 0 ? "dynamic" : NULL, ink};
}

static struct reading read_buckets(const struct grid_row *row)
{
    return paimon_of(row) ? bucket_count(paimon_of(row)->inspection.bucket_count, INK_TEXT)
                          : NUMBER(NAN);
}

static struct reading read_advised(const struct grid_row *row)
{
    const struct lake_table *lake = paimon_of(row);

    if (!lake)
        return forecast_of(row) ? bucket_count(forecast_of(row)->buckets, INK_TEXT) : NUMBER(NAN);
    return bucket_count(
        lake->layout.recommended_buckets,
        lake->layout.recommended_buckets == lake->inspection.bucket_count ? INK_LABEL : INK_GOOD);
}

/* Of a whole table, that of its largest bucket. */
static struct reading read_bucket_size(const struct grid_row *row)
{
    const struct lake_table *lake = paimon_of(row);
    const struct file_group *group = !lake ? NULL : row->part ? row->part : lake->layout.largest;

    if (!group)
        return NUMBER(NAN);
    if (group->bytes > BUCKET_MAX_BYTES)
        return JUDGED(group->bytes, ink_of(row, TOPIC_BUCKET_SIZE));
    return JUDGED(group->bytes, group->bytes >= BUCKET_MIN_BYTES ? INK_GOOD : INK_TEXT);
}

/* The scale is the same for all, so the band stands in one place. A bar past it ends in a point. */
static void draw_against_band(struct area cell, const struct grid_row *row)
{
    double top = 1.3 * BUCKET_MAX_BYTES;
    struct reading size = read_bucket_size(row);
    int from = cell_of_share(cell, BUCKET_MIN_BYTES / top),
        to = cell_of_share(cell, BUCKET_MAX_BYTES / top);
    enum ink ink = size.ink == INK_TEXT ? INK_ACCENT : size.ink;

    if (isnan(size.number))
        return;
    area_fill(area_part(cell, from, 0, to - from, 1), INK_FRAME, U'·');
    area_put(cell, from, 0, INK_LABEL, U'├');
    draw_bar(cell, ink, size.number / top);
    area_put(cell, to, 0, INK_LABEL, U'┤');
    if (size.number > top)
        area_put(cell, cell.width - 1, 0, ink, U'▸');
}

static struct reading read_skew(const struct grid_row *row)
{
    const struct lake_table *lake = paimon_of(row);

    return JUDGED(lake && lake->layout.most_uneven ? lake->layout.most_uneven->skew : NAN,
                  ink_of(row, TOPIC_BUCKET_SKEW));
}

static void draw_file_sizes(struct area cell, const struct grid_row *row)
{
    double counts[SIZE_CLASSES];
    struct series series = {counts, SIZE_CLASSES, INK_SECOND};

    if (!group_of(row))
        return;
    for (size_t i = 0; i < SIZE_CLASSES; i++)
        counts[i] = (double)group_of(row)->files_by_size[i];
    cell.width = MIN(cell.width, 2 * SIZE_CLASSES) / SIZE_CLASSES * SIZE_CLASSES;
    draw_columns(cell, series, series_peak(series) * SPARKLINE_HEADROOM, 0);
}

static struct reading read_iceberg_files(const struct grid_row *row)
{
    return iceberg_of(row) ? read_data_files(row) : NUMBER(NAN);
}

static struct reading read_iceberg_small_files(const struct grid_row *row)
{
    return iceberg_of(row) ? read_small_files(row) : NUMBER(NAN);
}

#define BAND_COLUMN                                                                                \
    {                                                                                              \
        .title = "200 MiB TO 1 GiB", .notation = AS_BYTES, .width = 17, .spare = 2,                \
        .read = read_bucket_size, .draw = draw_against_band                                        \
    }
#define FILE_SIZES_COLUMN                                                                          \
    {                                                                                              \
        .title = "FILES BY SIZE", .widest = 2 * SIZE_CLASSES + 1, .notation = AS_COUNT,            \
        .spare = 3, .read = read_iceberg_files, .draw = draw_file_sizes                            \
    }

static const struct grid_column columns[] = {
    TABLE_COLUMN,
    {.title = "FORMAT", .width = 7, .spare = 9, .read = read_format},
    {.title = "SIZE", .notation = AS_BYTES, .width = 10, .spare = 4, .read = read_size},
    {.title = "FORECAST", .notation = AS_BYTES, .width = 10, .spare = 6, .read = read_forecast},
    {.title = "PARTS", .notation = AS_COUNT, .spare = 5, .read = read_partitions},
    {.title = "BUCKETS", .notation = AS_COUNT, .spare = 1, .read = read_buckets},
    {.title = "ADVISED", .notation = AS_COUNT, .spare = 1, .read = read_advised},
    {.title = "SKEW", .notation = AS_RATIO, .spare = 1, .read = read_skew},
    {.title = "LARGEST", .notation = AS_BYTES, .width = 10, .spare = 1, .read = read_bucket_size},
    BAND_COLUMN,
    {.title = "FILES", .notation = AS_COUNT, .spare = 7, .read = read_data_files},
    {.title = "SMALL", .notation = AS_COUNT, .spare = 3, .read = read_iceberg_small_files},
    FILE_SIZES_COLUMN,
};

static struct grid list(const struct scene *scene)
{
    struct grid grid = GRID_OF(columns);

    list_tables(&grid, scene, TOPIC_BUCKET_SIZE, TOPIC_BUCKET_SKEW);
    return grid;
}

static struct reading read_rows(const struct grid_row *row)
{
    return NUMBER(group_of(row)->rows);
}

static void draw_share(struct area cell, const struct grid_row *row)
{
    const struct file_group *largest = table_of(row)->lake->layout.largest;
    enum ink ink = row->part == largest ? ink_of(row, TOPIC_BUCKET_SKEW) : INK_TEXT;

    draw_bar(cell, ink == INK_TEXT ? INK_ACCENT : ink,
             (double)group_of(row)->bytes / (double)largest->bytes);
}

static const struct grid_column group_columns[] = {
    PARTITION_COLUMN,
    BUCKET_COLUMN,
    [SIZE_COLUMN] = {.title = "SIZE", .notation = AS_BYTES, .width = 10, .read = read_size},
    {.title = "OF THE LARGEST", .spare = 4, .draw = draw_share},
    BAND_COLUMN,
    {.title = "ROWS", .notation = AS_COUNT, .width = 6, .spare = 6, .read = read_rows},
    {.title = "FILES", .notation = AS_COUNT, .spare = 5, .read = read_data_files},
    {.title = "SMALL", .notation = AS_COUNT, .spare = 3, .read = read_iceberg_small_files},
    FILE_SIZES_COLUMN,
};

static struct figure name_class(size_t size_class)
{
    bool is_last = size_class == SIZE_CLASSES - 1;
    size_t limit = 256 * KIB << (size_class - is_last);
    struct figure name;

    snprintf(name.text, sizeof name.text, "%s%zu %s", is_last ? ">=" : "<",
             limit < MIB ? limit / KIB : limit / MIB, limit < MIB ? "KiB" : "MiB");
    return name;
}

static void draw_histogram_of_files(const struct grid_row *row, struct area area)
{
    char note[64];

    snprintf(note, sizeof note, "target %s",
             FIGURE(BYTES, table_of(row)->lake->inspection.target_file_bytes));
    draw_histogram(panel_open(area, "Files by size", note),
                   &(struct histogram){group_of(row)->files_by_size, SIZE_CLASSES, name_class,
                                       INK_SECOND, .last_good = SIZE_CLASSES});
}

static void draw_forecast(const struct grid_row *row, struct area area)
{
    const struct lake_forecast *forecast = forecast_of(row);

    area = panel_open(area, row->table, "not in the lake: a forecast from a sample");
    area.width = MIN(area.width, 44);
    write_figure(&area, "Size as Parquet", AS_BYTES, NUMBER(forecast->bytes));
    write_figure(&area, "Partitions", AS_COUNT, NUMBER(forecast->partitions));
    write_figure(&area, "Largest partition", AS_BYTES, NUMBER(forecast->largest_partition_bytes));
    write_figure(&area, "Planned growth", AS_RATIO, NUMBER(forecast->growth));
    write_figure(&area, "Advised buckets", AS_COUNT, read_advised(row));
    write_figure(&area, "Largest bucket, grown", AS_BYTES, NUMBER(forecast->bucket_bytes));
}

static const struct finding *finding_of(const struct grid_row *row)
{
    return model_worst(scene_of(row)->model, table_of(row), TOPIC_BUCKET_SIZE, TOPIC_BUCKET_SKEW);
}

static int height_of_buckets(const struct grid_row *row, int width)
{
    int classes = 0;

    if (forecast_of(row))
        return FORECAST_HEIGHT;
    for (size_t i = 0; groups_side_width(row, width) > 0 && i < SIZE_CLASSES; i++)
        classes += group_of(row)->files_by_size[i] > 0;
    return MAX(groups_panel_height(row, finding_of(row), width - groups_side_width(row, width)),
               classes + 2);
}

static void open_buckets(const struct scene *scene, const struct grid_row *row, struct area area)
{
    struct buf note = {0};

    (void)scene;
    if (forecast_of(row)) {
        draw_forecast(row, area);
        return;
    }
    if (groups_side_width(row, area.width) > 0)
        draw_histogram_of_files(row, area_take_right(&area, groups_side_width(row, area.width)));
    if (group_of(row)) {
        buf_printf(&note, "%s in ", FIGURE(BYTES, group_of(row)->bytes));
        units_append_things(&note, table_of(row)->lake->inspection.group_count,
                            paimon_of(row) ? "bucket" : "partition");
    }
    draw_groups_panel(row,
                      (struct groups_panel){GRID_OF(group_columns), SIZE_COLUMN, buf_text(&note),
                                            finding_of(row)},
                      area);
    buf_free(&note);
}

static struct area surround(const struct scene *scene, const struct grid *tables,
                            const struct grid_row *selected, struct area area)
{
    struct area top = take_list_area(&area, tables, LEAST_DETAIL_HEIGHT);

    stack_previews(scene, tables, selected, area, height_of_buckets, open_buckets);
    return top;
}

const struct screen buckets_screen = {.name = "buckets",
                                      .title = "Buckets",
                                      .key = '3',
                                      .list = list,
                                      .surround = surround,
                                      .open = open_buckets};
