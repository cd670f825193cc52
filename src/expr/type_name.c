#include "expr/type_name.h"

#include <stdlib.h>

#include "expr/tokens.h"

#define MAX_TIME_PRECISION 9

enum parameters {
    TAKES_NOTHING,
    TAKES_LENGTH,
    TAKES_DIGITS,
    TAKES_PRECISION
};

/* A name comes before any other that it starts with. */
static const struct type_name {
    const char *words;
    enum type_id id;
    enum type_form form;
    enum parameters takes;
    unsigned fallback;
} names[] = {
    {.words = "BOOLEAN", .id = TYPE_BOOLEAN},
    {.words = "TINYINT", .id = TYPE_INT, .form = FORM_TINYINT},
    {.words = "SMALLINT", .id = TYPE_INT, .form = FORM_SMALLINT},
    {.words = "INT", .id = TYPE_INT},
    {.words = "INTEGER", .id = TYPE_INT},
    {.words = "BIGINT", .id = TYPE_LONG},
    {.words = "FLOAT", .id = TYPE_FLOAT},
    {.words = "REAL", .id = TYPE_FLOAT},
    {.words = "DOUBLE PRECISION", .id = TYPE_DOUBLE},
    {.words = "DOUBLE", .id = TYPE_DOUBLE},
    {"DECIMAL", TYPE_DECIMAL, FORM_PLAIN, TAKES_DIGITS, 10},
    {"DEC", TYPE_DECIMAL, FORM_PLAIN, TAKES_DIGITS, 10},
    {"NUMERIC", TYPE_DECIMAL, FORM_PLAIN, TAKES_DIGITS, 10},
    {.words = "DATE", .id = TYPE_DATE},
    {"TIME", TYPE_INT, FORM_TIME, TAKES_PRECISION, 0},
    {"TIMESTAMP", TYPE_TIMESTAMP, FORM_PLAIN, TAKES_PRECISION, MICROS_PRECISION},
    {"TIMESTAMP_LTZ", TYPE_TIMESTAMPTZ, FORM_PLAIN, TAKES_PRECISION, MICROS_PRECISION},
    {.words = "STRING", .id = TYPE_STRING},
    {"VARCHAR", TYPE_STRING, FORM_PLAIN, TAKES_LENGTH, 0},
    {"CHARACTER VARYING", TYPE_STRING, FORM_PLAIN, TAKES_LENGTH, 0},
    {"CHAR", TYPE_STRING, FORM_PADDED, TAKES_LENGTH, 1},
    {"CHARACTER", TYPE_STRING, FORM_PADDED, TAKES_LENGTH, 1},
    {.words = "BYTES", .id = TYPE_BINARY},
    {"VARBINARY", TYPE_BINARY, FORM_PLAIN, TAKES_LENGTH, 0},
    {"BINARY", TYPE_BINARY, FORM_PADDED, TAKES_LENGTH, 1},
};

static bool read_bounded(struct sql_tokens *tokens, unsigned least, unsigned most, unsigned *value,
                         struct error *err)
{
    const struct sql_token *token = sql_peek(tokens, 0);
    char *end;
    unsigned long number = strtoul(token->text, &end, 10);

    if (token->kind != SQL_NUMBER || *end)
        return sql_unexpected(tokens, "a whole number", err);
    if (number < least || number > most)
        return place_error(err, token->place, "%.40s is out of range; give %u to %u", token->text,
                           least, most);
    sql_next(tokens);
    *value = (unsigned)number;
    return true;
}

static bool read_parameters(struct sql_tokens *tokens, const struct type_name *name,
                            struct field *type, struct error *err)
{
    static const unsigned most[] = {[TAKES_LENGTH] = INT32_MAX,
                                    [TAKES_DIGITS] = DECIMAL_MAX_PRECISION,
                                    [TAKES_PRECISION] = MAX_TIME_PRECISION};
    unsigned size = name->fallback, scale = 0;

    if (name->takes != TAKES_NOTHING && sql_accept(tokens, "(")) {
        if (!read_bounded(tokens, name->takes != TAKES_PRECISION, most[name->takes], &size, err))
            return false;
        if (name->takes == TAKES_DIGITS && sql_accept(tokens, ",") &&
            !read_bounded(tokens, 0, size, &scale, err))
            return false;
        if (!sql_expect(tokens, ")", err))
            return false;
    }
    if (name->takes == TAKES_LENGTH) {
        type->detail.length = size == INT32_MAX ? 0 : size;
    } else if (name->takes == TAKES_DIGITS) {
        type->type.precision = (uint8_t)size;
        type->type.scale = (uint8_t)scale;
    } else if (name->takes == TAKES_PRECISION) {
        type->detail.has_precision = true;
        type->detail.precision = (uint8_t)size;
    }
    return true;
}

static bool refuse_type(const struct sql_tokens *tokens, struct error *err)
{
    static const char *const nested[] = {"ARRAY", "MAP", "MULTISET", "ROW", "RAW", "VARIANT"};
    const struct sql_token *token = sql_peek(tokens, 0);

    for (size_t i = 0; i < COUNT_OF(nested); i++) {
        if (sql_token_is(token, nested[i]))
            return place_error(err, token->place, "the type %s is not supported; use STRING",
                               nested[i]);
    }
    return sql_unexpected(tokens, "a type such as STRING, BIGINT, DECIMAL(18, 2) or TIMESTAMP(3)",
                          err);
}

bool type_name_parse(struct sql_tokens *tokens, struct field *type, struct error *err)
{
    const struct type_name *name = names;

    while (!sql_accept(tokens, name->words)) {
        if (++name == names + COUNT_OF(names))
            return refuse_type(tokens, err);
    }
    *type = (struct field){.type.id = name->id, .detail.form = name->form};
    if (!read_parameters(tokens, name, type, err))
        return false;
    if (name->id == TYPE_TIMESTAMP && sql_accept(tokens, "WITH LOCAL TIME ZONE"))
        type->type.id = TYPE_TIMESTAMPTZ;
    else if (name->takes == TAKES_PRECISION)
        sql_accept(tokens, "WITHOUT TIME ZONE");
    if (sql_token_is(sql_peek(tokens, 0), "ARRAY") || sql_token_is(sql_peek(tokens, 0), "MULTISET"))
        return refuse_type(tokens, err);
    type->nullable = !sql_accept(tokens, "NOT NULL");
    if (type->nullable)
        sql_accept(tokens, "NULL");
    return true;
}

void type_name_append(struct buf *out, const struct field *type)
{
    static const char *const plain[] = {
        [TYPE_BOOLEAN] = "BOOLEAN",     [TYPE_INT] = "INT",
        [TYPE_LONG] = "BIGINT",         [TYPE_FLOAT] = "FLOAT",
        [TYPE_DOUBLE] = "DOUBLE",       [TYPE_DATE] = "DATE",
        [TYPE_TIMESTAMP] = "TIMESTAMP", [TYPE_TIMESTAMPTZ] = "TIMESTAMP_LTZ",
        [TYPE_STRING] = "STRING",       [TYPE_BINARY] = "BYTES"};
    enum type_form form = type->detail.form;
    enum type_id id = type->type.id;

    if (id == TYPE_DECIMAL)
        buf_printf(out, "DECIMAL(%u, %u)", type->type.precision, type->type.scale);
    else if (form == FORM_TIME || field_is_timestamp(type))
        buf_printf(out, "%s(%u)", form == FORM_TIME ? "TIME" : plain[id],
                   field_time_precision(type));
    else if (form == FORM_TINYINT || form == FORM_SMALLINT)
        buf_append_text(out, form == FORM_TINYINT ? "TINYINT" : "SMALLINT");
    else if (type->detail.length > 0)
        buf_printf(out, "%s%s(%u)", form == FORM_PLAIN ? "VAR" : "",
                   id == TYPE_STRING ? "CHAR" : "BINARY", type->detail.length);
    else
        buf_append_text(out, plain[id]);
}
