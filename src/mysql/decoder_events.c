/* The decoder's path for the binlog's row events. */
#include "base/alloc.h"
#include "mysql/decoder_state.h"
#include "mysql/map_check.h"

/* Most events are this small, and their cells fit a page of stack. A larger frame would double
 * their cost where the compiler probes each page of it. */
#define SMALL_EVENT_BYTES 1024
#define SMALL_EVENT_CELLS 192

struct block {
    const uint8_t *next_row;
    size_t max_rows;
    struct span *cells; /* Room for that many before images, then as many after images. */
};

static bool is_map_in_use(const struct decoder *decoder, const struct span parts[3])
{
    struct cursor kept = cursor_of(buf_span(&decoder->map));

    for (size_t i = 0; i < 3; i++) {
        if (!span_equal(cursor_take(&kept, parts[i].len), parts[i]))
            return false;
    }
    return decoder->map.len > 0 && kept.left == 0 && parts[0].len == decoder->logged.count;
}

bool decoder_use_table_map(struct decoder *decoder, const struct table_map *map, struct error *err)
{
    const struct span parts[] = {map->types, map->metadata, map->optional_metadata};

    if (is_map_in_use(decoder, parts))
        return true;
    decoder->map.len = 0;
    for (size_t i = 0; i < COUNT_OF(decoder->sides); i++) {
        decoder->sides[i].schema = NULL;
        row_image_free(&decoder->picked_images[i]);
    }
    if (!logged_table_read(&decoder->logged, map, err) ||
        !map_check(&decoder->logged, map->optional_metadata, decoder->definition, decoder->charsets,
                   err))
        return false;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        buf_append(&decoder->map, parts[i].data, parts[i].len);
    return true;
}

/* Finds each field of the schema among the columns that one side of the events holds. */
static bool match_fields(struct decoder *decoder, size_t which, struct span bitmap,
                         const struct schema *schema, struct error *err)
{
    struct side *side = &decoder->sides[which];
    struct row_image *image = &decoder->images[which];

    side->schema = NULL;
    row_image_set(image, &decoder->logged, bitmap);
    free(side->fields);
    side->fields = xcalloc(schema->field_count, sizeof *side->fields);
    for (size_t i = 0; i < schema->field_count; i++) {
        size_t column =
            schema == decoder->schema ? i : schema_find_id(decoder->schema, schema->fields[i].id);
        size_t cell = row_image_find(image, column);

        decoder->lacked_values = cell == image->count;
        if (column == decoder->schema->field_count || cell == image->count)
            return error_set(err, ERROR_TABLE,
                             "a row in the binlog lacks column %s; set binlog_row_image to FULL on "
                             "the server and in every session",
                             schema->fields[i].name);
        side->fields[i] =
            (struct field_source){decoder_pick_converter(&decoder->plans[column], FROM_BINLOG,
                                                         decoder->logged.columns[column].wire),
                                  (uint32_t)column, (uint32_t)cell};
    }
    side->schema = schema;
    return true;
}

static inline bool prepare_side(struct decoder *decoder, size_t which, struct span bitmap,
                                const struct schema *schema, struct error *err)
{
    return (decoder->sides[which].schema == schema &&
            span_equal(bitmap, buf_span(&decoder->images[which].bitmap))) ||
           match_fields(decoder, which, bitmap, schema, err);
}

static void add_steps(struct buf *steps, enum rows_kind kind, size_t count)
{
    uint8_t *at = buf_reserve(steps, 2 * count);

    for (size_t i = 0; i < count; i++) {
        if (kind != ROWS_INSERT)
            *at++ = CHANGE_REMOVE;
        if (kind != ROWS_DELETE)
            *at++ = CHANGE_ADD;
    }
    steps->len = (size_t)(at - steps->data);
}

static inline bool convert_side(const struct decoder *decoder, size_t which,
                                const struct span *cells, struct conversion *job,
                                struct batch *batch)
{
    job->cells = cells;
    job->stride = decoder->images[which].count;
    return decoder_convert_block(decoder, decoder->sides[which].fields, job, batch);
}

static bool add_block(struct decoder *decoder, const struct rows_event *event, struct block *block,
                      struct changes *changes, struct conversion *job)
{
    struct span *before = block->cells, *after = before + block->max_rows * decoder->logged.count;
    const struct row_image *images = decoder->images;
    const uint8_t *next = block->next_row, *end = event->rows.data + event->rows.len;
    size_t count = 0, limit = block->max_rows;
    uint64_t zero_dates = job->zero_dates;
    bool has_diffs = false;

    for (; next && next < end && count < limit; count++)
        next = row_image_cut_row(next, event, &decoder->logged, images,
                                 before + count * images[BEFORE].count,
                                 after + count * images[AFTER].count, &has_diffs);
    if (!next)
        return row_image_refuse(job->err);
    decoder->lacked_values = has_diffs;
    if (has_diffs)
        return error_set(job->err, ERROR_TABLE,
                         "the binlog holds only the changed part of a JSON value; set "
                         "binlog_row_value_options to '' on the server and in every session");
    block->next_row = next;
    job->count = count;
    if (event->kind != ROWS_INSERT &&
        !convert_side(decoder, BEFORE, before, job, &changes->removed))
        return false;
    job->zero_dates = zero_dates; /* Those were counted when their rows were added. */
    return event->kind == ROWS_DELETE || convert_side(decoder, AFTER, after, job, &changes->added);
}

static bool add_rows(struct decoder *decoder, const struct rows_event *event,
                     struct changes *changes, struct conversion *job, size_t *count)
{
    struct span few_cells[SMALL_EVENT_CELLS];
    size_t width = 2 * decoder->logged.count;
    struct block block = {event->rows.data, SMALL_EVENT_CELLS / width, few_cells};
    bool ok = true;

    if (block.max_rows == 0 || event->rows.len > SMALL_EVENT_BYTES) {
        block.max_rows = block_rows(decoder->logged.count);
        block.cells = xmalloc(block.max_rows * width * sizeof *block.cells);
    }
    for (; ok && block.next_row < event->rows.data + event->rows.len; *count += job->count)
        ok = add_block(decoder, event, &block, changes, job);
    if (block.cells != few_cells)
        free(block.cells);
    if (job->scratch.data)
        buf_free(&job->scratch);
    return ok;
}

bool decoder_add_event(struct decoder *decoder, const struct rows_event *event,
                       struct changes *changes, uint64_t *row_count, struct error *err)
{
    struct conversion job = {.err = err};
    size_t added = changes->added.count, removed = changes->removed.count, count = 0;

    decoder->lacked_values = false;
    if (decoder->map.len == 0 || event->column_count != decoder->logged.count)
        return row_image_refuse(err);
    if ((event->kind != ROWS_INSERT &&
         !prepare_side(decoder, BEFORE, event->before_columns, changes->removed.schema, err)) ||
        (event->kind != ROWS_DELETE &&
         !prepare_side(decoder, AFTER, event->after_columns, changes->added.schema, err)))
        return false;
    if (!add_rows(decoder, event, changes, &job, &count)) {
        batch_truncate(&changes->added, added);
        batch_truncate(&changes->removed, removed);
        return false;
    }
    add_steps(&changes->steps, event->kind, count);
    decoder->zero_dates += job.zero_dates;
    *row_count += count;
    return true;
}

bool decoder_lacked_values(const struct decoder *decoder)
{
    return decoder->lacked_values;
}
