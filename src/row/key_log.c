/* A record is a run of keys, each after its length unless all have one width. */
#include "row/key_log.h"

#define MEMORY_BYTES (4 * KIB)

void key_log_init(struct key_log *log, const char *spill_folder)
{
    *log = (struct key_log){0};
    spool_init(&log->spool, spill_folder, MEMORY_BYTES);
    pthread_mutex_init(&log->lock, NULL);
}

void key_log_free(struct key_log *log)
{
    spool_free(&log->spool);
    pthread_mutex_destroy(&log->lock);
}

uint64_t key_log_end(const struct key_log *log)
{
    return log->trimmed + spool_size(&log->spool);
}

/* Packs keys from number `first` on, and gives the number of the next. */
static size_t pack(const struct keys *keys, size_t first, struct buf *record)
{
    record->len = 0;
    if (keys->width > 0) {
        size_t count = MIN(keys->count - first, KEY_LOG_RECORD_BYTES / keys->width + 1);

        buf_append(record, keys_at(keys, first).data, count * keys->width);
        return first + count;
    }
    for (; first < keys->count && record->len < KEY_LOG_RECORD_BYTES; first++) {
        struct span key = keys_at(keys, first);

        buf_append_varint(record, key.len);
        buf_append(record, key.data, key.len);
    }
    return first;
}

bool key_log_append(struct key_log *log, const struct keys *keys, struct error *err)
{
    struct buf record = {0};
    bool ok = true;

    for (size_t next = 0; ok && next < keys->count;) {
        next = pack(keys, next, &record);
        ok = spool_append(&log->spool, (struct span){0}, buf_span(&record), err);
    }
    buf_free(&record);
    return ok;
}

void key_log_settle(struct key_log *log)
{
    pthread_mutex_lock(&log->lock);
    log->settled = key_log_end(log);
    pthread_mutex_unlock(&log->lock);
}

void key_log_trim(struct key_log *log)
{
    pthread_mutex_lock(&log->lock);

    uint64_t needed = log->settled;

    for (const struct key_log_mark *mark = log->marks; mark; mark = mark->next)
        needed = MIN(needed, mark->offset);
    pthread_mutex_unlock(&log->lock);
    if (needed == key_log_end(log)) {
        log->trimmed = needed;
        spool_free(&log->spool);
    }
}

void key_log_set_mark(struct key_log *log, struct key_log_mark *mark)
{
    pthread_mutex_lock(&log->lock);
    *mark = (struct key_log_mark){.offset = log->settled, .next = log->marks};
    log->marks = mark;
    pthread_mutex_unlock(&log->lock);
}

void key_log_drop_mark(struct key_log *log, struct key_log_mark *mark)
{
    pthread_mutex_lock(&log->lock);
    for (struct key_log_mark **link = &log->marks; *link; link = &(*link)->next) {
        if (*link == mark) {
            *link = mark->next;
            break;
        }
    }
    pthread_mutex_unlock(&log->lock);
}

bool key_log_read(struct key_log *log, uint64_t *offset, struct keys *keys, struct error *err)
{
    uint64_t at = *offset - log->trimmed;
    struct span record;

    keys_clear(keys);
    if (*offset == key_log_end(log))
        return true;
    if (!spool_read(&log->spool, &at, &record, err))
        return false;
    *offset = log->trimmed + at;
    if (keys->width > 0) {
        struct keys packed = {.width = keys->width, .bytes.data = (uint8_t *)record.data};

        keys_append(keys, &packed, 0, record.len / keys->width);
        return true;
    }
    for (struct cursor rest = cursor_of(record); rest.left > 0;)
        keys_add(keys, cursor_take(&rest, cursor_varint(&rest)));
    return true;
}
