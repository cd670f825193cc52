#include <stdlib.h>

#include "base/alloc.h"
#include "support/pipelines.h"

static bool has_note(const struct pipeline *pipeline, const char *part)
{
    for (size_t i = 0; i < pipeline->notes.count; i++) {
        if (strstr(pipeline->notes.items[i], part))
            return true;
    }
    return false;
}

static void check_in_folder(const char *path, const char *folder, const char *rest)
{
    char *real = realpath(folder, NULL);
    char *expected = xasprintf("%s/%s", real ? real : folder, rest);

    assert_string_equal(path, expected);
    free(expected);
    free(real);
}

static void defaults_fill_what_is_left_out(void **state)
{
    struct pipeline pipeline = read_pipeline(*state, SOURCE SINK "pipeline:\nroute: []\n");
    const struct source_config *source = &pipeline.source;

    assert_int_equal(source->server.port, 3306);
    assert_int_equal(source->server.tls_mode, TLS_PREFERRED);
    assert_int_equal(source->server.connect_timeout_ms, 30000);
    assert_int_equal(source->startup.mode, STARTUP_INITIAL);
    assert_int_equal(source->server_id, 0);
    assert_int_equal(source->chunk_size, 100000);
    assert_int_equal(source->heartbeat_ms, 5000);
    assert_int_equal(source->connect_retries, 3);
    assert_false(source->tinyint1_as_boolean);
    assert_int_equal(pipeline.sink.catalog_type, CATALOG_HADOOP);
    assert_null(pipeline.sink.catalog_file);
    assert_string_equal(pipeline.sink.catalog_name, "cdclake");
    assert_int_equal(pipeline.sink.delete_mode, DELETE_MODE_POSITION);
    assert_in_range(pipeline.parallelism, 2, 8);
    assert_int_equal(pipeline.checkpoint_interval_ms, 60000);
    assert_int_equal(pipeline.memory_limit, 256 * MIB);
    pipeline_free(&pipeline);
}

static void source_options_reach_their_fields(void **state)
{
    struct pipeline pipeline =
        read_pipeline(*state, SINK SOURCE "  port: '3307'\n"
                                          "  server-id: 5400 - 5408\n"
                                          "  treat-tinyint1-as-boolean.enabled: True\n"
                                          "  scan.snapshot.max-rows-per-second: 50_000\n"
                                          "  scan.startup:\n"
                                          "    mode: SPECIFIC_OFFSET\n"
                                          "    specific-offset: {file: binlog.000007, pos: 157}\n"
                                          "  dates-as-string.columns: 'shop.(?:a|b){1,2}: x, y; "
                                          "shop.*:z;'\n");
    const struct source_config *source = &pipeline.source;
    const struct strings *columns = column_rules_find(&source->dates_as_string, "shop", "ab");

    assert_int_equal(source->server.port, 3307);
    assert_int_equal(source->server_id, 5400);
    assert_true(source->tinyint1_as_boolean);
    assert_int_equal(source->rows_per_second, 50000);
    assert_int_equal(source->startup.mode, STARTUP_SPECIFIC_OFFSET);
    assert_string_equal(source->startup.file, "binlog.000007");
    assert_int_equal(source->startup.offset, 157);
    assert_int_equal(columns->count, 2);
    assert_string_equal(columns->items[1], "y");
    assert_string_equal(column_rules_find(&source->dates_as_string, "shop", "c")->items[0], "z");
    assert_null(column_rules_find(&source->dates_as_string, "other", "c"));
    pipeline_free(&pipeline);
}

static void sink_options_reach_their_fields(void **state)
{
    struct pipeline pipeline = read_pipeline(
        *state, SOURCE SINK "  catalog.properties.type: JDBC\n"
                            "  partition.key: shop.orders:day(a,b), bucket[16](id);gone.t:c\n"
                            "  table.properties.write.upsert.enabled: true\n"
                            "  table.properties: {owner: '', write: {x: 1}}\n");
    const struct sink_config *sink = &pipeline.sink;
    const struct strings *terms = column_rules_find(&sink->partition_keys, "shop", "orders");

    assert_string_equal(sink->catalog_file, "/lake/catalog.db");
    assert_int_equal(terms->count, 2);
    assert_string_equal(terms->items[0], "day(a,b)");
    assert_string_equal(terms->items[1], "bucket[16](id)");
    assert_null(column_rules_find(&sink->partition_keys, "shop", "Orders"));

    assert_int_equal(sink->table_properties.keys.count, 3);
    assert_string_equal(properties_get(&sink->table_properties, "write.x"), "1");
    pipeline_free(&pipeline);
}

static void keys_without_effect_are_listed_without_values(void **state)
{
    struct pipeline pipeline = read_pipeline(
        *state, SOURCE "  debezium.database.ssl.keystore.password: " PASSWORD "\n" SINK
                       "  exclude.schema.changes: [drop.table, TRUNCATE.TABLE]\n"
                       "pipeline: {checkpoint.timeout: 3min, checkpoint.interval: 60}\n");

    assert_true(has_note(&pipeline, "source.debezium.database.ssl.keystore.password has no"));
    assert_false(pipeline_follows(&pipeline, CHANGES_TRUNCATE));
    assert_true(pipeline_follows(&pipeline, CHANGES_DROP_COLUMN));
    assert_true(has_note(&pipeline, "pipeline.checkpoint.timeout has no effect"));
    assert_true(has_note(&pipeline, "pipeline.checkpoint.interval has no unit"));
    assert_false(has_note(&pipeline, PASSWORD));
    pipeline_free(&pipeline);
}

static void the_strictest_tls_key_holds(void **state)
{
    static const struct {
        const char *keys;
        enum tls_mode mode;
    } cases[] = {
        {"  ssl-mode: DISABLED\n", TLS_DISABLED},
        {"  ssl-ca: ca.pem\n", TLS_VERIFY_CA},
        {"  ssl-ca: ca.pem\n  ssl-mode: required\n", TLS_REQUIRED},
        {"  ssl-ca: ca.pem\n  jdbc.properties.sslMode: VERIFY_IDENTITY\n", TLS_VERIFY_IDENTITY},
        {"  ssl-ca: ca.pem\n  jdbc.properties.verifyServerCertificate: true\n", TLS_VERIFY_CA},
        {"  jdbc.properties.sslmode: required\n", TLS_REQUIRED},
        {"  jdbc.properties: {useSSL: true, requireSSL: true}\n", TLS_REQUIRED},
        {"  jdbc.properties.requireSSL: false\n", TLS_PREFERRED},
        {"  jdbc.properties.useSSL: false\n  debezium.database.useSSL: false\n", TLS_DISABLED},
        {"  debezium.database.ssl.mode: required\n  ssl-mode: disabled\n", TLS_REQUIRED},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *text = xasprintf(SINK SOURCE "%s", cases[i].keys);
        struct pipeline pipeline = read_pipeline(*state, text);

        assert_int_equal(pipeline.source.server.tls_mode, cases[i].mode);
        pipeline_free(&pipeline);
        free(text);
    }
}

static void variables_are_text_and_expand_once(void **state)
{
    setenv("CDCLAKE_TEST_A", " a: #\"${B}\n", 1);
    setenv("CDCLAKE_TEST_PORT", "3310\n", 1);

    struct pipeline pipeline = read_pipeline(
        *state, SINK "source: {type: mysql, hostname: '[::1]', username: $a$$b, tables: a.b,\n"
                     "  port: '${CDCLAKE_TEST_PORT}', password: '${env:CDCLAKE_TEST_A}$${C}'}\n");

    assert_string_equal(pipeline.source.server.password, " a: #\"${B}\n${C}");
    assert_string_equal(pipeline.source.server.username, "$a$$b");
    assert_string_equal(pipeline.source.server.hostname, "::1");
    assert_int_equal(pipeline.source.server.port, 3310);
    pipeline_free(&pipeline);
}

static void paths_start_at_the_file(void **state)
{
    static const struct {
        const char *warehouse, *uri, *folder, *file;
    } cases[] = {
        {"./a/../lake/", "jdbc:sqlite:c.db", "lake", "c.db"},
        {"lake", "sqlite:///x/c.db", "lake", "x/c.db"},
        {"file:///a//b/", "sqlite:////c.db", "/a/b", "/c.db"},
        {"file:/a", "jdbc:sqlite:file:/c.db", "/a", "/c.db"},
        {"~/a", "jdbc:sqlite:/../c.db", "/home/someone/a", "/c.db"},
    };

    setenv("HOME", "/home/someone", 1);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *text = xasprintf(SOURCE "sink:\n  type: iceberg\n  catalog.properties:\n"
                                      "    {type: jdbc, warehouse: '%s', uri: '%s'}\n",
                               cases[i].warehouse, cases[i].uri);
        struct pipeline pipeline = read_pipeline(*state, text);

        if (cases[i].folder[0] == '/') {
            assert_string_equal(pipeline.sink.warehouse, cases[i].folder);
            assert_string_equal(pipeline.sink.catalog_file, cases[i].file);
        } else {
            check_in_folder(pipeline.sink.warehouse, *state, cases[i].folder);
            check_in_folder(pipeline.sink.catalog_file, *state, cases[i].file);
        }
        pipeline_free(&pipeline);
        free(text);
    }
}

static void the_state_folder_follows_the_pipeline(void **state)
{
    setenv("XDG_STATE_HOME", "/state", 1);

    struct pipeline first = read_pipeline(*state, SOURCE SINK "pipeline.name: ../a b\n");
    struct pipeline tuned =
        read_pipeline(*state, SOURCE SINK "pipeline: {name: ../a b, parallelism: 1}\n");
    struct pipeline other =
        read_pipeline(*state, SOURCE "  port: 1\n" SINK "pipeline.name: ../a b\n");

    assert_contains(first.state_dir, "/state/cdclake/___a_b-");
    assert_string_equal(first.state_dir, tuned.state_dir);
    assert_string_not_equal(first.state_dir, other.state_dir);
    pipeline_free(&first);
    pipeline_free(&tuned);
    pipeline_free(&other);
}

static void exclusions_and_system_databases_are_left_out(void **state)
{
    struct pipeline pipeline = read_pipeline(
        *state,
        SINK "source: {type: mysql, hostname: h, username: u, password: '', tables: '*.*',\n"
             "  tables.exclude: [shop.tmp_.*, logs.*]}\n");

    assert_true(pipeline_selects(&pipeline, "shop", "orders"));
    assert_false(pipeline_selects(&pipeline, "shop", "tmp_1"));
    assert_false(pipeline_selects(&pipeline, "logs", "orders"));
    assert_false(pipeline_selects(&pipeline, "mysql", "user"));
    assert_false(pipeline_selects(&pipeline, "sys", "sys_config"));
    pipeline_free(&pipeline);
}

static void encodings_and_line_ends_mean_the_same(void **state)
{
    static const char *const marks[] = {"", "\xef\xbb\xbf", "\xff\xfe"};

    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        size_t padding = strlen(marks[i]) == 2;
        struct pipeline pipeline;
        struct buf text = {0};
        struct error err;

        buf_append_text(&text, marks[i]);
        for (const char *at = SOURCE SINK; *at; at++) {
            if (*at == '\n')
                buf_append(&text, "\r", 1 + padding);
            buf_append(&text, (char[]){*at, 0}, 1 + padding);
        }
        assert_ok(try_pipeline(*state, buf_span(&text), &pipeline, &err));
        assert_string_equal(pipeline.source.server.password, PASSWORD);
        assert_string_equal(pipeline.sink.warehouse, "/lake");
        pipeline_free(&pipeline);
        buf_free(&text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        folder_test(defaults_fill_what_is_left_out),
        folder_test(source_options_reach_their_fields),
        folder_test(sink_options_reach_their_fields),
        folder_test(keys_without_effect_are_listed_without_values),
        folder_test(the_strictest_tls_key_holds),
        folder_test(variables_are_text_and_expand_once),
        folder_test(paths_start_at_the_file),
        folder_test(the_state_folder_follows_the_pipeline),
        folder_test(exclusions_and_system_databases_are_left_out),
        folder_test(encodings_and_line_ends_mean_the_same),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
