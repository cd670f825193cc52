/* lake/iceberg/options.h - table properties as numbers and flags. */
#ifndef CDCLAKE_LAKE_ICEBERG_OPTIONS_H
#define CDCLAKE_LAKE_ICEBERG_OPTIONS_H

#include "base/strings.h"

/* Gives false, and leaves `count` alone, unless the text is a number that is not negative. */
bool iceberg_parse_count(const char *text, int64_t *count);
/* The fallback stands in for a value that is absent or no such number. */
int64_t iceberg_option_count(const struct properties *properties, const char *key,
                             int64_t fallback);
/* As in Java, any value but "true" is false. */
bool iceberg_option_flag(const struct properties *properties, const char *key, bool fallback);

#endif
