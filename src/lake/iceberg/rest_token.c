#include "lake/iceberg/rest_token.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "lake/json.h"
#include "store/url.h"

#define HEADER_PREFIX "header."
#define LONGEST_LIFE_S (INT64_C(365) * 86400)

struct rest_token {
    struct http_client *http;
    const struct properties *properties;
    const char *credential; /* "ID:SECRET", or only a secret. May be NULL. */
    char *server;
    pthread_mutex_t lock; /* Guards the rest, and is held while fetching. */
    char *text;
    int64_t renew_at_ms;
    int64_t expires_at_ms;
};

struct rest_token *rest_token_new(struct http_client *http, const char *root,
                                  const struct properties *properties)
{
    struct rest_token *token = xcalloc(1, sizeof *token);
    const char *type = properties_get(properties, "rest.auth.type");
    const char *server = properties_get(properties, "oauth2-server-uri");
    const char *fixed = properties_get(properties, "token");

    token->http = http;
    token->properties = properties;
    token->server = server ? xstrdup(server) : xasprintf("%s/oauth/tokens", root);
    token->renew_at_ms = token->expires_at_ms = INT64_MAX;
    if (!type || strcmp(type, "none") != 0) {
        token->credential = properties_get(properties, "credential");
        token->text = fixed ? xstrdup(fixed) : NULL;
    }
    pthread_mutex_init(&token->lock, NULL);
    return token;
}

void rest_token_free(struct rest_token *token)
{
    pthread_mutex_destroy(&token->lock);
    free(token->server);
    free(token->text);
    free(token);
}

void rest_add_headers(const struct properties *properties, struct properties *headers)
{
    for (size_t i = 0; i < properties->keys.count; i++) {
        const char *key = properties->keys.items[i];

        if (strncmp(key, HEADER_PREFIX, strlen(HEADER_PREFIX)) == 0)
            properties_set(headers, key + strlen(HEADER_PREFIX), properties->values.items[i]);
    }
}

static void write_form(const struct rest_token *token, struct buf *form)
{
    static const char *const optional[] = {"audience", "resource"};
    const char *colon = strchr(token->credential, ':');
    const char *scope = properties_get(token->properties, "scope");

    url_append_parameter(form, "grant_type", "client_credentials");
    if (colon) {
        char *id = xstrndup(token->credential, (size_t)(colon - token->credential));

        url_append_parameter(form, "client_id", id);
        free(id);
    }
    url_append_parameter(form, "client_secret", colon ? colon + 1 : token->credential);
    url_append_parameter(form, "scope", scope ? scope : "catalog");
    for (size_t i = 0; i < COUNT_OF(optional); i++) {
        const char *value = properties_get(token->properties, optional[i]);

        if (value)
            url_append_parameter(form, optional[i], value);
    }
}

/* What a refusal says is not shown, since it may repeat the request. */
static bool accept_reply(struct rest_token *token, struct http_response *response, int64_t asked_ms,
                         struct error *err)
{
    json_t *reply = json_loadb(buf_text(&response->body), response->body.len, 0, NULL);
    const char *text = json_string_value(json_object_get(reply, "access_token"));
    double life_s = json_number_value(json_object_get(reply, "expires_in"));
    bool ok = response->status == 200 && text;

    if (ok) {
        int64_t life_ms = life_s > 0 && life_s < LONGEST_LIFE_S ? (int64_t)(life_s * 1000)
                                                                : LONGEST_LIFE_S * 1000;

        free(token->text);
        token->text = xstrdup(text);
        token->renew_at_ms = asked_ms + life_ms / 4 * 3;
        token->expires_at_ms = asked_ms + life_ms;
    }
    json_decref(reply);
    return ok ||
           error_set(err,
                     http_status_is_transient(response->status) ? ERROR_TRANSIENT : ERROR_CONFIG,
                     "its server answered with status %d and no token; check catalog.properties."
                     "credential, .scope and .oauth2-server-uri",
                     response->status);
}

static bool fetch(struct rest_token *token, struct error *err)
{
    struct properties headers = {0};
    struct buf form = {0};
    struct http_response response = {0};
    int64_t asked_ms = clock_steady_ms();

    rest_add_headers(token->properties, &headers);
    properties_set(&headers, "Content-Type", "application/x-www-form-urlencoded");
    write_form(token, &form);

    struct http_request request = {.method = "POST",
                                   .url = token->server,
                                   .headers = &headers,
                                   .body = buf_span(&form),
                                   .is_repeatable = true};
    bool ok = http_send(token->http, &request, &response, err) &&
              accept_reply(token, &response, asked_ms, err);

    if (!ok)
        error_prefix(err, "cannot get an OAuth2 token");
    http_response_free(&response);
    buf_free(&form);
    properties_free(&headers);
    return ok;
}

bool rest_token_get(struct rest_token *token, char **text, struct error *err)
{
    pthread_mutex_lock(&token->lock);

    bool is_due = token->credential && (!token->text || clock_steady_ms() >= token->renew_at_ms);
    bool ok =
        !is_due || fetch(token, err) || (token->text && clock_steady_ms() < token->expires_at_ms);

    *text = ok && token->text ? xstrdup(token->text) : NULL;
    pthread_mutex_unlock(&token->lock);
    return ok;
}

bool rest_token_doubt(struct rest_token *token, const char *text)
{
    pthread_mutex_lock(&token->lock);
    if (token->credential && token->text && text && strcmp(token->text, text) == 0)
        token->renew_at_ms = token->expires_at_ms = 0;
    pthread_mutex_unlock(&token->lock);
    return token->credential != NULL;
}
