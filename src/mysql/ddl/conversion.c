/* Whether the server keeps a column's values, as the lake holds them, when its type changes.
 *
 * In strict mode most losses make the ALTER fail, so one that was logged had none. Rounding, and
 * cutting off trailing spaces, are no errors in any mode.
 */
#include <ctype.h>

#include "base/alloc.h"
#include "base/utf8.h"
#include "mysql/ddl/edit.h"

struct change {
    const struct dialect *dialect;
    const struct source_column *old;
    const struct source_column *now;
    bool is_strict;
    bool pads_chars;
};

static bool is_exact_number(const struct column_type *type)
{
    return type->kind == COLUMN_INTEGER || type->kind == COLUMN_DECIMAL;
}

/* The lake holds these as text, in which the digits after the point count. */
static bool is_long_decimal(const struct column_type *type)
{
    return type->kind == COLUMN_DECIMAL && type->length > DECIMAL_MAX_PRECISION;
}

static bool keeps_sign(const struct change *change)
{
    return change->is_strict || change->old->parsed.is_unsigned || !change->now->parsed.is_unsigned;
}

static bool keeps_exact_number(const struct change *change)
{
    const struct column_type *old = &change->old->parsed, *now = &change->now->parsed;

    if (!is_exact_number(old) || now->scale < old->scale || !keeps_sign(change))
        return false;
    if (is_long_decimal(now) && (now->scale != old->scale || now->is_zerofill))
        return false;
    if (change->is_strict)
        return true;
    if (now->kind == COLUMN_DECIMAL)
        return column_type_whole_digits(now) >= column_type_whole_digits(old);
    if (old->kind == COLUMN_DECIMAL)
        return column_type_whole_digits(now) > column_type_whole_digits(old);
    return now->size >= old->size + (old->is_unsigned && !now->is_unsigned);
}

static bool keeps_float(const struct change *change)
{
    const struct column_type *old = &change->old->parsed, *now = &change->now->parsed;

    if (!keeps_sign(change))
        return false;
    if (now->length > 0)
        return old->kind == now->kind && old->length > 0 && old->scale == now->scale &&
               old->length <= now->length;
    if (old->kind == COLUMN_INTEGER)
        return old->size <= (now->kind == COLUMN_DOUBLE ? 4 : 3);
    return old->kind == COLUMN_FLOAT || old->kind == now->kind;
}

static bool keeps_characters(const struct change *change)
{
    const char *old = change->old->charset, *now = change->now->charset;

    if (definition_same_charset(old, now))
        return true;
    if (!old || !now)
        return false;

    unsigned now_bytes = column_character_bytes(change->dialect, change->now);

    /* Asian sets put a similar character in the place of some that they lack. */
    if (!charset_unicode(now))
        return now_bytes == 1 &&
               (change->is_strict || (strcmp(old, "ascii") == 0 && strcmp(now, "latin1") == 0));
    return change->is_strict || now_bytes == UTF8_MAX_BYTES ||
           column_character_bytes(change->dialect, change->old) < UTF8_MAX_BYTES;
}

static uint64_t most_characters(const struct source_column *column)
{
    const struct column_type *type = &column->parsed;
    uint64_t longest = 0;

    if (is_exact_number(type))
        return strlen("-0.") + column_type_whole_digits(type) + type->scale;
    for (size_t i = 0; i < column->labels.count; i++) {
        uint64_t len = strlen(column->labels.items[i]);

        longest = type->kind == COLUMN_SET ? longest + len + 1 : MAX(longest, len);
    }
    return type->kind == COLUMN_BLOB ? blob_bytes(type->size) : MAX(longest, type->length);
}

static bool has_room(const struct change *change)
{
    const struct source_column *old = change->old, *now = change->now;
    bool keeps_bytes = definition_same_charset(old->charset, now->charset) ||
                       (old->charset && now->charset && strncmp(old->charset, "utf8", 4) == 0 &&
                        strncmp(now->charset, "utf8", 4) == 0);

    if (now->parsed.kind != COLUMN_BLOB)
        return now->parsed.length >= most_characters(old);
    if (old->parsed.kind == COLUMN_BLOB && keeps_bytes)
        return now->parsed.size >= old->parsed.size;
    /* No value is longer than a packet. */
    return now->parsed.size == 4 ||
           blob_bytes(now->parsed.size) >=
               most_characters(old) * column_character_bytes(change->dialect, now);
}

/* Whether a value that is too long makes a strict ALTER fail even if only spaces are cut off. */
static bool refuses_any_cut(const struct change *change)
{
    const struct source_column *old = change->old, *now = change->now;
    unsigned width = column_character_bytes(change->dialect, now);

    if (old->parsed.kind != COLUMN_VARCHAR && old->parsed.kind != COLUMN_BLOB)
        return true;
    if (old->parsed.kind != COLUMN_VARCHAR || now->parsed.kind != COLUMN_VARCHAR ||
        old->parsed.is_compressed || now->parsed.is_compressed)
        return false;
    /* It does where the bytes are copied as they are, which needs length fields of one size. */
    return !old->charset ||
           (source_column_same_collation(old, now) &&
            (old->parsed.length * width > UINT8_MAX) == (now->parsed.length * width > UINT8_MAX));
}

static bool keeps_string(const struct change *change)
{
    const struct source_column *old = change->old, *now = change->now;
    enum column_kind from = old->parsed.kind, to = now->parsed.kind;

    if (is_exact_number(&old->parsed)) {
        if (!now->charset || old->parsed.is_zerofill)
            return false;
    } else if ((!column_type_is_string(&old->parsed) &&
                !(column_type_has_labels(&old->parsed) && old->charset)) ||
               !keeps_characters(change)) {
        return false;
    }
    /* BINARY pads with zeros, and CHAR forgets trailing spaces. */
    if (to == COLUMN_CHAR && (!now->charset || from == COLUMN_VARCHAR || from == COLUMN_BLOB))
        return false;
    if (from == COLUMN_CHAR && to != COLUMN_CHAR && change->pads_chars)
        return false;
    return has_room(change) || (change->is_strict && refuses_any_cut(change));
}

/* Whether only the same letters in another case can compare equal to it. */
static bool is_plain_label(const char *label)
{
    for (const char *at = label; *at; at++) {
        if (!isalnum((uint8_t)*at) && !strchr("_- ", *at))
            return false;
    }
    return true;
}

static bool is_plain_collation(const char *name)
{
    static const char *const endings[] = {"_bin",           "_general_ci",  "_unicode_ci",
                                          "4_0900_ai_ci",   "1_swedish_ci", "_uca1400_ai_ci",
                                          "_unicode_520_ci"};

    for (size_t i = 0; name && i < COUNT_OF(endings); i++) {
        const char *found = strstr(name, endings[i]);

        if (found && strcmp(found, endings[i]) == 0)
            return true;
    }
    return false;
}

static int compare_labels(const void *a, const void *b)
{
    return strcasecmp(*(char *const *)a, *(char *const *)b);
}

/* The new labels, in an order that ignores case. */
struct sorted_labels {
    char **items;
    size_t count;
    bool is_plain; /* They compare as their ASCII letters do, and no two are equal. */
};

static struct sorted_labels sort_labels(const struct source_column *column)
{
    struct sorted_labels sorted = {xcalloc(column->labels.count, sizeof *sorted.items),
                                   column->labels.count, is_plain_collation(column->collation)};

    memcpy(sorted.items, column->labels.items, sorted.count * sizeof *sorted.items);
    qsort(sorted.items, sorted.count, sizeof *sorted.items, compare_labels);
    for (size_t i = 0; i < sorted.count; i++)
        sorted.is_plain &= is_plain_label(sorted.items[i]) &&
                           (i == 0 || strcasecmp(sorted.items[i - 1], sorted.items[i]) != 0);
    return sorted;
}

/* The server looks each value up by its text, under the new collation, and then as a number. */
static bool finds_or_refuses_labels(const struct change *change, const struct sorted_labels *sorted)
{
    const struct strings *old = &change->old->labels, *now = &change->now->labels;
    size_t last = 0;

    for (size_t i = 0; i < old->count; i++) {
        const char *label = old->items[i];
        char **found =
            bsearch(&label, sorted->items, sorted->count, sizeof *sorted->items, compare_labels);
        bool is_refused = change->is_strict && sorted->is_plain && is_plain_label(label) &&
                          isalpha((uint8_t)*label);

        if (found ? strcmp(*found, label) != 0 : !is_refused)
            return false;
        /* A SET is printed in the order of its labels. */
        if (found && change->now->parsed.kind == COLUMN_SET) {
            if (strings_find(now, label) < last)
                return false;
            last = strings_find(now, label);
        }
    }
    return true;
}

static bool keeps_labels(const struct change *change)
{
    const struct source_column *old = change->old, *now = change->now;

    if (old->parsed.kind != now->parsed.kind || !old->charset != !now->charset)
        return false;
    /* Only strict mode refuses two labels that compare equal. */
    if (column_extends_labels(old, now) &&
        (change->is_strict || source_column_same_collation(old, now)))
        return true;

    struct sorted_labels sorted = sort_labels(now);
    bool is_kept =
        (change->is_strict || sorted.is_plain) && finds_or_refuses_labels(change, &sorted);

    free(sorted.items);
    return is_kept;
}

static bool keeps_type(const struct change *change)
{
    const struct column_type *old = &change->old->parsed, *now = &change->now->parsed;

    if (!column_type_has_labels(now) && source_column_same_type(change->old, change->now))
        return true;
    switch (now->kind) {
    case COLUMN_INTEGER:
    case COLUMN_DECIMAL:
        return keeps_exact_number(change);
    case COLUMN_FLOAT:
    case COLUMN_DOUBLE:
        return keeps_float(change);
    case COLUMN_BIT:
        return old->kind == COLUMN_BIT && MIN(old->length, now->length) > 1 &&
               (old->length + 7) / 8 == (now->length + 7) / 8 &&
               (change->is_strict || now->length >= old->length);
    case COLUMN_DATETIME:
    case COLUMN_TIMESTAMP:
        return old->kind == now->kind ? now->length >= old->length
                                      : old->kind == COLUMN_DATE && now->kind == COLUMN_DATETIME;
    case COLUMN_CHAR:
    case COLUMN_VARCHAR:
    case COLUMN_BLOB:
        return keeps_string(change);
    case COLUMN_ENUM:
    case COLUMN_SET:
        return keeps_labels(change);
    case COLUMN_GEOMETRY:
        return old->kind == COLUMN_GEOMETRY;
    case COLUMN_VECTOR:
        return old->kind == COLUMN_VECTOR && now->length >= old->length &&
               !dialect_is_mariadb(change->dialect);
    default:
        return false;
    }
}

bool edit_keeps_values(const struct edit *edit, size_t column)
{
    uint64_t mode = edit->detail->session.sql_mode;
    struct change change = {
        .dialect = edit->dialect,
        .old = &edit->before->columns[edit->sources[column].origin],
        .now = &edit->after->columns[column],
        .is_strict = (mode & MODE_STRICT_ALL_TABLES) ||
                     ((mode & MODE_STRICT_TRANS_TABLES) && edit_has_engine(edit, "innodb")),
        .pads_chars = mode & MODE_PAD_CHAR_TO_FULL_LENGTH};
    bool loses_nulls = change.old->nullable && !change.now->nullable;

    /* In any mode, these two put a value of their own in the place of a NULL. */
    if (loses_nulls && (!change.is_strict || change.now->auto_increment ||
                        change.now->parsed.kind == COLUMN_TIMESTAMP))
        return false;
    if (change.now->auto_increment && !change.old->auto_increment &&
        (change.old->nullable || !(mode & MODE_NO_AUTO_VALUE_ON_ZERO)))
        return false;
    return keeps_type(&change);
}
