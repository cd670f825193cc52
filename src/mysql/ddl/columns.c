/* The list of columns after a statement. */
#include "base/alloc.h"
#include "mysql/ddl/edit.h"

bool edit_drops(const struct edit *edit, enum drop_kind kind, const char *name)
{
    for (size_t i = 0; i < edit->detail->drop_count; i++) {
        const struct drop_spec *drop = &edit->detail->drops[i];

        if (drop->kind == kind && definition_same_name(drop->name, name))
            return true;
    }
    return false;
}

/* The server goes by name, so a key stays on a column that is dropped and added at once. */
size_t edit_follow_column(const struct edit *edit, size_t old_column)
{
    const struct table_definition *after = edit->after;
    size_t i = 0;

    while (i < after->column_count && edit->sources[i].origin != old_column &&
           !(edit->sources[i].origin == ORIGIN_NONE &&
             definition_same_name(after->columns[i].name, edit->before->columns[old_column].name)))
        i++;
    return i;
}

static bool had_column(const struct edit *edit, const char *name)
{
    return definition_find(edit->before, name) < edit->before->column_count;
}

static bool check_drops(struct edit *edit)
{
    for (size_t i = 0; i < edit->detail->drop_count; i++) {
        const struct drop_spec *drop = &edit->detail->drops[i];

        if (drop->kind == DROP_COLUMN && !drop->is_conditional && !had_column(edit, drop->name))
            return edit_fail(edit, "the dropped column %s is not known", drop->name);
    }
    return true;
}

static const struct column_spec *find_change(const struct ddl_detail *detail, const char *name)
{
    for (size_t i = 0; i < detail->column_count; i++) {
        const struct column_spec *spec = &detail->columns[i];

        if (spec->old_name && definition_same_name(spec->old_name, name))
            return spec;
    }
    return NULL;
}

static const char *name_of(const struct edit *edit, const struct provenance *source)
{
    return source->spec ? source->spec->name : edit->before->columns[source->origin].name;
}

static size_t find_named(const struct edit *edit, size_t count, const char *name)
{
    size_t i = 0;

    while (i < count && !definition_same_name(name_of(edit, &edit->sources[i]), name))
        i++;
    return i;
}

/* Moves the column at `from` to where FIRST or AFTER says. */
static bool place(struct edit *edit, size_t count, size_t from)
{
    struct provenance *sources = edit->sources, moved = sources[from];
    size_t to = 0;

    if (!moved.spec->is_first && !moved.spec->after)
        return true;
    memmove(sources + from, sources + from + 1, (count - from - 1) * sizeof *sources);
    if (moved.spec->after)
        to = find_named(edit, count - 1, moved.spec->after) + 1;
    if (to == count)
        return edit_fail(edit, "the column %s is not known", moved.spec->after);
    memmove(sources + to + 1, sources + to, (count - to - 1) * sizeof *sources);
    sources[to] = moved;
    return true;
}

static bool arrange_one(struct edit *edit, const struct column_spec *spec, size_t *count)
{
    size_t at = 0;

    if (!spec->old_name) {
        if (spec->is_conditional &&
            (had_column(edit, spec->name) || find_named(edit, *count, spec->name) < *count))
            return true;
        edit->sources[(*count)++] = (struct provenance){ORIGIN_NONE, spec};
        return place(edit, *count, *count - 1);
    }
    while (at < *count && edit->sources[at].spec != spec)
        at++;
    if (at < *count)
        return place(edit, *count, at);
    return (spec->is_conditional && !had_column(edit, spec->old_name)) ||
           edit_fail(edit, "the changed column %s is not known", spec->old_name);
}

static bool arrange(struct edit *edit, size_t *count)
{
    const struct ddl_detail *detail = edit->detail;

    edit->sources =
        xcalloc(edit->before->column_count + detail->column_count + 1, sizeof *edit->sources);
    for (size_t i = 0; i < edit->before->column_count; i++) {
        const char *name = edit->before->columns[i].name;

        if (!edit_drops(edit, DROP_COLUMN, name))
            edit->sources[(*count)++] = (struct provenance){i, find_change(detail, name)};
    }
    for (size_t i = 0; i < detail->column_count; i++) {
        if (!arrange_one(edit, &detail->columns[i], count))
            return false;
    }
    return (*count > 0 && *count <= MAX_COLUMNS) ||
           edit_fail(edit, "the table would have %zu columns", *count);
}

/* MariaDB renames a column in the expressions that use it. */
static void rename_operands(const struct edit *edit, struct strings *expression)
{
    for (size_t i = 0; i < expression->count; i++) {
        bool is_call = i + 1 < expression->count && strcmp(expression->items[i + 1], "(") == 0;
        const struct column_spec *spec = find_change(edit->detail, expression->items[i]);

        if (spec && !is_call) {
            free(expression->items[i]);
            expression->items[i] = clause_lower(xstrdup(spec->name));
        }
    }
}

static bool carry_over(struct edit *edit, const struct provenance *source,
                       struct source_column *column)
{
    source_column_copy(column, &edit->before->columns[source->origin]);
    if (source->spec) {
        free(column->name);
        column->name = xstrdup(source->spec->name);
    }
    rename_operands(edit, &column->expression);
    return !edit->conversion || !column->charset || column_convert(edit, column);
}

bool edit_columns(struct edit *edit)
{
    struct table_definition *after = edit->after;
    size_t count = 0;

    if (!check_drops(edit) || !arrange(edit, &count))
        return false;
    for (size_t i = 0; i < count; i++) {
        const struct provenance *source = &edit->sources[i];
        struct source_column *column = ARRAY_PUSH(after->columns, after->column_count);

        if (provenance_is_redefined(source) ? !column_define(edit, source->spec, column)
                                            : !carry_over(edit, source, column))
            return false;
        if (find_named(edit, i, column->name) < i)
            return edit_fail(edit, "the table would have the column %s twice", column->name);
    }
    return true;
}
