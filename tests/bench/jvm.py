"""Commands that run the programs in the folder `java` on a lake's library."""

import functools
import subprocess
import tempfile
from pathlib import Path

from harness.environment import CACHE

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
