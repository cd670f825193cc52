/* Each bucket that changes touch gets a level-0 file with the last step of each key. Small shares
 * wait on the shelf, under their partition and bucket, with their kinds as tags.
 */
#include "base/alloc.h"
#include "base/crew.h"
#include "lake/paimon/feed.h"
#include "lake/paimon/universal.h"

static bool write_file(const struct paimon_feed *feed, struct span partition, int32_t bucket,
                       const struct paimon_rows *rows, struct paimon_entries *files,
                       struct error *err)
{
    struct paimon_writer writer;

    paimon_writer_init(&writer, &feed->layout, paimon_feed_destination(feed, partition, bucket));

    bool ok =
        paimon_writer_add_rows(&writer, rows, err) && paimon_writer_finish(&writer, files, err);

    paimon_writer_free(&writer);
    return ok;
}

/* The last place below the stop trigger is kept for the surplus. */
static bool has_room_for_run(const struct paimon_sink *sink, struct span partition, int32_t bucket)
{
    const struct paimon_feed *feed = sink->feed;
    const struct paimon_bucket *live =
        paimon_live_bucket(paimon_kept_files(sink), partition, bucket);
    struct paimon_runs runs = {0};

    if (paimon_surplus_has(&feed->surplus, partition, bucket))
        return false;
    if (live)
        paimon_runs_list(&runs, live);

    int64_t count = (int64_t)runs.count;

    for (size_t i = 0; i < feed->changed.count; i++) {
        const struct paimon_entry *entry = &feed->changed.items[i];

        count += entry->bucket == bucket && span_equal(buf_span(&entry->partition), partition);
    }
    paimon_runs_free(&runs);
    return count + 1 < feed->layout.schema->options.stop_trigger;
}

static bool add_run(struct paimon_sink *sink, struct span partition, int32_t bucket,
                    struct paimon_rows rows, struct error *err)
{
    struct paimon_feed *feed = sink->feed;

    rows.sequence = ++feed->last_sequence;
    return has_room_for_run(sink, partition, bucket)
               ? write_file(feed, partition, bucket, &rows, &feed->changed, err)
               : paimon_surplus_put(feed, partition, bucket, &rows, err);
}

static struct shelf_pile *find_pile(struct paimon_feed *feed, struct span partition, int32_t bucket)
{
    struct buf label = {0};

    buf_append(&label, partition.data, partition.len);
    buf_append_le(&label, (uint64_t)bucket, sizeof bucket);

    struct shelf_pile *pile = shelf_find(&feed->shelf, buf_span(&label));

    buf_free(&label);
    return pile;
}

struct unshelving {
    struct paimon_sink *sink;
    bool takes_all;   /* Then each pile becomes a file, on any thread. */
    int64_t sequence; /* For those. No two piles are of one bucket, so they can share it. */
    struct paimon_entries hands[CREW_MAX_HANDS];
};

static bool write_pile(void *context, const struct taken_pile *pile, size_t hand, struct error *err)
{
    struct unshelving *unshelving = context;
    /* Kinds come from the tags, so no row is looked for among the removed. */
    struct changes taken = {.added = pile->rows, .removed = pile->rows};
    struct paimon_rows rows = {&taken,      {.added = {0, pile->rows.count}},
                               pile->order, pile->count,
                               pile->tags,  unshelving->sequence};
    struct span partition = {pile->label->data, pile->label->len - sizeof(int32_t)};
    int32_t bucket = (int32_t)load_le(partition.data + partition.len, sizeof bucket);

    return unshelving->takes_all ? write_file(unshelving->sink->feed, partition, bucket, &rows,
                                              &unshelving->hands[hand], err)
                                 : add_run(unshelving->sink, partition, bucket, rows, err);
}

static bool keep_pile(void *context, size_t hand, struct error *err)
{
    struct unshelving *unshelving = context;

    (void)err;
    paimon_entries_move(&unshelving->sink->feed->changed, &unshelving->hands[hand]);
    return true;
}

/* Takes one pile, or with NULL all. */
static bool unshelve(struct paimon_sink *sink, struct shelf_pile *pile, struct error *err)
{
    struct paimon_feed *feed = sink->feed;

    if (pile ? pile->piece_count == 0 : feed->shelf.pile_count == 0)
        return true;

    struct unshelving unshelving = {
        .sink = sink, .takes_all = !pile, .sequence = pile ? 0 : ++feed->last_sequence};
    struct shelf_taker taker = {&feed->layout.schema->columns, &feed->identity, write_pile,
                                keep_pile, &unshelving};
    bool ok = pile ? shelf_take(&feed->shelf, pile, &taker, err)
                   : shelf_take_all(&feed->shelf, &taker, err);

    for (size_t i = 0; !ok && i < COUNT_OF(unshelving.hands); i++)
        paimon_entries_discard(&feed->layout, &unshelving.hands[i]);
    return ok;
}

static bool apply_share(struct paimon_sink *sink, struct paimon_rows rows,
                        const struct paimon_share *share, struct error *err)
{
    struct paimon_feed *feed = sink->feed;
    struct shelf_pile *pile = find_pile(feed, buf_span(&share->partition), share->bucket);
    struct paimon_group piece = {0};

    rows.numbers = share->rows;
    rows.count = share->row_count;
    if (!shelf_wants(&feed->shelf, &rows.changes->added, rows.count))
        return unshelve(sink, pile, err) &&
               add_run(sink, buf_span(&share->partition), share->bucket, rows, err);
    paimon_group_fill(&piece, &feed->layout, &rows, (struct row_range){0, rows.count});

    bool ok =
        shelf_put(&feed->shelf, pile, &piece.columns, (const uint32_t *)piece.kinds.data, err);

    paimon_group_free(&piece);
    return ok && (!shelf_pile_is_full(&feed->shelf, pile) || unshelve(sink, pile, err));
}

bool paimon_sink_write_waiting(struct paimon_sink *sink, struct error *err)
{
    struct paimon_feed *feed = sink->feed;
    bool ok = true;

    for (size_t i = 0; ok && i < feed->surplus.bucket_count; i++) {
        const struct paimon_surplus_bucket *bucket = &feed->surplus.buckets[i];

        ok = unshelve(sink, find_pile(feed, buf_span(&bucket->partition), bucket->number), err);
    }
    ok = ok && paimon_surplus_write(feed, err) && unshelve(sink, NULL, err);
    feed->is_torn |= !ok;
    return ok;
}

static bool apply_slice(struct paimon_sink *sink, struct paimon_rows rows, struct error *err)
{
    struct paimon_feed *feed = sink->feed;
    struct paimon_shares shares = {0};
    struct reduced reduced;

    changes_reduce_to_steps(rows.changes, &rows.slice, &feed->identity, &reduced);

    bool ok = key_log_append(&feed->log, &reduced.keys, err);

    keys_free(&reduced.keys);
    ok = ok && paimon_share_out(feed, rows.changes, &rows.slice, reduced.rows, reduced.row_count,
                                &shares, err);
    for (size_t i = 0; ok && i < shares.count; i++)
        ok = apply_share(sink, rows, &shares.items[i], err);
    paimon_shares_free(&shares);
    reduced_free(&reduced);
    if (ok && (shelf_is_full(&feed->shelf) || paimon_surplus_is_full(&feed->surplus)))
        return paimon_sink_write_waiting(sink, err);
    return ok;
}

bool paimon_sink_apply(void *self, const struct changes *changes, struct error *err)
{
    struct paimon_sink *sink = self;
    struct paimon_feed *feed = sink->feed;
    struct paimon_rows rows = {.changes = changes};
    bool ok = paimon_sink_prepare(sink, err);

    while (ok && changes_next_slice(changes, &rows.slice))
        ok = apply_slice(sink, rows, err);
    key_log_settle(&feed->log);
    key_log_trim(&feed->log);
    feed->is_torn |= !ok;
    return ok;
}
