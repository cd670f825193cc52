/* store/aws_agents.h - credentials that must be asked for over HTTP. */
#ifndef CDCLAKE_STORE_AWS_AGENTS_H
#define CDCLAKE_STORE_AWS_AGENTS_H

#include "store/http.h"

struct aws_role {
    const char *arn;
    const char *session_name; /* May be NULL, as may the next two. */
    const char *external_id;
    const char *profile; /* For the region and the endpoint. */
    /* The proof is one of these. */
    const char *token_file;
    struct credential_source *signer;
};

MUST_CHECK bool aws_assume_role(struct http_client *http, const struct aws_role *role,
                                struct credentials *credentials, struct error *err);
/* Whether the environment names the agent of ECS or of EKS Pod Identity. */
bool aws_has_container_agent(void);
MUST_CHECK bool aws_ask_container(struct http_client *http, struct credentials *credentials,
                                  struct error *err);
/* Fails without a request if AWS_EC2_METADATA_DISABLED is true. */
MUST_CHECK bool aws_ask_instance(struct http_client *http, struct credentials *credentials,
                                 struct error *err);

/* The domain of a region's services. */
const char *aws_domain(const char *region);

#endif
