#include "observe/flink/visit.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "config/text.h"
#include "store/url.h"

#define EXCERPT_BYTES 300
/* Sums of a few such numbers cannot overflow. */
#define LARGEST_NUMBER (INT64_C(1) << 53)

const char *flink_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));

    return text ? text : "";
}

int64_t flink_number(const json_t *object, const char *key)
{
    const json_t *member = json_object_get(object, key);
    json_int_t number = json_integer_value(member);

    return json_is_integer(member) && number >= 0 && number < LARGEST_NUMBER ? number : -1;
}

int64_t visit_moment(const struct visit *visit, const json_t *object, const char *key)
{
    int64_t at_ms = flink_number(object, key);

    return at_ms > 0 ? MAX(at_ms + visit->clock_offset_ms, 1) : 0;
}

/* How much of the text comes before a secret, if it starts with a key for one or a URL's account.
 */
static size_t length_before_secret(const char *text)
{
    static const char *const keys[] = {"password",   "passwd",     "pwd",        "secret",
                                       "token",      "credential", "access-key", "access.key",
                                       "secret-key", "secret.key", "accesskey",  "signature"};

    if (text_after(text, "://"))
        return text[strcspn(text, "@" TEXT_BLANKS)] == '@' ? 3 : 0;
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const char *rest = text_after(text, keys[i]);

        if (!rest)
            continue;
        rest += strspn(rest, "'\" ");
        if ((*rest == '=' || *rest == ':') && !text_after(rest, ": YES)") &&
            !text_after(rest, ": NO)"))
            return (size_t)(rest + 1 - text);
    }
    return 0;
}

char *flink_excerpt(const char *text)
{
    size_t len = strcspn(text, "\r\n");

    for (size_t i = 0; i < MIN(len, EXCERPT_BYTES); i++) {
        size_t kept = length_before_secret(text + i);

        if (kept > 0)
            return xasprintf("%.*s...", (int)MIN(i + kept, EXCERPT_BYTES), text);
    }
    return xasprintf("%.*s%s", (int)MIN(len, EXCERPT_BYTES), text,
                     len > EXCERPT_BYTES ? "..." : "");
}

char *flink_escaped(const char *text)
{
    struct buf escaped = {0};

    url_append_escaped(&escaped, span_of_text(text));
    return buf_take_text(&escaped);
}

int64_t visit_time_left(const struct visit *visit)
{
    return atomic_load(visit->round->is_stopping) ? 0 : visit->deadline_ms - clock_steady_ms();
}

static bool explain_status(const struct visit *visit, const struct http_response *response,
                           struct error *err)
{
    const char *url = visit->target->url;
    int status = response->status;

    if (status == 401 || status == 403)
        return error_set(err, ERROR_CONFIG, "%s refuses %s (HTTP %d); %s", url,
                         visit->target->user ? "this account" : "us", status,
                         "give --flink https://USER@HOST, with the password in FLINK_PASSWORD");
    if (status >= 300 && status < 400)
        return error_set(err, ERROR_CONFIG,
                         "%s redirects (HTTP %d); give --flink the address that it leads to", url,
                         status);

    json_t *body = json_loadb((const char *)response->body.data, response->body.len, 0, NULL);
    const char *said = json_string_value(json_array_get(json_object_get(body, "errors"), 0));
    char *excerpt = flink_excerpt(said ? said : "");

    error_format(err, status >= 500 ? ERROR_TRANSIENT : ERROR_CONFIG, "%s answers HTTP %d%s%s", url,
                 status, said ? ": " : "", excerpt);
    free(excerpt);
    json_decref(body);
    return false;
}

static bool ask(struct visit *visit, const char *path, struct http_request request,
                struct http_response *response, struct error *err)
{
    const struct flink_target *target = visit->target;

    visit->status = 0;
    request.timeout_ms = visit_time_left(visit);
    if (request.timeout_ms <= 0)
        return error_set(err, ERROR_TRANSIENT, "%s is too slow to answer in time", target->url);

    char *url = xasprintf("%s%s", target->url, path);

    request.method = "GET";
    request.url = url;
    request.is_repeatable = true;
    request.attempts = 1;
    request.identity =
        (struct http_identity){target->user, target->password, target->cert_file, target->key_file};

    bool ok = http_send(visit->client, &request, response, err);

    free(url);
    if (!ok) {
        error_prefix(err, "no answer from %s", target->url);
        return false;
    }
    visit->status = response->status;
    return response->status == 200 || explain_status(visit, response, err);
}

json_t *visit_get(struct visit *visit, struct error *err, const char *path, ...)
{
    struct http_response response = {0};
    json_t *json = NULL;
    char *text;
    va_list args;

    va_start(args, path);
    if (vasprintf(&text, path, args) < 0)
        abort();
    va_end(args);
    if (ask(visit, text, (struct http_request){0}, &response, err) &&
        !(json = json_loadb((const char *)response.body.data, response.body.len, 0, NULL)))
        error_format(err, ERROR_CONFIG, "%s does not answer in JSON", visit->target->url);
    http_response_free(&response);
    free(text);
    return json;
}

bool visit_stream(struct visit *visit, const char *path,
                  bool (*receive)(void *context, struct span bytes), void *context,
                  struct error *err)
{
    struct http_response response = {0};
    bool ok = ask(visit, path, (struct http_request){.receive = receive, .context = context},
                  &response, err);

    http_response_free(&response);
    return ok;
}
