"""A long-lived JVM that answers one line of JSON for each line it is sent."""

import json
import subprocess
from pathlib import Path

from .environment import CACHE, Unavailable, spawn


class JavaProgram:
    """Runs harness/java/NAME.java on the jars in the cache folder `jars`, from the first call."""

    def __init__(self, name, jars):
        self._source = Path(__file__).parent / "java" / f"{name}.java"
        self._jars = CACHE / jars
        self._process = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        if self._process:
            self._process.kill()
            self._process.communicate()
            self._process = None

    def call(self, **request):
        self._process = self._process or self._start()
        try:
            print(json.dumps(request), file=self._process.stdin, flush=True)
            reply = json.loads(self._process.stdout.readline())
        except BaseException:
            self.close()  # Its next answer could be the one to this request.
            raise
        assert "error" not in reply, f"{self._source.stem}: {reply['error']}"
        return reply["result"]

    def _start(self):
        if not self._jars.exists():
            raise Unavailable(f"needs the jars in {self._jars}")
        options = ["-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Dfile.encoding=UTF-8"]
        return spawn(
            ["env", "LC_ALL=C.UTF-8", "java", *options, "-cp", self._jars / "*", self._source],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            encoding="utf-8",
        )
