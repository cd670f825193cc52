#include "lake/iceberg/snapshot_index.h"

#include "base/alloc.h"

static int compare_ids(const void *a, const void *b)
{
    int64_t x = ((const struct indexed_snapshot *)a)->id;
    int64_t y = ((const struct indexed_snapshot *)b)->id;

    return (x > y) - (x < y);
}

struct snapshot_index snapshot_index_of(const json_t *document)
{
    const json_t *snapshots = json_object_get(document, "snapshots");
    size_t count = json_array_size(snapshots);
    struct indexed_snapshot *items = xcalloc(count, sizeof *items);

    for (size_t i = 0; i < count; i++) {
        items[i].json = json_array_get(snapshots, i);
        items[i].id = json_integer_value(json_object_get(items[i].json, "snapshot-id"));
    }
    qsort(items, count, sizeof *items, compare_ids);
    return (struct snapshot_index){items, count};
}

struct indexed_snapshot *snapshot_index_find(const struct snapshot_index *index, int64_t id)
{
    struct indexed_snapshot wanted = {.id = id};

    return bsearch(&wanted, index->items, index->count, sizeof wanted, compare_ids);
}

struct indexed_snapshot *snapshot_index_named(const struct snapshot_index *index,
                                              const json_t *object, const char *key)
{
    const json_t *id = json_object_get(object, key);

    return json_is_integer(id) ? snapshot_index_find(index, json_integer_value(id)) : NULL;
}
