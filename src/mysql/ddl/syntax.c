/* The small pieces that all clauses are made of. */
#include "mysql/ddl/syntax.h"

#include <ctype.h>

#include "base/alloc.h"
#include "base/utf8.h"

bool is_usable_name(const char *name)
{
    return name && *name && strlen(name) <= MAX_NAME_BYTES && utf8_is_valid(span_of_text(name));
}

bool parse_name(struct parser *parser, char **name)
{
    free(*name);
    *name = lexer_take_name(&parser->lexer);
    return is_usable_name(*name);
}

bool parse_word(struct parser *parser, char **word)
{
    struct lexer *lexer = &parser->lexer;

    if (lexer->kind == TOKEN_STRING && lexer->text.len >= 2) {
        free(*word);
        *word = xstrndup((const char *)lexer->text.data + 1, lexer->text.len - 2);
        lexer_advance(lexer);
    } else if (!parse_name(parser, word)) {
        return false;
    }
    return is_usable_name(clause_lower(*word));
}

bool parse_table_name(struct parser *parser, const char *database, struct table_name *table)
{
    struct lexer *lexer = &parser->lexer;

    table_name_free(table);
    if (!lexer_take_table_in(lexer, database ? span_of_text(database) : lexer->query->database,
                             &table->database, &table->name) ||
        !is_usable_name(table->database) || !is_usable_name(table->name)) {
        table_name_free(table);
        return false;
    }
    dialect_fold(parser->dialect, &table->database);
    dialect_fold(parser->dialect, &table->name);
    return true;
}

bool parse_count(struct parser *parser, uint64_t *count)
{
    struct span text = parser->lexer.text;

    *count = 0;
    for (size_t i = 0; i < text.len; i++) {
        if (!isdigit(text.data[i]) || *count > UINT32_MAX)
            return false;
        *count = *count * 10 + (text.data[i] - '0');
    }
    lexer_advance(&parser->lexer);
    return text.len > 0;
}

bool skip_brackets(struct parser *parser)
{
    if (!lexer_at(&parser->lexer, "("))
        return false;
    clause_skip(&parser->lexer);
    return true;
}

bool skip_value(struct parser *parser)
{
    lexer_accept(&parser->lexer, "=");
    if (clause_at_item_end(&parser->lexer))
        return false;
    clause_skip(&parser->lexer);
    return true;
}

bool skip_engine_option(struct parser *parser)
{
    struct lexer ahead = parser->lexer;

    if (!dialect_is_mariadb(parser->dialect) ||
        (ahead.kind != TOKEN_WORD && ahead.kind != TOKEN_QUOTED_NAME))
        return false;
    lexer_advance(&ahead);
    if (!lexer_at(&ahead, "="))
        return false;
    parser->lexer = ahead;
    return skip_value(parser);
}

void skip_wait(struct parser *parser)
{
    struct lexer *lexer = &parser->lexer;

    if (lexer_accept(lexer, "WAIT")) {
        lexer_advance(lexer);
        if (lexer_accept(lexer, "."))
            lexer_advance(lexer);
    }
    lexer_accept(lexer, "NOWAIT");
}

static void column_spec_free(struct column_spec *column)
{
    for (size_t i = 0; i < column->type.label_count; i++)
        buf_free(&column->type.labels[i].text);
    free(column->type.labels);
    text_spec_free(&column->type.text);
    free(column->name);
    free(column->old_name);
    free(column->after);
    buf_free(&column->initial.text);
    strings_free(&column->expression);
}

static void index_spec_free(struct index_spec *index)
{
    for (size_t i = 0; i < index->part_count; i++)
        free(index->parts[i].column);
    free(index->parts);
    free(index->name);
    foreign_key_free(&index->foreign);
}

void ddl_detail_free(struct ddl_detail *detail)
{
    if (!detail)
        return;
    for (size_t i = 0; i < detail->column_count; i++)
        column_spec_free(&detail->columns[i]);
    for (size_t i = 0; i < detail->index_count; i++)
        index_spec_free(&detail->indexes[i]);
    for (size_t i = 0; i < detail->drop_count; i++)
        free(detail->drops[i].name);
    free(detail->columns);
    free(detail->indexes);
    free(detail->drops);
    strings_free(&detail->old_index_names);
    strings_free(&detail->new_index_names);
    strings_free(&detail->new_defaults);
    text_spec_free(&detail->text);
    text_spec_free(&detail->conversion);
    free(detail->engine);
    free(detail->row_format);
    free(detail);
}
