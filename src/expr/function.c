#include "expr/function.h"

#include "base/utf8.h"
#include "expr/casts.h"

static const struct function *const groups[] = {
    cast_functions,   comparison_functions, logic_functions, number_functions,
    string_functions, matching_functions,   time_functions,  time_text_functions,
};

static const struct {
    const char *names; /* With a blank on either side of each. */
    const char *reason;
} refusals[] = {
    {" COUNT SUM AVG MIN MAX LISTAGG COLLECT ARRAY_AGG FIRST_VALUE LAST_VALUE ROW_NUMBER RANK "
     "DENSE_RANK LAG LEAD ",
     "is an aggregate, and rows are copied one by one; run it on the lake table"},
    {" PARSE_JSON TRY_PARSE_JSON ",
     "gives a VARIANT, which is not supported; keep the JSON as a string"},
};

const struct function *function_find(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        for (const struct function *function = groups[i]; function->name; function++) {
            if (strcasecmp(function->name, name) == 0)
                return function;
        }
    }
    return NULL;
}

static const char *nearest_name(const char *name)
{
    const char *nearest = "";
    size_t least = SIZE_MAX;

    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        for (const struct function *function = groups[i]; function->name; function++) {
            size_t distance = text_distance(name, function->name);

            if (function->syntax != SYNTAX_OPERATOR && distance < least) {
                least = distance;
                nearest = function->name;
            }
        }
    }
    return nearest;
}

void function_refuse(const char *name, struct text_place place, struct error *err)
{
    struct buf shown = {0}, padded = {0};

    utf8_append_printable(&shown, utf8_prefix(span_of_text(name), 64));
    buf_printf(&padded, " %s ", buf_text(&shown));
    place_format_error(err, place,
                       "unknown function %s, and user-defined functions are not supported; the "
                       "nearest known function is %s",
                       buf_text(&shown), nearest_name(buf_text(&shown)));
    for (size_t i = 0; i < COUNT_OF(refusals); i++) {
        if (strcasestr(refusals[i].names, buf_text(&padded)))
            place_format_error(err, place, "%s %s", buf_text(&shown), refusals[i].reason);
    }
    buf_free(&shown);
    buf_free(&padded);
}

bool function_check_count(const struct function *function, size_t count, struct text_place place,
                          struct error *err)
{
    const char *takes = function->takes;
    size_t least = strcspn(takes, "[*"), most = strlen(takes) - (takes[least] == '[');

    if (count >= least && (count <= most || strchr(takes, '*')))
        return true;
    return place_error(err, place, "%s takes %s%zu argument%s, not %zu", function->name,
                       least == most   ? ""
                       : count < least ? "at least "
                                       : "at most ",
                       count < least ? least : most, (count < least ? least : most) == 1 ? "" : "s",
                       count);
}

static bool fits(char letter, enum family family)
{
    switch (letter) {
    case 'b':
        return family == FAMILY_BOOLEAN;
    case 'i':
        return family == FAMILY_WHOLE;
    case 'n':
        return family_is_number(family);
    case 's':
        return family == FAMILY_STRING;
    case 't':
        return family >= FAMILY_DATE;
    default:
        return true;
    }
}

static struct field null_type(char letter)
{
    return plain_type(letter == 'b'   ? TYPE_BOOLEAN
                      : letter == 's' ? TYPE_STRING
                      : letter == 't' ? TYPE_TIMESTAMP
                                      : TYPE_INT);
}

struct node *function_bind(const struct function *function, struct node *node)
{
    const char *letter = function->takes;

    for (size_t i = 0; i < node->arg_count; i++) {
        letter += *letter == '[';
        if (node->args[i]->is_untyped && *letter != '?')
            node->args[i] = node_widen(node->args[i], null_type(*letter));
        if (*letter == 's')
            node->args[i] = node_coerce_to_string(node->args[i]);
        if (!fits(*letter, node->args[i]->family))
            return node_refuse(node);
        letter += letter[1] != '*';
    }
    node->variant = function->variant;
    node->is_volatile = function->is_volatile && node->arg_count == 0;
    node->run = function->run;
    return function->bind ? function->bind(node)
                          : node_finish(node, plain_type(function->gives), function->run);
}

struct node *function_apply(const struct node *parent, const char *name, struct node *first,
                            struct node *second)
{
    return first ? function_bind(function_find(name), node_beside(parent, first, second)) : NULL;
}
