#include "base/alloc.h"
#include "lake/inspection.h"
#include "lake/paimon/outline.h"
#include "lake/paimon/paths.h"
#include "lake/paimon/sink_internal.h"
#include "lake/paimon/table_internal.h"
#include "lake/paimon/tags.h"
#include "lake/paimon/universal.h"

static void describe_options(const struct paimon_outline *outline, struct inspection *inspection)
{
    const struct paimon_options *options = &outline->options;

    strings_copy(&inspection->partition_terms, &outline->partition_keys);
    inspection->has_key = outline->has_key;
    inspection->target_file_bytes = (uint64_t)options->target_file_bytes;
    inspection->bucket_count = (int32_t)options->bucket;
    inspection->dynamic_bucket_rows = options->dynamic_target_rows;
    inspection->compaction_trigger = (uint32_t)options->compaction_trigger;
    inspection->stop_trigger = (uint32_t)options->stop_trigger;
    inspection->is_write_only = options->write_only;
}

/* Values that we cannot spell still get a name that no other partition has. */
static void name_partition(const struct paimon_outline *outline, struct span partition,
                           struct buf *name)
{
    name->len = 0;
    if (outline->partition.field_count == outline->partition_keys.count &&
        paimon_partition_label(&outline->partition, partition, name))
        return;
    name->len = 0;
    buf_append_text(name, "0x");
    buf_append_hex(name, partition);
}

static void describe_files(const struct paimon_outline *outline,
                           const struct paimon_live_files *live, struct inspection *inspection)
{
    uint64_t large = paimon_large_file_bytes(&outline->options);
    struct paimon_runs runs = {0};
    struct buf name = {0};

    for (size_t i = 0; i < live->bucket_count; i++) {
        const struct paimon_bucket *bucket = live->buckets[i];

        if (bucket->file_count == 0)
            continue;
        name_partition(outline, buf_span(&bucket->partition), &name);

        struct file_group *group =
            inspection_add_group(inspection, buf_text(&name), bucket->number);

        for (size_t j = 0; j < bucket->file_count; j++) {
            const struct paimon_file *file = bucket->files[j];
            uint64_t bytes = (uint64_t)file->bytes;

            file_group_add_data_file(group, (uint64_t)file->row_count, bytes, bytes < large);
            if (outline->has_key && file->level == 0) {
                group->level0_files++;
                group->level0_bytes += bytes;
            }
        }
        if (outline->has_key) {
            paimon_runs_list(&runs, bucket);
            group->sorted_runs = runs.count;
        }
    }
    paimon_runs_free(&runs);
    buf_free(&name);
}

static enum snapshot_purpose purpose_of(enum paimon_commit_kind kind)
{
    if (kind == PAIMON_COMPACT)
        return SNAPSHOT_COMPACTS;
    return kind == PAIMON_OTHER_KIND ? SNAPSHOT_OTHER_UPKEEP : SNAPSHOT_WRITES;
}

static bool describe_history(const struct paimon_table *table, struct inspection *inspection,
                             struct error *err)
{
    struct seen_snapshot seen[INSPECTED_SNAPSHOTS];
    size_t count = 0;

    for (int64_t id = table->snapshot.id; id > 0 && count < INSPECTED_SNAPSHOTS; id--) {
        struct paimon_snapshot snapshot;

        if (!paimon_snapshot_read(paimon_table_root(table), id, &snapshot, err))
            return false;
        if (snapshot.id == PAIMON_NO_SNAPSHOT)
            break;
        seen[count] = (struct seen_snapshot){.time_ms = snapshot.time_ms,
                                             .purpose = purpose_of(snapshot.kind)};
        inspection->is_written_by_flink |=
            seen[count++].purpose == SNAPSHOT_WRITES && snapshot.is_of_checkpoint;
        paimon_snapshot_free(&snapshot);
    }
    inspection_set_history(inspection, seen, count);
    return true;
}

static bool list_tags(struct paimon_root root, struct strings *tags, struct error *err)
{
    struct strings files = {0};
    bool ok = paimon_list_names(root, PAIMON_TAGS, PAIMON_TAG_PREFIX, &files, err);

    for (size_t i = 0; i < files.count; i++)
        strings_add(tags, files.items[i] + strlen(PAIMON_TAG_PREFIX));
    strings_free(&files);
    return ok;
}

bool paimon_inspect(void *self, struct inspection *inspection, struct error *err)
{
    const struct paimon_table *table = ((struct paimon_sink *)self)->table;
    struct paimon_root root = paimon_table_root(table);
    struct paimon_outline outline;
    bool ok = paimon_outline_read(root, &outline, err);

    if (ok && outline.exists) {
        describe_options(&outline, inspection);
        describe_files(&outline, &table->live, inspection);
        ok = describe_history(table, inspection, err) && list_tags(root, &inspection->tags, err);
    }
    paimon_outline_free(&outline);
    return ok;
}
