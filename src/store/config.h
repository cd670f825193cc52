/* store/config.h - how S3 is reached, under the names that Iceberg, Paimon and Hadoop give it. */
#ifndef CDCLAKE_STORE_CONFIG_H
#define CDCLAKE_STORE_CONFIG_H

#include "base/error.h"

enum store_setting {
    STORE_ENDPOINT,
    STORE_USES_TLS, /* For an endpoint without a scheme. */
    STORE_PATH_STYLE,
    STORE_REGION,
    STORE_ACCESS_KEY_ID,
    STORE_SECRET_ACCESS_KEY,
    STORE_SESSION_TOKEN,
    STORE_EXPIRES_MS,
    STORE_PROFILE,
    STORE_RETRIES,
    STORE_ENCRYPTION, /* As S3's header has it. */
    STORE_ENCRYPTION_KEY,
    STORE_SETTING_COUNT,
};

/* Starts as {0}, which leaves all to the environment and the defaults. */
struct store_config {
    char *values[STORE_SETTING_COUNT]; /* A boolean is "true" or "false". */
    size_t transfer_bytes;             /* For parts of uploads and for reading ahead. */
    const char *spill_folder;          /* Borrowed. For the parts that do not fit. */
};

/* Keys are such as "s3.endpoint" and "fs.s3a.access.key". */
bool store_config_knows(const char *key);
/* Passes over an unknown key and an empty value. An error never quotes the value. */
bool store_config_set(struct store_config *config, const char *key, const char *value,
                      struct error *err);
/* Checks that the settings make sense together. */
MUST_CHECK bool store_config_check(const struct store_config *config, struct error *err);
void store_config_free(struct store_config *config);

MUST_CHECK bool store_check_endpoint(const char *endpoint, struct error *err);
bool store_is_region(const char *text);

#endif
