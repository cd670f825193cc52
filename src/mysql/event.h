/* mysql/event.h - the binlog's framing, and the events that carry no rows.
 *
 * Parsers take a body without header and checksum, give false if it is malformed, and leave spans
 * that point into it.
 */
#ifndef CDCLAKE_MYSQL_EVENT_H
#define CDCLAKE_MYSQL_EVENT_H

#include "base/error.h"
#include "mysql/gtid_set.h"

#define EVENT_HEADER_BYTES 19
#define TABLE_ID_BYTES 6
#define EVENT_MAX_BYTES (GIB + MIB) /* The servers' own limit on a packet, and room to spare. */

#define EVENT_FLAG_ARTIFICIAL 0x20
#define EVENT_FLAG_IGNORABLE 0x80

/* Row events are in row_event.h. */
enum event_type {
    EVENT_QUERY = 2,
    EVENT_STOP = 3,
    EVENT_ROTATE = 4,
    EVENT_INTVAR = 5,
    EVENT_APPEND_BLOCK = 9,
    EVENT_DELETE_FILE = 11,
    EVENT_RAND = 13,
    EVENT_USER_VAR = 14,
    EVENT_FORMAT_DESCRIPTION = 15,
    EVENT_XID = 16,
    EVENT_BEGIN_LOAD_QUERY = 17,
    EVENT_EXECUTE_LOAD_QUERY = 18,
    EVENT_TABLE_MAP = 19,
    EVENT_INCIDENT = 26,
    EVENT_HEARTBEAT = 27,
    EVENT_IGNORABLE = 28,
    EVENT_ROWS_QUERY = 29,
    EVENT_GTID = 33,
    EVENT_ANONYMOUS_GTID = 34,
    EVENT_PREVIOUS_GTIDS = 35,
    EVENT_TRANSACTION_CONTEXT = 36,
    EVENT_VIEW_CHANGE = 37,
    EVENT_XA_PREPARE = 38,
    EVENT_TRANSACTION_PAYLOAD = 40,
    EVENT_HEARTBEAT_V2 = 41,
    EVENT_TAGGED_GTID = 42,
    EVENT_MARIADB_ANNOTATE_ROWS = 160,
    EVENT_MARIADB_CHECKPOINT = 161,
    EVENT_MARIADB_GTID = 162,
    EVENT_MARIADB_GTID_LIST = 163,
    EVENT_MARIADB_START_ENCRYPTION = 164,
    EVENT_MARIADB_COMPRESSED_QUERY = 165,
};

struct event {
    uint32_t timestamp;
    uint8_t type;
    uint32_t server_id;
    uint32_t size;
    uint32_t end_offset; /* Its low 32 bits, or 0 for an event that has no place in the file. */
    uint16_t flags;
    struct span body;
};

/* The bits of sql_mode that have a bearing on DDL. */
#define MODE_REAL_AS_FLOAT (UINT64_C(1) << 0)
#define MODE_ORACLE (UINT64_C(1) << 9)
#define MODE_MSSQL (UINT64_C(1) << 10)
#define MODE_MAXDB (UINT64_C(1) << 12)
#define MODE_NO_AUTO_VALUE_ON_ZERO (UINT64_C(1) << 19)
#define MODE_STRICT_TRANS_TABLES (UINT64_C(1) << 21)
#define MODE_STRICT_ALL_TABLES (UINT64_C(1) << 22)
#define MODE_PAD_CHAR_TO_FULL_LENGTH (UINT64_C(1) << 31)
#define MODE_MARIADB_EMPTY_STRING_IS_NULL (UINT64_C(1) << 32)

/* What a statement's event tells of the session that ran it. Zero stands for untold. */
struct query_session {
    uint32_t thread;
    uint32_t options;
    uint64_t sql_mode;
    uint16_t client_collation;
    uint16_t connection_collation;
    uint16_t server_collation;
    uint16_t utf8mb4_collation;
    struct span default_collations; /* MariaDB's character_set_collations, as pairs of ids. */
    struct span time_zone;
    bool has_micros;
    uint32_t micros; /* Of the statement's start. */
    bool tells_explicit_timestamps;
    bool explicit_timestamps;
};

struct query {
    struct span database; /* The session's default. */
    struct span text;
    bool ansi_quotes;
    bool no_backslash_escapes;
    bool is_utf8;
    bool has_failed;   /* It was logged with an error, so it may have done part of its work. */
    bool is_tentative; /* The start or the rollback of MariaDB's two-phase ALTER. */
    /* The event does not tell these two; a reader that knows the server sets them. */
    bool bracket_quotes;
    bool skips_mariadb_comments;
    struct query_session session;
};

/* Reads the header and verifies the checksum. A format description sets *has_checksums. */
MUST_CHECK bool event_parse(struct span bytes, bool *has_checksums, struct event *event,
                            struct error *err);
/* For the three kinds of query event. Compressed text is unpacked into `scratch`. */
MUST_CHECK bool event_parse_query(uint8_t type, struct span body, struct buf *scratch,
                                  struct query *query);
/* For the three kinds of GTID event. MariaDB's may also stand for BEGIN. */
MUST_CHECK bool event_parse_gtid(const struct event *event, struct gtid_range *gtid, bool *begins);
/* Adds the set that opens a file, from either server. */
MUST_CHECK bool event_parse_earlier_gtids(const struct event *event, struct gtid_set *set);
/* Appends the XID as XA COMMIT spells it in the binlog. */
MUST_CHECK bool event_parse_xa_prepare(struct span body, bool *one_phase, struct buf *xid);

#endif
