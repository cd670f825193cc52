/* Runs upkeep tasks as the engine does, but one at a time. */
#include "support/sink_fixture.h"

#define MAX_TASKS 1000

struct task *fixture_plan(const struct fixture *fixture, struct upkeep_request request)
{
    struct task *task;
    struct error err;

    assert_ok(sink_plan_task(fixture->sink, &request, &task, &err));
    return task;
}

bool fixture_run(struct task *task, struct error *err)
{
    struct task_control control = {0};

    if (!task_run(task, &control, err))
        return false;
    if (task_summary(task).kind == TASK_COMPACT)
        assert_int_equal(atomic_load(&control.bytes_done), task_summary(task).input_bytes);
    return true;
}

struct upkeep_cost fixture_keep_up(const struct fixture *fixture, struct upkeep_request request)
{
    struct upkeep_cost cost = {0};
    struct error err;
    size_t tasks = 0;

    for (struct task *task; (task = fixture_plan(fixture, request)); task_free(task)) {
        assert_true(++tasks < MAX_TASKS);
        assert_ok(fixture_run(task, &err));
        assert_ok(task_commit(task, &err));
        if (task_summary(task).kind == TASK_COMPACT) {
            cost.compactions++;
            cost.bytes += task_summary(task).input_bytes;
        }
    }
    return cost;
}
