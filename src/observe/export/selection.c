/* How a source table's columns become its lake table's, step by step as in the engine: decoded,
 * shaped, transformed and merged. */
#include "base/alloc.h"
#include "engine/merge/union.h"
#include "mysql/definition_map.h"
#include "observe/export/model.h"

const struct schema *export_made_schema(const struct export_table *table)
{
    return table->recipe ? recipe_schema(table->recipe, STAGE_LAKE) : &table->shape->lake;
}

static bool is_label(const struct export_table *table, const struct field *field)
{
    return table->destination.is_merged && strcmp(field->name, SOURCE_TABLE_FIELD) == 0;
}

/* A term is a column's name, or ends with it in brackets. */
static bool is_partition_source(const struct export_table *table, const char *name)
{
    char *bracketed = xasprintf("(%s)", name);
    bool is_source = false;

    for (size_t i = 0; i < table->partition_terms.count; i++) {
        const char *term = table->partition_terms.items[i], *inside = strchr(term, '(');

        is_source |= strcmp(term, name) == 0 || (inside && strcmp(inside, bracketed) == 0);
    }
    free(bracketed);
    return is_source;
}

static void add_pivots_of(struct export_table *table, const char *lake_name)
{
    size_t field = definition_find_field(export_made_schema(table), lake_name);
    struct schema sources = {0};
    struct needs needs;

    if (field == export_made_schema(table)->field_count)
        return;
    if (!table->recipe) {
        strings_add_once(&table->pivots, export_made_schema(table)->fields[field].name);
        return;
    }
    needs_init(&needs, table->recipe);
    needs_add(&needs, STAGE_LAKE, field);
    needs_list_sources(&needs, &sources);
    for (size_t i = 0; i < sources.field_count; i++)
        strings_add_once(&table->pivots, sources.fields[i].name);
    needs_free(&needs);
    schema_free(&sources);
}

static void find_pivots(const struct handover *job, struct export_table *table)
{
    const struct table_definition *definition = &table->shape->definition;
    const struct schema *lake = &table->lake;
    struct schema key = {0};
    bool is_partitioned_outside_key = false;

    for (size_t i = 0; i < definition->key.part_count; i++)
        strings_add_once(&table->pivots, definition->columns[definition->key.parts[i].column].name);
    schema_of_key(&key, lake);
    for (size_t i = 0; i < lake->field_count; i++) {
        const char *name = lake->fields[i].name;
        bool is_key = schema_find(&key, name) < key.field_count;
        bool is_partition = is_partition_source(table, name);

        if (is_key || is_partition)
            add_pivots_of(table, name);
        is_partitioned_outside_key |= is_partition && !is_key;
    }
    schema_free(&key);
    table->moves_rows = table->pivots.count > definition->key.part_count ||
                        strcmp(definition->key.name, "PRIMARY") != 0;
    /* A pipeline's transform sends a delete for a row that leaves its filter, and its Iceberg sink
     * upserts into any partition. */
    if (job->format == JOB_SQL)
        table->moves_rows |= is_partitioned_outside_key || (table->recipe && table->recipe->filter);
}

static char *null_of(const struct field *field)
{
    return export_cast("NULL", field);
}

/* Debezium's parser fails on the whole table. */
static void refuse_unknown_types(struct handover *job, const struct export_table *table)
{
    const struct table_definition *definition = &table->shape->definition;

    for (size_t i = 0; i < definition->column_count; i++) {
        const struct source_column *column = &definition->columns[i];
        enum column_kind kind = column->parsed.kind;

        if (kind == COLUMN_VECTOR || kind == COLUMN_UUID || kind == COLUMN_INET ||
            column->parsed.is_compressed)
            remarks_add(&job->obstacles, table, column->name,
                        "Flink CDC cannot read its type; give it a plain string or binary type, "
                        "or " LEAVE_OUT);
    }
}

/* The SQL for each field of shape->lake, which is also the recipe's source. */
static void read_source(struct handover *job, struct export_table *table, const bool *is_needed,
                        struct strings *values)
{
    const struct shape *shape = table->shape;
    struct strings names = {0};

    for (size_t i = 0; i < shape->decoded.field_count; i++)
        strings_add(&names, shape->decoded.fields[i].name);
    for (size_t i = 0; i < shape->lake.field_count; i++) {
        const struct field *field = &shape->lake.fields[i];
        size_t column = shape->fills[i].field;
        bool is_read = !is_needed || is_needed[i];

        if (shape_keeps_field(shape, i)) {
            strings_adopt(values, null_of(field));
        } else if (!is_read && !definition_is_key(&shape->definition, column)) {
            strings_add(values, "");
        } else {
            char *value = export_read_column(table, column, &names);

            if (is_read)
                export_judge_column(job, table, column);
            strings_adopt(values,
                          export_convert(job, table, value, &shape->decoded.fields[column], field));
            free(value);
        }
    }
    strings_free(&names);
}

static char *label_in_sql(struct export_table *table)
{
    char *database = export_metadata(table, "database_name");
    char *name = export_metadata(table, "table_name");
    char *label = xasprintf("%s || '.' || %s", database, name);

    free(database);
    free(name);
    return label;
}

static void select_in_sql(struct handover *job, struct export_table *table)
{
    const struct schema *made = export_made_schema(table);
    struct strings values = {0};
    struct needs needs = {0};

    if (table->recipe) {
        needs_init(&needs, table->recipe);
        needs_add_fields(&needs, made);
        needs_add_filter(&needs);
    }
    read_source(job, table, needs.fields[STAGE_SOURCE], &values);
    if (table->recipe)
        export_render_recipe(job, table, &needs, &values);
    for (size_t i = 0; i < table->lake.field_count; i++) {
        const struct field *field = &table->lake.fields[i];
        size_t from = table->destination.is_merged ? definition_find_field(made, field->name)
                                                   : schema_find(made, field->name);

        strings_adopt(&table->values, is_label(table, field) ? label_in_sql(table)
                                      : from == made->field_count
                                          ? null_of(field)
                                          : export_convert(job, table, values.items[from],
                                                           &made->fields[from], field));
    }
    needs_free(&needs);
    strings_free(&values);
}

/* One item of a pipeline's projection, from a column of the given type or, with none, from NULL.
 * The caller frees it. */
static char *project(struct handover *job, const struct export_table *table,
                     const struct field *from, const struct field *to)
{
    struct buf item = {0};

    if (is_label(table, to)) {
        buf_append_text(&item, "__schema_name__ || '.' || __table_name__");
    } else if (from && type_equal(from->type, to->type) &&
               (job->pipeline->sink.type == SINK_ICEBERG || from->type.id != TYPE_INT ||
                from->detail.form == to->detail.form)) {
        sql_append_name(&item, from->name);
        if (strcmp(from->name, to->name) == 0)
            return buf_take_text(&item);
    } else {
        if (!export_transform_casts_to(to) || (from && field_is_timestamp(from)))
            remarks_add(&job->obstacles, table, to->name,
                        "a YAML pipeline's transform cannot give it the lake's type; " USE_SQL);
        if (from)
            sql_append_name(&item, from->name);

        char *cast = from ? export_convert(job, table, buf_text(&item), from, to) : null_of(to);

        item.len = 0;
        buf_append_text(&item, cast);
        free(cast);
    }
    buf_append_text(&item, " AS ");
    sql_append_name(&item, to->name);
    return buf_take_text(&item);
}

/* The pipeline's sinks take values by position, in the types that its source gives them. */
static bool project_source(struct handover *job, struct export_table *table,
                           const struct schema *wanted, struct strings *items)
{
    const struct table_definition *definition = &table->shape->definition;
    bool is_same = wanted->field_count == definition->column_count;

    for (size_t i = 0; i < wanted->field_count; i++) {
        const struct field *field = &wanted->fields[i];
        size_t column = definition_find(definition, field->name);
        bool exists = column < definition->column_count;
        struct field native =
            exists && field->detail.form != FORM_TIME
                ? definition_usual_field(definition, column, &job->pipeline->source)
                : *field;
        struct buf plain = {0};

        strings_adopt(items, project(job, table, exists ? &native : NULL, field));
        sql_append_name(&plain, field->name);
        is_same &= column == i && strcmp(items->items[i], buf_text(&plain)) == 0;
        buf_free(&plain);
    }
    return is_same;
}

/* The rule's own projection stays as it was written, so the lake's columns must start with its. */
static void extend_projection(struct handover *job, struct export_table *table)
{
    const struct schema *projected = recipe_schema(table->recipe, STAGE_PROJECTED);
    const struct schema *lake = &table->lake;
    struct strings unused = {0};
    bool fits = project_source(job, table, &table->shape->lake, &unused) &&
                projected->field_count <= lake->field_count;

    strings_add(&table->values, table->recipe->rule->projection.text);
    for (size_t i = 0; fits && i < lake->field_count; i++) {
        if (i >= projected->field_count)
            strings_adopt(&table->values, project(job, table, NULL, &lake->fields[i]));
        else
            fits = strcmp(projected->fields[i].name, lake->fields[i].name) == 0 &&
                   type_equal(projected->fields[i].type, lake->fields[i].type);
    }
    if (!fits)
        remarks_add(&job->obstacles, table, NULL,
                    "its projection no longer gives the lake's columns in their order and types, "
                    "which a YAML pipeline needs; " USE_SQL);
    strings_free(&unused);
}

static void select_in_yaml(struct handover *job, struct export_table *table)
{
    const struct recipe *recipe = table->recipe;
    const struct shape *shape = table->shape;
    struct needs needs = {0};

    if (recipe) {
        needs_init(&needs, recipe);
        needs_add_fields(&needs, export_made_schema(table));
        needs_add_filter(&needs);
        export_check_recipe(job, table);
    }
    for (size_t i = 0; i < shape->lake.field_count; i++) {
        if (!shape_keeps_field(shape, i) && (!recipe || needs.fields[STAGE_SOURCE][i]))
            export_judge_column(job, table, shape->fills[i].field);
    }
    if (recipe && recipe->rule->projection.text)
        extend_projection(job, table);
    else if (project_source(job, table, &table->lake, &table->values))
        strings_free(&table->values);
    if (recipe && recipe->filter)
        table->filter = xstrdup(recipe->rule->filter.text);
    needs_free(&needs);
}

void export_select(struct handover *job, struct export_table *table)
{
    refuse_unknown_types(job, table);
    find_pivots(job, table);
    (job->format == JOB_SQL ? select_in_sql : select_in_yaml)(job, table);
    if (table->recipe && (table->recipe->expr_count > 0 || table->recipe->filter))
        remarks_add(&job->differences, table, NULL,
                    "Flink gets a few expressions wrong, and a row that fails one stops the whole "
                    "job; see \"Where cdclake differs from Flink\" in expressions.md");
}
