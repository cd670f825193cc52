/* Tells a webhook of changes. */
#include "base/alloc.h"
#include "base/replace_file.h"
#include "observe/check/checkup.h"
#include "store/http.h"

#define POSTED_FINDINGS 100

/* Each check that is not OK, and the whole, with its state. */
static json_t *list_states(const struct checkup *checkup)
{
    const struct assessment *assessment = &checkup->options->assessment;
    json_t *states = json_object();

    for (size_t i = 0; i < rule_count(); i++) {
        const struct outcome *outcome = &assessment->outcomes[i];

        if (plugin_code(outcome->severity) != 0)
            json_object_set_new(states, outcome->rule->id,
                                json_string(plugin_state_name(outcome->severity)));
    }
    if (checkup_code(checkup) != 0)
        json_object_set_new(states, "state",
                            json_string(plugin_state_name(findings_worst(&assessment->findings))));
    return states;
}

/* Chat services show this member, and would read these three characters as markup. */
static json_t *chat_text(const json_t *report)
{
    const char *pipeline = json_string_value(json_object_get(report, "pipeline"));
    char *plain = xasprintf("%s%s%s", pipeline ? pipeline : "", pipeline ? ": " : "",
                            json_string_value(json_object_get(report, "summary")));
    struct buf text = {0};

    for (const char *at = plain; *at; at++) {
        const char *entity = *at == '&'   ? "&amp;"
                             : *at == '<' ? "&lt;"
                             : *at == '>' ? "&gt;"
                                          : NULL;

        buf_append(&text, entity ? entity : at, entity ? strlen(entity) : 1);
    }

    json_t *json = json_string(buf_text(&text));

    buf_free(&text);
    free(plain);
    return json;
}

static char *write_body(const struct checkup *checkup, const json_t *before)
{
    const char *previous = json_string_value(json_object_get(before, "state"));
    json_t *report = checkup_to_json(checkup);
    json_t *findings = json_object_get(report, "findings");

    while (json_array_size(findings) > POSTED_FINDINGS)
        json_array_remove(findings, json_array_size(findings) - 1);
    json_object_del(report, "tables");
    json_object_set_new(report, "previous_state", json_string(previous ? previous : "OK"));
    json_object_set_new(report, "text", chat_text(report));

    char *body = json_dumps(report, JSON_COMPACT | JSON_REAL_PRECISION(15));

    json_decref(report);
    return body;
}

static bool post(const char *url, const char *body, int64_t timeout_ms, struct error *err)
{
    struct http_client *client = http_client_new(NULL);
    struct properties headers = {0};
    struct http_request request = {.method = "POST",
                                   .url = url,
                                   .headers = &headers,
                                   .body = span_of_text(body),
                                   .attempts = 1,
                                   .timeout_ms = timeout_ms};
    struct http_response response = {0};
    struct error cause;

    properties_set(&headers, "Content-Type", "application/json");

    bool is_answered = http_send(client, &request, &response, &cause);
    int status = response.status;

    http_response_free(&response);
    properties_free(&headers);
    http_client_free(client);
    if (!is_answered)
        return error_set(
            err, ERROR_TRANSIENT,
            "cannot post to the webhook: %s; check --webhook, the next run tries again",
            cause.message);
    return status / 100 == 2 ||
           error_set(err, ERROR_TRANSIENT,
                     "the webhook answered with HTTP %d; check --webhook, the next run tries again",
                     status);
}

static bool store(const char *path, const json_t *states, struct error *err)
{
    char *text = json_dumps(states, JSON_COMPACT);
    bool ok = path ? replace_file(path, span_of_text(text), err)
                   : error_set(err, ERROR_CONFIG, "there is no home folder; give --memory-dir");

    if (!ok)
        error_prefix(err, "the webhook cannot be told of changes only");
    free(text);
    return ok;
}

bool checkup_post_change(const struct checkup *checkup, struct error *err)
{
    const struct check_options *options = checkup->options;
    const char *path = options->notified_path;
    json_t *before = path ? json_load_file(path, 0, NULL) : NULL;
    json_t *states = list_states(checkup);
    bool ok = true;

    /* With nothing on record, all counts as having been OK. */
    if (before ? !json_equal(before, states) : json_object_size(states) > 0) {
        char *body = write_body(checkup, before);

        ok = post(options->webhook, body, options->timeout_ms, err) && store(path, states, err);
        free(body);
    }
    json_decref(before);
    json_decref(states);
    return ok;
}
