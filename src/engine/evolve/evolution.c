#include "engine/evolve/evolution.h"

#include "base/alloc.h"
#include "engine/evolve/widening.h"
#include "lake/reshape.h"
#include "mysql/definition_map.h"
#include "row/cast.h"

#define NONE ((size_t)-1)
#define LONGEST_DESCRIPTION 400

struct planning {
    const struct pipeline *pipeline;
    const struct table_definition *before;
    const struct schema *lake;
    const struct table_definition *after;
    const struct lineage *lineage;
    bool adds_left_out; /* A column that the lake never had counts as added. */
    size_t *field_of;   /* For each column after: its old field, or NONE. */
    size_t *column_of;  /* The reverse. */
    struct evolution *result;
};

static bool follows(const struct planning *planning, enum schema_change change)
{
    return pipeline_follows(planning->pipeline, change);
}

static const struct source_column *origin_of(const struct planning *planning, size_t column)
{
    size_t origin = planning->lineage[column].origin;

    return origin == ORIGIN_NONE ? NULL : &planning->before->columns[origin];
}

static bool survives(const struct planning *planning, size_t old_column)
{
    for (size_t i = 0; i < planning->after->column_count; i++) {
        if (planning->lineage[i].origin == old_column)
            return true;
    }
    return false;
}

static bool is_added(const struct planning *planning, size_t column)
{
    return planning->field_of[column] == NONE && follows(planning, CHANGES_ADD_COLUMN) &&
           (planning->adds_left_out || !origin_of(planning, column));
}

static void match(struct planning *planning, size_t column, const char *field_name)
{
    size_t field = schema_find(planning->lake, field_name);

    if (field < planning->lake->field_count && planning->column_of[field] == NONE) {
        planning->field_of[column] = field;
        planning->column_of[field] = column;
    }
}

/* A column that gets no field of its own feeds any that has its name, as in Flink CDC. */
static void match_columns(struct planning *planning)
{
    const struct table_definition *after = planning->after;

    for (size_t i = 0; i < after->column_count; i++) {
        const struct source_column *origin = origin_of(planning, i);

        if (origin && (follows(planning, CHANGES_RENAME_COLUMN) ||
                       strcmp(origin->name, after->columns[i].name) == 0))
            match(planning, i, origin->name);
    }
    for (size_t i = 0; i < after->column_count; i++) {
        if (planning->field_of[i] == NONE && !is_added(planning, i))
            match(planning, i, after->columns[i].name);
    }
}

static void add_field(struct evolution *result, struct field field, struct fill fill)
{
    size_t count = result->lake.field_count;

    *ARRAY_PUSH(result->fills, count) = fill;
    schema_add_field(&result->lake, field);
}

static bool is_same_type(const struct source_column *a, const struct source_column *b)
{
    return strcmp(a->type, b->type) == 0 && !a->charset == !b->charset;
}

static void choose_type(const struct planning *planning, size_t column, const struct field *usual,
                        struct field *field)
{
    const struct source_column *now = &planning->after->columns[column];
    const struct source_column *origin = origin_of(planning, column);
    bool narrows = planning->pipeline->schema_behavior == BEHAVIOR_EVOLVE && origin &&
                   !is_same_type(origin, now);
    struct field old = *field;

    if (!follows(planning, CHANGES_COLUMN_TYPE) || (!narrows && source_column_fits(now, field)))
        return;

    bool holds_both = field_widen(field, usual);

    if (narrows) {
        holds_both &= field_same_type(field, usual);
        field->type = usual->type;
        field->detail = usual->detail;
    }
    planning->result->is_destructive |= !holds_both && !field_same_type(field, &old);
}

/* Whether the field holds the column's values as they are, and not as those of a wider type. */
static bool is_plain(const struct table_definition *table, size_t column, const struct field *field)
{
    struct field plain = definition_usual_field(table, column, &(struct source_config){0});

    return type_equal(plain.type, field->type) &&
           (!field_is_timestamp(field) ||
            field_time_precision(&plain) == field_time_precision(field));
}

/* Lineage speaks of the columns' usual types. Numbers and times are the same in any type that holds
 * them, but their text is not, and a boolean has forgotten which number it was. */
static bool casts_as_source(const struct planning *planning, size_t column, const struct field *old,
                            const struct field *field)
{
    const struct source_column *now = &planning->after->columns[column];
    const struct source_column *origin = origin_of(planning, column);
    bool is_text = type_width(field->type) == 0;

    if (type_equal(old->type, field->type) &&
        (is_same_type(origin, now) ||
         (origin->parsed.kind == COLUMN_INTEGER && now->parsed.kind == COLUMN_INTEGER)))
        return true;
    if (!cast_exists(old->type, field->type))
        return false;
    if (!is_text && old->type.id != TYPE_BOOLEAN && old->type.id != TYPE_STRING)
        return true;
    return is_plain(planning->before, planning->lineage[column].origin, old) &&
           is_plain(planning->after, column, field);
}

static struct fill choose_fill(const struct planning *planning, size_t column,
                               const struct field *field)
{
    const struct lineage *lineage = &planning->lineage[column];
    const struct source_column *now = &planning->after->columns[column];
    const struct source_column *origin = origin_of(planning, column);
    size_t from = origin ? schema_find(planning->lake, origin->name) : planning->lake->field_count;
    /* Lineage takes a zero date for NULL. */
    bool is_usual = !column_type_is_date(&now->parsed) || field->type.id != TYPE_STRING;
    struct fill fill = {.kind = FILL_NULL};

    if (lineage->values == VALUES_KEPT && from < planning->lake->field_count &&
        casts_as_source(planning, column, &planning->lake->fields[from], field)) {
        fill = (struct fill){.kind = FILL_FIELD, .field = from};
    } else if (lineage->values == VALUES_CONSTANT && is_usual) {
        fill.kind = FILL_CONSTANT;
        buf_append(&fill.constant, lineage->constant.data, lineage->constant.len);
    } else if (lineage->values != VALUES_NULL || !is_usual) {
        planning->result->unknown_column = now->name;
    }
    return fill;
}

/* A required field that someone made for a date stays so, though zero dates would be NULL. */
static bool may_become_null(const struct planning *planning, size_t column,
                            const struct field *usual)
{
    const struct source_column *now = &planning->after->columns[column];
    const struct source_column *origin = origin_of(planning, column);

    return now->nullable ||
           (usual->nullable &&
            (!origin || !is_same_type(origin, now) ||
             definition_is_key(planning->before, planning->lineage[column].origin)));
}

/* Nothing but a key is ever made required, since that would rewrite the table for no gain. */
static void place_column(struct planning *planning, size_t column)
{
    struct evolution *result = planning->result;
    struct field usual =
        definition_usual_field(planning->after, column, &planning->pipeline->source);
    size_t old = planning->field_of[column];
    struct field field = old == NONE ? usual : planning->lake->fields[old];

    if (old == NONE)
        field.id = FIELD_ID_NEW;
    else
        choose_type(planning, column, &usual, &field);
    field.name = usual.name;
    field.nullable = !definition_is_key(planning->after, column) &&
                     (old == NONE || field.nullable || may_become_null(planning, column, &usual));

    struct fill fill = choose_fill(planning, column, &field);

    result->changes_values |=
        old == NONE ? fill.kind != FILL_NULL : fill.kind != FILL_FIELD || fill.field != old;
    add_field(result, field, fill);
}

static bool is_name_taken(const struct planning *planning, const char *name)
{
    return definition_find(planning->after, name) < planning->after->column_count;
}

static bool is_field_name(const struct schema *lake, const char *name)
{
    return definition_find_field(lake, name) < lake->field_count;
}

/* Many readers ignore letter case, as the source does. */
static char *name_for_kept(const struct planning *planning, const char *name)
{
    char *chosen = xstrdup(name);

    for (unsigned n = 1;
         is_name_taken(planning, chosen) || (n > 1 && is_field_name(planning->lake, chosen)); n++) {
        free(chosen);
        chosen = xasprintf("%s__dropped_%u", name, n);
    }
    return chosen;
}

/* Places a field that no column feeds, unless it is to go. */
static void place_kept(struct planning *planning, size_t old)
{
    struct field field = planning->lake->fields[old];
    size_t column = definition_find(planning->before, field.name);
    bool is_dropped_now = column < planning->before->column_count && !survives(planning, column);

    planning->result->is_destructive |= is_dropped_now;
    if (is_dropped_now && planning->pipeline->schema_behavior == BEHAVIOR_EVOLVE &&
        follows(planning, CHANGES_DROP_COLUMN))
        return;
    field.name = name_for_kept(planning, field.name);
    field.nullable = true;
    add_field(planning->result, field, (struct fill){.kind = FILL_FIELD, .field = old});
    free(field.name);
}

static void place_kept_from(struct planning *planning, size_t old)
{
    for (; old < planning->lake->field_count && planning->column_of[old] == NONE; old++)
        place_kept(planning, old);
}

/* In the source's order, with each kept field behind the one that it was behind. */
static void place_fields(struct planning *planning)
{
    bool keeps_order = planning->pipeline->schema_behavior == BEHAVIOR_IGNORE;
    size_t count = keeps_order ? planning->lake->field_count : planning->after->column_count;

    place_kept_from(planning, 0);
    for (size_t i = 0; i < count; i++) {
        size_t column = keeps_order ? planning->column_of[i] : i;

        if (column == NONE || (planning->field_of[column] == NONE && !is_added(planning, column)))
            continue;
        place_column(planning, column);
        if (planning->field_of[column] != NONE)
            place_kept_from(planning, planning->field_of[column] + 1);
    }
}

static bool changes_fields(const struct schema *old, const struct schema *lake)
{
    for (size_t i = 0; i < lake->field_count; i++) {
        const struct field *field = &lake->fields[i];
        size_t was = schema_find(old, field->name);

        if (was == old->field_count || old->fields[was].id != field->id ||
            !field_same_type(&old->fields[was], field) ||
            (field->nullable && !old->fields[was].nullable))
            return true;
    }
    return old->field_count != lake->field_count;
}

static void say(struct buf *out, const char *verb, const char *name, const char *link,
                const char *rest)
{
    if (out->len < LONGEST_DESCRIPTION)
        buf_printf(out, "%s%s %s%s%.60s", out->len > 0 ? ", " : "", verb, name, link, rest);
    else if (out->data[out->len - 1] != '.')
        buf_append_text(out, ", ...");
}

static bool has_same_key(const struct planning *planning)
{
    const struct source_index *was = &planning->before->key, *now = &planning->after->key;

    for (size_t i = 0; i < MIN(was->part_count, now->part_count); i++) {
        if (planning->lineage[now->parts[i].column].origin != was->parts[i].column)
            return false;
    }
    return was->part_count == now->part_count;
}

static void describe(const struct planning *planning)
{
    struct buf *out = &planning->result->description;
    size_t last_origin = 0;
    bool is_reordered = false;

    for (size_t i = 0; i < planning->before->column_count; i++) {
        if (!survives(planning, i))
            say(out, "dropped", planning->before->columns[i].name, "", "");
    }
    for (size_t i = 0; i < planning->after->column_count; i++) {
        const struct source_column *now = &planning->after->columns[i],
                                   *origin = origin_of(planning, i);

        if (!origin) {
            say(out, "added", now->name, " ", now->type);
            continue;
        }
        if (strcmp(origin->name, now->name) != 0)
            say(out, "renamed", origin->name, " to ", now->name);
        if (!is_same_type(origin, now))
            say(out, "changed", now->name, " to ", now->type);
        else if (!definition_same_charset(origin->charset, now->charset))
            say(out, "converted", now->name, " to ", now->charset);
        if (origin->nullable != now->nullable)
            say(out, "made", now->name, " ", now->nullable ? "NULL" : "NOT NULL");
        is_reordered |= planning->lineage[i].origin < last_origin;
        last_origin = planning->lineage[i].origin;
    }
    if (is_reordered)
        say(out, "reordered", "columns", "", "");
    if (!has_same_key(planning))
        say(out, "changed", "the key", "", "");
}

static size_t *list_of_none(size_t count)
{
    return memset(xcalloc(count, sizeof(size_t)), 0xff, count * sizeof(size_t));
}

static void plan(struct planning *planning)
{
    *planning->result = (struct evolution){0};
    planning->field_of = list_of_none(planning->after->column_count);
    planning->column_of = list_of_none(planning->lake->field_count);
    match_columns(planning);
    place_fields(planning);
    planning->result->changes_fields = changes_fields(planning->lake, &planning->result->lake);
    describe(planning);
    free(planning->field_of);
    free(planning->column_of);
}

void evolution_plan(const struct pipeline *pipeline, const struct table_definition *before,
                    const struct schema *lake, const struct table_definition *after,
                    const struct alteration *alteration, struct evolution *evolution)
{
    plan(&(struct planning){.pipeline = pipeline,
                            .before = before,
                            .lake = lake,
                            .after = after,
                            .lineage = alteration->columns,
                            .result = evolution});
}

void evolution_plan_by_name(const struct pipeline *pipeline, const struct table_definition *before,
                            const struct schema *lake, const struct table_definition *after,
                            struct evolution *evolution)
{
    struct lineage *lineage = xcalloc(after->column_count, sizeof *lineage);

    for (size_t i = 0; i < after->column_count; i++) {
        size_t origin = before == after ? i : definition_find(before, after->columns[i].name);

        lineage[i] =
            (struct lineage){.origin = origin < before->column_count ? origin : ORIGIN_NONE,
                             .values = VALUES_UNKNOWN};
    }
    plan(&(struct planning){.pipeline = pipeline,
                            .before = before,
                            .lake = lake,
                            .after = after,
                            .lineage = lineage,
                            .adds_left_out = true,
                            .result = evolution});
    free(lineage);
}

bool evolution_keeps_rows(const struct table_definition *before,
                          const struct table_definition *after, const struct alteration *alteration)
{
    for (size_t i = 0; i < alteration->column_count; i++) {
        if (alteration->columns[i].origin != i || alteration->columns[i].values != VALUES_KEPT)
            return false;
    }
    return !alteration->rows_changed_by && definition_same_columns(before, after);
}

void evolution_free(struct evolution *evolution)
{
    fills_free(evolution->fills, evolution->lake.field_count);
    schema_free(&evolution->lake);
    buf_free(&evolution->description);
}
