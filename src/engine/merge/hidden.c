#include "engine/merge/hidden.h"

#include "base/alloc.h"
#include "base/units.h"
#include "engine/merge/union.h"
#include "engine/stored/stored_schema.h"

/* Before each value, in the byte order that the values have. */
#define NULL_LENGTH UINT32_MAX

enum {
    ROW_LABEL,
    ROW_SINCE,
    ROW_BYTES
};

static bool is_damaged(struct error *err)
{
    return error_set(err, ERROR_TABLE,
                     "the hidden rows of its merged lake table are damaged; move that table away "
                     "to load it afresh");
}

char *hidden_describe(struct collisions collisions)
{
    struct buf text = {0};

    if (collisions.hidden_rows + collisions.lost_rows == 0)
        return NULL;
    buf_append_text(&text, "another shard has the same key as ");
    units_append_things(&text, collisions.hidden_rows + collisions.lost_rows, "row");
    buf_append_text(&text,
                    " of it, and the merged table shows only the later write; delete one row "
                    "of each pair at the source");
    if (collisions.lost_rows > 0)
        buf_append_text(&text,
                        " and then `cdclake resync` this shard, as they were too many to keep");
    buf_append_text(&text, ", or add the shard's name to the key and move the lake table away");
    return buf_take_text(&text);
}

void hidden_encode_row(struct buf *out, const struct batch *rows, size_t row)
{
    out->len = 0;
    for (size_t i = 0; i < rows->schema->field_count; i++) {
        const struct column *column = &rows->columns[i];
        struct span value =
            column->width > 0
                ? (struct span){(uint8_t *)column->values + row * column->width, column->width}
                : column_span(column, row);
        uint32_t len = column_is_null(column, row) ? NULL_LENGTH : (uint32_t)value.len;

        buf_append(out, &len, sizeof len);
        if (len != NULL_LENGTH && len > 0)
            buf_append(out, value.data, len);
    }
}

static bool decode_value(struct span *bytes, struct column *column, size_t row)
{
    uint32_t len;

    if (bytes->len < sizeof len)
        return false;
    memcpy(&len, bytes->data, sizeof len);

    bool is_null = len == NULL_LENGTH;
    struct span value = {bytes->data + sizeof len, is_null ? 0 : len};

    if (value.len > bytes->len - sizeof len ||
        (is_null ? !column->nulls : column->width > 0 && len != column->width))
        return false;
    if (column->nulls)
        column->nulls[row] = is_null;
    if (column->width > 0) {
        uint8_t *slot = memset((uint8_t *)column->values + row * column->width, 0, column->width);

        memcpy(slot, value.data, value.len);
    } else {
        if (value.len > 0)
            buf_append(&column->bytes, value.data, value.len);
        column_end_value(column, row);
    }
    *bytes = (struct span){value.data + value.len, bytes->len - sizeof len - value.len};
    return true;
}

bool hidden_decode_row(struct span bytes, struct batch *rows, struct error *err)
{
    batch_reserve(rows, 1);
    for (size_t i = 0; i < rows->schema->field_count; i++) {
        if (!decode_value(&bytes, &rows->columns[i], rows->count))
            return is_damaged(err);
    }
    rows->count++;
    return true;
}

static json_int_t number_at(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

static void add_to(json_t *object, const char *key, json_int_t more)
{
    json_object_set_new(object, key, json_integer(number_at(object, key) + more));
}

json_t *hidden_new(const struct schema *schema, const json_t *before)
{
    const json_t *lost = json_object_get(before, "lost");

    return json_pack("{s:o, s:[], s:{}, s:{}, s:o, s:I}", "schema", stored_schema_to_json(schema),
                     "rows", "counts", "since", "lost", lost ? json_deep_copy(lost) : json_object(),
                     "total", number_at(before, "total"));
}

void hidden_add(json_t *hidden, const char *label, int64_t since_ms, struct span row)
{
    json_t *since = json_object_get(hidden, "since");
    struct buf hex = {0};

    buf_append_hex(&hex, row);
    json_array_append_new(json_object_get(hidden, "rows"),
                          json_pack("[s, I, s]", label, (json_int_t)since_ms, buf_text(&hex)));
    buf_free(&hex);
    add_to(json_object_get(hidden, "counts"), label, 1);
    if (!json_object_get(since, label) || since_ms < number_at(since, label))
        json_object_set_new(since, label, json_integer(since_ms));
}

void hidden_add_lost(json_t *hidden, const char *label)
{
    add_to(json_object_get(hidden, "lost"), label, 1);
}

void hidden_clear_lost(json_t *hidden, const char *label)
{
    json_object_del(json_object_get(hidden, "lost"), label);
}

void hidden_count_collisions(json_t *hidden, uint64_t count)
{
    add_to(hidden, "total", (json_int_t)count);
}

struct collisions hidden_collisions(const json_t *hidden, const char *label)
{
    return (struct collisions){
        .hidden_rows = (uint64_t)number_at(json_object_get(hidden, "counts"), label),
        .since_ms = number_at(json_object_get(hidden, "since"), label),
        .lost_rows = (uint64_t)number_at(json_object_get(hidden, "lost"), label),
        .total = (uint64_t)number_at(hidden, "total")};
}

static bool read_row(const json_t *row, const char *label, struct batch *rows, struct error *err)
{
    const char *holder = json_string_value(json_array_get(row, ROW_LABEL));
    const char *hex = json_string_value(json_array_get(row, ROW_BYTES));
    struct buf bytes = {0};

    if (!holder || !hex)
        return is_damaged(err);
    if (label && strcmp(holder, label) != 0)
        return true;
    buf_append_from_hex(&bytes, hex);

    bool ok = hidden_decode_row(buf_span(&bytes), rows, err);

    buf_free(&bytes);
    return ok;
}

bool hidden_read(const json_t *hidden, const char *label, struct batch *rows, struct error *err)
{
    const json_t *list = json_object_get(hidden, "rows");
    struct schema schema = {0};
    struct batch stored;

    if (json_array_size(list) == 0)
        return true;

    bool ok =
        stored_schema_from_json(json_object_get(hidden, "schema"), &schema) || is_damaged(err);

    batch_init(&stored, &schema);
    for (size_t i = 0; ok && i < json_array_size(list); i++)
        ok = read_row(json_array_get(list, i), label, &stored, err);
    ok = ok && union_append_rows(rows, &stored, NULL, err);
    batch_free(&stored);
    schema_free(&schema);
    return ok;
}

int64_t hidden_since_ms(const json_t *hidden, size_t row)
{
    return json_integer_value(
        json_array_get(json_array_get(json_object_get(hidden, "rows"), row), ROW_SINCE));
}
