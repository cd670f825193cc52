#include "engine/mender/cascades.h"

#include "base/alloc.h"
#include "engine/mender/outsiders.h"
#include "engine/mender/suspicion.h"
#include "engine/roster.h"
#include "engine/table.h"
#include "mysql/cells.h"

/* What the stream keeps for one relative. */
struct parent {
    const struct relative *relative;
    char *reason;
    bool is_triggered_by[ROWS_DELETE + 1];
    struct decoder *decoder; /* NULL unless the referenced columns are known. */
    struct schema referenced;
    struct picked_rows rows;
    bool fits_map;
    bool was_updated;
};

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
    for (size_t i = 0; i < cascades->family->count; i++) {
        struct parent *parent = &cascades->parents[i];

        decoder_free(parent->decoder);
        picked_rows_free(&parent->rows);
        schema_free(&parent->referenced);
        free(parent->reason);
    }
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

/* Gives field_count if the parent has no such column. */
static size_t find_referenced(const struct parent *parent, const char *name)
{
    size_t field = 0;

    while (field < parent->referenced.field_count &&
           !definition_same_name(parent->referenced.fields[field].name, name))
        field++;
    return field;
}

static bool add_referenced(struct parent *parent, const struct strings *names)
{
    const struct shape *shape = parent->relative->shape;

    for (size_t i = 0; shape && i < names->count; i++) {
        size_t column = definition_find(&shape->definition, names->items[i]);

        if (column == shape->definition.column_count)
            return false;

        struct field field = shape->decoded.fields[column];

        field.nullable = true;
        if (find_referenced(parent, field.name) == parent->referenced.field_count)
            schema_add_field(&parent->referenced, field);
    }
    return shape != NULL;
}

static void start_parent(const struct cascades *cascades, struct parent *parent)
{
    const struct relative *relative = parent->relative;
    bool is_known = relative->to_children.count > 0;

    parent->reason =
        xasprintf("a foreign-key cascade from %s.%s", relative->database, relative->name);
    for (size_t i = 0; i < relative->to_children.count; i++) {
        parent->is_triggered_by[relative->to_children.items[i]->trigger] = true;
        is_known = is_known && add_referenced(parent, relative->to_children.items[i]->referenced);
    }
    if (!is_known)
        return;
    parent->decoder = decoder_new(&relative->shape->definition, &relative->shape->decoded,
                                  cascades->session->plan->charsets);
    picked_rows_init(&parent->rows, &parent->referenced);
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
        const struct relative *relative = parents[i].relative = family->relatives[i];
        const struct parent *was = cascades_find(cascades, relative->database, relative->name);

        parents[i].was_updated = was && was->was_updated;
        start_parent(cascades, &parents[i]);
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

void cascades_take_table_map(struct parent *parent, const struct table_map *map)
{
    struct error ignored;

    parent->fits_map =
        parent->decoder && map && decoder_use_table_map(parent->decoder, map, &ignored);
}

static bool has_old_values(const struct parent *parent, const struct link *link,
                           const struct rows_event *event)
{
    const struct source_column *columns = parent->relative->shape->definition.columns;

    for (size_t i = 0; i < link->pairing.part_count; i++) {
        if (!bit_is_set(event->before_columns.data,
                        (size_t)(link->pairing.parts[i].columns[KIN_PARENT] - columns)))
            return false;
    }
    return true;
}

/* Lists the rows of an update that set the link off, and gives how many they are. */
static size_t list_changed(const struct parent *parent, const struct link *link, uint32_t *rows)
{
    size_t width = parent->referenced.field_count;
    uint8_t *is_changed = xcalloc(parent->rows.before.count, 1);
    size_t count = 0;

    for (size_t i = 0; i < link->referenced->count; i++) {
        size_t field = find_referenced(parent, link->referenced->items[i]);

        for (size_t row = 0; row < parent->rows.before.count; row++)
            is_changed[row] |= parent->rows.changed.data[row * width + field];
    }
    for (uint32_t row = 0; row < parent->rows.before.count; row++) {
        if (is_changed[row])
            rows[count++] = row;
    }
    free(is_changed);
    return count;
}

static void follow_update(const struct suspicion *suspicion, const struct parent *parent,
                          const struct link *link, const struct rows_event *event)
{
    uint32_t *numbers = xcalloc(parent->rows.before.count, sizeof *numbers);
    size_t count = list_changed(parent, link, numbers);
    struct picked_rows changed;

    picked_rows_init(&changed, &parent->referenced);
    batch_gather(&changed.before, &parent->rows.before, numbers, count);
    batch_gather(&changed.after, &parent->rows.after, numbers, count);
    if (count > 0 && link->pairing.part_count == 0)
        suspect_link(suspicion, link, true);
    else if (count > 0)
        suspect_values(suspicion, link,
                       has_old_values(parent, link, event) ? &changed.before : NULL,
                       &changed.after);
    picked_rows_free(&changed);
    free(numbers);
}

void cascades_take_rows(struct cascades *cascades, struct parent *parent, const struct step *step,
                        const struct rows_event *event)
{
    const struct links *links = &parent->relative->to_children;
    struct suspicion suspicion = {cascades->session, cascades->family, step, parent->reason};
    struct picked_rows *rows = &parent->rows;
    struct error ignored;

    if (event && (!event->foreign_key_checks || !parent->is_triggered_by[event->kind]))
        return;

    bool is_read =
        event && parent->fits_map && decoder_pick_columns(parent->decoder, event, rows, &ignored);

    parent->was_updated |= !event || event->kind == ROWS_UPDATE;
    if (is_read && event->kind == ROWS_UPDATE &&
        (rows->changed.len == 0 || !memchr(rows->changed.data, 1, rows->changed.len)))
        return;
    for (size_t i = 0; i < links->count; i++) {
        const struct link *link = links->items[i];

        if (event && link->trigger != event->kind)
            continue;
        if (is_read && event->kind == ROWS_UPDATE)
            follow_update(&suspicion, parent, link, event);
        else if (is_read && link->pairing.part_count > 0 && has_old_values(parent, link, event))
            suspect_values(&suspicion, link, &rows->before, NULL);
        else
            suspect_link(&suspicion, link, true);
    }
}

/* Whether the definition that its earlier events were read by already had this DDL in it. */
static bool note_ddl(struct cascades *cascades, const struct relative *relative,
                     const struct step *step)
{
    if (relative->is_synced) {
        const struct table *table = suspicion_table(cascades->session, relative);

        return table && !table_is_due(table, step);
    }
    return place_compare(step->end,
                         &outsiders_find(&cascades->outsiders, relative->database, relative->name)
                              ->read_at) <= 0;
}

void cascades_take_statement(struct cascades *cascades, const struct step *step,
                             const struct statement *statement)
{
    bool ignores_case = cascades->family->ignores_case;
    bool is_write = statement->kind == STATEMENT_WRITE;

    for (size_t i = 0; i < cascades->family->count; i++) {
        const struct parent *parent = &cascades->parents[i];
        const struct relative *relative = parent->relative;
        struct suspicion suspicion = {cascades->session, cascades->family, step, parent->reason};

        if (!statement_names(statement, relative->database, relative->name, ignores_case) ||
            !(is_write || note_ddl(cascades, relative, step)))
            continue;
        for (size_t j = 0; j < relative->to_children.count; j++)
            suspect_link(&suspicion, relative->to_children.items[j],
                         is_write || parent->was_updated);
    }
    for (size_t i = 0; !is_write && i < cascades->outsiders.count; i++) {
        struct outsider *outsider = &cascades->outsiders.items[i];

        if (statement_names(statement, outsider->database, outsider->name, ignores_case) &&
            place_compare(step->end, &outsider->read_at) > 0) {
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
