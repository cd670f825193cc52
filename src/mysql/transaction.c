#include "mysql/transaction.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "base/bytes.h"
#include "mysql/lexer.h"
#include "mysql/payload.h"
#include "mysql/row_event.h"

#define TABLE_ID_BYTES 6

struct stored_head {
    void *table;
    uint64_t type;
};

struct mapped_table {
    uint64_t id;
    void *handle;
};

struct savepoint {
    char *name;
    uint64_t offset;
};

struct prepared {
    char *xid;
    struct spool events;
};

struct assembler {
    struct assembler_options options;
    bool has_checksums;
    struct place place; /* Just after the last event. */
    struct place step_start;
    struct transaction current;
    bool is_open;  /* Events of `current` have come. */
    bool in_block; /* After BEGIN, so that a statement does not end it. */
    bool is_done;
    struct spool events;
    struct buf tables; /* Of struct mapped_table. */
    struct savepoint *savepoints;
    size_t savepoint_count;
    struct prepared *prepared;
    size_t prepared_count;
    struct gtid_set earlier_gtids;
    struct payload payload;
    struct buf scratch;
    struct buf xid;
};

static void start_events(struct assembler *assembler)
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
    start_events(assembler);
    return assembler;
}

static void drop_savepoints(struct assembler *assembler, size_t keep)
{
    while (assembler->savepoint_count > keep)
        free(assembler->savepoints[--assembler->savepoint_count].name);
}

void assembler_free(struct assembler *assembler)
{
    if (!assembler)
        return;
    for (size_t i = 0; i < assembler->prepared_count; i++) {
        free(assembler->prepared[i].xid);
        spool_free(&assembler->prepared[i].events);
    }
    drop_savepoints(assembler, 0);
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

static bool malformed(const struct event *event, struct error *err)
{
    return error_set(err, ERROR_FAILED, "an event of type %u is malformed", event->type);
}

static void reset(struct assembler *assembler)
{
    assembler->current = (struct transaction){.events = &assembler->events};
    assembler->current.step.end = &assembler->place;
    assembler->is_open = assembler->in_block = assembler->is_done = false;
    assembler->tables.len = 0;
    drop_savepoints(assembler, 0);
    spool_truncate(&assembler->events, 0);
}

static void open_transaction(struct assembler *assembler)
{
    if (!assembler->is_open)
        assembler->current.step.id = STEP_ANONYMOUS;
    assembler->is_open = true;
}

static bool store(struct assembler *assembler, const struct event *event, void *table,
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
        return malformed(event, err);

    struct mapped_table mapped = {.id = map.table_id};
    struct mapped_table *known = find_mapped(assembler, map.table_id);

    if (options->find_table)
        mapped.handle = options->find_table(options->context, map.database, map.table);
    if (known)
        *known = mapped;
    else
        buf_append(&assembler->tables, &mapped, sizeof mapped);
    open_transaction(assembler);
    return !mapped.handle || store(assembler, event, mapped.handle, err);
}

static bool take_rows(struct assembler *assembler, const struct event *event, struct error *err)
{
    struct cursor cursor = cursor_of(event->body);
    uint64_t id = cursor_le(&cursor, TABLE_ID_BYTES);
    const struct mapped_table *mapped = find_mapped(assembler, id);

    if (mapped)
        return !mapped->handle || store(assembler, event, mapped->handle, err);
    /* An event that only marks the end of a statement has an id of all ones. */
    return id == 0xffffff || id == 0xffffffff || id == 0xffffffffffff ||
           error_set(err, ERROR_FAILED, "a row event has no table map before it");
}

static size_t find_prepared(const struct assembler *assembler, const char *xid)
{
    size_t i = 0;

    while (i < assembler->prepared_count && strcasecmp(assembler->prepared[i].xid, xid) != 0)
        i++;
    return i;
}

static struct prepared remove_prepared(struct assembler *assembler, size_t index)
{
    struct prepared removed = assembler->prepared[index];

    assembler->prepared[index] = assembler->prepared[--assembler->prepared_count];
    return removed;
}

static void add_prepared(struct assembler *assembler, struct prepared prepared)
{
    size_t index = find_prepared(assembler, prepared.xid);

    if (index < assembler->prepared_count) {
        struct prepared stale = remove_prepared(assembler, index);

        free(stale.xid);
        spool_free(&stale.events);
    }
    *ARRAY_PUSH(assembler->prepared, assembler->prepared_count) = prepared;
}

static bool take_xa_prepare(struct assembler *assembler, const struct event *event,
                            struct error *err)
{
    bool one_phase;

    assembler->xid.len = 0;
    if (!event_parse_xa_prepare(event->body, &one_phase, &assembler->xid))
        return malformed(event, err);
    if (!one_phase) {
        add_prepared(assembler,
                     (struct prepared){xstrdup(buf_text(&assembler->xid)), assembler->events});
        start_events(assembler);
    }
    assembler->is_done = true;
    return true;
}

static void end_xa(struct assembler *assembler, struct lexer *lexer, bool commits)
{
    assembler->xid.len = 0;
    for (; lexer->kind != TOKEN_END; lexer_advance(lexer))
        buf_append(&assembler->xid, lexer->text.data, lexer->text.len);

    size_t index = find_prepared(assembler, buf_text(&assembler->xid));

    assembler->is_done = true;
    if (index < assembler->prepared_count) {
        struct prepared prepared = remove_prepared(assembler, index);

        free(prepared.xid);
        spool_free(commits ? &assembler->events : &prepared.events);
        if (commits)
            assembler->events = prepared.events;
    } else if (commits) {
        assembler->current.gap = GAP_XA_PREPARE;
        assembler->current.xid = buf_text(&assembler->xid);
    }
}

/* Gives savepoint_count if there is none. */
static size_t find_savepoint(const struct assembler *assembler, const char *name)
{
    for (size_t i = assembler->savepoint_count; name && i-- > 0;) {
        if (strcasecmp(assembler->savepoints[i].name, name) == 0)
            return i;
    }
    return assembler->savepoint_count;
}

static void set_savepoint(struct assembler *assembler, char *name)
{
    if (!name)
        return;
    /* Applications reuse one name row after row, which must not grow the list. */
    if (assembler->savepoint_count > 0 &&
        strcmp(assembler->savepoints[assembler->savepoint_count - 1].name, name) == 0)
        drop_savepoints(assembler, assembler->savepoint_count - 1);
    *ARRAY_PUSH(assembler->savepoints, assembler->savepoint_count) =
        (struct savepoint){name, spool_size(&assembler->events)};
}

static void roll_back_to(struct assembler *assembler, char *name)
{
    size_t index = find_savepoint(assembler, name);
    bool found = index < assembler->savepoint_count;

    /* One that was set before the transaction's first write is not logged. */
    spool_truncate(&assembler->events, found ? assembler->savepoints[index].offset : 0);
    drop_savepoints(assembler, found ? index + 1 : 0);
    free(name);
}

static bool take_query(struct assembler *assembler, const struct event *event, struct error *err)
{
    struct query query;

    if (!event_parse_query(event->type, event->body, &assembler->scratch, &query))
        return malformed(event, err);

    struct lexer lexer = lexer_start(&query);

    open_transaction(assembler);
    if (lexer_accept(&lexer, "BEGIN") || lexer_accept(&lexer, "XA START")) {
        assembler->in_block = true;
    } else if (lexer_accept(&lexer, "SAVEPOINT")) {
        set_savepoint(assembler, lexer_take_name(&lexer));
    } else if (lexer_accept(&lexer, "ROLLBACK TO")) {
        roll_back_to(assembler, lexer_take_name(&lexer));
    } else if (lexer_at(&lexer, "COMMIT") || lexer_at(&lexer, "ROLLBACK")) {
        assembler->current.rolled_back = lexer_at(&lexer, "ROLLBACK");
        assembler->is_done = true;
    } else if (lexer_accept(&lexer, "XA COMMIT")) {
        end_xa(assembler, &lexer, true);
    } else if (lexer_accept(&lexer, "XA ROLLBACK")) {
        end_xa(assembler, &lexer, false);
    } else {
        assembler->is_done = !assembler->in_block;
        return store(assembler, event, NULL, err);
    }
    return true;
}

static bool take_gtid(struct assembler *assembler, const struct event *event, struct error *err)
{
    struct step *step = &assembler->current.step;

    /* An open transaction here was cut off by a crash of the server, which rolled it back. */
    reset(assembler);
    open_transaction(assembler);
    /* Events that the server skipped for us lie between the last boundary and this one. */
    if (event->end_offset != 0 && assembler->place.offset > event->size)
        assembler->step_start.offset = assembler->place.offset - event->size;
    if (event->type == EVENT_ANONYMOUS_GTID)
        return true;
    step->id = STEP_GTID;
    return event_parse_gtid(event, &step->gtid, &assembler->in_block) || malformed(event, err);
}

static bool take_rotate(struct assembler *assembler, const struct event *event, struct error *err)
{
    struct cursor cursor = cursor_of(event->body);
    uint64_t offset = cursor_le(&cursor, 8);

    if (cursor.left == 0)
        return malformed(event, err);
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
    return event_parse_earlier_gtids(event, &assembler->earlier_gtids) || malformed(event, err);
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
        return take_query(assembler, event, err);
    case EVENT_TABLE_MAP:
        return take_table_map(assembler, event, err);
    case EVENT_XID:
        assembler->is_done = true;
        return true;
    case EVENT_XA_PREPARE:
        return take_xa_prepare(assembler, event, err);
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
        open_transaction(assembler);
        assembler->current.gap = GAP_INCIDENT;
        assembler->is_done = !assembler->in_block;
        return true;
    case EVENT_HEARTBEAT:
    case EVENT_HEARTBEAT_V2:
        assembler->current.is_heartbeat = !assembler->is_open;
        return true;
    case EVENT_TRANSACTION_PAYLOAD: /* Unpacked by the caller, and never nested. */
        return malformed(event, err);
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
        return malformed(event, err);
    while (!assembler->is_done) {
        bool has_checksums = false;
        struct span bytes;
        struct event inner;

        if (!payload_next(&assembler->payload, &bytes) || bytes.len == 0)
            return malformed(event, err);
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

bool assembler_has_prepared(const struct assembler *assembler, const char *xid)
{
    return find_prepared(assembler, xid) < assembler->prepared_count;
}

void assembler_move_prepared(struct assembler *to, struct assembler *from, const char *xid)
{
    for (size_t i = from->prepared_count; i-- > 0;) {
        if (!xid || strcasecmp(from->prepared[i].xid, xid) == 0)
            add_prepared(to, remove_prepared(from, i));
    }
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
