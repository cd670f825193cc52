#include "engine/mender/pairing.h"

#include <ctype.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/alloc.h"
#include "mysql/charset.h"
#include "row/digest.h"

/* What follows the character set in the names of collations that are made for no language. */
static const char *const plain_collations[] = {"general",   "unicode",    "0900_a",
                                               "uca1400_a", "uca1400_no", "nopad_ci"};

static uint64_t mix(uint64_t hash, uint64_t value)
{
    return XXH3_64bits_withSeed(&value, sizeof value, hash);
}

static enum fold fold_of_collation(const char *collation)
{
    const char *kind = collation ? strchr(collation, '_') : NULL;

    if (!kind)
        return FOLD_DIGITS;
    if (strcmp(strrchr(collation, '_'), "_bin") == 0)
        return FOLD_PADDING;
    if (strncmp(collation, "macce_", strlen("macce_")) == 0)
        return FOLD_DIGITS; /* Its general collation takes M for N. */
    for (size_t i = 0; i < COUNT_OF(plain_collations); i++) {
        if (strncmp(kind + 1, plain_collations[i], strlen(plain_collations[i])) == 0)
            return FOLD_LETTERS;
    }
    return strcmp(collation, "latin1_swedish_ci") == 0 ? FOLD_LETTERS : FOLD_DIGITS;
}

static bool is_string(const struct source_column *column)
{
    return column->parsed.kind == COLUMN_CHAR || column->parsed.kind == COLUMN_VARCHAR;
}

/* Not floats, where -0 equals 0; nor a boolean, which stands for many numbers, with a number. */
static bool choose_fold(struct pairing_part *part, struct type parent_type, struct type child_type)
{
    const struct source_column *parent = part->columns[KIN_PARENT];
    const struct source_column *child = part->columns[KIN_CHILD];
    enum column_kind kind = child->parsed.kind;

    if (is_string(parent) && is_string(child)) {
        part->fold = child->charset ? fold_of_collation(child->collation) : FOLD_PADDING;
        return definition_same_charset(parent->charset, child->charset);
    }
    if (parent->parsed.kind != kind || kind == COLUMN_FLOAT || kind == COLUMN_DOUBLE ||
        (type_width(parent_type) == 0) != (type_width(child_type) == 0) ||
        (parent_type.id == TYPE_BOOLEAN) != (child_type.id == TYPE_BOOLEAN))
        return false;
    part->fold = type_width(child_type) == 0           ? FOLD_PADDING
                 : column_type_is_date(&child->parsed) ? FOLD_DATE
                                                       : FOLD_NUMBER;
    /* InnoDB compares the stored bytes, whatever they stand for on either side. */
    return kind == COLUMN_INTEGER || (strcmp(parent->type, child->type) == 0 &&
                                      strings_equal(&parent->labels, &child->labels));
}

/* NULL unless the lake has the column just as it is decoded. */
static const struct source_column *find_stored(const struct shape *shape, const char *name,
                                               struct type *type)
{
    size_t column = definition_find(&shape->definition, name);

    if (column == shape->definition.column_count)
        return NULL;

    size_t field = schema_find(&shape->lake, shape->definition.columns[column].name);

    *type = shape->decoded.fields[column].type;
    return field < shape->lake.field_count && type_equal(shape->lake.fields[field].type, *type)
               ? &shape->definition.columns[column]
               : NULL;
}

void pairing_add(struct pairing *pairing, const struct shape *parent, const char *parent_column,
                 const struct shape *child, const char *child_column)
{
    struct type types[2];
    struct pairing_part part = {{find_stored(parent, parent_column, &types[KIN_PARENT]),
                                 find_stored(child, child_column, &types[KIN_CHILD])},
                                FOLD_NUMBER};

    if (!part.columns[KIN_PARENT] || !part.columns[KIN_CHILD] ||
        !choose_fold(&part, types[KIN_PARENT], types[KIN_CHILD]))
        return;
    *ARRAY_PUSH(pairing->parts, pairing->part_count) = part;
    pairing->seed =
        XXH3_64bits_withSeed(child_column, strlen(child_column), mix(pairing->seed, part.fold));
}

void pairing_free(struct pairing *pairing)
{
    free(pairing->parts);
    *pairing = (struct pairing){0};
}

bool pairing_fits(const struct pairing *pairing, enum kin kin, const struct schema *schema)
{
    for (size_t i = 0; i < pairing->part_count; i++) {
        if (schema_find(schema, pairing->parts[i].columns[kin]->name) == schema->field_count)
            return false;
    }
    return true;
}

static uint64_t hash_text(struct span text, enum fold fold, struct buf *scratch)
{
    if (fold == FOLD_PADDING) {
        while (text.len > 0 && (text.data[text.len - 1] == ' ' || text.data[text.len - 1] == 0))
            text.len--;
        return XXH3_64bits(text.data, text.len);
    }

    uint8_t *kept = buf_reserve(scratch, text.len);
    size_t len = 0;

    for (size_t i = 0; i < text.len; i++) {
        uint8_t letter = text.data[i] | 0x20;

        if (isdigit(text.data[i]) || (fold == FOLD_LETTERS && letter >= 'a' && letter <= 'z'))
            kept[len++] = letter;
    }
    return XXH3_64bits(kept, len);
}

static void hash_texts(const struct column *column, size_t count, enum fold fold, uint64_t *hashes,
                       uint8_t *clarities)
{
    struct buf scratch = {0};

    for (size_t row = 0; row < count; row++) {
        struct span text = column_span(column, row);

        hashes[row] = hash_text(text, fold, &scratch);
        if (fold != FOLD_PADDING && ascii_prefix(text) < text.len)
            clarities[row] = MAX(clarities[row], CLARITY_UNCLEAR);
    }
    buf_free(&scratch);
}

void pairing_hash(const struct pairing *pairing, enum kin kin, const struct batch *rows,
                  struct hashed *hashed)
{
    uint64_t *values = xcalloc(rows->count, sizeof *values);

    hashed_free(hashed);
    hashed->hashes = xcalloc(rows->count, sizeof *hashed->hashes);
    hashed->clarities = xcalloc(rows->count, 1);
    for (size_t i = 0; i < pairing->part_count; i++) {
        enum fold fold = pairing->parts[i].fold;
        size_t field = schema_find(rows->schema, pairing->parts[i].columns[kin]->name);
        const struct column *column = &rows->columns[field];

        if (column->width > 0)
            digest_rows(rows, &field, 1, values);
        else
            hash_texts(column, rows->count, fold, values, hashed->clarities);
        for (size_t row = 0; row < rows->count; row++) {
            hashed->hashes[row] = mix(hashed->hashes[row] + pairing->seed, values[row]);
            if (fold != FOLD_DATE && column_is_null(column, row))
                hashed->clarities[row] = CLARITY_NULL;
        }
    }
    free(values);
}

void hashed_free(struct hashed *hashed)
{
    free(hashed->hashes);
    free(hashed->clarities);
    *hashed = (struct hashed){0};
}
