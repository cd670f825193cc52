#include "mysql/key_reader.h"

#include "mysql/value_literal.h"

/* Few enough for the server to plan them as index ranges: MySQL gives up on those past
 * range_optimizer_max_mem_size, and MariaDB makes a subquery of a list of 1000. */
#define STATEMENT_KEYS 500
#define STATEMENT_BYTES (512 * KIB)

/* The server compares a list of other types as text or as doubles. */
static bool can_list(const struct table_definition *definition)
{
    enum column_kind kind = definition->columns[definition->key.parts[0].column].parsed.kind;

    return definition->key.part_count == 1 &&
           (kind == COLUMN_INTEGER || kind == COLUMN_CHAR || kind == COLUMN_VARCHAR);
}

/* False if no row can have the key. */
static bool append_key(const struct table_definition *definition, const struct batch *keys,
                       size_t row, struct buf *sql)
{
    for (size_t i = 0; i < definition->key.part_count; i++) {
        const struct source_column *column = &definition->columns[definition->key.parts[i].column];

        if (!can_list(definition)) {
            buf_append_text(sql, i > 0 ? " AND " : "");
            sql_append_name(sql, column->name);
            buf_append_text(sql, " = ");
        }
        if (!value_literal_append(column, keys, schema_find(keys->schema, column->name), row, sql))
            return false;
    }
    return true;
}

/* Takes keys from *row on, and gives how many of them the condition holds. */
static size_t write_condition(const struct table_definition *definition, const struct batch *keys,
                              size_t *row, struct buf *sql)
{
    bool is_list = can_list(definition);
    size_t count = 0;

    sql->len = 0;
    if (is_list)
        sql_append_name(sql, definition->columns[definition->key.parts[0].column].name);
    buf_append_text(sql, is_list ? " IN (" : "(");
    for (; *row < keys->count && count < STATEMENT_KEYS && sql->len < STATEMENT_BYTES; ++*row) {
        size_t start = sql->len;

        if (count > 0)
            buf_append_text(sql, is_list ? "," : " OR ");
        if (append_key(definition, keys, *row, sql))
            count++;
        else
            sql->len = start;
    }
    buf_append_byte(sql, ')');
    return count;
}

bool key_reader_read(struct chunk_reader *reader, const struct batch *keys, struct error *err)
{
    const struct table_definition *definition = reader->definition;
    struct buf condition = {0};
    uint64_t row_count;
    bool ok = true;

    for (size_t i = 0; i < definition->key.part_count; i++) {
        const char *name = definition->columns[definition->key.parts[i].column].name;

        if (schema_find(keys->schema, name) == keys->schema->field_count)
            return error_set(err, ERROR_TABLE, "the keys to read lack column %s" DEFINITION_CHANGED,
                             name);
    }
    for (size_t row = 0; ok && row < keys->count;) {
        if (write_condition(definition, keys, &row, &condition) > 0)
            ok = chunk_read_where(reader, buf_span(&condition), &row_count, err);
    }
    buf_free(&condition);
    return ok;
}
