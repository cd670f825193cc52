#include "lake/paimon/evolution.h"

#include <fnmatch.h>

#include "base/alloc.h"
#include "lake/paimon/cast.h"

static bool have_same_type(const struct field *a, const struct field *b)
{
    return type_equal(a->type, b->type) && a->detail.form == b->detail.form &&
           a->detail.length == b->detail.length &&
           field_time_precision(a) == field_time_precision(b);
}

/* Of the casts that readers make, padding and rounding change values, text breaks the order of the
 * old statistics, and Java turns a date into a timestamp by way of its time zone. */
static bool keeps_values(const struct field *from, const struct field *to)
{
    switch (paimon_cast_between(from, to)) {
    case PAIMON_CAST_SAME:
    case PAIMON_CAST_FLOAT_TO_DOUBLE:
        return true;
    case PAIMON_CAST_SCALE:
        return from->type.id != TYPE_DATE;
    case PAIMON_CAST_TO_FLOAT:
        return from->type.id == TYPE_INT && to->type.id == TYPE_DOUBLE;
    case PAIMON_CAST_TO_TEXT:
    case PAIMON_CAST_PAD:
    case PAIMON_CAST_UNKNOWN:
        break;
    }
    return false;
}

/* Whether the fields are all among the columns, as they were. Names count where they name folders.
 */
static bool are_kept(const struct schema *fields, const struct schema *columns, bool with_names)
{
    for (size_t i = 0; i < fields->field_count; i++) {
        const struct field *old = &fields->fields[i];
        const struct field *new = field_with_id(columns, old->id);

        if (!new || !have_same_type(old, new) || (with_names && strcmp(old->name, new->name) != 0))
            return false;
    }
    return true;
}

/* Whether the key has the same columns as before, in any order. */
static bool has_same_key(const struct paimon_schema *from, const struct schema *source)
{
    size_t shared = 0;

    for (size_t i = 0; i < source->key_count; i++) {
        int32_t id = source->fields[source->key[i]].id;

        if (field_with_id(&from->key, id))
            shared++;
        else if (!field_with_id(&from->partition, id))
            return false;
    }
    return shared == from->key.field_count;
}

static bool places_rows_alike(const struct paimon_schema *from, const struct schema *source)
{
    return has_same_key(from, source) && are_kept(&from->key, source, false) &&
           are_kept(&from->partition, source, true);
}

bool paimon_can_evolve(const struct paimon_schema *from, const struct schema *source)
{
    for (size_t i = 0; i < source->field_count; i++) {
        const struct field *new = &source->fields[i];
        const struct field *old = field_with_id(&from->columns, new->id);

        /* Old files may hold values under the id of a column that was dropped. */
        if (old ? !keeps_values(old, new) || (old->nullable && !new->nullable)
                : new->id >= 0 || !new->nullable)
            return false;
    }
    return places_rows_alike(from, source);
}

bool paimon_entries_stay_readable(const struct paimon_schema *from, const struct paimon_schema *to)
{
    for (size_t i = 0; i < to->columns.field_count; i++) {
        const struct field *new = &to->columns.fields[i];
        const struct field *old = field_with_id(&from->columns, new->id);

        if (old && !keeps_values(old, new))
            return false;
    }
    return places_rows_alike(from, &to->columns);
}

/* NULL if the column is gone. */
static const char *follow_name(const char *name, const struct schema *from, const struct schema *to)
{
    size_t old = schema_find(from, name);
    size_t namesake = schema_find(to, name);

    if (old == from->field_count)
        return NULL;

    size_t new = schema_find_id(to, from->fields[old].id);

    if (new == to->field_count &&
        namesake < to->field_count &&schema_find_id(from, to->fields[namesake].id) ==
            from->field_count)
        new = namesake;
    return new < to->field_count ? to->fields[new].name : NULL;
}

static void follow_list(const char *key, const char *list, const struct schema *from,
                        const struct schema *to, struct properties *followed)
{
    bool keeps_unknown = strcmp(key, PAIMON_BUCKET_KEY) == 0;
    char *copy = xstrdup(list);
    struct buf names = {0};

    for (char *rest = copy, *name; (name = strsep(&rest, ","));) {
        const char *new = follow_name(name + (keeps_unknown ? 0 : strspn(name, " ")), from, to);

        if (new || keeps_unknown)
            buf_printf(&names, "%s%s", names.len > 0 ? "," : "", new ? new : name);
    }
    if (names.len > 0)
        properties_set(followed, key, buf_text(&names));
    buf_free(&names);
    free(copy);
}

/* Where an option's key holds the name of a column, which a dot ends; or NULL. */
static const char *find_name_in_key(const char *key)
{
    if (fnmatch("fields.*.*", key, 0) == 0)
        return strchr(key, '.') + 1;
    return fnmatch("file-index.*.*.*", key, 0) == 0 ? strchr(strchr(key, '.') + 1, '.') + 1 : NULL;
}

static void follow_key(const char *key, const char *value, const struct schema *from,
                       const struct schema *to, struct properties *followed)
{
    const char *start = find_name_in_key(key);
    char *name = xstrndup(start, strcspn(start, "."));
    const char *new = follow_name(name, from, to);

    if (new && !strchr(new, '.')) {
        char *new_key = xasprintf("%.*s%s%s", (int)(start - key), key, new, start + strlen(name));

        properties_set(followed, new_key, value);
        free(new_key);
    }
    free(name);
}

void paimon_follow_options(const struct properties *options, const struct schema *from,
                           const struct schema *to, struct properties *followed)
{
    for (size_t i = 0; i < options->keys.count; i++) {
        const char *key = options->keys.items[i];
        const char *value = options->values.items[i];

        if (find_name_in_key(key))
            follow_key(key, value, from, to, followed);
        else if (strcmp(key, PAIMON_BUCKET_KEY) == 0 ||
                 fnmatch("file-index.*.columns", key, 0) == 0)
            follow_list(key, value, from, to, followed);
        else
            properties_set(followed, key, value);
    }
}

static bool follow_partition(const struct paimon_schema *from, const struct schema *source,
                             struct strings *names, struct error *err)
{
    for (size_t i = 0; i < from->partition.field_count; i++) {
        const char *old = from->partition.fields[i].name;
        const char *new = follow_name(old, &from->columns, source);

        if (!new)
            return error_set(err, ERROR_TABLE,
                             "its partition column `%s` is gone, and Paimon cannot change how a "
                             "table is partitioned",
                             old);
        strings_add(names, new);
    }
    return true;
}

/* The order of the files stays for as long as the key's columns do. */
static void keep_key_order(struct schema *columns, const struct paimon_schema *from)
{
    const struct schema *old = &from->columns;

    columns->key_count = 0;
    for (size_t i = 0; i < old->key_count; i++) {
        size_t index = schema_find_id(columns, old->fields[old->key[i]].id);

        if (index < columns->field_count)
            schema_add_key(columns, index);
    }
}

bool paimon_schema_evolve(struct paimon_schema *next, const struct paimon_schema *from,
                          const struct schema *source, struct error *err)
{
    struct strings partition = {0};
    struct properties options = {0};
    struct schema columns = {0};
    bool ok = follow_partition(from, source, &partition, err);

    *next = (struct paimon_schema){0};
    schema_copy(&columns, source);
    if (has_same_key(from, source))
        keep_key_order(&columns, from);
    paimon_key_partition_columns(&columns, &partition);
    paimon_follow_options(&from->properties, &from->columns, source, &options);
    ok = ok && paimon_schema_with_columns(next, from, &columns, &partition, &options, err);
    schema_free(&columns);
    properties_free(&options);
    strings_free(&partition);
    return ok;
}
