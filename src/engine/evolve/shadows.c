#include "engine/evolve/shadows.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "engine/evolve/alter.h"
#include "engine/evolve/evolution.h"
#include "engine/evolve/shadow_names.h"
#include "engine/roster.h"
#include "engine/table.h"

/* A copy of more tables than this is one more shard, unless its name says whose it is. */
#define MAX_OWNERS 8
#define FORGET_COPY_AFTER_MS (INT64_C(7) * 24 * 3600 * 1000)
#define LEAST_GRACE_MS 5000
#define LONGEST_GRACE_MS 60000

struct shadow *shadows_find(const struct session *session, const struct table *table,
                            const struct table_name *name)
{
    const struct dossier *dossier = &table->planned->dossier;

    for (size_t i = 0; i < dossier->shadow_count; i++) {
        if (roster_same_name(session, table->planned->database, name->database) &&
            roster_same_name(session, dossier->shadows[i].name, name->name))
            return &dossier->shadows[i];
    }
    return NULL;
}

struct table *shadows_find_owner(const struct session *session, const char *database,
                                 const char *name)
{
    for (size_t i = 0; i < session->table_count; i++) {
        struct table *table = session->tables[i];

        if (table->planned->dossier.shadow_count > 0 &&
            shadows_find(session, table, &(struct table_name){(char *)database, (char *)name}))
            return table;
    }
    return NULL;
}

bool shadows_hide(const struct session *session, const char *database, const char *name)
{
    struct table *owner = shadows_find_owner(session, database, name);

    return shadow_name_is_hidden(session->pipeline, database, name) ||
           (owner &&
            shadows_find(session, owner, &(struct table_name){(char *)database, (char *)name})
                    ->tool != TOOL_UNKNOWN);
}

int64_t shadows_copy_grace_ms(const struct session *session)
{
    return MIN(MAX(session->pipeline->checkpoint_interval_ms, LEAST_GRACE_MS), LONGEST_GRACE_MS);
}

void shadows_unfollow(struct session *session, struct table *table, struct shadow *shadow)
{
    if (!shadow->is_followed)
        return;
    table_note_dossier(session, table);
    shadow_unfollow(shadow);
}

static void forget(struct session *session, struct table *table, struct shadow *shadow)
{
    struct dossier *dossier = &table->planned->dossier;

    table_note_dossier(session, table);
    shadow_free(shadow);
    dossier->shadow_count--;
    memmove(shadow, shadow + 1,
            (size_t)(&dossier->shadows[dossier->shadow_count] - shadow) * sizeof *shadow);
}

void shadows_forget_old(struct session *session, struct table *table)
{
    struct dossier *dossier = &table->planned->dossier;

    for (size_t i = dossier->shadow_count; i-- > 0;) {
        if (dossier->shadows[i].tool == TOOL_UNKNOWN &&
            clock_wall_ms() - dossier->shadows[i].created_at_ms > FORGET_COPY_AFTER_MS)
            forget(session, table, &dossier->shadows[i]);
    }
}

static struct shadow *add(struct session *session, struct table *table, const char *name)
{
    struct dossier *dossier = &table->planned->dossier;
    size_t oldest = 0;

    while (oldest < dossier->shadow_count && dossier->shadows[oldest].tool != TOOL_UNKNOWN)
        oldest++;
    if (dossier->shadow_count == MAX_SHADOWS)
        forget(session, table, &dossier->shadows[oldest % MAX_SHADOWS]);
    table_note_dossier(session, table);

    struct shadow *shadow = ARRAY_PUSH(dossier->shadows, dossier->shadow_count);

    *shadow = (struct shadow){.name = xstrdup(name), .created_at_ms = clock_wall_ms()};
    return shadow;
}

static void assign_tool(struct session *session, struct table *table, struct shadow *shadow,
                        enum shadow_tool tool)
{
    if (tool == TOOL_UNKNOWN || shadow->tool != TOOL_UNKNOWN)
        return;
    shadow->tool = tool;
    table_note_dossier(session, table);
    log_info("%s: an online schema change has begun, in %s", table->planned->label, shadow->name);
}

static bool is_due(const struct ddl_event *event, const struct table *table)
{
    return table->state != TABLE_GONE && table_is_due(table, event->step);
}

/* Higher for a table that the new one is more surely a copy of; 0 if it is none. */
static size_t rank_owner(const struct ddl_event *event, const struct ddl_step *step,
                         const struct table_definition *created, const struct table *table)
{
    const struct planned_table *planned = table->planned;
    const struct session *session = event->session;

    if (!is_due(event, table) || planned->dossier.definition.column_count == 0 ||
        planned->progress.is_dropped ||
        !roster_same_name(session, planned->database, step->table.database) ||
        roster_same_name(session, planned->name, step->table.name))
        return 0;
    if (step->other.name)
        return table == roster_find(session, step->other.database, step->other.name);
    if (!definition_same_columns(created, &planned->dossier.definition))
        return 0;
    return 1 + (strstr(step->table.name, planned->name) ? strlen(planned->name) : 0);
}

static void begin_following(const struct ddl_event *event, const struct ddl_step *step,
                            struct table *table, struct shadow *shadow)
{
    const struct table_definition *original = &table->planned->dossier.definition;
    struct alteration *alteration = &shadow->alteration;
    struct error err;

    /* A table that was there already may hold any rows. */
    if (table->state != TABLE_LIVE || step->may_do_nothing ||
        !ddl_create(event->dialect, step, step->other.name ? original : NULL, &shadow->definition,
                    &err))
        return;
    shadow->is_followed = true;
    for (size_t i = 0; i < shadow->definition.column_count; i++)
        *ARRAY_PUSH(alteration->columns, alteration->column_count) =
            (struct lineage){.origin = i, .values = VALUES_KEPT};
    if (!definition_same_columns(original, &shadow->definition))
        shadow_unfollow(shadow);
}

bool shadows_take_create(const struct ddl_event *event, const struct ddl_step *step)
{
    struct session *session = event->session;
    struct table_definition created = {0};
    size_t best = 1, count = 0;
    struct error err;

    if (step->may_do_nothing && shadows_find_owner(session, step->table.database, step->table.name))
        return true;
    shadows_take_step(event, &(struct ddl_step){.action = DDL_DROP, .table = step->table});
    if (!step->other.name && !ddl_create(event->dialect, step, NULL, &created, &err))
        return false;
    for (size_t i = 0; i < session->table_count; i++) {
        size_t rank = rank_owner(event, step, &created, session->tables[i]);

        count = rank > best ? 1 : count + (rank == best);
        best = MAX(best, rank);
    }
    for (size_t i = 0; count <= MAX_OWNERS && i < session->table_count; i++) {
        struct table *table = session->tables[i];

        if (rank_owner(event, step, &created, table) != best)
            continue;

        struct shadow *shadow = add(session, table, step->table.name);

        begin_following(event, step, table, shadow);
        /* With only its columns to go by, it may be that of a table which is past this step. */
        if (step->other.name || best > 1)
            assign_tool(session, table, shadow,
                        event->ddl->is_from_gh_ost ? TOOL_GH_OST : shadow_name_tool(shadow->name));
    }
    definition_free(&created);
    return count > 0;
}

/* Turns `next`, which starts from the shadow, into one that starts from the table. A value that may
 * have changed is taken for kept, since the digest will tell. */
static void compose(const struct alteration *so_far, struct alteration *next)
{
    for (size_t i = 0; i < next->column_count; i++) {
        struct lineage *lineage = &next->columns[i];

        if (lineage->origin == ORIGIN_NONE)
            continue;

        const struct lineage *earlier = &so_far->columns[lineage->origin];

        lineage->origin = earlier->origin;
        lineage->values = earlier->values;
        lineage->constant.len = 0;
        buf_append(&lineage->constant, earlier->constant.data, earlier->constant.len);
    }
}

/* The digest of rows that are there already holds only while their columns stay as they are. */
static bool keeps_digest(const struct shadow *shadow, const struct table_definition *after,
                         const struct alteration *alteration)
{
    return (shadow->rows == 0 && !alteration->rows_changed_by) ||
           evolution_keeps_rows(&shadow->definition, after, alteration);
}

static void alter(const struct ddl_event *event, const struct ddl_step *step, struct table *table,
                  struct shadow *shadow)
{
    struct table_definition after;
    struct alteration alteration = {0};
    struct error err;

    if (!shadow->is_followed ||
        !ddl_alter(event->dialect, step, &shadow->definition, &after, &alteration, &err)) {
        shadows_unfollow(event->session, table, shadow);
        return;
    }

    bool is_followed = keeps_digest(shadow, &after, &alteration) &&
                       dialect_learn_charsets(event->dialect, &after, &err);

    table_note_dossier(event->session, table);
    compose(&shadow->alteration, &alteration);
    shadow_unfollow(shadow);
    shadow->definition = after;
    shadow->alteration = alteration;
    shadow->is_followed = true;
    if (!is_followed)
        shadow_unfollow(shadow);
}

/* pt-online-schema-change keeps its copy current with triggers, whatever it is called. */
static void take_trigger(const struct ddl_event *event, const struct ddl_step *step)
{
    struct session *session = event->session;
    struct table *table = roster_find(session, step->table.database, step->table.name);
    struct table *synced = roster_find(session, step->other.database, step->other.name);

    if (!event->ddl->is_from_pt_osc || (table && table == synced))
        return;
    for (size_t i = 0; i < session->table_count; i++) {
        struct shadow *shadow = shadows_find(session, session->tables[i], &step->other);

        if (shadow && session->tables[i] != table && is_due(event, session->tables[i]))
            forget(session, session->tables[i], shadow);
    }
    if (!table || !is_due(event, table))
        return;

    struct shadow *shadow = shadows_find(session, table, &step->other);

    if (synced && (shadow || !synced->has_commit))
        roster_expel(session, synced);
    assign_tool(session, table, shadow ? shadow : add(session, table, step->other.name),
                TOOL_PT_OSC);
}

static void take_own_step(const struct ddl_event *event, const struct ddl_step *step,
                          struct table *table, struct shadow *shadow)
{
    struct session *session = event->session;

    if (step->action == DDL_ALTER) {
        alter(event, step, table, shadow);
    } else if (step->action == DDL_TRUNCATE) {
        shadow->rows = 0;
        shadow->digest = 0;
    } else if (step->action == DDL_OPAQUE) {
        shadows_unfollow(session, table, shadow);
    } else if (step->action == DDL_RENAME &&
               roster_same_name(session, step->table.database, step->other.database)) {
        table_note_dossier(session, table);
        free(shadow->name);
        shadow->name = xstrdup(step->other.name);
    } else {
        forget(session, table, shadow);
    }
}

void shadows_take_step(const struct ddl_event *event, const struct ddl_step *step)
{
    struct session *session = event->session;

    if (step->action == DDL_TRIGGER) {
        take_trigger(event, step);
        return;
    }
    for (size_t i = 0; i < session->table_count; i++) {
        struct table *table = session->tables[i];
        struct dossier *dossier = &table->planned->dossier;

        for (size_t j = dossier->shadow_count; j-- > 0 && is_due(event, table);) {
            struct shadow *shadow = &dossier->shadows[j];

            if (roster_same_name(session, table->planned->database, step->table.database) &&
                (!step->table.name || roster_same_name(session, shadow->name, step->table.name)))
                take_own_step(event, step, table, shadow);
        }
    }
}

void shadows_cut_over(const struct ddl_event *event, struct table *table,
                      const struct ddl_step *step)
{
    struct session *session = event->session;
    struct planned_table *planned = table->planned;
    struct shadow *listed = shadows_find(session, table, &step->table);
    struct table *synced = roster_find(session, step->table.database, step->table.name);
    struct table_definition after;

    if (synced)
        roster_expel(session, synced);
    /* The commit before the change still has the shadow, so that a crash leads here again. */
    if (table->state == TABLE_LIVE)
        table_checkpoint(session, table);

    struct shadow shadow = *listed;

    *listed = (struct shadow){0};
    forget(session, table, listed);
    table->needs_commit = false;
    history_take_back(&planned->dossier.history, HAPPENING_DROP);
    if (shadow.is_followed && planned->is_tracked) {
        definition_copy(&after, &shadow.definition);
        alter_table(session, table, &after, &shadow.alteration, &shadow, event->step->end);
    } else {
        char *why = xasprintf("it was swapped with %s, whose rows were not followed", shadow.name);

        roster_welcome(session, planned->database, planned->name, why, 0);
        free(why);
    }
    planned->progress.is_dropped = false;
    shadow_free(&shadow);
}
