/* engine/transform/source_scan.h - reads a transformed table's rows in their source's shape. */
#ifndef CDCLAKE_ENGINE_TRANSFORM_SOURCE_SCAN_H
#define CDCLAKE_ENGINE_TRANSFORM_SOURCE_SCAN_H

#include "lake/scan.h"

/* As sink_scan. `holders` names the field of `table` for each source field that the lake has.
 * Others are NULL; if one may not be, there are no rows. */
MUST_CHECK bool source_scan_open(struct sink *sink, const struct schema *table,
                                 const struct properties *holders, const struct schema *fields,
                                 size_t memory_bytes, void **opened, struct error *err);
MUST_CHECK bool source_scan_next(void *self, struct batch *batch, struct error *err);
void source_scan_free(void *self);

#endif
