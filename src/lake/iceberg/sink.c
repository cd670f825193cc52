/* A sink's life, and what it tells about its table. */
#include "base/alloc.h"
#include "lake/iceberg/sink_internal.h"
#include "lake/iceberg/stored_state.h"

void sink_set_table(struct sink *sink, struct iceberg_table *table)
{
    iceberg_table_free(sink->table);
    sink->table = table;
    if (table->exists && sink->existing_schema.field_count == 0)
        schema_copy(&sink->existing_schema, &table->schema);
}

bool sink_open(struct lake *lake, const char *database, const char *table, struct sink **opened,
               struct error *err)
{
    struct iceberg_table *loaded;
    char *progress;

    if (!iceberg_table_load(lake->catalog, database, table, &loaded, err))
        return false;
    if (!stored_state_find(loaded, &progress, err)) {
        iceberg_table_free(loaded);
        return false;
    }

    struct sink *sink = xcalloc(1, sizeof *sink);

    sink->lake = lake;
    sink->progress = progress;
    sink->definition = progress ? xstrdup(stored_state_definition(loaded)) : NULL;
    sink->location = xstrdup(loaded->location);
    sink->inventory = (struct file_inventory){.layout = &sink->layout, .budgets = &lake->budgets};
    sink_set_table(sink, loaded);
    key_log_init(&sink->log, lake->options.spill_folder);
    key_log_set_mark(&sink->log, &sink->last_commit);
    *opened = sink;
    return true;
}

void sink_free(struct sink *sink)
{
    size_t count;

    if (!sink)
        return;

    struct iceberg_file **uncommitted = file_inventory_uncommitted(&sink->inventory, &count);

    for (size_t i = 0; !sink->commit_unknown && i < count; i++)
        store_discard(sink->layout.store, uncommitted[i]->path);
    free(uncommitted);
    key_log_free(&sink->log);
    file_inventory_free(&sink->inventory);
    layout_free(&sink->layout);
    schema_free(&sink->existing_schema);
    iceberg_table_free(sink->table);
    free(sink->location);
    free(sink->progress);
    free(sink->definition);
    free(sink);
}

struct sink_state sink_committed_state(const struct sink *sink)
{
    return (struct sink_state){.progress = sink->progress, .definition = sink->definition};
}

struct sink_stats sink_stats(const struct sink *sink)
{
    const struct iceberg_table *table = sink->table;

    return (struct sink_stats){.committed_at_ms = table->current ? table->current->timestamp_ms : 0,
                               .snapshot_count = table->snapshot_count,
                               .data_files = table->totals.data_files,
                               .delete_files = table->totals.delete_files,
                               .bytes = table->totals.bytes};
}

const struct schema *sink_existing_schema(const struct sink *sink)
{
    return sink->table->exists ? &sink->existing_schema : NULL;
}

const char *sink_location(const struct sink *sink)
{
    return sink->location;
}

bool sink_check_ours(const struct iceberg_table *table, const char *progress, struct error *err)
{
    return progress || table->totals.data_files == 0 ||
           error_set(err, ERROR_TABLE,
                     "lake table %s holds data that cdclake did not write; remove or rename it, or "
                     "choose another warehouse",
                     table->location);
}

bool sink_start(struct sink *sink, const struct schema *schema, struct error *err)
{
    if (sink_check_ours(sink->table, sink->progress, err) &&
        layout_init(&sink->layout, sink->lake->options.config, sink->table, schema, err))
        return true;
    layout_free(&sink->layout);
    return false;
}

const struct schema *sink_removed_schema(const struct sink *sink)
{
    return &sink->layout.removed_schema;
}
