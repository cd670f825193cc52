/* engine/verify/scribe.h - turns one table's row events, whole or partial, into ledger entries.
 *
 * What it cannot decode becomes a blind spot of the trial.
 */
#ifndef CDCLAKE_ENGINE_VERIFY_SCRIBE_H
#define CDCLAKE_ENGINE_VERIFY_SCRIBE_H

#include "engine/verify/trial.h"
#include "mysql/row_event.h"

struct scribe;

struct scribe *scribe_new(struct trial *trial, size_t memory_bytes);
void scribe_free(struct scribe *scribe);

void scribe_use_table_map(struct scribe *scribe, struct span body);
MUST_CHECK bool scribe_write(struct scribe *scribe, const struct rows_event *event,
                             enum change_age age, struct error *err);
MUST_CHECK bool scribe_finish(struct scribe *scribe, struct error *err);

#endif
