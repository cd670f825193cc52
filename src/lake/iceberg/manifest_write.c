#include "lake/iceberg/manifest_write.h"

#include <inttypes.h>

#include "base/alloc.h"
#include "base/random.h"
#include "lake/iceberg/manifest_builder.h"
#include "lake/iceberg/manifest_plan.h"

struct snapshot_writer {
    const struct iceberg_table *table;
    const json_t *document;
    const struct iceberg_commit *commit;
    const struct iceberg_snapshot *snapshot;
    struct manifests_outcome *outcome;
    char *uuid; /* In the names of all its files. */
    struct manifest_plan plan;
    struct manifest_builder builder; /* Of the manifest being written. */
    struct container_writer *list;
    size_t listed; /* The records of the old list that were seen. */
};

int64_t manifests_sequence_number(const struct iceberg_commit *commit,
                                  const struct iceberg_file *file,
                                  const struct iceberg_snapshot *snapshot)
{
    return commit->is_rewrite ? MIN(file->sequence_number, snapshot->sequence_number)
                              : snapshot->sequence_number;
}

static bool save(struct snapshot_writer *writer, const char *path, struct span bytes,
                 struct error *err)
{
    struct upload *upload = NULL;
    bool ok = upload_begin(iceberg_catalog_store(writer->table->catalog), path, &upload, err) &&
              upload_write(upload, bytes, err) && upload_finish(upload, err);

    if (ok)
        strings_add(&writer->outcome->written, path);
    upload_free(upload);
    return ok;
}

static void start_manifest(struct snapshot_writer *writer, const struct iceberg_spec *spec,
                           bool holds_deletes)
{
    manifest_builder_free(&writer->builder);
    writer->builder = (struct manifest_builder){.document = writer->document,
                                                .snapshot = writer->snapshot,
                                                .spec = spec,
                                                .holds_deletes = holds_deletes};
}

/* Writes nothing if it has no entry. */
static bool finish_manifest(struct snapshot_writer *writer, struct error *err)
{
    if (!writer->builder.writer)
        return true;

    char *path = xasprintf("%s/metadata/%s-m%zu.avro", writer->table->location, writer->uuid,
                           writer->outcome->written.count);
    struct span bytes =
        manifest_builder_finish(&writer->builder, path, container_writer_add(writer->list));
    bool ok = save(writer, path, bytes, err);

    free(path);
    return ok;
}

static bool write_added(struct snapshot_writer *writer, const struct iceberg_spec *spec,
                        bool holds_deletes, struct error *err)
{
    const struct iceberg_commit *commit = writer->commit;

    start_manifest(writer, spec, holds_deletes);
    for (size_t i = 0; i < commit->file_count; i++) {
        const struct iceberg_file *file = commit->files[i];

        if (file->spec_id == spec->id && (file->content != CONTENT_DATA) == holds_deletes &&
            !manifest_builder_add(&writer->builder, file,
                                  manifests_sequence_number(commit, file, writer->snapshot), err))
            return false;
    }
    return finish_manifest(writer, err);
}

static bool write_all_added(struct snapshot_writer *writer, struct error *err)
{
    const struct iceberg_table *table = writer->table;

    for (size_t i = 0; i < writer->commit->file_count; i++) {
        int32_t spec_id = writer->commit->files[i]->spec_id;

        if (!iceberg_table_spec(table, spec_id))
            return error_set(err, ERROR_TABLE, "the table has no partition spec %d", spec_id);
    }
    for (size_t i = 0; i < table->spec_count; i++) {
        if (!write_added(writer, &table->specs[i], false, err) ||
            !write_added(writer, &table->specs[i], true, err))
            return false;
    }
    return true;
}

static bool copy_entry(const struct iceberg_entry *entry, void *context, struct error *err)
{
    struct snapshot_writer *writer = context;
    bool is_removed =
        writer->commit->removes_all || manifest_plan_removes(&writer->plan, entry->path);
    /* Readers fail on any manifest of a spec whose source column is gone, even one of removals. */
    bool is_listed =
        !writer->commit->removes_all ||
        (writer->builder.spec && iceberg_spec_binds(writer->builder.spec, &writer->table->schema));
    struct iceberg_file file = {0};
    bool ok =
        iceberg_entry_file(writer->table, entry, &file, err) &&
        (!is_listed || manifest_builder_copy(&writer->builder, entry, &file,
                                             is_removed ? ENTRY_DELETED : ENTRY_EXISTING, err));

    if (is_removed)
        file_tally_add(&writer->outcome->removed, &file);
    iceberg_file_free(&file);
    return ok;
}

static bool write_group(struct snapshot_writer *writer, size_t group, struct error *err)
{
    const struct manifest_plan *plan = &writer->plan;
    const struct iceberg_manifest *manifests = plan->manifests.items;

    start_manifest(writer, iceberg_table_spec(writer->table, manifests[group].spec_id),
                   manifests[group].holds_deletes);
    for (size_t i = 0; i < plan->manifests.count; i++) {
        if (plan->groups[i] == group &&
            !iceberg_manifest_visit(writer->table, &manifests[i], copy_entry, writer, err))
            return false;
    }
    return finish_manifest(writer, err);
}

/* A group takes the place of its leader, so that the list stays about in order of age. */
static bool carry_over(struct datum record, void *context, struct error *err)
{
    struct snapshot_writer *writer = context;
    const struct manifest_plan *plan = &writer->plan;
    size_t index = writer->listed++;

    if (index >= plan->manifests.count)
        return error_set(err, ERROR_TABLE, "it changed while it was read");
    if (plan->groups[index] != MANIFEST_UNCHANGED)
        return plan->groups[index] != index || write_group(writer, index, err);
    return plan->manifests.items[index].live_files == 0 ||
           datum_copy(container_writer_add(writer->list), record) ||
           error_set(err, ERROR_TABLE, "a field has the wrong type; the file is damaged");
}

static bool open_list(struct snapshot_writer *writer, struct error *err)
{
    const struct iceberg_snapshot *snapshot = writer->snapshot;
    struct properties header = {0};

    summary_set_number(&header, "snapshot-id", snapshot->id);
    summary_set_number(&header, "sequence-number", snapshot->sequence_number);
    if (snapshot->parent_id != ICEBERG_NO_SNAPSHOT)
        summary_set_number(&header, "parent-snapshot-id", snapshot->parent_id);
    return manifest_container_open(manifest_list_schema(), &header, &writer->list, err);
}

bool manifests_write(const struct iceberg_table *table, const json_t *document,
                     const struct iceberg_commit *commit, struct iceberg_snapshot *snapshot,
                     struct manifests_outcome *outcome, struct error *err)
{
    struct snapshot_writer writer = {
        .table = table,
        .document = document,
        .commit = commit,
        .snapshot = snapshot,
        .outcome = outcome,
        .uuid = random_uuid(),
    };

    snapshot->manifest_list = xasprintf("%s/metadata/snap-%" PRId64 "-1-%s.avro", table->location,
                                        snapshot->id, writer.uuid);

    bool ok = (commit->removes_all ? manifest_plan_make_total(&writer.plan, table, err)
                                   : manifest_plan_make(&writer.plan, table, commit->removed_paths,
                                                        commit->merges_eagerly, err)) &&
              open_list(&writer, err) && write_all_added(&writer, err) &&
              (!table->current || manifest_list_read(table, table->current->manifest_list,
                                                     carry_over, &writer, err)) &&
              save(&writer, snapshot->manifest_list, container_writer_finish(writer.list), err);

    manifest_builder_free(&writer.builder);
    manifest_plan_free(&writer.plan);
    container_writer_free(writer.list);
    free(writer.uuid);
    return ok;
}
