#include "base/variables.h"

#include <curl/curl.h>
#include <string.h>

#include "base/alloc.h"

#define AUTHORITIES "SSL_CERT_FILE"

static bool is_hidden;
static char *given_authorities;

/* For each TLS connection that verifies nothing, MariaDB's client library parses all of OpenSSL's
 * default authorities, which takes tens of milliseconds under one lock. Only this variable can stop
 * it. Connections that do verify always name their own authority. */
void variables_set_up(void)
{
    const curl_version_info_data *curl = curl_version_info(CURLVERSION_NOW);
    const char *given = getenv(AUTHORITIES);

    /* Such a libcurl needs OpenSSL's defaults. */
    if (!curl->cainfo && !curl->capath)
        return;
    given_authorities = given ? xstrdup(given) : NULL;
    is_hidden = setenv(AUTHORITIES, "/dev/null", 1) == 0;
}

const char *variables_get(const char *name)
{
    return is_hidden && strcmp(name, AUTHORITIES) == 0 ? given_authorities : getenv(name);
}
