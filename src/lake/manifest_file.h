/* lake/manifest_file.h - goes through the records of a manifest or a manifest list of either
 * format. */
#ifndef CDCLAKE_LAKE_MANIFEST_FILE_H
#define CDCLAKE_LAKE_MANIFEST_FILE_H

#include "format/avro_file.h"
#include "store/store.h"

/* The record lasts for this call. */
typedef bool manifest_visitor(struct datum record, void *context, struct error *err);

/* `bytes` is the size that the file must have, or 0 for any. Errors name the file. */
MUST_CHECK bool manifest_file_visit(struct store *store, const char *location, int64_t bytes,
                                    manifest_visitor *visit, void *context, struct error *err);

#endif
