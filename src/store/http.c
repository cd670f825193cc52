#include "store/http.h"

#include <ctype.h>
#include <curl/curl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/variables.h"
#include "store/patience.h"
#include "store/sigv4.h"

#define DEFAULT_ATTEMPTS 8
#define CONNECT_TIMEOUT_MS 10000L
#define SILENCE_SECONDS 60L
#define TRANSFER_BUFFER_BYTES (256L * 1024)
#define BODY_LIMIT GIB
#define HEADER_LIMIT 256
#define IDLE_HANDLES 16

struct http_client {
    char *ca_file;
    atomic_bool has_given_up; /* So that a stop waits for one failure, not for each. */
    pthread_mutex_t lock;     /* Guards the rest. */
    CURL *idle[IDLE_HANDLES]; /* Each holds its own connections. */
    size_t idle_count;
};

struct transfer {
    CURL *curl;
    const struct http_request *request;
    struct http_response *response;
    size_t file_offset;
    curl_off_t moved_bytes;
    int64_t moved_at_ms;
};

static void start_libcurl(void)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
}

struct http_client *http_client_new(const char *ca_file)
{
    struct http_client *client = xcalloc(1, sizeof *client);
    const char *files[] = {ca_file, getenv("AWS_CA_BUNDLE"), variables_get("SSL_CERT_FILE")};

    for (size_t i = 0; i < COUNT_OF(files) && !client->ca_file; i++)
        client->ca_file = files[i] && *files[i] ? xstrdup(files[i]) : NULL;
    pthread_mutex_init(&client->lock, NULL);
    return client;
}

void http_client_free(struct http_client *client)
{
    if (!client)
        return;
    for (size_t i = 0; i < client->idle_count; i++)
        curl_easy_cleanup(client->idle[i]);
    pthread_mutex_destroy(&client->lock);
    free(client->ca_file);
    free(client);
}

static CURL *borrow_handle(struct http_client *client)
{
    static pthread_once_t started = PTHREAD_ONCE_INIT;

    pthread_once(&started, start_libcurl);
    pthread_mutex_lock(&client->lock);
    CURL *curl = client->idle_count > 0 ? client->idle[--client->idle_count] : NULL;
    pthread_mutex_unlock(&client->lock);

    if (!curl && !(curl = curl_easy_init()))
        abort();
    return curl;
}

static void return_handle(struct http_client *client, CURL *curl)
{
    curl_easy_reset(curl);
    pthread_mutex_lock(&client->lock);
    bool is_kept = client->idle_count < IDLE_HANDLES;

    if (is_kept)
        client->idle[client->idle_count++] = curl;
    pthread_mutex_unlock(&client->lock);
    if (!is_kept)
        curl_easy_cleanup(curl);
}

static int status_of(CURL *curl)
{
    long status = 0;

    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    return (int)status;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): libcurl gives the type. */
static size_t take_body(char *data, size_t size, size_t count, void *context)
{
    struct transfer *transfer = context;
    const struct http_request *request = transfer->request;
    struct http_response *response = transfer->response;
    size_t len = size * count;

    if (request->range_out && status_of(transfer->curl) == 206) {
        if (len > request->range_len - response->range_received)
            return 0;
        memcpy(request->range_out + response->range_received, data, len);
        response->range_received += len;
        return len;
    }
    if (request->receive && status_of(transfer->curl) == 200)
        return request->receive(request->context, (struct span){(uint8_t *)data, len}) ? len : 0;
    if (len > BODY_LIMIT - response->body.len)
        return 0;
    buf_append(&response->body, data, len);
    return len;
}

static size_t take_header(char *line, size_t size, size_t count, void *context)
{
    struct properties *headers = context;
    const char *end = line + size * count;
    const char *colon = memchr(line, ':', size * count);

    if (!colon || headers->keys.count >= HEADER_LIMIT)
        return size * count;

    const char *start = colon + 1;

    while (start < end && isspace((unsigned char)*start))
        start++;
    while (end > start && isspace((unsigned char)end[-1]))
        end--;

    char *name = xstrndup(line, (size_t)(colon - line));
    char *value = xstrndup(start, (size_t)(end - start));

    for (char *at = name; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    properties_set(headers, name, value);
    free(value);
    free(name);
    return size * count;
}

static size_t give_file(char *out, size_t size, size_t count, void *context)
{
    struct transfer *transfer = context;
    const struct http_file *file = transfer->request->body_file;
    size_t len = MIN(size * count, file->len - transfer->file_offset);
    ssize_t got = pread(file->fd, out, len, (off_t)transfer->file_offset);

    if (got < 0)
        return CURL_READFUNC_ABORT;
    transfer->file_offset += (size_t)got;
    return (size_t)got;
}

static int watch_silence(void *context, curl_off_t to_receive, curl_off_t received,
                         curl_off_t to_send, curl_off_t sent)
{
    struct transfer *transfer = context;

    (void)to_receive, (void)to_send;
    if (received + sent != transfer->moved_bytes) {
        transfer->moved_bytes = received + sent;
        transfer->moved_at_ms = clock_steady_ms();
    }
    return patience_ends_silence(transfer->moved_at_ms);
}

static bool sign(const struct http_request *request, struct properties *headers, struct error *err)
{
    struct credentials credentials;

    if (!credential_source_get(request->signer->source, &credentials, err))
        return false;
    sigv4_sign(request, &credentials, clock_wall_ms(), headers);
    credentials_free(&credentials);
    return true;
}

static bool list_headers(const struct http_request *request, struct curl_slist **lines,
                         struct error *err)
{
    struct properties headers = {0};
    bool has_type = false;

    if (request->headers) {
        strings_copy(&headers.keys, &request->headers->keys);
        strings_copy(&headers.values, &request->headers->values);
    }

    bool ok = !request->signer || sign(request, &headers, err);

    for (size_t i = 0; ok && i < headers.keys.count; i++) {
        const char *name = headers.keys.items[i];
        const char *value = headers.values.items[i];
        char *line = xasprintf("%s%s%s", name, *value ? ": " : ";", value);

        has_type |= strcasecmp(name, "Content-Type") == 0;
        ok = !strpbrk(line, "\r\n") ||
             error_set(err, ERROR_CONFIG,
                       "the value for the HTTP header %s holds a line break; remove it", name);
        *lines = curl_slist_append(*lines, line);
        free(line);
    }
    /* These keep libcurl from adding its own. */
    *lines = curl_slist_append(*lines, "Expect:");
    if (!has_type)
        *lines = curl_slist_append(*lines, "Content-Type:");
    properties_free(&headers);
    return ok;
}

static void set_up(const struct http_client *client, struct transfer *transfer)
{
    const struct http_request *request = transfer->request;
    CURL *curl = transfer->curl;

    curl_easy_setopt(curl, CURLOPT_URL, request->url);
#if LIBCURL_VERSION_NUM >= 0x075500
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
#else
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS, (long)(CURLPROTO_HTTP | CURLPROTO_HTTPS));
#endif
    curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "cdclake/" CDCLAKE_VERSION);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT_MS, CONNECT_TIMEOUT_MS);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)request->timeout_ms);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, SILENCE_SECONDS);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, watch_silence);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, transfer);
    curl_easy_setopt(curl, CURLOPT_BUFFERSIZE, TRANSFER_BUFFER_BYTES);
    curl_easy_setopt(curl, CURLOPT_UPLOAD_BUFFERSIZE, TRANSFER_BUFFER_BYTES);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, take_body);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, transfer);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, take_header);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, &transfer->response->headers);
    /* When a connection that it had kept dies, libcurl sends the request again without a word. */
    curl_easy_setopt(curl, CURLOPT_FRESH_CONNECT, (long)!request->is_repeatable);
    if (client->ca_file)
        curl_easy_setopt(curl, CURLOPT_CAINFO, client->ca_file);
    curl_easy_setopt(curl, CURLOPT_USERNAME, request->identity.user);
    curl_easy_setopt(curl, CURLOPT_PASSWORD, request->identity.password);
    curl_easy_setopt(curl, CURLOPT_SSLCERT, request->identity.cert_file);
    curl_easy_setopt(curl, CURLOPT_SSLKEY, request->identity.key_file);
    if (request->avoids_proxy)
        curl_easy_setopt(curl, CURLOPT_NOPROXY, "*");
    if (strcmp(request->method, "HEAD") == 0)
        curl_easy_setopt(curl, CURLOPT_NOBODY, 1L);
    else
        curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request->method);
    if (request->body_file) {
        curl_easy_setopt(curl, CURLOPT_UPLOAD, 1L);
        curl_easy_setopt(curl, CURLOPT_INFILESIZE_LARGE, (curl_off_t)request->body_file->len);
        curl_easy_setopt(curl, CURLOPT_READFUNCTION, give_file);
        curl_easy_setopt(curl, CURLOPT_READDATA, transfer);
    } else if (request->body.len > 0 || strcmp(request->method, "PUT") == 0 ||
               strcmp(request->method, "POST") == 0) {
        curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body.len);
        curl_easy_setopt(curl, CURLOPT_POSTFIELDS,
                         request->body.len > 0 ? (const char *)request->body.data : "");
    }
}

static bool explain(CURLcode result, struct error *err)
{
    switch (result) {
    case CURLE_URL_MALFORMAT:
    case CURLE_UNSUPPORTED_PROTOCOL:
        return error_set(err, ERROR_CONFIG, "the address is not a valid http:// or https:// URL");
    case CURLE_PEER_FAILED_VERIFICATION:
        return error_set(err, ERROR_CONFIG,
                         "the server's certificate is not trusted, or is for another host; name "
                         "its authority's certificate in SSL_CERT_FILE");
    case CURLE_SSL_CACERT_BADFILE:
        return error_set(err, ERROR_CONFIG,
                         "cannot read the file of certificate authorities; check AWS_CA_BUNDLE "
                         "and SSL_CERT_FILE");
    case CURLE_SSL_CERTPROBLEM:
        return error_set(err, ERROR_CONFIG,
                         "cannot use the client's certificate or key; give both as plain PEM");
    case CURLE_ABORTED_BY_CALLBACK:
        return error_set(err, ERROR_TRANSIENT, "the transfer was broken off");
    case CURLE_WRITE_ERROR:
        return error_set(err, ERROR_TRANSIENT, "the reply is larger than it can be");
    default:
        return error_set(err, ERROR_TRANSIENT, "%s", curl_easy_strerror(result));
    }
}

/* Sets *may_repeat to whether another attempt is both safe and of any use. */
static bool attempt(struct http_client *client, const struct http_request *request,
                    struct http_response *response, bool *may_repeat, struct error *err)
{
    struct curl_slist *headers = NULL;
    long sent_bytes = 0;

    *may_repeat = false;
    response->status = 0;
    response->body.len = 0;
    response->range_received = 0;
    properties_free(&response->headers);
    if (atomic_load(&client->has_given_up))
        return error_set(err, ERROR_TRANSIENT, "it was failing when cdclake was told to stop");
    if (!list_headers(request, &headers, err)) {
        curl_slist_free_all(headers);
        return false;
    }

    struct transfer transfer = {.curl = borrow_handle(client),
                                .request = request,
                                .response = response,
                                .moved_at_ms = clock_steady_ms()};

    set_up(client, &transfer);
    curl_easy_setopt(transfer.curl, CURLOPT_HTTPHEADER, headers);

    CURLcode result = curl_easy_perform(transfer.curl);

    curl_easy_getinfo(transfer.curl, CURLINFO_REQUEST_SIZE, &sent_bytes);
    if (result == CURLE_OK)
        response->status = status_of(transfer.curl);
    return_handle(client, transfer.curl);
    curl_slist_free_all(headers);

    bool ok = result == CURLE_OK || explain(result, err);
    bool is_unknown = ok ? response->status >= 500 : sent_bytes > 0 || result == CURLE_SEND_ERROR;

    response->outcome_is_unknown |= is_unknown;
    *may_repeat =
        (ok ? http_status_is_transient(response->status) : err->kind == ERROR_TRANSIENT) &&
        (request->is_repeatable || (ok ? response->status == 429 : !is_unknown));
    return ok;
}

bool http_send(struct http_client *client, const struct http_request *request,
               struct http_response *response, struct error *err)
{
    unsigned attempts = request->attempts > 0 ? request->attempts : DEFAULT_ATTEMPTS;
    int64_t began_ms = clock_steady_ms();

    response->outcome_is_unknown = false;
    for (unsigned made = 1;; made++) {
        bool may_repeat;
        bool ok = attempt(client, request, response, &may_repeat, err);

        if (!may_repeat)
            return ok;
        if (made == attempts || patience_ends_retries(began_ms)) {
            atomic_store(&client->has_given_up, patience_is_short());
            return ok;
        }
        patience_back_off(made);
    }
}

void http_response_free(struct http_response *response)
{
    properties_free(&response->headers);
    buf_free(&response->body);
    *response = (struct http_response){0};
}

bool http_status_is_transient(int status)
{
    return status == 408 || status == 429 || status == 500 || (status >= 502 && status <= 504);
}
