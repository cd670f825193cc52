/* Converters for text, bytes, ENUM and SET, JSON, geometry and addresses. */
#include "base/utf8.h"
#include "mysql/address.h"
#include "mysql/convert.h"
#include "mysql/geometry.h"
#include "mysql/inflate.h"

static inline bool copy(struct conversion *job, struct span cell, struct buf *out)
{
    (void)job;
    buf_append(out, cell.data, cell.len);
    return true;
}

/* The binlog drops the zeros at the end of a BINARY. */
static inline bool copy_padded(struct conversion *job, struct span cell, struct buf *out)
{
    size_t size = job->plan->source->parsed.length;

    if (cell.len > size)
        return conversion_refuse_damaged(job);
    memcpy(memset(buf_reserve(out, size), 0, size), cell.data, cell.len);
    out->len += size;
    return true;
}

static inline bool read_text(struct conversion *job, struct span cell, struct buf *out)
{
    return charset_convert(job->plan->charset, cell, out) || !job->plan->is_key ||
           conversion_refuse_ambiguous(job, "a character that has no UTF-8 form of its own",
                                       "correct that row, or make the column a VARBINARY");
}

static bool read_compressed(struct conversion *job, struct span cell, struct buf *out)
{
    /* A zero byte comes before a value that was not worth compressing. */
    if (cell.len > 0 && cell.data[0] == 0) {
        cell = (struct span){cell.data + 1, cell.len - 1};
    } else if (cell.len > 0) {
        job->scratch.len = 0;
        if (!inflate_append(cell, &job->scratch))
            return conversion_refuse_damaged(job);
        cell = buf_span(&job->scratch);
    }
    return job->plan->charset ? read_text(job, cell, out) : copy(job, cell, out);
}

/* A key's text must stand for one number only. */
static bool check_label(struct conversion *job, size_t index)
{
    const struct strings *labels = &job->plan->source->labels;

    if (strings_find(labels, index < labels->count ? labels->items[index] : "") >= index)
        return true;
    return conversion_refuse_ambiguous(job, "a value that prints like another",
                                       "give each label its own text, and none the empty one");
}

/* Both paths give an ENUM or SET as its number, so the labels are applied in one place. */
static inline bool read_enum(struct conversion *job, struct span cell, struct buf *out)
{
    const struct strings *labels = &job->plan->source->labels;
    uint64_t number = cell.len == 1 ? cell.data[0] : load_le(cell.data, 2);

    if (number > labels->count)
        return error_set(job->err, ERROR_TABLE, "a value has no label" DEFINITION_CHANGED);
    if (number > 0)
        buf_append_text(out, labels->items[number - 1]);
    return !job->plan->is_key || check_label(job, number > 0 ? number - 1 : labels->count);
}

static inline bool read_set(struct conversion *job, struct span cell, struct buf *out)
{
    const struct strings *labels = &job->plan->source->labels;
    size_t start = out->len;

    for (uint64_t members = load_le(cell.data, cell.len); members; members &= members - 1) {
        size_t index = (size_t)__builtin_ctzll(members);

        if (index >= labels->count)
            return error_set(job->err, ERROR_TABLE, "a value has no label" DEFINITION_CHANGED);
        if (out->len > start)
            buf_append_byte(out, ',');
        buf_append_text(out, labels->items[index]);
        if (job->plan->is_key && !check_label(job, *labels->items[index] ? index : labels->count))
            return false;
    }
    return true;
}

static inline bool read_stored_json(struct conversion *job, struct span cell, struct buf *out)
{
    job->scratch.len = 0;
    if (!binary_json_append(cell, job->plan->json_dialect, &job->scratch))
        return conversion_refuse_damaged(job);
    return read_text(job, buf_span(&job->scratch), out);
}

static inline bool read_printed_json(struct conversion *job, struct span cell, struct buf *out)
{
    /* Where it cannot print a document, the server only warns. */
    if (cell.len == 0)
        return error_set(job->err, ERROR_TABLE,
                         "a document is too large for the server to print; raise its "
                         "max_allowed_packet");
    return read_text(job, cell, out);
}

static inline bool read_geometry(struct conversion *job, struct span cell, struct buf *out)
{
    return geometry_to_ewkb(cell, out) || conversion_refuse_damaged(job);
}

static inline bool read_address(struct conversion *job, struct span cell, struct buf *out)
{
    return address_append(&job->plan->source->parsed, cell, out) || conversion_refuse_damaged(job);
}

static bool convert_binary(struct conversion *job)
{
    return convert_bytes(job, copy);
}

static bool convert_padded(struct conversion *job)
{
    return convert_bytes(job, copy_padded);
}

static bool convert_text(struct conversion *job)
{
    return convert_bytes(job, read_text);
}

/* Whether the text that was copied from `start` on is right as it is. */
static bool needs_no_conversion(const struct conversion *job, size_t start)
{
    const struct column *out = job->out;
    struct span text = {out->bytes.data + start, out->bytes.len - start};

    if (ascii_prefix(text) == text.len)
        return true;
    if (job->plan->charset->form != CHARSET_UTF8)
        return false;
    for (size_t row = 0; row < job->count; row++) {
        if (!utf8_is_valid(column_span(out, job->first_row + row)))
            return false;
    }
    return true;
}

static bool starts_beyond_ascii(const struct conversion *job)
{
    return job->count > 0 && job->cells[0].len > 0 && job->cells[0].data[0] >= 0x80;
}

/* Copying a block and then looking at it once is much faster than looking at each short value. */
static bool convert_likely_ascii(struct conversion *job)
{
    size_t start = job->out->bytes.len;

    if (job->plan->charset->form != CHARSET_UTF8 && starts_beyond_ascii(job))
        return convert_text(job);
    if (!convert_bytes(job, copy))
        return false;
    if (needs_no_conversion(job, start))
        return true;
    job->out->bytes.len = start;
    return convert_text(job);
}

static bool convert_compressed(struct conversion *job)
{
    return convert_bytes(job, read_compressed);
}

static bool convert_enum(struct conversion *job)
{
    return convert_bytes(job, read_enum);
}

static bool convert_set(struct conversion *job)
{
    return convert_bytes(job, read_set);
}

static bool convert_stored_json(struct conversion *job)
{
    return convert_bytes(job, read_stored_json);
}

static bool convert_printed_json(struct conversion *job)
{
    return convert_bytes(job, read_printed_json);
}

static bool convert_geometry(struct conversion *job)
{
    return convert_bytes(job, read_geometry);
}

static bool convert_address(struct conversion *job)
{
    return convert_bytes(job, read_address);
}

converter *string_converter(const struct column_plan *plan, enum origin origin)
{
    const struct column_type *type = &plan->source->parsed;

    switch (type->kind) {
    case COLUMN_ENUM:
        return convert_enum;
    case COLUMN_SET:
        return convert_set;
    case COLUMN_JSON:
        return origin == FROM_BINLOG ? convert_stored_json : convert_printed_json;
    case COLUMN_GEOMETRY:
        return convert_geometry;
    case COLUMN_UUID:
    case COLUMN_INET:
        return convert_address;
    default:
        break;
    }
    if (type->is_compressed && origin == FROM_BINLOG)
        return convert_compressed;
    if (plan->charset)
        return plan->charset->keeps_ascii ? convert_likely_ascii : convert_text;
    return type->kind == COLUMN_CHAR ? convert_padded : convert_binary;
}
