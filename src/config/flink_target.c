#include "config/flink_target.h"

#include <errno.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/units.h"
#include "config/environment.h"
#include "config/text.h"
#include "store/url.h"

/* Flink's own log4j.properties begins a new file at 100 MB. */
#define DEFAULT_LOG_LIMIT (256 * MIB)
#define JOB_ID_LENGTH 32

static size_t scheme_length(const char *url)
{
    size_t len = strcspn(url, ":/@");

    return text_after(url + len, "://") ? len + 3 : 0;
}

static char *unescape(const char *at, const char *end)
{
    struct buf text = {0};

    url_append_unescaped(&text, (struct span){(const uint8_t *)at, (size_t)(end - at)});
    return buf_take_text(&text);
}

/* It ends at the last @, so a password with a slash or a hash in it never passes for the host. */
static const char *take_account(const char *text, struct flink_target *target)
{
    const char *end = strrchr(text, '@');

    if (!end)
        return text;

    const char *colon = memchr(text, ':', (size_t)(end - text));
    const char *password = getenv("FLINK_PASSWORD");

    target->user = unescape(text, colon ? colon : end);
    target->password = colon ? unescape(colon + 1, end) : xstrdup(password ? password : "");
    return end + 1;
}

/* A job's page in Flink's web interface is at #/job/running/ID/overview. */
static char *job_of_page(const char *fragment)
{
    for (const char *at = fragment; (at = strchr(at, '/')); at++) {
        if (strspn(at + 1, "0123456789abcdef") == JOB_ID_LENGTH)
            return xstrndup(at + 1, JOB_ID_LENGTH);
    }
    return NULL;
}

static bool is_host_and_port(const char *text)
{
    const char *end = text + strcspn(text, "/#");
    const char *port = text + (*text == '[' ? strcspn(text, "]/#") + 1 : strcspn(text, ":/#"));

    return port > text && (port == end || (port < end && *port == ':' && port + 1 < end &&
                                           port + 1 + strspn(port + 1, "0123456789") == end));
}

static bool take_url(const char *text, struct flink_target *target, struct error *err)
{
    bool is_secure = text_after(text, "https://") != NULL;
    const char *host = take_account(text + scheme_length(text), target);
    size_t len = strcspn(host, "#");

    if ((scheme_length(text) > 0 && !is_secure && !text_after(text, "http://")) ||
        !is_host_and_port(host) || strcspn(host, "?" TEXT_BLANKS) < len)
        return error_set(err, ERROR_CONFIG,
                         "it takes the address of Flink's web interface, such as "
                         "http://jobmanager:8081 or https://user@host/path");
    target->job = job_of_page(host + len);
    while (host[len - 1] == '/')
        len--;
    target->url = xasprintf("%s://%.*s", is_secure ? "https" : "http", (int)len, host);
    return true;
}

static bool read_url(const char *given, struct flink_target *target, struct error *err)
{
    struct buf expanded = {0};
    bool ok = environment_expand(given, true, &expanded, err);
    char *text = text_trimmed(buf_text(&expanded), expanded.len);

    ok = ok && take_url(text, target, err);
    if (!ok)
        error_prefix(err, "--flink");
    free(text);
    buf_free(&expanded);
    return ok;
}

static bool check_file(const struct flink_target *target, const char *option, const char *path,
                       struct error *err)
{
    if (path && !text_after(target->url, "https://"))
        return error_set(err, ERROR_CONFIG, "%s needs a --flink URL that starts with https://",
                         option);
    return !path || access(path, R_OK) == 0 ||
           error_set(err, ERROR_CONFIG, "%s: cannot read %s: %s", option, path, strerror(errno));
}

bool flink_target_read(const struct flink_arguments *given, struct flink_target *target,
                       struct error *err)
{
    if (!given->url)
        return !(given->job || given->ca_file || given->cert_file || given->key_file ||
                 given->log_limit) ||
               error_set(err, ERROR_CONFIG, "the --flink-... options need --flink URL");
    if (!read_url(given->url, target, err))
        return false;
    if (given->job) {
        free(target->job);
        target->job = xstrdup(given->job);
    }
    target->ca_file = given->ca_file;
    target->cert_file = given->cert_file;
    target->key_file = given->key_file;
    target->log_limit = DEFAULT_LOG_LIMIT;
    if (given->log_limit && !units_parse_size(given->log_limit, &target->log_limit))
        return error_set(err, ERROR_CONFIG, "--flink-log-limit takes a size such as 1GiB, or 0");
    if (given->key_file && !given->cert_file)
        return error_set(err, ERROR_CONFIG, "--flink-key needs --flink-cert");
    return check_file(target, "--flink-ca", given->ca_file, err) &&
           check_file(target, "--flink-cert", given->cert_file, err) &&
           check_file(target, "--flink-key", given->key_file, err);
}

void flink_url_wipe(char *url)
{
    char *account = url + scheme_length(url);
    const char *end = strrchr(account, '@');

    if (!end)
        return;

    size_t kept = strlen(end + 1);

    memmove(account, end + 1, kept);
    explicit_bzero(account + kept, (size_t)(end + 1 - account));
}

void flink_target_free(struct flink_target *target)
{
    free(target->url);
    free(target->user);
    free(target->password);
    free(target->job);
    *target = (struct flink_target){0};
}
