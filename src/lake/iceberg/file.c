#include "lake/iceberg/file.h"

#include "base/alloc.h"
#include "lake/iceberg/metrics.h"

char *iceberg_file_sole_target(const struct column_bounds *paths)
{
    if (!paths->has_lower || !paths->has_upper || paths->lower.len == 0 ||
        !span_equal(buf_span(&paths->lower), buf_span(&paths->upper)))
        return NULL;
    return xstrndup((const char *)paths->lower.data, paths->lower.len);
}

void iceberg_file_describe(struct iceberg_file *file, enum iceberg_content content,
                           const char *path, int32_t spec_id, struct span partition,
                           const struct schema *schema, const struct parquet_summary *summary)
{
    size_t path_field = schema_find_id(schema, ICEBERG_FILE_PATH_FIELD_ID);

    *file = (struct iceberg_file){
        .content = content,
        .path = xstrdup(path),
        .spec_id = spec_id,
        .record_count = summary->row_count,
        .bytes = summary->bytes,
    };
    buf_append(&file->partition, partition.data, partition.len);
    metrics_pack(schema, summary, &file->metrics);
    for (size_t i = 0; content == CONTENT_EQUALITY_DELETES && i < schema->key_count; i++)
        *ARRAY_PUSH(file->equality_ids, file->equality_id_count) =
            schema->fields[schema->key[i]].id;
    if (content == CONTENT_POSITION_DELETES && path_field < schema->field_count)
        file->referenced_path = iceberg_file_sole_target(&summary->columns[path_field].bounds);
}

void iceberg_file_free(struct iceberg_file *file)
{
    for (size_t i = 0; i < file->bound_count; i++)
        column_bounds_free(&file->bounds[i]);
    free(file->bounds);
    free(file->path);
    free(file->equality_ids);
    free(file->referenced_path);
    buf_free(&file->partition);
    buf_free(&file->metrics);
    *file = (struct iceberg_file){0};
}

void iceberg_files_free(struct iceberg_files *files)
{
    for (size_t i = 0; i < files->count; i++)
        iceberg_file_free(&files->items[i]);
    free(files->items);
    *files = (struct iceberg_files){0};
}

void iceberg_totals_add(struct iceberg_totals *totals, const struct iceberg_file *file)
{
    totals->bytes += file->bytes;
    if (file->content == CONTENT_DATA) {
        totals->data_files++;
        totals->records += file->record_count;
        return;
    }
    totals->delete_files++;
    if (file->content == CONTENT_POSITION_DELETES)
        totals->position_deletes += file->record_count;
    else
        totals->equality_deletes += file->record_count;
}

struct iceberg_file iceberg_file_copy(const struct iceberg_file *from)
{
    struct iceberg_file copy = {.content = from->content,
                                .path = xstrdup(from->path),
                                .spec_id = from->spec_id,
                                .record_count = from->record_count,
                                .bytes = from->bytes,
                                .sequence_number = from->sequence_number};

    buf_append(&copy.partition, from->partition.data, from->partition.len);
    for (size_t i = 0; i < from->equality_id_count; i++)
        *ARRAY_PUSH(copy.equality_ids, copy.equality_id_count) = from->equality_ids[i];
    if (from->referenced_path)
        copy.referenced_path = xstrdup(from->referenced_path);
    return copy;
}
