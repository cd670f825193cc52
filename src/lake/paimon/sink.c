/* A sink's life, and what it tells about its table. */
#include "base/alloc.h"
#include "lake/paimon/feed.h"
#include "lake/paimon/hash_index.h"
#include "lake/paimon/metastore.h"
#include "lake/paimon/rewrite.h"
#include "lake/paimon/schema_files.h"
#include "lake/paimon/table_internal.h"
#include "lake/paimon/universal.h"

/* Of the caches' size. */
#define PILE_SHARE 4

/* Partition columns may be in the key, and NOT NULL, only because Paimon needs that. So the sink
 * itself checks the key of a partitioned table, and refuses a NULL in those columns. */
static void describe_existing(struct schema *existing, const struct paimon_schema *schema)
{
    schema_free(existing);
    schema_copy(existing, &schema->columns);
    for (size_t i = 0; i < schema->partition.field_count; i++) {
        existing->fields[schema_find_id(existing, schema->partition.fields[i].id)].nullable = true;
        existing->key_count = 0;
    }
}

void paimon_sink_note_table(struct paimon_sink *sink, const struct paimon_schema *schema)
{
    const struct paimon_table *table = sink->table;

    free(sink->progress);
    free(sink->definition);
    sink->progress = table->state.progress ? xstrdup(table->state.progress) : NULL;
    sink->definition = table->state.definition ? xstrdup(table->state.definition) : NULL;
    sink->foreign = paimon_table_foreign_cause(table);
    sink->foreign_writes = table->foreign_writes;
    if (schema)
        describe_existing(&sink->existing_schema, schema);
}

bool paimon_sink_check_ours(const struct paimon_sink *sink, struct error *err)
{
    const struct paimon_table *table = sink->table;
    enum foreign_cause cause = paimon_table_foreign_cause(table);

    if (!paimon_table_check_usable(table, err))
        return false;
    if (sink->foreign == FOREIGN_NONE && cause == FOREIGN_CONTINUED)
        return ownership_refuse_rival(table->location, err);
    if (sink->foreign == FOREIGN_NONE)
        return sink->progress || cause == FOREIGN_NONE ||
               ownership_refuse(table->location, cause, err);
    if (!sink->lake->options.may_adopt)
        return ownership_refuse(table->location, sink->foreign, err);
    return sink->foreign_writes == table->foreign_writes ||
           ownership_refuse_rival(table->location, err);
}

/* A table of ours keeps its columns when others give it options that we lack. */
static const struct paimon_schema *schema_of_refused(struct paimon_table *table)
{
    const struct paimon_schema *schema;
    struct error ignored;

    return table->state.progress &&
                   paimon_table_schema(table, table->internal->state.schema_id, &schema, &ignored)
               ? schema
               : NULL;
}

static bool open_sink(void *self, const struct sink_config *config, const char *database,
                      const char *name, void **opened, struct error *err)
{
    struct paimon_lake *lake = self;
    struct paimon_table *table;

    if (!paimon_table_open(&lake->catalog, database, name, &table, err))
        return false;

    struct paimon_sink *sink = *opened = xcalloc(1, sizeof *sink);

    sink->lake = lake;
    sink->config = config;
    sink->table = table;
    sink->database = xstrdup(database);
    sink->name = xstrdup(name);
    LIST_INIT(&sink->claims);
    paimon_sink_note_table(sink, table->schema ? table->schema : schema_of_refused(table));
    if (sink->foreign == FOREIGN_CONTINUED)
        sink->superseded_progress = xstrdup(table->internal->state.progress);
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

struct paimon_feed *paimon_feed_new(const struct paimon_sink *sink)
{
    struct paimon_feed *feed = xcalloc(1, sizeof *feed);

    feed->last_sequence = PAIMON_LOADED_SEQUENCE;
    key_log_init(&feed->log, sink->lake->options.spill_folder);
    shelf_init(&feed->shelf, sink->lake->options.spill_folder,
               sink->lake->options.cache_bytes / PILE_SHARE);
    paimon_surplus_init(&feed->surplus, sink->lake->options.spill_folder, feed->shelf.pile_bytes);
    return feed;
}

void paimon_feed_free(struct paimon_feed *feed)
{
    if (!feed)
        return;
    if (!feed->commit_unknown)
        discard_uncommitted(feed);
    paimon_entries_free(&feed->loaded);
    paimon_entries_free(&feed->changed);
    paimon_index_entries_free(&feed->indexes);
    paimon_assigner_free(feed->assigner);
    shelf_clear(&feed->shelf);
    paimon_surplus_clear(&feed->surplus);
    key_log_free(&feed->log);
    schema_free(&feed->identity);
    paimon_layout_free(&feed->layout);
    paimon_schema_free(&feed->own_schema);
    free(feed);
}

static void free_sink(void *self)
{
    struct paimon_sink *sink = self;

    paimon_feed_free(sink->feed);
    paimon_visits_free(sink);
    paimon_table_free(sink->table);
    schema_free(&sink->existing_schema);
    schema_free(&sink->removed_schema);
    free(sink->database);
    free(sink->name);
    free(sink->progress);
    free(sink->definition);
    free(sink->superseded_progress);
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
        .foreign = sink->foreign,
        .superseded_progress = sink->superseded_progress,
        .refusal = sink->table->internal->refusal,
        .existing_schema = sink->existing_schema.field_count > 0 ? &sink->existing_schema : NULL,
        .removed_schema = sink->feed ? &sink->removed_schema : NULL,
        .stats = paimon_table_stats(sink->table),
        .is_backlogged = is_backlogged(sink->table)};
}

void paimon_feed_lay_out(struct paimon_sink *sink, const struct paimon_schema *schema)
{
    struct paimon_feed *feed = sink->feed;

    paimon_layout_free(&feed->layout);
    paimon_layout_init(&feed->layout, sink->table, schema);
    schema_free(&feed->identity);
    schema_copy(&feed->identity, &schema->key);
    for (size_t i = 0; i < schema->partition.field_count; i++) {
        schema_add_key(&feed->identity, feed->identity.field_count);
        schema_add_field(&feed->identity, schema->partition.fields[i]);
    }
}

void paimon_sink_note_source(struct paimon_sink *sink, const struct schema *source)
{
    const struct schema *partition = &sink->feed->layout.schema->partition;
    struct schema *removed = &sink->removed_schema;

    schema_free(removed);
    schema_of_key(removed, source);
    for (size_t i = 0; i < partition->field_count; i++) {
        int32_t id = partition->fields[i].id;

        if (schema_find_id(removed, id) == removed->field_count)
            schema_add_field(removed, source->fields[schema_find_id(source, id)]);
    }
}

const struct paimon_live_files *paimon_kept_files(const struct paimon_sink *sink)
{
    static const struct paimon_live_files none;

    return sink->feed->replaces ? &none : &sink->table->live;
}

bool paimon_feed_begin(struct paimon_sink *sink, struct error *err)
{
    struct paimon_feed *feed = sink->feed;

    return (feed->layout.schema->options.bucket != PAIMON_DYNAMIC_BUCKETS ||
            paimon_assigner_new(&feed->layout, paimon_kept_files(sink), &sink->lake->index_budget,
                                sink->lake->options.spill_folder, &feed->assigner, err)) &&
           paimon_sink_survey(sink, err);
}

struct paimon_design paimon_sink_design(const struct paimon_sink *sink, const struct schema *source,
                                        struct size_estimate size)
{
    const struct sink_config *config = sink->config;

    return (struct paimon_design){
        .source = source,
        .partition_terms = column_rules_find(&config->partition_keys, sink->database, sink->name),
        .options = &config->table_properties,
        .size = size};
}

/* A crash can leave readers pinned to the rows before a replacement that was committed. No commit
 * need follow on an idle table, so this is the one case in which starting writes a file. */
static bool release_readers(struct paimon_sink *sink, struct error *err)
{
    return !sink->table->is_pinned || sink->lake->options.read_only ||
           paimon_schemas_settle(sink->table, err);
}

static bool start_sink(void *self, const struct schema *source, struct size_estimate size,
                       struct error *err)
{
    struct paimon_sink *sink = self;
    struct paimon_design design = paimon_sink_design(sink, source, size);
    const struct paimon_schema *schema;

    sink->feed = paimon_feed_new(sink);
    if (paimon_sink_check_ours(sink, err) && release_readers(sink, err) &&
        paimon_metastore_update(sink->table, err) &&
        paimon_design_schema(&design, sink->table, &sink->feed->own_schema, &schema, err)) {
        paimon_feed_lay_out(sink, schema);
        paimon_sink_note_source(sink, source);
        if (paimon_feed_begin(sink, err))
            return true;
    }
    paimon_feed_free(sink->feed);
    sink->feed = NULL;
    return false;
}

const struct sink_functions paimon_sink_functions = {.open = open_sink,
                                                     .facts = give_facts,
                                                     .start = start_sink,
                                                     .apply = paimon_sink_apply,
                                                     .commit = paimon_sink_commit,
                                                     .free = free_sink};
