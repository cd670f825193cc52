/* Each step takes from all windows the keys that nothing unread can precede, and sorts those few in
 * the processor's cache.
 */
#include "row/key_runs.h"

#include "base/alloc.h"
#include "row/key_sort.h"

#define SET_BYTES_PER_KEY 16

struct window {
    struct key_run unread;
    struct keys keys;
    size_t next;
    uint32_t next_number;
};

struct key_merge {
    struct key_log *log;
    uint64_t *repeated;
    struct window *windows;
    size_t window_count;
    struct keys taken;
    struct buf numbers; /* A uint32_t for each key that was taken. */
};

struct key_merge *key_merge_new(struct key_log *log, const struct schema *schema,
                                const struct key_run *runs, size_t run_count, uint64_t *repeated)
{
    struct key_merge *merge = xcalloc(1, sizeof *merge);
    size_t number = 0;

    merge->log = log;
    merge->repeated = repeated;
    merge->windows = xcalloc(run_count, sizeof *merge->windows);
    merge->window_count = run_count;
    keys_init(&merge->taken, schema);
    for (size_t i = 0; i < run_count; number += runs[i++].count) {
        merge->windows[i] = (struct window){.unread = runs[i], .next_number = (uint32_t)number};
        keys_init(&merge->windows[i].keys, schema);
    }
    return merge;
}

void key_merge_free(struct key_merge *merge)
{
    for (size_t i = 0; i < merge->window_count; i++)
        keys_free(&merge->windows[i].keys);
    free(merge->windows);
    keys_free(&merge->taken);
    buf_free(&merge->numbers);
    free(merge);
}

static struct span last_key(const struct window *window)
{
    return keys_at(&window->keys, window->keys.count - 1);
}

/* Sets *limiting to the window that ends first of those with more to come, or to NULL. */
static bool refill(struct key_merge *merge, const struct window **limiting, struct error *err)
{
    *limiting = NULL;
    for (size_t i = 0; i < merge->window_count; i++) {
        struct window *window = &merge->windows[i];

        if (window->next == window->keys.count && window->unread.count > 0) {
            if (!key_log_read(merge->log, &window->unread.offset, &window->keys, err))
                return false;
            window->unread.count -= window->keys.count;
            window->next = 0;
        }
        if (window->unread.count > 0 &&
            (!*limiting || span_compare(last_key(window), last_key(*limiting)) < 0))
            *limiting = window;
    }
    return true;
}

static size_t count_through(const struct window *window, struct span limit)
{
    size_t low = window->next;

    for (size_t high = window->keys.count; low < high;) {
        size_t middle = low + (high - low) / 2;

        if (span_compare(keys_at(&window->keys, middle), limit) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low - window->next;
}

/* Gives how many windows had something. */
static size_t take(struct key_merge *merge, const struct window *limiting)
{
    size_t givers = 0;

    keys_clear(&merge->taken);
    merge->numbers.len = 0;
    for (size_t i = 0; i < merge->window_count; i++) {
        struct window *window = &merge->windows[i];
        size_t count = limiting ? count_through(window, last_key(limiting))
                                : window->keys.count - window->next;
        uint32_t *numbers = (uint32_t *)buf_reserve(&merge->numbers, count * sizeof *numbers);

        for (size_t k = 0; k < count; k++)
            numbers[k] = window->next_number + (uint32_t)k;
        merge->numbers.len += count * sizeof *numbers;
        keys_append(&merge->taken, &window->keys, window->next, count);
        window->next += count;
        window->next_number += (uint32_t)count;
        givers += count > 0;
    }
    return givers;
}

static void add_distinct(struct key_merge *merge, struct keys *keys)
{
    const uint32_t *numbers = (const uint32_t *)merge->numbers.data;
    uint32_t *order = numbers_from(0, merge->taken.count);
    uint8_t *is_last = keys_sort(&merge->taken, order, merge->taken.count);
    size_t kept = 0;

    for (size_t i = 0; i < merge->taken.count; i++) {
        if (is_last[i])
            order[kept++] = order[i];
        else
            merge->repeated[numbers[order[i]] / 64] |= UINT64_C(1) << numbers[order[i]] % 64;
    }
    keys_gather(keys, &merge->taken, order, kept);
    free(is_last);
    free(order);
}

bool key_merge_next(struct key_merge *merge, size_t bytes, struct keys *keys, struct error *err)
{
    size_t givers;

    keys_clear(keys);
    do {
        const struct window *limiting;

        if (!refill(merge, &limiting, err))
            return false;
        givers = take(merge, limiting);
        if (givers > 1)
            add_distinct(merge, keys);
        else
            keys_append(keys, &merge->taken, 0, merge->taken.count);
    } while (givers > 0 && keys_bytes(keys) + keys->count * SET_BYTES_PER_KEY < bytes);
    return true;
}
