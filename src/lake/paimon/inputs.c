#include "lake/paimon/inputs.h"

#include "base/alloc.h"
#include "lake/external_merge.h"
#include "lake/paimon/binary_row.h"
#include "lake/paimon/file_reader.h"
#include "lake/task.h"
#include "row/keys.h"

/* Where Parquet writers, ours and Java's, end a page at the latest. */
#define PAGE_ROWS 20000
#define PAGE_BYTES MIB
/* Beside a page, a reader holds its compressed form and perhaps a dictionary. */
#define PAGE_COPIES 2
#define SAMPLE_BYTES (16 * KIB)

/* Files whose keys follow one another. They are read as one run, and one is open at a time. */
struct chain {
    const struct paimon_merging *merging;
    const struct paimon_input **files;
    size_t count;
    size_t current;
    struct paimon_file_reader *reader;
    size_t batch_bytes;
};

struct chains {
    struct chain *items;
    size_t count;
};

struct paimon_merge {
    const struct paimon_merging *merging;
    struct external_merge *runs;
    struct chains chains;
};

static bool order_key(const struct schema *key, const struct buf *row, struct buf *out)
{
    struct batch batch;
    struct keys keys;

    batch_init(&batch, key);
    keys_init(&keys, key);

    bool ok = paimon_row_decode(buf_span(row), &batch);

    if (ok) {
        keys_encode(&keys, &batch, 0, 1);
        buf_append(out, keys_at(&keys, 0).data, keys_at(&keys, 0).len);
    }
    keys_free(&keys);
    batch_free(&batch);
    return ok;
}

bool paimon_inputs_add_entry(struct paimon_inputs *inputs, const struct paimon_entry *entry,
                             const struct paimon_schema *schema, struct error *err)
{
    struct paimon_input *input = ARRAY_PUSH(inputs->items, inputs->count);
    const struct paimon_file *file = &entry->file;

    buf_append(&input->entry.partition, entry->partition.data, entry->partition.len);
    input->entry.bucket = entry->bucket;
    input->entry.total_buckets = entry->total_buckets;
    input->schema = schema;
    paimon_file_copy(&input->entry.file, file);
    return (order_key(&schema->key, &file->min_key, &input->min_key) &&
            order_key(&schema->key, &file->max_key, &input->max_key)) ||
           error_set(err, ERROR_TABLE,
                     "a manifest holds damaged keys for data file %s; restore the manifest",
                     file->name);
}

bool paimon_inputs_add(struct paimon_inputs *inputs, struct paimon_table *table,
                       const struct paimon_bucket *bucket, const struct paimon_file *file,
                       struct error *err)
{
    struct paimon_entry view = {.partition = bucket->partition,
                                .bucket = bucket->number,
                                .total_buckets = bucket->total_buckets,
                                .file = *file};
    const struct paimon_schema *schema;

    return paimon_table_schema(table, file->schema_id, &schema, err) &&
           paimon_inputs_add_entry(inputs, &view, schema, err);
}

static int compare_inputs(const void *left, const void *right)
{
    const struct paimon_input *a = left;
    const struct paimon_input *b = right;
    int order = paimon_compare_buckets(&a->entry, &b->entry);

    return order != 0 ? order : span_compare(buf_span(&a->min_key), buf_span(&b->min_key));
}

void paimon_inputs_sort(struct paimon_inputs *inputs)
{
    if (inputs->count > 1)
        qsort(inputs->items, inputs->count, sizeof *inputs->items, compare_inputs);
}

size_t paimon_count_overlapping(const struct paimon_input *inputs, size_t count)
{
    struct span highest = buf_span(&inputs[0].max_key);
    size_t taken = 1;

    for (; taken < count && paimon_compare_buckets(&inputs[0].entry, &inputs[taken].entry) == 0 &&
           span_compare(buf_span(&inputs[taken].min_key), highest) <= 0;
         taken++) {
        if (span_compare(buf_span(&inputs[taken].max_key), highest) > 0)
            highest = buf_span(&inputs[taken].max_key);
    }
    return taken;
}

void paimon_inputs_free(struct paimon_inputs *inputs)
{
    for (size_t i = 0; i < inputs->count; i++) {
        paimon_entry_free(&inputs->items[i].entry);
        buf_free(&inputs->items[i].min_key);
        buf_free(&inputs->items[i].max_key);
    }
    free(inputs->items);
    *inputs = (struct paimon_inputs){0};
}

static bool can_follow(const struct chain *chain, const struct paimon_input *input)
{
    return span_compare(buf_span(&chain->files[chain->count - 1]->max_key),
                        buf_span(&input->min_key)) < 0;
}

/* Makes as few as there are files that overlap at any one key. */
static struct chains link_chains(const struct paimon_input *inputs, size_t count,
                                 const struct paimon_merging *merging)
{
    struct chains chains = {0};

    for (size_t i = 0; i < count; i++) {
        size_t at = 0;

        while (at < chains.count && !can_follow(&chains.items[at], &inputs[i]))
            at++;
        if (at == chains.count)
            ARRAY_PUSH(chains.items, chains.count)->merging = merging;
        *ARRAY_PUSH(chains.items[at].files, chains.items[at].count) = &inputs[i];
    }
    return chains;
}

static void free_chains(struct chains *chains)
{
    for (size_t i = 0; i < chains->count; i++) {
        paimon_file_close(chains->items[i].reader);
        free(chains->items[i].files);
    }
    free(chains->items);
}

static void count_progress(const struct paimon_merging *merging, const struct paimon_file *file,
                           size_t rows)
{
    double share = merging->progress_share * (double)rows / (double)MAX(file->row_count, 1);

    atomic_fetch_add(&merging->control->bytes_done, (uint64_t)(share * (double)file->bytes));
}

static bool read_chain(void *context, struct batch *batch, struct error *err)
{
    struct chain *chain = context;

    batch_truncate(batch, 0);
    for (; chain->current < chain->count; chain->current++) {
        const struct paimon_input *input = chain->files[chain->current];

        if (!chain->reader && !paimon_file_open(chain->merging->layout, &input->entry,
                                                input->schema, &chain->reader, err))
            return false;
        if (!paimon_file_next(chain->reader, chain->batch_bytes, batch, err))
            return false;
        count_progress(chain->merging, &input->entry.file, batch->count);
        if (batch->count > 0)
            break;
        paimon_file_close(chain->reader);
        chain->reader = NULL;
    }
    return true;
}

/* What the pages of a file take if its rows are like those of the sample. */
static size_t page_memory(const struct batch *sample, const struct paimon_file *file)
{
    size_t page_rows = (size_t)MAX(MIN(file->row_count, PAGE_ROWS), 1);
    size_t columns = sample->schema->field_count;
    size_t bytes = 0;

    for (size_t i = 0; sample->count > 0 && i < columns; i++) {
        const struct column *column = &sample->columns[i];
        size_t width = column->width > 0 ? column->width
                                         : sizeof(uint32_t) + column->bytes.len / sample->count;

        bytes += MIN(page_rows * width, MAX(PAGE_BYTES, width));
    }

    /* The first rows may be unlike the others, but no row is smaller than it is stored. */
    size_t stored = page_rows * (size_t)(file->bytes / MAX(file->row_count, 1));

    return PAGE_COPIES * MAX(bytes, MIN(stored, columns * PAGE_BYTES));
}

/* Manifests give only compressed sizes, so this looks at the start of the file. */
static bool estimate_memory(const struct paimon_layout *layout, const struct paimon_input *input,
                            size_t *bytes, struct error *err)
{
    struct paimon_file_reader *reader;
    struct batch sample;
    bool ok = paimon_file_open(layout, &input->entry, input->schema, &reader, err);
    size_t last_count = 0;

    batch_init(&sample, &layout->rows);
    while (ok && (ok = paimon_file_next(reader, SAMPLE_BYTES, &sample, err)) &&
           sample.count > last_count) {
        last_count = sample.count;
        *bytes = MAX(*bytes, page_memory(&sample, &input->entry.file));
    }
    batch_free(&sample);
    paimon_file_close(reader);
    return ok;
}

static bool add_chain(struct external_merge *merge, struct chain *chain, bool is_alone,
                      struct error *err)
{
    struct external_run run = {.run = {read_chain, chain}};
    const struct paimon_input *largest = chain->files[0];

    for (size_t i = 0; i < chain->count; i++) {
        run.size += (uint64_t)chain->files[i]->entry.file.bytes;
        if (chain->files[i]->entry.file.bytes > largest->entry.file.bytes)
            largest = chain->files[i];
    }
    if (!task_check_wanted(&chain->merging->control->cancelled, err))
        return false;
    if (!is_alone && !estimate_memory(chain->merging->layout, largest, &run.memory_bytes, err))
        return false;
    chain->batch_bytes = external_merge_batch_bytes(merge);
    external_merge_add(merge, run);
    return true;
}

bool paimon_merge_open(const struct paimon_input *inputs, size_t count,
                       const struct paimon_merging *merging, struct paimon_merge **opened,
                       struct error *err)
{
    const struct paimon_layout *layout = merging->layout;
    struct external_merge_options options = {.merge = {.schema = &layout->rows,
                                                       .sequence_field = layout->sequence_field,
                                                       .kind_field = layout->kind_field,
                                                       .drop_deletes = merging->drop_deletes},
                                             .memory_bytes = merging->memory_bytes,
                                             .spill_folder = merging->spill_folder,
                                             .cancelled = &merging->control->cancelled};
    struct paimon_merge *merge = *opened = xmalloc(sizeof *merge);
    bool ok = true;

    *merge = (struct paimon_merge){merging, external_merge_new(&options),
                                   link_chains(inputs, count, merging)};
    for (size_t i = 0; ok && i < merge->chains.count; i++)
        ok = add_chain(merge->runs, &merge->chains.items[i], merge->chains.count == 1, err);
    return ok;
}

bool paimon_merge_next(struct paimon_merge *merge, struct batch *rows, struct error *err)
{
    return external_merge_next(merge->runs, merge->merging->batch_bytes, rows, err) &&
           paimon_rows_check(merge->merging->layout, rows, err);
}

void paimon_merge_free(struct paimon_merge *merge)
{
    if (!merge)
        return;
    external_merge_free(merge->runs);
    free_chains(&merge->chains);
    free(merge);
}

bool paimon_inputs_merge(const struct paimon_input *inputs, size_t count,
                         const struct paimon_merging *merging, struct error *err)
{
    struct paimon_merge *merge;
    struct batch rows;
    bool ok = paimon_merge_open(inputs, count, merging, &merge, err);

    batch_init(&rows, &merging->layout->rows);
    while (ok && (ok = paimon_merge_next(merge, &rows, err)) && rows.count > 0)
        ok = merging->take(merging->context, &rows, err);
    batch_free(&rows);
    paimon_merge_free(merge);
    return ok;
}

static bool write_rows(void *writer, const struct batch *rows, struct error *err)
{
    return paimon_writer_add(writer, rows, 0, rows->count, err);
}

bool paimon_inputs_rewrite(const struct paimon_input *inputs, size_t count,
                           struct paimon_merging merging, struct paimon_writer *writer,
                           struct paimon_entries *written, struct error *err)
{
    merging.take = write_rows;
    merging.context = writer;
    return paimon_inputs_merge(inputs, count, &merging, err) &&
           paimon_writer_finish(writer, written, err);
}
