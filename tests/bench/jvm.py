"""Commands that run the programs in the folder `java` on a lake's library."""

import functools
import json
import subprocess
import tempfile
import threading
from pathlib import Path
from typing import Any

from harness.environment import CACHE
from measure import BenchError

SOURCES = Path(__file__).with_name("java")
JVM_OPTIONS = ("-Xmx4g", "-XX:+UseParallelGC")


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
    """A program that answers each line with a line of JSON, and ends when its input does."""

    def __init__(self, command: list[str]) -> None:
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True)
        self._turn = threading.Lock()

    def ask(self, question: object) -> Any:
        with self._turn:
            print(question, file=self._process.stdin, flush=True)
            answer = json.loads(self._process.stdout.readline() or '"the JVM has ended"')
        if isinstance(answer, str):
            raise BenchError(f"{question}: {answer}")
        return answer


@functools.cache
def resident(program: str, lake: str) -> Resident:
    return Resident(command(program, lake))
