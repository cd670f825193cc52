/* Tells one statement from another, and reads the short ones. */
#include "base/alloc.h"
#include "config/sql/model.h"

#define MAX_STATEMENTS 10000
#define MEMORY_CATALOG "default_catalog"
#define MEMORY_DATABASE "default_database"
#define LAKE_DATABASE "default"
#define NO_VIEWS "views are not supported; put the view's SELECT into the INSERT"
#define NO_FUNCTIONS "user-defined functions are not supported; use the built-in ones"

static void skip_statement(struct sql_tokens *tokens)
{
    while (sql_peek(tokens, 0)->kind != SQL_END && !sql_token_is(sql_peek(tokens, 0), ";"))
        sql_next(tokens);
}

static bool pass_over(struct script *script, struct error *err)
{
    struct sql_tokens *tokens = &script->tokens;
    unsigned line = tokens->items[tokens->at - 1].place.line;

    (void)err;
    strings_adopt(&script->pipeline->notes,
                  xasprintf("the statement on line %u has no effect", line));
    /* It stops at the end of the line, so that a missing semicolon hides no statement. */
    while (sql_peek(tokens, 0)->place.line == line && sql_peek(tokens, 0)->kind != SQL_END &&
           !sql_token_is(sql_peek(tokens, 0), ";"))
        sql_next(tokens);
    return true;
}

static bool read_comment_and_options(struct sql_tokens *tokens, struct settings *options,
                                     struct error *err)
{
    if (sql_accept(tokens, "COMMENT") && sql_peek(tokens, 0)->kind == SQL_STRING)
        sql_next(tokens);
    return !sql_accept(tokens, "WITH") || with_read(tokens, options, err);
}

static bool create_catalog(struct script *script, struct error *err)
{
    struct sql_tokens *tokens = &script->tokens;
    bool may_exist = sql_accept(tokens, "IF NOT EXISTS");
    struct script_catalog catalog = {.place = sql_peek(tokens, 0)->place};
    bool ok = sql_expect_name(tokens, &catalog.name, err) &&
              read_comment_and_options(tokens, &catalog.options, err) &&
              with_expand(&catalog.options, "default-database", &catalog.default_database, err);

    if (ok && !names_find_catalog(script, catalog.name)) {
        *ARRAY_PUSH(script->catalogs, script->catalog_count) = catalog;
        return true;
    }
    settings_free(&catalog.options);
    free(catalog.default_database);
    return ok &&
           (may_exist || place_error(err, catalog.place, "the catalog %s exists already; keep one",
                                     names_show(catalog.name).text));
}

static bool check_catalog(const struct script *script, const char *name, struct error *err)
{
    return names_find_catalog(script, name) ||
           place_error(err, script->tokens.items[script->tokens.at - 1].place,
                       "there is no catalog %s; put its CREATE CATALOG before this",
                       names_show(name).text);
}

/* A database is created in the lake with its first table. */
static bool create_database(struct script *script, struct error *err)
{
    struct settings options = {0};
    struct script_name name;

    sql_accept(&script->tokens, "IF NOT EXISTS");

    bool ok = names_read(script, false, &name, err) && check_catalog(script, name.catalog, err) &&
              read_comment_and_options(&script->tokens, &options, err);

    if (ok && options.count > 0)
        strings_adopt(&script->pipeline->notes,
                      xasprintf("the options of the database %s have no effect",
                                names_show(name.database).text));
    settings_free(&options);
    return ok;
}

static bool use_catalog(struct script *script, struct error *err)
{
    const char *name;

    if (!sql_expect_name(&script->tokens, &name, err) || !check_catalog(script, name, err))
        return false;

    const char *database = names_find_catalog(script, name)->default_database;

    script->current = (struct script_name){name, database ? database : LAKE_DATABASE, NULL};
    return true;
}

static bool use_database(struct script *script, struct error *err)
{
    struct script_name name;

    if (!names_read(script, false, &name, err) || !check_catalog(script, name.catalog, err))
        return false;
    script->current = name;
    return true;
}

static bool create_table(struct script *script, struct error *err)
{
    return create_table_read(script, false, err);
}

static bool create_temporary_table(struct script *script, struct error *err)
{
    return create_table_read(script, true, err);
}

static bool drop(struct script *script, bool is_temporary, struct error *err)
{
    struct text_place place = sql_peek(&script->tokens, 0)->place;
    struct script_name name;

    sql_accept(&script->tokens, "IF EXISTS");
    if (!names_read(script, true, &name, err))
        return false;

    const struct script_catalog *catalog = names_find_catalog(script, name.catalog);
    struct script_table *table = names_find_table(script, name, is_temporary);

    if (!is_temporary && catalog && lake_is_catalog(catalog))
        return place_error(err, place,
                           "a lake table is never dropped, since the script is read at every "
                           "start; remove this, and use cdclake resync to load it anew");
    if (table)
        table->is_dropped = true;
    return true;
}

static bool drop_table(struct script *script, struct error *err)
{
    return drop(script, false, err);
}

static bool drop_temporary_table(struct script *script, struct error *err)
{
    return drop(script, true, err);
}

static const struct statement {
    const char *words;
    bool (*read)(struct script *script, struct error *err);
    const char *refusal;
} statements[] = {
    {.words = "SET", .read = session_read_set},
    {.words = "RESET", .read = session_read_reset},
    {.words = "CREATE TABLE", .read = create_table},
    {.words = "CREATE TEMPORARY TABLE", .read = create_temporary_table},
    {.words = "CREATE CATALOG", .read = create_catalog},
    {.words = "CREATE DATABASE", .read = create_database},
    {.words = "USE CATALOG", .read = use_catalog},
    {.words = "USE MODULES", .read = pass_over},
    {.words = "USE", .read = use_database},
    {.words = "DROP TABLE", .read = drop_table},
    {.words = "DROP TEMPORARY TABLE", .read = drop_temporary_table},
    {.words = "INSERT", .read = insert_read},
    {.words = "EXECUTE INSERT", .read = insert_read},
    {.words = "ADD JAR", .read = pass_over},
    {.words = "SHOW", .read = pass_over},
    {.words = "DESCRIBE", .read = pass_over},
    {.words = "DESC", .read = pass_over},
    {.words = "CREATE VIEW", .refusal = NO_VIEWS},
    {.words = "CREATE TEMPORARY VIEW", .refusal = NO_VIEWS},
    {.words = "CREATE FUNCTION", .refusal = NO_FUNCTIONS},
    {.words = "CREATE TEMPORARY FUNCTION", .refusal = NO_FUNCTIONS},
    {.words = "CREATE TEMPORARY SYSTEM FUNCTION", .refusal = NO_FUNCTIONS},
    {.words = "ALTER", .refusal = "ALTER is not supported; change the CREATE statement instead"},
    {.words = "SELECT",
     .refusal = "a SELECT by itself writes nothing; remove it, or put INSERT INTO before it"},
};

static bool read_statement(struct script *script, struct error *err)
{
    struct sql_tokens *tokens = &script->tokens;
    struct text_place place = sql_peek(tokens, 0)->place;

    for (const struct statement *kind = statements; kind < statements + COUNT_OF(statements);
         kind++) {
        if (!sql_accept(tokens, kind->words))
            continue;
        if (kind->refusal)
            return place_error(err, place, "%s", kind->refusal);
        if (script->in_statement_set && kind->read != insert_read)
            return place_error(err, place,
                               "a statement set holds only INSERTs; put END; before this");
        return kind->read(script, err);
    }
    return place_error(err, place,
                       "this statement is not supported; a script holds SET, CREATE CATALOG, "
                       "CREATE DATABASE, USE, CREATE TABLE and INSERT INTO, as in cdclake.sql(5)");
}

/* Every INSERT runs in the one pipeline, so a set only groups them. */
static bool accept_set_mark(struct script *script)
{
    struct sql_tokens *tokens = &script->tokens;
    bool is_mark = script->in_statement_set ? sql_accept(tokens, "END")
                                            : sql_accept(tokens, "EXECUTE STATEMENT SET BEGIN") ||
                                                  sql_accept(tokens, "BEGIN STATEMENT SET");

    script->in_statement_set ^= is_mark;
    return is_mark;
}

static bool expect_end(struct sql_tokens *tokens, struct error *err)
{
    return sql_peek(tokens, 0)->kind == SQL_END || sql_accept(tokens, ";") ||
           place_error(err, sql_peek(tokens, 0)->place,
                       "the statement should have ended; put a semicolon before this, or remove "
                       "it");
}

bool statements_read(struct script *script, struct error *err)
{
    struct sql_tokens *tokens = &script->tokens;

    *ARRAY_PUSH(script->catalogs, script->catalog_count) = (struct script_catalog){
        .name = MEMORY_CATALOG, .default_database = xstrdup(MEMORY_DATABASE)};
    script->current = (struct script_name){MEMORY_CATALOG, MEMORY_DATABASE, NULL};
    for (size_t count = 0; sql_peek(tokens, 0)->kind != SQL_END;) {
        script->job += !script->in_statement_set;
        if (sql_accept(tokens, ";") || accept_set_mark(script))
            continue;
        if (++count > MAX_STATEMENTS)
            return place_error(err, sql_peek(tokens, 0)->place,
                               "a script may hold %d statements at most; split it", MAX_STATEMENTS);
        if (read_statement(script, err) && expect_end(tokens, err))
            continue;
        if (!script->source_only || script->is_beyond_reading)
            return false;
        skip_statement(tokens);
    }
    return !script->in_statement_set || script->source_only ||
           place_error(err, sql_peek(tokens, 0)->place, "the statement set never ends; add END;");
}
