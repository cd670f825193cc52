#include "engine/transform/source_scan.h"

#include "base/alloc.h"
#include "row/projection.h"

struct source_scan {
    struct scan *scan;
    struct schema held;
    struct fill *fills;
    struct batch rows;
};

bool source_scan_open(struct sink *sink, const struct schema *table,
                      const struct properties *holders, const struct schema *fields,
                      size_t memory_bytes, void **opened, struct error *err)
{
    struct source_scan *scan = xcalloc(1, sizeof *scan);
    bool has_rows = true;

    scan->fills = xcalloc(fields->field_count, sizeof *scan->fills);
    for (size_t i = 0; i < fields->field_count; i++) {
        const char *holder = properties_get(holders, fields->fields[i].name);
        size_t found = holder ? schema_find(table, holder) : table->field_count;

        if (found == table->field_count) {
            has_rows &= fields->fields[i].nullable;
            continue;
        }
        scan->fills[i] = (struct fill){.kind = FILL_FIELD, .field = scan->held.field_count};
        schema_add_field(&scan->held, table->fields[found]);
    }
    batch_init(&scan->rows, &scan->held);
    if (has_rows && scan->held.field_count > 0 &&
        !sink_scan(sink, &scan->held, memory_bytes, &scan->scan, err)) {
        source_scan_free(scan);
        return false;
    }
    *opened = scan;
    return true;
}

bool source_scan_next(void *self, struct batch *batch, struct error *err)
{
    struct source_scan *scan = self;

    return (!scan->scan || scan_next(scan->scan, &scan->rows, err)) &&
           projection_move(scan->fills, &scan->rows, batch, err);
}

void source_scan_free(void *self)
{
    struct source_scan *scan = self;

    scan_free(scan->scan);
    batch_free(&scan->rows);
    schema_free(&scan->held);
    free(scan->fills);
    free(scan);
}
