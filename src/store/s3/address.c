#include "store/s3/address.h"

#include <strings.h>

#include "base/alloc.h"
#include "store/aws_agents.h"
#include "store/url.h"

static struct span without_port(struct span host)
{
    const uint8_t *colon = memchr(host.data, ':', host.len);

    return colon ? (struct span){host.data, (size_t)(colon - host.data)} : host;
}

static bool is_in_domain(struct span host, const char *domain)
{
    size_t len = strlen(domain);

    host = without_port(host);
    return host.len > len &&
           strncasecmp((const char *)host.data + host.len - len, domain, len) == 0;
}

bool s3_server_is_oss(const struct s3_server *server)
{
    return server->endpoint && is_in_domain(url_split(server->endpoint).host, ".aliyuncs.com");
}

static bool is_address(struct span host)
{
    return host.data[0] == '[' ||
           strspn((const char *)host.data, "0123456789.") >= without_port(host).len;
}

/* The big clouds want the bucket in the host's name; a server of one's own seldom has the DNS. */
static bool has_bucket_in_host(const struct s3_server *server, struct span host, const char *object)
{
    static const char *const clouds[] = {".amazonaws.com", ".amazonaws.com.cn", ".aliyuncs.com",
                                         ".myqcloud.com", ".myhuaweicloud.com"};
    /* A dot in the name would not match the server's certificate. */
    bool is_label = strspn(object, "abcdefghijklmnopqrstuvwxyz0123456789-") == strcspn(object, "/");

    if (!is_label || is_address(host))
        return false;
    if (server->path_style)
        return strcmp(server->path_style, "false") == 0;
    for (size_t i = 0; i < COUNT_OF(clouds); i++) {
        if (is_in_domain(host, clouds[i]))
            return true;
    }
    return false;
}

void s3_append_url(struct buf *url, const struct s3_server *server, const char *object)
{
    char *endpoint = server->endpoint
                         ? xstrdup(server->endpoint)
                         : xasprintf("s3.%s.%s", server->region, aws_domain(server->region));
    struct url parts = url_split(endpoint);
    bool is_plain = parts.scheme.len > 0 ? parts.scheme.len == strlen("http") : server->avoids_tls;

    buf_append_text(url, is_plain ? "http://" : "https://");
    if (has_bucket_in_host(server, parts.host, object)) {
        size_t len = strcspn(object, "/");

        buf_printf(url, "%.*s.", (int)len, object);
        object += len + (object[len] == '/');
    }
    while (parts.path.len > 0 && parts.path.data[parts.path.len - 1] == '/')
        parts.path.len--;
    buf_append(url, parts.host.data, parts.host.len);
    buf_append(url, parts.path.data, parts.path.len);
    buf_append_byte(url, '/');
    url_append_path(url, span_of_text(object));
    free(endpoint);
}
