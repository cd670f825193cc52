#include "format/parquet/footer.h"

#include "base/alloc.h"
#include "base/seal.h"
#include "format/thrift.h"

#define TAIL_BYTES (sizeof(uint32_t) + PARQUET_MAGIC_BYTES)
#define LARGEST_FOOTER (256 * MIB)
#define MOST_ELEMENTS 100000

struct parser {
    struct footer *footer;
    const struct schema *wanted;
    const struct parquet_matching *matching;
    struct cursor in;
    uint64_t pages_end;
    size_t leaf_count;
    bool has_schema;
    bool has_ids;
    uint64_t rows;
};

static bool damaged(struct error *err)
{
    return parquet_damaged(err, "the footer");
}

static bool is_named(const struct element *element, const char *name)
{
    return span_equal(element->name, span_of_text(name));
}

/* Gives the count of wanted fields if the element is none of them. */
static size_t find_field(const struct parser *parser, const struct element *element)
{
    const struct parquet_matching *matching = parser->matching;
    const struct schema *wanted = parser->wanted;
    size_t field = 0;

    if (matching->by_name) {
        while (field < wanted->field_count && !is_named(element, wanted->fields[field].name))
            field++;
        return field;
    }
    if (element->has_id)
        return schema_find_id(wanted, element->id);
    for (size_t i = 0; i < matching->alias_count; i++) {
        if (is_named(element, matching->aliases[i].name))
            return schema_find_id(wanted, matching->aliases[i].id);
    }
    return wanted->field_count;
}

static bool add_column(struct parser *parser, const struct element *element, struct error *err)
{
    struct footer *footer = parser->footer;
    size_t field = find_field(parser, element);

    parser->has_ids |= element->has_id;
    if (field == parser->wanted->field_count)
        return true;
    if (footer->column_of_field[field] != SIZE_MAX)
        return damaged(err);
    if (!element_check(element, &parser->wanted->fields[field], err)) {
        error_prefix(err, "column %s", parser->wanted->fields[field].name);
        return false;
    }
    footer->column_of_field[field] = footer->column_count;
    *ARRAY_PUSH(footer->columns, footer->column_count) =
        (struct stored_column){.field = field, .leaf = parser->leaf_count, .element = *element};
    return true;
}

/* The elements are a tree in depth-first order, its root first. */
static bool parse_schema(struct parser *parser, size_t count, struct error *err)
{
    if (count > MOST_ELEMENTS)
        return parquet_unsupported(err, "it has a schema of over %d columns", MOST_ELEMENTS);
    if (count == 0 || parser->has_schema)
        return damaged(err);
    parser->has_schema = true;

    int64_t top_left = element_parse(&parser->in).children;
    int64_t nested_left = 0;

    for (size_t i = 1; i < count; i++) {
        struct element element = element_parse(&parser->in);

        if (parser->in.overrun)
            return damaged(err);
        if (nested_left > 0) {
            nested_left--;
        } else {
            top_left--;
            if (!add_column(parser, &element, err))
                return false;
        }
        nested_left += element.children;
        parser->leaf_count += !element.is_group;
    }
    return (top_left == 0 && nested_left == 0) || damaged(err);
}

static void parse_statistics(struct thrift_field field, const struct stored_column *column,
                             struct stored_chunk *chunk)
{
    bool trust_old = !column_needs_type_order(column);

    while (thrift_next(&field)) {
        if (field.id == STATISTICS_MIN || (trust_old && field.id == STATISTICS_OLD_MIN))
            chunk->lower = thrift_binary(&field);
        else if (field.id == STATISTICS_MAX || (trust_old && field.id == STATISTICS_OLD_MAX))
            chunk->upper = thrift_binary(&field);
    }
}

static bool parse_metadata(struct parser *parser, struct thrift_field field,
                           const struct stored_column *column, struct stored_chunk *chunk,
                           struct error *err)
{
    int32_t type = -1;
    int32_t compression = -1;
    uint64_t dictionary_offset = 0;

    while (thrift_next(&field)) {
        if (field.id == METADATA_TYPE)
            type = thrift_i32(&field);
        else if (field.id == METADATA_CODEC)
            compression = thrift_i32(&field);
        else if (field.id == METADATA_BYTES)
            chunk->bytes = (uint64_t)thrift_i64(&field);
        else if (field.id == METADATA_DATA_OFFSET)
            chunk->offset = (uint64_t)thrift_i64(&field);
        else if (field.id == METADATA_DICTIONARY_OFFSET)
            dictionary_offset = (uint64_t)thrift_i64(&field);
        else if (field.id == METADATA_STATISTICS)
            parse_statistics(thrift_struct(&field), column, chunk);
    }
    /* Some writers give zero for a page that there is not. */
    if (dictionary_offset > 0 && (chunk->offset == 0 || dictionary_offset < chunk->offset))
        chunk->offset = dictionary_offset;
    if (parser->in.overrun || type != (int32_t)column->element.physical.type ||
        chunk->offset > parser->pages_end || chunk->bytes > parser->pages_end - chunk->offset)
        return damaged(err);
    return codec_of_compression(compression, &chunk->codec, err);
}

static bool parse_chunk(struct parser *parser, const struct stored_column *column,
                        struct error *err)
{
    struct stored_chunk *chunk = ARRAY_PUSH(parser->footer->chunks, parser->footer->chunk_count);
    bool has_metadata = false;

    for (struct thrift_field field = {.in = &parser->in}; thrift_next(&field);) {
        if (field.id == CHUNK_FILE_PATH && thrift_binary(&field).len > 0)
            return parquet_unsupported(err, "it keeps %s in another file", "a column");
        if (field.id == CHUNK_METADATA) {
            if (!parse_metadata(parser, thrift_struct(&field), column, chunk, err))
                return false;
            has_metadata = true;
        }
    }
    return has_metadata || damaged(err);
}

static bool parse_chunks(struct parser *parser, size_t count, struct error *err)
{
    const struct footer *footer = parser->footer;

    if (count != parser->leaf_count)
        return damaged(err);
    for (size_t leaf = 0, next = 0; leaf < count; leaf++) {
        if (next == footer->column_count || footer->columns[next].leaf != leaf)
            thrift_choice((struct thrift_field){.in = &parser->in});
        else if (!parse_chunk(parser, &footer->columns[next++], err))
            return false;
    }
    return true;
}

static bool parse_row_group(struct parser *parser, struct error *err)
{
    struct footer *footer = parser->footer;
    int64_t rows = -1;

    for (struct thrift_field field = {.in = &parser->in}; thrift_next(&field);) {
        if (field.id == GROUP_ROWS)
            rows = thrift_i64(&field);
        else if (field.id == GROUP_COLUMNS &&
                 !parse_chunks(parser, thrift_struct_list(&field), err))
            return false;
    }
    *ARRAY_PUSH(footer->row_counts, footer->row_group_count) = (uint64_t)rows;
    if (rows < 0 || !parser->has_schema || parser->in.overrun ||
        footer->chunk_count != footer->row_group_count * footer->column_count ||
        __builtin_add_overflow(parser->rows, rows, &parser->rows))
        return damaged(err);
    return true;
}

static void parse_orders(struct parser *parser, size_t count)
{
    struct footer *footer = parser->footer;

    for (size_t leaf = 0, next = 0; leaf < count; leaf++) {
        int order = thrift_choice((struct thrift_field){.in = &parser->in});

        if (next < footer->column_count && footer->columns[next].leaf == leaf)
            footer->columns[next++].has_type_order = order == ORDER_OF_TYPE;
    }
}

/* Comes before the parse, which could take damage for something that we merely lack. */
static bool check_seal(struct span footer, struct error *err)
{
    struct cursor in = cursor_of(footer);
    size_t tail = strlen(PARQUET_BEFORE_SEAL SEAL_BLANK PARQUET_AFTER_SEAL);
    struct span name = {0};

    for (struct thrift_field field = {.in = &in}; thrift_next(&field);) {
        if (field.id == FILE_CREATED_BY)
            name = thrift_binary(&field);
    }
    if (in.overrun)
        return damaged(err);
    if (name.len < tail ||
        memcmp(name.data + name.len - tail, PARQUET_BEFORE_SEAL, strlen(PARQUET_BEFORE_SEAL)) != 0)
        return true;
    return seal_holds(footer, name.data + name.len - strlen(SEAL_BLANK PARQUET_AFTER_SEAL)) ||
           parquet_damaged(err, "by its checksum, the footer");
}

static bool parse_file(struct parser *parser, struct error *err)
{
    int64_t rows = -1;
    bool ok = true;

    for (struct thrift_field field = {.in = &parser->in}; ok && thrift_next(&field);) {
        if (field.id == FILE_SCHEMA) {
            ok = parse_schema(parser, thrift_struct_list(&field), err);
        } else if (field.id == FILE_ROWS) {
            rows = thrift_i64(&field);
        } else if (field.id == FILE_ROW_GROUPS) {
            for (size_t left = thrift_struct_list(&field); ok && left > 0; left--)
                ok = parse_row_group(parser, err);
        } else if (field.id == FILE_ORDERS) {
            parse_orders(parser, thrift_struct_list(&field));
        }
    }
    if (ok &&
        (parser->in.overrun || !parser->has_schema || rows < 0 || (uint64_t)rows != parser->rows))
        return damaged(err);
    return ok;
}

static bool check_missing_fields(const struct parser *parser, struct error *err)
{
    if (!parser->has_ids && !parser->matching->by_name && parser->matching->alias_count == 0)
        return error_set(err, ERROR_TABLE,
                         "its columns have no field ids; rewrite it through the table");
    for (size_t i = 0; i < parser->wanted->field_count; i++) {
        const struct field *field = &parser->wanted->fields[i];

        if (!field->nullable && parser->footer->column_of_field[i] == SIZE_MAX)
            return error_set(err, ERROR_TABLE,
                             "it lacks the required column %s (field id %d); load the table again",
                             field->name, field->id);
    }
    return true;
}

static bool read_bytes(struct buf *bytes, struct download *download, struct error *err)
{
    uint64_t size = download_size(download);
    uint8_t tail[TAIL_BYTES] = {0};
    const uint8_t *magic = tail + sizeof(uint32_t);

    if (size >= PARQUET_MAGIC_BYTES + TAIL_BYTES &&
        !download_read(download, size - TAIL_BYTES, tail, TAIL_BYTES, err))
        return false;
    if (memcmp(magic, PARQUET_MAGIC_ENCRYPTED, PARQUET_MAGIC_BYTES) == 0)
        return parquet_unsupported(err, "it uses %s", "encryption");
    if (memcmp(magic, PARQUET_MAGIC, PARQUET_MAGIC_BYTES) != 0)
        return error_damaged(err, "it is cut short or not Parquet");

    size_t len = load_le(tail, sizeof(uint32_t));

    if (len > size - TAIL_BYTES - PARQUET_MAGIC_BYTES)
        return damaged(err);
    if (len > LARGEST_FOOTER)
        return parquet_unsupported(err, "it has a footer of over %zu MiB", LARGEST_FOOTER / MIB);
    if (!download_read(download, size - TAIL_BYTES - len, buf_reserve(bytes, len), len, err))
        return false;
    bytes->len = len;
    return true;
}

bool footer_load(struct footer *footer, struct download *download, const struct schema *wanted,
                 const struct parquet_matching *matching, struct error *err)
{
    if (!read_bytes(&footer->bytes, download, err) || !check_seal(buf_span(&footer->bytes), err))
        return false;

    struct parser parser = {
        .footer = footer,
        .wanted = wanted,
        .matching = matching,
        .in = cursor_of(buf_span(&footer->bytes)),
        .pages_end = download_size(download) - TAIL_BYTES - footer->bytes.len,
    };

    footer->column_of_field = xcalloc(wanted->field_count, sizeof *footer->column_of_field);
    for (size_t i = 0; i < wanted->field_count; i++)
        footer->column_of_field[i] = SIZE_MAX;
    return parse_file(&parser, err) && check_missing_fields(&parser, err);
}

void footer_free(struct footer *footer)
{
    buf_free(&footer->bytes);
    free(footer->columns);
    free(footer->column_of_field);
    free(footer->row_counts);
    free(footer->chunks);
    *footer = (struct footer){0};
}
