/* A radix sort on one word of each key. Keys that tie are sorted again on their next word, so no
 * byte is looked at twice, and a word that all of them share costs only the look.
 */
#include "row/key_sort.h"

#include "base/alloc.h"

#define INSERTION_LIMIT 40
/* A word of a key of varying width: this many bytes, then how many of the key are left, up to 8. */
#define TEXT_STEP 7

struct __attribute__((packed, aligned(4))) entry {
    uint64_t word;
    uint32_t number;
};

/* Entries whose keys agree in their first `depth` bytes. */
struct tie {
    size_t first;
    size_t count;
    size_t depth;
};

struct sorter {
    const struct keys *keys;
    struct entry *entries;
    struct entry *spare;
    uint8_t *is_last;
    struct buf ties;
};

uint32_t *numbers_from(size_t first, size_t count)
{
    uint32_t *numbers = xmalloc(count * sizeof *numbers);

    for (size_t i = 0; i < count; i++)
        numbers[i] = (uint32_t)(first + i);
    return numbers;
}

/* Gives the bits in which the words differ. */
static uint64_t load_words(const struct keys *keys, struct entry *entries, size_t count,
                           size_t depth)
{
    uint64_t any = 0;
    uint64_t all = UINT64_MAX;

    for (size_t i = 0; i < count; i++) {
        struct span key = keys_at(keys, entries[i].number);
        size_t left = MIN(key.len - depth, KEY_WORD);
        uint64_t word = load_be(key.data + depth, KEY_WORD);

        if (keys->width > 0)
            word >>= 64 - 8 * left;
        else
            word = (word & ~(UINT64_MAX >> (8 * MIN(left, TEXT_STEP)))) | left;
        entries[i].word = word;
        any |= word;
        all &= word;
    }
    return any ^ all;
}

static void insertion_sort(struct entry *entries, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        struct entry moved = entries[i];
        size_t at = i;

        for (; at > 0 && entries[at - 1].word > moved.word; at--)
            entries[at] = entries[at - 1];
        entries[at] = moved;
    }
}

static void radix_pass(const struct entry *from, struct entry *to, size_t count, unsigned shift)
{
    uint32_t places[256] = {0};
    uint32_t total = 0;

    for (size_t i = 0; i < count; i++)
        places[(uint8_t)(from[i].word >> shift)]++;
    for (size_t digit = 0; digit < COUNT_OF(places); digit++) {
        uint32_t size = places[digit];

        places[digit] = total;
        total += size;
    }
    for (size_t i = 0; i < count; i++)
        to[places[(uint8_t)(from[i].word >> shift)]++] = from[i];
}

static void radix_sort(struct entry *entries, struct entry *spare, size_t count, uint64_t differing)
{
    struct entry *from = entries;

    while (differing != 0) {
        unsigned shift = __builtin_ctzll(differing);
        struct entry *to = from == entries ? spare : entries;

        radix_pass(from, to, count, shift);
        differing &= ~(UINT64_C(0xff) << shift);
        from = to;
    }
    if (from != entries)
        memcpy(entries, from, count * sizeof *entries);
}

static bool is_sorted(const struct entry *entries, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        if (entries[i - 1].word > entries[i].word)
            return false;
    }
    return true;
}

static void resolve(struct sorter *sorter, struct tie tie)
{
    size_t width = sorter->keys->width;
    struct entry *entries = sorter->entries + tie.first;
    uint64_t differing = load_words(sorter->keys, entries, tie.count, tie.depth);
    size_t depth = tie.depth + (width > 0 ? KEY_WORD : TEXT_STEP);

    if (tie.count <= INSERTION_LIMIT)
        insertion_sort(entries, tie.count);
    else if (!is_sorted(entries, tie.count))
        radix_sort(entries, sorter->spare, tie.count, differing);
    for (size_t start = 0, end = 1; end <= tie.count; end++) {
        uint64_t word = entries[start].word;

        if (end < tie.count && entries[end].word == word)
            continue;
        sorter->is_last[tie.first + end - 1] = 1;
        if (end - start > 1 && (width > 0 ? depth < width : (uint8_t)word == KEY_WORD)) {
            struct tie deeper = {tie.first + start, end - start, depth};

            buf_append(&sorter->ties, &deeper, sizeof deeper);
        }
        start = end;
    }
}

uint8_t *keys_sort(const struct keys *keys, uint32_t *numbers, size_t count)
{
    struct sorter sorter = {.keys = keys,
                            .entries = xmalloc(count * sizeof(struct entry)),
                            .spare = xmalloc(count * sizeof(struct entry)),
                            .is_last = xcalloc(count, 1)};

    for (size_t i = 0; i < count; i++)
        sorter.entries[i].number = numbers[i];
    resolve(&sorter, (struct tie){.count = count});
    while (sorter.ties.len > 0) {
        struct tie tie;

        sorter.ties.len -= sizeof tie;
        memcpy(&tie, sorter.ties.data + sorter.ties.len, sizeof tie);
        resolve(&sorter, tie);
    }
    for (size_t i = 0; i < count; i++)
        numbers[i] = sorter.entries[i].number;
    free(sorter.entries);
    free(sorter.spare);
    buf_free(&sorter.ties);
    return sorter.is_last;
}

size_t keys_sort_unique(const struct keys *keys, uint32_t *numbers, size_t count)
{
    uint8_t *is_last = keys_sort(keys, numbers, count);
    size_t kept = 0;

    for (size_t i = 0; i < count; i++) {
        numbers[kept] = numbers[i];
        kept += is_last[i];
    }
    free(is_last);
    return kept;
}

size_t rows_sort_unique(const struct batch *rows, const struct schema *schema, uint32_t *numbers)
{
    struct keys keys;

    keys_init(&keys, schema);
    keys_encode(&keys, rows, 0, rows->count);

    size_t count = keys_sort_unique(&keys, numbers, rows->count);

    keys_free(&keys);
    return count;
}

uint32_t *keys_copy_sorted(struct keys *sorted, const struct keys *keys)
{
    uint32_t *numbers = numbers_from(0, keys->count);

    keys_init(sorted, keys->schema);
    if (keys->count > 0)
        keys_gather(sorted, keys, numbers, keys_sort_unique(keys, numbers, keys->count));
    return numbers;
}
