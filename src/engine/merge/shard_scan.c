#include "engine/merge/shard_scan.h"

#include "base/alloc.h"
#include "base/shared.h"
#include "engine/merge/sorter.h"
#include "engine/merge/union.h"
#include "mysql/definition.h"
#include "row/key_set.h"
#include "row/reduce.h"

struct shard_scan {
    struct schema fields; /* Those that were asked for, and then the rest of the key. */
    struct schema key;
    char *label;
    struct batch rows;

    /* The stored rows. Each source is NULL or empty once it has ended. */
    struct split *split;
    uint64_t split_place;
    struct scan *table;
    struct schema stored; /* What is read of the table, with SOURCE_TABLE_FIELD first. */
    struct batch read;
    struct batch hidden;

    struct changes *changes;
    struct reduced outcome; /* Of those, from the first call for rows. */
    struct key_set touched;

    struct pile *staged;
    size_t next_layer;
};

struct shard_scan *shard_scan_new(const struct schema *fields, const struct schema *shard,
                                  const char *label, const char *spill_folder)
{
    struct shard_scan *scan = xcalloc(1, sizeof *scan);

    for (size_t i = 0; i < fields->field_count; i++)
        schema_add_field(&scan->fields, fields->fields[i]);
    for (size_t i = 0; i < shard->key_count; i++) {
        size_t index = definition_find_field(&scan->fields, shard->fields[shard->key[i]].name);

        if (index == scan->fields.field_count)
            schema_add_field(&scan->fields, shard->fields[shard->key[i]]);
        schema_add_key(&scan->fields, index);
    }
    for (size_t i = 0; i < scan->fields.field_count; i++)
        scan->fields.fields[i].id = (int32_t)i + 1;
    schema_of_key(&scan->key, &scan->fields);
    scan->label = xstrdup(label);
    batch_init(&scan->rows, &scan->fields);
    batch_init(&scan->hidden, &scan->fields);
    scan->changes = changes_new(&scan->fields, &scan->key);
    scan->staged = pile_new(spill_folder);
    return scan;
}

bool shard_scan_add_changes(struct shard_scan *scan, const struct delivery *shape,
                            struct pile *pile, size_t layer, struct error *err)
{
    struct changes *whole = changes_new(&shape->schema, &shape->removed);
    bool ok =
        pile_read(pile, layer, whole, err) && union_append_changes(scan->changes, whole, NULL, err);

    changes_free(whole);
    return ok;
}

void shard_scan_add_split(struct shard_scan *scan, struct split *split)
{
    scan->split = shared_keep(split);
}

static void want_field(struct shard_scan *scan, const struct schema *schema, const char *name)
{
    size_t index = definition_find_field(schema, name);

    if (index < schema->field_count &&
        definition_find_field(&scan->stored, name) == scan->stored.field_count)
        schema_add_field(&scan->stored, schema->fields[index]);
}

bool shard_scan_add_table(struct shard_scan *scan, const struct dock *dock, const json_t *hidden,
                          struct error *err)
{
    want_field(scan, dock->schema, SOURCE_TABLE_FIELD);
    for (size_t i = 0; i < scan->fields.field_count; i++)
        want_field(scan, dock->schema, scan->fields.fields[i].name);
    batch_init(&scan->read, &scan->stored);
    if (!sink_scan(dock->sink, &scan->stored, dock->memory_bytes, &scan->table, err))
        return false;
    scan_narrow(scan->table, scan->label);
    return hidden_read(hidden, scan->label, &scan->hidden, err);
}

bool shard_scan_add_pile(struct shard_scan *scan, struct pile *pile, const struct schema *schema,
                         struct error *err)
{
    struct batch whole;
    bool ok = true;

    batch_init(&whole, schema);
    for (size_t i = 0; ok && i < pile->layer_count; i++) {
        ok = pile_read_rows(pile, i, &whole, err) &&
             union_append_rows(&scan->rows, &whole, NULL, err) &&
             (scan->rows.count == 0 || pile_add_rows(scan->staged, &scan->rows, err));
        batch_truncate(&scan->rows, 0);
    }
    batch_free(&whole);
    return ok;
}

static void end_table(struct shard_scan *scan)
{
    scan_free(scan->table);
    scan->table = NULL;
}

static bool read_split(struct shard_scan *scan, struct error *err)
{
    struct batch rows;
    bool ok = true;

    batch_init(&rows, split_schema(scan->split));
    if (split_fill(scan->split)) {
        end_table(scan);
        batch_truncate(&scan->hidden, 0);
        ok = split_next(scan->split, scan->label, &scan->split_place, &rows, err) &&
             union_append_rows(&scan->rows, &rows, NULL, err);
    }
    batch_free(&rows);
    if (scan->rows.count == 0) {
        shared_release(scan->split);
        scan->split = NULL;
    }
    return ok;
}

static bool take_own_rows(void *context, size_t shard, struct batch *rows, struct error *err)
{
    (void)shard;
    return union_append_rows(&((struct shard_scan *)context)->rows, rows, NULL, err);
}

static bool read_table(struct shard_scan *scan, struct error *err)
{
    if (!scan_next(scan->table, &scan->read, err))
        return false;
    if (scan->read.count == 0)
        end_table(scan);
    return sorter_hand_out(&scan->read, &(struct strings){.items = &scan->label, .count = 1},
                           take_own_rows, scan, err);
}

static void drop_touched_rows(struct shard_scan *scan)
{
    struct batch all = scan->rows;
    uint32_t *touched = xcalloc(2 * all.count, sizeof *touched), *others = touched + all.count;
    size_t other_count = 0;
    struct keys keys;

    keys_init(&keys, &scan->key);
    keys_encode(&keys, &all, 0, all.count);

    size_t touched_count = key_set_find(&scan->touched, &keys, touched);

    for (uint32_t row = 0, passed = 0; row < all.count; row++) {
        if (passed < touched_count && touched[passed] == row)
            passed++;
        else
            others[other_count++] = row;
    }
    batch_init(&scan->rows, &scan->fields);
    if (other_count > 0)
        batch_gather(&scan->rows, &all, others, other_count);
    batch_free(&all);
    keys_free(&keys);
    free(touched);
}

static bool read_stored_rows(struct shard_scan *scan, struct error *err)
{
    struct changes *changes = scan->changes;
    bool ok = true;

    if (changes->steps.len > 0 && !scan->touched.keys) {
        changes_reduce(changes,
                       &(struct change_slice){.steps.count = changes->steps.len,
                                              .added.count = changes->added.count,
                                              .removed.count = changes->removed.count},
                       &scan->key, &scan->outcome);
        key_set_init(&scan->touched, &scan->outcome.keys);
    }
    while (ok && scan->rows.count == 0 && (scan->split || scan->table || scan->hidden.count > 0)) {
        ok = scan->split   ? read_split(scan, err)
             : scan->table ? read_table(scan, err)
                           : union_append_rows(&scan->rows, &scan->hidden, NULL, err);
        if (ok && scan->rows.count > 0 && scan->touched.keys)
            drop_touched_rows(scan);
    }
    if (ok && scan->rows.count == 0 && scan->outcome.row_count > 0) {
        batch_gather(&scan->rows, &changes->added, scan->outcome.rows, scan->outcome.row_count);
        scan->outcome.row_count = 0;
    }
    return ok;
}

bool shard_scan_next(void *self, struct batch *batch, struct error *err)
{
    struct shard_scan *scan = self;

    batch_truncate(batch, 0);
    return read_stored_rows(scan, err) &&
           (scan->rows.count > 0 || scan->next_layer == scan->staged->layer_count ||
            pile_read_rows(scan->staged, scan->next_layer++, &scan->rows, err)) &&
           union_append_rows(batch, &scan->rows, NULL, err);
}

void shard_scan_free(void *self)
{
    struct shard_scan *scan = self;

    shared_release(scan->staged);
    key_set_free(&scan->touched);
    reduced_free(&scan->outcome);
    changes_free(scan->changes);
    batch_free(&scan->hidden);
    batch_free(&scan->read);
    end_table(scan);
    shared_release(scan->split);
    batch_free(&scan->rows);
    schema_free(&scan->stored);
    schema_free(&scan->key);
    schema_free(&scan->fields);
    free(scan->label);
    free(scan);
}
