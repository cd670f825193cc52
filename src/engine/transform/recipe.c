#include "engine/transform/recipe.h"

#include "base/alloc.h"
#include "expr/evaluator.h"
#include "row/cast.h"

static struct expr_scope scope_of(const struct recipe *recipe, enum stage_name stage)
{
    const char *own_zone = stage == STAGE_SOURCE ? recipe->rule->source_time_zone : NULL;

    return (struct expr_scope){.columns = recipe_schema(recipe, stage),
                               .metadata = &recipe->metadata,
                               .constants = &recipe->constants,
                               .dialect = recipe->rule->is_sql ? DIALECT_SQL : DIALECT_TRANSFORM,
                               .time_zone = own_zone ? own_zone : recipe->time_zone};
}

bool recipe_evaluator(const struct recipe *recipe, enum stage_name stage, size_t field,
                      struct evaluator **evaluator, struct error *err)
{
    const struct term *term = &recipe->stages[stage].terms[field];
    struct expr_scope scope = scope_of(recipe, stage - 1);
    const struct field *made = &recipe_schema(recipe, stage)->fields[field];

    if (term->kind == TERM_CONVERT)
        return evaluator_new_conversion(term->from, &scope, made, evaluator, err);
    return evaluator_new(term->expr, &scope, term->is_declared ? made : NULL, evaluator, err);
}

bool recipe_filter_evaluator(const struct recipe *recipe, struct evaluator **evaluator,
                             struct error *err)
{
    struct expr_scope scope = scope_of(recipe, STAGE_EXTENDED);

    return evaluator_new_filter(recipe->filter, &scope, evaluator, err);
}

void stage_add(struct stage *stage, struct field field, struct term term)
{
    size_t count = stage->schema.field_count;

    *ARRAY_PUSH(stage->terms, count) = term;
    schema_add_field(&stage->schema, field);
}

/* As in Flink CDC, a later item of a projection takes the place of an earlier one of its name. */
static void put_term(struct stage *stage, struct field field, struct term term)
{
    size_t earlier = schema_find(&stage->schema, field.name);

    if (earlier == stage->schema.field_count) {
        stage_add(stage, field, term);
        return;
    }
    field.name = stage->schema.fields[earlier].name;
    stage->schema.fields[earlier] = field;
    stage->terms[earlier] = term;
}

/* With declared fields, each term that is added takes the next of them. */
static bool add_term(struct recipe *recipe, enum stage_name name, const struct schema *declared,
                     const char *field_name, struct term term, struct error *err)
{
    struct stage *stage = &recipe->stages[name];
    struct expr_scope scope = scope_of(recipe, name - 1);
    struct field field = term.expr ? (struct field){0} : scope.columns->fields[term.from];
    struct evaluator *evaluator = NULL;

    if (declared->field_count > 0) {
        if (stage->schema.field_count == declared->field_count)
            return error_set(err, ERROR_CONFIG,
                             "it selects more than the lake table's %zu columns; make them agree",
                             declared->field_count);

        const struct field *wanted = &declared->fields[stage->schema.field_count];

        if (!term.expr && !cast_is_needless(&field, wanted))
            term.kind = TERM_CONVERT;
        term.is_declared = true;
        stage_add(stage, *wanted, term);

        bool ok = term.kind == TERM_COPY ||
                  recipe_evaluator(recipe, name, stage->schema.field_count - 1, &evaluator, err);

        evaluator_free(evaluator);
        return ok;
    }
    if (term.expr) {
        if (!evaluator_new(term.expr, &scope, NULL, &evaluator, err))
            return false;
        field = *evaluator_type(evaluator);
        field.nullable = true; /* So that a column which comes to allow NULL rewrites nothing. */
        evaluator_free(evaluator);
    }
    field.name = (char *)field_name;
    put_term(stage, field, term);
    return true;
}

static bool add_all_columns(struct recipe *recipe, enum stage_name stage,
                            const struct schema *declared, struct error *err)
{
    const struct schema *columns = recipe_schema(recipe, stage - 1);

    for (size_t i = 0; i < columns->field_count; i++) {
        if (!add_term(recipe, stage, declared, columns->fields[i].name,
                      (struct term){.kind = TERM_COPY, .from = i}, err))
            return false;
    }
    return true;
}

static bool add_item(struct recipe *recipe, enum stage_name stage, const struct schema *declared,
                     struct expr_item *item, struct error *err)
{
    if (!item->expr)
        return add_all_columns(recipe, stage, declared, err);
    if (!item->name && declared->field_count == 0)
        return place_error(err, item->place, "this expression has no name; add AS and a name");

    const struct schema *columns = recipe_schema(recipe, stage - 1);
    const char *column = expr_column(item->expr);
    struct term term = {.kind = TERM_COPY,
                        .from = column ? schema_find(columns, column) : columns->field_count};

    if (term.from == columns->field_count) {
        term = (struct term){.kind = TERM_COMPUTE, .expr = item->expr};
        *ARRAY_PUSH(recipe->exprs, recipe->expr_count) = item->expr;
        item->expr = NULL;
    }
    return add_term(recipe, stage, declared, item->name, term, err);
}

static bool add_list(struct recipe *recipe, enum stage_name stage, const struct schema *declared,
                     const struct clause_text *clause, struct error *err)
{
    struct expr_list list = {0};
    bool ok = expr_list_parse(clause->text, (struct text_place){clause->line, clause->column},
                              &list, err);

    for (size_t i = 0; ok && i < list.count; i++)
        ok = add_item(recipe, stage, declared, &list.items[i], err);
    expr_list_free(&list);
    return ok;
}

static bool declare_source(struct recipe *recipe, struct error *err)
{
    const struct schema *source = recipe_schema(recipe, STAGE_SOURCE);
    const struct schema *declared = &recipe->rule->declared_source;

    if (declared->field_count == 0)
        return add_all_columns(recipe, STAGE_DECLARED, declared, err);
    for (size_t i = 0; i < declared->field_count; i++) {
        const char *name = declared->fields[i].name;
        struct term term = {.kind = TERM_COPY, .from = schema_find_any_case(source, name)};

        if (term.from == source->field_count)
            return error_set(err, ERROR_CONFIG,
                             "the source table has no column %s; remove it from the script", name);
        /* Flink prints geometry as JSON, and other bytes as nothing of use. */
        if (source->fields[term.from].type.id == TYPE_BINARY &&
            declared->fields[i].type.id == TYPE_STRING)
            return error_set(err, ERROR_CONFIG,
                             "the column %s holds bytes or geometry, not text; declare it BYTES",
                             name);
        if (!add_term(recipe, STAGE_DECLARED, declared, name, term, err))
            return false;
    }
    return true;
}

static bool extend_source(struct recipe *recipe, struct error *err)
{
    const struct clause_text *computed = &recipe->rule->computed_source;
    const struct schema none = {0};

    return add_all_columns(recipe, STAGE_EXTENDED, &none, err) &&
           (!computed->text || add_list(recipe, STAGE_EXTENDED, &none, computed, err));
}

static bool project(struct recipe *recipe, struct error *err)
{
    const struct transform_rule *rule = recipe->rule;
    const struct schema *declared = &rule->declared_lake;
    const struct schema *made = recipe_schema(recipe, STAGE_PROJECTED);

    if (!(rule->projection.text
              ? add_list(recipe, STAGE_PROJECTED, declared, &rule->projection, err)
              : add_all_columns(recipe, STAGE_PROJECTED, declared, err)))
        return false;
    return made->field_count >= declared->field_count ||
           error_set(err, ERROR_CONFIG,
                     "it selects %zu columns, and the lake table has %zu; make them agree",
                     made->field_count, declared->field_count);
}

static bool read_filter(struct recipe *recipe, struct error *err)
{
    const struct clause_text *filter = &recipe->rule->filter;
    struct evaluator *evaluator = NULL;
    bool ok = !filter->text ||
              (expr_parse(filter->text, (struct text_place){filter->line, filter->column},
                          &recipe->filter, err) &&
               recipe_filter_evaluator(recipe, &evaluator, err));

    evaluator_free(evaluator);
    return ok;
}

/* The field of the key column's name, as in Flink CDC, or else the one that it was renamed to. */
static bool inherit_key_column(struct recipe *recipe, size_t column, struct error *err)
{
    const struct schema *projected = recipe_schema(recipe, STAGE_PROJECTED);
    const char *name = recipe_schema(recipe, STAGE_SOURCE)->fields[column].name;
    size_t field = schema_find(projected, name);

    for (size_t i = 0; field == projected->field_count && i < projected->field_count; i++) {
        if (recipe_origin(recipe, STAGE_PROJECTED, i) == column)
            field = i;
    }
    if (field == projected->field_count)
        return error_set(err, ERROR_CONFIG,
                         "it leaves out the key column %s; select it, or name other primary keys",
                         name);
    strings_add(&recipe->key, projected->fields[field].name);
    return true;
}

static bool choose_key(struct recipe *recipe, struct error *err)
{
    const struct schema *source = recipe_schema(recipe, STAGE_SOURCE);
    const struct schema *projected = recipe_schema(recipe, STAGE_PROJECTED);
    const struct strings *named = &recipe->rule->primary_keys;

    for (size_t i = 0; named->count == 0 && i < source->key_count; i++) {
        if (!inherit_key_column(recipe, source->key[i], err))
            return false;
    }
    for (size_t i = 0; i < named->count; i++) {
        if (schema_find(projected, named->items[i]) == projected->field_count)
            return error_set(err, ERROR_CONFIG,
                             "primary-keys names %s, which is not in the projection; check its "
                             "spelling and letter case",
                             named->items[i]);
        strings_add_once(&recipe->key, named->items[i]);
    }
    return true;
}

static void add_metadata(struct recipe *recipe, const struct recipe_order *order)
{
    properties_set(&recipe->constants, "__namespace_name__", "");
    properties_set(&recipe->constants, "__schema_name__", order->database);
    properties_set(&recipe->constants, "__table_name__", order->table);
    schema_add_field(&recipe->metadata,
                     (struct field){.id = METADATA_TIME, .name = "op_ts", .type = {TYPE_LONG}});
    schema_add_field(
        &recipe->metadata,
        (struct field){.id = METADATA_EVENT, .name = "__data_event_type__", .type = {TYPE_STRING}});
}

bool recipe_new(const struct recipe_order *order, const struct schema *source,
                struct recipe **recipe, struct error *err)
{
    struct recipe *made = xcalloc(1, sizeof *made);

    made->rule = order->rule;
    made->time_zone = order->time_zone;
    add_metadata(made, order);
    schema_copy(&made->stages[STAGE_SOURCE].schema, source);
    if (declare_source(made, err) && extend_source(made, err) && project(made, err) &&
        read_filter(made, err) && choose_key(made, err)) {
        *recipe = made;
        return true;
    }
    error_prefix(err, "its transform on line %zu", order->rule->line);
    recipe_free(made);
    return false;
}

void recipe_free(struct recipe *recipe)
{
    if (!recipe)
        return;
    for (size_t i = 0; i < STAGE_COUNT; i++) {
        schema_free(&recipe->stages[i].schema);
        free(recipe->stages[i].terms);
    }
    for (size_t i = 0; i < recipe->expr_count; i++)
        expr_free(recipe->exprs[i]);
    free((void *)recipe->exprs);
    expr_free(recipe->filter);
    properties_free(&recipe->constants);
    schema_free(&recipe->metadata);
    strings_free(&recipe->key);
    free(recipe);
}

size_t recipe_origin(const struct recipe *recipe, enum stage_name stage, size_t field)
{
    for (; stage > STAGE_SOURCE; stage--) {
        const struct term *term = &recipe->stages[stage].terms[field];

        if (term->kind != TERM_COPY && term->kind != TERM_CONVERT)
            return NO_FIELD;
        field = term->from;
    }
    return field;
}

bool recipe_holds_whole(const struct recipe *recipe, size_t field)
{
    for (enum stage_name stage = STAGE_LAKE; stage > STAGE_SOURCE; stage--) {
        const struct term *term = &recipe->stages[stage].terms[field];

        if (term->kind != TERM_COPY)
            return false;
        field = term->from;
    }
    return true;
}

bool recipe_keeps_key(const struct recipe *recipe)
{
    const struct schema *source = recipe_schema(recipe, STAGE_SOURCE);
    const struct schema *lake = recipe_schema(recipe, STAGE_LAKE);
    bool keeps = source->key_count == lake->key_count;

    for (size_t i = 0; keeps && i < lake->key_count; i++)
        keeps = recipe_holds_whole(recipe, lake->key[i]) &&
                recipe_origin(recipe, STAGE_LAKE, lake->key[i]) == source->key[i] &&
                strcmp(lake->fields[lake->key[i]].name, source->fields[source->key[i]].name) == 0 &&
                type_equal(lake->fields[lake->key[i]].type, source->fields[source->key[i]].type);
    return keeps;
}

bool recipe_key_holds(const struct recipe *recipe, size_t source_field)
{
    const struct schema *projected = recipe_schema(recipe, STAGE_PROJECTED);

    for (size_t i = 0; i < recipe->key.count; i++) {
        size_t part = schema_find(projected, recipe->key.items[i]);

        if (recipe_origin(recipe, STAGE_PROJECTED, part) == source_field)
            return true;
    }
    return false;
}

bool recipe_key_is_unique(const struct recipe *recipe)
{
    const struct schema *source = recipe_schema(recipe, STAGE_SOURCE);
    bool is_unique = true;

    for (size_t i = 0; is_unique && i < source->key_count; i++)
        is_unique = recipe_key_holds(recipe, source->key[i]);
    return is_unique;
}
