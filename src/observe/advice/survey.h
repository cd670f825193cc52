/* observe/advice/survey.h - how a table's rows lie along an index, found without reading them.
 *
 * The index is cut into pieces, and the optimiser is asked how many rows each has. The heaviest are
 * cut again, a round of them in two statements. Both ends of a piece are keys that exist, so gaps
 * and outliers fall away at once. A heavy single value is cut by the index's next column.
 */
#ifndef CDCLAKE_OBSERVE_ADVICE_SURVEY_H
#define CDCLAKE_OBSERVE_ADVICE_SURVEY_H

#include "observe/advice/dives.h"
#include "observe/advice/key_value.h"
#include "observe/advice/probe.h"

struct piece {
    size_t level;           /* The part of the index that `low` and `high` are values of. */
    char *prefix;           /* Fixes the parts before that, each test followed by AND. */
    struct key_value first; /* The value of the first part, if level is not 0. */
    struct key_value low;
    struct key_value high;
    struct dive dive;
    double low_estimate; /* For the value `low` alone; 0 if it was not asked for. */
    unsigned depth;
    bool is_one_value;
    bool is_final;   /* It cannot be cut. */
    bool was_missed; /* The last pivot lay outside it. */
    bool is_unweighed;
    struct key_value pivot; /* Where this round cuts it; no text if it does not. */
};

struct survey {
    const struct study *study;
    struct source_index index; /* With the key's columns after its own, as InnoDB keeps it. */
    bool is_unique;            /* By the first column alone. */
    struct piece *pieces;      /* In the order of that column. None if the table is empty. */
    size_t count;
    struct dive_scale scale;
    bool is_rough; /* Time ran out. */
};

/* Keys of the first column from `low` to `high`, which it borrows from the survey. */
struct stretch {
    const struct key_value *low;
    const struct key_value *high;
    double rows;
    uint64_t values; /* How many different keys it seems to have. */
};

/* The best index that can give ranges of this column, or NULL. */
const struct source_index *survey_find_index(const struct table_definition *definition,
                                             size_t column);
bool survey_is_unique(const struct table_definition *definition, size_t column);

/* The caller frees the survey even if this fails. */
MUST_CHECK bool survey_take(const struct study *study, const struct source_index *index,
                            struct survey *survey, struct error *err);
/* Looks for the fullest of the stretches `step` units wide that start at the least key. */
MUST_CHECK bool survey_seek_fullest_step(struct survey *survey, uint128 step, struct error *err);
/* Looks for the values with most rows, down to `floor`, and for the size of the others. */
MUST_CHECK bool survey_seek_heavy_values(struct survey *survey, double floor, struct error *err);
void survey_free(struct survey *survey);

double survey_rows(const struct survey *survey);
/* Start with *at as 0. Gives false after the last. */
bool survey_next_stretch(const struct survey *survey, size_t *at, struct stretch *stretch);

/* survey_queries.c */

const struct source_column *survey_column(const struct survey *survey, size_t level);
/* The tests that pick the piece's rows. */
void piece_append_tests(const struct survey *survey, const struct piece *piece, struct buf *sql);
/* Gives the piece's least and greatest key at its level; no text if it has no rows. */
MUST_CHECK bool piece_find_ends(const struct survey *survey, struct piece *piece,
                                struct error *err);
/* Leaves two values in the probe for each piece with a pivot: the keys on either side of that. */
MUST_CHECK bool pieces_find_cuts(const struct survey *survey, struct error *err);
/* Fills in the estimate of each piece that is unweighed. */
MUST_CHECK bool pieces_weigh(struct survey *survey, struct error *err);
/* Fills in low_estimate for each piece of several values that lacks it. */
MUST_CHECK bool pieces_weigh_lows(struct survey *survey, struct error *err);

#endif
