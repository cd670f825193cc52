/* observe/collect.h - fills a report for a pipeline. Nothing is written anywhere.
 *
 * The caller frees the report even if collecting fails.
 */
#ifndef CDCLAKE_OBSERVE_COLLECT_H
#define CDCLAKE_OBSERVE_COLLECT_H

#include "engine/upkeep/compact.h"
#include "observe/report.h"

/* From the lake, with what the engine last saved laid over it. Leaves the source alone. */
MUST_CHECK bool collect_status(const struct pipeline *pipeline, const char *path,
                               struct report *report, struct error *err);
/* Makes every check that a run would, and tells what it would sync. */
MUST_CHECK bool collect_validation(const struct pipeline *pipeline, const char *path,
                                   enum adoption_way adopt, struct report *report,
                                   struct error *err);
void collect_compaction(const struct compaction *compaction, bool dry_run, struct report *report);

#endif
