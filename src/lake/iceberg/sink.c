/* A sink's life, and what it tells about its table. */
#include "base/alloc.h"
#include "lake/iceberg/catalog_kind.h"
#include "lake/iceberg/metadata.h"
#include "lake/iceberg/outline.h"
#include "lake/iceberg/sink_internal.h"
#include "lake/iceberg/stored_state.h"
#include "lake/inspection.h"

void iceberg_sink_set_table(struct iceberg_sink *sink, struct iceberg_table *table)
{
    iceberg_table_free(sink->table);
    json_decref(sink->outline);
    sink->table = table;
    sink->outline = NULL;
    if (table->exists && sink->existing_schema.field_count == 0)
        schema_copy(&sink->existing_schema, &table->schema);
}

void iceberg_sink_drop_inventory(struct iceberg_sink *sink)
{
    backlog_clear(&sink->backlog);
    file_inventory_free(&sink->inventory);
    sink->has_inventory = false;
}

const struct schema *iceberg_sink_schema(const struct iceberg_sink *sink)
{
    if (sink->reshape.is_pending)
        return &sink->reshape.schema;
    return sink->table->exists || !sink->layout.schema ? &sink->table->schema : sink->layout.schema;
}

bool iceberg_sink_check_usable(const struct iceberg_sink *sink, struct error *err)
{
    if (sink->refusal)
        *err = *sink->refusal;
    return !sink->refusal;
}

/* Another program's table may have a version or types that we lack, and still be looked at. */
static bool load_foreign(const struct iceberg_table *like, struct iceberg_table **table,
                         json_t **document)
{
    struct error ignored;

    if (!table_load_outline(like, table, document, &ignored))
        return false;
    if (!stored_state_was_in(*table))
        return true;
    iceberg_table_free(*table);
    json_decref(*document);
    return false;
}

static bool find_state(struct iceberg_sink *sink, const struct iceberg_table *table,
                       struct error *err)
{
    bool is_superseded;
    char *progress;

    if (!stored_state_find(table, &progress, &is_superseded, err)) {
        sink->foreign = FOREIGN_STATE_LOST;
        return sink->lake->options.may_adopt && err->kind == ERROR_TABLE;
    }
    if (is_superseded) {
        sink->foreign = FOREIGN_CONTINUED;
        sink->superseded_progress = progress;
    } else if (progress) {
        sink->progress = progress;
        sink->definition = xstrdup(stored_state_definition(table));
    } else if (table->totals.data_files > 0) {
        sink->foreign = FOREIGN_WRITTEN;
    }
    return true;
}

static bool open_sink(void *self, const struct sink_config *config, const char *database,
                      const char *table, void **opened, struct error *err)
{
    struct iceberg_lake *lake = self;
    struct iceberg_table like = iceberg_table_named(lake->catalog, database, table);
    struct iceberg_table *loaded;
    json_t *document;
    bool is_usable = table_load_document(&like, &loaded, &document, err);

    if (!is_usable && !(lake->options.read_only && err->kind == ERROR_TABLE &&
                        load_foreign(&like, &loaded, &document)))
        return false;

    struct iceberg_sink *sink = xcalloc(1, sizeof *sink);

    sink->lake = lake;
    if (!find_state(sink, loaded, err)) {
        iceberg_table_free(loaded);
        json_decref(document);
        free(sink);
        return false;
    }
    if (!is_usable)
        error_keep(&sink->refusal, err);
    sink->config = config;
    sink->location = xstrdup(loaded->location);
    sink->inventory = (struct file_inventory){.layout = &sink->layout, .budgets = &lake->budgets};
    iceberg_sink_set_table(sink, loaded);
    if (document && lake->options.read_only) {
        outline_trim(document, INSPECTED_SNAPSHOTS + 1);
        sink->outline = json_incref(document);
    }
    json_decref(document);
    key_log_init(&sink->log, lake->options.spill_folder);
    key_log_set_mark(&sink->log, &sink->last_commit);
    backlog_init(&sink->backlog, &sink->inventory, &sink->log, &lake->options);
    *opened = sink;
    return true;
}

void iceberg_sink_discard_uncommitted(struct iceberg_sink *sink)
{
    size_t count;
    struct iceberg_file **uncommitted = file_inventory_uncommitted(&sink->inventory, &count);

    for (size_t i = 0; !sink->commit_unknown && i < count; i++)
        store_discard(sink->layout.store, uncommitted[i]->path);
    free(uncommitted);
    iceberg_sink_drop_inventory(sink);
}

static void free_sink(void *self)
{
    struct iceberg_sink *sink = self;

    iceberg_sink_discard_uncommitted(sink);
    schema_free(&sink->reshape.schema);
    name_set_free(&sink->compaction.first_files);
    key_log_free(&sink->log);
    layout_free(&sink->layout);
    schema_free(&sink->existing_schema);
    iceberg_table_free(sink->table);
    json_decref(sink->outline);
    free(sink->refusal);
    free(sink->location);
    free(sink->named_location);
    free(sink->progress);
    free(sink->definition);
    free(sink->superseded_progress);
    free(sink);
}

static struct sink_facts give_facts(const void *self)
{
    const struct iceberg_sink *sink = self;
    const struct iceberg_table *table = sink->table;

    return (struct sink_facts){
        .location = sink->location,
        .committed = {.progress = sink->progress, .definition = sink->definition},
        .foreign = sink->foreign,
        .superseded_progress = sink->superseded_progress,
        .refusal = sink->refusal,
        .existing_schema = table->exists ? &sink->existing_schema : NULL,
        .removed_schema = &sink->layout.removed_schema,
        .stats = {.committed_at_ms = table->current ? table->current->timestamp_ms : 0,
                  .snapshot_count = table->snapshot_count,
                  .data_files = table->totals.data_files,
                  .delete_files = table->totals.delete_files,
                  .bytes = table->totals.bytes}};
}

bool iceberg_sink_check_ours(const struct iceberg_sink *sink, const struct iceberg_table *table,
                             struct error *err)
{
    if (sink->progress)
        return true;
    if (sink->foreign != FOREIGN_NONE)
        return sink->lake->options.may_adopt ||
               ownership_refuse(table->location, sink->foreign, err);
    return table->totals.data_files == 0 || ownership_refuse(table->location, FOREIGN_WRITTEN, err);
}

static bool place_table(struct iceberg_sink *sink, const struct schema *schema, struct error *err)
{
    struct iceberg_table *table = sink->table;
    const struct iceberg_catalog *catalog = table->catalog;

    if (table->exists || sink->named_location || catalog->read_only || !catalog->kind->place)
        return true;
    if (!catalog->kind->place(table, schema, err))
        return false;
    sink->named_location = sink->location;
    sink->location = xstrdup(table->location);
    return true;
}

static bool start_sink(void *self, const struct schema *schema, struct size_estimate size,
                       struct error *err)
{
    struct iceberg_sink *sink = self;

    (void)size;
    schema_free(&sink->reshape.schema);
    sink->reshape = (struct reshape){0};
    iceberg_sink_drop_inventory(sink);
    layout_free(&sink->layout);
    if (iceberg_sink_check_usable(sink, err) && iceberg_sink_check_ours(sink, sink->table, err) &&
        place_table(sink, schema, err) &&
        layout_init(&sink->layout, sink->config, sink->table, schema, err))
        return true;
    layout_free(&sink->layout);
    return false;
}

const struct sink_functions iceberg_sink_functions = {.open = open_sink,
                                                      .facts = give_facts,
                                                      .start = start_sink,
                                                      .apply = iceberg_sink_apply,
                                                      .commit = iceberg_sink_commit,
                                                      .free = free_sink};
