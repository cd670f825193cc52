/* engine/verify/verify.h - `cdclake verify`: compares every value of the lake with the source.
 *
 * A sweep reads all of a lake snapshot and all of the source. Where they differ, the binlog from
 * the snapshot's position on tells a difference from a change that the lake has yet to get. Keys
 * that are still in question are read once more, column by column, and again after later commits
 * while the binlog cannot settle them. It needs no engine, and writes only to repair.
 */
#ifndef CDCLAKE_ENGINE_VERIFY_VERIFY_H
#define CDCLAKE_ENGINE_VERIFY_VERIFY_H

#include "engine/control/control.h"
#include "engine/verify/ledger.h"

/* For each verdict. */
#define MAX_LISTED_KEYS 100

struct verify_options {
    const struct control *control;
    const struct strings *tables; /* As database.table; none, or NULL, means all. */
    bool repair;
    bool shows_progress; /* In the log. */
};

struct difference {
    enum verdict verdict;
    struct buf order;      /* Its key, as row/keys.h encodes it. */
    struct properties key; /* Each column's value as text; a binary in hexadecimal. */
    struct strings columns;
};

/* Starts as {0}. */
struct differences {
    uint64_t counts[VERDICT_COUNT];
    struct difference *listed; /* By verdict, then by key. */
    size_t listed_count;
};

struct verified_table {
    char *label;
    bool is_dropped; /* At the source, so there is nothing to compare. */
    char *failure;   /* Why it was not compared, or not to the end, as "cause; remedy". */
    char *position;  /* Of the snapshot that was swept. */
    uint64_t source_rows;
    uint64_t lake_rows;
    struct strings columns_left_out; /* Of the source: the lake has no field for them. */
    struct strings columns_kept;     /* Of the lake: the source has dropped them. */
    struct differences differences;
    char *doubt; /* Why keys are unsettled, as "cause; remedy". */
    struct differences before_repair;
    char *repair_failure;
};

/* Starts as {0}. */
struct verification {
    struct verified_table *tables;
    size_t table_count;
    int64_t duration_ms;
};

/* A table that fails does not stop the others. The caller frees the result in any case. */
MUST_CHECK bool verify_run(const struct verify_options *options, struct verification *result,
                           struct error *err);
void verification_free(struct verification *result);

const char *verdict_name(enum verdict verdict);
/* The keys that differ for certain. */
uint64_t differences_certain(const struct differences *differences);
uint64_t differences_total(const struct differences *differences);
void differences_sort(struct differences *differences);
void differences_free(struct differences *differences);

bool verified_table_passes(const struct verified_table *table);
/* "equal", "repaired", "different", "unverified" or "dropped". */
const char *verified_table_outcome(const struct verified_table *table);
/* One line, such as "shop.orders: 1.2M rows, equal". */
void verified_table_append_summary(const struct verified_table *table, struct buf *out);

#endif
