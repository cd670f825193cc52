/* What a table's commits store, when it gets one, and how it comes to get no more. */
#include "base/alloc.h"
#include "base/log.h"
#include "engine/adopt/adoption.h"
#include "engine/load/segment.h"
#include "engine/mender/mender.h"
#include "engine/salvage.h"
#include "engine/table.h"

struct tally table_live_tally(const struct table *table)
{
    struct tally tally = table->planned->progress.tally;
    const struct segment *segment;

    TAILQ_FOREACH (segment, &table->segments, link)
        tally_add(&tally, &segment->tally);
    return tally;
}

bool table_is_loading(const struct table *table)
{
    return !TAILQ_EMPTY(&table->segments) &&
           TAILQ_LAST(&table->segments, segment_list)->kind == SEGMENT_ROWS;
}

static char *text_of_progress(const struct table *table, struct progress view)
{
    const struct dossier *dossier = &table->planned->dossier;
    const struct segment *segment;

    view.ranges = NULL;
    view.range_count = 0;
    TAILQ_FOREACH (segment, &table->segments, link) {
        if (segment->kind == SEGMENT_ROWS)
            *ARRAY_PUSH(view.ranges, view.range_count) = segment->range;
    }
    view.shadow_sums = NULL;
    view.shadow_count = 0;
    for (size_t i = 0; i < dossier->shadow_count; i++)
        *ARRAY_PUSH(view.shadow_sums, view.shadow_count) =
            (struct shadow_sum){dossier->shadows[i].rows, dossier->shadows[i].digest};

    char *text = progress_to_text(&view);

    free(view.ranges);
    free(view.shadow_sums);
    return text;
}

char *table_progress_text(const struct table *table, struct tally tally)
{
    struct progress view = table->planned->progress;

    view.tally = tally;
    return text_of_progress(table, view);
}

static void forget_past_definition(struct progress *progress)
{
    if (place_same_server(&progress->defined_at, &progress->position.place) &&
        place_compare(&progress->defined_at, &progress->position.place) <= 0)
        progress->defined_at = (struct place){0};
}

void table_cut(struct session *session, struct table *table, struct cut *cut)
{
    struct planned_table *planned = table->planned;

    table_flush(session, table);
    if (table->holds_commits)
        return;
    if (!table->dossier_text) {
        table->dossier_text = dossier_to_text(&planned->dossier);
        planned->progress.dossier_hash = dossier_hash(table->dossier_text);
    }
    position_copy(&cut->position, &planned->progress.position);
    position_take_later(&cut->position, &session->position);

    struct progress view = planned->progress;

    view.position = cut->position;
    view.ahead = (struct position){0};
    forget_past_definition(&view);
    cut->progress = text_of_progress(table, view);
    cut->dossier = xstrdup(table->dossier_text);
    table->needs_commit = table->needs_commit_at_once = false;
}

void table_commit_cut(struct session *session, struct table *table, struct cut *cut)
{
    struct progress *progress = &table->planned->progress;

    position_take_later(&progress->position, &cut->position);
    position_free(&progress->ahead);
    progress->ahead = (struct position){0};
    forget_past_definition(progress);
    writer_commit(table->lane, cut->progress, cut->dossier, table->news);
    cut->progress = cut->dossier = table->news = NULL;
    table->has_commit = table->needs_saving = true;
    session->needs_tending |= progress->is_dropped;
}

void cut_free(struct cut *cut)
{
    position_free(&cut->position);
    free(cut->progress);
    free(cut->dossier);
}

static void commit(struct session *session, struct table *table)
{
    struct cut cut = {0};

    if (mender_takes_commit(session, table))
        return;
    table_cut(session, table, &cut);
    if (cut.progress)
        table_commit_cut(session, table, &cut);
    cut_free(&cut);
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
    if (table->state != TABLE_LIVE)
        return;
    adoption_end_replay(session, table);
    /* Doubts are settled even while nothing can be committed, so that they do not pile up. */
    if (table->doubts ||
        (!table->holds_commits &&
         (table->needs_commit || (table->has_commit && is_in_earlier_file(session, table)))))
        commit(session, table);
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

static void drop_work(struct session *session, struct table *table)
{
    struct planned_table *planned = table->planned;

    if (table->state == TABLE_LIVE) {
        schema_free(&planned->next_schema);
        schema_copy(&planned->next_schema, &planned->shape->lake);
    }
    mender_forget(session, table);
    table_drop_changes(session, table);
    segments_remove_all(session, table);
    if (table->lane)
        writer_close_lane(table->lane);
    table->needs_saving = session->needs_tending = true;
}

void table_freeze(struct session *session, struct table *table)
{
    /* Without this commit the lake keeps its last one, and the next run meets the cause again. */
    if (table->state == TABLE_LIVE && table->lane && table->has_commit && !table->holds_commits &&
        undo_transaction(session, table))
        commit(session, table);
    drop_work(session, table);
}

void table_block(struct session *session, struct table *table, const struct error *why)
{
    struct progress *progress = &table->planned->progress;

    if (table->state == TABLE_BLOCKED || table->state == TABLE_GONE)
        return;
    log_warning("%s is blocked: %s", table->planned->label, why->message);
    drop_work(session, table);
    progress->blocked_reason = xstrdup(why->message);
    table->planned->is_blocked_by_damage = why->is_damage;
    table->planned->is_tracked = false;
    table->state = TABLE_BLOCKED;
}

void table_fail(struct session *session, struct table *table, struct error *err)
{
    if (err->kind == ERROR_TABLE) {
        table_block(session, table, err);
        return;
    }
    salvage_locate(session->pipeline, table->planned, err);
    error_prefix(err, "%s", table->planned->label);
    session_fail(session, err);
    drop_work(session, table);
    table->state = TABLE_BLOCKED;
}
