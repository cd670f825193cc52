#include "engine/mender/cascades.h"

#include "base/alloc.h"
#include "engine/mender/outsiders.h"
#include "engine/mender/suspicion.h"
#include "engine/roster.h"
#include "engine/table.h"

struct cascades {
    struct session *session;
    struct interrupter link;
    struct outsiders outsiders;
    struct family *family;
    struct parent *parents; /* For each relative. */
    uint64_t version;
    uint64_t roster_version;
    bool is_stale;
};

struct cascades *cascades_new(struct session *session)
{
    struct cascades *cascades = xmalloc(sizeof *cascades);

    *cascades = (struct cascades){.session = session,
                                  .link = INTERRUPTER_INIT,
                                  .family = family_new(false),
                                  .is_stale = true};
    return cascades;
}

void cascades_interrupt(struct cascades *cascades)
{
    interrupter_fire(&cascades->link);
}

static void free_parents(struct cascades *cascades)
{
    for (size_t i = 0; i < cascades->family->count; i++)
        parent_free(&cascades->parents[i]);
    free(cascades->parents);
    family_free(cascades->family);
}

void cascades_free(struct cascades *cascades)
{
    free_parents(cascades);
    outsiders_free(&cascades->outsiders);
    free(cascades);
}

struct family *cascades_family(const struct cascades *cascades)
{
    return cascades->family;
}

static void find_relative(void *context, struct relative *relative)
{
    struct cascades *cascades = context;
    const struct table *table = roster_find(cascades->session, relative->database, relative->name);
    const struct outsider *outsider;
    struct error ignored;

    relative->is_synced = table && table->state == TABLE_LIVE;
    if (relative->is_synced) {
        relative->shape = table_copy_shape(cascades->session, table);
        return;
    }
    outsider = outsiders_find(&cascades->outsiders, relative->database, relative->name);
    if (outsider->definition.column_count == 0 ||
        !shape_new(&outsider->definition, &cascades->session->pipeline->source, NULL,
                   &relative->shape, &ignored))
        relative->shape = NULL;
}

static struct family *build_family(struct cascades *cascades)
{
    const struct session *session = cascades->session;
    struct family *family = family_new(session->plan->server.names_ignore_case);

    for (size_t i = 0; !session->plan->server.logs_cascades && i < session->table_count; i++) {
        if (session->tables[i]->state == TABLE_LIVE)
            family_add(family, &session->tables[i]->planned->dossier.definition, find_relative,
                       cascades);
    }
    return family;
}

static bool has_suspicions(const struct doubts *doubts)
{
    for (size_t i = 0; doubts && i < doubts->page_count; i++) {
        if (doubts->pages[i].has_cascades)
            return true;
    }
    return false;
}

/* What was noted under links that are gone can no longer be followed. */
static void review_doubts(struct cascades *cascades, const struct family *next)
{
    struct suspicion suspicion = {.session = cascades->session, .family = cascades->family};

    for (size_t i = 0; i < cascades->family->count; i++) {
        const struct relative *was = cascades->family->relatives[i];
        const struct table *table = suspicion_table(cascades->session, was);

        if (!table || !table->doubts ||
            relative_fingerprint(was) ==
                relative_fingerprint(family_find(next, was->database, was->name)))
            continue;
        suspicion.reason = table->doubts->reason;
        if (has_suspicions(table->doubts))
            suspect_table(&suspicion, was);
    }
    for (size_t i = 0; i < next->count; i++) {
        const struct relative *now = next->relatives[i];
        const struct table *table = suspicion_table(cascades->session, now);

        if (table && table->doubts &&
            relative_fingerprint(now) !=
                relative_fingerprint(family_find(cascades->family, now->database, now->name)))
            table->doubts->calls_round_off = true;
    }
}

static void take_family(struct cascades *cascades, struct family *family)
{
    struct parent *parents = xcalloc(family->count, sizeof *parents);

    for (size_t i = 0; i < family->count; i++) {
        const struct relative *relative = family->relatives[i];
        const struct parent *was = cascades_find(cascades, relative->database, relative->name);

        parent_init(&parents[i], cascades->session, family, relative);
        parents[i].was_updated = was && was->was_updated;
    }
    review_doubts(cascades, family);
    free_parents(cascades);
    cascades->family = family;
    cascades->parents = parents;
    cascades->version++;
}

bool cascades_are_behind(const struct cascades *cascades)
{
    return cascades->is_stale;
}

bool cascades_may_change(const struct cascades *cascades)
{
    return cascades->is_stale || cascades->roster_version != cascades->session->roster_version;
}

uint64_t cascades_version(const struct cascades *cascades)
{
    return cascades->version;
}

bool cascades_refresh(struct cascades *cascades, struct error *err)
{
    struct session *session = cascades->session;

    while (cascades_may_change(cascades)) {
        struct family *family = build_family(cascades);

        cascades->roster_version = session->roster_version;
        cascades->is_stale = !outsiders_are_read(&cascades->outsiders);
        if (!cascades->is_stale) {
            take_family(cascades, family);
            continue;
        }
        family_free(family);
        pthread_mutex_unlock(&session->lock);

        /* Only this thread changes the position. */
        bool ok =
            outsiders_read(&cascades->outsiders, session, &cascades->link, &session->position, err);

        pthread_mutex_lock(&session->lock);
        if (!ok)
            return false;
        if (session->phase == SESSION_CLOSED || session->has_failed)
            return error_set(err, ERROR_TRANSIENT, "the run has ended");
    }
    return true;
}

struct parent *cascades_find(const struct cascades *cascades, const char *database,
                             const char *name)
{
    const struct relative *relative = family_find(cascades->family, database, name);

    return relative && relative->to_children.count > 0 ? &cascades->parents[relative->number]
                                                       : NULL;
}

void cascades_take_write(struct cascades *cascades, const struct step *step,
                         const struct statement *statement)
{
    for (size_t i = 0; i < cascades->family->count; i++) {
        const struct relative *relative = cascades->family->relatives[i];

        if (statement_names(statement, relative->database, relative->name,
                            cascades->family->ignores_case))
            parent_suspect_children(&cascades->parents[i], step, true);
    }
}

/* Whether the definition that its earlier events were read by already had this DDL in it. */
static bool is_from_after(struct cascades *cascades, const struct relative *relative,
                          const struct step *step)
{
    if (relative->is_synced) {
        const struct table *table = suspicion_table(cascades->session, relative);

        return table && !table_is_due(table, step);
    }
    return outsider_has(outsiders_find(&cascades->outsiders, relative->database, relative->name),
                        step);
}

static bool is_about(const struct session *session, const struct ddl *ddl, const char *database,
                     const char *name)
{
    for (size_t i = 0; i < 2 * ddl->step_count; i++) {
        const struct ddl_step *step = &ddl->steps[i / 2];
        const struct table_name *table = i % 2 == 0 ? &step->table : &step->other;

        if (step->action != DDL_TRIGGER && (i % 2 == 0 || step->action == DDL_RENAME) &&
            roster_same_name(session, table->database, database) &&
            (!table->name || roster_same_name(session, table->name, name)))
            return true;
    }
    return false;
}

static bool is_about_parent(const struct session *session, const struct ddl *ddl,
                            const struct table_definition *child)
{
    for (size_t i = 0; i < child->foreign_key_count; i++) {
        const struct foreign_key *key = &child->foreign_keys[i];

        if (is_about(session, ddl, key->parent_database, key->parent_table))
            return true;
    }
    return false;
}

void cascades_take_ddl(struct cascades *cascades, const struct step *step, const struct ddl *ddl)
{
    const struct session *session = cascades->session;

    for (size_t i = 0; i < cascades->family->count; i++) {
        const struct parent *parent = &cascades->parents[i];
        const struct relative *relative = parent->relative;

        if (is_about(session, ddl, relative->database, relative->name) &&
            is_from_after(cascades, relative, step))
            parent_suspect_children(parent, step, parent->was_updated);
    }
    for (size_t i = 0; i < cascades->outsiders.count; i++) {
        struct outsider *outsider = &cascades->outsiders.items[i];

        if (!outsider_has(outsider, step) &&
            (is_about(session, ddl, outsider->database, outsider->name) ||
             is_about_parent(session, ddl, &outsider->definition))) {
            outsider->is_read = false;
            cascades->is_stale = true;
        }
    }
}

void cascades_forget(struct cascades *cascades, const struct table *table)
{
    const struct relative *relative =
        family_find(cascades->family, table->planned->database, table->planned->name);
    struct suspicion suspicion = {
        .session = cascades->session, .family = cascades->family, .reason = table->doubts->reason};

    if (relative && has_suspicions(table->doubts))
        suspect_table(&suspicion, relative);
}
