#include "config/client_options.h"

#include <pwd.h>
#include <strings.h>
#include <unistd.h>

#include "base/alloc.h"
#include "config/option_file.h"
#include "config/option_value.h"
#include "config/paths.h"
#include "config/text.h"

#define LOCAL_HOST "localhost"

static const struct client_option {
    const char *name;
    const char *key;      /* The pipeline's key that checks and stores it. */
    const char *variable; /* In the environment. */
    const char *unit;
    bool may_be_bare;
} known[] = {
    {.name = "host", .key = "source.hostname", .variable = "MYSQL_HOST"},
    {.name = "port", .key = "source.port", .variable = "MYSQL_TCP_PORT"},
    {.name = "user", .key = "source.username"},
    {.name = "password", .key = "source.password", .variable = "MYSQL_PWD", .may_be_bare = true},
    {.name = "socket", .variable = "MYSQL_UNIX_PORT"},
    {.name = "protocol"},
    {.name = "connect-timeout", .key = "source.connect.timeout", .unit = "s"},
    {.name = "ssl-mode", .key = "source.ssl-mode"},
    {.name = "ssl-ca", .key = "source.ssl-ca"},
    {.name = "ssl-cert", .key = "source.ssl-cert"},
    {.name = "ssl-key", .key = "source.ssl-key"},
    /* MariaDB's client says these in place of ssl-mode. */
    {.name = "ssl", .may_be_bare = true},
    {.name = "skip-ssl", .may_be_bare = true},
    {.name = "ssl-verify-server-cert", .may_be_bare = true},
};

bool client_options_know(const char *name, bool *needs_value)
{
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (strcmp(known[i].name, name) == 0) {
            *needs_value = !known[i].may_be_bare;
            return true;
        }
    }
    return false;
}

void client_options_set(struct client_options *options, const char *name, const char *value)
{
    if (strcmp(name, "password") == 0)
        options->asks_password = !value;
    properties_set(&options->given, name, value ? value : "");
}

bool client_options_name_a_server(const struct client_options *options)
{
    return options->file || options->extra_file || options->group_suffix ||
           options->given.keys.count > 0;
}

static bool take_from_file(void *context, const char *name, const char *value, struct error *err)
{
    bool needs_value;

    if (text_after(name, "password") && strpbrk(name, " \t:"))
        return error_set(err, ERROR_CONFIG, "write password=VALUE, with an equals sign");
    if (!client_options_know(name, &needs_value))
        return true; /* The client has many more, which mean nothing here. */
    if (needs_value && !value)
        return error_set(err, ERROR_CONFIG, "%s needs a value; write %s=VALUE", name, name);
    client_options_set(context, name, value);
    return true;
}

static bool read_file(const struct option_file_reader *reader, const char *name, const char *here,
                      bool required, struct error *err)
{
    char *path = NULL;
    bool ok = !name ||
              (paths_resolve(name, here, &path, err) ? option_file_read(reader, path, required, err)
                                                     : !required);

    free(path);
    return ok;
}

static bool read_files(const struct client_options *options, const char *program, bool usual,
                       const char *here, struct client_options *all, struct error *err)
{
    const char *groups[] = {"client", "client-server", "client-mariadb",
                            "mysql",  "cdclake",       program};
    struct option_file_reader reader = {.take = take_from_file, .context = all};

    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        strings_add(&reader.groups, groups[i]);
        if (options->group_suffix)
            strings_adopt(&reader.groups, xasprintf("%s%s", groups[i], options->group_suffix));
    }
    usual = usual && !options->file && !options->no_files;

    bool ok = read_file(&reader, usual ? "/etc/my.cnf" : NULL, here, false, err) &&
              read_file(&reader, usual ? "/etc/mysql/my.cnf" : NULL, here, false, err) &&
              read_file(&reader, options->file, here, true, err) &&
              read_file(&reader, options->extra_file, here, true, err) &&
              read_file(&reader, usual ? "~/.my.cnf" : NULL, here, false, err);

    strings_free(&reader.groups);
    return ok;
}

static bool gather(const struct client_options *options, const char *program, bool usual,
                   const char *here, struct client_options *all, struct error *err)
{
    for (size_t i = 0; usual && i < COUNT_OF(known); i++) {
        const char *value = known[i].variable ? getenv(known[i].variable) : NULL;

        if (value)
            client_options_set(all, known[i].name, value);
    }
    if (!read_files(options, program, usual, here, all, err))
        return false;
    for (size_t i = 0; i < options->given.keys.count; i++)
        client_options_set(all, options->given.keys.items[i], options->given.values.items[i]);
    all->asks_password |= options->asks_password;
    return true;
}

static bool ask_password(struct client_options *all, struct error *err)
{
    char *typed = getpass("Enter password: ");

    if (!typed || (!*typed && !isatty(STDIN_FILENO)))
        return error_set(err, ERROR_CONFIG,
                         "no password was typed; write -pPASSWORD with no space, or better, put it "
                         "in a --defaults-file");
    client_options_set(all, "password", typed);
    explicit_bzero(typed, strlen(typed));
    return true;
}

static bool store(const struct properties *all, const char *here, struct pipeline *pipeline,
                  struct error *err)
{
    for (const struct client_option *option = known; option < known + COUNT_OF(known); option++) {
        const char *given = option->key ? properties_get(all, option->name) : NULL;

        /* As for the client, an empty value or a zero asks for the default. */
        if (!given || (!option->may_be_bare && (!*given || strcmp(given, "0") == 0)))
            continue;

        char *text = xasprintf("%s%s", given, option->unit ? option->unit : "");
        struct option_value value = {
            .option = options_find(option->key), .key = option->key, .text = text, .folder = here};
        bool ok = option_store(&value, pipeline, err);

        free(text);
        if (!ok) {
            error_prefix(err, "--%s", option->name);
            return false;
        }
        if (value.option->type == OPTION_TLS_DEMAND)
            pipeline->source.server.tls_mode = (enum tls_mode)value.number;
    }
    return true;
}

static bool is_on(const char *value)
{
    return value && strcmp(value, "0") != 0 && strcasecmp(value, "off") != 0 &&
           strcasecmp(value, "false") != 0;
}

static bool settle_tls(const struct properties *all, struct server_config *server,
                       struct error *err)
{
    const char *ssl = properties_get(all, "ssl");

    if (properties_get(all, "ssl-mode"))
        ; /* It has been stored, and outranks the rest. */
    else if (is_on(properties_get(all, "ssl-verify-server-cert")))
        server->tls_mode = TLS_VERIFY_IDENTITY;
    else if (is_on(properties_get(all, "skip-ssl")) || (ssl && !is_on(ssl)))
        server->tls_mode = TLS_DISABLED;
    else if (properties_get(all, "ssl-ca") && server->tls_ca)
        server->tls_mode = MAX(server->tls_mode, TLS_VERIFY_CA);
    else if (ssl)
        server->tls_mode = MAX(server->tls_mode, TLS_REQUIRED);

    if (server->tls_mode >= TLS_VERIFY_CA && !server->tls_ca)
        return error_set(err, ERROR_CONFIG,
                         "to verify the server, set --ssl-ca to the PEM file of the authority that "
                         "signed its certificate");
    return !server->tls_cert == !server->tls_key ||
           error_set(err, ERROR_CONFIG, "--ssl-cert and --ssl-key go together; give both");
}

static const char *find_usual_socket(void)
{
    static const char *const paths[] = {"/run/mysqld/mysqld.sock", "/var/lib/mysql/mysql.sock"};

    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        if (access(paths[i], F_OK) == 0)
            return paths[i];
    }
    return NULL;
}

/* As for the client, "localhost" means the socket; but a port that is typed is never ignored. */
static bool settle_socket(const struct properties *typed, const struct properties *all,
                          bool had_host, struct server_config *server, struct error *err)
{
    const char *protocol = properties_get(all, "protocol");
    const char *socket = properties_get(all, "socket");
    bool wants_socket = protocol && strcasecmp(protocol, "socket") == 0;

    if (protocol && !wants_socket)
        return strcasecmp(protocol, "tcp") == 0 ||
               error_set(err, ERROR_CONFIG, "--protocol must be tcp or socket");
    if (properties_get(typed, "socket") && !properties_get(typed, "host"))
        wants_socket = true;
    else if (strcmp(server->hostname, LOCAL_HOST) == 0)
        wants_socket |= socket ? properties_get(typed, "socket") || !properties_get(typed, "port")
                               : !had_host && !properties_get(all, "port");
    if (wants_socket && (socket || (socket = find_usual_socket()))) {
        server->socket = xstrdup(socket);
        free(server->hostname);
        server->hostname = xstrdup(LOCAL_HOST);
    }
    return true;
}

static void fill_gaps(struct server_config *server)
{
    if (!server->hostname)
        server->hostname = xstrdup(LOCAL_HOST);
    if (!server->password)
        server->password = xstrdup("");
    if (!server->username) {
        const struct passwd *account = getpwuid(geteuid());

        server->username = xstrdup(account ? account->pw_name : "");
    }
}

bool client_options_apply(const struct client_options *options, const char *program,
                          struct pipeline *pipeline, bool *is_named, struct error *err)
{
    struct server_config *server = &pipeline->source.server;
    struct client_options all = {0};
    bool had_host = server->hostname;
    char *folder = getcwd(NULL, 0);
    const char *here = folder ? folder : "/";

    if (!had_host)
        server->tls_mode = TLS_PREFERRED;

    bool ok = gather(options, program, !had_host, here, &all, err) &&
              (!all.asks_password || ask_password(&all, err)) &&
              store(&all.given, here, pipeline, err) && settle_tls(&all.given, server, err);

    *is_named = server->hostname || server->username || server->password ||
                client_options_name_a_server(options);
    fill_gaps(server);
    ok = ok && settle_socket(&options->given, &all.given, had_host, server, err);
    properties_free(&all.given);
    free(folder);
    return ok;
}
