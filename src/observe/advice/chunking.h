/* observe/advice/chunking.h - predicts a table's chunks, and finds the settings that even them. */
#ifndef CDCLAKE_OBSERVE_ADVICE_CHUNKING_H
#define CDCLAKE_OBSERVE_ADVICE_CHUNKING_H

#include "observe/advice/key_study.h"
#include "observe/advice/wishes.h"

/* The columns of one table that have been studied, each at most once. Starts with its study. */
struct key_studies {
    const struct study *study;
    struct key_study *by_column;
};

MUST_CHECK bool key_studies_get(struct key_studies *keys, size_t column, struct key_study **key,
                                struct error *err);
void key_studies_free(struct key_studies *keys);

/* One size for the whole job, as Flink CDC has: it suits the widest rows and the longest table. */
int64_t chunking_choose_size(const struct advice *advice);
/* Fills in the rows, density, chunks, tuned, candidates and index_to_add. */
MUST_CHECK bool chunking_advise(struct key_studies *keys, const struct wishes *wishes,
                                int64_t chunk_size, struct error *err);

/* candidates.c */

/* Lists the columns, the safest keys first. `vouched` is one that the user chose, or NULL. */
MUST_CHECK bool candidates_list(const struct study *study, const char *vouched, struct error *err);
/* The statement that would give the table a good chunk key. The caller frees it. */
char *candidates_suggest_index(const struct table_definition *definition);

#endif
