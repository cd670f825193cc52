/* The settings and credentials that catalogs hand out. */
#include "base/alloc.h"
#include "base/clock.h"
#include "base/shared.h"
#include "store/location.h"
#include "store/s3/client.h"

#define LEAST_LIFE_MS 10000

struct vended {
    struct credentials first; /* Until they are handed on. */
    struct grant_renewal renewal;
};

/* A value that we cannot use counts as not given. */
static struct store_config config_of(const struct properties *settings)
{
    struct store_config config = {0};
    struct error ignored;

    for (size_t i = 0; i < settings->keys.count; i++)
        store_config_set(&config, settings->keys.items[i], settings->values.items[i], &ignored);
    return config;
}

static bool find_credentials(const struct store_config *config, struct credentials *credentials)
{
    char *const *values = config->values;
    const char *expiry = values[STORE_EXPIRES_MS];

    if (!values[STORE_ACCESS_KEY_ID] || !values[STORE_SECRET_ACCESS_KEY])
        return false;
    *credentials =
        credentials_of(values[STORE_ACCESS_KEY_ID], values[STORE_SECRET_ACCESS_KEY],
                       values[STORE_SESSION_TOKEN], expiry ? strtoll(expiry, NULL, 10) : 0);
    return true;
}

static bool fetch_vended(void *context, struct credentials *credentials, struct error *err)
{
    struct vended *vended = context;
    struct credentials *first = &vended->first;

    if (first->access_key_id &&
        (first->expires_ms == 0 || first->expires_ms > clock_wall_ms() + LEAST_LIFE_MS)) {
        *credentials = *first;
        *first = (struct credentials){0};
        return true;
    }

    struct properties settings = {0};
    bool ok = vended->renewal.renew(vended->renewal.context, &settings, err);
    struct store_config config = config_of(&settings);

    ok = ok && (find_credentials(&config, credentials) ||
                error_set(err, ERROR_CONFIG,
                          "the catalog hands out no more credentials for S3; check its grants"));
    store_config_free(&config);
    properties_free(&settings);
    return ok;
}

static void release_vended(void *context)
{
    struct vended *vended = context;

    vended->renewal.release(vended->renewal.context);
    credentials_free(&vended->first);
    free(vended);
}

static struct credential_source *source_of(const struct store_config *config,
                                           const struct grant_renewal *renewal)
{
    struct credential_source *source = NULL;
    struct credentials first = {0};

    if (find_credentials(config, &first) && renewal) {
        struct vended *vended = xmalloc(sizeof *vended);

        *vended = (struct vended){first, *renewal};
        return credential_source_new(
            (struct credential_provider){fetch_vended, release_vended, vended});
    }
    if (first.access_key_id)
        source = credential_source_fixed(first.access_key_id, first.secret_access_key,
                                         first.session_token);
    if (renewal)
        renewal->release(renewal->context);
    credentials_free(&first);
    return source;
}

static void empty_access(void *object)
{
    struct s3_access *access = object;

    credential_source_free(access->source);
    store_config_free(&access->config);
    free(access->prefix);
}

void s3_grant(struct s3 *s3, const char *prefix, const struct properties *settings,
              const struct grant_renewal *renewal)
{
    struct s3_access *access = shared_new(sizeof *access, empty_access);
    const char *object = location_object(prefix);
    size_t i = 0;

    /* A location in another store stays whole, and so matches no object. */
    access->prefix = xstrdup(object ? object : strchr(prefix, '/') ? prefix : "");
    access->config = config_of(settings);
    access->source = source_of(&access->config, renewal);

    pthread_mutex_lock(&s3->lock);
    while (i < s3->grant_count && strcmp(s3->grants[i]->prefix, access->prefix) != 0)
        i++;

    /* NOLINTNEXTLINE(bugprone-sizeof-expression): the items are pointers. */
    struct s3_access **slot =
        i < s3->grant_count ? &s3->grants[i] : ARRAY_PUSH(s3->grants, s3->grant_count);
    struct s3_access *replaced = *slot;

    *slot = access;
    pthread_mutex_unlock(&s3->lock);
    shared_release(replaced);
}

struct s3_access *s3_find_grant(struct s3 *s3, const char *object)
{
    struct s3_access *best = NULL;
    char *folder = xasprintf("%s/", object); /* The prefix "a/" covers a listing of "a". */

    pthread_mutex_lock(&s3->lock);
    for (size_t i = 0; i < s3->grant_count; i++) {
        const char *prefix = s3->grants[i]->prefix;
        size_t len = strlen(prefix);

        if (strncmp(folder, prefix, len) == 0 && (!best || len > strlen(best->prefix)))
            best = s3->grants[i];
    }
    shared_keep(best);
    pthread_mutex_unlock(&s3->lock);
    free(folder);
    return best;
}
