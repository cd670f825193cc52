/* The decoder's path for the binlog's row events. */
#include "base/alloc.h"
#include "mysql/decoder_state.h"
#include "mysql/map_check.h"

enum {
    BEFORE,
    AFTER
};

static bool is_map_in_use(const struct decoder *decoder, const struct span parts[3])
{
    struct cursor kept = cursor_of(buf_span(&decoder->map));

    for (size_t i = 0; i < 3; i++) {
        if (!span_equal(cursor_take(&kept, parts[i].len), parts[i]))
            return false;
    }
    return kept.left == 0 && parts[0].len == decoder->logged.count;
}

bool decoder_use_table_map(struct decoder *decoder, const struct table_map *map, struct error *err)
{
    const struct span parts[] = {map->types, map->metadata, map->optional_metadata};

    if (is_map_in_use(decoder, parts))
        return true;
    decoder->map.len = 0;
    decoder->sides[BEFORE].schema = decoder->sides[AFTER].schema = NULL;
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

        if (column == decoder->schema->field_count || cell == image->count)
            return error_set(err, ERROR_TABLE,
                             "a row in the binlog lacks column %s; set binlog_row_image to FULL on "
                             "the server and in every session, then move the lake table away to "
                             "load it afresh",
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

static bool refuse_damaged(struct error *err)
{
    return error_set(err, ERROR_TABLE, "a row event does not fit its table map");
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

/* Takes a block of rows from *at on. */
static bool add_block(const struct decoder *decoder, const struct rows_event *event,
                      const uint8_t **at, struct changes *changes, struct conversion *job)
{
    struct span before[BLOCK_CELLS], after[BLOCK_CELLS];
    const struct row_image *images = decoder->images;
    const uint8_t *next = *at, *end = event->rows.data + event->rows.len;
    size_t count = 0, limit = block_rows(decoder->logged.count);
    uint64_t zero_dates = job->zero_dates;
    bool has_diffs = false;

    for (; next && next < end && count < limit; count++)
        next = row_image_cut_row(next, event, &decoder->logged, images,
                                 before + count * images[BEFORE].count,
                                 after + count * images[AFTER].count, &has_diffs);
    if (!next)
        return refuse_damaged(job->err);
    if (has_diffs)
        return error_set(job->err, ERROR_TABLE,
                         "the binlog holds only the changed part of a JSON value; set "
                         "binlog_row_value_options to '' on the server and in every session, then "
                         "move the lake table away to load it afresh");
    *at = next;
    job->count = count;
    if (event->kind != ROWS_INSERT &&
        !convert_side(decoder, BEFORE, before, job, &changes->removed))
        return false;
    job->zero_dates = zero_dates; /* Those were counted when their rows were added. */
    return event->kind == ROWS_DELETE || convert_side(decoder, AFTER, after, job, &changes->added);
}

bool decoder_add_event(struct decoder *decoder, const struct rows_event *event,
                       struct changes *changes, uint64_t *row_count, struct error *err)
{
    struct conversion job = {.err = err};
    size_t added = changes->added.count, removed = changes->removed.count, count = 0;
    bool ok = true;

    if (decoder->map.len == 0 || event->column_count != decoder->logged.count)
        return refuse_damaged(err);
    if ((event->kind != ROWS_INSERT &&
         !prepare_side(decoder, BEFORE, event->before_columns, changes->removed.schema, err)) ||
        (event->kind != ROWS_DELETE &&
         !prepare_side(decoder, AFTER, event->after_columns, changes->added.schema, err)))
        return false;
    for (const uint8_t *at = event->rows.data; ok && at < event->rows.data + event->rows.len;) {
        ok = add_block(decoder, event, &at, changes, &job);
        count += job.count;
    }
    if (job.scratch.data)
        buf_free(&job.scratch);
    if (!ok) {
        batch_truncate(&changes->added, added);
        batch_truncate(&changes->removed, removed);
        return false;
    }
    add_steps(&changes->steps, event->kind, count);
    decoder->zero_dates += job.zero_dates;
    *row_count += count;
    return true;
}
