/* Shards that are merged into one lake table must agree in their columns, and not in their keys. */
#include <ctype.h>

#include "base/alloc.h"
#include "observe/advice/readiness.h"

#define KEYS_COMPARED 200

struct shard {
    char *family;
    struct table_advice *table;
};

static void append_without_number(struct buf *out, const char *name)
{
    size_t len = strlen(name);
    size_t stem = len;

    while (stem > 0 && isdigit((uint8_t)name[stem - 1]))
        stem--;
    buf_append(out, name, stem);
    buf_append_text(out, stem < len ? "\x01\x02" : "\x02");
}

static int compare_shards(const void *a, const void *b)
{
    const struct shard *left = a;
    const struct shard *right = b;
    int order = strcmp(left->family, right->family);

    return order != 0 ? order : (left->table > right->table) - (left->table < right->table);
}

static char *find_difference(const struct table_advice *table, const struct table_advice *first)
{
    const struct strings *names = &table->column_names;

    for (size_t i = 0; i < first->column_names.count; i++) {
        const char *name = first->column_names.items[i];
        bool is_in_place = i < names->count && strcmp(names->items[i], name) == 0;
        size_t at = is_in_place ? i : strings_find(names, name);

        if (at == names->count)
            return xasprintf("it lacks the column %s of %s", name, first->label);
        if (strcmp(table->column_types.items[at], first->column_types.items[i]) != 0)
            return xasprintf("its column %s is %.60s, and that of %s is %.60s", name,
                             table->column_types.items[at], first->label,
                             first->column_types.items[i]);
    }
    for (size_t i = 0; names->count > first->column_names.count && i < names->count; i++) {
        if (!strings_have(&first->column_names, names->items[i]))
            return xasprintf("it has a column %s that %s lacks", names->items[i], first->label);
    }
    return strings_equal(&table->key_columns, &first->key_columns)
               ? NULL
               : xasprintf("its key differs from that of %s", first->label);
}

static void append_names(struct buf *sql, const struct strings *names)
{
    for (size_t i = 0; i < names->count; i++) {
        buf_append_text(sql, i > 0 ? ", " : "");
        sql_append_name(sql, names->items[i]);
    }
}

/* Ranges that overlap prove nothing, since shards may take turns at the numbers. So the first keys
 * of the shared range are looked up. */
static bool find_overlap(struct probe *probe, struct table_advice *table,
                         const struct table_advice *other, struct error *err)
{
    struct strings lead = {table->key_columns.items, 1};
    struct buf *sql = &probe->sql;

    buf_append_text(sql, "SELECT COUNT(*) FROM (SELECT ");
    append_names(sql, &table->key_columns);
    buf_append_text(sql, " FROM ");
    sql_append_table(sql, table->database, table->name);
    buf_append_text(sql, " WHERE ");
    append_names(sql, &lead);
    buf_append_text(sql, " >= (SELECT ");
    append_names(sql, &lead);
    buf_append_text(sql, " FROM ");
    sql_append_table(sql, other->database, other->name);
    buf_printf(sql, " ORDER BY 1 LIMIT 1) ORDER BY 1 LIMIT %d) AS own STRAIGHT_JOIN ",
               KEYS_COMPARED);
    sql_append_table(sql, other->database, other->name);
    for (size_t i = 0; i < table->key_columns.count; i++) {
        buf_append_text(sql, i == 0 ? " AS other ON own." : " AND own.");
        sql_append_name(sql, table->key_columns.items[i]);
        buf_append_text(sql, " = other.");
        sql_append_name(sql, table->key_columns.items[i]);
    }
    if (!probe_send(probe, err))
        return !probe_is_lost(probe);
    if (probe_number(probe, 0, 0) > 0)
        table->shard_overlap = xasprintf("%s of the first %d keys compared are also in %s",
                                         probe->result.values[0], KEYS_COMPARED, other->label);
    return true;
}

/* A key whose chunks are unknown has no index that gives its rows in order. */
static bool can_compare_keys(const struct table_advice *a, const struct table_advice *b)
{
    return a->key_columns.count > 0 && strings_equal(&a->key_columns, &b->key_columns) &&
           a->rows > 0 && b->rows > 0 && a->chunks.path != SPLIT_UNKNOWN &&
           b->chunks.path != SPLIT_UNKNOWN;
}

static bool share_destination(const struct routing *routing, const struct table_advice *a,
                              const struct table_advice *b)
{
    struct destination first = {0}, second = {0};
    struct error ignored;
    bool is_shared = routing_resolve(routing, a->database, a->name, &first, &ignored) &&
                     routing_resolve(routing, b->database, b->name, &second, &ignored) &&
                     strcmp(first.database, second.database) == 0 &&
                     strcmp(first.table, second.table) == 0;

    destination_free(&first);
    destination_free(&second);
    return is_shared;
}

static enum shard_fate find_fate(const struct pipeline *pipeline, const struct table_advice *table,
                                 const struct table_advice *other)
{
    const struct transform_rule *rule =
        transforms_find(&pipeline->transforms, table->database, table->name);

    if (pipeline->written.count == 0 || pipeline->is_source_only)
        return SHARDS_UNROUTED;
    if (!share_destination(&pipeline->routing, table, other))
        return SHARDS_APART;
    if (!rule || rule->primary_keys.count == 0)
        return SHARDS_MERGED;
    for (size_t i = 0; i < rule->primary_keys.count; i++) {
        if (!strings_have(&table->key_columns, rule->primary_keys.items[i]))
            return SHARDS_APART;
    }
    return SHARDS_MERGED_BY_KEY;
}

static bool compare_family(struct probe *probe, const struct pipeline *pipeline,
                           const struct shard *shards, size_t count, struct error *err)
{
    for (size_t i = 1; i < count; i++) {
        struct table_advice *table = shards[i].table;
        const struct table_advice *others[] = {shards[i - 1].table, i > 1 ? shards[0].table : NULL};

        table->shard_difference = find_difference(table, shards[0].table);
        for (size_t j = 0; j < COUNT_OF(others) && !table->shard_overlap; j++) {
            if (!others[j] || !can_compare_keys(table, others[j]))
                continue;
            table->overlap_fate = find_fate(pipeline, table, others[j]);
            if (table->overlap_fate != SHARDS_APART && !find_overlap(probe, table, others[j], err))
                return false;
        }
    }
    return true;
}

bool readiness_of_shards(struct probe *probe, const struct pipeline *pipeline,
                         struct advice *advice, struct error *err)
{
    struct shard *shards = xcalloc(advice->table_count + 1, sizeof *shards);
    size_t count = 0;
    bool ok = true;

    for (size_t i = 0; i < advice->table_count; i++) {
        struct buf family = {0};

        if (advice->tables[i].failure)
            continue;
        append_without_number(&family, advice->tables[i].database);
        append_without_number(&family, advice->tables[i].name);
        shards[count++] = (struct shard){buf_take_text(&family), &advice->tables[i]};
    }
    qsort(shards, count, sizeof *shards, compare_shards);
    for (size_t first = 0, end = 0; ok && first < count; first = end) {
        while (end < count && strcmp(shards[end].family, shards[first].family) == 0)
            end++;
        ok = compare_family(probe, pipeline, shards + first, end - first, err);
    }
    for (size_t i = 0; i < count; i++)
        free(shards[i].family);
    free(shards);
    return ok;
}
