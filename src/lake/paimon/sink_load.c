/* A load writes its files without looking at the table. Their sequence number is below that of any
 * change, so changes win every merge.
 *
 * A bucket's file grows for as long as its rows keep ascending. With many buckets a write brings
 * too few rows for each to make a row group, so those wait in a spool until more have come.
 */
#include "base/alloc.h"
#include "lake/paimon/feed.h"
#include "row/batch_spool.h"
#include "row/key_sort.h"

/* Eight loads stay below the usual limit of 1024 descriptors. */
#define MAX_OPEN_FILES 100
#define MIN_GROUP_BYTES MIB
#define SPOOL_MEMORY_BYTES (256 * KIB)
#define MAX_SPOOL_BYTES (256 * MIB)
/* What a load holds in memory for each column of each row group, in a footer and then in a manifest
 * entry; for each bucket; and for them all before it asks to be finished. */
#define COLUMN_CHUNK_BYTES 128
#define TARGET_BYTES 1024
#define MAX_HELD_BYTES (8 * MIB)

struct target {
    struct buf partition;
    struct paimon_writer writer;
    struct buf last_key;
    uint64_t *waiting; /* Offsets in the spool. */
    size_t waiting_count;
};

struct paimon_load {
    struct paimon_sink *sink;
    struct paimon_feed *feed;
    int64_t sequence;
    struct key_log_mark begun;
    struct target **targets; /* By the partition's bytes, then bucket. */
    size_t target_count;
    size_t open_count;
    struct spool spool;
    struct batch group;
    struct key_range range;
    struct paimon_entries finished;
    size_t held_bytes;
    bool has_full_file;
};

/* A batch, with the identity of each row, and its rows in that order. A row whose chunk key changed
 * may have been read twice. A file may hold it only once, and the change outdoes either copy. */
struct sorted_rows {
    const struct batch *batch;
    struct keys keys;
    uint32_t *order;
    size_t count;
};

static void *begin_load(void *self)
{
    struct paimon_sink *sink = self;
    struct paimon_load *load = xcalloc(1, sizeof *load);

    load->sink = sink;
    load->feed = sink->feed;
    load->sequence = PAIMON_LOADED_SEQUENCE;
    spool_init(&load->spool, sink->lake->options.spill_folder, SPOOL_MEMORY_BYTES);
    batch_init(&load->group, &load->feed->layout.schema->columns);
    key_log_set_mark(&load->feed->log, &load->begun);
    return load;
}

static void *begin_carried_load(void *self)
{
    struct paimon_load *load = begin_load(self);

    load->sequence = PAIMON_CARRIED_SEQUENCE;
    return load;
}

static void sort_rows(struct sorted_rows *sorted, const struct paimon_load *load,
                      const struct batch *batch)
{
    sorted->batch = batch;
    sorted->order = numbers_from(0, batch->count);
    keys_init(&sorted->keys, &load->feed->identity);
    keys_encode(&sorted->keys, batch, 0, batch->count);
    sorted->count = keys_sort_unique(&sorted->keys, sorted->order, batch->count);
}

static void free_sorted(struct sorted_rows *sorted)
{
    keys_free(&sorted->keys);
    free(sorted->order);
}

static void set_key(struct buf *to, struct span key)
{
    to->len = 0;
    buf_append(to, key.data, key.len);
}

static void widen_range(struct paimon_load *load, const struct sorted_rows *sorted)
{
    struct span lowest = keys_at(&sorted->keys, sorted->order[0]);
    struct span highest = keys_at(&sorted->keys, sorted->order[sorted->count - 1]);

    if (load->target_count == 0 || span_compare(lowest, buf_span(&load->range.lower)) < 0)
        set_key(&load->range.lower, lowest);
    if (span_compare(highest, buf_span(&load->range.upper)) > 0)
        set_key(&load->range.upper, highest);
}

static struct target *find_target(struct paimon_load *load, const struct paimon_share *share)
{
    size_t low = 0;

    for (size_t high = load->target_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        struct target *target = load->targets[middle];
        int order = span_compare(buf_span(&target->partition), buf_span(&share->partition));

        if (order == 0 && target->writer.to.bucket == share->bucket)
            return target;
        if (order < 0 || (order == 0 && target->writer.to.bucket < share->bucket))
            low = middle + 1;
        else
            high = middle;
    }

    struct target *target = xcalloc(1, sizeof *target);
    struct target **slot = ARRAY_PUSH(load->targets, load->target_count);

    for (; slot > load->targets + low; slot--)
        slot[0] = slot[-1];
    set_key(&target->partition, buf_span(&share->partition));
    paimon_writer_init(
        &target->writer, &load->feed->layout,
        paimon_feed_destination(load->feed, buf_span(&target->partition), share->bucket));
    load->held_bytes += TARGET_BYTES;
    return *slot = target;
}

static bool end_file(struct paimon_load *load, struct target *target, struct error *err)
{
    load->open_count -= target->writer.parquet != NULL;
    return paimon_writer_finish(&target->writer, &load->finished, err);
}

static bool write_group(struct paimon_load *load, struct target *target, const struct batch *batch,
                        struct row_range rows, struct error *err)
{
    const struct paimon_layout *layout = &load->feed->layout;
    int64_t *sequences = xmalloc((rows.first + rows.count) * sizeof *sequences);
    int32_t *inserts = xcalloc(rows.first + rows.count, sizeof *inserts);
    struct batch view;

    for (size_t i = rows.first; i < rows.first + rows.count; i++)
        sequences[i] = load->sequence;
    load->open_count += target->writer.parquet == NULL;
    load->held_bytes += layout->stored.field_count * COLUMN_CHUNK_BYTES;
    paimon_layout_view(layout, batch, sequences, inserts, &view);

    bool ok = paimon_writer_add(&target->writer, &view, rows.first, rows.count, err);

    load->has_full_file |=
        paimon_writer_bytes(&target->writer) >= (uint64_t)layout->schema->options.target_file_bytes;
    free(view.columns);
    free(inserts);
    free(sequences);
    return ok;
}

static bool are_consecutive(const uint32_t *rows, size_t count)
{
    uint32_t gaps = 0;

    for (size_t i = 1; i < count; i++)
        gaps |= rows[i] - rows[i - 1] - 1;
    return gaps == 0;
}

static void gather(struct paimon_load *load, const struct batch *batch, const uint32_t *rows,
                   size_t count)
{
    batch_truncate(&load->group, 0);
    batch_gather(&load->group, batch, rows, count);
}

/* The listed rows ascend. */
static bool write_run(struct paimon_load *load, struct target *target,
                      const struct sorted_rows *sorted, const uint32_t *rows, size_t count,
                      struct error *err)
{
    size_t group_rows = batch_rows_per_part(sorted->batch, count, PAIMON_ROW_GROUP_BYTES);
    bool ok = span_compare(keys_at(&sorted->keys, rows[0]), buf_span(&target->last_key)) > 0 ||
              end_file(load, target, err);

    set_key(&target->last_key, keys_at(&sorted->keys, rows[count - 1]));
    if (are_consecutive(rows, count))
        return ok &&
               write_group(load, target, sorted->batch, (struct row_range){rows[0], count}, err);
    for (size_t done = 0; ok && done < count; done += group_rows) {
        gather(load, sorted->batch, rows + done, MIN(group_rows, count - done));
        ok = write_group(load, target, &load->group, (struct row_range){0, load->group.count}, err);
    }
    return ok;
}

static bool write_waiting(struct paimon_load *load, struct target *target, struct error *err)
{
    struct batch rows;
    bool ok = true;

    batch_init(&rows, load->group.schema);
    for (size_t i = 0; ok && i < target->waiting_count; i++) {
        struct sorted_rows sorted;

        ok = batch_spool_read(&load->spool, target->waiting[i], &rows, err);
        if (!ok || (i + 1 < target->waiting_count && batch_bytes(&rows) < PAIMON_ROW_GROUP_BYTES))
            continue;
        sort_rows(&sorted, load, &rows);
        ok = write_run(load, target, &sorted, sorted.order, sorted.count, err);
        free_sorted(&sorted);
        batch_truncate(&rows, 0);
    }
    batch_free(&rows);
    free(target->waiting);
    target->waiting = NULL;
    target->waiting_count = 0;
    return ok;
}

static bool empty_spool(struct paimon_load *load, size_t files_left_open, struct error *err)
{
    for (size_t i = 0; i < load->target_count; i++) {
        if (!write_waiting(load, load->targets[i], err) ||
            (load->open_count > files_left_open && !end_file(load, load->targets[i], err)))
            return false;
    }
    spool_free(&load->spool);
    return true;
}

static bool write_share(struct paimon_load *load, const struct sorted_rows *sorted,
                        const struct paimon_share *share, struct error *err)
{
    const struct batch *batch = sorted->batch;
    struct target *target = find_target(load, share);
    size_t bytes = batch_row_bytes(batch) * share->row_count;
    size_t group_rows = batch_rows_per_part(batch, share->row_count, PAIMON_ROW_GROUP_BYTES);
    bool ok = true;

    if (bytes >= MIN_GROUP_BYTES && (target->writer.parquet || load->open_count < MAX_OPEN_FILES))
        return write_waiting(load, target, err) &&
               write_run(load, target, sorted, share->rows, share->row_count, err);
    for (size_t done = 0; ok && done < share->row_count; done += group_rows) {
        gather(load, batch, share->rows + done, MIN(group_rows, share->row_count - done));
        *ARRAY_PUSH(target->waiting, target->waiting_count) = spool_size(&load->spool);
        ok = batch_spool_write(&load->spool, &load->group, err);
    }
    return ok;
}

static bool write_rows(void *self, const struct batch *rows, struct error *err)
{
    struct paimon_load *load = self;
    struct changes inserts = {.added = *rows};
    struct change_slice all = {.added = {0, rows->count}};
    struct paimon_shares shares = {0};
    struct sorted_rows sorted;

    if (rows->count == 0)
        return true;
    sort_rows(&sorted, load, rows);
    widen_range(load, &sorted);

    bool ok =
        paimon_share_out(load->feed, &inserts, &all, sorted.order, sorted.count, &shares, err);

    for (size_t i = 0; ok && i < shares.count; i++)
        ok = write_share(load, &sorted, &shares.items[i], err);
    paimon_shares_free(&shares);
    free_sorted(&sorted);
    return ok &&
           (spool_size(&load->spool) < MAX_SPOOL_BYTES || empty_spool(load, MAX_OPEN_FILES, err));
}

static bool is_full(const void *self)
{
    const struct paimon_load *load = self;

    return load->has_full_file || load->held_bytes >= MAX_HELD_BYTES;
}

static void free_targets(struct paimon_load *load)
{
    for (size_t i = 0; i < load->target_count; i++) {
        struct target *target = load->targets[i];

        paimon_writer_free(&target->writer);
        buf_free(&target->partition);
        buf_free(&target->last_key);
        free(target->waiting);
        free(target);
    }
    free(load->targets);
    load->targets = NULL;
    load->target_count = 0;
    spool_free(&load->spool);
    batch_free(&load->group);
}

static bool finish_load(void *self, struct error *err)
{
    struct paimon_load *load = self;
    bool ok = empty_spool(load, 0, err);

    /* It may wait long for the stream, beside many others. */
    free_targets(load);
    return ok && (load->sequence != PAIMON_CARRIED_SEQUENCE ||
                  paimon_merge_carried_files(load->sink, &load->finished, err));
}

static bool add_load(void *self, struct error *err)
{
    struct paimon_load *load = self;
    struct paimon_feed *feed = load->feed;
    bool ok = paimon_sink_prepare(load->sink, err) &&
              paimon_drop_stale_rows(feed, load->begun.offset, &load->range, &load->finished, err);

    if (ok)
        paimon_entries_move(&feed->loaded, &load->finished);
    feed->is_torn |= !ok;
    key_log_drop_mark(&feed->log, &load->begun);
    key_log_trim(&feed->log);
    return ok;
}

static void free_load(void *self)
{
    struct paimon_load *load = self;

    key_log_drop_mark(&load->feed->log, &load->begun);
    free_targets(load);
    paimon_entries_discard(&load->feed->layout, &load->finished);
    key_range_free(&load->range);
    free(load);
}

const struct load_functions paimon_load_functions = {.begin = begin_load,
                                                     .begin_carried = begin_carried_load,
                                                     .write = write_rows,
                                                     .is_full = is_full,
                                                     .finish = finish_load,
                                                     .add = add_load,
                                                     .free = free_load};
