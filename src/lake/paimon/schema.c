/* Turns the text of a schema file into a schema, and back. */
#include "lake/paimon/schema.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "lake/paimon/paths.h"
#include "lake/paimon/schema_internal.h"
#include "lake/paimon/types.h"

#define TEXT_LIMIT (64 * MIB)
#define COLUMN_LIMIT 10000
/* Paimon numbers the columns that it adds to data files from here. */
#define FIRST_SYSTEM_ID (INT32_MAX / 2)
/* Not an option, so that the versions which others derive from a file of ours lack it. */
#define PROVISIONAL "cdclake.provisional"
#define PIN_MARK "cdclake.pinned"
#define PIN_MODE "scan.mode"
#define PIN_SNAPSHOT "scan.snapshot-id"

static bool parse_column(const json_t *json, struct schema *columns, struct error *err)
{
    const json_t *type = json_object_get(json, "type");
    /* A nested type is an object with a name of its own. */
    const char *type_text =
        json_string_value(json_is_object(type) ? json_object_get(type, "type") : type);
    struct field field = {0};
    const char *name;

    if (!json_member_id(json, "id", &field.id, err) || !json_member_text(json, "name", &name, err))
        return false;
    if (!type_text)
        return json_member_error("type", err);
    if (!paimon_type_parse(type_text, &field))
        return error_set(
            err, ERROR_TABLE,
            "column '%.200s' has the type %.80s, which is not supported; drop it, or use "
            "a table of flat columns, with timestamps of up to 6 digits",
            name, type_text);
    if (field.id >= FIRST_SYSTEM_ID || schema_find(columns, name) < columns->field_count ||
        schema_find_id(columns, field.id) < columns->field_count)
        return json_member_error("fields", err);
    field.name = (char *)name;
    schema_add_field(columns, field);
    return true;
}

static bool parse_columns(const json_t *document, struct schema *columns, struct error *err)
{
    const json_t *fields = json_object_get(document, "fields");

    if (json_array_size(fields) == 0)
        return json_member_error("fields", err);
    if (json_array_size(fields) > COLUMN_LIMIT)
        return error_set(err, ERROR_TABLE, "it has over %d columns", COLUMN_LIMIT);
    for (size_t i = 0; i < json_array_size(fields); i++) {
        if (!parse_column(json_array_get(fields, i), columns, err))
            return false;
    }
    return true;
}

static bool holds(const struct schema *schema, const char *name)
{
    return schema_find(schema, name) < schema->field_count;
}

/* Gives false if `from` lacks the column, or `to` has it already. */
static bool pick_column(struct schema *to, const struct schema *from, const char *name)
{
    if (!holds(from, name) || holds(to, name))
        return false;
    schema_add_field(to, from->fields[schema_find(from, name)]);
    schema_add_key(to, to->field_count - 1);
    return true;
}

static bool pick_listed(struct schema *to, const struct paimon_schema *schema, const char *member,
                        struct error *err)
{
    const json_t *names = json_object_get(schema->document, member);

    if (!json_is_array(names))
        return json_member_error(member, err);
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));

        if (!name)
            return json_member_error(member, err);
        if (!pick_column(to, &schema->columns, name))
            return error_set(err, ERROR_TABLE,
                             "its %s name '%.200s' twice, or it has no such column; name each once",
                             member, name);
    }
    return true;
}

static bool parse_keys(struct paimon_schema *schema, struct error *err)
{
    struct schema primary = {0};
    bool ok = pick_listed(&schema->partition, schema, "partitionKeys", err) &&
              pick_listed(&primary, schema, "primaryKeys", err);

    for (size_t i = 0; i < primary.field_count; i++) {
        const char *name = primary.fields[i].name;

        schema_add_key(&schema->columns, schema_find(&schema->columns, name));
        if (!holds(&schema->partition, name))
            pick_column(&schema->key, &primary, name);
    }
    schema_free(&primary);
    if (ok && schema->columns.key_count == 0)
        return error_set(err, ERROR_TABLE,
                         "it has no primary key, and append tables are not supported");
    if (ok && schema->key.field_count == 0)
        return error_set(err, ERROR_TABLE,
                         "its partition columns cover the whole primary key, which Paimon forbids; "
                         "partition by other columns");
    return ok;
}

static bool parse_bucket_key(struct paimon_schema *schema, struct error *err)
{
    const char *list = properties_get(&schema->properties, PAIMON_BUCKET_KEY);

    if (!list || !*list) {
        schema_copy(&schema->bucket_key, &schema->key);
        return true;
    }
    if (schema->options.bucket == PAIMON_DYNAMIC_BUCKETS)
        return error_set(err, ERROR_TABLE,
                         "option 'bucket-key' needs fixed buckets; set 'bucket' to a count");

    char *copy = xstrdup(list);
    bool ok = true;

    for (char *rest = copy, *name; ok && (name = strsep(&rest, ","));) {
        ok = pick_column(&schema->bucket_key, &schema->key, name) ||
             error_set(err, ERROR_TABLE,
                       "option 'bucket-key' cannot hold '%.200s'; list columns of the primary key "
                       "that are not partition columns, each once and without spaces",
                       name);
    }
    free(copy);
    return ok;
}

bool paimon_schema_properties(const json_t *document, struct properties *properties,
                              struct error *err)
{
    json_int_t version = json_member_integer(document, "version");
    json_t *options = json_object_get(document, "options");

    if (!json_is_object(options))
        return json_member_error("options", err);
    json_to_properties(options, properties);
    /* Versions before the third had other defaults. */
    if (version < 2 && !properties_get(properties, "bucket"))
        properties_set(properties, "bucket", "1");
    if (version < 3 && !properties_get(properties, "file.format"))
        properties_set(properties, "file.format", "orc");
    return true;
}

static bool parse_options(struct paimon_schema *schema, struct error *err)
{
    return paimon_schema_properties(schema->document, &schema->properties, err) &&
           paimon_options_parse(&schema->options, &schema->properties, err) &&
           parse_bucket_key(schema, err) && paimon_check_partition_types(schema, err);
}

static void take_marks(struct paimon_schema *schema)
{
    json_t *options = json_object_get(schema->document, "options");

    schema->is_provisional = json_object_del(schema->document, PROVISIONAL) == 0;
    schema->is_pinned = json_object_del(options, PIN_MARK) == 0;
    if (schema->is_pinned) {
        json_object_del(options, PIN_MODE);
        json_object_del(options, PIN_SNAPSHOT);
    }
}

int32_t paimon_highest_field_id(const json_t *document, const struct schema *columns)
{
    json_int_t stated = json_member_integer(document, "highestFieldId");
    int32_t highest = (int32_t)MIN(MAX(stated, 0), FIRST_SYSTEM_ID);

    for (size_t i = 0; i < columns->field_count; i++)
        highest = MAX(highest, columns->fields[i].id);
    return highest;
}

bool paimon_schema_of_document(struct paimon_schema *schema, json_t *document, bool is_current,
                               struct error *err)
{
    *schema = (struct paimon_schema){.document = document};
    take_marks(schema);
    if (json_member_count(document, "id", &schema->id, err) &&
        parse_columns(document, &schema->columns, err) && parse_keys(schema, err) &&
        (!is_current || parse_options(schema, err))) {
        schema->highest_field_id = paimon_highest_field_id(document, &schema->columns);
        return true;
    }
    paimon_schema_free(schema);
    return false;
}

bool paimon_schema_load(struct span text, json_t **document, struct error *err)
{
    *document = NULL;
    return (text.len <= TEXT_LIMIT || error_set(err, ERROR_TABLE, "it is over 64 MiB")) &&
           json_file_parse(text, document, err);
}

bool paimon_schema_parse(struct paimon_schema *schema, struct span text, bool is_current,
                         struct error *err)
{
    json_t *document;

    *schema = (struct paimon_schema){0};
    return paimon_schema_load(text, &document, err) &&
           paimon_schema_of_document(schema, document, is_current, err);
}

char *paimon_schema_text(const struct paimon_schema *schema)
{
    return json_file_text(schema->document);
}

char *paimon_schema_provisional_text(const struct paimon_schema *schema,
                                     struct paimon_provision provision)
{
    json_t *document = json_deep_copy(schema->document);
    json_t *options = json_object_get(document, "options");

    json_object_set_new(document, "id", json_integer(provision.id));
    json_object_set_new(document, "highestFieldId", json_integer(provision.highest_field_id));
    json_object_set_new(document, "timeMillis", json_integer(clock_wall_ms()));
    json_object_set_new(document, PROVISIONAL, json_true());
    if (provision.pinned_snapshot > 0) {
        json_object_set_new(options, PIN_MARK, json_string("true"));
        json_object_set_new(options, PIN_MODE, json_string("from-snapshot-full"));
        json_object_set_new(options, PIN_SNAPSHOT,
                            json_sprintf("%" PRId64, provision.pinned_snapshot));
    }

    char *text = json_file_text(document);

    json_decref(document);
    return text;
}

void paimon_schema_free(struct paimon_schema *schema)
{
    schema_free(&schema->columns);
    schema_free(&schema->partition);
    schema_free(&schema->key);
    schema_free(&schema->bucket_key);
    properties_free(&schema->properties);
    json_decref(schema->document);
    *schema = (struct paimon_schema){0};
}
