#include "lake/iceberg/rest_client.h"

#include "base/alloc.h"
#include "lake/iceberg/rest_token.h"
#include "store/url.h"

#define TOKEN_EXPIRED 419
#define TOKEN_ATTEMPTS 3

struct rest_client {
    const struct properties *given; /* The user's. */
    struct properties properties;
    struct http_client *http;
    struct rest_token *token;
    struct http_signer signer; /* Its source is NULL if requests go unsigned. */
    char *region;
    char *root; /* Up to /v1, and once it is known, the prefix. */
};

static char *root_of(const char *uri)
{
    size_t len = strlen(uri);

    while (len > 0 && uri[len - 1] == '/')
        len--;

    bool has_version =
        url_split(uri).path.len >= 3 && len >= 3 && memcmp(uri + len - 3, "/v1", 3) == 0;

    return xasprintf("%.*s%s", (int)len, uri, has_version ? "" : "/v1");
}

static bool has_value(const struct properties *properties, const char *key, const char *value)
{
    const char *found = properties_get(properties, key);

    return found && strcmp(found, value) == 0;
}

static bool prepare_signer(struct rest_client *client, const struct store_config *store,
                           struct error *err)
{
    const struct properties *given = client->given;
    const char *region = properties_get(given, "rest.signing-region");
    const char *service = properties_get(given, "rest.signing-name");
    const char *key_id = properties_get(given, "rest.access-key-id");
    const char *secret = properties_get(given, "rest.secret-access-key");

    if (!has_value(given, "rest.sigv4-enabled", "true") &&
        !has_value(given, "rest.auth.type", "sigv4"))
        return true;
    if (!key_id != !secret)
        return error_set(err, ERROR_CONFIG,
                         "give both catalog.properties.rest.access-key-id and "
                         ".rest.secret-access-key, or leave them to the environment");
    if (!region)
        region = store->values[STORE_REGION];
    client->region = region ? xstrdup(region) : aws_standard_region(store->values[STORE_PROFILE]);
    if (!client->region)
        return error_set(err, ERROR_CONFIG,
                         "SigV4 needs a region; set catalog.properties.rest.signing-region");
    client->signer = (struct http_signer){
        .source = key_id ? credential_source_fixed(key_id, secret,
                                                   properties_get(given, "rest.session-token"))
                         : credential_source_standard(store->values[STORE_PROFILE]),
        .region = client->region,
        .service = service ? service : "execute-api"};
    return true;
}

/* A server may repeat what it was sent. */
static bool holds_secret(const struct rest_client *client, const char *token, const char *message)
{
    static const char *const open[] = {"warehouse", "prefix", "scope", "rest.signing-name",
                                       "rest.signing-region"};
    const struct properties *given = client->given;

    for (size_t i = 0; i < given->keys.count; i++) {
        bool is_open = false;

        for (size_t k = 0; k < COUNT_OF(open); k++)
            is_open |= strcmp(given->keys.items[i], open[k]) == 0;
        if (!is_open && strstr(message, given->values.items[i]))
            return true;
    }
    return token && strstr(message, token);
}

static bool refusal(const struct rest_client *client, const struct rest_call *call,
                    const char *token, struct error *err)
{
    const char *message =
        json_string_value(json_object_get(json_object_get(call->reply, "error"), "message"));

    if (call->status == 401 || call->status == TOKEN_EXPIRED)
        return error_set(err, ERROR_CONFIG,
                         "the REST catalog refused our credentials (status %d); check "
                         "catalog.properties.token or .credential",
                         call->status);
    if (!message || holds_secret(client, token, message))
        message = "";
    return error_set(err, call->status == 403 ? ERROR_CONFIG : ERROR_FAILED,
                     "the REST catalog answered %s %.*s with status %d%s%.*s%s", call->method,
                     (int)strcspn(call->path, "?"), call->path, call->status, *message ? ": " : "",
                     (int)MIN(strcspn(message, "\r\n"), 400), message,
                     call->status == 403 ? "; grant the right to cdclake's principal" : "");
}

static bool send_with(struct rest_client *client, struct rest_call *call, const char *token,
                      struct error *err)
{
    struct properties headers = {0};
    struct http_response response = {0};
    char *url = xasprintf("%s/%s", client->root, call->path);
    char *body = call->body ? json_text(call->body) : xstrdup("");
    char *bearer = xasprintf("Bearer %s", token ? token : "");
    struct http_request request = {.method = call->method,
                                   .url = url,
                                   .headers = &headers,
                                   .body = span_of_text(body),
                                   .signer = client->signer.source ? &client->signer : NULL,
                                   .is_repeatable = !call->is_sent_once};

    properties_set(&headers, "Accept", "application/json");
    properties_set(&headers, "X-Iceberg-Access-Delegation", "vended-credentials");
    if (call->body)
        properties_set(&headers, "Content-Type", "application/json");
    rest_add_headers(client->given, &headers);
    rest_add_headers(&client->properties, &headers);
    /* A signature takes the usual header, and Java then moves the token to this one. */
    if (token)
        properties_set(&headers, request.signer ? "Original-Authorization" : "Authorization",
                       bearer);

    bool ok = http_send(client->http, &request, &response, err);

    if (!ok)
        error_prefix(err, "cannot reach the REST catalog");
    json_decref(call->reply);
    call->status = ok ? response.status : 0;
    call->reply = ok ? json_loadb(buf_text(&response.body), response.body.len, 0, NULL) : NULL;
    call->outcome_is_unknown |= response.outcome_is_unknown;
    http_response_free(&response);
    properties_free(&headers);
    free(bearer);
    free(body);
    free(url);
    return ok && (call->status / 100 == 2 || refusal(client, call, token, err));
}

bool rest_send(struct rest_client *client, struct rest_call *call, struct error *err)
{
    bool ok = false;
    bool is_worth_trying = true;

    for (int tried = 0; is_worth_trying && tried < TOKEN_ATTEMPTS; tried++) {
        char *token = NULL;

        call->status = 0;
        ok = rest_token_get(client->token, &token, err) && send_with(client, call, token, err);
        is_worth_trying = (call->status == 401 || call->status == TOKEN_EXPIRED) &&
                          rest_token_doubt(client->token, token);
        free(token);
    }
    /* It has been tried again and again, as the store's requests are. */
    if (!ok && (err->kind == ERROR_TRANSIENT || http_status_is_transient(call->status)))
        error_format_outage(err, OUTAGE_SERVICE, "%s", err->message);
    return ok;
}

void rest_overlay(struct properties *properties, json_t *object)
{
    const char *key;
    json_t *value;

    json_object_foreach (object, key, value) {
        if (json_is_string(value))
            properties_set(properties, key, json_string_value(value));
    }
}

static void settle_root(struct rest_client *client, const char *uri)
{
    const char *moved = properties_get(&client->properties, "uri");
    const char *prefix = properties_get(&client->properties, "prefix");
    char *root = root_of(moved ? moved : uri);

    free(client->root);
    /* A prefix comes escaped, and may hold slashes. */
    client->root = prefix && *prefix ? xasprintf("%s/%s", root, prefix) : xstrdup(root);
    free(root);
}

static bool fetch_config(struct rest_client *client, const char *uri, struct error *err)
{
    const struct properties *given = client->given;
    const char *warehouse = properties_get(given, "warehouse");
    struct buf path = {0};

    buf_append_text(&path, warehouse ? "config?" : "config");
    if (warehouse)
        url_append_parameter(&path, "warehouse", warehouse);

    struct rest_call call = {.method = "GET", .path = buf_text(&path)};
    bool ok = rest_send(client, &call, err) &&
              (json_is_object(call.reply) ||
               error_set(err, ERROR_CONFIG, "the server's answer is not a REST catalog's"));

    if (!ok && (call.status == 400 || call.status == 404 || call.status / 100 == 3))
        err->kind = ERROR_CONFIG;
    if (!ok)
        error_prefix(err, "cannot use catalog.properties.uri %s", uri);
    rest_overlay(&client->properties, json_object_get(call.reply, "defaults"));
    properties_set(&client->properties, "uri", uri);
    properties_set_all(&client->properties, given);
    rest_overlay(&client->properties, json_object_get(call.reply, "overrides"));
    settle_root(client, uri);
    json_decref(call.reply);
    buf_free(&path);
    return ok;
}

bool rest_client_open(const struct sink_config *config, struct rest_client **client,
                      struct error *err)
{
    struct rest_client *opened = xcalloc(1, sizeof *opened);

    opened->given = &config->catalog_properties;
    opened->http = http_client_new(NULL);
    opened->root = root_of(config->catalog_uri);
    opened->token = rest_token_new(opened->http, opened->root, opened->given);
    if (!prepare_signer(opened, &config->store, err) ||
        !fetch_config(opened, config->catalog_uri, err)) {
        rest_client_free(opened);
        return false;
    }
    *client = opened;
    return true;
}

void rest_client_free(struct rest_client *client)
{
    if (!client)
        return;
    rest_token_free(client->token);
    http_client_free(client->http);
    if (client->signer.source)
        credential_source_free(client->signer.source);
    properties_free(&client->properties);
    free(client->region);
    free(client->root);
    free(client);
}

const struct properties *rest_client_properties(const struct rest_client *client)
{
    return &client->properties;
}
