/* Indexes, foreign keys and checks. */
#include "base/alloc.h"
#include "mysql/ddl/syntax.h"

static bool at_vector_index(struct lexer lexer, const struct dialect *dialect)
{
    return dialect_since(dialect, NEVER, 110700) && lexer_accept(&lexer, "VECTOR");
}

bool at_constraint(const struct parser *parser)
{
    struct lexer ahead = parser->lexer;

    return at_vector_index(ahead, parser->dialect) ||
           LEXER_ACCEPT_ANY(&ahead, "CONSTRAINT", "PRIMARY", "UNIQUE", "KEY", "INDEX", "FULLTEXT",
                            "SPATIAL", "FOREIGN", "CHECK");
}

struct index_spec *add_column_index(struct parser *parser, const struct column_spec *column)
{
    struct index_spec *index = ARRAY_PUSH(parser->detail->indexes, parser->detail->index_count);

    index->is_conditional = column->is_conditional;
    ARRAY_PUSH(index->parts, index->part_count)->column = xstrdup(column->name);
    return index;
}

static bool take_algorithm(struct lexer *lexer, struct index_spec *index)
{
    if (LEXER_ACCEPT_ANY(lexer, "USING HASH", "TYPE HASH"))
        index->kind = INDEX_HASH;
    else if (LEXER_ACCEPT_ANY(lexer, "USING RTREE", "TYPE RTREE"))
        index->kind = INDEX_SPATIAL;
    else if (!LEXER_ACCEPT_ANY(lexer, "USING BTREE", "TYPE BTREE"))
        return false;
    index->names_algorithm = true;
    return true;
}

void parse_index_options(struct parser *parser, struct index_spec *index)
{
    struct lexer *lexer = &parser->lexer;

    while (take_algorithm(lexer, index) ||
           LEXER_ACCEPT_ANY(lexer, "VISIBLE", "INVISIBLE", "IGNORED", "NOT IGNORED") ||
           (LEXER_ACCEPT_ANY(lexer, "COMMENT", "KEY_BLOCK_SIZE", "WITH PARSER", "ENGINE_ATTRIBUTE",
                             "SECONDARY_ENGINE_ATTRIBUTE") &&
            skip_value(parser)) ||
           skip_engine_option(parser))
        continue;
}

static bool take_part(struct parser *parser, struct part_spec *part)
{
    struct lexer *lexer = &parser->lexer;
    uint64_t length = 0;

    if (!skip_brackets(parser) && !parse_name(parser, &part->column))
        return false;
    if (lexer_accept(lexer, "(") && !(parse_count(parser, &length) && lexer_accept(lexer, ")")))
        return false;
    part->prefix_length = (uint32_t)MIN(length, INT32_MAX);
    part->descending = !lexer_accept(lexer, "ASC") && lexer_accept(lexer, "DESC");
    return true;
}

bool parse_index_parts(struct parser *parser, struct index_spec *index)
{
    if (!lexer_accept(&parser->lexer, "("))
        return false;
    do {
        if (index->part_count == MAX_INDEX_PARTS ||
            !take_part(parser, ARRAY_PUSH(index->parts, index->part_count)))
            return false;
    } while (lexer_accept(&parser->lexer, ","));
    if (!lexer_accept(&parser->lexer, ")"))
        return false;
    parse_index_options(parser, index);
    return true;
}

bool parse_reference(struct parser *parser, struct index_spec *index)
{
    struct foreign_key *key = &index->foreign;

    index->is_foreign = true;
    for (size_t i = 0; i < index->part_count; i++) {
        if (!index->parts[i].column)
            return false;
        strings_add(&key->columns, index->parts[i].column);
    }
    if (!clause_take_reference(&parser->lexer, parser->database, key) ||
        !is_usable_name(key->parent_database) || !is_usable_name(key->parent_table))
        return false;
    for (size_t i = 0; i < key->parent_columns.count; i++) {
        if (!is_usable_name(key->parent_columns.items[i]))
            return false;
    }
    dialect_fold(parser->dialect, &key->parent_database);
    dialect_fold(parser->dialect, &key->parent_table);
    return true;
}

bool parse_index_kind(struct parser *parser, struct index_spec *index)
{
    struct lexer *lexer = &parser->lexer;

    if (lexer_accept(lexer, "FULLTEXT"))
        index->kind = INDEX_FULLTEXT;
    else if (lexer_accept(lexer, "SPATIAL"))
        index->kind = INDEX_SPATIAL;
    else if (lexer_accept(lexer, "VECTOR"))
        index->kind = INDEX_VECTOR;
    else if (lexer_accept(lexer, "FOREIGN"))
        index->is_foreign = true;
    else
        index->unique = LEXER_ACCEPT_ANY(lexer, "UNIQUE", "PRIMARY");
    return LEXER_ACCEPT_ANY(lexer, "KEY", "INDEX");
}

static void set_name(char **name, const char *value)
{
    char *copy = value ? xstrdup(value) : NULL;

    free(*name);
    *name = copy;
}

static void name_foreign_key(const struct dialect *dialect, struct index_spec *index,
                             const char *constraint)
{
    bool borrows_name = !constraint && dialect_is_mariadb(dialect);

    set_name(&index->foreign.name, borrows_name ? index->name : constraint);
    if (constraint)
        set_name(&index->name, constraint);
}

static bool take_index(struct parser *parser, const char *constraint, bool is_conditional)
{
    struct lexer *lexer = &parser->lexer;
    struct index_spec *index = ARRAY_PUSH(parser->detail->indexes, parser->detail->index_count);
    bool is_primary = lexer_at(lexer, "PRIMARY");

    parse_index_kind(parser, index);
    index->is_conditional = lexer_accept(lexer, "IF NOT EXISTS") || is_conditional;
    if (!take_algorithm(lexer, index) && !lexer_at(lexer, "(") && !parse_name(parser, &index->name))
        return false;
    take_algorithm(lexer, index);
    if (index->is_foreign)
        name_foreign_key(parser->dialect, index, constraint);
    else if (is_primary || !index->name)
        set_name(&index->name, is_primary ? "PRIMARY" : constraint);
    return parse_index_parts(parser, index) &&
           (!index->is_foreign || parse_reference(parser, index));
}

bool parse_constraint(struct parser *parser)
{
    struct lexer *lexer = &parser->lexer;
    bool is_named = lexer_accept(lexer, "CONSTRAINT");
    bool is_conditional = lexer_accept(lexer, "IF NOT EXISTS");
    char *name = NULL;
    bool ok = !is_named || at_constraint(parser) || parse_name(parser, &name);

    if (ok && lexer_accept(lexer, "CHECK")) {
        parser->detail->does_more = true;
        ok = skip_brackets(parser);
        LEXER_ACCEPT_ANY(lexer, "ENFORCED", "NOT ENFORCED");
    } else {
        ok = ok && at_constraint(parser) && take_index(parser, name, is_conditional);
    }
    free(name);
    return ok;
}
