#include "engine/evolve/follower.h"

#include "base/alloc.h"
#include "engine/evolve/alter.h"
#include "engine/evolve/evolution.h"
#include "engine/load/publish.h"
#include "engine/load/reload.h"
#include "engine/load/segment.h"
#include "engine/mender/mender.h"
#include "engine/roster.h"
#include "engine/table.h"

/* For a table that may be part of an online schema change, and is most likely about to go. */
#define SUSPECT_GRACE_MS 60000

static struct table *find(const struct ddl_event *event, const struct table_name *name)
{
    return name->name ? roster_find(event->session, name->database, name->name) : NULL;
}

/* Gives whether the table that the step may reshape is still in a loader's hands. */
static bool clear_way(const struct ddl_event *event, const struct ddl_step *step)
{
    struct table *table = step->action == DDL_RENAME ? find(event, &step->other)
                          : step->action == DDL_ALTER || step->action == DDL_TRUNCATE
                              ? find(event, &step->table)
                              : NULL;

    if (!table || table->state != TABLE_LIVE || !table_is_due(table, event->step))
        return false;
    mender_let_go(table);
    publish_segments(event->session, table);
    segments_read_again(event->session, table);
    return table->state == TABLE_LIVE &&
           (table->readers > 0 ||
            (segment_first_of(table, SEGMENT_CARRY) && !table->planned->progress.reload_reason));
}

static bool wait_for_loaders(const struct ddl_event *event, struct error *err)
{
    struct session *session = event->session;
    bool must_wait;

    for (;; pthread_cond_wait(&session->changed, &session->lock)) {
        must_wait = session->phase == SESSION_CLOSED;
        for (size_t i = 0; session->phase != SESSION_CLOSED && i < event->ddl->step_count; i++)
            must_wait |= clear_way(event, &event->ddl->steps[i]);
        if (!must_wait || session->phase != SESSION_RUNNING)
            break;
        session->holds_loads = true;
    }
    session->holds_loads = false;
    pthread_cond_broadcast(&session->changed);
    return !must_wait || error_set(err, ERROR_TRANSIENT, "the run ended before a schema change");
}

static bool is_up_to(const struct place *place, const struct place *limit)
{
    return place_same_server(place, limit) && place_compare(place, limit) <= 0;
}

/* Whether the step is news to the table. What was read for it from the source is then void. */
static bool heeds(const struct ddl_event *event, struct table *table)
{
    struct session *session = event->session;
    const struct place *place = event->step->end;

    if (!table || !table_is_due(table, event->step))
        return false;

    struct planned_table *planned = table->planned;

    if (planned->is_tracked && is_up_to(place, &planned->progress.defined_at)) {
        /* History from before the first row, whose outcome is in the definition that we read. */
        if (planned->progress.tally.changes == 0 && TAILQ_EMPTY(&table->segments) &&
            planned->adoption.way == ADOPT_NOTHING && is_up_to(place, &session->plan->server.end))
            return false;
        table_ask_reload_at(session, table,
                            "it was altered between its start and the reading of its definition",
                            place, RELOAD_AT_ONCE);
        planned->is_tracked = false;
    }
    if (table->state == TABLE_BLOCKED)
        table_ask_reload_at(session, table, "it was blocked, and has been altered since", place,
                            RELOAD_AT_ONCE);
    table->is_as_probed = false;
    segments_read_again(session, table);
    return true;
}

/* For a table of which nothing is known any more but its name. */
static void welcome(const struct ddl_event *event, const struct table_name *name, const char *cause,
                    int64_t grace_ms)
{
    struct session *session = event->session;
    struct table *table = find(event, name);
    /* It was to start with no load, but came into being within the binlog that we read. */
    bool lacks_first_rows = table && table->planned->is_new &&
                            session->pipeline->source.startup.mode == STARTUP_LATEST_OFFSET;

    if (table && !heeds(event, table) && !lacks_first_rows)
        return;
    if (table)
        table_ask_reload_at(session, table, cause, event->step->end, RELOAD_AT_ONCE);
    roster_welcome(session, name->database, name->name, cause, grace_ms);
}

/* Keeps the foreign keys of all other tables in step with a parent's name and columns. */
static void follow_references(const struct ddl_event *event, const struct ddl_step *step,
                              const struct table *own)
{
    bool (*follow)(const struct dialect *, const struct ddl_step *, struct table_definition *) =
        step->action == DDL_RENAME ? ddl_follow_rename : ddl_follow_parent;
    struct session *session = event->session;

    for (size_t i = 0; i < session->table_count; i++) {
        struct table *table = session->tables[i];
        struct dossier *dossier = &table->planned->dossier;
        bool has_changed = false;

        if (!table->planned->is_tracked || !table_is_due(table, event->step))
            continue;
        if (table != own && dossier->definition.foreign_key_count > 0)
            has_changed = follow(event->dialect, step, &dossier->definition);
        for (size_t j = 0; j < dossier->shadow_count; j++) {
            struct shadow *shadow = &dossier->shadows[j];

            if (shadow->is_followed && (step->action == DDL_RENAME ||
                                        shadow != shadows_find(session, table, &step->table)))
                has_changed |= follow(event->dialect, step, &shadow->definition);
        }
        if (has_changed)
            table_note_dossier(session, table);
    }
}

static void alter(const struct ddl_event *event, const struct ddl_step *step)
{
    struct table *table = find(event, &step->table);
    struct table_definition after = {0};
    struct alteration alteration = {0};
    struct error err;

    follow_references(event, step, table);
    if (!heeds(event, table) || !table->planned->is_tracked)
        return;
    if (ddl_alter(event->dialect, step, &table->planned->dossier.definition, &after, &alteration,
                  &err) &&
        dialect_learn_charsets(event->dialect, &after, &err)) {
        struct dossier *dossier = &table->planned->dossier;
        /* Their lineage starts from the columns as they were. */
        bool keeps_shadows = evolution_keeps_rows(&dossier->definition, &after, &alteration);

        for (size_t i = 0; !keeps_shadows && i < dossier->shadow_count; i++)
            shadows_unfollow(event->session, table, &dossier->shadows[i]);
        alter_table(event->session, table, &after, &alteration, NULL, event->step->end);
    } else {
        error_prefix(&err, "a schema change could not be followed");
        welcome(event, &step->table, err.message, 0);
    }
    definition_free(&after);
    alteration_free(&alteration);
}

static void depart(const struct ddl_event *event, struct table *table, const char *how)
{
    struct session *session = event->session;

    if (!table || !heeds(event, table) || table->state == TABLE_GONE ||
        table->planned->progress.is_dropped)
        return;

    struct planned_table *planned = table->planned;

    if (!table->has_commit) {
        roster_expel(session, table);
    } else if (table->state != TABLE_LIVE || table_is_loading(table)) {
        roster_welcome(session, planned->database, planned->name,
                       "it went away while it was being loaded", 0);
    } else {
        history_add(&planned->dossier.history, HAPPENING_DROP, how, NULL);
        table_note_dossier(session, table);
        planned->progress.is_dropped = table->needs_commit_at_once = true;
        free(table->news);
        table->news = xasprintf("%s at the source; its lake table stays as it is", how);
    }
}

static void drop(const struct ddl_event *event, const struct table_name *name)
{
    struct session *session = event->session;
    struct error err;

    for (size_t i = 0; i < session->table_count; i++) {
        struct table *table = session->tables[i];

        if (!roster_same_name(session, table->planned->database, name->database) ||
            (name->name && !roster_same_name(session, table->planned->name, name->name)))
            continue;
        if (table->state == TABLE_LIVE && table_is_due(table, event->step) &&
            !alter_check_allowed(session, table, "dropped", &err))
            return;
        depart(event, table, "dropped");
    }
}

/* Whether a later step of the statement gives the name to another table. */
static bool is_refilled(const struct ddl_event *event, const struct ddl_step *step)
{
    const struct ddl_step *end = event->ddl->steps + event->ddl->step_count;

    for (const struct ddl_step *later = step + 1; later < end; later++) {
        if (later->action == DDL_RENAME &&
            roster_same_name(event->session, later->other.database, step->table.database) &&
            roster_same_name(event->session, later->other.name, step->table.name))
            return true;
    }
    return false;
}

static void take_rename(const struct ddl_event *event, const struct ddl_step *step)
{
    struct table *renamed = find(event, &step->table);
    struct table *target = find(event, &step->other);
    bool is_swap = is_refilled(event, step);
    bool is_suspect = is_swap || (renamed && renamed->planned->dossier.shadow_count > 0);

    follow_references(event, step, renamed);
    if (target && shadows_find(event->session, target, &step->table) && heeds(event, target)) {
        shadows_cut_over(event, target, step);
        shadows_take_step(event, &(struct ddl_step){.action = DDL_DROP, .table = step->table});
        return;
    }

    char *how = xasprintf("renamed to %s.%s", step->other.database, step->other.name);
    char *cause = xasprintf("%s.%s has taken its name", step->table.database, step->table.name);

    if (!is_swap)
        depart(event, renamed, how);
    shadows_take_step(event, step);
    if (target || !event->ddl->is_from_gh_ost)
        welcome(event, &step->other, cause, is_suspect ? SUSPECT_GRACE_MS : 0);
    free(how);
    free(cause);
}

static void take_create(const struct ddl_event *event, const struct ddl_step *step)
{
    struct table *table = find(event, &step->table);

    if (step->may_do_nothing && table && table->state != TABLE_GONE &&
        !table->planned->progress.is_dropped) {
        if (table->state == TABLE_WAITING)
            segments_read_again(event->session, table);
        return;
    }

    bool is_copy = shadows_take_create(event, step);

    if (!event->ddl->is_from_gh_ost)
        welcome(event, &step->table, RELOAD_RECREATED, is_copy ? SUSPECT_GRACE_MS : 0);
}

static void take_step(const struct ddl_event *event, const struct ddl_step *step)
{
    if (step->action != DDL_CREATE && step->action != DDL_RENAME)
        shadows_take_step(event, step);
    switch (step->action) {
    case DDL_CREATE:
        take_create(event, step);
        break;
    case DDL_ALTER:
        alter(event, step);
        break;
    case DDL_RENAME:
        take_rename(event, step);
        break;
    case DDL_DROP:
        drop(event, &step->table);
        break;
    case DDL_TRUNCATE:
        if (heeds(event, find(event, &step->table)))
            alter_truncate(event->session, find(event, &step->table), event->step->end);
        break;
    case DDL_OPAQUE:
        welcome(event, &step->table,
                "a statement that cdclake does not understand may have changed it", 0);
        break;
    case DDL_TRIGGER:
        break;
    }
}

/* No table can be committed, and so none reshaped, after rows of the same transaction. */
static void take_blindly(const struct ddl_event *event, const struct ddl_step *step)
{
    if (step->action == DDL_DROP || step->action == DDL_CREATE || step->action == DDL_TRIGGER) {
        take_step(event, step);
        return;
    }
    take_step(event, &(struct ddl_step){.action = DDL_OPAQUE, .table = step->table});
    if (step->other.name)
        take_step(event, &(struct ddl_step){.action = DDL_OPAQUE, .table = step->other});
}

bool follower_take(const struct ddl_event *event, bool is_at_boundary, struct error *err)
{
    if (is_at_boundary && !wait_for_loaders(event, err))
        return false;
    for (size_t i = 0; i < event->ddl->step_count && !event->session->has_failed; i++)
        (is_at_boundary ? take_step : take_blindly)(event, &event->ddl->steps[i]);
    return true;
}
