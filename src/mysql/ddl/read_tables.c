/* The statements about tables, indexes and triggers. */
#include "base/alloc.h"
#include "mysql/ddl/reading.h"

static struct table_name copy_name(const struct table_name *name)
{
    return (struct table_name){name->database ? xstrdup(name->database) : NULL,
                               name->name ? xstrdup(name->name) : NULL};
}

struct ddl_step *reading_add_step(struct reading *reading, enum ddl_action action,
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
    struct ddl_step *step = reading_add_step(reading, action, table, NULL);

    reading->parser.detail = step->detail = new_detail(reading);
    reading->parser.database = step->table.database;
    return step;
}

static bool take_table(struct reading *reading)
{
    return parse_table_name(&reading->parser, NULL, &reading->table);
}

bool read_create_table(struct reading *reading)
{
    struct parser *parser = &reading->parser;
    bool is_conditional = lexer_accept(&parser->lexer, "IF NOT EXISTS");

    if (!take_table(reading))
        return false;
    if (reading->replaces)
        reading_add_step(reading, DDL_DROP, &reading->table, NULL);

    struct ddl_step *step = add_detailed(reading, DDL_CREATE, &reading->table);

    step->may_do_nothing = is_conditional;
    if (LEXER_ACCEPT_ANY(&parser->lexer, "LIKE", "( LIKE")
            ? !parse_table_name(parser, NULL, &step->other)
            : !parse_create_table(parser))
        step->action = DDL_OPAQUE;
    return true;
}

bool read_temporary_table(struct reading *reading)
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
            reading_add_step(reading, DDL_OPAQUE, &reading->other, NULL);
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
        reading_add_step(reading, parser->side_effect == SIDE_DROPPED ? DDL_DROP : DDL_OPAQUE,
                         &parser->side_table, NULL);
    if (new_name->name &&
        !dialect_is_table(parser->dialect, &reading->table, new_name->database, new_name->name))
        reading_add_step(reading, DDL_RENAME, &reading->table, new_name);
}

bool read_alter_table(struct reading *reading)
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

bool read_create_index(struct reading *reading)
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

bool read_drop_index(struct reading *reading)
{
    struct ddl_step *step = take_index_and_table(reading);

    if (step)
        add_index_drop(step->detail, reading->index.name, reading->index.is_conditional);
    return step;
}

bool read_drop_tables(struct reading *reading)
{
    lexer_accept(&reading->parser.lexer, "IF EXISTS");
    do {
        if (!take_table(reading))
            return false;
        reading_add_step(reading, DDL_DROP, &reading->table, NULL);
    } while (lexer_accept(&reading->parser.lexer, ","));
    return true;
}

bool read_renames(struct reading *reading)
{
    struct parser *parser = &reading->parser;

    lexer_accept(&parser->lexer, "IF EXISTS");
    do {
        if (!take_table(reading))
            return false;
        skip_wait(parser);
        if (!lexer_accept(&parser->lexer, "TO") || !parse_table_name(parser, NULL, &reading->other))
            return false;
        reading_add_step(reading, DDL_RENAME, &reading->table, &reading->other);
    } while (lexer_accept(&parser->lexer, ","));
    return true;
}

bool read_truncate(struct reading *reading)
{
    lexer_accept(&reading->parser.lexer, "TABLE");
    return take_table(reading) && reading_add_step(reading, DDL_TRUNCATE, &reading->table, NULL);
}

bool read_repair(struct reading *reading)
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

bool read_trigger(struct reading *reading)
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
            reading_add_step(reading, DDL_TRIGGER, &reading->table, target);
    }
    return true;
}
