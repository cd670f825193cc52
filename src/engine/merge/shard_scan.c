#include "engine/merge/shard_scan.h"

#include "base/alloc.h"
#include "base/shared.h"
#include "engine/merge/union.h"
#include "lake/scan.h"

struct shard_scan {
    struct schema fields;
    char *label;
    struct scan *table;   /* NULL once it has ended. */
    struct schema stored; /* What is read of the table, with SOURCE_TABLE_FIELD first. */
    struct fill *fills;
    struct batch all;
    struct batch own;
    struct pile *staged;
    size_t next_layer;
};

struct shard_scan *shard_scan_new(const struct schema *fields, const char *label,
                                  const char *spill_folder)
{
    struct shard_scan *scan = xcalloc(1, sizeof *scan);

    schema_copy(&scan->fields, fields);
    scan->label = xstrdup(label);
    scan->staged = pile_new(spill_folder);
    return scan;
}

static void want_field(struct shard_scan *scan, const struct schema *schema, const char *name)
{
    size_t index = union_find(schema, name);

    if (index < schema->field_count && union_find(&scan->stored, name) == scan->stored.field_count)
        schema_add_field(&scan->stored, schema->fields[index]);
}

bool shard_scan_add_table(struct shard_scan *scan, struct sink *sink, const struct schema *schema,
                          size_t memory_bytes, struct error *err)
{
    if (!union_check_labels(schema, err))
        return false;
    want_field(scan, schema, SOURCE_TABLE_FIELD);
    for (size_t i = 0; i < scan->fields.field_count; i++)
        want_field(scan, schema, scan->fields.fields[i].name);
    scan->fills = union_fills(&scan->stored, &scan->fields, NULL);
    batch_init(&scan->all, &scan->stored);
    batch_init(&scan->own, &scan->stored);
    if (!sink_scan(sink, &scan->stored, memory_bytes, &scan->table, err))
        return false;
    scan_narrow(scan->table, scan->label);
    return true;
}

bool shard_scan_add_pile(struct shard_scan *scan, struct pile *pile, const struct schema *schema,
                         struct error *err)
{
    struct fill *fills = union_fills(schema, &scan->fields, NULL);
    struct batch whole, rows;
    bool ok = true;

    batch_init(&whole, schema);
    batch_init(&rows, &scan->fields);
    for (size_t i = 0; ok && i < pile->layer_count; i++)
        ok = pile_read_rows(pile, i, &whole, err) && projection_move(fills, &whole, &rows, err) &&
             (rows.count == 0 || pile_add_rows(scan->staged, &rows, err));
    batch_free(&rows);
    batch_free(&whole);
    fills_free(fills, scan->fields.field_count);
    return ok;
}

bool shard_scan_add_hidden(struct shard_scan *scan, const json_t *hidden, struct error *err)
{
    struct batch rows;

    batch_init(&rows, &scan->fields);

    bool ok = hidden_read(hidden, scan->label, &rows, err) &&
              (rows.count == 0 || pile_add_rows(scan->staged, &rows, err));

    batch_free(&rows);
    return ok;
}

static void gather_own_rows(struct shard_scan *scan)
{
    uint32_t *numbers = xcalloc(scan->all.count + 1, sizeof *numbers);
    struct span label = span_of_text(scan->label);
    size_t count = 0;

    for (uint32_t row = 0; row < scan->all.count; row++) {
        if (span_equal(column_span(&scan->all.columns[0], row), label))
            numbers[count++] = row;
    }
    if (count > 0)
        batch_gather(&scan->own, &scan->all, numbers, count);
    free(numbers);
}

bool shard_scan_next(void *self, struct batch *batch, struct error *err)
{
    struct shard_scan *scan = self;

    while (scan->table) {
        if (!scan_next(scan->table, &scan->all, err))
            return false;
        gather_own_rows(scan);
        if (scan->own.count > 0)
            return projection_move(scan->fills, &scan->own, batch, err);
        if (scan->all.count == 0) {
            scan_free(scan->table);
            scan->table = NULL;
        }
    }
    batch_truncate(batch, 0);
    return scan->next_layer == scan->staged->layer_count ||
           pile_read_rows(scan->staged, scan->next_layer++, batch, err);
}

void shard_scan_free(void *self)
{
    struct shard_scan *scan = self;

    scan_free(scan->table);
    batch_free(&scan->all);
    batch_free(&scan->own);
    fills_free(scan->fills, scan->fields.field_count);
    shared_release(scan->staged);
    schema_free(&scan->stored);
    schema_free(&scan->fields);
    free(scan->label);
    free(scan);
}
