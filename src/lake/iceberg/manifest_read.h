/* lake/iceberg/manifest_read.h - reads manifest lists and manifests, whoever wrote them.
 *
 * One manifest is in memory at a time.
 */
#ifndef CDCLAKE_LAKE_ICEBERG_MANIFEST_READ_H
#define CDCLAKE_LAKE_ICEBERG_MANIFEST_READ_H

#include "format/avro_datum.h"
#include "lake/iceberg/table.h"

typedef bool manifest_visitor(struct datum record, void *context, struct error *err);

/* Visits the record of each manifest of the current snapshot that holds a live file. */
MUST_CHECK bool manifest_list_read(const struct iceberg_table *table, manifest_visitor *visit,
                                   void *context, struct error *err);

#endif
