#include "store/s3/client.h"

#include "base/alloc.h"
#include "base/damage.h"
#include "base/shared.h"
#include "store/aws_profile.h"
#include "store/location.h"
#include "store/patience.h"
#include "store/s3/address.h"
#include "store/url.h"
#include "store/xml.h"

#define DEFAULT_TRANSFER_BYTES (25 * MIB)
#define DEFAULT_REGION "us-east-1"
#define DEFAULT_RETRIES 20 /* About two minutes. */
#define ATTEMPTS_WHILE_SILENT 4
#define CORRECTIONS 8
#define RENEWAL_INTERVAL_MS (INT64_C(6) * 3600 * 1000)

/* Where one request goes. */
struct route {
    struct s3_access *grant;
    char *bucket;
    char *region;
    struct s3_server server;
    struct http_signer signer;
};

struct s3 *s3_new(void)
{
    static const struct store_config nothing;
    struct s3 *s3 = xcalloc(1, sizeof *s3);

    s3->http = http_client_new(NULL);
    s3->pending = pending_files_new(RENEWAL_INTERVAL_MS, s3_touch, s3);
    pthread_mutex_init(&s3->lock, NULL);
    s3_configure(s3, &nothing);
    return s3;
}

void s3_configure(struct s3 *s3, const struct store_config *config)
{
    s3->config = config;
    atomic_store(&s3->memory.left,
                 config->transfer_bytes > 0 ? config->transfer_bytes : DEFAULT_TRANSFER_BYTES);
}

void s3_free(struct s3 *s3)
{
    pending_files_free(s3->pending);
    for (size_t i = 0; i < s3->grant_count; i++)
        shared_release(s3->grants[i]);
    free((void *)s3->grants);
    credential_source_free(s3->source);
    http_client_free(s3->http);
    properties_free(&s3->bucket_regions);
    strings_free(&s3->proven_buckets);
    pthread_mutex_destroy(&s3->lock);
    free(s3->endpoint);
    free(s3->region);
    free(s3);
}

static void find_user_settings(struct s3 *s3)
{
    char *const *values = s3->config->values;
    const char *profile = values[STORE_PROFILE];

    s3->source =
        values[STORE_ACCESS_KEY_ID] && values[STORE_SECRET_ACCESS_KEY]
            ? credential_source_fixed(values[STORE_ACCESS_KEY_ID], values[STORE_SECRET_ACCESS_KEY],
                                      values[STORE_SESSION_TOKEN])
            : credential_source_standard(profile);
    s3->region =
        values[STORE_REGION] ? xstrdup(values[STORE_REGION]) : aws_standard_region(profile);
    s3->endpoint = values[STORE_ENDPOINT]
                       ? xstrdup(values[STORE_ENDPOINT])
                       : aws_standard_endpoint("s3", "AWS_ENDPOINT_URL_S3", profile);
}

/* The user's setting, or else the catalog's. */
static const char *setting_of(const struct s3 *s3, const struct route *route,
                              enum store_setting setting)
{
    const char *value = s3->config->values[setting];

    return value || !route->grant ? value : route->grant->config.values[setting];
}

static void choose_route(struct s3 *s3, const char *object, struct route *route)
{
    route->grant = s3_find_grant(s3, object);
    route->bucket = xstrndup(object, strcspn(object, "/"));
    pthread_mutex_lock(&s3->lock);
    if (!s3->source)
        find_user_settings(s3);

    const char *regions[] = {properties_get(&s3->bucket_regions, route->bucket),
                             route->grant ? route->grant->config.values[STORE_REGION] : NULL,
                             s3->region};
    const char *region = DEFAULT_REGION;

    for (size_t i = COUNT_OF(regions); i > 0; i--)
        region = regions[i - 1] ? regions[i - 1] : region;
    route->region = xstrdup(region);
    pthread_mutex_unlock(&s3->lock);

    const char *uses_tls = setting_of(s3, route, STORE_USES_TLS);

    route->server = (struct s3_server){
        .endpoint = s3->endpoint ? s3->endpoint : setting_of(s3, route, STORE_ENDPOINT),
        .region = route->region,
        .path_style = setting_of(s3, route, STORE_PATH_STYLE),
        .avoids_tls = uses_tls && strcmp(uses_tls, "false") == 0,
    };
    route->signer = (struct http_signer){
        .source = route->grant && route->grant->source ? route->grant->source : s3->source,
        .region = route->region,
        .service = "s3",
    };
}

static bool check_route(const struct route *route, const char *location, struct error *err)
{
    if (!store_is_region(route->region))
        return error_set(
            err, ERROR_CONFIG,
            "AWS_REGION, or the profile's region, is not the name of a region; correct it");
    if (!route->server.endpoint)
        return strncasecmp(location, "oss:", strlen("oss:")) != 0 ||
               error_set(err, ERROR_CONFIG,
                         "oss:// needs an endpoint; set catalog.properties.fs.oss.endpoint or "
                         "AWS_ENDPOINT_URL");
    if (store_check_endpoint(route->server.endpoint, err))
        return true;
    error_prefix(err, "AWS_ENDPOINT_URL, or the profile's endpoint_url");
    return false;
}

static void add_headers(const struct s3 *s3, const struct route *route, struct s3_call *call)
{
    const char *encryption = setting_of(s3, route, STORE_ENCRYPTION);
    const char *key = setting_of(s3, route, STORE_ENCRYPTION_KEY);

    if (call->only_if_absent && s3_server_is_oss(&route->server))
        properties_set(&call->headers, "x-oss-forbid-overwrite", "true");
    else if (call->only_if_absent)
        properties_set(&call->headers, "If-None-Match", "*");
    if (!call->makes_object || !encryption)
        return;
    properties_set(&call->headers, "x-amz-server-side-encryption", encryption);
    if (key && strcmp(encryption, "AES256") != 0)
        properties_set(&call->headers, "x-amz-server-side-encryption-aws-kms-key-id", key);
}

static unsigned attempts_for(struct s3 *s3)
{
    const char *retries = s3->config->values[STORE_RETRIES];
    unsigned attempts = 1 + (retries ? (unsigned)strtoul(retries, NULL, 10) : DEFAULT_RETRIES);

    return atomic_load(&s3->is_answering) ? attempts : MIN(attempts, ATTEMPTS_WHILE_SILENT);
}

/* A copy, and the completion of an upload, can fail after they have sent their 200. */
static char *error_code(const struct s3_call *call)
{
    struct span body = buf_span(&call->response.body);
    struct span error;
    bool may_be_error = call->response.status >= 300 || strcmp(call->request.method, "GET") != 0;
    char *code = may_be_error && xml_next(&body, "Error", &error) ? xml_text(error, "Code") : NULL;

    return code ? code : xstrdup("");
}

static bool exchange(struct s3 *s3, const struct route *route, struct s3_call *call,
                     struct error *err)
{
    struct http_request request = call->request;
    struct buf url = {0};
    bool was_unknown = call->response.outcome_is_unknown;

    s3_append_url(&url, &route->server,
                  call->is_for_bucket ? route->bucket : location_object(call->location));
    if (call->query.len > 0)
        buf_printf(&url, "?%s", buf_text(&call->query));
    add_headers(s3, route, call);
    request.url = buf_text(&url);
    request.headers = &call->headers;
    request.signer = &route->signer;
    request.is_repeatable = true;
    request.attempts = attempts_for(s3);

    bool ok = http_send(s3->http, &request, &call->response, err);

    atomic_store(&s3->is_answering, ok && !http_status_is_transient(call->response.status));
    call->response.outcome_is_unknown |= was_unknown;
    free(call->code);
    call->code = error_code(call);
    if (!ok && err->kind == ERROR_TRANSIENT) {
        struct span host = url_split(request.url).host;
        struct error cause = *err;

        error_format_outage(err, OUTAGE_SERVICE,
                            "cannot reach S3 at %.*s: %.600s; check the endpoint and the network",
                            (int)host.len, host.data, cause.message);
    }
    buf_free(&url);
    return ok;
}

static bool learn_region(struct s3 *s3, const struct route *route, const struct s3_call *call)
{
    const char *header = properties_get(&call->response.headers, "x-amz-bucket-region");
    char *region = header ? xstrdup(header) : xml_text(buf_span(&call->response.body), "Region");
    bool is_new = region && store_is_region(region) && strcmp(region, route->region) != 0;

    if (is_new) {
        pthread_mutex_lock(&s3->lock);
        properties_set(&s3->bucket_regions, route->bucket, region);
        pthread_mutex_unlock(&s3->lock);
    }
    free(region);
    return is_new;
}

static bool has_code(const struct s3_call *call, const char *const *codes)
{
    while (*codes && strcmp(*codes, call->code) != 0)
        codes++;
    return *codes;
}

static bool is_passing(const struct s3_call *call)
{
    static const char *const passing[] = {"RequestTimeout", "ConditionalRequestConflict",
                                          "OperationAborted", "IncompleteBody", NULL};

    return has_code(call, passing) || (call->response.status == 200 && *call->code);
}

/* Whether an answer that HTTP alone takes for final is worth another try. */
static bool can_correct(struct s3 *s3, const struct route *route, const struct s3_call *call,
                        unsigned tries)
{
    static const char *const stale[] = {"ExpiredToken", "InvalidToken", "TokenRefreshRequired",
                                        NULL};
    int status = call->response.status;

    if (is_passing(call)) {
        patience_back_off(tries);
        return true;
    }
    if ((status == 301 || status == 307 || status == 400) && learn_region(s3, route, call))
        return true;
    if (tries > 1 || (status != 403 && !has_code(call, stale)))
        return false;
    credential_source_doubt(route->signer.source);
    return true;
}

bool s3_send(struct s3 *s3, struct s3_call *call, struct error *err)
{
    const char *object = location_object(call->location);
    bool ok = location_check_bucket(object, err);

    for (unsigned tries = 1; ok; tries++) {
        struct route route;

        choose_route(s3, object, &route);
        ok = check_route(&route, call->location, err) && exchange(s3, &route, call, err);

        bool is_final = !ok || tries == CORRECTIONS || !can_correct(s3, &route, call, tries);

        shared_release(route.grant);
        free(route.bucket);
        free(route.region);
        if (is_final)
            break;
    }
    return ok;
}

bool s3_perform(struct s3 *s3, struct s3_call *call, struct error *err)
{
    return s3_send(s3, call, err) && (s3_succeeded(call) || s3_refusal(call, err));
}

void s3_try(struct s3 *s3, struct s3_call *call)
{
    struct error ignored;

    s3_send(s3, call, &ignored);
    s3_call_free(call);
}

bool s3_succeeded(const struct s3_call *call)
{
    return call->response.status / 100 == 2 && !*call->code;
}

bool s3_is_absent(const struct s3_call *call)
{
    return call->response.status == 404 && strcmp(call->code, "NoSuchKey") == 0;
}

static const char *remedy_for(const struct s3_call *call)
{
    static const char *const remedies[][2] = {
        {"NoSuchBucket", "create the bucket, or correct its name"},
        {"InvalidAccessKeyId", "check the access key, and that the endpoint is the right one"},
        {"SignatureDoesNotMatch", "check the secret key"},
        {"ExpiredToken", "renew the credentials"},
        {"InvalidToken", "check the session token"},
        {"RequestTimeTooSkewed", "set this machine's clock"},
        {"AccessDenied",
         "allow these credentials to list the bucket, and to get, put and delete its objects"},
        {"NotImplemented", "use a store that has conditional writes and multipart uploads"},
    };

    for (size_t i = 0; i < COUNT_OF(remedies); i++) {
        if (strcmp(call->code, remedies[i][0]) == 0)
            return remedies[i][1];
    }
    return NULL;
}

/* S3's own message is left out, since some quote the request. */
bool s3_refusal(const struct s3_call *call, struct error *err)
{
    const char *remedy = remedy_for(call);
    int status = call->response.status;

    if (s3_is_absent(call))
        return error_damaged(err, "%s is missing", call->location);

    bool is_outage = !remedy && (http_status_is_transient(status) || is_passing(call));

    error_format(err, remedy ? ERROR_CONFIG : ERROR_FAILED,
                 "S3 answers %s %s with HTTP %d%s%.60s; %s",
                 call->is_for_bucket ? "a listing of" : call->request.method, call->location,
                 status, *call->code ? ", " : "", call->code,
                 remedy      ? remedy
                 : is_outage ? "see whether it is well"
                             : "check the endpoint, the region and the path style");
    err->outage = is_outage ? OUTAGE_SERVICE : OUTAGE_NONE;
    return false;
}

void s3_call_free(struct s3_call *call)
{
    buf_free(&call->query);
    properties_free(&call->headers);
    http_response_free(&call->response);
    free(call->code);
}
