"""Judges what mysql/ddl.h makes of each statement by what the server really did."""

import copy
import datetime
import decimal
import json
import re
import struct
import subprocess
from dataclasses import dataclass

from .database import quote
from .environment import LOOPBACK, program, spawn
from .servers import PASSWORD, USER

_DATES = ("date", "datetime", "timestamp")
_BYTES = ("binary", "varbinary", "tinyblob", "blob", "mediumblob", "longblob", "bit", "vector")
_INTEGERS = ("tinyint", "smallint", "mediumint", "int", "bigint", "year")


def _kind(column):
    return re.match(r"\w+", column["type"])[0]


def _from_text(column, text):
    """The value that the lake has for what the server prints, or for a constant."""
    kind = _kind(column)
    if text is None:
        return None
    if kind in _INTEGERS:
        return int(text)
    if kind == "decimal" and int(re.search(r"\d+", column["type"])[0]) <= 38:
        return decimal.Decimal(text.decode())
    if kind == "float":
        return struct.unpack("f", struct.pack("f", float(text)))[0]
    if kind == "double":
        return float(text)
    if kind in _DATES:
        try:
            whole, _, fraction = text.decode().partition(".")
            moment = datetime.datetime.fromisoformat(whole)
        except ValueError:
            return None
        return moment.replace(microsecond=int(fraction.ljust(6, "0")))
    if column["type"] == "bit(1)":
        return text in (b"1", b"\1")
    return text if kind in _BYTES or re.match("geo|point|line|poly|multi", kind) else text.decode()


def _selection(column):
    name, kind = quote(column["name"]), _kind(column)
    if kind in ("float", "double"):
        name = f"{name} + 0e0"
    elif column.get("charset") or kind in ("uuid", "inet4", "inet6"):
        name = f"CONVERT({name} USING utf8mb4)"
    return f"CAST({name} AS BINARY)"


def _is_cast_of(new, old):
    if isinstance(new, str) and isinstance(old, int | decimal.Decimal):
        return new == (f"{old:f}" if isinstance(old, decimal.Decimal) else str(old))
    if isinstance(old, str) and isinstance(new, int | decimal.Decimal):
        return new == decimal.Decimal(old)
    return new == old


def _comparable(definition):
    """Without what only DDL tells, and with expressions, which servers reword, cut to words."""
    definition = copy.deepcopy(definition)
    for index in [*definition["indexes"], definition.get("key", {})]:
        index.pop("implicit", None)
    # Where these stand depends on whether an expression can be NULL, and bears on no key.
    definition["indexes"].sort(
        key=lambda index: index["name"] * any(part["column"] < 0 for part in index["parts"])
    )
    for column in definition["columns"]:
        if "expression" in column:
            column["expression"] = [
                token for token in column["expression"] if re.fullmatch(r"[^\W_]\w*", token)
            ]
    return definition


def _differences(tracked, actual):
    if isinstance(tracked, dict) and isinstance(actual, dict) and "columns" in tracked:
        pairs = [(tracked.get(key), actual.get(key)) for key in tracked | actual]
    elif isinstance(tracked, list) and isinstance(actual, list) and len(tracked) == len(actual):
        pairs = zip(tracked, actual, strict=True)
    else:
        return [] if tracked == actual else [f"tracked {tracked}\n actual {actual}"]
    return [line for pair in pairs for line in _differences(*pair)]


@dataclass
class Outcome:
    steps: list

    @property
    def actions(self):
        return [(step["action"], step["table"]) for step in self.steps]

    @property
    def reloads(self):
        return any(
            step.get("error")
            or step.get("rows_changed_by")
            or any(column["values"] == "unknown" for column in step.get("lineage", ()))
            for step in self.steps
        )


class Follower:
    """Tracks the tables that are made from now on. Rows are told apart by a column `id`."""

    def __init__(self, server):
        self._server = server
        self._reader = server.session()
        self._reader.sql("SET time_zone = '+00:00', sql_mode = ''")
        self._tables = {}
        self._process = spawn(
            [program("tests/ddl_follow"), LOOPBACK, server.port, USER, PASSWORD],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        assert self._process.stdout.readline() == "\n"

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        self._reader.close()
        self._process.communicate()
        assert failure or self._process.returncode == 0

    def _rows(self, table):
        columns = self._tables[table]["columns"]
        names = [column["name"] for column in columns]
        if "id" not in names:
            return {}
        found = self._reader.sql(
            f"SELECT id, {', '.join(map(_selection, columns))} FROM {'.'.join(map(quote, table))}"
        )
        return {
            key: dict(zip(names, map(_from_text, columns, row), strict=True)) for key, *row in found
        }

    def _check_lineage(self, step, table, before):
        after = self._rows(table)
        if not any(column["origin"] == "id" for column in step["lineage"]) or not after:
            return
        assert after.keys() == before.keys(), "rows came or went"
        for column, lineage in zip(self._tables[table]["columns"], step["lineage"], strict=True):
            for key, row in after.items():
                value = row[column["name"]]
                if lineage["values"] == "kept":
                    expected = before[key][lineage["origin"]]
                elif lineage["values"] == "constant":
                    expected = _from_text(column, bytes.fromhex(lineage["constant"]))
                else:
                    expected = None if lineage["values"] == "null" else value
                assert _is_cast_of(value, expected), f"{column} has {value!r}, not {expected!r}"

    def run(self, session, statement):
        """Runs a statement, and checks every definition and every claim about old rows."""
        before = {table: self._rows(table) for table in self._tables}
        session.sql(statement)
        print(*self._server.position(), file=self._process.stdin, flush=True)
        report = json.loads(self._process.stdout.readline())
        self._tables = {
            (pair["tracked"]["database"], pair["tracked"]["name"]): pair["actual"]
            for pair in report["tables"]
        }
        for pair in report["tables"]:
            assert isinstance(pair["actual"], dict), f"{statement!r}: {pair['actual']}"
            differences = _differences(_comparable(pair["tracked"]), _comparable(pair["actual"]))
            assert not differences, "\n".join([repr(statement), *differences])
        for step in report["steps"]:
            table = (step["database"], step["table"])
            if (
                "lineage" in step
                and not step["rows_changed_by"]
                and table in self._tables.keys() & before
            ):
                try:
                    self._check_lineage(step, table, before[table])
                except AssertionError as error:
                    raise AssertionError(f"{statement!r}: {error}") from None
        return Outcome(report["steps"])
