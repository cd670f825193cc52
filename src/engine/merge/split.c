#include "engine/merge/split.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/statvfs.h>

#include "base/alloc.h"
#include "base/shared.h"
#include "engine/merge/hidden.h"
#include "engine/merge/shard_scan.h"
#include "engine/merge/sorter.h"
#include "row/batch_spool.h"

#define SPOOL_MEMORY_BYTES (256 * KIB)
/* So that many small changes cannot fill memory with their numbers. */
#define BYTES_PER_LAYER (4 * KIB)

/* A shard's pieces form a chain from its last to its first, so they take no memory. Each is two
 * records: the place of the piece before, and the rows. A place is an offset plus one. */
#define NO_PIECE UINT64_MAX

/* One shard's changes since the split was made. */
struct sequel {
    bool is_lost;
    struct delivery shape; /* Just the two schemas. */
    size_t *layers;
    size_t layer_count;
    uint64_t bytes;
};

struct split {
    struct strings labels;
    struct schema schema;
    size_t memory_bytes;
    _Atomic enum split_state state;

    /* Under the lock of the hub's sink: */
    struct sequel *sequels;
    struct pile *changes;

    pthread_mutex_t lock; /* For the rest. */
    struct scan *table;
    struct batch hidden;
    struct spool rows;
    uint64_t *last_pieces;
    uint64_t room;
};

static void empty_split(void *object)
{
    struct split *split = object;

    for (size_t i = 0; i < split->labels.count; i++) {
        delivery_free(&split->sequels[i].shape);
        free(split->sequels[i].layers);
    }
    free(split->sequels);
    shared_release(split->changes);
    scan_free(split->table);
    batch_free(&split->hidden);
    spool_free(&split->rows);
    free(split->last_pieces);
    schema_free(&split->schema);
    strings_free(&split->labels);
    pthread_mutex_destroy(&split->lock);
}

bool split_new(const struct dock *dock, const json_t *hidden, struct strings *labels,
               struct split **made, struct error *err)
{
    struct split *split = shared_new(sizeof *split, empty_split);

    split->labels = *labels;
    *labels = (struct strings){0};
    strings_sort(&split->labels);
    schema_copy(&split->schema, dock->schema);
    split->memory_bytes = dock->memory_bytes;
    split->sequels = xcalloc(split->labels.count, sizeof *split->sequels);
    split->changes = pile_new(dock->spill_folder);
    pthread_mutex_init(&split->lock, NULL);
    batch_init(&split->hidden, &split->schema);
    spool_init(&split->rows, dock->spill_folder, SPOOL_MEMORY_BYTES);
    split->last_pieces = xcalloc(split->labels.count, sizeof *split->last_pieces);
    for (size_t i = 0; i < split->labels.count; i++)
        split->last_pieces[i] = NO_PIECE;

    bool ok = hidden_read(hidden, NULL, &split->hidden, err) &&
              sink_scan(dock->sink, &split->schema, dock->memory_bytes, &split->table, err);

    *made = ok ? split : NULL;
    if (!ok)
        shared_release(split);
    return ok;
}

static struct sequel *sequel_of(const struct split *split, const char *label)
{
    size_t shard = sorter_find(&split->labels, span_of_text(label));

    return shard < split->labels.count && !split->sequels[shard].is_lost ? &split->sequels[shard]
                                                                         : NULL;
}

static bool keep_changes(struct split *split, struct sequel *sequel,
                         const struct delivery *delivery)
{
    struct pile *pile = delivery->first_changes;
    struct delivery *shape = &sequel->shape;
    struct error ignored;

    if (pile->layer_count == 0)
        return true;
    if (sequel->layer_count == 0) {
        schema_copy(&shape->schema, &delivery->schema);
        schema_copy(&shape->removed, &delivery->removed);
    }
    sequel->bytes += spool_size(&pile->spool) + pile->layer_count * BYTES_PER_LAYER;

    struct changes *changes = changes_new(&shape->schema, &shape->removed);
    bool ok = sequel->bytes <= shard_scan_room_for_changes(split->memory_bytes) &&
              schema_same_fields(&shape->schema, &delivery->schema) &&
              schema_same_fields(&shape->removed, &delivery->removed);

    for (size_t i = 0; ok && i < pile->layer_count; i++) {
        *ARRAY_PUSH(sequel->layers, sequel->layer_count) = split->changes->layer_count;
        ok = pile_read(pile, i, changes, &ignored);
        if (ok && !pile_add_changes(split->changes, changes, &ignored)) {
            /* The pile may end in half a record now. */
            for (size_t j = 0; j < split->labels.count; j++)
                split->sequels[j].is_lost = true;
            ok = false;
        }
    }
    changes_free(changes);
    return ok;
}

void split_follow(struct split *split, const struct delivery *delivery)
{
    struct sequel *sequel = sequel_of(split, delivery->label);

    if (sequel && !(delivery_is_plain(delivery) && keep_changes(split, sequel, delivery)))
        sequel->is_lost = true;
}

bool split_holds(const struct split *split, const char *label)
{
    return split_state(split) <= SPLIT_READY && sequel_of(split, label);
}

bool split_lend_changes(struct split *split, const char *label, struct shard_scan *scan,
                        struct error *err)
{
    const struct sequel *sequel = sequel_of(split, label);
    bool ok = true;

    for (size_t i = 0; ok && i < sequel->layer_count; i++)
        ok = shard_scan_add_changes(scan, &sequel->shape, split->changes, sequel->layers[i], err);
    return ok;
}

enum split_state split_state(const struct split *split)
{
    return atomic_load(&split->state);
}

const struct schema *split_schema(const struct split *split)
{
    return &split->schema;
}

static bool write_piece(void *context, size_t shard, struct batch *rows, struct error *err)
{
    struct split *split = context;
    uint64_t before = split->last_pieces[shard];

    split->last_pieces[shard] = spool_size(&split->rows) + 1;
    return spool_append(&split->rows, (struct span){0},
                        (struct span){(const uint8_t *)&before, sizeof before}, err) &&
           batch_spool_write(&split->rows, rows, err) && spool_size(&split->rows) <= split->room;
}

static enum split_state read_table(struct split *split)
{
    struct statvfs disk;
    struct error ignored; /* Each scan reads the table itself then, and meets the cause. */

    if (statvfs(split->rows.folder, &disk) != 0)
        return SPLIT_FAILED;
    split->room = (uint64_t)disk.f_bavail * disk.f_frsize / 2;
    if (sorter_run(split->table, &split->schema, &split->labels, split->memory_bytes, write_piece,
                   split, &ignored) &&
        sorter_hand_out(&split->hidden, &split->labels, write_piece, split, &ignored))
        return SPLIT_READY;

    bool is_too_large = spool_size(&split->rows) > split->room;

    spool_truncate(&split->rows, 0);
    return is_too_large ? SPLIT_TOO_LARGE : SPLIT_FAILED;
}

bool split_fill(struct split *split)
{
    pthread_mutex_lock(&split->lock);
    if (split->table) {
        atomic_store(&split->state, read_table(split));
        scan_free(split->table);
        split->table = NULL;
    }
    pthread_mutex_unlock(&split->lock);
    return split_state(split) == SPLIT_READY;
}

bool split_next(struct split *split, const char *label, uint64_t *place, struct batch *rows,
                struct error *err)
{
    batch_truncate(rows, 0);
    if (*place == 0)
        *place = split->last_pieces[sorter_find(&split->labels, span_of_text(label))];
    if (*place == NO_PIECE)
        return true;

    uint64_t offset = *place - 1;
    struct span link;

    pthread_mutex_lock(&split->lock);

    bool ok = spool_read(&split->rows, &offset, &link, err);

    if (ok)
        memcpy(place, link.data, sizeof *place);
    ok = ok && batch_spool_read(&split->rows, offset, rows, err);
    pthread_mutex_unlock(&split->lock);
    return ok;
}
