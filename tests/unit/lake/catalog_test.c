#include "lake/iceberg/catalog.h"

#include <pthread.h>
#include <signal.h>
#include <sqlite3.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/alloc.h"
#include "lake/iceberg/catalog_kind.h"
#include "support/warehouse.h"

#define METADATA_FOLDER "lake/shop/orders/metadata"
#define RACERS 4
#define COMMITS_EACH 8

static struct error err;

static void assert_conflict(struct warehouse *warehouse, struct iceberg_table *stale)
{
    struct iceberg_commit commit = {.schema = &warehouse->schema};
    size_t entries = warehouse_count_entries(warehouse, METADATA_FOLDER);
    struct iceberg_table *next;

    assert_ok(iceberg_commit(stale, &commit, &next, &err));
    assert_null(next);
    assert_int_equal(warehouse_count_entries(warehouse, METADATA_FOLDER), entries);
    iceberg_table_free(stale);
}

static void a_stale_commit_changes_nothing(void **state)
{
    struct iceberg_table *absent = warehouse_load(*state);
    struct iceberg_table *first = warehouse_advance(*state, 1);

    assert_false(absent->exists);
    assert_contains(absent->location, "/lake/shop/orders");
    iceberg_table_free(warehouse_advance(*state, 1));
    assert_conflict(*state, absent);
    assert_conflict(*state, first);
}

static void removed_versions_are_not_committed_again(void **state)
{
    struct iceberg_table *absent = warehouse_load(*state);
    struct iceberg_table *first = warehouse_advance(*state, 1);

    patch_metadata(first, "{'properties': {'write.metadata.previous-versions-max': '1',"
                          " 'write.metadata.delete-after-commit.enabled': 'true'}}");
    iceberg_table_free(warehouse_advance(*state, 5));
    assert_int_not_equal(access(first->metadata_location, F_OK), 0);
    assert_conflict(*state, absent);
    assert_conflict(*state, first);
}

struct racer {
    struct warehouse *warehouse;
    pthread_t thread;
    int number;
    bool ok;
    struct error err;
};

static bool commit_until_won(struct iceberg_catalog *catalog, struct racer *racer,
                             struct iceberg_file *file)
{
    struct iceberg_commit commit = {
        .schema = &racer->warehouse->schema, .files = &file, .file_count = 1};
    struct iceberg_table *next = NULL;
    bool ok = true;

    while (ok && !next) {
        struct iceberg_table *base = NULL;

        ok = iceberg_table_load(catalog, "shop", "orders", &base, &racer->err) &&
             iceberg_commit(base, &commit, &next, &racer->err);
        iceberg_table_free(base);
    }
    iceberg_table_free(next);
    return ok;
}

/* Half of the racers share a catalog, as one engine's threads do; the others open their own. */
static void *race(void *argument)
{
    struct racer *racer = argument;
    struct iceberg_catalog *own = NULL;

    racer->ok = racer->number % 2 == 0 ||
                iceberg_catalog_open(&racer->warehouse->config, false, &own, &racer->err);
    for (int i = 0; racer->ok && i < COMMITS_EACH; i++) {
        char *path = xasprintf("%d", racer->number * COMMITS_EACH + i);
        struct iceberg_file file = warehouse_file(racer->warehouse, CONTENT_DATA, path);

        racer->ok = commit_until_won(own ? own : racer->warehouse->catalog, racer, &file);
        iceberg_file_free(&file);
        free(path);
    }
    iceberg_catalog_free(own);
    return NULL;
}

static void racing_commits_all_land_once(void **state)
{
    struct racer racers[RACERS];
    struct iceberg_files files = {0};
    uint64_t paths = 0;
    uint64_t numbers = 0;

    for (int i = 0; i < RACERS; i++) {
        racers[i] = (struct racer){.warehouse = *state, .number = i};
        pthread_create(&racers[i].thread, NULL, race, &racers[i]);
    }
    for (int i = 0; i < RACERS; i++)
        pthread_join(racers[i].thread, NULL);
    for (int i = 0; i < RACERS; i++) {
        err = racers[i].err;
        assert_ok(racers[i].ok);
    }

    struct iceberg_table *table = warehouse_load(*state);
    size_t commits = RACERS * COMMITS_EACH;

    assert_ok(iceberg_table_files(table, NULL, 0, &files, &err));
    assert_int_equal(files.count, commits);
    for (size_t i = 0; i < files.count; i++) {
        paths |= UINT64_C(1) << strtol(files.items[i].path, NULL, 10);
        numbers |= UINT64_C(1) << (files.items[i].sequence_number - 1);
    }
    assert_int_equal(paths, (UINT64_C(1) << commits) - 1);
    assert_int_equal(numbers, paths);
    assert_int_equal(table->totals.records, 10 * commits);
    /* A manifest, a list and a metadata file for each, and perhaps the hint: no orphans. */
    assert_in_range(warehouse_count_entries(*state, METADATA_FOLDER), 3 * commits, 3 * commits + 1);
    iceberg_files_free(&files);
    iceberg_table_free(table);
}

static void odd_names_stay_inside_and_apart(void **state)
{
    static const char *const names[] = {"..", ".",    "../x", "a/b",  "a@2Fb", "a%2Fb",    "a b",
                                        "#?", "a:b'", "a.b",  "订单", "a\nb",  "metadata", "/"};
    struct warehouse *warehouse = *state;
    struct strings databases = {0};
    struct strings tables = {0};

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct iceberg_table *table;

        assert_ok(iceberg_table_load(warehouse->catalog, names[i], names[i], &table, &err));
        assert_false(table->exists);
        assert_null(strpbrk(table->location + strlen(warehouse->config.warehouse), "%#?:\n"));
        warehouse_commit(&table, (struct iceberg_commit){.schema = &warehouse->schema});
        iceberg_table_free(table);
    }
    assert_int_equal(warehouse_count_entries(warehouse, "lake"), COUNT_OF(names));
    assert_int_equal(warehouse_count_entries(warehouse, "lake/订单/订单"), 1);
    assert_ok(iceberg_catalog_list(warehouse->catalog, &databases, &tables, &err));
    assert_int_equal(tables.count, COUNT_OF(names));
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        size_t index = strings_find(&tables, names[i]);

        assert_in_range(index, 0, tables.count - 1);
        assert_string_equal(databases.items[index], names[i]);
    }
    strings_free(&databases);
    strings_free(&tables);
}

static void a_read_only_catalog_creates_nothing(void **state)
{
    struct warehouse *warehouse = *state;
    struct sink_config config = warehouse->config;
    struct iceberg_commit commit = {.schema = &warehouse->schema};
    size_t entries = warehouse_count_entries(warehouse, ".");
    struct strings names = {0};
    struct iceberg_catalog *catalog;
    struct iceberg_table *table;
    struct iceberg_table *next;

    config.catalog_file = xasprintf("%s/absent.db", config.warehouse);
    assert_ok(iceberg_catalog_open(&config, true, &catalog, &err));
    assert_ok(iceberg_catalog_check_writable(catalog, &err));
    assert_ok(iceberg_catalog_list(catalog, &names, &names, &err));
    assert_int_equal(names.count, 0);
    assert_ok(iceberg_table_load(catalog, "shop", "orders", &table, &err));
    assert_fails(iceberg_commit(table, &commit, &next, &err), "reading only");
    assert_int_equal(warehouse_count_entries(warehouse, "."), entries);
    iceberg_table_free(table);
    iceberg_catalog_free(catalog);
    free(config.catalog_file);
}

static void a_commit_on_a_full_disk_can_be_repeated(void **state)
{
    struct iceberg_table *table = warehouse_advance(*state, 1);
    struct iceberg_table *next = NULL;
    struct rlimit usual;
    int failures = 0;

    signal(SIGXFSZ, SIG_IGN);
    getrlimit(RLIMIT_FSIZE, &usual);
    for (rlim_t room = 0; !next; room += 500) {
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){room, usual.rlim_max});

        bool ok = iceberg_commit(table, &(struct iceberg_commit){0}, &next, &err);

        setrlimit(RLIMIT_FSIZE, &usual);
        assert_int_equal(ok, next != NULL);
        if (!ok)
            assert_contains(err.message, "space");
        assert_in_range(failures += !ok, 1, 100);
    }
    assert_int_equal(next->snapshot_count, 2);
    iceberg_table_free(next);
    iceberg_table_free(table);
}

static void assert_hint(struct iceberg_catalog *catalog, const char *path, const char *expected)
{
    struct iceberg_table *table;
    struct buf hint = {0};

    assert_ok(iceberg_table_load(catalog, "shop", "orders", &table, &err));
    assert_int_equal(table->snapshot_count, 3);
    assert_ok(store_read(iceberg_catalog_store(catalog), path, &hint, &err));
    assert_string_equal(buf_text(&hint), expected);
    buf_free(&hint);
    iceberg_table_free(table);
}

static void a_wrong_hint_is_passed_and_repaired(void **state)
{
    static const char *const hints[] = {"1", "2",   "9",  "",
                                        "x", "3\n", "03", "99999999999999999999"};
    struct warehouse *warehouse = *state;
    struct iceberg_table *table = warehouse_advance(warehouse, 3);
    char *path = xasprintf("%s/metadata/version-hint.text", table->location);
    struct iceberg_catalog *read_only;

    assert_ok(iceberg_catalog_open(&warehouse->config, true, &read_only, &err));
    assert_hint(read_only, path, "3");
    for (size_t i = 0; i < COUNT_OF(hints); i++) {
        overwrite_file(path, span_of_text(hints[i]));
        assert_hint(read_only, path, hints[i]);
        assert_hint(warehouse->catalog, path, "3");
    }
    remove(path);
    assert_hint(warehouse->catalog, path, "3");
    iceberg_catalog_free(read_only);
    iceberg_table_free(table);
    free(path);
}

static void a_table_made_again_is_a_conflict(void **state)
{
    struct iceberg_table *old = warehouse_advance(*state, 1);

    remove(old->metadata_location);
    iceberg_table_free(warehouse_advance(*state, 1));
    assert_conflict(*state, old);
}

static void change_catalog(struct warehouse *warehouse, const char *sql)
{
    sqlite3 *connection;

    assert_int_equal(sqlite3_open(warehouse->config.catalog_file, &connection), SQLITE_OK);
    assert_int_equal(sqlite3_exec(connection, sql, NULL, NULL, NULL), SQLITE_OK);
    sqlite3_close(connection);
    iceberg_catalog_free(warehouse->catalog);
    assert_ok(iceberg_catalog_open(&warehouse->config, false, &warehouse->catalog, &err));
}

static void the_type_column_is_optional(void **state)
{
    change_catalog(*state, "ALTER TABLE iceberg_tables DROP COLUMN iceberg_type");
    iceberg_table_free(warehouse_advance(*state, 2));
    change_catalog(*state, "ALTER TABLE iceberg_tables ADD COLUMN iceberg_type VARCHAR(5)");

    struct iceberg_table *table = warehouse_advance(*state, 1);

    assert_contains(table->metadata_location, "/metadata/00002-");
    iceberg_table_free(table);
}

static void views_are_not_tables(void **state)
{
    struct warehouse *warehouse = *state;
    struct strings names = {0};
    struct iceberg_table *table;

    change_catalog(warehouse, "INSERT INTO iceberg_tables VALUES"
                              " ('test', 'shop', 'orders', '/v', NULL, 'VIEW'),"
                              " ('other', 'shop', 'items', '/t', NULL, 'TABLE')");
    assert_ok(iceberg_catalog_list(warehouse->catalog, &names, &names, &err));
    assert_int_equal(names.count, 0);
    assert_fails(iceberg_table_load(warehouse->catalog, "shop", "orders", &table, &err), "view");
}

static void another_file_is_no_catalog(void **state)
{
    struct warehouse *warehouse = *state;
    struct iceberg_catalog *catalog;

    overwrite_file(warehouse->config.catalog_file, span_of_text("source: {type: mysql}\n"));
    assert_fails(iceberg_catalog_open(&warehouse->config, false, &catalog, &err), "not a database");
    assert_fails(iceberg_catalog_open(&warehouse->config, true, &catalog, &err), "not a database");
}

/* What a writer finds that was held up between its last look and the creation of its version. */
static void a_version_made_behind_the_newest_is_no_commit(void **state)
{
    struct warehouse *warehouse = *state;
    struct iceberg_table *stale = warehouse_advance(warehouse, 1);
    json_t *document = json_load_file(stale->metadata_location, 0, NULL);
    struct iceberg_table *newest = warehouse_advance(warehouse, 3);
    char *location;

    for (int version = 2; version <= 3; version++) {
        char *path = xasprintf("%s/metadata/v%d.metadata.json", stale->location, version);

        assert_int_equal(remove(path), 0);
        free(path);
    }
    json_object_update_new(
        document, json_pack("{s:i,s:i}", "current-snapshot-id", 7, "last-sequence-number", 2));

    char *text = json_text(document);
    size_t entries = warehouse_count_entries(warehouse, METADATA_FOLDER);

    assert_ok(hadoop_catalog.publish(stale, span_of_text(text), &location, &err));
    assert_null(location);
    assert_int_equal(warehouse_count_entries(warehouse, METADATA_FOLDER), entries);
    assert_false(iceberg_table_is_overtaken(newest));

    patch_metadata(newest, "{'snapshots': [], 'current-snapshot-id': -1}");
    assert_fails(hadoop_catalog.publish(stale, span_of_text(text), &location, &err), "not known");
    assert_false(iceberg_table_is_overtaken(newest));
    free(text);
    json_decref(document);
    iceberg_table_free(newest);
    iceberg_table_free(stale);
}

#define both_catalogs_test(test) hadoop_test(test), jdbc_test(test)

int main(void)
{
    const struct CMUnitTest tests[] = {
        both_catalogs_test(a_stale_commit_changes_nothing),
        both_catalogs_test(removed_versions_are_not_committed_again),
        both_catalogs_test(racing_commits_all_land_once),
        both_catalogs_test(odd_names_stay_inside_and_apart),
        both_catalogs_test(a_read_only_catalog_creates_nothing),
        both_catalogs_test(a_commit_on_a_full_disk_can_be_repeated),
        hadoop_test(a_wrong_hint_is_passed_and_repaired),
        hadoop_test(a_table_made_again_is_a_conflict),
        hadoop_test(a_version_made_behind_the_newest_is_no_commit),
        jdbc_test(the_type_column_is_optional),
        jdbc_test(views_are_not_tables),
        jdbc_test(another_file_is_no_catalog),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
