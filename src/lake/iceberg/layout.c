#include "lake/iceberg/layout.h"

#include "base/alloc.h"
#include "lake/iceberg/partition_key.h"
#include "lake/iceberg/schema_json.h"
#include "lake/iceberg/transform.h"
#include "lake/ownership.h"

#define ACCEPTED_RULE "cdclake.partition-key"

/* What is wrong with the lake's column for `field`, or NULL. */
static const char *find_mismatch(const struct field *field, const struct schema *ours,
                                 const struct schema *lake)
{
    size_t index = schema_find_id(lake, field->id);

    if (index == lake->field_count || strcmp(lake->fields[index].name, field->name) != 0)
        return "is missing, renamed or under another field id";
    if (!type_equal(lake->fields[index].type, field->type))
        return "has another type";
    if (field->nullable && !lake->fields[index].nullable)
        return "cannot hold NULL";
    if (lake->key_count > 0 && key_has_id(ours, field->id) != key_has_id(lake, field->id))
        return key_has_id(ours, field->id) ? "is not in the key" : "is in the key";
    return NULL;
}

static bool check_schema(const struct schema *ours, const struct iceberg_table *table,
                         struct error *err)
{
    const struct schema *lake = &table->schema;

    for (size_t i = 0; i < ours->field_count; i++) {
        const char *mismatch = find_mismatch(&ours->fields[i], ours, lake);

        if (mismatch)
            return error_set(err, ERROR_TABLE, "column `%s` %s in lake table %s; " SCHEMA_REMEDY,
                             ours->fields[i].name, mismatch, table->location);
    }
    for (size_t i = 0; i < lake->field_count; i++) {
        const struct field *field = &lake->fields[i];

        if (!field->nullable && schema_find_id(ours, field->id) == ours->field_count)
            return error_set(err, ERROR_TABLE,
                             "lake table %s requires column `%s`, which the source "
                             "lacks; " SCHEMA_REMEDY,
                             table->location, field->name);
    }
    return true;
}

static bool same_spec(const struct iceberg_spec *a, const struct iceberg_spec *b)
{
    bool same = a->field_count == b->field_count && partition_key_equal(a, b);

    for (size_t i = 0; same && i < a->field_count; i++)
        same = a->fields[i].field_id == b->fields[i].field_id;
    return same;
}

bool layout_check(const struct layout *layout, const struct iceberg_table *table, struct error *err)
{
    if (!table->exists)
        return true;

    /* It need not be the default any more: each file says which spec it follows. */
    const struct iceberg_spec *spec = iceberg_table_spec(table, layout->spec.id);

    if (!spec || !same_spec(spec, &layout->spec))
        return error_set(err, ERROR_TABLE,
                         "someone changed the partitions of lake table %s; start cdclake again",
                         table->location);
    return check_schema(layout->schema, table, err);
}

static bool adopt_spec(struct layout *layout, const struct iceberg_spec *spec,
                       const struct iceberg_table *table, struct error *err)
{
    const struct schema *schema = layout->schema;

    layout->spec.id = spec->id;
    for (size_t i = 0; i < spec->field_count; i++) {
        const struct iceberg_partition_field *field = &spec->fields[i];
        size_t source = schema_find_id(schema, field->source_id);

        if (field->transform != TRANSFORM_VOID &&
            (source == schema->field_count ||
             !transform_fits(field->transform, schema->fields[source].type)))
            return error_set(err, ERROR_TABLE,
                             "partition field `%s` of lake table %s cannot be worked out from the "
                             "source's columns; drop that partition field",
                             field->name, table->location);
        iceberg_spec_add_field(&layout->spec, *field);
    }
    return true;
}

static bool refuse_partition_key(const struct iceberg_spec *spec, const struct iceberg_table *table,
                                 struct error *err)
{
    struct buf terms = {0};

    partition_key_describe(&terms, spec, &table->schema);
    error_format(err, ERROR_CONFIG,
                 "partition.key differs from lake table %s, which is %s%s; make partition.key "
                 "agree or leave it out, or change the table's partitions first",
                 table->location, terms.len > 0 ? "partitioned by " : "not partitioned",
                 buf_text(&terms));
    buf_free(&terms);
    return false;
}

static const struct strings *find_rule(const struct sink_config *config,
                                       const struct iceberg_table *table)
{
    return column_rules_find(&config->partition_keys, table->database, table->name);
}

bool layout_parse_rule(const struct sink_config *config, const struct iceberg_table *table,
                       const struct schema *schema, struct iceberg_spec *spec, struct error *err)
{
    return partition_key_parse(find_rule(config, table), schema, spec, err);
}

static char *describe_rule(const struct strings *terms, const struct iceberg_spec *spec)
{
    struct buf text = {0};

    buf_printf(&text, "spec %d", spec->id);
    for (size_t i = 0; i < terms->count; i++)
        buf_printf(&text, "%s%s", i == 0 ? ": " : ",", terms->items[i]);
    return buf_take_text(&text);
}

void layout_remember_rule(const struct layout *layout, const struct sink_config *config,
                          const struct iceberg_table *table, struct properties *updates)
{
    const struct strings *terms = find_rule(config, table);
    char *rule = terms ? describe_rule(terms, &layout->spec) : NULL;

    if (rule)
        properties_set(updates, ACCEPTED_RULE, rule);
    free(rule);
}

bool layout_check_rule(const struct sink_config *config, const struct iceberg_table *table,
                       const struct schema *schema, const struct iceberg_spec *spec,
                       struct error *err)
{
    const struct strings *terms = find_rule(config, table);
    const char *accepted = properties_get(&table->properties, ACCEPTED_RULE);

    if (!terms)
        return true;

    char *rule = describe_rule(terms, spec);
    struct iceberg_spec asked = {0};
    bool ok = (accepted && strcmp(accepted, rule) == 0) ||
              (partition_key_parse(terms, schema, &asked, err) &&
               (partition_key_equal(&asked, spec) || refuse_partition_key(spec, table, err)));

    iceberg_spec_free(&asked);
    free(rule);
    return ok;
}

static bool choose_spec(struct layout *layout, const struct sink_config *config,
                        const struct iceberg_table *table, struct error *err)
{
    if (!table->exists)
        return layout_parse_rule(config, table, layout->schema, &layout->spec, err);

    const struct iceberg_spec *spec = iceberg_table_spec(table, table->default_spec_id);

    return check_schema(layout->schema, table, err) &&
           layout_check_rule(config, table, layout->schema, spec, err) &&
           adopt_spec(layout, spec, table, err);
}

/* An equality delete reaches one partition only, so it must be known where the old row lies. */
static void add_partition_sources(struct layout *layout)
{
    struct schema *removed = &layout->removed_schema;

    for (size_t i = 0; i < layout->spec.field_count; i++) {
        const struct iceberg_partition_field *field = &layout->spec.fields[i];

        if (field->transform != TRANSFORM_VOID &&
            schema_find_id(removed, field->source_id) == removed->field_count)
            schema_add_field(
                removed, layout->schema->fields[schema_find_id(layout->schema, field->source_id)]);
    }
}

static void complete(struct layout *layout, const struct sink_config *config,
                     const struct iceberg_table *table)
{
    const struct schema *schema = layout->schema;

    layout->store = iceberg_catalog_store(table->catalog);
    layout->data_folder = xasprintf("%s/data", table->location);
    layout->settings = write_settings_choose(&config->table_properties, &table->properties);
    schema_of_key(&layout->key_schema, schema);
    schema_of_key(&layout->removed_schema, schema);
    layout->delete_mode =
        schema_key_identifies(schema) ? config->delete_mode : DELETE_MODE_POSITION;
    if (layout->delete_mode == DELETE_MODE_EQUALITY)
        add_partition_sources(layout);
}

bool layout_init(struct layout *layout, const struct sink_config *config,
                 const struct iceberg_table *table, const struct schema *schema, struct error *err)
{
    layout->schema = schema;
    if (!write_settings_check(&config->table_properties, err) ||
        !choose_spec(layout, config, table, err))
        return false;
    complete(layout, config, table);
    return true;
}

void layout_init_reshaped(struct layout *layout, const struct sink_config *config,
                          const struct iceberg_table *table, const struct schema *schema,
                          struct iceberg_spec *spec)
{
    *layout = (struct layout){.schema = schema, .spec = *spec};
    *spec = (struct iceberg_spec){0};
    complete(layout, config, table);
}

void layout_init_unstarted(struct layout *layout, const struct sink_config *config,
                           const struct iceberg_table *table)
{
    layout->store = iceberg_catalog_store(table->catalog);
    layout->settings =
        write_settings_choose_cautious(&config->table_properties, &table->properties);
    schema_of_key(&layout->key_schema, &table->schema);
}

void layout_free(struct layout *layout)
{
    free(layout->data_folder);
    schema_free(&layout->key_schema);
    schema_free(&layout->removed_schema);
    iceberg_spec_free(&layout->spec);
    *layout = (struct layout){0};
}
