/* A task's life, but for its commit. */
#include "lake/iceberg/compact/task.h"

#include "base/alloc.h"
#include "base/files.h"
#include "lake/iceberg/compact/policy.h"

static void add_data(struct compaction *task, const struct data_file *from)
{
    struct data_file *copy = data_file_copy(from);

    *ARRAY_PUSH(task->data.items, task->data.count) = copy;
    *ARRAY_PUSH(task->order.items, task->order.count) = copy;
    task->rows_total += from->file.record_count;
}

static void add_deletes(struct compaction *task, const struct delete_file *deletes)
{
    struct iceberg_files *list =
        deletes->file.content == CONTENT_POSITION_DELETES ? &task->positions : &task->equalities;

    *ARRAY_PUSH(list->items, list->count) = iceberg_file_copy(&deletes->file);
}

/* Adds the position deletes that reach those of the data files that lie in one partition. */
static bool add_positions(struct compaction *task, struct data_files files, struct error *err)
{
    struct survey survey;

    survey_partition(&survey, task->sink, &files.items[0]->file);

    bool ok = survey_count(&survey, err);

    for (size_t i = 0; ok && i < files.count; i++)
        survey_find(&survey, files.items[i]->path_hash)->is_chosen = true;
    for (size_t i = 0; ok && i < survey.positions.count; i++) {
        if (survey_rows_reaching(&survey, survey.positions.items[i], true) > 0)
            add_deletes(task, survey.positions.items[i]);
    }
    survey_release(&survey);
    return ok;
}

static bool list_for_rewrite(struct compaction *task, struct data_files inputs, struct error *err)
{
    const struct delete_files *deletes = &task->sink->inventory.deletes;

    for (size_t i = 0; i < inputs.count; i++)
        add_data(task, inputs.items[i]);
    for (size_t i = 0; i < deletes->count; i++) {
        const struct iceberg_file *file = &deletes->items[i].file;

        if (file->content == CONTENT_EQUALITY_DELETES &&
            (same_partition(file, &task->partition) ||
             equalities_are_global(task->sink->table, file)) &&
            equalities_reach_any(task->sink->table, &deletes->items[i], inputs))
            add_deletes(task, &deletes->items[i]);
    }
    return add_positions(task, inputs, err);
}

static bool list_for_fold(struct compaction *task, struct delete_list inputs, struct error *err)
{
    struct survey survey;

    survey_partition(&survey, task->sink, &task->partition);

    bool ok = survey_count(&survey, err);

    for (size_t i = 0; ok && i < inputs.count; i++) {
        for (size_t k = 0; k < inputs.items[i]->target_count; k++) {
            struct surveyed_data *data =
                survey_find(&survey, inputs.items[i]->targets[k].path_hash);

            if (data && !data->is_chosen) {
                data->is_chosen = true;
                add_data(task, data->file);
            }
        }
        add_deletes(task, inputs.items[i]);
    }
    survey_release(&survey);
    data_files_sort_by_partition(task->order);
    return ok;
}

static bool list_for_conversion(struct compaction *task, struct delete_list inputs,
                                struct error *err)
{
    struct data_files scope = equalities_scope(task->sink, &task->partition);
    struct data_files *order = &task->order;
    bool ok = true;

    for (size_t i = 0; i < inputs.count; i++)
        add_deletes(task, inputs.items[i]);
    for (size_t i = 0; i < scope.count; i++) {
        size_t k = inputs.count;

        while (k > 0 && !equalities_reach(task->sink->table, inputs.items[k - 1], scope.items[i]))
            k--;
        if (k > 0)
            add_data(task, scope.items[i]);
    }
    free(scope.items);
    data_files_sort_by_partition(*order);
    for (size_t first = 0, end = 1; ok && end <= order->count; end++) {
        if (end < order->count &&
            same_partition(&order->items[first]->file, &order->items[end]->file))
            continue;
        ok = add_positions(task, (struct data_files){order->items + first, end - first}, err);
        first = end;
    }
    return ok;
}

static int by_path(const void *left, const void *right)
{
    return strcmp(((const struct iceberg_file *)left)->path,
                  ((const struct iceberg_file *)right)->path);
}

static void sort_by_path(struct iceberg_files *files)
{
    if (files->count > 1)
        qsort(files->items, files->count, sizeof *files->items, by_path);
}

static bool list_files(struct compaction *task, const struct compaction_choice *choice,
                       struct error *err)
{
    bool ok;

    if (task->kind == COMPACTION_REWRITE)
        ok = list_for_rewrite(task, choice->data, err);
    else if (task->kind == COMPACTION_FOLD)
        ok = list_for_fold(task, choice->deletes, err);
    else
        ok = list_for_conversion(task, choice->deletes, err);
    data_files_sort_by_path(task->data);
    sort_by_path(&task->positions);
    sort_by_path(&task->equalities);
    return ok;
}

bool compaction_reads(const struct compaction *task, const struct iceberg_file *file)
{
    const struct iceberg_files *list =
        file->content == CONTENT_POSITION_DELETES ? &task->positions : &task->equalities;

    if (file->content == CONTENT_DATA)
        return data_files_find(task->data, span_of_text(file->path)) != NULL;
    return list->count > 0 && bsearch(file, list->items, list->count, sizeof *file, by_path);
}

bool compaction_holds(const struct compaction *task, const struct iceberg_file *file)
{
    static const enum compaction_kind replaced_by[] = {[CONTENT_DATA] = COMPACTION_REWRITE,
                                                       [CONTENT_POSITION_DELETES] = COMPACTION_FOLD,
                                                       [CONTENT_EQUALITY_DELETES] =
                                                           COMPACTION_CONVERT};

    return task->kind == replaced_by[file->content] && same_partition(&task->partition, file) &&
           compaction_reads(task, file);
}

/* Output goes beside its input, and so into the folder that the table's writer gave the partition.
 */
static char *choose_folder(const struct iceberg_table *table, const struct iceberg_file *input)
{
    char *folder = xasprintf("%s/data/", table->location);

    if (strncmp(input->path, folder, strlen(folder)) != 0) {
        folder[strlen(folder) - 1] = '\0';
        return folder;
    }
    free(folder);
    return files_parent(input->path);
}

static void init_layout(struct compaction *task, const struct iceberg_file *input)
{
    const struct iceberg_sink *sink = task->sink;
    const struct iceberg_spec *spec = iceberg_table_spec(sink->table, input->spec_id);
    struct layout *layout = &task->layout;

    layout->store = sink->layout.store;
    layout->data_folder = choose_folder(sink->table, input);
    layout->schema = &task->reader.schema;
    layout->settings = sink->layout.settings;
    schema_copy(&layout->key_schema, &sink->layout.key_schema);
    iceberg_spec_copy(&layout->spec, spec, &sink->table->schema);
}

bool compaction_advance(struct compaction *task, uint64_t rows, struct error *err)
{
    task->rows_done += rows;
    if (rows > 0)
        atomic_store(&task->control->bytes_done,
                     task->bytes_before + (uint64_t)((uint128)task->input_bytes * task->rows_done /
                                                     task->rows_total));
    return task_check_wanted(&task->control->cancelled, err);
}

/* Tells a file that is damaged or lost from one that was replaced and then removed. */
static bool was_overtaken(const struct compaction *task)
{
    struct iceberg_table *table = NULL;
    struct iceberg_files files = {0};
    struct error ignored;
    size_t live = 0;
    bool ok = iceberg_table_load(task->catalog, task->database, task->table, &table, &ignored) &&
              iceberg_table_files(table, NULL, 0, &files, &ignored);

    for (size_t i = 0; i < files.count && ok; i++)
        live += compaction_reads(task, &files.items[i]);
    iceberg_files_free(&files);
    iceberg_table_free(table);
    return ok && live < task->data.count + task->positions.count + task->equalities.count;
}

static bool run_part(struct compaction *task, struct task_control *control, struct error *err)
{
    task->control = control;
    task->reader.cancelled = &control->cancelled;
    if (compaction_advance(task, 0, err) &&
        (task->kind == COMPACTION_REWRITE ? compaction_rewrite_rows(task, err)
                                          : compaction_rewrite_deletes(task, err))) {
        atomic_store(&control->bytes_done, task->bytes_before + task->input_bytes);
        return true;
    }
    if (!atomic_load(&control->cancelled) && was_overtaken(task)) {
        err->kind = ERROR_TRANSIENT;
        error_prefix(err, "its files were replaced while it was being compacted");
    }
    return false;
}

static bool run_task(void *self, struct task_control *control, struct error *err)
{
    for (struct compaction *part = self; part; part = part->next_part) {
        if (!run_part(part, control, err))
            return false;
    }
    return true;
}

void compaction_discard_deletes(struct compaction *task)
{
    for (size_t i = 0; !task->may_be_committed && i < task->written.count; i++)
        store_discard(task->layout.store, task->written.items[i].file.path);
    delete_files_free(&task->written);
}

static void free_part(struct compaction *task)
{
    struct compaction **link = &task->sink->compaction.open;

    while (*link != task)
        link = &(*link)->next;
    *link = task->next;
    task->sink->compaction.is_stale |= task->control && !task->may_be_committed;
    compaction_discard_deletes(task);
    for (size_t i = 0; i < task->outputs.count; i++) {
        if (!task->may_be_committed)
            store_discard(task->layout.store, task->outputs.items[i]->file.path);
        data_file_free(task->outputs.items[i]);
    }
    for (size_t i = 0; i < task->data.count; i++)
        data_file_free(task->data.items[i]);
    free(task->outputs.items);
    free(task->data.items);
    free(task->order.items);
    iceberg_files_free(&task->positions);
    iceberg_files_free(&task->equalities);
    iceberg_file_free(&task->partition);
    layout_free(&task->layout);
    table_reader_free(&task->reader);
    free(task->database);
    free(task->table);
    free(task->description);
    free(task);
}

static void free_task(void *self)
{
    for (struct compaction *part = self, *next; part; part = next) {
        next = part->next_part;
        free_part(part);
    }
}

static struct task_summary summarize(struct compaction *task,
                                     const struct compaction_choice *choices)
{
    static const struct {
        const char *verb;
        const char *noun;
    } words[] = {[COMPACTION_REWRITE] = {"rewrite", "data"},
                 [COMPACTION_FOLD] = {"fold", "position delete"},
                 [COMPACTION_CONVERT] = {"convert", "equality delete"}};
    size_t count = 0;
    uint64_t bytes = 0;
    bool has_data = false;

    for (struct compaction *part = task; part; part = part->next_part, choices++) {
        count += choices->data.count + choices->deletes.count;
        has_data |= part->data.count > 0;
        part->bytes_before = bytes;
        part->input_bytes = compaction_choice_bytes(choices);
        bytes += part->input_bytes;
    }
    task->description = xasprintf("%s %zu %s file%s", has_data ? words[task->kind].verb : "remove",
                                  count, words[task->kind].noun, count == 1 ? "" : "s");
    return (struct task_summary){.kind = TASK_COMPACT,
                                 .description = task->description,
                                 .input_files = count,
                                 .input_bytes = bytes};
}

/* Sets *part after a failure too. */
static bool new_part(struct iceberg_sink *sink, const struct compaction_choice *choice,
                     size_t memory_bytes, struct compaction **part, struct error *err)
{
    const struct iceberg_file *input = choice->kind == COMPACTION_REWRITE
                                           ? &choice->data.items[0]->file
                                           : &choice->deletes.items[0]->file;
    struct compaction *task = *part = xmalloc(sizeof *task);

    *task = (struct compaction){.sink = sink,
                                .next = sink->compaction.open,
                                .kind = choice->kind,
                                .history_breaks = sink->compaction.history_breaks,
                                .sequence_number = sink->table->current->sequence_number,
                                .partition.spec_id = input->spec_id,
                                .catalog = sink->table->catalog,
                                .database = xstrdup(sink->table->database),
                                .table = xstrdup(sink->table->name),
                                .memory_bytes = memory_bytes};
    sink->compaction.open = task;
    sink->compaction.last_was_of_deletes = task->kind != COMPACTION_REWRITE;
    buf_append(&task->partition.partition, input->partition.data, input->partition.len);
    init_layout(task, input);
    return list_files(task, choice, err) &&
           table_reader_init(&task->reader, sink, &task->equalities, err);
}

bool compaction_new(struct iceberg_sink *sink, const struct compaction_choice *choices,
                    size_t count, size_t memory_bytes, struct task *planned, struct error *err)
{
    static const struct task_functions functions = {
        .run = run_task, .commit = compaction_commit, .free = free_task};
    struct compaction *task;
    bool ok = new_part(sink, choices, memory_bytes, &task, err);
    struct compaction *last = task;

    for (size_t i = 1; ok && i < count; i++, last = last->next_part)
        ok = new_part(sink, &choices[i], memory_bytes, &last->next_part, err);
    if (!ok) {
        free_task(task);
        return false;
    }
    *planned =
        (struct task){.functions = &functions, .self = task, .summary = summarize(task, choices)};
    return true;
}
