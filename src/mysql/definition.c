#include "mysql/definition.h"

#include <mysqld_error.h>

#include "base/alloc.h"
#include "mysql/labels.h"

/* Each look-up gives the table's database and name first. */
enum {
    AT_DATABASE,
    AT_TABLE,
    AT_FIRST
};
enum {
    TABLES_TYPE = AT_FIRST
};
enum {
    COLUMNS_NAME = AT_FIRST,
    COLUMNS_TYPE,
    COLUMNS_CHARSET,
    COLUMNS_COLLATION,
    COLUMNS_NULLABLE,
    COLUMNS_KEY,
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
    struct result columns; /* A row for each column of the table. */
};

static bool has_value(const struct result *result, size_t row, size_t column, const char *text)
{
    const char *value = result_value(result, row, column);

    return value && strcmp(value, text) == 0;
}

/* information_schema may compare names without regard to case or accents. */
static void keep_rows_of(const struct table_definition *table, struct result *result)
{
    size_t width = result->column_count;
    size_t kept = 0;

    for (size_t row = 0; row < result->row_count; row++) {
        bool keep = has_value(result, row, AT_DATABASE, table->database) &&
                    has_value(result, row, AT_TABLE, table->name);

        for (size_t i = 0; i < width; i++) {
            if (keep)
                result->values[kept * width + i] = result->values[row * width + i];
            else
                free(result->values[row * width + i]);
        }
        kept += keep;
    }
    result->row_count = kept;
}

/* Plain equalities let the server open this one table and no other. */
static bool look_up(const struct reading *reading, const char *selection, const char *order,
                    struct result *result, struct error *err)
{
    struct buf sql = {0};

    buf_printf(&sql, "SELECT TABLE_SCHEMA, TABLE_NAME, %s WHERE TABLE_SCHEMA = ", selection);
    sql_append_text(&sql, reading->table->database);
    buf_append_text(&sql, " AND TABLE_NAME = ");
    sql_append_text(&sql, reading->table->name);
    buf_append_text(&sql, order);

    bool ok = connection_query(reading->connection, buf_text(&sql), result, err);

    if (ok)
        keep_rows_of(reading->table, result);
    buf_free(&sql);
    return ok;
}

/* Runs `sql` with the table's name and `tail` after it, and frees it. */
static bool try_access(const struct reading *reading, struct buf *sql, const char *tail,
                       struct error *err)
{
    sql_append_table(sql, reading->table->database, reading->table->name);
    buf_append_text(sql, tail);

    bool ok = connection_query(reading->connection, buf_text(sql), NULL, err);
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
static bool check_table_grant(const struct reading *reading, struct error *err)
{
    struct buf sql = {0};

    buf_append_text(&sql, "SHOW CREATE TABLE ");
    return try_access(reading, &sql, "", err);
}

static bool check_select_grant(const struct reading *reading, struct error *err)
{
    struct buf sql = {0};

    for (size_t i = 0; i < reading->table->column_count; i++) {
        buf_append_text(&sql, i == 0 ? "SELECT " : ", ");
        sql_append_name(&sql, reading->table->columns[i].name);
    }
    buf_append_text(&sql, " FROM ");
    return try_access(reading, &sql, " LIMIT 0", err);
}

static bool check_table_type(const struct reading *reading, struct error *err)
{
    struct result found = {0};
    bool ok = look_up(reading, "TABLE_TYPE FROM information_schema.TABLES", "", &found, err);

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
    result_free(&found);
    return ok;
}

static bool add_column(const struct reading *reading, size_t row, struct error *err)
{
    const struct result *rows = &reading->columns;
    struct table_definition *table = reading->table;
    struct source_column *column = ARRAY_PUSH(table->columns, table->column_count);
    const char *charset = result_value(rows, row, COLUMNS_CHARSET);
    const char *collation = result_value(rows, row, COLUMNS_COLLATION);

    column->name = xstrdup(result_value(rows, row, COLUMNS_NAME));
    column->type = xstrdup(result_value(rows, row, COLUMNS_TYPE));
    column->nullable = has_value(rows, row, COLUMNS_NULLABLE, "YES");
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

static bool read_columns(struct reading *reading, struct error *err)
{
    if (!look_up(reading,
                 "COLUMN_NAME, COLUMN_TYPE, CHARACTER_SET_NAME, COLLATION_NAME, IS_NULLABLE, "
                 "COLUMN_KEY FROM information_schema.COLUMNS",
                 " ORDER BY ORDINAL_POSITION", &reading->columns, err))
        return false;
    if (reading->columns.row_count == 0)
        return error_set(err, ERROR_TABLE, "the table does not exist");
    for (size_t row = 0; row < reading->columns.row_count; row++) {
        if (!add_column(reading, row, err))
            return false;
    }
    return true;
}

static size_t find_column(const struct table_definition *table, const char *name)
{
    size_t i = 0;

    while (i < table->column_count && (!name || strcmp(table->columns[i].name, name) != 0))
        i++;
    return i;
}

void source_index_free(struct source_index *index)
{
    free(index->name);
    free(index->parts);
    *index = (struct source_index){0};
}

struct listed_index {
    struct source_index index;
    bool unique;
    bool sorted;
    bool on_required_columns;
    size_t hidden_count;
};

static bool list_indexes(struct connection *connection, const struct table_definition *table,
                         struct result *rows, struct error *err)
{
    struct reading reading = {.connection = connection, .table = (struct table_definition *)table};

    return look_up(&reading,
                   "INDEX_NAME, NON_UNIQUE, COLUMN_NAME, COLLATION, SUB_PART, INDEX_TYPE "
                   "FROM information_schema.STATISTICS",
                   " ORDER BY CAST(INDEX_NAME AS BINARY), SEQ_IN_INDEX", rows, err);
}

/* Reads the index that starts at *row, and moves past it. */
static struct listed_index read_index(const struct table_definition *table,
                                      const struct result *rows, size_t *row)
{
    bool hashed = has_value(rows, *row, PARTS_KIND, "HASH");
    struct listed_index listed = {.unique = has_value(rows, *row, PARTS_NON_UNIQUE, "0"),
                                  .sorted = has_value(rows, *row, PARTS_KIND, "BTREE"),
                                  .on_required_columns = true};
    struct source_index *index = &listed.index;

    index->name = xstrdup(result_value(rows, *row, PARTS_INDEX));
    listed.hidden_count = listed.unique && hashed;
    for (; *row < rows->row_count && has_value(rows, *row, PARTS_INDEX, index->name); ++*row) {
        struct index_part *part = ARRAY_PUSH(index->parts, index->part_count);

        part->column = find_column(table, result_value(rows, *row, PARTS_COLUMN));
        part->descending = has_value(rows, *row, PARTS_ORDER, "D");
        part->is_prefix = hashed || result_value(rows, *row, PARTS_PREFIX);
        listed.sorted &= !part->is_prefix;
        listed.hidden_count += !result_value(rows, *row, PARTS_COLUMN); /* An expression. */
        listed.on_required_columns &=
            part->column < table->column_count && !table->columns[part->column].nullable;
    }
    return listed;
}

/* Lower is better. The server marks the key that it treats as primary: rows are stored in its
 * order, and a minimal row image holds its columns. */
static size_t rank_key(const struct reading *reading, const struct source_index *index)
{
    enum {
        HAS_PREFIX = 1 << 8,
        UNMARKED = 1 << 9
    };
    size_t rank = index->part_count;

    if (strcmp(index->name, "PRIMARY") == 0)
        return 0;
    for (size_t i = 0; i < index->part_count; i++) {
        if (index->parts[i].is_prefix)
            rank |= HAS_PREFIX;
        if (!has_value(&reading->columns, index->parts[i].column, COLUMNS_KEY, "PRI"))
            rank |= UNMARKED;
    }
    return rank;
}

static bool refuse_keyless(const struct table_definition *table, struct error *err)
{
    struct buf name = {0};

    sql_append_table(&name, table->database, table->name);
    error_format(err, ERROR_TABLE,
                 "it has no primary key and no unique key on NOT NULL columns, so changes cannot "
                 "be matched to rows; add one, such as with ALTER TABLE %s ADD COLUMN row_id "
                 "BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY",
                 buf_text(&name));
    buf_free(&name);
    return false;
}

static bool read_key(const struct reading *reading, struct error *err)
{
    struct table_definition *table = reading->table;
    struct result rows = {0};

    if (!list_indexes(reading->connection, table, &rows, err))
        return false;
    for (size_t row = 0; row < rows.row_count;) {
        struct listed_index listed = read_index(table, &rows, &row);

        table->hidden_count += listed.hidden_count;
        if (listed.unique && listed.on_required_columns &&
            (!table->key.name ||
             rank_key(reading, &listed.index) < rank_key(reading, &table->key))) {
            source_index_free(&table->key);
            table->key = listed.index;
        } else {
            source_index_free(&listed.index);
        }
    }
    result_free(&rows);
    return table->key.name || refuse_keyless(table, err);
}

static bool index_has(const struct source_index *index, size_t column)
{
    for (size_t i = 0; i < index->part_count; i++) {
        if (index->parts[i].column == column)
            return true;
    }
    return false;
}

static bool is_led_by(const struct table_definition *table, const struct source_index *index,
                      const char *column)
{
    return strcasecmp(table->columns[index->parts[0].column].name, column) == 0;
}

bool definition_read_order(struct connection *connection, const struct table_definition *definition,
                           const char *column, struct source_index *order, struct error *err)
{
    const struct source_index *key = &definition->key;
    struct result rows = {0};

    *order = (struct source_index){0};
    if (column && !is_led_by(definition, key, column) &&
        !list_indexes(connection, definition, &rows, err))
        return false;
    for (size_t row = 0; row < rows.row_count && !order->name;) {
        struct listed_index listed = read_index(definition, &rows, &row);

        if (listed.sorted && listed.on_required_columns &&
            is_led_by(definition, &listed.index, column))
            *order = listed.index;
        else
            source_index_free(&listed.index);
    }
    result_free(&rows);
    if (!order->name)
        order->name = xstrdup(key->name);
    /* InnoDB ends every index with the key, which makes the order unique. */
    for (size_t i = 0; i < key->part_count; i++) {
        if (!index_has(order, key->parts[i].column))
            *ARRAY_PUSH(order->parts, order->part_count) = key->parts[i];
    }
    return true;
}

bool definition_read(struct connection *connection, const char *database, const char *name,
                     struct table_definition *definition, struct error *err)
{
    struct reading reading = {.connection = connection, .table = definition};

    *definition = (struct table_definition){.database = xstrdup(database), .name = xstrdup(name)};

    bool ok = check_table_grant(&reading, err) && check_table_type(&reading, err) &&
              read_columns(&reading, err) && check_select_grant(&reading, err) &&
              read_key(&reading, err);

    result_free(&reading.columns);
    if (!ok)
        definition_free(definition);
    return ok;
}

void definition_free(struct table_definition *definition)
{
    for (size_t i = 0; i < definition->column_count; i++) {
        struct source_column *column = &definition->columns[i];

        free(column->name);
        free(column->type);
        free(column->charset);
        free(column->collation);
        strings_free(&column->labels);
    }
    free(definition->database);
    free(definition->name);
    free(definition->columns);
    source_index_free(&definition->key);
    *definition = (struct table_definition){0};
}

bool definition_is_key(const struct table_definition *definition, size_t column)
{
    return index_has(&definition->key, column);
}
