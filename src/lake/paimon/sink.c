/* A sink's life, and what it tells about its table. */
#include "base/alloc.h"
#include "lake/paimon/design.h"
#include "lake/paimon/feed.h"
#include "lake/paimon/hash_index.h"
#include "lake/paimon/rewrite.h"
#include "lake/paimon/universal.h"

/* Partition columns may be in the key, and NOT NULL, only because Paimon needs that. So the sink
 * itself checks the key of a partitioned table, and refuses a NULL in those columns. */
static void describe_existing(struct schema *existing, const struct paimon_schema *schema)
{
    schema_copy(existing, &schema->columns);
    for (size_t i = 0; i < schema->partition.field_count; i++) {
        existing->fields[schema_find_id(existing, schema->partition.fields[i].id)].nullable = true;
        existing->key_count = 0;
    }
}

void paimon_sink_note_table(struct paimon_sink *sink)
{
    const struct paimon_table *table = sink->table;

    free(sink->progress);
    free(sink->definition);
    sink->progress = table->state.progress ? xstrdup(table->state.progress) : NULL;
    sink->definition = table->state.definition ? xstrdup(table->state.definition) : NULL;
    if (table->schema && sink->existing_schema.field_count == 0)
        describe_existing(&sink->existing_schema, table->schema);
}

static bool open_sink(void *self, const char *database, const char *name, void **opened,
                      struct error *err)
{
    struct paimon_lake *lake = self;
    struct paimon_table *table;

    if (!paimon_table_open(&lake->catalog, database, name, &table, err))
        return false;

    struct paimon_sink *sink = *opened = xcalloc(1, sizeof *sink);

    sink->lake = lake;
    sink->table = table;
    sink->database = xstrdup(database);
    sink->name = xstrdup(name);
    LIST_INIT(&sink->claims);
    paimon_sink_note_table(sink);
    return true;
}

static void discard_uncommitted(struct paimon_feed *feed)
{
    const struct paimon_layout *layout = &feed->layout;

    paimon_entries_discard(layout, &feed->loaded);
    paimon_entries_discard(layout, &feed->changed);
    for (size_t i = 0; i < feed->indexes.count; i++)
        paimon_hash_index_discard(layout->store, layout->location,
                                  feed->indexes.items[i].file.name);
}

static void free_feed(struct paimon_feed *feed)
{
    if (!feed->commit_unknown)
        discard_uncommitted(feed);
    paimon_entries_free(&feed->loaded);
    paimon_entries_free(&feed->changed);
    paimon_index_entries_free(&feed->indexes);
    paimon_assigner_free(feed->assigner);
    key_log_free(&feed->log);
    schema_free(&feed->identity);
    schema_free(&feed->removed_schema);
    paimon_layout_free(&feed->layout);
    paimon_schema_free(&feed->own_schema);
    free(feed);
}

static void free_sink(void *self)
{
    struct paimon_sink *sink = self;

    if (sink->feed)
        free_feed(sink->feed);
    paimon_visits_free(sink);
    paimon_table_free(sink->table);
    schema_free(&sink->existing_schema);
    free(sink->database);
    free(sink->name);
    free(sink->progress);
    free(sink->definition);
    free(sink);
}

static bool is_backlogged(const struct paimon_table *table)
{
    struct paimon_runs runs = {0};
    bool is_over = false;

    if (!table->schema || table->schema->options.write_only)
        return false;
    for (size_t i = 0; !is_over && i < table->live.bucket_count; i++) {
        paimon_runs_list(&runs, table->live.buckets[i]);
        is_over = runs.count > (size_t)table->schema->options.stop_trigger;
    }
    paimon_runs_free(&runs);
    return is_over;
}

static struct sink_facts give_facts(const void *self)
{
    const struct paimon_sink *sink = self;

    return (struct sink_facts){
        .location = sink->table->location,
        .committed = {.progress = sink->progress, .definition = sink->definition},
        .existing_schema = sink->existing_schema.field_count > 0 ? &sink->existing_schema : NULL,
        .removed_schema = sink->feed ? &sink->feed->removed_schema : NULL,
        .stats = paimon_table_stats(sink->table),
        .is_backlogged = is_backlogged(sink->table)};
}

static void describe_rows(struct paimon_feed *feed, const struct schema *source)
{
    const struct paimon_schema *schema = feed->layout.schema;
    struct schema *removed = &feed->removed_schema;

    schema_copy(&feed->identity, &schema->key);
    schema_of_key(removed, source);
    for (size_t i = 0; i < schema->partition.field_count; i++) {
        const struct field *field = &schema->partition.fields[i];

        schema_add_key(&feed->identity, feed->identity.field_count);
        schema_add_field(&feed->identity, *field);
        if (schema_find_id(removed, field->id) == removed->field_count)
            schema_add_field(removed, source->fields[schema_find_id(source, field->id)]);
    }
}

static bool start_feed(struct paimon_sink *sink, const struct paimon_design *design,
                       struct error *err)
{
    const struct paimon_table *table = sink->table;
    struct paimon_feed *feed = sink->feed;
    const struct paimon_schema *schema;

    if (!paimon_table_check_state(table, err) ||
        !paimon_design_schema(design, table, &feed->own_schema, &schema, err))
        return false;
    paimon_layout_init(&feed->layout, table, schema);
    /* A version with our options may never be stored, and has the same columns. */
    if (table->schema)
        feed->layout.schema_id = table->schema->id;
    describe_rows(feed, design->source);
    return (schema->options.bucket != PAIMON_DYNAMIC_BUCKETS ||
            paimon_assigner_new(&feed->layout, table, &sink->lake->index_budget,
                                sink->lake->options.spill_folder, &feed->assigner, err)) &&
           paimon_sink_survey(sink, err);
}

static bool start_sink(void *self, const struct schema *schema, struct size_estimate size,
                       struct error *err)
{
    struct paimon_sink *sink = self;
    const struct lake_options *options = &sink->lake->options;
    struct paimon_design design = {
        .source = schema,
        .partition_terms =
            column_rules_find(&options->config->partition_keys, sink->database, sink->name),
        .options = &options->config->table_properties,
        .size = size};

    sink->feed = xcalloc(1, sizeof *sink->feed);
    sink->feed->last_sequence = PAIMON_LOADED_SEQUENCE;
    key_log_init(&sink->feed->log, options->spill_folder);
    if (start_feed(sink, &design, err))
        return true;
    free_feed(sink->feed);
    sink->feed = NULL;
    return false;
}

const struct sink_functions paimon_sink_functions = {.open = open_sink,
                                                     .facts = give_facts,
                                                     .start = start_sink,
                                                     .apply = paimon_sink_apply,
                                                     .commit = paimon_sink_commit,
                                                     .free = free_sink};
