/* store/s3/client.h - one request to S3, for the files of this folder. */
#ifndef CDCLAKE_STORE_S3_CLIENT_H
#define CDCLAKE_STORE_S3_CLIENT_H

#include <pthread.h>

#include "base/budget.h"
#include "store/http.h"
#include "store/pending.h"
#include "store/s3/s3.h"

/* The settings for the locations under a prefix. Shared: see base/shared.h. */
struct s3_access {
    char *prefix; /* Of "BUCKET/KEY". */
    struct store_config config;
    struct credential_source *source; /* NULL leaves it to the user's. */
};

struct s3 {
    const struct store_config *config;
    struct http_client *http;
    struct pending_files *pending;
    struct budget memory;
    /* Only an outage is waited out: not a wrong endpoint, nor the same outage for each request. */
    atomic_bool is_answering;
    pthread_mutex_t lock; /* Guards the rest. */
    /* The user's, with what the environment adds. Found at the first request. */
    struct credential_source *source;
    char *endpoint;
    char *region;
    struct s3_access **grants;
    size_t grant_count;
    struct properties bucket_regions; /* Where a server has corrected us. */
    struct strings proven_buckets;    /* They heed conditions. */
};

/* The caller sets the first fields, and frees it whatever comes of it. */
struct s3_call {
    const char *location;
    bool is_for_bucket;          /* The location only chooses the bucket and the credentials. */
    struct http_request request; /* Without the URL, the headers and the signer. */
    struct buf query;
    struct properties headers;
    bool makes_object; /* So it asks for the encryption that is configured. */
    bool only_if_absent;

    struct http_response response;
    char *code; /* S3's name for the error, or "". */
};

/* True if S3 has answered, whatever with. */
bool s3_send(struct s3 *s3, struct s3_call *call, struct error *err);
/* As s3_send, but an answer that is no success is an error too. */
MUST_CHECK bool s3_perform(struct s3 *s3, struct s3_call *call, struct error *err);
/* For a request whose failure does no harm. Frees the call. */
void s3_try(struct s3 *s3, struct s3_call *call);
bool s3_succeeded(const struct s3_call *call);
/* Whether the object is missing, and not its bucket. */
bool s3_is_absent(const struct s3_call *call);
/* Makes an error of the answer. Gives false. */
bool s3_refusal(const struct s3_call *call, struct error *err);
void s3_call_free(struct s3_call *call);

/* The grant with the longest prefix of the object, or NULL. The caller releases it. */
struct s3_access *s3_find_grant(struct s3 *s3, const char *object);
/* Renews the time of an object. `s3` is a struct s3. */
void s3_touch(const char *location, void *s3);
/* Shows every key below the folder as a file, the marks of folders too. */
bool s3_walk_keys(struct s3 *s3, const char *folder, store_visitor *visit, void *context,
                  struct error *err);
bool s3_remove(struct s3 *s3, const char *location, struct error *err);
void s3_abort_upload(struct s3 *s3, const char *location, const char *upload_id);

#endif
