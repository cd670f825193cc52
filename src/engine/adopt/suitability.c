#include "engine/adopt/suitability.h"

#include "base/alloc.h"
#include "engine/evolve/widening.h"
#include "engine/transform/recipe.h"
#include "engine/transform/transformer.h"
#include "expr/type_name.h"
#include "lake/reshape.h"
#include "mysql/definition_map.h"

#define BY_RELOAD "adopt it with --adopt reload"

struct comparison {
    const struct pipeline *pipeline;
    const struct table_definition *definition; /* NULL under a transform. */
    struct schema wanted; /* What a new lake table would get; with no transform, by column. */
    const struct foreign_table *foreign;
    struct schema *lake; /* Becomes what the table will have. */
    struct adoption *adoption;
};

static bool is_key(const struct schema *schema, const char *name)
{
    return schema_is_key(schema, schema_find(schema, name));
}

static const char *list_key(const struct schema *schema, struct buf *out)
{
    for (size_t i = 0; i < schema->key_count; i++)
        buf_printf(out, "%s%s", i > 0 ? ", " : "", schema->fields[schema->key[i]].name);
    return buf_text(out);
}

/* A sink that shows no key checks it itself. */
static bool check_key(const struct comparison *comparison, struct error *err)
{
    const struct schema *lake = comparison->lake, *wanted = &comparison->wanted;
    bool is_same = lake->key_count == wanted->key_count;
    struct buf theirs = {0}, ours = {0};

    for (size_t i = 0; i < lake->key_count; i++)
        is_same &= is_key(wanted, lake->fields[lake->key[i]].name);
    if (is_same || lake->key_count == 0)
        return true;
    error_format(err, ERROR_TABLE,
                 "its lake table has the primary key (%s), not (%s); name the lake's key in a "
                 "transform's primary-keys or in the script, or move the lake table away",
                 list_key(lake, &theirs), list_key(wanted, &ours));
    buf_free(&theirs);
    buf_free(&ours);
    return false;
}

static bool partitions_by(const struct strings *terms, const char *name)
{
    char *argument = xasprintf("(%s)", name);
    bool does = strings_have(terms, name);

    for (size_t i = 0; i < terms->count; i++)
        does |= strstr(terms->items[i], argument) != NULL;
    free(argument);
    return does;
}

static bool keep_unfilled(struct comparison *comparison, struct field *field, struct error *err)
{
    const struct schema *wanted = &comparison->wanted;
    size_t namesake = definition_find_field(wanted, field->name);

    if (namesake < wanted->field_count)
        return error_set(err, ERROR_TABLE,
                         "its lake table spells column %s as %s; rename it there, or give it "
                         "that name in a transform",
                         wanted->fields[namesake].name, field->name);
    if (partitions_by(&comparison->foreign->inspection.partition_terms, field->name) ||
        (!field->nullable && !comparison->definition))
        return error_set(err, ERROR_TABLE,
                         "its lake table needs a value in column %s, which nothing fills; compute "
                         "it in a transform, as the job that wrote the table did",
                         field->name);
    field->nullable = true;
    strings_adopt(
        &comparison->adoption->notes,
        xasprintf("nothing fills column %s, so it is NULL in rows that change", field->name));
    return true;
}

/* A transform's values are checked as they are copied, so lengths and ranges may be tighter. */
static bool holds_result(const struct field *field, const struct field *result)
{
    struct field widened = *field;

    if (field_is_foreign(field) || field_is_foreign(result))
        return type_equal(field->type, result->type) && field->detail.form == result->detail.form;
    if (field->type.id == TYPE_BOOLEAN && result->detail.form == FORM_TINYINT)
        return true;
    return field_widen(&widened, result) && type_equal(widened.type, field->type) &&
           field_time_precision(&widened) == field_time_precision(field);
}

static bool refuse_type(const struct comparison *comparison, const struct field *field,
                        size_t column, bool would_widen, struct error *err)
{
    struct buf has = {0}, needs = {0};

    type_name_append(&has, field);
    if (comparison->definition)
        buf_printf(&needs, "%.80s", comparison->definition->columns[column].type);
    else
        type_name_append(&needs, &comparison->wanted.fields[column]);
    error_format(err, ERROR_TABLE,
                 "column %s is %s in its lake table, which does not hold every %s as cdclake "
                 "writes it; %s",
                 field->name, buf_text(&has), buf_text(&needs),
                 !comparison->definition ? "CAST it to that type in the transform or the script"
                 : would_widen           ? BY_RELOAD ", which widens it"
                               : "drop or rename the lake table's column, and " BY_RELOAD);
    buf_free(&has);
    buf_free(&needs);
    return false;
}

/* Flink CDC writes some values otherwise than the source holds them. */
static bool check_old_values(struct comparison *comparison, const struct source_column *column,
                             const struct field *field, struct error *err)
{
    if (comparison->adoption->way == ADOPT_RELOAD)
        return true;
    if (field->detail.form == FORM_TIME && column->parsed.length > MILLIS_PRECISION)
        return error_set(err, ERROR_TABLE,
                         "Flink CDC has cut the times of column %s to milliseconds; " BY_RELOAD,
                         field->name);
    if (column->parsed.kind == COLUMN_FLOAT)
        strings_adopt(&comparison->adoption->notes,
                      xasprintf("Flink's snapshot has rounded column %s to 6 digits", field->name));
    if (column->parsed.kind == COLUMN_JSON)
        strings_adopt(&comparison->adoption->notes,
                      xasprintf("the JSON that Flink wrote in column %s may differ from the "
                                "source's in its blanks",
                                field->name));
    return true;
}

static bool fit_column(struct comparison *comparison, struct field *field, size_t index,
                       struct error *err)
{
    const struct field *wanted = &comparison->wanted.fields[index];

    if (!comparison->definition)
        return holds_result(field, wanted) || refuse_type(comparison, field, index, false, err);

    const struct source_column *column = &comparison->definition->columns[index];
    bool is_in_key = definition_is_key(comparison->definition, index);

    field->nullable |= column->nullable && !is_in_key;
    if (source_column_fits(column, field) && !(is_in_key && field_is_foreign(field)))
        return check_old_values(comparison, column, field, err);

    struct field widened = *field;
    bool would_widen = field_widen(&widened, wanted) && source_column_fits(column, &widened) &&
                       pipeline_follows(comparison->pipeline, CHANGES_COLUMN_TYPE);

    if (!would_widen || comparison->adoption->way != ADOPT_RELOAD)
        return refuse_type(comparison, field, index, would_widen, err);
    *field = widened;
    strings_adopt(&comparison->adoption->notes, xasprintf("column %s is widened", field->name));
    return true;
}

static bool add_missing(struct comparison *comparison, struct field field, struct error *err)
{
    if (!comparison->definition)
        return error_set(err, ERROR_TABLE,
                         "its lake table has no column %s; leave it out of the projection, or add "
                         "it to the lake table and " BY_RELOAD,
                         field.name);
    if (!pipeline_follows(comparison->pipeline, CHANGES_ADD_COLUMN))
        return true;
    if (comparison->adoption->way != ADOPT_RELOAD)
        return error_set(err, ERROR_TABLE,
                         "its lake table has no column %s; " BY_RELOAD
                         ", which adds it, or leave it out with a transform",
                         field.name);
    field.id = FIELD_ID_NEW;
    field.nullable = !is_key(&comparison->wanted, field.name);
    schema_add_field(comparison->lake, field);
    strings_adopt(&comparison->adoption->notes, xasprintf("column %s is added", field.name));
    return true;
}

static bool compare(struct comparison *comparison, struct error *err)
{
    const struct schema *wanted = &comparison->wanted;
    struct schema *lake = comparison->lake;
    bool ok = check_key(comparison, err);

    for (size_t i = 0; ok && i < lake->field_count; i++) {
        size_t index = schema_find(wanted, lake->fields[i].name);

        ok = index < wanted->field_count ? fit_column(comparison, &lake->fields[i], index, err)
                                         : keep_unfilled(comparison, &lake->fields[i], err);
    }
    for (size_t i = 0; ok && i < wanted->field_count; i++) {
        if (schema_find(lake, wanted->fields[i].name) == lake->field_count)
            ok = add_missing(comparison, wanted->fields[i], err);
    }
    return ok;
}

static bool project(const struct sink *sink, const struct schema *source, struct schema *projected,
                    struct error *err)
{
    struct recipe *recipe = NULL;
    bool ok = transformer_recipe(sink, source, &recipe, err);

    if (ok) {
        schema_copy(projected, recipe_schema(recipe, STAGE_PROJECTED));
        projected->key_count = 0;
        for (size_t i = 0; i < recipe->key.count; i++)
            schema_add_key(projected, schema_find(projected, recipe->key.items[i]));
    }
    recipe_free(recipe);
    return ok;
}

bool suitability_check(const struct pipeline *pipeline, struct planned_table *planned,
                       const struct foreign_table *foreign, struct schema *schema,
                       struct error *err)
{
    const struct table_definition *definition = &planned->dossier.definition;
    bool has_transform = transformer_is_in(planned->sink);
    struct schema behind_transform = {0};
    struct comparison comparison = {.pipeline = pipeline,
                                    .definition = has_transform ? NULL : definition,
                                    .foreign = foreign,
                                    .lake = has_transform ? &behind_transform : schema,
                                    .adoption = &planned->adoption};

    strings_free(&planned->adoption.notes);
    schema_copy(comparison.lake, sink_facts(foreign->sink).existing_schema);

    bool ok = definition_map(definition, &pipeline->source, NULL,
                             has_transform ? schema : &comparison.wanted, err) &&
              (!has_transform || project(planned->sink, schema, &comparison.wanted, err)) &&
              compare(&comparison, err);

    schema_free(&comparison.wanted);
    schema_free(&behind_transform);
    return ok;
}
