/* The decoder's path for a few columns of row events whose images may be partial. */
#include "base/alloc.h"
#include "mysql/decoder_state.h"

struct picking {
    struct decoder *decoder;
    const struct rows_event *event;
    size_t count; /* Of fields. */
    struct field_source *fields;
    size_t *places[2];     /* Of each field among the cells of a side. */
    struct span *cells[2]; /* Of one row. The one past the image's last stays NULL. */
    struct span *picked[2];
};

void picked_rows_init(struct picked_rows *rows, const struct schema *schema)
{
    *rows = (struct picked_rows){0};
    batch_init(&rows->before, schema);
    batch_init(&rows->after, schema);
}

void picked_rows_free(struct picked_rows *rows)
{
    batch_free(&rows->before);
    batch_free(&rows->after);
    buf_free(&rows->changed);
}

static void begin_side(struct picking *picking, size_t side, struct span bitmap)
{
    struct decoder *decoder = picking->decoder;
    struct row_image *image = &decoder->picked_images[side];

    if (!span_equal(bitmap, buf_span(&image->bitmap)))
        row_image_set(image, &decoder->logged, bitmap);
    picking->places[side] = xcalloc(picking->count, sizeof(size_t));
    picking->cells[side] = xcalloc(image->count + 1, sizeof(struct span));
    picking->picked[side] = xcalloc(picking->count, sizeof(struct span));
    for (size_t i = 0; i < picking->count; i++)
        picking->places[side][i] = row_image_find(image, picking->fields[i].column);
}

static void begin(struct picking *picking, const struct schema *schema)
{
    const struct decoder *decoder = picking->decoder;

    picking->count = schema->field_count;
    picking->fields = xcalloc(picking->count, sizeof *picking->fields);
    for (uint32_t i = 0; i < picking->count; i++) {
        uint32_t column = (uint32_t)schema_find_id(decoder->schema, schema->fields[i].id);

        picking->fields[i] =
            (struct field_source){decoder_pick_converter(&decoder->plans[column], FROM_BINLOG,
                                                         decoder->logged.columns[column].wire),
                                  column, i};
    }
    begin_side(picking, BEFORE, picking->event->before_columns);
    begin_side(picking, AFTER, picking->event->after_columns);
}

static bool holds(const struct picking *picking, size_t side, size_t field)
{
    return picking->places[side][field] < picking->decoder->picked_images[side].count;
}

static bool check_required(const struct picking *picking, const struct schema *schema,
                           struct error *err)
{
    size_t side = picking->event->kind == ROWS_INSERT ? AFTER : BEFORE;

    for (size_t i = 0; i < picking->count; i++) {
        if (!schema->fields[i].nullable && !holds(picking, side, i))
            return error_set(err, ERROR_TABLE, "a row in the binlog lacks column %s",
                             schema->fields[i].name);
    }
    return true;
}

static void pick_row(struct picking *picking, struct buf *changed)
{
    for (size_t i = 0; i < picking->count; i++) {
        struct span old = picking->cells[BEFORE][picking->places[BEFORE][i]];
        struct span new = picking->cells[AFTER][picking->places[AFTER][i]];
        bool is_same = holds(picking, BEFORE, i) && !old.data == !new.data &&span_equal(old, new);

        picking->picked[BEFORE][i] = old;
        picking->picked[AFTER][i] = holds(picking, AFTER, i) ? new : old;
        if (picking->event->kind == ROWS_UPDATE)
            buf_append_byte(changed, holds(picking, AFTER, i) && !is_same);
    }
}

static bool convert_row(const struct picking *picking, size_t side, struct conversion *job,
                        struct batch *batch)
{
    job->cells = picking->picked[side];
    return decoder_convert_block(picking->decoder, picking->fields, job, batch);
}

bool decoder_pick_columns(struct decoder *decoder, const struct rows_event *event,
                          struct picked_rows *rows, struct error *err)
{
    struct picking picking = {.decoder = decoder, .event = event};
    struct conversion job = {.count = 1, .err = err};
    const uint8_t *next = event->rows.data, *end = next + event->rows.len;
    bool has_diffs = false;

    batch_truncate(&rows->before, 0);
    batch_truncate(&rows->after, 0);
    rows->changed.len = 0;
    if (decoder->map.len == 0 || event->column_count != decoder->logged.count)
        return row_image_refuse(err);
    begin(&picking, rows->before.schema);

    bool ok = check_required(&picking, rows->before.schema, err);

    while (ok && next < end) {
        next = row_image_cut_row(next, event, &decoder->logged, decoder->picked_images,
                                 picking.cells[BEFORE], picking.cells[AFTER], &has_diffs);
        if (!next) {
            ok = row_image_refuse(err);
            break;
        }
        pick_row(&picking, &rows->changed);
        ok = (event->kind == ROWS_INSERT || convert_row(&picking, BEFORE, &job, &rows->before)) &&
             (event->kind == ROWS_DELETE || convert_row(&picking, AFTER, &job, &rows->after));
    }
    for (size_t side = BEFORE; side <= AFTER; side++) {
        free(picking.places[side]);
        free(picking.cells[side]);
        free(picking.picked[side]);
    }
    free(picking.fields);
    buf_free(&job.scratch);
    return ok;
}
