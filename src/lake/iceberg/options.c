#include "lake/iceberg/options.h"

#include <errno.h>
#include <stdlib.h>
#include <strings.h>

bool iceberg_parse_count(const char *text, int64_t *count)
{
    char *end;

    if (!text)
        return false;
    errno = 0;

    int64_t value = strtoll(text, &end, 10);

    if (errno != 0 || end == text || *end != '\0' || value < 0)
        return false;
    *count = value;
    return true;
}

int64_t iceberg_option_count(const struct properties *properties, const char *key, int64_t fallback)
{
    iceberg_parse_count(properties_get(properties, key), &fallback);
    return fallback;
}

bool iceberg_option_flag(const struct properties *properties, const char *key, bool fallback)
{
    const char *text = properties_get(properties, key);

    return text ? strcasecmp(text, "true") == 0 : fallback;
}
