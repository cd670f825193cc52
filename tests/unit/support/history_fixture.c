#include "support/history_fixture.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/files.h"
#include "lake/iceberg/manifest_read.h"
#include "lake/iceberg/metadata.h"
#include "support/warehouse.h"

#define TASK_LIMIT 200

size_t history_keep_up(struct sink *sink, enum upkeep_goal goal, enum task_kind counted)
{
    struct upkeep_request request = {.goal = goal, .memory_bytes = 16 * MIB};
    struct error err;
    size_t count = 0;

    for (int turn = 0; turn < TASK_LIMIT; turn++) {
        struct task_control control = {0};
        struct task *task;

        assert_ok(sink_plan_task(sink, &request, &task, &err));
        if (!task)
            return count;
        count += task_summary(task).kind == counted;
        assert_ok(task_run(task, &control, &err) && task_commit(task, &err));
        task_free(task);
    }
    test_fail(__FILE__, __LINE__, "the tasks do not end");
}

size_t history_tidy_apart(const struct fixture *fixture, enum task_kind counted)
{
    struct lake_options options = {
        .config = &fixture->config, .spill_folder = fixture->config.warehouse, .cache_bytes = MIB};
    struct iceberg_table *table = fixture_table(fixture);
    struct lake *lake;
    struct sink *sink;
    struct error err;

    assert_ok(lake_open(&options, &lake, &err));
    assert_ok(sink_open(lake, table->database, table->name, &sink, &err));

    size_t count = history_keep_up(sink, UPKEEP_TIDY, counted);

    sink_free(sink);
    lake_free(lake);
    fixture_table_free(table);
    return count;
}

void history_tag(const struct fixture *fixture, const char *name, bool present)
{
    json_t *metadata = foreign_begin(fixture);
    json_t *refs = json_object_get(metadata, "refs");

    json_object_del(refs, name);
    if (present)
        json_object_set_new(refs, name,
                            json_pack("{s:s,s:O}", "type", "tag", "snapshot-id",
                                      json_object_get(metadata, "current-snapshot-id")));
    foreign_publish(fixture, metadata);
}

/* Gives false if the set had it already. */
static bool add_reached(json_t *reached, const char *path)
{
    if (json_object_get(reached, path))
        return false;
    if (access(path, F_OK) != 0)
        test_fail(__FILE__, __LINE__, "%s is reachable, but gone", path);
    json_object_set_new(reached, path, json_null());
    return true;
}

static bool add_entry(const struct iceberg_entry *entry, void *reached, struct error *err)
{
    (void)err;
    add_reached(reached, entry->path);
    return true;
}

static void add_snapshot(json_t *reached, const struct iceberg_table *table, const char *list)
{
    struct iceberg_manifests manifests = {0};
    struct error err;

    add_reached(reached, list);
    assert_ok(iceberg_manifests_read(table, list, &manifests, &err));
    for (size_t i = 0; i < manifests.count; i++) {
        if (add_reached(reached, manifests.items[i].path))
            assert_ok(iceberg_manifest_visit(table, &manifests.items[i], add_entry, reached, &err));
    }
    iceberg_manifests_free(&manifests);
}

struct census {
    json_t *reached;
    size_t others;
};

static enum walk_step count_other(const struct store_entry *entry, void *context)
{
    struct census *census = context;

    census->others += !entry->is_folder && !json_object_get(census->reached, entry->location) &&
                      strcmp(entry->name, "version-hint.text") != 0 &&
                      strcmp(entry->name, ".cdclake-swept") != 0;
    return WALK_ON;
}

size_t history_count_unreached(const struct fixture *fixture)
{
    struct iceberg_table *table = fixture_table(fixture);
    json_t *metadata = json_load_file(table->metadata_location, 0, NULL);
    struct census census = {.reached = json_object()};
    struct error err;
    size_t i;
    json_t *item;

    add_reached(census.reached, table->metadata_location);
    json_array_foreach (json_object_get(metadata, "metadata-log"), i, item)
        add_reached(census.reached, json_string_value(json_object_get(item, "metadata-file")));
    json_array_foreach (json_object_get(metadata, "statistics"), i, item)
        add_reached(census.reached, json_string_value(json_object_get(item, "statistics-path")));
    json_array_foreach (json_object_get(metadata, "snapshots"), i, item)
        add_snapshot(census.reached, table,
                     json_string_value(json_object_get(item, "manifest-list")));
    assert_ok(store_walk(iceberg_catalog_store(table->catalog), table->location, count_other,
                         &census, &err));
    json_decref(census.reached);
    json_decref(metadata);
    fixture_table_free(table);
    return census.others;
}

static void set_age(const char *path, int64_t age_ms)
{
    struct timespec time = {.tv_sec = (clock_wall_ms() - age_ms) / 1000};

    assert_int_equal(utimensat(AT_FDCWD, path, (struct timespec[]){time, time}, 0), 0);
}

static char *in_table(const struct fixture *fixture, const char *path)
{
    return xasprintf("%s/%s", sink_facts(fixture->sink).location, path);
}

void history_plant(const struct fixture *fixture, const char *path, int64_t age_ms)
{
    char *location = in_table(fixture, path);
    char *folder = files_parent(location);
    struct error err;

    assert_ok(files_make_folder(folder, &err));
    overwrite_file(location, span_of_text("planted"));
    set_age(location, age_ms);
    free(folder);
    free(location);
}

bool history_has_file(const struct fixture *fixture, const char *path)
{
    char *location = in_table(fixture, path);
    bool exists = access(location, F_OK) == 0;

    free(location);
    return exists;
}

static enum walk_step age_file(const struct store_entry *entry, void *age_ms)
{
    set_age(entry->location, *(int64_t *)age_ms);
    return WALK_ON;
}

void history_age_files(const struct fixture *fixture, int64_t age_ms)
{
    struct store *store;
    struct error err;

    assert_ok(store_open(fixture->config.warehouse, &store, &err));
    assert_ok(store_walk(store, fixture->config.warehouse, age_file, &age_ms, &err));
    store_free(store);
}
