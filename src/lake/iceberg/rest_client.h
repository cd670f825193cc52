/* lake/iceberg/rest_client.h - requests to an Iceberg REST catalog, with its configuration and
 * its credentials. Safe from any thread. No error holds a token or a secret. */
#ifndef CDCLAKE_LAKE_ICEBERG_REST_CLIENT_H
#define CDCLAKE_LAKE_ICEBERG_REST_CLIENT_H

#include "config/pipeline.h"
#include "lake/json.h"

struct rest_client;

/* Fill the first four; the rest starts as zero. */
struct rest_call {
    const char *method;
    const char *path;   /* Escaped, and below the prefix: "namespaces". */
    const json_t *body; /* May be NULL. */
    bool is_sent_once;  /* Otherwise it is sent again after a lost connection or a 5xx. */

    int status;    /* 0 if no answer came. */
    json_t *reply; /* NULL if it is not JSON. The caller releases it. */
    bool outcome_is_unknown;
};

/* Asks the catalog for its configuration. */
MUST_CHECK bool rest_client_open(const struct sink_config *config, struct rest_client **client,
                                 struct error *err);
/* Accepts NULL. */
void rest_client_free(struct rest_client *client);
/* The server's defaults, then the user's properties, then the server's overrides. */
const struct properties *rest_client_properties(const struct rest_client *client);

/* True for a status of 2xx. For another, the error quotes the server. */
MUST_CHECK bool rest_send(struct rest_client *client, struct rest_call *call, struct error *err);

/* Adds the members that are strings, over those of the same name. */
void rest_overlay(struct properties *properties, json_t *object);

#endif
