/* Loads cover key ranges that are apart, so their files can form one sorted run at the top level,
 * and a freshly loaded table needs no compaction. Any level is right for them: changes that came
 * after their rows were read are still at level 0, and older ones say the same as they do.
 */
#include "base/alloc.h"
#include "lake/paimon/binary_row.h"
#include "lake/paimon/feed.h"

/* The files of one bucket. File i has the keys from number 2i through 2i + 1. */
struct placed_files {
    struct batch ends;
    struct keys keys;
    int32_t *levels;
    size_t count;
};

/* The largest files get the first choice. */
static int compare_entries(const void *a, const void *b)
{
    const struct paimon_entry *left = a, *right = b;
    int order = paimon_compare_buckets(left, right);

    return order != 0
               ? order
               : (left->file.bytes < right->file.bytes) - (left->file.bytes > right->file.bytes);
}

static bool add_placed(struct placed_files *placed, const struct paimon_file *file,
                       struct error *err)
{
    batch_truncate(&placed->ends, 0);
    if (!paimon_row_decode(buf_span(&file->min_key), &placed->ends) ||
        !paimon_row_decode(buf_span(&file->max_key), &placed->ends))
        return error_set(err, ERROR_TABLE,
                         "the manifest entry of %s has damaged keys; remove the lake table to load "
                         "it afresh",
                         file->name);
    keys_encode(&placed->keys, &placed->ends, 0, 2);
    *ARRAY_PUSH(placed->levels, placed->count) = file->level;
    return true;
}

/* Whether the file that was added last overlaps no other at that level. */
static bool has_room(const struct placed_files *placed, int32_t level)
{
    size_t last = placed->count - 1;
    struct span lowest = keys_at(&placed->keys, 2 * last);
    struct span highest = keys_at(&placed->keys, 2 * last + 1);

    for (size_t i = 0; i < last; i++) {
        if (placed->levels[i] == level &&
            span_compare(keys_at(&placed->keys, 2 * i), highest) <= 0 &&
            span_compare(lowest, keys_at(&placed->keys, 2 * i + 1)) <= 0)
            return false;
    }
    return true;
}

static bool is_claimed(const struct paimon_sink *sink, const struct paimon_entry *entry,
                       int32_t level)
{
    const struct paimon_claim *claim;

    LIST_FOREACH(claim, &sink->claims, link)
    {
        if (claim->output_level == level && claim->bucket == entry->bucket &&
            span_equal(buf_span(&claim->partition), buf_span(&entry->partition)))
            return true;
    }
    return false;
}

static bool place_in_bucket(const struct paimon_sink *sink, struct paimon_entry *entries,
                            size_t count, struct error *err)
{
    const struct paimon_schema *schema = sink->feed->layout.schema;
    const struct paimon_bucket *live =
        paimon_live_bucket(paimon_kept_files(sink), buf_span(&entries->partition), entries->bucket);
    struct placed_files placed = {0};
    bool ok = true;

    batch_init(&placed.ends, &schema->key);
    keys_init(&placed.keys, &schema->key);
    for (size_t i = 0; ok && live && i < live->file_count; i++)
        ok = live->files[i]->level == 0 || add_placed(&placed, live->files[i], err);
    for (size_t i = 0; ok && i < count && (ok = add_placed(&placed, &entries[i].file, err)); i++) {
        int32_t level = (int32_t)schema->options.level_count - 1;

        while (level > 0 && (is_claimed(sink, &entries[i], level) || !has_room(&placed, level)))
            level--;
        entries[i].file.level = placed.levels[placed.count - 1] = level;
    }
    free(placed.levels);
    keys_free(&placed.keys);
    batch_free(&placed.ends);
    return ok;
}

bool paimon_place_loaded_files(struct paimon_sink *sink, struct error *err)
{
    struct paimon_entries *loaded = &sink->feed->loaded;

    if (loaded->count > 0)
        qsort(loaded->items, loaded->count, sizeof *loaded->items, compare_entries);
    for (size_t first = 0, end = 0; first < loaded->count; first = end) {
        while (end < loaded->count &&
               paimon_compare_buckets(&loaded->items[first], &loaded->items[end]) == 0)
            end++;
        if (!place_in_bucket(sink, loaded->items + first, end - first, err))
            return false;
    }
    return true;
}
