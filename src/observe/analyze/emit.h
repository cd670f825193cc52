/* observe/analyze/emit.h - what both forms of the recommended job take from the analysis. */
#ifndef CDCLAKE_OBSERVE_ANALYZE_EMIT_H
#define CDCLAKE_OBSERVE_ANALYZE_EMIT_H

#include "observe/analyze/analysis.h"
#include "observe/job/settings.h"

/* "${NAME}", which both cdclake and envsubst fill in. The caller frees it. */
char *emit_password(const struct analysis *analysis);
/* The warehouse that was named, or a folder here. The caller frees it. */
char *emit_warehouse(const struct analysis *analysis);
/* Comments on what the settings cannot mend. */
void emit_append_caveats(const struct analysis *analysis, const char *mark, struct buf *out);

#endif
