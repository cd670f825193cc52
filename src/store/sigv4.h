/* store/sigv4.h - AWS Signature Version 4.
 *
 * libcurl can sign too, but its versions differ in how they escape paths and sort queries.
 */
#ifndef CDCLAKE_STORE_SIGV4_H
#define CDCLAKE_STORE_SIGV4_H

#include "store/http.h"

/* Adds Host, Authorization and the X-Amz headers to `headers`, and signs all that it then holds. */
void sigv4_sign(const struct http_request *request, const struct credentials *credentials,
                int64_t now_ms, struct properties *headers);

#endif
