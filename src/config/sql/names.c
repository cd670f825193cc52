/* Names of catalogs, databases, tables and columns, which are case-sensitive as in Flink. */
#include <stdio.h>

#include "base/utf8.h"
#include "config/sql/model.h"

#define MAX_LISTED_NAMES 4096
#define MAX_WEIGHT (16 * MIB)
#define SHOWN_CHARACTERS 48

struct shown names_show(const char *name)
{
    struct shown shown;
    struct buf printable = {0};

    utf8_append_printable(&printable, utf8_prefix(span_of_text(name), SHOWN_CHARACTERS));
    snprintf(shown.text, sizeof shown.text, "%s", buf_text(&printable));
    buf_free(&printable);
    return shown;
}

const struct script_catalog *names_find_catalog(const struct script *script, const char *name)
{
    for (size_t i = 0; i < script->catalog_count; i++) {
        if (strcmp(script->catalogs[i].name, name) == 0)
            return &script->catalogs[i];
    }
    return NULL;
}

struct script_table *names_find_table(const struct script *script, struct script_name name,
                                      bool is_temporary)
{
    for (size_t i = 0; i < script->table_count; i++) {
        struct script_table *table = &script->tables[i];

        if (!table->is_dropped && table->is_temporary == is_temporary &&
            strcmp(table->name.table, name.table) == 0 &&
            strcmp(table->name.database, name.database) == 0 &&
            strcmp(table->name.catalog, name.catalog) == 0)
            return table;
    }
    return NULL;
}

bool names_read(struct script *script, bool of_table, struct script_name *name, struct error *err)
{
    const char **slots[] = {&name->catalog, &name->database, &name->table};
    const char *parts[COUNT_OF(slots)];
    size_t most = of_table ? 3 : 2, count = 0;

    do {
        if (!sql_expect_name(&script->tokens, &parts[count++], err))
            return false;
    } while (count < most && sql_accept(&script->tokens, "."));
    *name = script->current;
    for (size_t i = 0; i < count; i++)
        *slots[most - count + i] = parts[i];
    return true;
}

bool names_read_table(struct script *script, const struct script_table **table, struct error *err)
{
    struct text_place place = sql_peek(&script->tokens, 0)->place;
    struct script_name name;

    if (!names_read(script, true, &name, err))
        return false;
    if (!(*table = names_find_table(script, name, true)) &&
        !(*table = names_find_table(script, name, false)))
        return place_error(err, place,
                           "the script has not declared %s.%s.%s; check the name and its letter "
                           "case, or put its CREATE TABLE IF NOT EXISTS before this",
                           names_show(name.catalog).text, names_show(name.database).text,
                           names_show(name.table).text);
    script->weight += (*table)->weight;
    return script->weight <= MAX_WEIGHT ||
           place_error(err, place,
                       "written out at each use, the tables come to over %zu MiB; split the script",
                       MAX_WEIGHT / MIB);
}

bool names_read_list(struct sql_tokens *tokens, struct strings *names, struct error *err)
{
    if (!sql_expect(tokens, "(", err))
        return false;
    do {
        struct text_place place = sql_peek(tokens, 0)->place;
        const char *name;

        if (!sql_expect_name(tokens, &name, err))
            return false;
        if (sql_token_is(sql_peek(tokens, 0), "("))
            return place_error(err, place,
                               "only columns can be listed here; add a column, and compute it in "
                               "the SELECT");
        if (strings_have(names, name))
            return place_error(err, place, "%s is listed twice; keep one", names_show(name).text);
        if (names->count == MAX_LISTED_NAMES)
            return place_error(err, place, "a list may hold %d columns at most; remove some",
                               MAX_LISTED_NAMES);
        strings_add(names, name);
    } while (sql_accept(tokens, ","));
    return sql_expect(tokens, ")", err);
}

struct token_range names_skip_expression(struct sql_tokens *tokens,
                                         bool (*ends)(const struct sql_token *token))
{
    size_t first = tokens->at;

    for (size_t depth = 0;; sql_next(tokens)) {
        const struct sql_token *token = sql_peek(tokens, 0);
        bool closes = sql_token_is(token, ")");

        if (token->kind == SQL_END || sql_token_is(token, ";") ||
            (depth == 0 && (closes || sql_token_is(token, ",") || (ends && ends(token)))))
            return (struct token_range){first, tokens->at};
        depth += sql_token_is(token, "(");
        depth -= closes;
    }
}
