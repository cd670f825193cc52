/* store/location.h - from a location to a local path or an object. */
#ifndef CDCLAKE_STORE_LOCATION_H
#define CDCLAKE_STORE_LOCATION_H

#include "base/error.h"

/* Points into the location. NULL if that is not a local file. */
const char *location_path(const char *location);
MUST_CHECK bool location_resolve(const char *location, const char **path, struct error *err);
bool errno_means_absent(int error_number);

/* Points at the "BUCKET/KEY" in an s3://, s3a://, s3n:// or oss:// location. Otherwise NULL. */
const char *location_object(const char *location);
MUST_CHECK bool location_check_bucket(const char *object, struct error *err);

/* By their spelling alone. */
bool path_is_within(const char *path, const char *folder);
/* A new name that listings of tables and versions pass over. The caller frees it. */
char *location_temporary(const char *folder);

#endif
