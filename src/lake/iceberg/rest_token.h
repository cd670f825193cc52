/* lake/iceberg/rest_token.h - the bearer token for a REST catalog: a fixed one, or one that OAuth2
 * gives for client credentials, and that is fetched anew before it expires. Safe from any thread.
 */
#ifndef CDCLAKE_LAKE_ICEBERG_REST_TOKEN_H
#define CDCLAKE_LAKE_ICEBERG_REST_TOKEN_H

#include "store/http.h"

struct rest_token;

/* Borrows the client and the user's properties. `root` is the catalog's URI, ending in /v1. */
struct rest_token *rest_token_new(struct http_client *http, const char *root,
                                  const struct properties *properties);
void rest_token_free(struct rest_token *token);

/* Gives a copy, or NULL if the properties ask for none. */
MUST_CHECK bool rest_token_get(struct rest_token *token, char **text, struct error *err);
/* The catalog has refused this text. Gives whether another can be had. */
bool rest_token_doubt(struct rest_token *token, const char *text);

/* Adds those that the properties give as header.NAME. */
void rest_add_headers(const struct properties *properties, struct properties *headers);

#endif
