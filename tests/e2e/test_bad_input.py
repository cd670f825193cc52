"""Bad input gets one clear message with the remedy, and loses nothing."""

import os
import re
import shutil
import subprocess

import pytest

from harness.environment import Unavailable, free_port
from harness.lakes import both_lakes, lakes
from harness.servers import GRANTS, PASSWORD
from harness.workload import change_every_way

both_commands = pytest.mark.parametrize("command", ["run", "validate"])


def assert_refused(pipeline, command, *patterns, status=2, **options):
    error = pipeline.launch(command, **options).wait(status, timeout=60).error
    for pattern in patterns:
        assert re.search(pattern, error), error
    return error


@both_commands
def test_wrong_password(db, pipeline, command):
    db.create("t", 1)
    pipeline.environment["CDC_PASSWORD"] = PASSWORD + "-mistyped"
    assert_refused(pipeline, command, "cdc", "(?i)denied", "password")


@both_commands
def test_unset_variable(pipeline, command):
    del pipeline.environment["CDC_PASSWORD"]
    assert_refused(pipeline, command, "CDC_PASSWORD", r"pipeline\.yaml: line 6\b")


@both_commands
@pytest.mark.parametrize("missing", ["REPLICATION SLAVE", "REPLICATION CLIENT"])
@pytest.mark.parametrize("server", ["mysql-8.4", "mariadb"], indirect=True)
def test_missing_grant(db, pipeline, command, missing):
    db.create("t", 1)
    db.server.create_user(db.name, GRANTS.replace(f", {missing}", ""))
    pipeline.configure(source={"username": db.name})
    assert_refused(pipeline, command, "GRANT", missing)
    assert not pipeline.table("t").exists()


def test_select_on_some_columns_only(db, pipeline):
    """The server then hides the other columns, and the lake must not quietly lack them."""
    db.create("t", 20)
    db.server.create_user(db.name, GRANTS.replace("SELECT, ", ""))
    db.sql("GRANT SELECT (id) ON t TO %s", db.name)
    pipeline.configure(source={"username": db.name})
    assert "GRANT SELECT" in pipeline.sync(status=2).error
    db.sql("GRANT SELECT ON t TO %s", db.name)
    pipeline.sync()
    pipeline.assert_exact("t")


def test_server_settings(own_server, make_pipeline):
    db = own_server().create_database()
    db.create("t", 20)
    pipeline = make_pipeline(db)
    pipeline.sync()
    change_every_way(db)
    for name, wrong, right in (
        ("binlog_format", "STATEMENT", "ROW"),
        ("binlog_format", "MIXED", "ROW"),
    ):
        db.sql(f"SET GLOBAL {name} = {wrong}")
        for command in ("run", "validate"):
            assert_refused(pipeline, command, name, right)
        db.sql(f"SET GLOBAL {name} = {right}")
    pipeline.sync()
    pipeline.assert_exact("t")


def test_no_binlog(own_server, make_pipeline):
    db = own_server(gtid=False, binlog=False).create_database()
    db.create("t", 1)
    assert_refused(make_pipeline(db), "run", "log.bin")


@both_commands
def test_no_matching_table(db, pipeline, command):
    db.create("orders", 1)
    pipeline.configure(source={"tables": f"{db.name}.ordres"})
    assert_refused(pipeline, command, "no table", "tables")


def test_nothing_listens(pipeline):
    port = free_port()
    pipeline.configure(source={"port": port, "connect.max-retries": 0})
    assert_refused(pipeline, "run", str(port), status=1)


@pytest.mark.parametrize(
    ("right", "slip", "patterns"),
    [
        ("hostname:", "hostnmae:", [r"pipeline\.yaml: line 3\b", "hostnmae", "hostname"]),
        ("  username:", "     username:", [r"pipeline\.yaml: line [45]\b"]),
        ("  username:", "\tusername:", [r"pipeline\.yaml: line 5\b"]),
        ('"300ms"', "soon", ["checkpoint.interval", "60s"]),
        ('"lake"', "hdfs://namenode.invalid/lake", ["hdfs"]),
        ('"${env:CDC_PASSWORD}"', f"[{PASSWORD}", [r"pipeline\.yaml: line [67]\b"]),
        (
            'password: "${env:CDC_PASSWORD}"',
            f"password:{PASSWORD}",
            [r"pipeline\.yaml: line [67]\b"],
        ),
    ],
    ids=["typo", "indent", "tab", "duration", "storage", "open bracket", "no space"],
)
def test_yaml_slip(pipeline, right, slip, patterns):
    pipeline.file.write_text(pipeline.file.read_text().replace(right, slip))
    assert_refused(pipeline, "run", *patterns)


def test_missing_file(pipeline):
    pipeline.file.unlink()
    assert_refused(pipeline, "run", r"pipeline\.yaml")


def test_a_file_saved_on_windows_means_the_same(db, pipeline):
    db.create("t", 20)
    text = pipeline.file.read_text().replace("  ", "    ").replace("\n", "  \r\n\r\n")
    pipeline.file.write_bytes(text.encode("utf-8-sig"))
    pipeline.sync()
    pipeline.assert_exact("t")


@both_lakes
@pytest.mark.parametrize("folder", ["lake", "state"])
def test_unwritable_folder(db, pipeline, folder):
    db.create("t", 20)
    pipeline.sync()
    change_every_way(db)
    # Root may write anywhere until it gives up that right.
    ordinary = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    subprocess.run(["chmod", "-R", "a-w", pipeline.folder / folder], check=True)
    try:
        error = pipeline.sync(status=1, wrapper=ordinary).error
    finally:
        subprocess.run(["chmod", "-R", "u+w", pipeline.folder / folder], check=True)
    assert str(pipeline.folder / folder) in error and "ermission" in error
    pipeline.sync()
    pipeline.assert_exact("t")


# Runs a command with a folder's contents on a disk that has 256 KiB to spare. The disk ends with
# the mount namespace, so what is left on it is copied out to FOLDER.after.
ON_SMALL_DISK = """
folder=$1; shift
cp -a "$folder" "$folder.before" &&
    mount -t tmpfs -o "size=$(($(du -sk "$folder" | cut -f1) + 256))k" small "$folder" &&
    cp -a "$folder.before/." "$folder" || exit 99
"$@"; status=$?
cp -a "$folder" "$folder.after"
exit $status
"""


@both_lakes
@pytest.mark.parametrize(
    ("name", "phase"), [("lake", "load"), ("lake", "stream"), ("state", "stream")]
)
def test_full_disk(db, pipeline, name, phase):
    namespace = ["unshare", "--map-root-user", "--mount"]
    if subprocess.run([*namespace, "true"], capture_output=True).returncode != 0:
        raise Unavailable("needs user namespaces, for a small disk")
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, v INT, noise BLOB)")
    pipeline.configure(pipeline={"memory-limit": "16MiB"}, source={"connect.max-retries": 1})
    folder = pipeline.folder / name
    folder.mkdir()
    if phase == "stream":
        pipeline.sync()
    db.fill("t", 2000, "n, n, REPEAT(RANDOM_BYTES(1000), 10)")
    wrapper = [*namespace, "sh", "-c", ON_SMALL_DISK, "sh", folder]
    error = pipeline.sync(status=1, wrapper=wrapper).error
    assert str(folder) in error and re.search("space|full", error)
    shutil.rmtree(folder)
    folder.with_suffix(".after").rename(folder)
    change_every_way(db)
    pipeline.sync()
    pipeline.assert_exact("t")


@lakes("iceberg", "iceberg jdbc", "paimon")
def test_the_password_reaches_no_file_and_no_output(db, pipeline):
    """The harness looks for it in the output of every run; here it is written in the file."""
    db.create("t", 20)
    pipeline.configure(source={"password": PASSWORD})
    pipeline.sync()
    change_every_way(db)
    pipeline.sync()
    for arguments in (["validate"], ["validate", "--json"], ["status"], ["status", "--json"]):
        pipeline.launch(*arguments).wait()
    files = [path for path in pipeline.folder.rglob("*") if path.is_file()]
    assert [path for path in files if PASSWORD.encode() in path.read_bytes()] == [pipeline.file]
