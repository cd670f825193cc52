/* Keys are taken a portion at a time: each is removed, and the rows that the source has for them
 * are added. All is read from one snapshot, so a key may be in several portions.
 */
#include "engine/mender/overlay.h"

#include "base/alloc.h"
#include "row/cast.h"
#include "row/key_set.h"
#include "row/key_sort.h"

/* Arrivals in one statement, roughly. */
#define CONDITION_BYTES (16 * KIB)
#define NO_VERSION UINT32_MAX

struct making {
    struct subject *subject;
    struct batch keys;
    struct buf condition;
    struct changes *changes;

    /* Where the sink needs more than a key to find a row, or values are kept: */
    struct schema fields;
    struct schema kept;
    struct keys sorted; /* The portion's keys. */
    struct key_set set;
    struct batch versions; /* The rows that they have or had in the lake. */
    uint32_t *latest;      /* Of those, for each key. */
};

struct widening {
    struct journal *journal;
    enum entry_kind kind;
    struct batch rows;
    struct batch keys;
};

static bool note_touched(void *context, struct error *err)
{
    struct widening *widening = context;

    batch_truncate(&widening->keys, 0);
    batch_append(&widening->keys, &widening->rows);
    return journal_add_rows(widening->journal, widening->kind, &widening->keys, err);
}

bool overlay_widen(const struct forms *forms, struct journal *journal, enum entry_kind as,
                   struct error *err)
{
    const struct schema *schemas[] = {
        [ENTRY_ADDED] = &forms->shape->lake, [ENTRY_REMOVED] = &forms->removed};
    struct journals list = {&journal, 1};
    struct widening widening = {.journal = journal, .kind = as};
    bool ok = true;

    batch_init(&widening.keys, &forms->key);
    for (enum entry_kind kind = ENTRY_ADDED; ok && kind <= ENTRY_REMOVED; kind++) {
        batch_init(&widening.rows, schemas[kind]);
        ok = journals_read_rows(&list, kind, &widening.rows,
                                (struct drain){0, note_touched, &widening}, err);
        batch_free(&widening.rows);
    }
    batch_free(&widening.keys);
    return ok;
}

static bool write_changes(struct making *making, struct error *err)
{
    struct changes *changes = making->changes;

    buf_reserve(&changes->steps, changes->removed.count + changes->added.count);
    memset(changes->steps.data, CHANGE_REMOVE, changes->removed.count);
    memset(changes->steps.data + changes->removed.count, CHANGE_ADD, changes->added.count);
    changes->steps.len = changes->removed.count + changes->added.count;

    bool ok = journal_add_changes(making->subject->overlay, changes, err);

    changes_clear(changes);
    return ok;
}

/* Gives keys->count if it is absent. */
static size_t find_key(const struct keys *keys, struct span key)
{
    size_t low = 0;

    for (size_t high = keys->count; low < high;) {
        size_t middle = low + (high - low) / 2;

        if (span_compare(keys_at(keys, middle), key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low < keys->count && span_equal(keys_at(keys, low), key) ? low : keys->count;
}

static bool note_versions(void *context, struct batch *rows, struct error *err)
{
    struct making *making = context;
    uint32_t *found = xcalloc(rows->count, sizeof *found);
    struct keys keys;

    keys_init(&keys, making->sorted.schema);
    keys_encode(&keys, rows, 0, rows->count);

    size_t count = key_set_find(&making->set, &keys, found);

    for (size_t i = 0; making->latest && i < count; i++)
        making->latest[find_key(&making->sorted, keys_at(&keys, found[i]))] =
            (uint32_t)(making->versions.count + i);
    if (making->latest)
        batch_gather(&making->versions, rows, found, count);
    batch_gather(&making->changes->removed, rows, found, count);
    keys_free(&keys);
    free(found);
    return write_changes(making, err);
}

/* Fills the kept fields of the added rows, which are NULL so far. */
static bool restore_kept_values(struct making *making, struct error *err)
{
    struct batch *added = &making->changes->added;
    size_t count = added->count;
    struct batch values;
    struct keys keys;
    bool ok = true;

    keys_init(&keys, making->sorted.schema);
    keys_encode(&keys, added, 0, count);
    batch_init(&values, &making->kept);
    for (uint32_t row = 0; row < count; row++) {
        uint32_t version = making->latest[find_key(&making->sorted, keys_at(&keys, row))];

        if (version == NO_VERSION)
            batch_gather(&values, added, &row, 1);
        else
            batch_gather(&values, &making->versions, &version, 1);
    }
    added->count = 0;
    for (size_t i = 0; ok && i < making->kept.field_count; i++)
        ok = cast_column(&values, i, added,
                         schema_find_id(added->schema, making->kept.fields[i].id), err);
    added->count = count;
    batch_free(&values);
    keys_free(&keys);
    return ok;
}

static bool add_rows(void *context, struct batch *rows, struct error *err)
{
    struct making *making = context;

    return projection_move(making->subject->forms->shape->fills, rows, &making->changes->added,
                           err) &&
           (!making->latest || restore_kept_values(making, err)) && write_changes(making, err);
}

/* Also leaves each key in the portion only once. */
static void sort_portion(struct making *making, struct batch *portion)
{
    struct keys all;

    keys_init(&all, making->keys.schema);
    keys_encode(&all, &making->keys, 0, making->keys.count);
    keys_free(&making->sorted);

    uint32_t *numbers = keys_copy_sorted(&making->sorted, &all);

    batch_gather(portion, &making->keys, numbers, making->sorted.count);
    keys_free(&all);
    free(numbers);
}

static bool remove_portion(struct making *making, const struct batch *portion, struct error *err)
{
    if (making->fields.field_count == portion->schema->field_count) {
        batch_append(&making->changes->removed, portion);
        return write_changes(making, err);
    }
    if (making->kept.field_count > 0) {
        size_t bytes = (portion->count + 1) * sizeof *making->latest;

        making->latest = memset(xmalloc(bytes), 0xff, bytes);
    }
    key_set_init(&making->set, &making->sorted);

    bool ok = subject_visit_lake(making->subject, &making->fields, note_versions, making, err);

    key_set_free(&making->set);
    return ok;
}

static bool read_portion(void *context, struct error *err)
{
    struct making *making = context;
    struct batch portion;

    batch_init(&portion, making->keys.schema);
    sort_portion(making, &portion);
    making->subject->key_count += portion.count;

    bool ok =
        remove_portion(making, &portion, err) &&
        subject_visit_source(making->subject, &portion, (struct span){0}, add_rows, making, err);

    batch_truncate(&making->versions, 0);
    free(making->latest);
    making->latest = NULL;
    batch_free(&portion);
    return ok;
}

/* Each condition is followed by a NUL. */
static bool read_arrivals(void *context, struct error *err)
{
    struct making *making = context;
    const char *next = (const char *)making->condition.data;
    const char *end = next + making->condition.len;
    struct buf sql = {0};
    bool ok = true;

    while (ok && next < end) {
        for (sql.len = 0; next < end && sql.len < CONDITION_BYTES; next += strlen(next) + 1)
            buf_printf(&sql, "%s%s", sql.len > 0 ? " OR " : "", next);
        ok = subject_visit_source(making->subject, NULL, buf_span(&sql), add_rows, making, err);
    }
    buf_free(&sql);
    return ok;
}

static void begin(struct making *making, struct subject *subject)
{
    const struct forms *forms = subject->forms;
    const struct schema *lake = &forms->shape->lake;

    *making = (struct making){.subject = subject, .changes = changes_new(lake, &forms->removed)};
    schema_copy(&making->fields, &forms->removed);
    for (size_t i = 0; subject->keeps_values && i < lake->field_count; i++) {
        if (shape_keeps_field(forms->shape, i)) {
            schema_add_field(&making->kept, lake->fields[i]);
            subject_add_field(subject, &making->fields, lake->fields[i].name);
        }
    }
    batch_init(&making->keys, &forms->key);
    batch_init(&making->versions, &making->fields);
    keys_init(&making->sorted, &forms->key);
}

bool overlay_make(struct subject *subject, struct error *err)
{
    struct journals sources = {0};
    struct making making;
    /* Sorting takes several times the memory of narrow keys. */
    struct drain portions = {subject->workshop->memory_bytes / 8, read_portion, &making};

    for (size_t i = 0; i < subject->held.count; i++)
        journals_add(&sources, subject->held.items[i]);
    journals_add(&sources, subject->found);
    begin(&making, subject);
    subject->zero_dates = 0;

    bool ok = journals_read_rows(&sources, ENTRY_KEYS, &making.keys, portions, err) &&
              journals_read_rows(&sources, ENTRY_FOUND, &making.keys, portions, err) &&
              journals_read_bytes(&sources, ENTRY_ARRIVALS, &making.condition,
                                  (struct drain){CONDITION_BYTES, read_arrivals, &making}, err);

    batch_free(&making.keys);
    batch_free(&making.versions);
    keys_free(&making.sorted);
    schema_free(&making.fields);
    schema_free(&making.kept);
    buf_free(&making.condition);
    changes_free(making.changes);
    journals_free(&sources);
    return ok;
}
