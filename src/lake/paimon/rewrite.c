#include "lake/paimon/rewrite.h"

#include "base/alloc.h"
#include "lake/paimon/file_reader.h"
#include "lake/paimon/paths.h"

#define COMMIT_ATTEMPTS 20
/* Writing a row group takes about this many times its size. */
#define WRITING_OVERHEAD 3
#define GROUPS_IN_MEMORY 8

struct paimon_visit {
    struct paimon_claim place;
    enum upkeep_goal goal;
    uint64_t foreign_writes;
};

void paimon_rewrite_begin(struct paimon_rewrite *rewrite, struct paimon_sink *sink,
                          const struct upkeep_request *request, struct span partition,
                          int32_t bucket, int32_t output_level)
{
    *rewrite = (struct paimon_rewrite){.sink = sink,
                                       .request = *request,
                                       .foreign_writes = sink->table->foreign_writes,
                                       .claim = {.bucket = bucket, .output_level = output_level}};
    buf_append(&rewrite->claim.partition, partition.data, partition.len);
    LIST_INSERT_HEAD(&sink->claims, &rewrite->claim, link);
    paimon_layout_init(&rewrite->layout, sink->table, sink->table->schema);
}

void paimon_rewrite_end(struct paimon_rewrite *rewrite)
{
    LIST_REMOVE(&rewrite->claim, link);
    buf_free(&rewrite->claim.partition);
    paimon_entries_discard(&rewrite->layout, &rewrite->written);
    paimon_entries_free(&rewrite->entries);
    paimon_inputs_free(&rewrite->inputs);
    paimon_layout_free(&rewrite->layout);
    buf_free(&rewrite->description);
}

void paimon_visits_add(const struct paimon_rewrite *rewrite)
{
    const struct buf *partition = &rewrite->claim.partition;
    struct paimon_visit *visit = ARRAY_PUSH(rewrite->sink->visits, rewrite->sink->visit_count);

    buf_append(&visit->place.partition, partition->data, partition->len);
    visit->place.bucket = rewrite->claim.bucket;
    visit->goal = rewrite->request.goal;
    visit->foreign_writes = rewrite->foreign_writes;
}

void paimon_visits_free(struct paimon_sink *sink)
{
    for (size_t i = 0; i < sink->visit_count; i++)
        buf_free(&sink->visits[i].place.partition);
    free(sink->visits);
}

static void mark_claim(const struct paimon_live_files *live, const struct paimon_claim *claim,
                       bool *held)
{
    size_t low;
    size_t count = paimon_live_partition(live, buf_span(&claim->partition), &low);

    if (count == 0)
        return;
    if (claim->bucket == PAIMON_WHOLE_PARTITION) {
        memset(held + low, true, count);
        return;
    }
    for (size_t high = low + count - 1; low < high;) {
        size_t middle = (low + high) / 2;

        if (live->buckets[middle]->number < claim->bucket)
            low = middle + 1;
        else
            high = middle;
    }
    held[low] |= live->buckets[low]->number == claim->bucket;
}

bool *paimon_held_buckets(const struct paimon_sink *sink, enum upkeep_goal goal)
{
    bool *held = xcalloc(sink->table->live.bucket_count, sizeof *held);

    for (const struct paimon_claim *claim = LIST_FIRST(&sink->claims); claim;
         claim = LIST_NEXT(claim, link))
        mark_claim(&sink->table->live, claim, held);
    for (size_t i = 0; i < sink->visit_count; i++) {
        const struct paimon_visit *visit = &sink->visits[i];

        if (visit->goal == goal && visit->foreign_writes != sink->table->foreign_writes)
            mark_claim(&sink->table->live, &visit->place, held);
    }
    return held;
}

bool paimon_rewrite_replace(struct paimon_rewrite *rewrite, const struct paimon_input *input,
                            struct error *err)
{
    paimon_entries_add_copy(&rewrite->entries, &input->entry)->is_delete = true;
    return paimon_file_check(&rewrite->layout, &input->entry.file, input->schema, err);
}

void paimon_rewrite_promote(struct paimon_rewrite *rewrite, const struct paimon_input *input)
{
    if (input->entry.file.level == rewrite->claim.output_level)
        return;
    paimon_entries_add_copy(&rewrite->entries, &input->entry)->is_delete = true;
    paimon_entries_add_copy(&rewrite->entries, &input->entry)->file.level =
        rewrite->claim.output_level;
}

void paimon_rewrite_name_partition(struct paimon_rewrite *rewrite, const char *before)
{
    const struct paimon_layout *layout = &rewrite->layout;
    struct error ignored;
    char *folder;

    if (layout->schema->partition.field_count == 0 ||
        !paimon_bucket_folder(layout->location, layout->schema, buf_span(&rewrite->claim.partition),
                              0, &folder, &ignored))
        return;

    const char *name = folder + strlen(layout->location) + 1;

    buf_printf(&rewrite->description, "%spartition %.*s", before,
               (int)(strrchr(folder, '/') - name), name);
    free(folder);
}

struct task_summary paimon_rewrite_summary(struct paimon_rewrite *rewrite)
{
    struct task_summary summary = {.kind = TASK_COMPACT,
                                   .description = buf_text(&rewrite->description)};

    for (size_t i = 0; i < rewrite->entries.count; i++) {
        if (rewrite->entries.items[i].is_delete) {
            summary.input_files++;
            summary.input_bytes += (uint64_t)rewrite->entries.items[i].file.bytes;
        }
    }
    return summary;
}

struct paimon_merging paimon_rewrite_merging(const struct paimon_rewrite *rewrite,
                                             struct task_control *control)
{
    size_t memory = rewrite->request.memory_bytes;
    size_t group_bytes = MIN(PAIMON_ROW_GROUP_BYTES, memory / GROUPS_IN_MEMORY);

    return (struct paimon_merging){.layout = &rewrite->layout,
                                   .spill_folder = rewrite->sink->lake->options.spill_folder,
                                   .memory_bytes = memory - WRITING_OVERHEAD * group_bytes,
                                   .batch_bytes = group_bytes,
                                   .control = control,
                                   .progress_share = 1};
}

void paimon_rewrite_writer(const struct paimon_rewrite *rewrite, int32_t bucket,
                           int32_t total_buckets, int32_t level, struct paimon_writer *writer)
{
    struct paimon_destination to = {
        .partition = buf_span(&rewrite->claim.partition),
        .bucket = bucket,
        .total_buckets = total_buckets,
        .level = level,
        .source = PAIMON_SOURCE_COMPACT,
        .target_bytes = (uint64_t)rewrite->layout.schema->options.target_file_bytes};

    paimon_writer_init(writer, &rewrite->layout, to);
}

static bool check_inputs(const struct paimon_rewrite *rewrite, struct error *err)
{
    for (size_t i = 0; i < rewrite->inputs.count; i++) {
        const struct paimon_entry *entry = &rewrite->inputs.items[i].entry;
        const struct paimon_bucket *bucket = paimon_live_bucket(
            &rewrite->sink->table->live, buf_span(&entry->partition), entry->bucket);

        if (!paimon_bucket_file(bucket, entry->file.name, entry->file.level))
            return error_set(err, ERROR_TRANSIENT,
                             "another program has replaced data file %s; try again",
                             entry->file.name);
    }
    return true;
}

static bool check_parts(const struct paimon_rewrite *rewrite, struct error *err)
{
    const struct paimon_table *table = rewrite->sink->table;

    if (!table->schema)
        return error_set(err, ERROR_TRANSIENT, "lake table %s has been removed", table->location);
    while (rewrite && check_inputs(rewrite, err))
        rewrite = rewrite->next_part;
    return !rewrite;
}

static bool attempt_commit(struct paimon_rewrite *rewrite, struct paimon_change *change,
                           bool *is_committed, struct error *err)
{
    enum paimon_outcome outcome;
    bool ok = paimon_commit(rewrite->sink->table, change, &outcome, err);

    *is_committed = ok && outcome == PAIMON_COMMITTED;
    /* Either way a snapshot may name the files, so they must stay. */
    if (*is_committed || (!ok && err->kind == ERROR_FAILED)) {
        for (struct paimon_rewrite *part = rewrite; part; part = part->next_part)
            paimon_entries_free(&part->written);
    }
    return ok;
}

bool paimon_rewrite_commit(struct paimon_rewrite *rewrite, paimon_commit_check *check,
                           void *context, struct error *err)
{
    struct paimon_table *table = rewrite->sink->table;
    struct paimon_change change = {0};
    bool is_committed = false;
    bool ok = true;

    for (struct paimon_rewrite *part = rewrite; part; part = part->next_part) {
        paimon_entries_move(&change.entries, &part->entries);
        for (size_t i = 0; i < part->written.count; i++)
            paimon_entries_add_copy(&change.entries, &part->written.items[i]);
    }
    for (int attempt = 0; ok && !is_committed && attempt < COMMIT_ATTEMPTS; attempt++)
        ok = paimon_table_refresh(table, err) && check_parts(rewrite, err) &&
             check(context, &change, err) && attempt_commit(rewrite, &change, &is_committed, err);
    paimon_entries_free(&change.entries);
    return ok &&
           (is_committed || error_set(err, ERROR_TRANSIENT,
                                      "other programs committed first %d times in a row; try again",
                                      COMMIT_ATTEMPTS));
}
