#include "mysql/binlog.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "mysql/binlog_files.h"
#include "mysql/interrupter.h"

#define ERROR_CANNOT_SEND_BINLOG 1236
#define ERROR_ACCESS_DENIED 1045

#define GATHER_MS 20
#define GATHER_STEPS 16
/* What comes meanwhile then fits a socket's buffer as it starts out. */
#define TRICKLE_BYTES_PER_MS (6 * KIB)

/* Since the inflow was last judged. */
struct inflow {
    size_t steps;
    size_t bytes;
    int64_t waited_ms;
    bool has_just_waited;
};

struct binlog {
    struct binlog_options options;
    struct interrupter link;
    struct assembler *assembler;
    const struct position *position;
    struct inflow inflow;
    bool lost_track;
    char *missing_xid; /* Was searched for in vain. */
};

struct binlog *binlog_new(const struct binlog_options *options)
{
    struct binlog *binlog = xcalloc(1, sizeof *binlog);

    binlog->options = *options;
    binlog->link = INTERRUPTER_INIT;
    if (options->server_id == 0) {
        /* A server drops the older of two readers that share an id, so draw from a wide range. */
        random_bytes(&binlog->options.server_id, sizeof binlog->options.server_id);
        binlog->options.server_id = binlog->options.server_id >> 2 | 1U << 30;
    }
    return binlog;
}

void binlog_free(struct binlog *binlog)
{
    if (!binlog)
        return;
    interrupter_replace(&binlog->link, NULL);
    assembler_free(binlog->assembler);
    free(binlog->missing_xid);
    free(binlog);
}

void binlog_close(struct binlog *binlog)
{
    interrupter_replace(&binlog->link, NULL);
}

void binlog_interrupt(struct binlog *binlog)
{
    interrupter_fire(&binlog->link);
}

const struct binlog_options *binlog_options_of(const struct binlog *binlog)
{
    return &binlog->options;
}

bool binlog_lost_track(const struct binlog *binlog)
{
    return binlog->lost_track;
}

static bool reconnect(struct binlog *binlog, struct error *err)
{
    const struct source_config *source = binlog->options.source;
    struct connection *connection;
    struct place end;

    interrupter_replace(&binlog->link, NULL);
    if (!connection_open(&source->server, MISSED_HEARTBEATS * source->heartbeat_ms, &connection,
                         err))
        return false;
    interrupter_replace(&binlog->link, connection);
    if (!server_read_end(connection, &end, err))
        return false;
    binlog->lost_track = !server_check_same(binlog->options.server, &end, err);
    return !binlog->lost_track;
}

/* Replaces the connection and the assembler. */
static bool start_dump(struct binlog *binlog, const struct position *from, struct error *err)
{
    const struct server *server = binlog->options.server;
    int64_t heartbeat_ns = binlog->options.source->heartbeat_ms * 1000000;
    bool by_gtid = server->uses_gtids && from->has_gtids;
    struct buf sql = {0};
    struct buf gtids = {0};

    buf_printf(&sql,
               "SET @master_binlog_checksum = 'CRC32', @source_binlog_checksum = 'CRC32', "
               "@master_heartbeat_period = %" PRId64 ", @source_heartbeat_period = %" PRId64
               ", @mariadb_slave_capability = 4",
               heartbeat_ns, heartbeat_ns);
    if (by_gtid && server->version.is_mariadb) {
        buf_append_text(&sql, ", @slave_connect_state = '");
        gtid_set_append_text(&from->gtids, &sql);
        buf_append_byte(&sql, '\'');
    } else if (by_gtid) {
        gtid_set_encode(&from->gtids, &gtids);
    }

    /* The request has 32 bits for the offset; callers skip what they have seen. */
    bool from_file_start = by_gtid || from->place.offset > UINT32_MAX;
    bool ok = reconnect(binlog, err) &&
              connection_query(binlog->link.connection, buf_text(&sql), NULL, err) &&
              connection_dump(binlog->link.connection, binlog->options.server_id,
                              by_gtid ? "" : from->place.file,
                              from_file_start ? FIRST_EVENT_OFFSET : from->place.offset,
                              buf_span(&gtids), err);
    struct place nowhere = server->end;

    place_set_file(&nowhere, (struct span){0}, 0);
    assembler_free(binlog->assembler);
    binlog->assembler = assembler_new(&binlog->options.assembler, &nowhere, true);
    buf_free(&sql);
    buf_free(&gtids);
    return ok;
}

bool binlog_start_file(struct binlog *binlog, const struct place *file, struct error *err)
{
    struct position start = {.place = *file};

    start.place.offset = FIRST_EVENT_OFFSET;
    return start_dump(binlog, &start, err);
}

bool binlog_read_step(struct binlog *binlog, const struct transaction **step, struct error *err)
{
    struct connection *connection = binlog->link.connection;
    struct span event;

    for (*step = NULL; !*step;) {
        if (!connection_next_event(connection, &event, err)) {
            unsigned number = connection_error_number(connection);

            binlog->lost_track = number == ERROR_CANNOT_SEND_BINLOG;
            if (number == ERROR_ACCESS_DENIED)
                return error_set(err, ERROR_CONFIG,
                                 "the user may not read the binlog; GRANT REPLICATION SLAVE ON *.* "
                                 "to this user");
            error_prefix(err, "cannot read the binlog");
            return false;
        }
        binlog->inflow.bytes += event.len;
        if (!assembler_feed(binlog->assembler, event, step, err))
            return false;
    }
    return true;
}

bool binlog_open(struct binlog *binlog, const struct position *position, struct error *err)
{
    binlog->position = position;
    return start_dump(binlog, position, err);
}

/* Reads a file from its start, so that the assembler holds what is still prepared at `end`. */
static bool read_until(struct binlog *binlog, const struct place *end, struct error *err)
{
    const struct transaction *step;

    if (!binlog_start_file(binlog, end, err))
        return false;
    do {
        if (!binlog_read_step(binlog, &step, err))
            return false;
    } while (place_compare(step->step.end, end) < 0);
    return true;
}

/* An XA transaction's rows are logged when it is prepared, which may be long before where we began.
 * Looking back when its commit comes needs no state in the lake, and works after a failover. */
static bool recover_prepared(struct binlog *binlog, const char *xid, struct error *err)
{
    struct place commit = *assembler_step_start(binlog->assembler);
    struct assembler *found = binlog->assembler;
    struct retained_binlog retained = {0};

    log_info("looking back in the binlog for the rows of an XA transaction");
    binlog->assembler = NULL;

    bool ok = reconnect(binlog, err) &&
              retained_read(binlog->link.connection, binlog->options.server, &retained, err) &&
              read_until(binlog, &commit, err);

    if (ok)
        assembler_move_prepared(found, binlog->assembler, NULL);
    for (size_t file = retained_find(&retained, commit.file);
         ok && file-- > 0 && !assembler_has_prepared(found, xid);) {
        ok = read_until(binlog, &retained.file_ends[file], err);
        /* Of the others, some ended in a later file. */
        if (ok)
            assembler_move_prepared(found, binlog->assembler, xid);
    }
    ok = ok && start_dump(binlog, binlog->position, err);
    if (ok)
        assembler_move_prepared(binlog->assembler, found, NULL);
    assembler_free(found);
    retained_free(&retained);
    return ok;
}

/* Waking up for a small transaction costs many times as much as reading it. So while the binlog
 * only trickles, events are left to gather in the socket for a moment. */
static bool read_step_thriftily(struct binlog *binlog, const struct transaction **step,
                                struct error *err)
{
    struct inflow *inflow = &binlog->inflow;

    if (inflow->has_just_waited && inflow->steps >= GATHER_STEPS) {
        bool trickles = inflow->bytes / TRICKLE_BYTES_PER_MS < (uint64_t)inflow->waited_ms;

        *inflow = (struct inflow){.waited_ms = trickles ? GATHER_MS : 0};
        if (trickles)
            clock_sleep_ms(GATHER_MS);
    }

    int64_t start_ms = clock_steady_ms();
    bool ok = binlog_read_step(binlog, step, err);
    int64_t waited_ms = clock_steady_ms() - start_ms;

    inflow->steps++;
    inflow->waited_ms += waited_ms;
    inflow->has_just_waited = waited_ms > 0;
    return ok;
}

bool binlog_next(struct binlog *binlog, const struct transaction **transaction, struct error *err)
{
    for (;;) {
        if (!read_step_thriftily(binlog, transaction, err))
            return false;
        if ((*transaction)->gap != GAP_XA_PREPARE || binlog->options.leaves_xa_gaps)
            return true;
        if (binlog->missing_xid && strcmp(binlog->missing_xid, (*transaction)->xid) == 0)
            return true;

        char *xid = xstrdup((*transaction)->xid);
        bool ok = recover_prepared(binlog, xid, err);

        free(binlog->missing_xid);
        binlog->missing_xid = ok ? xid : NULL;
        if (!ok) {
            free(xid);
            return false;
        }
    }
}
