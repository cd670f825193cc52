/* A definition to and from the JSON that the lake keeps. */
#include "base/alloc.h"
#include "mysql/definition.h"

/* NULL for an empty list, which is left out. */
static json_t *strings_to_json(const struct strings *list)
{
    json_t *array = list->count > 0 ? json_array() : NULL;

    for (size_t i = 0; i < list->count; i++)
        json_array_append_new(array, json_string(list->items[i]));
    return array;
}

static json_t *true_or_absent(bool value)
{
    return value ? json_true() : NULL;
}

static json_t *number_or_absent(unsigned value)
{
    return value > 0 ? json_integer(value) : NULL;
}

static json_t *column_to_json(const struct source_column *column)
{
    return json_pack(
        "{s:s, s:s, s:s*, s:s*, s:b, s:o*, s:o*, s:o*, s:o*}", "name", column->name, "type",
        column->type, "charset", column->charset, "collation", column->collation, "nullable",
        column->nullable, "labels", strings_to_json(&column->labels), "auto_increment",
        true_or_absent(column->auto_increment), "generation", number_or_absent(column->generation),
        "expression", strings_to_json(&column->expression));
}

json_t *source_index_to_json(const struct source_index *index)
{
    json_t *parts = json_array();

    for (size_t i = 0; i < index->part_count; i++) {
        const struct index_part *part = &index->parts[i];

        json_array_append_new(parts,
                              json_pack("{s:i, s:b, s:b, s:o*}", "column", (int)part->column,
                                        "descending", part->descending, "prefix", part->is_prefix,
                                        "length", number_or_absent(part->prefix_length)));
    }
    return json_pack("{s:s, s:o, s:o*, s:o*, s:o*}", "name", index->name, "parts", parts, "unique",
                     true_or_absent(index->unique), "kind", number_or_absent(index->kind),
                     "implicit", true_or_absent(index->is_implicit));
}

static json_t *foreign_key_to_json(const struct foreign_key *key)
{
    return json_pack("{s:s, s:o*, s:s, s:s, s:o*, s:i, s:i}", "name", key->name, "columns",
                     strings_to_json(&key->columns), "database", key->parent_database, "table",
                     key->parent_table, "references", strings_to_json(&key->parent_columns),
                     "on_delete", (int)key->on_delete, "on_update", (int)key->on_update);
}

json_t *definition_to_json(const struct table_definition *table)
{
    json_t *columns = json_array();
    json_t *indexes = table->is_partial ? NULL : json_array();
    json_t *foreign_keys = table->foreign_key_count > 0 ? json_array() : NULL;

    for (size_t i = 0; i < table->column_count; i++)
        json_array_append_new(columns, column_to_json(&table->columns[i]));
    for (size_t i = 0; i < table->index_count; i++)
        json_array_append_new(indexes, source_index_to_json(&table->indexes[i]));
    for (size_t i = 0; i < table->foreign_key_count; i++)
        json_array_append_new(foreign_keys, foreign_key_to_json(&table->foreign_keys[i]));
    return json_pack(
        "{s:s, s:s, s:o, s:i, s:o*, s:o*, s:o*, s:s*, s:s*, s:o*}", "database", table->database,
        "name", table->name, "columns", columns, "hidden", (int)table->hidden_count, "key",
        table->key.part_count > 0 ? source_index_to_json(&table->key) : NULL, "indexes", indexes,
        "foreign_keys", foreign_keys, "collation", table->collation, "engine", table->engine,
        "compressed", true_or_absent(table->is_compressed));
}

static bool strings_from_json(json_t *array, struct strings *list)
{
    size_t i;
    json_t *item;

    json_array_foreach (array, i, item) {
        if (!json_is_string(item))
            return false;
        strings_add(list, json_string_value(item));
    }
    return true;
}

static bool labels_from_json(json_t *labels, struct source_column *column)
{
    return strings_from_json(labels, &column->labels) &&
           column_type_has_labels(&column->parsed) == (column->labels.count > 0) &&
           (column->parsed.kind != COLUMN_SET || column->labels.count <= 64);
}

static bool column_from_json(json_t *json, struct source_column *column)
{
    const char *name, *type, *charset = NULL, *collation = NULL;
    json_t *labels = NULL, *expression = NULL;
    int nullable, auto_increment = 0, generation = GENERATED_NEVER;
    struct error ignored;

    if (json_unpack(json, "{s:s, s:s, s?s, s?s, s:b, s?o, s?b, s?i, s?o}", "name", &name, "type",
                    &type, "charset", &charset, "collation", &collation, "nullable", &nullable,
                    "labels", &labels, "auto_increment", &auto_increment, "generation", &generation,
                    "expression", &expression) != 0 ||
        generation < 0 || generation > GENERATED_STORED || !charset != !collation)
        return false;
    column->name = xstrdup(name);
    column->type = xstrdup(type);
    column->charset = charset ? xstrdup(charset) : NULL;
    column->collation = collation ? xstrdup(collation) : NULL;
    column->nullable = nullable;
    column->auto_increment = auto_increment;
    column->generation = generation;
    return strings_from_json(expression, &column->expression) &&
           column_type_parse(type, &column->parsed, &ignored) && labels_from_json(labels, column);
}

bool source_index_from_json(json_t *json, struct source_index *index)
{
    const char *name;
    json_t *parts, *part;
    int unique = 0, implicit = 0, kind = INDEX_SORTED;
    size_t i;

    if (json_unpack(json, "{s:s, s:o, s?b, s?i, s?b}", "name", &name, "parts", &parts, "unique",
                    &unique, "kind", &kind, "implicit", &implicit) != 0 ||
        kind < 0 || kind > INDEX_VECTOR)
        return false;
    index->unique = unique;
    index->kind = kind;
    index->is_implicit = implicit;
    index->name = xstrdup(name);
    json_array_foreach (parts, i, part) {
        int column, descending, prefix, length = 0;

        if (json_unpack(part, "{s:i, s:b, s:b, s?i}", "column", &column, "descending", &descending,
                        "prefix", &prefix, "length", &length) != 0)
            return false;
        *ARRAY_PUSH(index->parts, index->part_count) =
            (struct index_part){(size_t)column, descending, prefix, (uint32_t)length};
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

static bool add_index(json_t *json, struct table_definition *table)
{
    struct source_index *index = ARRAY_PUSH(table->indexes, table->index_count);

    if (!source_index_from_json(json, index))
        return false;
    for (size_t i = 0; i < index->part_count; i++) {
        if (index->parts[i].column >= table->column_count &&
            index->parts[i].column != PART_EXPRESSION)
            return false;
    }
    return index->part_count > 0;
}

static bool foreign_key_from_json(json_t *json, struct foreign_key *key)
{
    const char *name, *database, *table;
    json_t *columns, *references = NULL;
    int on_delete, on_update;

    if (json_unpack(json, "{s:s, s:o, s:s, s:s, s?o, s:i, s:i}", "name", &name, "columns", &columns,
                    "database", &database, "table", &table, "references", &references, "on_delete",
                    &on_delete, "on_update", &on_update) != 0 ||
        MIN(on_delete, on_update) < 0 || MAX(on_delete, on_update) > ACTION_SET_NULL)
        return false;
    key->name = xstrdup(name);
    key->parent_database = xstrdup(database);
    key->parent_table = xstrdup(table);
    key->on_delete = on_delete;
    key->on_update = on_update;
    return strings_from_json(columns, &key->columns) && key->columns.count > 0 &&
           strings_from_json(references, &key->parent_columns);
}

static bool details_from_json(json_t *root, struct table_definition *table)
{
    const char *collation = NULL, *engine = NULL;
    json_t *indexes = NULL, *foreign_keys = NULL, *item;
    int compressed = 0;
    size_t i;

    if (json_unpack(root, "{s?o, s?o, s?s, s?s, s?b}", "indexes", &indexes, "foreign_keys",
                    &foreign_keys, "collation", &collation, "engine", &engine, "compressed",
                    &compressed) != 0)
        return false;
    table->is_partial = !indexes;
    table->collation = collation ? xstrdup(collation) : NULL;
    table->engine = engine ? xstrdup(engine) : NULL;
    table->is_compressed = compressed;
    json_array_foreach (indexes, i, item) {
        if (!add_index(item, table))
            return false;
    }
    json_array_foreach (foreign_keys, i, item) {
        if (!foreign_key_from_json(item, ARRAY_PUSH(table->foreign_keys, table->foreign_key_count)))
            return false;
    }
    return true;
}

static bool table_from_json(json_t *root, struct table_definition *table)
{
    const char *database, *name;
    json_t *columns, *key = NULL, *item;
    int hidden;
    size_t i;

    if (json_unpack(root, "{s:s, s:s, s:o, s:i, s?o}", "database", &database, "name", &name,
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
    if (table->column_count == 0 || !details_from_json(root, table))
        return false;
    return !key ||
           (source_index_from_json(key, &table->key) && source_index_fits(&table->key, table));
}

bool definition_from_json(json_t *json, struct table_definition *definition)
{
    *definition = (struct table_definition){0};
    if (json && table_from_json(json, definition))
        return true;
    definition_free(definition);
    return false;
}
