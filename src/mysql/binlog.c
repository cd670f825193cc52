#include "mysql/binlog.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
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

static bool start_file(struct binlog *binlog, const struct place *file, struct error *err)
{
    struct position start = {.place = *file};

    start.place.offset = FIRST_EVENT_OFFSET;
    return start_dump(binlog, &start, err);
}

static bool read_step(struct binlog *binlog, const struct transaction **step, struct error *err)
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

    if (!start_file(binlog, end, err))
        return false;
    do {
        if (!read_step(binlog, &step, err))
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
    bool ok = read_step(binlog, step, err);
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

static bool read_file_time(struct binlog *binlog, const struct place *file, int64_t *second,
                           struct error *err)
{
    const struct transaction *step;

    if (!start_file(binlog, file, err))
        return false;
    do {
        if (!read_step(binlog, &step, err))
            return false;
    } while (!step->opens_file);
    *second = step->step.end->file_time;
    return true;
}

/* The last file that was begun before that second, or else the first if none was ever purged. */
static bool find_file_at(struct binlog *binlog, const struct retained_binlog *retained,
                         int64_t second, size_t *file, struct error *err)
{
    int64_t begun;

    *file = 0;
    if (!read_file_time(binlog, retained->file_ends, &begun, err))
        return false;
    if (begun > second && place_file_number(retained->file_ends) > 1)
        return error_set(err, ERROR_CONFIG,
                         "the source has purged its binlog from before %" PRId64 "000; give a "
                         "later scan.startup.timestamp-millis, or use scan.startup.mode: initial",
                         begun);
    for (size_t last = retained->file_count - 1; *file < last;) {
        size_t middle = (*file + last + 1) / 2;

        if (!read_file_time(binlog, &retained->file_ends[middle], &begun, err))
            return false;
        if (begun < second)
            *file = middle;
        else
            last = middle - 1;
    }
    return true;
}

/* Reads from the start of a file, which also gives the GTID set, to the last boundary that is not
 * beyond `limit` and has no transaction of `second` or later before it. */
static bool scan(struct binlog *binlog, const struct place *file, const struct place *limit,
                 int64_t second, struct position *position, struct error *err)
{
    const struct server *server = binlog->options.server;

    position->place = *file;
    position->place.offset = FIRST_EVENT_OFFSET;
    if (!start_file(binlog, file, err))
        return false;
    for (bool opened = false; !opened || place_compare(&position->place, &server->end) < 0;) {
        const struct transaction *next;

        if (!read_step(binlog, &next, err))
            return false;
        if (next->step.id != STEP_NO_TRANSACTION &&
            (place_compare(next->step.end, limit) > 0 || next->timestamp >= second)) {
            /* History from before GTIDs were turned on can be read only by its place. */
            position->has_gtids &= next->step.id == STEP_GTID;
            break;
        }
        position_advance(position, &next->step);
        if (next->earlier_gtids && server->uses_gtids) {
            position->has_gtids = true;
            gtid_set_add_all(&position->gtids, next->earlier_gtids);
        }
        opened |= next->earlier_gtids != NULL;
    }
    return true;
}

static bool locate_offset(struct binlog *binlog, const struct retained_binlog *retained,
                          struct position *position, struct error *err)
{
    const struct startup_config *startup = &binlog->options.source->startup;
    size_t file = retained_find(retained, startup->file);

    if (file == retained->file_count)
        return error_set(err, ERROR_CONFIG,
                         "the source has no binlog file %s (its oldest is %s); correct "
                         "scan.startup.specific-offset.file, or use scan.startup.mode: initial",
                         startup->file, retained->file_ends[0].file);

    struct place limit = retained->file_ends[file];

    if ((uint64_t)startup->offset > limit.offset)
        return error_set(err, ERROR_CONFIG,
                         "%s ends at %" PRIu64 "; correct scan.startup.specific-offset.pos",
                         limit.file, limit.offset);
    limit.offset = (uint64_t)startup->offset;
    return scan(binlog, &limit, &limit, INT64_MAX, position, err);
}

static bool locate_gtids(struct binlog *binlog, const struct retained_binlog *retained,
                         struct position *position, struct error *err)
{
    static const char option[] = "scan.startup.specific-offset.gtid-set";
    const struct server *server = binlog->options.server;

    position->place = retained_start(retained);
    position->has_gtids = true;
    if (!server->uses_gtids)
        return error_set(err, ERROR_CONFIG,
                         "%s needs gtid_mode = ON at the source; give a file and pos instead",
                         option);
    if (!gtid_set_parse(&position->gtids, binlog->options.source->startup.gtid_set))
        return error_set(err, ERROR_CONFIG,
                         "%s is no GTID set; write it as the source prints gtid_executed", option);
    if (!gtid_set_has_all(&retained->logged, &position->gtids))
        return error_set(err, ERROR_CONFIG,
                         "%s holds transactions that the source lacks; correct it", option);
    if (!gtid_set_has_all(&position->gtids, &retained->purged))
        return error_set(err, ERROR_CONFIG,
                         "the source has purged transactions that %s lacks; give a later set, or "
                         "use scan.startup.mode: initial",
                         option);
    return true;
}

bool binlog_locate(struct binlog *binlog, const struct retained_binlog *retained,
                   struct position *position, struct error *err)
{
    const struct startup_config *startup = &binlog->options.source->startup;
    int64_t second = startup->mode == STARTUP_TIMESTAMP ? startup->timestamp_ms / 1000 : 0;
    size_t file = 0;

    if (startup->mode == STARTUP_SPECIFIC_OFFSET)
        return startup->gtid_set ? locate_gtids(binlog, retained, position, err)
                                 : locate_offset(binlog, retained, position, err);
    return (second == 0 || find_file_at(binlog, retained, second, &file, err)) &&
           scan(binlog, &retained->file_ends[file], &binlog->options.server->end, second, position,
                err);
}
