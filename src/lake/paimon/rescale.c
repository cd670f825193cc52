/* Moves one partition at a time to a new number of buckets, in one OVERWRITE snapshot each.
 *
 * The live rows are sorted anew, by their new bucket and then their key, in a temporary file. So
 * one data file is written at a time, whatever the number of buckets. The first commit also changes
 * the option; each partition's own entries say whether it is done.
 */
#include "base/alloc.h"
#include "lake/external_merge.h"
#include "lake/paimon/rewrite.h"
#include "lake/paimon/row_hash.h"
#include "lake/paimon/universal.h"
#include "row/key_sort.h"

/* Of the memory, for the rows that are sorted at a time. As much again goes to sorting them. */
#define CHUNKS_IN_MEMORY 4

static const struct field bucket_field = {
    .id = INT32_MAX - 3, .name = "_BUCKET", .type = {.id = TYPE_INT}};

struct rescale {
    struct paimon_rewrite rewrite;
    struct paimon_schema next_schema;
    uint64_t input_bytes;
};

struct shuffle {
    struct paimon_rewrite *rewrite;
    struct schema placed; /* The layout's rows, then their new bucket, which leads the key. */
    struct schema bucket_only;
    struct external_merge *merge;
    uint64_t row_count;
};

static void shuffle_init(struct shuffle *shuffle, struct paimon_rewrite *rewrite,
                         struct task_control *control)
{
    const struct paimon_layout *layout = &rewrite->layout;
    struct paimon_merging merging = paimon_rewrite_merging(rewrite, control);

    *shuffle = (struct shuffle){.rewrite = rewrite};
    for (size_t i = 0; i < layout->rows.field_count; i++)
        schema_add_field(&shuffle->placed, layout->rows.fields[i]);
    schema_add_field(&shuffle->placed, bucket_field);
    schema_add_key(&shuffle->placed, layout->rows.field_count);
    for (size_t i = 0; i < layout->rows.key_count; i++)
        schema_add_key(&shuffle->placed, layout->rows.key[i]);
    schema_add_field(&shuffle->bucket_only, bucket_field);
    schema_add_key(&shuffle->bucket_only, 0);
    shuffle->merge = external_merge_new(&(struct external_merge_options){
        .merge = {.schema = &shuffle->placed, .sequence_field = layout->sequence_field},
        .memory_bytes = merging.memory_bytes,
        .spill_folder = merging.spill_folder,
        .cancelled = &control->cancelled});
}

static void shuffle_free(struct shuffle *shuffle)
{
    external_merge_free(shuffle->merge);
    schema_free(&shuffle->placed);
    schema_free(&shuffle->bucket_only);
}

/* The rows come in key order, which a stable sort by bucket keeps. The caller frees the order. */
static uint32_t *order_by_bucket(const struct shuffle *shuffle, const struct batch *placed)
{
    uint32_t *order = numbers_from(0, placed->count);
    struct keys keys;

    keys_init(&keys, &shuffle->bucket_only);
    keys_encode(&keys, placed, 0, placed->count);
    free(keys_sort(&keys, order, placed->count));
    keys_free(&keys);
    return order;
}

static bool shuffle_rows(void *context, const struct batch *rows, struct error *err)
{
    struct shuffle *shuffle = context;
    size_t field_count = rows->schema->field_count;
    int32_t *buckets = xcalloc(rows->count, sizeof *buckets);
    struct batch placed = *rows; /* Borrows the columns. */

    paimon_hash_rows(&shuffle->rewrite->layout.schema->bucket_key, rows, 0, rows->count, buckets);
    for (size_t i = 0; i < rows->count; i++)
        buckets[i] = paimon_bucket_of_hash(buckets[i], shuffle->rewrite->request.bucket_count);
    placed.schema = &shuffle->placed;
    placed.row_width += sizeof *buckets;
    placed.columns = xcalloc(field_count + 1, sizeof *placed.columns);
    memcpy(placed.columns, rows->columns, field_count * sizeof *placed.columns);
    placed.columns[field_count] = (struct column){.width = sizeof *buckets, .values = buckets};

    uint32_t *order = order_by_bucket(shuffle, &placed);
    bool ok = external_merge_add_rows(shuffle->merge, &placed, order, rows->count, err);

    shuffle->row_count += rows->count;
    free(order);
    free(placed.columns);
    free(buckets);
    return ok;
}

static bool read_old_buckets(struct shuffle *shuffle, struct task_control *control,
                             struct error *err)
{
    const struct paimon_inputs *inputs = &shuffle->rewrite->inputs;
    struct paimon_merging merging = paimon_rewrite_merging(shuffle->rewrite, control);
    size_t memory = shuffle->rewrite->request.memory_bytes;
    bool ok = true;

    merging.batch_bytes = MIN(memory / CHUNKS_IN_MEMORY, GIB / 2);
    merging.memory_bytes = memory - 2 * merging.batch_bytes;
    merging.drop_deletes = true;
    merging.progress_share = 0.5;
    merging.take = shuffle_rows;
    merging.context = shuffle;
    for (size_t first = 0, end = 0; ok && first < inputs->count; first = end) {
        while (end < inputs->count &&
               inputs->items[end].entry.bucket == inputs->items[first].entry.bucket)
            end++;
        ok = paimon_inputs_merge(inputs->items + first, end - first, &merging, err);
    }
    return ok;
}

static bool write_placed(struct paimon_rewrite *rewrite, const struct batch *placed,
                         struct paimon_writer *writer, struct error *err)
{
    const int32_t *buckets = placed->columns[rewrite->layout.rows.field_count].values;
    struct batch rows = *placed; /* Borrows all columns but the last. */

    rows.schema = &rewrite->layout.rows;
    for (size_t first = 0, end = 0; first < rows.count; first = end) {
        while (end < rows.count && buckets[end] == buckets[first])
            end++;
        if (buckets[first] != writer->to.bucket) {
            struct paimon_destination to = writer->to;

            if (!paimon_writer_finish(writer, &rewrite->written, err))
                return false;
            to.bucket = buckets[first];
            paimon_writer_free(writer);
            paimon_writer_init(writer, &rewrite->layout, to);
        }
        if (!paimon_writer_add(writer, &rows, first, end - first, err))
            return false;
    }
    return true;
}

static bool write_new_buckets(struct rescale *rescale, struct shuffle *shuffle,
                              struct task_control *control, struct error *err)
{
    struct paimon_rewrite *rewrite = &rescale->rewrite;
    size_t group_bytes = paimon_rewrite_merging(rewrite, control).batch_bytes;
    double row_share = 0.5 * (double)rescale->input_bytes / (double)MAX(shuffle->row_count, 1);
    int32_t level = paimon_top_level(&(struct paimon_runs){0}, &rewrite->layout.schema->options);
    struct paimon_writer writer;
    struct batch placed;
    bool ok;

    batch_init(&placed, &shuffle->placed);
    paimon_rewrite_writer(rewrite, 0, rewrite->request.bucket_count, level, &writer);
    do {
        ok = external_merge_next(shuffle->merge, group_bytes, &placed, err) &&
             write_placed(rewrite, &placed, &writer, err);
        atomic_fetch_add(&control->bytes_done, (uint64_t)(row_share * (double)placed.count));
    } while (ok && placed.count > 0);
    ok = ok && paimon_writer_finish(&writer, &rewrite->written, err);
    paimon_writer_free(&writer);
    batch_free(&placed);
    return ok;
}

static bool run_rescale(void *self, struct task_control *control, struct error *err)
{
    struct rescale *rescale = self;
    struct shuffle shuffle;

    shuffle_init(&shuffle, &rescale->rewrite, control);

    bool ok = read_old_buckets(&shuffle, control, err) &&
              write_new_buckets(rescale, &shuffle, control, err);

    shuffle_free(&shuffle);
    return ok;
}

static bool check_partition(void *self, struct paimon_change *change, struct error *err)
{
    struct rescale *rescale = self;
    const struct paimon_rewrite *rewrite = &rescale->rewrite;
    const struct paimon_table *table = rewrite->sink->table;
    size_t first;
    size_t count = paimon_live_partition(&table->live, buf_span(&rewrite->claim.partition), &first);
    size_t file_count = 0;

    for (size_t i = 0; i < count; i++)
        file_count += table->live.buckets[first + i]->file_count;
    if (file_count != rewrite->inputs.count)
        return error_set(err, ERROR_TRANSIENT,
                         "rows were written while their buckets were being rescaled; stop the "
                         "table's writers, and try again");
    change->kind = file_count > 0 ? PAIMON_OVERWRITE : PAIMON_COMPACT;
    change->schema = NULL;
    if (table->schema->options.bucket == rewrite->request.bucket_count)
        return true;

    char *value = xasprintf("%d", rewrite->request.bucket_count);
    struct paimon_schema base = paimon_table_as_base(table, table->schema);

    paimon_schema_free(&rescale->next_schema);

    bool ok = paimon_schema_with_option(&rescale->next_schema, &base, "bucket", value, err);

    if (!ok)
        rescale->next_schema = (struct paimon_schema){0};
    change->schema = &rescale->next_schema;
    free(value);
    return ok;
}

static bool commit_rescale(void *self, struct error *err)
{
    struct rescale *rescale = self;

    return paimon_rewrite_commit(&rescale->rewrite, check_partition, rescale, err);
}

static void free_rescale(void *self)
{
    struct rescale *rescale = self;

    paimon_rewrite_end(&rescale->rewrite);
    paimon_schema_free(&rescale->next_schema);
    free(rescale);
}

static const struct task_functions rescale_functions = {
    .run = run_rescale, .commit = commit_rescale, .free = free_rescale};

static bool take_files(struct paimon_rewrite *rewrite, struct paimon_bucket *const *buckets,
                       size_t count, struct error *err)
{
    struct paimon_inputs *inputs = &rewrite->inputs;

    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < buckets[i]->file_count; j++) {
            if (!paimon_inputs_add(inputs, rewrite->sink->table, buckets[i], buckets[i]->files[j],
                                   err) ||
                !paimon_rewrite_replace(rewrite, &inputs->items[inputs->count - 1], err))
                return false;
        }
    }
    paimon_inputs_sort(inputs);
    return true;
}

/* With no buckets, the task only changes the option. */
static bool plan_partition(struct paimon_sink *sink, const struct upkeep_request *request,
                           struct paimon_bucket *const *buckets, size_t count, struct task *task,
                           struct error *err)
{
    struct rescale *rescale = xcalloc(1, sizeof *rescale);
    struct paimon_rewrite *rewrite = &rescale->rewrite;
    struct span partition = count > 0 ? buf_span(&buckets[0]->partition) : (struct span){0};

    paimon_rewrite_begin(rewrite, sink, request, partition, PAIMON_WHOLE_PARTITION,
                         PAIMON_NO_LEVEL);
    if (!take_files(rewrite, buckets, count, err)) {
        free_rescale(rescale);
        return false;
    }
    buf_append_text(&rewrite->description, "rescale");
    if (count > 0)
        paimon_rewrite_name_partition(rewrite, " ");
    buf_printf(&rewrite->description, " from %lld to %d bucket%s",
               (long long)(rewrite->inputs.count > 0 ? rewrite->inputs.items->entry.total_buckets
                                                     : sink->table->schema->options.bucket),
               request->bucket_count, request->bucket_count == 1 ? "" : "s");
    *task = (struct task){&rescale_functions, rescale, paimon_rewrite_summary(rewrite)};
    rescale->input_bytes = task->summary.input_bytes;
    return true;
}

/* Gives the number of buckets of a free partition that is still to do, or 0. */
static size_t find_partition(const struct paimon_sink *sink, int32_t bucket_count, size_t *first)
{
    const struct paimon_live_files *live = &sink->table->live;
    bool *held = paimon_held_buckets(sink, UPKEEP_RESCALE);
    size_t found = 0;

    for (size_t i = 0; found == 0 && i < live->bucket_count; i++) {
        const struct paimon_bucket *bucket = live->buckets[i];

        if (held[i] || bucket->file_count == 0 || bucket->total_buckets == bucket_count)
            continue;

        size_t count = paimon_live_partition(live, buf_span(&bucket->partition), first);

        found = memchr(held + *first, true, count) ? 0 : count;
        i = *first + count - 1;
    }
    free(held);
    return found;
}

static bool check_request(const struct paimon_table *table, const struct upkeep_request *request,
                          struct error *err)
{
    if (request->bucket_count < 1)
        return error_set(err, ERROR_CONFIG, "a table needs at least 1 bucket, not %d",
                         request->bucket_count);
    if (table->schema->options.bucket == PAIMON_DYNAMIC_BUCKETS)
        return error_set(err, ERROR_TABLE,
                         "it has dynamic buckets (bucket = -1), which Paimon cannot rescale; load "
                         "a new table with a fixed `bucket` instead");
    return !request->is_loading ||
           error_set(err, ERROR_TABLE,
                     "it is still being loaded; let the load finish, then rescale it");
}

bool paimon_plan_rescale(void *self, const struct upkeep_request *request, struct task *task,
                         struct error *err)
{
    struct paimon_sink *sink = self;
    struct paimon_table *table = sink->table;

    if (!table->schema || request->goal != UPKEEP_RESCALE)
        return true;
    if (!paimon_table_refresh(table, err))
        return false;
    if (!table->schema)
        return true;
    if (!check_request(table, request, err))
        return false;

    size_t first = 0;
    size_t count = find_partition(sink, request->bucket_count, &first);

    if (count > 0)
        return plan_partition(sink, request, table->live.buckets + first, count, task, err);
    if (table->schema->options.bucket == request->bucket_count || !LIST_EMPTY(&sink->claims))
        return true;
    return plan_partition(sink, request, NULL, 0, task, err);
}
