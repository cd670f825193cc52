/* config/paths.h - turns the locations in a pipeline file into absolute local paths.
 *
 * A result has no ".", "..", doubled or final slash, so one place has one spelling, and the caller
 * frees it. Of a URI that is refused, a message shows only the scheme.
 */
#ifndef CDCLAKE_CONFIG_PATHS_H
#define CDCLAKE_CONFIG_PATHS_H

#include "base/error.h"

/* A file: URI, a path under ~, or a path that may be relative to the absolute `folder`. */
MUST_CHECK bool paths_resolve(const char *text, const char *folder, char **path, struct error *err);
/* As paths_resolve, but a location in S3 stays a URI, with its scheme in lower case. */
MUST_CHECK bool paths_resolve_warehouse(const char *text, const char *folder, char **path,
                                        struct error *err);
/* The file of "jdbc:sqlite:PATH" or "sqlite:///PATH". */
MUST_CHECK bool paths_resolve_sqlite(const char *uri, const char *folder, char **path,
                                     struct error *err);

#endif
