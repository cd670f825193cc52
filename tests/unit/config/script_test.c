/* Flink SQL scripts, read into a pipeline. The folder's file is not called .sql, as with a pipe. */
#include "base/alloc.h"
#include "config/script.h"
#include "support/damage.h"
#include "support/pipelines.h"
#include "support/warehouse.h"

#define LOGIN                                                                                      \
    "'connector' = 'mysql-cdc', 'hostname' = 'db', 'username' = 'cdc', 'password' = '" PASSWORD "'"
#define COLUMNS "id BIGINT, v STRING, PRIMARY KEY (id) NOT ENFORCED"
/* One line each. */
#define SRC                                                                                        \
    "CREATE TABLE src (" COLUMNS ") WITH (" LOGIN ", 'database-name' = 'shop', "                   \
    "'table-name' = 'orders');\n"
#define LAKE "CREATE CATALOG lake WITH ('type' = 'paimon', 'warehouse' = '/lake');\n"
#define DST "CREATE TABLE lake.db.dst (" COLUMNS ");\n"
#define HEAD SRC LAKE DST
#define INTO "INSERT INTO lake.db.dst "
#define COPY INTO "SELECT * FROM src;\n"
#define OTHER(options) "CREATE TABLE b WITH (" options ") LIKE src; " INTO "SELECT * FROM b;\n"

static const char full_script[] =
    "SET 'execution.checkpointing.interval' = '5s'; SET parallelism.default = 3;\n"
    "SET 'table.local-time-zone' = 'UTC'; SET 'state.backend' = 'rocksdb';\n"
    "SET 'pipeline.name' = 'old'; RESET 'pipeline.name'; ADD JAR '/cdc.jar';\n"
    "CREATE TEMPORARY TABLE `my src` (\n"
    "  db STRING METADATA FROM 'database_name' VIRTUAL, id BIGINT PRIMARY KEY NOT ENFORCED,\n"
    "  op_ts TIMESTAMP_LTZ(3) METADATA, v VARCHAR(9) COMMENT 'it''s', seen AS PROCTIME(),\n"
    "  tag AS CONCAT(db, v) COMMENT 'x', WATERMARK FOR op_ts AS op_ts - INTERVAL '5' SECOND\n"
    ") COMMENT 'shards' WITH (" LOGIN ", 'port' = '3307',\n"
    "  'database-name' = 'shop_[0-9]{1,2}', 'table-name' = '(?:a|b)\\.t.*$');\n"
    "CREATE CATALOG ice WITH ('type' = 'iceberg', 'catalog-type' = 'jdbc', 'warehouse' = '/w',\n"
    "  'default-database' = 'ods', 'table-default.owner' = 'me');\n"
    "USE CATALOG ice; CREATE DATABASE IF NOT EXISTS ods;\n"
    "CREATE TABLE IF NOT EXISTS `t$1.x` (tag STRING, id BIGINT, at TIMESTAMP_LTZ(3), gap INT,\n"
    "  CONSTRAINT pk PRIMARY KEY (id, tag)) PARTITIONED BY (tag) WITH ('format-version' = '2');\n"
    "EXECUTE STATEMENT SET BEGIN\n"
    "INSERT INTO ice.ods.`t$1.x` (id, at, tag) SELECT s.id, op_ts, tag\n"
    "FROM default_catalog.default_database.`my src` /*+ OPTIONS('server-id' = '77') */ AS s\n"
    "WHERE id > 0; END;";

static void assert_lands(const struct pipeline *pipeline, const char *database, const char *table,
                         const char *expected)
{
    struct destination to;
    struct error err;

    assert_true(pipeline_selects(pipeline, database, table));
    assert_non_null(transforms_find(&pipeline->transforms, database, table));
    assert_ok(routing_resolve(&pipeline->routing, database, table, &to, &err));

    char *found = xasprintf("%s/%s%s", to.database, to.table, to.is_merged ? " merged" : "");

    assert_string_equal(found, expected);
    free(found);
    destination_free(&to);
}

static bool has_note(const struct pipeline *pipeline, const char *note)
{
    return strings_find(&pipeline->notes, note) < pipeline->notes.count;
}

static void every_statement_reaches_the_pipeline(void **state)
{
    struct pipeline pipeline = read_pipeline(*state, full_script);
    const struct transform_rule *rule = pipeline.transforms.rules;

    assert_int_equal(pipeline.checkpoint_interval_ms, 5000);
    assert_int_equal(pipeline.parallelism, 3);
    assert_string_equal(pipeline.name, "cdclake");
    assert_true(has_note(&pipeline, "SET 'state.backend' has no effect"));
    assert_string_equal(pipeline.source.server.password, PASSWORD);
    assert_int_equal(pipeline.source.server.port, 3307);
    assert_int_equal(pipeline.source.server_id, 77);
    assert_int_equal(pipeline.sink.catalog_type, CATALOG_JDBC);
    assert_string_equal(pipeline.sink.catalog_name, "ice");
    assert_string_equal(properties_get(&pipeline.sink.table_properties, "owner"), "me");
    assert_lands(&pipeline, "SHOP_12", "b.t9", "ods/t$1.x merged");
    assert_false(pipeline_selects(&pipeline, "shop_123", "b.t9"));
    assert_false(pipeline_selects(&pipeline, "shop_1", "bxt9"));
    assert_int_equal(rule->declared_source.field_count, 2);
    assert_string_equal(rule->computed_source.text,
                        "CAST(TO_TIMESTAMP_LTZ(op_ts, 3) AS TIMESTAMP_LTZ(3)) AS `op_ts`,\n"
                        " CONCAT(CAST(__schema_name__ AS STRING), v) AS `tag`");
    assert_string_equal(rule->projection.text, "tag, s.id, op_ts, CAST(NULL AS INT)");
    assert_string_equal(rule->filter.text, "id > 0");
    assert_int_equal(rule->filter.line, 18);
    assert_int_equal(rule->primary_keys.count, 2);
    assert_false(rule->declared_lake.fields[0].nullable);
    assert_string_equal(rule->partition_keys.items[0], "tag");
    assert_string_equal(properties_get(&rule->table_options, "format-version"), "2");
    pipeline_free(&pipeline);
}

static void a_plain_copy_has_no_expressions_however_it_is_saved(void **state)
{
    static const char *const scripts[] = {
        HEAD COPY,
        HEAD INTO "(SELECT id, src.v AS w FROM src)",
        "\xef\xbb\xbf-- it's; a job\r\n" HEAD ";;insert/* ; */into lake . db . `dst`\r\n"
        "select ALL * from src\r\n-- done",
        "/* x */" SRC LAKE
        "USE lake.db; CREATE TABLE dst LIKE default_catalog.default_database.src "
        "(EXCLUDING ALL INCLUDING CONSTRAINTS); USE CATALOG default_catalog; BEGIN STATEMENT "
        "SET;" COPY "END",
        "\nset a = b; DROP TABLE IF EXISTS src;" SRC LAKE
        "CREATE TABLE lake.db.dst (id BIGINT, v STRING) WITH ('primary-key' = 'id');" COPY,
        SRC "CREATE TABLE t WITH ('connector' = 'iceberg', 'catalog-name' = 'c', 'catalog-type' = "
            "'hadoop', 'warehouse' = '/w', 'catalog-database' = 'db', 'catalog-table' = 'dst') "
            "LIKE src; INSERT INTO t SELECT * FROM src",
    };

    for (size_t i = 0; i < COUNT_OF(scripts); i++) {
        struct pipeline pipeline = read_pipeline(*state, scripts[i]);
        const struct transform_rule *rule = pipeline.transforms.rules;

        assert_lands(&pipeline, "shop", "Orders", "db/dst");
        assert_false(pipeline_selects(&pipeline, "shop", "orders2"));
        assert_null(rule->projection.text);
        assert_null(rule->computed_source.text);
        assert_null(rule->filter.text);
        assert_int_equal(rule->declared_lake.field_count, 2);
        assert_string_equal(rule->primary_keys.items[0], "id");
        assert_int_equal(rule->table_options.keys.count, 0);
        pipeline_free(&pipeline);
    }
}

static void variables_are_text_and_two_inserts_merge(void **state)
{
    setenv("SCRIPT_SECRET", "it's'); ${HOME}", 1);
    setenv("SCRIPT_TABLE", "it\\x3a\\x20a\\x2eb\\x2c\\x24\\x7bHOME\\x7d", 1);

    struct pipeline pipeline = read_pipeline(
        *state, HEAD "CREATE TABLE a WITH ('password' = '${SCRIPT_SECRET}') LIKE src;"
                     "CREATE TABLE b WITH ('table-name' = '${env:SCRIPT_TABLE}', 'port' = '3306',"
                     "'scan.incremental.snapshot.chunk.key-column' = 'v') LIKE a;" INTO
                     "SELECT * FROM a;" INTO "SELECT id, 'x' FROM b");
    const char *odd = "it: a.b,${HOME}";

    assert_string_equal(pipeline.source.server.password, "it's'); ${HOME}");
    assert_lands(&pipeline, "shop", "orders", "db/dst merged");
    assert_lands(&pipeline, "shop", odd, "db/dst merged");
    assert_string_equal(column_rules_find(&pipeline.source.chunk_keys, "shop", odd)->items[0], "v");
    assert_null(column_rules_find(&pipeline.source.chunk_keys, "shop", "orders"));
    pipeline_free(&pipeline);
}

static void assert_refused(const char *folder, const char *script, const char *line,
                           const char *part)
{
    struct pipeline pipeline;
    struct error err;

    assert_fails(try_pipeline(folder, span_of_text(script), &pipeline, &err), part);
    assert_contains(err.message, line);
    assert_int_equal(err.kind, ERROR_CONFIG);
    assert_null(strstr(err.message, PASSWORD));
}

static void what_we_lack_is_refused_with_its_line(void **state)
{
    static const char *const cases[][2] = {
        {INTO "SELECT a.* FROM src a LEFT JOIN src b ON a.id = b.id", "a join"},
        {INTO "SELECT * FROM src, src", "a join"},
        {INTO "SELECT id, v FROM src WHERE id > 0 GROUP BY id, v", "an aggregate"},
        {INTO "SELECT MAX(id), 'x' FROM src", "MAX"},
        {INTO "SELECT id, my_udf(v) FROM src", "my_udf"},
        {INTO "SELECT DISTINCT * FROM src", "DISTINCT"},
        {INTO "SELECT * FROM (SELECT * FROM src)", "only a table"},
        {INTO "SELECT * FROM src UNION ALL SELECT * FROM src", "UNION"},
        {INTO "SELECT * FROM src LIMIT 1", "LIMIT"},
        {INTO "VALUES (1, 'a')", "only a table"},
        {INTO "SELECT id FROM src", "too few"},
        {INTO "SELECT *, 1 FROM src", "too many"},
        {INTO "SELECT ID, v FROM src", "no column ID"},
        {INTO "SELECT * FROM src WHERE w = 1", "no column w"},
        {INTO "(v) SELECT v FROM src", "id cannot be NULL"},
        {INTO "SELECT * FROM SRC", "has not declared"},
        {INTO "SELECT * FROM src " COPY, "semicolon"},
        {"INSERT OVERWRITE lake.db.dst SELECT * FROM src", "OVERWRITE"},
        {"INSERT INTO src SELECT * FROM src", "only read"},
        {"CREATE VIEW w AS SELECT * FROM src", "views"},
        {"CREATE FUNCTION f AS 'F'", "user-defined"},
        {"CREATE TABLE lake.db.t AS SELECT * FROM src", "declare the columns"},
        {"CREATE TABLE t (a INT, a INT)", "twice"},
        {"CREATE TABLE t (a ARRAY<INT>)", "ARRAY"},
        {"CREATE TABLE t (a INT) PARTITIONED BY (day(a))", "only columns"},
        {"CREATE TABLE lake.db.t (a INT); INSERT INTO lake.db.t SELECT 1 FROM src", "no key"},
        {"DROP TABLE IF EXISTS lake.db.dst", "never dropped"},
        {"USE CATALOG nowhere", "no catalog"},
        {"SET 'pipeline.state-dri' = 'x';" COPY, "'pipeline.state-dir'"},
        {"SET 'parallelism.default' = 'many';" COPY, "whole number"},
        {"BEGIN STATEMENT SET; " INTO "SELECT * FROM src", "never ends"},
        {INTO "SELECT * FROM src;" COPY, "line 4 reads this MySQL table too"},
        {INTO "SELECT * FROM src;" OTHER("'table-name' = 'ord.*'"), "too"},
        {INTO "SELECT * FROM src;" OTHER("'table-name' = 'b', 'port' = '1'"), "differ in 'port'"},
        {INTO "SELECT * FROM src; SET 'table.local-time-zone' = 'UTC'", "one time zone"},
        {OTHER("'table-name' = 'a|b'"), "(a|b)"},
        {OTHER("'table-name' = 'a('"), "parenthesis"},
        {OTHER("'connector' = 'kafka'"), "only MySQL"},
        {OTHER("'hostnme' = 'x'"), "the nearest is 'hostname'"},
        {OTHER("'password' = '${SCRIPT_UNSET}'"), "SCRIPT_UNSET"},
        {OTHER("'password' = " PASSWORD), "single quotes"},
        {OTHER("'password' = 'a'" PASSWORD "'b'"), "single quotes"},
        {OTHER("'password=" PASSWORD "' = ''"), "unknown option"},
        {"SET 'a' = 'b'" PASSWORD, "semicolon"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *script = xasprintf(HEAD "%s", cases[i][0]);

        assert_refused(*state, script, "line 4", cases[i][1]);
        free(script);
    }
    assert_refused(*state, HEAD, "", "no INSERT");
}

static void limits_are_stated(void **state)
{
    static const struct {
        const char *before, *each, *after;
        size_t count;
        const char *part;
    } cases[] = {
        {"", " ", "", MAX_SCRIPT_BYTES, "4 MiB"},
        {"", "USE a%zu;", "", 10000, "10000 statements"},
        {"CREATE TABLE t (", "c%zu INT,", "z INT)", 4096, "4096 columns"},
        {"CREATE TABLE t (a INT) WITH (", "'%zu'='',", ")", 1001, "1000 options"},
        {"",
         "CREATE TABLE t%1$zu WITH ('table-name' = 't%1$zu') LIKE src;" INTO
         "SELECT * FROM t%1$zu;",
         "", 2001, "2000 INSERTs"},
        {INTO "SELECT ", "(", "1 FROM src", 100000, "FROM"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buf script = {0};

        buf_printf(&script, HEAD "%s", cases[i].before);
        for (size_t j = 0; j < cases[i].count; j++) {
            if (cases[i].each[1])
                buf_printf(&script, cases[i].each, j);
            else
                buf_append_text(&script, cases[i].each);
        }
        buf_append_text(&script, cases[i].after);
        assert_refused(*state, buf_text(&script), "", cases[i].part);
        buf_free(&script);
    }
}

static void the_source_of_a_job_that_cannot_run_is_still_read(void **state)
{
    char *path = xasprintf("%s/JOB.SQL", (const char *)*state);
    struct pipeline pipeline;
    struct error err;

    overwrite_file(path, span_of_text("LOAD MODULE hive;" HEAD INTO "SELECT * FROM src JOIN b"));
    assert_fails(pipeline_read(&pipeline, path, &err), "line 1, column 1: this statement");
    assert_ok(pipeline_read_source(&pipeline, path, &err));
    assert_true(pipeline_selects(&pipeline, "shop", "orders"));
    assert_false(script_is_one("job.yaml", "---\nsource:"));
    pipeline_free(&pipeline);
    free(path);
}

static void damaged_scripts_are_read_or_refused_without_the_password(void **state)
{
    uint64_t seed = 8;
    size_t read = 0;

    (void)state;
    for (size_t i = 0; i < 4000; i++) {
        const char *whole = i % 3 ? full_script : HEAD COPY OTHER("'table-name' = 'b'");
        struct buf text = damaged_copy(span_of_text(whole), &seed);
        struct pipeline pipeline = {0};
        struct error err;

        if (script_read(buf_span(&text), i % 5 == 0, &pipeline, &err))
            read++;
        else if (strstr(err.message, PASSWORD) || err.kind != ERROR_CONFIG)
            test_fail(__FILE__, __LINE__, "%s", err.message);
        pipeline_free(&pipeline);
        buf_free(&text);
    }
    assert_in_range(read, 20, 3500);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        folder_test(every_statement_reaches_the_pipeline),
        folder_test(a_plain_copy_has_no_expressions_however_it_is_saved),
        folder_test(variables_are_text_and_two_inserts_merge),
        folder_test(what_we_lack_is_refused_with_its_line),
        folder_test(limits_are_stated),
        folder_test(the_source_of_a_job_that_cannot_run_is_still_read),
        cmocka_unit_test(damaged_scripts_are_read_or_refused_without_the_password),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
