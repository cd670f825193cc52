/* store/credentials.h - AWS credentials, kept fresh. A source is safe from any thread. */
#ifndef CDCLAKE_STORE_CREDENTIALS_H
#define CDCLAKE_STORE_CREDENTIALS_H

#include "base/error.h"

struct credentials {
    char *access_key_id;
    char *secret_access_key;
    char *session_token; /* May be NULL. */
    int64_t expires_ms;  /* Since 1970. 0 if they do not say. */
};

/* Copies the texts. An empty token is none. */
struct credentials credentials_of(const char *access_key_id, const char *secret_access_key,
                                  const char *session_token, int64_t expires_ms);
void credentials_free(struct credentials *credentials);

struct credential_source;

struct credential_provider {
    /* Called by one thread at a time. */
    bool (*fetch)(void *context, struct credentials *credentials, struct error *err);
    void (*release)(void *context);
    void *context;
};

/* Fetches nothing until it is asked. */
struct credential_source *credential_source_new(struct credential_provider provider);
struct credential_source *credential_source_fixed(const char *access_key_id,
                                                  const char *secret_access_key,
                                                  const char *session_token);
/* Looks where AWS's own tools do: the environment, a web identity, the shared files, the
 * container's agent and the instance's metadata. A `profile` that is not NULL is all that counts.
 */
struct credential_source *credential_source_standard(const char *profile);
void credential_source_free(struct credential_source *source);

/* Gives a copy. They are fetched anew well before they expire, or every five minutes if they do not
 * say when; while that fails, those that are still valid are given. */
MUST_CHECK bool credential_source_get(struct credential_source *source,
                                      struct credentials *credentials, struct error *err);
/* A server has refused them: the next call fetches anew. */
void credential_source_doubt(struct credential_source *source);

/* From AWS_REGION, AWS_DEFAULT_REGION or the profile, which may be NULL. The caller frees it.
 * NULL if none says. */
char *aws_standard_region(const char *profile);

#endif
