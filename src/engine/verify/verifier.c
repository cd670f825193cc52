#include "engine/verify/verifier.h"

#include "base/clock.h"
#include "engine/merge/landing.h"

#define RETRY_MS 1000

void verifier_disconnect(struct verifier *verifier)
{
    for (int64_t i = 0; i < verifier->pipeline->parallelism; i++) {
        connection_free(verifier->readers[i]);
        verifier->readers[i] = NULL;
    }
    connection_free(verifier->connection);
    verifier->connection = NULL;
    retained_free(&verifier->retained);
}

static bool try_to_connect(struct verifier *verifier, struct error *err)
{
    struct server server = {0};
    bool ok = connection_open(&verifier->pipeline->source.server, QUERY_TIMEOUT_MS,
                              &verifier->connection, err) &&
              server_read(verifier->connection, &server, err);

    if (ok && verifier->server.end.server[0] &&
        !place_same_server(&verifier->server.end, &server.end))
        ok = error_set(err, ERROR_FAILED,
                       "another server now answers at the source's address; verify again");
    server_free(ok ? &verifier->server : &server);
    if (ok)
        verifier->server = server;
    else
        verifier_disconnect(verifier);
    return ok;
}

bool verifier_connect(struct verifier *verifier, struct error *err)
{
    int64_t retries =
        verifier->server.end.server[0] ? verifier->pipeline->source.connect_retries : 0;

    while (!verifier->connection && !try_to_connect(verifier, err)) {
        if (err->kind != ERROR_TRANSIENT || retries-- == 0 ||
            !control_goes_on(verifier->options->control, err))
            return false;
        clock_sleep_ms(RETRY_MS);
    }
    return true;
}

bool verifier_read_end(struct verifier *verifier, struct place *end, struct error *err)
{
    if (server_read_end(verifier->connection, end, err))
        return true;
    verifier_disconnect(verifier);
    return verifier_connect(verifier, err) && server_read_end(verifier->connection, end, err);
}

void verifier_look_again(struct verifier *verifier)
{
    landing_read_once(verifier->lake);
    landing_read_again(verifier->lake);
    verifier->longest_reading_ms = verifier->replaying_ms = 0;
}
