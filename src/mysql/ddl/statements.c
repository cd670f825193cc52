/* Cuts a statement into steps. */
#include "base/alloc.h"
#include "mysql/ddl/syntax.h"

struct reading {
    struct parser parser;
    struct ddl *ddl;
    uint32_t timestamp;
    bool replaces;           /* CREATE OR REPLACE. */
    bool ignores;            /* ALTER IGNORE. */
    struct index_spec index; /* The kind that CREATE INDEX names. */
    struct table_name table;
    struct table_name other;
};

static struct table_name copy_name(const struct table_name *name)
{
    return (struct table_name){name->database ? xstrdup(name->database) : NULL,
                               name->name ? xstrdup(name->name) : NULL};
}

static struct ddl_step *add_step(struct reading *reading, enum ddl_action action,
                                 const struct table_name *table, const struct table_name *other)
{
    struct ddl_step *step = ARRAY_PUSH(reading->ddl->steps, reading->ddl->step_count);

    *step = (struct ddl_step){.action = action, .table = copy_name(table)};
    if (other)
        step->other = copy_name(other);
    return step;
}

static struct ddl_detail *new_detail(const struct reading *reading)
{
    struct ddl_detail *detail = xcalloc(1, sizeof *detail);

    detail->session = reading->parser.lexer.query->session;
    detail->timestamp = reading->timestamp;
    return detail;
}

static struct ddl_step *add_detailed(struct reading *reading, enum ddl_action action,
                                     const struct table_name *table)
{
    struct ddl_step *step = add_step(reading, action, table, NULL);

    reading->parser.detail = step->detail = new_detail(reading);
    reading->parser.database = step->table.database;
    return step;
}

static bool take_table(struct reading *reading)
{
    return parse_table_name(&reading->parser, NULL, &reading->table);
}

static bool read_create_table(struct reading *reading)
{
    struct parser *parser = &reading->parser;
    bool is_conditional = lexer_accept(&parser->lexer, "IF NOT EXISTS");

    if (!take_table(reading))
        return false;
    if (reading->replaces)
        add_step(reading, DDL_DROP, &reading->table, NULL);

    struct ddl_step *step = add_detailed(reading, DDL_CREATE, &reading->table);

    step->may_do_nothing = is_conditional;
    if (LEXER_ACCEPT_ANY(&parser->lexer, "LIKE", "( LIKE")
            ? !parse_table_name(parser, NULL, &step->other)
            : !parse_create_table(parser))
        step->action = DDL_OPAQUE;
    return true;
}

static bool read_temporary_table(struct reading *reading)
{
    struct dialect *dialect = reading->parser.dialect;

    lexer_accept(&reading->parser.lexer, "IF NOT EXISTS");
    if (take_table(reading))
        dialect_add_temporary(dialect, reading->parser.lexer.query->session.thread,
                              &reading->table);
    return true;
}

/* The tables that the rest of an ALTER that we do not understand may name. */
static void suspect_others(struct reading *reading, struct lexer start)
{
    struct parser *parser = &reading->parser;

    for (parser->lexer = start; parser->lexer.kind != TOKEN_END;) {
        if (LEXER_ACCEPT_ANY(&parser->lexer, "RENAME COLUMN", "RENAME INDEX", "RENAME KEY"))
            continue;
        if (!LEXER_ACCEPT_ANY(&parser->lexer, "RENAME TO", "RENAME AS", "RENAME =", "RENAME",
                              "TABLE"))
            lexer_advance(&parser->lexer);
        else if (parse_table_name(parser, NULL, &reading->other))
            add_step(reading, DDL_OPAQUE, &reading->other, NULL);
    }
}

static void add_side_steps(struct reading *reading)
{
    struct parser *parser = &reading->parser;
    const struct table_name *new_name = &parser->new_name;
    const char *cause = parser->detail->rows_changed_by;

    if (parser->side_effect == SIDE_EXCHANGED)
        add_detailed(reading, DDL_ALTER, &parser->side_table)->detail->rows_changed_by = cause;
    else if (parser->side_effect != SIDE_NONE)
        add_step(reading, parser->side_effect == SIDE_DROPPED ? DDL_DROP : DDL_OPAQUE,
                 &parser->side_table, NULL);
    if (new_name->name &&
        !dialect_is_table(parser->dialect, &reading->table, new_name->database, new_name->name))
        add_step(reading, DDL_RENAME, &reading->table, new_name);
}

static bool read_alter_table(struct reading *reading)
{
    struct parser *parser = &reading->parser;

    lexer_accept(&parser->lexer, "IF EXISTS");
    if (!take_table(reading))
        return false;

    struct ddl_step *step = add_detailed(reading, DDL_ALTER, &reading->table);
    struct lexer start = parser->lexer;

    if (reading->ignores)
        step->detail->rows_changed_by = "ALTER IGNORE";
    if (parse_alter_table(parser)) {
        add_side_steps(reading);
    } else {
        step->action = DDL_OPAQUE;
        suspect_others(reading, start);
    }
    return true;
}

static void add_index_drop(struct ddl_detail *detail, const char *name, bool is_conditional)
{
    *ARRAY_PUSH(detail->drops, detail->drop_count) =
        (struct drop_spec){DROP_INDEX, xstrdup(name), is_conditional};
}

/* From IF to the table's name, for CREATE INDEX and DROP INDEX. */
static struct ddl_step *take_index_and_table(struct reading *reading)
{
    struct parser *parser = &reading->parser;
    struct index_spec *index = &reading->index;

    index->is_conditional = LEXER_ACCEPT_ANY(&parser->lexer, "IF NOT EXISTS", "IF EXISTS");
    if (!parse_name(parser, &index->name))
        return NULL;
    parse_index_options(parser, index);
    return lexer_accept(&parser->lexer, "ON") && take_table(reading)
               ? add_detailed(reading, DDL_ALTER, &reading->table)
               : NULL;
}

static bool read_create_index(struct reading *reading)
{
    struct ddl_step *step = take_index_and_table(reading);

    if (!step)
        return false;

    struct index_spec *index = ARRAY_PUSH(step->detail->indexes, step->detail->index_count);

    *index = reading->index;
    reading->index.name = NULL;
    if (reading->replaces)
        add_index_drop(step->detail, index->name, true);
    if (!parse_index_parts(&reading->parser, index))
        step->action = DDL_OPAQUE;
    return true;
}

static bool read_drop_index(struct reading *reading)
{
    struct ddl_step *step = take_index_and_table(reading);

    if (step)
        add_index_drop(step->detail, reading->index.name, reading->index.is_conditional);
    return step;
}

static bool read_drop_tables(struct reading *reading)
{
    lexer_accept(&reading->parser.lexer, "IF EXISTS");
    do {
        if (!take_table(reading))
            return false;
        add_step(reading, DDL_DROP, &reading->table, NULL);
    } while (lexer_accept(&reading->parser.lexer, ","));
    return true;
}

static bool read_renames(struct reading *reading)
{
    struct parser *parser = &reading->parser;

    lexer_accept(&parser->lexer, "IF EXISTS");
    do {
        if (!take_table(reading))
            return false;
        skip_wait(parser);
        if (!lexer_accept(&parser->lexer, "TO") || !parse_table_name(parser, NULL, &reading->other))
            return false;
        add_step(reading, DDL_RENAME, &reading->table, &reading->other);
    } while (lexer_accept(&parser->lexer, ","));
    return true;
}

static bool read_truncate(struct reading *reading)
{
    lexer_accept(&reading->parser.lexer, "TABLE");
    return take_table(reading) && add_step(reading, DDL_TRUNCATE, &reading->table, NULL);
}

static bool read_repair(struct reading *reading)
{
    do {
        if (!take_table(reading))
            return false;
        add_detailed(reading, DDL_ALTER, &reading->table)->detail->repairs = true;
    } while (lexer_accept(&reading->parser.lexer, ","));
    return true;
}

/* Moves to the table that the next write in a trigger's body names. */
static bool find_write(struct lexer *lexer)
{
    while (lexer->kind != TOKEN_END) {
        if (LEXER_ACCEPT_ANY(lexer, "KEY UPDATE", "FOR UPDATE", "INSERT (", "REPLACE ("))
            continue;
        if (LEXER_ACCEPT_ANY(lexer, "INSERT", "REPLACE", "UPDATE", "DELETE")) {
            while (LEXER_ACCEPT_ANY(lexer, "LOW_PRIORITY", "HIGH_PRIORITY", "DELAYED", "QUICK",
                                    "IGNORE", "INTO", "FROM"))
                continue;
            return true;
        }
        lexer_advance(lexer);
    }
    return false;
}

static bool read_trigger(struct reading *reading)
{
    struct parser *parser = &reading->parser;
    struct table_name *target = &reading->other;

    lexer_accept(&parser->lexer, "IF NOT EXISTS");
    if (!parse_table_name(parser, NULL, target))
        return true;
    reading->ddl->is_from_pt_osc = strncmp(target->name, "pt_osc_", strlen("pt_osc_")) == 0;
    if (!lexer_skip_past(&parser->lexer, "ON") ||
        !parse_table_name(parser, target->database, &reading->table))
        return true;
    while (find_write(&parser->lexer)) {
        const struct ddl *ddl = reading->ddl;

        if (parse_table_name(parser, reading->table.database, target) &&
            (ddl->step_count == 0 ||
             !dialect_is_table(parser->dialect, &ddl->steps[ddl->step_count - 1].other,
                               target->database, target->name)))
            add_step(reading, DDL_TRIGGER, &reading->table, target);
    }
    return true;
}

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
        add_step(reading, DDL_OPAQUE,
                 &(struct table_name){database->name, database->presumed_tables.items[i]}, NULL);
    strings_free(&database->presumed_tables);
    database->asked_at = 0;
    database->collation = collation;
}

static bool read_drop_database(struct reading *reading)
{
    lexer_accept(&reading->parser.lexer, "IF EXISTS");
    if (!take_database(reading))
        return false;

    struct database *database = dialect_database(reading->parser.dialect, reading->table.database);

    strings_free(&database->presumed_tables);
    database->collation = NULL;
    return add_step(reading, DDL_DROP, &reading->table, NULL);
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
        is_new || text.charset ? dialect_collation_by_id(parser->dialect, session->server_collation)
                               : NULL;

    if (is_new || text.charset || text.collation)
        set_database_collation(reading,
                               dialect_resolve(parser->dialect, session, &text, inherited));
    text_spec_free(&text);
}

static bool read_create_database(struct reading *reading)
{
    bool may_do_nothing = lexer_accept(&reading->parser.lexer, "IF NOT EXISTS");

    if (!take_database(reading))
        return false;
    if (reading->replaces)
        add_step(reading, DDL_DROP, &reading->table, NULL);
    if (!may_do_nothing)
        read_database_options(reading, true);
    return true;
}

static bool read_alter_database(struct reading *reading)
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

typedef bool statement_reader(struct reading *reading);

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
            add_step(reading, DDL_OPAQUE, &step.other, NULL);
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
