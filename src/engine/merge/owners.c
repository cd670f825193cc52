#include "engine/merge/owners.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "engine/merge/owner_index.h"
#include "engine/merge/union.h"
#include "mysql/definition.h"
#include "row/keys.h"

/* Every commit stores them again. */
#define MAX_HIDDEN_BYTES (2 * MIB)
#define BYTES_PER_HIDDEN_ROW 64

struct owners {
    struct dock dock;
    struct owner_index index;
    json_t *hidden; /* With no rows: the counts so far. */
    bool has_waiting;
    int64_t turn;
    struct buf row;
};

static void put_waiting(struct owners *owners, struct holding entry, const struct batch *rows,
                        size_t row)
{
    hidden_encode_row(&owners->row, rows, row);
    entry.row = buf_span(&owners->row);
    owner_index_run(&owners->index, WAIT, entry);
    owners->has_waiting = true;
}

static struct keys keys_of(const struct owners *owners, const struct batch *rows)
{
    struct keys keys;

    keys_init(&keys, owners->dock.schema);
    if (rows->count > 0)
        keys_encode(&keys, rows, 0, rows->count);
    return keys;
}

typedef bool row_visitor(struct owners *owners, struct holding entry, const struct batch *rows,
                         uint32_t row, void *context, struct error *err);

static bool visit_rows(struct owners *owners, const struct batch *rows, row_visitor *visit,
                       void *context, struct error *err)
{
    const struct column *labels =
        &rows->columns[definition_find_field(rows->schema, SOURCE_TABLE_FIELD)];
    struct keys keys = keys_of(owners, rows);
    bool ok = true;

    for (uint32_t i = 0; ok && i < rows->count; i++)
        ok = visit(owners,
                   (struct holding){.key = keys_at(&keys, i), .shard = column_span(labels, i)},
                   rows, i, context, err);
    keys_free(&keys);
    return ok && owner_index_check(&owners->index, err);
}

static bool visit_table(struct owners *owners, const struct schema *fields, row_visitor *visit,
                        void *context, struct error *err)
{
    struct scan *scan = NULL;
    struct batch rows;
    bool ok = sink_scan(owners->dock.sink, fields, owners->dock.memory_bytes / 2, &scan, err);

    batch_init(&rows, fields);
    while (ok && (ok = scan_next(scan, &rows, err)) && rows.count > 0)
        ok = visit_rows(owners, &rows, visit, context, err);
    batch_free(&rows);
    scan_free(scan);
    return ok;
}

static bool note_owner(struct owners *owners, struct holding entry, const struct batch *rows,
                       uint32_t row, void *context, struct error *err)
{
    (void)rows, (void)row, (void)context, (void)err;
    owner_index_run(&owners->index, SEIZE, entry);
    return true;
}

static bool note_hidden(struct owners *owners, struct holding entry, const struct batch *rows,
                        uint32_t row, void *hidden, struct error *err)
{
    (void)err;
    entry.since_ms = hidden_since_ms(hidden, row);
    put_waiting(owners, entry, rows, row);
    return true;
}

static bool read_hidden(struct owners *owners, const json_t *hidden, struct error *err)
{
    struct batch rows;

    batch_init(&rows, owners->dock.schema);

    bool ok = hidden_read(hidden, NULL, &rows, err) &&
              visit_rows(owners, &rows, note_hidden, (void *)hidden, err);

    batch_free(&rows);
    return ok;
}

bool owners_open(const struct dock *dock, const json_t *hidden, struct owners **opened,
                 struct error *err)
{
    struct owners *owners = *opened = xcalloc(1, sizeof *owners);
    size_t label = definition_find_field(dock->schema, SOURCE_TABLE_FIELD);
    struct schema fields = {0};

    owners->dock = *dock;
    owners->hidden = hidden_new(dock->schema, hidden);
    if (!union_check_labels(dock->schema, err))
        return false;
    schema_of_key(&fields, dock->schema);
    schema_add_field(&fields, dock->schema->fields[label]);

    bool ok = owner_index_open(&owners->index, dock->spill_folder, err) &&
              read_hidden(owners, hidden, err) &&
              (!hidden || visit_table(owners, &fields, note_owner, NULL, err));

    schema_free(&fields);
    return ok;
}

void owners_free(struct owners *owners)
{
    if (!owners)
        return;
    owner_index_free(&owners->index);
    json_decref(owners->hidden);
    buf_free(&owners->row);
    free(owners);
}

static bool passes_add(struct owners *owners, struct holding entry, const struct batch *rows,
                       size_t row)
{
    if (owner_index_run(&owners->index, CLAIM, entry)) {
        if (owners->has_waiting)
            owner_index_run(&owners->index, OUTRUN, entry);
        return true;
    }
    entry.turn = ++owners->turn;
    put_waiting(owners, entry, rows, row);
    return false;
}

static bool passes_removal(struct owners *owners, struct holding entry)
{
    if (owner_index_run(&owners->index, RELEASE, entry))
        return true;
    if (owners->has_waiting)
        owner_index_run(&owners->index, WITHDRAW, entry);
    return false;
}

bool owners_sift(struct owners *owners, const struct changes *offered, const char *label,
                 struct changes *passed, struct error *err)
{
    const struct batch *from[] = {&offered->added, &offered->removed};
    struct batch *to[] = {&passed->added, &passed->removed};
    struct keys keys[] = {keys_of(owners, from[CHANGE_ADD]), keys_of(owners, from[CHANGE_REMOVE])};
    struct buf numbers[2] = {0};
    uint32_t seen[2] = {0};

    for (size_t i = 0; i < offered->steps.len; i++) {
        uint8_t step = offered->steps.data[i];
        uint32_t row = seen[step]++;
        struct holding entry = {.key = keys_at(&keys[step], row), .shard = span_of_text(label)};

        if (step == CHANGE_ADD ? passes_add(owners, entry, from[step], row)
                               : passes_removal(owners, entry)) {
            buf_append_byte(&passed->steps, step);
            buf_append(&numbers[step], &row, sizeof row);
        }
    }
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        if (numbers[i].len > 0)
            batch_gather(to[i], from[i], (const uint32_t *)numbers[i].data,
                         numbers[i].len / sizeof(uint32_t));
        buf_free(&numbers[i]);
        keys_free(&keys[i]);
    }
    return owner_index_check(&owners->index, err);
}

bool owners_forget(struct owners *owners, const char *label, bool keeps_lost, struct error *err)
{
    owner_index_run(&owners->index, FORGET, (struct holding){.shard = span_of_text(label)});
    if (!keeps_lost)
        hidden_clear_lost(owners->hidden, label);
    return owner_index_check(&owners->index, err);
}

static bool show(struct owners *owners, struct holding entry, struct changes *changes,
                 struct error *err)
{
    owner_index_run(&owners->index, SEIZE, entry);
    buf_append_byte(&changes->steps, CHANGE_ADD);
    return hidden_decode_row(entry.row, &changes->added, err) &&
           (changes_bytes(changes) < owners->dock.memory_bytes / 4 ||
            dock_apply(&owners->dock, changes, err));
}

/* The old row is removed by its own image, since it may lie in another partition. */
static bool displace(struct owners *owners, struct holding owner, const struct batch *rows,
                     uint32_t row, void *context, struct error *err)
{
    struct changes *changes = context;
    struct holding challenger;

    if (!owner_index_ask(&owners->index, FIND_CHALLENGER, owner, &challenger))
        return true;
    batch_gather(&changes->removed, rows, &row, 1);
    buf_append_byte(&changes->steps, CHANGE_REMOVE);
    owner.since_ms = challenger.since_ms;

    bool ok = show(owners, challenger, changes, err);

    sqlite3_reset(owners->index.statements[FIND_CHALLENGER]);
    put_waiting(owners, owner, rows, row);
    return ok;
}

static bool show_winners(struct owners *owners, struct error *err)
{
    const struct dock *dock = &owners->dock;
    struct changes *changes = changes_new(dock->schema, sink_facts(dock->sink).removed_schema);
    struct holding heir;
    bool ok = true;

    owner_index_run(&owners->index, PURGE_REMOVED, (struct holding){0});
    while (ok && owner_index_next(&owners->index, LIST_HEIRS, &heir))
        ok = show(owners, heir, changes, err);
    if (ok && owner_index_next(&owners->index, FIND_CONTEST, NULL))
        ok = dock_apply(dock, changes, err) &&
             visit_table(owners, dock->schema, displace, changes, err);
    owner_index_run(&owners->index, PURGE_OWNED, (struct holding){0});
    ok = ok && dock_apply(dock, changes, err);
    changes_free(changes);
    return ok;
}

static void record_waiting(struct owners *owners, json_t *hidden)
{
    int64_t now_ms = clock_wall_ms();
    size_t room = MAX_HIDDEN_BYTES;
    uint64_t new_count = 0;
    struct holding entry;

    while (owner_index_next(&owners->index, LIST_WAITING, &entry)) {
        char *label = xasprintf("%.*s", (int)entry.shard.len, (const char *)entry.shard.data);
        size_t bytes = entry.row.len + BYTES_PER_HIDDEN_ROW;

        new_count += entry.since_ms == 0;
        if (bytes <= room) {
            room -= bytes;
            hidden_add(hidden, label, entry.since_ms ? entry.since_ms : now_ms, entry.row);
        } else {
            hidden_add_lost(hidden, label);
        }
        free(label);
    }
    hidden_count_collisions(hidden, new_count);
}

bool owners_settle(struct owners *owners, json_t **hidden, struct error *err)
{
    *hidden = hidden_new(owners->dock.schema, owners->hidden);
    if (!owners->has_waiting)
        return true;
    if (!show_winners(owners, err))
        return false;
    record_waiting(owners, *hidden);
    json_decref(owners->hidden);
    owners->hidden = hidden_new(owners->dock.schema, *hidden);
    /* From here on it knows just what a restart would. */
    owner_index_run(&owners->index, CLEAR, (struct holding){0});
    owners->has_waiting = false;
    return read_hidden(owners, *hidden, err);
}
