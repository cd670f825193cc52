#include "engine/transform/needs.h"

#include "base/alloc.h"
#include "expr/expr.h"

void needs_init(struct needs *needs, const struct recipe *recipe)
{
    *needs = (struct needs){.recipe = recipe};
    for (enum stage_name stage = STAGE_SOURCE; stage < STAGE_COUNT; stage++)
        needs->fields[stage] = xcalloc(recipe_schema(recipe, stage)->field_count + 1, sizeof(bool));
}

void needs_free(struct needs *needs)
{
    for (size_t i = 0; i < STAGE_COUNT; i++)
        free(needs->fields[i]);
}

static void add_inputs(struct needs *needs, enum stage_name stage, const struct expr *expr)
{
    const struct schema *columns = recipe_schema(needs->recipe, stage);
    struct strings names = {0};

    expr_add_columns(expr, &names);
    for (size_t i = 0; i < names.count; i++) {
        size_t field = schema_find(columns, names.items[i]);
        size_t metadata = schema_find(&needs->recipe->metadata, names.items[i]);

        if (field < columns->field_count) {
            needs_add(needs, stage, field);
        } else {
            needs->reads_time |= metadata == METADATA_TIME;
            needs->reads_event |= metadata == METADATA_EVENT;
        }
    }
    if (!needs->volatile_function)
        needs->volatile_function = expr_volatile_function(expr);
    strings_free(&names);
}

void needs_add(struct needs *needs, enum stage_name stage, size_t field)
{
    if (needs->fields[stage][field])
        return;
    needs->fields[stage][field] = true;
    if (stage == STAGE_SOURCE)
        return;

    const struct term *term = &needs->recipe->stages[stage].terms[field];

    if (term->kind == TERM_COMPUTE)
        add_inputs(needs, stage - 1, term->expr);
    else if (term->kind != TERM_NULL)
        needs_add(needs, stage - 1, term->from);
}

void needs_add_fields(struct needs *needs, const struct schema *fields)
{
    const struct schema *lake = recipe_schema(needs->recipe, STAGE_LAKE);

    for (size_t i = 0; i < fields->field_count; i++)
        needs_add(needs, STAGE_LAKE, schema_find_id(lake, fields->fields[i].id));
}

void needs_add_filter(struct needs *needs)
{
    if (needs->recipe->filter)
        add_inputs(needs, STAGE_EXTENDED, needs->recipe->filter);
}

const char *needs_beyond_row(const struct needs *needs)
{
    const struct field *metadata = needs->recipe->metadata.fields;

    if (needs_metadata(needs))
        return metadata[needs->reads_time ? METADATA_TIME : METADATA_EVENT].name;
    return needs->volatile_function;
}

void needs_list_sources(const struct needs *needs, struct schema *fields)
{
    const struct schema *source = recipe_schema(needs->recipe, STAGE_SOURCE);

    for (size_t i = 0; i < source->field_count; i++) {
        if (needs->fields[STAGE_SOURCE][i] &&
            schema_find_id(fields, source->fields[i].id) == fields->field_count)
            schema_add_field(fields, source->fields[i]);
    }
}
