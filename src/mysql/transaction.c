#include <inttypes.h>

#include "base/alloc.h"
#include "base/bytes.h"
#include "mysql/row_event.h"
#include "mysql/transaction_state.h"

struct stored_head {
    void *table;
    uint64_t type;
};

struct mapped_table {
    uint64_t id;
    void *handle;
};

void assembler_start_events(struct assembler *assembler)
{
    spool_init(&assembler->events, assembler->options.spill_folder,
               assembler->options.memory_limit);
}

struct assembler *assembler_new(const struct assembler_options *options, const struct place *start,
                                bool has_checksums)
{
    struct assembler *assembler = xcalloc(1, sizeof *assembler);

    assembler->options = *options;
    assembler->has_checksums = has_checksums;
    assembler->place = assembler->step_start = *start;
    assembler->is_done = true;
    assembler_start_events(assembler);
    return assembler;
}

void assembler_free(struct assembler *assembler)
{
    if (!assembler)
        return;
    for (size_t i = 0; i < assembler->prepared_count; i++) {
        free(assembler->prepared[i].xid);
        spool_free(&assembler->prepared[i].events);
    }
    assembler_drop_savepoints(assembler, 0);
    free(assembler->savepoints);
    free(assembler->prepared);
    spool_free(&assembler->events);
    gtid_set_free(&assembler->earlier_gtids);
    payload_free(&assembler->payload);
    buf_free(&assembler->tables);
    buf_free(&assembler->scratch);
    buf_free(&assembler->xid);
    free(assembler);
}

bool assembler_refuse(const struct event *event, struct error *err)
{
    return error_set(err, ERROR_FAILED, "an event of type %u is malformed", event->type);
}

static void reset(struct assembler *assembler)
{
    assembler->current = (struct transaction){.events = &assembler->events};
    assembler->current.step.end = &assembler->place;
    assembler->is_open = assembler->in_block = assembler->is_done = false;
    assembler->tables.len = 0;
    assembler_drop_savepoints(assembler, 0);
    spool_truncate(&assembler->events, 0);
}

void assembler_open_transaction(struct assembler *assembler)
{
    if (!assembler->is_open)
        assembler->current.step.id = STEP_ANONYMOUS;
    assembler->is_open = true;
}

bool assembler_store(struct assembler *assembler, const struct event *event, void *table,
                     struct error *err)
{
    struct stored_head head = {table, event->type};

    return !assembler->options.find_table ||
           spool_append(&assembler->events, (struct span){(const uint8_t *)&head, sizeof head},
                        event->body, err);
}

static struct mapped_table *find_mapped(const struct assembler *assembler, uint64_t id)
{
    struct mapped_table *tables = (struct mapped_table *)assembler->tables.data;

    for (size_t i = assembler->tables.len / sizeof *tables; i-- > 0;) {
        if (tables[i].id == id)
            return &tables[i];
    }
    return NULL;
}

static bool take_table_map(struct assembler *assembler, const struct event *event,
                           struct error *err)
{
    const struct assembler_options *options = &assembler->options;
    struct table_map map;

    if (!table_map_parse(event->body, &map, err))
        return assembler_refuse(event, err);

    struct mapped_table mapped = {.id = map.table_id};
    struct mapped_table *known = find_mapped(assembler, map.table_id);

    if (options->find_table)
        mapped.handle = options->find_table(options->context, map.database, map.table);
    if (known)
        *known = mapped;
    else
        buf_append(&assembler->tables, &mapped, sizeof mapped);
    assembler_open_transaction(assembler);
    return !mapped.handle || assembler_store(assembler, event, mapped.handle, err);
}

static bool take_rows(struct assembler *assembler, const struct event *event, struct error *err)
{
    struct cursor cursor = cursor_of(event->body);
    uint64_t id = cursor_le(&cursor, TABLE_ID_BYTES);
    const struct mapped_table *mapped = find_mapped(assembler, id);

    if (mapped)
        return !mapped->handle || assembler_store(assembler, event, mapped->handle, err);
    /* An event that only marks the end of a statement has an id of all ones. */
    return id == 0xffffff || id == 0xffffffff || id == 0xffffffffffff ||
           error_set(err, ERROR_FAILED, "a row event has no table map before it");
}

static bool take_gtid(struct assembler *assembler, const struct event *event, struct error *err)
{
    struct step *step = &assembler->current.step;

    /* An open transaction here was cut off by a crash of the server, which rolled it back. */
    reset(assembler);
    assembler_open_transaction(assembler);
    /* Events that the server skipped for us lie between the last boundary and this one. */
    if (event->end_offset != 0 && assembler->place.offset > event->size)
        assembler->step_start.offset = assembler->place.offset - event->size;
    if (event->type == EVENT_ANONYMOUS_GTID)
        return true;
    step->id = STEP_GTID;
    return event_parse_gtid(event, &step->gtid, &assembler->in_block) ||
           assembler_refuse(event, err);
}

static bool take_rotate(struct assembler *assembler, const struct event *event, struct error *err)
{
    struct cursor cursor = cursor_of(event->body);
    uint64_t offset = cursor_le(&cursor, 8);

    if (cursor.left == 0)
        return assembler_refuse(event, err);
    reset(assembler);
    place_set_file(&assembler->place, cursor_rest(&cursor), offset);
    return true;
}

static bool take_earlier_gtids(struct assembler *assembler, const struct event *event,
                               struct error *err)
{
    if (event->flags & EVENT_FLAG_ARTIFICIAL)
        return true;
    gtid_set_free(&assembler->earlier_gtids);
    assembler->current.earlier_gtids = &assembler->earlier_gtids;
    return event_parse_earlier_gtids(event, &assembler->earlier_gtids) ||
           assembler_refuse(event, err);
}

static bool take_event(struct assembler *assembler, const struct event *event, struct error *err)
{
    switch ((enum event_type)event->type) {
    case EVENT_GTID:
    case EVENT_ANONYMOUS_GTID:
    case EVENT_TAGGED_GTID:
    case EVENT_MARIADB_GTID:
        return take_gtid(assembler, event, err);
    case EVENT_QUERY:
    case EVENT_EXECUTE_LOAD_QUERY:
    case EVENT_MARIADB_COMPRESSED_QUERY:
        return assembler_take_query(assembler, event, err);
    case EVENT_TABLE_MAP:
        return take_table_map(assembler, event, err);
    case EVENT_XID:
        assembler->is_done = true;
        return true;
    case EVENT_XA_PREPARE:
        return assembler_take_xa_prepare(assembler, event, err);
    case EVENT_ROTATE:
        return take_rotate(assembler, event, err);
    case EVENT_FORMAT_DESCRIPTION:
        assembler->place.file_time = event->timestamp;
        assembler->current.opens_file = true;
        return true;
    case EVENT_PREVIOUS_GTIDS:
    case EVENT_MARIADB_GTID_LIST:
        return take_earlier_gtids(assembler, event, err);
    case EVENT_INCIDENT:
        assembler_open_transaction(assembler);
        assembler->current.gap = GAP_INCIDENT;
        assembler->is_done = !assembler->in_block;
        return true;
    case EVENT_HEARTBEAT:
    case EVENT_HEARTBEAT_V2:
        assembler->current.is_heartbeat = !assembler->is_open;
        return true;
    case EVENT_TRANSACTION_PAYLOAD: /* Unpacked by the caller, and never nested. */
        return assembler_refuse(event, err);
    case EVENT_STOP:
    case EVENT_INTVAR:
    case EVENT_APPEND_BLOCK:
    case EVENT_DELETE_FILE:
    case EVENT_RAND:
    case EVENT_USER_VAR:
    case EVENT_BEGIN_LOAD_QUERY:
    case EVENT_IGNORABLE:
    case EVENT_ROWS_QUERY:
    case EVENT_TRANSACTION_CONTEXT:
    case EVENT_VIEW_CHANGE:
    case EVENT_MARIADB_ANNOTATE_ROWS:
    case EVENT_MARIADB_CHECKPOINT:
    case EVENT_MARIADB_START_ENCRYPTION:
        return true;
    }
    if (rows_event_is_type(event->type))
        return take_rows(assembler, event, err);
    if (!(event->flags & EVENT_FLAG_IGNORABLE)) {
        assembler->current.gap = GAP_UNKNOWN_EVENT;
        assembler->current.unknown_type = event->type;
    }
    return true;
}

static bool take_payload(struct assembler *assembler, const struct event *event, struct error *err)
{
    if (!payload_open(&assembler->payload, event->body))
        return assembler_refuse(event, err);
    while (!assembler->is_done) {
        bool has_checksums = false;
        struct span bytes;
        struct event inner;

        if (!payload_next(&assembler->payload, &bytes) || bytes.len == 0)
            return assembler_refuse(event, err);
        if (!event_parse(bytes, &has_checksums, &inner, err) || !take_event(assembler, &inner, err))
            return false;
    }
    return true;
}

/* Events hold only the low 32 bits of their offset, and one transaction can take a file past that.
 */
static void move_past(struct assembler *assembler, const struct event *event)
{
    uint64_t *offset = &assembler->place.offset;
    uint64_t end = (*offset & ~(uint64_t)UINT32_MAX) | event->end_offset;
    bool is_in_file = !(event->flags & EVENT_FLAG_ARTIFICIAL) && event->type != EVENT_HEARTBEAT &&
                      event->type != EVENT_HEARTBEAT_V2 && event->type != EVENT_FORMAT_DESCRIPTION;

    if (event->end_offset != 0 && end < *offset && is_in_file)
        end += (uint64_t)1 << 32;
    *offset = MAX(*offset, end);
}

bool assembler_feed(struct assembler *assembler, struct span bytes, const struct transaction **done,
                    struct error *err)
{
    struct event event;
    bool ok;

    *done = NULL;
    if (assembler->is_done) {
        reset(assembler);
        assembler->step_start = assembler->place;
    }
    ok = event_parse(bytes, &assembler->has_checksums, &event, err);
    if (ok) {
        move_past(assembler, &event);
        ok = event.type == EVENT_TRANSACTION_PAYLOAD ? take_payload(assembler, &event, err)
                                                     : take_event(assembler, &event, err);
    }
    if (!ok) {
        error_prefix(err, "cannot follow the binlog at %s:%" PRIu64, assembler->place.file,
                     assembler->place.offset);
        return false;
    }
    assembler->is_done |= !assembler->is_open;
    assembler->current.timestamp = event.timestamp;
    if (assembler->is_done)
        *done = &assembler->current;
    return true;
}

const struct place *assembler_step_start(const struct assembler *assembler)
{
    return &assembler->step_start;
}

bool transaction_read(const struct transaction *transaction, uint64_t *offset,
                      struct transaction_event *event, struct error *err)
{
    struct stored_head head;
    struct span record;

    if (!spool_read(transaction->events, offset, &record, err))
        return false;
    memcpy(&head, record.data, sizeof head);
    event->type = (uint8_t)head.type;
    event->table = head.table;
    event->body = (struct span){record.data + sizeof head, record.len - sizeof head};
    return true;
}
