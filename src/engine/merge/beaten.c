#include "engine/merge/beaten.h"

#include "base/alloc.h"
#include "row/keys.h"

bool beaten_rows_may_stay(const struct delivery *delivery)
{
    return delivery->empties && delivery->load_count > delivery->carried_count &&
           delivery->removed.field_count > delivery->removed.key_count &&
           (delivery->carried_count > 0 || delivery->last_changes->layer_count > 0);
}

static bool list_pile(const struct delivery *delivery, struct pile *pile, struct owner_index *index,
                      struct error *err)
{
    struct changes *changes = changes_new(&delivery->schema, &delivery->removed);
    struct keys keys;
    bool ok = true;

    keys_init(&keys, &delivery->schema);
    for (size_t layer = 0; layer < pile->layer_count && (ok = pile_read(pile, layer, changes, err));
         layer++) {
        keys_clear(&keys);
        keys_encode(&keys, &changes->added, 0, changes->added.count);
        keys_encode(&keys, &changes->removed, 0, changes->removed.count);
        for (size_t i = 0; i < keys.count; i++)
            owner_index_run(index, SEIZE, (struct holding){.key = keys_at(&keys, i)});
    }
    keys_free(&keys);
    changes_free(changes);
    return ok;
}

bool beaten_list(const struct delivery *delivery, const char *spill_folder,
                 struct owner_index *index, struct error *err)
{
    bool ok = owner_index_open(index, spill_folder, err);

    for (size_t i = 0; ok && i < delivery->carried_count; i++)
        ok = list_pile(delivery, delivery->loads[i], index, err);
    /* No commit comes between the emptying and its delivery, so the changes are in one pile. */
    return ok && list_pile(delivery, delivery->first_changes, index, err);
}

bool beaten_drop(struct owner_index *index, struct changes *loaded, struct error *err)
{
    struct batch all = loaded->added;
    uint32_t *others = xcalloc(all.count + 1, sizeof *others);
    size_t count = 0;
    struct keys keys;

    keys_init(&keys, all.schema);
    keys_encode(&keys, &all, 0, all.count);
    for (uint32_t row = 0; row < all.count; row++) {
        if (!owner_index_ask(index, FIND_OWNER, (struct holding){.key = keys_at(&keys, row)}, NULL))
            others[count++] = row;
    }
    batch_init(&loaded->added, all.schema);
    if (count > 0)
        batch_gather(&loaded->added, &all, others, count);
    loaded->steps.len = count;
    keys_free(&keys);
    batch_free(&all);
    free(others);
    return owner_index_check(index, err);
}
