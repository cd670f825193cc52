#include "lake/paimon/row_hash.h"

#include "base/murmur3.h"
#include "lake/paimon/row_layout.h"

#define HASH_SEED 42
#define HASH_CHUNK 256

/* The rows are never built: their hashes advance together, a column at a time. */
struct hashing {
    size_t first;
    size_t count;
    uint32_t hashes[HASH_CHUNK];
    uint32_t row_ends[HASH_CHUNK];
};

static ALWAYS_INLINE uint32_t mix_word(uint32_t hash, uint64_t word)
{
    return murmur3_mix(murmur3_mix(hash, (uint32_t)word), (uint32_t)(word >> 32));
}

static void hash_header(const struct schema *fields, const struct batch *batch,
                        struct hashing *hashing)
{
    size_t index = 0;

    for (size_t word = 0; word < header_bytes(fields->field_count) / WORD; word++) {
        uint64_t bits[HASH_CHUNK] = {0};

        for (; index < fields->field_count && (index + KIND_BITS) / 64 == word; index++) {
            const uint8_t *nulls = column_for(batch, &fields->fields[index])->nulls;

            for (size_t i = 0; nulls && i < hashing->count; i++)
                bits[i] |= (uint64_t)nulls[hashing->first + i] << (index + KIND_BITS) % 64;
        }
        for (size_t i = 0; i < hashing->count; i++)
            hashing->hashes[i] = mix_word(hashing->hashes[i], bits[i]);
    }
}

static ALWAYS_INLINE void hash_slots_as(enum layout layout, struct column column,
                                        struct hashing *hashing)
{
    /* A null number is held as zero, which is also its slot. */
    if (layout <= LAYOUT_MILLIS)
        column.nulls = NULL;
    for (size_t i = 0; i < hashing->count; i++) {
        struct paimon_value value = paimon_value_at(&column, hashing->first + i);

        hashing->hashes[i] =
            mix_word(hashing->hashes[i], slot_of(layout, value, &hashing->row_ends[i]));
    }
}

static void hash_slots(enum layout layout, const struct column *column, struct hashing *hashing)
{
    if (layout == LAYOUT_8)
        hash_slots_as(LAYOUT_8, *column, hashing);
    else if (layout == LAYOUT_4)
        hash_slots_as(LAYOUT_4, *column, hashing);
    else if (layout == LAYOUT_BYTES)
        hash_slots_as(LAYOUT_BYTES, *column, hashing);
    else
        hash_slots_as(layout, *column, hashing);
}

static ALWAYS_INLINE void hash_tails_as(enum layout layout, struct column column,
                                        struct hashing *hashing)
{
    for (size_t i = 0; i < hashing->count; i++) {
        uint8_t scratch[sizeof(int128)];
        struct span tail = tail_of(layout, paimon_value_at(&column, hashing->first + i), scratch);
        uint32_t hash = hashing->hashes[i];
        size_t at = 0;

        for (; at + WORD <= tail.len; at += WORD)
            hash = mix_word(hash, load_le(tail.data + at, WORD));
        if (at < tail.len)
            hash = mix_word(hash, load_short(tail.data + at, tail.len - at));
        hashing->hashes[i] = hash;
    }
}

static void hash_chunk(const struct schema *fields, const struct batch *batch,
                       struct hashing *hashing)
{
    for (size_t i = 0; i < hashing->count; i++) {
        hashing->hashes[i] = HASH_SEED;
        hashing->row_ends[i] = (uint32_t)fixed_bytes(fields->field_count);
    }
    hash_header(fields, batch, hashing);
    for (size_t i = 0; i < fields->field_count; i++)
        hash_slots(layout_of(&fields->fields[i]), column_for(batch, &fields->fields[i]), hashing);
    for (size_t i = 0; i < fields->field_count; i++) {
        enum layout layout = layout_of(&fields->fields[i]);
        const struct column *column = column_for(batch, &fields->fields[i]);

        if (layout == LAYOUT_BYTES)
            hash_tails_as(LAYOUT_BYTES, *column, hashing);
        else if (layout > LAYOUT_MILLIS)
            hash_tails_as(layout, *column, hashing);
    }
}

void paimon_hash_rows(const struct schema *fields, const struct batch *batch, size_t first,
                      size_t count, int32_t *hashes)
{
    struct hashing hashing;

    for (size_t done = 0; done < count; done += hashing.count) {
        hashing.first = first + done;
        hashing.count = MIN(count - done, HASH_CHUNK);
        hash_chunk(fields, batch, &hashing);
        for (size_t i = 0; i < hashing.count; i++)
            hashes[done + i] = (int32_t)murmur3_finish(hashing.hashes[i], hashing.row_ends[i]);
    }
}
