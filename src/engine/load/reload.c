#include "engine/load/reload.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/units.h"
#include "engine/adopt/adoption.h"
#include "engine/evolve/alter.h"
#include "engine/evolve/evolution.h"
#include "engine/load/carry.h"
#include "engine/load/segment.h"
#include "engine/memory.h"
#include "engine/outlet.h"
#include "engine/roster.h"
#include "engine/table.h"
#include "engine/transform/transformer.h"
#include "lake/reshape.h"

#define PLACE_MARK " (at "
#define REPEATS_COUNT_FOR_MS (INT64_C(24) * 3600 * 1000)
#define FREE_REPEATS 3
#define FIRST_REST_MS INT64_C(5000)
#define LONGEST_REST_MS (INT64_C(15) * 60 * 1000)
/* So that one table's repeated reloads keep the source busy for a quarter of the time at most. */
#define RESTS_PER_RELOAD 3
#define LONGEST_FINITE_WAIT_MS 60000

static bool is_same_cause(const char *a, const char *b)
{
    const char *mark = strstr(a, PLACE_MARK);

    return mark ? strncmp(a, b, (size_t)(mark - a) + strlen(PLACE_MARK)) == 0 : strcmp(a, b) == 0;
}

/* How long a paced reload for this cause has yet to wait. */
static int64_t rest_ms(const struct table *table, const char *why)
{
    const struct history *history = &table->planned->dossier.history;
    const struct reload_pace *pace = &table->pace;
    int repeats = MAX(pace->attempts - 1, 0);
    int64_t now = clock_wall_ms();
    int64_t last_ms =
        pace->began_at_ms == 0 ? 0 : now - (clock_steady_ms() - pace->began_at_ms - pace->took_ms);

    for (size_t i = 0; i < history->count; i++) {
        const struct happening *item = &history->items[i];

        if (item->kind == HAPPENING_RELOAD && now - item->at_ms < REPEATS_COUNT_FOR_MS &&
            is_same_cause(why, item->text)) {
            last_ms = MAX(last_ms, item->at_ms);
            repeats++;
        }
    }

    int64_t rest = repeats < FREE_REPEATS
                       ? 0
                       : MIN(FIRST_REST_MS << MIN(repeats - FREE_REPEATS, 16), LONGEST_REST_MS);

    if (repeats > 0)
        rest = MAX(rest, RESTS_PER_RELOAD * pace->took_ms);
    return MAX(rest - MAX(now - last_ms, 0), 0);
}

static void schedule(struct session *session, struct table *table, const char *why,
                     enum reload_urgency urgency)
{
    int64_t wait_ms = urgency == RELOAD_PACED ? rest_ms(table, why) : 0;
    struct buf wait = {0};

    if (wait_ms >= 1000) {
        buf_append_text(&wait, " in ");
        units_append_duration(&wait, wait_ms);
        buf_append_text(&wait, ", to spare the source");
    }
    table->state = TABLE_WAITING;
    if (session->is_finite && wait_ms > LONGEST_FINITE_WAIT_MS) {
        struct error err;

        error_format(&err, ERROR_TABLE,
                     "%s; a run reloads it again%s, and `cdclake resync` does at once", why,
                     buf_text(&wait));
        table_block(session, table, &err);
    } else {
        if (table->has_commit)
            log_warning("%s will be reloaded%s: %s", table->planned->label, buf_text(&wait), why);
        segment_add_probe(session, table, clock_steady_ms() + wait_ms);
    }
    buf_free(&wait);
}

/* Their digests are of no use without the lake's rows to compare them with. */
static void unfollow_shadows(struct session *session, struct table *table)
{
    struct dossier *dossier = &table->planned->dossier;

    for (size_t i = 0; i < dossier->shadow_count; i++)
        shadow_unfollow(&dossier->shadows[i]);
    table_note_dossier(session, table);
}

void table_ask_reload(struct session *session, struct table *table, const char *why,
                      enum reload_urgency urgency)
{
    struct progress *progress = &table->planned->progress;

    if (session->has_failed)
        return;
    if (table->state == TABLE_WAITING) {
        if (urgency == RELOAD_AT_ONCE && !roster_is_newcomer(table))
            roster_hasten(session, table, 0);
        return;
    }

    char *reason = xstrdup(why);

    if (table->state == TABLE_LIVE && progress->reload_reason)
        table->pace.took_ms = clock_steady_ms() - table->pace.began_at_ms;
    free(progress->blocked_reason);
    free(progress->reload_reason);
    progress->blocked_reason = NULL;
    progress->reload_reason = reason;
    table->needs_standing_stored = table->may_be_unblocked = table->was_a_shadow = false;
    unfollow_shadows(session, table);
    table_freeze(session, table);
    if (table->state != TABLE_WAITING) /* Its last commit may have found another cause. */
        schedule(session, table, reason, urgency);
}

void table_ask_reload_at(struct session *session, struct table *table, const char *cause,
                         const struct place *place, enum reload_urgency urgency)
{
    char *why = xasprintf("%s" PLACE_MARK "%s:%" PRIu64 ")", cause, place->file, place->offset);

    table_ask_reload(session, table, why, urgency);
    free(why);
}

void reload_resume(struct session *session, struct table *table)
{
    progress_drop_ranges(&table->planned->progress);
    unfollow_shadows(session, table);
    schedule(session, table, table->planned->progress.reload_reason, RELOAD_PACED);
}

static bool is_same_text(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

bool reload_reopen_sink(struct session *session, struct table *table, struct error *err)
{
    struct planned_table *planned = table->planned;
    struct sink *fresh = NULL;
    bool ok = table_detach(session, table, err) &&
              outlet_open(session->plan->lake, session->pipeline, planned->database, planned->name,
                          &fresh, err);

    if (ok && planned->sink && sink_facts(planned->sink).committed.progress &&
        sink_facts(fresh).foreign == FOREIGN_CONTINUED)
        ok = ownership_refuse_rival(sink_facts(fresh).location, err);
    if (ok && planned->sink &&
        !is_same_text(sink_facts(planned->sink).committed.progress,
                      sink_facts(fresh).committed.progress))
        ok = sink_facts(fresh).stats.committed_at_ms <
                     sink_facts(planned->sink).stats.committed_at_ms
                 ? error_outage(err, OUTAGE_DISK, "its lake table has lost its newest commit")
                 : error_set(err, ERROR_FAILED,
                             "another engine has committed to its lake table; "
                             "run only one for each table");
    if (!ok) {
        sink_free(fresh);
        return false;
    }
    sink_free(planned->sink);
    shape_free(planned->shape);
    planned->shape = NULL;
    planned->sink = fresh;
    table->has_commit = sink_facts(fresh).committed.progress != NULL;
    return true;
}

static void mark_dropped(struct planned_table *stored)
{
    struct dossier *dossier = &stored->dossier;

    if (!stored->progress.is_dropped)
        history_add(&dossier->history, HAPPENING_DROP, "it is no longer at the source", NULL);
    while (dossier->shadow_count > 0)
        shadow_free(&dossier->shadows[--dossier->shadow_count]);
    free(stored->progress.reload_reason);
    stored->progress.reload_reason = NULL;
    stored->progress.shadow_count = 0;
    stored->progress.is_dropped = true;
}

/* Commits the stored state again, with the table's standing in place of the stored one. */
static bool store_standing(struct session *session, struct table *table, bool is_dropped,
                           struct error *err)
{
    const struct planned_table *planned = table->planned;
    struct planned_table stored = {.sink = planned->sink};
    bool ok = planned_table_read_stored(&stored, err);
    const char *reason = planned->progress.blocked_reason;

    if (ok && !(is_dropped ? stored.progress.is_dropped && !stored.progress.reload_reason &&
                                 stored.dossier.shadow_count == 0
                           : is_same_text(stored.progress.blocked_reason, reason))) {
        free(stored.progress.blocked_reason);
        stored.progress.blocked_reason = is_dropped ? NULL : xstrdup(reason);
        if (is_dropped)
            mark_dropped(&stored);

        char *dossier = dossier_to_text(&stored.dossier);

        stored.progress.dossier_hash = dossier_hash(dossier);

        char *progress = progress_to_text(&stored.progress);

        ok = planned_table_start(&stored, &session->pipeline->source, &stored.next_schema, err) &&
             sink_commit(stored.sink, (struct sink_state){progress, dossier}, err);
        free(progress);
        free(dossier);
    }
    /* The sink borrows the shape. */
    table->planned->shape = stored.shape;
    stored.shape = NULL;
    stored.sink = NULL;
    planned_table_free(&stored);
    return ok;
}

void reload_store_standing(struct session *session, struct table *table)
{
    struct error err;

    table->needs_standing_stored = false;
    if (reload_reopen_sink(session, table, &err) &&
        (!table->has_commit || store_standing(session, table, false, &err)))
        return;
    if (err.kind != ERROR_TABLE)
        table_fail(session, table, &err);
}

static void forget_unstored_ids(struct schema *lake, const struct schema *stored)
{
    for (size_t i = 0; i < lake->field_count; i++) {
        if (schema_find_id(stored, lake->fields[i].id) == stored->field_count)
            lake->fields[i].id = FIELD_ID_NEW;
    }
}

static bool replace_rows(struct session *session, struct table *table, const struct schema *lake,
                         bool is_same_table, struct carry **carry, struct error *err)
{
    const struct pipeline *pipeline = session->pipeline;
    struct planned_table *planned = table->planned;
    const struct schema *old = sink_facts(planned->sink).existing_schema;

    return shape_new(&planned->dossier.definition, &pipeline->source, lake, &planned->shape, err) &&
           (!is_same_table ||
            kept_values_new(old, planned->shape, pipeline->state_dir, &table->kept, err)) &&
           (!table->kept || carry_new_for_kept(planned->sink, old, table->kept,
                                               memory_for_each_loader(pipeline), carry, err)) &&
           sink_replace(planned->sink, &planned->shape->lake, planned->size, err);
}

static void record_reload(struct table *table, const char *tag)
{
    struct planned_table *planned = table->planned;

    if (table->pace.attempts++ == 0) {
        planned->progress.repairs.reloads++;
        history_add(&planned->dossier.history, HAPPENING_RELOAD, planned->progress.reload_reason,
                    tag);
    }
    table->pace.began_at_ms = clock_steady_ms();
    log_info("%s: reloading", planned->label);
}

static bool begin_swap(struct session *session, struct table *table, struct table_probe *probe,
                       struct error *err)
{
    struct planned_table *planned = table->planned;
    struct evolution evolution;
    struct carry *carry = NULL;
    char *tag = NULL;

    if (planned->dossier.definition.column_count == 0 && !planned_table_read_stored(planned, err))
        return false;
    if (!planned->progress.reload_reason)
        planned->progress.reload_reason = xstrdup(RELOAD_RECREATED);

    /* A first load has no exact rows to keep, and a crash need not undo all of it. */
    bool was_loading = progress_is_loading(sink_facts(planned->sink).committed.progress);
    bool is_same_table = !planned->progress.is_dropped;

    evolution_plan_by_name(session->pipeline, &planned->dossier.definition, &planned->next_schema,
                           &probe->definition, &evolution);
    forget_unstored_ids(&evolution.lake, sink_facts(planned->sink).existing_schema);

    bool ok = alter_check_allowed(session, table, buf_text(&evolution.description), err) &&
              alter_tag(planned, "reload", &tag, err);

    if (ok) {
        planned_table_take_probe(planned, probe, true);
        ok = replace_rows(session, table, &evolution.lake, is_same_table, &carry, err) &&
             table_attach(session, table, true, err);
    }
    if (ok) {
        if (evolution.description.len > 0)
            history_add(&planned->dossier.history, HAPPENING_SCHEMA_CHANGE,
                        buf_text(&evolution.description), NULL);
        record_reload(table, tag);
        table->holds_commits = !was_loading || carry || transformer_holds_commits(planned->sink);
        if (carry)
            segment_add_carry(session, table, carry);
    } else {
        carry_free(carry);
        schema_free(&planned->next_schema);
        schema_copy(&planned->next_schema, &evolution.lake);
    }
    evolution_free(&evolution);
    free(tag);
    return ok;
}

static bool begin_adoption(struct session *session, struct table *table, struct error *err)
{
    struct schema lake = {0};
    struct carry *carry = NULL;
    bool ok = adoption_begin_reload(session, table, &lake, err) &&
              replace_rows(session, table, &lake, !transformer_is_in(table->planned->sink), &carry,
                           err) &&
              table_attach(session, table, true, err);

    table->holds_commits = true;
    if (ok && carry)
        segment_add_carry(session, table, carry);
    else
        carry_free(carry);
    schema_free(&lake);
    return ok;
}

static bool begin_first_load(struct session *session, struct table *table,
                             struct table_probe *probe, struct error *err)
{
    struct planned_table *planned = table->planned;

    planned_table_take_probe(planned, probe, true);
    history_free(&planned->dossier.history);
    planned->progress.tally = (struct tally){0};
    if (table_is_being_adopted(table) && sink_facts(planned->sink).foreign != FOREIGN_NONE)
        return begin_adoption(session, table, err);
    planned->adoption.way = ADOPT_NOTHING;
    table->holds_commits = false;
    return planned_table_start_new(planned, &session->pipeline->source, err) &&
           table_attach(session, table, false, err);
}

static bool begin(struct session *session, struct table *table, struct table_probe *probe,
                  struct error *err)
{
    struct progress *progress = &table->planned->progress;

    if (!reload_reopen_sink(session, table, err))
        return false;
    if (!probe->exists) {
        if (table->has_commit && !store_standing(session, table, true, err))
            return false;
        table->state = TABLE_GONE;
        session->needs_tending = true;
        return true;
    }
    if (probe->unused_setting)
        log_warning("%s", probe->unused_setting);
    if (!(table->has_commit ? begin_swap : begin_first_load)(session, table, probe, err))
        return false;
    if (!table->holds_commits) {
        free(progress->reload_reason);
        progress->reload_reason = NULL;
    }
    free(progress->pipeline);
    progress->pipeline = xstrdup(session->pipeline->name);
    position_free(&progress->position);
    position_copy(&progress->position, &session->position);
    table->is_as_probed = true;
    unfollow_shadows(session, table);
    table->needs_commit = false;
    return true;
}

void reload_begin(struct session *session, struct table *table, struct table_probe *probe)
{
    struct error err;

    if (begin(session, table, probe, &err))
        return;
    progress_drop_ranges(&table->planned->progress);
    if (err.kind == ERROR_CONFIG && !table->has_commit)
        err.kind = ERROR_TABLE; /* The other tables were fine with the pipeline's settings. */
    reload_fail(session, table, &err);
}

void reload_fail(struct session *session, struct table *table, struct error *err)
{
    bool was_reloading = table->state == TABLE_WAITING || table->planned->progress.reload_reason;

    table_fail(session, table, err);
    table->may_be_unblocked = table->needs_standing_stored =
        was_reloading && table->has_commit && !session->has_failed;
}

void reload_finish(struct table *table)
{
    struct progress *progress = &table->planned->progress;
    struct buf news = {0};

    buf_append_text(&news, table->pace.attempts > 0 ? "reloaded " : "loaded ");
    units_append_things(&news, progress->tally.rows_loaded, "row");
    free(table->news);
    table->news = buf_take_text(&news);
    if (table->pace.attempts > 0)
        table->pace = (struct reload_pace){.began_at_ms = table->pace.began_at_ms,
                                           .took_ms = clock_steady_ms() - table->pace.began_at_ms};
    free(progress->reload_reason);
    progress->reload_reason = NULL;
}
