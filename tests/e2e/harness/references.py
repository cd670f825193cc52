"""The reference libraries, each in a long-lived program that answers JSON line by line."""

import contextlib
import json
import subprocess
import tempfile
from pathlib import Path

from .environment import CACHE, Unavailable, spawn

_HERE = Path(__file__).parent
JAVA_OPTIONS = ["-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Dfile.encoding=UTF-8"]


def installed(name):
    if not (CACHE / name).exists():
        raise Unavailable(f"needs {CACHE / name}")
    return CACHE / name


def compile_java(name, jars, folder):
    sources = _HERE / "java"
    subprocess.run(
        ["javac", *(f"-J{option}" for option in JAVA_OPTIONS), "-proc:none", "-cp", jars]
        + ["-sourcepath", sources, "-d", folder, sources / f"{name}.java"],
        check=True,
    )


class Program:
    """Starts the command that `_prepare` returns, at the first call."""

    def __init__(self, name):
        self._name = name
        self._scratch = tempfile.TemporaryDirectory(prefix="cdclake-reference-")
        self._process = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()
        self._scratch.cleanup()

    def close(self):
        if self._process:
            self._process.kill()
            self._process.communicate()
            self._process = None

    def call(self, **request):
        self._process = self._process or spawn(
            ["env", "LC_ALL=C.UTF-8", *self._prepare(self._scratch.name)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            encoding="utf-8",
        )
        try:
            print(json.dumps(request), file=self._process.stdin, flush=True)
            reply = json.loads(self._process.stdout.readline())
        except BaseException:
            self.close()  # Its next answer could be the one to this request.
            raise
        assert "error" not in reply, f"{self._name}: {reply['error']}"
        return reply["result"]


class JavaProgram(Program):
    """Runs harness/java/NAME.java on the jars in the cache folder `jars`."""

    def __init__(self, name, jars):
        super().__init__(name)
        self._jars = jars

    def _prepare(self, scratch):
        jars = installed(self._jars) / "*"
        compile_java(self._name, jars, scratch)
        path = f"{scratch}:{jars}:{CACHE}/s3-jars/*:{CACHE}/hive-client-jars/*"
        return ["java", *JAVA_OPTIONS, "-cp", path, self._name]


class _Pypaimon(Program):
    def _prepare(self, _):
        return [installed("paimon-venv") / "bin/python", "-I", _HERE / "pypaimon_reader.py"]


class References(contextlib.ExitStack):
    """`iceberg` and `paimon` run the Java libraries; pyiceberg needs no program of its own."""

    def __init__(self):
        super().__init__()
        self.iceberg = self.enter_context(JavaProgram("IcebergReference", "iceberg-jars"))
        self.paimon = self.enter_context(JavaProgram("PaimonReference", "paimon-jars"))
        self.pypaimon = self.enter_context(_Pypaimon("pypaimon"))
