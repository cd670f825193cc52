#include "mysql/statement.h"

#include "base/alloc.h"
#include "mysql/charset.h"
#include "mysql/lexer.h"

static void add_any_table(struct statement *statement, const char *database)
{
    strings_add(&statement->databases, database);
    strings_add(&statement->tables, "");
}

static bool take_table(struct lexer *lexer, struct statement *statement)
{
    char *database;
    char *table;

    if (!lexer_take_table(lexer, &database, &table))
        return false;
    strings_adopt(&statement->databases, database);
    strings_adopt(&statement->tables, table);
    return true;
}

static void skip_modifiers(struct lexer *lexer)
{
    while (LEXER_ACCEPT_ANY(lexer, "IF EXISTS", "IF NOT EXISTS", "LOW_PRIORITY", "HIGH_PRIORITY",
                            "DELAYED", "QUICK", "IGNORE", "INTO", "TABLE"))
        continue;
}

static void read_one_table(struct lexer *lexer, struct statement *statement)
{
    skip_modifiers(lexer);
    if (!take_table(lexer, statement))
        add_any_table(statement, "");
}

static bool precedes_table(const struct lexer *lexer)
{
    static const char *const words[] = {",", "(", "FROM", "JOIN", "STRAIGHT_JOIN", "USING"};

    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (lexer_at(lexer, words[i]))
            return true;
    }
    return false;
}

/* Some aliases and columns count as tables too. What follows SET or WHERE only reads. */
static void read_table_list(struct lexer *lexer, struct statement *statement)
{
    bool expects_table = true;

    skip_modifiers(lexer);
    for (int depth = 0; lexer->kind != TOKEN_END;) {
        bool is_lead = precedes_table(lexer);

        if (depth == 0 && (lexer_at(lexer, "SET") || lexer_at(lexer, "WHERE")))
            return;
        depth += lexer_at(lexer, "(") - lexer_at(lexer, ")");
        if (is_lead || !expects_table || !take_table(lexer, statement))
            lexer_advance(lexer);
        expects_table = is_lead;
    }
}

static void read_every_name(struct lexer *lexer, struct statement *statement)
{
    while (lexer->kind != TOKEN_END) {
        if (!take_table(lexer, statement))
            lexer_advance(lexer);
    }
}

static void read_alter(struct lexer *lexer, struct statement *statement)
{
    read_one_table(lexer, statement);
    /* A second table, as in EXCHANGE PARTITION p WITH TABLE t and CONVERT TABLE t TO PARTITION. */
    while (lexer_skip_past(lexer, "TABLE"))
        take_table(lexer, statement);
}

static void read_database(struct lexer *lexer, struct statement *statement)
{
    skip_modifiers(lexer);

    char *database = lexer_take_name(lexer);

    add_any_table(statement, database ? database : "");
    free(database);
}

static void read_drop_index(struct lexer *lexer, struct statement *statement)
{
    lexer_skip_past(lexer, "ON");
    read_one_table(lexer, statement);
}

static void read_load(struct lexer *lexer, struct statement *statement)
{
    lexer_skip_past(lexer, "INTO");
    read_one_table(lexer, statement);
}

/* Logged only when a stored function wrote something, and we cannot see into it. */
static void read_call(struct lexer *lexer, struct statement *statement)
{
    (void)lexer;
    add_any_table(statement, "");
}

static const struct {
    const char *verb;
    enum statement_kind kind;
    void (*read_names)(struct lexer *lexer, struct statement *statement);
} verbs[] = {
    {"ALTER TABLE", STATEMENT_DDL, read_alter},
    {"ALTER IGNORE TABLE", STATEMENT_DDL, read_alter},
    {"ALTER ONLINE", STATEMENT_DDL, read_alter},
    {"ALTER IGNORE ONLINE", STATEMENT_DDL, read_alter},
    {"CREATE OR REPLACE TABLE", STATEMENT_DDL, read_one_table},
    {"CREATE OR REPLACE DATABASE", STATEMENT_DDL, read_database},
    {"CREATE OR REPLACE SCHEMA", STATEMENT_DDL, read_database},
    {"DROP TABLE", STATEMENT_DDL, read_every_name},
    {"DROP TABLES", STATEMENT_DDL, read_every_name},
    {"DROP DATABASE", STATEMENT_DDL, read_database},
    {"DROP SCHEMA", STATEMENT_DDL, read_database},
    {"DROP INDEX", STATEMENT_DDL, read_drop_index},
    {"RENAME TABLE", STATEMENT_DDL, read_every_name},
    {"RENAME TABLES", STATEMENT_DDL, read_every_name},
    {"REPAIR TABLE", STATEMENT_DDL, read_every_name},
    {"REPAIR TABLES", STATEMENT_DDL, read_every_name},
    {"TRUNCATE", STATEMENT_DDL, read_one_table},
    {"INSERT", STATEMENT_WRITE, read_one_table},
    {"REPLACE", STATEMENT_WRITE, read_one_table},
    {"UPDATE", STATEMENT_WRITE, read_table_list},
    {"DELETE", STATEMENT_WRITE, read_table_list},
    {"ANALYZE UPDATE", STATEMENT_WRITE, read_table_list},
    {"ANALYZE DELETE", STATEMENT_WRITE, read_table_list},
    {"WITH", STATEMENT_WRITE, read_every_name},
    {"LOAD", STATEMENT_WRITE, read_load},
    {"SELECT", STATEMENT_WRITE, read_call},
    {"DO", STATEMENT_WRITE, read_call},
};

void statement_read(const struct query *query, struct statement *statement)
{
    struct lexer lexer = lexer_start(query);

    *statement = (struct statement){.names_are_utf8 = query->is_utf8};
    while (lexer_accept(&lexer, "SET STATEMENT"))
        lexer_skip_past(&lexer, "FOR");
    for (size_t i = 0; i < COUNT_OF(verbs); i++) {
        if (lexer_accept(&lexer, verbs[i].verb)) {
            statement->kind = verbs[i].kind;
            statement->verb = verbs[i].verb;
            verbs[i].read_names(&lexer, statement);
            return;
        }
    }
}

void statement_widen_to_databases(struct statement *statement)
{
    for (size_t i = 0; i < statement->tables.count; i++) {
        if (statement->databases.items[i][0])
            statement->tables.items[i][0] = '\0';
    }
}

void statement_free(struct statement *statement)
{
    strings_free(&statement->databases);
    strings_free(&statement->tables);
    *statement = (struct statement){0};
}

static bool is_ascii(const char *text)
{
    return ascii_prefix(span_of_text(text)) == strlen(text);
}

static bool may_name(const struct statement *statement, const char *written, const char *name,
                     bool ignore_case)
{
    /* We fold neither character sets nor the case of other letters, so any such name may match. */
    if ((ignore_case || !statement->names_are_utf8) && !is_ascii(written) && !is_ascii(name))
        return true;
    return !written[0] || (ignore_case ? strcasecmp(written, name) : strcmp(written, name)) == 0;
}

bool statement_names(const struct statement *statement, const char *database, const char *table,
                     bool ignore_case)
{
    for (size_t i = 0; i < statement->tables.count; i++) {
        const char *written = statement->tables.items[i];
        /* With no default database, a bare word is a keyword or an alias. */
        bool is_stray_word = written[0] && !statement->databases.items[i][0];

        if (!is_stray_word && may_name(statement, written, table, ignore_case) &&
            may_name(statement, statement->databases.items[i], database, ignore_case))
            return true;
    }
    return false;
}
