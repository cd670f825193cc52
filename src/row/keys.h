/* row/keys.h - the keys of rows as byte strings.
 *
 * Two keys of a schema compare with span_compare as their rows do in the lake's order: column by
 * column, NULL first, text by its bytes. Equal bytes mean equal values.
 */
#ifndef CDCLAKE_ROW_KEYS_H
#define CDCLAKE_ROW_KEYS_H

#include "base/bytes.h"
#include "row/batch.h"

/* This many bytes can be read from the start or the end of any key, so one load takes a prefix. */
#define KEY_WORD 8

struct keys {
    const struct schema *schema; /* Borrowed; its key names the fields. */
    size_t width;                /* Of every key, or 0 if it varies. */
    size_t count;
    struct buf bytes;
    struct buf offsets; /* If the width varies: count + 1 of uint32_t. */
};

/* The keys from `lower` on whose first upper.len bytes are not above `upper`. {0} holds all. */
struct key_range {
    struct buf lower;
    struct buf upper;
};

void keys_init(struct keys *keys, const struct schema *schema);
/* Accepts zeroed keys. */
void keys_free(struct keys *keys);
void keys_clear(struct keys *keys);
/* The memory that the keys fill. */
size_t keys_bytes(const struct keys *keys);

/* Appends the keys of rows [first, first + count). The batch holds the fields under their ids. */
void keys_encode(struct keys *keys, const struct batch *batch, size_t first, size_t count);
void keys_add(struct keys *keys, struct span key);
/* Appends keys [first, first + count) of `from`. */
void keys_append(struct keys *to, const struct keys *from, size_t first, size_t count);
/* Initialises `keys`, with no schema, so that they sort as these numbers do. */
void keys_of_numbers(struct keys *keys, const uint32_t *numbers, size_t count);
/* Appends the listed keys of `from`. */
void keys_gather(struct keys *to, const struct keys *from, const uint32_t *numbers, size_t count);
/* Initialises `to` as a copy with no room to spare. */
void keys_copy(struct keys *to, const struct keys *from);

static inline struct span keys_at(const struct keys *keys, size_t i)
{
    const uint32_t *offsets = (const uint32_t *)keys->offsets.data;

    if (keys->width > 0)
        return (struct span){keys->bytes.data + i * keys->width, keys->width};
    return (struct span){keys->bytes.data + offsets[i], offsets[i + 1] - offsets[i]};
}

/* Whether each key fits in an integer. */
static inline bool keys_are_narrow(const struct keys *keys)
{
    return keys->width > 0 && keys->width <= KEY_WORD;
}

/* A narrow key as an integer of the same order. */
static inline uint64_t keys_word(const struct keys *keys, size_t i)
{
    return load_be(keys->bytes.data + i * keys->width, KEY_WORD) >> (64 - 8 * keys->width);
}

/* Sets the range from bounds on the first key field, laid out as a batch holds a value. Either may
 * be NULL, and text may have been cut short and rounded outward. */
void key_range_set(struct key_range *range, const struct schema *schema, const struct buf *lower,
                   const struct buf *upper);
/* Widens `range` to hold the keys of `other` too. */
void key_range_extend(struct key_range *range, const struct key_range *other);
void key_range_copy(struct key_range *to, const struct key_range *from);
void key_range_free(struct key_range *range);

static inline bool key_range_ends_before(const struct key_range *range, struct span key)
{
    key.len = MIN(key.len, range->upper.len);
    return span_compare(buf_span(&range->upper), key) < 0;
}

static inline bool key_range_holds(const struct key_range *range, struct span key)
{
    return span_compare(key, buf_span(&range->lower)) >= 0 && !key_range_ends_before(range, key);
}

static inline bool key_ranges_overlap(const struct key_range *a, const struct key_range *b)
{
    return !key_range_ends_before(a, buf_span(&b->lower)) &&
           !key_range_ends_before(b, buf_span(&a->lower));
}

#endif
