#include "store/store.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "store/pending.h"
#include "support/test.h"

static struct store *store;
static struct error err;

/* Lasts until the next call. */
static const char *at(void **state, const char *prefix, const char *name)
{
    static char location[4096];

    snprintf(location, sizeof location, "%s%s/%s", prefix, (char *)*state, name);
    return location;
}

static size_t count_entries(const char *folder)
{
    struct strings names = {0};

    assert_ok(store_list(store, folder, &names, &err));

    size_t count = names.count;

    strings_free(&names);
    return count;
}

static void assert_holds(const char *location, const char *text)
{
    struct buf bytes = {0};

    assert_ok(store_read(store, location, &bytes, &err));
    assert_string_equal(buf_text(&bytes), text);
    buf_free(&bytes);
}

static void only_the_first_create_wins(void **state)
{
    bool created;

    assert_ok(store_create(store, at(state, "", "a/b"), span_of_text("one"), &created, &err));
    assert_true(created);
    assert_ok(store_create(store, at(state, "", "a/b"), span_of_text("two"), &created, &err));
    assert_false(created);
    assert_holds(at(state, "", "a/b"), "one");
    assert_ok(store_replace(store, at(state, "", "a/b"), span_of_text("three"), &err));
    assert_holds(at(state, "", "a/b"), "three");
    assert_int_equal(count_entries(at(state, "", "a")), 1);
}

static void locations_are_local_and_literal(void **state)
{
    static const char *const prefixes[] = {"", "file:", "file://", "file://localhost"};
    static const char *const foreign[] = {"hdfs://host/a", "file://host/a", "a/b", ""};
    bool exists;

    assert_ok(store_replace(store, at(state, "", "a%20#?"), span_of_text("x"), &err));
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        assert_holds(at(state, prefixes[i], "a%20#?"), "x");
    for (size_t i = 0; i < COUNT_OF(foreign); i++)
        assert_fails(store_exists(store, foreign[i], &exists, &err), "no other store");
    assert_ok(store_exists(store, at(state, "", "a%20#?/below"), &exists, &err));
    assert_false(exists);
    assert_int_equal(count_entries(at(state, "", "absent")), 0);
}

static void an_upload_stays_only_if_finished(void **state)
{
    static uint8_t piece[MIB + 1];
    struct upload *upload;
    struct download *download;
    uint8_t seam[2];

    assert_ok(upload_begin(store, at(state, "", "d/f"), &upload, &err));
    assert_ok(upload_write(upload, span_of_text("dropped"), &err));
    upload_free(upload);
    assert_fails(download_open(store, at(state, "", "d/f"), &download, &err), "is missing");

    assert_ok(upload_begin(store, at(state, "", "d/f"), &upload, &err));
    for (int i = 0; i < 5; i++) {
        memset(piece, i, sizeof piece);
        assert_ok(upload_write(upload, (struct span){piece, sizeof piece}, &err));
    }
    assert_ok(upload_finish(upload, &err));
    upload_free(upload);
    assert_fails(upload_begin(store, at(state, "", "d/f"), &upload, &err), "exists");

    assert_ok(download_open(store, at(state, "", "d/f"), &download, &err));
    assert_int_equal(download_size(download), 5 * sizeof piece);
    assert_ok(download_read(download, 3 * sizeof piece - 1, seam, 2, &err));
    assert_memory_equal(seam, "\2\3", 2);
    assert_fails(download_read(download, 5 * sizeof piece - 1, seam, 2, &err), "ends early");
    assert_fails(download_read(download, UINT64_MAX, seam, 2, &err), "ends early");
    download_free(download);
}

static void a_full_disk_leaves_no_half_file(void **state)
{
    static const uint8_t bytes[8 * KIB];
    struct error probe_error;
    struct rlimit usual;
    bool created;

    signal(SIGXFSZ, SIG_IGN);
    getrlimit(RLIMIT_FSIZE, &usual);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){KIB, usual.rlim_max});

    bool writable = store_check_writable(store, *state, &probe_error);
    bool ok =
        store_create(store, at(state, "", "f"), (struct span){bytes, sizeof bytes}, &created, &err);

    setrlimit(RLIMIT_FSIZE, &usual);
    assert_fails(ok, "free some space");
    assert_false(writable);
    assert_contains(probe_error.message, "free some space");
    assert_int_equal(count_entries(*state), 0);
}

static void checking_a_folder_creates_nothing(void **state)
{
    assert_ok(store_check_writable(store, at(state, "", "not/yet"), &err));
    assert_int_equal(count_entries(*state), 0);
    assert_ok(store_replace(store, at(state, "", "file"), span_of_text(""), &err));
    assert_fails(store_check_writable(store, at(state, "", "file"), &err), "in the way");
    assert_fails(store_check_writable(store, at(state, "", "file/lake"), &err), "in the way");
}

static void put(const char *location)
{
    struct upload *upload;

    assert_ok(upload_begin(store, location, &upload, &err) && upload_finish(upload, &err));
    upload_free(upload);
}

static enum walk_step note_file(const struct store_entry *entry, void *names)
{
    if (!entry->is_folder)
        strings_add(names, entry->name);
    assert_in_range(entry->modified_ms, clock_wall_ms() - 60000, clock_wall_ms());
    return strcmp(entry->name, "skipped") == 0 ? WALK_SKIP : WALK_ON;
}

static void a_walk_stays_inside_its_folder(void **state)
{
    struct strings names = {0};

    put(at(state, "", "table/a/b/deep"));
    put(at(state, "", "table/skipped/hidden"));
    put(at(state, "", "table2/outside"));
    assert_int_equal(symlink("../table2", at(state, "", "table/link")), 0);
    assert_ok(store_walk(store, at(state, "file://", "table"), note_file, &names, &err));
    assert_ok(store_walk(store, at(state, "", "absent"), note_file, &names, &err));
    assert_int_equal(names.count, 1);
    assert_string_equal(names.items[0], "deep");
    strings_free(&names);

    char *table = xstrdup(at(state, "file:", "table"));

    assert_true(store_is_below(at(state, "", "table/a/b/deep"), table));
    assert_true(store_is_below(at(state, "", "table2/../table/a/b/deep"), table));
    assert_false(store_is_below(at(state, "", "table2/outside"), table));
    assert_false(store_is_below(at(state, "", "table/../table2/outside"), table));
    assert_true(store_is_same(at(state, "", "table/a/../"), table));
    assert_false(store_is_same(at(state, "", "table2"), table));
    free(table);
}

static void touch(const char *path, void *context)
{
    (void)context;
    utimensat(AT_FDCWD, path, NULL, 0);
}

static void pending_files_stay_young(void **state)
{
    struct pending_files *files = pending_files_new(1, touch, NULL);
    const char *path = at(state, "", "load");
    struct stat info = {0};

    put(path);
    assert_true(store_is_pending(store, path));
    store_settle(store, path);
    assert_false(store_is_pending(store, path));

    assert_int_equal(utimensat(AT_FDCWD, path, (struct timespec[2]){0}, 0), 0);
    pending_files_add(files, path);
    for (int waited = 0; info.st_mtime == 0 && waited < 10000; waited++) {
        clock_sleep_ms(1);
        assert_int_equal(stat(path, &info), 0);
    }
    assert_true(info.st_mtime > 0);
    pending_files_free(files);
}

#define folder_test(test)                                                                          \
    cmocka_unit_test_setup_teardown(test, test_folder_setup, test_folder_teardown)

int main(void)
{
    const struct CMUnitTest tests[] = {
        folder_test(only_the_first_create_wins),
        folder_test(locations_are_local_and_literal),
        folder_test(an_upload_stays_only_if_finished),
        folder_test(a_full_disk_leaves_no_half_file),
        folder_test(a_walk_stays_inside_its_folder),
        folder_test(pending_files_stay_young),
        folder_test(checking_a_folder_creates_nothing),
    };

    if (!store_open("/", &store, &err))
        return 1;

    int failures = cmocka_run_group_tests(tests, NULL, NULL);

    store_free(store);
    return failures;
}
