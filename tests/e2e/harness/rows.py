"""One exact form for values from the source and from any reader.

A value is None, bool, int, Decimal, str, bytes or one of the classes here. Python's own float
takes -0.0 for 0.0, and its dates lack the year 0.
"""

import struct
from collections import Counter
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

from .database import quote


@dataclass(frozen=True)
class Float:
    """A float or double. Widening is exact, so equal floats have the same 32 bits."""

    hex: str

    @classmethod
    def of(cls, value):
        return cls(float(value).hex())


@dataclass(frozen=True)
class Date:
    days: int


@dataclass(frozen=True)
class DateTime:
    microseconds: int


@dataclass(frozen=True)
class Instant:
    microseconds: int


class Rows(NamedTuple):
    columns: list
    rows: list

    def column(self, name):
        index = self.columns.index(name)
        return [row[index] for row in self.rows]

    def as_dicts(self):
        return [dict(zip(self.columns, row, strict=True)) for row in self.rows]


def _days(text):
    """Days since 1970 in the proleptic Gregorian calendar, or None if there is no such day."""
    year, month, day = map(int, text[:10].split("-"))
    cycles, year = divmod(year, 400)
    try:
        return (date(2000 + year, month, day) - date(1970, 1, 1)).days + (cycles - 5) * 146097
    except ValueError:
        return None


def _date(text):
    days = _days(text)
    return None if days is None else Date(days)


def _time_point(kind):
    def convert(text):
        days = _days(text)
        if days is None:
            return None
        hours, minutes, seconds = map(int, text[11:19].split(":"))
        fraction = int(text[20:].ljust(6, "0"))
        return kind((((days * 24 + hours) * 60 + minutes) * 60 + seconds) * 10**6 + fraction)

    return convert


def _geometry(stored):
    """The server stores an SRID, then WKB. With an SRID other than 0 the lake holds EWKB."""
    srid, order, kind = struct.unpack_from("<IBI", stored)
    if srid == 0:
        return stored[4:]
    return struct.pack("<BII", order, kind | 0x20000000, srid) + stored[9:]


_AS_TEXT = "CAST({} AS CHAR)"
_AS_IT_IS = ("{}", None)
_GEOMETRIES = ["geometry", "point", "linestring", "polygon", "multipoint", "multilinestring"]
_GEOMETRIES += ["multipolygon", "geometrycollection", "geomcollection"]
# For each source type: how to select it, and how to convert what comes back.
_READINGS = {
    # The text protocol rounds a FLOAT to six digits, but prints a DOUBLE in full.
    "float": ("{} * 1e0", Float.of),
    "double": ("{} * 1e0", Float.of),
    "date": (_AS_TEXT, _date),
    "datetime": (_AS_TEXT, _time_point(DateTime)),
    "timestamp": (_AS_TEXT, _time_point(Instant)),
    "time": (_AS_TEXT, None),
    "year": ("{} + 0", int),
    **dict.fromkeys(_GEOMETRIES, ("{}", _geometry)),
}


def _reading(data_type, precision):
    if data_type == "decimal" and precision > 38:
        return _AS_TEXT, None
    if data_type == "bit" and precision == 1:
        return "{} + 0", bool
    return _READINGS.get(data_type, _AS_IT_IS)


def converted(converters, rows):
    """Applies one function, or None, per column to every value but NULL."""
    columns = [
        [value if value is None else convert(value) for value in column] if convert else column
        for convert, column in zip(converters, zip(*rows, strict=True), strict=False)
    ]
    return list(zip(*columns, strict=True))


def source_rows(database, table, as_text=(), where="TRUE"):
    """What the lake should hold, by the server's word. `as_text` names columns kept as strings."""
    with database.session() as session:
        session.sql("SET time_zone = '+00:00'")
        columns = session.sql(
            "SELECT column_name, data_type, numeric_precision FROM information_schema.columns"
            " WHERE table_schema = %s AND table_name = %s ORDER BY ordinal_position",
            database.name,
            table,
        )
        selected, converters = [], []
        for name, data_type, precision in columns:
            template, convert = (
                (_AS_TEXT, None) if name in as_text else _reading(data_type, precision)
            )
            selected.append(template.format(quote(name)))
            converters.append(convert)
        rows = session.sql(f"SELECT {', '.join(selected)} FROM {quote(table)} WHERE {where}")
    return Rows([column[0] for column in columns], converted(converters, rows))


def _sample(rows):
    return "".join(f"\n    {str(row)[:400]}" for row in list(rows.elements())[:5])


def difference(found, expected):
    """Describes how two sets of rows differ, duplicates included; None if they do not."""
    if found.columns != expected.columns:
        return f"has the columns {found.columns}, not {expected.columns}"
    have, want = Counter(found.rows), Counter(expected.rows)
    if dict(have) == dict(want):
        return None
    missing, extra = want - have, have - want
    return (
        f"has {len(found.rows)} rows where {len(expected.rows)} are expected"
        f"\n  {missing.total()} missing:{_sample(missing)}"
        f"\n  {extra.total()} extra:{_sample(extra)}"
    )
