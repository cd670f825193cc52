/* Finds in the binlog the first change that an idle source has not read.
 *
 * The server tells only when a table last changed, which for a busy one is always just now. The
 * binlog after the job's position tells since when it has waited, with no earlier run to remember.
 * Only a little is read, and compressed transactions are not opened, so it may give no answer.
 */
#include "base/alloc.h"
#include "mysql/event.h"
#include "mysql/row_event.h"
#include "observe/flink/visit.h"

#define MOST_BYTES (16 * MIB)
/* MySQL 8 puts the commit's microseconds into a GTID event, in seven bytes less a flag. */
#define COMMIT_TIME_AT 42
#define COMMIT_TIME_BYTES 7
#define COMMIT_TIME_MASK ((UINT64_C(1) << 55) - 1)

struct scan {
    const struct visit *visit;
    const struct pipeline *pipeline;
    const struct offset_line *line;
    bool takes_all_selected;
    int64_t clock_offset_ms;

    /* Of the transaction in hand. The time is 0 for the one that the position lies in. */
    int64_t committed_at_ms;
    char *label; /* Of the first of the source's tables that it maps. */
    uint8_t table_id[TABLE_ID_BYTES];
    bool has_doubt;
};

/* An event's own time is when its statement began. */
static int64_t commit_time(const struct event *event)
{
    uint64_t micros = 0;

    if ((event->type != EVENT_GTID && event->type != EVENT_ANONYMOUS_GTID) ||
        event->body.len < COMMIT_TIME_AT + COMMIT_TIME_BYTES)
        return (int64_t)event->timestamp * 1000;
    memcpy(&micros, event->body.data + COMMIT_TIME_AT, COMMIT_TIME_BYTES);
    return (int64_t)((micros & COMMIT_TIME_MASK) / 1000);
}

static bool begins_transaction(const struct event *event)
{
    return event->type == EVENT_GTID || event->type == EVENT_ANONYMOUS_GTID ||
           event->type == EVENT_TAGGED_GTID || event->type == EVENT_MARIADB_GTID;
}

static void take_table_map(struct scan *scan, struct span body)
{
    struct table_map map;

    if (!table_map_parse(body, &map, &(struct error){0})) {
        scan->has_doubt = true;
    } else if (pipeline_selects(scan->pipeline, map.database, map.table)) {
        char *label = xasprintf("%s.%s", map.database, map.table);

        memcpy(scan->table_id, body.data, TABLE_ID_BYTES);
        if (scan->takes_all_selected || strings_have(&scan->line->tables, label))
            scan->label = label;
        else
            free(label);
    }
}

/* Gives whether the event holds unread rows. A table that a trigger leaves alone is mapped too. */
static bool take_event(struct scan *scan, const struct event *event)
{
    scan->has_doubt |= event->type == EVENT_TRANSACTION_PAYLOAD;
    if (begins_transaction(event)) {
        scan->has_doubt |= scan->label != NULL;
        free(scan->label);
        scan->label = NULL;
        scan->committed_at_ms = commit_time(event) + scan->clock_offset_ms;
    } else if (event->type == EVENT_TABLE_MAP && !scan->label) {
        take_table_map(scan, event->body);
    }
    return scan->label && rows_event_is_type(event->type) && event->body.len >= TABLE_ID_BYTES &&
           memcmp(event->body.data, scan->table_id, TABLE_ID_BYTES) == 0 &&
           flink_has_not_read(scan->visit->job, scan->committed_at_ms);
}

/* Gives whether the binlog surely has nothing more for this source. */
static bool read_events(struct scan *scan, struct connection *connection)
{
    struct flink_positions *positions = scan->visit->job->positions;
    bool has_checksums = true;
    struct event event;
    struct span bytes;
    struct error ignored;

    for (size_t total = 0; total < MOST_BYTES && visit_time_left(scan->visit) > 0;
         total += bytes.len) {
        /* For a reader with no server id, the stream ends with the binlog, and with no error. */
        if (!connection_next_event(connection, &bytes, &ignored))
            return connection_error_number(connection) == 0 && !scan->has_doubt && !scan->label;
        if (!event_parse(bytes, &has_checksums, &event, &ignored))
            break;
        if (take_event(scan, &event)) {
            *ARRAY_PUSH(positions->unread, positions->unread_count) =
                (struct flink_unread){xstrdup(scan->label), scan->committed_at_ms};
            break;
        }
    }
    return false;
}

static bool scan_after(struct scan *scan)
{
    const struct place *place = &scan->line->position.place;
    struct server_config server = scan->pipeline->source.server;
    struct connection *connection = NULL;
    struct error ignored;

    server.connect_timeout_ms = visit_time_left(scan->visit);

    bool is_drained = server.connect_timeout_ms > 0 &&
                      connection_open(&server, server.connect_timeout_ms, &connection, &ignored) &&
                      source_read_clock(connection, &scan->clock_offset_ms, &ignored) &&
                      source_peek(connection, place->file, place->offset, &ignored) &&
                      read_events(scan, connection);

    free(scan->label);
    connection_free(connection);
    return is_drained && (scan->takes_all_selected || scan->line->names_all_tables);
}

void visit_binlog(struct visit *visit)
{
    const struct tool_options *subject = visit->round->options->subject;
    const struct flink_job *job = visit->job;
    struct flink_positions *positions = job->positions;

    if (job->source_count == 0 || job->sampled_at_ms - job->oldest_read_ms <= FLINK_SLACK_MS)
        return;
    positions->are_drained = true;
    for (size_t i = 0; i < positions->count; i++) {
        const struct offset_line *line = &positions->lines[i];

        positions->are_drained &= scan_after(
            &(struct scan){.visit = visit,
                           .pipeline = &subject->pipeline,
                           .line = line,
                           .takes_all_selected = positions->count == 1 && !line->names_all_tables &&
                                                 tool_options_name_tables(subject)});
    }
}
