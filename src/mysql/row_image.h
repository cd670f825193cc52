/* mysql/row_image.h - where the values lie in the rows of an event, by its table map alone. */
#ifndef CDCLAKE_MYSQL_ROW_IMAGE_H
#define CDCLAKE_MYSQL_ROW_IMAGE_H

#include "mysql/cells.h"
#include "mysql/column_type.h"
#include "mysql/row_event.h"

/* A column as a table map describes it. */
struct logged_column {
    uint8_t wire;    /* An ENUM or SET has its own code here, though it is logged as a STRING. */
    uint8_t scale;   /* Of a DECIMAL. */
    uint16_t length; /* A string's bytes, a DECIMAL's digits, bits, or digits of a second. */
    struct cell_layout layout;
};

/* Starts as {0}. */
struct logged_table {
    struct logged_column *columns;
    size_t count;
    size_t json_count;
};

/* The columns that one side of an event holds. Starts as {0}. */
struct row_image {
    struct buf bitmap;
    struct cell_layout *layouts;
    size_t count;
};

/* Replaces what `table` held. */
MUST_CHECK bool logged_table_read(struct logged_table *table, const struct table_map *map,
                                  struct error *err);
void logged_table_free(struct logged_table *table);

/* The bitmap has a bit for each column of the table, or is empty for a side that an event lacks. */
void row_image_set(struct row_image *image, const struct logged_table *table, struct span bitmap);
void row_image_free(struct row_image *image);
/* The place of a column among the image's cells, or image->count if it has none. */
size_t row_image_find(const struct row_image *image, size_t column);

/* Steps over what a PARTIAL_UPDATE_ROWS event puts before each after image. Gives NULL if it is
 * cut short, and sets *has_diffs if a JSON value in the image is only a list of changes. */
const uint8_t *row_image_skip_options(const uint8_t *at, const uint8_t *end,
                                      const struct logged_table *table, bool *has_diffs);

static inline bool row_image_refuse(struct error *err)
{
    return error_set(err, ERROR_TABLE, "a row event does not fit its table map");
}

/* Cuts the next row of an event, and gives its end, or NULL if it is damaged. */
static ALWAYS_INLINE const uint8_t *
row_image_cut_row(const uint8_t *at, const struct rows_event *event,
                  const struct logged_table *table, const struct row_image images[2],
                  struct span *before, struct span *after, bool *has_diffs)
{
    const uint8_t *start = at;
    const uint8_t *end = event->rows.data + event->rows.len;

    if (event->kind != ROWS_INSERT)
        at = cells_cut(at, end, images[0].layouts, images[0].count, 0, before);
    if (at && event->partial_json)
        at = row_image_skip_options(at, end, table, has_diffs);
    if (at && event->kind != ROWS_DELETE)
        at = cells_cut(at, end, images[1].layouts, images[1].count, 0, after);
    return at == start ? NULL : at;
}

#endif
