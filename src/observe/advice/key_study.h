/* observe/advice/key_study.h - one column as a chunk key: what is known of it so far, and the
 * chunks that follow. It is counted if the table's study counts, and otherwise surveyed. */
#ifndef CDCLAKE_OBSERVE_ADVICE_KEY_STUDY_H
#define CDCLAKE_OBSERVE_ADVICE_KEY_STUDY_H

#include "observe/advice/splitter.h"
#include "observe/advice/survey.h"

/* Starts as {0}. */
struct key_study {
    const struct study *study;
    const struct source_column *column;
    char *unknown_because; /* Then nothing else is known. */
    bool is_unique;
    struct key_value min; /* Neither has any text if the table is empty. */
    struct key_value max;
    double rows;
    struct survey survey; /* Empty if the table is counted. */
};

/* Fails only if the connection is lost. The caller frees the key even then. */
MUST_CHECK bool key_study_open(const struct study *study, size_t column, struct key_study *key,
                               struct error *err);
void key_study_free(struct key_study *key);

/* Overwrites the forecast, which the caller frees. */
MUST_CHECK bool key_study_forecast(struct key_study *key, struct split_settings settings,
                                   struct chunk_forecast *forecast, struct error *err);
/* Sets the key's ends and density in the table's advice. */
MUST_CHECK bool key_study_describe(struct key_study *key, struct error *err);
void chunk_forecast_free(struct chunk_forecast *forecast);

/* What one row takes in the heap of a Flink CDC reader. */
double flink_heap_bytes_per_row(size_t column_count, double row_bytes);

/* census.c: these read every key. */

MUST_CHECK bool census_find_ends(struct key_study *key, struct error *err);
MUST_CHECK bool census_walk_evenly(const struct key_study *key, struct even_walk *walk,
                                   struct error *err);
MUST_CHECK bool census_walk_unevenly(const struct key_study *key, struct uneven_walk *walk,
                                     struct error *err);

#endif
