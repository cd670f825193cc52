/* Reads a definition from the source. */
#include <mysqld_error.h>

#include "base/alloc.h"
#include "mysql/clause.h"
#include "mysql/definition_batch.h"
#include "mysql/labels.h"

/* Each look-up gives the table's database and name first. */
enum {
    AT_DATABASE,
    AT_TABLE,
    AT_FIRST
};
enum {
    TABLES_TYPE = AT_FIRST,
    TABLES_COLLATION,
    TABLES_ENGINE,
    TABLES_ROW_FORMAT,
};
enum {
    COLUMNS_NAME = AT_FIRST,
    COLUMNS_TYPE,
    COLUMNS_CHARSET,
    COLUMNS_COLLATION,
    COLUMNS_NULLABLE,
    COLUMNS_EXTRA,
};
enum {
    PARTS_INDEX = AT_FIRST,
    PARTS_NON_UNIQUE,
    PARTS_COLUMN,
    PARTS_ORDER,
    PARTS_PREFIX,
    PARTS_KIND
};

struct reading {
    struct connection *connection;
    struct table_definition *table;
    struct definition_batch *batch; /* NULL for a table on its own. */
    struct result created;          /* Of SHOW CREATE TABLE. */
};

static bool has_value(const struct result *result, size_t row, size_t column, const char *text)
{
    const char *value = result_value(result, row, column);

    return value && strcmp(value, text) == 0;
}

/* The servers take a list of one name for an equality, and so open that table and no other. */
static bool look_up(const struct reading *reading, const char *selection, const char *order,
                    struct result *result, struct error *err)
{
    const struct table_definition *table = reading->table;
    struct definition_batch alone = {.database = table->database};

    strings_add(&alone.names, table->name);

    bool ok =
        definition_batch_look_up(reading->connection, reading->batch ? reading->batch : &alone,
                                 table->name, selection, order, result, err);

    definition_batch_free(&alone);
    return ok;
}

/* Runs `sql` with the table's name and `tail` after it, and frees it. */
static bool try_access(const struct reading *reading, struct buf *sql, const char *tail,
                       struct result *result, struct error *err)
{
    sql_append_table(sql, reading->table->database, reading->table->name);
    buf_append_text(sql, tail);

    bool ok = connection_query(reading->connection, buf_text(sql), result, err);
    unsigned number = connection_error_number(reading->connection);

    if (number == ER_TABLEACCESS_DENIED_ERROR || number == ER_COLUMNACCESS_DENIED_ERROR) {
        sql->len = 0;
        sql_append_table(sql, reading->table->database, reading->table->name);
        error_format(err, ERROR_CONFIG,
                     "this user may not read the whole table, and grants on columns are not "
                     "enough; GRANT SELECT ON %s to it",
                     buf_text(sql));
    }
    buf_free(sql);
    return ok;
}

/* Grants on columns alone would hide the others from information_schema; they fail this. */
static bool show_create_table(struct reading *reading, struct error *err)
{
    struct buf sql = {0};

    buf_append_text(&sql, "SHOW CREATE TABLE ");
    return try_access(reading, &sql, "", &reading->created, err);
}

static bool check_select_grant(const struct reading *reading, struct error *err)
{
    struct buf sql = {0};

    for (size_t i = 0; i < reading->table->column_count; i++) {
        buf_append_text(&sql, i == 0 ? "SELECT " : ", ");
        sql_append_name(&sql, reading->table->columns[i].name);
    }
    buf_append_text(&sql, " FROM ");
    return try_access(reading, &sql, " LIMIT 0", NULL, err);
}

static void read_options(const struct result *found, struct table_definition *table)
{
    const char *collation = result_value(found, 0, TABLES_COLLATION);
    const char *engine = result_value(found, 0, TABLES_ENGINE);

    table->collation = collation ? xstrdup(collation) : NULL;
    table->engine = clause_lower(xstrdup(engine ? engine : ""));
    table->is_compressed = has_value(found, 0, TABLES_ROW_FORMAT, "Compressed");
}

static bool read_table(const struct reading *reading, struct error *err)
{
    struct result found = {0};
    bool ok = look_up(
        reading, "TABLE_TYPE, TABLE_COLLATION, ENGINE, ROW_FORMAT FROM information_schema.TABLES",
        "", &found, err);

    if (ok && found.row_count == 0)
        ok = error_set(err, ERROR_TABLE, "the table does not exist");
    else if (ok && has_value(&found, 0, TABLES_TYPE, "SYSTEM VERSIONED"))
        ok = error_set(err, ERROR_TABLE,
                       "the table is system-versioned, so the binlog mixes its history with its "
                       "rows; use ALTER TABLE ... DROP SYSTEM VERSIONING, or add it to "
                       "source.tables.exclude");
    else if (ok && !has_value(&found, 0, TABLES_TYPE, "BASE TABLE"))
        ok = error_set(err, ERROR_TABLE, "it is a %s, not a table; add it to source.tables.exclude",
                       result_value(&found, 0, TABLES_TYPE));
    else if (ok)
        read_options(&found, reading->table);
    result_free(&found);
    return ok;
}

static bool add_column(const struct reading *reading, const struct result *rows, size_t row,
                       struct error *err)
{
    struct table_definition *table = reading->table;
    struct source_column *column = ARRAY_PUSH(table->columns, table->column_count);
    const char *charset = result_value(rows, row, COLUMNS_CHARSET);
    const char *collation = result_value(rows, row, COLUMNS_COLLATION);
    const char *extra = result_value(rows, row, COLUMNS_EXTRA);

    column->name = xstrdup(result_value(rows, row, COLUMNS_NAME));
    column->type = xstrdup(result_value(rows, row, COLUMNS_TYPE));
    column->nullable = has_value(rows, row, COLUMNS_NULLABLE, "YES");
    column->auto_increment = extra && strstr(extra, "auto_increment");
    if (extra && strstr(extra, "VIRTUAL GENERATED"))
        column->generation = GENERATED_VIRTUAL;
    else if (extra && strstr(extra, "STORED GENERATED"))
        column->generation = GENERATED_STORED;
    if (charset && collation && strcmp(charset, "binary") != 0) {
        column->charset = xstrdup(charset);
        column->collation = xstrdup(collation);
    }
    if (column_type_parse(column->type, &column->parsed, err) &&
        (!column_type_has_labels(&column->parsed) ||
         labels_read(reading->connection, table, column, err)))
        return true;
    error_prefix(err, "column %s", column->name);
    return false;
}

static bool read_columns(const struct reading *reading, struct error *err)
{
    struct result rows = {0};
    bool ok = look_up(reading,
                      "COLUMN_NAME, COLUMN_TYPE, CHARACTER_SET_NAME, COLLATION_NAME, IS_NULLABLE, "
                      "EXTRA FROM information_schema.COLUMNS",
                      " ORDER BY ORDINAL_POSITION", &rows, err);

    if (ok && rows.row_count == 0)
        ok = error_set(err, ERROR_TABLE, "the table does not exist");
    for (size_t row = 0; ok && row < rows.row_count; row++)
        ok = add_column(reading, &rows, row, err);
    result_free(&rows);
    return ok;
}

static enum index_kind index_kind_of(const struct result *rows, size_t row)
{
    static const char *const names[] = {[INDEX_HASH] = "HASH",
                                        [INDEX_FULLTEXT] = "FULLTEXT",
                                        [INDEX_SPATIAL] = "SPATIAL",
                                        [INDEX_VECTOR] = "VECTOR"};

    for (size_t kind = INDEX_HASH; kind < COUNT_OF(names); kind++) {
        if (has_value(rows, row, PARTS_KIND, names[kind]))
            return kind;
    }
    return INDEX_SORTED;
}

/* Reads the index that starts at *row, and moves past it. */
static void add_index(struct table_definition *table, const struct result *rows, size_t *row)
{
    struct source_index *index = ARRAY_PUSH(table->indexes, table->index_count);

    index->name = xstrdup(result_value(rows, *row, PARTS_INDEX));
    index->unique = has_value(rows, *row, PARTS_NON_UNIQUE, "0");
    index->kind = index_kind_of(rows, *row);
    for (; *row < rows->row_count && has_value(rows, *row, PARTS_INDEX, index->name); ++*row) {
        struct index_part *part = ARRAY_PUSH(index->parts, index->part_count);
        const char *name = result_value(rows, *row, PARTS_COLUMN);
        const char *prefix = result_value(rows, *row, PARTS_PREFIX);
        size_t column = name ? definition_find(table, name) : table->column_count;

        part->column = column < table->column_count ? column : PART_EXPRESSION;
        part->descending = has_value(rows, *row, PARTS_ORDER, "D");
        if (prefix && index->kind <= INDEX_HASH)
            part->prefix_length = (uint32_t)strtoul(prefix, NULL, 10);
        part->is_prefix = index->kind == INDEX_HASH || part->prefix_length > 0;
    }
}

static bool read_indexes(const struct reading *reading, struct error *err)
{
    struct result rows = {0};
    bool ok = look_up(reading,
                      "INDEX_NAME, NON_UNIQUE, COLUMN_NAME, COLLATION, SUB_PART, INDEX_TYPE "
                      "FROM information_schema.STATISTICS",
                      " ORDER BY CAST(INDEX_NAME AS BINARY), SEQ_IN_INDEX", &rows, err);

    for (size_t row = 0; row < rows.row_count;)
        add_index(reading->table, &rows, &row);
    result_free(&rows);
    return ok;
}

/* Moves the index to the front, after those that were placed before it. */
static void place_index(struct table_definition *table, const char *name, size_t *placed)
{
    for (size_t i = *placed; name && i < table->index_count; i++) {
        struct source_index index = table->indexes[i];

        if (strcmp(index.name, name) == 0) {
            table->indexes[i] = table->indexes[*placed];
            table->indexes[(*placed)++] = index;
            return;
        }
    }
}

static void read_printed_foreign_key(struct lexer *lexer, const char *name,
                                     struct table_definition *table)
{
    struct foreign_key key = {.name = xstrdup(name)};

    if (clause_take_names(lexer, &key.columns) &&
        clause_take_reference(lexer, table->database, &key))
        *ARRAY_PUSH(table->foreign_keys, table->foreign_key_count) = key;
    else
        foreign_key_free(&key);
}

static void read_printed_column(struct lexer *lexer, const char *name,
                                struct table_definition *table)
{
    size_t column = definition_find(table, name);

    if (column == table->column_count || table->columns[column].generation == GENERATED_NEVER)
        return;
    while (!clause_at_item_end(lexer) && !lexer_accept(lexer, "AS"))
        clause_skip(lexer);
    clause_take_expression(lexer, &table->columns[column].expression);
}

static void read_printed_item(struct lexer *lexer, struct table_definition *table, size_t *placed)
{
    bool is_index = lexer_accept(lexer, "KEY") || lexer_accept(lexer, "UNIQUE KEY") ||
                    lexer_accept(lexer, "FULLTEXT KEY") || lexer_accept(lexer, "SPATIAL KEY") ||
                    lexer_accept(lexer, "VECTOR KEY") || lexer_at(lexer, "PRIMARY");
    bool is_constraint = !is_index && lexer_accept(lexer, "CONSTRAINT");
    char *name = lexer_take_name(lexer);

    if (is_index)
        place_index(table, name, placed);
    else if (name && !is_constraint)
        read_printed_column(lexer, name, table);
    else if (name && lexer_accept(lexer, "FOREIGN KEY"))
        read_printed_foreign_key(lexer, name, table);
    free(name);
}

/* information_schema does not give the order of indexes, and some servers hide foreign keys in it
 * from a user with only SELECT. */
static void read_printed(const struct reading *reading)
{
    struct query query = {.text = span_of_text(result_value(&reading->created, 0, 1))};
    struct lexer lexer = lexer_start(&query);
    size_t placed = 0;

    while (lexer.kind != TOKEN_END && !lexer_accept(&lexer, "("))
        lexer_advance(&lexer);
    do {
        read_printed_item(&lexer, reading->table, &placed);
        while (!clause_at_item_end(&lexer))
            clause_skip(&lexer);
    } while (lexer_accept(&lexer, ","));
}

static bool read_definition(struct connection *connection, struct definition_batch *batch,
                            const char *database, const char *name,
                            struct table_definition *definition, struct error *err)
{
    struct reading reading = {.connection = connection, .table = definition, .batch = batch};

    *definition = (struct table_definition){.database = xstrdup(database), .name = xstrdup(name)};

    bool ok = show_create_table(&reading, err) && read_table(&reading, err) &&
              read_columns(&reading, err) && check_select_grant(&reading, err) &&
              read_indexes(&reading, err);

    if (ok) {
        read_printed(&reading);
        definition_choose_key(definition);
        definition_sort_foreign_keys(definition);
    } else {
        definition_free(definition);
    }
    result_free(&reading.created);
    return ok;
}

bool definition_read(struct connection *connection, const char *database, const char *name,
                     struct table_definition *definition, struct error *err)
{
    return read_definition(connection, NULL, database, name, definition, err);
}

bool definition_read_in(struct connection *connection, struct definition_batch *batch,
                        const char *name, struct table_definition *definition, struct error *err)
{
    return read_definition(connection, batch, batch->database, name, definition, err);
}

bool definition_exists(struct connection *connection, const char *database, const char *name,
                       bool *exists, struct error *err)
{
    struct table_definition table = {.database = (char *)database, .name = (char *)name};
    struct reading reading = {.connection = connection, .table = &table};
    struct result found = {0};
    bool ok = look_up(&reading, "TABLE_TYPE FROM information_schema.TABLES", "", &found, err);

    *exists = found.row_count > 0;
    result_free(&found);
    return ok;
}

static bool is_led_by(const struct table_definition *table, const struct source_index *index,
                      const char *column)
{
    return definition_same_name(table->columns[index->parts[0].column].name, column);
}

static bool gives_order(const struct table_definition *table, const struct source_index *index)
{
    return index->kind == INDEX_SORTED && !source_index_has_prefix(index) &&
           source_index_is_required(index, table);
}

bool definition_read_order(struct connection *connection, const struct table_definition *definition,
                           const char *column, struct source_index *order, struct error *err)
{
    const struct source_index *key = &definition->key;
    struct table_definition now = {.database = definition->database,
                                   .name = definition->name,
                                   .columns = definition->columns,
                                   .column_count = definition->column_count};
    struct reading reading = {.connection = connection, .table = &now};

    *order = (struct source_index){0};
    if (column && !is_led_by(definition, key, column) && !read_indexes(&reading, err))
        return false;
    for (size_t i = 0; i < now.index_count; i++) {
        if (!order->name && gives_order(&now, &now.indexes[i]) &&
            is_led_by(&now, &now.indexes[i], column))
            *order = now.indexes[i];
        else
            source_index_free(&now.indexes[i]);
    }
    free(now.indexes);
    if (!order->name)
        order->name = xstrdup(key->name);
    /* InnoDB ends every index with the key, which makes the order unique. */
    for (size_t i = 0; i < key->part_count; i++) {
        if (!source_index_has(order, key->parts[i].column))
            *ARRAY_PUSH(order->parts, order->part_count) = key->parts[i];
    }
    return true;
}
