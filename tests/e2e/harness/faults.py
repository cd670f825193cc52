"""An engine that is made to suffer. The faults reach only its process and its pipeline's folder."""

import contextlib
import ctypes
import mmap
import shutil
import time

from .checks import Checker
from .environment import program
from .rows import difference

DAMAGE_REMEDY = "run `cdclake resync` on the table"
RECOVERED = "commits reach the lake again"
STREAMING = "streaming from"
HARMS = ["flipped", "truncated", "missing"]
STATE_TARGETS = ["state.db", "requests.db", "."]
PATIENCE = 180


class _Board(ctypes.Structure):
    """As in fault_shim.c."""

    _fields_ = [
        (name, ctypes.c_int64)
        for name in (
            "is_disk_full",
            "syncs_until_failure",
            "clock_offset_seconds",
            "refused_writes",
            "failed_syncs",
            "shifted_readings",
        )
    ]


def harm(path, how, chance):
    size = path.stat().st_size
    if how == "missing":
        path.unlink()
        return
    with path.open("r+b") as file:
        if how == "truncated":
            file.truncate(chance.randrange(size))
            return
        # Scattered, since much of a database's file is unused.
        for offset in chance.sample(range(size), max(size // 300, 1)):
            file.seek(offset)
            byte = file.read(1)[0]
            file.seek(offset)
            file.write(bytes([byte ^ 1 << chance.randrange(8)]))


class Patient:
    """The table `pulse` must keep changing while a fault is made. Each fault returns once the
    engine has got over it by itself, with the proof that it took effect."""

    def __init__(self, pipeline, pulse):
        self.pipeline = pipeline
        self.engine = None
        # By table folder: until this version expires, older ones may name a damaged file.
        self._unnoticed_damage = {}
        self._pulse = pipeline.table(pulse)
        self._checker = Checker(pipeline.folder, pipeline.file)
        switches = pipeline.folder / "faults"
        switches.write_bytes(bytes(ctypes.sizeof(_Board)))
        with switches.open("r+b") as file:
            self.board = _Board.from_buffer(mmap.mmap(file.fileno(), 0))
        self.wrapper = [
            "env",
            f"LD_PRELOAD={program('tests/libfault_shim.so')}",
            f"CDCLAKE_FAULTS={switches}",
            "ASAN_OPTIONS=verify_asan_link_order=0",
        ]

    def launch(self):
        self.engine = self.pipeline.launch("run", wrapper=self.wrapper)
        return self.engine

    def wait_until(self, condition, what, interval=0.1):
        return self.engine.wait_until(condition, what, PATIENCE, interval)

    @contextlib.contextmanager
    def expecting(self, text):
        """After the block, waits for one more such line in the log."""
        before = self.engine.log.count(text)
        yield
        self.wait_until(lambda: self.engine.log.count(text) > before, repr(text))

    def await_commit(self):
        """One that began after this call."""
        for _ in range(2):
            before = self._pulse.newest_version_file()
            self.wait_until(lambda old=before: self._pulse.newest_version_file() != old, "a commit")

    def await_health(self, state):
        self.wait_until(lambda: self._checker.state("engine-down") == state, state, interval=0.3)

    def fill_disk(self, seconds=0):
        before = self.board.refused_writes
        with self.expecting("starting again from the lake"):
            self.board.is_disk_full = True
        self.await_health("CRITICAL")
        time.sleep(seconds)
        with self.expecting(RECOVERED):
            self.board.is_disk_full = False
        self.await_health("OK")
        return self.board.refused_writes > before

    def fail_sync(self, number):
        """The sync of this number, counted from now."""
        before = self.board.failed_syncs
        self.board.syncs_until_failure = number
        self.wait_until(lambda: self.board.failed_syncs > before, "a sync")
        self.await_commit()
        return True

    def jump_clock(self, seconds):
        """There and back again."""
        before = self.board.shifted_readings
        for offset in (seconds, 0):
            self.board.clock_offset_seconds = offset
            self.await_commit()
        return self.board.shifted_readings > before

    def harm_state(self, target, how, chance):
        """Afterwards the tools must see the engine, and the engine must hear them."""
        path = self.pipeline.state_folder / target
        before = path.stat().st_ino
        # While this is open, no new file can get the same number.
        with contextlib.ExitStack() as stack:
            if path.is_dir():
                with self.expecting("state database was damaged or removed"):
                    shutil.rmtree(path, ignore_errors=True)
                was_renewed = True
            else:
                stack.enter_context(path.open("rb"))
                harm(path, how, chance)
                self._await_tools()
                was_renewed = path.stat().st_ino != before
        self._await_tools()
        return was_renewed

    def _await_tools(self):
        self.wait_until(lambda: self.pipeline.launch("limit", last=["0"]).end() == 0, "an answer")
        self.await_health("OK")

    def harm_lake(self, name, kind, how, chance):
        """Harms a live file of a quiet table with the columns (id, v), changes all its rows, and
        has every file read. Returns whether that met the damage; if so, a resync has mended it."""
        pipeline, table = self.pipeline, self.pipeline.table(name)
        with self.engine.frozen():
            harm(chance.choice(table.live_files(kind)), how, chance)
        with pipeline.database.session() as session:
            session.sql(f"UPDATE {name} SET v = v + 1 WHERE id % 2 = 0")
        self.await_commit()
        compaction = pipeline.launch("compact", "--full", tables=[name])
        is_met = compaction.end() != 0 or DAMAGE_REMEDY in self.engine.log
        if is_met:
            said = compaction.output + compaction.log + self.engine.log
            assert DAMAGE_REMEDY in said, f"the damage has no name:\n{said[-3000:]}"
            self.await_commit()
            pipeline.launch("resync", tables=[name]).wait(timeout=PATIENCE)
        else:
            self._unnoticed_damage[table.folder] = table.newest_version_file()
        self.await_exact(name)
        return is_met

    def _has_sound_history(self, table):
        version = self._unnoticed_damage.get(table.folder)
        return not (version and version.exists())

    def await_exact(self, name, expected=None, table=None):
        """As Pipeline.await_exact, but upkeep may remove files from under the readers."""
        table = table or self.pipeline.table(name)
        expected = expected or self.pipeline.source(name)
        seen = {"fault": "does not exist"}

        def is_exact():
            version = table.newest_version_file()
            if version is None or seen.get("version") == version:
                return False
            seen["version"] = version
            try:
                seen["fault"] = difference(table.rows(), expected)
                if not seen["fault"]:
                    table.assert_holds(expected, replays=self._has_sound_history(table))
            except (AssertionError, OSError) as failure:
                seen.update(fault=failure, version=None)
            return not seen["fault"]

        try:
            self.wait_until(is_exact, f"{name} to be exact", interval=0.5)
        except AssertionError as failure:
            raise AssertionError(f"{failure}\n{name}: {seen['fault']}") from None
