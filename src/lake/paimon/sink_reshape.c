/* A change of columns, or a replacement of all rows, only readies the feed. The commit then adds
 * the schema file and removes the old files.
 */
#include "base/alloc.h"
#include "lake/paimon/evolution.h"
#include "lake/paimon/feed.h"
#include "lake/paimon/metastore.h"
#include "lake/paimon/table_internal.h"
#include "lake/paimon/tags.h"

static bool can_evolve(const void *self, const struct schema *schema)
{
    const struct paimon_sink *sink = self;

    return paimon_can_evolve(sink->feed->layout.schema, schema);
}

static void number_new_fields(const struct paimon_sink *sink, struct schema *schema)
{
    int32_t highest = MAX(sink->table->highest_field_id,
                          sink->feed ? sink->feed->layout.schema->highest_field_id : 0);

    reshape_number_fields(schema, highest);
}

/* `from` is NULL for a new table. The caller frees `next`, which starts as {0}, in any case. */
static bool design_next(const struct paimon_sink *sink, const struct paimon_schema *from,
                        struct schema *schema, struct size_estimate size,
                        struct paimon_schema *next, struct error *err)
{
    struct paimon_design design = paimon_sink_design(sink, schema, size);
    const struct paimon_schema *first;

    number_new_fields(sink, schema);
    return from ? paimon_design_reshaped(&design, sink->table, from, next, err)
                : paimon_design_schema(&design, sink->table, next, &first, err);
}

/* Takes over `next`. */
static void switch_schema(struct paimon_sink *sink, struct paimon_schema *next)
{
    struct paimon_feed *feed = sink->feed;

    paimon_schema_free(&feed->own_schema);
    feed->own_schema = *next;
    feed->reshaped_from = sink->table->schema;
    paimon_feed_lay_out(sink, &feed->own_schema);
}

static bool evolve(void *self, struct schema *schema, struct error *err)
{
    struct paimon_sink *sink = self;
    struct paimon_schema next = {0};

    if (!can_evolve(sink, schema))
        return error_set(err, ERROR_TABLE,
                         "the files of lake table %s do not suit its new columns; reload the table",
                         sink->table->location);
    if (!paimon_sink_prepare(sink, err) || !design_next(sink, sink->feed->layout.schema, schema,
                                                        (struct size_estimate){0}, &next, err)) {
        paimon_schema_free(&next);
        return false;
    }
    switch_schema(sink, &next);
    paimon_sink_note_source(sink, schema);
    return true;
}

static bool replace(void *self, struct schema *schema, struct size_estimate size, struct error *err)
{
    struct paimon_sink *sink = self;
    struct paimon_feed *old = sink->feed;
    /* The commit starts from the table's too, and must arrive at the same order of the key. */
    const struct paimon_schema *from =
        old && !sink->table->schema ? old->layout.schema : sink->table->schema;
    struct paimon_schema next = {0};

    if ((old && !paimon_sink_prepare(sink, err)) || !paimon_sink_check_ours(sink, err) ||
        !design_next(sink, from, schema, size, &next, err)) {
        paimon_schema_free(&next);
        return false;
    }
    sink->feed = paimon_feed_new(sink);
    sink->feed->replaces = true;
    sink->feed->last_sequence = PAIMON_CARRIED_SEQUENCE;
    switch_schema(sink, &next);
    if (!paimon_feed_begin(sink, err)) {
        paimon_feed_free(sink->feed);
        sink->feed = old;
        return false;
    }
    paimon_feed_free(old);
    paimon_sink_note_source(sink, schema);
    return true;
}

static bool tag(void *self, const char *name, int64_t keep_ms, struct error *err)
{
    struct paimon_table *table = ((struct paimon_sink *)self)->table;

    table->internal->tags_due_ms = 0;
    return paimon_table_check_writable(table, err) && paimon_table_refresh(table, err) &&
           (table->snapshot.id == PAIMON_NO_SNAPSHOT ||
            paimon_tag_create(paimon_table_root(table), table->snapshot.id, name, keep_ms, err));
}

static bool remove_folder(const struct paimon_table *table, const char *name, struct error *err)
{
    char *folder = xasprintf("%s/%s", table->location, name);
    bool ok = store_remove_folder(table->store, folder, err);

    free(folder);
    return ok;
}

/* The oldest go first, so that the table is whole for as long as it has any. */
static bool remove_snapshots(const struct paimon_table *table, struct error *err)
{
    struct paimon_root root = paimon_table_root(table);
    struct paimon_ids ids;
    bool ok = paimon_list_ids(root, PAIMON_SNAPSHOTS, &ids, err);

    for (size_t i = 0; ok && i < ids.count; i++) {
        char *path = paimon_numbered_path(root, PAIMON_SNAPSHOTS, ids.items[i]);

        ok = paimon_remove_surely(root.store, path, err);
        free(path);
    }
    free(ids.items);
    return ok;
}

static bool drop_table(void *self, struct error *err)
{
    const struct paimon_table *table = ((struct paimon_sink *)self)->table;

    return paimon_table_check_writable(table, err) && remove_folder(table, PAIMON_TAGS, err) &&
           remove_snapshots(table, err) && remove_folder(table, PAIMON_SCHEMAS, err) &&
           store_remove_folder(table->store, table->location, err) &&
           paimon_metastore_drop(table, err);
}

const struct reshape_functions paimon_reshape_functions = {.can_evolve = can_evolve,
                                                           .evolve = evolve,
                                                           .replace = replace,
                                                           .tag = tag,
                                                           .drop_table = drop_table};
