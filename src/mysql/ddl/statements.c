/* Tells what kind a statement is, and has it cut into steps. */
#include "base/alloc.h"
#include "mysql/ddl/reading.h"

static statement_reader *find_create(struct reading *reading)
{
    struct lexer *lexer = &reading->parser.lexer;

    reading->replaces = lexer_accept(lexer, "OR REPLACE");
    if (lexer_accept(lexer, "TABLE"))
        return read_create_table;
    if (lexer_accept(lexer, "TEMPORARY TABLE"))
        return read_temporary_table;
    if (LEXER_ACCEPT_ANY(lexer, "DATABASE", "SCHEMA"))
        return read_create_database;
    if (lexer_accept(lexer, "DEFINER =")) {
        lexer_advance(lexer);
        skip_brackets(&reading->parser);
        for (bool more = lexer_accept(lexer, "@"); more; more = lexer_accept(lexer, "."))
            lexer_advance(lexer);
    }
    if (lexer_accept(lexer, "TRIGGER"))
        return read_trigger;
    LEXER_ACCEPT_ANY(lexer, "ONLINE", "OFFLINE");
    return parse_index_kind(&reading->parser, &reading->index) ? read_create_index : NULL;
}

static statement_reader *find_alter(struct reading *reading)
{
    struct lexer *lexer = &reading->parser.lexer;

    lexer_accept(lexer, "ONLINE");
    reading->ignores = lexer_accept(lexer, "IGNORE");
    lexer_accept(lexer, "ONLINE");
    if (lexer_accept(lexer, "TABLE"))
        return read_alter_table;
    return LEXER_ACCEPT_ANY(lexer, "DATABASE", "SCHEMA") ? read_alter_database : NULL;
}

/* Moves past the words that tell what kind of statement it is. NULL if it is none of ours. */
static statement_reader *find_reader(struct reading *reading)
{
    struct lexer *lexer = &reading->parser.lexer;

    while (lexer_accept(lexer, "SET STATEMENT"))
        lexer_skip_past(lexer, "FOR");
    if (lexer_accept(lexer, "CREATE"))
        return find_create(reading);
    if (lexer_accept(lexer, "ALTER"))
        return find_alter(reading);
    if (LEXER_ACCEPT_ANY(lexer, "DROP TABLE", "DROP TABLES"))
        return read_drop_tables;
    if (LEXER_ACCEPT_ANY(lexer, "DROP DATABASE", "DROP SCHEMA"))
        return read_drop_database;
    if (lexer_accept(lexer, "DROP INDEX"))
        return read_drop_index;
    if (LEXER_ACCEPT_ANY(lexer, "RENAME TABLE", "RENAME TABLES"))
        return read_renames;
    if (LEXER_ACCEPT_ANY(lexer, "REPAIR TABLE", "REPAIR TABLES"))
        return read_repair;
    return lexer_accept(lexer, "TRUNCATE") ? read_truncate : NULL;
}

static bool is_doubtful(const struct dialect *dialect, const struct query *query,
                        const struct ddl_step *step)
{
    if (step->action == DDL_TRIGGER || !step->table.name)
        return false;
    return query->has_failed ||
           (step->action != DDL_DROP && step->action != DDL_CREATE &&
            dialect_is_temporary(dialect, query->session.thread, &step->table));
}

/* A statement that failed half way, or that may have met a temporary table, tells nothing sure. */
static void doubt_steps(struct reading *reading, const struct query *query)
{
    struct ddl *ddl = reading->ddl;

    for (size_t i = 0, count = ddl->step_count; i < count; i++) {
        struct ddl_step step = ddl->steps[i];

        if (!is_doubtful(reading->parser.dialect, query, &step))
            continue;
        ddl->steps[i].action = DDL_OPAQUE;
        if (step.action == DDL_RENAME)
            reading_add_step(reading, DDL_OPAQUE, &step.other, NULL);
    }
}

static bool read_statement(struct reading *reading, struct query *query, struct error *err)
{
    struct parser *parser = &reading->parser;
    struct buf converted = {0};
    bool ok = (!parser->dialect->server->names_ignore_case || dialect_load(parser->dialect, err)) &&
              parser_decode(parser, query, &converted, err);

    parser->lexer = lexer_start(query);

    statement_reader *read = ok ? find_reader(reading) : NULL;

    if (read == read_create_database || read == read_alter_database)
        ok = dialect_load(parser->dialect, err);
    if (ok && read && !read(reading))
        ok = error_set(err, ERROR_TABLE,
                       "a DDL statement names its table in a way that is not understood");
    doubt_steps(reading, query);
    buf_free(&converted);
    return ok;
}

bool ddl_parse(struct dialect *dialect, const struct query *query, uint32_t timestamp,
               struct ddl *ddl, struct error *err)
{
    static const char gh_ost_mark[] = "/* gh-ost */";
    struct query own = *query;
    struct reading reading = {.parser.dialect = dialect, .ddl = ddl, .timestamp = timestamp};

    *ddl = (struct ddl){0};
    own.skips_mariadb_comments = !dialect_is_mariadb(dialect);
    own.bracket_quotes = dialect_is_mariadb(dialect) && (query->session.sql_mode & MODE_MSSQL);
    reading.parser.lexer = lexer_start(&own);
    if (query->is_tentative || !find_reader(&reading))
        return true;
    ddl->is_from_gh_ost = memmem(own.text.data, own.text.len, gh_ost_mark, strlen(gh_ost_mark));

    bool ok = read_statement(&reading, &own, err);

    free(reading.index.name);
    table_name_free(&reading.table);
    table_name_free(&reading.other);
    table_name_free(&reading.parser.new_name);
    table_name_free(&reading.parser.side_table);
    dialect_hang_up(dialect);
    if (!ok)
        ddl_free(ddl);
    return ok;
}

void ddl_free(struct ddl *ddl)
{
    for (size_t i = 0; i < ddl->step_count; i++) {
        table_name_free(&ddl->steps[i].table);
        table_name_free(&ddl->steps[i].other);
        ddl_detail_free(ddl->steps[i].detail);
    }
    free(ddl->steps);
    *ddl = (struct ddl){0};
}
