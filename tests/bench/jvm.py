"""Commands that run the programs in the folder `java` on a lake's library."""

import functools
import json
import select
import subprocess
import tempfile
import threading
from pathlib import Path
from typing import IO, Any

from harness.environment import CACHE
from measure import BenchError

SOURCES = Path(__file__).with_name("java")
JVM_OPTIONS = ("-Xmx4g", "-XX:+UseParallelGC")
_RESIDENTS: dict[str, "Resident"] = {}
_RESIDENTS_LOCK = threading.Lock()


@functools.cache
def _compiled(program: str, jars: Path) -> tempfile.TemporaryDirectory:
    classes = tempfile.TemporaryDirectory(prefix="cdclake-classes-")
    options = ["-proc:none", "-cp", jars, "-sourcepath", SOURCES, "-d", classes.name]
    subprocess.run(["javac", *options, SOURCES / f"{program}.java"], check=True)
    return classes


def command(program: str, lake: str, *arguments: object) -> list[str]:
    jars = CACHE / f"{lake}-jars/*"
    classpath = f"{_compiled(program, jars).name}:{jars}"
    return ["java", *JVM_OPTIONS, "-cp", classpath, program, *map(str, arguments)]


class Resident:
    """A program that answers each line with a line of JSON; a string there is a complaint. It is
    started at the first question, and again after it has failed."""

    def __init__(self, command: list[str], log: IO | None = None) -> None:
        self._command = command
        self._log = log
        self._turn = threading.Lock()
        self.process: subprocess.Popen | None = None

    def ask(self, question: object, patience: float | None = None) -> Any:
        with self._turn:
            pipe = subprocess.PIPE
            self.process = process = self.process or subprocess.Popen(
                self._command, stdin=pipe, stdout=pipe, stderr=self._log, text=True
            )
            print(question, file=process.stdin, flush=True)
            ready, _, _ = select.select([process.stdout], [], [], patience)
            line = process.stdout.readline() if ready else ""
            if not line:
                self.close()
        answer = json.loads(line) if line else f"the JVM has {'ended' if ready else 'hung'}"
        if isinstance(answer, str):
            raise BenchError(f"{question}: {answer}")
        return answer

    def close(self) -> None:
        if self.process:
            self.process.kill()
            self.process.communicate()
            self.process = None


def resident(program: str, lake: str) -> Resident:
    with _RESIDENTS_LOCK:
        if program not in _RESIDENTS:
            _RESIDENTS[program] = Resident(command(program, lake))
        return _RESIDENTS[program]
