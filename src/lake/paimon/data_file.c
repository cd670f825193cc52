#include "lake/paimon/data_file.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "base/crew.h"
#include "lake/paimon/binary_row.h"
#include "lake/paimon/changed_rows.h"
#include "lake/paimon/paths.h"
#include "row/merge.h"

#define KEY_FIELD_ID_START (INT32_MAX / 2)

static const struct field sequence_field = {
    .id = INT32_MAX - 1, .name = "_SEQUENCE_NUMBER", .type = {.id = TYPE_LONG}};
static const struct field kind_field = {.id = INT32_MAX - 2,
                                        .name = "_VALUE_KIND",
                                        .type = {.id = TYPE_INT},
                                        .detail = {.form = FORM_TINYINT}};

static void add_stored(struct paimon_layout *layout, struct field field, size_t source)
{
    layout->sources[layout->stored.field_count] = source;
    schema_add_field(&layout->stored, field);
}

static void add_stored_key(struct paimon_layout *layout, size_t source)
{
    struct field field = layout->rows.fields[source];

    field.id += KEY_FIELD_ID_START;
    field.name = xasprintf("_KEY_%s", field.name);
    add_stored(layout, field, source);
    free(field.name);
}

void paimon_layout_init(struct paimon_layout *layout, const struct paimon_table *table,
                        const struct paimon_schema *schema)
{
    const struct schema *columns = &schema->columns;
    struct schema *rows = &layout->rows;

    *layout = (struct paimon_layout){.store = table->store,
                                     .location = table->location,
                                     .schema = schema,
                                     .sequence_field = columns->field_count,
                                     .kind_field = columns->field_count + 1};
    for (size_t i = 0; i < columns->field_count; i++)
        schema_add_field(rows, columns->fields[i]);
    schema_add_field(rows, sequence_field);
    schema_add_field(rows, kind_field);
    for (size_t i = 0; i < schema->key.field_count; i++)
        schema_add_key(rows, schema_find_id(rows, schema->key.fields[i].id));

    layout->sources = xcalloc(rows->key_count + rows->field_count, sizeof *layout->sources);
    for (size_t i = 0; !schema->options.thin_mode && i < rows->key_count; i++)
        add_stored_key(layout, rows->key[i]);
    add_stored(layout, sequence_field, layout->sequence_field);
    add_stored(layout, kind_field, layout->kind_field);
    for (size_t i = 0; i < columns->field_count; i++)
        add_stored(layout, columns->fields[i], i);
}

void paimon_layout_free(struct paimon_layout *layout)
{
    schema_free(&layout->rows);
    schema_free(&layout->stored);
    free(layout->sources);
    *layout = (struct paimon_layout){0};
}

void paimon_layout_view(const struct paimon_layout *layout, const struct batch *columns,
                        int64_t *sequences, int32_t *kinds, struct batch *view)
{
    *view = *columns;
    view->schema = &layout->rows;
    view->columns = xcalloc(layout->rows.field_count, sizeof *view->columns);
    for (size_t i = 0; i < layout->sequence_field; i++) {
        const struct field *field = &layout->rows.fields[i];

        view->columns[i] = columns->columns[schema_find_id(columns->schema, field->id)];
        if (!field->nullable)
            view->columns[i].nulls = NULL;
    }
    view->columns[layout->sequence_field].width = sizeof *sequences;
    view->columns[layout->sequence_field].values = sequences;
    view->columns[layout->kind_field].width = sizeof *kinds;
    view->columns[layout->kind_field].values = kinds;
}

bool paimon_entry_path(const struct paimon_layout *layout, const struct paimon_entry *entry,
                       char **path, struct error *err)
{
    char *folder;

    if (!paimon_bucket_folder(layout->location, layout->schema, buf_span(&entry->partition),
                              entry->bucket, &folder, err))
        return false;
    *path = xasprintf("%s/%s", folder, entry->file.name);
    free(folder);
    return true;
}

void paimon_entry_discard(const struct paimon_layout *layout, const struct paimon_entry *entry)
{
    struct error ignored;
    char *path;

    if (paimon_entry_path(layout, entry, &path, &ignored)) {
        store_discard(layout->store, path);
        free(path);
    }
}

void paimon_entries_discard(const struct paimon_layout *layout, struct paimon_entries *entries)
{
    for (size_t i = 0; i < entries->count; i++)
        paimon_entry_discard(layout, &entries->items[i]);
    paimon_entries_free(entries);
}

void paimon_entries_move(struct paimon_entries *to, struct paimon_entries *from)
{
    for (size_t i = 0; i < from->count; i++)
        *ARRAY_PUSH(to->items, to->count) = from->items[i];
    free(from->items);
    *from = (struct paimon_entries){0};
}

void paimon_writer_init(struct paimon_writer *writer, const struct paimon_layout *layout,
                        struct paimon_destination to)
{
    *writer = (struct paimon_writer){.layout = layout, .to = to};
}

static bool open_file(struct paimon_writer *writer, struct error *err)
{
    const struct paimon_layout *layout = writer->layout;
    const struct paimon_options *options = &layout->schema->options;
    struct parquet_options parquet = {.codec = options->file_codec,
                                      .level = (int)options->file_codec_level,
                                      .no_delta_strings = true,
                                      .layout = PARQUET_PAIMON,
                                      .sources = layout->sources};
    char *folder;

    if (!paimon_bucket_folder(layout->location, layout->schema, writer->to.partition,
                              writer->to.bucket, &folder, err))
        return false;
    writer->file = (struct paimon_file){.name = paimon_new_data_file_name(options),
                                        .min_sequence = INT64_MAX,
                                        .max_sequence = INT64_MIN,
                                        .schema_id = layout->schema->id,
                                        .level = writer->to.level,
                                        .source = writer->to.source};

    char *path = xasprintf("%s/%s", folder, writer->file.name);
    bool ok =
        parquet_writer_open(layout->store, path, &layout->stored, &parquet, &writer->parquet, err);

    if (!ok)
        writer->parquet = NULL;
    free(path);
    free(folder);
    return ok;
}

static void describe_columns(struct paimon_file *file, const struct paimon_layout *layout,
                             const struct parquet_summary *summary)
{
    const struct paimon_schema *schema = layout->schema;
    const struct parquet_column_summary *values =
        summary->columns + layout->stored.field_count - schema->columns.field_count;
    struct parquet_column_summary *keys = xcalloc(layout->rows.key_count, sizeof *keys);

    for (size_t i = 0; i < layout->rows.key_count; i++)
        keys[i] = values[layout->rows.key[i]];
    paimon_stats_of_columns(&file->key_stats, &schema->key, keys, PAIMON_KEY_STATS_MODE);
    paimon_stats_of_columns(&file->value_stats, &schema->columns, values,
                            schema->options.stats_mode);
    free(keys);
}

static void drop_file(struct paimon_writer *writer)
{
    parquet_writer_free(writer->parquet);
    paimon_file_free(&writer->file);
    writer->parquet = NULL;
    writer->file = (struct paimon_file){0};
}

static bool end_file(struct paimon_writer *writer, struct error *err)
{
    if (!parquet_writer_finish(writer->parquet, err))
        return false;
    writer->file.bytes = (int64_t)paimon_writer_bytes(writer);
    writer->file.created_ms = clock_wall_ms();
    describe_columns(&writer->file, writer->layout, parquet_writer_summary(writer->parquet));
    paimon_entries_add(&writer->finished, writer->to.partition, writer->to.bucket,
                       writer->to.total_buckets, &writer->file);
    drop_file(writer);
    return true;
}

static void count_rows(struct paimon_file *file, const struct paimon_layout *layout,
                       const struct batch *batch, size_t first, size_t count)
{
    const int64_t *sequences = batch->columns[layout->sequence_field].values;
    const int32_t *kinds = batch->columns[layout->kind_field].values;
    int64_t lowest = file->min_sequence;
    int64_t highest = file->max_sequence;
    int64_t deletes = 0;

    for (size_t i = first; i < first + count; i++) {
        lowest = MIN(lowest, sequences[i]);
        highest = MAX(highest, sequences[i]);
        deletes += row_kind_deletes(kinds[i]);
    }
    if (file->row_count == 0)
        paimon_row_encode(&layout->schema->key, batch, first, &file->min_key);
    file->max_key.len = 0;
    paimon_row_encode(&layout->schema->key, batch, first + count - 1, &file->max_key);
    file->min_sequence = lowest;
    file->max_sequence = highest;
    file->delete_row_count += deletes;
    file->row_count += (int64_t)count;
}

static bool add_group(struct paimon_writer *writer, const struct batch *batch, size_t first,
                      size_t count, struct error *err)
{
    if (writer->parquet && paimon_writer_bytes(writer) >= writer->to.target_bytes &&
        !end_file(writer, err))
        return false;
    if (!writer->parquet && !open_file(writer, err))
        return false;
    count_rows(&writer->file, writer->layout, batch, first, count);
    return parquet_writer_add(writer->parquet, batch, first, count, err);
}

static size_t most_group_rows(const struct paimon_writer *writer, size_t row_bytes)
{
    uint64_t most_bytes =
        MIN((uint64_t)writer->layout->schema->options.row_group_bytes, writer->to.target_bytes);

    return most_bytes / row_bytes + 1;
}

bool paimon_writer_add(struct paimon_writer *writer, const struct batch *batch, size_t first,
                       size_t count, struct error *err)
{
    size_t most_rows = most_group_rows(writer, batch_row_bytes(batch));

    for (size_t done = 0; done < count; done += most_rows) {
        if (!add_group(writer, batch, first + done, MIN(most_rows, count - done), err))
            return false;
    }
    return true;
}

struct adding {
    struct paimon_writer *writer;
    const struct paimon_rows *rows;
    struct paimon_group hands[CREW_MAX_HANDS];
};

static const struct batch *make_group(void *context, size_t first, size_t count, size_t hand)
{
    struct adding *adding = context;

    return paimon_group_fill(&adding->hands[hand], adding->writer->layout, adding->rows,
                             (struct row_range){first, count});
}

static bool admit_group(void *context, const struct batch *group)
{
    struct paimon_writer *writer = ((struct adding *)context)->writer;

    count_rows(&writer->file, writer->layout, group, 0, group->count);
    return true;
}

bool paimon_writer_add_rows(struct paimon_writer *writer, const struct paimon_rows *rows,
                            struct error *err)
{
    const struct batch *like = &rows->changes->added;
    struct adding adding = {.writer = writer, .rows = rows};
    size_t group_rows = MIN(batch_rows_per_part(like, rows->count, PAIMON_ROW_GROUP_BYTES),
                            most_group_rows(writer, batch_row_bytes(like)));
    bool ok =
        (writer->parquet || open_file(writer, err)) &&
        parquet_writer_add_rows(
            writer->parquet,
            (struct parquet_rows){rows->count, group_rows, make_group, admit_group, &adding}, err);

    for (size_t i = 0; i < COUNT_OF(adding.hands); i++)
        paimon_group_free(&adding.hands[i]);
    return ok;
}

uint64_t paimon_writer_bytes(const struct paimon_writer *writer)
{
    return writer->parquet ? parquet_writer_summary(writer->parquet)->bytes : 0;
}

bool paimon_writer_finish(struct paimon_writer *writer, struct paimon_entries *entries,
                          struct error *err)
{
    if (writer->parquet && !end_file(writer, err))
        return false;
    paimon_entries_move(entries, &writer->finished);
    return true;
}

void paimon_writer_free(struct paimon_writer *writer)
{
    drop_file(writer);
    paimon_entries_discard(writer->layout, &writer->finished);
}
