/* A run is a row of small records in the spool, so that a merge can hold one of each. */
#include "lake/paimon/surplus.h"

#include "base/alloc.h"
#include "lake/external_merge.h"
#include "lake/paimon/feed.h"
#include "row/batch_spool.h"

#define RECORD_BYTES (64 * KIB)
#define MIN_MEMORY_BYTES MIB
#define MEMORIES_IN_THE_FILE 128

struct paimon_surplus_run {
    struct spool *spool;
    uint64_t offset;
    uint64_t end;
    size_t longest_record;
};

void paimon_surplus_init(struct paimon_surplus *surplus, const char *spill_folder,
                         size_t memory_bytes)
{
    *surplus = (struct paimon_surplus){.memory_bytes = MAX(memory_bytes, MIN_MEMORY_BYTES)};
    spool_init(&surplus->spool, spill_folder, 0);
}

void paimon_surplus_clear(struct paimon_surplus *surplus)
{
    for (size_t i = 0; i < surplus->bucket_count; i++) {
        buf_free(&surplus->buckets[i].partition);
        free(surplus->buckets[i].runs);
    }
    free(surplus->buckets);
    surplus->buckets = NULL;
    surplus->bucket_count = 0;
    spool_free(&surplus->spool);
}

bool paimon_surplus_is_full(const struct paimon_surplus *surplus)
{
    return spool_size(&surplus->spool) / MEMORIES_IN_THE_FILE >= surplus->memory_bytes;
}

/* Gives bucket_count if there is none. */
static size_t find_bucket(const struct paimon_surplus *surplus, struct span partition,
                          int32_t number)
{
    size_t i = 0;

    while (i < surplus->bucket_count &&
           !(surplus->buckets[i].number == number &&
             span_equal(buf_span(&surplus->buckets[i].partition), partition)))
        i++;
    return i;
}

bool paimon_surplus_has(const struct paimon_surplus *surplus, struct span partition, int32_t bucket)
{
    return find_bucket(surplus, partition, bucket) < surplus->bucket_count;
}

static struct paimon_surplus_run *add_run(struct paimon_surplus *surplus, struct span partition,
                                          int32_t number)
{
    size_t index = find_bucket(surplus, partition, number);

    if (index == surplus->bucket_count) {
        ARRAY_PUSH(surplus->buckets, surplus->bucket_count)->number = number;
        buf_append(&surplus->buckets[index].partition, partition.data, partition.len);
    }
    return ARRAY_PUSH(surplus->buckets[index].runs, surplus->buckets[index].run_count);
}

bool paimon_surplus_put(struct paimon_feed *feed, struct span partition, int32_t bucket,
                        const struct paimon_rows *rows, struct error *err)
{
    struct paimon_surplus_run *run = add_run(&feed->surplus, partition, bucket);
    size_t step = batch_rows_per_part(&rows->changes->added, rows->count, RECORD_BYTES);
    struct paimon_group group = {0};
    bool ok = true;

    run->spool = &feed->surplus.spool;
    run->offset = run->end = spool_size(run->spool);
    for (size_t done = 0; ok && done < rows->count; done += step) {
        struct row_range part = {done, MIN(step, rows->count - done)};

        ok = batch_spool_write(run->spool, paimon_group_fill(&group, &feed->layout, rows, part),
                               err);
        run->longest_record = MAX(run->longest_record, spool_size(run->spool) - run->end);
        run->end = spool_size(run->spool);
    }
    paimon_group_free(&group);
    return ok;
}

static bool read_run(void *context, struct batch *batch, struct error *err)
{
    struct paimon_surplus_run *run = context;
    struct span record;

    batch_truncate(batch, 0);
    if (run->offset == run->end)
        return true;
    if (!spool_read(run->spool, &run->offset, &record, err))
        return false;
    batch_unpack(record, batch);
    return true;
}

static bool write_bucket(struct paimon_feed *feed, const struct paimon_surplus_bucket *bucket,
                         struct error *err)
{
    const struct paimon_layout *layout = &feed->layout;
    size_t memory_bytes = feed->surplus.memory_bytes;
    size_t group_bytes = MIN(PAIMON_ROW_GROUP_BYTES, memory_bytes);
    atomic_bool never = false;
    struct external_merge *merge = external_merge_new(
        &(struct external_merge_options){.merge = {.schema = &layout->rows,
                                                   .sequence_field = layout->sequence_field,
                                                   .kind_field = layout->kind_field},
                                         .memory_bytes = memory_bytes,
                                         .spill_folder = feed->surplus.spool.folder,
                                         .cancelled = &never});
    struct paimon_writer writer;
    struct batch rows;
    bool ok;

    for (size_t i = 0; i < bucket->run_count; i++) {
        struct paimon_surplus_run *run = &bucket->runs[i];

        external_merge_add(
            merge,
            (struct external_run){{read_run, run}, run->end - run->offset, run->longest_record});
    }
    batch_init(&rows, &layout->rows);
    paimon_writer_init(&writer, layout,
                       paimon_feed_destination(feed, buf_span(&bucket->partition), bucket->number));
    do
        ok = external_merge_next(merge, group_bytes, &rows, err) &&
             paimon_writer_add(&writer, &rows, 0, rows.count, err);
    while (ok && rows.count > 0);
    ok = ok && paimon_writer_finish(&writer, &feed->changed, err);
    paimon_writer_free(&writer);
    batch_free(&rows);
    external_merge_free(merge);
    return ok;
}

bool paimon_surplus_write(struct paimon_feed *feed, struct error *err)
{
    bool ok = true;

    for (size_t i = 0; ok && i < feed->surplus.bucket_count; i++)
        ok = write_bucket(feed, &feed->surplus.buckets[i], err);
    paimon_surplus_clear(&feed->surplus);
    return ok;
}
