/* The packed form is all varints: the maps of counts, the lower and the upper bounds, then the
 * split offsets. A map's entry is its field id plus one, then a count or a length and bytes; 0 ends
 * it. */
#include "lake/iceberg/metrics.h"

#include "lake/iceberg/manifest_schema.h"
#include "lake/single_value.h"

enum count_kind {
    COUNT_BYTES,
    COUNT_VALUES,
    COUNT_NULLS,
    COUNT_NANS,
};

static const struct map_ids *const count_maps[] = {
    [COUNT_BYTES] = &column_sizes_ids,
    [COUNT_VALUES] = &value_counts_ids,
    [COUNT_NULLS] = &null_counts_ids,
    [COUNT_NANS] = &nan_counts_ids,
};

static void pack_counts(enum count_kind kind, const struct schema *schema,
                        const struct parquet_summary *summary, struct buf *out)
{
    for (size_t i = 0; i < schema->field_count; i++) {
        const struct parquet_column_summary *column = &summary->columns[i];
        enum type_id type = schema->fields[i].type.id;
        const uint64_t counts[] = {
            [COUNT_BYTES] = column->bytes,
            [COUNT_VALUES] = summary->row_count,
            [COUNT_NULLS] = column->null_count,
            [COUNT_NANS] = column->nan_count,
        };

        if (kind == COUNT_NANS && type != TYPE_FLOAT && type != TYPE_DOUBLE)
            continue;
        buf_append_varint(out, (uint64_t)schema->fields[i].id + 1);
        buf_append_varint(out, counts[kind]);
    }
    buf_append_varint(out, 0);
}

static void pack_bounds(bool upper, const struct schema *schema,
                        const struct parquet_summary *summary, struct buf *out)
{
    struct buf stored = {0};

    for (size_t i = 0; i < schema->field_count; i++) {
        const struct column_bounds *bounds = &summary->columns[i].bounds;

        if (!(upper ? bounds->has_upper : bounds->has_lower))
            continue;
        stored.len = 0;
        single_value_encode(schema->fields[i].type,
                            buf_span(upper ? &bounds->upper : &bounds->lower), &stored);
        buf_append_varint(out, (uint64_t)schema->fields[i].id + 1);
        buf_append_varint(out, stored.len);
        buf_append(out, stored.data, stored.len);
    }
    buf_append_varint(out, 0);
    buf_free(&stored);
}

void metrics_pack(const struct schema *schema, const struct parquet_summary *summary,
                  struct buf *out)
{
    for (size_t kind = 0; kind < COUNT_OF(count_maps); kind++)
        pack_counts((enum count_kind)kind, schema, summary, out);
    pack_bounds(false, schema, summary, out);
    pack_bounds(true, schema, summary, out);
    for (size_t i = 0; i < summary->row_group_count; i++)
        buf_append_varint(out, summary->row_group_offsets[i]);
}

static void unpack_map(struct cursor *in, const struct map_ids *ids, struct datum data_file)
{
    struct datum map = datum_put(data_file, ids->map);

    for (uint64_t tag; (tag = cursor_varint(in)) != 0;) {
        struct datum pair = datum_append(map);
        struct datum value = datum_put(pair, ids->value);
        uint64_t number = cursor_varint(in);

        datum_set_integer(datum_put(pair, ids->key), (int64_t)(tag - 1));
        if (value.type->kind == DATUM_BYTES)
            datum_set_bytes(value, cursor_take(in, number));
        else
            datum_set_integer(value, (int64_t)number);
    }
}

void metrics_unpack(struct span packed, struct datum data_file)
{
    struct cursor in = cursor_of(packed);

    for (size_t kind = 0; kind < COUNT_OF(count_maps); kind++)
        unpack_map(&in, count_maps[kind], data_file);
    unpack_map(&in, &lower_bounds_ids, data_file);
    unpack_map(&in, &upper_bounds_ids, data_file);
    if (in.left == 0)
        return;

    struct datum offsets = datum_put(data_file, FILE_SPLIT_OFFSETS);

    while (in.left > 0)
        datum_set_integer(datum_append(offsets), (int64_t)cursor_varint(&in));
}
