/* Collects what the engine has saved. Only progress that has changed is parsed again. */
#include "base/alloc.h"
#include "base/shared.h"
#include "observe/collect/parts.h"

static void empty_table(void *object)
{
    struct kept_live_table *kept = object;

    progress_free(&kept->table.progress);
    saved_table_free(&kept->saved);
}

static void empty_part(void *object)
{
    struct engine_part *part = object;

    for (size_t i = 0; i < part->table_count; i++)
        shared_release(part->tables[i]);
    free(part->tables);
    saved_state_free(&part->saved);
}

static bool is_unchanged(const struct saved_table *a, const struct saved_table *b)
{
    return a->activity.stretch_count + b->activity.stretch_count == 0 &&
           a->activity.rows_per_second == b->activity.rows_per_second &&
           a->activity.changes_per_second == b->activity.changes_per_second &&
           a->activity.waiting_since_ms == b->activity.waiting_since_ms &&
           strcmp(a->progress, b->progress) == 0;
}

/* Tables come in order, so the search goes on from `at`. */
static struct kept_live_table *find_unchanged(const struct engine_part *earlier,
                                              const struct saved_table *saved, size_t *at)
{
    for (; earlier && *at < earlier->table_count; ++*at) {
        struct kept_live_table *kept = earlier->tables[*at];
        int order = compare_table_names(kept->saved.database, kept->saved.name, saved->database,
                                        saved->name);

        if (order >= 0)
            return order == 0 && is_unchanged(&kept->saved, saved) ? kept : NULL;
    }
    return NULL;
}

/* Takes over the saved table. NULL if its progress is damaged, which the lake makes up for. */
static struct kept_live_table *parse_table(struct saved_table *saved)
{
    struct kept_live_table *kept = shared_new(sizeof *kept, empty_table);
    struct error ignored;

    kept->saved = *saved;
    kept->table = (struct live_table){
        .database = saved->database, .name = saved->name, .activity = saved->activity};
    *saved = (struct saved_table){0};
    if (progress_from_text(kept->saved.progress, &kept->table.progress, &ignored))
        return kept;
    shared_release(kept);
    return NULL;
}

bool collect_engine(const struct round *round, void **collected, struct error *err)
{
    const struct pipeline *pipeline = &round->options->subject->pipeline;
    const struct engine_part *earlier = round->earlier;
    struct engine_part *part = *collected = shared_new(sizeof *part, empty_part);
    struct saved_state *saved = &part->saved;
    size_t at = 0;

    if (!saved_state_read(pipeline->state_dir, earlier ? &earlier->saved : NULL, saved, err))
        return false;
    for (size_t i = 0; i < saved->table_count; i++) {
        struct saved_table *table = &saved->tables[i];
        struct kept_live_table *kept = shared_keep(find_unchanged(earlier, table, &at));

        if (!kept && pipeline_selects(pipeline, table->database, table->name))
            kept = parse_table(table);
        if (kept)
            *ARRAY_PUSH(part->tables, part->table_count) = kept;
        saved_table_free(table);
    }
    saved->table_count = 0;
    part->facts = (struct engine_facts){.is_running = saved->is_running,
                                        .activity = saved->activity,
                                        .jobs = saved->jobs,
                                        .job_count = saved->is_running ? saved->job_count : 0,
                                        .events = saved->events,
                                        .event_count = saved->event_count,
                                        .recent = saved->recent,
                                        .history = saved->history};
    return true;
}
