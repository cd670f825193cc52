#include "engine/verify/lens.h"

#include "base/alloc.h"
#include "engine/transform/needs.h"
#include "engine/transform/transformer.h"

/* With NO_FIELD, for the filter. */
static const char *find_unsteady(const struct recipe *recipe, size_t field)
{
    struct needs needs;

    needs_init(&needs, recipe);
    if (field == NO_FIELD)
        needs_add_filter(&needs);
    else
        needs_add(&needs, STAGE_LAKE, field);

    const char *name = needs_beyond_row(&needs);

    needs_free(&needs);
    return name;
}

static void choose_fields(struct trial *trial)
{
    struct round *round = &trial->round;
    const struct recipe *recipe = round->recipe;
    const struct stage *lake = &recipe->stages[STAGE_LAKE];

    strings_free(&trial->result->columns_kept);
    for (size_t i = 0; i < lake->schema.field_count; i++) {
        size_t origin = recipe_origin(recipe, STAGE_LAKE, i);

        if (lake->terms[i].kind == TERM_NULL ||
            (origin != NO_FIELD && shape_keeps_field(round->shape, origin)))
            strings_add(&trial->result->columns_kept, lake->schema.fields[i].name);
        else if (!find_unsteady(recipe, i))
            schema_add_field(&round->compared, lake->schema.fields[i]);
    }
    for (size_t i = 0; i < recipe->key.count; i++)
        schema_add_key(&round->compared, schema_find(&round->compared, recipe->key.items[i]));
}

bool lens_focus(struct trial *trial, struct sink **sink, struct error *err)
{
    struct round *round = &trial->round;

    if (transformer_is_outdated(*sink))
        return error_set(err, ERROR_TABLE,
                         "its transform has changed since the lake's last commit" CATCH_UP_REMEDY);
    if (!transformer_reveal(*sink, &round->recipe, sink, err))
        return false;

    const char *unsteady = find_unsteady(round->recipe, NO_FIELD);

    if (unsteady)
        return error_set(
            err, ERROR_TABLE,
            "its filter reads %s, so the source cannot tell which rows the lake should "
            "have; filter on the table's own columns",
            unsteady);
    choose_fields(trial);
    trial->has_other_key = !recipe_keeps_key(round->recipe);
    return true;
}

bool lens_look(struct lens *lens, const struct round *round, struct batch *decoded,
               struct batch *compared, struct error *err)
{
    if (!lens->source.schema)
        batch_init(&lens->source, &round->shape->lake);
    if ((!lens->mapper && !mapper_new(round->recipe, &round->compared, true, &lens->mapper, err)) ||
        !projection_move(round->shape->fills, decoded, &lens->source, err) ||
        !mapper_run(lens->mapper, &lens->source, NULL, &lens->mapped, err))
        return false;
    batch_truncate(compared, 0);
    batch_append(compared, lens->mapped.rows);
    return true;
}

void lens_free(struct lens *lens)
{
    mapper_free(lens->mapper);
    batch_free(&lens->source);
}
