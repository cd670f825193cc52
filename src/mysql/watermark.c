#include "mysql/watermark.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"

#define VISIBILITY_POLL_MS 5
/* Enough events to hold more commits than can be in flight, and a bound on the result's size. */
#define EVENTS_TO_COUNT 20000

bool watermark_take(struct connection *connection, const struct server *server,
                    struct position *position, struct error *err)
{
    *position = (struct position){.has_gtids = server->uses_gtids};
    if (!server_read_end(connection, &position->place, err))
        return false;
    if (!server->uses_gtids)
        return true;
    if (server->version.is_mariadb)
        return server_read_gtids_at(connection, &position->place, &position->gtids, err);
    /* A rotation waits for the commits in flight, so the set holds all of the earlier files. */
    position->place.offset = FIRST_EVENT_OFFSET;
    return server_read_gtids(connection, "SELECT @@GLOBAL.gtid_executed", &position->gtids, err);
}

static bool is_executed(struct connection *connection, const struct position *position,
                        bool *visible, struct error *err)
{
    struct gtid_set executed = {0};
    bool ok = server_read_gtids(connection, "SELECT @@GLOBAL.gtid_executed", &executed, err);

    *visible = ok && gtid_set_has_all(&executed, &position->gtids);
    gtid_set_free(&executed);
    return ok;
}

/* MariaDB publishes the place of its last engine commit. Sessions share the variables that show it,
 * so during a rotation one answer can pair the new file with the old offset: ask twice. */
static bool is_before_snapshot_place(struct connection *connection, const struct place *place,
                                     bool *visible, struct error *err)
{
    struct result result = {0};
    bool ok = true;

    *visible = true;
    for (int reads = 0; ok && *visible && reads < 2; reads++) {
        struct place committed = *place;

        ok = connection_query(connection, "SHOW STATUS LIKE 'Binlog\\_snapshot\\_%'", &result, err);
        *visible = ok && result.row_count == 2;
        if (*visible) {
            place_set_file(&committed, span_of_text(result_value(&result, 0, 1)),
                           strtoull(result_value(&result, 1, 1), NULL, 10));
            *visible = place_compare(place, &committed) <= 0;
        }
    }
    result_free(&result);
    return ok;
}

static bool count_in_flight(struct connection *connection, uint64_t *count, struct error *err)
{
    struct result result = {0};
    bool ok = connection_query(
        connection, "SHOW GLOBAL STATUS LIKE 'Ongoing\\_anonymous\\_transaction\\_count'", &result,
        err);

    *count = ok && result.row_count > 0 ? strtoull(result_value(&result, 0, 1), NULL, 10) : 1;
    result_free(&result);
    return ok;
}

static bool count_logged_after(struct connection *connection, const struct place *place,
                               uint64_t *count, struct error *err)
{
    struct buf sql = {0};
    struct result events = {0};

    /* This statement takes no hexadecimal literal. */
    buf_append_text(&sql, "SHOW BINLOG EVENTS IN '");
    for (const char *at = place->file; *at; at++)
        buf_printf(&sql, *at == '\'' || *at == '\\' ? "\\%c" : "%c", *at);
    buf_printf(&sql, "' FROM %" PRIu64 " LIMIT %d", place->offset, EVENTS_TO_COUNT);

    bool ok = connection_query(connection, buf_text(&sql), &events, err);

    *count = 0;
    for (size_t row = 0; ok && row < events.row_count; row++)
        *count += strcmp(result_value(&events, row, 2), "Anonymous_Gtid") == 0;
    result_free(&events);
    buf_free(&sql);
    return ok;
}

/* Without GTIDs, MySQL counts a transaction as ongoing from when it is logged until it is visible.
 * Commits finish in the binlog's order, so the ongoing ones are the newest: if no more are ongoing
 * than were logged after the place, none of them lies before it. */
static bool is_before_ongoing(struct connection *connection, const struct server *server,
                              const struct place *place, bool *visible, struct error *err)
{
    struct place end;
    uint64_t in_flight;
    uint64_t later = 0;

    if (!server_read_end(connection, &end, err) || !count_in_flight(connection, &in_flight, err))
        return false;
    /* A rotation waits for the commits in flight. */
    *visible = in_flight == 0 || !place_same_file(place, &end);
    if (*visible || !server->orders_commits)
        return true;
    if (!count_logged_after(connection, place, &later, err) ||
        !count_in_flight(connection, &in_flight, err))
        return false;
    *visible = in_flight <= later;
    return true;
}

bool watermark_is_visible(struct connection *connection, const struct server *server,
                          const struct position *position, bool *visible, struct error *err)
{
    if (server->version.is_mariadb)
        return is_before_snapshot_place(connection, &position->place, visible, err);
    if (server->uses_gtids && position->has_gtids)
        return is_executed(connection, position, visible, err);
    if (!server->uses_gtids)
        return is_before_ongoing(connection, server, &position->place, visible, err);

    /* GTIDs were turned on after this position began: wait for all that is in flight now. */
    struct position owned = {0};
    bool ok = server_read_gtids(connection, "SELECT @@GLOBAL.gtid_owned", &owned.gtids, err) &&
              is_executed(connection, &owned, visible, err);

    position_free(&owned);
    return ok;
}

bool watermark_wait(struct connection *connection, const struct server *server,
                    const struct position *position, struct error *err)
{
    bool visible = false;

    for (int polls = 0; !visible; polls++) {
        if (polls > 0)
            clock_sleep_ms(VISIBILITY_POLL_MS);
        if (polls == 1000 / VISIBILITY_POLL_MS)
            log_info("waiting for the source to finish a commit that it has logged");
        if (!watermark_is_visible(connection, server, position, &visible, err))
            return false;
    }
    return true;
}
