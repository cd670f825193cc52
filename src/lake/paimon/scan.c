/* Reads one stretch of overlapping files after another. A file that stands alone and deletes
 * nothing is read as it is, and then not even its key is decoded unless that is asked for.
 *
 * A scan holds copies of all that it needs, so that it depends on no sink.
 */
#include "base/alloc.h"
#include "lake/paimon/feed.h"
#include "lake/paimon/file_reader.h"
#include "lake/paimon/inputs.h"

/* Small enough to stay in the processor's cache until the caller has used them. */
#define BATCH_BYTES (256 * KIB)
#define BATCHES_IN_MEMORY 8

/* One way to read files. The scan's fields come first in its rows. */
struct view {
    struct paimon_schema schema; /* Owns its columns, and borrows the rest from the scan's. */
    struct paimon_layout layout;
    struct batch rows;
};

struct paimon_scan {
    char *location;
    struct paimon_schema **schemas; /* The current one, then those of older files. */
    size_t schema_count;
    struct view plain;
    struct view keyed;
    struct task_control control;
    struct paimon_merging merging;

    struct paimon_inputs inputs;
    size_t next_input;
    struct paimon_file_reader *file; /* At most one of the two is open. */
    struct paimon_merge *merge;
};

static bool copy_schema(struct paimon_scan *scan, const struct paimon_schema *schema,
                        const struct paimon_schema **copy, struct error *err)
{
    struct paimon_schema *made = xmalloc(sizeof *made);
    char *text = paimon_schema_text(schema);
    bool ok = paimon_schema_parse(made, span_of_text(text), scan->schema_count == 0, err);

    scan->schemas = array_grow(scan->schemas, scan->schema_count, sizeof(void *));
    *copy = scan->schemas[scan->schema_count++] = made;
    free(text);
    return ok;
}

static bool find_schema(struct paimon_scan *scan, struct paimon_table *table, int64_t id,
                        const struct paimon_schema **schema, struct error *err)
{
    /* The first may be a version that is not committed, whose number means nothing yet. */
    for (size_t i = 1; i < scan->schema_count; i++) {
        *schema = scan->schemas[i];
        if ((*schema)->id == id)
            return true;
    }
    return paimon_table_schema(table, id, schema, err) && copy_schema(scan, *schema, schema, err);
}

static bool check_fields(const struct paimon_scan *scan, const struct schema *fields,
                         struct error *err)
{
    const struct schema *columns = &scan->schemas[0]->columns;

    for (size_t i = 0; i < fields->field_count; i++) {
        size_t index = schema_find_id(columns, fields->fields[i].id);

        if (index == columns->field_count ||
            !type_equal(columns->fields[index].type, fields->fields[i].type))
            return error_set(err, ERROR_TRANSIENT,
                             "column `%s` of lake table %s has been changed meanwhile; try again",
                             fields->fields[i].name, scan->location);
    }
    return true;
}

static void init_view(struct view *view, const struct paimon_scan *scan,
                      const struct paimon_table *table, const struct schema *fields, bool has_key)
{
    const struct paimon_schema *whole = scan->schemas[0];
    struct schema *columns = &view->schema.columns;

    view->schema = *whole;
    *columns = (struct schema){0};
    if (!has_key)
        view->schema.key = (struct schema){0};
    for (size_t i = 0; i < fields->field_count; i++) {
        struct field field =
            whole->columns.fields[schema_find_id(&whole->columns, fields->fields[i].id)];

        field.nullable = fields->fields[i].nullable;
        schema_add_field(columns, field);
    }
    for (size_t i = 0; i < view->schema.key.field_count; i++) {
        if (schema_find_id(columns, whole->key.fields[i].id) == columns->field_count)
            schema_add_field(columns, whole->key.fields[i]);
    }
    paimon_layout_init(&view->layout, table, &view->schema);
    view->layout.location = scan->location;
    batch_init(&view->rows, &view->layout.rows);
}

static void free_view(struct view *view)
{
    batch_free(&view->rows);
    paimon_layout_free(&view->layout);
    schema_free(&view->schema.columns);
}

static bool add_committed(struct paimon_scan *scan, struct paimon_table *table,
                          const struct paimon_live_files *live, struct error *err)
{
    struct paimon_inputs *inputs = &scan->inputs;

    for (size_t i = 0; i < live->bucket_count; i++) {
        const struct paimon_bucket *bucket = live->buckets[i];

        for (size_t j = 0; j < bucket->file_count; j++) {
            const struct paimon_file *file = bucket->files[j];
            const struct paimon_schema *schema;

            if (!find_schema(scan, table, file->schema_id, &schema, err) ||
                !paimon_file_check(&scan->keyed.layout, file, schema, err) ||
                !paimon_inputs_add(inputs, table, bucket, file, err))
                return false;
            inputs->items[inputs->count - 1].schema = schema;
        }
    }
    return true;
}

static bool add_uncommitted(struct paimon_scan *scan, const struct paimon_entries *entries,
                            struct error *err)
{
    for (size_t i = 0; i < entries->count; i++) {
        if (!paimon_inputs_add_entry(&scan->inputs, &entries->items[i], scan->schemas[0], err))
            return false;
    }
    return true;
}

/* Others may have compacted since our last commit, and even expired the files. */
static bool catch_up(struct paimon_sink *sink, struct error *err)
{
    return (sink->lake->options.read_only || paimon_table_refresh(sink->table, err)) &&
           paimon_sink_prepare(sink, err);
}

static bool list_files(struct paimon_scan *scan, struct paimon_sink *sink,
                       const struct schema *fields, struct error *err)
{
    const struct paimon_feed *feed = sink->feed;
    struct paimon_table *table = sink->table;
    const struct paimon_schema *schema = feed ? feed->layout.schema : table->schema;

    if (!schema)
        return paimon_table_check_usable(table, err);
    if ((feed && (!catch_up(sink, err) || !paimon_sink_write_waiting(sink, err))) ||
        !copy_schema(scan, schema, &schema, err) || !check_fields(scan, fields, err))
        return false;
    init_view(&scan->plain, scan, table, fields, false);
    init_view(&scan->keyed, scan, table, fields, true);
    if (!feed)
        return add_committed(scan, table, &table->live, err);
    return add_committed(scan, table, paimon_kept_files(sink), err) &&
           add_uncommitted(scan, &feed->loaded, err) && add_uncommitted(scan, &feed->changed, err);
}

static void close_stretch(struct paimon_scan *scan)
{
    paimon_file_close(scan->file);
    paimon_merge_free(scan->merge);
    scan->file = NULL;
    scan->merge = NULL;
}

static void free_scan(void *self)
{
    struct paimon_scan *scan = self;

    close_stretch(scan);
    paimon_inputs_free(&scan->inputs);
    free_view(&scan->plain);
    free_view(&scan->keyed);
    for (size_t i = 0; i < scan->schema_count; i++) {
        paimon_schema_free(scan->schemas[i]);
        free(scan->schemas[i]);
    }
    free(scan->schemas);
    free(scan->location);
    free(scan);
}

static bool open_scan(void *self, const struct schema *fields, size_t memory_bytes, void **opened,
                      struct error *err)
{
    struct paimon_sink *sink = self;
    struct paimon_scan *scan = xcalloc(1, sizeof *scan);
    size_t batch_bytes = MIN(BATCH_BYTES, memory_bytes / BATCHES_IN_MEMORY);

    scan->location = xstrdup(sink->table->location);
    scan->merging = (struct paimon_merging){.layout = &scan->keyed.layout,
                                            .spill_folder = sink->lake->options.spill_folder,
                                            .memory_bytes = memory_bytes - 3 * batch_bytes,
                                            .batch_bytes = batch_bytes,
                                            .drop_deletes = true,
                                            .control = &scan->control};
    if (!list_files(scan, sink, fields, err)) {
        free_scan(scan);
        return false;
    }
    paimon_inputs_sort(&scan->inputs);
    *opened = scan;
    return true;
}

static bool open_stretch(struct paimon_scan *scan, struct error *err)
{
    const struct paimon_input *first = &scan->inputs.items[scan->next_input];
    size_t count = paimon_count_overlapping(first, scan->inputs.count - scan->next_input);

    scan->next_input += count;
    if (count == 1 && first->entry.file.delete_row_count == 0)
        return paimon_file_open(&scan->plain.layout, &first->entry, first->schema, &scan->file,
                                err);
    return paimon_merge_open(first, count, &scan->merging, &scan->merge, err);
}

/* Trades the columns of an empty batch for the first ones of `rows`. */
static void hand_over(struct batch *rows, struct batch *batch)
{
    batch_reserve(batch, rows->capacity);
    for (size_t i = 0; i < batch->schema->field_count; i++) {
        struct column spare = batch->columns[i];

        batch->columns[i] = rows->columns[i];
        rows->columns[i] = spare;
    }
    batch->capacity = rows->capacity;
    batch->count = rows->count;
    rows->count = 0;
}

static bool read_stretch(struct paimon_scan *scan, struct batch *batch, struct error *err)
{
    struct view *view = scan->file ? &scan->plain : &scan->keyed;
    bool ok = scan->file
                  ? paimon_file_next(scan->file, scan->merging.batch_bytes, &view->rows, err) &&
                        paimon_rows_check(&view->layout, &view->rows, err)
                  : paimon_merge_next(scan->merge, &view->rows, err);

    if (ok && view->rows.count > 0)
        hand_over(&view->rows, batch);
    else if (ok)
        close_stretch(scan);
    return ok;
}

static bool next_rows(void *self, struct batch *batch, struct error *err)
{
    struct paimon_scan *scan = self;
    bool ok = true;

    batch_truncate(batch, 0);
    while (ok && batch->count == 0) {
        if (scan->file || scan->merge)
            ok = read_stretch(scan, batch, err);
        else if (scan->next_input < scan->inputs.count)
            ok = open_stretch(scan, err);
        else
            break;
    }
    return ok;
}

const struct scan_functions paimon_scan_functions = {
    .open = open_scan, .next = next_rows, .free = free_scan};
