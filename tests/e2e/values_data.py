"""Column types with SQL literals at their extremes, and seeded random values."""

import json
import math
import struct


def quoted(*texts):
    return [f"'{text}'" for text in texts]


def utf8(text):
    return f"_utf8mb4 x'{text.encode().hex()}'"


def listing(kind, labels):
    escaped = (label.replace("\\", "\\\\").replace("'", "''") for label in labels)
    return f"{kind}({', '.join(quoted(*escaped))})"


def integers():
    columns = {
        "TINYINT(1)": [0, 1, 2, -5],
        "TINYINT(1) UNSIGNED": [0, 1, 255],
        "INT ZEROFILL": [0, 7, 4000000000],
        "YEAR": [0, 1901, 2000, 2155],
    }
    for size, bits in {"TINY": 8, "SMALL": 16, "MEDIUM": 24, "": 32, "BIG": 64}.items():
        half = 1 << bits - 1
        columns[f"{size}INT"] = [-half, -1, 0, 1, half - 1]
        columns[f"{size}INT UNSIGNED"] = [0, half - 1, half, 2 * half - 1]
    for bits in (1, 2, 7, 8, 9, 16, 17, 33, 63, 64):
        columns[f"BIT({bits})"] = [0, 1, 1 << bits - 1, (1 << bits) - 1]
    return columns


def random_double(random):
    while not math.isfinite(value := struct.unpack("<d", random.randbytes(8))[0]):
        pass
    return value


def fractions(random):
    floats = ["8.765432", "0", "-0e0", "3.402823466e38", "-1.175494351e-38", "1e-45", "16777217"]
    doubles = ["0.1", "-0e0", "1.7976931348623157e308", "-2.2250738585072014e-308", "5e-324"]
    columns = {
        "FLOAT": floats + [repr(random.uniform(-1e6, 1e6)) for _ in range(20)],
        "FLOAT(7,2)": ["1.1", "-99999.99"],
        "DOUBLE": doubles + [repr(random_double(random)) for _ in range(20)],
        "DOUBLE(20,4) UNSIGNED": ["0.1", "123456789.1234"],
        "DECIMAL(20,2)": ["12345678901234567.89"],
        "DECIMAL(8,3) ZEROFILL": ["0", "1.5", "99999.999"],
        "DECIMAL(45,3) ZEROFILL": ["0", "1.5"],
    }
    shapes = [(1, 0), (1, 1), (9, 0), (9, 9), (10, 1), (18, 0), (18, 2), (18, 18), (19, 0)]
    shapes += [(27, 9), (38, 0), (38, 30), (39, 0), (65, 0), (65, 30), (30, 30)]
    shapes += [(11 + 2 * rest, rest) for rest in range(1, 9)]
    for precision, scale in shapes:
        numbers = [0, 1, 10**precision - 1, 10 ** (precision - 1)]
        numbers += [random.randrange(10 ** random.randint(1, precision)) for _ in range(8)]
        texts = [f"{n // 10**scale}.{n % 10**scale:0{scale}}" for n in numbers]
        columns[f"DECIMAL({precision},{scale})"] = quoted(*texts, *("-" + t for t in texts[1:]))
    return columns


def times():
    zero = ["0000-00-00", "2024-00-10", "2024-10-00", "2023-02-31", "1900-02-29"]
    days = ["0001-01-01", "1000-01-01", "1582-10-10", "1969-12-31", "2024-02-29", "9999-12-31"]
    columns = {"DATE": quoted(*zero, *days)}
    for digits in range(7):
        ends = ["", f".{'9' * digits}", f".{1:0{digits}}", ".123456"[: digits + 1]][
            : 4 if digits else 1
        ]
        clocks = ["00:00:00", "23:59:59", "600:00:01", "838:59:58"]
        columns[f"TIME({digits})"] = quoted(
            "838:59:59",
            "-838:59:59",
            *(sign + clock + end for sign in ("", "-") for clock in clocks for end in ends),
        )
        columns[f"DATETIME({digits})"] = quoted(
            *zero, "0000-00-00 01:02:03", *(f"{day} 23:59:59{end}" for day in days for end in ends)
        )
        instants = ["1970-01-01 00:00:01", "2024-02-29 12:00:00", "2038-01-19 03:14:07"]
        columns[f"TIMESTAMP({digits})"] = quoted(
            zero[0], *(instant + end for instant in instants for end in ends)
        )
    return columns


def strings():
    texts = [utf8(t) for t in ("", " ", "a  ", " a", "a\0b\0", "'\"\\\t\n", "é仓😀", "😀" * 10)]
    blobs = ["x''", "x'00'", "x'20'", "x'ff00'", "x'0020'", "x'00ff00ff'"]
    columns = {
        "CHAR(0)": quoted(""),
        "CHAR(10)": texts,
        "CHAR(64)": [*texts, "REPEAT('😀', 64)"],
        "CHAR(255)": [*texts, "REPEAT('😀', 255)"],
        "CHAR(10) CHARSET utf32": texts,
        "CHAR(10) CHARSET utf16le": texts,
        "CHAR(5) CHARSET latin1": quoted("", "é ", "€"),
        "VARCHAR(63)": [*texts, "REPEAT('😀', 63)"],
        "VARCHAR(64)": [*texts, "REPEAT('😀', 64)"],
        "VARCHAR(255) CHARSET latin1": ["REPEAT('é', 250)", "REPEAT('é', 251)", "REPEAT('é', 255)"],
        "VARCHAR(4) CHARSET gbk": quoted("仓库"),
        "VARCHAR(4) CHARSET ucs2": quoted("仓库"),
        "BINARY(0)": blobs[:1],
        "BINARY(4)": blobs,
        "BINARY(255)": blobs,
        "VARBINARY(256)": [*blobs, "REPEAT(x'fe', 256)"],
    }
    for size, most in {"TINY": 255, "": 65535, "MEDIUM": 65536, "LONG": 200000}.items():
        columns[f"{size}TEXT"] = [*texts, f"REPEAT('x', {most})"]
        columns[f"{size}BLOB"] = [*blobs, f"REPEAT(x'fb', {most})"]
    return columns


def labels():
    odd = ["a'b", "c\\d", "e,f", "g\nh\ri\t", "')", "", " j", "2", "?", "why?", "😀", "é😀"]
    members = ["", "a'b", "c\\d", "?", "😀", "z"]
    columns = {
        "ENUM('a', 'b')": quoted("b", "nope"),
        listing("ENUM", odd) + " COLLATE utf8mb4_bin": range(len(odd) + 1),
        listing("SET", members) + " COLLATE utf8mb4_bin": range(63, -1, -3),
        "ENUM('仓库', '?') CHARSET gbk": [1, 2],
        "SET('é', '😀') CHARSET utf16": [3, 2, 1],
        "ENUM('a', 'b') CHARSET latin1 COLLATE latin1_bin": [1, 2],
    }
    for count in (255, 256, 700):
        columns[listing("ENUM", [f"v{n}" for n in range(count)])] = [0, 1, count - 1, count]
    for count in (8, 9, 17, 25, 33, 64):
        kind = listing("SET", [f"m{n}" for n in range(count)])
        columns[kind] = [0, 1, 1 << count - 1, (1 << count) - 1]
    return columns


def shapes():
    square = "((0 0, 4 0, 4 4, 0 0))"
    examples = {
        "POINT": "POINT(1 2)",
        "LINESTRING": "LINESTRING(0 0, 1 1)",
        "POLYGON": f"POLYGON{square}",
        "MULTIPOINT": "MULTIPOINT(0 0, 1 1)",
        "MULTILINESTRING": "MULTILINESTRING((0 0, 1 1))",
        "MULTIPOLYGON": f"MULTIPOLYGON({square})",
        "GEOMETRYCOLLECTION": "GEOMETRYCOLLECTION(POINT(1 2), LINESTRING(0 0, 1 1))",
    }
    columns = {
        kind: [f"ST_GeomFromText('{text}', {srid})" for srid in (0, 4326, 3857)]
        for kind, text in examples.items()
    }
    return columns | {"GEOMETRY": [value for values in columns.values() for value in values]}


def mariadb_types(random):
    words = ["0", "0", "0", "1", "ffff", "a0"]
    addresses = [":".join(random.choices(words, k=8)) for _ in range(200)]
    uuids = [f"11223344-5566-{v}788-{w}9aa-bbccddee0000" for v in "0147" for w in "19c"]
    long_values = ["''", "'é'", "REPEAT('é', 300)", "REPEAT(SHA2('x', 512), 2)"]
    return {
        "UUID": quoted("00000000-0000-0000-0000-000000000000", *uuids, "f" * 32),
        "INET4": quoted("0.0.0.0", "1.2.0.0", "32.32.32.32", "255.255.255.255"),
        "INET6": quoted("::", "::1", "::1.2.3.4", "::ffff:1.2.3.4", "1::2020", *addresses),
        "JSON": quoted('{"b":1,  "a": 1.50}'),
        "VARCHAR(255) COMPRESSED CHARSET latin1": ["''", "'é'", "REPEAT('é', 255)"],
        "VARCHAR(300) COMPRESSED": long_values,
        "VARBINARY(600) COMPRESSED": long_values,
        "TEXT COMPRESSED CHARSET utf16": long_values,
        "LONGBLOB COMPRESSED": long_values,
    }


def _random_json(random, depth):
    def text():
        return "".join(
            random.choices('ab"\\/\0\b\t\n\f\r\x1e\x1f\x7f é仓😀', k=random.randrange(6))
        )

    kind = random.randrange(8 if depth else 5)
    if kind < 5:
        whole = random.getrandbits(random.choice([3, 15, 16, 31, 32, 63]))
        scalars = [whole, -whole, text(), round(random.uniform(-99, 99), random.randrange(9))]
        return [*scalars, random.choice([None, True, False])][kind]
    items = [_random_json(random, depth - 1) for _ in range(random.randrange(6))]
    return items if kind == 5 else {text(): item for item in items}


def json_documents(random):
    limits = [
        n + step for bits in (15, 16, 31, 32) for n in (1 << bits, -1 << bits) for step in (-1, 0)
    ]
    limits += [(1 << 63) - 1, -1 << 63, 1 << 63, (1 << 64) - 1]
    doubles = [2.0**power for power in range(-1074, 1024)]
    doubles += [float(f"{lead}e{power}") for lead in (1, -1.25, 9.5) for power in range(-323, 308)]
    doubles += [0.0, -0.0, *(random_double(random) for _ in range(3000))]
    doubles += [random.random() * 10.0 ** random.randint(-18, 22) for _ in range(3000)]
    large = {f"key{n}": [n, -n << 8, 3 << 30, None, "x" * 30] for n in range(1500)}
    values = [None, "", {}, [], 1.5, limits, [*limits, "y" * 70000], large]
    values += [doubles[start : start + 100] for start in range(0, len(doubles), 100)]
    values += [_random_json(random, 4) for _ in range(150)]
    documents = [utf8(json.dumps(value)) for value in values]
    moments = "DATE'2024-02-29', TIME'-838:59:58.5', TIMESTAMP'1000-01-01 01:02:03.000004'"
    return documents + [
        utf8("[" * 99 + "1" + "]" * 99),
        "JSON_OBJECT('zz', 1.50, 'a', 1e0, 'd', DATE'2024-02-29')",
        f"JSON_ARRAY({moments}, -0.05, 0.0, {'9' * 35}.{'1' * 30}, 1 / 3, CAST(1 AS UNSIGNED))",
        "JSON_ARRAY(x'ff', x'ffee', b'101')",
        "JSON_ARRAY(REPEAT(x'ab', 57), REPEAT(x'ab', 58), REPEAT(x'ab', 200))",
        "JSON_ARRAY(CAST('ab' AS BINARY), CAST('' AS BINARY), CAST(REPEAT('a', 70000) AS BINARY))",
        "CAST(TIME'01:02:03' AS JSON)",
        "CAST(1.50 AS JSON)",
    ]


def byte_sequences():
    """Every sequence that could be one character of a multi-byte set, with a number to group by."""
    high, digits = range(0x80, 0x100), range(0x30, 0x3A)
    found = [[a] for a in range(0x100)] + [[a, b] for a in high for b in range(0x20, 0x100)]
    found += [[0x8F, a, b] for a in high for b in high]
    found += [[a, b, c, d] for a in range(0x81, 0x85) for b in digits for c in high for d in digits]
    leads = (0x85, 0x8F, 0x90, 0xA7, 0xE3, 0xE4, 0xFE)
    found += [
        [a, b, c, d] for a in leads for b in digits for c in (0x81, 0x9A, 0xFE) for d in digits
    ]
    return [(number % 16, bytes(sequence)) for number, sequence in enumerate(found)]
