/* lake/paimon/paths.h - where a table's data files lie. Manifests hold only their bare names, so
 * every reader must arrive at the same folder. Safe from any thread. */
#ifndef CDCLAKE_LAKE_PAIMON_PATHS_H
#define CDCLAKE_LAKE_PAIMON_PATHS_H

#include "lake/paimon/schema.h"

/* Refuses, as ERROR_TABLE, a partition column whose values we cannot spell as Java does. */
MUST_CHECK bool paimon_check_partition_types(const struct paimon_schema *schema, struct error *err);
/* Gives "LOCATION/k=v/bucket-N", which the caller frees. A damaged partition row is an ERROR_TABLE,
 * as is one whose folder name would be too long. */
MUST_CHECK bool paimon_bucket_folder(const char *table_location, const struct paimon_schema *schema,
                                     struct span partition, int32_t bucket, char **folder,
                                     struct error *err);
/* Appends "k=v/k=v" for people to read. Gives false for a row that is damaged or out of range. */
MUST_CHECK bool paimon_partition_label(const struct schema *fields, struct span partition,
                                       struct buf *label);
/* A name that was never used, such as "data-UUID-0.parquet". The caller frees it. */
char *paimon_new_data_file_name(const struct paimon_options *options);

#endif
