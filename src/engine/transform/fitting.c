#include "engine/transform/fitting.h"

#include "base/alloc.h"
#include "engine/evolve/widening.h"
#include "engine/transform/needs.h"
#include "lake/reshape.h"
#include "row/cast.h"

/* Rows that were deleted long ago may have no value for a field. */
static void add_projected(struct recipe *recipe, struct field field, size_t from)
{
    field.nullable =
        !strings_have(&recipe->key, field.name) && (field.nullable || recipe->rule->is_soft_delete);
    stage_add(&recipe->stages[STAGE_LAKE], field, (struct term){.kind = TERM_COPY, .from = from});
}

static void add_key(struct recipe *recipe)
{
    struct schema *lake = &recipe->stages[STAGE_LAKE].schema;

    for (size_t i = 0; i < recipe->key.count; i++)
        schema_add_key(lake, schema_find(lake, recipe->key.items[i]));
}

void fit_over_table(struct recipe *recipe, const struct schema *table)
{
    const struct schema *projected = recipe_schema(recipe, STAGE_PROJECTED);

    for (size_t i = 0; i < projected->field_count; i++) {
        struct field field = projected->fields[i];
        size_t old = table ? schema_find(table, field.name) : 0;

        field.id = !table                     ? (int32_t)i + 1
                   : old < table->field_count ? table->fields[old].id
                                              : FIELD_ID_NEW;
        add_projected(recipe, field, i);
    }
    add_key(recipe);
}

bool fit_to_table(struct recipe *recipe, const struct schema *table, struct error *err)
{
    const struct schema *projected = recipe_schema(recipe, STAGE_PROJECTED);

    if (!table) {
        fit_over_table(recipe, NULL);
        return true;
    }
    for (size_t i = 0; i < projected->field_count; i++) {
        const struct field *field = &projected->fields[i];
        size_t found = schema_find(table, field->name);

        if (found == table->field_count || !cast_exists(field->type, table->fields[found].type))
            return error_set(err, ERROR_TABLE,
                             "its lake table has no column that can hold %s; undo the change to "
                             "that table, or move it away to load it afresh",
                             field->name);
    }
    for (size_t i = 0; i < table->field_count; i++) {
        size_t from = schema_find(projected, table->fields[i].name);

        stage_add(&recipe->stages[STAGE_LAKE], table->fields[i],
                  (struct term){.kind = from < projected->field_count ? TERM_COPY : TERM_NULL,
                                .from = from});
    }
    add_key(recipe);
    return true;
}

static const struct field *origin_of(const struct recipe *recipe, size_t field)
{
    size_t origin = recipe_origin(recipe, STAGE_PROJECTED, field);

    return origin == NO_FIELD ? NULL : &recipe_schema(recipe, STAGE_SOURCE)->fields[origin];
}

/* Whether both come from one source field, and are named alike or else after that field. */
static bool is_heir(const struct recipe *recipe, size_t field, const struct recipe *old, size_t was)
{
    const struct field *origin = origin_of(recipe, field), *old_origin = origin_of(old, was);
    const char *name = recipe_schema(recipe, STAGE_PROJECTED)->fields[field].name;
    const char *old_name = recipe_schema(old, STAGE_PROJECTED)->fields[was].name;

    return origin && old_origin && origin->id == old_origin->id &&
           (strcmp(name, old_name) == 0 ||
            (strcmp(name, origin->name) == 0 && strcmp(old_name, old_origin->name) == 0));
}

/* For each projected field, the old one that it continues, or NO_FIELD. The caller frees it. */
static size_t *find_forebears(const struct recipe *recipe, const struct recipe *old)
{
    const struct schema *now = recipe_schema(recipe, STAGE_PROJECTED);
    const struct schema *before = recipe_schema(old, STAGE_PROJECTED);
    size_t *forebears = xcalloc(now->field_count, sizeof *forebears);
    bool *is_taken = xcalloc(before->field_count, sizeof *is_taken);

    for (size_t i = 0; i < now->field_count; i++) {
        size_t was = 0;

        while (was < before->field_count && (is_taken[was] || !is_heir(recipe, i, old, was)))
            was++;
        forebears[i] = was < before->field_count ? was : NO_FIELD;
        if (forebears[i] != NO_FIELD)
            is_taken[was] = true;
    }
    for (size_t i = 0; i < now->field_count; i++) {
        size_t was = schema_find(before, now->fields[i].name);

        if (forebears[i] == NO_FIELD && was < before->field_count && !is_taken[was])
            forebears[i] = was;
    }
    free(is_taken);
    return forebears;
}

void fit_after(struct recipe *recipe, const struct recipe *old)
{
    const struct schema *projected = recipe_schema(recipe, STAGE_PROJECTED);
    const struct stage *old_lake = &old->stages[STAGE_LAKE];
    size_t *forebears = find_forebears(recipe, old);

    for (size_t i = 0; i < projected->field_count; i++) {
        struct field field = projected->fields[i];

        field.id = FIELD_ID_NEW;
        if (forebears[i] != NO_FIELD) {
            const struct field *was = &recipe_schema(old, STAGE_PROJECTED)->fields[forebears[i]];
            struct field stored =
                old_lake->schema.fields[schema_find(&old_lake->schema, was->name)];

            if (field_same_type(&field, was)) {
                field.type = stored.type;
                field.detail = stored.detail;
            }
            field.id = stored.id;
            field.nullable |= stored.nullable;
        }
        add_projected(recipe, field, i);
    }
    for (size_t i = 0; i < old_lake->schema.field_count; i++) {
        const struct field *field = &old_lake->schema.fields[i];

        if (old_lake->terms[i].kind == TERM_NULL &&
            schema_find(projected, field->name) == projected->field_count)
            stage_add(&recipe->stages[STAGE_LAKE], *field, old_lake->terms[i]);
    }
    add_key(recipe);
    free(forebears);
}

/* No expression's result depends on how long a text may be. Frees both. */
static bool reads_the_same(struct needs *now, struct needs *before)
{
    struct schema inputs = {0}, old_inputs = {0};

    needs_list_sources(now, &inputs);
    needs_list_sources(before, &old_inputs);

    bool is_same = inputs.field_count == old_inputs.field_count;

    for (size_t i = 0; is_same && i < inputs.field_count; i++) {
        struct field input = inputs.fields[i];
        size_t was = schema_find(&old_inputs, input.name);

        is_same = was < old_inputs.field_count && old_inputs.fields[was].id == input.id;
        if (is_same) {
            input.detail.length = old_inputs.fields[was].detail.length;
            is_same = field_same_type(&input, &old_inputs.fields[was]);
        }
    }
    schema_free(&inputs);
    schema_free(&old_inputs);
    needs_free(now);
    needs_free(before);
    return is_same;
}

static bool keeps_values(const struct recipe *recipe, size_t field, const struct recipe *old)
{
    const struct schema *old_source = recipe_schema(old, STAGE_SOURCE);
    const struct schema *old_lake = recipe_schema(old, STAGE_LAKE);
    size_t was = schema_find_id(old_lake, recipe_schema(recipe, STAGE_LAKE)->fields[field].id);
    struct needs now, before;

    if (recipe_holds_whole(recipe, field)) {
        int32_t id = origin_of(recipe, recipe->stages[STAGE_LAKE].terms[field].from)->id;

        if (was == old_lake->field_count)
            return schema_find_id(old_source, id) == old_source->field_count;
        if (recipe_holds_whole(old, was))
            return old_source->fields[recipe_origin(old, STAGE_LAKE, was)].id == id;
    }
    if (was == old_lake->field_count)
        return false;
    needs_init(&now, recipe);
    needs_init(&before, old);
    needs_add(&now, STAGE_LAKE, field);
    needs_add(&before, STAGE_LAKE, was);
    return reads_the_same(&now, &before);
}

bool fit_keeps_rows(const struct recipe *recipe, const struct recipe *old)
{
    struct needs now, before;

    for (size_t i = 0; i < recipe_schema(recipe, STAGE_LAKE)->field_count; i++) {
        if (!keeps_values(recipe, i, old))
            return false;
    }
    needs_init(&now, recipe);
    needs_init(&before, old);
    needs_add_filter(&now);
    needs_add_filter(&before);
    return reads_the_same(&now, &before);
}
