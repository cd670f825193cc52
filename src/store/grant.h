/* store/grant.h - access to S3 that a catalog hands out with its tables. */
#ifndef CDCLAKE_STORE_GRANT_H
#define CDCLAKE_STORE_GRANT_H

#include "store/store.h"

/* How vended credentials are renewed. The store owns the context from the call on, and may use it
 * from any thread, one at a time, until the store is freed or the prefix is granted again. */
struct grant_renewal {
    /* Fills the empty `settings` as for store_grant. It must not use the store. */
    bool (*renew)(void *context, struct properties *settings, struct error *err);
    void (*release)(void *context);
    void *context;
};

/* From now on, locations that start with `prefix` are reached with these settings; the longest
 * prefix wins, and "s3" or "" stands for all. The keys are Iceberg's (s3.endpoint,
 * s3.path-style-access, client.region, s3.access-key-id, s3.secret-access-key, s3.session-token,
 * s3.session-token-expires-at-ms) or Paimon's and Hadoop's (s3.access-key, fs.s3a.*, fs.oss.*);
 * others are passed over. What they leave out is as the user set it. Their credentials come before
 * the user's, but the user's endpoint before theirs, which may be one that only the catalog can
 * reach. Cheap to repeat. `renewal` may be NULL. */
void store_grant(struct store *store, const char *prefix, const struct properties *settings,
                 const struct grant_renewal *renewal);

#endif
