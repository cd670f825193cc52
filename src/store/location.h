/* store/location.h - from a location to a local path, for the files of this folder. */
#ifndef CDCLAKE_STORE_LOCATION_H
#define CDCLAKE_STORE_LOCATION_H

#include "base/error.h"

/* Points into the location. NULL if that is not a local file. */
const char *location_path(const char *location);
MUST_CHECK bool location_resolve(const char *location, const char **path, struct error *err);
bool errno_means_absent(int error_number);

#endif
