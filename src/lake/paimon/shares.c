/* Finds the partition and bucket of each row. */
#include "base/alloc.h"
#include "lake/paimon/binary_row.h"
#include "lake/paimon/feed.h"
#include "lake/paimon/row_hash.h"
#include "row/key_sort.h"

struct sharing {
    const struct paimon_feed *feed;
    const struct changes *changes;
    const struct change_slice *slice;
    int32_t *hashes; /* By row number; NULL if there is just one bucket. */
    struct paimon_shares *shares;
};

static bool check_partition_values(const struct paimon_layout *layout, const struct batch *batch,
                                   struct row_range rows, struct error *err)
{
    const struct schema *partition = &layout->schema->partition;

    for (size_t i = 0; rows.count > 0 && i < partition->field_count; i++) {
        const struct field *field = &partition->fields[i];
        const uint8_t *nulls = batch->columns[schema_find_id(batch->schema, field->id)].nulls;

        if (nulls && memchr(nulls + rows.first, 1, rows.count))
            return error_set(err, ERROR_TABLE,
                             "partition column `%s` holds NULL or a zero date, which a Paimon key "
                             "cannot; correct those rows or change partition.key, then remove lake "
                             "table %s to load it afresh",
                             field->name, layout->location);
    }
    return true;
}

static int32_t *hash_rows(const struct schema *fields, const struct changes *changes,
                          const struct change_slice *slice)
{
    int32_t *hashes = xmalloc((slice->added.count + slice->removed.count) * sizeof *hashes);

    paimon_hash_rows(fields, &changes->added, slice->added.first, slice->added.count, hashes);
    if (slice->removed.count > 0)
        paimon_hash_rows(fields, &changes->removed, slice->removed.first, slice->removed.count,
                         hashes + slice->added.count);
    return hashes;
}

static void add_share(struct paimon_shares *shares, struct span partition, uint32_t bucket,
                      const uint32_t *rows, size_t count)
{
    struct paimon_share *share = ARRAY_PUSH(shares->items, shares->count);

    *share = (struct paimon_share){.bucket = (int32_t)bucket, .rows = rows, .row_count = count};
    buf_append(&share->partition, partition.data, partition.len);
}

/* `buckets` has that of each listed row. */
static void group_by_bucket(struct paimon_shares *shares, struct span partition,
                            const uint32_t *buckets, uint32_t *rows, size_t count)
{
    uint32_t *order = numbers_from(0, count);
    struct keys keys;

    keys_of_numbers(&keys, buckets, count);

    uint8_t *is_last = keys_sort(&keys, order, count);

    for (size_t first = 0, i = 0; i < count; i++) {
        if (is_last[i]) {
            add_share(shares, partition, buckets[order[i]], rows + first, i + 1 - first);
            first = i + 1;
        }
        order[i] = rows[order[i]];
    }
    memcpy(rows, order, count * sizeof *rows);
    free(is_last);
    free(order);
    keys_free(&keys);
}

static bool share_by_hash(const struct sharing *sharing, struct span partition, uint32_t *rows,
                          size_t count, struct error *err)
{
    struct paimon_assigner *assigner = sharing->feed->assigner;
    int32_t bucket_count = (int32_t)sharing->feed->layout.schema->options.bucket;
    uint32_t *buckets = xmalloc(count * sizeof *buckets);

    for (size_t i = 0; i < count; i++) {
        int32_t hash = sharing->hashes[rows[i]];

        buckets[i] = (uint32_t)(assigner ? hash : paimon_bucket_of_hash(hash, bucket_count));
    }

    bool ok = !assigner || paimon_assigner_assign(assigner, partition, buckets, count, err);

    if (ok)
        group_by_bucket(sharing->shares, partition, buckets, rows, count);
    free(buckets);
    return ok;
}

static bool share_partition(const struct sharing *sharing, uint32_t *rows, size_t count,
                            struct error *err)
{
    const struct schema *fields = &sharing->feed->layout.schema->partition;
    const struct change_slice *slice = sharing->slice;
    struct buf partition = {0};
    bool ok = true;

    if (rows[0] < slice->added.count)
        paimon_row_encode(fields, &sharing->changes->added, slice->added.first + rows[0],
                          &partition);
    else
        paimon_row_encode(fields, &sharing->changes->removed,
                          slice->removed.first + rows[0] - slice->added.count, &partition);
    if (sharing->hashes)
        ok = share_by_hash(sharing, buf_span(&partition), rows, count, err);
    else
        add_share(sharing->shares, buf_span(&partition), 0, rows, count);
    buf_free(&partition);
    return ok;
}

static bool share_partitions(const struct sharing *sharing, uint32_t *rows, size_t count,
                             struct error *err)
{
    struct keys keys;
    bool ok = true;

    changes_encode_keys(sharing->changes, sharing->slice, &sharing->feed->layout.schema->partition,
                        &keys);

    uint8_t *is_last = keys_sort(&keys, rows, count);

    keys_free(&keys);
    for (size_t first = 0, end = 0; ok && first < count; first = end) {
        while (!is_last[end++])
            continue;
        ok = share_partition(sharing, rows + first, end - first, err);
    }
    free(is_last);
    return ok;
}

bool paimon_share_out(const struct paimon_feed *feed, const struct changes *changes,
                      const struct change_slice *slice, uint32_t *rows, size_t count,
                      struct paimon_shares *shares, struct error *err)
{
    const struct paimon_schema *schema = feed->layout.schema;
    struct sharing sharing = {.feed = feed, .changes = changes, .slice = slice, .shares = shares};

    if (!check_partition_values(&feed->layout, &changes->added, slice->added, err) ||
        !check_partition_values(&feed->layout, &changes->removed, slice->removed, err))
        return false;
    if (schema->options.bucket != 1)
        sharing.hashes = hash_rows(&schema->bucket_key, changes, slice);

    bool ok = schema->partition.field_count > 0 ? share_partitions(&sharing, rows, count, err)
                                                : share_partition(&sharing, rows, count, err);

    free(sharing.hashes);
    return ok;
}

void paimon_shares_free(struct paimon_shares *shares)
{
    for (size_t i = 0; i < shares->count; i++)
        buf_free(&shares->items[i].partition);
    free(shares->items);
    *shares = (struct paimon_shares){0};
}

struct paimon_destination paimon_feed_destination(const struct paimon_feed *feed,
                                                  struct span partition, int32_t bucket)
{
    const struct paimon_options *options = &feed->layout.schema->options;

    return (struct paimon_destination){.partition = partition,
                                       .bucket = bucket,
                                       .total_buckets = (int32_t)options->bucket,
                                       .source = PAIMON_SOURCE_APPEND,
                                       /* Each level-0 file counts as a sorted run of its own. */
                                       .target_bytes = UINT64_MAX};
}
