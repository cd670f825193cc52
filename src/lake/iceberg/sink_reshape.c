/* A new schema, or a fresh start, lives in the sink alone until the next commit publishes it with
 * the rows and the state. Meanwhile the layout and the inventory already follow it.
 */
#include <strings.h>

#include "base/alloc.h"
#include "lake/iceberg/manifest_read.h"
#include "lake/iceberg/sink_internal.h"
#include "lake/iceberg/transform.h"

/* The specification's promotions, or no change. */
static bool type_follows(const struct field *old, const struct field *new)
{
    struct type from = old->type;
    struct type to = new->type;

    if ((field_is_foreign(old) || field_is_foreign(new)) &&
        (old->detail.form != new->detail.form || old->detail.length != new->detail.length))
        return false;
    if (from.id == TYPE_DECIMAL && to.id == TYPE_DECIMAL)
        return from.scale == to.scale && from.precision <= to.precision;
    return from.id == to.id || (from.id == TYPE_INT && to.id == TYPE_LONG) ||
           (from.id == TYPE_FLOAT && to.id == TYPE_DOUBLE);
}

static bool has_same_key(const struct schema *a, const struct schema *b)
{
    bool same = a->key_count == b->key_count;

    for (size_t i = 0; same && i < a->key_count; i++)
        same = key_has_id(b, a->fields[a->key[i]].id);
    return same;
}

/* A column that someone added to the lake table while we ran, so that our caller never saw it. */
static bool is_unseen(const struct iceberg_sink *sink, const struct schema *schema,
                      const struct field *field)
{
    return !field_with_id(sink->layout.schema, field->id) && !field_with_id(schema, field->id);
}

static bool field_can_evolve(const struct iceberg_sink *sink, const struct field *field)
{
    const struct field *ours = field_with_id(sink->layout.schema, field->id);
    const struct field *old = ours ? ours : field_with_id(iceberg_sink_schema(sink), field->id);

    if (!old)
        return field->nullable &&
               (field->id == FIELD_ID_NEW || field->id > sink->table->last_column_id);
    return type_follows(old, field) && (field->nullable || !old->nullable);
}

/* Readers need the source of every spec that has files. */
static bool spec_has_source(const struct iceberg_spec *spec, int32_t id)
{
    for (size_t i = 0; i < spec->field_count; i++) {
        if (spec->fields[i].source_id == id)
            return true;
    }
    return false;
}

static bool field_can_go(const struct iceberg_sink *sink, int32_t id)
{
    bool is_source = spec_has_source(&sink->layout.spec, id);

    for (size_t i = 0; i < sink->table->spec_count; i++)
        is_source |= spec_has_source(&sink->table->specs[i], id);
    return !is_source;
}

static bool can_evolve(const void *self, const struct schema *schema)
{
    const struct iceberg_sink *sink = self;
    const struct schema *old = iceberg_sink_schema(sink);
    bool can = sink->layout.schema && has_same_key(sink->layout.schema, schema);

    for (size_t i = 0; can && i < schema->field_count; i++)
        can = field_can_evolve(sink, &schema->fields[i]);
    for (size_t i = 0; can && i < old->field_count; i++) {
        const struct field *field = &old->fields[i];

        if (is_unseen(sink, schema, field))
            can = schema_find(schema, field->name) == schema->field_count;
        else
            can = field_with_id(schema, field->id) || field_can_go(sink, field->id);
    }
    return can;
}

static bool assign_ids(const struct iceberg_sink *sink, struct schema *schema, struct error *err)
{
    int32_t last = iceberg_last_field_id(iceberg_sink_schema(sink), sink->table->last_column_id);

    last = iceberg_last_field_id(schema, last);
    for (size_t i = 0; i < schema->field_count; i++) {
        if (schema->fields[i].id != FIELD_ID_NEW)
            continue;
        if (last >= ICEBERG_LAST_COLUMN_ID)
            return error_set(err, ERROR_TABLE,
                             "lake table %s has no field ids left; remove it to load it afresh",
                             sink->location);
        schema->fields[i].id = ++last;
    }
    return true;
}

/* Takes over `whole` and the spec. */
static void switch_to(struct iceberg_sink *sink, const struct schema *schema, struct schema *whole,
                      struct iceberg_spec *spec)
{
    iceberg_sink_drop_inventory(sink);
    layout_free(&sink->layout);
    layout_init_reshaped(&sink->layout, sink->config, sink->table, schema, spec);
    schema_free(&sink->reshape.schema);
    sink->reshape.schema = *whole;
    sink->reshape.is_pending = true;
    /* Deleting keys that no row has writes no file, but logs them, perhaps in another encoding. */
    iceberg_sink_restart_log(sink);
    *whole = (struct schema){0};
}

static bool check_ready(struct iceberg_sink *sink, struct error *err)
{
    size_t count;

    if (!iceberg_sink_settle(sink, err))
        return false;
    free(file_inventory_uncommitted(&sink->inventory, &count));
    return iceberg_sink_check_writable(sink, err) &&
           (count == 0 || error_set(err, ERROR_FAILED,
                                    "lake table %s has uncommitted rows, so it cannot be reshaped",
                                    sink->location));
}

static bool evolve(void *self, struct schema *schema, struct error *err)
{
    struct iceberg_sink *sink = self;
    const struct schema *old = iceberg_sink_schema(sink);
    struct iceberg_spec spec = {0};
    struct schema whole;

    if (!check_ready(sink, err))
        return false;
    if (!can_evolve(sink, schema))
        return error_set(err, ERROR_TABLE,
                         "lake table %s cannot take its new columns without a rewrite; resync it",
                         sink->location);
    if (!assign_ids(sink, schema, err))
        return false;
    schema_copy(&whole, schema);
    for (size_t i = 0; i < old->field_count; i++) {
        size_t index = schema_find_id(&whole, old->fields[i].id);

        if (index < whole.field_count)
            whole.fields[index].nullable |= old->fields[i].nullable;
        else if (is_unseen(sink, schema, &old->fields[i]))
            schema_add_field(&whole, old->fields[i]);
    }
    iceberg_spec_copy(&spec, &sink->layout.spec, &whole);
    switch_to(sink, schema, &whole, &spec);
    return true;
}

/* Old snapshots are read with the ids and, by some readers, with the types of the current schema,
 * so an id stays only where they could be. */
static void release_ids(const struct iceberg_table *table, struct schema *schema)
{
    for (size_t i = 0; i < schema->field_count; i++) {
        struct field *field = &schema->fields[i];
        const struct field *old = field_with_id(&table->schema, field->id);

        if (table->exists && field->id <= table->last_column_id &&
            !(old && type_follows(old, field)))
            field->id = FIELD_ID_NEW;
    }
}

/* Where the column of `old` with that id is in `asked`: under the same id, or else the same name.
 */
static size_t find_successor(const struct schema *old, int32_t id, const struct schema *asked)
{
    const struct field *before = field_with_id(old, id);
    size_t index = schema_find_id(asked, id);

    for (size_t i = 0; before && index == asked->field_count && i < asked->field_count; i++) {
        if (strcasecmp(asked->fields[i].name, before->name) == 0)
            index = i;
    }
    return index;
}

static int32_t unused_spec_id(const struct iceberg_table *table)
{
    int32_t last = -1;

    for (size_t i = 0; i < table->spec_count; i++)
        last = MAX(last, table->specs[i].id);
    return last + 1;
}

/* The same partitions of the same columns, which `asked` has under the caller's ids, and `schema`
 * under their final ones. Only other sources make it another spec. */
static bool carry_spec(const struct iceberg_sink *sink, const struct iceberg_spec *old,
                       const struct schema *asked, const struct schema *schema,
                       struct iceberg_spec *spec, struct error *err)
{
    int32_t last_id = iceberg_last_partition_id(old, sink->table->last_partition_id);

    spec->id = old->id;
    for (size_t i = 0; i < old->field_count; i++) {
        struct iceberg_partition_field field = old->fields[i];
        size_t index = find_successor(iceberg_sink_schema(sink), field.source_id, asked);
        const struct field *source = index < schema->field_count ? &schema->fields[index] : NULL;
        bool is_same = source && source->id == field.source_id;

        if (!is_same)
            spec->id = unused_spec_id(sink->table);
        if (!is_same && field.transform == TRANSFORM_VOID)
            continue;
        if (!source ||
            (field.transform != TRANSFORM_VOID && !transform_fits(field.transform, source->type)))
            return error_set(
                err, ERROR_TABLE,
                "partition field `%s` of lake table %s cannot be kept, since its column "
                "%s; drop it from the table and from partition.key, or remove the "
                "table to load it afresh",
                field.name, sink->location,
                source ? "now has a type that it does not take" : "is gone");
        if (!is_same)
            field.field_id = ++last_id;
        field.source_id = source->id;
        field.type = iceberg_transform_result(field.transform, source->type);
        iceberg_spec_add_field(spec, field);
    }
    return true;
}

static bool choose_spec(const struct iceberg_sink *sink, const struct schema *asked,
                        const struct schema *schema, struct iceberg_spec *spec, struct error *err)
{
    const struct sink_config *config = sink->config;
    const struct iceberg_table *table = sink->table;
    bool is_started = sink->layout.schema != NULL;

    if (is_started && !iceberg_table_spec(table, sink->layout.spec.id))
        return carry_spec(sink, &sink->layout.spec, asked, schema, spec, err);
    if (!table->exists)
        return layout_parse_rule(config, table, schema, spec, err);

    const struct iceberg_spec *old = iceberg_table_spec(table, table->default_spec_id);

    /* The rule may name the columns as they were, or as they will be. */
    return carry_spec(sink, old, asked, schema, spec, err) &&
           (is_started || layout_check_rule(config, table, &table->schema, old, err) ||
            layout_check_rule(config, table, schema, spec, err));
}

static bool pass_entry(const struct iceberg_entry *entry, void *context, struct error *err)
{
    (void)entry;
    (void)context;
    (void)err;
    return true;
}

/* The commit reads every manifest, which would be a late moment to find one damaged. */
static bool check_manifests(struct iceberg_sink *sink, struct error *err)
{
    return iceberg_table_visit(sink->table, pass_entry, NULL, err) ||
           iceberg_table_is_overtaken(sink->table);
}

static bool replace(void *self, struct schema *schema, struct size_estimate size, struct error *err)
{
    struct iceberg_sink *sink = self;
    struct iceberg_spec spec = {0};
    struct schema whole;

    (void)size;
    schema_copy(&whole, schema);
    release_ids(sink->table, &whole);

    bool ok = check_ready(sink, err) && check_manifests(sink, err) &&
              write_settings_check(&sink->config->table_properties, err) &&
              assign_ids(sink, &whole, err) && choose_spec(sink, schema, &whole, &spec, err);

    if (ok) {
        for (size_t i = 0; i < schema->field_count; i++)
            schema->fields[i].id = whole.fields[i].id;
        switch_to(sink, schema, &whole, &spec);
        sink->reshape.replaces_rows = true;
    }
    iceberg_spec_free(&spec);
    schema_free(&whole);
    return ok;
}

const struct reshape_functions iceberg_reshape_functions = {.can_evolve = can_evolve,
                                                            .evolve = evolve,
                                                            .replace = replace,
                                                            .tag = iceberg_sink_tag,
                                                            .drop_table = iceberg_sink_drop_table};
