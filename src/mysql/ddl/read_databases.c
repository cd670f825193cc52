/* The statements about databases, whose defaults later tables take. */
#include "base/alloc.h"
#include "mysql/ddl/reading.h"

static bool take_database(struct reading *reading)
{
    if (!parse_name(&reading->parser, &reading->table.database))
        return false;
    dialect_fold(reading->parser.dialect, &reading->table.database);
    return true;
}

/* Tables that took the default that the source told us may in truth have had the one before. */
static void set_database_collation(struct reading *reading, const struct collation *collation)
{
    struct database *database = dialect_database(reading->parser.dialect, reading->table.database);
    bool was_asked_after = database->asked_at >= reading->timestamp;

    for (size_t i = 0; was_asked_after && i < database->presumed_tables.count; i++)
        reading_add_step(reading, DDL_OPAQUE,
                         &(struct table_name){database->name, database->presumed_tables.items[i]},
                         NULL);
    strings_free(&database->presumed_tables);
    database->asked_at = 0;
    database->collation = collation;
}

bool read_drop_database(struct reading *reading)
{
    lexer_accept(&reading->parser.lexer, "IF EXISTS");
    if (!take_database(reading))
        return false;

    struct database *database = dialect_database(reading->parser.dialect, reading->table.database);

    strings_free(&database->presumed_tables);
    database->collation = NULL;
    return reading_add_step(reading, DDL_DROP, &reading->table, NULL);
}

static void read_database_options(struct reading *reading, bool is_new)
{
    struct parser *parser = &reading->parser;
    const struct query_session *session = &parser->lexer.query->session;
    struct text_spec text = {0};

    while (parser->lexer.kind != TOKEN_END) {
        if (!parse_text_option(parser, &text))
            lexer_advance(&parser->lexer);
    }

    const struct collation *inherited =
        is_new || text.charset
            ? collations_find_id(&parser->dialect->collations, session->server_collation)
            : NULL;

    if (is_new || text.charset || text.collation)
        set_database_collation(reading,
                               dialect_resolve(parser->dialect, session, &text, inherited));
    text_spec_free(&text);
}

bool read_create_database(struct reading *reading)
{
    bool may_do_nothing = lexer_accept(&reading->parser.lexer, "IF NOT EXISTS");

    if (!take_database(reading))
        return false;
    if (reading->replaces)
        reading_add_step(reading, DDL_DROP, &reading->table, NULL);
    if (!may_do_nothing)
        read_database_options(reading, true);
    return true;
}

bool read_alter_database(struct reading *reading)
{
    struct lexer ahead = reading->parser.lexer;
    struct span current = ahead.query->database;

    if (LEXER_ACCEPT_ANY(&ahead, "DEFAULT", "CHARACTER", "CHAR", "CHARSET", "COLLATE", "ENCRYPTION",
                         "READ") &&
        current.len > 0)
        reading->table.database = xstrndup((const char *)current.data, current.len);
    else if (!take_database(reading))
        return true;
    read_database_options(reading, false);
    return true;
}
