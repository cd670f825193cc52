/* Turns the columns of two tables and the SELECT between them into a transform's expressions. */
#include "base/alloc.h"
#include "config/sql/model.h"
#include "expr/expr.h"
#include "expr/type_name.h"

static const struct {
    const char *key;
    const char *reads;
    const char *expression;
} metadata[] = {
    {"database_name", "__schema_name__", "__schema_name__"},
    {"table_name", "__table_name__", "__table_name__"},
    {"row_kind", "__data_event_type__", "__data_event_type__"},
    {"op_ts", "op_ts", "TO_TIMESTAMP_LTZ(op_ts, 3)"},
};

struct selection {
    const struct script *script;
    const struct script_insert *insert;
    struct transform_rule *rule;
    struct strings read;   /* The source's columns that the statement names. */
    struct strings values; /* The text of each value, with * written out. */
    bool has_star;
    bool is_whole_row; /* The values are just the physical columns, in order. */
};

static void append_name(struct buf *out, const char *name)
{
    buf_append_byte(out, '`');
    for (; *name; name++)
        buf_append(out, *name == '`' ? "``" : name, *name == '`' ? 2 : 1);
    buf_append_byte(out, '`');
}

static struct clause_text cut_clause(const struct script *script, struct token_range range)
{
    const struct sql_token *first = &script->tokens.items[range.first];
    size_t end = range.first < range.end ? script->tokens.items[range.end - 1].end : first->start;

    return (struct clause_text){
        xstrndup((const char *)script->text.data + first->start, end - first->start),
        first->place.line, first->place.column};
}

static struct text_place place_of(const struct clause_text *clause)
{
    return (struct text_place){clause->line, clause->column};
}

static void declare(const struct script_table *table, struct schema *schema)
{
    for (size_t i = 0; i < table->column_count; i++) {
        struct field field = table->columns[i].type;

        field.name = (char *)table->columns[i].name;
        if (table->columns[i].kind == COLUMN_PHYSICAL)
            schema_add_field(schema, field);
    }
}

static bool check_columns(struct selection *selection, const struct expr *expr,
                          struct text_place place, struct error *err)
{
    const struct script_table *source = selection->insert->source;
    struct strings names = {0};
    bool ok = true;

    expr_add_columns(expr, &names);
    for (size_t i = 0; ok && i < names.count; i++) {
        strings_add_once(&selection->read, names.items[i]);
        ok = script_table_column(source, names.items[i]) ||
             place_error(err, place,
                         "%s declares no column %s; check its letter case, or add it on line %u",
                         names_show(source->name.table).text, names_show(names.items[i]).text,
                         source->place.line);
    }
    strings_free(&names);
    return ok;
}

static bool check_clause(struct selection *selection, const struct clause_text *clause,
                         struct error *err)
{
    struct expr *expr = NULL;
    bool ok = expr_parse(clause->text, place_of(clause), &expr, err) &&
              check_columns(selection, expr, place_of(clause), err);

    expr_free(expr);
    return ok;
}

static void add_value(struct selection *selection, char *text, const char *column)
{
    const struct schema *physical = &selection->rule->declared_source;
    size_t index = selection->values.count;

    selection->is_whole_row &= column && index < physical->field_count &&
                               strcmp(column, physical->fields[index].name) == 0;
    strings_adopt(&selection->values, text);
}

static void add_star(struct selection *selection)
{
    const struct script_table *source = selection->insert->source;

    selection->has_star = true;
    for (size_t i = 0; i < source->column_count; i++) {
        struct buf name = {0};

        append_name(&name, source->columns[i].name);
        add_value(selection, buf_take_text(&name), source->columns[i].name);
        if (source->columns[i].kind != COLUMN_PHYSICAL)
            strings_add_once(&selection->read, source->columns[i].name);
    }
}

bool select_ends_at(const struct sql_token *token)
{
    return sql_token_is(token, "FROM") && !sql_token_is(token - 1, "DISTINCT");
}

static bool read_values(struct selection *selection, size_t wanted, struct error *err)
{
    const struct clause_text *projection = &selection->rule->projection;
    struct sql_tokens cursor = selection->script->tokens;
    struct expr_list list = {0};
    bool ok = expr_list_parse(projection->text, place_of(projection), &list, err);

    cursor.at = selection->insert->projection.first;
    for (size_t i = 0; ok && i < list.count && selection->values.count <= wanted; i++) {
        const struct expr_item *item = &list.items[i];
        struct token_range range = names_skip_expression(&cursor, select_ends_at);

        sql_next(&cursor);
        if (!item->expr) {
            add_star(selection);
            continue;
        }
        ok = check_columns(selection, item->expr, item->place, err);
        add_value(selection, cut_clause(selection->script, range).text, expr_column(item->expr));
    }
    expr_list_free(&list);
    return ok && (selection->values.count == wanted ||
                  place_error(err, place_of(projection),
                              "the SELECT gives too %s values for the %zu columns of %s; give one "
                              "for each, in their order",
                              selection->values.count < wanted ? "few" : "many", wanted,
                              names_show(selection->insert->target->name.table).text));
}

static bool check_listed_columns(const struct script_insert *insert, const struct schema *lake,
                                 struct error *err)
{
    for (size_t i = 0; i < insert->columns.count; i++) {
        if (schema_find(lake, insert->columns.items[i]) == lake->field_count)
            return place_error(err, insert->place, "%s has no column %s; check its letter case",
                               names_show(insert->target->name.table).text,
                               names_show(insert->columns.items[i]).text);
    }
    return true;
}

/* Lists the values in the order of the lake's columns. One that the INSERT leaves out is NULL. */
static bool rewrite_projection(struct selection *selection, struct error *err)
{
    const struct strings *listed = &selection->insert->columns;
    const struct schema *lake = &selection->rule->declared_lake;
    struct buf text = {0};
    bool ok = true;

    for (size_t i = 0; ok && i < lake->field_count; i++) {
        const struct field *field = &lake->fields[i];
        size_t index = listed->count > 0 ? strings_find(listed, field->name) : i;

        buf_append_text(&text, i > 0 ? ", " : "");
        selection->is_whole_row &= index == i;
        if (index < selection->values.count) {
            buf_append_text(&text, selection->values.items[index]);
            continue;
        }
        selection->is_whole_row = false;
        buf_append_text(&text, "CAST(NULL AS ");
        type_name_append(&text, field);
        buf_append_byte(&text, ')');
        ok = field->nullable ||
             place_error(err, selection->insert->place, "%s cannot be NULL; add it to the INSERT",
                         names_show(field->name).text);
    }
    free(selection->rule->projection.text);
    selection->rule->projection.text = buf_take_text(&text);
    return ok;
}

static bool append_metadata(const struct selection *selection, const struct script_column *column,
                            struct buf *out, struct error *err)
{
    const struct schema *physical = &selection->rule->declared_source;

    for (size_t i = 0; i < COUNT_OF(metadata); i++) {
        if (strcmp(metadata[i].key, column->metadata_key) != 0)
            continue;
        buf_printf(out, "CAST(%s AS ", metadata[i].expression);
        type_name_append(out, &column->type);
        buf_append_byte(out, ')');
        return schema_find(physical, metadata[i].reads) == physical->field_count ||
               place_error(err, column->place,
                           "the column %s hides this metadata; leave one of the two out",
                           metadata[i].reads);
    }
    return place_error(err, column->place,
                       "there is no metadata %s; use database_name, table_name, op_ts or row_kind",
                       names_show(column->metadata_key).text);
}

/* Metadata columns are worked out in the same step, so they are written out in it. */
static bool append_computed(struct selection *selection, const struct script_column *column,
                            struct buf *out, struct error *err)
{
    const struct script *script = selection->script;
    const struct sql_token *tokens = script->tokens.items;
    struct clause_text clause = cut_clause(script, column->expression);
    bool ok = check_clause(selection, &clause, err);

    for (size_t i = column->expression.first; ok && i < column->expression.end; i++) {
        const struct sql_token *token = &tokens[i];
        bool is_name = (token->kind == SQL_WORD || token->kind == SQL_QUOTED_NAME) &&
                       !sql_token_is(token + 1, "(");
        const struct script_column *named =
            is_name ? script_table_column(selection->insert->source, token->text) : NULL;

        buf_append_text(out, token->start > token[-1].end ? " " : "");
        if (named && named->kind == COLUMN_COMPUTED)
            ok = place_error(err, token->place,
                             "a computed column cannot read another; repeat its expression");
        else if (named && named->kind == COLUMN_METADATA)
            ok = append_metadata(selection, named, out, err);
        else
            buf_append(out, script->text.data + token->start, token->end - token->start);
    }
    free(clause.text);
    return ok;
}

/* Only those that are read, so that a PROCTIME() which nothing uses does no harm. */
static bool fill_computed(struct selection *selection, struct error *err)
{
    const struct script_table *source = selection->insert->source;
    struct clause_text *clause = &selection->rule->computed_source;
    size_t read_count = selection->read.count;
    struct buf text = {0};
    unsigned line = 0;
    bool ok = true;

    for (size_t i = 0; ok && i < source->column_count; i++) {
        const struct script_column *column = &source->columns[i];

        if (column->kind == COLUMN_PHYSICAL ||
            strings_find(&selection->read, column->name) >= read_count)
            continue;
        if (text.len == 0)
            *clause = (struct clause_text){NULL, line = column->place.line, column->place.column};
        buf_append_text(&text, text.len > 0 ? "," : "");
        /* Errors then name the right line, unless LIKE joined columns that lie far apart. */
        for (; line < column->place.line && text.len < source->weight; line++)
            buf_append_byte(&text, '\n');
        ok = column->kind == COLUMN_METADATA ? append_metadata(selection, column, &text, err)
                                             : append_computed(selection, column, &text, err);
        buf_append_text(&text, " AS ");
        append_name(&text, column->name);
    }
    clause->text = text.len > 0 ? buf_take_text(&text) : NULL;
    return ok;
}

bool select_fill_rule(const struct script *script, const struct script_insert *insert,
                      struct transform_rule *rule, struct error *err)
{
    struct selection selection = {
        .script = script, .insert = insert, .rule = rule, .is_whole_row = true};
    size_t listed = insert->columns.count;
    bool is_iceberg = with_says(&script->lake, "sink.type", "iceberg");

    declare(insert->source, &rule->declared_source);
    declare(insert->target, &rule->declared_lake);
    for (size_t i = 0; is_iceberg && i < rule->declared_lake.field_count; i++) {
        struct field *field = &rule->declared_lake.fields[i];

        if (field->detail.form == FORM_TIME)
            field->type.id = TYPE_LONG; /* Iceberg holds microseconds. */
    }
    for (size_t i = 0; i < rule->primary_keys.count; i++) {
        size_t index = schema_find(&rule->declared_lake, rule->primary_keys.items[i]);

        rule->declared_lake.fields[index].nullable = false;
    }
    rule->projection = cut_clause(script, insert->projection);
    if (insert->filter.end > 0)
        rule->filter = cut_clause(script, insert->filter);

    bool ok = (rule->declared_source.field_count > 0 ||
               place_error(err, insert->source->place,
                           "the table declares no column of MySQL's; add at least its key")) &&
              check_listed_columns(insert, &rule->declared_lake, err) &&
              read_values(&selection, listed > 0 ? listed : rule->declared_lake.field_count, err) &&
              ((listed == 0 && !selection.has_star) || rewrite_projection(&selection, err)) &&
              (!rule->filter.text || check_clause(&selection, &rule->filter, err)) &&
              fill_computed(&selection, err);

    if (selection.is_whole_row && selection.values.count == rule->declared_source.field_count &&
        !rule->computed_source.text) {
        free(rule->projection.text);
        rule->projection.text = NULL;
    }
    strings_free(&selection.read);
    strings_free(&selection.values);
    return ok;
}
