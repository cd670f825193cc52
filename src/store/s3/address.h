/* store/s3/address.h - the URL of an object. */
#ifndef CDCLAKE_STORE_S3_ADDRESS_H
#define CDCLAKE_STORE_S3_ADDRESS_H

#include "base/buf.h"

struct s3_server {
    const char *endpoint; /* NULL for AWS. */
    const char *region;
    const char *path_style; /* "true", "false", or NULL for what suits the endpoint. */
    bool avoids_tls;        /* If the endpoint has no scheme. */
};

/* `object` is "BUCKET/KEY" or "BUCKET". */
void s3_append_url(struct buf *url, const struct s3_server *server, const char *object);
/* Whether it is Alibaba's OSS. */
bool s3_server_is_oss(const struct s3_server *server);

#endif
