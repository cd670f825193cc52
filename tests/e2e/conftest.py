"""Fixtures for the end-to-end tests. Each pytest worker has its own servers and readers."""

import contextlib
import itertools
import os

import pytest

from harness.environment import Unavailable
from harness.flink import FlinkCluster
from harness.minio import Minio
from harness.pipeline import Pipeline
from harness.proxy import Proxy
from harness.references import References
from harness.servers import DEFAULT_FLAVOUR, Servers, parse_kind


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="also run the slow tests")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--all"):
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("slow")])
        items[:] = [item for item in items if not item.get_closest_marker("slow")]
    # The first worker is dealt the head of the list, and others steal from its tail. So one worker
    # runs these, and only one cluster starts.
    items.sort(key=lambda item: "flink" not in item.fixturenames)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """What this machine lacks skips a test by name, but in CI nothing may be skipped."""
    report = yield
    if call.excinfo and call.excinfo.errisinstance(Unavailable):
        report.outcome = "skipped"
        report.longrepr = (str(item.path), 0, str(call.excinfo.value))
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome = "failed"
        report.longrepr = f"skipped in CI: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def servers():
    with Servers() as pool:
        yield pool


@pytest.fixture(scope="session")
def references():
    with References() as programs:
        yield programs


@pytest.fixture(scope="session")
def minio():
    with Minio() as started:
        yield started


@pytest.fixture(scope="session")
def flink():
    with FlinkCluster() as cluster:
        yield cluster


@pytest.fixture(params=["iceberg", pytest.param("paimon", marks=pytest.mark.slow)])
def lake_kind(request):
    """The lakes for a test that does not choose its own with harness.lakes."""
    return request.param


@pytest.fixture
def cleanup(tmp_path):
    """Unwinds at the end of the test, while its folder still exists."""
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture
def server(request, servers):
    """A shared server. An indirect parameter picks another: "mariadb", "mysql-8.0 no-gtid"."""
    return servers.shared(*parse_kind(getattr(request, "param", DEFAULT_FLAVOUR)))


@pytest.fixture
def own_server(servers, cleanup):
    """Starts a server that the test may disturb; takes the arguments of Servers.start."""

    def start(*arguments, **options):
        started = servers.start(*arguments, **options)
        cleanup.callback(started.destroy)
        return started

    return start


@pytest.fixture
def db(server, cleanup):
    database = server.create_database()
    cleanup.callback(database.drop)
    return database


@pytest.fixture
def make_pipeline(tmp_path, references, lake_kind, cleanup):
    """Takes a database and the further arguments of Pipeline. A failed test shows the logs."""
    numbers = itertools.count(1)

    def finish(made):
        made.close()
        for process in made.processes[-4:]:
            print(process.log[-3000:])

    def make(database, **options):
        folder = tmp_path / f"pipeline{next(numbers)}"
        made = Pipeline(folder, database, references, lake_kind, **options)
        cleanup.callback(finish, made)
        return made

    return make


@pytest.fixture
def pipeline(db, make_pipeline):
    return make_pipeline(db)


@pytest.fixture
def make_proxy(cleanup):
    return lambda target: cleanup.enter_context(Proxy(target.port))
