/* lake/iceberg/write_settings.h - the table properties that say how files are written.
 *
 * The pipeline's properties win over the table's. One of the pipeline's that we cannot honour is
 * refused; one that others set on the table is left to them.
 */
#ifndef CDCLAKE_LAKE_ICEBERG_WRITE_SETTINGS_H
#define CDCLAKE_LAKE_ICEBERG_WRITE_SETTINGS_H

#include "format/parquet.h"

struct write_settings {
    struct parquet_options parquet;
    uint64_t target_file_bytes;
    uint64_t max_file_bytes; /* A full compaction splits larger files. */
};

/* Errors are ERROR_CONFIG. */
MUST_CHECK bool write_settings_check(const struct properties *pipeline, struct error *err);
struct write_settings write_settings_choose(const struct properties *pipeline,
                                            const struct properties *table);
/* For a table whose properties will stay as they are, and whose readers are unknown. */
struct write_settings write_settings_choose_cautious(const struct properties *pipeline,
                                                     const struct properties *table);
/* Adds the properties that the next commit must set. */
void write_settings_list_updates(const struct properties *pipeline, const struct properties *table,
                                 struct properties *updates);

#endif
