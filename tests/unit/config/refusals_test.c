#include <stdlib.h>

#include "support/damage.h"
#include "support/pipelines.h"

struct refusal {
    const char *text;
    const char *message;
};

static void check_refused(const char *folder, const char *text, const char *message)
{
    struct pipeline pipeline;
    struct error err;

    if (try_pipeline(folder, span_of_text(text), &pipeline, &err))
        test_fail(__FILE__, __LINE__, "accepted: %.500s", text);
    assert_contains(err.message, "pipeline.yaml: ");
    assert_contains(err.message, message);
    assert_int_equal(err.kind, ERROR_CONFIG);
    if (strstr(err.message, PASSWORD))
        test_fail(__FILE__, __LINE__, "the password shows in: %s", err.message);
}

static void check_all_refused(const char *folder, const struct refusal *refusals)
{
    for (; refusals->text; refusals++)
        check_refused(folder, refusals->text, refusals->message);
}

static void wrong_keys(void **state)
{
    static const struct refusal refusals[] = {
        {SOURCE "  prot: 1\n",
         "line 7: unknown key source.prot; the nearest known key is source.port"},
        {"source: {host: a}", "nearest known key is source.hostname"},
        {"source: {user: a}", "nearest known key is source.username"},
        {"source: {chunk.size: 5}", "is source.scan.incremental.snapshot.chunk.size"},
        {"source:\n  scna:\n    startup.mode: x\n", "is source.scan.startup.mode"},
        {"sorce:\n  type: mysql\n", "line 1: unknown key sorce; the nearest known key is source"},
        {"pipeline: {paralelism: 2}", "is pipeline.parallelism"},
        {SOURCE "  parallelism: 2\n", "parallelism belongs under pipeline:"},
        {"source:\nhostname: a\n", "line 2: unknown key hostname; hostname belongs under source:"},
        {"source:\n\xc2\xa0\xc2\xa0type: mysql\n", "no-break space"},
        {"source:\n  - type: mysql\n", "source must hold keys"},
        {SOURCE "  hostname: b\n", "line 7: source.hostname is also on line 3"},
        {SOURCE SINK "source: {port: 1}\n", "line 10: source is also on line 1"},
        {SINK "  catalog: {properties.warehouse: b}\n", "is also on line 3"},
        {"pipeline: {checkpoint.interval: 1s, execution.checkpointing.interval: 2s}",
         "contradicts"},
        {SOURCE, "sink.type is missing"},
        {SINK "source: {type: mysql}", "source.hostname is missing"},
        {0},
    };

    check_all_refused(*state, refusals);
}

static void wrong_values(void **state)
{
    static const struct refusal refusals[] = {
        {"source.port: 65536", "line 1: source.port: it must be a whole number from 1 to 65535"},
        {"source.port: 99999999999999999999", "whole number"},
        {"source.port: [1, 2]", "a single value"},
        {"source.port:", "it has no value"},
        {"source.hostname: db:3306", "one host name"},
        {"source.server-id: 9-5", "a range such as"},
        {"source.scan.incremental.snapshot.chunk.size: 1", "from 2 to"},
        {"source.scan.startup.mode: latest", "latest-offset, specific-offset or timestamp"},
        {"source.schema-change.enabled: maybe", "true or false"},
        {"source.tables: ''", "it has no value"},
        {"source.tables: a.b, orders", "pattern orders: it has no database part"},
        {"source.ssl-ca: missing.pem", "missing.pem: No such file"},
        {"source.ssl-ca: .", "Is a directory"},
        {"source.username: ${env:CDCLAKE_UNSET}", "CDCLAKE_UNSET is not set"},
        {"source.username: ${A:-b}", "write $${"},
        {"source.scan.incremental.snapshot.chunk.key-column: id", "DATABASE.TABLE:COLUMN"},
        {"sink.partition.key: a.b:c,d.e:f", "semicolon"},
        {"sink.partition.key: a.*:c", "with no pattern"},
        {"sink.partition.key: a.b:c;a.b:d", "two rules"},
        {"sink.include.schema.changes: [add, shrink]", "item 2"},
        {"sink.catalog.properties.warehouse: file://lake", "three slashes"},
        {"sink.catalog.properties.warehouse: /", "below /"},
        {"sink.catalog.properties.uri: 'jdbc:sqlite::memory:'", "must be a file"},
        {"pipeline.checkpoint.interval: 9ms", "at least 10ms"},
        {"pipeline.checkpoint.interval: soon", "a duration"},
        {"pipeline.memory-limit: 256", "from 16MiB"},
        {0},
    };

    check_all_refused(*state, refusals);
}

static void contradictions(void **state)
{
    static const struct refusal refusals[] = {
        {SINK SOURCE "  scan.startup.mode: timestamp\n",
         "line 10: source.scan.startup.mode is timestamp"},
        {SINK SOURCE "  scan.startup.timestamp-millis: 1\n", "needs scan.startup.mode: timestamp"},
        {SINK SOURCE "  scan.startup.mode: specific-offset\n", "no offset is given"},
        {SINK SOURCE "  scan.startup.specific-offset.pos: 4\n", "needs scan.startup.mode"},
        {SINK SOURCE "  scan.startup: {mode: specific-offset, specific-offset.file: a}\n",
         "needs scan.startup.specific-offset.pos"},
        {SINK SOURCE "pipeline.execution.runtime-mode: BATCH\n",
         "needs scan.startup.mode: snapshot"},
        {SINK SOURCE "  jdbc.properties.sslMode: VERIFY_CA\n", "set source.ssl-ca"},
        {SINK SOURCE "  ssl-cert: ca.pem\n", "needs ssl-key"},
        {SOURCE SINK "  catalog.properties.uri: jdbc:sqlite:a\n", "needs catalog.properties.type"},
        {SOURCE SINK "  uri: thrift://h:1\n", "needs catalog.properties.type: hive"},
        {SOURCE SINK "  catalog-type: hive\n  uri: https://h\n", "properties.type: rest"},
        {SOURCE SINK "  catalog-type: rest\n", "uri is missing"},
        {SOURCE SINK "  warehouse: /other\n", "contradicts sink.catalog.properties.warehouse"},
        {SOURCE SINK "  catalog.properties.rest.auth.type: basic\n", "none, oauth2 or sigv4"},
        {0},
    };

    check_all_refused(*state, refusals);
}

static void what_this_version_lacks(void **state)
{
    static const struct refusal refusals[] = {
        {"sink: {commit.user: a, type: doris}", "doris is not supported"},
        {"sink.catalog.properties.metastore: jdbc", "jdbc is not supported"},
        {"sink.catalog.properties.type: GLUE", "glue is not supported"},
        {"sink.catalog.properties.warehouse: hdfs://host/a", "hdfs:// is not supported"},
        {"source.debezium.column.exclude.list: a", "is not supported"},
        {0},
    };
    struct pipeline pipeline;
    struct error err;

    check_all_refused(*state, refusals);
    assert_fails(pipeline_read(&pipeline, "missing.yaml", &err), "No such file");
    assert_fails(pipeline_read(&pipeline, *state, &err), "Is a directory");
}

static void yaml_slips(void **state)
{
    static const struct refusal refusals[] = {
        {"", "not a pipeline"},
        {"- a\n", "not a pipeline"},
        {"source:\n\ttype: mysql\n", "line 2, column 1"},
        {SOURCE "\tport: 1\n", "spaces, not tabs"},
        {"source:\n  tables: \"a.\\.*\"\n", "use single quotes"},
        {"source:\n  tables: *.orders\n", "quote a value that starts with *"},
        {SOURCE "  port:1\n" SINK, "line 7, column 3"},
        {SOURCE "    port: 1\n", "line this key up"},
        {"source:\n  type:\xc2\xa0mysql\n  port: 1\n", "line 2 has a no-break space"},
        {"source: {password: ${A}}", "such as ${NAME}"},
        {SOURCE "  name: caf\xe9\n", "line 7: incomplete UTF-8"},
        {SOURCE "---\n" SINK, "line 8: a second document"},
        {"source.username: \"a\\0b\"", "NUL"},
        {0},
    };

    check_all_refused(*state, refusals);
}

static void slips_around_a_password_do_not_show_it(void **state)
{
    static const struct refusal refusals[] = {
        {"source:\n  password: '" PASSWORD "\n" SINK, "line 2, column 13"},
        {"source: {password:" PASSWORD "}", "space after the colon"},
        {"source: {password=" PASSWORD "}", "space after the colon"},
        {"source: {password: a," PASSWORD "}", "quote a value with a comma"},
        {"source: {pasword: " PASSWORD "}", "source.password"},
        {"source.password: {" PASSWORD "}", "a single value"},
        {"source.password: !" PASSWORD, "single quotes"},
        {"source.password: &" PASSWORD, "single quotes"},
        {"source.password: *" PASSWORD, "starts with *"},
        {"source.password: #" PASSWORD, "starts with #"},
        {"source.password: a${" PASSWORD "}", "not set"},
        {"source.password: ${" PASSWORD, "write $${"},
        {"source:\n  port: 1\n    password:" PASSWORD "\n", "whole number"},
        {"source:\n  tables: a\n    password:" PASSWORD "\n", "no database part"},
        {"source.hostname: mysql://u:" PASSWORD "@db", "one host name"},
        {"source.ssl-key: -----BEGIN " PASSWORD, "not its text"},
        {"sink.catalog.properties.uri: jdbc:postgresql://h?password=" PASSWORD, "jdbc:postgresql"},
        {"sink.uri: https://me:" PASSWORD "@host", "no user"},
        {"sink.catalog.properties.token: \"a\\n" PASSWORD "\"", "single line"},
        {"sink.catalog.properties.uri: jdbc:sqlite:a?password=" PASSWORD, "no parameters"},
        {"sink.catalog.properties.warehouse: s3://key:" PASSWORD "@bucket", "s3://"},
        {"sink.catalog.properties.s3.endpoint: http://key:" PASSWORD "@host", "no user"},
        {SOURCE SINK "  hadoop.conf.fs.s3a.secret.key: " PASSWORD, "credentials are incomplete"},
        {0},
    };

    check_all_refused(*state, refusals);
}

static void check_repeated(const char *folder, const char *start, const char *piece, size_t count,
                           const char *message)
{
    struct buf text = {0};

    buf_append_text(&text, start);
    while (count-- > 0)
        buf_append_text(&text, piece);
    check_refused(folder, buf_text(&text), message);
    buf_free(&text);
}

static void oversized_input(void **state)
{
    check_repeated(*state, "", "#", MIB + 1, "1 MiB at most");
    check_repeated(*state, "a: ", "[", 500000, "nested over 16 deep");
    check_repeated(*state, "a: &a b\nc:\n", "- *a\n", 1000, "over 100 anchors");
    check_repeated(*state, "", "a: b\n", 100000, "2000 keys");
    check_repeated(*state, "source.tables: a.", "b", 20000, "longer than 16384");
    check_refused(*state, "a: &a {b: *a, c: *a}", "too large");
}

static void damaged_files_are_read_or_refused(void **state)
{
    static const char *const samples[] = {"share/examples/partitioned.yaml",
                                          "share/examples/from-flink.yaml"};
    static const char signs[] = "\\.*[](){},;:|&!#'\"$~\n ";
    size_t accepted = 0, rounds = 1500;
    uint64_t seed = 1;

    setenv("MYSQL_PWD", PASSWORD, 1);
    for (size_t round = 0; round < rounds; round++) {
        struct buf sample = {0};
        struct pipeline pipeline;
        struct error err;

        read_project_file(samples[round % COUNT_OF(samples)], &sample);
        for (size_t i = 0; round % 3 > 0 && i < 3; i++)
            sample.data[test_random_below(&seed, sample.len)] =
                signs[test_random_below(&seed, sizeof signs - 1)];

        struct buf damaged =
            round % 3 == 0 ? damaged_copy(buf_span(&sample), &seed) : (struct buf){0};

        if (try_pipeline(*state, buf_span(round % 3 == 0 ? &damaged : &sample), &pipeline, &err)) {
            assert_false(pipeline_selects(&pipeline, "mysql", "user"));
            assert_int_equal(pipeline.sink.warehouse[0], '/');
            pipeline_free(&pipeline);
            accepted++;
        } else {
            assert_int_equal(err.kind, ERROR_CONFIG);
            assert_null(strstr(err.message, PASSWORD));
        }
        buf_free(&damaged);
        buf_free(&sample);
    }
    assert_in_range(accepted, 1, rounds - 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        folder_test(wrong_keys),      folder_test(wrong_values),
        folder_test(contradictions),  folder_test(what_this_version_lacks),
        folder_test(yaml_slips),      folder_test(slips_around_a_password_do_not_show_it),
        folder_test(oversized_input), folder_test(damaged_files_are_read_or_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
