/* The bodies of CREATE TABLE and ALTER TABLE. */
#include "base/alloc.h"
#include "mysql/ddl/syntax.h"

static bool at_end(struct lexer *lexer)
{
    while (lexer_accept(lexer, ";"))
        continue;
    return lexer->kind == TOKEN_END;
}

static bool has_room(const struct ddl_detail *detail)
{
    return detail->index_count <= MAX_INDEXES && detail->old_index_names.count <= MAX_INDEXES &&
           detail->column_count + detail->drop_count + detail->new_defaults.count <= MAX_CLAUSES;
}

bool parse_text_option(struct parser *parser, struct text_spec *text)
{
    struct lexer ahead = parser->lexer;

    lexer_accept(&ahead, "DEFAULT");

    bool is_collation = lexer_accept(&ahead, "COLLATE");

    if (!is_collation && !LEXER_ACCEPT_ANY(&ahead, "CHARACTER SET", "CHAR SET", "CHARSET"))
        return false;
    lexer_accept(&ahead, "=");
    parser->lexer = ahead;
    return parse_word(parser, is_collation ? &text->collation : &text->charset);
}

static bool take_option(struct parser *parser)
{
    struct lexer *lexer = &parser->lexer;
    struct ddl_detail *detail = parser->detail;
    uint64_t size;

    detail->does_more = true;
    if (LEXER_ACCEPT_ANY(lexer, "ENGINE =", "ENGINE", "STORAGE ENGINE =", "STORAGE ENGINE"))
        return parse_word(parser, &detail->engine);
    if (LEXER_ACCEPT_ANY(lexer, "ROW_FORMAT =", "ROW_FORMAT"))
        return parse_word(parser, &detail->row_format);
    if (LEXER_ACCEPT_ANY(lexer, "KEY_BLOCK_SIZE =", "KEY_BLOCK_SIZE")) {
        bool ok = parse_count(parser, &size);

        detail->has_block_size = size > 0;
        return ok;
    }
    if (LEXER_ACCEPT_ANY(lexer, "AUTO_INCREMENT", "AUTOEXTEND_SIZE", "AVG_ROW_LENGTH", "CHECKSUM",
                         "COMMENT", "COMPRESSION", "CONNECTION", "DATA DIRECTORY",
                         "DELAY_KEY_WRITE", "ENCRYPTION", "ENGINE_ATTRIBUTE", "INDEX DIRECTORY",
                         "INSERT_METHOD", "MAX_ROWS", "MIN_ROWS", "PACK_KEYS", "PAGE_CHECKSUM",
                         "PASSWORD", "SECONDARY_ENGINE", "SECONDARY_ENGINE_ATTRIBUTE",
                         "STATS_AUTO_RECALC", "STATS_PERSISTENT", "STATS_SAMPLE_PAGES", "STORAGE",
                         "TABLESPACE", "TABLE_CHECKSUM", "TRANSACTIONAL"))
        return skip_value(parser);
    return lexer_accept(lexer, "START TRANSACTION") || parse_text_option(parser, &detail->text) ||
           (!lexer_at(lexer, "SEQUENCE") && !lexer_at(lexer, "UNION") &&
            skip_engine_option(parser));
}

/* Partitions do not show in a definition. A query after them would add columns. */
static bool skip_partitioning(struct parser *parser)
{
    struct lexer *lexer = &parser->lexer;

    parser->detail->does_more = true;
    for (; lexer->kind != TOKEN_END; lexer_advance(lexer)) {
        if (LEXER_ACCEPT_ANY(lexer, "SELECT", "TABLE", "VALUES ROW", "AS", "SYSTEM_TIME"))
            return false;
    }
    return true;
}

static struct column_spec *add_column(struct parser *parser)
{
    return ARRAY_PUSH(parser->detail->columns, parser->detail->column_count);
}

/* Old servers let the table's name come first. */
static bool take_column_name(struct parser *parser, char **name)
{
    lexer_accept(&parser->lexer, ".");
    do {
        if (!parse_name(parser, name))
            return false;
    } while (lexer_accept(&parser->lexer, "."));
    return true;
}

static bool take_item(struct parser *parser, bool is_conditional)
{
    if (at_constraint(parser))
        return parse_constraint(parser);

    struct column_spec *column = add_column(parser);

    column->is_conditional = is_conditional;
    return take_column_name(parser, &column->name) && parse_column(parser, column);
}

static bool take_items(struct parser *parser, bool is_conditional)
{
    do {
        if (!take_item(parser, is_conditional) || !has_room(parser->detail))
            return false;
    } while (lexer_accept(&parser->lexer, ","));
    return lexer_accept(&parser->lexer, ")");
}

bool parse_create_table(struct parser *parser)
{
    struct lexer *lexer = &parser->lexer;

    if (!lexer_accept(lexer, "(") || !take_items(parser, false))
        return false;
    while (!at_end(lexer)) {
        if (lexer_accept(lexer, "PARTITION BY"))
            return skip_partitioning(parser);
        if (!take_option(parser))
            return false;
        lexer_accept(lexer, ",");
    }
    return true;
}

static bool take_add(struct parser *parser)
{
    struct lexer *lexer = &parser->lexer;

    lexer_accept(lexer, "COLUMN");

    bool is_conditional = lexer_accept(lexer, "IF NOT EXISTS");

    return lexer_accept(lexer, "(") ? take_items(parser, is_conditional)
                                    : take_item(parser, is_conditional);
}

static struct column_spec *take_old_column(struct parser *parser)
{
    struct column_spec *column = add_column(parser);

    lexer_accept(&parser->lexer, "COLUMN");
    column->is_conditional = lexer_accept(&parser->lexer, "IF EXISTS");
    return take_column_name(parser, &column->old_name) ? column : NULL;
}

static bool take_change(struct parser *parser)
{
    struct column_spec *column = take_old_column(parser);

    return column && take_column_name(parser, &column->name) && parse_column(parser, column);
}

static bool take_modify(struct parser *parser)
{
    struct column_spec *column = take_old_column(parser);

    if (!column)
        return false;
    column->name = xstrdup(column->old_name);
    return parse_column(parser, column);
}

static bool take_rename_column(struct parser *parser)
{
    struct column_spec *column = take_old_column(parser);

    if (!column)
        return false;
    column->only_renames = true;
    return lexer_accept(&parser->lexer, "TO") && parse_name(parser, &column->name);
}

static bool take_listed_name(struct parser *parser, struct strings *list)
{
    char *name = NULL;
    bool ok = parse_name(parser, &name);

    if (name)
        strings_adopt(list, name);
    return ok;
}

static bool take_rename_index(struct parser *parser)
{
    lexer_accept(&parser->lexer, "IF EXISTS");
    return take_listed_name(parser, &parser->detail->old_index_names) &&
           lexer_accept(&parser->lexer, "TO") &&
           take_listed_name(parser, &parser->detail->new_index_names);
}

static bool take_rename_table(struct parser *parser)
{
    LEXER_ACCEPT_ANY(&parser->lexer, "TO", "AS", "=");
    return parse_table_name(parser, NULL, &parser->new_name);
}

static bool take_drop(struct parser *parser)
{
    struct lexer *lexer = &parser->lexer;
    struct drop_spec *drop = ARRAY_PUSH(parser->detail->drops, parser->detail->drop_count);

    if (lexer_accept(lexer, "PRIMARY KEY")) {
        *drop = (struct drop_spec){.kind = DROP_INDEX, .name = xstrdup("PRIMARY")};
        return true;
    }
    if (LEXER_ACCEPT_ANY(lexer, "INDEX", "KEY"))
        drop->kind = DROP_INDEX;
    else if (lexer_accept(lexer, "FOREIGN KEY"))
        drop->kind = DROP_FOREIGN_KEY;
    else if (lexer_accept(lexer, "CONSTRAINT"))
        drop->kind = DROP_CONSTRAINT;
    else
        lexer_accept(lexer, "COLUMN");
    drop->is_conditional = lexer_accept(lexer, "IF EXISTS");
    if (!take_column_name(parser, &drop->name))
        return false;
    LEXER_ACCEPT_ANY(lexer, "RESTRICT", "CASCADE");
    return true;
}

static bool skip_clause(struct parser *parser)
{
    struct lexer *lexer = &parser->lexer;

    while (!clause_at_item_end(lexer) && !lexer_at(lexer, "PARTITION"))
        clause_skip(lexer);
    return true;
}

static bool skip_work(struct parser *parser)
{
    parser->detail->does_more = true;
    return skip_clause(parser);
}

static bool take_alter_column(struct parser *parser)
{
    lexer_accept(&parser->lexer, "COLUMN");
    lexer_accept(&parser->lexer, "IF EXISTS");
    return take_listed_name(parser, &parser->detail->new_defaults) && skip_clause(parser);
}

static bool take_conversion(struct parser *parser)
{
    struct text_spec *conversion = &parser->detail->conversion;

    parser->detail->does_more = true;
    if (!parse_text_option(parser, conversion) || !conversion->charset)
        return false;
    return !lexer_at(&parser->lexer, "COLLATE") || parse_text_option(parser, conversion);
}

/* A list of values that leaves some out deletes their rows, with no error. */
static bool take_reorganize(struct parser *parser)
{
    parser->detail->does_more = true;
    if (lexer_skip_past(&parser->lexer, "VALUES IN"))
        parser->detail->rows_changed_by = "REORGANIZE PARTITION";
    return skip_partitioning(parser);
}

static bool take_repair(struct parser *parser)
{
    parser->detail->repairs = true;
    return skip_partitioning(parser);
}

static bool take_side_table(struct parser *parser, enum side_effect effect)
{
    if (!parse_table_name(parser, NULL, &parser->side_table))
        return false;
    parser->side_effect = effect;
    return skip_partitioning(parser);
}

static bool take_exchange(struct parser *parser)
{
    return lexer_skip_past(&parser->lexer, "WITH TABLE") && take_side_table(parser, SIDE_EXCHANGED);
}

static bool take_partition_out(struct parser *parser)
{
    return lexer_skip_past(&parser->lexer, "TO TABLE") && take_side_table(parser, SIDE_CREATED);
}

static bool take_table_in(struct parser *parser)
{
    return take_side_table(parser, SIDE_DROPPED);
}

/* A clause comes before those that it starts with. */
static const struct {
    const char *words;
    bool (*take)(struct parser *parser);
    bool changes_rows;
} clauses[] = {
    {.words = "ADD PARTITION", .take = skip_partitioning},
    {.words = "ADD", .take = take_add},
    {.words = "CHANGE", .take = take_change},
    {.words = "MODIFY", .take = take_modify},
    {.words = "DROP PARTITION", .take = skip_partitioning, .changes_rows = true},
    {.words = "DROP CHECK", .take = skip_clause},
    {.words = "DROP", .take = take_drop},
    {.words = "ALTER INDEX", .take = skip_work},
    {.words = "ALTER KEY", .take = skip_work},
    {.words = "ALTER CHECK", .take = skip_work},
    {.words = "ALTER CONSTRAINT", .take = skip_work},
    {.words = "ALTER", .take = take_alter_column},
    {.words = "RENAME COLUMN", .take = take_rename_column},
    {.words = "RENAME INDEX", .take = take_rename_index},
    {.words = "RENAME KEY", .take = take_rename_index},
    {.words = "RENAME", .take = take_rename_table},
    {.words = "CONVERT TO", .take = take_conversion},
    {.words = "CONVERT PARTITION", .take = take_partition_out, .changes_rows = true},
    {.words = "CONVERT TABLE", .take = take_table_in, .changes_rows = true},
    {.words = "ALGORITHM", .take = skip_value},
    {.words = "LOCK", .take = skip_value},
    {.words = "WITH VALIDATION", .take = skip_work},
    {.words = "WITHOUT VALIDATION", .take = skip_work},
    {.words = "FORCE", .take = skip_work},
    {.words = "ENABLE KEYS", .take = skip_work},
    {.words = "DISABLE KEYS", .take = skip_work},
    {.words = "SECONDARY_LOAD", .take = skip_partitioning},
    {.words = "SECONDARY_UNLOAD", .take = skip_partitioning},
    {.words = "ORDER BY", .take = skip_partitioning},
    {.words = "PARTITION BY", .take = skip_partitioning},
    {.words = "REMOVE PARTITIONING", .take = skip_partitioning},
    {.words = "UPGRADE PARTITIONING", .take = skip_work},
    {.words = "COALESCE PARTITION", .take = skip_partitioning},
    {.words = "REBUILD PARTITION", .take = skip_partitioning},
    {.words = "OPTIMIZE PARTITION", .take = skip_partitioning},
    {.words = "ANALYZE PARTITION", .take = skip_partitioning},
    {.words = "CHECK PARTITION", .take = skip_partitioning},
    {.words = "REPAIR PARTITION", .take = take_repair},
    {.words = "REORGANIZE PARTITION", .take = take_reorganize},
    {.words = "TRUNCATE PARTITION", .take = skip_partitioning, .changes_rows = true},
    {.words = "EXCHANGE PARTITION", .take = take_exchange, .changes_rows = true},
    {.words = "DISCARD PARTITION", .take = skip_partitioning, .changes_rows = true},
    {.words = "IMPORT PARTITION", .take = skip_partitioning, .changes_rows = true},
    {.words = "DISCARD TABLESPACE", .take = skip_work, .changes_rows = true},
    {.words = "IMPORT TABLESPACE", .take = skip_work, .changes_rows = true},
};

static bool take_clause(struct parser *parser)
{
    for (size_t i = 0; i < COUNT_OF(clauses); i++) {
        if (!lexer_accept(&parser->lexer, clauses[i].words))
            continue;
        if (clauses[i].changes_rows)
            parser->detail->rows_changed_by = clauses[i].words;
        return clauses[i].take(parser);
    }
    return take_option(parser);
}

bool parse_alter_table(struct parser *parser)
{
    skip_wait(parser);
    while (!at_end(&parser->lexer)) {
        if (!take_clause(parser) || !has_room(parser->detail))
            return false;
        lexer_accept(&parser->lexer, ",");
    }
    return true;
}
