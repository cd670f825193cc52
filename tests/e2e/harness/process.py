"""One run of a cdclake program. A crash, a sanitizer report or a printed password fails it."""

import contextlib
import os
import re
import signal
import subprocess
from pathlib import Path

from .environment import spawn, wait_until
from .servers import PASSWORD

_SANITIZER_REPORT = re.compile(r"[A-Za-z]Sanitizer|: runtime error: ")


class Process:
    """Its output goes to the files `logs`.out and `logs`.err."""

    def __init__(self, command, logs, environment=None, **options):
        self._stdout = Path(f"{logs}.out")
        self._stderr = Path(f"{logs}.err")
        environment = os.environ | {"UBSAN_OPTIONS": "print_stacktrace=1"} | (environment or {})
        with self._stdout.open("w") as stdout, self._stderr.open("w") as stderr:
            streams = {"stdout": stdout, "stderr": stderr}
            self._child = spawn(command, env=environment, **streams | options)

    @property
    def output(self):
        return self._stdout.read_text(errors="replace")

    @property
    def log(self):
        return self._stderr.read_text(errors="replace")

    @property
    def is_running(self):
        return self._child.poll() is None

    @property
    def error(self):
        """The one line that tells why it failed."""
        lines = [line for line in self.log.splitlines() if line.startswith("cdclake: ")]
        assert len(lines) == 1, f"expected one error line in:\n{self.log}"
        return lines[0]

    def peak_memory(self):
        """In bytes, so far. getrusage would count the memory of the process that started it."""
        status = Path(f"/proc/{self._child.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) * 1024

    def end(self, timeout=120):
        """Waits, and returns the exit status, or the negated signal."""
        try:
            self._child.wait(timeout)
        except subprocess.TimeoutExpired:
            self.kill()
            raise AssertionError(f"still running after {timeout} s:\n{self._log_tail()}") from None
        self._check_output()
        return self._child.returncode

    def wait(self, status=0, timeout=120):
        found = self.end(timeout)
        assert found == status, f"exit status {found}, not {status}:\n{self._log_tail()}"
        return self

    def wait_until(self, condition, what, timeout=60, interval=0.05):
        """Like environment.wait_until, but gives up as soon as the process ends."""

        def is_met():
            was_running = self.is_running
            result = condition()
            assert result or was_running, f"it ended before {what}:\n{self._log_tail()}"
            return result

        return wait_until(is_met, what, timeout, interval)

    def wait_for_log(self, text, count=1):
        self.wait_until(lambda: self.log.count(text) >= count, f"{text!r} in the log")

    def send_signal(self, number):
        self._child.send_signal(number)

    @contextlib.contextmanager
    def frozen(self):
        self.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.send_signal(signal.SIGCONT)

    def stop(self, number=signal.SIGTERM, status=0):
        assert self.is_running, f"it had already ended:\n{self._log_tail()}"
        self.send_signal(number)
        return self.wait(status)

    def kill(self):
        self._child.kill()
        self._child.wait()
        self._check_output()
        assert self._child.returncode >= 0 or self._child.returncode == -signal.SIGKILL, (
            f"it died of signal {-self._child.returncode}:\n{self._log_tail()}"
        )

    def _log_tail(self):
        return self.log[-6000:]

    def _check_output(self):
        report = _SANITIZER_REPORT.search(self.log)
        assert not report, self.log[max(report.start() - 1000, 0) :][:7000]
        assert PASSWORD not in self.output + self.log, "it printed the password"
