#include "observe/advice/survey.h"

#include <math.h>

#include "base/alloc.h"

/* The first pass ends when no piece has more than this share of the rows. */
#define COARSE_SHARE (1.0 / 24)
#define SMALLEST_COARSE_ROWS 2000
#define COARSE_CUTS 192
#define COARSE_CUTS_A_ROUND 32
/* A search follows a few leads at a time to their end. */
#define SEARCH_CUTS 96
#define SEARCH_CUTS_A_ROUND 6
/* Even when time has run out. */
#define LEAST_ROUNDS 3
/* A piece is not worth cutting unless it could beat the best so far by this much. */
#define WORTH_A_CUT 1.1
#define PAGE_BYTES 15000.0
#define SECONDARY_ROW_BYTES 20

struct search {
    struct survey *survey;
    /* How promising a piece is; 0 leaves it alone. */
    double (*promise)(const struct search *search, const struct piece *piece);
    bool is_coarse;
    uint128 step;
    double floor; /* Pieces with no more rows are of no interest. */
};

/* MySQL reads a range of a descending part only forwards, and would sort it to find its end. */
static bool gives_ranges(const struct table_definition *definition, const struct index_part *part)
{
    return part->column != PART_EXPRESSION && !part->is_prefix && !part->descending &&
           key_kind_of(&definition->columns[part->column]) != KEY_OTHER;
}

const struct source_index *survey_find_index(const struct table_definition *definition,
                                             size_t column)
{
    for (size_t i = 0; i < definition->index_count; i++) {
        const struct source_index *index = &definition->indexes[i];

        if (index->kind == INDEX_SORTED && index->parts[0].column == column &&
            gives_ranges(definition, &index->parts[0]))
            return index;
    }
    return NULL;
}

bool survey_is_unique(const struct table_definition *definition, size_t column)
{
    for (size_t i = 0; i < definition->index_count; i++) {
        const struct source_index *index = &definition->indexes[i];

        if (index->unique && index->part_count == 1 && index->parts[0].column == column)
            return true;
    }
    return false;
}

static void piece_free(struct piece *piece)
{
    free(piece->prefix);
    key_free(&piece->first);
    key_free(&piece->low);
    key_free(&piece->high);
    key_free(&piece->pivot);
}

static void fit(struct survey *survey)
{
    struct dive **dives = (struct dive **)xcalloc(survey->count, sizeof *dives);
    bool is_numbered = survey->is_unique && key_kind_of(survey_column(survey, 0)) == KEY_NUMBER;

    for (size_t i = 0; i < survey->count; i++) {
        struct piece *piece = &survey->pieces[i];

        dives[i] = &piece->dive;
        piece->dive.most =
            is_numbered ? (double)key_distance(&piece->low, &piece->high) + 1 : INFINITY;
        piece->is_unweighed = false;
    }
    dive_scale_fit(&survey->scale, dives, survey->count);
    free((void *)dives);
}

/* Moves on to the index's next column, within the piece's one value. */
static bool descend(struct survey *survey, struct piece *piece, struct error *err)
{
    struct piece inner = {.level = piece->level + 1, .dive = piece->dive, .depth = piece->depth};
    struct buf prefix = {0};

    piece->is_final = true;
    if (survey->is_unique || inner.level == survey->index.part_count ||
        !gives_ranges(&survey->study->definition, &survey->index.parts[inner.level]) ||
        survey_column(survey, inner.level)->nullable)
        return true;
    piece_append_tests(survey, piece, &prefix);
    buf_append_text(&prefix, " AND ");
    inner.prefix = buf_take_text(&prefix);
    inner.first = key_copy(piece->level == 0 ? &piece->low : &piece->first);

    bool ok = piece_find_ends(survey, &inner, err);

    piece_free(inner.low.text ? piece : &inner);
    if (inner.low.text)
        *piece = inner;
    return ok;
}

static struct piece piece_between(const struct piece *whole, struct key_value low,
                                  struct key_value high, bool was_missed)
{
    return (struct piece){.level = whole->level,
                          .prefix = xstrdup(whole->prefix),
                          .first = key_copy(&whole->first),
                          .low = low,
                          .high = high,
                          .depth = whole->depth + 1,
                          .is_one_value = strcmp(low.text, high.text) == 0,
                          .was_missed = was_missed && !whole->was_missed,
                          .is_unweighed = true};
}

/* `sides` are the keys below the pivot and from it on. Gives how many pieces it made. */
static size_t cut_piece(const struct survey *survey, struct piece *whole, char **sides,
                        struct piece *halves)
{
    const struct source_column *column = survey_column(survey, whole->level);
    bool was_missed = !sides[0] || !sides[1];

    key_free(&whole->pivot);
    if (!sides[0] && !sides[1]) { /* The collation takes its two ends for the same. */
        halves[0] = *whole;
        halves[0].is_one_value = true;
        return 1;
    }
    halves[0] = piece_between(whole, key_copy(&whole->low),
                              key_parse(column, sides[0] ? sides[0] : whole->low.text), was_missed);
    halves[1] = piece_between(whole, key_parse(column, sides[1] ? sides[1] : whole->high.text),
                              key_copy(&whole->high), was_missed);
    halves[0].dive.rows = whole->dive.estimate; /* Until both halves have been weighed. */
    piece_free(whole);
    return 2;
}

static bool cut_at_pivots(struct survey *survey, struct error *err)
{
    if (!pieces_find_cuts(survey, err))
        return false;

    char **sides = survey->study->probe->result.values;
    struct piece *pieces = xcalloc(2 * survey->count, sizeof *pieces);
    size_t count = 0;

    for (size_t i = 0; i < survey->count; i++) {
        if (survey->pieces[i].pivot.text) {
            count += cut_piece(survey, &survey->pieces[i], sides, &pieces[count]);
            sides += 2;
        } else {
            pieces[count++] = survey->pieces[i];
        }
    }
    free(survey->pieces);
    survey->pieces = pieces;
    survey->count = count;
    if (!pieces_weigh(survey, err))
        return false;
    for (size_t i = 0; i + 1 < count; i += 1 + pieces[i].is_unweighed) {
        if (pieces[i].is_unweighed)
            dive_scale_note(&survey->scale,
                            (struct dive_split){pieces[i].dive.rows, pieces[i].dive.estimate,
                                                pieces[i + 1].dive.estimate});
    }
    fit(survey);
    return true;
}

static const struct key_value *least_key(const struct survey *survey)
{
    return survey->pieces[0].level == 0 ? &survey->pieces[0].low : &survey->pieces[0].first;
}

static uint128 step_index(const struct search *search, const struct key_value *key)
{
    return key_distance(least_key(search->survey), key) / search->step;
}

static struct key_value choose_pivot(const struct search *search, const struct piece *piece)
{
    const struct source_column *column = survey_column(search->survey, piece->level);

    if (search->step == 0)
        return key_middle(column, &piece->low, &piece->high, piece->was_missed);

    uint128 first = step_index(search, &piece->low);
    uint128 middle = first + (step_index(search, &piece->high) - first + 1) / 2;

    return key_of_number(
        column, (int128)((uint128)least_key(search->survey)->number + middle * search->step));
}

static struct piece *most_promising(const struct search *search)
{
    struct piece *best = NULL;
    double most = 0;

    for (size_t i = 0; i < search->survey->count; i++) {
        struct piece *piece = &search->survey->pieces[i];
        double promise = piece->pivot.text || piece->is_final ? 0 : search->promise(search, piece);

        if (promise > most) {
            most = promise;
            best = piece;
        }
    }
    return best;
}

/* The most rows that are known to lie within one step or, with no step, to share one value. */
static double best_so_far(const struct search *search)
{
    struct stretch stretch;
    double best = 0;

    for (size_t at = 0; !search->is_coarse && survey_next_stretch(search->survey, &at, &stretch);) {
        if (search->step > 0)
            best = MAX(best, stretch.rows / ((double)(step_index(search, stretch.high) -
                                                      step_index(search, stretch.low)) +
                                             1));
        else if (stretch.low == stretch.high)
            best = MAX(best, stretch.rows);
    }
    return best;
}

static bool run_search(struct search *search, struct error *err)
{
    struct survey *survey = search->survey;
    size_t left = search->is_coarse ? COARSE_CUTS : SEARCH_CUTS;

    for (size_t round = 0; left > 0 && survey->count > 0; round++) {
        size_t most = MIN(left, search->is_coarse ? COARSE_CUTS_A_ROUND : SEARCH_CUTS_A_ROUND);
        size_t cuts = 0;

        search->floor = MAX(search->floor, WORTH_A_CUT * best_so_far(search));
        if (probe_is_late(survey->study->probe) && (!search->is_coarse || round >= LEAST_ROUNDS)) {
            survey->is_rough |= most_promising(search) != NULL;
            break;
        }
        for (struct piece *piece; cuts < most && (piece = most_promising(search));) {
            if (piece->is_one_value && !descend(survey, piece, err))
                return false;
            if (!piece->is_one_value) {
                piece->pivot = choose_pivot(search, piece);
                cuts++;
            }
        }
        if (cuts == 0)
            break;
        if (!cut_at_pivots(survey, err))
            return false;
        left -= cuts;
    }
    return true;
}

static double promise_by_rows(const struct search *search, const struct piece *piece)
{
    bool is_capped = piece->dive.estimate >= search->survey->scale.cap;

    return is_capped || piece->dive.rows > search->floor ? piece->dive.rows : 0;
}

static double density_of(const struct piece *piece)
{
    return piece->dive.rows / ((double)key_distance(&piece->low, &piece->high) + 1);
}

static double promise_of_full_step(const struct search *search, const struct piece *piece)
{
    double room = search->survey->is_unique ? (double)search->step : INFINITY;

    if (piece->level > 0 || MIN(piece->dive.rows, room) <= search->floor ||
        step_index(search, &piece->low) == step_index(search, &piece->high))
        return 0;
    return density_of(piece);
}

static double promise_of_heavy_value(const struct search *search, const struct piece *piece)
{
    if (piece->level > 0 || piece->is_one_value || piece->dive.rows <= search->floor)
        return 0;
    /* Strings have no width, but each cut is meant to halve it. */
    return key_kind_of(survey_column(search->survey, 0)) >= KEY_TEXT
               ? ldexp(piece->dive.rows, (int)piece->depth)
               : density_of(piece);
}

static void set_up(const struct study *study, const struct source_index *index,
                   struct survey *survey)
{
    const struct table_definition *definition = &study->definition;
    const struct source_index *key = &definition->key;
    bool is_innodb = strcmp(definition->engine, "innodb") == 0;
    bool holds_rows = key->name && strcmp(key->name, index->name) == 0;

    *survey = (struct survey){.study = study,
                              .is_unique = survey_is_unique(definition, index->parts[0].column),
                              .scale = {.table_rows = study->rows}};
    source_index_copy(&survey->index, index);
    for (size_t i = 0; is_innodb && !index->unique && i < key->part_count; i++) {
        if (!source_index_has(index, key->parts[i].column))
            *ARRAY_PUSH(survey->index.parts, survey->index.part_count) = key->parts[i];
    }
    if (is_innodb)
        survey->scale.rows_per_page =
            MAX(2, PAGE_BYTES / MAX(holds_rows ? study->row_bytes : 0, SECONDARY_ROW_BYTES));
}

bool survey_take(const struct study *study, const struct source_index *index, struct survey *survey,
                 struct error *err)
{
    struct search search = {.survey = survey,
                            .promise = promise_by_rows,
                            .is_coarse = true,
                            .floor = MAX(study->rows * COARSE_SHARE, SMALLEST_COARSE_ROWS)};

    set_up(study, index, survey);
    survey->pieces = xmalloc(sizeof *survey->pieces);
    survey->pieces[survey->count++] = (struct piece){.prefix = xstrdup(""), .is_unweighed = true};
    if (!piece_find_ends(survey, survey->pieces, err))
        return false;
    if (!survey->pieces->low.text) {
        piece_free(&survey->pieces[--survey->count]);
        return true;
    }
    if (!pieces_weigh(survey, err))
        return false;
    /* A little less, since the server's figures move while it is written to. */
    survey->scale.cap = 0.85 * MIN(survey->pieces->dive.estimate, MAX(study->rows / 2, 2));
    fit(survey);
    if (!run_search(&search, err))
        return false;
    survey->is_rough |= most_promising(&search) != NULL;
    return true;
}

bool survey_seek_fullest_step(struct survey *survey, uint128 step, struct error *err)
{
    return run_search(
        &(struct search){.survey = survey, .promise = promise_of_full_step, .step = step}, err);
}

/* The last value is often only partly filled, and never starts a chunk. */
static bool cut_off_last_value(struct survey *survey, struct error *err)
{
    struct piece *last = &survey->pieces[survey->count - 1];

    if (last->level > 0 || last->is_one_value)
        return true;
    last->pivot = key_copy(&last->high);
    return cut_at_pivots(survey, err);
}

bool survey_seek_heavy_values(struct survey *survey, double floor, struct error *err)
{
    struct search search = {.survey = survey, .promise = promise_of_heavy_value, .floor = floor};

    return survey->is_unique || survey->count == 0 ||
           (cut_off_last_value(survey, err) && run_search(&search, err) &&
            pieces_weigh_lows(survey, err));
}

void survey_free(struct survey *survey)
{
    for (size_t i = 0; i < survey->count; i++)
        piece_free(&survey->pieces[i]);
    free(survey->pieces);
    source_index_free(&survey->index);
    dive_scale_free(&survey->scale);
    *survey = (struct survey){0};
}

double survey_rows(const struct survey *survey)
{
    double rows = 0;

    for (size_t i = 0; i < survey->count; i++)
        rows += survey->pieces[i].dive.rows;
    return rows;
}

static uint64_t count_values(const struct survey *survey, const struct piece *piece)
{
    double each = MAX(1, dive_scale_rows(&survey->scale, piece->low_estimate));
    double values = MAX(2, round(piece->dive.rows / each));

    if (key_kind_of(survey_column(survey, 0)) == KEY_NUMBER)
        values = MIN(values, (double)key_distance(&piece->low, &piece->high) + 1);
    return (uint64_t)values;
}

bool survey_next_stretch(const struct survey *survey, size_t *at, struct stretch *stretch)
{
    if (*at == survey->count)
        return false;

    const struct piece *piece = &survey->pieces[(*at)++];
    const struct key_value *low = piece->level == 0 ? &piece->low : &piece->first;
    bool is_one_value = piece->level > 0 || piece->is_one_value;

    *stretch = (struct stretch){.low = low,
                                .high = is_one_value ? low : &piece->high,
                                .rows = piece->dive.rows,
                                .values = is_one_value ? 1 : count_values(survey, piece)};
    while (piece->level > 0 && *at < survey->count && survey->pieces[*at].level > 0 &&
           strcmp(survey->pieces[*at].first.text, low->text) == 0)
        stretch->rows += survey->pieces[(*at)++].dive.rows;
    return true;
}
