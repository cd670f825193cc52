/* store/http.h - HTTP and HTTPS requests, with retries.
 *
 * A client is safe from any thread and keeps its connections open. Certificates are always
 * verified and redirects are never followed. No error names a URL, a header or a body, since any
 * of them may hold a secret: the caller says what it was doing.
 */
#ifndef CDCLAKE_STORE_HTTP_H
#define CDCLAKE_STORE_HTTP_H

#include "base/buf.h"
#include "base/error.h"
#include "base/strings.h"
#include "store/credentials.h"

struct http_client;

/* Signs each attempt with AWS Signature Version 4. */
struct http_signer {
    struct credential_source *source;
    const char *region;
    const char *service; /* "s3", "glue", "execute-api". Only S3's bodies go unsigned. */
};

/* The first bytes of an open file. */
struct http_file {
    int fd;
    size_t len;
};

/* Each may be NULL. */
struct http_identity {
    const char *user; /* For basic authentication. */
    const char *password;
    const char *cert_file; /* PEM, for mutual TLS. It may hold the key too. */
    const char *key_file;
};

struct http_request {
    const char *method;
    const char *url;                  /* Already escaped: see url_append_escaped. */
    const struct properties *headers; /* May be NULL, as may the signer. */
    struct span body;
    const struct http_file *body_file; /* In place of the body, for a PUT to S3. */
    const struct http_signer *signer;
    struct http_identity identity;
    /* Whether it does no harm if it takes effect twice. If so it is tried again after a lost
     * connection and after 408, 429, 500, 502, 503 and 504; if not, only when it was not sent or
     * was turned away with 429. */
    bool is_repeatable;
    bool avoids_proxy;
    unsigned attempts;  /* 0 is 8, which wait for about 10 s in all. */
    int64_t timeout_ms; /* Of one attempt. 0 is none, but 60 s of silence always end it. */
    /* If given, a body of status 206 goes here and must fit. */
    uint8_t *range_out;
    size_t range_len;
    /* If given, a body of status 200 goes here as it arrives; false ends the attempt. */
    bool (*receive)(void *context, struct span bytes);
    void *context;
};

/* Starts as {0}, and can be used again. */
struct http_response {
    int status;
    struct properties headers; /* Names are in lower case. */
    struct buf body;           /* Over 1 GiB is refused. */
    size_t range_received;
    /* An attempt went out and got no answer, or one of 5xx, so it may have taken effect. If
     * http_send fails and this is false, the request was not sent. */
    bool outcome_is_unknown;
};

/* `ca_file` takes the place of the system's certificate authorities. If it is NULL, the variables
 * AWS_CA_BUNDLE and SSL_CERT_FILE can name one. */
struct http_client *http_client_new(const char *ca_file);
void http_client_free(struct http_client *client);

/* True if the last attempt was answered, with any status. A failure is ERROR_TRANSIENT, or
 * ERROR_CONFIG for a bad URL, header, certificate or credentials. Free the response in any case. */
MUST_CHECK bool http_send(struct http_client *client, const struct http_request *request,
                          struct http_response *response, struct error *err);
void http_response_free(struct http_response *response);

/* Whether the status says that the server is busy or unwell, and not that the request is wrong. */
bool http_status_is_transient(int status);

#endif
