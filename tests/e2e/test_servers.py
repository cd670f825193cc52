"""Every server version, through both client libraries."""

import subprocess

import pytest

from harness.environment import program
from harness.servers import FLAVOURS
from harness.workload import Bank, Writers, change_every_way

KINDS = [*FLAVOURS, "mysql-5.7 no-gtid", "mysql-8.4 no-gtid"]


@pytest.mark.parametrize("build", ["default", "oracle"])
@pytest.mark.parametrize("server", KINDS, indirect=True)
def test_load_stream_and_resume(db, make_pipeline, build):
    bank = Bank(db, accounts=1000)
    db.sql(
        "CREATE TABLE t (id INT PRIMARY KEY, v INT, name VARCHAR(20) DEFAULT 'naïve 仓库',"
        " price DECIMAL(12,2) DEFAULT -1.5, weight FLOAT DEFAULT 8.765432,"
        " size ENUM('s', 'm') DEFAULT 'm', seen DATETIME(3) DEFAULT '1969-12-31 23:59:59.5')"
    )
    db.sql("INSERT INTO t (id) VALUES " + ", ".join(f"({n})" for n in range(1, 11)))
    pipeline = make_pipeline(db, build=build, source={"scan.incremental.snapshot.chunk.size": 100})
    with Writers(db, bank.step):
        engine = pipeline.start(loaded=["accounts", "t"])
        change_every_way(db)
        db.sql("FLUSH BINARY LOGS")
        pipeline.await_exact(engine, "t")
        engine.stop()
    db.sql("UPDATE t SET name = CONCAT(name, id)")
    assert "loaded" not in pipeline.sync().log
    pipeline.assert_exact("accounts", "t")
    bank.assert_balanced(pipeline.table("accounts"))


def test_the_second_build_links_oracles_library():
    libraries = subprocess.check_output(["ldd", program(build="oracle")], text=True)
    assert "libmysqlclient" in libraries and "libmariadb" not in libraries


@pytest.mark.parametrize(
    "option", ["--binlog-checksum=NONE", "--binlog-row-metadata=FULL", "--sql-mode=ANSI"]
)
def test_other_server_settings(own_server, make_pipeline, option):
    db = own_server(options=[option]).create_database()
    db.create("t", 20)
    pipeline = make_pipeline(db)
    pipeline.sync()
    change_every_way(db)
    pipeline.sync()
    pipeline.assert_exact("t")
