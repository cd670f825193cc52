#include "row/digest.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/calendar.h"

#define BLOCK_ROWS 1024
#define GOLDEN UINT64_C(0x9e3779b97f4a7c15)

/* Keeps apart values that have the same bits. A number's tag is TAG_NUMBER plus its scale. */
enum tag {
    TAG_NULL = 1,
    TAG_REAL,
    TAG_MOMENT,
    TAG_BYTES,
    TAG_HIGH_HALF,
    TAG_NUMBER,
};

/* One to one in both the hash and the word, so no change to a single word goes unseen. */
static ALWAYS_INLINE uint64_t absorb(uint64_t hash, unsigned tag, uint64_t word)
{
    hash = (hash + tag * GOLDEN) ^ word;
    hash = (hash ^ hash >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    hash = (hash ^ hash >> 27) * UINT64_C(0x94d049bb133111eb);
    return hash ^ hash >> 31;
}

static ALWAYS_INLINE uint64_t absorb_number(uint64_t hash, int64_t unscaled, unsigned scale)
{
    for (; scale > 0 && unscaled % 10 == 0; scale--)
        unscaled /= 10;
    return absorb(hash, TAG_NUMBER + scale, (uint64_t)unscaled);
}

static ALWAYS_INLINE uint64_t absorb_wide_number(uint64_t hash, int128 unscaled, unsigned scale)
{
    for (; unscaled != (int64_t)unscaled; unscaled /= 10, scale--) {
        if (scale == 0 || unscaled % 10 != 0)
            return absorb(absorb(hash, TAG_HIGH_HALF, (uint64_t)((uint128)unscaled >> 64)),
                          TAG_NUMBER + scale, (uint64_t)unscaled);
    }
    return absorb_number(hash, (int64_t)unscaled, scale);
}

static ALWAYS_INLINE uint64_t absorb_real(uint64_t hash, double value)
{
    uint64_t bits;

    memcpy(&bits, &value, sizeof bits);
    return absorb(hash, TAG_REAL, bits);
}

static ALWAYS_INLINE uint64_t absorb_value(uint64_t hash, const struct column *column, size_t row,
                                           enum type_id id, unsigned scale)
{
    const void *values = column->values;

    switch (id) {
    case TYPE_BOOLEAN:
        return absorb_number(hash, ((const uint8_t *)values)[row], 0);
    case TYPE_INT:
        return absorb_number(hash, ((const int32_t *)values)[row], 0);
    case TYPE_LONG:
        return absorb_number(hash, ((const int64_t *)values)[row], scale);
    case TYPE_DECIMAL:
        return absorb_wide_number(hash, ((const int128 *)values)[row], scale);
    case TYPE_FLOAT:
        return absorb_real(hash, ((const float *)values)[row]);
    case TYPE_DOUBLE:
        return absorb_real(hash, ((const double *)values)[row]);
    case TYPE_DATE:
        return absorb(hash, TAG_MOMENT,
                      (uint64_t)((const int32_t *)values)[row] * (uint64_t)MICROS_PER_DAY);
    case TYPE_TIMESTAMP:
    case TYPE_TIMESTAMPTZ:
        return absorb(hash, TAG_MOMENT, ((const uint64_t *)values)[row]);
    case TYPE_STRING:
    case TYPE_BINARY:
        break;
    }

    struct span bytes = column_span(column, row);

    return absorb(hash, TAG_BYTES, XXH3_64bits(bytes.data, bytes.len));
}

/* Some rows of one column. */
struct block {
    const struct column *column;
    size_t first;
    size_t count;
    uint64_t *hashes;
};

static ALWAYS_INLINE void absorb_block(struct block block, enum type_id id, unsigned scale)
{
    for (size_t i = 0; i < block.count; i++) {
        size_t row = block.first + i;

        block.hashes[i] = column_is_null(block.column, row)
                              ? absorb(block.hashes[i], TAG_NULL, 0)
                              : absorb_value(block.hashes[i], block.column, row, id, scale);
    }
}

/* A constant type leaves each loop with no dispatch. */
static void absorb_column(struct block block, struct type type)
{
    if (block.column->width == 0)
        absorb_block(block, TYPE_BINARY, 0);
    else if (type.id == TYPE_INT)
        absorb_block(block, TYPE_INT, 0);
    else if (type.id == TYPE_LONG)
        absorb_block(block, TYPE_LONG, 0);
    else if (type.id == TYPE_DECIMAL && block.column->width == sizeof(int64_t))
        absorb_block(block, TYPE_LONG, type.scale);
    else if (type.id == TYPE_DECIMAL)
        absorb_block(block, TYPE_DECIMAL, type.scale);
    else if (type.id == TYPE_BOOLEAN)
        absorb_block(block, TYPE_BOOLEAN, 0);
    else if (type.id == TYPE_FLOAT)
        absorb_block(block, TYPE_FLOAT, 0);
    else if (type.id == TYPE_DOUBLE)
        absorb_block(block, TYPE_DOUBLE, 0);
    else if (type.id == TYPE_DATE)
        absorb_block(block, TYPE_DATE, 0);
    else
        absorb_block(block, TYPE_TIMESTAMP, 0);
}

/* Gives the number of rows, from `first` on, that it hashed. */
static size_t digest_block(const struct batch *batch, const size_t *fields, size_t field_count,
                           size_t first, uint64_t *hashes)
{
    size_t count = MIN(batch->count - first, BLOCK_ROWS);

    for (size_t i = 0; i < count; i++)
        hashes[i] = GOLDEN;
    for (size_t i = 0; i < field_count; i++)
        absorb_column((struct block){&batch->columns[fields[i]], first, count, hashes},
                      batch->schema->fields[fields[i]].type);
    return count;
}

void digest_rows(const struct batch *batch, const size_t *fields, size_t field_count,
                 uint64_t *hashes)
{
    for (size_t first = 0; first < batch->count;)
        first += digest_block(batch, fields, field_count, first, hashes + first);
}

uint64_t digest_sum(const struct batch *batch, const size_t *fields, size_t field_count)
{
    uint64_t hashes[BLOCK_ROWS];
    uint64_t sum = 0;

    for (size_t first = 0; first < batch->count; first += BLOCK_ROWS) {
        size_t count = digest_block(batch, fields, field_count, first, hashes);

        for (size_t i = 0; i < count; i++)
            sum += hashes[i];
    }
    return sum;
}
