/* The search for credentials that AWS's own tools make, in their order. */
#include "base/alloc.h"
#include "store/aws_agents.h"
#include "store/aws_profile.h"

#define LONGEST_ROLE_CHAIN 8

struct chain {
    char *profile;
    struct http_client *http;
    bool has_worked; /* So silence from the instance is an outage, not a lack of settings. */
};

static bool from_environment(struct credentials *credentials, struct error *err)
{
    const char *key = aws_variable("AWS_ACCESS_KEY_ID");
    const char *secret = aws_variable("AWS_SECRET_ACCESS_KEY");

    if (!key || !secret)
        return error_set(err, ERROR_CONFIG, "set both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
    *credentials = credentials_of(key, secret, aws_variable("AWS_SESSION_TOKEN"), 0);
    return true;
}

static bool from_keys(const char *name, const struct properties *settings,
                      struct credentials *credentials, struct error *err)
{
    const char *key = properties_get(settings, "aws_access_key_id");
    const char *secret = properties_get(settings, "aws_secret_access_key");
    const char *token = properties_get(settings, "aws_session_token");

    if (!key || !secret)
        return error_set(err, ERROR_CONFIG,
                         "the AWS profile %s needs aws_access_key_id and aws_secret_access_key; "
                         "single sign-on and credential_process are not supported",
                         name);
    *credentials = credentials_of(
        key, secret, token ? token : properties_get(settings, "aws_security_token"), 0);
    return true;
}

static bool from_named_source(struct chain *chain, const char *name, const char *source,
                              struct credentials *credentials, struct error *err)
{
    if (source && strcasecmp(source, "Environment") == 0)
        return from_environment(credentials, err);
    if (source && strcasecmp(source, "Ec2InstanceMetadata") == 0)
        return aws_ask_instance(chain->http, credentials, err);
    if (source && strcasecmp(source, "EcsContainer") == 0 && aws_has_container_agent())
        return aws_ask_container(chain->http, credentials, err);
    return error_set(err, ERROR_CONFIG,
                     "the AWS profile %s has a role_arn, and needs a source_profile, a "
                     "credential_source or a web_identity_token_file that can be used here",
                     name);
}

/* NOLINTNEXTLINE(misc-no-recursion): `depth` bounds it. */
static bool from_profile(struct chain *chain, const char *name, unsigned depth,
                         struct credentials *credentials, struct error *err)
{
    struct properties settings = {0};
    struct credentials proof = {0};
    bool ok = aws_profile_read(name, &settings, err);
    const char *parent = properties_get(&settings, "source_profile");
    struct aws_role role = {.arn = properties_get(&settings, "role_arn"),
                            .session_name = properties_get(&settings, "role_session_name"),
                            .external_id = properties_get(&settings, "external_id"),
                            .profile = chain->profile,
                            .token_file = properties_get(&settings, "web_identity_token_file")};

    if (ok && settings.keys.count == 0)
        ok = error_set(err, ERROR_CONFIG,
                       "there is no AWS profile %s; add it to ~/.aws/credentials", name);
    if (ok && depth > LONGEST_ROLE_CHAIN)
        ok = error_set(err, ERROR_CONFIG, "the source_profile of %s leads in a circle", name);
    if (ok && role.arn && !role.token_file) {
        if (!parent)
            ok = from_named_source(chain, name, properties_get(&settings, "credential_source"),
                                   &proof, err);
        else if (strcmp(parent, name) == 0)
            ok = from_keys(name, &settings, &proof, err);
        else
            ok = from_profile(chain, parent, depth + 1, &proof, err);
        if (ok)
            role.signer = credential_source_fixed(proof.access_key_id, proof.secret_access_key,
                                                  proof.session_token);
    }
    ok = ok && (role.arn ? aws_assume_role(chain->http, &role, credentials, err)
                         : from_keys(name, &settings, credentials, err));
    credential_source_free(role.signer);
    credentials_free(&proof);
    properties_free(&settings);
    return ok;
}

/* A profile may hold no more than a region, and leave credentials to the machine. */
static bool profile_decides(const char *asked, bool *decides, struct error *err)
{
    static const char *const keys[] = {"aws_access_key_id", "aws_secret_access_key",
                                       "role_arn",          "credential_process",
                                       "sso_session",       "sso_start_url"};
    struct properties settings = {0};
    bool ok = aws_profile_read(asked, &settings, err);

    *decides = asked && settings.keys.count == 0;
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        *decides |= properties_get(&settings, keys[i]) != NULL;
    properties_free(&settings);
    return ok;
}

static bool search(struct chain *chain, struct credentials *credentials, struct error *err)
{
    const char *asked = aws_profile_asked(chain->profile);
    struct aws_role role = {.arn = aws_variable("AWS_ROLE_ARN"),
                            .session_name = aws_variable("AWS_ROLE_SESSION_NAME"),
                            .token_file = aws_variable("AWS_WEB_IDENTITY_TOKEN_FILE")};
    bool decides;

    if (chain->profile)
        return from_profile(chain, chain->profile, 0, credentials, err);
    if (aws_variable("AWS_ACCESS_KEY_ID") || aws_variable("AWS_SECRET_ACCESS_KEY"))
        return from_environment(credentials, err);
    if (role.arn && role.token_file)
        return aws_assume_role(chain->http, &role, credentials, err);
    if (!profile_decides(asked, &decides, err))
        return false;
    if (decides)
        return from_profile(chain, asked ? asked : "default", 0, credentials, err);
    if (aws_has_container_agent())
        return aws_ask_container(chain->http, credentials, err);
    if (aws_ask_instance(chain->http, credentials, err))
        return true;

    struct error cause = *err;

    return error_set(err, chain->has_worked ? ERROR_TRANSIENT : ERROR_CONFIG,
                     "found no AWS credentials, nor a role of this instance (%.300s); set "
                     "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or add a profile to "
                     "~/.aws/credentials",
                     cause.message);
}

static bool fetch(void *context, struct credentials *credentials, struct error *err)
{
    struct chain *chain = context;
    bool ok = search(chain, credentials, err);

    chain->has_worked |= ok;
    return ok;
}

static void release(void *context)
{
    struct chain *chain = context;

    http_client_free(chain->http);
    free(chain->profile);
    free(chain);
}

struct credential_source *credential_source_standard(const char *profile)
{
    struct chain *chain = xcalloc(1, sizeof *chain);

    chain->profile = profile ? xstrdup(profile) : NULL;
    chain->http = http_client_new(NULL);
    return credential_source_new((struct credential_provider){fetch, release, chain});
}
