/* Nothing here connects: the options are only read. */
#include "config/tool_options.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "config/text.h"
#include "support/damage.h"
#include "support/pipelines.h"

struct own {
    bool json;
    bool quiet;
    int64_t count;
    double ratio;
    int64_t wait_ms;
};

static const struct tool_option own_options[] = {
    {.name = "--json", .letter = 'j', .offset = offsetof(struct own, json)},
    {.name = "--quiet", .letter = 'q', .offset = offsetof(struct own, quiet)},
    {.name = "--count",
     .type = TOOL_INTEGER,
     .offset = offsetof(struct own, count),
     .min = 2,
     .max = 100},
    {.name = "--ratio", .type = TOOL_NUMBER, .offset = offsetof(struct own, ratio), .min = 1},
    {.name = "--wait",
     .letter = 't',
     .type = TOOL_DURATION,
     .offset = offsetof(struct own, wait_ms)},
};

static const struct tool_syntax syntax = {.program = "cdclake-test",
                                          .help = "Usage\n",
                                          .options = own_options,
                                          .option_count = COUNT_OF(own_options)};

static struct strings arguments;
static struct tool_options options;
static struct own own;
static struct error err;
static const struct server_config *const server = &options.pipeline.source.server;

static bool try_line(const char *line)
{
    tool_options_free(&options);
    strings_free(&arguments);
    own = (struct own){0};
    strings_add(&arguments, "cdclake-test");
    text_split(line, " ", &arguments);
    strings_adopt(&arguments, NULL);
    return tool_options_read((int)arguments.count - 1, arguments.items, &syntax, &own, &options,
                             &err);
}

static void read_line(const char *line)
{
    if (!try_line(line))
        fail_msg("%s: %s", line, err.message);
}

static void assert_refused(const char *line, const char *words)
{
    assert_false(try_line(line));
    assert_int_equal(err.kind, ERROR_CONFIG);
    if (!strstr(err.message, words) || strstr(err.message, PASSWORD))
        fail_msg("%s: %s", line, err.message);
}

static void save_bytes(const char *name, struct span bytes)
{
    FILE *file = fopen(name, "wb");

    assert_non_null(file);
    assert_true(bytes.len == 0 || fwrite(bytes.data, bytes.len, 1, file) == 1);
    fclose(file);
    chmod(name, 0600);
}

static void save(const char *name, const char *text)
{
    save_bytes(name, span_of_text(text));
}

static int enter_home(void **state)
{
    int status = test_folder_setup(state);

    unsetenv("MYSQL_PWD");
    unsetenv("MYSQL_HOST");
    unsetenv("MYSQL_TCP_PORT");
    unsetenv("MYSQL_UNIX_PORT");
    setenv("HOME", *state, 1);
    return status || chdir(*state);
}

static void takes_a_server_as_the_client_does(void **state)
{
    (void)state;
    read_line("--no-defaults -h db -P3307 -u cdc -p" PASSWORD " -qj -t 1.5 --count=7 --ratio 2.5");
    assert_string_equal(server->hostname, "db");
    assert_int_equal(server->port, 3307);
    assert_string_equal(server->username, "cdc");
    assert_string_equal(server->password, PASSWORD);
    assert_int_equal(server->tls_mode, TLS_PREFERRED);
    assert_null(server->socket);
    assert_string_equal(arguments.items[7], "-p");
    assert_true(options.has_source && !options.has_lake && !options.has_engine);
    assert_true(own.json && own.quiet && own.wait_ms == 1500 && own.count == 7 && own.ratio == 2.5);
    assert_true(pipeline_selects(&options.pipeline, "any", "table"));
    assert_false(pipeline_selects(&options.pipeline, "mysql", "user"));

    read_line("--no-defaults -S my.sock --ssl_mode=DISABLED a+b shop.orders_.*");
    assert_string_equal(server->socket, "my.sock");
    assert_int_equal(server->tls_mode, TLS_DISABLED);
    assert_true(pipeline_selects(&options.pipeline, "a+b", "t"));
    assert_true(pipeline_selects(&options.pipeline, "shop", "orders_1"));
    assert_false(pipeline_selects(&options.pipeline, "aab", "t"));
    assert_false(pipeline_selects(&options.pipeline, "shop", "items"));
}

static void reads_option_files_as_users_save_them(void **state)
{
    (void)state;
    mkdir("conf.d", 0700);
    save("conf.d/port.cnf", "[client]\nport=3310\n");
    save("conf.d/old.cnf.bak", "[client]\nport=1\n");
    save("a.cnf", "\xef\xbb\xbf# Saved on Windows\r\n[ Client ]\r\n  HOST = db   # primary\r\n"
                  "; user = no\r\nuser='cdc'\r\npassword = \"a#b\\\"c\\s\\q\" # note\r\n"
                  "loose_ssl_mode=Required\r\ndefault-character-set=utf8\r\nno-beep\r\n"
                  "[mysqld]\r\nport=1\r\n[client_dr]\r\nhost=spare\r\n!includedir conf.d\r\n");
    read_line("--defaults-file=a.cnf");
    assert_string_equal(server->hostname, "db");
    assert_string_equal(server->username, "cdc");
    assert_string_equal(server->password, "a#b\"c \\q");
    assert_int_equal(server->port, 3310);
    assert_int_equal(server->tls_mode, TLS_REQUIRED);

    read_line("-u other --defaults-group-suffix=_dr --defaults-file ~/a.cnf");
    assert_string_equal(server->hostname, "spare");
    assert_string_equal(server->username, "other");

    save(".my.cnf", "[client]\nuser=home\nsocket=my.sock\nport=3306\n");
    setenv("MYSQL_PWD", PASSWORD, 1);
    read_line("-h localhost");
    assert_string_equal(server->username, "home");
    assert_string_equal(server->password, PASSWORD);
    assert_string_equal(server->socket, "my.sock");
    read_line("-P 3307");
    assert_null(server->socket);
    read_line("--warehouse .");
    assert_true(options.has_lake && !options.has_source);
}

static void lays_options_over_a_pipeline_file(void **state)
{
    (void)state;
    save(".my.cnf", "[client]\nuser=home\n");
    save("job.yaml", SOURCE SINK);
    read_line("job.yaml -h replica");
    assert_string_equal(options.pipeline_path, "job.yaml");
    assert_string_equal(server->hostname, "replica");
    assert_string_equal(server->username, "cdc");
    assert_true(options.has_source && options.has_lake && options.has_engine);
    assert_string_equal(options.catalogs.items[0].warehouse, "/lake");
}

static void refuses_with_the_remedy_and_no_password(void **state)
{
    static const char *const files[][2] = {
        {"password=" PASSWORD, "line 1: an option comes before any group"},
        {"[client\npassword=" PASSWORD, "must end in ]"},
        {"[client]\npassword " PASSWORD, "line 2: write password=VALUE"},
        {"[client]\nport=" PASSWORD, "--port: it must be a whole number"},
        {"[client]\nssl-verify-server-cert", "set --ssl-ca"},
        {"!include bad.cnf", "include itself"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        save("bad.cnf", files[i][0]);
        assert_refused("--defaults-file bad.cnf", files[i][1]);
    }
    save("bad.cnf", "[client]\nssl-mode\xc2\xa0= REQUIRED\n");
    assert_refused("--defaults-file bad.cnf", "line 2: it has a no-break space");
    save_bytes("bad.cnf", (struct span){(const uint8_t *)"\xff\xfe[\0c\0", 6});
    assert_refused("--defaults-file bad.cnf", "save it as UTF-8");
    chmod("bad.cnf", 0666);
    assert_refused("--defaults-file bad.cnf", "chmod 600");
    assert_refused("--defaults-file absent.cnf", "No such file");
    assert_refused("--no-defaults", "give a pipeline file");
    assert_refused("--jsn", "try --json");
    assert_refused("--passwd=" PASSWORD, "unknown option");
    assert_refused("--password" PASSWORD, "unknown option");
    assert_refused("-h db -p a/" PASSWORD, "no space");
    assert_refused("-h cdc:" PASSWORD "@db --no-defaults", "one host name");
    assert_refused("--count 2.5", "whole number from 2 to 100");
    assert_refused("--ratio nan", "a number of 1 or more");
    assert_refused("--wait soon", "a duration");
    assert_refused("--count --json", "needs a value");
    assert_refused("absent.yaml", "cannot read it");
}

static void answers_calls_for_help(void **state)
{
    (void)state;
    read_line("-h");
    assert_non_null(strstr(options.answer, "--defaults-file"));
    read_line("-V");
    assert_string_equal(options.answer, "cdclake-test " CDCLAKE_VERSION "\n");
}

static void survives_damaged_option_files(void **state)
{
    uint64_t seed = 1;
    size_t read = 0;

    (void)state;
    for (size_t i = 0; i < 500; i++) {
        struct buf text = damaged_copy(
            span_of_text("[client]\nhost = 'db' # x\nuser=\"a\\\"#\\\\\"\nport=3307\nssl\n"),
            &seed);

        save_bytes("a.cnf", buf_span(&text));
        read += try_line("--defaults-file a.cnf");
        buf_free(&text);
    }
    assert_in_range(read, 1, 499);
}

#define home_test(test) cmocka_unit_test_setup_teardown(test, enter_home, test_folder_teardown)

int main(void)
{
    const struct CMUnitTest tests[] = {
        home_test(takes_a_server_as_the_client_does),
        home_test(reads_option_files_as_users_save_them),
        home_test(lays_options_over_a_pipeline_file),
        home_test(refuses_with_the_remedy_and_no_password),
        home_test(answers_calls_for_help),
        home_test(survives_damaged_option_files),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
