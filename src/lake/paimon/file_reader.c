#include "lake/paimon/file_reader.h"

#include "base/alloc.h"
#include "base/damage.h"
#include "lake/paimon/cast.h"
#include "lake/paimon/types.h"
#include "row/merge.h"

/* Rows are counted, not measured, as they are read. So batches start small and grow by steps. */
#define FIRST_BATCH_ROWS 4
#define BATCH_GROWTH 8
/* The kind of a row that lacks a value is this plus the number of the field. */
#define MARKED_KIND 256

struct paimon_file_reader {
    const struct paimon_layout *layout;
    const struct paimon_file *file;
    struct schema wanted; /* The fields of layout->rows that the file has, as it has them. */
    struct batch staged;  /* Zeroed if the file's values need no change. */
    struct parquet_reader *parquet;
    size_t row_group;
    size_t batch_rows;
    int64_t rows_read;
};

static bool refuse_cast(const struct field *from, const struct field *to, struct error *err)
{
    char *old_type = paimon_type_text(from);
    char *new_type = paimon_type_text(to);

    error_format(err, ERROR_TABLE,
                 "column %s was changed from %s to %s, and cdclake converts old files only to "
                 "wider types; rewrite them once with Flink or Spark",
                 to->name, old_type, new_type);
    free(old_type);
    free(new_type);
    return false;
}

bool paimon_file_check(const struct paimon_layout *layout, const struct paimon_file *file,
                       const struct paimon_schema *schema, struct error *err)
{
    const struct schema *current = &layout->schema->columns;

    if (!paimon_file_is_parquet(file))
        return error_set(err, ERROR_TABLE,
                         "data file %s is not Parquet; rewrite it once with Flink or Spark",
                         file->name);
    for (size_t i = 0; schema != layout->schema && i < current->field_count; i++) {
        size_t old = schema_find_id(&schema->columns, current->fields[i].id);

        if (old < schema->columns.field_count &&
            paimon_cast_between(&schema->columns.fields[old], &current->fields[i]) ==
                PAIMON_CAST_UNKNOWN)
            return refuse_cast(&schema->columns.fields[old], &current->fields[i], err);
    }
    return true;
}

/* Gives whether the file can be read straight into a batch of layout->rows. */
static bool choose_fields(struct schema *wanted, const struct paimon_layout *layout,
                          const struct schema *old)
{
    bool is_alike = true;

    for (size_t i = 0; i < layout->rows.field_count; i++) {
        const struct field *current = &layout->rows.fields[i];
        size_t index = schema_find_id(old, current->id);

        if (i == layout->sequence_field || i == layout->kind_field) {
            schema_add_field(wanted, *current);
        } else if (index < old->field_count) {
            struct field field = old->fields[index];

            field.nullable |= current->nullable;
            is_alike &= field.nullable == current->nullable &&
                        paimon_cast_between(&field, current) == PAIMON_CAST_SAME;
            schema_add_field(wanted, field);
        } else {
            is_alike = false;
        }
    }
    return is_alike;
}

static bool open_parquet(struct paimon_file_reader *reader, const char *path, struct error *err)
{
    struct store *store = reader->layout->store;
    struct error ignored;
    bool exists;

    if (parquet_reader_open_matching(store, path, &reader->wanted,
                                     &(struct parquet_matching){.by_name = true}, &reader->parquet,
                                     err))
        return true;
    reader->parquet = NULL;
    if (store_exists(store, path, &exists, &ignored) && !exists)
        return error_damaged_as(err, ERROR_TRANSIENT,
                                "%s is gone: missing, unless another program has compacted it away",
                                path);
    return false;
}

bool paimon_file_open(const struct paimon_layout *layout, const struct paimon_entry *entry,
                      const struct paimon_schema *schema, struct paimon_file_reader **opened,
                      struct error *err)
{
    char *path;

    *opened = NULL;
    if (!paimon_entry_path(layout, entry, &path, err))
        return false;

    struct paimon_file_reader *reader = xmalloc(sizeof *reader);

    *reader = (struct paimon_file_reader){
        .layout = layout, .file = &entry->file, .batch_rows = FIRST_BATCH_ROWS};
    if (!choose_fields(&reader->wanted, layout, &schema->columns))
        batch_init(&reader->staged, &reader->wanted);
    if (open_parquet(reader, path, err))
        *opened = reader;
    else
        paimon_file_close(reader);
    free(path);
    return *opened != NULL;
}

static bool read_rows(struct paimon_file_reader *reader, struct batch *batch, struct error *err)
{
    size_t group_count = parquet_reader_row_group_count(reader->parquet);

    batch_truncate(batch, 0);
    while (reader->row_group < group_count) {
        if (!parquet_reader_next(reader->parquet, reader->batch_rows, batch, err))
            return false;
        reader->rows_read += (int64_t)batch->count;
        if (batch->count > 0)
            return true;
        if (++reader->row_group < group_count)
            parquet_reader_seek(reader->parquet, reader->row_group);
    }
    return reader->rows_read == reader->file->row_count ||
           error_set(err, ERROR_TABLE,
                     "data file %s holds %lld rows, but its manifest says %lld; restore the file",
                     reader->file->name, (long long)reader->rows_read,
                     (long long)reader->file->row_count);
}

static void fill_with_zeros(struct column *column, size_t count)
{
    if (column->width > 0)
        memset(column->values, 0, count * column->width);
    else
        memset(column->offsets, 0, (count + 1) * sizeof *column->offsets);
}

/* `in` is NULL for a column that the file lacks. A delete needs no values but its key. */
static void carry_nulls(const struct paimon_layout *layout, const struct column *in,
                        struct batch *batch, size_t field, size_t count)
{
    int32_t *kinds = batch->columns[layout->kind_field].values;
    uint8_t *nulls = batch->columns[field].nulls;

    if (nulls && in) {
        memcpy(nulls, in->nulls, count);
    } else if (nulls) {
        memset(nulls, 1, count);
    } else if (!in || in->nulls) {
        for (size_t i = 0; i < count; i++) {
            if ((!in || in->nulls[i]) && !row_kind_deletes(kinds[i]))
                kinds[i] = MARKED_KIND + (int32_t)field;
        }
    }
}

static void convert_rows(const struct paimon_file_reader *reader, struct batch *batch)
{
    const struct schema *current = &reader->layout->rows;
    size_t count = reader->staged.count;
    size_t left = reader->wanted.field_count;

    batch_truncate(batch, 0);
    batch_reserve(batch, count);
    /* Backwards, since the kinds come last and are needed first. */
    for (size_t i = current->field_count; count > 0 && i-- > 0;) {
        const struct column *in = NULL;

        if (left > 0 && reader->wanted.fields[left - 1].id == current->fields[i].id) {
            in = &reader->staged.columns[--left];
            paimon_cast_column(&reader->wanted.fields[left], in, &current->fields[i],
                               &batch->columns[i], count);
        } else {
            fill_with_zeros(&batch->columns[i], count);
        }
        carry_nulls(reader->layout, in, batch, i, count);
    }
    batch->count = count;
}

bool paimon_file_next(struct paimon_file_reader *reader, size_t bytes, struct batch *batch,
                      struct error *err)
{
    bool is_staged = reader->staged.columns != NULL;

    if (!read_rows(reader, is_staged ? &reader->staged : batch, err))
        return false;
    if (is_staged)
        convert_rows(reader, batch);
    if (batch->count > 0)
        reader->batch_rows =
            MIN(bytes / batch_row_bytes(batch) + 1, reader->batch_rows * BATCH_GROWTH);
    return true;
}

void paimon_file_close(struct paimon_file_reader *reader)
{
    if (!reader)
        return;
    parquet_reader_free(reader->parquet);
    batch_free(&reader->staged);
    schema_free(&reader->wanted);
    free(reader);
}

bool paimon_rows_check(const struct paimon_layout *layout, const struct batch *batch,
                       struct error *err)
{
    const int32_t *kinds = batch->columns[layout->kind_field].values;
    uint32_t highest = 0;

    for (size_t i = 0; i < batch->count; i++)
        highest = MAX(highest, (uint32_t)kinds[i]);
    if (highest <= ROW_DELETE)
        return true;
    if (highest >= MARKED_KIND && highest - MARKED_KIND < layout->rows.field_count)
        return error_set(err, ERROR_TABLE,
                         "column %s is NOT NULL, but an older row holds NULL in it; give that row "
                         "a value, or make the column nullable",
                         layout->rows.fields[highest - MARKED_KIND].name);
    return error_set(err, ERROR_TABLE, "a data file holds an unknown row kind; restore the file");
}
