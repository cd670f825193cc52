"""Times cdclake-top at 200x60 on a pipeline of many tables: its first frame, its keys, its CPU at
rest, and how much it slows the engine."""

import argparse
import contextlib
import fcntl
import os
import pty
import select
import signal
import struct
import tempfile
import termios
import threading
import time
from pathlib import Path
from statistics import median

from harness.environment import program, spawn
from harness.pipeline import Pipeline
from harness.servers import Servers
from measure import BenchError, measure, progress, run_main

STARTS = 5
QUIET_SECONDS = 0.01
# Every screen, moves, sorts, an opened row, and a filter. All but g change what is shown.
KEYS = "2gjGs3gjs4gjs56gjs71gjjsss\r\x7f/t00\x15\r"
PROBE_EVERY_SECONDS = 300


class Dashboard:
    """On a pseudo-terminal, where each byte's time of arrival can be told."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._screen, device = pty.openpty()
        fcntl.ioctl(device, termios.TIOCSWINSZ, struct.pack("HHHH", 60, 200, 0, 0))
        terminal = {"TERM": "xterm-256color", "LC_ALL": "C.UTF-8"}
        self._written = b""
        self._started = time.perf_counter()
        self.process = spawn(
            [program("cdclake-top", "release"), pipeline.file],
            env=os.environ | pipeline.environment | terminal,
            **dict.fromkeys(("stdin", "stdout", "stderr"), device),
        )
        os.close(device)

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        os.close(self._screen)

    def seconds_until(self, text: str) -> float:
        """From its start."""
        while text.encode() not in self._written:
            if time.perf_counter() > self._started + 120:
                raise BenchError(f"the dashboard never showed {text!r}")
            self._read(1)
        return time.perf_counter() - self._started

    def press(self, key: str) -> float:
        """Gives the seconds until the last byte of its answer."""
        answered = pressed = time.perf_counter()
        os.write(self._screen, key.encode())
        while self._read(QUIET_SECONDS if answered > pressed or key == "g" else 5):
            answered = time.perf_counter()
        self.rest(0.05)
        return answered - pressed

    def rest(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            self._read(left)

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rsplit(")", 1)[1].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    @contextlib.contextmanager
    def watched(self):
        """Takes its output meanwhile, as a terminal would."""
        is_over = threading.Event()

        def watch() -> None:
            while not is_over.is_set():
                self._read(0.2)

        watcher = threading.Thread(target=watch)
        watcher.start()
        try:
            yield
        finally:
            is_over.set()
            watcher.join()

    def _read(self, timeout: float) -> bool:
        if not select.select([self._screen], [], [], timeout)[0]:
            return False
        self._written += os.read(self._screen, 1 << 16)
        return True


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("tests/bench/top", description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("--tables", type=int, default=1000, help="(1000)")
    add("--lake", choices=["iceberg", "paimon"], default="iceberg", help="(iceberg)")
    add("--rest", type=int, default=30, metavar="SECONDS", help="over which CPU is counted (30)")
    add("--changes", type=int, default=300_000, help="that the engine catches up on (300000)")
    add("--rounds", type=int, default=4, help="of catching up, with it and without (4)")
    arguments = parser.parse_args()
    if min(arguments.tables, arguments.rest, arguments.changes, arguments.rounds) < 1:
        parser.error("every number must be at least 1")
    if arguments.tables < 3:
        parser.error("--tables must be at least 3")
    return arguments


def milliseconds(samples: list[float]) -> str:
    return f"{median(samples) * 1000:.0f} ms (at most {max(samples) * 1000:.0f})"


def time_starts(pipeline: Pipeline) -> dict[str, str]:
    marks = {"First frame": "quit", "First frame with tables": "t0000", "With the lake": "FILES"}
    times = {name: [] for name in marks}
    for _ in range(STARTS):
        with contextlib.closing(Dashboard(pipeline)) as dashboard:
            for name, text in marks.items():
                times[name].append(dashboard.seconds_until(text))
    return {name: milliseconds(samples) for name, samples in times.items()}


def time_use(dashboard: Dashboard, rest: int) -> dict[str, str]:
    dashboard.seconds_until("quit")
    dashboard.press("2")
    dashboard.seconds_until("Density")
    dashboard.press("1")
    starting = dashboard.cpu_seconds()
    dashboard.rest(rest)
    resting = (dashboard.cpu_seconds() - starting) / rest
    timed = [(key, dashboard.press(key)) for key in KEYS * 3]
    answers = [seconds for key, seconds in timed if key != "g"]
    return {
        f"A key, of {len(answers)}": milliseconds(answers),
        "CPU at rest": f"{resting:.2%} of a core",
        "Probing the keys, every 5 minutes": f"at most {starting / PROBE_EVERY_SECONDS:.2%} more",
    }


def time_engine(pipeline: Pipeline, dashboard: Dashboard, rounds: int) -> dict[str, str]:
    """Without it, the dashboard is stopped rather than closed, so that it is at rest when back."""
    command = [program(build="release"), "run", "--until-caught-up", pipeline.file]
    runs = {signal.SIGSTOP: [], signal.SIGCONT: []}
    os.environ |= pipeline.environment
    with dashboard.watched():
        for number in range(rounds):
            for state in sorted(runs, reverse=number % 2 == 1):
                dashboard.process.send_signal(state)
                pipeline.database.sql("UPDATE busy SET v = v + 1")
                runs[state].append(measure(command, pipeline.folder / "catch-up.log").seconds)
    return {
        f"Catch-up, {name}": f"{median(times):.2f} s ({min(times):.2f} to {max(times):.2f})"
        for name, times in zip(("alone", "watched"), runs.values(), strict=True)
    }


def main() -> None:
    arguments = parse_arguments()
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="cdclake-top-")))
        database = stack.enter_context(Servers()).start("mysql-8.4").create_database()
        progress(f"making {arguments.tables} tables")
        for number in range(arguments.tables):
            database.create(f"t{number:04}", rows=10)
        database.create("busy", rows=arguments.changes)
        settings = {"checkpoint.interval": "60s"}
        pipeline = Pipeline(folder, database, None, arguments.lake, "release", pipeline=settings)
        stack.callback(pipeline.close)
        pipeline.sync(timeout=600)
        engine = pipeline.start()
        progress("timing the dashboard")
        figures = time_starts(pipeline)
        dashboard = stack.enter_context(contextlib.closing(Dashboard(pipeline)))
        figures |= time_use(dashboard, arguments.rest)
        engine.stop()
        progress("timing the engine")
        figures |= time_engine(pipeline, dashboard, arguments.rounds)
    print(f"| cdclake-top, {arguments.tables:,} {arguments.lake} tables | Median |\n|---|--:|")
    for name, figure in figures.items():
        print(f"| {name} | {figure} |")


if __name__ == "__main__":
    run_main("top", main)
