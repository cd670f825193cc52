#include "lake/paimon/types.h"

#include <ctype.h>

#include "base/alloc.h"
#include "base/buf.h"

#define NOT_NULL " NOT NULL"
#define LOCAL_ZONE " WITH LOCAL TIME ZONE"
#define NO_ARGUMENT (-1)
#define TIME_PRECISION_MAX 9

/* The first spelling of a type is the one that we write. */
static const struct spelling {
    const char *name;
    enum type_id id;
    enum type_form form;
    int64_t fallback; /* What the first argument is if it is left out. */
} spellings[] = {
    {"BOOLEAN", TYPE_BOOLEAN, FORM_PLAIN, NO_ARGUMENT},
    {"TINYINT", TYPE_INT, FORM_TINYINT, NO_ARGUMENT},
    {"SMALLINT", TYPE_INT, FORM_SMALLINT, NO_ARGUMENT},
    {"INT", TYPE_INT, FORM_PLAIN, NO_ARGUMENT},
    {"INTEGER", TYPE_INT, FORM_PLAIN, NO_ARGUMENT},
    {"BIGINT", TYPE_LONG, FORM_PLAIN, NO_ARGUMENT},
    {"FLOAT", TYPE_FLOAT, FORM_PLAIN, NO_ARGUMENT},
    {"DOUBLE", TYPE_DOUBLE, FORM_PLAIN, NO_ARGUMENT},
    {"DECIMAL", TYPE_DECIMAL, FORM_PLAIN, 10},
    {"DATE", TYPE_DATE, FORM_PLAIN, NO_ARGUMENT},
    {"TIME", TYPE_INT, FORM_TIME, 0},
    {"TIMESTAMP", TYPE_TIMESTAMP, FORM_PLAIN, MICROS_PRECISION},
    {"TIMESTAMP_LTZ", TYPE_TIMESTAMPTZ, FORM_PLAIN, MICROS_PRECISION},
    {"STRING", TYPE_STRING, FORM_PLAIN, NO_ARGUMENT},
    {"VARCHAR", TYPE_STRING, FORM_PLAIN, 1},
    {"CHAR", TYPE_STRING, FORM_PADDED, 1},
    {"BYTES", TYPE_BINARY, FORM_PLAIN, NO_ARGUMENT},
    {"VARBINARY", TYPE_BINARY, FORM_PLAIN, 1},
    {"BINARY", TYPE_BINARY, FORM_PADDED, 1},
};

static const char *name_of(const struct field *field)
{
    const char *plain = NULL;

    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        const struct spelling *spelling = &spellings[i];

        if (spelling->id != field->type.id ||
            (field->detail.length > 0 && spelling->fallback == NO_ARGUMENT))
            continue;
        if (spelling->form == field->detail.form)
            return spelling->name;
        if (!plain && spelling->form == FORM_PLAIN)
            plain = spelling->name;
    }
    return plain;
}

char *paimon_type_text(const struct field *field)
{
    enum type_id id = field->type.id;
    struct buf text = {0};

    if (id == TYPE_DECIMAL)
        buf_printf(&text, "DECIMAL(%u, %u)", field->type.precision, field->type.scale);
    else if (id == TYPE_TIMESTAMP || id == TYPE_TIMESTAMPTZ)
        buf_printf(&text, "TIMESTAMP(%u)%s", field_time_precision(field),
                   id == TYPE_TIMESTAMPTZ ? LOCAL_ZONE : "");
    else if (id == TYPE_INT && field->detail.form == FORM_TIME)
        buf_printf(&text, "TIME(%u)",
                   field->detail.has_precision ? field->detail.precision : MILLIS_PRECISION);
    else if (field->detail.length > 0)
        buf_printf(&text, "%s(%u)", name_of(field), field->detail.length);
    else
        buf_append_text(&text, name_of(field));
    if (!field->nullable)
        buf_append_text(&text, NOT_NULL);
    return buf_take_text(&text);
}

static bool take_word(const char **at, const char *word)
{
    bool found = strncasecmp(*at, word, strlen(word)) == 0;

    if (found)
        *at += strlen(word);
    return found;
}

static bool take_argument(const char **at, int64_t *number)
{
    char *end;

    *at += strspn(*at, " ");
    if (!isdigit((uint8_t) * *at))
        return false;
    *number = strtoll(*at, &end, 10);
    *at = end;
    return *number <= INT32_MAX;
}

static const struct spelling *take_name(const char **at)
{
    size_t len = strcspn(*at, "( ");

    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        if (strlen(spellings[i].name) == len && take_word(at, spellings[i].name))
            return &spellings[i];
    }
    return NULL;
}

static bool apply_arguments(struct field *field, int64_t first, int64_t scale)
{
    if (field->type.id == TYPE_DECIMAL) {
        field->type.precision = (uint8_t)first;
        field->type.scale = (uint8_t)scale;
        return first >= 1 && first <= DECIMAL_MAX_PRECISION && scale <= first;
    }
    if (field->type.id == TYPE_STRING || field->type.id == TYPE_BINARY) {
        bool is_unbounded = first == INT32_MAX && field->detail.form == FORM_PLAIN;

        field->detail.length = is_unbounded ? 0 : (uint32_t)first;
        return first >= 1;
    }
    field->detail.has_precision = true;
    field->detail.precision = (uint8_t)first;
    /* A time is in milliseconds whatever it declares. */
    return first <= (field->detail.form == FORM_TIME ? TIME_PRECISION_MAX : MICROS_PRECISION);
}

static bool take_arguments(const char **at, const struct spelling *spelling, struct field *field)
{
    int64_t first = spelling->fallback;
    int64_t scale = 0;

    if (spelling->fallback == NO_ARGUMENT)
        return true;
    if (take_word(at, "(")) {
        if (!take_argument(at, &first))
            return false;
        if (spelling->id == TYPE_DECIMAL && take_word(at, ",") && !take_argument(at, &scale))
            return false;
        if (!take_word(at, ")"))
            return false;
    }
    return apply_arguments(field, first, scale);
}

bool paimon_type_parse(const char *text, struct field *field)
{
    const struct spelling *spelling = take_name(&text);

    if (!spelling)
        return false;
    field->type = (struct type){.id = spelling->id};
    field->detail = (struct type_detail){.form = spelling->form};
    if (!take_arguments(&text, spelling, field))
        return false;
    if (spelling->id == TYPE_TIMESTAMP && take_word(&text, LOCAL_ZONE))
        field->type.id = TYPE_TIMESTAMPTZ;
    field->nullable = !take_word(&text, NOT_NULL);
    return *text == '\0';
}
