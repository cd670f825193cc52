#include "lake/iceberg/retention.h"

#include "base/alloc.h"
#include "support/history_fixture.h"

#define NOW (100 * DAY_MS)
#define MINUTE_MS INT64_C(60000)

static struct error err;

static void add_snapshot(json_t *document, json_int_t id, json_int_t parent, json_int_t age_ms)
{
    json_array_append_new(json_object_get(document, "snapshots"),
                          json_pack("{s:I,s:I,s:I,s:I,s:o}", "snapshot-id", id, "sequence-number",
                                    id, "parent-snapshot-id", parent, "timestamp-ms", NOW - age_ms,
                                    "manifest-list", json_sprintf("list-%d", (int)id)));
}

/* Snapshots 1 to `count` on main, `step_ms` apart, the last just made. Takes JSON with ' for ". */
static json_t *history(json_int_t count, int64_t step_ms, const char *members)
{
    json_t *document =
        json_pack("{s:[],s:[],s:I}", "snapshots", "snapshot-log", "current-snapshot-id", count);
    char *text = xstrdup(members);

    for (json_int_t id = 1; id <= count; id++) {
        add_snapshot(document, id, id - 1, (count - id) * step_ms);
        json_array_append_new(json_object_get(document, "snapshot-log"),
                              json_pack("{s:I}", "snapshot-id", id));
    }
    for (char *quote = text; (quote = strchr(quote, '\''));)
        *quote = '"';
    assert_int_equal(json_object_update_new(document, json_loads(text, 0, NULL)), 0);
    free(text);
    return document;
}

static bool apply(json_t *document, struct expired_history *expired)
{
    struct properties properties = {0};

    json_to_properties(json_object_get(document, "properties"), &properties);

    bool ok = retention_apply(document, &properties, NOW, expired, &err);

    properties_free(&properties);
    return ok;
}

/* Takes over the document. */
static size_t count_kept(json_t *document)
{
    struct expired_history expired = {0};

    assert_ok(apply(document, &expired));

    size_t count = json_array_size(json_object_get(document, "snapshots"));

    expired_history_free(&expired);
    json_decref(document);
    return count;
}

static void assert_ids(const json_t *document, const char *member, const char *expected)
{
    struct buf ids = {0};
    size_t i;
    json_t *item;

    json_array_foreach (json_object_get(document, member), i, item)
        buf_printf(&ids, "%s%d", i ? " " : "",
                   (int)json_integer_value(json_object_get(item, "snapshot-id")));
    assert_string_equal(buf_text(&ids), expected);
    buf_free(&ids);
}

static void defaults_bound_age_and_count(void **state)
{
    (void)state;
    assert_int_equal(count_kept(history(9, DAY_MS, "{}")), 6);
    assert_int_equal(count_kept(history(500, MINUTE_MS, "{}")), 500);
    assert_int_equal(count_kept(history(900, MINUTE_MS, "{}")), 500);
    assert_int_equal(count_kept(history(900, 1000, "{}")), 601);
    assert_int_equal(
        count_kept(history(900, MINUTE_MS, "{'properties': {'" MIN_SNAPSHOTS "': '700'}}")), 700);
}

static void a_set_age_is_the_only_limit(void **state)
{
    (void)state;
    assert_int_equal(
        count_kept(history(900, MINUTE_MS, "{'properties': {'" MAX_SNAPSHOT_AGE "': '48000000'}}")),
        801);
    assert_int_equal(
        count_kept(
            history(9, DAY_MS, "{'properties': {'" MAX_SNAPSHOT_AGE "': '9223372036854775807'}}")),
        9);
    assert_int_equal(count_kept(history(9, DAY_MS, "{'properties': {'gc.enabled': 'false'}}")), 9);
}

static void each_ref_keeps_its_own(void **state)
{
    struct expired_history expired = {0};
    json_t *document = history(
        12, DAY_MS,
        "{'properties': {'" MAX_SNAPSHOT_AGE
        "': '0', 'history.expire.max-ref-age-ms': '777600000'},"
        " 'refs': {'main': {'type': 'branch', 'snapshot-id': 12, 'min-snapshots-to-keep': 2},"
        "  'stale': {'type': 'tag', 'snapshot-id': 1},"
        "  'pinned': {'type': 'tag', 'snapshot-id': 2, 'max-ref-age-ms': 8640000000},"
        "  'brief': {'type': 'branch', 'snapshot-id': 9, 'max-ref-age-ms': 1},"
        "  'audit': {'type': 'branch', 'snapshot-id': 20, 'max-snapshot-age-ms': 604800000}},"
        " 'statistics': [{'snapshot-id': 2, 'statistics-path': 'a'},"
        "  {'snapshot-id': 3, 'statistics-path': 'b'}],"
        " 'partition-statistics': [{'snapshot-id': 4, 'statistics-path': 'c'}]}");

    (void)state;
    add_snapshot(document, 20, 6, DAY_MS);
    add_snapshot(document, 21, 12, 0); /* Staged: no ref leads to these two. */
    add_snapshot(document, 22, 10, DAY_MS);
    assert_ok(apply(document, &expired));
    assert_ids(document, "snapshots", "2 5 6 11 12 20 21");
    assert_ids(document, "snapshot-log", "11 12");
    assert_ids(document, "statistics", "2");
    assert_ids(document, "partition-statistics", "");
    assert_int_equal(json_object_size(json_object_get(document, "refs")), 3);
    assert_int_equal(expired.ref_count, 2);
    assert_int_equal(expired.manifest_lists.count, 8);
    assert_int_equal(expired.statistics_files.count, 2);
    assert_int_equal(expired.last_sequence_number, 22);
    expired_history_free(&expired);
    json_decref(document);
}

static void a_circle_of_parents_ends(void **state)
{
    json_t *document = history(3, 1, "{}");

    (void)state;
    add_snapshot(document, 0, 3, 0);
    assert_int_equal(count_kept(document), 4);
}

static void a_bad_option_expires_nothing(void **state)
{
    static const char *const cases[] = {
        "{'properties': {'" MAX_SNAPSHOT_AGE "': '30 days'}}",
        "{'refs': {'main': {'snapshot-id': 9, 'max-snapshot-age-ms': '5'}}}",
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        json_t *document = history(9, DAY_MS, cases[i]);
        struct expired_history expired = {0};

        assert_fails(apply(document, &expired), "max-snapshot-age-ms");
        assert_int_equal(expired.snapshot_count, 0);
        json_decref(document);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(defaults_bound_age_and_count),
        cmocka_unit_test(a_set_age_is_the_only_limit),
        cmocka_unit_test(each_ref_keeps_its_own),
        cmocka_unit_test(a_circle_of_parents_ends),
        cmocka_unit_test(a_bad_option_expires_nothing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
