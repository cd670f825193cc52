#include "lake/iceberg/backlog.h"

#include "base/alloc.h"
#include "base/crew.h"
#include "lake/iceberg/equality_deletes.h"
#include "lake/iceberg/file_writer.h"
#include "lake/iceberg/partition.h"
#include "lake/iceberg/position_deletes.h"

/* Of the caches' size, for a pass and for a pile. */
#define MEMORY_SHARE 4
#define TAG_MEMORY_BYTES (4 * KIB)
/* Its record of the log, and its part in a step of the merge. */
#define BYTES_PER_RUN (4 * KEY_LOG_RECORD_BYTES)
#define MIN_RUNS 8
/* Each takes a bit of memory while it is settled. */
#define MAX_KEYS ((size_t)1 << 25)

void backlog_init(struct backlog *backlog, struct file_inventory *inventory, struct key_log *log,
                  const struct lake_options *options)
{
    *backlog = (struct backlog){
        .inventory = inventory, .log = log, .memory_bytes = options->cache_bytes / MEMORY_SHARE};
    shelf_init(&backlog->shelf, options->spill_folder, backlog->memory_bytes);
    spool_init(&backlog->tags, options->spill_folder, TAG_MEMORY_BYTES);
}

void backlog_clear(struct backlog *backlog)
{
    for (size_t i = 0; i < backlog->written.count; i++)
        backlog->written.items[i]->is_in_backlog = false;
    free(backlog->written.items);
    free(backlog->runs);
    backlog->written = (struct data_files){0};
    backlog->runs = NULL;
    backlog->run_count = backlog->key_count = 0;
    shelf_clear(&backlog->shelf);
    spool_free(&backlog->tags);
}

bool backlog_is_full(const struct backlog *backlog)
{
    return backlog->run_count >= MAX(backlog->memory_bytes / BYTES_PER_RUN, MIN_RUNS) ||
           backlog->key_count >= MAX_KEYS || shelf_is_full(&backlog->shelf);
}

/* Files that the backlog has yet to take in. */
struct fresh_files {
    struct iceberg_files files;
    struct buf tags; /* Of all their rows. */
};

struct unshelving {
    struct backlog *backlog;
    struct fresh_files hands[CREW_MAX_HANDS];
};

/* Leaves `fresh` empty. */
static bool adopt_files(struct backlog *backlog, struct fresh_files *fresh, struct error *err)
{
    const struct data_files *all = &backlog->inventory->data;
    struct cursor tags = cursor_of(buf_span(&fresh->tags));
    size_t first = all->count;
    bool ok = true;

    file_inventory_add(backlog->inventory, &fresh->files);
    for (size_t i = first; i < all->count; i++) {
        struct data_file *data = all->items[i];

        data->is_in_backlog = true;
        *ARRAY_PUSH(backlog->written.items, backlog->written.count) = data;
        ok =
            ok && spool_append(&backlog->tags, (struct span){0},
                               cursor_take(&tags, data->file.record_count * sizeof(uint32_t)), err);
    }
    buf_free(&fresh->tags);
    return ok;
}

/* After a failure. The sink discards the inventory's uncommitted files, so they go there. */
static void abandon_files(struct backlog *backlog, struct fresh_files *fresh)
{
    file_inventory_add(backlog->inventory, &fresh->files);
    buf_free(&fresh->tags);
}

static bool write_files(const struct layout *layout, const struct batch *batch,
                        const struct partition *partition, struct iceberg_files *files,
                        struct error *err)
{
    struct file_writer writer = {0};
    bool ok = true;

    for (size_t done = 0, taken = 0; ok && done < partition->row_count; done += taken)
        ok = file_writer_open(&writer, layout, FILE_CHANGED_ROWS, layout->spec.id,
                              buf_span(&partition->tuple), err) &&
             file_writer_add_rows(&writer, batch, partition->rows + done,
                                  partition->row_count - done, &taken, err) &&
             file_writer_finish(&writer, files, err);
    file_writer_free(&writer);
    return ok;
}

static bool write_pile(void *context, const struct taken_pile *pile, size_t hand, struct error *err)
{
    struct unshelving *unshelving = context;
    struct fresh_files *fresh = &unshelving->hands[hand];
    struct partition all = {*pile->label, pile->order, pile->count};

    for (size_t i = 0; i < pile->count; i++)
        buf_append(&fresh->tags, &pile->tags[pile->order[i]], sizeof *pile->tags);
    return write_files(unshelving->backlog->inventory->layout, &pile->rows, &all, &fresh->files,
                       err);
}

static bool keep_pile(void *context, size_t hand, struct error *err)
{
    struct unshelving *unshelving = context;

    return adopt_files(unshelving->backlog, &unshelving->hands[hand], err);
}

/* Writes one pile, or with NULL all. */
static bool unshelve(struct backlog *backlog, struct shelf_pile *pile, struct error *err)
{
    const struct layout *layout = backlog->inventory->layout;
    struct unshelving unshelving = {.backlog = backlog};
    struct shelf_taker taker = {layout->schema, &layout->key_schema, write_pile, keep_pile,
                                &unshelving};
    bool ok = pile ? shelf_take(&backlog->shelf, pile, &taker, err)
                   : shelf_take_all(&backlog->shelf, &taker, err);

    for (size_t i = 0; !ok && i < COUNT_OF(unshelving.hands); i++)
        abandon_files(backlog, &unshelving.hands[i]);
    return ok;
}

/* `tags` has that of each listed row. */
static bool write_at_once(struct backlog *backlog, const struct batch *added,
                          const struct partition *partition, const uint32_t *tags,
                          struct error *err)
{
    struct fresh_files fresh = {0};

    buf_append(&fresh.tags, tags, partition->row_count * sizeof *tags);
    if (write_files(backlog->inventory->layout, added, partition, &fresh.files, err))
        return adopt_files(backlog, &fresh, err);
    abandon_files(backlog, &fresh);
    return false;
}

static bool shelve(struct backlog *backlog, const struct batch *added,
                   const struct partition *partition, const uint32_t *tags, struct error *err)
{
    struct shelf_pile *pile = shelf_find(&backlog->shelf, buf_span(&partition->tuple));
    struct batch piece;

    batch_init(&piece, backlog->inventory->layout->schema);
    batch_gather(&piece, added, partition->rows, partition->row_count);

    bool ok = shelf_put(&backlog->shelf, pile, &piece, tags, err);

    batch_free(&piece);
    return ok && (!shelf_pile_is_full(&backlog->shelf, pile) || unshelve(backlog, pile, err));
}

static bool add_rows(struct backlog *backlog, const struct batch *added,
                     const struct change_slice *slice, struct reduced *reduced, struct error *err)
{
    uint32_t *tags = xmalloc(reduced->row_count * sizeof *tags);
    struct partitions partitions;
    bool ok = true;

    partitions_split(&partitions, &backlog->inventory->layout->spec, added, reduced->rows,
                     reduced->row_count);
    for (size_t i = 0; ok && i < partitions.count; i++) {
        const struct partition *partition = &partitions.items[i];

        for (size_t row = 0; row < partition->row_count; row++)
            tags[row] = (uint32_t)backlog->key_count +
                        reduced->key_numbers[partition->rows[row] - slice->added.first];
        ok = shelf_wants(&backlog->shelf, added, partition->row_count)
                 ? shelve(backlog, added, partition, tags, err)
                 : write_at_once(backlog, added, partition, tags, err);
    }
    partitions_free(&partitions);
    free(tags);
    return ok;
}

bool backlog_add(struct backlog *backlog, const struct changes *changes,
                 const struct change_slice *slice, struct error *err)
{
    struct reduced reduced;

    changes_reduce(changes, slice, &backlog->inventory->layout->key_schema, &reduced);

    struct key_run run = {key_log_end(backlog->log), reduced.keys.count};
    bool ok = key_log_append(backlog->log, &reduced.keys, err);

    keys_free(&reduced.keys);
    ok = ok && add_rows(backlog, &changes->added, slice, &reduced, err);
    *ARRAY_PUSH(backlog->runs, backlog->run_count) = run;
    backlog->key_count += run.count;
    reduced_free(&reduced);
    return ok;
}

bool backlog_write_rows(struct backlog *backlog, struct error *err)
{
    return unshelve(backlog, NULL, err);
}

static bool doom_older_rows(struct backlog *backlog, uint64_t *repeated, struct error *err)
{
    struct file_inventory *inventory = backlog->inventory;
    const struct schema *key_schema = &inventory->layout->key_schema;
    struct key_merge *merge =
        key_merge_new(backlog->log, key_schema, backlog->runs, backlog->run_count, repeated);
    struct data_files targets = {0};
    struct keys keys;
    bool ok;

    for (size_t i = 0; i < inventory->data.count; i++) {
        struct data_file *data = inventory->data.items[i];

        if (!data->is_in_backlog && !equality_deletes_reach(inventory->layout, &data->file))
            *ARRAY_PUSH(targets.items, targets.count) = data;
    }
    keys_init(&keys, key_schema);
    do
        ok = key_merge_next(merge, backlog->memory_bytes, &keys, err) &&
             position_deletes_find(inventory, targets, &keys, err);
    while (ok && keys.count > 0);
    keys_free(&keys);
    free(targets.items);
    key_merge_free(merge);
    return ok;
}

static bool doom_own_rows(struct backlog *backlog, const uint64_t *repeated, struct error *err)
{
    uint64_t offset = 0;

    for (size_t i = 0; backlog->run_count > 1 && i < backlog->written.count; i++) {
        struct span tags;

        if (!spool_read(&backlog->tags, &offset, &tags, err))
            return false;
        for (size_t row = 0; row < tags.len / sizeof(uint32_t); row++) {
            uint64_t key = load_le(tags.data + row * sizeof(uint32_t), sizeof(uint32_t));

            if (repeated[key / 64] >> key % 64 & 1)
                position_deletes_doom(backlog->inventory, backlog->written.items[i], row);
        }
    }
    return true;
}

bool backlog_write_deletes(struct backlog *backlog, struct error *err)
{
    uint64_t *repeated = xcalloc(backlog->key_count / 64 + 1, sizeof *repeated);
    bool ok = doom_older_rows(backlog, repeated, err) && doom_own_rows(backlog, repeated, err) &&
              position_deletes_write(backlog->inventory, err);

    free(repeated);
    if (ok)
        backlog_clear(backlog);
    return ok;
}
