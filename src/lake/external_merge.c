#include "lake/external_merge.h"

#include "base/alloc.h"
#include "base/bytes.h"
#include "format/codec.h"
#include "lake/task.h"
#include "row/batch_spool.h"

/* Each of the caller's runs may hold a descriptor. */
#define MOST_OPEN_RUNS 32
#define BATCHES_IN_MEMORY 256
#define SMALLEST_BATCH (16 * KIB)
#define LARGEST_BATCH (256 * KIB)
/* A batch comes with room to grow, its keys and its share of the merge's order. */
#define BATCH_OVERHEAD 3
#define SPILL_CODEC CODEC_LZ4_RAW

/* A run of the caller's, or one that lies in the spool as a record for each batch. */
struct source {
    struct external_merge *merge;
    struct merge_run given; /* Zero for a spilled run. */
    uint64_t offset;
    uint64_t end;
    uint64_t size;
    size_t memory_bytes;
};

struct external_merge {
    struct external_merge_options options;
    struct source *sources;
    size_t source_count;
    struct spool spool;
    struct batch spilling;
    struct buf raw;
    struct buf packed;
    struct merge *last_pass;
};

struct external_merge *external_merge_new(const struct external_merge_options *options)
{
    struct external_merge *merge = xcalloc(1, sizeof *merge);

    merge->options = *options;
    spool_init(&merge->spool, options->spill_folder, external_merge_batch_bytes(merge));
    batch_init(&merge->spilling, options->merge.schema);
    return merge;
}

size_t external_merge_batch_bytes(const struct external_merge *merge)
{
    return MAX(MIN(merge->options.memory_bytes / BATCHES_IN_MEMORY, LARGEST_BATCH), SMALLEST_BATCH);
}

void external_merge_add(struct external_merge *merge, struct external_run run)
{
    size_t memory_bytes = run.memory_bytes + BATCH_OVERHEAD * external_merge_batch_bytes(merge);

    *ARRAY_PUSH(merge->sources, merge->source_count) = (struct source){
        .merge = merge,
        .given = run.run,
        .size = run.size,
        .memory_bytes = MAX(memory_bytes, merge->options.memory_bytes / MOST_OPEN_RUNS)};
}

static struct source begin_spill(struct external_merge *merge)
{
    return (struct source){.merge = merge,
                           .offset = spool_size(&merge->spool),
                           .end = spool_size(&merge->spool),
                           .memory_bytes = BATCH_OVERHEAD * external_merge_batch_bytes(merge)};
}

/* Moves the rows of merge->spilling to the end of the run. */
static bool spill_batch(struct source *run, struct error *err)
{
    struct external_merge *merge = run->merge;

    merge->raw.len = merge->packed.len = 0;
    batch_pack(&merge->spilling, &merge->raw);
    batch_truncate(&merge->spilling, 0);
    codec_compress(SPILL_CODEC, 0, buf_span(&merge->raw), &merge->packed);

    uint64_t raw_bytes = merge->raw.len;

    if (!spool_append(&merge->spool, (struct span){(const uint8_t *)&raw_bytes, sizeof raw_bytes},
                      buf_span(&merge->packed), err))
        return false;
    run->end = spool_size(&merge->spool);
    run->size = run->end - run->offset;
    run->memory_bytes = MAX(run->memory_bytes, 2 * raw_bytes);
    return true;
}

static bool read_spilled(struct source *run, struct batch *batch, struct error *err)
{
    struct external_merge *merge = run->merge;
    struct span record;

    batch_truncate(batch, 0);
    if (run->offset == run->end)
        return true;
    if (!spool_read(&merge->spool, &run->offset, &record, err))
        return false;

    struct cursor in = cursor_of(record);
    size_t raw_bytes = cursor_le(&in, sizeof(uint64_t));

    merge->raw.len = 0;
    if (!codec_decompress(SPILL_CODEC, cursor_rest(&in), raw_bytes, &merge->raw, err))
        return false;
    batch_unpack(buf_span(&merge->raw), batch);
    return true;
}

static bool read_source(void *context, struct batch *batch, struct error *err)
{
    struct source *source = context;

    if (!task_check_wanted(source->merge->options.cancelled, err))
        return false;
    return source->given.next ? source->given.next(source->given.context, batch, err)
                              : read_spilled(source, batch, err);
}

bool external_merge_add_rows(struct external_merge *merge, const struct batch *batch,
                             const uint32_t *rows, size_t count, struct error *err)
{
    struct source run = begin_spill(merge);
    size_t step = external_merge_batch_bytes(merge) / batch_row_bytes(batch) + 1;

    for (size_t done = 0; done < count; done += step) {
        batch_gather(&merge->spilling, batch, rows + done, MIN(step, count - done));
        if (!spill_batch(&run, err))
            return false;
    }
    *ARRAY_PUSH(merge->sources, merge->source_count) = run;
    return true;
}

static struct merge *open_pass(struct external_merge *merge, size_t first, bool drop_deletes)
{
    size_t count = merge->source_count - first;
    struct merge_run *runs = xcalloc(count, sizeof *runs);
    struct merge_options options = merge->options.merge;

    options.drop_deletes = drop_deletes;
    for (size_t i = 0; i < count; i++)
        runs[i] = (struct merge_run){read_source, &merge->sources[first + i]};

    struct merge *pass = merge_new(&options, runs, count);

    free(runs);
    return pass;
}

/* Replaces the sources from `first` on by one in the spool. */
static bool spill_sources(struct external_merge *merge, size_t first, struct error *err)
{
    struct merge *pass = open_pass(merge, first, false);
    struct source run = begin_spill(merge);
    size_t batch_limit = external_merge_batch_bytes(merge);
    bool ok;

    do
        ok = merge_next(pass, SIZE_MAX, batch_limit, &merge->spilling, err);
    while (ok && merge->spilling.count > 0 && (ok = spill_batch(&run, err)));
    merge_free(pass);
    merge->sources[first] = run;
    merge->source_count = first + 1;
    return ok;
}

static int larger_first(const void *left, const void *right)
{
    const struct source *a = left;
    const struct source *b = right;

    return (a->size < b->size) - (a->size > b->size);
}

/* Orders the sources, and gives how many of the last ones to spill; 0 if all can be merged now. */
static size_t choose_spill(struct external_merge *merge)
{
    size_t budget = merge->options.memory_bytes;
    size_t count = merge->source_count;
    size_t spilled_bytes = begin_spill(merge).memory_bytes;
    size_t total = 0;

    for (size_t i = 0; i < count; i++)
        total += merge->sources[i].memory_bytes;
    if (total <= budget || count == 1)
        return 0;
    qsort(merge->sources, count, sizeof *merge->sources, larger_first);

    const struct source *smallest = &merge->sources[count - 1];
    size_t least = smallest->given.next ? 1 : 2; /* Fewer would change nothing. */
    size_t taken = 0;
    size_t held = 0;

    for (; taken < count; taken++) {
        size_t next = merge->sources[count - 1 - taken].memory_bytes;

        if (taken >= least && (held + next > budget || total - held + spilled_bytes <= budget))
            break;
        held += next;
    }
    return taken < count ? taken : 0;
}

bool external_merge_next(struct external_merge *merge, size_t byte_limit, struct batch *batch,
                         struct error *err)
{
    if (!merge->last_pass) {
        for (size_t count; (count = choose_spill(merge)) > 0;) {
            if (!spill_sources(merge, merge->source_count - count, err))
                return false;
        }
        merge->last_pass = open_pass(merge, 0, merge->options.merge.drop_deletes);
    }
    batch_truncate(batch, 0);
    return merge_next(merge->last_pass, SIZE_MAX, byte_limit, batch, err);
}

void external_merge_free(struct external_merge *merge)
{
    if (!merge)
        return;
    merge_free(merge->last_pass);
    spool_free(&merge->spool);
    batch_free(&merge->spilling);
    buf_free(&merge->raw);
    buf_free(&merge->packed);
    free(merge->sources);
    free(merge);
}
