#include "store/sigv4.h"

#include <ctype.h>
#include <time.h>

#include "base/alloc.h"
#include "base/sha256.h"
#include "store/url.h"

#define ALGORITHM "AWS4-HMAC-SHA256"
/* Ends a name in a list to be sorted: below all that a name can hold, so "a" precedes "a-b". */
#define NAME_END '\1'

static void append_hash(struct buf *out, struct span bytes)
{
    uint8_t digest[SHA256_BYTES];

    sha256(bytes, digest);
    buf_append_hex(out, (struct span){digest, sizeof digest});
}

static void append_reescaped(struct buf *out, const uint8_t *start, const uint8_t *end)
{
    struct buf plain = {0};

    url_append_unescaped_query(&plain, (struct span){start, (size_t)(end - start)});
    url_append_escaped(out, buf_span(&plain));
    buf_free(&plain);
}

static void append_query(struct buf *out, struct span query)
{
    struct strings pairs = {0};

    for (const uint8_t *at = query.data, *stop = at + query.len; at < stop;) {
        const uint8_t *ampersand = memchr(at, '&', (size_t)(stop - at));
        const uint8_t *end = ampersand ? ampersand : stop;
        const uint8_t *equals = memchr(at, '=', (size_t)(end - at));
        struct buf pair = {0};

        append_reescaped(&pair, at, equals ? equals : end);
        buf_append_byte(&pair, NAME_END);
        append_reescaped(&pair, equals ? equals + 1 : end, end);
        strings_adopt(&pairs, buf_take_text(&pair));
        at = end + 1;
    }
    strings_sort(&pairs);
    for (size_t i = 0; i < pairs.count; i++) {
        *strchr(pairs.items[i], NAME_END) = '=';
        buf_printf(out, "%s%s", i > 0 ? "&" : "", pairs.items[i]);
    }
    strings_free(&pairs);
}

static void append_headers(struct buf *out, const struct properties *headers, struct buf *names)
{
    struct strings lines = {0};

    for (size_t i = 0; i < headers->keys.count; i++) {
        const char *value = headers->values.items[i];
        struct buf line = {0};

        for (const char *at = headers->keys.items[i]; *at; at++)
            buf_append_byte(&line, (uint8_t)tolower((unsigned char)*at));
        buf_append_byte(&line, NAME_END);
        for (const char *at = value + strspn(value, " "); *at; at++) {
            if (*at != ' ' || (at[1] != ' ' && at[1] != '\0'))
                buf_append_byte(&line, (uint8_t)*at);
        }
        strings_adopt(&lines, buf_take_text(&line));
    }
    strings_sort(&lines);
    for (size_t i = 0; i < lines.count; i++) {
        char *end = strchr(lines.items[i], NAME_END);

        *end = '\0';
        buf_printf(out, "%s:%s\n", lines.items[i], end + 1);
        buf_printf(names, "%s%s", i > 0 ? ";" : "", lines.items[i]);
    }
    strings_free(&lines);
}

/* Gives the request in its canonical form, and the names of the headers that are signed. */
static void describe(const struct http_request *request, struct properties *headers,
                     struct buf *out, struct buf *names)
{
    bool is_s3 = strcmp(request->signer->service, "s3") == 0;
    struct url url = url_split(request->url);
    char *host = xstrndup((const char *)url.host.data, url.host.len);
    struct buf payload = {0};

    if (is_s3)
        buf_append_text(&payload, "UNSIGNED-PAYLOAD");
    else
        append_hash(&payload, request->body);
    properties_set(headers, "Host", host);
    properties_set(headers, "X-Amz-Content-Sha256", buf_text(&payload));

    buf_printf(out, "%s\n%s", request->method, url.path.len > 0 ? "" : "/");
    /* Every service but S3 escapes the escaped path once more. */
    if (is_s3)
        buf_append(out, url.path.data, url.path.len);
    else
        url_append_path(out, url.path);
    buf_append_byte(out, '\n');
    append_query(out, url.query);
    buf_append_byte(out, '\n');
    append_headers(out, headers, names);
    buf_printf(out, "\n%s\n%s", buf_text(names), buf_text(&payload));
    buf_free(&payload);
    free(host);
}

void sigv4_sign(const struct http_request *request, const struct credentials *credentials,
                int64_t now_ms, struct properties *headers)
{
    const struct http_signer *signer = request->signer;
    time_t seconds = now_ms / 1000;
    struct tm parts;
    char moment[32];
    char day[16];
    struct buf canonical = {0};
    struct buf names = {0};
    struct buf text = {0};
    uint8_t key[SHA256_BYTES];

    strftime(moment, sizeof moment, "%Y%m%dT%H%M%SZ", gmtime_r(&seconds, &parts));
    strftime(day, sizeof day, "%Y%m%d", &parts);
    properties_set(headers, "X-Amz-Date", moment);
    if (credentials->session_token)
        properties_set(headers, "X-Amz-Security-Token", credentials->session_token);
    describe(request, headers, &canonical, &names);

    char *scope = xasprintf("%s/%s/%s/aws4_request", day, signer->region, signer->service);
    char *secret = xasprintf("AWS4%s", credentials->secret_access_key);

    buf_printf(&text, ALGORITHM "\n%s\n%s\n", moment, scope);
    append_hash(&text, buf_span(&canonical));

    const char *steps[] = {signer->region, signer->service, "aws4_request", buf_text(&text)};

    sha256_hmac(span_of_text(secret), span_of_text(day), key);
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        sha256_hmac((struct span){key, sizeof key}, span_of_text(steps[i]), key);
    text.len = 0;
    buf_printf(&text, ALGORITHM " Credential=%s/%s, SignedHeaders=%s, Signature=",
               credentials->access_key_id, scope, buf_text(&names));
    buf_append_hex(&text, (struct span){key, sizeof key});
    properties_set(headers, "Authorization", buf_text(&text));
    free(secret);
    free(scope);
    buf_free(&text);
    buf_free(&names);
    buf_free(&canonical);
}
