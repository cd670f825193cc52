/* Event orders that real servers give rarely or no longer; the end-to-end tests have the rest. */
#include <zlib.h>
#include <zstd.h>

#include "base/bytes.h"
#include "mysql/transaction.h"
#include "support/damage.h"
#include "support/test.h"

#define EVENT_WRITE_ROWS 30

/* Events end to end, as in a file. */
struct log {
    struct buf bytes;
    uint64_t offset;
    bool has_checksums;
};

static void add_event(struct log *log, uint8_t type, const void *body, size_t len)
{
    size_t start = log->bytes.len;
    size_t size = EVENT_HEADER_BYTES + len + 4 * log->has_checksums;

    log->offset += size;
    buf_append_le(&log->bytes, 1700000000, 4);
    buf_append_byte(&log->bytes, type);
    buf_append_le(&log->bytes, 1, 4);
    buf_append_le(&log->bytes, size, 4);
    buf_append_le(&log->bytes, log->offset, 4);
    buf_append_le(&log->bytes, 0, 2);
    buf_append(&log->bytes, body, len);
    if (log->has_checksums)
        buf_append_le(&log->bytes, crc32_z(0, log->bytes.data + start, size - 4), 4);
}

#define ADD_LITERAL(log, type, text) add_event(log, type, text, sizeof(text) - 1)

static void add_query(struct log *log, const char *sql)
{
    struct buf body = {0};

    buf_append(&body, (uint8_t[14]){0}, 14);
    buf_append_text(&body, sql);
    add_event(log, EVENT_QUERY, body.data, body.len);
    buf_free(&body);
}

static void add_gtid(struct log *log, uint8_t number)
{
    uint8_t body[25] = {[17] = number};

    add_event(log, EVENT_GTID, body, sizeof body);
}

/* A table map, and an insert whose last byte is `mark`. Only table w is wanted. */
static void add_row(struct log *log, char table, char mark)
{
    const char map[] = {table, 0, 0, 0, 0, 0, 0, 0, 1, 'd', 0, 1, table, 0, 1, 1, 0, 0};
    const char rows[] = {table, 0, 0, 0, 0, 0, 0, 0, 2, 0, 1, 1, 0, mark};

    add_event(log, EVENT_TABLE_MAP, map, sizeof map);
    add_event(log, EVENT_WRITE_ROWS, rows, sizeof rows);
}

static void add_commit(struct log *log)
{
    add_event(log, EVENT_XID, (uint8_t[8]){0}, 8);
}

static void add_prepared(struct log *log, uint8_t number, char xid, char mark)
{
    const char prepare[] = {0, 1, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, xid};

    add_gtid(log, number);
    add_query(log, "XA START X'00',X'',1");
    add_row(log, 'w', mark);
    add_event(log, EVENT_XA_PREPARE, prepare, sizeof prepare);
}

static void add_compressed(struct log *log, uint8_t number, char mark)
{
    struct log inner = {0};
    uint8_t body[512] = {2, 1, 0, 0};

    add_query(&inner, "BEGIN");
    add_row(&inner, 'w', mark);
    add_commit(&inner);
    add_gtid(log, number);
    add_event(log, EVENT_TRANSACTION_PAYLOAD, body,
              4 + ZSTD_compress(body + 4, sizeof body - 4, inner.bytes.data, inner.bytes.len, 1));
    buf_free(&inner.bytes);
}

static void write_history(struct log *log)
{
    add_gtid(log, 1);
    add_query(log, "BEGIN");
    add_row(log, 'w', 'a');
    add_query(log, "SAVEPOINT `s`");
    add_row(log, 'w', 'x');
    add_query(log, "SAVEPOINT `inner`");
    add_row(log, 'w', 'x');
    add_query(log, "ROLLBACK TO `S`");
    add_row(log, 'u', 'x');
    add_row(log, 'w', 'b');
    add_commit(log);

    add_prepared(log, 2, 'p', 'c');
    add_prepared(log, 3, 'q', 'x');
    add_gtid(log, 4); /* Cut off by a crash. */
    add_query(log, "BEGIN");
    add_row(log, 'w', 'x');
    add_gtid(log, 4);
    add_query(log, "XA ROLLBACK X'71',X'',1");
    add_gtid(log, 5);
    add_query(log, "XA COMMIT X'70',X'',1");
    add_gtid(log, 6);
    add_query(log, "XA COMMIT X'71',X'',1");

    add_gtid(log, 7);
    add_query(log, "BEGIN");
    add_row(log, 'w', 'x');
    add_query(log, "ROLLBACK");
    add_compressed(log, 8, 'd');
    add_gtid(log, 9);
    add_query(log, "BEGIN");
    ADD_LITERAL(log, 99, "new");
    add_commit(log);
    ADD_LITERAL(log, EVENT_INCIDENT, "\1\0\0");
}

static void *want_w(void *context, const char *database, const char *table)
{
    (void)database;
    return strcmp(table, "w") == 0 ? context : NULL;
}

static void describe(const struct transaction *transaction, struct buf *out)
{
    static const char *const gaps[] = {[GAP_NONE] = "",
                                       [GAP_INCIDENT] = "incident",
                                       [GAP_UNKNOWN_EVENT] = "unknown",
                                       [GAP_XA_PREPARE] = "unprepared"};
    struct transaction_event event;
    struct error err;

    buf_printf(out, "%d:%s", (int)transaction->step.gtid.last, gaps[transaction->gap]);
    for (uint64_t offset = 0; offset < spool_size(transaction->events);) {
        assert_ok(transaction_read(transaction, &offset, &event, &err));
        if (event.type == EVENT_WRITE_ROWS && !transaction->rolled_back)
            buf_append_byte(out, event.body.data[event.body.len - 1]);
    }
    buf_append_byte(out, ' ');
}

/* Damages one event in about `damage_odds`, unless that is 0. Gives the last offset, or 0. */
static uint64_t replay(const struct log *log, struct assembler_options options, uint64_t start,
                       uint64_t damage_odds, uint64_t *seed, struct buf *out, struct error *err)
{
    struct assembler *assembler =
        assembler_new(&options, &(struct place){.offset = start}, log->has_checksums);
    uint64_t end = 0;
    bool ok = true;

    for (size_t at = 0, size; ok && at < log->bytes.len; at += size) {
        const struct transaction *done;
        struct span event = {log->bytes.data + at, size = load_le(log->bytes.data + at + 9, 4)};
        struct buf damaged = {0};

        if (damage_odds > 0 && test_random_below(seed, damage_odds) == 0) {
            damaged = damaged_copy(event, seed);
            if (damaged.len >= EVENT_HEADER_BYTES)
                memcpy(damaged.data + 9, &(uint32_t){(uint32_t)damaged.len}, 4);
            if (damaged.len > 4 && test_random_below(seed, 3) == 0)
                damaged.data[4] = (uint8_t)(test_random_below(seed, 55) - 11) % 171;
            event = buf_span(&damaged);
        }
        ok = assembler_feed(assembler, event, &done, err);
        if (ok && done) {
            describe(done, out);
            end = done->step.end->offset;
        }
        buf_free(&damaged);
    }
    assembler_free(assembler);
    return ok ? end : 0;
}

static void only_committed_rows_come_out_from_memory_or_disk(void **state)
{
    const uint64_t start = (UINT64_C(1) << 32) - 300; /* The offsets wrap on the way. */
    struct log log = {.offset = start, .has_checksums = true};
    struct error err;

    write_history(&log);
    for (size_t limit = 0; limit < 400; limit += 13) {
        struct assembler_options options = {*state, limit, want_w, &log};
        struct buf out = {0};

        assert_int_equal(replay(&log, options, start, 0, NULL, &out, &err), log.offset);
        assert_string_equal(buf_text(&out),
                            "1:ab 2: 3: 4: 5:c 6:unprepared 7: 8:d 9:unknown 0:incident ");
        buf_free(&out);
    }
    buf_free(&log.bytes);
}

static void a_changed_byte_fails_the_checksum(void **state)
{
    struct log log = {.has_checksums = true};
    struct buf out = {0};
    struct error err;

    write_history(&log);
    log.bytes.data[EVENT_HEADER_BYTES + 3] ^= 1;
    assert_fails(
        replay(&log, (struct assembler_options){*state, MIB, want_w, &log}, 0, 0, NULL, &out, &err),
        "checksum");
    buf_free(&out);
    buf_free(&log.bytes);
}

static void damaged_events_give_an_error_or_a_transaction(void **state)
{
    struct log log = {0};
    uint64_t seed = 4;
    size_t refused = 0;
    struct error err;

    write_history(&log);
    for (int round = 0; round < 8000; round++) {
        struct assembler_options options = {*state, MIB, want_w, &log};
        struct buf out = {0};

        refused += replay(&log, options, 0, 12, &seed, &out, &err) == 0;
        buf_free(&out);
    }
    assert_in_range(refused, 1000, 7900);
    buf_free(&log.bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_committed_rows_come_out_from_memory_or_disk),
        cmocka_unit_test(a_changed_byte_fails_the_checksum),
        cmocka_unit_test(damaged_events_give_an_error_or_a_transaction),
    };

    return cmocka_run_group_tests(tests, test_folder_setup, test_folder_teardown);
}
