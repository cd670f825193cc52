#include "engine/mender/journal.h"

#include <stdatomic.h>

#include "base/alloc.h"
#include "row/batch_spool.h"
#include "row/key_sort.h"

#define MEMORY_BYTES (16 * KIB)
#define ENTRY_BYTES (256 * KIB)

struct entry {
    enum entry_kind kind;
    uint64_t offset;
};

struct journal {
    atomic_size_t shares;
    struct spool spool;
    struct entry *entries;
    size_t count;
};

/* Where the entries of each kind go; NULL for those that are passed over. */
struct reading {
    struct batch *rows[ENTRY_ARRIVALS + 1];
    struct buf *bytes[ENTRY_ARRIVALS + 1];
    enum entry_kind last; /* It is drained only after one of these. */
    struct drain drain;
};

struct journal *journal_new(const char *folder)
{
    struct journal *journal = xcalloc(1, sizeof *journal);

    atomic_init(&journal->shares, 1);
    spool_init(&journal->spool, folder, MEMORY_BYTES);
    return journal;
}

struct journal *journal_share(struct journal *journal)
{
    journal->shares++;
    return journal;
}

void journal_free(struct journal *journal)
{
    if (!journal || --journal->shares > 0)
        return;
    spool_free(&journal->spool);
    free(journal->entries);
    free(journal);
}

static void begin_entry(struct journal *journal, enum entry_kind kind)
{
    *ARRAY_PUSH(journal->entries, journal->count) =
        (struct entry){kind, spool_size(&journal->spool)};
}

bool journal_add_rows(struct journal *journal, enum entry_kind kind, const struct batch *rows,
                      struct error *err)
{
    size_t each = rows->count / (batch_bytes(rows) / ENTRY_BYTES + 1) + 1;
    struct batch slice;
    bool ok = true;

    batch_init(&slice, rows->schema);
    for (size_t first = 0; ok && first < rows->count; first += each) {
        size_t count = MIN(each, rows->count - first);
        uint32_t *numbers = numbers_from(first, count);

        batch_truncate(&slice, 0);
        batch_gather(&slice, rows, numbers, count);
        free(numbers);
        begin_entry(journal, kind);
        ok = batch_spool_write(&journal->spool, &slice, err);
    }
    batch_free(&slice);
    return ok;
}

bool journal_add_bytes(struct journal *journal, enum entry_kind kind, struct span bytes,
                       struct error *err)
{
    if (bytes.len == 0)
        return true;
    begin_entry(journal, kind);
    return spool_append(&journal->spool, (struct span){0}, bytes, err);
}

bool journal_add_changes(struct journal *journal, const struct changes *changes, struct error *err)
{
    return journal_add_rows(journal, ENTRY_ADDED, &changes->added, err) &&
           journal_add_rows(journal, ENTRY_REMOVED, &changes->removed, err) &&
           journal_add_bytes(journal, ENTRY_STEPS, buf_span(&changes->steps), err);
}

void journal_forget_changes(struct journal *journal)
{
    size_t kept = 0;

    for (size_t i = 0; i < journal->count; i++) {
        if (journal->entries[i].kind > ENTRY_STEPS)
            journal->entries[kept++] = journal->entries[i];
    }
    journal->count = kept;
}

void journals_add(struct journals *list, struct journal *journal)
{
    *ARRAY_PUSH(list->items, list->count) = journal_share(journal);
}

void journals_free(struct journals *list)
{
    for (size_t i = 0; i < list->count; i++)
        journal_free(list->items[i]);
    free((void *)list->items);
    *list = (struct journals){0};
}

static bool drain_from(const struct reading *reading, size_t limit, struct error *err)
{
    size_t size = 0;

    for (size_t i = 0; i < COUNT_OF(reading->rows); i++)
        size += reading->rows[i]    ? batch_bytes(reading->rows[i])
                : reading->bytes[i] ? reading->bytes[i]->len
                                    : 0;
    if (size == 0 || size < limit)
        return true;

    bool ok = reading->drain.run(reading->drain.context, err);

    for (size_t i = 0; i < COUNT_OF(reading->rows); i++) {
        if (reading->rows[i])
            batch_truncate(reading->rows[i], 0);
        if (reading->bytes[i])
            reading->bytes[i]->len = 0;
    }
    return ok;
}

static bool read_entry(struct journal *journal, struct entry entry, const struct reading *reading,
                       struct error *err)
{
    struct span bytes;

    if (reading->rows[entry.kind])
        return batch_spool_read(&journal->spool, entry.offset, reading->rows[entry.kind], err);
    if (!reading->bytes[entry.kind])
        return true;
    if (!spool_read(&journal->spool, &entry.offset, &bytes, err))
        return false;
    buf_append(reading->bytes[entry.kind], bytes.data, bytes.len);
    return true;
}

static bool read_all(const struct journals *list, const struct reading *reading, struct error *err)
{
    for (size_t i = 0; i < list->count; i++) {
        for (size_t j = 0; j < list->items[i]->count; j++) {
            struct entry entry = list->items[i]->entries[j];

            if (!read_entry(list->items[i], entry, reading, err) ||
                (entry.kind == reading->last && !drain_from(reading, reading->drain.limit, err)))
                return false;
        }
    }
    return drain_from(reading, 0, err);
}

bool journals_read_rows(const struct journals *list, enum entry_kind kind, struct batch *rows,
                        struct drain drain, struct error *err)
{
    struct reading reading = {.last = kind, .drain = drain};

    reading.rows[kind] = rows;
    return read_all(list, &reading, err);
}

bool journals_read_bytes(const struct journals *list, enum entry_kind kind, struct buf *bytes,
                         struct drain drain, struct error *err)
{
    struct reading reading = {.last = kind, .drain = drain};

    reading.bytes[kind] = bytes;
    return read_all(list, &reading, err);
}

bool journals_read_changes(const struct journals *list, struct changes *changes, struct drain drain,
                           struct error *err)
{
    struct reading reading = {
        .rows = {[ENTRY_ADDED] = &changes->added, [ENTRY_REMOVED] = &changes->removed},
        .bytes = {[ENTRY_STEPS] = &changes->steps},
        .last = ENTRY_STEPS,
        .drain = drain};

    return read_all(list, &reading, err);
}
