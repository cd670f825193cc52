#include "mysql/row_event.h"

#include "base/alloc.h"
#include "mysql/event.h"
#include "mysql/inflate.h"
#include "mysql/row_image.h"

#define FLAG_NO_FOREIGN_KEY_CHECKS 2

struct event_form {
    bool has_rows;
    enum rows_kind kind;
    bool has_extra_data;
    bool compressed;
    bool partial_json;
};

/* The rows of an event, read with no definition. */
struct walk {
    struct logged_table table;
    struct row_image images[2];
    struct span *cells[2];
    bool has_diffs;
};

static struct event_form form_of(uint8_t type)
{
    /* Each is the first of three: insert, update, delete. */
    enum {
        ROWS_V1 = 23,
        ROWS_V2 = 30,
        COMPRESSED_V1 = 166,
        COMPRESSED_V2 = 169
    };
    enum {
        PARTIAL_UPDATE = 39
    };
    static const uint8_t firsts[] = {ROWS_V1, ROWS_V2, COMPRESSED_V1, COMPRESSED_V2};

    for (size_t i = 0; i < COUNT_OF(firsts); i++) {
        if (type >= firsts[i] && type <= firsts[i] + ROWS_DELETE)
            return (struct event_form){.has_rows = true,
                                       .kind = (enum rows_kind)(type - firsts[i]),
                                       .has_extra_data =
                                           firsts[i] == ROWS_V2 || firsts[i] == COMPRESSED_V2,
                                       .compressed = firsts[i] >= COMPRESSED_V1};
    }
    return (struct event_form){.has_rows = type == PARTIAL_UPDATE,
                               .kind = ROWS_UPDATE,
                               .has_extra_data = true,
                               .partial_json = true};
}

static const char *take_name(struct cursor *cursor)
{
    struct span name = cursor_take(cursor, cursor_packed(cursor));

    cursor->overrun |= cursor_le(cursor, 1) != '\0';
    return (const char *)name.data;
}

bool table_map_parse(struct span body, struct table_map *map, struct error *err)
{
    struct cursor cursor = cursor_of(body);

    map->table_id = cursor_le(&cursor, TABLE_ID_BYTES);
    cursor_take(&cursor, 2); /* Flags. */
    map->database = take_name(&cursor);
    map->table = take_name(&cursor);
    map->types = cursor_take(&cursor, cursor_packed(&cursor));
    map->metadata = cursor_take(&cursor, cursor_packed(&cursor));
    cursor_take(&cursor, (map->types.len + 7) / 8); /* Which columns may be NULL. */
    map->optional_metadata = cursor_rest(&cursor);
    if (cursor.overrun || map->types.len == 0 || map->types.len > MAX_COLUMNS)
        return error_set(err, ERROR_FAILED, "the binlog holds a damaged table map");
    return true;
}

bool rows_event_is_type(uint8_t event_type)
{
    return form_of(event_type).has_rows;
}

bool rows_event_parse(uint8_t event_type, struct span body, struct buf *scratch,
                      struct rows_event *event, struct error *err)
{
    struct event_form form = form_of(event_type);
    struct cursor cursor = cursor_of(body);

    *event = (struct rows_event){.kind = form.kind, .partial_json = form.partial_json};
    event->table_id = cursor_le(&cursor, TABLE_ID_BYTES);
    event->foreign_key_checks = !(cursor_le(&cursor, 2) & FLAG_NO_FOREIGN_KEY_CHECKS);
    if (form.has_extra_data)
        cursor_take(&cursor, cursor_le(&cursor, 2) - 2); /* Its length counts itself. */
    event->column_count = cursor_packed(&cursor);
    if (form.kind != ROWS_INSERT)
        event->before_columns = cursor_take(&cursor, (event->column_count + 7) / 8);
    if (form.kind != ROWS_DELETE)
        event->after_columns = cursor_take(&cursor, (event->column_count + 7) / 8);
    event->rows = cursor_rest(&cursor);
    if (!form.has_rows || cursor.overrun || event->column_count > MAX_COLUMNS)
        return error_set(err, ERROR_FAILED, "the binlog holds a damaged row event");
    if (!form.compressed)
        return true;
    scratch->len = 0;
    if (!inflate_append(event->rows, scratch))
        return error_set(err, ERROR_FAILED, "the binlog holds a damaged compressed row event");
    event->rows = buf_span(scratch);
    return true;
}

static bool walk_begin(struct walk *walk, const struct table_map *map,
                       const struct rows_event *event, struct error *err)
{
    *walk = (struct walk){0};
    if (!logged_table_read(&walk->table, map, err))
        return false;
    if (event->column_count != walk->table.count)
        return row_image_refuse(err);
    for (size_t i = 0; i < 2; i++) {
        row_image_set(&walk->images[i], &walk->table,
                      i == 0 ? event->before_columns : event->after_columns);
        walk->cells[i] = xcalloc(walk->table.count, sizeof *walk->cells[i]);
    }
    return true;
}

/* Moves the event past its first row. */
static bool walk_row(struct walk *walk, struct rows_event *event)
{
    const uint8_t *next = row_image_cut_row(event->rows.data, event, &walk->table, walk->images,
                                            walk->cells[0], walk->cells[1], &walk->has_diffs);

    if (next)
        event->rows = (struct span){next, event->rows.len - (size_t)(next - event->rows.data)};
    return next != NULL;
}

static void walk_free(struct walk *walk)
{
    logged_table_free(&walk->table);
    for (size_t i = 0; i < 2; i++) {
        row_image_free(&walk->images[i]);
        free(walk->cells[i]);
    }
}

static bool any_row_changes(struct walk *walk, struct rows_event event, size_t column)
{
    size_t before = row_image_find(&walk->images[0], column);
    size_t after = row_image_find(&walk->images[1], column);

    /* An after image leaves out only what was not written. */
    if (after == walk->images[1].count)
        return column >= walk->table.count;
    if (before == walk->images[0].count)
        return true;
    while (event.rows.len > 0) {
        if (!walk_row(walk, &event))
            return true;

        struct span old = walk->cells[0][before], new = walk->cells[1][after];

        if (old.data && new.data ? !span_equal(old, new) : old.data != new.data)
            return true;
    }
    return false;
}

bool rows_event_changes_column(const struct table_map *map, const struct rows_event *event,
                               size_t column)
{
    struct walk walk;
    struct error ignored;
    bool changes = !walk_begin(&walk, map, event, &ignored) || event->kind != ROWS_UPDATE ||
                   any_row_changes(&walk, *event, column);

    walk_free(&walk);
    return changes;
}
