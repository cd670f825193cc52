/* support/paimon_judge.h - reads a fixture's Paimon table in each of the ways that readers do. */
#ifndef CDCLAKE_TESTS_SUPPORT_PAIMON_JUDGE_H
#define CDCLAKE_TESTS_SUPPORT_PAIMON_JUDGE_H

#include "lake/paimon/data_file.h"
#include "support/sink_fixture.h"

#define JUDGE_PARTITIONS 8

/* Follows one table from its first snapshot on. */
struct judge {
    struct paimon_catalog catalog;
    struct paimon_table *table;
    struct buf partitions[JUDGE_PARTITIONS];
    int64_t streamed_snapshot;
    struct versions streamed[JUDGE_PARTITIONS];
    struct versions newest_change[JUDGE_PARTITIONS];
};

/* Makes the fixture's lake a Paimon one. Options are as "key=value,key=value". */
void judge_init(struct judge *judge, struct fixture *fixture, const char *options);
void judge_set_options(struct fixture *fixture, const char *options);
void judge_free(struct judge *judge);

/* Moves to the newest snapshot. Its files must be as their entries say, and a merge, lookups level
 * by level, and a stream of the appended files must all give these rows. */
void judge_assert_rows(struct judge *judge, const struct versions *expected);

#endif
