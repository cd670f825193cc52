"""Hands a pipeline's tables to a real Flink job, by way of `cdclake export-flink`."""

import contextlib
import itertools

from .rows import difference


def export(pipeline, form="sql", status=0):
    return pipeline.launch("export-flink", "--format", form).wait(status)


@contextlib.contextmanager
def running(flink, script):
    with flink.submit(script) as job:
        yield job.await_running()


def await_rows(job, pipeline, rows_by_name):
    """Until Flink has committed these rows to the lake tables of these names."""
    pipeline.lake.has_equality_deletes = True
    expected = [(pipeline.table(name), rows) for name, rows in rows_by_name.items()]
    faults, tries = [], itertools.count()

    def has_caught_up():
        job.checkpoint()
        faults[:] = filter(None, (difference(table.rows(), rows) for table, rows in expected))
        assert not faults or next(tries) < 30, "Flink's rows stay different"
        return not faults

    try:
        job.wait_until(has_caught_up, "Flink to catch up")
    except AssertionError as failure:
        raise AssertionError("\n".join([str(failure), *faults])) from None
    for table, rows in expected:
        table.assert_holds(rows)
