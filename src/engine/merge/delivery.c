#include "engine/merge/delivery.h"

#include "base/alloc.h"
#include "base/shared.h"
#include "engine/merge/owners.h"
#include "engine/merge/shard_scan.h"
#include "engine/merge/union.h"
#include "lake/reshape.h"

/* What sorting and looking up a change's key costs a sink, however narrow the row. */
#define BYTES_PER_STEP 16

/* Rows on their way into the sink: loaded ones in `gathered->added`, or else changes. */
struct unloading {
    const struct dock *dock;
    struct changes *gathered;
    struct sink_load *load;
    struct sink_load *(*begin_load)(struct sink *sink);
};

uint64_t delivery_bytes(const struct delivery *delivery)
{
    uint64_t bytes = spool_size(&delivery->last_changes->spool);

    for (size_t i = 0; i < delivery->load_count; i++)
        bytes += spool_size(&delivery->loads[i]->spool);
    return bytes;
}

void delivery_free(struct delivery *delivery)
{
    for (size_t i = 0; i < delivery->load_count; i++)
        shared_release(delivery->loads[i]);
    free((void *)delivery->loads);
    shared_release(delivery->first_changes);
    schema_free(&delivery->schema);
    schema_free(&delivery->removed);
    free(delivery->label);
    *delivery = (struct delivery){0};
}

static struct unloading begin_unloading(const struct dock *dock,
                                        struct sink_load *(*begin_load)(struct sink *sink))
{
    return (struct unloading){.dock = dock,
                              .gathered =
                                  changes_new(dock->schema, sink_facts(dock->sink).removed_schema),
                              .begin_load = begin_load};
}

static void end_unloading(struct unloading *unloading)
{
    sink_load_free(unloading->load);
    changes_free(unloading->gathered);
}

static bool has_room(const struct unloading *unloading)
{
    return changes_bytes(unloading->gathered) + unloading->gathered->steps.len * BYTES_PER_STEP <
           unloading->dock->memory_bytes / 2;
}

static bool write_loaded(struct unloading *unloading, bool is_last, struct error *err)
{
    struct batch *rows = &unloading->gathered->added;

    if (rows->count > 0) {
        if (!unloading->load)
            unloading->load = unloading->begin_load(unloading->dock->sink);
        if (!sink_load_write(unloading->load, rows, err))
            return false;
        batch_truncate(rows, 0);
    }
    if (!unloading->load || !(is_last || sink_load_is_full(unloading->load)))
        return true;

    bool ok = sink_load_finish(unloading->load, err) && sink_load_add(unloading->load, err);

    sink_load_free(unloading->load);
    unloading->load = NULL;
    return ok;
}

static bool load_rows(struct unloading *unloading, struct batch *rows, const char *label,
                      struct error *err)
{
    return union_append_rows(&unloading->gathered->added, rows, label, err) &&
           (has_room(unloading) || write_loaded(unloading, false, err));
}

static bool load_piles(struct unloading *unloading, const struct delivery *delivery,
                       struct error *err)
{
    struct batch rows;
    bool ok = true;

    batch_init(&rows, &delivery->schema);
    for (size_t i = 0; i < delivery->load_count; i++) {
        for (size_t layer = 0; ok && layer < delivery->loads[i]->layer_count; layer++)
            ok = pile_read_rows(delivery->loads[i], layer, &rows, err) &&
                 load_rows(unloading, &rows, delivery->label, err);
    }
    batch_free(&rows);
    return ok;
}

bool dock_apply(const struct dock *dock, struct changes *changes, struct error *err)
{
    bool ok = changes->steps.len == 0 || sink_apply(dock->sink, changes, err);

    batch_truncate(&changes->added, 0);
    batch_truncate(&changes->removed, 0);
    changes->steps.len = 0;
    return ok;
}

static bool apply_gathered(struct unloading *unloading, struct error *err)
{
    return dock_apply(unloading->dock, unloading->gathered, err);
}

static bool append_changes(struct changes *to, struct changes *from, const char *label,
                           struct error *err)
{
    buf_append(&to->steps, from->steps.data, from->steps.len);
    return union_append_rows(&to->added, &from->added, label, err) &&
           union_append_rows(&to->removed, &from->removed, label, err);
}

static bool append_sifted(struct unloading *unloading, struct changes *changes, const char *label,
                          struct error *err)
{
    struct changes *gathered = unloading->gathered;
    struct changes *offered = changes_new(gathered->added.schema, gathered->removed.schema);
    bool ok = append_changes(offered, changes, label, err) &&
              owners_sift(unloading->dock->owners, offered, label, gathered, err);

    changes_free(offered);
    return ok;
}

static bool apply_changes(struct unloading *unloading, struct changes *changes, const char *label,
                          struct error *err)
{
    return (unloading->dock->owners ? append_sifted(unloading, changes, label, err)
                                    : append_changes(unloading->gathered, changes, label, err)) &&
           (has_room(unloading) || apply_gathered(unloading, err));
}

static bool apply_pile(struct unloading *unloading, const struct delivery *delivery,
                       struct pile *pile, struct error *err)
{
    struct changes *changes = changes_new(&delivery->schema, &delivery->removed);
    bool ok = true;

    for (size_t layer = 0; ok && layer < pile->layer_count; layer++)
        ok = pile_read(pile, layer, changes, err) &&
             apply_changes(unloading, changes, delivery->label, err);
    changes_free(changes);
    return ok;
}

static bool remove_shard(struct unloading *unloading, const char *label, struct error *err)
{
    const struct dock *dock = unloading->dock;
    const struct schema *fields = sink_facts(dock->sink).removed_schema;
    struct shard_scan *scan = shard_scan_new(fields, label, dock->spill_folder);
    struct changes *changes = changes_new(dock->schema, fields);
    bool ok = apply_gathered(unloading, err) &&
              shard_scan_add_table(scan, dock->sink, dock->schema, dock->memory_bytes, err);

    while (ok && (ok = shard_scan_next(scan, &changes->removed, err)) &&
           changes->removed.count > 0) {
        changes->steps.len = 0;
        memset(buf_reserve(&changes->steps, changes->removed.count), CHANGE_REMOVE,
               changes->removed.count);
        changes->steps.len = changes->removed.count;
        ok = apply_changes(unloading, changes, label, err);
    }
    changes_free(changes);
    shard_scan_free(scan);
    return ok;
}

/* No two loads may hold one key, and two shards may. */
static bool loads_as_changes(const struct delivery *delivery, const struct dock *dock)
{
    return delivery->was_emptied || dock->owners;
}

static bool apply_delivery(struct unloading *unloading, const struct delivery *delivery,
                           struct error *err)
{
    const struct dock *dock = unloading->dock;
    bool ok = !delivery->empties || (remove_shard(unloading, delivery->label, err) &&
                                     (!dock->owners || owners_forget(dock->owners, delivery->label,
                                                                     delivery->is_carried, err)));

    for (size_t i = 0; ok && loads_as_changes(delivery, dock) && i < delivery->load_count; i++)
        ok = apply_pile(unloading, delivery, delivery->loads[i], err);
    for (struct pile *pile = delivery->first_changes; ok; pile = pile->next) {
        ok = apply_pile(unloading, delivery, pile, err);
        if (pile == delivery->last_changes)
            break;
    }
    return ok;
}

bool deliveries_unload(const struct delivery *deliveries, size_t count, const struct dock *dock,
                       struct error *err)
{
    struct unloading unloading = begin_unloading(dock, sink_load_begin);
    bool ok = true;

    for (size_t i = 0; ok && i < count; i++)
        ok = loads_as_changes(&deliveries[i], dock) || load_piles(&unloading, &deliveries[i], err);
    ok = ok && write_loaded(&unloading, true, err);
    for (size_t i = 0; ok && i < count; i++)
        ok = apply_delivery(&unloading, &deliveries[i], err);
    ok = ok && apply_gathered(&unloading, err);
    end_unloading(&unloading);
    return ok;
}

bool dock_carry(const struct dock *dock, struct scan *scan, const struct schema *scanned,
                struct error *err)
{
    struct unloading unloading = begin_unloading(dock, sink_load_begin_carried);
    struct batch rows;
    bool ok = true;

    batch_init(&rows, scanned);
    while (ok && (ok = scan_next(scan, &rows, err)) && rows.count > 0)
        ok = load_rows(&unloading, &rows, NULL, err);
    ok = ok && write_loaded(&unloading, true, err);
    batch_free(&rows);
    end_unloading(&unloading);
    return ok;
}
