#include "engine/merge/sorter.h"

#include "base/alloc.h"
#include "engine/merge/union.h"
#include "mysql/definition.h"

size_t sorter_find(const struct strings *labels, struct span label)
{
    for (size_t low = 0, high = labels->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        int order = span_compare(span_of_text(labels->items[middle]), label);

        if (order == 0)
            return middle;
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return labels->count;
}

bool sorter_hand_out(const struct batch *rows, const struct strings *labels, shard_visitor *visit,
                     void *context, struct error *err)
{
    const struct column *column =
        &rows->columns[definition_find_field(rows->schema, SOURCE_TABLE_FIELD)];
    struct buf *numbers = xcalloc(labels->count + 1, sizeof *numbers);
    size_t shard = 0;
    struct batch own;
    bool ok = true;

    for (uint32_t row = 0; row < rows->count; row++) {
        struct span label = column_span(column, row);

        if (row == 0 || !span_equal(label, column_span(column, row - 1)))
            shard = sorter_find(labels, label);
        if (shard < labels->count)
            buf_append(&numbers[shard], &row, sizeof row);
    }
    batch_init(&own, rows->schema);
    for (size_t i = 0; i < labels->count; i++) {
        if (ok && numbers[i].len > 0) {
            batch_truncate(&own, 0);
            batch_gather(&own, rows, (const uint32_t *)numbers[i].data,
                         numbers[i].len / sizeof(uint32_t));
            ok = visit(context, i, &own, err);
        }
        buf_free(&numbers[i]);
    }
    batch_free(&own);
    free(numbers);
    return ok;
}

bool sorter_run(struct scan *scan, const struct schema *fields, const struct strings *labels,
                size_t memory_bytes, shard_visitor *visit, void *context, struct error *err)
{
    struct batch part, rows;
    bool ok = true;

    batch_init(&part, fields);
    batch_init(&rows, fields);
    for (bool is_last = false; ok && !is_last;) {
        ok = scan_next(scan, &part, err);
        is_last = part.count == 0;
        ok = ok && union_append_rows(&rows, &part, NULL, err);
        if (ok && (is_last || batch_bytes(&rows) >= memory_bytes / 2)) {
            ok = sorter_hand_out(&rows, labels, visit, context, err);
            batch_truncate(&rows, 0);
        }
    }
    batch_free(&part);
    batch_free(&rows);
    return ok;
}
