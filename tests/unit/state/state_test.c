#include <stdio.h>

#include "base/alloc.h"
#include "state/state.h"
#include "support/test.h"

static void one_engine_holds_the_folder_and_others_read_it(void **folder)
{
    struct state *state = NULL, *second = NULL;
    struct state_snapshot saved = {.saved_at_ms = 12, .lag_ms = 34};
    struct state_snapshot seen;
    struct error err;

    assert_ok(state_open(*folder, &state, &err));
    assert_fails(state_open(*folder, &second, &err), "already running");
    state_snapshot_add(&saved, "d'b", "t\"", "old");
    state_snapshot_add(&saved, "d'b", "t\"", "new");
    assert_ok(state_save(state, &saved, &err));
    state_read(*folder, &seen);
    assert_true(seen.running);
    assert_int_equal(seen.lag_ms, 34);
    assert_int_equal(seen.tables.count, 1);
    assert_string_equal(seen.databases.items[0], "d'b");
    assert_string_equal(seen.progress.items[0], "new");
    state_snapshot_free(&seen);

    state_free(state);
    state_read(*folder, &seen);
    assert_false(seen.running);
    state_snapshot_free(&seen);
    state_snapshot_free(&saved);
}

static void a_damaged_database_is_replaced(void **folder)
{
    char *path = xasprintf("%s/state.db", (char *)*folder);
    FILE *file = fopen(path, "w");
    struct state *state = NULL;
    struct state_snapshot seen;
    struct error err;

    assert_non_null(file);
    fprintf(file, "%5000s", "no database");
    fclose(file);
    state_read(*folder, &seen);
    assert_int_equal(seen.tables.count, 0);
    assert_ok(state_open(*folder, &state, &err));
    assert_ok(state_save(state, &seen, &err));
    state_free(state);
    free(path);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_engine_holds_the_folder_and_others_read_it),
        cmocka_unit_test(a_damaged_database_is_replaced),
    };

    return cmocka_run_group_tests(tests, test_folder_setup, test_folder_teardown);
}
