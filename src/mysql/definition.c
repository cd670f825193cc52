#include "mysql/definition.h"

#include <locale.h>
#include <pthread.h>
#include <wctype.h>

#include "base/alloc.h"
#include "base/utf8.h"

static char *copy_or_null(const char *text)
{
    return text ? xstrdup(text) : NULL;
}

static struct strings copy_of(const struct strings *list)
{
    struct strings copy = {0};

    strings_copy(&copy, list);
    return copy;
}

void source_column_copy(struct source_column *to, const struct source_column *from)
{
    *to = *from;
    to->name = xstrdup(from->name);
    to->type = xstrdup(from->type);
    to->charset = copy_or_null(from->charset);
    to->collation = copy_or_null(from->collation);
    to->labels = copy_of(&from->labels);
    to->expression = copy_of(&from->expression);
}

static void source_column_free(struct source_column *column)
{
    free(column->name);
    free(column->type);
    free(column->charset);
    free(column->collation);
    strings_free(&column->labels);
    strings_free(&column->expression);
    *column = (struct source_column){0};
}

void source_index_copy(struct source_index *to, const struct source_index *from)
{
    *to = (struct source_index){.name = copy_or_null(from->name),
                                .unique = from->unique,
                                .kind = from->kind,
                                .is_implicit = from->is_implicit};
    for (size_t i = 0; i < from->part_count; i++)
        *ARRAY_PUSH(to->parts, to->part_count) = from->parts[i];
}

void source_index_free(struct source_index *index)
{
    free(index->name);
    free(index->parts);
    *index = (struct source_index){0};
}

void foreign_key_copy(struct foreign_key *to, const struct foreign_key *from)
{
    *to = *from;
    to->name = copy_or_null(from->name);
    to->columns = copy_of(&from->columns);
    to->parent_database = xstrdup(from->parent_database);
    to->parent_table = xstrdup(from->parent_table);
    to->parent_columns = copy_of(&from->parent_columns);
}

void foreign_key_free(struct foreign_key *key)
{
    free(key->name);
    strings_free(&key->columns);
    free(key->parent_database);
    free(key->parent_table);
    strings_free(&key->parent_columns);
    *key = (struct foreign_key){0};
}

void definition_copy(struct table_definition *to, const struct table_definition *from)
{
    *to = (struct table_definition){.database = copy_or_null(from->database),
                                    .name = copy_or_null(from->name),
                                    .hidden_count = from->hidden_count,
                                    .is_partial = from->is_partial,
                                    .collation = copy_or_null(from->collation),
                                    .engine = copy_or_null(from->engine),
                                    .is_compressed = from->is_compressed};
    source_index_copy(&to->key, &from->key);
    for (size_t i = 0; i < from->column_count; i++)
        source_column_copy(ARRAY_PUSH(to->columns, to->column_count), &from->columns[i]);
    for (size_t i = 0; i < from->index_count; i++)
        source_index_copy(ARRAY_PUSH(to->indexes, to->index_count), &from->indexes[i]);
    for (size_t i = 0; i < from->foreign_key_count; i++)
        foreign_key_copy(ARRAY_PUSH(to->foreign_keys, to->foreign_key_count),
                         &from->foreign_keys[i]);
}

void definition_free(struct table_definition *definition)
{
    for (size_t i = 0; i < definition->column_count; i++)
        source_column_free(&definition->columns[i]);
    for (size_t i = 0; i < definition->index_count; i++)
        source_index_free(&definition->indexes[i]);
    for (size_t i = 0; i < definition->foreign_key_count; i++)
        foreign_key_free(&definition->foreign_keys[i]);
    free(definition->database);
    free(definition->name);
    free(definition->columns);
    free(definition->indexes);
    free(definition->foreign_keys);
    free(definition->collation);
    free(definition->engine);
    source_index_free(&definition->key);
    *definition = (struct table_definition){0};
}

static locale_t unicode_locale;

static void open_unicode_locale(void)
{
    unicode_locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

/* Moves past one character and gives it in lower case. */
static uint32_t take_folded(const char **text)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    uint32_t code = (uint8_t) * (*text)++;

    if (code < 0xc0)
        return code >= 'A' && code <= 'Z' ? code + ('a' - 'A') : code;
    code &= code < 0xe0 ? 0x1f : 0x0f;
    for (int more = 0; more < 3 && (**text & 0xc0) == 0x80; more++)
        code = code << 6 | (*(*text)++ & 0x3f);
    pthread_once(&once, open_unicode_locale);
    return unicode_locale ? towlower_l(code, unicode_locale) : code;
}

bool definition_same_name(const char *a, const char *b)
{
    while (*a && *b) {
        if (take_folded(&a) != take_folded(&b))
            return false;
    }
    return *a == *b;
}

char *definition_lower_name(const char *name)
{
    struct buf lower = {0};

    while (*name) {
        uint32_t code = take_folded(&name);

        lower.len += utf8_encode(code, buf_reserve(&lower, UTF8_MAX_BYTES));
    }
    return buf_take_text(&lower);
}

size_t definition_find(const struct table_definition *definition, const char *column)
{
    size_t i = 0;

    while (i < definition->column_count &&
           !definition_same_name(definition->columns[i].name, column))
        i++;
    return i;
}

/* Servers before 8.0.30 and 10.6 use the older name, and a kept definition may too. */
bool definition_same_charset(const char *a, const char *b)
{
    if (!a || !b)
        return a == b;
    return strcmp(strcmp(a, "utf8") == 0 ? "utf8mb3" : a, strcmp(b, "utf8") == 0 ? "utf8mb3" : b) ==
           0;
}

/* Servers differ in whether they print an integer's width, which only zerofill and booleans use. */
static bool same_type(const struct source_column *a, const struct source_column *b)
{
    const struct column_type *x = &a->parsed, *y = &b->parsed;

    if (x->kind != y->kind || x->size != y->size)
        return false;
    if (x->kind != COLUMN_INTEGER || x->is_zerofill || y->is_zerofill)
        return column_type_has_labels(x) || x->kind == COLUMN_YEAR || strcmp(a->type, b->type) == 0;
    return x->is_unsigned == y->is_unsigned &&
           (x->size > 1 || x->is_unsigned || (x->length == 1) == (y->length == 1));
}

bool source_column_same_collation(const struct source_column *a, const struct source_column *b)
{
    return a->collation && b->collation ? strcmp(a->collation, b->collation) == 0
                                        : a->collation == b->collation;
}

bool source_column_same_type(const struct source_column *a, const struct source_column *b)
{
    return same_type(a, b) && definition_same_charset(a->charset, b->charset) &&
           strings_equal(&a->labels, &b->labels);
}

bool definition_same_columns(const struct table_definition *a, const struct table_definition *b)
{
    if (a->column_count != b->column_count)
        return false;
    for (size_t i = 0; i < a->column_count; i++) {
        const struct source_column *x = &a->columns[i], *y = &b->columns[i];

        if (strcmp(x->name, y->name) != 0 || !source_column_same_type(x, y) ||
            x->nullable != y->nullable)
            return false;
    }
    return true;
}

bool definition_same_key(const struct table_definition *a, const struct table_definition *b)
{
    if (a->key.part_count != b->key.part_count)
        return false;
    for (size_t i = 0; i < a->key.part_count; i++) {
        if (a->key.parts[i].column != b->key.parts[i].column)
            return false;
    }
    return true;
}

bool definition_complete(struct table_definition *stored, const struct table_definition *current)
{
    struct table_definition whole;

    if (!stored->is_partial || current->is_partial || !definition_same_columns(stored, current) ||
        !definition_same_key(stored, current))
        return false;
    definition_copy(&whole, current);
    free(whole.database);
    free(whole.name);
    whole.database = stored->database;
    whole.name = stored->name;
    whole.hidden_count = MAX(whole.hidden_count, stored->hidden_count);
    stored->database = stored->name = NULL;
    definition_free(stored);
    *stored = whole;
    return true;
}

bool source_index_has(const struct source_index *index, size_t column)
{
    for (size_t i = 0; i < index->part_count; i++) {
        if (index->parts[i].column == column)
            return true;
    }
    return false;
}

bool source_index_is_required(const struct source_index *index,
                              const struct table_definition *definition)
{
    for (size_t i = 0; i < index->part_count; i++) {
        size_t column = index->parts[i].column;

        if (column == PART_EXPRESSION || definition->columns[column].nullable)
            return false;
    }
    return true;
}

bool source_index_has_prefix(const struct source_index *index)
{
    for (size_t i = 0; i < index->part_count; i++) {
        if (index->parts[i].is_prefix)
            return true;
    }
    return false;
}

bool definition_is_key(const struct table_definition *definition, size_t column)
{
    return source_index_has(&definition->key, column);
}

static int compare_foreign_keys(const void *a, const void *b)
{
    return strcmp(((const struct foreign_key *)a)->name, ((const struct foreign_key *)b)->name);
}

void definition_sort_foreign_keys(struct table_definition *definition)
{
    if (definition->foreign_key_count > 1)
        qsort(definition->foreign_keys, definition->foreign_key_count,
              sizeof *definition->foreign_keys, compare_foreign_keys);
}
