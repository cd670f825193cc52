#include "engine/load/publish.h"

#include "engine/load/carry.h"
#include "engine/load/reload.h"
#include "engine/load/segment.h"
#include "engine/table.h"

static bool is_ready(const struct session *session, const struct segment *segment)
{
    if (segment->state != SEGMENT_READ)
        return false;
    if (segment->kind == SEGMENT_CARRY)
        return true;
    return place_compare(&segment->high, &session->position.place) <= 0 &&
           (segment->kind == SEGMENT_ROWS ||
            (session->has_checked_file && segment->table->readers == 0));
}

static void take_failure(struct session *session, struct segment *segment)
{
    struct table *table = segment->table;
    struct error err = *segment->failure;

    /* With a definition that was just read, reading it again would change nothing. */
    if (segment->kind == SEGMENT_PROBE ||
        (table->planned->progress.reload_reason && err.is_damage) ||
        (segment->kind == SEGMENT_ROWS && table->is_as_probed))
        reload_fail(session, table, &err);
    else
        table_ask_reload(session, table, err.message, RELOAD_PACED);
}

/* The roster changes before the probe ends, so the stream gathers all rows in between. */
static void take_probe(struct session *session, struct segment *segment)
{
    struct table *table = segment->table;
    struct table_probe probe = *segment->probe;

    *segment->probe = (struct table_probe){0};
    atomic_fetch_add(&session->roster_version, 1);
    segment_remove(session, segment);
    reload_begin(session, table, &probe);
    table_probe_free(&probe);
}

/* What is finished does not wait for the next checkpoint. */
static void take_rows(struct session *session, struct segment *segment)
{
    struct table *table = segment->table;
    bool is_carry = segment->kind == SEGMENT_CARRY;

    if (is_carry)
        carry_publish(segment->carry, table->lane);
    else
        writer_add_load(table->lane, segment->load);
    segment->load = NULL;
    tally_add(&table->planned->progress.tally, &segment->tally);
    segment_remove(session, segment);
    table->needs_commit = true;
    if (!is_carry && TAILQ_EMPTY(&table->segments))
        reload_finish(table);
    else if (!is_carry || table->planned->progress.reload_reason)
        return;
    table->holds_commits = false;
    session->needs_tending = true;
    table_checkpoint(session, table);
}

void publish_segments(struct session *session, struct table *table)
{
    for (;;) {
        struct segment *segment = TAILQ_FIRST(&table->segments);

        while (segment && !is_ready(session, segment))
            segment = TAILQ_NEXT(segment, link);
        if (!segment || session->has_failed)
            return;
        if (segment->failure)
            take_failure(session, segment);
        else if (segment->kind == SEGMENT_PROBE)
            take_probe(session, segment);
        else
            take_rows(session, segment);
    }
}
