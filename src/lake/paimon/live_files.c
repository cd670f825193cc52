#include "lake/paimon/live_files.h"

#include "base/alloc.h"

/* What a bucket's pointers lead to. Bucket counts differ only midway through a rescale's entries.
 */
struct live_file {
    struct paimon_file file;
    int32_t total_buckets;
};

static int compare_bucket(const struct paimon_bucket *bucket, struct span partition, int64_t number)
{
    int order = span_compare(buf_span(&bucket->partition), partition);

    return order != 0 ? order : (bucket->number > number) - (bucket->number < number);
}

/* Gives whether it is there; if not, `place` is where it belongs. */
static bool find_bucket(const struct paimon_live_files *live, struct span partition, int64_t number,
                        size_t *place)
{
    *place = 0;
    for (size_t end = live->bucket_count; *place < end;) {
        size_t middle = *place + (end - *place) / 2;

        if (compare_bucket(live->buckets[middle], partition, number) < 0)
            *place = middle + 1;
        else
            end = middle;
    }
    return *place < live->bucket_count &&
           compare_bucket(live->buckets[*place], partition, number) == 0;
}

static int compare_file(const struct paimon_file *file, const char *name, int32_t level)
{
    int order = strcmp(file->name, name);

    return order != 0 ? order : (file->level > level) - (file->level < level);
}

static bool find_file(const struct paimon_bucket *bucket, const char *name, int32_t level,
                      size_t *place)
{
    *place = 0;
    for (size_t end = bucket->file_count; *place < end;) {
        size_t middle = *place + (end - *place) / 2;

        if (compare_file(bucket->files[middle], name, level) < 0)
            *place = middle + 1;
        else
            end = middle;
    }
    return *place < bucket->file_count && compare_file(bucket->files[*place], name, level) == 0;
}

const struct paimon_bucket *paimon_live_bucket(const struct paimon_live_files *live,
                                               struct span partition, int32_t number)
{
    size_t place;

    return find_bucket(live, partition, number, &place) ? live->buckets[place] : NULL;
}

size_t paimon_live_partition(const struct paimon_live_files *live, struct span partition,
                             size_t *first)
{
    size_t end;

    find_bucket(live, partition, INT64_MIN, first);
    find_bucket(live, partition, INT64_MAX, &end);
    return end - *first;
}

const struct paimon_file *paimon_bucket_file(const struct paimon_bucket *bucket, const char *name,
                                             int32_t level)
{
    size_t place;

    return bucket && find_file(bucket, name, level, &place) ? bucket->files[place] : NULL;
}

int64_t paimon_bucket_max_sequence(const struct paimon_bucket *bucket)
{
    int64_t highest = -1;

    for (size_t i = 0; bucket && i < bucket->file_count; i++)
        highest = MAX(highest, bucket->files[i]->max_sequence);
    return highest;
}

/* Gives its place. */
static size_t ensure_bucket(struct paimon_live_files *live, struct span partition, int32_t number)
{
    size_t place;

    if (find_bucket(live, partition, number, &place))
        return place;

    struct paimon_bucket *bucket = xcalloc(1, sizeof *bucket);

    buf_append(&bucket->partition, partition.data, partition.len);
    bucket->number = number;
    live->buckets = array_grow(live->buckets, live->bucket_count, sizeof(void *));
    memmove(&live->buckets[place + 1], &live->buckets[place],
            (live->bucket_count++ - place) * sizeof(void *));
    live->buckets[place] = bucket;
    return place;
}

static void free_bucket(struct paimon_bucket *bucket)
{
    for (size_t i = 0; i < bucket->file_count; i++) {
        paimon_file_free(bucket->files[i]);
        free(bucket->files[i]);
    }
    free(bucket->files);
    free(bucket->index.name);
    buf_free(&bucket->partition);
    free(bucket);
}

static void finish_change(struct paimon_live_files *live, size_t place)
{
    struct paimon_bucket *bucket = live->buckets[place];

    bucket->total_buckets =
        bucket->file_count > 0 ? ((struct live_file *)bucket->files[0])->total_buckets : 0;
    if (bucket->file_count > 0 || bucket->index.name)
        return;
    free_bucket(bucket);
    memmove(&live->buckets[place], &live->buckets[place + 1],
            (--live->bucket_count - place) * sizeof(void *));
}

static void insert_file(struct paimon_live_files *live, struct paimon_bucket *bucket, size_t place,
                        const struct paimon_entry *entry)
{
    struct live_file *added = xmalloc(sizeof *added);

    paimon_file_copy(&added->file, &entry->file);
    added->total_buckets = entry->total_buckets;
    bucket->files = array_grow(bucket->files, bucket->file_count, sizeof(void *));
    memmove(&bucket->files[place + 1], &bucket->files[place],
            (bucket->file_count++ - place) * sizeof(void *));
    bucket->files[place] = &added->file;
    live->file_count++;
    live->bytes += (uint64_t)entry->file.bytes;
    live->row_count += (uint64_t)entry->file.row_count;
}

static void remove_file(struct paimon_live_files *live, struct paimon_bucket *bucket, size_t place)
{
    struct paimon_file *file = bucket->files[place];

    live->file_count--;
    live->bytes -= (uint64_t)file->bytes;
    live->row_count -= (uint64_t)file->row_count;
    paimon_file_free(file);
    free(file);
    memmove(&bucket->files[place], &bucket->files[place + 1],
            (--bucket->file_count - place) * sizeof(void *));
}

bool paimon_live_apply(struct paimon_live_files *live, const struct paimon_entry *entry)
{
    size_t bucket_place = ensure_bucket(live, buf_span(&entry->partition), entry->bucket);
    struct paimon_bucket *bucket = live->buckets[bucket_place];
    size_t place;
    bool was_live = find_file(bucket, entry->file.name, entry->file.level, &place);

    if (was_live)
        remove_file(live, bucket, place);
    if (!entry->is_delete)
        insert_file(live, bucket, place, entry);
    finish_change(live, bucket_place);
    return was_live || !entry->is_delete;
}

void paimon_live_set_index(struct paimon_live_files *live, const struct paimon_index_entry *entry)
{
    size_t place = ensure_bucket(live, buf_span(&entry->partition), entry->bucket);
    struct paimon_index_file *index = &live->buckets[place]->index;

    free(index->name);
    *index = entry->file;
    index->name = entry->file.name ? xstrdup(entry->file.name) : NULL;
    finish_change(live, place);
}

void paimon_live_list_indexes(const struct paimon_live_files *live,
                              struct paimon_index_entries *entries)
{
    for (size_t i = 0; i < live->bucket_count; i++) {
        const struct paimon_bucket *bucket = live->buckets[i];

        if (bucket->index.name)
            paimon_index_entries_add(entries, buf_span(&bucket->partition), bucket->number,
                                     &bucket->index);
    }
}

void paimon_live_free(struct paimon_live_files *live)
{
    for (size_t i = 0; i < live->bucket_count; i++)
        free_bucket(live->buckets[i]);
    free(live->buckets);
    *live = (struct paimon_live_files){0};
}
