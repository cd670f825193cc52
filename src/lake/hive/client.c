#include "lake/hive/client.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "store/patience.h"
#include "store/url.h"

#define DEFAULT_PORT "9083"
#define CONNECT_TIMEOUT_S 10
#define SILENCE_TIMEOUT_S 120
#define LISTENING_S 1 /* Between looks at whether to stop. */
#define RECEIVE_BYTES 16384

struct hive_client {
    struct strings hosts;
    struct strings ports;
    atomic_size_t server; /* Counts on past the end of the list. */
    atomic_int calls;
    atomic_bool has_given_up; /* So that a stop waits for one failure, not for each. */
    pthread_mutex_t lock;     /* Guards the idle connections. */
    int *idle;
    size_t idle_count;
};

struct link {
    int fd;
    const char *problem; /* If errno does not tell. */
    int error_number;
};

static bool add_server(struct hive_client *client, const char *uri, struct error *err)
{
    struct url url = url_split(uri);
    char *host = xstrndup(url.host.len > 0 ? (const char *)url.host.data : "", url.host.len);
    size_t bracket = *host == '[';
    size_t len = strcspn(host + bracket, bracket ? "]" : ":");
    const char *colon = strchr(host + bracket + len, ':');
    const char *port = colon ? colon + 1 : DEFAULT_PORT;
    char *end;
    long number = strtol(port, &end, 10);
    bool ok = len > 0 && !*end && number > 0 && number <= UINT16_MAX;

    strings_adopt(&client->hosts, xstrndup(host + bracket, len));
    strings_add(&client->ports, port);
    free(host);
    return ok || error_set(err, ERROR_CONFIG,
                           "catalog.properties.uri names no metastore; write thrift://HOST:PORT, "
                           "with commas between several");
}

bool hive_client_open(const char *uris, struct hive_client **client, struct error *err)
{
    struct hive_client *opened = xcalloc(1, sizeof *opened);
    bool ok = true;

    pthread_mutex_init(&opened->lock, NULL);
    do {
        char *uri = xstrndup(uris, strcspn(uris, ", "));

        ok = add_server(opened, uri, err);
        uris += strlen(uri);
        uris += strspn(uris, ", ");
        free(uri);
    } while (ok && *uris);
    if (ok)
        *client = opened;
    else
        hive_client_free(opened);
    return ok;
}

void hive_client_free(struct hive_client *client)
{
    if (!client)
        return;
    for (size_t i = 0; i < client->idle_count; i++)
        close(client->idle[i]);
    pthread_mutex_destroy(&client->lock);
    strings_free(&client->hosts);
    strings_free(&client->ports);
    free(client->idle);
    free(client);
}

const char *hive_user(void)
{
    const char *user = getenv("HADOOP_USER_NAME");

    if (!user || !*user)
        user = getenv("USER");
    return user && *user ? user : "cdclake";
}

static bool note_errno(struct link *link)
{
    link->error_number = errno == EAGAIN || errno == EINPROGRESS ? ETIMEDOUT : errno;
    return false;
}

static bool receive_more(void *context, struct buf *bytes)
{
    struct link *link = context;
    int64_t began_ms = clock_steady_ms();
    ssize_t count;

    do
        count = recv(link->fd, buf_reserve(bytes, RECEIVE_BYTES), RECEIVE_BYTES, 0);
    while (count < 0 && (errno == EINTR || errno == EAGAIN) && !patience_ends_silence(began_ms) &&
           clock_steady_ms() - began_ms < SILENCE_TIMEOUT_S * INT64_C(1000));
    if (count < 0)
        return note_errno(link);
    if (count == 0)
        link->problem = "it closed the connection";
    bytes->len += (size_t)count;
    return count > 0;
}

static bool send_all(struct link *link, struct span bytes)
{
    for (size_t sent = 0; sent < bytes.len;) {
        ssize_t count = send(link->fd, bytes.data + sent, bytes.len - sent, MSG_NOSIGNAL);

        if (count < 0 && errno != EINTR)
            return note_errno(link);
        sent += (size_t)MAX(count, 0);
    }
    return true;
}

static bool exchange(struct hive_client *client, struct link *link, struct hive_call *call,
                     struct wire_reply *reply)
{
    struct wire_source source = {.bytes = &call->received, .more = receive_more, .context = link};
    int32_t number = atomic_fetch_add(&client->calls, 1);
    struct buf message = {0};

    wire_begin_call(&message, call->method, number);
    buf_append(&message, call->arguments.data, call->arguments.len);
    wire_end(&message);
    call->received.len = 0;

    bool ok = send_all(link, buf_span(&message)) && wire_read_reply(&source, reply) &&
              reply->number == number;

    buf_free(&message);
    return ok;
}

static void set_timeout(int fd, int which, time_t seconds)
{
    setsockopt(fd, SOL_SOCKET, which, &(struct timeval){.tv_sec = seconds}, sizeof(struct timeval));
}

static bool connect_to(const char *host, const char *port, struct link *link)
{
    struct addrinfo *found;
    int status = getaddrinfo(host, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);

    if (status != 0) {
        link->problem = gai_strerror(status);
        return false;
    }
    for (const struct addrinfo *at = found; at && link->fd < 0; at = at->ai_next) {
        int fd = socket(at->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);

        if (fd < 0) {
            note_errno(link);
            continue;
        }
        set_timeout(fd, SO_SNDTIMEO, CONNECT_TIMEOUT_S);
        if (connect(fd, at->ai_addr, at->ai_addrlen) != 0) {
            note_errno(link);
            close(fd);
            continue;
        }
        set_timeout(fd, SO_SNDTIMEO, SILENCE_TIMEOUT_S);
        set_timeout(fd, SO_RCVTIMEO, LISTENING_S);
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
        *link = (struct link){.fd = fd};
    }
    freeaddrinfo(found);
    return link->fd >= 0;
}

/* The metastore compares columns by position, so it takes a dropped or moved one for a change of
 * type. Both formats go by field id. The setting is one of those that it lets a connection choose;
 * a server that lacks it answers with an exception, which does no harm. */
static bool allow_column_changes(struct hive_client *client, struct link *link)
{
    struct hive_call call = {.method = "setMetaConf"};
    struct wire_reply reply;

    wire_put_text(&call.arguments, 1, "hive.metastore.disallow.incompatible.col.type.changes");
    wire_put_text(&call.arguments, 2, "false");

    bool ok = exchange(client, link, &call, &reply);

    hive_call_free(&call);
    return ok;
}

static int take_idle(struct hive_client *client)
{
    int fd = -1;

    pthread_mutex_lock(&client->lock);
    while (fd < 0 && client->idle_count > 0) {
        fd = client->idle[--client->idle_count];
        /* An idle connection has something to read only if it has ended. */
        if (poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, 0) != 0) {
            close(fd);
            fd = -1;
        }
    }
    pthread_mutex_unlock(&client->lock);
    return fd;
}

static void keep_idle(struct hive_client *client, int fd)
{
    pthread_mutex_lock(&client->lock);
    client->idle = xrealloc(client->idle, (client->idle_count + 1) * sizeof *client->idle);
    client->idle[client->idle_count++] = fd;
    pthread_mutex_unlock(&client->lock);
}

static bool read_result(struct hive_call *call, const struct wire_reply *reply, struct error *err)
{
    struct wire_items fields = wire_items_of(reply->body);
    struct wire_value thrown = reply->body;

    call->was_heard = true;
    if (!reply->is_exception) {
        if (!wire_next(&fields) || fields.item.id == 0) {
            call->result = wire_field(reply->body, 0);
            return true;
        }
        thrown = fields.item;
        call->exception = thrown.id;
        if (thrown.id > 0 && thrown.id < 16 && call->expected >> thrown.id & 1)
            return true;
    }

    char *message = wire_text(wire_field(thrown, 1));

    error_format(err, ERROR_FAILED, "the Hive metastore refused %s: %.*s", call->method,
                 (int)MIN(strcspn(message, "\r\n"), 500), message);
    free(message);
    return false;
}

bool hive_send(struct hive_client *client, struct hive_call *call, struct error *err)
{
    int64_t began_ms = clock_steady_ms();

    if (atomic_load(&client->has_given_up))
        return error_outage(err, OUTAGE_SERVICE,
                            "the Hive metastore was failing when cdclake was told to stop");
    for (unsigned failures = 1;; failures++) {
        size_t turn = atomic_load(&client->server);
        const char *host = client->hosts.items[turn % client->hosts.count];
        const char *port = client->ports.items[turn % client->ports.count];
        struct link link = {.fd = take_idle(client)};
        struct wire_reply reply;
        bool is_sent =
            link.fd >= 0 || (connect_to(host, port, &link) && allow_column_changes(client, &link));

        if (is_sent && exchange(client, &link, call, &reply)) {
            keep_idle(client, link.fd);
            return read_result(call, &reply, err);
        }
        if (link.fd >= 0)
            close(link.fd);
        atomic_compare_exchange_strong(&client->server, &turn, turn + 1);

        bool is_last = failures == HIVE_ATTEMPTS || patience_ends_retries(began_ms);

        if (is_last)
            atomic_store(&client->has_given_up, patience_is_short());
        if (is_last || (is_sent && call->is_sent_once))
            return error_outage(
                err, OUTAGE_SERVICE,
                "cannot call the Hive metastore at %s port %s: %s; check "
                "catalog.properties.uri, and that it needs neither Kerberos nor TLS",
                host, port,
                link.problem        ? link.problem
                : link.error_number ? strerror(link.error_number)
                                    : "its reply is not a metastore's");
        patience_back_off(failures);
    }
}

void hive_call_free(struct hive_call *call)
{
    buf_free(&call->arguments);
    buf_free(&call->received);
}
