#include "format/parquet/dictionary.h"

#include <xxhash.h>

#include "base/alloc.h"

#define SAMPLES 1024
#define MIN_SAMPLES 128
#define SAMPLE_SLOT_BITS 12
#define FIRST_SLOT_BITS 10
#define PROBES_PER_VALUE 8
#define INLINE_BYTES 16

/* A value of up to INLINE_BYTES itself, or the hash of a longer one. */
struct key {
    uint64_t words[2];
    uint64_t len;
};

static ALWAYS_INLINE struct key key_of(struct span value, const uint8_t *end)
{
    if (value.len > INLINE_BYTES)
        return (struct key){{XXH3_64bits(value.data, value.len), 0}, value.len};
    return (struct key){{load_padded(value, 0, end), load_padded(value, 8, end)}, value.len};
}

static ALWAYS_INLINE uint64_t key_hash(struct key key)
{
    uint64_t hash = (key.words[0] + key.len) * 0x9e3779b97f4a7c15;

    return (hash ^ hash >> 32 ^ key.words[1]) * 0xd1342543de82ef95;
}

static ALWAYS_INLINE bool key_equal(struct key a, struct key b)
{
    return ((a.words[0] ^ b.words[0]) | (a.words[1] ^ b.words[1]) | (a.len ^ b.len)) == 0;
}

/* Chao's estimator: the values that a sample holds once and twice tell how many it missed. */
struct variety variety_estimate(struct values values)
{
    uint64_t hashes[1 << SAMPLE_SLOT_BITS];
    uint16_t counts[1 << SAMPLE_SLOT_BITS] = {0};
    size_t seen_times[4] = {0}; /* Values seen at least that often. */
    size_t samples = MIN(values.count, MIN(MAX(values.count / 8, MIN_SAMPLES), SAMPLES));
    size_t stride = values.count / samples;
    size_t changes = 0;

    for (size_t i = 0; i < samples; i++) {
        /* An even stride could fall in step with a cycle in the values. */
        size_t at = i * values.count / samples + (i * i * 0x9e3779b97f4a7c15 >> 32) % stride;
        struct span value = values_bytes(values, at, 1);
        uint64_t hash = key_hash(key_of(value, values_end(values)));
        size_t slot = hash >> (64 - SAMPLE_SLOT_BITS);

        while (counts[slot] > 0 && hashes[slot] != hash)
            slot = (slot + 1) % COUNT_OF(counts);
        hashes[slot] = hash;
        if (++counts[slot] < COUNT_OF(seen_times))
            seen_times[counts[slot]]++;
        changes += at == 0 || !span_equal(value, values_bytes(values, at - 1, 1));
    }

    size_t once = seen_times[1] - seen_times[2];
    size_t twice = seen_times[2] - seen_times[3];
    size_t missed = MIN(once * once / (2 * twice + 1), once * (values.count - samples) / samples);
    size_t runs = MAX(changes * values.count / samples, seen_times[1]);

    /* Without a single repeat, the sample gives no reason to expect any. */
    return (struct variety){once == samples ? runs : MIN(seen_times[1] + missed, runs), runs};
}

static struct key *entry_keys(const struct dictionary *dictionary)
{
    return (void *)dictionary->keys.data;
}

/* A slot holds an entry's index plus one. */
static void fill_slots(struct dictionary *dictionary, unsigned bits)
{
    size_t mask = ((size_t)1 << bits) - 1;

    free(dictionary->slots);
    dictionary->slots = xcalloc(mask + 1, sizeof *dictionary->slots);
    dictionary->slot_bits = bits;
    for (size_t i = 0; i < dictionary->entries.count; i++) {
        size_t slot = key_hash(entry_keys(dictionary)[i]) >> (64 - bits);

        while (dictionary->slots[slot])
            slot = (slot + 1) & mask;
        dictionary->slots[slot] = (uint32_t)i + 1;
    }
}

/* The buffers move as they grow. */
static void point_at_entries(struct dictionary *dictionary)
{
    dictionary->entries.data = dictionary->entry_bytes.data;
    dictionary->entries.offsets = (void *)dictionary->entry_offsets.data;
}

static bool add_entry(struct dictionary *dictionary, size_t slot, struct key key, struct span value)
{
    struct values *entries = &dictionary->entries;

    if (dictionary->entry_bytes.len + dictionary->entry_offsets.len + value.len >
        DICTIONARY_MAX_BYTES)
        return false;
    buf_append(&dictionary->keys, &key, sizeof key);
    buf_append(&dictionary->entry_bytes, value.data, value.len);
    if (entries->width == 0)
        buf_append_le(&dictionary->entry_offsets, dictionary->entry_bytes.len, sizeof(uint32_t));
    point_at_entries(dictionary);
    dictionary->slots[slot] = (uint32_t)++entries->count;
    if (entries->count * 4 > (size_t)1 << dictionary->slot_bits)
        fill_slots(dictionary, dictionary->slot_bits + 1);
    return true;
}

static ALWAYS_INLINE bool holds(const struct dictionary *dictionary, size_t entry, struct key key,
                                struct span value)
{
    return key_equal(entry_keys(dictionary)[entry], key) &&
           (value.len <= INLINE_BYTES ||
            span_equal(values_bytes(dictionary->entries, entry, 1), value));
}

/* `width` repeats that of the values as a constant, for a loop of its own. */
static ALWAYS_INLINE bool index_values(struct dictionary *dictionary, struct values values,
                                       size_t width, size_t max_entries, uint32_t *indexes)
{
    size_t probes_left = PROBES_PER_VALUE * values.count;
    const uint8_t *end = values_end(values);

    values.width = width;
    for (size_t i = 0; i < values.count; i++) {
        struct span value = values_bytes(values, i, 1);

        if (value.len > INLINE_BYTES && i > 0 &&
            span_equal(value, values_bytes(values, i - 1, 1))) {
            indexes[i] = indexes[i - 1];
            continue;
        }

        struct key key = key_of(value, end);
        size_t slot = key_hash(key) >> (64 - dictionary->slot_bits);
        uint32_t found;

        while ((found = dictionary->slots[slot]) && !holds(dictionary, found - 1, key, value)) {
            if (probes_left-- == 0)
                return false;
            slot = (slot + 1) & (((size_t)1 << dictionary->slot_bits) - 1);
        }
        if (!found) {
            if (dictionary->entries.count >= max_entries ||
                !add_entry(dictionary, slot, key, value))
                return false;
            found = (uint32_t)dictionary->entries.count;
        }
        indexes[i] = found - 1;
    }
    return true;
}

/* For a fixed width. A partition's own column is always so. */
static bool is_constant(struct values values)
{
    return values.count > 1 && span_equal(values_bytes(values, 0, values.count - 1),
                                          values_bytes(values, 1, values.count - 1));
}

bool dictionary_build(struct dictionary *dictionary, struct values values, size_t max_entries)
{
    uint32_t *indexes =
        (void *)buf_reserve(&dictionary->index_memory, values.count * sizeof *indexes);

    dictionary->indexes = indexes;
    dictionary->entries = (struct values){.width = values.width};
    dictionary->entry_bytes.len = dictionary->entry_offsets.len = dictionary->keys.len = 0;
    buf_reserve(&dictionary->entry_bytes, 0);
    buf_append_le(&dictionary->entry_offsets, 0, sizeof(uint32_t));
    point_at_entries(dictionary);
    fill_slots(dictionary, FIRST_SLOT_BITS);
    if (values.width == 0)
        return index_values(dictionary, values, 0, max_entries, indexes);
    if (is_constant(values)) {
        memset(indexes, 0, values.count * sizeof *indexes);
        values.count = 1;
    }
    if (values.width == 8)
        return index_values(dictionary, values, 8, max_entries, indexes);
    return index_values(dictionary, values, values.width, max_entries, indexes);
}

void dictionary_free(struct dictionary *dictionary)
{
    buf_free(&dictionary->entry_bytes);
    buf_free(&dictionary->entry_offsets);
    buf_free(&dictionary->index_memory);
    buf_free(&dictionary->keys);
    free(dictionary->slots);
    *dictionary = (struct dictionary){0};
}
