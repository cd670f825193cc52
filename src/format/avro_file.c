#include "format/avro_file.h"

#include "base/alloc.h"
#include "base/bytes.h"
#include "base/checksum.h"
#include "base/damage.h"
#include "base/random.h"
#include "base/seal.h"
#include "format/avro_kit.h"

#define MAGIC "Obj\1"
#define MARKER_BYTES 16
#define CHECKSUM_BYTES 4
#define BLOCK_TARGET (64 * KIB)
#define BLOCK_LIMIT (64 * MIB)
#define HEADER_ENTRY_LIMIT 10000
#define SEAL_KEY "cdclake.checksum"

struct header_entry {
    struct span key;
    struct span value;
};

struct container_reader {
    struct cursor file; /* At the next block. */
    struct header_entry *header;
    size_t header_count;
    struct span marker;
    enum codec codec;
    struct avro_kit *kit;
    struct buf block;
    size_t largest_block;
    struct span unread; /* Of the block. */
    uint64_t records_left;
};

struct container_writer {
    struct buf file;
    size_t seal_at;
    uint8_t marker[MARKER_BYTES];
    enum codec codec;
    struct avro_kit *kit;
    bool record_pending;
    struct buf block;
    uint64_t block_records;
};

static const char *const codec_names[] = {
    [CODEC_NONE] = "null",
    [CODEC_ZSTD] = "zstandard",
    [CODEC_SNAPPY] = "snappy",
    [CODEC_DEFLATE] = "deflate",
};

static int64_t take_long(struct cursor *in)
{
    return zigzag_decode(cursor_varint(in));
}

static struct span take_bytes(struct cursor *in)
{
    return cursor_take(in, (uint64_t)take_long(in));
}

static void append_long(struct buf *out, uint64_t value)
{
    buf_append_varint(out, zigzag_encode((int64_t)value));
}

static void append_bytes(struct buf *out, struct span bytes)
{
    append_long(out, bytes.len);
    buf_append(out, bytes.data, bytes.len);
}

/* A snappy block ends with this checksum of what it holds. */
static uint32_t checksum(const struct buf *block)
{
    return checksum_crc32(buf_span(block));
}

static bool read_header(struct container_reader *reader, struct error *err)
{
    struct cursor *in = &reader->file;

    if (!span_equal(cursor_take(in, strlen(MAGIC)), span_of_text(MAGIC)))
        return error_damaged(err, "it is not an Avro file");
    for (int64_t count; (count = take_long(in)) != 0;) {
        if (count < 0)
            take_long(in); /* A negative count is followed by the size in bytes. */
        for (; count != 0; count += count < 0 ? 1 : -1) {
            if (in->overrun || reader->header_count == HEADER_ENTRY_LIMIT)
                return error_damaged(err, "its Avro header is damaged");

            struct header_entry *entry = ARRAY_PUSH(reader->header, reader->header_count);

            entry->key = take_bytes(in);
            entry->value = take_bytes(in);
        }
    }
    reader->marker = cursor_take(in, MARKER_BYTES);
    return !in->overrun || error_damaged(err, "its Avro header is damaged");
}

static bool check_seal(const struct container_reader *reader, struct span file, struct error *err)
{
    struct span digits;

    return !container_reader_metadata(reader, SEAL_KEY, &digits) ||
           (digits.len == SEAL_DIGITS && seal_holds(file, digits.data)) ||
           error_damaged(err, "by its checksum, it is damaged");
}

static bool read_codec(struct container_reader *reader, struct error *err)
{
    struct span name = span_of_text(codec_names[CODEC_NONE]);

    container_reader_metadata(reader, "avro.codec", &name);
    for (size_t i = 0; i < COUNT_OF(codec_names); i++) {
        if (codec_names[i] && span_equal(name, span_of_text(codec_names[i]))) {
            reader->codec = (enum codec)i;
            return true;
        }
    }
    return error_set(err, ERROR_TABLE,
                     "its Avro codec '%.*s' is not one of null, deflate, zstandard and snappy",
                     (int)MIN(name.len, 32), (const char *)name.data);
}

/* Older Paimon writers made the record optional. */
static bool holds_records(const struct datum_type *type)
{
    if (type->kind == DATUM_UNION && type->child_count == 2 && type->children[0].kind == DATUM_NULL)
        type = &type->children[1];
    return type->kind == DATUM_RECORD;
}

bool container_reader_open(struct span file, struct container_reader **reader, struct error *err)
{
    struct container_reader *opened = xcalloc(1, sizeof *opened);
    struct span schema = span_of_text("");

    opened->file = cursor_of(file);

    bool ok = read_header(opened, err) && check_seal(opened, file, err) && read_codec(opened, err);

    container_reader_metadata(opened, "avro.schema", &schema);
    if (!ok || !avro_kit_take(schema, &opened->kit, err)) {
        container_reader_free(opened);
        return false;
    }
    if (!holds_records(&opened->kit->type)) {
        container_reader_free(opened);
        return error_set(err, ERROR_TABLE, "it does not hold Avro records");
    }
    *reader = opened;
    return true;
}

bool container_reader_metadata(const struct container_reader *reader, const char *key,
                               struct span *value)
{
    for (size_t i = 0; i < reader->header_count; i++) {
        if (span_equal(reader->header[i].key, span_of_text(key))) {
            *value = reader->header[i].value;
            return true;
        }
    }
    return false;
}

static bool damaged_block(struct error *err)
{
    return error_damaged(err, "one of its Avro blocks is damaged");
}

static bool read_block(struct container_reader *reader, struct error *err)
{
    int64_t count = take_long(&reader->file);
    struct span stored = take_bytes(&reader->file);
    size_t trailer = reader->codec == CODEC_SNAPPY ? CHECKSUM_BYTES : 0;

    if (!span_equal(cursor_take(&reader->file, MARKER_BYTES), reader->marker) || count < 0 ||
        stored.len < trailer)
        return damaged_block(err);
    stored.len -= trailer;
    reader->block.len = 0;
    if (!codec_decompress(reader->codec, stored, BLOCK_LIMIT, &reader->block, err)) {
        err->kind = ERROR_TABLE;
        return false;
    }
    if (trailer > 0 && load_be(stored.data + stored.len, trailer) != checksum(&reader->block))
        return damaged_block(err);
    reader->largest_block = MAX(reader->largest_block, reader->block.len);
    reader->unread = buf_span(&reader->block);
    reader->records_left = (uint64_t)count;
    return true;
}

bool container_reader_next(struct container_reader *reader, struct datum *record, struct error *err)
{
    *record = (struct datum){0};
    while (reader->records_left == 0) {
        if (reader->unread.len > 0)
            return damaged_block(err);
        if (reader->file.left == 0)
            return true;
        if (!read_block(reader, err))
            return false;
    }
    if (!datum_decode(reader->kit->record, &reader->unread))
        return damaged_block(err);
    reader->records_left--;
    *record = datum_look_through(reader->kit->record);
    return !datum_is_null(*record) || damaged_block(err);
}

void container_reader_free(struct container_reader *reader)
{
    if (!reader)
        return;
    avro_kit_return(reader->kit, reader->largest_block);
    buf_free(&reader->block);
    free(reader->header);
    free(reader);
}

static void append_entry(struct buf *out, const char *key, const char *value)
{
    append_bytes(out, span_of_text(key));
    append_bytes(out, span_of_text(value));
}

bool container_writer_open(const char *schema, const struct properties *metadata, enum codec codec,
                           struct container_writer **writer, struct error *err)
{
    struct container_writer *opened = xcalloc(1, sizeof *opened);
    struct buf *out = &opened->file;

    if (!avro_kit_take(span_of_text(schema), &opened->kit, err)) {
        free(opened);
        return false;
    }
    opened->codec = codec;
    random_bytes(opened->marker, sizeof opened->marker);

    buf_append_text(out, MAGIC);
    append_long(out, metadata->keys.count + 3);
    append_entry(out, SEAL_KEY, SEAL_BLANK);
    opened->seal_at = out->len - SEAL_DIGITS;
    append_entry(out, "avro.schema", schema);
    append_entry(out, "avro.codec", codec_names[codec]);
    for (size_t i = 0; i < metadata->keys.count; i++)
        append_entry(out, metadata->keys.items[i], metadata->values.items[i]);
    append_long(out, 0);
    buf_append(out, opened->marker, sizeof opened->marker);
    *writer = opened;
    return true;
}

static void write_block(struct container_writer *writer)
{
    struct buf stored = {0};

    codec_compress(writer->codec, 0, buf_span(&writer->block), &stored);
    if (writer->codec == CODEC_SNAPPY) {
        store_be(buf_reserve(&stored, CHECKSUM_BYTES), checksum(&writer->block), CHECKSUM_BYTES);
        stored.len += CHECKSUM_BYTES;
    }
    append_long(&writer->file, writer->block_records);
    append_bytes(&writer->file, buf_span(&stored));
    buf_append(&writer->file, writer->marker, sizeof writer->marker);
    buf_free(&stored);
    writer->block.len = 0;
    writer->block_records = 0;
}

static void encode_pending(struct container_writer *writer)
{
    if (!writer->record_pending)
        return;
    datum_encode(writer->kit->record, &writer->block);
    writer->block_records++;
    writer->record_pending = false;
}

struct datum container_writer_add(struct container_writer *writer)
{
    encode_pending(writer);
    if (writer->block.len >= BLOCK_TARGET)
        write_block(writer);
    datum_clear(writer->kit->record);
    writer->record_pending = true;
    return writer->kit->record;
}

size_t container_writer_size(const struct container_writer *writer)
{
    return writer->file.len;
}

struct span container_writer_finish(struct container_writer *writer)
{
    encode_pending(writer);
    if (writer->block_records > 0)
        write_block(writer);
    seal_fill(buf_span(&writer->file), writer->file.data + writer->seal_at);
    return buf_span(&writer->file);
}

void container_writer_free(struct container_writer *writer)
{
    if (!writer)
        return;
    avro_kit_return(writer->kit, writer->record_pending ? SIZE_MAX : writer->block.capacity);
    buf_free(&writer->block);
    buf_free(&writer->file);
    free(writer);
}
