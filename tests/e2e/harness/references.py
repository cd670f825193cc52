"""The reference libraries, each in a long-lived program that answers JSON line by line."""

import json
import subprocess
import tempfile
from pathlib import Path

from .environment import CACHE, Unavailable, spawn

_HERE = Path(__file__).parent


def _installed(name):
    if not (CACHE / name).exists():
        raise Unavailable(f"needs {CACHE / name}")
    return CACHE / name


class _Program:
    """Starts the command that `prepare` returns, at the first call."""

    def __init__(self, name, prepare):
        self._name = name
        self._prepare = prepare
        self._process = None

    def close(self):
        if self._process:
            self._process.kill()
            self._process.communicate()
            self._process = None

    def call(self, **request):
        self._process = self._process or spawn(
            ["env", "LC_ALL=C.UTF-8", *self._prepare()],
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


class References:
    """`iceberg` and `paimon` run the Java libraries; pyiceberg needs no program of its own."""

    def __init__(self):
        self._classes = tempfile.TemporaryDirectory(prefix="cdclake-classes-")
        self.iceberg = _Program("Iceberg", lambda: self._java("IcebergReference", "iceberg-jars"))
        self.paimon = _Program("Paimon", lambda: self._java("PaimonReference", "paimon-jars"))
        self.pypaimon = _Program(
            "pypaimon",
            lambda: [_installed("paimon-venv") / "bin/python", "-I", _HERE / "pypaimon_reader.py"],
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for program in (self.iceberg, self.paimon, self.pypaimon):
            program.close()
        self._classes.cleanup()

    def _java(self, name, jars):
        jars, classes, sources = _installed(jars) / "*", self._classes.name, _HERE / "java"
        options = ["-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Dfile.encoding=UTF-8"]
        subprocess.run(
            ["javac", *(f"-J{option}" for option in options), "-proc:none", "-cp", jars]
            + ["-sourcepath", sources, "-d", classes, sources / f"{name}.java"],
            check=True,
        )
        return ["java", *options, "-cp", f"{classes}:{jars}", name]
