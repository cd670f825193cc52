/* lake/iceberg/stored_state.h - where a table keeps the engine's state.
 *
 * The progress is in the summary of the snapshot it belongs to. A table property repeats it, for
 * when others expire that snapshot. The definition is too large for each summary, so it is a
 * property, and the summary holds its hash.
 */
#ifndef CDCLAKE_LAKE_ICEBERG_STORED_STATE_H
#define CDCLAKE_LAKE_ICEBERG_STORED_STATE_H

#include "lake/iceberg/table.h"
#include "lake/json.h"
#include "lake/sink.h"

/* Gives the progress of our last commit, which the caller frees, or NULL if there was none. It is
 * superseded if a streaming job has committed since. A rollback that took the state away is an
 * ERROR_TABLE. */
MUST_CHECK bool stored_state_find(const struct iceberg_table *table, char **progress,
                                  bool *is_superseded, struct error *err);
/* The definition that goes with the progress that was found. */
const char *stored_state_definition(const struct iceberg_table *table);
/* Adds what a commit on `base` must carry. */
void stored_state_describe(const struct iceberg_table *base, struct sink_state state,
                           struct properties *summary, struct properties *updates);
/* Adds what a commit on `base` must carry to keep its state, unless that is superseded. */
MUST_CHECK bool stored_state_carry(const struct iceberg_table *base, struct properties *summary,
                                   struct properties *updates, struct error *err);
/* Adds the properties that keep the state true once the snapshot that holds it has expired. */
MUST_CHECK bool stored_state_pin(const struct iceberg_table *base, struct properties *updates,
                                 struct error *err);
/* Whether cdclake made the snapshot. One that it made in a table with no state is not told. */
bool stored_state_is_in(const struct iceberg_snapshot *snapshot);
/* Takes the summaries of a snapshot and its parent, as metadata holds them. */
bool stored_state_is_carried(const json_t *summary, const json_t *parent_summary);
/* Whether cdclake has ever committed to the table, whatever has become of that commit. */
bool stored_state_was_in(const struct iceberg_table *table);

#endif
