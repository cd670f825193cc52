#include "lake/iceberg/partition_key.h"

#include <ctype.h>
#include <strings.h>

#include "base/alloc.h"
#include "lake/iceberg/transform.h"

struct term {
    enum iceberg_transform transform;
    int64_t parameter;
    char *column;
};

static const char *skip_spaces(const char *at)
{
    while (isspace((unsigned char)*at))
        at++;
    return at;
}

/* Moves past the text, in any case, and the spaces around it. */
static bool take(const char **at, const char *text)
{
    const char *start = skip_spaces(*at);

    if (strncasecmp(start, text, strlen(text)) != 0)
        return false;
    *at = skip_spaces(start + strlen(text));
    return true;
}

static char *copy_trimmed(const char *start, const char *end)
{
    start = MIN(skip_spaces(start), end);
    while (end > start && isspace((unsigned char)end[-1]))
        end--;
    if (end - start >= 2 && *start == '`' && end[-1] == '`')
        return xstrndup(start + 1, (size_t)(end - start - 2));
    return xstrndup(start, (size_t)(end - start));
}

static bool take_parameter(const char **at, int64_t *parameter)
{
    if (!take(at, "["))
        return false;
    for (; isdigit((unsigned char)**at) && *parameter <= INT32_MAX; (*at)++)
        *parameter = *parameter * 10 + (**at - '0');
    return *parameter >= 1 && *parameter <= INT32_MAX && take(at, "]");
}

static bool parse_call(const char *at, struct term *term)
{
    const char *close = strrchr(at, ')');

    term->transform = TRANSFORM_IDENTITY;
    while (term->transform != TRANSFORM_VOID && !take(&at, iceberg_transform_name(term->transform)))
        term->transform++;
    if (term->transform == TRANSFORM_VOID ||
        (iceberg_transform_has_parameter(term->transform) &&
         !take_parameter(&at, &term->parameter)) ||
        !take(&at, "(") || !close || *skip_spaces(close + 1) != '\0')
        return false;
    term->column = copy_trimmed(at, close);
    return true;
}

static bool parse_term(const char *text, const struct schema *schema, struct term *term,
                       struct error *err)
{
    /* A column's own name may look like a call. */
    term->column = copy_trimmed(text, text + strlen(text));
    if (schema_find_any_case(schema, term->column) < schema->field_count || !strpbrk(text, "(["))
        return true;
    free(term->column);
    term->column = NULL;
    return parse_call(text, term) ||
           error_set(err, ERROR_CONFIG,
                     "this is no partition term; write a column, year(column), month(column), "
                     "day(column), hour(column), bucket[N](column) or truncate[N](column), with N "
                     "from 1 to 2147483647");
}

static bool counts_time(enum iceberg_transform transform)
{
    return transform == TRANSFORM_YEAR || transform == TRANSFORM_MONTH ||
           transform == TRANSFORM_DAY || transform == TRANSFORM_HOUR;
}

static bool same_term(const struct iceberg_partition_field *a,
                      const struct iceberg_partition_field *b)
{
    return a->source_id == b->source_id && a->transform == b->transform &&
           a->parameter == b->parameter;
}

static bool is_redundant(const struct iceberg_spec *spec,
                         const struct iceberg_partition_field *field)
{
    for (size_t i = 0; i < spec->field_count; i++) {
        const struct iceberg_partition_field *other = &spec->fields[i];

        if (same_term(field, other) ||
            (field->source_id == other->source_id && counts_time(field->transform) &&
             counts_time(other->transform)))
            return true;
    }
    return false;
}

static bool name_is_taken(const char *name, const struct iceberg_spec *spec,
                          const struct schema *schema)
{
    for (size_t i = 0; i < spec->field_count; i++) {
        if (strcasecmp(spec->fields[i].name, name) == 0)
            return true;
    }
    return schema_find_any_case(schema, name) < schema->field_count;
}

/* Only an identity field may share its name with a column. */
static char *choose_name(const char *column, enum iceberg_transform transform,
                         const struct iceberg_spec *spec, const struct schema *schema)
{
    if (transform == TRANSFORM_IDENTITY)
        return xstrdup(column);

    const char *suffix =
        transform == TRANSFORM_TRUNCATE ? "trunc" : iceberg_transform_name(transform);
    char *name = xasprintf("%s_%s", column, suffix);

    for (unsigned n = 2; name_is_taken(name, spec, schema); n++) {
        free(name);
        name = xasprintf("%s_%s_%u", column, suffix, n);
    }
    return name;
}

static const char *what_it_takes(enum iceberg_transform transform)
{
    if (transform == TRANSFORM_BUCKET)
        return "any column but a boolean, FLOAT or DOUBLE";
    if (transform == TRANSFORM_TRUNCATE)
        return "an integer, DECIMAL, text or binary column";
    return transform == TRANSFORM_HOUR ? "a DATETIME or TIMESTAMP column"
                                       : "a DATE, DATETIME or TIMESTAMP column";
}

static bool add_term(struct iceberg_spec *spec, const struct term *term,
                     const struct schema *schema, struct error *err)
{
    size_t index = schema_find_any_case(schema, term->column);

    if (index == schema->field_count)
        return error_set(err, ERROR_CONFIG, "the table has no column `%s`; name one that it has",
                         term->column);

    const struct field *source = &schema->fields[index];
    struct iceberg_partition_field field = {
        .source_id = source->id,
        .field_id = ICEBERG_FIRST_PARTITION_FIELD_ID + (int32_t)spec->field_count,
        .transform = term->transform,
        .parameter = (int32_t)term->parameter,
        .type = iceberg_transform_result(term->transform, source->type)};

    if (!transform_fits(term->transform, source->type))
        return error_set(err, ERROR_CONFIG, "%s does not fit the type of column `%s`; give it %s",
                         iceberg_transform_name(term->transform), source->name,
                         what_it_takes(term->transform));
    if (is_redundant(spec, &field))
        return error_set(err, ERROR_CONFIG,
                         "an earlier term already divides column `%s` that way; keep one of them",
                         source->name);
    field.name = choose_name(source->name, term->transform, spec, schema);
    iceberg_spec_add_field(spec, field);
    free(field.name);
    return true;
}

bool partition_key_parse(const struct strings *terms, const struct schema *schema,
                         struct iceberg_spec *spec, struct error *err)
{
    for (size_t i = 0; terms && i < terms->count; i++) {
        struct term term = {.transform = TRANSFORM_IDENTITY};
        bool ok =
            parse_term(terms->items[i], schema, &term, err) && add_term(spec, &term, schema, err);

        free(term.column);
        if (!ok) {
            error_prefix(err, "partition.key term \"%.200s\"", terms->items[i]);
            return false;
        }
    }
    return true;
}

/* A void field is what is left of one that was dropped. */
static size_t skip_void(const struct iceberg_spec *spec, size_t i)
{
    while (i < spec->field_count && spec->fields[i].transform == TRANSFORM_VOID)
        i++;
    return i;
}

bool partition_key_equal(const struct iceberg_spec *a, const struct iceberg_spec *b)
{
    size_t i = skip_void(a, 0);
    size_t k = skip_void(b, 0);

    while (i < a->field_count && k < b->field_count && same_term(&a->fields[i], &b->fields[k])) {
        i = skip_void(a, i + 1);
        k = skip_void(b, k + 1);
    }
    return i == a->field_count && k == b->field_count;
}

void partition_key_list(struct strings *terms, const struct iceberg_spec *spec,
                        const struct schema *schema)
{
    for (size_t i = skip_void(spec, 0); i < spec->field_count; i = skip_void(spec, i + 1)) {
        const struct iceberg_partition_field *field = &spec->fields[i];
        size_t source = schema_find_id(schema, field->source_id);
        const char *column = source < schema->field_count ? schema->fields[source].name : "?";
        const char *name = iceberg_transform_name(field->transform);

        if (field->transform == TRANSFORM_IDENTITY)
            strings_add(terms, column);
        else if (iceberg_transform_has_parameter(field->transform))
            strings_adopt(terms, xasprintf("%s[%d](%s)", name, field->parameter, column));
        else
            strings_adopt(terms, xasprintf("%s(%s)", name, column));
    }
}

void partition_key_describe(struct buf *out, const struct iceberg_spec *spec,
                            const struct schema *schema)
{
    struct strings terms = {0};

    partition_key_list(&terms, spec, schema);
    for (size_t i = 0; i < terms.count; i++)
        buf_printf(out, "%s%s", i == 0 ? "" : ",", terms.items[i]);
    strings_free(&terms);
}
