#include "lake/iceberg/file_writer.h"

#include "base/alloc.h"
#include "base/crew.h"
#include "base/random.h"
#include "lake/iceberg/partition.h"

static const struct {
    const char *prefix;
    enum iceberg_content content;
    bool is_in_any_partition; /* Its values may be any that another engine wrote. */
} kinds[] = {
    [FILE_LOADED_ROWS] = {.prefix = "load-", .content = CONTENT_DATA},
    [FILE_CHANGED_ROWS] = {.prefix = "changes-", .content = CONTENT_DATA},
    [FILE_CARRIED_ROWS] = {.prefix = "carried-", .content = CONTENT_DATA},
    [FILE_REWRITTEN_LOADS] = {.prefix = "load-compacted-",
                              .content = CONTENT_DATA,
                              .is_in_any_partition = true},
    [FILE_REWRITTEN_ROWS] = {.prefix = "compacted-",
                             .content = CONTENT_DATA,
                             .is_in_any_partition = true},
    [FILE_POSITION_DELETES] = {.prefix = "position-deletes-",
                               .content = CONTENT_POSITION_DELETES,
                               .is_in_any_partition = true},
    [FILE_EQUALITY_DELETES] = {.prefix = "equality-deletes-", .content = CONTENT_EQUALITY_DELETES},
};

static struct field position_delete_fields[] = {
    {.id = ICEBERG_FILE_PATH_FIELD_ID, .name = "file_path", .type = {.id = TYPE_STRING}},
    {.id = ICEBERG_POS_FIELD_ID, .name = "pos", .type = {.id = TYPE_LONG}},
};

const struct schema position_delete_schema = {.fields = position_delete_fields,
                                              .field_count = COUNT_OF(position_delete_fields)};

static const struct schema *file_schema(const struct file_writer *writer)
{
    if (writer->kind == FILE_POSITION_DELETES)
        return &position_delete_schema;
    return writer->kind == FILE_EQUALITY_DELETES ? &writer->layout->key_schema
                                                 : writer->layout->schema;
}

static char *new_path(const struct file_writer *writer)
{
    struct buf path = {0};
    char *uuid = random_uuid();

    buf_printf(&path, "%s/", writer->layout->data_folder);
    if (!kinds[writer->kind].is_in_any_partition)
        partition_append_folder(&path, &writer->layout->spec, buf_span(&writer->partition));
    buf_printf(&path, "%s%s.parquet", kinds[writer->kind].prefix, uuid);
    free(uuid);
    return buf_take_text(&path);
}

bool file_came_from_load(const struct iceberg_file *file)
{
    const char *prefix = kinds[FILE_LOADED_ROWS].prefix;
    const char *slash = strrchr(file->path, '/');

    return slash && strncmp(slash + 1, prefix, strlen(prefix)) == 0;
}

bool file_writer_open(struct file_writer *writer, const struct layout *layout, enum file_kind kind,
                      int32_t spec_id, struct span partition, struct error *err)
{
    struct parquet_options options = layout->settings.parquet;

    *writer = (struct file_writer){.layout = layout, .kind = kind, .spec_id = spec_id};
    buf_append(&writer->partition, partition.data, partition.len);
    writer->path = new_path(writer);
    if (kind == FILE_POSITION_DELETES) {
        /* Readers tie position deletes to their data files by the bounds of `file_path`. */
        options.whole_bounds = true;
        /* pyiceberg reads that column as a dictionary, which Arrow cannot make from deltas. */
        options.no_delta_strings = true;
    }
    if (parquet_writer_open(layout->store, writer->path, file_schema(writer), &options,
                            &writer->parquet, err))
        return true;
    writer->parquet = NULL;
    file_writer_free(writer);
    return false;
}

bool file_writer_is_full(const struct file_writer *writer)
{
    return parquet_writer_summary(writer->parquet)->bytes >=
           writer->layout->settings.target_file_bytes;
}

struct listed_rows {
    const struct file_writer *writer;
    const struct batch *batch;
    const uint32_t *rows;
    bool may_stop;
    size_t admitted;
    struct batch hands[CREW_MAX_HANDS];
};

static const struct batch *gather_group(void *context, size_t first, size_t count, size_t hand)
{
    struct listed_rows *listed = context;
    struct batch *group = &listed->hands[hand];

    if (!group->schema)
        batch_init(group, file_schema(listed->writer));
    batch_truncate(group, 0);
    batch_gather(group, listed->batch, listed->rows + first, count);
    return group;
}

static bool admit_group(void *context, const struct batch *group)
{
    struct listed_rows *listed = context;

    if (listed->may_stop && listed->admitted > 0 && file_writer_is_full(listed->writer))
        return false;
    listed->admitted += group->count;
    return true;
}

bool file_writer_add_rows(struct file_writer *writer, const struct batch *batch,
                          const uint32_t *rows, size_t count, size_t *written, struct error *err)
{
    struct listed_rows listed = {
        .writer = writer, .batch = batch, .rows = rows, .may_stop = written != NULL};
    size_t group_rows = batch_rows_per_part(batch, count, ICEBERG_ROW_GROUP_BYTES);
    bool ok = parquet_writer_add_rows(
        writer->parquet,
        (struct parquet_rows){count, group_rows, gather_group, admit_group, &listed}, err);

    if (written)
        *written = listed.admitted;
    for (size_t i = 0; i < COUNT_OF(listed.hands); i++)
        batch_free(&listed.hands[i]);
    return ok;
}

static void keep_bounds(struct iceberg_file *file, const struct column_bounds *bounds)
{
    file->bounds = xcalloc(1, sizeof *file->bounds);
    file->bound_count = 1;
    file->bounds->has_lower = bounds->has_lower;
    file->bounds->has_upper = bounds->has_upper;
    buf_append(&file->bounds->lower, bounds->lower.data, bounds->lower.len);
    buf_append(&file->bounds->upper, bounds->upper.data, bounds->upper.len);
}

bool file_writer_finish(struct file_writer *writer, struct iceberg_files *files, struct error *err)
{
    bool ok = parquet_writer_finish(writer->parquet, err);

    if (ok) {
        const struct parquet_summary *summary = parquet_writer_summary(writer->parquet);
        const struct schema *schema = file_schema(writer);
        struct iceberg_file *file = ARRAY_PUSH(files->items, files->count);

        iceberg_file_describe(file, kinds[writer->kind].content, writer->path, writer->spec_id,
                              buf_span(&writer->partition), schema, summary);
        if (schema->key_count > 0)
            keep_bounds(file, &summary->columns[schema->key[0]].bounds);
    }
    file_writer_free(writer);
    return ok;
}

void file_writer_free(struct file_writer *writer)
{
    parquet_writer_free(writer->parquet);
    buf_free(&writer->partition);
    free(writer->path);
    *writer = (struct file_writer){0};
}
