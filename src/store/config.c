#include "store/config.h"

#include <ctype.h>
#include <strings.h>

#include "base/alloc.h"
#include "store/url.h"

#define MAX_NAMES 5

/* Without the prefix, which may be any: Paimon passes on what follows its own to Hadoop. */
static const char *const prefixes[] = {"s3.",  "s3a.",    "fs.s3a.", "fs.s3.",
                                       "oss.", "fs.oss.", "client."};

static const char *const names[STORE_SETTING_COUNT][MAX_NAMES] = {
    [STORE_ENDPOINT] = {"endpoint"},
    [STORE_USES_TLS] = {"connection.ssl.enabled", "connection.secure.enabled"},
    [STORE_PATH_STYLE] = {"path-style-access", "path.style.access"},
    [STORE_REGION] = {"region", "endpoint.region"},
    [STORE_ACCESS_KEY_ID] = {"access-key-id", "access-key", "access.key", "accessKeyId"},
    [STORE_SECRET_ACCESS_KEY] = {"secret-access-key", "secret-key", "secret.key", "accessKeySecret",
                                 "access-key-secret"},
    [STORE_SESSION_TOKEN] = {"session-token", "session.token", "securityToken", "security-token"},
    [STORE_EXPIRES_MS] = {"session-token-expires-at-ms"},
    [STORE_PROFILE] = {"profile-name", "profile"},
    [STORE_RETRIES] = {"retry.num-retries", "attempts.maximum"},
    [STORE_ENCRYPTION] = {"sse.type", "encryption.algorithm", "server-side-encryption-algorithm"},
    [STORE_ENCRYPTION_KEY] = {"sse.key", "encryption.key", "server-side-encryption.key"},
};

static enum store_setting find_name(const char *name)
{
    for (enum store_setting setting = 0; setting < STORE_SETTING_COUNT; setting++) {
        for (size_t i = 0; i < MAX_NAMES && names[setting][i]; i++) {
            if (strcasecmp(name, names[setting][i]) == 0)
                return setting;
        }
    }
    return STORE_SETTING_COUNT;
}

static enum store_setting find_setting(const char *key)
{
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (strncasecmp(key, prefixes[i], strlen(prefixes[i])) == 0)
            return find_name(key + strlen(prefixes[i]));
    }
    return STORE_SETTING_COUNT;
}

bool store_config_knows(const char *key)
{
    return find_setting(key) != STORE_SETTING_COUNT;
}

bool store_check_endpoint(const char *endpoint, struct error *err)
{
    struct url url = url_split(endpoint);
    bool has_good_scheme = url.scheme.len == 0 || strncasecmp(endpoint, "http://", 7) == 0 ||
                           strncasecmp(endpoint, "https://", 8) == 0;

    return (has_good_scheme && url.host.len > 0 && !strpbrk(endpoint, "@?# \t\r\n")) ||
           error_set(
               err, ERROR_CONFIG,
               "an endpoint is written https://HOST, or http://HOST:PORT, with no user or query");
}

bool store_is_region(const char *text)
{
    const char *at = text;

    while (isalnum((unsigned char)*at) || *at == '-' || *at == '_')
        at++;
    return at > text && !*at;
}

static bool name_encryption(const char **value, struct error *err)
{
    static const char *const kinds[][2] = {
        {"none", ""},       {"s3", "AES256"},       {"AES256", "AES256"},
        {"kms", "aws:kms"}, {"SSE-KMS", "aws:kms"}, {"dsse-kms", "aws:kms:dsse"},
    };

    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (strcasecmp(*value, kinds[i][0]) == 0) {
            *value = kinds[i][1];
            return true;
        }
    }
    return error_set(
        err, ERROR_CONFIG,
        "only encryption with the server's keys is supported; write s3, kms or dsse-kms");
}

/* May point *value at the usual spelling. */
static bool check_value(enum store_setting setting, const char **value, struct error *err)
{
    const char *text = *value;

    switch (setting) {
    case STORE_ENDPOINT:
        return store_check_endpoint(text, err);
    case STORE_USES_TLS:
    case STORE_PATH_STYLE:
        *value = strcasecmp(text, "true") == 0 ? "true" : "false";
        return strcasecmp(text, *value) == 0 ||
               error_set(err, ERROR_CONFIG, "it must be true or false");
    case STORE_REGION:
        return store_is_region(text) ||
               error_set(err, ERROR_CONFIG, "it must be a region, such as eu-west-1");
    case STORE_EXPIRES_MS:
    case STORE_RETRIES:
        return (!text[strspn(text, "0123456789")] &&
                strlen(text) <= (setting == STORE_RETRIES ? 6 : 15)) ||
               error_set(err, ERROR_CONFIG, "it must be a whole number, and not a huge one");
    case STORE_ENCRYPTION:
        return name_encryption(value, err);
    default:
        return true;
    }
}

bool store_config_set(struct store_config *config, const char *key, const char *value,
                      struct error *err)
{
    enum store_setting setting = find_setting(key);

    if (setting == STORE_SETTING_COUNT)
        return true;
    value += strspn(value, " \t\r\n");

    size_t len = strlen(value);

    while (len > 0 && isspace((unsigned char)value[len - 1]))
        len--;

    char *trimmed = xstrndup(value, len);
    const char *text = trimmed;
    char **stored = &config->values[setting];
    bool ok = !*text || check_value(setting, &text, err);

    if (ok && *text && *stored && strcmp(*stored, text) != 0)
        ok = error_set(err, ERROR_CONFIG, "another key gives S3's %s a different value; keep one",
                       names[setting][0]);
    if (ok && *text && !*stored)
        *stored = xstrdup(text);
    free(trimmed);
    return ok;
}

bool store_config_check(const struct store_config *config, struct error *err)
{
    char *const *values = config->values;

    if (!values[STORE_ACCESS_KEY_ID] != !values[STORE_SECRET_ACCESS_KEY] ||
        (values[STORE_SESSION_TOKEN] && !values[STORE_ACCESS_KEY_ID]))
        return error_set(err, ERROR_CONFIG,
                         "S3's credentials are incomplete; give both s3.access-key-id and "
                         "s3.secret-access-key, or leave them to the environment");
    return true;
}

void store_config_free(struct store_config *config)
{
    for (size_t i = 0; i < STORE_SETTING_COUNT; i++)
        free(config->values[i]);
    *config = (struct store_config){0};
}
