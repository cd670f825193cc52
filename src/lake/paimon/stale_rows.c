/* Streaming readers take files as they are committed, whatever their sequence numbers say. So a
 * loaded row must not be published after a change that it predates. Changes that go in the same
 * commit are listed after it, and cost nothing here.
 *
 * Each pass takes as many of the changed keys as fit in memory, and marks their rows.
 */
#include "base/alloc.h"
#include "lake/paimon/feed.h"
#include "row/key_set.h"
#include "row/key_sort.h"

#define PASS_KEYS ((size_t)1 << 18)
#define PASS_BYTES (8 * MIB)
#define SLICE_ROWS 4096

struct sifting {
    struct paimon_feed *feed;
    struct paimon_entries *files;
    struct key_set changed;
    uint8_t **stale; /* For each file a bit for each row, or NULL if none is set. */
    size_t file;     /* The one being read, */
    uint64_t row;    /* and how many of its rows were. */
    struct batch kept;
    struct paimon_writer writer;
};

typedef bool slice_visitor(struct sifting *sifting, const struct batch *slice, struct error *err);

static bool read_file(struct sifting *sifting, const struct schema *wanted, slice_visitor *visit,
                      struct error *err)
{
    const struct paimon_layout *layout = &sifting->feed->layout;
    const struct paimon_entry *entry = &sifting->files->items[sifting->file];
    struct parquet_reader *reader = NULL;
    struct batch slice;
    char *path = NULL;
    bool ok = paimon_entry_path(layout, entry, &path, err) &&
              parquet_reader_open(layout->store, path, wanted, &reader, err);

    batch_init(&slice, wanted);
    sifting->row = 0;
    for (size_t group = 0; ok && group < parquet_reader_row_group_count(reader); group++) {
        parquet_reader_seek(reader, group);
        do {
            ok = parquet_reader_next(reader, SLICE_ROWS, &slice, err);
            if (ok && sifting->row + slice.count > (uint64_t)entry->file.row_count)
                ok = error_set(err, ERROR_TABLE, "%s has changed since we wrote it", path);
            ok = ok && visit(sifting, &slice, err);
            sifting->row += slice.count;
        } while (ok && slice.count > 0);
    }
    batch_free(&slice);
    parquet_reader_free(reader);
    free(path);
    return ok;
}

static bool mark_slice(struct sifting *sifting, const struct batch *slice, struct error *err)
{
    uint8_t **stale = &sifting->stale[sifting->file];
    uint32_t found[SLICE_ROWS];
    struct keys keys;

    (void)err;
    keys_init(&keys, slice->schema);
    keys_encode(&keys, slice, 0, slice->count);

    size_t count = key_set_find(&sifting->changed, &keys, found);

    if (count > 0 && !*stale)
        *stale = xcalloc((size_t)sifting->files->items[sifting->file].file.row_count / 8 + 1, 1);
    for (size_t i = 0; i < count; i++)
        (*stale)[(sifting->row + found[i]) / 8] |= 1U << (sifting->row + found[i]) % 8;
    keys_free(&keys);
    return true;
}

static bool mark_files(struct sifting *sifting, const struct keys *changed, struct error *err)
{
    struct keys sorted;
    bool ok = true;

    free(keys_copy_sorted(&sorted, changed));
    key_set_init(&sifting->changed, &sorted);
    for (sifting->file = 0; ok && sifting->file < sifting->files->count; sifting->file++)
        ok = read_file(sifting, changed->schema, mark_slice, err);
    key_set_free(&sifting->changed);
    keys_free(&sorted);
    return ok;
}

static bool mark_all(struct sifting *sifting, uint64_t offset, const struct key_range *range,
                     struct error *err)
{
    struct paimon_feed *feed = sifting->feed;
    struct keys logged;
    struct keys changed;
    bool ok = true;

    keys_init(&logged, &feed->identity);
    keys_init(&changed, &feed->identity);
    while (ok && offset < feed->committed_keys) {
        ok = key_log_read(&feed->log, &offset, &logged, err);
        for (size_t i = 0; i < logged.count; i++) {
            if (key_range_holds(range, keys_at(&logged, i)))
                keys_add(&changed, keys_at(&logged, i));
        }
        if (ok && changed.count > 0 &&
            (offset >= feed->committed_keys || changed.count >= PASS_KEYS ||
             keys_bytes(&changed) >= PASS_BYTES)) {
            ok = mark_files(sifting, &changed, err);
            keys_clear(&changed);
        }
    }
    keys_free(&changed);
    keys_free(&logged);
    return ok;
}

static bool write_kept(struct sifting *sifting, struct error *err)
{
    bool ok = paimon_writer_add(&sifting->writer, &sifting->kept, 0, sifting->kept.count, err);

    batch_truncate(&sifting->kept, 0);
    return ok;
}

static bool copy_slice(struct sifting *sifting, const struct batch *slice, struct error *err)
{
    const uint8_t *stale = sifting->stale[sifting->file];
    uint32_t rows[SLICE_ROWS];
    size_t count = 0;

    for (uint32_t i = 0; i < slice->count; i++) {
        rows[count] = i;
        count += !(stale[(sifting->row + i) / 8] >> (sifting->row + i) % 8 & 1);
    }
    batch_gather(&sifting->kept, slice, rows, count);
    return batch_bytes(&sifting->kept) < PAIMON_ROW_GROUP_BYTES || write_kept(sifting, err);
}

static bool copy_file(struct sifting *sifting, struct paimon_entries *copies, struct error *err)
{
    const struct paimon_feed *feed = sifting->feed;
    const struct paimon_entry *entry = &sifting->files->items[sifting->file];

    paimon_writer_init(&sifting->writer, &feed->layout,
                       paimon_feed_destination(feed, buf_span(&entry->partition), entry->bucket));

    bool ok = read_file(sifting, &feed->layout.rows, copy_slice, err) && write_kept(sifting, err) &&
              paimon_writer_finish(&sifting->writer, copies, err);

    paimon_writer_free(&sifting->writer);
    return ok;
}

bool paimon_drop_stale_rows(struct paimon_feed *feed, uint64_t offset,
                            const struct key_range *range, struct paimon_entries *files,
                            struct error *err)
{
    struct sifting sifting = {
        .feed = feed, .files = files, .stale = xcalloc(files->count, sizeof(uint8_t *))};
    struct paimon_entries result = {0};
    bool ok = mark_all(&sifting, offset, range, err);

    batch_init(&sifting.kept, &feed->layout.rows);
    for (sifting.file = 0; sifting.file < files->count; sifting.file++) {
        struct paimon_entry *entry = &files->items[sifting.file];

        if (ok && sifting.stale[sifting.file]) {
            ok = copy_file(&sifting, &result, err);
            paimon_entry_discard(&feed->layout, entry);
            paimon_entry_free(entry);
        } else {
            *ARRAY_PUSH(result.items, result.count) = *entry;
        }
        free(sifting.stale[sifting.file]);
    }
    batch_free(&sifting.kept);
    free(sifting.stale);
    free(files->items);
    *files = result;
    return ok;
}
