/* Each bucket that changes touch gets a level-0 file with the last step of each key. A key is in it
 * once, so all its rows can share one sequence number, which then takes no room.
 */
#include "base/alloc.h"
#include "lake/paimon/feed.h"
#include "row/merge.h"

struct applying {
    struct paimon_feed *feed;
    const struct changes *changes;
    struct change_slice slice;
    struct batch group;
};

static bool write_group(struct applying *applying, struct paimon_writer *writer,
                        const uint32_t *rows, size_t count, struct error *err)
{
    int64_t *sequences = xmalloc(count * sizeof *sequences);
    int32_t *kinds = xmalloc(count * sizeof *kinds);
    struct batch view;

    for (size_t i = 0; i < count; i++) {
        sequences[i] = applying->feed->last_sequence;
        kinds[i] = rows[i] < applying->slice.added.count ? ROW_INSERT : ROW_DELETE;
    }
    batch_truncate(&applying->group, 0);
    changes_gather(&applying->group, applying->changes, &applying->slice, rows, count);
    paimon_layout_view(writer->layout, &applying->group, sequences, kinds, &view);

    bool ok = paimon_writer_add(writer, &view, 0, count, err);

    free(view.columns);
    free(kinds);
    free(sequences);
    return ok;
}

static bool write_share(struct applying *applying, const struct paimon_share *share,
                        struct error *err)
{
    struct paimon_feed *feed = applying->feed;
    size_t group_rows = paimon_group_rows(&applying->changes->added, share->row_count);
    struct paimon_writer writer;
    bool ok = true;

    paimon_writer_init(&writer, &feed->layout,
                       paimon_feed_destination(feed, buf_span(&share->partition), share->bucket));
    for (size_t done = 0; ok && done < share->row_count; done += group_rows)
        ok = write_group(applying, &writer, share->rows + done,
                         MIN(group_rows, share->row_count - done), err);
    ok = ok && paimon_writer_finish(&writer, &feed->changed, err);
    paimon_writer_free(&writer);
    return ok;
}

static bool apply_slice(struct applying *applying, struct error *err)
{
    struct paimon_feed *feed = applying->feed;
    struct paimon_shares shares = {0};
    struct reduced reduced;

    feed->last_sequence++;
    changes_reduce_to_steps(applying->changes, &applying->slice, &feed->identity, &reduced);

    bool ok = key_log_append(&feed->log, &reduced.keys, err);

    keys_free(&reduced.keys);
    ok = ok && paimon_share_out(feed, applying->changes, &applying->slice, reduced.rows,
                                reduced.row_count, &shares, err);
    for (size_t i = 0; ok && i < shares.count; i++)
        ok = write_share(applying, &shares.items[i], err);
    paimon_shares_free(&shares);
    reduced_free(&reduced);
    return ok;
}

bool paimon_sink_apply(void *self, const struct changes *changes, struct error *err)
{
    struct paimon_sink *sink = self;
    struct paimon_feed *feed = sink->feed;
    struct applying applying = {.feed = feed, .changes = changes};
    bool ok = paimon_sink_prepare(sink, err);

    batch_init(&applying.group, &feed->layout.schema->columns);
    while (ok && changes_next_slice(changes, &applying.slice))
        ok = apply_slice(&applying, err);
    batch_free(&applying.group);
    key_log_settle(&feed->log);
    key_log_trim(&feed->log);
    feed->is_torn |= !ok;
    return ok;
}
