#include "lake/paimon/outline.h"

#include "base/alloc.h"
#include "lake/json.h"
#include "lake/paimon/schema.h"
#include "lake/paimon/types.h"

#define APPEND_TABLE_FILE_SIZE "256mb"

static void add_partition_column(struct paimon_outline *outline, const json_t *fields,
                                 const char *name)
{
    strings_add(&outline->partition_keys, name);
    for (size_t i = 0; i < json_array_size(fields); i++) {
        const json_t *json = json_array_get(fields, i);
        const char *its_name = json_string_value(json_object_get(json, "name"));
        const char *type = json_string_value(json_object_get(json, "type"));
        struct field field = {.id = (int32_t)i, .name = (char *)name};

        if (its_name && type && strcmp(its_name, name) == 0 && paimon_type_parse(type, &field)) {
            schema_add_field(&outline->partition, field);
            return;
        }
    }
}

static bool parse_outline(struct paimon_outline *outline, const json_t *document, struct error *err)
{
    const json_t *names = json_object_get(document, "partitionKeys");

    if (!paimon_schema_properties(document, &outline->properties, err))
        return false;
    outline->has_key = json_array_size(json_object_get(document, "primaryKeys")) > 0;
    if (!outline->has_key && !properties_get(&outline->properties, "target-file-size"))
        properties_set(&outline->properties, "target-file-size", APPEND_TABLE_FILE_SIZE);
    paimon_options_survey(&outline->options, &outline->properties);
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));

        if (!name)
            return json_member_error("partitionKeys", err);
        add_partition_column(outline, json_object_get(document, "fields"), name);
    }
    return true;
}

bool paimon_outline_read(struct paimon_root root, struct paimon_outline *outline, struct error *err)
{
    struct paimon_id_range ids;

    *outline = (struct paimon_outline){0};
    if (!paimon_find_id_range(root, PAIMON_SCHEMAS, &ids, err))
        return false;
    outline->exists = ids.found;
    if (!ids.found)
        return true;

    char *path = paimon_numbered_path(root, PAIMON_SCHEMAS, ids.highest);
    struct buf text = {0};
    json_t *document = NULL;
    bool ok = store_read(root.store, path, &text, err);

    if (ok && !(paimon_schema_load(buf_span(&text), &document, err) &&
                parse_outline(outline, document, err))) {
        error_prefix(err, "cannot use %s", path);
        ok = false;
    }
    json_decref(document);
    buf_free(&text);
    free(path);
    return ok;
}

void paimon_outline_free(struct paimon_outline *outline)
{
    strings_free(&outline->partition_keys);
    schema_free(&outline->partition);
    properties_free(&outline->properties);
}
