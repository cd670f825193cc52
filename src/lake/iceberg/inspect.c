/* Sums up the current snapshot's manifests by partition, holding one manifest at a time. */
#include "base/alloc.h"
#include "lake/iceberg/manifest_read.h"
#include "lake/iceberg/metadata.h"
#include "lake/iceberg/outline.h"
#include "lake/iceberg/partition.h"
#include "lake/iceberg/partition_key.h"
#include "lake/iceberg/sink_internal.h"
#include "lake/iceberg/stored_state.h"
#include "lake/inspection.h"

struct tally {
    const struct iceberg_table *table;
    struct inspection *inspection;
    json_t *indexes; /* From a partition's text to its group. */
    struct buf text;
};

static struct file_group *find_group(struct tally *tally, const struct iceberg_file *file)
{
    struct inspection *inspection = tally->inspection;

    tally->text.len = 0;
    partition_describe(&tally->text, iceberg_table_spec(tally->table, file->spec_id),
                       buf_span(&file->partition));

    const char *text = buf_text(&tally->text);
    const json_t *index = json_object_get(tally->indexes, text);

    if (index)
        return &inspection->groups[json_integer_value(index)];
    json_object_set_new_nocheck(tally->indexes, text,
                                json_integer((json_int_t)inspection->group_count));
    return inspection_add_group(inspection, text, -1);
}

static void add_file(struct tally *tally, const struct iceberg_file *file)
{
    struct file_group *group = find_group(tally, file);

    if (file->content == CONTENT_DATA) {
        file_group_add_data_file(group, file->record_count, file->bytes,
                                 file->bytes < tally->inspection->target_file_bytes / 2);
        return;
    }
    group->position_delete_files += file->content == CONTENT_POSITION_DELETES;
    group->equality_delete_files += file->content == CONTENT_EQUALITY_DELETES;
    group->delete_rows += file->record_count;
    group->delete_bytes += file->bytes;
}

static bool add_entry(const struct iceberg_entry *entry, void *context, struct error *err)
{
    struct tally *tally = context;
    struct iceberg_file file = {0};
    bool ok = iceberg_entry_file(tally->table, entry, &file, err);

    if (ok)
        add_file(tally, &file);
    iceberg_file_free(&file);
    return ok;
}

static bool add_files(const struct iceberg_table *table, struct inspection *inspection,
                      struct error *err)
{
    struct tally tally = {.table = table, .inspection = inspection, .indexes = json_object()};
    bool ok = iceberg_table_visit(table, add_entry, &tally, err);

    /* One file has nothing to be merged with. */
    for (size_t i = 0; i < inspection->group_count; i++) {
        if (inspection->groups[i].small_files == 1)
            inspection->groups[i].small_files = 0;
    }
    json_decref(tally.indexes);
    buf_free(&tally.text);
    return ok;
}

static bool member_is(const json_t *object, const char *key, const char *value)
{
    const char *text = json_string_value(json_object_get(object, key));

    return text && strcmp(text, value) == 0;
}

static bool removes_files(const json_t *summary)
{
    static const char *const keys[] = {"deleted-data-files", "removed-delete-files"};
    bool removes = false;

    for (size_t i = 0; i < COUNT_OF(keys); i++)
        removes |= json_object_get(summary, keys[i]) && !member_is(summary, keys[i], "0");
    return removes;
}

/* Our conversion of equality deletes is labelled as a write, but leaves the state as it was. */
static enum snapshot_purpose purpose_of(const json_t *summary, const json_t *parent_summary)
{
    if (member_is(summary, "operation", "replace"))
        return removes_files(summary) ? SNAPSHOT_COMPACTS : SNAPSHOT_OTHER_UPKEEP;
    return removes_files(summary) && stored_state_is_carried(summary, parent_summary)
               ? SNAPSHOT_COMPACTS
               : SNAPSHOT_WRITES;
}

static void add_history(const json_t *outline, struct inspection *inspection)
{
    const json_t *snapshots = json_object_get(outline, "snapshots");
    struct seen_snapshot seen[INSPECTED_SNAPSHOTS];
    size_t count = MIN(json_array_size(snapshots), COUNT_OF(seen));

    for (size_t i = 0; i < count; i++) {
        const json_t *snapshot = json_array_get(snapshots, i);
        const json_t *summary = json_object_get(snapshot, "summary");

        seen[i].time_ms = json_integer_value(json_object_get(snapshot, "timestamp-ms"));
        seen[i].purpose =
            purpose_of(summary, json_object_get(json_array_get(snapshots, i + 1), "summary"));
        /* Flink commits at every tenth checkpoint, whether or not it has rows. */
        seen[i].is_empty = json_object_get(summary, "flink.job-id") &&
                           member_is(summary, "operation", "append") &&
                           !json_object_get(summary, "added-data-files");
        inspection->is_written_by_flink |=
            json_object_get(summary, "flink.job-id") || member_is(summary, "engine-name", "flink");
    }
    inspection_set_history(inspection, seen, count);
}

static void add_tags(const json_t *outline, struct inspection *inspection)
{
    const char *name;
    json_t *ref;

    json_object_foreach (json_object_get(outline, "refs"), name, ref) {
        if (member_is(ref, "type", "tag"))
            strings_add(&inspection->tags, name);
    }
}

static bool inspect_version(const struct iceberg_lake *lake, const struct iceberg_table *table,
                            const json_t *outline, struct inspection *inspection, struct error *err)
{
    struct write_settings settings =
        write_settings_choose(&lake->options.config->table_properties, &table->properties);

    *inspection = (struct inspection){.target_file_bytes = settings.target_file_bytes,
                                      .has_key = table->schema.key_count > 0};
    if (!table->exists)
        return true;
    partition_key_list(&inspection->partition_terms,
                       iceberg_table_spec(table, table->default_spec_id), &table->schema);
    add_history(outline, inspection);
    add_tags(outline, inspection);
    return add_files(table, inspection, err);
}

static bool inspect_newest(const struct iceberg_sink *sink, struct inspection *inspection,
                           struct error *err)
{
    struct iceberg_table *table;
    json_t *document;

    if (!table_load_outline(sink->table, &table, &document, err))
        return false;
    if (document)
        outline_trim(document, INSPECTED_SNAPSHOTS + 1);

    bool ok = inspect_version(sink->lake, table, document, inspection, err);

    json_decref(document);
    iceberg_table_free(table);
    return ok;
}

bool iceberg_inspect(void *self, struct inspection *inspection, struct error *err)
{
    struct iceberg_sink *sink = self;

    if (sink->outline) {
        if (inspect_version(sink->lake, sink->table, sink->outline, inspection, err))
            return true;
        if (!iceberg_table_is_overtaken(sink->table))
            return false;
        inspection_free(inspection);
    }
    return inspect_newest(sink, inspection, err);
}
