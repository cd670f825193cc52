/* CREATE TABLE, for a source or for the lake. */
#include "base/alloc.h"
#include "config/sql/model.h"
#include "expr/type_name.h"

#define MAX_COLUMNS 4096

/* What LIKE can copy. */
enum feature {
    FEATURE_CONSTRAINTS,
    FEATURE_GENERATED,
    FEATURE_METADATA,
    FEATURE_OPTIONS,
    FEATURE_PARTITIONS,
    FEATURE_WATERMARKS,
    FEATURE_DISTRIBUTION,
    FEATURE_COUNT
};

void script_table_free(struct script_table *table)
{
    free(table->columns);
    strings_free(&table->key);
    strings_free(&table->partitions);
    settings_free(&table->options);
}

const struct script_column *script_table_column(const struct script_table *table, const char *name)
{
    for (size_t i = 0; i < table->column_count; i++) {
        if (strcmp(table->columns[i].name, name) == 0)
            return &table->columns[i];
    }
    return NULL;
}

static bool add_column(struct script_table *table, const struct script_column *column,
                       struct error *err)
{
    if (table->column_count == MAX_COLUMNS)
        return place_error(err, column->place, "a table may have %d columns at most; remove some",
                           MAX_COLUMNS);
    if (script_table_column(table, column->name))
        return place_error(err, column->place, "the column %s is declared twice; keep one",
                           names_show(column->name).text);
    *ARRAY_PUSH(table->columns, table->column_count) = *column;
    return true;
}

static bool read_string(struct sql_tokens *tokens, const char **text, struct error *err)
{
    if (sql_peek(tokens, 0)->kind != SQL_STRING)
        return sql_unexpected(tokens, "text in single quotes", err);
    *text = sql_next(tokens)->text;
    return true;
}

static bool skip_comment(struct sql_tokens *tokens, struct error *err)
{
    const char *comment;

    return !sql_accept(tokens, "COMMENT") || read_string(tokens, &comment, err);
}

/* Reads a key if one comes next. A column's own is given that column. */
static bool read_key(struct sql_tokens *tokens, struct script_table *table, const char *column,
                     struct error *err)
{
    struct text_place place = sql_peek(tokens, 0)->place;
    const char *name;

    if (sql_accept(tokens, "CONSTRAINT")) {
        if (!sql_expect_name(tokens, &name, err) || !sql_expect(tokens, "PRIMARY KEY", err))
            return false;
    } else if (!sql_accept(tokens, "PRIMARY KEY")) {
        return true;
    }
    if (table->key.count > 0)
        return place_error(err, place, "the table has two primary keys; keep one");
    if (column)
        strings_add(&table->key, column);
    else if (!names_read_list(tokens, &table->key, err))
        return false;
    sql_accept(tokens, "NOT ENFORCED");
    return true;
}

static bool starts_comment(const struct sql_token *token)
{
    return sql_token_is(token, "COMMENT") && token[1].kind == SQL_STRING;
}

static bool read_column(struct sql_tokens *tokens, struct script_table *table, struct error *err)
{
    struct script_column column = {.place = sql_peek(tokens, 0)->place};

    if (!sql_expect_name(tokens, &column.name, err))
        return false;
    if (sql_accept(tokens, "AS")) {
        column.kind = COLUMN_COMPUTED;
        column.expression = names_skip_expression(tokens, starts_comment);
        if (column.expression.first == column.expression.end)
            return sql_unexpected(tokens, "an expression", err);
        restoring_simplify(tokens, table, &column.expression);
    } else if (restoring_accept_geometry(tokens)) {
        column.type = (struct field){.type.id = TYPE_BINARY, .nullable = true};
    } else if (!type_name_parse(tokens, &column.type, err)) {
        return false;
    } else if (sql_accept(tokens, "METADATA")) {
        column.kind = COLUMN_METADATA;
        column.metadata_key = column.name;
        if (sql_accept(tokens, "FROM") && !read_string(tokens, &column.metadata_key, err))
            return false;
        sql_accept(tokens, "VIRTUAL");
    }
    return read_key(tokens, table, column.name, err) && skip_comment(tokens, err) &&
           add_column(table, &column, err);
}

static bool read_elements(struct sql_tokens *tokens, struct script_table *table, struct error *err)
{
    do {
        const struct sql_token *first = sql_peek(tokens, 0);
        bool is_key = sql_token_is(first, "PRIMARY") || sql_token_is(first, "CONSTRAINT");

        /* Nothing that we run waits for a watermark. */
        if (sql_accept(tokens, "WATERMARK FOR"))
            names_skip_expression(tokens, NULL);
        else if (!(is_key ? read_key(tokens, table, NULL, err) : read_column(tokens, table, err)))
            return false;
    } while (sql_accept(tokens, ","));
    return sql_accept(tokens, ")") || sql_unexpected(tokens, "a comma or )", err);
}

/* A feature that is named wins over ALL, whatever their order. */
static bool read_features(struct sql_tokens *tokens, bool *copies, struct error *err)
{
    static const char *const names[] = {"CONSTRAINTS", "GENERATED",  "METADATA",     "OPTIONS",
                                        "PARTITIONS",  "WATERMARKS", "DISTRIBUTION", "ALL"};
    bool is_named[FEATURE_COUNT + 1] = {0};
    bool is_open = sql_accept(tokens, "(");

    copies[FEATURE_COUNT] = true;
    while (is_open && !sql_accept(tokens, ")")) {
        bool includes = sql_accept(tokens, "INCLUDING") || sql_accept(tokens, "OVERWRITING");
        size_t feature = 0;

        if (!includes && !sql_accept(tokens, "EXCLUDING"))
            return sql_unexpected(tokens, "INCLUDING, EXCLUDING or OVERWRITING", err);
        while (!sql_accept(tokens, names[feature])) {
            if (++feature == COUNT_OF(names))
                return sql_unexpected(tokens, "ALL, OPTIONS, CONSTRAINTS or the like", err);
        }
        is_named[feature] = true;
        copies[feature] = includes;
    }
    for (size_t i = 0; i < FEATURE_COUNT; i++)
        copies[i] = copies[is_named[i] ? i : FEATURE_COUNT];
    return true;
}

/* The model's columns come first. One that is not physical may be declared anew, in its place. */
static bool inherit_columns(struct script_table *table, const struct script_table *model,
                            const bool *copies, struct error *err)
{
    struct script_table own = *table;
    bool ok = true;

    table->columns = NULL;
    table->column_count = 0;
    for (size_t i = 0; ok && i < model->column_count; i++) {
        const struct script_column *column = &model->columns[i];

        if (column->kind == COLUMN_PHYSICAL ||
            copies[column->kind == COLUMN_METADATA ? FEATURE_METADATA : FEATURE_GENERATED])
            ok = add_column(table, column, err);
    }
    for (size_t i = 0; ok && i < own.column_count; i++) {
        const struct script_column *old = script_table_column(table, own.columns[i].name);

        if (old && old->kind != COLUMN_PHYSICAL && old->kind == own.columns[i].kind)
            table->columns[old - table->columns] = own.columns[i];
        else
            ok = add_column(table, &own.columns[i], err);
    }
    free(own.columns);
    return ok;
}

static bool read_like(struct script *script, struct script_table *table, struct error *err)
{
    const struct script_table *model;
    bool copies[FEATURE_COUNT + 1];

    if (!names_read_table(script, &model, err) || !read_features(&script->tokens, copies, err))
        return false;
    table->weight += model->weight;
    if (copies[FEATURE_CONSTRAINTS] && table->key.count == 0)
        strings_copy(&table->key, &model->key);
    if (copies[FEATURE_PARTITIONS] && table->partitions.count == 0)
        strings_copy(&table->partitions, &model->partitions);
    if (copies[FEATURE_OPTIONS]) {
        struct settings own = table->options;

        table->options = (struct settings){0};
        with_merge(&table->options, &model->options);
        with_merge(&table->options, &own);
        settings_free(&own);
    }
    return inherit_columns(table, model, copies, err) &&
           (table->options.count <= MAX_WITH_OPTIONS ||
            place_error(err, table->place, "a table may have %d options at most; remove some",
                        MAX_WITH_OPTIONS));
}

static bool read_clauses(struct script *script, struct script_table *table, struct error *err)
{
    struct sql_tokens *tokens = &script->tokens;

    if ((sql_accept(tokens, "(") && !read_elements(tokens, table, err)) ||
        !skip_comment(tokens, err))
        return false;
    if (sql_token_is(sql_peek(tokens, 0), "DISTRIBUTED"))
        return place_error(err, sql_peek(tokens, 0)->place,
                           "DISTRIBUTED is not supported; for Paimon, set the options 'bucket' "
                           "and 'bucket-key'");
    if ((sql_accept(tokens, "PARTITIONED BY") &&
         !names_read_list(tokens, &table->partitions, err)) ||
        (sql_accept(tokens, "WITH") && !with_read(tokens, &table->options, err)) ||
        (sql_accept(tokens, "LIKE") && !read_like(script, table, err)))
        return false;
    if (sql_token_is(sql_peek(tokens, 0), "AS"))
        return place_error(err, sql_peek(tokens, 0)->place,
                           "CREATE TABLE ... AS is not supported; declare the columns and the key, "
                           "and add INSERT INTO ... SELECT");
    return table->column_count > 0 ||
           place_error(err, table->place, "the table has no columns; list them, or use LIKE");
}

static bool check_key(struct script_table *table, struct error *err)
{
    for (size_t i = 0; i < table->key.count; i++) {
        const struct script_column *column = script_table_column(table, table->key.items[i]);

        if (!column)
            return place_error(err, table->place,
                               "the key names %s, which is no column of the table; check its "
                               "letter case",
                               names_show(table->key.items[i]).text);
        table->columns[column - table->columns].type.nullable = false;
    }
    return true;
}

bool create_table_read(struct script *script, bool is_temporary, struct error *err)
{
    struct sql_tokens *tokens = &script->tokens;
    bool may_exist = sql_accept(tokens, "IF NOT EXISTS");
    const struct sql_token *first = sql_peek(tokens, 0);
    struct script_table table = {.place = first->place, .is_temporary = is_temporary};
    bool ok = names_read(script, true, &table.name, err) && read_clauses(script, &table, err) &&
              check_key(&table, err);
    const struct script_table *old = ok ? names_find_table(script, table.name, is_temporary) : NULL;

    table.weight += sql_peek(tokens, 0)->start - first->start;
    if (ok && !old) {
        *ARRAY_PUSH(script->tables, script->table_count) = table;
        return true;
    }
    script_table_free(&table);
    return ok &&
           (may_exist || place_error(err, first->place, "%s is also declared on line %u; keep one",
                                     names_show(old->name.table).text, old->place.line));
}
