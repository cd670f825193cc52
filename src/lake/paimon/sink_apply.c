/* Each bucket that changes touch gets a level-0 file with the last step of each key. A key is in it
 * once, so all its rows can share one sequence number, which then takes no room. Small shares wait
 * on the shelf, under their partition and bucket, with their kinds as tags.
 */
#include "base/alloc.h"
#include "base/crew.h"
#include "lake/paimon/feed.h"
#include "row/merge.h"

/* Rows are numbered as by changes_reduce_to_steps. */
struct applying {
    struct paimon_feed *feed;
    const struct changes *changes;
    struct change_slice slice;
    const uint32_t *kinds; /* By row number; NULL if the number tells. */
};

/* Replaces the rows of `group`. The caller frees their kinds. */
static uint32_t *gather(const struct applying *applying, const uint32_t *rows, size_t count,
                        struct batch *group)
{
    uint32_t *kinds = xmalloc(count * sizeof *kinds);

    for (size_t i = 0; i < count; i++)
        kinds[i] = applying->kinds                         ? applying->kinds[rows[i]]
                   : rows[i] < applying->slice.added.count ? ROW_INSERT
                                                           : ROW_DELETE;
    batch_truncate(group, 0);
    changes_gather(group, applying->changes, &applying->slice, rows, count);
    return kinds;
}

static bool write_share(const struct applying *applying, const struct paimon_share *share,
                        int64_t sequence, struct paimon_entries *files, struct error *err)
{
    const struct paimon_feed *feed = applying->feed;
    size_t group_rows = paimon_group_rows(&applying->changes->added, share->row_count);
    int64_t *sequences = xmalloc(group_rows * sizeof *sequences);
    struct paimon_writer writer;
    struct batch group;
    bool ok = true;

    for (size_t i = 0; i < group_rows; i++)
        sequences[i] = sequence;
    batch_init(&group, &feed->layout.schema->columns);
    paimon_writer_init(&writer, &feed->layout,
                       paimon_feed_destination(feed, buf_span(&share->partition), share->bucket));
    for (size_t done = 0; ok && done < share->row_count; done += group_rows) {
        uint32_t *kinds =
            gather(applying, share->rows + done, MIN(group_rows, share->row_count - done), &group);
        struct batch view;

        paimon_layout_view(&feed->layout, &group, sequences, (int32_t *)kinds, &view);
        ok = paimon_writer_add(&writer, &view, 0, group.count, err);
        free(view.columns);
        free(kinds);
    }
    ok = ok && paimon_writer_finish(&writer, files, err);
    paimon_writer_free(&writer);
    batch_free(&group);
    free(sequences);
    return ok;
}

static struct shelf_pile *find_pile(struct paimon_feed *feed, const struct paimon_share *share)
{
    struct buf label = {0};

    buf_append(&label, share->partition.data, share->partition.len);
    buf_append_le(&label, (uint64_t)share->bucket, sizeof share->bucket);

    struct shelf_pile *pile = shelf_find(&feed->shelf, buf_span(&label));

    buf_free(&label);
    return pile;
}

struct unshelving {
    struct paimon_feed *feed;
    int64_t sequence; /* No two piles are of one bucket, so they can share it. */
    struct paimon_entries hands[CREW_MAX_HANDS];
};

static bool write_pile(void *context, const struct taken_pile *pile, size_t hand, struct error *err)
{
    struct unshelving *unshelving = context;
    /* Kinds come from the tags, so no row is looked for among the removed. */
    struct changes taken = {.added = pile->rows, .removed = pile->rows};
    struct applying applying = {
        unshelving->feed, &taken, {.added = {0, pile->rows.count}}, pile->tags};
    struct paimon_share share = {
        .partition = *pile->label, .rows = pile->order, .row_count = pile->count};

    share.partition.len -= sizeof share.bucket;
    share.bucket =
        (int32_t)load_le(share.partition.data + share.partition.len, sizeof share.bucket);
    return write_share(&applying, &share, unshelving->sequence, &unshelving->hands[hand], err);
}

static bool keep_pile(void *context, size_t hand, struct error *err)
{
    struct unshelving *unshelving = context;

    (void)err;
    paimon_entries_move(&unshelving->feed->changed, &unshelving->hands[hand]);
    return true;
}

/* Writes one pile, or with NULL all. */
static bool unshelve(struct paimon_feed *feed, struct shelf_pile *pile, struct error *err)
{
    if (pile ? pile->piece_count == 0 : feed->shelf.pile_count == 0)
        return true;

    struct unshelving unshelving = {.feed = feed, .sequence = ++feed->last_sequence};
    struct shelf_taker taker = {&feed->layout.schema->columns, &feed->identity, write_pile,
                                keep_pile, &unshelving};
    bool ok = pile ? shelf_take(&feed->shelf, pile, &taker, err)
                   : shelf_take_all(&feed->shelf, &taker, err);

    for (size_t i = 0; !ok && i < COUNT_OF(unshelving.hands); i++)
        paimon_entries_discard(&feed->layout, &unshelving.hands[i]);
    return ok;
}

static bool apply_share(const struct applying *applying, const struct paimon_share *share,
                        struct error *err)
{
    struct paimon_feed *feed = applying->feed;
    struct shelf_pile *pile = find_pile(feed, share);
    struct batch piece;

    if (!shelf_wants(&feed->shelf, &applying->changes->added, share->row_count))
        return unshelve(feed, pile, err) &&
               write_share(applying, share, ++feed->last_sequence, &feed->changed, err);
    batch_init(&piece, &feed->layout.schema->columns);

    uint32_t *kinds = gather(applying, share->rows, share->row_count, &piece);
    bool ok = shelf_put(&feed->shelf, pile, &piece, kinds, err);

    free(kinds);
    batch_free(&piece);
    return ok && (!shelf_pile_is_full(&feed->shelf, pile) || unshelve(feed, pile, err));
}

bool paimon_feed_write_shelved(struct paimon_feed *feed, struct error *err)
{
    bool ok = unshelve(feed, NULL, err);

    feed->is_torn |= !ok;
    return ok;
}

static bool apply_slice(const struct applying *applying, struct error *err)
{
    struct paimon_feed *feed = applying->feed;
    struct paimon_shares shares = {0};
    struct reduced reduced;

    changes_reduce_to_steps(applying->changes, &applying->slice, &feed->identity, &reduced);

    bool ok = key_log_append(&feed->log, &reduced.keys, err);

    keys_free(&reduced.keys);
    ok = ok && paimon_share_out(feed, applying->changes, &applying->slice, reduced.rows,
                                reduced.row_count, &shares, err);
    for (size_t i = 0; ok && i < shares.count; i++)
        ok = apply_share(applying, &shares.items[i], err);
    paimon_shares_free(&shares);
    reduced_free(&reduced);
    return ok && (!shelf_is_full(&feed->shelf) || paimon_feed_write_shelved(feed, err));
}

bool paimon_sink_apply(void *self, const struct changes *changes, struct error *err)
{
    struct paimon_sink *sink = self;
    struct paimon_feed *feed = sink->feed;
    struct applying applying = {.feed = feed, .changes = changes};
    bool ok = paimon_sink_prepare(sink, err);

    while (ok && changes_next_slice(changes, &applying.slice))
        ok = apply_slice(&applying, err);
    key_log_settle(&feed->log);
    key_log_trim(&feed->log);
    feed->is_torn |= !ok;
    return ok;
}
