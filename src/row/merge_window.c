/* Each row stands as one word of its key: the first past what all keys of the window share. The
 * slices are then merged in pairs, in a tree balanced by their sizes, so the rows of one large run
 * beside several small ones are passed over once. Unlike a tournament of all runs, a merge of two
 * needs no branch for each row, and moves long stretches with one copy.
 */
#include "row/merge_window.h"

#include "base/alloc.h"

/* Rows are merged this many at a time, between looks for a stretch. */
#define STRIDE 8

struct entry {
    uint64_t word;
    struct pick pick;
};

/* Sorted entries, which lie from `start` on in one of the two arrays. */
struct list {
    size_t start;
    size_t count;
    unsigned side;
};

struct ordering {
    const struct merge_slice *slices;
    bool words_decide; /* Equal words mean equal keys. */
    struct entry *arrays[2];
    struct list *lists;
    size_t list_count;
};

/* What is left of two lists, and where their next entry goes. */
struct pair {
    const struct entry *left;
    const struct entry *left_end;
    const struct entry *right;
    const struct entry *right_end;
    struct entry *out;
};

static size_t shared_prefix(const struct merge_slice *slices, size_t count, struct span highest)
{
    size_t shared = highest.len;

    for (size_t i = 0; i < count; i++) {
        if (slices[i].first == slices[i].end)
            continue;

        struct span lowest = keys_at(&slices[i].keys, slices[i].first);
        size_t len = 0;

        while (len < MIN(shared, lowest.len) && lowest.data[len] == highest.data[len])
            len++;
        shared = len;
    }
    return shared;
}

/* Pads with zeros a key that ends inside the word. */
static ALWAYS_INLINE uint64_t word_of(struct span key, size_t skip)
{
    size_t len = key.len - skip;
    uint64_t mask = len < KEY_WORD ? ~(UINT64_MAX >> 8 * len) : UINT64_MAX;

    return load_be(key.data + skip, KEY_WORD) & mask;
}

static void fill_entries(struct entry *to, struct merge_slice slice, uint32_t source, size_t skip)
{
    for (size_t row = slice.first; row < slice.end; row++)
        *to++ = (struct entry){word_of(keys_at(&slice.keys, row), skip), {source, (uint32_t)row}};
}

/* How many of the entries have words below `word`, given that the first STRIDE do. */
static size_t gallop(const struct entry *entries, size_t count, uint64_t word)
{
    size_t low = STRIDE;
    size_t high = 2 * low;

    for (; high < count && entries[high - 1].word < word; high *= 2)
        low = high;
    for (high = MIN(high, count); low < high;) {
        size_t middle = (low + high) / 2;

        if (entries[middle].word < word)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static ALWAYS_INLINE void move_entries(struct pair *pair, const struct entry **from, size_t count)
{
    memmove(pair->out, *from, count * sizeof *pair->out);
    pair->out += count;
    *from += count;
}

/* Moves a stretch of one list that lies below the other's next word, if there is a long one. */
static ALWAYS_INLINE bool move_stretch(struct pair *pair, const struct entry **from,
                                       const struct entry *end, uint64_t word)
{
    size_t count = (size_t)(end - *from);

    if (count < STRIDE || (*from)[STRIDE - 1].word >= word)
        return false;
    move_entries(pair, from, gallop(*from, count, word));
    return true;
}

static ALWAYS_INLINE void settle_tie(const struct ordering *ordering, struct pair *pair)
{
    struct pick a = pair->left->pick;
    struct pick b = pair->right->pick;
    const struct merge_slice *of_a = &ordering->slices[a.source];
    const struct merge_slice *of_b = &ordering->slices[b.source];
    int order = ordering->words_decide
                    ? 0
                    : span_compare(keys_at(&of_a->keys, a.row), keys_at(&of_b->keys, b.row));
    bool takes_right = order == 0 ? of_b->sequences[b.row] > of_a->sequences[a.row] : order > 0;

    *pair->out++ = *(takes_right ? pair->right : pair->left);
    pair->left += order <= 0;
    pair->right += order >= 0;
}

static ALWAYS_INLINE void step(const struct ordering *ordering, struct pair *pair)
{
    if (pair->left->word == pair->right->word) {
        settle_tie(ordering, pair);
        return;
    }

    bool takes_right = pair->right->word < pair->left->word;
    /* Indexing keeps the compiler from making a branch, which could not be predicted. */
    const struct entry *heads[2] = {pair->left, pair->right};

    *pair->out++ = *heads[takes_right];
    pair->left += !takes_right;
    pair->right += takes_right;
}

/* The result goes to the array that `left` is not in. `right` may lie there, but it starts past the
 * length of `left`, so none of it is overwritten before it is read. */
static struct list merge_pair(const struct ordering *ordering, struct list left, struct list right)
{
    struct entry *start = ordering->arrays[!left.side] + left.start;
    struct pair pair = {
        .left = ordering->arrays[left.side] + left.start,
        .right = ordering->arrays[right.side] + right.start,
        .out = start,
    };

    pair.left_end = pair.left + left.count;
    pair.right_end = pair.right + right.count;
    while (pair.left < pair.left_end && pair.right < pair.right_end) {
        if (move_stretch(&pair, &pair.left, pair.left_end, pair.right->word) ||
            move_stretch(&pair, &pair.right, pair.right_end, pair.left->word))
            continue;

        ptrdiff_t steps = MIN(pair.left_end - pair.left, pair.right_end - pair.right);

        for (steps = MIN(steps, STRIDE); steps > 0; steps--)
            step(ordering, &pair);
    }
    move_entries(&pair, &pair.left, (size_t)(pair.left_end - pair.left));
    move_entries(&pair, &pair.right, (size_t)(pair.right_end - pair.right));
    return (struct list){left.start, (size_t)(pair.out - start), !left.side};
}

/* Merges the two neighbours that are smallest together. Only neighbours meet, so the left entry of
 * a tie is always that of the earlier run. */
static void merge_smallest(struct ordering *ordering)
{
    struct list *lists = ordering->lists;
    size_t best = 0;

    for (size_t i = 1; i + 1 < ordering->list_count; i++) {
        if (lists[i].count + lists[i + 1].count < lists[best].count + lists[best + 1].count)
            best = i;
    }
    lists[best] = merge_pair(ordering, lists[best], lists[best + 1]);
    ordering->list_count--;
    memmove(&lists[best + 1], &lists[best + 2], (ordering->list_count - best - 1) * sizeof *lists);
}

void merge_window_order(struct merge_window *window, const struct merge_slice *slices,
                        size_t slice_count, struct span highest)
{
    size_t skip = shared_prefix(slices, slice_count, highest);
    size_t width = slices[0].keys.width;
    size_t rows = 0;

    for (size_t i = 0; i < slice_count; i++)
        rows += slices[i].end - slices[i].first;

    struct entry *entries = (void *)buf_reserve(&window->memory, 2 * rows * sizeof *entries);
    struct ordering ordering = {
        .slices = slices,
        .words_decide = width > 0 && width - skip <= KEY_WORD,
        .arrays = {entries, entries + rows},
        .lists = xcalloc(slice_count, sizeof(struct list)),
    };

    for (size_t i = 0, start = 0; i < slice_count; i++) {
        size_t count = slices[i].end - slices[i].first;

        if (count > 0)
            ordering.lists[ordering.list_count++] = (struct list){start, count, 0};
        fill_entries(entries + start, slices[i], (uint32_t)i, skip);
        start += count;
    }
    while (ordering.list_count > 1)
        merge_smallest(&ordering);

    struct list result = ordering.lists[0];

    window->picks = (void *)ordering.arrays[!result.side];
    window->count = result.count;
    for (size_t i = 0; i < result.count; i++)
        window->picks[i] = ordering.arrays[result.side][i].pick;
    free(ordering.lists);
}

void merge_window_free(struct merge_window *window)
{
    buf_free(&window->memory);
    *window = (struct merge_window){0};
}
