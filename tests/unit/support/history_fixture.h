/* support/history_fixture.h - a table's past and its folder, for tests of expiry and orphans. */
#ifndef CDCLAKE_TESTS_SUPPORT_HISTORY_FIXTURE_H
#define CDCLAKE_TESTS_SUPPORT_HISTORY_FIXTURE_H

#include "lake/upkeep.h"
#include "support/sink_fixture.h"

#define MAX_SNAPSHOT_AGE "history.expire.max-snapshot-age-ms"
#define MIN_SNAPSHOTS "history.expire.min-snapshots-to-keep"
#define DAY_MS (INT64_C(24) * 3600 * 1000)

/* Plans, runs and commits until nothing is left, and counts the tasks of one kind. */
size_t history_keep_up(struct sink *sink, enum upkeep_goal goal, enum task_kind counted);
/* The same for UPKEEP_TIDY, as another process with an unstarted sink. */
size_t history_tidy_apart(const struct fixture *fixture, enum task_kind counted);

/* Points a tag at the current snapshot, or removes it. */
void history_tag(const struct fixture *fixture, const char *name, bool present);
/* Every file that the table reaches must exist. Gives how many others lie in its folders. */
size_t history_count_unreached(const struct fixture *fixture);

/* Makes a file in the table's folder that was last changed so long ago. */
void history_plant(const struct fixture *fixture, const char *path, int64_t age_ms);
bool history_has_file(const struct fixture *fixture, const char *path);
/* Makes every file in the warehouse so old. */
void history_age_files(const struct fixture *fixture, int64_t age_ms);

#endif
