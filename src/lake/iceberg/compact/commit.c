/* Commits a task on whatever the table has become since its plan.
 *
 * New equality deletes reach a rewrite's output by its sequence number, and new position deletes,
 * ours or another engine's, are carried over. So a task loses only if its own inputs are gone, or
 * if the table may have been rolled back.
 */
#include "lake/iceberg/commit.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "lake/iceberg/compact/survey.h"

#define COMMIT_ATTEMPTS 10
#define RETRY_STEP_MS 10

static bool lose(const struct compaction *task, const char *cause, struct error *err)
{
    return error_set(err, ERROR_TRANSIENT,
                     "another program %s lake table %s during a compaction; try again", cause,
                     task->sink->location);
}

/* Marks a rewrite's inputs as chosen. */
static bool check_inputs(const struct compaction *task, struct survey *survey, struct error *err)
{
    const size_t held[] = {[COMPACTION_REWRITE] = task->data.count,
                           [COMPACTION_FOLD] = task->positions.count,
                           [COMPACTION_CONVERT] = task->equalities.count};
    size_t live = 0;

    if (task->history_breaks != task->sink->compaction.history_breaks)
        return lose(task, "rolled back, or expired the recent history of,", err);
    for (size_t i = 0; i < survey->data_count; i++) {
        survey->data[i].is_chosen = compaction_holds(task, &survey->data[i].file->file);
        live += survey->data[i].is_chosen;
    }
    for (size_t i = 0; i < survey->positions.count; i++)
        live += compaction_holds(task, &survey->positions.items[i]->file);
    for (size_t i = 0; i < survey->equalities.count; i++)
        live += compaction_holds(task, &survey->equalities.items[i]->file);
    return live == held[task->kind] || lose(task, "replaced files of", err);
}

static bool carry_deletes(struct compaction *task, const struct survey *survey, struct error *err)
{
    struct delete_list late = {0};

    for (size_t i = 0; i < survey->positions.count; i++) {
        struct delete_file *deletes = survey->positions.items[i];

        if (survey_rows_reaching(survey, deletes, true) > 0 &&
            !compaction_reads(task, &deletes->file))
            *ARRAY_PUSH(late.items, late.count) = deletes;
    }

    bool ok = compaction_carry_deletes(task, late, err);

    free(late.items);
    return ok;
}

/* Equality deletes are spent once the task has applied them to all that they reach. A conversion
 * may find that a rewrite has since given them more to reach; they then stay for the next one. */
static void list_spent_equalities(const struct compaction *task, const struct survey *survey,
                                  struct strings *removed)
{
    if (survey->equalities.count == 0)
        return;

    struct data_files scope = equalities_scope(task->sink, &task->partition);
    struct data_files others = {0};

    for (size_t i = 0; i < scope.count; i++) {
        if (!compaction_reads(task, &scope.items[i]->file))
            *ARRAY_PUSH(others.items, others.count) = scope.items[i];
    }
    for (size_t i = 0; i < survey->equalities.count; i++) {
        const struct delete_file *deletes = survey->equalities.items[i];
        const struct compaction *holder = compaction_holding(task->sink, &deletes->file);

        if ((!holder || holder == task) &&
            !equalities_reach_any(task->sink->table, deletes,
                                  compaction_reads(task, &deletes->file) ? others : scope))
            strings_add(removed, deletes->file.path);
    }
    free(scope.items);
    free(others.items);
}

static void list_removed(const struct compaction *task, const struct survey *survey,
                         struct strings *removed)
{
    for (size_t i = 0; i < survey->data_count; i++) {
        if (survey->data[i].is_chosen)
            strings_add(removed, survey->data[i].file->file.path);
    }
    for (size_t i = 0; i < survey->positions.count; i++) {
        const struct delete_file *deletes = survey->positions.items[i];
        const struct compaction *holder = compaction_holding(task->sink, &deletes->file);

        if (holder ? holder == task : survey_rows_reaching(survey, deletes, false) == 0)
            strings_add(removed, deletes->file.path);
    }
    list_spent_equalities(task, survey, removed);
}

static bool prepare(struct compaction *task, struct strings *removed, struct error *err)
{
    struct survey survey;

    if (!iceberg_sink_prepare(task->sink, err))
        return false;
    survey_partition(&survey, task->sink, &task->partition);

    bool ok = check_inputs(task, &survey, err) && survey_count(&survey, err) &&
              (task->kind != COMPACTION_REWRITE || carry_deletes(task, &survey, err));

    if (ok)
        list_removed(task, &survey, removed);
    survey_release(&survey);
    return ok;
}

static size_t count_written(const struct compaction *task)
{
    size_t count = 0;

    for (const struct compaction *part = task; part; part = part->next_part)
        count += part->written.count;
    return count;
}

static bool publish(struct compaction *task, const struct strings *removed,
                    struct iceberg_table **next, struct error *err)
{
    struct properties summary = {0};
    struct iceberg_commit commit = {
        .is_rewrite = true, .removed_paths = removed, .summary = &summary};
    struct iceberg_file **files = NULL;
    bool is_conversion = task->kind == COMPACTION_CONVERT;

    for (struct compaction *part = task; part; part = part->next_part) {
        for (size_t i = 0; i < part->outputs.count; i++)
            *ARRAY_PUSH(files, commit.file_count) = &part->outputs.items[i]->file;
        for (size_t i = 0; i < part->written.count; i++)
            *ARRAY_PUSH(files, commit.file_count) = &part->written.items[i].file;
    }
    commit.files = files;
    /* Another engine's rewrite counts on equality deletes to reach its output, and looks for new
     * position deletes in no "replace" snapshot. Under that name we would let it revive rows. */
    if (is_conversion && count_written(task) > 0)
        properties_set(&summary, "operation", "overwrite");

    bool ok = iceberg_commit(task->sink->table, &commit, next, err);

    for (struct compaction *part = task; part; part = part->next_part)
        part->may_be_committed = ok ? *next != NULL : err->kind != ERROR_TRANSIENT;
    properties_free(&summary);
    free(files);
    return ok;
}

/* The sink may have been started, with another key, since the plan. */
static bool has_same_key(const struct compaction *task)
{
    const struct schema *ours = &task->layout.key_schema;
    const struct schema *sinks = &task->sink->layout.key_schema;

    return ours->field_count > 0 && ours->field_count == sinks->field_count &&
           ours->fields[0].id == sinks->fields[0].id &&
           ours->fields[0].nullable == sinks->fields[0].nullable &&
           type_equal(ours->fields[0].type, sinks->fields[0].type);
}

static void add_to_inventory(struct compaction *task)
{
    struct file_inventory *inventory = &task->sink->inventory;
    bool has_converted = task->kind == COMPACTION_CONVERT && task->written.count > 0;

    for (size_t i = 0; has_converted && i < inventory->data.count; i++) {
        struct data_file *data = inventory->data.items[i];

        if (compaction_reads(task, &data->file)) {
            data_file_drop_bitmap(data, inventory->budgets);
            data->may_have_deletes = true;
        }
    }
    for (size_t i = 0; i < task->outputs.count; i++) {
        if (!has_same_key(task))
            key_range_free(&task->outputs.items[i]->range);
        *ARRAY_PUSH(inventory->data.items, inventory->data.count) = task->outputs.items[i];
    }
    task->outputs.count = 0;
    file_inventory_add_deletes(inventory, &task->written);
}

static bool try_commit(struct compaction *task, bool *is_done, struct error *err)
{
    struct iceberg_table *next = NULL;
    struct strings removed = {0};
    bool ok = true;

    for (struct compaction *part = task; ok && part; part = part->next_part)
        ok = prepare(part, &removed, err);
    *is_done = ok && removed.count + count_written(task) == 0;
    if (ok && !*is_done)
        ok = publish(task, &removed, &next, err);
    if (next) {
        iceberg_sink_set_table(task->sink, next);
        file_inventory_remove(&task->sink->inventory, &removed);
        for (struct compaction *part = task; part; part = part->next_part)
            add_to_inventory(part);
        file_inventory_committed(&task->sink->inventory);
        *is_done = true;
    }
    strings_free(&removed);
    return ok;
}

bool compaction_commit(void *self, struct error *err)
{
    struct compaction *task = self;

    for (int attempt = 0; attempt < COMMIT_ATTEMPTS; attempt++) {
        bool is_done;
        bool changed;

        if (!try_commit(task, &is_done, err)) {
            if (task->may_be_committed)
                task->sink->compaction.is_stale = true;
            if (task->may_be_committed || !iceberg_sink_recover(task->sink, err))
                return false;
            continue;
        }
        if (is_done)
            return true;
        clock_sleep_ms((int64_t)attempt * RETRY_STEP_MS);
        if (!iceberg_sink_refresh(task->sink, &changed, err))
            return false;
    }
    return lose(task, "kept committing to", err);
}
