"""Runs cdclake-check and reads its report."""

import itertools
import json

from .environment import LOOPBACK, program
from .process import Process
from .servers import PASSWORD, USER

CODES = {"OK": 0, "WARNING": 1, "CRITICAL": 2, "UNKNOWN": 3}


def server_arguments(server, user=USER):
    """`server` is anything with a port. The password comes from the environment."""
    return ["--no-defaults", "-h", LOOPBACK, "-P", server.port, "-u", user]


class Checker:
    """`subject` is the arguments that say what to look at. Its memory stays within `folder`."""

    _numbers = itertools.count(1)

    def __init__(self, folder, *subject):
        self.folder = folder
        self.subject = subject
        self.environment = {
            "CDC_PASSWORD": PASSWORD,
            "MYSQL_PWD": PASSWORD,
            "HOME": str(folder),
            "XDG_STATE_HOME": str(folder / "memory"),
            "no_proxy": "*",
        }

    def launch(self, *arguments):
        command = [program("cdclake-check"), "--timeout", 100, *arguments, *self.subject]
        return Process(command, self.folder / f"check{next(self._numbers)}", self.environment)

    def output(self, *arguments, state="OK"):
        run = self.launch(*arguments)
        assert run.end() == CODES[state], run.output + run.log
        return run.output

    def report(self, *arguments):
        run = self.launch("--json", *arguments)
        code = run.end()
        report = json.loads(run.output)
        assert code == CODES[report["state"]]
        report["checks"] = {check["id"]: check for check in report["checks"]}
        return report

    def state(self, check, *arguments):
        return self.report("--only", check, *arguments)["checks"][check]["state"]

    def passes(self, check, *arguments):
        """The value that the check measured."""
        report = self.report("--only", check, *arguments)
        assert report["state"] == "OK", report["findings"]
        return report["checks"][check]["value"]

    def fires(self, check, state, *arguments):
        """Its first finding, with the check's `value` added."""
        report = self.report("--only", check, *arguments)
        assert report["checks"][check]["state"] == report["state"] == state, report
        finding = report["findings"][0]
        assert finding["id"] == ("unmeasured" if state == "UNKNOWN" else check)
        return finding | {"value": report["checks"][check]["value"]}
