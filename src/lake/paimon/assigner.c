/* New hashes are dealt into as many lanes as there are initial buckets. Of n lanes, lane i fills
 * bucket i, then i + n and so on. At the most buckets allowed, all of them grow alike.
 */
#include "lake/paimon/assigner.h"

#include <pthread.h>

#include "base/alloc.h"
#include "base/spool.h"
#include "lake/paimon/hash_index.h"
#include "lake/paimon/hash_map.h"
#include "row/key_sort.h"

#define UNWRITTEN_MEMORY_BYTES (64 * KIB)
/* Sorting takes some 40 bytes for each. */
#define HASHES_AT_ONCE ((size_t)1 << 18)

struct bucket {
    struct paimon_index_file committed;
    int64_t hash_count; /* With those that are not committed. */
    struct buf fresh;   /* Hashes on their way to the spool. */
    uint64_t *records;  /* Where in the spool its unwritten hashes are. */
    size_t record_count;
};

struct partition {
    struct buf row;
    struct bucket *buckets; /* By number. */
    size_t bucket_count;
    bool is_read;
    struct paimon_hash_map map;
};

struct paimon_assigner {
    const struct paimon_layout *layout;
    pthread_mutex_t lock;          /* For the rest. */
    struct partition **partitions; /* By their rows' bytes. */
    size_t partition_count;
    struct paimon_page_pool pool;
    struct spool unwritten;
    struct error *failure;
};

static struct partition *find_partition(struct paimon_assigner *assigner, struct span row)
{
    size_t low = 0;

    for (size_t high = assigner->partition_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        int order = span_compare(buf_span(&assigner->partitions[middle]->row), row);

        if (order == 0)
            return assigner->partitions[middle];
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }

    struct partition *partition = xcalloc(1, sizeof *partition);
    struct partition **slot = ARRAY_PUSH(assigner->partitions, assigner->partition_count);

    for (; slot > assigner->partitions + low; slot--)
        slot[0] = slot[-1];
    buf_append(&partition->row, row.data, row.len);
    return *slot = partition;
}

static struct bucket *find_bucket(struct partition *partition, size_t number)
{
    while (partition->bucket_count <= number)
        (void)ARRAY_PUSH(partition->buckets, partition->bucket_count);
    return &partition->buckets[number];
}

static struct bucket *set_committed(struct paimon_assigner *assigner, struct span partition,
                                    int32_t number, const struct paimon_index_file *file)
{
    struct bucket *bucket = find_bucket(find_partition(assigner, partition), (size_t)number);

    free(bucket->committed.name);
    bucket->committed = *file;
    bucket->committed.name = xstrdup(file->name);
    return bucket;
}

bool paimon_assigner_new(const struct paimon_layout *layout, const struct paimon_live_files *files,
                         struct budget *budget, const char *spill_folder,
                         struct paimon_assigner **assigner, struct error *err)
{
    struct paimon_assigner *made = xmalloc(sizeof *made);

    *made = (struct paimon_assigner){
        .layout = layout,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .pool = {.budget = budget, .spill_folder = spill_folder, .fd = -1}};
    spool_init(&made->unwritten, spill_folder, UNWRITTEN_MEMORY_BYTES);
    for (size_t i = 0; i < files->bucket_count; i++) {
        const struct paimon_bucket *live = files->buckets[i];

        if (!live->index.name || live->number < 0 || live->number >= PAIMON_MAX_DYNAMIC_BUCKETS) {
            paimon_assigner_free(made);
            return error_set(err, ERROR_TABLE,
                             "bucket %d of lake table %s has no usable hash index; remove the "
                             "table to load it afresh",
                             live->number, layout->location);
        }
        set_committed(made, buf_span(&live->partition), live->number, &live->index)->hash_count =
            live->index.hash_count;
    }
    *assigner = made;
    return true;
}

void paimon_assigner_free(struct paimon_assigner *assigner)
{
    if (!assigner)
        return;
    for (size_t i = 0; i < assigner->partition_count; i++) {
        struct partition *partition = assigner->partitions[i];

        for (size_t b = 0; b < partition->bucket_count; b++) {
            free(partition->buckets[b].committed.name);
            free(partition->buckets[b].records);
            buf_free(&partition->buckets[b].fresh);
        }
        paimon_hash_map_free(&partition->map, &assigner->pool);
        buf_free(&partition->row);
        free(partition->buckets);
        free(partition);
    }
    paimon_page_pool_close(&assigner->pool);
    spool_free(&assigner->unwritten);
    free(assigner->partitions);
    free(assigner->failure);
    free(assigner);
}

/* Gives the distinct hashes, and replaces each hash by its place among them. */
static struct paimon_hash_list list_hashes(uint32_t *hashes, size_t count)
{
    struct paimon_hash_list list = {xmalloc(count * sizeof *list.hashes),
                                    xmalloc(count * sizeof *list.buckets), 0};
    uint32_t *order = numbers_from(0, count);
    struct keys keys;

    keys_of_numbers(&keys, hashes, count);

    uint8_t *is_last = keys_sort(&keys, order, count);

    for (size_t i = 0; i < count; i++) {
        list.hashes[list.count] = hashes[order[i]];
        hashes[order[i]] = (uint32_t)list.count;
        list.count += is_last[i];
    }
    free(is_last);
    free(order);
    keys_free(&keys);
    return list;
}

static void free_list(struct paimon_hash_list list)
{
    free(list.hashes);
    free(list.buckets);
}

static bool read_committed(const struct paimon_assigner *assigner, const struct bucket *bucket,
                           struct buf *hashes, struct error *err)
{
    return !bucket->committed.name ||
           paimon_hash_index_read(assigner->layout->store, assigner->layout->location,
                                  &bucket->committed, hashes, err);
}

/* Copies the hashes that lie in one of so many equal ranges, and gives how many they are. */
static size_t pick_range(struct span all, size_t range, size_t range_count, struct buf *picked)
{
    const uint32_t *hashes = (const uint32_t *)all.data;

    picked->len = 0;
    for (size_t i = 0; i < all.len / sizeof *hashes; i++) {
        if ((uint64_t)hashes[i] * range_count >> 32 == range)
            buf_append(picked, &hashes[i], sizeof *hashes);
    }
    return picked->len / sizeof *hashes;
}

/* Range by range, so that a bucket rewrites each page of the map just once. */
static bool map_bucket(struct paimon_assigner *assigner, struct partition *partition, size_t number,
                       struct error *err)
{
    struct buf hashes = {0};
    bool ok = read_committed(assigner, &partition->buckets[number], &hashes, err);
    size_t range_count = hashes.len / sizeof(uint32_t) / HASHES_AT_ONCE + 1;
    struct buf picked = {0};

    for (size_t range = 0; ok && range < range_count; range++) {
        size_t count = pick_range(buf_span(&hashes), range, range_count, &picked);

        if (count == 0)
            continue;

        struct paimon_hash_list list = list_hashes((uint32_t *)picked.data, count);

        for (size_t i = 0; i < list.count; i++)
            list.buckets[i] = (uint16_t)number;
        ok = paimon_hash_map_add(&partition->map, &assigner->pool, list, err);
        free_list(list);
    }
    buf_free(&picked);
    buf_free(&hashes);
    return ok;
}

static bool read_partition(struct paimon_assigner *assigner, struct partition *partition,
                           struct error *err)
{
    for (size_t i = 0; !partition->is_read && i < partition->bucket_count; i++) {
        if (!map_bucket(assigner, partition, i, err))
            return false;
    }
    partition->is_read = true;
    return true;
}

/* Gives the unknown hashes of `list` their buckets, and copies them to `added`. */
static void deal(struct partition *partition, const struct paimon_options *options,
                 struct paimon_hash_list list, struct paimon_hash_list *added)
{
    uint32_t most = options->dynamic_max_buckets > 0
                        ? (uint32_t)MIN(options->dynamic_max_buckets, PAIMON_MAX_DYNAMIC_BUCKETS)
                        : PAIMON_MAX_DYNAMIC_BUCKETS;
    uint32_t lanes = (uint32_t)MIN(MAX(options->dynamic_initial_buckets, 1), most);
    uint32_t *filling = numbers_from(0, lanes);

    for (size_t i = 0; i < list.count; i++) {
        if (list.buckets[i] != PAIMON_NO_BUCKET)
            continue;

        uint32_t hash = list.hashes[i];
        uint32_t *next = &filling[hash % lanes];

        while (*next < most &&
               find_bucket(partition, *next)->hash_count >= options->dynamic_target_rows)
            *next += lanes;
        list.buckets[i] = (uint16_t)(*next < most ? *next : hash % most);

        struct bucket *bucket = find_bucket(partition, list.buckets[i]);

        bucket->hash_count++;
        buf_append(&bucket->fresh, &hash, sizeof hash);
        added->hashes[added->count] = hash;
        added->buckets[added->count++] = list.buckets[i];
    }
    free(filling);
}

static bool spool_fresh(struct paimon_assigner *assigner, struct partition *partition,
                        struct error *err)
{
    for (size_t i = 0; i < partition->bucket_count; i++) {
        struct bucket *bucket = &partition->buckets[i];

        if (bucket->fresh.len == 0)
            continue;
        *ARRAY_PUSH(bucket->records, bucket->record_count) = spool_size(&assigner->unwritten);
        if (!spool_append(&assigner->unwritten, (struct span){0}, buf_span(&bucket->fresh), err))
            return false;
        buf_free(&bucket->fresh);
    }
    return true;
}

static bool fill_in_buckets(struct paimon_assigner *assigner, struct partition *partition,
                            struct paimon_hash_list list, struct error *err)
{
    if (!read_partition(assigner, partition, err) ||
        !paimon_hash_map_find(&partition->map, &assigner->pool, list, err))
        return false;

    struct paimon_hash_list added = {xmalloc(list.count * sizeof *added.hashes),
                                     xmalloc(list.count * sizeof *added.buckets), 0};

    deal(partition, &assigner->layout->schema->options, list, &added);

    bool ok = paimon_hash_map_add(&partition->map, &assigner->pool, added, err) &&
              spool_fresh(assigner, partition, err);

    free_list(added);
    return ok;
}

static bool enter(struct paimon_assigner *assigner, struct error *err)
{
    pthread_mutex_lock(&assigner->lock);
    if (assigner->failure)
        *err = *assigner->failure;
    return !assigner->failure;
}

static bool leave(struct paimon_assigner *assigner, bool ok, const struct error *err)
{
    if (!ok && !assigner->failure) {
        assigner->failure = xmalloc(sizeof *err);
        *assigner->failure = *err;
    }
    pthread_mutex_unlock(&assigner->lock);
    return ok;
}

bool paimon_assigner_assign(struct paimon_assigner *assigner, struct span partition,
                            uint32_t *hashes, size_t count, struct error *err)
{
    bool ok = true;

    for (size_t done = 0; ok && done < count; done += HASHES_AT_ONCE) {
        size_t end = MIN(done + HASHES_AT_ONCE, count);
        struct paimon_hash_list list = list_hashes(hashes + done, end - done);

        ok = enter(assigner, err) &&
             fill_in_buckets(assigner, find_partition(assigner, partition), list, err);
        ok = leave(assigner, ok, err);
        for (size_t i = done; ok && i < end; i++)
            hashes[i] = list.buckets[hashes[i]];
        free_list(list);
    }
    return ok;
}

static bool write_bucket(struct paimon_assigner *assigner, const struct partition *partition,
                         size_t number, struct paimon_index_entries *written, struct error *err)
{
    struct bucket *bucket = &partition->buckets[number];
    struct paimon_index_file file;
    struct buf hashes = {0};
    bool ok = read_committed(assigner, bucket, &hashes, err);

    for (size_t i = 0; ok && i < bucket->record_count; i++) {
        struct span record = {0};

        ok = spool_read(&assigner->unwritten, &bucket->records[i], &record, err);
        buf_append(&hashes, record.data, record.len);
    }
    ok = ok && paimon_hash_index_write(assigner->layout->store, assigner->layout->location,
                                       (const int32_t *)hashes.data, hashes.len / sizeof(int32_t),
                                       &file, err);
    if (ok) {
        paimon_index_entries_add(written, buf_span(&partition->row), (int32_t)number, &file);
        free(file.name);
    }
    free(bucket->records);
    bucket->records = NULL;
    bucket->record_count = 0;
    buf_free(&hashes);
    return ok;
}

bool paimon_assigner_write(struct paimon_assigner *assigner, struct paimon_index_entries *written,
                           struct error *err)
{
    bool ok = enter(assigner, err);

    for (size_t i = 0; ok && i < assigner->partition_count; i++) {
        const struct partition *partition = assigner->partitions[i];

        for (size_t b = 0; ok && b < partition->bucket_count; b++)
            ok = partition->buckets[b].record_count == 0 ||
                 write_bucket(assigner, partition, b, written, err);
    }
    spool_free(&assigner->unwritten);
    return leave(assigner, ok, err);
}

void paimon_assigner_committed(struct paimon_assigner *assigner,
                               const struct paimon_index_entries *written)
{
    pthread_mutex_lock(&assigner->lock);
    for (size_t i = 0; i < written->count; i++) {
        const struct paimon_index_entry *entry = &written->items[i];

        set_committed(assigner, buf_span(&entry->partition), entry->bucket, &entry->file);
    }
    pthread_mutex_unlock(&assigner->lock);
}

bool paimon_assigner_matches(struct paimon_assigner *assigner, const struct paimon_table *table)
{
    size_t known = 0;
    bool same = true;

    pthread_mutex_lock(&assigner->lock);
    for (size_t i = 0; i < assigner->partition_count; i++) {
        const struct partition *partition = assigner->partitions[i];

        for (size_t b = 0; b < partition->bucket_count; b++) {
            const char *name = partition->buckets[b].committed.name;
            const struct paimon_bucket *live =
                paimon_live_bucket(&table->live, buf_span(&partition->row), (int32_t)b);

            known += name != NULL;
            same &= !name || (live && live->index.name && strcmp(live->index.name, name) == 0);
        }
    }
    pthread_mutex_unlock(&assigner->lock);
    return same && known == table->live.bucket_count;
}
