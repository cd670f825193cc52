/* How each table is cut for its load: by Flink CDC, and by us. */
#include "tui/screens/chunk_detail.h"

static struct reading read_key(const struct grid_row *row)
{
    return TEXT(table_of(row)->advice ? table_of(row)->advice->chunks.key : NULL, INK_LABEL);
}

static struct reading read_rows(const struct grid_row *row)
{
    const struct table_advice *advice = table_of(row)->advice;

    return NUMBER(advice && !advice->failure ? (double)advice->rows : NAN);
}

static struct reading read_factor(const struct grid_row *row)
{
    return NUMBER(forecast_of(row) && forecast_of(row)->has_factor ? forecast_of(row)->factor
                                                                   : NAN);
}

static struct reading read_path(const struct grid_row *row)
{
    const struct table_advice *advice = table_of(row)->advice;

    return TEXT(advice ? split_path_name(advice->chunks.path) : NULL,
                forecast_of(row) ? INK_LABEL : INK_WARNING);
}

static struct reading read_count(const struct grid_row *row)
{
    return NUMBER(forecast_of(row) ? (double)forecast_of(row)->count : NAN);
}

static struct reading read_largest(const struct grid_row *row)
{
    return JUDGED(forecast_of(row) ? (double)forecast_of(row)->largest : NAN,
                  ink_of(row, TOPIC_CHUNK_SKEW));
}

static struct reading read_skew(const struct grid_row *row)
{
    return JUDGED(forecast_of(row) ? forecast_of(row)->skew : NAN, ink_of(row, TOPIC_CHUNK_SKEW));
}

static struct reading read_heap(const struct grid_row *row)
{
    return NUMBER(forecast_of(row) ? (double)forecast_of(row)->heap_bytes : NAN);
}

static struct reading read_our_count(const struct grid_row *row)
{
    return NUMBER(table_of(row)->tally.chunks > 0 ? (double)table_of(row)->tally.chunks : NAN);
}

static struct reading read_our_largest(const struct grid_row *row)
{
    const struct tally *tally = &table_of(row)->tally;

    return NUMBER(tally->chunks > 0 ? (double)tally->largest_chunk : NAN);
}

static struct reading read_time_left(const struct grid_row *row)
{
    return NUMBER(table_of(row)->load_share >= 0 ? known_duration(table_of(row)->load_left_ms)
                                                 : NAN);
}

static const struct grid_column columns[] = {
    TABLE_COLUMN,
    {.title = "KEY", .width = 8, .spare = 6, .read = read_key},
    {.title = "≈ROWS", .notation = AS_COUNT, .spare = 3, .read = read_rows},
    {.title = "FACTOR", .notation = AS_DECIMAL, .read = read_factor},
    {.title = "SPLIT", .width = 7, .spare = 5, .read = read_path},
    {.title = "FLINK", .notation = AS_COUNT, .read = read_count},
    {.title = "LARGEST", .notation = AS_COUNT, .spare = 2, .read = read_largest},
    {.title = "SKEW", .notation = AS_RATIO, .width = 6, .read = read_skew},
    {.title = "HEAP", .notation = AS_BYTES, .width = 10, .spare = 8, .read = read_heap},
    {.title = "OURS", .notation = AS_COUNT, .width = 6, .spare = 1, .read = read_our_count},
    {.title = "OUR LARGEST", .notation = AS_COUNT, .spare = 7, .read = read_our_largest},
    LOAD_COLUMN(1),
    {.title = "LEFT", .notation = AS_DURATION, .width = 6, .spare = 4, .read = read_time_left},
    {.title = "KEY DENSITY", .width = 16, .widest = 33, .spare = 9, .draw = draw_key_density},
};

static struct grid list(const struct scene *scene)
{
    struct grid grid = GRID_OF(columns);

    list_tables(&grid, scene, TOPIC_CHUNK_SKEW, TOPIC_CHUNK_SKEW);
    return grid;
}

static int height_of_chunks(const struct grid_row *row, int width)
{
    (void)row;
    return CHUNK_DETAIL_LEAST_HEIGHT + (width >= WIDE ? 3 : 0);
}

static struct area surround(const struct scene *scene, const struct grid *tables,
                            const struct grid_row *selected, struct area area)
{
    struct area top = take_list_area(&area, tables, CHUNK_DETAIL_LEAST_HEIGHT);

    stack_previews(scene, tables, selected, area, height_of_chunks, open_chunks);
    return top;
}

const struct screen chunks_screen = {.name = "chunks",
                                     .title = "Chunks",
                                     .key = '2',
                                     .list = list,
                                     .surround = surround,
                                     .open = open_chunks};
