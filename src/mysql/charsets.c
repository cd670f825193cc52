#include "mysql/charsets.h"

#include <pthread.h>

#include "base/alloc.h"
#include "base/bytes.h"
#include "mysql/collations.h"
#include "row/key_sort.h"

#define BINARY_COLLATION 63

struct server_charset {
    const char *name; /* A collation's. */
    unsigned max_bytes;
    struct charset *_Atomic learnt;
};

/* Readers take no lock: each part is written once, before the atomic that tells of it. */
struct charsets {
    pthread_mutex_t learning;
    _Atomic bool is_listed;
    struct server_charset *items;
    size_t count;
    struct collations collations;
    struct json_dialect json_dialect;
    _Atomic bool knows_json;
};

/* The byte sequences that may be characters. The server says which of them are. */
static const struct sequence_form {
    size_t len;
    uint8_t ranges[4][2];
} sequence_forms[] = {
    {1, {{0x00, 0xff}}},
    {2, {{0x81, 0xfe}, {0x40, 0xfe}}},
    {3, {{0x8f, 0x8f}, {0xa1, 0xfe}, {0xa1, 0xfe}}},
    {4, {{0x81, 0x84}, {0x30, 0x39}, {0x81, 0xfe}, {0x30, 0x39}}},
};

enum {
    MAPPING_SEQUENCE,
    MAPPING_CODE_POINT
};

struct mapping {
    uint32_t sequence; /* Its bytes, the first highest. */
    uint32_t code_point;
};

struct mappings {
    struct mapping *items;
    size_t count;
};

struct charsets *charsets_new(void)
{
    struct charsets *charsets = xcalloc(1, sizeof *charsets);

    pthread_mutex_init(&charsets->learning, NULL);
    return charsets;
}

void charsets_free(struct charsets *charsets)
{
    if (!charsets)
        return;
    for (size_t i = 0; i < charsets->count; i++)
        charset_free(charsets->items[i].learnt);
    pthread_mutex_destroy(&charsets->learning);
    free(charsets->items);
    collations_free(&charsets->collations);
    free(charsets);
}

static size_t find(const struct charsets *charsets, const char *name)
{
    size_t i = 0;

    while (i < charsets->count && !definition_same_charset(charsets->items[i].name, name))
        i++;
    return i;
}

const struct charset *charsets_find(const struct charsets *charsets, const char *name)
{
    const struct charset *unicode = charset_unicode(name);

    if (unicode || !charsets->is_listed)
        return unicode;

    size_t index = find(charsets, name);

    return index < charsets->count ? charsets->items[index].learnt : NULL;
}

bool charsets_may_have_collation(const struct charsets *charsets, const char *name,
                                 uint64_t collation_id)
{
    if (!name || collation_id == BINARY_COLLATION)
        return !name && collation_id == BINARY_COLLATION;

    const struct collation *collation =
        charsets->is_listed ? collations_find_id(&charsets->collations, collation_id) : NULL;

    return !collation || definition_same_charset(collation->charset, name);
}

struct json_dialect charsets_json_dialect(const struct charsets *charsets)
{
    return charsets->knows_json ? charsets->json_dialect : (struct json_dialect){0};
}

static bool list_charsets(struct charsets *charsets, struct connection *connection,
                          struct error *err)
{
    struct result rows = {0};
    bool ok =
        connection_query(connection, collations_query(connection_version(connection)), &rows, err);

    if (ok)
        collations_add(&charsets->collations, &rows);
    for (size_t i = 0; i < charsets->collations.count; i++) {
        const struct collation *collation = &charsets->collations.items[i];

        if (collation->charset && find(charsets, collation->charset) == charsets->count)
            *ARRAY_PUSH(charsets->items, charsets->count) = (struct server_charset){
                .name = collation->charset, .max_bytes = collation->max_bytes};
    }
    charsets->is_listed = ok;
    result_free(&rows);
    return ok;
}

/* A query for each sequence of this form that the server takes for one character. */
static void append_mapping_query(struct buf *sql, const char *name,
                                 const struct sequence_form *form)
{
    buf_printf(sql,
               "SELECT HEX(b), HEX(CONVERT(c USING utf32)) "
               "FROM (SELECT b, CONVERT(b USING %s) c FROM (SELECT CONCAT(b0",
               name);
    for (size_t i = 1; i < form->len; i++)
        buf_printf(sql, ", b%zu", i);
    buf_append_text(sql, ") b FROM ");
    for (size_t i = 0; i < form->len; i++) {
        buf_printf(sql, "%s(SELECT x'%02x' b%zu", i > 0 ? ", " : "", form->ranges[i][0], i);
        for (unsigned byte = form->ranges[i][0] + 1U; byte <= form->ranges[i][1]; byte++)
            buf_printf(sql, " UNION ALL SELECT x'%02x'", byte);
        buf_printf(sql, ") t%zu", i);
    }
    buf_append_text(sql, ") sequences) texts WHERE CAST(c AS BINARY) = b");
}

/* By code point, then sequence. Doing it here is several times as fast as on the server. */
static void sort_mappings(struct mappings *mappings)
{
    struct mapping *sorted = xcalloc(mappings->count, sizeof *sorted);
    uint32_t *order = numbers_from(0, mappings->count);
    struct keys keys = {.width = sizeof *sorted};
    uint8_t key[sizeof *sorted];

    for (size_t i = 0; i < mappings->count; i++) {
        store_be(key, (uint64_t)mappings->items[i].code_point << 32 | mappings->items[i].sequence,
                 sizeof key);
        keys_add(&keys, (struct span){key, sizeof key});
    }
    free(keys_sort(&keys, order, mappings->count));
    for (size_t i = 0; i < mappings->count; i++)
        sorted[i] = mappings->items[order[i]];
    free(mappings->items);
    mappings->items = sorted;
    keys_free(&keys);
    free(order);
}

static void list_mappings(const struct result *rows, struct mappings *mappings)
{
    for (size_t row = 0; row < rows->row_count; row++) {
        const char *code_point = result_value(rows, row, MAPPING_CODE_POINT);

        if (strlen(code_point) == 2 * sizeof(uint32_t)) /* Else it is two characters. */
            *ARRAY_PUSH(mappings->items, mappings->count) =
                (struct mapping){strtoul(result_value(rows, row, MAPPING_SEQUENCE), NULL, 16),
                                 strtoul(code_point, NULL, 16)};
    }
    if (mappings->count > 0)
        sort_mappings(mappings);
}

/* Of several sequences for one code point, as they lie in a sorted list. */
static bool is_first_of_several(const struct mappings *mappings, size_t i)
{
    const struct mapping *items = mappings->items;

    return i + 1 < mappings->count && items[i + 1].code_point == items[i].code_point &&
           (i == 0 || items[i - 1].code_point != items[i].code_point);
}

/* Gives the first place among its like to each sequence that the server converts back to. */
static bool promote_preferred(const char *name, struct mappings *mappings,
                              struct connection *connection, struct error *err)
{
    struct mapping *items = mappings->items;
    struct result answer = {0};
    struct buf sql = {0};

    buf_append_text(&sql, "SELECT CONCAT_WS(' ', ''");
    for (size_t i = 0; i < mappings->count; i++) {
        if (is_first_of_several(mappings, i))
            buf_printf(&sql, ", HEX(CONVERT(_utf32 x'%08x' USING %s))", items[i].code_point, name);
    }
    buf_append_byte(&sql, ')');

    bool ok = connection_query(connection, buf_text(&sql), &answer, err);
    char *next = ok ? (char *)result_value(&answer, 0, 0) : NULL;

    for (size_t i = 0; ok && i < mappings->count; i++) {
        if (!is_first_of_several(mappings, i))
            continue;

        uint32_t preferred = strtoul(next, &next, 16);

        for (size_t j = i + 1; j < mappings->count && items[j].code_point == items[i].code_point;
             j++) {
            if (items[j].sequence == preferred) {
                items[j].sequence = items[i].sequence;
                items[i].sequence = preferred;
            }
        }
    }
    result_free(&answer);
    buf_free(&sql);
    return ok;
}

static bool learn_form(struct charset *charset, const struct sequence_form *form,
                       struct connection *connection, struct error *err)
{
    struct mappings mappings = {0};
    struct result rows = {0};
    struct buf sql = {0};

    append_mapping_query(&sql, charset->name, form);

    bool ok = connection_query(connection, buf_text(&sql), &rows, err);

    list_mappings(&rows, &mappings);
    ok = ok && promote_preferred(charset->name, &mappings, connection, err);
    for (size_t i = 0; ok && i < mappings.count; i++) {
        struct mapping mapping = mappings.items[i];
        uint8_t bytes[4];

        store_be(bytes, mapping.sequence, form->len);
        /* The server also has a question mark for a lead byte that stands alone. */
        if (form->len > 1 || charset->max_bytes == 1 || mapping.code_point != '?' ||
            bytes[0] == '?')
            charset_add(charset, (struct span){bytes, form->len}, mapping.code_point);
    }
    free(mappings.items);
    result_free(&rows);
    buf_free(&sql);
    return ok;
}

/* Where sequences share a code point, the shortest counts as lossless, and of those the one that
 * the server converts back to. */
static bool learn_table(struct server_charset *item, struct connection *connection,
                        struct error *err)
{
    struct charset *charset = charset_begin_table(item->name, item->max_bytes);
    bool ok = true;

    for (size_t i = 0; ok && i < COUNT_OF(sequence_forms); i++) {
        const struct sequence_form *form = &sequence_forms[i];

        if (form->len == item->max_bytes || form->len <= MIN(item->max_bytes, 2))
            ok = learn_form(charset, form, connection, err);
    }
    charset_end_table(charset);
    if (ok)
        item->learnt = charset;
    else
        charset_free(charset);
    return ok;
}

static bool learn_json(struct charsets *charsets, struct connection *connection, struct error *err)
{
    struct json_dialect *dialect = &charsets->json_dialect;
    struct result printed = {0};

    if (!connection_query(connection,
                          "SELECT JSON_ARRAY(1e0, CHAR(31 USING utf8mb4), REPEAT(x'00', 60))",
                          &printed, err))
        return false;

    const char *text = result_value(&printed, 0, 0);

    dialect->bare_whole_doubles = strncmp(text, "[1,", 3) == 0;
    dialect->bare_unit_separator = strchr(text, 0x1f) != NULL;
    dialect->bare_base64_newlines = strchr(text, '\n') != NULL;
    dialect->opaque_var_strings = connection_version(connection).number < 80000;
    charsets->knows_json = true;
    result_free(&printed);
    return true;
}

static bool knows_column(const struct charsets *charsets, const struct source_column *column)
{
    if (column->parsed.kind == COLUMN_JSON)
        return charsets->knows_json;
    return !column->charset || column_type_has_labels(&column->parsed) ||
           charsets_find(charsets, column->charset);
}

bool charsets_know(const struct charsets *charsets, const struct table_definition *definition)
{
    for (size_t i = 0; i < definition->column_count; i++) {
        if (!knows_column(charsets, &definition->columns[i]))
            return false;
    }
    return charsets->is_listed;
}

static bool learn_column(struct charsets *charsets, struct connection *connection,
                         const struct source_column *column, struct error *err)
{
    if (knows_column(charsets, column))
        return true;
    if (column->parsed.kind == COLUMN_JSON)
        return learn_json(charsets, connection, err);

    size_t index = find(charsets, column->charset);

    if (index == charsets->count)
        return error_set(err, ERROR_TABLE, "the server has no character set %s for column %s",
                         column->charset, column->name);
    return learn_table(&charsets->items[index], connection, err);
}

bool charsets_learn(struct charsets *charsets, struct connection *connection,
                    const struct table_definition *definition, struct error *err)
{
    pthread_mutex_lock(&charsets->learning);

    bool ok = charsets->is_listed || list_charsets(charsets, connection, err);

    for (size_t i = 0; ok && i < definition->column_count; i++)
        ok = learn_column(charsets, connection, &definition->columns[i], err);
    pthread_mutex_unlock(&charsets->learning);
    return ok;
}
