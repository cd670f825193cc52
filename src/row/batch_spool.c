/* A record is the number of rows and then, for each column, its nulls and either its values or the
 * ends of its strings and their bytes.
 */
#include "row/batch_spool.h"

#include "base/bytes.h"

void batch_pack(const struct batch *batch, struct buf *record)
{
    buf_reserve(record, sizeof(uint64_t) + batch_bytes(batch));
    buf_append_le(record, batch->count, sizeof(uint64_t));
    for (size_t i = 0; i < batch->schema->field_count; i++) {
        const struct column *column = &batch->columns[i];

        if (column->nulls)
            buf_append(record, column->nulls, batch->count);
        if (column->width > 0) {
            buf_append(record, column->values, batch->count * column->width);
        } else {
            buf_append(record, column->offsets + 1, batch->count * sizeof *column->offsets);
            buf_append(record, column->bytes.data, column->offsets[batch->count]);
        }
    }
}

bool batch_spool_write(struct spool *spool, const struct batch *batch, struct error *err)
{
    struct buf record = {0};

    batch_pack(batch, &record);

    bool ok = spool_append(spool, (struct span){0}, buf_span(&record), err);

    buf_free(&record);
    return ok;
}

static void take(struct cursor *record, void *to, size_t len)
{
    memcpy(to, cursor_take(record, len).data, len);
}

static void take_strings(struct cursor *record, struct column *column, size_t first, size_t count)
{
    uint32_t *ends = column->offsets + first + 1;
    uint32_t start = column->offsets[first];

    take(record, ends, count * sizeof *ends);

    struct span bytes = cursor_take(record, ends[count - 1]);

    buf_append(&column->bytes, bytes.data, bytes.len);
    for (size_t i = 0; i < count; i++)
        ends[i] += start;
}

void batch_unpack(struct span bytes, struct batch *batch)
{
    struct cursor record = cursor_of(bytes);
    size_t count = cursor_le(&record, sizeof(uint64_t));

    batch_reserve(batch, count);
    for (size_t i = 0; i < batch->schema->field_count; i++) {
        struct column *column = &batch->columns[i];

        if (column->nulls)
            take(&record, column->nulls + batch->count, count);
        if (column->width > 0)
            take(&record, (uint8_t *)column->values + batch->count * column->width,
                 count * column->width);
        else
            take_strings(&record, column, batch->count, count);
    }
    batch->count += count;
}

bool batch_spool_read(struct spool *spool, uint64_t offset, struct batch *batch, struct error *err)
{
    struct span bytes;

    if (!spool_read(spool, &offset, &bytes, err))
        return false;
    batch_unpack(bytes, batch);
    return true;
}
