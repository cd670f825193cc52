/* lake/hive/client.h - calls to a Hive metastore, over plain Thrift.
 *
 * A client is safe from any thread and keeps its connections open. It turns to the next server of
 * its list when one fails.
 */
#ifndef CDCLAKE_LAKE_HIVE_CLIENT_H
#define CDCLAKE_LAKE_HIVE_CLIENT_H

#include "base/error.h"
#include "format/thrift_binary.h"

#define HIVE_ATTEMPTS 8

struct hive_client;

/* Fill `method` and the fields of `arguments`; the rest starts as zero. */
struct hive_call {
    const char *method;
    struct buf arguments;
    bool is_sent_once; /* Otherwise it is sent again after a lost connection. */
    /* Bit N: the exception in field N of the result is an answer, not a failure. */
    unsigned expected;

    struct wire_value result;
    int exception;  /* The field of the exception that came, or 0. */
    bool was_heard; /* A reply came, so the server is no longer working on it. */
    struct buf received;
};

/* `uris` is "thrift://HOST:PORT", or several with commas between. Connects when first called. */
MUST_CHECK bool hive_client_open(const char *uris, struct hive_client **client, struct error *err);
/* Accepts NULL. */
void hive_client_free(struct hive_client *client);
/* The name under which we own tables and hold locks. */
const char *hive_user(void);

/* Free the call in any case. */
MUST_CHECK bool hive_send(struct hive_client *client, struct hive_call *call, struct error *err);
void hive_call_free(struct hive_call *call);

#endif
