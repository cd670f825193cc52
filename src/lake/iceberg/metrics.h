/* lake/iceberg/metrics.h - a new file's statistics, packed small while it waits for its commit. */
#ifndef CDCLAKE_LAKE_ICEBERG_METRICS_H
#define CDCLAKE_LAKE_ICEBERG_METRICS_H

#include "format/avro_datum.h"
#include "lake/iceberg/file.h"

void metrics_pack(const struct schema *schema, const struct parquet_summary *summary,
                  struct buf *out);
/* Sets the counts, bounds and split offsets of a manifest's data_file record. */
void metrics_unpack(struct span packed, struct datum data_file);

#endif
