/* Makes a table's first version and its next ones. Each is made by parsing a document, so ours pass
 * the checks that others' must. */
#include "base/clock.h"
#include "lake/paimon/schema_internal.h"
#include "lake/paimon/types.h"

#define FORMAT_VERSION 3
#define KEY_PREFIX "_KEY_"

static bool is_reserved(const char *name)
{
    static const char *const reserved[] = {"_SEQUENCE_NUMBER", "_VALUE_KIND", "_LEVEL", "_ROW_ID",
                                           "rowkind"};

    for (size_t i = 0; i < COUNT_OF(reserved); i++) {
        if (strcmp(name, reserved[i]) == 0)
            return true;
    }
    return strncmp(name, KEY_PREFIX, strlen(KEY_PREFIX)) == 0;
}

void paimon_key_partition_columns(struct schema *columns, const struct strings *partition_keys)
{
    for (size_t i = 0; i < partition_keys->count; i++) {
        size_t index = schema_find(columns, partition_keys->items[i]);

        if (!key_has_id(columns, columns->fields[index].id))
            schema_add_key(columns, index);
    }
}

/* `old_fields` may be NULL. */
static bool describe_columns(json_t *document, const struct schema *columns,
                             const json_t *old_fields, struct error *err)
{
    json_t *fields = json_member_container(document, "fields", JSON_ARRAY);

    for (size_t i = 0; i < columns->field_count; i++) {
        struct field field = columns->fields[i];

        if (is_reserved(field.name))
            return error_set(err, ERROR_TABLE,
                             "Paimon keeps the column name '%s' for itself; rename the column",
                             field.name);
        field.nullable = field.nullable && !key_has_id(columns, field.id);

        char *type = paimon_type_text(&field);
        json_t *json = json_pack("{sissss}", "id", field.id, "name", field.name, "type", type);

        free(type);
        if (json_array_append_new(fields, json) != 0)
            return error_set(err, ERROR_TABLE, "column name '%s' is not valid UTF-8", field.name);

        const json_t *old = json_find_by_id(old_fields, "id", field.id);

        json_object_set(json, "description", json_object_get(old, "description"));
        if (json_equal(json_object_get(old, "type"), json_object_get(json, "type")))
            json_object_set(json, "defaultValue", json_object_get(old, "defaultValue"));
    }
    json_object_set_new(document, "highestFieldId",
                        json_integer(paimon_highest_field_id(document, columns)));
    return true;
}

static void describe_keys(json_t *document, const struct schema *columns,
                          const struct strings *partition_keys)
{
    json_t *partition = json_member_container(document, "partitionKeys", JSON_ARRAY);
    json_t *primary = json_member_container(document, "primaryKeys", JSON_ARRAY);

    for (size_t i = 0; partition_keys && i < partition_keys->count; i++)
        json_array_append_new(partition, json_string_nocheck(partition_keys->items[i]));
    for (size_t i = 0; i < columns->key_count; i++)
        json_array_append_new(primary, json_string(columns->fields[columns->key[i]].name));
}

/* Takes over the document. */
static bool finish_version(struct paimon_schema *schema, json_t *document, int64_t id,
                           const struct properties *options, struct error *err)
{
    json_object_set_new(document, "id", json_integer(id));
    json_object_set_new(document, "timeMillis", json_integer(clock_wall_ms()));
    if (json_set_properties(json_member_container(document, "options", JSON_OBJECT), options, err))
        return paimon_schema_of_document(schema, document, true, err);
    json_decref(document);
    return false;
}

bool paimon_schema_create(struct paimon_schema *schema, const struct schema *columns,
                          const struct strings *partition_keys, const struct properties *options,
                          struct error *err)
{
    json_t *document = json_pack("{sisi}", "version", FORMAT_VERSION, "id", 0);

    *schema = (struct paimon_schema){0};
    if (!describe_columns(document, columns, NULL, err)) {
        json_decref(document);
        return false;
    }
    describe_keys(document, columns, partition_keys);
    return finish_version(schema, document, 0, options, err);
}

static json_t *copy_document(const struct paimon_schema *base)
{
    json_t *document = json_deep_copy(base->document);

    json_object_set_new(document, "highestFieldId", json_integer(base->highest_field_id));
    return document;
}

bool paimon_schema_with_option(struct paimon_schema *schema, const struct paimon_schema *base,
                               const char *key, const char *value, struct error *err)
{
    struct properties option = {0};

    *schema = (struct paimon_schema){0};
    properties_set(&option, key, value);

    bool ok = finish_version(schema, copy_document(base), base->id + 1, &option, err);

    properties_free(&option);
    return ok;
}

static const char *const content_members[] = {"fields", "partitionKeys", "primaryKeys", "options"};

bool paimon_schema_with_columns(struct paimon_schema *schema, const struct paimon_schema *base,
                                const struct schema *columns, const struct strings *partition_keys,
                                const struct properties *options, struct error *err)
{
    json_t *document = copy_document(base);

    *schema = (struct paimon_schema){0};
    for (size_t i = 0; i < COUNT_OF(content_members); i++)
        json_object_del(document, content_members[i]);
    if (!describe_columns(document, columns, json_object_get(base->document, "fields"), err)) {
        json_decref(document);
        return false;
    }
    describe_keys(document, columns, partition_keys);
    return finish_version(schema, document, base->id + 1, options, err);
}

bool paimon_schemas_agree(const struct paimon_schema *a, const struct paimon_schema *b)
{
    for (size_t i = 0; i < COUNT_OF(content_members); i++) {
        if (!json_equal(json_object_get(a->document, content_members[i]),
                        json_object_get(b->document, content_members[i])))
            return false;
    }
    return true;
}
