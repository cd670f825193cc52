/* A column's definition. */
#include "base/alloc.h"
#include "mysql/ddl/syntax.h"

/* The indexes that a column's attributes ask for. */
struct wishes {
    bool primary;
    bool unique;
};

static void make_serial(struct column_spec *column, struct wishes *wishes)
{
    column->auto_increment = wishes->unique = true;
    column->nullability = NULL_REFUSED;
}

static bool take_key_attribute(struct lexer *lexer, struct column_spec *column,
                               struct wishes *wishes)
{
    if (LEXER_ACCEPT_ANY(lexer, "PRIMARY KEY", "KEY")) {
        wishes->primary = true;
        column->nullability = NULL_REFUSED;
    } else if (LEXER_ACCEPT_ANY(lexer, "UNIQUE KEY", "UNIQUE")) {
        wishes->unique = true;
    } else if (lexer_accept(lexer, "SERIAL DEFAULT VALUE")) {
        make_serial(column, wishes);
    } else if (lexer_accept(lexer, "AUTO_INCREMENT")) {
        column->auto_increment = true;
        column->nullability = NULL_REFUSED;
    } else {
        return false;
    }
    return true;
}

static bool take_value_attribute(struct parser *parser, struct column_spec *column)
{
    struct lexer *lexer = &parser->lexer;

    if (LEXER_ACCEPT_ANY(lexer, "NOT NULL ENABLE", "NOT NULL")) {
        column->nullability = NULL_REFUSED;
    } else if (lexer_accept(lexer, "NULL")) {
        column->nullability = NULL_ALLOWED;
    } else if (lexer_accept(lexer, "DEFAULT")) {
        return parse_literal(parser, &column->initial);
    } else if (lexer_accept(lexer, "ON UPDATE")) {
        column->updates_to_now = true;
        lexer_advance(lexer);
        skip_brackets(parser);
    } else if (LEXER_ACCEPT_ANY(lexer, "GENERATED ALWAYS AS", "AS")) {
        column->generation = GENERATED_VIRTUAL;
        clause_take_expression(lexer, &column->expression);
        return column->expression.count > 0;
    } else if (LEXER_ACCEPT_ANY(lexer, "STORED", "PERSISTENT")) {
        column->generation = GENERATED_STORED;
    } else {
        return false;
    }
    return true;
}

static bool skip_attribute(struct parser *parser)
{
    struct lexer *lexer = &parser->lexer;

    if (LEXER_ACCEPT_ANY(lexer, "COMMENT", "COLUMN_FORMAT", "STORAGE", "SRID", "REF_SYSTEM_ID",
                         "ENGINE_ATTRIBUTE", "SECONDARY_ENGINE_ATTRIBUTE"))
        return skip_value(parser);
    if (lexer_accept(lexer, "CHECK")) {
        parser->detail->does_more = true;
        return skip_brackets(parser);
    }
    if (lexer_accept(lexer, "CONSTRAINT"))
        return lexer_at(lexer, "CHECK") || lexer_at(lexer, "REFERENCES") || skip_value(parser);
    return LEXER_ACCEPT_ANY(lexer, "VIRTUAL", "VISIBLE", "INVISIBLE", "ENFORCED", "NOT ENFORCED",
                            "NOT SECONDARY", "WITHOUT SYSTEM VERSIONING") ||
           skip_engine_option(parser);
}

/* Older servers read it and do nothing. */
static bool take_reference(struct parser *parser, const struct column_spec *column)
{
    struct lexer *lexer = &parser->lexer;

    if (dialect_since(parser->dialect, 90000, 100500)) {
        struct index_spec *index = add_column_index(parser, column);

        if (lexer_accept(lexer, "CONSTRAINT") && !lexer_at(lexer, "REFERENCES")) {
            if (!parse_name(parser, &index->name))
                return false;
            index->foreign.name = xstrdup(index->name);
        }
        return parse_reference(parser, index);
    }

    struct foreign_key ignored = {0};
    bool ok = clause_take_reference(lexer, parser->database, &ignored);

    foreign_key_free(&ignored);
    return ok;
}

static bool at_reference(struct lexer lexer)
{
    if (lexer_accept(&lexer, "CONSTRAINT") && !lexer_at(&lexer, "REFERENCES"))
        lexer_advance(&lexer);
    return lexer_at(&lexer, "REFERENCES");
}

static bool at_column_end(const struct lexer *lexer)
{
    struct lexer ahead = *lexer;

    return clause_at_item_end(lexer) || at_reference(ahead) ||
           LEXER_ACCEPT_ANY(&ahead, "FIRST", "AFTER", "PARTITION BY", "REMOVE PARTITIONING", ";");
}

bool parse_column(struct parser *parser, struct column_spec *column)
{
    struct lexer *lexer = &parser->lexer;
    struct wishes wishes = {0};

    if (lexer_accept(lexer, "SERIAL")) {
        column->type = (struct type_spec){
            .kind = COLUMN_INTEGER, .name = "bigint", .size = 8, .is_unsigned = true};
        make_serial(column, &wishes);
    } else if (!parse_type(parser, &column->type)) {
        return false;
    }
    while (!at_column_end(lexer)) {
        size_t start = lexer->next;

        /* An attribute that was begun and not understood must not pass for another. */
        if (!parse_type_attribute(parser, &column->type) &&
            (lexer->next != start || !take_value_attribute(parser, column)) &&
            (lexer->next != start ||
             !(take_key_attribute(lexer, column, &wishes) || skip_attribute(parser))))
            return false;
    }
    if (wishes.primary) {
        struct index_spec *index = add_column_index(parser, column);

        index->unique = true;
        index->name = xstrdup("PRIMARY");
    }
    /* Only MySQL makes both. */
    if (wishes.unique && (!wishes.primary || !dialect_is_mariadb(parser->dialect)))
        add_column_index(parser, column)->unique = true;
    if (at_reference(*lexer) && !take_reference(parser, column))
        return false;
    column->is_first = lexer_accept(lexer, "FIRST");
    return !lexer_accept(lexer, "AFTER") || parse_name(parser, &column->after);
}
