/* Whether InnoDB could make a change without touching the rows. In doubt, it could not. */
#include "mysql/ddl/edit.h"

static bool is_indexed(const struct table_definition *table, size_t column)
{
    for (size_t i = 0; i < table->index_count; i++) {
        if (source_index_has(&table->indexes[i], column))
            return true;
    }
    return false;
}

/* Whether rows may have a layout that differs from the definition's. */
static bool can_reshape(const struct table_definition *table)
{
    for (size_t i = 0; i < table->index_count; i++) {
        if (table->indexes[i].kind == INDEX_FULLTEXT)
            return false;
    }
    for (size_t i = 0; i < table->column_count; i++) {
        if (table->columns[i].generation != GENERATED_NEVER)
            return false;
    }
    return !table->is_compressed && table->hidden_count == 0;
}

static bool is_instant_change(const struct edit *edit, size_t at)
{
    const struct source_column *old = &edit->before->columns[edit->sources[at].origin];
    const struct source_column *now = &edit->after->columns[at];

    if (strcmp(old->name, now->name) != 0 &&
        (!dialect_since(edit->dialect, 80028, 100400) || is_indexed(edit->after, at)))
        return false;
    if (!provenance_is_redefined(&edit->sources[at]))
        return true;
    if (old->nullable != now->nullable || old->auto_increment != now->auto_increment ||
        old->generation != GENERATED_NEVER || now->generation != GENERATED_NEVER ||
        old->parsed.kind != now->parsed.kind || !source_column_same_collation(old, now) ||
        is_indexed(edit->after, at))
        return false;
    if (column_type_has_labels(&now->parsed))
        return column_extends_labels(old, now) &&
               column_type_label_bytes(&old->parsed, old->labels.count) ==
                   column_type_label_bytes(&now->parsed, now->labels.count);
    if (now->parsed.kind == COLUMN_VARCHAR && dialect_since(edit->dialect, NEVER, 100400)) {
        unsigned width = column_character_bytes(edit->dialect, now);

        return now->parsed.length >= old->parsed.length &&
               old->parsed.is_compressed == now->parsed.is_compressed &&
               (old->parsed.length * width > UINT8_MAX || now->parsed.length * width <= UINT8_MAX);
    }
    return strcmp(old->type, now->type) == 0;
}

static bool is_instant_addition(const struct column_spec *spec)
{
    return !spec->auto_increment && spec->generation == GENERATED_NEVER &&
           spec->type.kind != COLUMN_GEOMETRY && spec->initial.kind != LITERAL_UNKNOWN &&
           !spec->initial.is_expression;
}

static bool are_drops_instant(const struct edit *edit)
{
    for (size_t i = 0; i < edit->detail->drop_count; i++) {
        const struct drop_spec *drop = &edit->detail->drops[i];

        if (drop->kind != DROP_COLUMN ||
            is_indexed(edit->before, definition_find(edit->before, drop->name)))
            return false;
    }
    return true;
}

bool edit_could_be_instant(const struct edit *edit)
{
    const struct ddl_detail *detail = edit->detail;
    bool adds = false, shifts = false, reorders = false;
    size_t kept = 0, last_origin = 0;

    if (!dialect_since(edit->dialect, 80012, 100307) || !edit_has_engine(edit, "innodb") ||
        detail->does_more || detail->index_count > 0 || detail->old_index_names.count > 0 ||
        !are_drops_instant(edit))
        return false;
    for (size_t i = 0; i < edit->after->column_count; i++) {
        const struct provenance *source = &edit->sources[i];

        if (source->origin == ORIGIN_NONE ? !is_instant_addition(source->spec)
                                          : !is_instant_change(edit, i))
            return false;
        adds |= source->origin == ORIGIN_NONE;
        if (source->origin == ORIGIN_NONE)
            continue;
        shifts |= source->origin != i;
        reorders |= source->origin < last_origin;
        last_origin = source->origin;
        kept++;
    }
    shifts |= kept < edit->before->column_count;
    if ((reorders && !dialect_is_mariadb(edit->dialect)) ||
        (shifts && !dialect_since(edit->dialect, 80029, 100400)))
        return false;
    return !(adds || shifts) || can_reshape(edit->before);
}
