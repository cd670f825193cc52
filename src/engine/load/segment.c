#include "engine/load/segment.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "engine/load/carry.h"
#include "engine/mender/mender.h"

static struct segment_list *queue_of(struct session *session, const struct segment *segment)
{
    return segment->kind == SEGMENT_ROWS ? &session->unread : &session->urgent;
}

/* What is left of a table that is being loaded goes first, so that tables finish one by one. */
static void enqueue(struct session *session, struct segment *segment, bool is_first)
{
    segment->state = SEGMENT_UNREAD;
    if (is_first)
        TAILQ_INSERT_HEAD(queue_of(session, segment), segment, queue_link);
    else
        TAILQ_INSERT_TAIL(queue_of(session, segment), segment, queue_link);
    pthread_cond_broadcast(&session->changed);
}

static void add(struct session *session, struct segment *previous, struct segment contents)
{
    struct segment *segment = xmalloc(sizeof *segment);

    *segment = contents;
    if (previous)
        TAILQ_INSERT_AFTER(&segment->table->segments, previous, segment, link);
    else if (segment->kind == SEGMENT_CARRY)
        TAILQ_INSERT_HEAD(&segment->table->segments, segment, link);
    else
        TAILQ_INSERT_TAIL(&segment->table->segments, segment, link);
    session->segment_count++;
    enqueue(session, segment, previous != NULL);
}

void segment_add_rows(struct session *session, struct table *table, struct segment *previous,
                      struct chunk_range range)
{
    add(session, previous, (struct segment){.table = table, .kind = SEGMENT_ROWS, .range = range});
}

void segment_add_carry(struct session *session, struct table *table, struct carry *carry)
{
    add(session, NULL, (struct segment){.table = table, .kind = SEGMENT_CARRY, .carry = carry});
}

void segment_add_probe(struct session *session, struct table *table, int64_t not_before_ms)
{
    add(session, NULL,
        (struct segment){.table = table, .kind = SEGMENT_PROBE, .not_before_ms = not_before_ms});
}

static void forget_results(struct session *session, struct segment *segment)
{
    if (segment->probe) {
        table_probe_free(segment->probe);
        atomic_fetch_sub(&session->probes_begun, 1);
    }
    sink_load_free(segment->load);
    free(segment->probe);
    free(segment->failure);
    segment->load = NULL;
    segment->probe = NULL;
    segment->failure = NULL;
    segment->tally = (struct tally){0};
}

static void release(struct session *session, struct segment *segment)
{
    forget_results(session, segment);
    carry_free(segment->carry);
    chunk_range_free(&segment->range);
    free(segment);
}

void segment_remove(struct session *session, struct segment *segment)
{
    TAILQ_REMOVE(&segment->table->segments, segment, link);
    if (segment->state == SEGMENT_UNREAD)
        TAILQ_REMOVE(queue_of(session, segment), segment, queue_link);
    session->segment_count--;
    session->segments_read -= segment->state == SEGMENT_READ;
    pthread_cond_broadcast(&session->changed);
    segment->is_orphan = true;
    if (segment->state != SEGMENT_READING)
        release(session, segment);
    else if (segment->carry)
        carry_cancel(segment->carry);
}

void segments_remove_all(struct session *session, struct table *table)
{
    for (struct segment *segment = TAILQ_FIRST(&table->segments), *next; segment; segment = next) {
        next = TAILQ_NEXT(segment, link);
        segment_remove(session, segment);
    }
}

void segments_read_again(struct session *session, struct table *table)
{
    for (struct segment *segment = TAILQ_FIRST(&table->segments), *next; segment; segment = next) {
        struct segment unread = {.table = table, .kind = segment->kind};

        next = TAILQ_NEXT(segment, link);
        if (segment->state == SEGMENT_UNREAD || segment->kind == SEGMENT_CARRY)
            continue;
        chunk_range_copy(&unread.range, &segment->range);
        add(session, segment, unread);
        segment_remove(session, segment);
    }
}

struct segment *segment_first_of(const struct table *table, enum segment_kind kind)
{
    struct segment *first = TAILQ_FIRST(&table->segments);

    return first && first->kind == kind ? first : NULL;
}

struct segment *segment_find_ready(struct session *session, bool only_urgent, int64_t *wait_ms)
{
    /* No row is read before the binlog is known to be readable. */
    bool may_ask_source = session->lag_ms >= 0 && !session->controls->is_paused;
    int64_t now = clock_steady_ms();
    struct segment *segment;

    TAILQ_FOREACH (segment, &session->urgent, queue_link) {
        if (segment->not_before_ms > now)
            *wait_ms = MIN(*wait_ms, segment->not_before_ms - now);
        else if (may_ask_source || segment->kind == SEGMENT_CARRY)
            return segment;
    }
    if (only_urgent || !may_ask_source || session->holds_loads)
        return NULL;
    TAILQ_FOREACH (segment, &session->unread, queue_link) {
        if (!segment_first_of(segment->table, SEGMENT_CARRY) && !mender_holds_loads(segment->table))
            return segment;
    }
    return NULL;
}

void segment_take(struct session *session, struct segment *segment)
{
    TAILQ_REMOVE(queue_of(session, segment), segment, queue_link);
    segment->state = SEGMENT_READING;
    segment->table->readers++;
    if (segment->kind == SEGMENT_PROBE) {
        segment->probe = xcalloc(1, sizeof *segment->probe);
        atomic_fetch_add(&session->probes_begun, 1);
    }
}

void segment_hand_in(struct session *session, struct segment *segment, bool is_read)
{
    segment->table->readers--;
    session->needs_tending = true;
    pthread_cond_broadcast(&session->changed);
    if (segment->is_orphan) {
        release(session, segment);
    } else if (is_read) {
        segment->state = SEGMENT_READ;
        session->segments_read++;
    } else {
        forget_results(session, segment);
        enqueue(session, segment, true);
    }
}
