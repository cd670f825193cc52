/* Compacts one bucket in each part of a task. The picked files are cut into stretches of keys that
 * overlap no other stretch, and each is either merged or, if it is one file, moved to the output
 * level.
 */
#include "base/alloc.h"
#include "lake/paimon/rewrite.h"
#include "lake/paimon/universal.h"

struct stretch {
    const struct paimon_input *inputs;
    size_t count;
    bool is_merged;
};

struct compaction {
    struct paimon_rewrite rewrite; /* First, so that the next part is a compaction too. */
    bool drops_deletes;
    struct stretch *stretches;
    size_t stretch_count;
    size_t merged_files;
};

static struct compaction *next_part(const struct compaction *compaction)
{
    return (struct compaction *)compaction->rewrite.next_part;
}

static bool merge_stretch(struct compaction *compaction, const struct stretch *stretch,
                          struct task_control *control, struct error *err)
{
    struct paimon_rewrite *rewrite = &compaction->rewrite;
    struct paimon_merging merging = paimon_rewrite_merging(rewrite, control);
    struct paimon_writer writer;

    paimon_rewrite_writer(rewrite, rewrite->claim.bucket, stretch->inputs->entry.total_buckets,
                          rewrite->claim.output_level, &writer);
    merging.drop_deletes = compaction->drops_deletes;

    bool ok = paimon_inputs_rewrite(stretch->inputs, stretch->count, merging, &writer,
                                    &rewrite->written, err);

    paimon_writer_free(&writer);
    return ok;
}

static bool run_part(struct compaction *compaction, struct task_control *control, struct error *err)
{
    for (size_t i = 0; i < compaction->stretch_count; i++) {
        const struct stretch *stretch = &compaction->stretches[i];
        const struct paimon_file *file = &stretch->inputs->entry.file;

        if (stretch->is_merged && !merge_stretch(compaction, stretch, control, err))
            return false;
        if (!stretch->is_merged && file->level != compaction->rewrite.claim.output_level)
            atomic_fetch_add(&control->bytes_done, (uint64_t)file->bytes);
    }
    return task_check_wanted(&control->cancelled, err);
}

static bool run_compaction(void *self, struct task_control *control, struct error *err)
{
    struct compaction *part = self;

    while (part && run_part(part, control, err))
        part = next_part(part);
    return !part;
}

static bool check_output_level(const struct paimon_rewrite *rewrite, struct error *err)
{
    const struct paimon_claim *claim = &rewrite->claim;
    const struct paimon_bucket *bucket =
        paimon_live_bucket(&rewrite->sink->table->live, buf_span(&claim->partition), claim->bucket);
    size_t strangers = 0;

    for (size_t i = 0; i < bucket->file_count; i++)
        strangers += bucket->files[i]->level == claim->output_level;
    for (size_t i = 0; i < rewrite->inputs.count; i++)
        strangers -= rewrite->inputs.items[i].entry.file.level == claim->output_level;
    return strangers == 0 ||
           error_set(err, ERROR_TRANSIENT,
                     "another program has put files at level %d of bucket %d; try again",
                     claim->output_level, claim->bucket);
}

static bool check_output_levels(void *self, struct paimon_change *change, struct error *err)
{
    const struct compaction *part = self;

    change->kind = PAIMON_COMPACT;
    while (part && check_output_level(&part->rewrite, err))
        part = next_part(part);
    return !part;
}

static bool commit_compaction(void *self, struct error *err)
{
    struct compaction *compaction = self;

    if (!paimon_rewrite_commit(&compaction->rewrite, check_output_levels, compaction, err))
        return false;
    for (struct compaction *part = compaction; part; part = next_part(part)) {
        if (part->rewrite.request.goal != UPKEEP_ROUTINE)
            paimon_visits_add(&part->rewrite);
    }
    return true;
}

static void free_compaction(void *self)
{
    for (struct compaction *part = self, *next; part; part = next) {
        next = next_part(part);
        paimon_rewrite_end(&part->rewrite);
        free(part->stretches);
        free(part);
    }
}

static const struct task_functions compaction_functions = {
    .run = run_compaction, .commit = commit_compaction, .free = free_compaction};

static bool gather_inputs(struct paimon_rewrite *rewrite, const struct paimon_bucket *bucket,
                          const struct paimon_runs *runs, size_t run_count, struct error *err)
{
    struct paimon_table *table = rewrite->sink->table;
    int32_t last_level = runs->items[run_count - 1].level;
    bool ok = true;

    for (size_t i = 0; ok && i < run_count && runs->items[i].level == 0; i++)
        ok = paimon_inputs_add(&rewrite->inputs, table, bucket, runs->items[i].file, err);
    for (size_t i = 0; ok && i < bucket->file_count; i++) {
        if (bucket->files[i]->level > 0 && bucket->files[i]->level <= last_level)
            ok = paimon_inputs_add(&rewrite->inputs, table, bucket, bucket->files[i], err);
    }
    paimon_inputs_sort(&rewrite->inputs);
    return ok;
}

/* A large file that overlaps nothing stands alone. All that lies between two of those is one. */
static void cut_stretches(struct compaction *compaction)
{
    const struct paimon_inputs *inputs = &compaction->rewrite.inputs;
    uint64_t large = paimon_large_file_bytes(&compaction->rewrite.layout.schema->options);
    struct stretch *open = NULL;

    for (size_t first = 0, count; first < inputs->count; first += count) {
        const struct paimon_input *input = &inputs->items[first];

        count = paimon_count_overlapping(input, inputs->count - first);

        bool stands_alone = count == 1 && (uint64_t)input->entry.file.bytes >= large;

        if (!open || stands_alone) {
            open = ARRAY_PUSH(compaction->stretches, compaction->stretch_count);
            open->inputs = input;
        }
        open->count += count;
        open->is_merged = open->count > 1 ||
                          (compaction->drops_deletes && input->entry.file.delete_row_count != 0);
        if (stands_alone)
            open = NULL;
    }
}

static bool plan_entries(struct compaction *compaction, struct error *err)
{
    for (size_t i = 0; i < compaction->stretch_count; i++) {
        const struct stretch *stretch = &compaction->stretches[i];

        if (!stretch->is_merged) {
            paimon_rewrite_promote(&compaction->rewrite, stretch->inputs);
            continue;
        }
        compaction->merged_files += stretch->count;
        for (size_t j = 0; j < stretch->count; j++) {
            if (!paimon_rewrite_replace(&compaction->rewrite, &stretch->inputs[j], err))
                return false;
        }
    }
    return true;
}

static void describe(struct compaction *compaction, size_t run_count)
{
    struct buf *text = &compaction->rewrite.description;

    if (run_count > 1)
        buf_printf(text, "merge %zu sorted runs", run_count);
    else if (compaction->merged_files > 0)
        buf_printf(text, "rewrite %zu file%s", compaction->merged_files,
                   compaction->merged_files == 1 ? "" : "s");
    else
        buf_append_text(text, "promote the sorted run");
    buf_printf(text, " of bucket %d", compaction->rewrite.claim.bucket);
    paimon_rewrite_name_partition(&compaction->rewrite, " in ");
}

/* Leaves the task empty if a lone run turns out to need nothing. */
static bool plan_bucket(struct paimon_sink *sink, const struct upkeep_request *request,
                        const struct paimon_bucket *bucket, struct paimon_runs *runs,
                        struct task *task, struct error *err)
{
    const struct paimon_options *options = &sink->table->schema->options;
    struct compaction *compaction = xcalloc(1, sizeof *compaction);

    paimon_runs_list(runs, bucket);
    paimon_runs_sort(runs);

    struct paimon_pick pick = runs->count > 1
                                  ? paimon_pick_runs(runs, options, request->goal)
                                  : (struct paimon_pick){1, paimon_top_level(runs, options)};

    paimon_rewrite_begin(&compaction->rewrite, sink, request, buf_span(&bucket->partition),
                         bucket->number, pick.output_level);
    compaction->drops_deletes = pick.run_count == runs->count && !request->is_loading;

    bool ok = gather_inputs(&compaction->rewrite, bucket, runs, pick.run_count, err);

    if (ok) {
        cut_stretches(compaction);
        ok = plan_entries(compaction, err);
    }

    bool is_worthwhile = runs->count > 1 || compaction->merged_files > 0 ||
                         (request->goal == UPKEEP_FULL && compaction->rewrite.entries.count > 0);

    if (!ok || !is_worthwhile) {
        free_compaction(compaction);
        return ok;
    }
    describe(compaction, pick.run_count);
    *task = (struct task){&compaction_functions, compaction,
                          paimon_rewrite_summary(&compaction->rewrite)};
    return true;
}

/* Of the free buckets that have runs to merge, the one with the most runs; or NULL. */
static const struct paimon_bucket *most_backlogged(const struct paimon_table *table,
                                                   enum upkeep_goal goal, const bool *held,
                                                   struct paimon_runs *runs)
{
    const struct paimon_options *options = &table->schema->options;
    const struct paimon_bucket *chosen = NULL;
    size_t least = goal == UPKEEP_ROUTINE ? (size_t)MAX(options->compaction_trigger, 2) : 2;

    for (size_t i = 0; i < table->live.bucket_count; i++) {
        const struct paimon_bucket *bucket = table->live.buckets[i];

        if (held[i] || bucket->file_count < least)
            continue;
        paimon_runs_list(runs, bucket);
        if (runs->count < least)
            continue;
        paimon_runs_sort(runs);
        if (paimon_pick_runs(runs, options, goal).run_count > 0) {
            chosen = bucket;
            least = runs->count + 1;
        }
    }
    return chosen;
}

/* Whether the bucket is one run that may have deletes to drop, files to join or levels to rise. */
static bool is_untidy_run(const struct paimon_bucket *bucket, const struct paimon_options *options,
                          const struct upkeep_request *request, struct paimon_runs *runs)
{
    size_t small_files = 0;
    bool has_deletes = false;

    paimon_runs_list(runs, bucket);
    if (runs->count != 1)
        return false;
    for (size_t i = 0; i < bucket->file_count; i++) {
        small_files += (uint64_t)bucket->files[i]->bytes < paimon_large_file_bytes(options);
        has_deletes |= bucket->files[i]->delete_row_count != 0;
    }
    return small_files > 1 || (has_deletes && !request->is_loading) ||
           (request->goal == UPKEEP_FULL && runs->items->level != paimon_top_level(runs, options));
}

static bool plan_as_known(struct paimon_sink *sink, const struct upkeep_request *request,
                          struct task *task, struct error *err)
{
    const struct paimon_table *table = sink->table;
    struct paimon_runs runs = {0};
    bool *held = paimon_held_buckets(sink, request->goal);
    const struct paimon_bucket *bucket = most_backlogged(table, request->goal, held, &runs);
    bool ok = !bucket || plan_bucket(sink, request, bucket, &runs, task, err);
    size_t count = request->goal == UPKEEP_ROUTINE ? 0 : table->live.bucket_count;

    for (size_t i = 0; ok && !task->functions && i < count; i++) {
        bucket = table->live.buckets[i];
        if (!held[i] && is_untidy_run(bucket, &table->schema->options, request, &runs))
            ok = plan_bucket(sink, request, bucket, &runs, task, err);
    }
    paimon_runs_free(&runs);
    free(held);
    return ok;
}

/* A bucket that cannot be planned is left for a task of its own, which then tells why. */
static void add_parts(struct paimon_sink *sink, const struct upkeep_request *request,
                      struct task *task)
{
    const struct paimon_table *table = sink->table;
    struct paimon_rewrite *first = task->self;
    struct paimon_rewrite *last = first;
    size_t parts = 1;
    struct error ignored;

    for (; task_has_room(parts, task->summary.input_bytes, table->live.bucket_count,
                         (uint64_t)table->schema->options.target_file_bytes);
         parts++) {
        struct task part = {0};

        if (!plan_as_known(sink, request, &part, &ignored) || !part.functions)
            break;
        last = last->next_part = part.self;
        task->summary.input_files += part.summary.input_files;
        task->summary.input_bytes += part.summary.input_bytes;
    }
    if (parts > 1)
        buf_printf(&first->description, ", and compact %zu more bucket%s", parts - 1,
                   parts == 2 ? "" : "s");
    task->summary.description = buf_text(&first->description);
}

bool paimon_plan_compaction(void *self, const struct upkeep_request *request, struct task *task,
                            struct error *err)
{
    struct paimon_sink *sink = self;

    if (!sink->table->schema || request->goal == UPKEEP_RESCALE)
        return paimon_table_check_usable(sink->table, err);

    /* Others may have compacted since our last commit, and even expired the files. The plan that
     * follows each commit spares the requests: at worst its task loses a race. */
    bool is_current = sink->table->has_just_committed && request->goal == UPKEEP_ROUTINE;

    sink->table->has_just_committed = false;
    if (!is_current && !paimon_table_refresh(sink->table, err))
        return false;
    if (!sink->table->schema ||
        (request->goal == UPKEEP_ROUTINE && sink->table->schema->options.write_only))
        return true;
    if (!plan_as_known(sink, request, task, err))
        return false;
    if (task->functions)
        add_parts(sink, request, task);
    return true;
}
