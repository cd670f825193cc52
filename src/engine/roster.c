#include "engine/roster.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "engine/adopt/adoption.h"
#include "engine/evolve/shadows.h"
#include "engine/load/kept_values.h"
#include "engine/load/reload.h"
#include "engine/load/segment.h"
#include "engine/mender/mender.h"
#include "engine/table.h"
#include "lake/reshape.h"

size_t roster_count(const struct session *session, enum table_state state)
{
    size_t count = 0;

    for (size_t i = 0; i < session->table_count; i++)
        count += session->tables[i]->state == state;
    return count;
}

bool roster_same_name(const struct session *session, const char *a, const char *b)
{
    return server_compare_names(&session->plan->server, a, b) == 0;
}

static int compare_table(const struct session *session, const struct table *table,
                         const char *database, const char *name)
{
    int order = server_compare_names(&session->plan->server, table->planned->database, database);

    return order != 0 ? order
                      : server_compare_names(&session->plan->server, table->planned->name, name);
}

/* The index of the first table that is not before this name. */
static size_t locate(const struct session *session, const char *database, const char *name)
{
    size_t low = 0, high = session->table_count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (compare_table(session, session->tables[middle], database, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct table *roster_find(const struct session *session, const char *database, const char *name)
{
    size_t i = locate(session, database, name);

    return i < session->table_count &&
                   compare_table(session, session->tables[i], database, name) == 0
               ? session->tables[i]
               : NULL;
}

/* Takes over the contents of `planned`. */
static struct table *insert(struct session *session, struct planned_table *planned)
{
    struct table *table = xcalloc(1, sizeof *table);
    size_t at = locate(session, planned->database, planned->name);

    table->planned = xmalloc(sizeof *planned);
    *table->planned = *planned;
    *planned = (struct planned_table){0};
    TAILQ_INIT(&table->segments);
    *ARRAY_PUSH(session->tables, session->table_count) = NULL;
    for (size_t i = session->table_count - 1; i > at; i--)
        session->tables[i] = session->tables[i - 1];
    session->tables[at] = table;
    atomic_fetch_add(&session->roster_version, 1);
    return table;
}

static void start_table(struct session *session, struct table *table)
{
    struct planned_table *planned = table->planned;
    struct error err;

    table->has_commit = !planned->is_new;
    table->needs_saving = true;
    table->is_as_probed = planned->is_new;
    if (planned->progress.blocked_reason) {
        log_warning("%s is blocked: %s", planned->label, planned->progress.blocked_reason);
        table->state = TABLE_BLOCKED;
        planned->is_tracked = false;
    } else if (planned->is_deferred) {
        planned->is_tracked = false;
        segment_add_probe(session, table, 0);
    } else if (planned->progress.reload_reason) {
        reload_resume(session, table);
    } else if (table_is_being_adopted(table) ? !adoption_begin_replay(session, table, &err)
                                             : !table_attach(session, table, false, &err)) {
        table_fail(session, table, &err);
    }
}

void roster_start(struct session *session)
{
    struct plan *plan = session->plan;
    bool has_position = false;

    position_copy(&session->position, &plan->now);
    for (size_t i = 0; i < plan->table_count; i++) {
        struct table *table = insert(session, &plan->tables[i]);

        start_table(session, table);
        if (!table->planned->is_tracked)
            continue;
        if (!has_position) {
            position_free(&session->position);
            position_copy(&session->position, &table->planned->progress.position);
        }
        position_take_earlier(&session->position, &table->planned->progress.position);
        has_position = true;
    }
    for (size_t i = 0; i < session->table_count; i++) {
        struct table *table = session->tables[i];

        /* A table with nothing to load must have its start on record before a crash can lose it. */
        table->needs_commit |= !table->has_commit && TAILQ_EMPTY(&table->segments);
        /* A definition from an older release can be completed only until the next DDL. */
        table->needs_commit |= table->has_commit && table->planned->progress.dossier_hash == 0;
        table_checkpoint(session, table);
        if (roster_is_newcomer(table) &&
            shadows_find_owner(session, table->planned->database, table->planned->name))
            TAILQ_FIRST(&table->segments)->not_before_ms =
                clock_steady_ms() + shadows_copy_grace_ms(session);
    }
}

static void release(struct session *session, struct table *table)
{
    struct error err;

    mender_forget(session, table);
    segments_remove_all(session, table);
    if (!table_detach(session, table, &err))
        table_fail(session, table, &err);
    shadows_drop_readers(table);
    planned_table_free(table->planned);
    free(table->planned);
    free(table->dossier_text);
    free(table->news);
    free(table);
}

void roster_free(struct session *session)
{
    for (size_t i = 0; i < session->table_count; i++)
        release(session, session->tables[i]);
    free((void *)session->tables);
}

bool roster_is_newcomer(const struct table *table)
{
    return table->state == TABLE_WAITING && !table->has_commit;
}

void roster_welcome(struct session *session, const char *database, const char *name,
                    const char *why, int64_t grace_ms)
{
    struct table *table = roster_find(session, database, name);
    struct planned_table planned;

    if (!table) {
        if (!plan_selects(session->plan, session->pipeline, database, name) ||
            shadows_hide(session, database, name))
            return;
        planned_table_init(&planned, database, name);
        table = insert(session, &planned);
    } else {
        table_ask_reload(session, table, why, RELOAD_AT_ONCE);
        table->planned->is_tracked = false;
    }
    segments_remove_all(session, table);
    segment_add_probe(session, table, roster_is_newcomer(table) ? clock_steady_ms() + grace_ms : 0);
}

void roster_hasten(struct session *session, struct table *table, int64_t grace_ms)
{
    struct segment *probe = segment_first_of(table, SEGMENT_PROBE);
    int64_t due_ms = clock_steady_ms() + grace_ms;

    if (probe && probe->not_before_ms > due_ms) {
        probe->not_before_ms = due_ms;
        pthread_cond_broadcast(&session->changed);
    }
}

void roster_expel(struct session *session, struct table *table)
{
    table->holds_commits = true;
    table_freeze(session, table);
    table->state = TABLE_GONE;
    table->was_a_shadow = table->has_commit;
    table->planned->is_tracked = false;
}

static void remove_lake_table(struct session *session, struct table *table)
{
    struct planned_table *planned = table->planned;
    struct error err;

    table->was_a_shadow = false;
    if (reload_reopen_sink(session, table, &err) && sink_drop_table(planned->sink, &err))
        log_info("%s: removed from the lake, since it was the shadow of another table",
                 planned->label);
    else
        log_warning("%s was the shadow of another table; remove it from the lake: %s",
                    planned->label, err.message);
    sink_free(planned->sink);
    planned->sink = NULL;
    table->has_commit = false;
}

/* Nothing but a new table of its name can concern it any more, and that is met as any other. */
static bool has_ended(const struct table *table)
{
    return table->state == TABLE_GONE ||
           (table->state == TABLE_LIVE && table->planned->progress.is_dropped &&
            table->planned->dossier.shadow_count == 0 && !table->needs_commit && !table->doubts &&
            !table->holds_commits);
}

/* Gives false if the table is to leave the session. */
static bool tend(struct session *session, struct table *table)
{
    if (table->readers > 0)
        return true;
    if (table->needs_standing_stored)
        reload_store_standing(session, table);
    if (table->was_a_shadow)
        remove_lake_table(session, table);
    if (table->kept && TAILQ_EMPTY(&table->segments)) {
        kept_values_free(table->kept);
        table->kept = NULL;
    }
    return !has_ended(table);
}

void roster_tend(struct session *session)
{
    session->needs_tending = false;
    for (size_t i = session->table_count; i-- > 0;) {
        struct table *table = session->tables[i];

        if (tend(session, table))
            continue;
        session->has_lost_tables = true;
        release(session, table);
        session->table_count--;
        for (size_t j = i; j < session->table_count; j++)
            session->tables[j] = session->tables[j + 1];
        atomic_fetch_add(&session->roster_version, 1);
    }
}
