"""The Debian package on a new machine, under the real systemd and cron. Run tests/soak/machine."""

import json
import os
import random
import shlex
import time

import pytest

from guest import SOURCE_HOST, Guest
from harness.environment import wait_until
from harness.lakes import iceberg_only, lakes, paimon_only
from harness.rows import difference
from harness.servers import PASSWORD
from harness.workload import SEEDS, Bank, Writers, change_every_way

UNIT = "cdclake@shop"
METRICS = "/var/lib/prometheus/node-exporter"
HINTS = ["version-hint.text", "LATEST", "EARLIEST"]
CUTS = int(os.environ.get("CDCLAKE_CUTS", 8))


class Service:
    """The pipeline as `shop`, set up on the guest as the manual says."""

    def __init__(self, guest, pipeline):
        self.guest = guest
        self.pipeline = pipeline
        self.warehouse = pipeline.lake.warehouse
        guest.run("apt-get install -qq --no-install-recommends /srv/cdclake.deb")
        guest.run(f"install -d -o cdclake {shlex.quote(str(self.warehouse))}")
        guest.run(shlex.join(["chmod", "a+x", *map(str, self.warehouse.parents)]))
        self.set_password(PASSWORD)
        self.configure(
            source={"hostname": SOURCE_HOST, "port": None},
            sink={"catalog.properties.warehouse": str(self.warehouse)},
            pipeline={"state-dir": None},
        )

    def set_password(self, password):
        self.guest.write("/etc/cdclake/shop.env", f"CDC_PASSWORD={password}\n", mode=0o600)
        self.guest.run("chown cdclake /etc/cdclake/shop.env")

    def configure(self, **sections):
        self.pipeline.configure(**sections)
        self.guest.write("/etc/cdclake/shop.yaml", self.pipeline.file.read_text())

    def show(self, name, unit=UNIT):
        return self.guest.run(f"systemctl show --value --property {name} {unit}")

    def log(self):
        return self.guest.run("journalctl --boot --output cat")

    def wait_for_log(self, text, count=1):
        lines = f"journalctl --boot --unit {UNIT} --output cat | grep -cF {shlex.quote(text)}"
        self.guest.wait_for(f"test $({lines}) -ge {count}")

    def command(self, words):
        script = f"set -a; . /etc/cdclake/shop.env; {words} /etc/cdclake/shop.yaml"
        return f"runuser -u cdclake -- sh -c {shlex.quote(script)}"

    def differs(self, table):
        return difference(self.pipeline.table(table).rows(), self.pipeline.source(table))

    def assert_exact(self, *tables):
        """Stops the engine, once it has caught up."""

        def has_caught_up():
            self.guest.run(f"systemctl freeze {UNIT}")
            self.guest.copy_out(self.warehouse)
            self.guest.run(f"systemctl thaw {UNIT}")
            return not any(map(self.differs, tables))

        wait_until(has_caught_up, "the engine to catch up", timeout=180, interval=2)
        self.guest.run(self.command("cdclake verify"))
        self.guest.run(f"systemctl stop {UNIT}")
        assert self.show("Result") == "success"
        self.guest.copy_out(self.warehouse)
        self.pipeline.assert_exact(*tables)


def hints_in(warehouse):
    return [path for path in warehouse.rglob("*") if path.name in HINTS]


@pytest.fixture
def server(own_server):
    return own_server()


@pytest.fixture
def guest(tmp_path, server, cleanup):
    made = Guest(tmp_path, server.port)
    cleanup.callback(made.cut_power)
    made.boot()
    return made


@pytest.fixture
def service(guest, pipeline):
    made = Service(guest, pipeline)
    yield made
    log = made.log()
    print(log[-6000:])
    assert PASSWORD not in log


@iceberg_only
def test_the_unit_starts_reloads_restarts_and_waits_for_its_source(db, guest, service):
    db.create("t", rows=1000)
    db.create("later", rows=5)
    service.configure(source={"tables.exclude": f"{db.name}.later"})
    service.set_password("wrong")
    guest.run(f"systemctl enable --now {UNIT}")
    guest.wait_for(f"systemctl is-failed {UNIT}")
    assert (service.show("ExecMainStatus"), service.show("NRestarts")) == ("2", "0")

    service.set_password(PASSWORD)
    guest.run(f"systemctl start {UNIT}")
    service.wait_for_log(f"{db.name}.t: loaded")
    first = service.show("MainPID")
    service.configure(source={"tables.exclude": None})
    guest.run(f"systemctl reload {UNIT}")
    service.wait_for_log(f"{db.name}.later: loaded")
    assert service.show("MainPID") == first

    guest.run(f"systemctl kill --signal KILL {UNIT}")
    change_every_way(db)
    service.wait_for_log("streaming from", count=3)
    assert service.show("NRestarts") == "1"

    # As when both machines come back after an outage, and the source is the slower.
    guest.run("sync")
    guest.cut_power()
    db.sql("DELETE FROM t WHERE id > 500")
    db.server.stop()
    guest.boot()
    service.wait_for_log(SOURCE_HOST)
    db.server.start()
    db.connection.connect()
    service.wait_for_log("streaming from")
    service.assert_exact("t", "later")


@paimon_only
def test_the_crontab_syncs_and_the_timer_checks(db, guest, service):
    db.create("t", rows=1000)
    guest.run(r"sed 's|^\*/15|*|' /usr/share/doc/cdclake/service/cdclake.cron >/etc/cron.d/cdclake")
    guest.wait_for(service.command("cdclake verify"))
    guest.run("rm /etc/cron.d/cdclake")

    change_every_way(db)
    guest.run(f"install -d -o cdclake {METRICS}")
    guest.run(f"systemctl enable --now {UNIT} cdclake-check@shop.timer")
    guest.wait_for(f"grep '^cdclake_state.* 0$' {METRICS}/cdclake-shop.prom")
    assert guest.run(f"stat --format %A {METRICS}/cdclake-shop.prom").endswith("r--")
    service.assert_exact("t")

    guest.run("apt-get purge -qq cdclake")
    guest.copy_out(service.warehouse)
    service.pipeline.assert_exact("t")


@lakes("iceberg", "iceberg jdbc", "paimon dynamic")
def test_power_cuts_leave_whole_commits(db, guest, service, pipeline):
    chance = random.Random(SEEDS[0])
    bank = Bank(db, accounts=2000)
    table = pipeline.table("accounts")
    pipeline.hasten_upkeep()
    service.configure()
    guest.run("sync")
    seen = set()

    with Writers(db, bank.step, pause=0.05):
        for _ in range(CUTS):
            guest.run(f"systemctl start {UNIT}")
            service.wait_for_log("streaming from")
            time.sleep(chance.uniform(3, 8))
            assert service.show("NRestarts") == "0"
            guest.cut_power()
            guest.boot()
            guest.copy_out(service.warehouse)
            assert all(hint.read_bytes().isdigit() for hint in hints_in(service.warehouse))
            newest = table.snapshots()[-1]
            assert newest.id not in seen, "it committed nothing"
            seen.add(newest.id)
            bank.assert_balanced_at(table, newest)
    guest.run(f"systemctl start {UNIT}")
    service.assert_exact("accounts")
    [status] = json.loads(guest.run(service.command("cdclake status --json")))["tables"]
    assert status["reloads"] == 0
