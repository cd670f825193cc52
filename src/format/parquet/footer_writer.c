#include "format/parquet/footer_writer.h"

#include "base/seal.h"
#include "format/parquet/encoder.h"
#include "format/parquet/layout.h"
#include "format/thrift.h"

#define CREATED_BY                                                                                 \
    "cdclake version " CDCLAKE_VERSION PARQUET_BEFORE_SEAL SEAL_BLANK PARQUET_AFTER_SEAL
/* Readers limit the size of a footer. */
#define LONGEST_BOUND (16 * KIB)

static void put_bound(struct thrift_writer *statistics, int id, const struct field *field,
                      const struct buf *bound)
{
    struct values value = {.count = 1, .width = type_width(field->type), .data = bound->data};
    struct buf plain = {0};

    if (value.width > 0)
        encode_plain(physical_of_field(field), value, &plain);
    thrift_put_binary(statistics, id, buf_span(value.width > 0 ? &plain : bound));
    buf_free(&plain);
}

static void put_statistics(struct thrift_writer statistics, const struct field *field,
                           const struct written_chunk *chunk)
{
    const struct column_bounds *bounds = &chunk->statistics.bounds;

    thrift_put_i64(&statistics, STATISTICS_NULLS, (int64_t)chunk->null_count);
    /* Readers take both bounds or neither, and would skip the NaNs that bounds leave out. */
    if (bounds->has_upper && chunk->nan_count == 0 &&
        MAX(bounds->lower.len, bounds->upper.len) <= LONGEST_BOUND) {
        put_bound(&statistics, STATISTICS_MAX, field, &bounds->upper);
        put_bound(&statistics, STATISTICS_MIN, field, &bounds->lower);
        thrift_put_bool(&statistics, STATISTICS_MAX_IS_EXACT, !chunk->statistics.upper_is_cut);
        thrift_put_bool(&statistics, STATISTICS_MIN_IS_EXACT, !chunk->statistics.lower_is_cut);
    }
    thrift_end(&statistics);
}

static void put_chunk(struct buf *out, const struct field *field, enum codec codec,
                      const struct written_chunk *chunk, size_t rows)
{
    struct thrift_writer column = {.out = out};

    thrift_put_i64(&column, CHUNK_FILE_OFFSET, 0);

    struct thrift_writer metadata = thrift_put_struct(&column, CHUNK_METADATA);

    thrift_put_i32(&metadata, METADATA_TYPE, physical_of_field(field).type);
    thrift_put_list(&metadata, METADATA_ENCODINGS, THRIFT_I32,
                    (size_t)__builtin_popcount(chunk->encodings));
    for (uint32_t left = chunk->encodings; left; left &= left - 1)
        thrift_put_int_item(&metadata, __builtin_ctz(left));
    thrift_put_list(&metadata, METADATA_PATH, THRIFT_BINARY, 1);
    thrift_put_binary_item(&metadata, span_of_text(field->name));
    thrift_put_i32(&metadata, METADATA_CODEC, compression_of_codec(codec));
    thrift_put_i64(&metadata, METADATA_VALUES, (int64_t)rows);
    thrift_put_i64(&metadata, METADATA_RAW_BYTES, (int64_t)chunk->raw_bytes);
    thrift_put_i64(&metadata, METADATA_BYTES, (int64_t)chunk->bytes);
    thrift_put_i64(&metadata, METADATA_DATA_OFFSET,
                   (int64_t)(chunk->offset + chunk->dictionary_bytes));
    if (chunk->dictionary_bytes > 0)
        thrift_put_i64(&metadata, METADATA_DICTIONARY_OFFSET, (int64_t)chunk->offset);
    put_statistics(thrift_put_struct(&metadata, METADATA_STATISTICS), field, chunk);
    thrift_end(&metadata);
    thrift_end(&column);
}

void footer_put_row_group(struct buf *row_groups, const struct schema *schema, enum codec codec,
                          const struct written_chunk *chunks, size_t rows)
{
    struct thrift_writer group = {.out = row_groups};
    uint64_t raw_bytes = 0;
    uint64_t bytes = 0;

    thrift_put_list(&group, GROUP_COLUMNS, THRIFT_STRUCT, schema->field_count);
    for (size_t i = 0; i < schema->field_count; i++) {
        put_chunk(row_groups, &schema->fields[i], codec, &chunks[i], rows);
        raw_bytes += chunks[i].raw_bytes;
        bytes += chunks[i].bytes;
    }
    thrift_put_i64(&group, GROUP_RAW_BYTES, (int64_t)raw_bytes);
    thrift_put_i64(&group, GROUP_ROWS, (int64_t)rows);
    thrift_put_i64(&group, GROUP_OFFSET, (int64_t)chunks[0].offset);
    thrift_put_i64(&group, GROUP_BYTES, (int64_t)bytes);
    thrift_end(&group);
}

static void put_schema(struct thrift_writer *file, const struct schema *schema,
                       enum parquet_layout layout)
{
    struct thrift_writer root = {.out = file->out};

    thrift_put_list(file, FILE_SCHEMA, THRIFT_STRUCT, schema->field_count + 1);
    thrift_put_binary(&root, ELEMENT_NAME, span_of_text("table"));
    thrift_put_i32(&root, ELEMENT_CHILDREN, (int32_t)schema->field_count);
    thrift_end(&root);
    for (size_t i = 0; i < schema->field_count; i++)
        layout_put_element(file->out, layout, &schema->fields[i]);
}

void footer_put(struct buf *out, const struct schema *schema, enum parquet_layout layout,
                const struct parquet_summary *summary, struct span row_groups)
{
    struct thrift_writer file = {.out = out};
    size_t start = out->len;

    thrift_put_i32(&file, FILE_VERSION, 1);
    put_schema(&file, schema, layout);
    thrift_put_i64(&file, FILE_ROWS, (int64_t)summary->row_count);
    thrift_put_list(&file, FILE_ROW_GROUPS, THRIFT_STRUCT, summary->row_group_count);
    buf_append(out, row_groups.data, row_groups.len);
    thrift_put_binary(&file, FILE_CREATED_BY, span_of_text(CREATED_BY));

    size_t seal_at = out->len - strlen(SEAL_BLANK PARQUET_AFTER_SEAL);

    thrift_put_list(&file, FILE_ORDERS, THRIFT_STRUCT, schema->field_count);
    for (size_t i = 0; i < schema->field_count; i++) {
        struct thrift_writer order = {.out = out};

        thrift_put_empty(&order, ORDER_OF_TYPE);
        thrift_end(&order);
    }
    thrift_end(&file);
    seal_fill((struct span){out->data + start, out->len - start}, out->data + seal_at);
    buf_append_le(out, out->len - start, sizeof(uint32_t));
    buf_append_text(out, PARQUET_MAGIC);
}
