#include "mysql/event.h"

#include <zlib.h>

#include "base/bytes.h"
#include "mysql/inflate.h"

#define CHECKSUM_BYTES 4
#define CHECKSUM_CRC32 1
#define MARIADB_GTID_STANDALONE 1
#define LOAD_QUERY_EXTRA_BYTES 13
#define SQL_MODE_ANSI_QUOTES (1 << 2)
#define SQL_MODE_NO_BACKSLASH_ESCAPES (1 << 20)

enum status_variable {
    STATUS_FLAGS = 0,
    STATUS_SQL_MODE = 1,
    STATUS_AUTO_INCREMENT = 3,
    STATUS_CHARSET = 4,
    STATUS_CATALOG = 6,
};

bool event_parse(struct span bytes, bool *has_checksums, struct event *event, struct error *err)
{
    struct cursor cursor = cursor_of(bytes);

    event->timestamp = (uint32_t)cursor_le(&cursor, 4);
    event->type = (uint8_t)cursor_le(&cursor, 1);
    event->server_id = (uint32_t)cursor_le(&cursor, 4);
    event->size = (uint32_t)cursor_le(&cursor, 4);
    event->end_offset = (uint32_t)cursor_le(&cursor, 4);
    event->flags = (uint16_t)cursor_le(&cursor, 2);
    event->body = cursor_rest(&cursor);

    bool describes = event->type == EVENT_FORMAT_DESCRIPTION;

    if (cursor.overrun || event->size != bytes.len ||
        event->body.len < (describes ? CHECKSUM_BYTES + 1U : *has_checksums * CHECKSUM_BYTES))
        return error_set(err, ERROR_FAILED, "an event is cut short");
    if (describes) {
        /* Its own checksum is unreliable: servers edit this event as they send it. */
        *has_checksums = bytes.data[bytes.len - CHECKSUM_BYTES - 1] == CHECKSUM_CRC32;
        return true;
    }
    if (!*has_checksums)
        return true;
    bytes.len -= CHECKSUM_BYTES;
    event->body.len -= CHECKSUM_BYTES;
    if (crc32_z(0, bytes.data, bytes.len) != load_le(bytes.data + bytes.len, CHECKSUM_BYTES))
        return error_set(err, ERROR_FAILED, "an event fails its checksum");
    return true;
}

static bool is_utf8_collation(uint64_t id)
{
    return id == 33 || id == 45 || id == 46 || id == 76 || id == 83 || (id >= 192 && id <= 247) ||
           (id >= 255 && id <= 323) || (id >= 2048 && id < 2560);
}

/* Those that we need come first, and the size of later ones depends on the server's version. */
static void read_status_variables(struct cursor cursor, struct query *query)
{
    while (cursor.left > 0) {
        uint64_t mode;

        switch (cursor_le(&cursor, 1)) {
        case STATUS_FLAGS:
        case STATUS_AUTO_INCREMENT:
            cursor_take(&cursor, 4);
            break;
        case STATUS_SQL_MODE:
            mode = cursor_le(&cursor, 8);
            query->ansi_quotes = mode & SQL_MODE_ANSI_QUOTES;
            query->no_backslash_escapes = mode & SQL_MODE_NO_BACKSLASH_ESCAPES;
            break;
        case STATUS_CATALOG:
            cursor_take(&cursor, cursor_le(&cursor, 1));
            break;
        case STATUS_CHARSET:
            query->is_utf8 = is_utf8_collation(cursor_le(&cursor, 2));
            return;
        default:
            return;
        }
    }
}

bool event_parse_query(uint8_t type, struct span body, struct buf *scratch, struct query *query)
{
    struct cursor cursor = cursor_of(body);

    *query = (struct query){0};
    cursor_take(&cursor, 8); /* The thread and the time taken. */

    uint64_t database_len = cursor_le(&cursor, 1);

    cursor_take(&cursor, 2); /* The error code. */

    uint64_t status_len = cursor_le(&cursor, 2);

    cursor_take(&cursor, type == EVENT_EXECUTE_LOAD_QUERY ? LOAD_QUERY_EXTRA_BYTES : 0);
    read_status_variables(cursor_of(cursor_take(&cursor, status_len)), query);
    query->database = cursor_take(&cursor, database_len);
    cursor_take(&cursor, 1);
    query->text = cursor_rest(&cursor);
    if (cursor.overrun)
        return false;
    if (type != EVENT_MARIADB_COMPRESSED_QUERY)
        return true;
    scratch->len = 0;
    if (!inflate_append(query->text, scratch))
        return false;
    query->text = buf_span(scratch);
    return true;
}

/* MySQL's newer events use integers whose first byte gives their length in trailing ones. */
static uint64_t read_prefixed(struct cursor *cursor)
{
    uint64_t first = cursor_le(cursor, 1);
    unsigned more = (unsigned)__builtin_ctz(~(unsigned)first);

    if (more == 8)
        return cursor_le(cursor, 8);
    return (first | (more > 0 ? cursor_le(cursor, more) << 8 : 0)) >> (more + 1);
}

static bool parse_tagged_gtid(struct cursor cursor, struct gtid_range *gtid)
{
    struct buf text = {0};
    struct gtid_set parsed = {0};
    uint8_t uuid[UUID_BYTES];
    bool ok = true;

    for (int i = 0; i < 3; i++) /* The format's version, the size, the last needed field. */
        read_prefixed(&cursor);
    ok &= read_prefixed(&cursor) == 0; /* Each field follows its number; first the flags. */
    read_prefixed(&cursor);
    ok &= read_prefixed(&cursor) == 1;
    for (size_t i = 0; i < UUID_BYTES; i++)
        uuid[i] = (uint8_t)read_prefixed(&cursor);
    ok &= read_prefixed(&cursor) == 2;

    int64_t number = zigzag_decode(read_prefixed(&cursor));

    ok &= read_prefixed(&cursor) == 3;

    struct span tag = cursor_take(&cursor, read_prefixed(&cursor));

    buf_append_uuid(&text, uuid);
    buf_printf(&text, "%s%.*s:%lld", tag.len > 0 ? ":" : "", (int)MIN(tag.len, GTID_TAG_MAX + 1),
               (const char *)tag.data, (long long)number);
    ok = ok && !cursor.overrun && gtid_set_parse(&parsed, buf_text(&text)) && parsed.count == 1;
    if (ok)
        *gtid = parsed.ranges[0];
    gtid_set_free(&parsed);
    buf_free(&text);
    return ok;
}

bool event_parse_gtid(const struct event *event, struct gtid_range *gtid, bool *begins)
{
    struct cursor cursor = cursor_of(event->body);

    *gtid = (struct gtid_range){0};
    *begins = false;
    if (event->type == EVENT_TAGGED_GTID)
        return parse_tagged_gtid(cursor, gtid);
    if (event->type == EVENT_MARIADB_GTID) {
        uint64_t sequence = cursor_le(&cursor, 8);

        *gtid = gtid_of_mariadb((uint32_t)cursor_le(&cursor, 4), event->server_id, sequence);
        *begins = !(cursor_le(&cursor, 1) & MARIADB_GTID_STANDALONE);
        return !cursor.overrun;
    }
    cursor_take(&cursor, 1); /* Flags. */

    struct span uuid = cursor_take(&cursor, UUID_BYTES);

    gtid->first = gtid->last = cursor_le(&cursor, 8);
    if (cursor.overrun || gtid->first == 0 || gtid->first > INT64_MAX)
        return false;
    memcpy(gtid->origin.id, uuid.data, UUID_BYTES);
    return true;
}

bool event_parse_earlier_gtids(const struct event *event, struct gtid_set *set)
{
    struct cursor cursor = cursor_of(event->body);

    if (event->type == EVENT_PREVIOUS_GTIDS)
        return gtid_set_decode(set, event->body);
    /* The count's top four bits are flags. */
    for (uint64_t count = cursor_le(&cursor, 4) & 0x0fffffff; count > 0; count--) {
        uint32_t domain = (uint32_t)cursor_le(&cursor, 4);
        uint32_t server_id = (uint32_t)cursor_le(&cursor, 4);
        struct gtid_range gtid = gtid_of_mariadb(domain, server_id, cursor_le(&cursor, 8));

        if (cursor.overrun)
            break;
        gtid_set_add(set, &gtid);
    }
    return !cursor.overrun;
}

bool event_parse_xa_prepare(struct span body, bool *one_phase, struct buf *xid)
{
    struct cursor cursor = cursor_of(body);

    *one_phase = cursor_le(&cursor, 1) != 0;

    uint64_t format = cursor_le(&cursor, 4);
    uint64_t global_len = cursor_le(&cursor, 4);
    uint64_t branch_len = cursor_le(&cursor, 4);

    buf_append_text(xid, "X'");
    buf_append_hex(xid, cursor_take(&cursor, global_len));
    buf_append_text(xid, "',X'");
    buf_append_hex(xid, cursor_take(&cursor, branch_len));
    buf_printf(xid, "',%u", (unsigned)format);
    return !cursor.overrun;
}
