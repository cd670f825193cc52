"""How cdclake-check is called, and the forms in which it reports."""

import http.server
import json
import re
import threading

import pytest

from harness.certificates import make_server_context
from harness.checks import Checker
from harness.environment import LOOPBACK, free_port
from harness.http_proxy import Mock, Reply
from harness.lakes import iceberg_only

pytestmark = iceberg_only

ODD_NAME = 'a|b"c\\d<e>\x1b'
FIRE = ["--warning", "small-files=0"]
PERFORMANCE = re.compile(r"[a-z-]+=(U|\d+(\.\d+)?(s|B)?)(;(\d+(\.\d+)?:?)?){2};0")
SAMPLE = re.compile(r'(cdclake_\w+\{(?:\w+="(?:[^"\\\n]|\\["\\n])*",?)+\}) (\+Inf|[\d.e+-]+)')


@pytest.fixture
def check(db, pipeline, tmp_path):
    db.create(ODD_NAME, rows=3)
    pipeline.sync()
    db.fill(ODD_NAME, 1, first=10)
    pipeline.sync()
    return Checker(tmp_path, pipeline.file, "--skip", "binlog-retention")


class Hook(http.server.HTTPServer):
    def __init__(self):
        super().__init__((LOOPBACK, 0), _Receiver)
        self.url = f"http://{LOOPBACK}:{self.server_port}/secret-token"
        self.status = 200
        self.posts = []


class _Receiver(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        assert self.headers["Content-Type"] == "application/json"
        self.server.posts.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(self.server.status)
        self.end_headers()
        self.wfile.write(b"noted")

    def log_message(self, *_):
        pass


@pytest.fixture
def hook(cleanup):
    mock = cleanup.enter_context(Hook())
    threading.Thread(target=mock.serve_forever, args=(0.01,), daemon=True).start()
    cleanup.callback(mock.shutdown)
    return mock


def samples(text):
    found = [SAMPLE.fullmatch(line) for line in text.splitlines() if not line.startswith("# ")]
    assert all(found), text
    assert len({sample[1] for sample in found}) == len(found)
    return {sample[1]: float(sample[2]) for sample in found}


def test_each_form_of_report(db, check, tmp_path):
    summary, performance = check.output().rstrip("\n").split(" | ")
    assert re.fullmatch(r"CDCLAKE OK - \d+ checks passed on 1 table.*", summary)
    assert all(map(PERFORMANCE.fullmatch, performance.split(" "))), performance
    assert "small-files=2;50;1000;0" in performance.split(" ")
    assert check.output("--quiet") == ""

    text = check.output("--quiet", *FIRE, state="WARNING")
    assert text.startswith(f"CDCLAKE WARNING - small-files: {db.name}.a")
    assert text.count("|") == 1 and "\x1b" not in text and "\n  fix: cdclake compact " in text
    check.output("-c", "small-files=0", "--skip", "small-files")
    assert check.report(*FIRE)["findings"][0]["table"] == f"{db.name}.{ODD_NAME}"

    target = tmp_path / "textfiles/cdclake.prom"
    assert check.output("--quiet", "--prometheus", "--output", target) == ""
    assert samples(target.read_text())['cdclake_state{pipeline="test"}'] == 0
    assert list(target.parent.iterdir()) == [target]
    found = samples(check.output("--prometheus", *FIRE, state="WARNING"))
    assert found['cdclake_check_state{pipeline="test",check="small-files"}'] == 1
    assert found['cdclake_check_value{pipeline="test",check="small-files"}'] == 2
    label = f'{db.name}.a|b\\"c\\\\d<e>\\\\x1b'
    assert found[f'cdclake_table_data_files{{pipeline="test",table="{label}"}}'] == 2
    assert "regular file" in check.output("--output", tmp_path, state="UNKNOWN")


def test_the_webhook_hears_of_each_change_once(db, pipeline, check, hook):
    check.environment["HOOK"] = hook.url
    arguments = ["--only", "small-files", "-w", "small-files=2", "--webhook", "${env:HOOK}"]
    check.output(*arguments)
    assert hook.posts == []

    db.fill(ODD_NAME, 1, first=20)
    pipeline.sync()
    hook.status = 503
    text = check.output(*arguments, state="WARNING")
    assert "HTTP 503" in text and "secret-token" not in text and "noted" not in text
    hook.status = 200
    for _ in range(2):
        check.output(*arguments, state="WARNING")
    pipeline.compact("--full")
    for _ in range(2):
        check.output(*arguments)
    pipeline.file.unlink()
    check.output(*arguments, state="UNKNOWN")
    assert [(post["previous_state"], post["state"]) for post in hook.posts] == [
        ("OK", "WARNING"),
        ("OK", "WARNING"),
        ("WARNING", "OK"),
        ("OK", "UNKNOWN"),
    ]
    assert hook.posts[1]["findings"][0]["id"] == "small-files"
    assert "d&lt;e&gt;" in hook.posts[1]["text"]


def test_a_private_authority_is_named_in_ssl_cert_file(check, tmp_path):
    with Mock(lambda _: Reply(200), make_server_context(tmp_path)) as hook:
        check.environment |= {"AWS_CA_BUNDLE": "", "SSL_CERT_FILE": ""}
        assert "not trusted" in check.output(*FIRE, "--webhook", hook.endpoint, state="WARNING")
        assert not hook.requests
        check.environment["SSL_CERT_FILE"] = str(tmp_path / "ca.pem")
        check.output(*FIRE, "--webhook", hook.endpoint, state="WARNING")
        assert len(hook.requests) == 1


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--only", "lagg"], "try lag"),
        (["--only", "lag"], "needs a pipeline"),
        (["--only", "stall", "--skip", "stall"], "no check is left"),
        (["-w", "5"], "CHECK=VALUE"),
        (["-w", "lag=soon"], "a duration"),
        (["-w", "lag="], "a duration"),
        (["-c", "small-files=-1"], "a number"),
        (["-c", "engine-down=1"], "no thresholds"),
        (["--timeout", "0"], "--timeout"),
        (["--webhook", "file:///secret-token"], "https://"),
        (["--frobnicate"], "unknown option"),
        (["--no-defaults", "-h", LOOPBACK, "-P", "closed", "-u", "cdc"], "cannot connect"),
        (["--webhook", f"http://{LOOPBACK}:closed/secret-token"], "cannot post"),
    ],
)
def test_what_cannot_be_checked_is_unknown(tmp_path, lake_kind, arguments, complaint):
    arguments = [word.replace("closed", str(free_port())) for word in arguments]
    text = Checker(tmp_path, "--warehouse", tmp_path).output(*arguments, state="UNKNOWN")
    assert text.startswith("CDCLAKE UNKNOWN - ") and complaint in text
    assert "secret-token" not in text


def test_the_list_shows_the_thresholds_in_force(tmp_path, lake_kind):
    text = Checker(tmp_path).output("--list", "-w", "lag=90, binlog-loss=2d:", "-c", "lag=off")
    assert re.search(r"^lag +> 1m30s +- ", text, re.M)
    assert re.search(r"^binlog-loss +< 2d", text, re.M)
