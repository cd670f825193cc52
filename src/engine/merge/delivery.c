#include "engine/merge/delivery.h"

#include "base/alloc.h"
#include "base/shared.h"
#include "engine/merge/beaten.h"
#include "engine/merge/owners.h"
#include "engine/merge/sorter.h"
#include "engine/merge/union.h"
#include "lake/reshape.h"
#include "mysql/definition.h"

#define SCAN_ATTEMPTS 5

/* Rows on their way into the sink: loaded ones in `gathered->added`, or else changes. */
struct unloading {
    const struct dock *dock;
    struct changes *gathered;
    struct sink_load *load;
    struct sink_load *(*begin_load)(struct sink *sink);
    struct strings emptied; /* The labels of the shards whose rows go first. */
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
    strings_free(&unloading->emptied);
}

static bool has_room(const struct unloading *unloading)
{
    return changes_cost(unloading->gathered) < unloading->dock->memory_bytes / 2;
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

    changes_clear(changes);
    return ok;
}

static bool apply_gathered(struct unloading *unloading, struct error *err)
{
    return dock_apply(unloading->dock, unloading->gathered, err);
}

static bool append_sifted(struct unloading *unloading, struct changes *changes, const char *label,
                          struct error *err)
{
    struct changes *gathered = unloading->gathered;
    struct changes *offered = changes_new(gathered->added.schema, gathered->removed.schema);
    bool ok = union_append_changes(offered, changes, label, err) &&
              owners_sift(unloading->dock->owners, offered, label, gathered, err);

    changes_free(offered);
    return ok;
}

static bool apply_changes(struct unloading *unloading, struct changes *changes, const char *label,
                          struct error *err)
{
    return (unloading->dock->owners
                ? append_sifted(unloading, changes, label, err)
                : union_append_changes(unloading->gathered, changes, label, err)) &&
           (has_room(unloading) || apply_gathered(unloading, err));
}

/* `beaten` may be NULL. */
static bool apply_pile(struct unloading *unloading, const struct delivery *delivery,
                       struct pile *pile, struct owner_index *beaten, struct error *err)
{
    struct changes *changes = changes_new(&delivery->schema, &delivery->removed);
    bool ok = true;

    for (size_t layer = 0; ok && layer < pile->layer_count; layer++)
        ok = pile_read(pile, layer, changes, err) &&
             (!beaten || beaten_drop(beaten, changes, err)) &&
             apply_changes(unloading, changes, delivery->label, err);
    changes_free(changes);
    return ok;
}

static bool remove_rows(void *context, size_t shard, struct batch *rows, struct error *err)
{
    struct unloading *unloading = context;
    struct changes *changes = changes_new(unloading->dock->schema, rows->schema);

    memset(buf_reserve(&changes->steps, rows->count), CHANGE_REMOVE, rows->count);
    changes->steps.len = rows->count;

    bool ok = union_append_rows(&changes->removed, rows, NULL, err) &&
              apply_changes(unloading, changes, unloading->emptied.items[shard], err);

    changes_free(changes);
    return ok;
}

static bool remove_stored_rows(struct unloading *unloading, struct error *err)
{
    const struct dock *dock = unloading->dock;
    const struct schema *finders = sink_facts(dock->sink).removed_schema;
    struct schema fields = {0};
    struct scan *scan = NULL;

    schema_add_field(&fields,
                     dock->schema->fields[definition_find_field(dock->schema, SOURCE_TABLE_FIELD)]);
    for (size_t i = 0; i < finders->field_count; i++) {
        if (finders->fields[i].id != fields.fields[0].id)
            schema_add_field(&fields, finders->fields[i]);
    }

    bool ok = sink_scan(dock->sink, &fields, dock->memory_bytes, &scan, err);

    if (ok && unloading->emptied.count == 1)
        scan_narrow(scan, unloading->emptied.items[0]);
    ok = ok && sorter_run(scan, &fields, &unloading->emptied, dock->memory_bytes / 4, remove_rows,
                          unloading, err);
    scan_free(scan);
    schema_free(&fields);
    return ok;
}

/* In one pass for all of them, which is made again if another program removes the files. */
static bool empty_shards(struct unloading *unloading, struct error *err)
{
    if (unloading->emptied.count == 0)
        return true;
    if (!union_check_labels(unloading->dock->schema, err))
        return false;
    strings_sort(&unloading->emptied);
    for (int attempt = 1; !remove_stored_rows(unloading, err); attempt++) {
        if (err->kind != ERROR_TRANSIENT || attempt == SCAN_ATTEMPTS)
            return false;
    }
    return true;
}

/* No two loads may hold one key, and two shards may. */
static bool loads_as_changes(const struct delivery *delivery, const struct dock *dock)
{
    return delivery->was_emptied || dock->owners;
}

static bool apply_loads(struct unloading *unloading, const struct delivery *delivery,
                        struct error *err)
{
    struct owner_index index = {0}, *beaten = beaten_rows_may_stay(delivery) ? &index : NULL;
    bool ok = !beaten || beaten_list(delivery, unloading->dock->spill_folder, beaten, err);

    for (size_t i = delivery->carried_count; ok && i < delivery->load_count; i++)
        ok = apply_pile(unloading, delivery, delivery->loads[i], beaten, err);
    for (size_t i = 0; ok && i < delivery->carried_count; i++)
        ok = apply_pile(unloading, delivery, delivery->loads[i], NULL, err);
    owner_index_free(&index);
    return ok;
}

static bool apply_delivery(struct unloading *unloading, const struct delivery *delivery,
                           struct error *err)
{
    bool ok = !loads_as_changes(delivery, unloading->dock) || apply_loads(unloading, delivery, err);

    for (struct pile *pile = delivery->first_changes; ok; pile = pile->next) {
        ok = apply_pile(unloading, delivery, pile, NULL, err);
        if (pile == delivery->last_changes)
            break;
    }
    return ok;
}

/* Notes which shards are emptied, and which deliveries that makes void. */
static bool find_emptied(struct unloading *unloading, const struct delivery *deliveries,
                         size_t count, bool *is_void, struct error *err)
{
    struct owners *owners = unloading->dock->owners;
    struct strings *emptied = &unloading->emptied;
    bool ok = true;

    for (size_t i = count; ok && i-- > 0;) {
        const struct delivery *delivery = &deliveries[i];

        is_void[i] = strings_have(emptied, delivery->label);
        if (delivery->empties && !is_void[i])
            strings_add(emptied, delivery->label);
        ok = !delivery->empties || !owners ||
             owners_forget(owners, delivery->label, delivery->carried_count > 0, err);
    }
    return ok;
}

bool deliveries_unload(const struct delivery *deliveries, size_t count, const struct dock *dock,
                       struct error *err)
{
    struct unloading unloading = begin_unloading(dock, sink_load_begin);
    bool *is_void = xcalloc(count, sizeof *is_void);
    bool ok = find_emptied(&unloading, deliveries, count, is_void, err);

    for (size_t i = 0; ok && i < count; i++)
        ok = is_void[i] || loads_as_changes(&deliveries[i], dock) ||
             load_piles(&unloading, &deliveries[i], err);
    ok = ok && write_loaded(&unloading, true, err) && empty_shards(&unloading, err);
    for (size_t i = 0; ok && i < count; i++)
        ok = is_void[i] || apply_delivery(&unloading, &deliveries[i], err);
    ok = ok && apply_gathered(&unloading, err);
    end_unloading(&unloading);
    free(is_void);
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
