#include "mysql/row_image.h"

#include "base/alloc.h"
#include "mysql/decimal.h"

#define OPTION_PARTIAL_JSON 1

/* The sizes of the types that have no metadata. */
static const uint8_t plain_sizes[] = {
    [WIRE_TINY] = 1, [WIRE_SHORT] = 2, [WIRE_INT24] = 3, [WIRE_LONG] = 4,     [WIRE_LONGLONG] = 8,
    [WIRE_YEAR] = 1, [WIRE_DATE] = 3,  [WIRE_TIME] = 3,  [WIRE_DATETIME] = 8, [WIRE_TIMESTAMP] = 4};

static bool read_variable(struct logged_column *column, uint64_t length)
{
    column->length = (uint16_t)length;
    column->layout.prefix = length > UINT8_MAX ? 2 : 1;
    return true;
}

/* The first byte is the real type, with two of its bits borrowed, inverted, for a long length. */
static bool read_string(struct logged_column *column, struct cursor *metadata)
{
    uint64_t first = cursor_le(metadata, 1);
    uint64_t length = cursor_le(metadata, 1) | (~first & 0x30) << 4;

    column->wire = (uint8_t)(first | 0x30);
    if (column->wire == WIRE_STRING)
        return read_variable(column, length);
    column->layout.size = (uint8_t)length;
    return (column->wire == WIRE_ENUM || column->wire == WIRE_SET) && length >= 1 && length <= 8;
}

static bool read_decimal(struct logged_column *column, struct cursor *metadata)
{
    struct decimal_layout layout;

    column->length = (uint16_t)cursor_le(metadata, 1);
    column->scale = (uint8_t)cursor_le(metadata, 1);

    bool ok = decimal_layout_init(&layout, column->length, column->scale);

    column->layout.size = layout.size;
    return ok;
}

static bool read_fractional(struct logged_column *column, struct cursor *metadata, unsigned whole)
{
    column->length = (uint16_t)cursor_le(metadata, 1);
    column->layout.size = (uint8_t)(whole + (column->length + 1) / 2);
    return column->length <= MAX_FRACTION_DIGITS;
}

static bool read_column(struct logged_column *column, struct cursor *metadata)
{
    switch (column->wire) {
    case WIRE_FLOAT:
    case WIRE_DOUBLE:
        column->layout.size = column->wire == WIRE_FLOAT ? 4 : 8;
        return cursor_le(metadata, 1) == column->layout.size;
    case WIRE_DECIMAL:
        return read_decimal(column, metadata);
    case WIRE_BIT:
        column->length = (uint16_t)cursor_le(metadata, 1);
        column->length += 8 * cursor_le(metadata, 1);
        column->layout.size = (uint8_t)((column->length + 7) / 8);
        return column->length >= 1 && column->length <= 64;
    case WIRE_TIME2:
        return read_fractional(column, metadata, 3);
    case WIRE_TIMESTAMP2:
        return read_fractional(column, metadata, 4);
    case WIRE_DATETIME2:
        return read_fractional(column, metadata, 5);
    case WIRE_STRING:
        return read_string(column, metadata);
    case WIRE_VARCHAR:
    case WIRE_VARCHAR_COMPRESSED:
        return read_variable(column, cursor_le(metadata, 2));
    case WIRE_BLOB:
    case WIRE_BLOB_COMPRESSED:
    case WIRE_JSON:
    case WIRE_GEOMETRY:
    case WIRE_VECTOR:
        column->layout.prefix = (uint8_t)cursor_le(metadata, 1);
        return column->layout.prefix >= 1 && column->layout.prefix <= 4;
    default:
        column->layout.size = column->wire < sizeof plain_sizes ? plain_sizes[column->wire] : 0;
        return column->layout.size > 0;
    }
}

bool logged_table_read(struct logged_table *table, const struct table_map *map, struct error *err)
{
    struct cursor metadata = cursor_of(map->metadata);

    logged_table_free(table);
    table->count = map->types.len;
    table->columns = xcalloc(table->count, sizeof *table->columns);
    for (size_t i = 0; i < table->count; i++) {
        table->columns[i].wire = map->types.data[i];
        table->json_count += map->types.data[i] == WIRE_JSON;
        if (!read_column(&table->columns[i], &metadata) || metadata.overrun)
            return error_set(err, ERROR_TABLE,
                             "the binlog gives column %zu a type (code %u) that cannot be read",
                             i + 1, map->types.data[i]);
    }
    return true;
}

void logged_table_free(struct logged_table *table)
{
    free(table->columns);
    *table = (struct logged_table){0};
}

void row_image_set(struct row_image *image, const struct logged_table *table, struct span bitmap)
{
    image->bitmap.len = 0;
    buf_append(&image->bitmap, bitmap.data, bitmap.len);
    free(image->layouts);
    image->layouts = xcalloc(table->count, sizeof *image->layouts);
    image->count = 0;
    for (size_t i = 0; bitmap.len > 0 && i < table->count; i++) {
        if (bit_is_set(bitmap.data, i))
            image->layouts[image->count++] = table->columns[i].layout;
    }
}

void row_image_free(struct row_image *image)
{
    buf_free(&image->bitmap);
    free(image->layouts);
    *image = (struct row_image){0};
}

size_t row_image_find(const struct row_image *image, size_t column)
{
    const uint8_t *bitmap = image->bitmap.data;
    size_t place = 0;

    if (column / 8 >= image->bitmap.len || !bit_is_set(bitmap, column))
        return image->count;
    for (size_t i = 0; i < column / 8; i++)
        place += (size_t)__builtin_popcount(bitmap[i]);
    place += (size_t)__builtin_popcount(bitmap[column / 8] & ((1U << column % 8) - 1));
    return MIN(place, image->count); /* The bits after the last column may be set. */
}

const uint8_t *row_image_skip_options(const uint8_t *at, const uint8_t *end,
                                      const struct logged_table *table, bool *has_diffs)
{
    struct cursor cursor = {.at = at, .left = (size_t)(end - at)};
    uint64_t options = cursor_packed(&cursor);
    struct span partial =
        cursor_take(&cursor, options & OPTION_PARTIAL_JSON ? (table->json_count + 7) / 8 : 0);

    for (size_t i = 0; partial.len > 0 && i < table->json_count; i++)
        *has_diffs |= bit_is_set(partial.data, i);
    return cursor.overrun || options > OPTION_PARTIAL_JSON ? NULL : cursor.at;
}
