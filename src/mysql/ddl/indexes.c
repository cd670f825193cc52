/* The indexes after a statement, with the names and in the order that the server gives them. */
#include "base/alloc.h"
#include "mysql/ddl/edit.h"

#define INNODB_KEY_BYTES 3072
#define MYISAM_KEY_BYTES 1000

static bool is_primary(const char *name)
{
    return name && definition_same_name(name, "PRIMARY");
}

/* Among the first `count`. Gives `count` if there is none. */
static size_t find_index(const struct table_definition *table, size_t count, const char *name)
{
    size_t i = 0;

    while (i < count &&
           !(table->indexes[i].name && definition_same_name(table->indexes[i].name, name)))
        i++;
    return i;
}

static bool has_index(const struct table_definition *table, const char *name)
{
    return find_index(table, table->index_count, name) < table->index_count;
}

static void remove_index(struct table_definition *table, size_t at)
{
    source_index_free(&table->indexes[at]);
    memmove(table->indexes + at, table->indexes + at + 1,
            (--table->index_count - at) * sizeof *table->indexes);
}

static bool is_dropped(const struct edit *edit, const struct source_index *index)
{
    return edit_drops(edit, DROP_INDEX, index->name) ||
           (index->unique && edit_drops(edit, DROP_CONSTRAINT, index->name) &&
            !edit_had_foreign_key(edit, index->name));
}

static void carry_over(struct edit *edit, const struct source_index *old)
{
    const struct ddl_detail *detail = edit->detail;
    struct table_definition *after = edit->after;
    struct source_index *index = ARRAY_PUSH(after->indexes, after->index_count);

    source_index_copy(index, old);
    index->part_count = 0;
    for (size_t i = 0; i < old->part_count; i++) {
        struct index_part part = old->parts[i];

        if (part.column != PART_EXPRESSION)
            part.column = edit_follow_column(edit, part.column);
        if (part.column == after->column_count)
            continue;
        /* On a column that was dropped and added, the part stays as long as it was. */
        if (part.column != PART_EXPRESSION && edit->sources[part.column].origin == ORIGIN_NONE &&
            part.prefix_length == 0)
            part.prefix_length = edit->before->columns[old->parts[i].column].parsed.length;
        index->parts[index->part_count++] = part;
    }
    for (size_t i = 0; i < detail->old_index_names.count; i++) {
        if (definition_same_name(detail->old_index_names.items[i], old->name)) {
            free(index->name);
            index->name = xstrdup(detail->new_index_names.items[i]);
            index->is_implicit = false;
        }
    }
    /* MariaDB decides anew whether a unique key needs a hash. */
    if (index->kind == INDEX_HASH && index->unique && !edit_has_engine(edit, "memory"))
        index->kind = INDEX_SORTED;
    if (index->part_count == 0)
        remove_index(after, after->index_count - 1);
}

/* What IF NOT EXISTS goes by. */
static const char *wished_name(const struct index_spec *spec)
{
    return spec->name ? spec->name : spec->parts[0].column ? spec->parts[0].column : "";
}

static bool is_skipped(const struct edit *edit, const struct index_spec *spec)
{
    if (!spec->is_conditional)
        return false;
    for (const struct index_spec *earlier = edit->detail->indexes; earlier < spec; earlier++) {
        if (earlier->unique == spec->unique && earlier->kind == spec->kind &&
            definition_same_name(wished_name(earlier), wished_name(spec)))
            return true;
    }
    return has_index(edit->before, wished_name(spec)) ||
           (spec->is_foreign && edit_skips_foreign_key(edit, spec));
}

static enum index_kind kind_of(const struct edit *edit, const struct index_spec *spec)
{
    if (edit_has_engine(edit, "memory"))
        return spec->names_algorithm ? spec->kind : INDEX_HASH;
    if (spec->kind != INDEX_HASH)
        return spec->kind;
    return spec->unique && !is_primary(spec->name) && dialect_since(edit->dialect, NEVER, 100400)
               ? INDEX_HASH
               : INDEX_SORTED;
}

static bool add_index(struct edit *edit, const struct index_spec *spec)
{
    struct table_definition *after = edit->after;
    struct source_index *index = ARRAY_PUSH(after->indexes, after->index_count);

    *index = (struct source_index){.name = spec->name ? xstrdup(spec->name) : NULL,
                                   .unique = spec->unique,
                                   .kind = kind_of(edit, spec),
                                   .is_implicit = spec->is_foreign};
    for (size_t i = 0; i < spec->part_count; i++) {
        const struct part_spec *part = &spec->parts[i];
        size_t column = part->column ? definition_find(after, part->column) : PART_EXPRESSION;

        if (column == after->column_count)
            return edit_fail(edit, "the indexed column %s is not known", part->column);
        *ARRAY_PUSH(index->parts, index->part_count) = (struct index_part){
            .column = column,
            .descending = part->descending && dialect_since(edit->dialect, 80000, 100800),
            .prefix_length = part->prefix_length};
    }
    return true;
}

/* Whether `index` makes an implicit one needless. */
static bool serves(const struct edit *edit, const struct source_index *index,
                   const struct source_index *implicit)
{
    if (!implicit->is_implicit || implicit->part_count > index->part_count ||
        index->kind > INDEX_HASH)
        return false;
    for (size_t i = 0; i < implicit->part_count; i++) {
        if (index->parts[i].column != implicit->parts[i].column ||
            index->parts[i].prefix_length > 0 ||
            (index->parts[i].descending && !dialect_is_mariadb(edit->dialect)))
            return false;
    }
    return true;
}

static void remove_needless(struct edit *edit)
{
    struct table_definition *table = edit->after;

    for (size_t later = 1; later < table->index_count; later++) {
        for (size_t earlier = 0; earlier < later; earlier++) {
            bool is_replaced = serves(edit, &table->indexes[later], &table->indexes[earlier]);

            if (is_replaced || serves(edit, &table->indexes[earlier], &table->indexes[later])) {
                remove_index(table, is_replaced ? earlier : later);
                later--;
                break;
            }
        }
    }
}

static void name_index(struct table_definition *table, size_t at)
{
    size_t column = table->indexes[at].parts[0].column;
    const char *stem = column == PART_EXPRESSION ? "functional_index" : table->columns[column].name;
    char *name = xstrdup(stem);

    for (unsigned number = 2; is_primary(name) || find_index(table, at, name) < at; number++) {
        free(name);
        name = xasprintf("%s_%u", stem, number);
    }
    table->indexes[at].name = name;
}

static bool name_indexes(struct edit *edit)
{
    struct table_definition *table = edit->after;

    for (size_t i = 0; i < table->index_count; i++) {
        if (!table->indexes[i].name)
            name_index(table, i);

        size_t twin = find_index(table, i, table->indexes[i].name);

        if (twin == i)
            continue;
        if (table->indexes[twin].unique)
            return edit_fail(edit, "the table would have the index %s twice",
                             table->indexes[i].name);
        /* It was implicit, which the source does not tell, and the server has dropped it. */
        remove_index(table, twin);
        i--;
    }
    return true;
}

/* Gives about the bytes that the part takes in a key. */
static uint64_t settle_part(const struct edit *edit, const struct source_index *index,
                            struct index_part *part, uint64_t limit)
{
    const struct source_column *column = &edit->after->columns[part->column];
    bool is_blob = column->parsed.kind == COLUMN_BLOB;
    unsigned width = column_character_bytes(edit->dialect, column);

    if (!column_type_is_string(&column->parsed) || index->kind > INDEX_HASH ||
        (!is_blob && part->prefix_length >= column->parsed.length))
        part->prefix_length = 0;
    if (!column_type_is_string(&column->parsed) || index->kind > INDEX_HASH)
        return column->parsed.size;

    uint64_t length = part->prefix_length > 0 ? part->prefix_length
                      : is_blob               ? blob_bytes(column->parsed.size)
                                              : column->parsed.length;

    /* A key that need not be unique is cut to what the engine can hold. */
    if (!index->unique && length * width > limit)
        part->prefix_length = (uint32_t)(limit / width);
    else if (!index->unique && is_blob && part->prefix_length == 0)
        part->prefix_length = (uint32_t)(length / width);
    return is_blob && part->prefix_length == 0 ? limit + 1 : length * width;
}

static void settle(struct edit *edit, struct source_index *index)
{
    struct source_column *columns = edit->after->columns;
    uint64_t limit = edit_has_engine(edit, "myisam") ? MYISAM_KEY_BYTES : INNODB_KEY_BYTES,
             bytes = 0;

    for (size_t i = 0; i < index->part_count; i++) {
        size_t column = index->parts[i].column;

        if (column == PART_EXPRESSION)
            continue;
        if (is_primary(index->name))
            columns[column].nullable = false;
        if (columns[column].parsed.kind == COLUMN_GEOMETRY &&
            dialect_since(edit->dialect, 80000, NEVER))
            index->kind = INDEX_SPATIAL;
        bytes += settle_part(edit, index, &index->parts[i], limit);
    }
    if (index->unique && bytes > limit && dialect_since(edit->dialect, NEVER, 100400))
        index->kind = INDEX_HASH;
    for (size_t i = 0; i < index->part_count; i++) {
        struct index_part *part = &index->parts[i];

        part->is_prefix = index->kind == INDEX_HASH || part->prefix_length > 0;
        part->descending &= index->kind == INDEX_SORTED;
    }
}

static unsigned rank(const struct edit *edit, const struct source_index *index)
{
    enum {
        HAS_PREFIX = 1,
        NOT_PRIMARY = 2,
        HAS_NULLS = 4,
        IS_LONG = 8,
        NOT_UNIQUE = 16,
        IS_LAST = 32
    };
    unsigned place = is_primary(index->name) ? 0 : NOT_PRIMARY;

    if (!index->unique)
        return NOT_UNIQUE |
               (index->kind == INDEX_FULLTEXT || index->kind == INDEX_VECTOR ? IS_LAST : 0);
    if (!source_index_is_required(index, edit->after))
        place |= HAS_NULLS;
    if (index->kind == INDEX_HASH && !edit_has_engine(edit, "memory"))
        return IS_LONG;
    for (size_t i = 0; i < index->part_count; i++)
        place |= index->parts[i].prefix_length > 0 ? HAS_PREFIX : 0;
    return place;
}

/* Each is ranked before a later PRIMARY KEY has made its columns NOT NULL, as the server does. */
static void settle_all(struct edit *edit, bool sorts)
{
    struct source_index *indexes = edit->after->indexes;
    unsigned *ranks = xcalloc(edit->after->index_count + 1, sizeof *ranks);

    for (size_t i = 0; i < edit->after->index_count; i++) {
        settle(edit, &indexes[i]);

        struct source_index index = indexes[i];
        unsigned own_rank = rank(edit, &index);
        size_t to = i;

        for (; sorts && to > 0 && ranks[to - 1] > own_rank; to--) {
            indexes[to] = indexes[to - 1];
            ranks[to] = ranks[to - 1];
        }
        indexes[to] = index;
        ranks[to] = own_rank;
    }
    free(ranks);
}

/* Whether the first index served as the primary key, and loses a column or gets NULLs. */
static bool loses_first_key(const struct edit *edit)
{
    const struct source_index *first = edit->before->indexes;

    if (edit->before->index_count == 0 || !first->unique || is_dropped(edit, first) ||
        !source_index_is_required(first, edit->before))
        return false;
    for (size_t i = 0; i < first->part_count; i++) {
        size_t column = edit_follow_column(edit, first->parts[i].column);

        if (column == edit->after->column_count ||
            (edit->after->columns[column].nullable && !is_primary(first->name)))
            return true;
    }
    return false;
}

bool edit_indexes(struct edit *edit)
{
    const struct ddl_detail *detail = edit->detail;

    for (size_t i = 0; i < detail->drop_count; i++) {
        const struct drop_spec *drop = &detail->drops[i];

        if (drop->kind == DROP_INDEX && !drop->is_conditional &&
            !has_index(edit->before, drop->name))
            return edit_fail(edit, "the dropped index %s is not known", drop->name);
    }
    for (size_t i = 0; i < edit->before->index_count; i++) {
        if (!is_dropped(edit, &edit->before->indexes[i]))
            carry_over(edit, &edit->before->indexes[i]);
    }

    size_t carried = edit->after->index_count;

    for (size_t i = 0; i < detail->index_count; i++) {
        if (!is_skipped(edit, &detail->indexes[i]) && !add_index(edit, &detail->indexes[i]))
            return false;
    }

    bool adds = edit->after->index_count > carried;

    remove_needless(edit);
    if (!name_indexes(edit))
        return false;
    /* MariaDB leaves the order alone when it can. */
    settle_all(edit, adds || edit->creates || !dialect_since(edit->dialect, NEVER, 100513) ||
                         loses_first_key(edit));
    definition_choose_key(edit->after);
    return true;
}
