#include "store/credentials.h"

#include "base/alloc.h"
#include "base/clock.h"

#define MARGIN_MS (INT64_C(5) * 60 * 1000)
#define RETRY_MS 10000

struct credential_source {
    struct credential_provider provider;
    pthread_mutex_t lock; /* Guards the rest, and is held through a fetch. */
    struct credentials held;
    int64_t fetch_at_ms;
};

struct credentials credentials_of(const char *access_key_id, const char *secret_access_key,
                                  const char *session_token, int64_t expires_ms)
{
    return (struct credentials){
        .access_key_id = xstrdup(access_key_id),
        .secret_access_key = xstrdup(secret_access_key),
        .session_token = session_token && *session_token ? xstrdup(session_token) : NULL,
        .expires_ms = expires_ms,
    };
}

static struct credentials copy_of(const struct credentials *from)
{
    return credentials_of(from->access_key_id, from->secret_access_key, from->session_token,
                          from->expires_ms);
}

void credentials_free(struct credentials *credentials)
{
    free(credentials->access_key_id);
    free(credentials->secret_access_key);
    free(credentials->session_token);
    *credentials = (struct credentials){0};
}

struct credential_source *credential_source_new(struct credential_provider provider)
{
    struct credential_source *source = xcalloc(1, sizeof *source);

    source->provider = provider;
    pthread_mutex_init(&source->lock, NULL);
    return source;
}

static bool fetch_fixed(void *fixed, struct credentials *credentials, struct error *err)
{
    (void)err;
    *credentials = copy_of(fixed);
    return true;
}

static void release_fixed(void *fixed)
{
    credentials_free(fixed);
    free(fixed);
}

struct credential_source *credential_source_fixed(const char *access_key_id,
                                                  const char *secret_access_key,
                                                  const char *session_token)
{
    struct credentials *fixed = xmalloc(sizeof *fixed);

    *fixed = credentials_of(access_key_id, secret_access_key, session_token, 0);
    return credential_source_new((struct credential_provider){fetch_fixed, release_fixed, fixed});
}

void credential_source_free(struct credential_source *source)
{
    if (!source)
        return;
    source->provider.release(source->provider.context);
    credentials_free(&source->held);
    pthread_mutex_destroy(&source->lock);
    free(source);
}

static bool refresh(struct credential_source *source, struct error *err)
{
    struct credentials *held = &source->held;
    struct credentials fresh = {0};
    bool ok = source->provider.fetch(source->provider.context, &fresh, err);
    int64_t now = clock_wall_ms();

    if (ok) {
        credentials_free(held);
        *held = fresh;
        source->fetch_at_ms = held->expires_ms == 0
                                  ? now + MARGIN_MS
                                  : held->expires_ms - MIN(MARGIN_MS, (held->expires_ms - now) / 2);
        return true;
    }
    if (!held->access_key_id || (held->expires_ms != 0 && held->expires_ms <= now))
        return false;
    source->fetch_at_ms = MIN(now + RETRY_MS, held->expires_ms ? held->expires_ms : INT64_MAX);
    return true;
}

bool credential_source_get(struct credential_source *source, struct credentials *credentials,
                           struct error *err)
{
    pthread_mutex_lock(&source->lock);
    bool ok = clock_wall_ms() < source->fetch_at_ms || refresh(source, err);

    if (ok)
        *credentials = copy_of(&source->held);
    pthread_mutex_unlock(&source->lock);
    return ok;
}

void credential_source_doubt(struct credential_source *source)
{
    pthread_mutex_lock(&source->lock);
    source->fetch_at_ms = 0;
    pthread_mutex_unlock(&source->lock);
}
