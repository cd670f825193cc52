#include "engine/mender/parent.h"

#include "base/alloc.h"
#include "engine/mender/suspicion.h"
#include "mysql/cells.h"

static bool add_referenced(struct parent *parent, const struct strings *names)
{
    const struct shape *shape = parent->relative->shape;

    for (size_t i = 0; shape && i < names->count; i++) {
        size_t column = definition_find(&shape->definition, names->items[i]);

        if (column == shape->definition.column_count)
            return false;

        struct field field = shape->decoded.fields[column];

        field.nullable = true;
        if (definition_find_field(&parent->referenced, field.name) ==
            parent->referenced.field_count)
            schema_add_field(&parent->referenced, field);
    }
    return shape != NULL;
}

void parent_init(struct parent *parent, struct session *session, const struct family *family,
                 const struct relative *relative)
{
    bool is_known = relative->to_children.count > 0;

    *parent = (struct parent){.session = session, .family = family, .relative = relative};
    parent->reason =
        xasprintf("a foreign-key cascade from %s.%s", relative->database, relative->name);
    for (size_t i = 0; i < relative->to_children.count; i++) {
        parent->is_triggered_by[relative->to_children.items[i]->trigger] = true;
        is_known = is_known && add_referenced(parent, relative->to_children.items[i]->referenced);
    }
    if (!is_known)
        return;
    parent->decoder = decoder_new(&relative->shape->definition, &relative->shape->decoded,
                                  session->plan->charsets);
    picked_rows_init(&parent->rows, &parent->referenced);
}

void parent_free(struct parent *parent)
{
    decoder_free(parent->decoder);
    picked_rows_free(&parent->rows);
    schema_free(&parent->referenced);
    free(parent->reason);
}

void parent_take_table_map(struct parent *parent, const struct table_map *map)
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
        size_t field = definition_find_field(&parent->referenced, link->referenced->items[i]);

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

void parent_take_rows(struct parent *parent, const struct step *step,
                      const struct rows_event *event)
{
    const struct links *links = &parent->relative->to_children;
    struct suspicion suspicion = {parent->session, parent->family, step, parent->reason};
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

void parent_suspect_children(const struct parent *parent, const struct step *step,
                             bool may_move_keys)
{
    const struct links *links = &parent->relative->to_children;
    struct suspicion suspicion = {parent->session, parent->family, step, parent->reason};

    for (size_t i = 0; i < links->count; i++)
        suspect_link(&suspicion, links->items[i], may_move_keys);
}
