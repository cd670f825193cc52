#include "mysql/retained.h"

#include "base/alloc.h"

static bool read_retained_gtids(struct connection *connection, const struct server *server,
                                struct retained_binlog *retained, struct error *err)
{
    if (server->version.is_mariadb) {
        struct place start = retained_start(retained);

        return server_read_gtids_at(connection, &start, &retained->purged, err) &&
               server_read_gtids(connection, "SELECT @@GLOBAL.gtid_binlog_state", &retained->logged,
                                 err);
    }
    /* A commit is owned from before it is logged until it is executed, so ask in that order. */
    return server_read_gtids(connection, "SELECT @@GLOBAL.gtid_purged", &retained->purged, err) &&
           server_read_gtids(connection, "SELECT @@GLOBAL.gtid_owned", &retained->logged, err) &&
           server_read_gtids(connection, "SELECT @@GLOBAL.gtid_executed", &retained->logged, err);
}

bool retained_read(struct connection *connection, const struct server *server,
                   struct retained_binlog *retained, struct error *err)
{
    struct result files = {0};

    if (!connection_query(connection, "SHOW BINARY LOGS", &files, err))
        return false;
    for (size_t row = 0; row < files.row_count; row++) {
        struct place *end = ARRAY_PUSH(retained->file_ends, retained->file_count);

        *end = server->end;
        place_set_file(end, span_of_text(result_value(&files, row, 0)),
                       strtoull(result_value(&files, row, 1), NULL, 10));
    }
    result_free(&files);
    if (retained->file_count == 0)
        return error_set(err, ERROR_TRANSIENT, "the source lists no binlog files");
    return !server->uses_gtids || read_retained_gtids(connection, server, retained, err);
}

void retained_free(struct retained_binlog *retained)
{
    free(retained->file_ends);
    gtid_set_free(&retained->purged);
    gtid_set_free(&retained->logged);
    *retained = (struct retained_binlog){0};
}

size_t retained_find(const struct retained_binlog *retained, const char *file)
{
    size_t i = 0;

    while (i < retained->file_count && strcmp(retained->file_ends[i].file, file) != 0)
        i++;
    return i;
}

static bool fail_purged(const struct retained_binlog *retained, struct error *err)
{
    return error_set(err, ERROR_TABLE,
                     "the binlog after its position was purged (the source's oldest file is %s)",
                     retained->file_ends[0].file);
}

struct place retained_start(const struct retained_binlog *retained)
{
    struct place start = retained->file_ends[0];

    start.offset = FIRST_EVENT_OFFSET;
    return start;
}

static bool check_place(const struct retained_binlog *retained, const struct server *server,
                        const struct place *place, struct error *err)
{
    size_t file = retained_find(retained, place->file);

    if (!place_same_server(place, &server->end))
        return error_set(err, ERROR_TABLE,
                         "its position is on a different server (%s, now %s), and without GTIDs "
                         "it cannot be found on this one",
                         place->server, server->end.server);
    if (file == retained->file_count && place_compare(place, &retained->file_ends[0]) < 0)
        return fail_purged(retained, err);
    if (file == retained->file_count || place->offset > retained->file_ends[file].offset)
        return error_set(err, ERROR_TABLE,
                         "its position lies beyond the source's binlog, as after a crash, a "
                         "restore or a binlog reset");
    return true;
}

bool retained_resume(const struct retained_binlog *retained, const struct server *server,
                     struct position *position, struct error *err)
{
    bool has_place = check_place(retained, server, &position->place, err);

    if (!server->uses_gtids || !position->has_gtids)
        return has_place;
    if (!gtid_set_has_all(&retained->logged, &position->gtids))
        return error_set(
            err, place_same_server(&position->place, &server->end) ? ERROR_TABLE : ERROR_TRANSIENT,
            "its position holds transactions that the source lacks, as after a "
            "lossy failover, a restore or a binlog reset");
    if (!gtid_set_has_all(&position->gtids, &retained->purged))
        return fail_purged(retained, err);
    if (!has_place)
        position->place = retained_start(retained);
    return true;
}
