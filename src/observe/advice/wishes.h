/* observe/advice/wishes.h - the settings that Flink CDC would run with: its defaults, then the
 * pipeline file's keys, then the what-ifs. */
#ifndef CDCLAKE_OBSERVE_ADVICE_WISHES_H
#define CDCLAKE_OBSERVE_ADVICE_WISHES_H

#include "observe/advice/advice.h"

/* An option that names columns, for every table alike or by rules. */
struct column_choice {
    struct strings for_all;
    struct column_rules rules;
};

/* Starts as {0}. */
struct wishes {
    const struct pipeline *pipeline;
    const struct advice_options *options;
    struct split_settings configured; /* Without the what-ifs. */
    struct split_settings tried;
    int64_t poll_interval_ms;
    bool tinyint1_as_boolean;
    bool keeps_json_spacing;
    double growth;
    struct column_choice chunk_key;
    struct column_choice partition_by;
};

/* The caller frees the wishes even if this fails. */
MUST_CHECK bool wishes_read(const struct pipeline *pipeline, const struct advice_options *options,
                            struct wishes *wishes, struct error *err);
/* Each source of a script has settings of its own. */
MUST_CHECK bool wishes_turn_to(struct wishes *wishes, const struct table_advice *table,
                               struct error *err);
void wishes_free(struct wishes *wishes);

/* Both give NULL if nothing is asked for. *is_for_all tells that it was asked of every table, so
 * that one which lacks the column is not at fault. */
const char *wishes_chunk_key(const struct wishes *wishes, const struct table_advice *table,
                             bool *is_for_all);
const struct strings *wishes_partition_terms(const struct wishes *wishes,
                                             const struct table_advice *table, bool *is_for_all);

#endif
