#include "lake/iceberg/compact/survey.h"

#include "base/alloc.h"
#include "lake/iceberg/position_file.h"

struct member {
    const struct iceberg_file *file;
    size_t index; /* Among the data files, or else among the delete files. */
};

static struct member member_at(const struct file_inventory *inventory, size_t number)
{
    if (number < inventory->data.count)
        return (struct member){&inventory->data.items[number]->file, number};
    number -= inventory->data.count;
    return (struct member){&inventory->deletes.items[number].file, number};
}

static void add_member(struct survey *survey, struct member member)
{
    struct file_inventory *inventory = &survey->sink->inventory;
    struct delete_list *list =
        member.file->content == CONTENT_POSITION_DELETES ? &survey->positions : &survey->equalities;

    iceberg_totals_add(&survey->totals, member.file);
    if (member.file->content == CONTENT_DATA)
        ARRAY_PUSH(survey->data, survey->data_count)->file = inventory->data.items[member.index];
    else
        *ARRAY_PUSH(list->items, list->count) = &inventory->deletes.items[member.index];
}

static int by_partition(const void *left, const void *right)
{
    return iceberg_partition_compare(((const struct member *)left)->file,
                                     ((const struct member *)right)->file);
}

struct survey *survey_table(struct iceberg_sink *sink, size_t *count)
{
    size_t member_count = sink->inventory.data.count + sink->inventory.deletes.count;
    struct member *members = xcalloc(member_count, sizeof *members);
    struct survey *surveys = NULL;

    for (size_t i = 0; i < member_count; i++)
        members[i] = member_at(&sink->inventory, i);
    qsort(members, member_count, sizeof *members, by_partition);
    *count = 0;
    for (size_t i = 0; i < member_count; i++) {
        if (i == 0 || !same_partition(members[i - 1].file, members[i].file))
            ARRAY_PUSH(surveys, *count)->sink = sink;
        add_member(&surveys[*count - 1], members[i]);
    }
    free(members);
    return surveys;
}

void survey_partition(struct survey *survey, struct iceberg_sink *sink,
                      const struct iceberg_file *member)
{
    *survey = (struct survey){.sink = sink};
    for (size_t i = 0; i < sink->inventory.data.count + sink->inventory.deletes.count; i++) {
        struct member other = member_at(&sink->inventory, i);

        if (same_partition(other.file, member))
            add_member(survey, other);
    }
}

void survey_release(struct survey *survey)
{
    free(survey->data);
    free(survey->positions.items);
    free(survey->equalities.items);
    *survey = (struct survey){0};
}

void surveys_free(struct survey *surveys, size_t count)
{
    for (size_t i = 0; i < count; i++)
        survey_release(&surveys[i]);
    free(surveys);
}

static int by_path_hash(const void *left, const void *right)
{
    uint64_t a = ((const struct surveyed_data *)left)->file->path_hash;
    uint64_t b = ((const struct surveyed_data *)right)->file->path_hash;

    return (a > b) - (a < b);
}

struct surveyed_data *survey_find(const struct survey *survey, uint64_t path_hash)
{
    size_t low = 0;
    size_t high = survey->data_count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (survey->data[middle].file->path_hash < path_hash)
            low = middle + 1;
        else
            high = middle;
    }
    return low < survey->data_count && survey->data[low].file->path_hash == path_hash
               ? &survey->data[low]
               : NULL;
}

/* With this, a hash names one live file, so each delete counts for the file that it names. */
static bool check_distinct(const struct survey *survey, struct error *err)
{
    for (size_t i = 1; i < survey->data_count; i++) {
        if (by_path_hash(&survey->data[i - 1], &survey->data[i]) == 0)
            return error_set(err, ERROR_TABLE,
                             "lake table %s lists %s twice; rewrite it with the engine that added "
                             "the file",
                             survey->sink->location, survey->data[i].file->file.path);
    }
    return true;
}

bool survey_count(struct survey *survey, struct error *err)
{
    if (survey->data_count > 1)
        qsort(survey->data, survey->data_count, sizeof *survey->data, by_path_hash);
    for (size_t i = 0; i < survey->positions.count; i++) {
        struct delete_file *deletes = survey->positions.items[i];

        if (!position_file_count(survey->sink->layout.store, deletes, err))
            return false;
        for (size_t k = 0; k < deletes->target_count; k++) {
            struct surveyed_data *target = survey_find(survey, deletes->targets[k].path_hash);

            if (target)
                target->deleted_rows += deletes->targets[k].rows;
        }
    }
    return check_distinct(survey, err);
}

uint64_t survey_rows_reaching(const struct survey *survey, const struct delete_file *positions,
                              bool chosen)
{
    uint64_t rows = 0;

    for (size_t i = 0; i < positions->target_count; i++) {
        const struct surveyed_data *target = survey_find(survey, positions->targets[i].path_hash);

        if (target && target->is_chosen == chosen)
            rows += positions->targets[i].rows;
    }
    return rows;
}

/* As in Iceberg's own reader, a spec whose fields are all void counts as unpartitioned. */
bool equalities_are_global(const struct iceberg_table *table, const struct iceberg_file *deletes)
{
    const struct iceberg_spec *spec = iceberg_table_spec(table, deletes->spec_id);

    for (size_t i = 0; spec && i < spec->field_count; i++) {
        if (spec->fields[i].transform != TRANSFORM_VOID)
            return false;
    }
    return true;
}

bool equalities_reach(const struct iceberg_table *table, const struct delete_file *deletes,
                      const struct data_file *data)
{
    return data->file.sequence_number < deletes->file.sequence_number &&
           key_ranges_overlap(&deletes->range, &data->range) &&
           (same_partition(&deletes->file, &data->file) ||
            equalities_are_global(table, &deletes->file));
}

struct data_files equalities_scope(const struct iceberg_sink *sink,
                                   const struct iceberg_file *member)
{
    bool is_global = equalities_are_global(sink->table, member);
    struct data_files scope = {0};

    for (size_t i = 0; i < sink->inventory.data.count; i++) {
        if (is_global || same_partition(&sink->inventory.data.items[i]->file, member))
            *ARRAY_PUSH(scope.items, scope.count) = sink->inventory.data.items[i];
    }
    return scope;
}

bool equalities_reach_any(const struct iceberg_table *table, const struct delete_file *deletes,
                          struct data_files files)
{
    for (size_t i = 0; i < files.count; i++) {
        if (equalities_reach(table, deletes, files.items[i]))
            return true;
    }
    return false;
}

const struct compaction *compaction_holding(const struct iceberg_sink *sink,
                                            const struct iceberg_file *file)
{
    const struct compaction *task = sink->compaction.open;

    while (task && !compaction_holds(task, file))
        task = task->next;
    return task;
}
