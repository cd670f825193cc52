#include "lake/iceberg/compact/policy.h"

#include "base/alloc.h"
#include "lake/iceberg/file_writer.h"

/* So many files of a tier are merged, and the next tier's files are so many times as large. */
#define FAN_IN 6
#define TIERS 4
/* The highest tier holds files that are large enough for readers, like the last of each loader. */
#define TOP_FAN_IN 12
/* Position delete files of the highest tier have fewer rows than this. */
#define TOP_DELETE_ROWS (UINT64_C(1) << 23)
/* Converting scans the keys of the partition, so it waits for more files than folding does. */
#define CONVERT_FILES 12
#define CONVERT_PERCENT 10

#define ROUTINE_DELETED_PERCENT 30
#define TIDY_DELETED_PERCENT 10
/* Routine work leaves less waste than this to the tiers, since each task costs a snapshot. */
#define MIN_WASTED_DELETES 32768
#define MIN_WASTED_SHARE 128 /* Of the target size. */

struct candidate {
    struct data_file *file;
    uint64_t live_bytes;
    bool is_due; /* Worth rewriting on its own. */
};

struct chooser {
    const struct survey *survey;
    struct delete_list global;
    const struct upkeep_request *request;
    const struct write_settings *settings;
    struct compaction_choice *choice;
};

static uint64_t share_of(uint64_t bytes, uint64_t part, uint64_t whole)
{
    return part >= whole ? bytes : (uint64_t)((uint128)bytes * part / whole);
}

static bool reaches_percent(uint64_t part, uint64_t whole, unsigned percent)
{
    return (uint128)part * 100 >= (uint128)whole * percent;
}

static bool has_many_equalities(const struct iceberg_totals *totals)
{
    return totals->equality_deletes >= MIN_WASTED_DELETES &&
           reaches_percent(totals->equality_deletes, totals->records, CONVERT_PERCENT);
}

/* Some readers refuse a table that has any, and only another writer leaves them. */
static bool has_unwanted_equalities(const struct iceberg_sink *sink,
                                    const struct iceberg_totals *totals)
{
    return sink->layout.schema && sink->layout.delete_mode == DELETE_MODE_POSITION &&
           totals->equality_deletes > 0;
}

bool compaction_may_be_due(const struct iceberg_sink *sink, const struct iceberg_totals *totals,
                           uint64_t target_file_bytes)
{
    return totals->data_files >= FAN_IN || totals->delete_files >= FAN_IN ||
           has_many_equalities(totals) || has_unwanted_equalities(sink, totals) ||
           totals->position_deletes >= MIN_WASTED_DELETES ||
           (totals->position_deletes > 0 &&
            share_of(totals->bytes, totals->position_deletes, totals->records) >=
                target_file_bytes / MIN_WASTED_SHARE);
}

struct tiers {
    uint64_t top; /* Sizes from here on are in no tier. */
    size_t counts[TIERS];
};

static uint64_t tier_limit(const struct tiers *tiers, size_t tier)
{
    uint64_t limit = tiers->top;

    for (size_t i = tier + 1; i < TIERS; i++)
        limit /= FAN_IN;
    return limit;
}

static void tiers_add(struct tiers *tiers, uint64_t size)
{
    size_t tier = 0;

    while (tier < TIERS && size >= tier_limit(tiers, tier))
        tier++;
    if (tier < TIERS)
        tiers->counts[tier]++;
}

/* The size below which files are to be merged, or 0 if no tier is full. */
static uint64_t tiers_due_below(const struct tiers *tiers)
{
    for (size_t tier = 0; tier < TIERS; tier++) {
        if (tiers->counts[tier] >= (tier + 1 < TIERS ? FAN_IN : TOP_FAN_IN))
            return tier_limit(tiers, tier);
    }
    return 0;
}

static bool is_routine(const struct chooser *chooser)
{
    return chooser->request->goal == UPKEEP_ROUTINE;
}

static bool is_held(const struct chooser *chooser, const struct iceberg_file *file)
{
    return compaction_holding(chooser->survey->sink, file) != NULL;
}

static bool any_reaches(const struct chooser *chooser, struct delete_list equalities,
                        const struct data_file *data)
{
    for (size_t i = equalities.count; i > 0; i--) {
        if (equalities_reach(chooser->survey->sink->table, equalities.items[i - 1], data))
            return true;
    }
    return false;
}

static bool is_due(const struct chooser *chooser, const struct surveyed_data *data,
                   uint64_t wasted_bytes)
{
    const struct iceberg_file *file = &data->file->file;

    if (is_routine(chooser))
        return data->deleted_rows > 0 &&
               reaches_percent(data->deleted_rows, file->record_count, ROUTINE_DELETED_PERCENT) &&
               wasted_bytes >= chooser->settings->target_file_bytes / MIN_WASTED_SHARE;
    if (chooser->request->goal == UPKEEP_TIDY)
        return reaches_percent(data->deleted_rows, file->record_count, TIDY_DELETED_PERCENT);
    /* Our own output is oversized only where the target is too small to be met. */
    return data->deleted_rows > 0 ||
           (file->bytes > chooser->settings->max_file_bytes && file->record_count > 1 &&
            !data->file->is_rewritten) ||
           any_reaches(chooser, chooser->survey->equalities, data->file) ||
           any_reaches(chooser, chooser->global, data->file);
}

/* Adding a load scans every file that holds changes, so while loads are to come their rows are kept
 * apart from those. */
static struct candidate *list_candidates(const struct chooser *chooser, bool of_loads,
                                         size_t *count)
{
    struct candidate *candidates = xcalloc(chooser->survey->data_count, sizeof *candidates);

    *count = 0;
    for (size_t i = 0; i < chooser->survey->data_count; i++) {
        const struct surveyed_data *data = &chooser->survey->data[i];
        const struct iceberg_file *file = &data->file->file;
        uint64_t wasted = share_of(file->bytes, data->deleted_rows, file->record_count);

        if ((chooser->request->is_loading && file_came_from_load(file)) == of_loads &&
            !is_held(chooser, file))
            candidates[(*count)++] = (struct candidate){.file = data->file,
                                                        .live_bytes = file->bytes - wasted,
                                                        .is_due = is_due(chooser, data, wasted)};
    }
    return candidates;
}

/* Keeps the candidates that should be rewritten, and gives how many they are. */
static size_t keep_wanted(const struct chooser *chooser, struct candidate *candidates, size_t count)
{
    uint64_t target = chooser->settings->target_file_bytes;
    struct tiers tiers = {.top = target / 2};
    bool any_due = false;
    size_t kept = 0;

    for (size_t i = 0; i < count; i++) {
        tiers_add(&tiers, candidates[i].live_bytes);
        any_due |= candidates[i].is_due;
    }

    /* Files that are due shrink, so middling ones wait to see what is left to merge with. */
    uint64_t below = is_routine(chooser) ? tiers_due_below(&tiers) : target / 4 * (any_due ? 1 : 3);
    bool only_small = is_routine(chooser) && below > 0;

    for (size_t i = 0; i < count; i++) {
        if (candidates[i].live_bytes < below || (candidates[i].is_due && !only_small))
            candidates[kept++] = candidates[i];
    }
    return kept;
}

static int by_keys_and_age(const void *left, const void *right)
{
    const struct data_file *a = ((const struct candidate *)left)->file;
    const struct data_file *b = ((const struct candidate *)right)->file;
    int order = span_compare(buf_span(&a->range.lower), buf_span(&b->range.lower));

    if (order == 0 && a->file.sequence_number != b->file.sequence_number)
        order = a->file.sequence_number < b->file.sequence_number ? -1 : 1;
    return order != 0 ? order : strcmp(a->file.path, b->file.path);
}

static uint64_t files_needed(uint64_t bytes, uint64_t target)
{
    return bytes / target + (bytes % target > 0);
}

/* How many of the first candidates make one task: about an even share of them all, so that tasks
 * can run side by side. Gives 0 if rewriting would gain nothing. */
static size_t measure_task(const struct chooser *chooser, const struct candidate *candidates,
                           size_t count)
{
    uint64_t target = chooser->settings->target_file_bytes;
    uint64_t max_rows = compaction_max_rows(chooser->request->memory_bytes);
    uint64_t total = 0;
    uint64_t bytes = 0;
    uint64_t rows = 0;
    bool any_due = false;
    bool gains = false;
    size_t taken = 0;

    for (size_t i = 0; i < count; i++)
        total += candidates[i].live_bytes;

    uint64_t share = total / MAX(files_needed(total, target), 1);

    while (taken < count) {
        const struct candidate *next = &candidates[taken];

        rows += next->file->file.record_count;
        if (gains && (bytes + next->live_bytes > target || bytes + next->live_bytes / 2 > share ||
                      rows > max_rows))
            break;
        bytes += next->live_bytes;
        any_due |= next->is_due;
        taken++;
        gains = any_due || files_needed(bytes, target) < taken;
    }
    return gains ? taken : 0;
}

static bool choose_rewrite(const struct chooser *chooser, bool of_loads)
{
    struct compaction_choice *choice = chooser->choice;
    size_t count;
    struct candidate *candidates = list_candidates(chooser, of_loads, &count);

    count = keep_wanted(chooser, candidates, count);
    qsort(candidates, count, sizeof *candidates, by_keys_and_age);
    count = measure_task(chooser, candidates, count);
    for (size_t i = 0; i < count; i++)
        *ARRAY_PUSH(choice->data.items, choice->data.count) = candidates[i].file;
    free(candidates);
    if (count > 0)
        choice->kind = COMPACTION_REWRITE;
    return count > 0;
}

static bool settle_deletes(const struct chooser *chooser, enum compaction_kind kind, bool is_worth)
{
    if (is_worth)
        chooser->choice->kind = kind;
    else
        chooser->choice->deletes.count = 0;
    return is_worth;
}

/* A full compaction gets rid of deletes by rewriting, and so chooses only those that are dead. */
static bool choose_conversion(const struct chooser *chooser)
{
    const struct survey *survey = chooser->survey;
    struct delete_list *chosen = &chooser->choice->deletes;
    bool only_dead = chooser->request->goal == UPKEEP_FULL;

    if (survey->equalities.count == 0 ||
        (is_routine(chooser) && survey->equalities.count < CONVERT_FILES &&
         !has_many_equalities(&survey->totals) &&
         !has_unwanted_equalities(survey->sink, &survey->totals)))
        return false;
    /* Two at once would both scan the partition. */
    for (size_t i = 0; i < survey->equalities.count; i++) {
        if (is_held(chooser, &survey->equalities.items[i]->file))
            return false;
    }

    struct data_files scope = equalities_scope(survey->sink, &survey->equalities.items[0]->file);

    for (size_t i = 0; i < survey->equalities.count; i++) {
        struct delete_file *deletes = survey->equalities.items[i];

        if (!only_dead || !equalities_reach_any(survey->sink->table, deletes, scope))
            *ARRAY_PUSH(chosen->items, chosen->count) = deletes;
    }
    free(scope.items);
    return settle_deletes(chooser, COMPACTION_CONVERT, chosen->count > 0);
}

/* A file with all the deletes of one data file, and no others, is as good as it gets. */
static bool may_fold(const struct chooser *chooser, const struct delete_file *deletes)
{
    const struct surveyed_data *target =
        deletes->target_count == 1 ? survey_find(chooser->survey, deletes->targets[0].path_hash)
                                   : NULL;

    return !(target && target->deleted_rows == deletes->file.record_count) &&
           !is_held(chooser, &deletes->file);
}

static bool is_mostly_dead(const struct chooser *chooser, uint64_t rows, uint64_t live)
{
    uint64_t dead = rows - MIN(rows, live);

    return is_routine(chooser) ? dead >= live && dead >= MIN_WASTED_DELETES : dead >= live;
}

static uint64_t fold_limit(const struct chooser *chooser)
{
    const struct survey *survey = chooser->survey;
    struct tiers tiers = {.top = TOP_DELETE_ROWS};

    if (!is_routine(chooser))
        return chooser->request->goal == UPKEEP_FULL ? 0 : TOP_DELETE_ROWS;
    for (size_t i = 0; i < survey->positions.count; i++) {
        if (may_fold(chooser, survey->positions.items[i]))
            tiers_add(&tiers, survey_rows_reaching(survey, survey->positions.items[i], false));
    }
    return tiers_due_below(&tiers);
}

static bool choose_fold(const struct chooser *chooser)
{
    const struct survey *survey = chooser->survey;
    struct delete_list *chosen = &chooser->choice->deletes;
    uint64_t below = fold_limit(chooser);
    uint64_t total = 0;
    bool any_dead = false;

    for (size_t i = 0; i < survey->positions.count && total < TOP_DELETE_ROWS * FAN_IN; i++) {
        struct delete_file *deletes = survey->positions.items[i];
        uint64_t live = survey_rows_reaching(survey, deletes, false);
        bool is_dead = is_mostly_dead(chooser, deletes->file.record_count, live);

        if ((!is_dead && live >= below) || !may_fold(chooser, deletes))
            continue;
        *ARRAY_PUSH(chosen->items, chosen->count) = deletes;
        any_dead |= is_dead;
        total += live;
    }
    return settle_deletes(chooser, COMPACTION_FOLD, any_dead || chosen->count > 1);
}

static bool is_being_rewritten(const struct chooser *chooser)
{
    for (size_t i = 0; i < chooser->survey->data_count; i++) {
        if (is_held(chooser, &chooser->survey->data[i].file->file))
            return true;
    }
    return false;
}

static bool choose_data(const struct chooser *chooser)
{
    return choose_rewrite(chooser, false) ||
           (chooser->request->is_loading && choose_rewrite(chooser, true));
}

static bool choose_deletes(const struct chooser *chooser)
{
    return choose_conversion(chooser) || choose_fold(chooser);
}

void compaction_choose(const struct survey *survey, struct delete_list global,
                       const struct upkeep_request *request, struct compaction_choice *choice)
{
    struct chooser chooser = {.survey = survey,
                              .global = global,
                              .request = request,
                              .settings = &survey->sink->layout.settings,
                              .choice = choice};

    /* Beside the stream they take turns, since a busy engine may find both due every time. */
    bool deletes_first = is_routine(&chooser) && !survey->sink->compaction.last_was_of_deletes;

    if ((deletes_first && choose_deletes(&chooser)) || choose_data(&chooser) || deletes_first)
        return;
    /* On request deletes wait for the rewrites, which leave fewer of them. */
    if (is_routine(&chooser) || !is_being_rewritten(&chooser))
        choose_deletes(&chooser);
}

uint64_t compaction_choice_bytes(const struct compaction_choice *choice)
{
    uint64_t bytes = 0;

    for (size_t i = 0; i < choice->data.count; i++)
        bytes += choice->data.items[i]->file.bytes;
    for (size_t i = 0; i < choice->deletes.count; i++)
        bytes += choice->deletes.items[i]->file.bytes;
    return bytes;
}

void compaction_choice_free(struct compaction_choice *choice)
{
    free(choice->data.items);
    free(choice->deletes.items);
    *choice = (struct compaction_choice){0};
}
