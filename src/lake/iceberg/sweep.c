#include "lake/iceberg/sweep.h"

#include "base/alloc.h"
#include "lake/iceberg/key_scan.h"
#include "lake/iceberg/position_deletes.h"
#include "row/key_sort.h"

#define PASS_KEYS ((size_t)1 << 18)
#define PASS_BYTES (8 * MIB)

struct sweep {
    struct file_inventory *inventory;
    struct data_files targets;
    struct key_range range; /* Of all targets. */
    struct keys gathered;
};

static bool run_pass(struct sweep *sweep, struct error *err)
{
    struct keys sorted;

    free(keys_copy_sorted(&sorted, &sweep->gathered));
    keys_clear(&sweep->gathered);

    bool ok = position_deletes_find(sweep->inventory, sweep->targets, &sorted, err);

    keys_free(&sorted);
    return ok;
}

static bool wants(void *context, const struct key_range *range)
{
    return key_ranges_overlap(&((struct sweep *)context)->range, range);
}

static bool gather(void *context, const struct keys *keys, uint64_t first_row, struct error *err)
{
    struct sweep *sweep = context;

    (void)first_row;
    for (size_t i = 0; i < keys->count; i++) {
        if (key_range_holds(&sweep->range, keys_at(keys, i)))
            keys_add(&sweep->gathered, keys_at(keys, i));
    }
    return (sweep->gathered.count < PASS_KEYS && keys_bytes(&sweep->gathered) < PASS_BYTES) ||
           run_pass(sweep, err);
}

static bool gather_log(struct sweep *sweep, struct key_log *log, uint64_t offset, struct error *err)
{
    struct keys keys;
    bool ok;

    keys_init(&keys, sweep->gathered.schema);
    do
        ok = key_log_read(log, &offset, &keys, err) && gather(sweep, &keys, 0, err);
    while (ok && keys.count > 0);
    keys_free(&keys);
    return ok;
}

bool sweep_keys(struct file_inventory *inventory, struct data_files targets,
                const struct sweep_sources *sources, struct error *err)
{
    struct sweep sweep = {.inventory = inventory, .targets = targets};
    struct key_visitor visitor = {.wants = wants, .visit = gather, .context = &sweep};

    if (targets.count == 0)
        return true;
    data_files_key_range(targets, &sweep.range);
    keys_init(&sweep.gathered, &inventory->layout->key_schema);

    bool ok = gather_log(&sweep, sources->log, sources->since->offset, err);

    for (size_t i = 0; ok && i < sources->files.count; i++) {
        if (wants(&sweep, &sources->files.items[i]->range))
            ok = key_scan(inventory, sources->files.items[i], &visitor, err);
    }
    ok = ok && run_pass(&sweep, err) && position_deletes_write(inventory, err);
    keys_free(&sweep.gathered);
    key_range_free(&sweep.range);
    return ok;
}
