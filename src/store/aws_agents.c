#include "store/aws_agents.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <jansson.h>
#include <stdio.h>

#include "base/alloc.h"
#include "store/aws_profile.h"
#include "store/url.h"
#include "store/xml.h"

#define TOKEN_LIMIT (64 * KIB)
#define AGENT_TIMEOUT_MS 2000
#define CONTAINER_HOST "169.254.170.2"
#define INSTANCE_ENDPOINT "http://169.254.169.254"
#define ROLES_PATH "/latest/meta-data/iam/security-credentials/"

const char *aws_domain(const char *region)
{
    return strncmp(region, "cn-", 3) == 0 ? "amazonaws.com.cn" : "amazonaws.com";
}

/* Read anew each time, since the platform replaces the file. */
static bool read_token(const char *path, struct buf *token, struct error *err)
{
    FILE *file = fopen(path, "re");

    if (!file) {
        error_format_errno(err, "cannot read the token in %s", path);
        err->kind = ERROR_CONFIG;
        return false;
    }
    token->len = fread(buf_reserve(token, TOKEN_LIMIT), 1, TOKEN_LIMIT, file);
    fclose(file);
    while (token->len > 0 && isspace(token->data[token->len - 1]))
        token->len--;
    return true;
}

/* Only the code of a refusal is shown: its message may quote a token. */
static bool ask(struct http_client *http, const struct http_request *request,
                struct http_response *response, struct error *err)
{
    if (!http_send(http, request, response, err))
        return false;
    if (response->status == 200)
        return true;

    char *code = xml_text(buf_span(&response->body), "Code");

    error_format(err, http_status_is_transient(response->status) ? ERROR_TRANSIENT : ERROR_CONFIG,
                 "the answer is HTTP %d%s%.60s", response->status, code ? ", " : "",
                 code ? code : "");
    free(code);
    return false;
}

static bool take(const char *key, const char *secret, const char *token, const char *expiry,
                 struct credentials *credentials, struct error *err)
{
    if (!key || !secret)
        return error_set(err, ERROR_TRANSIENT, "the answer holds no credentials");
    *credentials = credentials_of(key, secret, token, xml_time_ms(expiry));
    return true;
}

static bool take_json(struct span body, struct credentials *credentials, struct error *err)
{
    json_t *json = json_loadb((const char *)body.data, body.len, 0, NULL);
    bool ok = take(json_string_value(json_object_get(json, "AccessKeyId")),
                   json_string_value(json_object_get(json, "SecretAccessKey")),
                   json_string_value(json_object_get(json, "Token")),
                   json_string_value(json_object_get(json, "Expiration")), credentials, err);

    json_decref(json);
    return ok;
}

static bool take_xml(struct span body, struct credentials *credentials, struct error *err)
{
    char *texts[] = {xml_text(body, "AccessKeyId"), xml_text(body, "SecretAccessKey"),
                     xml_text(body, "SessionToken"), xml_text(body, "Expiration")};
    bool ok = take(texts[0], texts[1], texts[2], texts[3], credentials, err);

    for (size_t i = 0; i < COUNT_OF(texts); i++)
        free(texts[i]);
    return ok;
}

static bool write_form(const struct aws_role *role, struct buf *form, struct error *err)
{
    struct buf token = {0};

    if (role->token_file && !read_token(role->token_file, &token, err))
        return false;
    url_append_parameter(form, "Action",
                         role->token_file ? "AssumeRoleWithWebIdentity" : "AssumeRole");
    url_append_parameter(form, "Version", "2011-06-15");
    url_append_parameter(form, "RoleArn", role->arn);
    url_append_parameter(form, "RoleSessionName",
                         role->session_name ? role->session_name : "cdclake");
    if (role->token_file)
        url_append_parameter(form, "WebIdentityToken", buf_text(&token));
    else if (role->external_id)
        url_append_parameter(form, "ExternalId", role->external_id);
    buf_free(&token);
    return true;
}

bool aws_assume_role(struct http_client *http, const struct aws_role *role,
                     struct credentials *credentials, struct error *err)
{
    char *given_region = aws_standard_region(role->profile);
    const char *region = given_region ? given_region : "us-east-1";
    char *url = aws_standard_endpoint("sts", "AWS_ENDPOINT_URL_STS", role->profile);
    struct http_signer signer = {role->signer, region, "sts"};
    struct properties headers = {0};
    struct http_response response = {0};
    struct buf form = {0};
    bool ok = write_form(role, &form, err);

    url = url ? url : xasprintf("https://sts.%s.%s/", region, aws_domain(region));
    properties_set(&headers, "Content-Type", "application/x-www-form-urlencoded");

    struct http_request request = {.method = "POST",
                                   .url = url,
                                   .headers = &headers,
                                   .body = buf_span(&form),
                                   .signer = role->signer ? &signer : NULL,
                                   .is_repeatable = true,
                                   .attempts = 4};

    ok = ok && ask(http, &request, &response, err) &&
         take_xml(buf_span(&response.body), credentials, err);
    if (!ok)
        error_prefix(err, "cannot assume the role %s", role->arn);
    http_response_free(&response);
    properties_free(&headers);
    buf_free(&form);
    free(url);
    free(given_region);
    return ok;
}

static struct http_request agent_request(const char *url, const struct properties *headers)
{
    return (struct http_request){.method = "GET",
                                 .url = url,
                                 .headers = headers,
                                 .is_repeatable = true,
                                 .avoids_proxy = true,
                                 .attempts = 3,
                                 .timeout_ms = AGENT_TIMEOUT_MS};
}

bool aws_has_container_agent(void)
{
    return aws_variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI") ||
           aws_variable("AWS_CONTAINER_CREDENTIALS_FULL_URI");
}

/* As in AWS's own clients, the token goes unencrypted only to this machine or its agents. */
static bool is_safe_for_token(const char *text)
{
    static const char *const agents[] = {"localhost", "[::1]", CONTAINER_HOST, "169.254.170.23",
                                         "[fd00:ec2::23]"};
    struct url url = url_split(text);
    char *host = xstrndup((const char *)url.host.data, url.host.len);
    char *port = strchr(host + (*host == '[' ? strcspn(host, "]") : 0), ':');
    uint8_t address[4];

    if (port)
        *port = '\0';

    bool is_safe = span_equal(url.scheme, span_of_text("https")) ||
                   (inet_pton(AF_INET, host, address) == 1 && address[0] == 127);

    for (size_t i = 0; i < COUNT_OF(agents); i++)
        is_safe |= strcmp(host, agents[i]) == 0;
    free(host);
    return is_safe;
}

bool aws_ask_container(struct http_client *http, struct credentials *credentials, struct error *err)
{
    const char *relative = aws_variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
    const char *token_file = aws_variable("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE");
    const char *token = aws_variable("AWS_CONTAINER_AUTHORIZATION_TOKEN");
    char *url = relative ? xasprintf("http://" CONTAINER_HOST "%s", relative)
                         : xstrdup(aws_variable("AWS_CONTAINER_CREDENTIALS_FULL_URI"));
    struct properties headers = {0};
    struct http_request request = agent_request(url, &headers);
    struct http_response response = {0};
    struct buf file_token = {0};
    bool ok = (is_safe_for_token(url) ||
               error_set(err, ERROR_CONFIG, "its address must be local or use https")) &&
              (!token_file || read_token(token_file, &file_token, err));

    if (token_file || token)
        properties_set(&headers, "Authorization", token_file ? buf_text(&file_token) : token);
    ok = ok && ask(http, &request, &response, err) &&
         take_json(buf_span(&response.body), credentials, err);
    if (!ok)
        error_prefix(err, "cannot get credentials from the container's agent");
    http_response_free(&response);
    properties_free(&headers);
    buf_free(&file_token);
    free(url);
    return ok;
}

/* Version 2 of the service wants a session. Version 1 turns the request down, and needs none. */
static bool open_session(struct http_client *http, const char *url, struct properties *session,
                         struct error *err)
{
    struct properties headers = {0};
    struct http_request request = agent_request(url, &headers);
    struct http_response response = {0};

    properties_set(&headers, "X-aws-ec2-metadata-token-ttl-seconds", "300");
    request.method = "PUT";
    request.attempts = 2;

    bool ok = http_send(http, &request, &response, err);

    if (ok && response.status == 200)
        properties_set(session, "X-aws-ec2-metadata-token", buf_text(&response.body));
    http_response_free(&response);
    properties_free(&headers);
    return ok;
}

bool aws_ask_instance(struct http_client *http, struct credentials *credentials, struct error *err)
{
    const char *disabled = aws_variable("AWS_EC2_METADATA_DISABLED");
    const char *endpoint = aws_variable("AWS_EC2_METADATA_SERVICE_ENDPOINT");

    if (disabled && strcasecmp(disabled, "true") == 0)
        return error_set(err, ERROR_CONFIG, "AWS_EC2_METADATA_DISABLED is set");

    struct properties session = {0};
    struct http_response response = {0};
    struct buf url = {0};

    endpoint = endpoint ? endpoint : INSTANCE_ENDPOINT;

    size_t base = strlen(endpoint) - (endpoint[strlen(endpoint) - 1] == '/');

    buf_append(&url, endpoint, base);
    buf_append_text(&url, "/latest/api/token");

    bool ok = open_session(http, buf_text(&url), &session, err);

    url.len = base;
    buf_append_text(&url, ROLES_PATH);

    struct http_request request = agent_request(buf_text(&url), &session);

    if (ok && ask(http, &request, &response, err)) {
        const char *role = buf_text(&response.body);

        url_append_escaped(&url, (struct span){response.body.data, strcspn(role, "\r\n")});
        request.url = buf_text(&url);
        ok = ask(http, &request, &response, err) &&
             take_json(buf_span(&response.body), credentials, err);
    } else {
        ok = false;
    }
    http_response_free(&response);
    properties_free(&session);
    buf_free(&url);
    return ok;
}
