/* A definition to and from the JSON that the lake keeps. */
#include "base/alloc.h"
#include "mysql/definition.h"

static json_t *column_to_json(const struct source_column *column)
{
    json_t *labels = column->labels.count > 0 ? json_array() : NULL;

    for (size_t i = 0; i < column->labels.count; i++)
        json_array_append_new(labels, json_string(column->labels.items[i]));
    return json_pack("{s:s, s:s, s:s*, s:s*, s:b, s:o*}", "name", column->name, "type",
                     column->type, "charset", column->charset, "collation", column->collation,
                     "nullable", column->nullable, "labels", labels);
}

json_t *source_index_to_json(const struct source_index *index)
{
    json_t *parts = json_array();

    for (size_t i = 0; i < index->part_count; i++) {
        const struct index_part *part = &index->parts[i];

        json_array_append_new(parts,
                              json_pack("{s:i, s:b, s:b}", "column", (int)part->column,
                                        "descending", part->descending, "prefix", part->is_prefix));
    }
    return json_pack("{s:s, s:o}", "name", index->name, "parts", parts);
}

char *definition_to_text(const struct table_definition *definition)
{
    json_t *columns = json_array();

    for (size_t i = 0; i < definition->column_count; i++)
        json_array_append_new(columns, column_to_json(&definition->columns[i]));

    json_t *root =
        json_pack("{s:s, s:s, s:o, s:i, s:o}", "database", definition->database, "name",
                  definition->name, "columns", columns, "hidden", (int)definition->hidden_count,
                  "key", source_index_to_json(&definition->key));
    char *text = json_dumps(root, JSON_COMPACT);

    json_decref(root);
    return text;
}

static bool labels_from_json(json_t *labels, struct source_column *column)
{
    size_t i;
    json_t *label;

    json_array_foreach (labels, i, label) {
        if (!json_is_string(label))
            return false;
        strings_add(&column->labels, json_string_value(label));
    }
    return column_type_has_labels(&column->parsed) == (column->labels.count > 0) &&
           (column->parsed.kind != COLUMN_SET || column->labels.count <= 64);
}

static bool column_from_json(json_t *json, struct source_column *column)
{
    const char *name, *type, *charset = NULL, *collation = NULL;
    json_t *labels = NULL;
    int nullable;
    struct error ignored;

    if (json_unpack(json, "{s:s, s:s, s?s, s?s, s:b, s?o}", "name", &name, "type", &type, "charset",
                    &charset, "collation", &collation, "nullable", &nullable, "labels",
                    &labels) != 0)
        return false;
    column->name = xstrdup(name);
    column->type = xstrdup(type);
    column->charset = charset ? xstrdup(charset) : NULL;
    column->collation = collation ? xstrdup(collation) : NULL;
    column->nullable = nullable;
    return column_type_parse(type, &column->parsed, &ignored) && labels_from_json(labels, column);
}

bool source_index_from_json(json_t *json, struct source_index *index)
{
    const char *name;
    json_t *parts, *part;
    size_t i;

    if (json_unpack(json, "{s:s, s:o}", "name", &name, "parts", &parts) != 0)
        return false;
    index->name = xstrdup(name);
    json_array_foreach (parts, i, part) {
        int column, descending, prefix;

        if (json_unpack(part, "{s:i, s:b, s:b}", "column", &column, "descending", &descending,
                        "prefix", &prefix) != 0)
            return false;
        *ARRAY_PUSH(index->parts, index->part_count) =
            (struct index_part){(size_t)column, descending, prefix};
    }
    return true;
}

bool source_index_fits(const struct source_index *index, const struct table_definition *definition)
{
    for (size_t i = 0; i < index->part_count; i++) {
        if (index->parts[i].column >= definition->column_count)
            return false;
    }
    return index->part_count > 0;
}

static bool table_from_json(json_t *root, struct table_definition *table)
{
    const char *database, *name;
    json_t *columns, *key, *item;
    int hidden;
    size_t i;

    if (json_unpack(root, "{s:s, s:s, s:o, s:i, s:o}", "database", &database, "name", &name,
                    "columns", &columns, "hidden", &hidden, "key", &key) != 0 ||
        hidden < 0 || json_array_size(columns) > MAX_COLUMNS)
        return false;
    table->database = xstrdup(database);
    table->name = xstrdup(name);
    table->hidden_count = (size_t)hidden;
    json_array_foreach (columns, i, item) {
        if (!column_from_json(item, ARRAY_PUSH(table->columns, table->column_count)))
            return false;
    }
    return source_index_from_json(key, &table->key) && source_index_fits(&table->key, table);
}

bool definition_from_text(const char *text, struct table_definition *definition, struct error *err)
{
    json_t *root = json_loads(text, 0, NULL);

    *definition = (struct table_definition){0};

    bool ok = root && table_from_json(root, definition);

    json_decref(root);
    if (ok)
        return true;
    definition_free(definition);
    return error_set(err, ERROR_TABLE,
                     "the source definition kept in the lake table is damaged, or was written by "
                     "a newer cdclake; upgrade, or move the lake table away to load it afresh");
}
