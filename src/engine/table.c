#include "engine/table.h"

#include "base/alloc.h"
#include "base/log.h"
#include "base/units.h"
#include "engine/memory.h"

/* What sorting and looking up a change's key costs a sink, however narrow the row. */
#define BYTES_PER_STEP 16

struct segment *table_add_segment(struct session *session, struct table *table,
                                  struct segment *previous, struct chunk_range range)
{
    struct segment *segment = xmalloc(sizeof *segment);

    *segment = (struct segment){.table = table, .range = range};
    if (previous)
        TAILQ_INSERT_AFTER(&table->segments, previous, segment, link);
    else
        TAILQ_INSERT_TAIL(&table->segments, segment, link);
    session->segment_count++;
    pthread_cond_broadcast(&session->changed);
    return segment;
}

void table_remove_segment(struct session *session, struct segment *segment)
{
    TAILQ_REMOVE(&segment->table->segments, segment, link);
    session->segment_count--;
    session->segments_read -= segment->state == SEGMENT_READ;
    pthread_cond_broadcast(&session->changed);
    sink_load_free(segment->load);
    chunk_range_free(&segment->range);
    free(segment);
}

void table_start(struct session *session, struct table *table, struct planned_table *planned)
{
    struct progress *progress = &planned->progress;

    *table =
        (struct table){.planned = planned, .has_commit = !planned->is_new, .needs_saving = true};
    TAILQ_INIT(&table->segments);
    if (table_is_blocked(table)) {
        log_warning("%s is blocked: %s", planned->label, progress->blocked_reason);
        return;
    }
    session->active_tables++;
    table->lane = writer_add_lane(session->writer, planned->sink, planned->label);
    table->removed_schema = sink_facts(planned->sink).removed_schema;
    keeper_add(session->keeper, table->lane, planned->sink, planned->label);
    table->decoder = decoder_new(&planned->definition, &planned->schema, session->plan->charsets);
    for (size_t i = 0; i < progress->range_count; i++)
        table_add_segment(session, table, NULL, progress->ranges[i]);
    progress->range_count = 0;
}

static struct changes *take_changes(struct session *session, struct table *table)
{
    struct changes *changes = table->changes;

    session->changes_bytes -= table->changes_bytes;
    table->changes = NULL;
    table->changes_bytes = 0;
    return changes;
}

/* A loader removes the segment that it is reading itself. */
static void drop_work(struct session *session, struct table *table)
{
    changes_free(take_changes(session, table));
    for (struct segment *segment = TAILQ_FIRST(&table->segments), *next; segment; segment = next) {
        next = TAILQ_NEXT(segment, link);
        if (segment->state != SEGMENT_READING)
            table_remove_segment(session, segment);
    }
}

void table_free(struct session *session, struct table *table)
{
    drop_work(session, table);
    decoder_free(table->decoder);
    free(table->news);
}

static void flush(struct session *session, struct table *table)
{
    size_t bytes = table->changes_bytes;

    if (!table->changes)
        return;
    table->undo.is_lost = true;
    writer_apply(table->lane, take_changes(session, table), bytes);
}

/* The largest first, since they make the largest files. */
static void make_room(struct session *session)
{
    while (session->changes_bytes > memory_for_changes(session->pipeline) / 2) {
        struct table *largest = session->tables;

        for (size_t i = 1; i < session->plan->table_count; i++) {
            if (session->tables[i].changes_bytes > largest->changes_bytes)
                largest = &session->tables[i];
        }
        flush(session, largest);
    }
}

bool table_add_rows(struct session *session, struct table *table, const struct rows_event *event,
                    struct error *err)
{
    struct planned_table *planned = table->planned;
    struct tally *tally = &planned->progress.tally;

    if (!table->changes)
        table->changes = changes_new(&planned->schema, table->removed_schema);

    struct changes *changes = table->changes;

    if (table->undo.step_number != session->step_number)
        table->undo = (struct undo_mark){.step_number = session->step_number,
                                         .added = changes->added.count,
                                         .removed = changes->removed.count,
                                         .steps = changes->steps.len,
                                         .tally = *tally};
    if (!decoder_add_event(table->decoder, event, changes, &tally->changes, err))
        return false;
    tally->zero_dates += decoder_take_zero_dates(table->decoder);
    table->needs_commit = table->needs_saving = true;

    size_t bytes = changes_bytes(changes) + changes->steps.len * BYTES_PER_STEP;

    session->changes_bytes += bytes - table->changes_bytes;
    table->changes_bytes = bytes;
    if (session->changes_bytes >= memory_for_changes(session->pipeline))
        make_room(session);
    return true;
}

struct tally table_live_tally(const struct table *table)
{
    struct tally tally = table->planned->progress.tally;
    const struct segment *segment;

    TAILQ_FOREACH (segment, &table->segments, link)
        tally_add(&tally, &segment->tally);
    return tally;
}

char *table_progress_text(const struct table *table, struct tally tally)
{
    struct progress view = table->planned->progress;
    const struct segment *segment;

    view.tally = tally;
    view.ranges = NULL;
    view.range_count = 0;
    TAILQ_FOREACH (segment, &table->segments, link)
        *ARRAY_PUSH(view.ranges, view.range_count) = segment->range;

    char *text = progress_to_text(&view);

    free(view.ranges);
    return text;
}

static void commit(struct session *session, struct table *table)
{
    struct planned_table *planned = table->planned;

    flush(session, table);
    position_take_later(&planned->progress.position, &session->position);
    writer_commit(table->lane, table_progress_text(table, planned->progress.tally),
                  definition_to_text(&planned->definition), table->news);
    table->news = NULL;
    table->has_commit = table->needs_saving = true;
    table->needs_commit = false;
}

/* So that a purge of old files cannot reach the position of a table that nobody writes to. */
static bool is_in_earlier_file(const struct session *session, const struct table *table)
{
    const struct place *committed = &table->planned->progress.position.place;
    const struct place *now = &session->position.place;

    return !place_same_file(committed, now) && place_compare(committed, now) < 0;
}

void table_checkpoint(struct session *session, struct table *table)
{
    if (!table_is_blocked(table) &&
        (table->needs_commit || (table->has_commit && is_in_earlier_file(session, table))))
        commit(session, table);
}

static void announce_load(struct table *table)
{
    struct buf news = {0};

    buf_append_text(&news, "loaded ");
    units_append_things(&news, table->planned->progress.tally.rows_loaded, "row");
    table->news = buf_take_text(&news);
}

void table_publish_segments(struct session *session, struct table *table)
{
    const struct place *now = &session->position.place;
    bool published = false;

    for (struct segment *segment = TAILQ_FIRST(&table->segments), *next; segment; segment = next) {
        next = TAILQ_NEXT(segment, link);
        if (segment->state != SEGMENT_READ || place_compare(&segment->high, now) > 0)
            continue;
        tally_add(&table->planned->progress.tally, &segment->tally);
        writer_add_load(table->lane, segment->load);
        segment->load = NULL;
        table_remove_segment(session, segment);
        published = table->needs_commit = true;
    }
    /* A finished load does not wait for the next checkpoint. */
    if (published && TAILQ_EMPTY(&table->segments)) {
        announce_load(table);
        commit(session, table);
    }
}

static void mark_blocked(struct session *session, struct table *table, const char *reason)
{
    log_warning("%s is blocked: %s", table->planned->label, reason);
    table->planned->progress.blocked_reason = xstrdup(reason);
    table->needs_saving = true;
    session->active_tables--;
    writer_close_lane(table->lane);
}

void table_block_for_now(struct session *session, struct table *table, const char *reason)
{
    if (table_is_blocked(table))
        return;
    mark_blocked(session, table, reason);
    drop_work(session, table);
}

/* Takes back the table's part of the transaction in hand, unless the sink has some of it. */
static bool undo_transaction(const struct session *session, struct table *table)
{
    const struct undo_mark *undo = &table->undo;

    if (undo->step_number != session->step_number)
        return true;
    if (undo->is_lost)
        return false;
    batch_truncate(&table->changes->added, undo->added);
    batch_truncate(&table->changes->removed, undo->removed);
    table->changes->steps.len = undo->steps;
    table->planned->progress.tally = undo->tally;
    return true;
}

void table_block_at_event(struct session *session, struct table *table, const char *reason)
{
    if (table_is_blocked(table))
        return;
    mark_blocked(session, table, reason);
    /* Without this commit the lake keeps its last one, and the next run meets the event again. */
    if (table->has_commit && undo_transaction(session, table))
        commit(session, table);
    drop_work(session, table);
}
