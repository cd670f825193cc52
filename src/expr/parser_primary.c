/* Literals, columns, CASE, and calls with their special forms. */
#include "base/alloc.h"
#include "expr/function.h"
#include "expr/tree.h"
#include "expr/type_name.h"

static struct expr *refuse(struct parser *parser, const char *wanted)
{
    sql_format_unexpected(parser->tokens, wanted, parser->err);
    return NULL;
}

static struct expr *new_leaf(struct parser *parser, enum expr_kind kind,
                             const struct sql_token *token)
{
    struct expr *leaf = parser_new(parser, kind, token->place);

    leaf->text = xstrdup(token->text);
    return leaf;
}

static struct expr *add_expression(struct parser *parser, struct expr *call)
{
    return call ? parser_add(parser, call, parse_expression(parser)) : NULL;
}

/* Flink CDC also writes the unit as a string. */
static struct expr *read_unit(struct parser *parser, struct expr *call)
{
    static const char *const units[] = {"SECOND", "MINUTE", "HOUR",    "DAY",
                                        "WEEK",   "MONTH",  "QUARTER", "YEAR"};
    const char *word = sql_peek(parser->tokens, 0)->text;

    if (!call)
        return NULL;
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        size_t len = strlen(units[i]);

        if (strncasecmp(word, units[i], len) == 0 &&
            (!word[len] || strcasecmp(word + len, "S") == 0)) {
            sql_next(parser->tokens);
            call->keyword = (int)i;
            return call;
        }
    }
    return refuse(parser, "SECOND, MINUTE, HOUR, DAY, WEEK, MONTH, QUARTER or YEAR");
}

struct expr *parse_interval(struct parser *parser, struct expr *moment, bool subtracts)
{
    const struct sql_token *token = sql_peek(parser->tokens, 0);
    const char *digits = token->text + (*token->text == '-');

    if (!*digits || digits[strspn(digits, "0123456789")])
        return refuse(parser, "a whole number in quotes, as in INTERVAL '8' HOUR");

    struct expr *amount = parser_new(parser, EXPR_NUMBER, sql_next(parser->tokens)->place);
    struct expr *call = parser_call(parser, "INTERVAL", token->place);

    amount->text = xasprintf("%s%s", subtracts != (digits > token->text) ? "-" : "", digits);
    return read_unit(parser, parser_add(parser, parser_add(parser, call, amount), moment));
}

static struct expr *parse_case(struct parser *parser, struct text_place place)
{
    bool has_subject = !sql_token_is(sql_peek(parser->tokens, 0), "WHEN");
    struct expr *call = parser_call(parser, has_subject ? "simple CASE" : "CASE", place);

    if (has_subject)
        call = add_expression(parser, call);
    do {
        call = add_expression(parser, parser_expect(parser, call, "WHEN"));
        call = add_expression(parser, parser_expect(parser, call, "THEN"));
    } while (call && sql_token_is(sql_peek(parser->tokens, 0), "WHEN"));
    if (sql_accept(parser->tokens, "ELSE"))
        call = add_expression(parser, call);
    else
        call = parser_add(parser, call, parser_new(parser, EXPR_NULL, place));
    return parser_expect(parser, call, "END");
}

/* Gives the characters to trim, if any are named, and then the string. */
static struct expr *parse_trim(struct parser *parser, struct expr *call)
{
    struct sql_tokens *tokens = parser->tokens;

    call->keyword = sql_accept(tokens, "LEADING")    ? TRIM_LEADING
                    : sql_accept(tokens, "TRAILING") ? TRIM_TRAILING
                                                     : TRIM_BOTH;
    if (call->keyword == TRIM_BOTH)
        sql_accept(tokens, "BOTH");
    if (sql_accept(tokens, "FROM"))
        return add_expression(parser, call);
    call = add_expression(parser, call);
    return call && sql_accept(tokens, "FROM") ? add_expression(parser, call) : call;
}

static struct expr *parse_substring(struct parser *parser, struct expr *call)
{
    if (!(call = parse_arguments(parser, call)) || !sql_accept(parser->tokens, "FROM"))
        return call;
    call = add_expression(parser, call);
    return call && sql_accept(parser->tokens, "FOR") ? add_expression(parser, call) : call;
}

static struct expr *parse_inside(struct parser *parser, struct expr *call)
{
    if (sql_token_is(sql_peek(parser->tokens, 0), ")"))
        return call;
    switch (call->function->syntax) {
    case SYNTAX_CAST:
        call = parser_expect(parser, add_expression(parser, call), "AS");
        return call && type_name_parse(parser->tokens, &call->type, parser->err) ? call : NULL;
    case SYNTAX_EXTRACT:
        return add_expression(parser, parser_expect(parser, read_unit(parser, call), "FROM"));
    case SYNTAX_FLOOR:
        if (!(call = add_expression(parser, call)) || !sql_accept(parser->tokens, "TO"))
            return call;
        call->function = function_find("FLOOR TO");
        return read_unit(parser, call);
    case SYNTAX_POSITION:
        call = parser_add(parser, call, parse_sum(parser));
        return add_expression(parser, parser_expect(parser, call, "IN"));
    case SYNTAX_SUBSTRING:
        return parse_substring(parser, call);
    case SYNTAX_TRIM:
        return parse_trim(parser, call);
    case SYNTAX_UNIT_FIRST:
        return parse_arguments(parser, parser_expect(parser, read_unit(parser, call), ","));
    default:
        return parse_arguments(parser, call);
    }
}

static struct expr *parse_call(struct parser *parser, const struct sql_token *name)
{
    const struct function *function = function_find(name->text);

    if (!function || function->syntax == SYNTAX_OPERATOR) {
        function_refuse(name->text, name->place, parser->err);
        return NULL;
    }

    struct expr *call = parse_inside(parser, parser_call(parser, name->text, name->place));

    return parser_expect(parser, call, ")") &&
                   function_check_count(function, call->arg_count, name->place, parser->err)
               ? call
               : NULL;
}

static struct expr *parse_name(struct parser *parser)
{
    struct sql_tokens *tokens = parser->tokens;
    const struct sql_token *token = sql_peek(tokens, 0);
    bool is_word = token->kind == SQL_WORD;
    const char *name;

    do {
        token = sql_peek(tokens, 0);
        if (!sql_expect_name(tokens, &name, parser->err))
            return NULL;
    } while (sql_accept(tokens, "."));
    if (sql_accept(tokens, "("))
        return parse_call(parser, token);

    const struct function *function = is_word ? function_find(name) : NULL;

    if (function && function->syntax == SYNTAX_BARE)
        return parser_call(parser, name, token->place);
    return new_leaf(parser, EXPR_COLUMN, token);
}

static struct expr *parse_typed_text(struct parser *parser, struct field type)
{
    struct expr *literal = new_leaf(parser, EXPR_TYPED_TEXT, sql_next(parser->tokens));
    const char *point = strchr(literal->text, '.');

    literal->type = type;
    if (point)
        literal->type.detail.precision = (uint8_t)MIN(strlen(point + 1), MICROS_PRECISION);
    return literal;
}

static bool is_reserved(const struct sql_token *token)
{
    static const char *const words[] = {"AND",  "AS",   "BETWEEN", "DISTINCT", "ELSE",
                                        "FROM", "IN",   "IS",      "LIKE",     "NOT",
                                        "OR",   "THEN", "WHEN",    "WHERE"};

    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (sql_token_is(token, words[i]))
            return true;
    }
    return false;
}

struct expr *parse_primary(struct parser *parser)
{
    struct sql_tokens *tokens = parser->tokens;
    const struct sql_token *token = sql_peek(tokens, 0);

    if (token->kind == SQL_STRING || token->kind == SQL_NUMBER)
        return new_leaf(parser, token->kind == SQL_STRING ? EXPR_STRING : EXPR_NUMBER,
                        sql_next(tokens));
    if (sql_accept(tokens, "("))
        return parser_expect(parser, parse_expression(parser), ")");
    if (sql_accept(tokens, "NULL"))
        return parser_new(parser, EXPR_NULL, token->place);
    if (sql_token_is(token, "TRUE") || sql_token_is(token, "FALSE"))
        return parse_typed_text(parser, plain_type(TYPE_BOOLEAN));
    if (sql_accept(tokens, "CASE"))
        return parse_case(parser, token->place);
    if (sql_token_is(token, "SELECT") || sql_token_is(token, "EXISTS")) {
        place_format_error(parser->err, token->place,
                           "a subquery is not supported; run it on the lake table");
        return NULL;
    }
    if (sql_peek(tokens, 1)->kind == SQL_STRING) {
        if (sql_accept(tokens, "DATE"))
            return parse_typed_text(parser, plain_type(TYPE_DATE));
        if (sql_accept(tokens, "TIME"))
            return parse_typed_text(parser, timed_type(TYPE_INT, 0));
        if (sql_accept(tokens, "TIMESTAMP"))
            return parse_typed_text(parser, timed_type(TYPE_TIMESTAMP, 0));
        if (sql_token_is(token, "INTERVAL"))
            return refuse(parser, "a date or timestamp, and + or -, before the interval");
    }
    if ((token->kind != SQL_WORD && token->kind != SQL_QUOTED_NAME) || is_reserved(token))
        return refuse(parser, "a value, a column or a function");
    return parse_name(parser);
}
