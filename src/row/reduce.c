#include "row/reduce.h"

#include "base/alloc.h"
#include "row/key_sort.h"

#define WORK_BYTES_PER_STEP 36
#define MIN_SLICE_STEPS ((size_t)1 << 17)

static size_t range_end(struct row_range range)
{
    return range.first + range.count;
}

bool changes_next_slice(const struct changes *changes, struct change_slice *slice)
{
    size_t first = range_end(slice->steps);
    size_t limit = MAX(changes_bytes(changes) / WORK_BYTES_PER_STEP, MIN_SLICE_STEPS);
    size_t count = MIN(changes->steps.len - first, limit);
    size_t adds = 0;

    for (size_t i = first; i < first + count; i++)
        adds += changes->steps.data[i] == CHANGE_ADD;
    slice->steps = (struct row_range){first, count};
    slice->added = (struct row_range){range_end(slice->added), adds};
    slice->removed = (struct row_range){range_end(slice->removed), count - adds};
    return count > 0;
}

static bool same_key(const struct keys *keys, size_t a, size_t b)
{
    if (keys_are_narrow(keys))
        return keys_word(keys, a) == keys_word(keys, b);
    return span_equal(keys_at(keys, a), keys_at(keys, b));
}

/* Lists each step's key, but for the removal in an update that keeps its key. The keys of added
 * rows come first in `keys`, then those of removed rows. */
static size_t list_steps(const uint8_t *steps, const struct change_slice *slice,
                         const struct keys *keys, uint32_t *numbers)
{
    uint32_t added = 0;
    uint32_t removed = (uint32_t)slice->added.count;
    size_t count = 0;

    for (size_t i = 0; i < slice->steps.count; i++) {
        if (steps[i] == CHANGE_ADD)
            numbers[count++] = added++;
        else if (i + 1 < slice->steps.count && steps[i + 1] == CHANGE_ADD &&
                 same_key(keys, removed, added))
            removed++;
        else
            numbers[count++] = removed++;
    }
    return count;
}

void changes_encode_keys(const struct changes *changes, const struct change_slice *slice,
                         const struct schema *schema, struct keys *keys)
{
    keys_init(keys, schema);
    keys_encode(keys, &changes->added, slice->added.first, slice->added.count);
    keys_encode(keys, &changes->removed, slice->removed.first, slice->removed.count);
}

void changes_reduce_to_steps(const struct changes *changes, const struct change_slice *slice,
                             const struct schema *schema, struct reduced *reduced)
{
    uint32_t *numbers = xmalloc(slice->steps.count * sizeof *numbers);
    struct keys all;

    changes_encode_keys(changes, slice, schema, &all);

    size_t count = list_steps(changes->steps.data + slice->steps.first, slice, &all, numbers);

    count = keys_sort_unique(&all, numbers, count);
    *reduced = (struct reduced){.rows = numbers, .row_count = count};
    keys_init(&reduced->keys, schema);
    keys_gather(&reduced->keys, &all, numbers, count);
    keys_free(&all);
}

void changes_reduce(const struct changes *changes, const struct change_slice *slice,
                    const struct schema *schema, struct reduced *reduced)
{
    changes_reduce_to_steps(changes, slice, schema, reduced);
    reduced->row_count = 0;
    reduced->key_numbers = xmalloc(slice->steps.count * sizeof *reduced->key_numbers);
    for (size_t i = 0; i < reduced->keys.count; i++) {
        uint32_t number = reduced->rows[i];

        reduced->key_numbers[number] = (uint32_t)i;
        reduced->rows[reduced->row_count] = (uint32_t)slice->added.first + number;
        reduced->row_count += number < slice->added.count;
    }
}

void reduced_free(struct reduced *reduced)
{
    keys_free(&reduced->keys);
    free(reduced->rows);
    free(reduced->key_numbers);
}
