"""Runs cdclake-analyze and reads its report."""

import itertools
import json

from .environment import program
from .process import Process
from .servers import PASSWORD


class Analyzer:
    _numbers = itertools.count(1)

    def __init__(self, folder, *subject):
        self.folder = folder
        self.subject = subject

    def run(self, *arguments, status=0, **variables):
        # A slow machine must not make the figures rough.
        command = [program("cdclake-analyze"), "--budget", "5min", *self.subject, *arguments]
        variables |= {"MYSQL_PWD": PASSWORD, "CDC_PASSWORD": PASSWORD, "HOME": str(self.folder)}
        logs = self.folder / f"analyze{next(self._numbers)}"
        return Process(command, logs, variables, cwd=self.folder).wait(status)

    def report(self, *arguments):
        """Tables go by their own names, and findings by id and that name."""
        report = json.loads(self.run("--json", *arguments).output)

        def own_name(label):
            return label and label.split(".", 1)[1]

        report["tables"] = {own_name(table["name"]): table for table in report["tables"]}
        report["all_findings"] = report["findings"]
        report["findings"] = {(f["id"], own_name(f["table"])): f for f in report["findings"]}
        return report

    def table(self, *arguments):
        (table,) = self.report(*arguments)["tables"].values()
        return table
