#include "mysql/cells.h"

const uint8_t *cells_read_length(const uint8_t *at, const uint8_t *end, unsigned prefix,
                                 uint64_t *len)
{
    struct cursor cursor = {.at = at, .left = (size_t)(end - at)};

    *len = prefix == PREFIX_PACKED ? cursor_packed(&cursor) : cursor_le(&cursor, prefix);
    return cursor.overrun ? NULL : cursor.at;
}
