/* Finds the partitions most in need of a task, and looks at no file where the totals suffice. */
#include "base/alloc.h"
#include "lake/iceberg/compact/policy.h"

static struct delete_list list_global(const struct iceberg_sink *sink)
{
    struct delete_list global = {0};

    for (size_t i = 0; i < sink->inventory.deletes.count; i++) {
        struct delete_file *deletes = &sink->inventory.deletes.items[i];

        if (deletes->file.content == CONTENT_EQUALITY_DELETES &&
            equalities_are_global(sink->table, &deletes->file))
            *ARRAY_PUSH(global.items, global.count) = deletes;
    }
    return global;
}

static int by_most_files(const void *left, const void *right)
{
    const struct iceberg_totals *a = &((const struct survey *)left)->totals;
    const struct iceberg_totals *b = &((const struct survey *)right)->totals;
    uint64_t a_files = a->data_files + a->delete_files;
    uint64_t b_files = b->data_files + b->delete_files;

    return (a_files < b_files) - (a_files > b_files);
}

static void note_first_files(struct iceberg_sink *sink)
{
    struct name_set *first = &sink->compaction.first_files;

    for (size_t i = 0; i < sink->inventory.data.count; i++)
        name_set_add(first, file_name_of(sink->inventory.data.items[i]->file.path));
    for (size_t i = 0; i < sink->inventory.deletes.count; i++)
        name_set_add(first, file_name_of(sink->inventory.deletes.items[i].file.path));
}

/* Beside a steady writer a request would never end, unless each task uses up a first file. */
static bool chases_rival(const struct compaction_state *state,
                         const struct compaction_choice *choice)
{
    bool has_first = false;

    for (size_t i = 0; i < choice->data.count; i++)
        has_first |=
            name_set_contains(&state->first_files, file_name_of(choice->data.items[i]->file.path));
    for (size_t i = 0; i < choice->deletes.count; i++)
        has_first |= name_set_contains(&state->first_files,
                                       file_name_of(choice->deletes.items[i]->file.path));
    return state->has_rival && !has_first;
}

struct choices {
    struct compaction_choice *items; /* Of one kind. */
    size_t count;
    uint64_t bytes;
};

static void keep_if_fit(struct choices *choices, struct compaction_choice *choice)
{
    if (choice->kind == COMPACTION_NONE ||
        (choices->count > 0 && choice->kind != choices->items->kind)) {
        compaction_choice_free(choice);
        return;
    }
    choices->bytes += compaction_choice_bytes(choice);
    *ARRAY_PUSH(choices->items, choices->count) = *choice;
}

static bool choose(struct iceberg_sink *sink, const struct upkeep_request *request,
                   struct choices *choices, struct error *err)
{
    uint64_t target = sink->layout.settings.target_file_bytes;
    struct delete_list global = list_global(sink);
    size_t count;
    struct survey *surveys = survey_table(sink, &count);
    /* Global deletes tie the partitions together, so that each needs a commit of its own. */
    size_t apart = global.count > 0 ? 1 : count;
    bool ok = true;

    if (request->goal != UPKEEP_ROUTINE && sink->compaction.first_files.count == 0)
        note_first_files(sink);
    if (count > 1)
        qsort(surveys, count, sizeof *surveys, by_most_files);
    for (size_t i = 0;
         ok && i < count && task_has_room(choices->count, choices->bytes, apart, target); i++) {
        struct compaction_choice choice = {0};

        if (request->goal == UPKEEP_ROUTINE &&
            !compaction_may_be_due(sink, &surveys[i].totals, target))
            continue;
        if ((ok = survey_count(&surveys[i], err)))
            compaction_choose(&surveys[i], global, request, &choice);
        if (request->goal != UPKEEP_ROUTINE && chases_rival(&sink->compaction, &choice))
            compaction_choice_free(&choice);
        keep_if_fit(choices, &choice);
    }
    surveys_free(surveys, count);
    free(global.items);
    return ok;
}

static bool plan(struct iceberg_sink *sink, const struct upkeep_request *request, struct task *task,
                 struct error *err)
{
    struct choices choices = {0};
    bool ok = iceberg_sink_prepare(sink, err) && choose(sink, request, &choices, err) &&
              (choices.count == 0 || compaction_new(sink, choices.items, choices.count,
                                                    request->memory_bytes, task, err));

    for (size_t i = 0; i < choices.count; i++)
        compaction_choice_free(&choices.items[i]);
    free(choices.items);
    return ok;
}

static bool is_settled(const struct iceberg_sink *sink, const struct upkeep_request *request)
{
    const struct iceberg_table *table = sink->table;

    if (memcmp(&table->totals, &sink->compaction.settled, sizeof table->totals) == 0 &&
        sink->compaction.settled_while_loading == request->is_loading)
        return true;

    struct write_settings settings =
        write_settings_choose(&sink->config->table_properties, &table->properties);

    return !compaction_may_be_due(sink, &table->totals, settings.target_file_bytes);
}

bool iceberg_plan_compaction(void *self, const struct upkeep_request *request, struct task *task,
                             struct error *err)
{
    struct iceberg_sink *sink = self;
    struct compaction_state *state = &sink->compaction;
    bool is_routine = request->goal == UPKEEP_ROUTINE;
    bool had_inventory = sink->has_inventory;
    bool changed;

    /* The inventory already shows the table as the next commit will leave it. */
    if (sink->reshape.is_pending)
        return true;
    if (state->is_stale && !iceberg_sink_refresh(sink, &changed, err))
        return false;
    state->is_stale = false;
    if (!sink->table->current || request->goal == UPKEEP_RESCALE ||
        (is_routine && is_settled(sink, request)))
        return true;
    while (!plan(sink, request, task, err)) {
        if (!iceberg_sink_recover(sink, err))
            return false;
    }
    if (state->open)
        return true;
    if (is_routine) {
        state->settled = sink->table->totals;
        state->settled_while_loading = request->is_loading;
    }
    /* Most tables are idle, and should not hold on to their lists of files. */
    if (!had_inventory)
        iceberg_sink_drop_inventory(sink);
    return true;
}
