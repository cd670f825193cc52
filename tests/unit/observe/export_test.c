/* The states in which a table is not handed to Flink. Some last too briefly to be caught live. */
#include "engine/plan/plan.h"
#include "observe/export/model.h"
#include "support/test.h"

static void assert_refused(struct progress progress, const char *reason)
{
    struct planned_table table = {.database = "db", .name = "t", .label = "db.t"};
    struct handover job = {0};
    struct error err;

    table.progress = progress;
    assert_ok(export_add_table(&job, &(struct plan){0}, &table, NULL, &err));
    assert_int_equal(job.table_count, 0);
    assert_int_equal(job.obstacles.texts.count, 1);
    assert_string_equal(job.obstacles.subjects[0].items[0], "db.t");
    assert_contains(job.obstacles.texts.items[0], reason);
    assert_contains(job.obstacles.texts.items[0], "cdclake run --until-caught-up");
    remarks_free(&job.obstacles);
}

static void rows_that_are_ahead_of_their_position_are_refused(void **state)
{
    (void)state;
    assert_refused((struct progress){.ahead.place = {.server = "one", .file = "binlog.000002"}},
                   "no exact position");
}

static void so_are_repairs_that_are_still_due(void **state)
{
    (void)state;
    assert_refused((struct progress){.owes_search = true}, "no exact position");
    assert_refused((struct progress){.reload_reason = "its binlog is gone; wait"},
                   "must be reloaded, since its binlog is gone; let");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_that_are_ahead_of_their_position_are_refused),
        cmocka_unit_test(so_are_repairs_that_are_still_due),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
