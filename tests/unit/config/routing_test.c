#include "base/alloc.h"
#include "support/pipelines.h"

#define ROUTE(source, sink) "  - source-table: '" source "'\n    sink-table: '" sink "'\n"
#define SYMBOL "    replace-symbol: <>\n"
#define ROUTES SOURCE SINK "route:\n"

/* "database.table", with a + if it is merged, or the error. */
static char *describe(const char *folder, const char *text, const char *database, const char *table)
{
    struct pipeline pipeline = read_pipeline(folder, text);
    struct destination to;
    struct error err;
    char *result = routing_resolve(&pipeline.routing, database, table, &to, &err)
                       ? xasprintf("%s.%s%s", to.database, to.table, to.is_merged ? "+" : "")
                       : xstrdup(err.message);

    destination_free(&to);
    pipeline_free(&pipeline);
    return result;
}

static void tables_land_where_the_rules_say(void **state)
{
    static const struct {
        const char *text, *lands;
    } cases[] = {
        {ROUTES, "db1.t_7"},
        {SOURCE SINK "  database-name: ods\n", "ods.t_7"},
        {SOURCE SINK "  database-name: ods\nroute:\n" ROUTE("db1.t_7", "a.b"), "a.b"},
        {ROUTES ROUTE("db1.T_7", "a.b"), "db1.t_7"},
        {ROUTES ROUTE("db1.t_", "a.b"), "db1.t_7"},
        {ROUTES ROUTE("db1.t_\\.*", "a.b"), "a.b+"},
        {ROUTES ROUTE("db1.t_.*", "a.b"), "a.b+"},
        {ROUTES ROUTE("db1.t_[0-9]", "a.b"), "a.b+"},
        {ROUTES ROUTE("db1.t_|t_7", "a.b"), "a.b+"},
        {ROUTES ROUTE("db1.x, db1.t_7", "a.b"), "a.b+"},
        {ROUTES ROUTE("db1.t_7", "a.b") ROUTE("db1.x", "a.b"), "a.b+"},
        {ROUTES ROUTE("db1.\\.*", "a.o_<>") SYMBOL, "a.o_t_7"},
        {ROUTES ROUTE("db1.x, db1.t_7", "a.<>") SYMBOL, "a.t_7"},
        {ROUTES ROUTE("db\\d.\\.*", "a.<>") SYMBOL, "a.t_7+"},
        {ROUTES ROUTE("db(\\d).t_(\\.*)", "a$2.b$1"), "a7.b1"},
        {ROUTES ROUTE("db(\\d).(\\.*)_\\d+", "a.$2$1"), "a.t1+"},
        {ROUTES ROUTE("db(\\d).(t_7)", "a.$2"), "a.t_7+"},
        {ROUTES ROUTE("db1.t_7", "a.b") ROUTE("db1.\\.*", "a.c") "pipeline: {route-mode: "
                                                                 "FIRST_MATCH}\n",
         "a.b"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *lands = describe(*state, cases[i].text, "db1", "t_7");

        if (strcmp(lands, cases[i].lands) != 0)
            test_fail(__FILE__, __LINE__, "%s, not %s, by %s", lands, cases[i].lands,
                      cases[i].text);
        free(lands);
    }
}

static void a_table_cannot_land_twice_or_nowhere(void **state)
{
    char *twice = describe(*state, ROUTES ROUTE("a.t", "x.y") ROUTE("a.\\.*", "x.z"), "a", "t");
    char *nowhere = describe(*state, ROUTES ROUTE("a.t(\\.*)", "x.$1"), "a", "t");

    assert_contains(twice, "both to x.y and to x.z");
    assert_contains(nowhere, "an empty name");
    free(twice);
    free(nowhere);
}

static void wrong_routes_are_refused_with_their_line(void **state)
{
    static const struct {
        const char *text, *message;
    } cases[] = {
        {SOURCE SINK "route: a.b\n", "line 10: route is a list"},
        {ROUTES "  source-table: a.b\n", "route"},
        {ROUTES "  - a.b\n  - {}\n", "line 10: route is a list"},
        {ROUTES "  - source-table: a.b\n", "line 11: a route needs source-table and sink-table"},
        {ROUTES ROUTE("a.b", "c.d") "    replace: x\n", "line 13: unknown key route.replace"},
        {ROUTES ROUTE("a.b", "c.d") "    sink-table: e.f\n", "given twice"},
        {ROUTES ROUTE("a.b", ""), "line 12: route.sink-table takes a single value"},
        {ROUTES ROUTE("a.b", "d"), "is not DATABASE.TABLE"},
        {ROUTES ROUTE("b", "c.d"), "it has no database part"},
        {ROUTES ROUTE("a.(b)", "c.$2"), "a group that source-table lacks"},
        {ROUTES ROUTE("a.b", "c.d") SYMBOL, "does not hold replace-symbol"},
    };
    struct pipeline pipeline;
    struct error err;

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_false(try_pipeline(*state, span_of_text(cases[i].text), &pipeline, &err));
        assert_contains(err.message, cases[i].message);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        folder_test(tables_land_where_the_rules_say),
        folder_test(a_table_cannot_land_twice_or_nowhere),
        folder_test(wrong_routes_are_refused_with_their_line),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
