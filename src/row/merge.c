/* The merge moves in windows. A window ends at the lowest of the last keys of the runs' batches, so
 * all rows of its keys are in memory, and it uses up at least one batch.
 */
#include "row/merge.h"

#include "base/alloc.h"
#include "row/merge_window.h"

/* The three arrays have an item for each run. A run that has ended has no `next`. */
struct merge {
    struct merge_options options;
    size_t run_count;
    struct merge_run *runs;
    struct batch *batches;
    struct merge_slice *slices;
    struct merge_window window;
    size_t handed_on;    /* Of the window's picks. */
    size_t window_bytes; /* At least what the picks fill. */
    struct buf previous_key;
};

struct merge *merge_new(const struct merge_options *options, const struct merge_run *runs,
                        size_t run_count)
{
    struct merge *merge = xmalloc(sizeof *merge);

    *merge = (struct merge){
        .options = *options,
        .run_count = run_count,
        .runs = xcalloc(run_count, sizeof *merge->runs),
        .batches = xcalloc(run_count, sizeof *merge->batches),
        .slices = xcalloc(run_count, sizeof *merge->slices),
    };
    for (size_t i = 0; i < run_count; i++) {
        merge->runs[i] = runs[i];
        batch_init(&merge->batches[i], options->schema);
        keys_init(&merge->slices[i].keys, options->schema);
    }
    return merge;
}

static bool keys_ascend(const struct keys *keys)
{
    bool ascend = true;

    if (keys_are_narrow(keys)) {
        for (size_t i = 1; i < keys->count; i++)
            ascend &= keys_word(keys, i - 1) < keys_word(keys, i);
        return ascend;
    }
    for (size_t i = 1; i < keys->count; i++)
        ascend &= span_compare(keys_at(keys, i - 1), keys_at(keys, i)) < 0;
    return ascend;
}

static struct span last_key(const struct keys *keys)
{
    return keys_at(keys, keys->count - 1);
}

static bool refill(struct merge *merge, size_t run, struct error *err)
{
    struct batch *batch = &merge->batches[run];
    struct merge_slice *slice = &merge->slices[run];
    bool is_first = slice->keys.count == 0;

    merge->previous_key.len = 0;
    if (!is_first)
        buf_append(&merge->previous_key, last_key(&slice->keys).data, last_key(&slice->keys).len);
    keys_clear(&slice->keys);
    slice->first = slice->end = 0;
    if (!merge->runs[run].next(merge->runs[run].context, batch, err))
        return false;
    if (batch->count == 0) {
        merge->runs[run].next = NULL;
        return true;
    }
    for (size_t i = 0; i < batch->schema->field_count; i++) {
        if (batch->columns[i].width == 0)
            buf_reserve(&batch->columns[i].bytes, INTERLEAVE_SLACK);
    }
    slice->sequences = batch->columns[merge->options.sequence_field].values;
    keys_encode(&slice->keys, batch, 0, batch->count);
    if (keys_ascend(&slice->keys) &&
        (is_first || span_compare(buf_span(&merge->previous_key), keys_at(&slice->keys, 0)) < 0))
        return true;
    return error_set(err, ERROR_TABLE,
                     "a sorted run has keys that repeat or are out of order; restore its files, or "
                     "load the table again");
}

/* The first row from `low` on whose key is above `key`. */
static size_t first_above(const struct keys *keys, size_t low, struct span key)
{
    for (size_t high = keys->count; low < high;) {
        size_t middle = (low + high) / 2;

        if (span_compare(keys_at(keys, middle), key) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void drop_deletes(struct merge *merge)
{
    struct pick *picks = merge->window.picks;
    size_t kept = 0;

    for (size_t i = 0; i < merge->window.count; i++) {
        struct pick pick = picks[i];
        const int32_t *kinds =
            merge->batches[pick.source].columns[merge->options.kind_field].values;

        picks[kept] = pick;
        kept += !row_kind_deletes(kinds[pick.row]);
    }
    merge->window.count = kept;
}

static void open_window(struct merge *merge, struct span highest)
{
    merge->handed_on = merge->window_bytes = 0;
    for (size_t i = 0; i < merge->run_count; i++) {
        struct merge_slice *slice = &merge->slices[i];

        slice->first = slice->end;
        slice->end = first_above(&slice->keys, slice->first, highest);
        merge->window_bytes += batch_bytes(&merge->batches[i]);
    }
    merge_window_order(&merge->window, merge->slices, merge->run_count, highest);
    if (merge->options.drop_deletes)
        drop_deletes(merge);
}

/* Leaves no picks to hand on only if all runs have ended. */
static bool find_picks(struct merge *merge, struct error *err)
{
    while (merge->handed_on == merge->window.count) {
        const struct keys *lowest = NULL;

        for (size_t i = 0; i < merge->run_count; i++) {
            const struct keys *keys = &merge->slices[i].keys;

            if (merge->runs[i].next && merge->slices[i].end == keys->count &&
                !refill(merge, i, err))
                return false;
            if (keys->count > 0 && (!lowest || span_compare(last_key(keys), last_key(lowest)) < 0))
                lowest = keys;
        }
        if (!lowest)
            break;
        open_window(merge, last_key(lowest));
    }
    return true;
}

static size_t row_bytes(const struct batch *batch, size_t row)
{
    size_t bytes = batch->row_width;

    for (size_t i = 0; i < batch->schema->field_count; i++) {
        if (batch->columns[i].width == 0)
            bytes += column_span(&batch->columns[i], row).len;
    }
    return bytes;
}

/* How many of `count` picks it takes to fill `room` bytes; at least one. */
static size_t picks_to_fill(const struct merge *merge, const struct pick *picks, size_t count,
                            size_t room)
{
    size_t taken = 0;
    size_t bytes = 0;

    if (merge->window_bytes <= room)
        return count;
    do
        bytes += row_bytes(&merge->batches[picks[taken].source], picks[taken].row);
    while (++taken < count && bytes < room);
    return taken;
}

bool merge_next(struct merge *merge, size_t row_limit, size_t byte_limit, struct batch *batch,
                struct error *err)
{
    row_limit = MAX(row_limit, batch->count + 1);
    do {
        if (!find_picks(merge, err))
            return false;
        if (merge->handed_on == merge->window.count)
            break;

        const struct pick *picks = merge->window.picks + merge->handed_on;
        size_t count = MIN(merge->window.count - merge->handed_on, row_limit - batch->count);

        count =
            picks_to_fill(merge, picks, count, byte_limit - MIN(byte_limit, batch_bytes(batch)));
        batch_interleave(batch, merge->batches, merge->run_count, picks, count);
        merge->handed_on += count;
    } while (batch->count < row_limit && batch_bytes(batch) < byte_limit);
    return true;
}

void merge_free(struct merge *merge)
{
    if (!merge)
        return;
    for (size_t i = 0; i < merge->run_count; i++) {
        batch_free(&merge->batches[i]);
        keys_free(&merge->slices[i].keys);
    }
    free(merge->runs);
    free(merge->batches);
    free(merge->slices);
    merge_window_free(&merge->window);
    buf_free(&merge->previous_key);
    free(merge);
}
