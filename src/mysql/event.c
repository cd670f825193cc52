#include "mysql/event.h"

#include "base/bytes.h"
#include "base/checksum.h"
#include "mysql/inflate.h"

#define CHECKSUM_BYTES 4
#define CHECKSUM_CRC32 1
#define MARIADB_GTID_STANDALONE 1
#define LOAD_QUERY_EXTRA_BYTES 13
#define TOO_MANY_DATABASES 254
#define SQL_MODE_ANSI_QUOTES (1 << 2)
#define SQL_MODE_NO_BACKSLASH_ESCAPES (1 << 20)

enum status_variable {
    STATUS_FLAGS = 0,
    STATUS_SQL_MODE = 1,
    STATUS_AUTO_INCREMENT = 3,
    STATUS_CHARSET = 4,
    STATUS_TIME_ZONE = 5,
    STATUS_CATALOG = 6,
    STATUS_TIME_NAMES = 7,
    STATUS_DATABASE_COLLATION = 8,
    STATUS_UPDATED_TABLES = 9,
    STATUS_RELAYED_SIZE = 10,
    STATUS_INVOKER = 11,
    STATUS_DATABASE_NAMES = 12,
    STATUS_MICROS = 13,
    STATUS_EXPLICIT_TIMESTAMPS = 16,
    STATUS_XID = 17,
    STATUS_UTF8MB4_COLLATION = 18,
    STATUS_REQUIRES_KEY = 19,
    STATUS_ENCRYPTION = 20,
    STATUS_MARIADB_MICROS = 128,
    STATUS_MARIADB_XID = 129,
    STATUS_MARIADB_PHASE = 130,
    STATUS_MARIADB_COLLATIONS = 131,
};

enum alter_phase {
    PHASE_START = 2,
    PHASE_COMMIT = 4,
    PHASE_ROLLBACK = 8,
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
    if (checksum_crc32(bytes) != load_le(bytes.data + bytes.len, CHECKSUM_BYTES))
        return error_set(err, ERROR_FAILED, "an event fails its checksum");
    return true;
}

static bool is_utf8_collation(uint64_t id)
{
    return id == 33 || id == 45 || id == 46 || id == 76 || id == 83 || (id >= 192 && id <= 247) ||
           (id >= 255 && id <= 323) || (id >= 2048 && id < 2560);
}

static struct span take_counted(struct cursor *cursor)
{
    return cursor_take(cursor, cursor_le(cursor, 1));
}

static void skip_database_names(struct cursor *cursor)
{
    uint64_t count = cursor_le(cursor, 1);

    while (count > 0 && count != TOO_MANY_DATABASES && !cursor->overrun)
        count -= cursor_le(cursor, 1) == 0;
}

/* Gives false for a variable whose size we do not know. */
static bool skip_status_variable(struct cursor *cursor, uint64_t code)
{
    static const uint8_t sizes[] = {
        [STATUS_AUTO_INCREMENT] = 4, [STATUS_TIME_NAMES] = 2,   [STATUS_DATABASE_COLLATION] = 2,
        [STATUS_UPDATED_TABLES] = 8, [STATUS_RELAYED_SIZE] = 4, [STATUS_XID] = 8,
        [STATUS_REQUIRES_KEY] = 1,   [STATUS_ENCRYPTION] = 1,   [STATUS_MARIADB_XID] = 8,
    };

    if (code == STATUS_INVOKER)
        take_counted(cursor);
    if (code == STATUS_INVOKER || code == STATUS_CATALOG)
        take_counted(cursor);
    else if (code == STATUS_DATABASE_NAMES)
        skip_database_names(cursor);
    else if (code < COUNT_OF(sizes) && sizes[code] > 0)
        cursor_take(cursor, sizes[code]);
    else
        return false;
    return true;
}

static bool read_status_variable(struct cursor *cursor, struct query *query)
{
    struct query_session *session = &query->session;
    uint64_t code = cursor_le(cursor, 1), phase;

    switch (code) {
    case STATUS_FLAGS:
        session->options = (uint32_t)cursor_le(cursor, 4);
        return true;
    case STATUS_SQL_MODE:
        session->sql_mode = cursor_le(cursor, 8);
        return true;
    case STATUS_CHARSET:
        session->client_collation = (uint16_t)cursor_le(cursor, 2);
        session->connection_collation = (uint16_t)cursor_le(cursor, 2);
        session->server_collation = (uint16_t)cursor_le(cursor, 2);
        return true;
    case STATUS_TIME_ZONE:
        session->time_zone = take_counted(cursor);
        return true;
    case STATUS_MICROS:
    case STATUS_MARIADB_MICROS:
        session->has_micros = true;
        session->micros = (uint32_t)cursor_le(cursor, 3);
        return true;
    case STATUS_EXPLICIT_TIMESTAMPS:
        session->tells_explicit_timestamps = true;
        session->explicit_timestamps = cursor_le(cursor, 1) != 0;
        return true;
    case STATUS_UTF8MB4_COLLATION:
        session->utf8mb4_collation = (uint16_t)cursor_le(cursor, 2);
        return true;
    case STATUS_MARIADB_PHASE:
        phase = cursor_le(cursor, 1);
        query->is_tentative = phase & (PHASE_START | PHASE_ROLLBACK);
        cursor_take(cursor, phase & (PHASE_COMMIT | PHASE_ROLLBACK) ? 8 : 0);
        return true;
    case STATUS_MARIADB_COLLATIONS:
        session->default_collations = cursor_take(cursor, 4 * cursor_le(cursor, 1));
        return true;
    default:
        return skip_status_variable(cursor, code);
    }
}

/* Servers write newer variables last, so that a reader can stop at one that it does not know. */
static void read_status_variables(struct cursor cursor, struct query *query)
{
    while (cursor.left > 0 && !cursor.overrun && read_status_variable(&cursor, query))
        continue;
    query->ansi_quotes = query->session.sql_mode & SQL_MODE_ANSI_QUOTES;
    query->no_backslash_escapes = query->session.sql_mode & SQL_MODE_NO_BACKSLASH_ESCAPES;
    query->is_utf8 = is_utf8_collation(query->session.client_collation);
}

bool event_parse_query(uint8_t type, struct span body, struct buf *scratch, struct query *query)
{
    struct cursor cursor = cursor_of(body);

    *query = (struct query){0};
    query->session.thread = (uint32_t)cursor_le(&cursor, 4);
    cursor_take(&cursor, 4); /* The time taken. */

    uint64_t database_len = cursor_le(&cursor, 1);

    query->has_failed = cursor_le(&cursor, 2) != 0;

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
