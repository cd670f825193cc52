/* observe/report/commands.h - the reports of cdclake's commands. Nothing is written anywhere.
 *
 * The caller frees the report even if making it fails.
 */
#ifndef CDCLAKE_OBSERVE_REPORT_COMMANDS_H
#define CDCLAKE_OBSERVE_REPORT_COMMANDS_H

#include "engine/upkeep/compact.h"
#include "engine/verify/verify.h"
#include "observe/report/report.h"

/* From the lake, with what the engine last saved laid over it. Leaves the source alone. */
MUST_CHECK bool report_status(const struct pipeline *pipeline, const char *path,
                              struct report *report, struct error *err);
/* Makes every check that a run would, and tells what it would sync. */
MUST_CHECK bool report_validation(const struct pipeline *pipeline, const char *path,
                                  enum adoption_way adopt, struct report *report,
                                  struct error *err);
void report_compaction(const struct compaction *compaction, bool dry_run, struct report *report);
/* Each table that does not pass gives a critical finding. */
void report_verification(const struct verification *verification, struct report *report);

#endif
