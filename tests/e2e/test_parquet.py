"""Our Parquet reader and writer: Arrow or parquet-java writes, we copy, and they read the copy."""

import json
import os
import random
import struct
import subprocess
import uuid
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness.environment import CACHE, Unavailable, program
from harness.references import JavaProgram

CODECS = ["none", "zstd", "snappy", "gzip", "deflate", "lz4", "lz4-hadoop", "brotli"]
TYPE_NUMBERS = {
    pa.bool_(): 0,
    pa.int32(): 1,
    pa.int64(): 2,
    pa.float32(): 3,
    pa.float64(): 4,
    pa.date32(): 6,
    pa.timestamp("us"): 7,
    pa.timestamp("us", "UTC"): 8,
    pa.string(): 9,
    pa.binary(): 10,
}
DECIMALS = [pa.decimal128(digits, 1) for digits in (1, 9, 10, 18, 19, 26, 38)]
TYPES = [*TYPE_NUMBERS, *DECIMALS]
# As the driver takes them: the type's number, then the form, length and digits.
DETAILED_TYPES = {
    pa.int8(): (1, "1"),
    pa.int16(): (1, "2"),
    pa.time32("ms"): (1, "3"),
    pa.time64("us"): (2, "3"),
    pa.binary(20): (10, "5,20"),
    pa.uuid(): (10, "6,16"),
    pa.timestamp("ms"): (7, "0,0,3"),
    pa.timestamp("ms", "UTC"): (8, "0,0,0"),
    pa.timestamp("ns"): (7, "0,0,9"),
}


def field_of(number, kind, nullable=True):
    return pa.field(f"c{number}", kind, nullable, {"PARQUET:field_id": str(number)})


def table_of(*arrays):
    fields = [field_of(i, array.type, array.null_count > 0) for i, array in enumerate(arrays, 1)]
    return pa.table(list(arrays), schema=pa.schema(fields))


def describe(field):
    kind = field.type
    if pa.types.is_decimal(kind):
        return f"5,{kind.precision},{kind.scale},{field.nullable:d}"
    if kind in DETAILED_TYPES:
        number, detail = DETAILED_TYPES[kind]
        return f"{number},0,0,{field.nullable:d},{detail}"
    return f"{TYPE_NUMBERS[kind]},0,0,{field.nullable:d}"


class Copier:
    def __init__(self, folder):
        self.source = folder / "source.parquet"
        self.copy = folder / "copy.parquet"

    def write(self, table, **options):
        pq.write_table(table, self.source, store_schema=False, **options)

    def command(self, schema, codec="zstd", switches=""):
        arguments = [self.source, self.copy, str(CODECS.index(codec)), switches]
        return [program("tests/parquet_copy"), *arguments, *map(describe, schema)]

    def attempt(self, schema, **options):
        self.copy.unlink(missing_ok=True)
        command = self.command(schema, **options)
        return subprocess.run(command, capture_output=True, text=True, check=False)

    def check(self, expected, **options):
        result = self.attempt(expected.schema, **options)
        assert result.returncode == 0, result.stderr
        found = pq.read_table(self.copy)
        found.validate(full=True)
        assert found.schema.equals(expected.schema, check_metadata=True)
        assert [name for name in found.column_names if found[name] != expected[name]] == []
        return json.loads(result.stdout)

    def chunks(self):
        group = pq.read_metadata(self.copy).row_group(0)
        return [group.column(i) for i in range(group.num_columns)]


@pytest.fixture
def copier(tmp_path):
    return Copier(tmp_path)


def largest_number(kind):
    if pa.types.is_decimal(kind):
        return 10**kind.precision - 1
    return max(2 ** (kind.bit_width - 1) - 1, 1)


def value_of(kind, number):
    if kind == pa.bool_():
        return number % 2 == 0
    if kind == pa.string():
        return f"é{number}𝄞"[: 30 if number % 7 else 0]
    if kind == pa.binary():
        return number.to_bytes(9, "big", signed=True)[number % 3 :]
    if pa.types.is_decimal(kind):
        return Decimal(f"{number}e-{kind.scale}")
    return number / 8.0 if pa.types.is_floating(kind) else number


def numbers(shape, top, count, rng):
    if shape == "rising":
        return [min(3 * i + rng.randrange(3), top) for i in range(count)]
    if shape == "few":
        return rng.choices([-top, 0, 1, top // 3, top], k=count)
    if shape == "wrapping":
        return [(top - 50 + i + top + 1) % (2 * top + 1) - top for i in range(count)]
    if shape == "narrow":
        return [rng.randint(-(top // 300), top // 300) for _ in range(count)]
    return [rng.randint(-top, top) for _ in range(count)]


def sample(count, shapes=("rising", "few", "wrapping", "narrow", "random"), null_rates=(0, 0.2)):
    rng = random.Random(count)
    arrays = []
    for kind in TYPES:
        top = 2**63 - 1 if kind in (pa.string(), pa.binary()) else largest_number(kind)
        for shape in shapes:
            values = [value_of(kind, number) for number in numbers(shape, top, count, rng)]
            for rate in null_rates:
                arrays.append(pa.array([None if rng.random() < rate else v for v in values], kind))
    return table_of(*arrays)


@pytest.fixture(scope="module")
def mixed():
    return sample(2500)


DELTAS = {
    "": {"DELTA_BINARY_PACKED", "DELTA_BYTE_ARRAY"},
    "plain-strings": {"DELTA_BINARY_PACKED"},
    "plain": set(),
}


@pytest.mark.parametrize("encodings", DELTAS)
@pytest.mark.parametrize("codec", ["none", "zstd", "snappy", "gzip", "lz4", "brotli"])
def test_codecs_in_both_directions(copier, mixed, codec, encodings):
    copier.write(mixed, compression=codec, row_group_size=2000, write_page_checksum=True)
    copier.check(mixed, codec=codec, switches=encodings)
    used = {name for chunk in copier.chunks() for name in chunk.encodings}
    # Never DELTA_LENGTH_BYTE_ARRAY, which Paimon misreads.
    assert used == {"RLE", "PLAIN", "PLAIN_DICTIONARY", *DELTAS[encodings]}


@pytest.mark.parametrize("count", [0, 1, 2, 33, 129, 130])
def test_few_rows(copier, count):
    table = sample(count, null_rates=(0, 0.5, 1))
    copier.write(table)
    copier.check(table)


def test_pages_of_only_nulls_between_others(copier):
    short = sample(3000, shapes=("rising", "few", "narrow"), null_rates=(0.01,))
    gap = pa.table([pa.nulls(40000, field.type) for field in short.schema], schema=short.schema)
    table = pa.concat_tables([short, gap, short])
    copier.write(table, data_page_version="2.0")
    copier.check(table)


ENCODINGS = {
    "PLAIN": (),
    "RLE": ("BOOLEAN",),
    "DELTA_BINARY_PACKED": ("INT32", "INT64"),
    "DELTA_LENGTH_BYTE_ARRAY": ("BYTE_ARRAY",),
    "DELTA_BYTE_ARRAY": ("BYTE_ARRAY", "FIXED_LEN_BYTE_ARRAY"),
    "BYTE_STREAM_SPLIT": ("INT32", "INT64", "FLOAT", "DOUBLE", "FIXED_LEN_BYTE_ARRAY"),
}


@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_reads_every_encoding(copier, mixed, encoding, version):
    options = {"data_page_version": version, "store_decimal_as_integer": version == "2.0"}
    copier.write(mixed.slice(0, 1), **options)
    columns = pq.read_metadata(copier.source).schema
    chosen = {c.name: encoding for c in columns if c.physical_type in ENCODINGS[encoding]}
    copier.write(
        mixed, use_dictionary=False, column_encoding=chosen, data_page_size=3000, **options
    )
    copier.check(mixed)


@pytest.mark.parametrize("version", ["1.0", "2.6"])
def test_reads_dictionaries_that_fall_back(copier, version):
    rng = random.Random(1)
    table = table_of(
        pa.array(rng.getrandbits(60) for _ in range(5000)),
        pa.array(str(rng.getrandbits(60)) for _ in range(5000)),
    )
    copier.write(table, version=version, dictionary_pagesize_limit=10000)
    copier.check(table)


def test_promotes_types_and_bounds(copier):
    stored = table_of(
        pa.array([-(2**31), None, 7], pa.int32()),
        pa.array([-0.5, None, 0.25], pa.float32()),
        pa.array([Decimal("-99.9"), None, Decimal("1.0")], pa.decimal128(3, 1)),
        pa.array([-1, None, 5], pa.timestamp("ms")),
        pa.array([b"a", None, b"\xff"]),
    )
    kinds = [pa.int64(), pa.float64(), pa.decimal128(30, 1), pa.timestamp("us"), pa.binary()]
    expected = table_of(*(c.chunk(0).cast(k) for c, k in zip(stored.columns, kinds, strict=True)))
    bounds = [
        *(struct.pack("<q", n) for n in (-(2**31), 7)),
        *(struct.pack("<d", n) for n in (-0.5, 0.25)),
        *(n.to_bytes(16, "little", signed=True) for n in (-999, 10)),
        *(struct.pack("<q", n) for n in (-1000, 5000)),
        *(b"a", b"\xff"),
    ]
    for as_integer in (False, True):
        copier.write(stored, store_decimal_as_integer=as_integer)
        assert copier.check(expected)["bounds"] == [bound.hex() for bound in bounds]


INT96 = {"use_deprecated_int96_timestamps": True}


@pytest.mark.parametrize("dictionary", [False, True])
@pytest.mark.parametrize(("unit", "options"), [("ns", {}), ("ns", INT96), ("us", INT96)])
def test_reads_nanoseconds_that_are_whole_microseconds(copier, unit, options, dictionary):
    far = 253_402_300_799_999_999 if unit == "us" else 2**63 // 1000
    times = pa.array([-far // 5, -1, None, 0, 86_400_000_001, far], pa.timestamp("us"))
    copier.write(table_of(times.cast(pa.timestamp(unit))), use_dictionary=dictionary, **options)
    bounds = [struct.pack("<q", n).hex() for n in (-far // 5, far)]
    assert copier.check(table_of(times))["bounds"] == ([None, None] if options else bounds)


@pytest.mark.parametrize("encoding", ["PLAIN", "DELTA_BINARY_PACKED"])
@pytest.mark.parametrize(
    ("stored", "top", "wanted", "width"),
    [
        (pa.uint8(), 255, pa.int32(), 4),
        (pa.uint32(), 2**31 - 1, pa.int32(), 4),
        (pa.uint32(), 2**32 - 1, pa.int64(), 8),
        (pa.uint64(), 2**63 - 1, pa.int64(), 8),
        (pa.uint64(), 2**64 - 1, pa.decimal128(20, 0), 16),
    ],
)
def test_reads_unsigned_integers(copier, stored, top, wanted, width, encoding):
    values = pa.array([top, None, 1, top // 2 + 1], stored)
    copier.write(table_of(values), use_dictionary=False, column_encoding=encoding)
    found = copier.check(table_of(values.cast(wanted)))
    assert found["bounds"] == [n.to_bytes(width, "little").hex() for n in (1, top)]


def detailed_sample(count, distinct):
    rng = random.Random(4)
    picks = [None if rng.random() < 0.1 else rng.randrange(distinct) for _ in range(count)]

    def column(kind, make):
        return pa.array([None if n is None else make(n) for n in picks], kind)

    return table_of(
        column(pa.int8(), lambda n: n % 256 - 128),
        column(pa.int16(), lambda n: n % 65536 - 32768),
        column(pa.timestamp("ms"), lambda n: 999 * n - 2000),
        column(pa.timestamp("ms", "UTC"), lambda n: 1000 * (n - 2)),
        column(pa.time32("ms"), lambda n: n),
        column(pa.time64("us"), lambda n: 1001 * n),
        column(pa.binary(20), lambda n: n.to_bytes(20, "little")),
        column(pa.uuid(), lambda n: n.to_bytes(16, "big")),
    )


@pytest.mark.parametrize("distinct", [5, 10**7])
def test_paimons_layout_and_foreign_types_are_kept(copier, distinct):
    table = detailed_sample(3000, distinct)
    copier.write(table)
    copier.check(table, switches="paimon")
    group = pq.read_metadata(copier.source).row_group(0)
    for i, chunk in enumerate(copier.chunks()):
        ours, theirs = chunk.statistics, group.column(i).statistics
        assert (ours.min_raw, ours.max_raw) == (theirs.min_raw, theirs.max_raw)


def test_icebergs_layout_has_only_ints_and_microseconds(copier):
    table = detailed_sample(10, 5).select(range(4))
    copier.write(table)
    assert copier.attempt(table.schema).returncode == 0
    found = pq.read_table(copier.copy)
    kinds = [pa.int32(), pa.int32(), pa.timestamp("us"), pa.timestamp("us", "UTC")]
    assert found.schema.types == kinds
    assert found.cast(table.schema) == table


def test_finds_columns_by_name_whatever_their_ids(copier):
    fields = [field_of(1, pa.string()).with_name("c2"), pa.field("c1", pa.int64())]
    copier.write(pa.table([["a"], [4]], schema=pa.schema(fields)))
    expected = table_of(pa.array([4]), pa.array(["a"]), pa.nulls(1, pa.int32()))
    copier.check(expected, switches="by-name")


def test_aliases_serve_only_columns_without_ids(copier):
    copier.write(pa.table({"old2": ["a"], "c3": [1], "old1": [4]}))
    expected = table_of(pa.array([4]), pa.array(["a"]), pa.nulls(1, pa.int64()))
    copier.check(expected, switches="aliases")
    copier.write(expected.rename_columns(["old2", "old1", "old3"]))
    copier.check(expected, switches="aliases")


@pytest.fixture(scope="module")
def parquet_java(tmp_path_factory):
    """Iceberg's jars hold parquet-java, and Paimon's the library that Hadoop's LZ4 needs."""
    folder = tmp_path_factory.mktemp("jars")
    for pattern in ("iceberg-jars/*.jar", "paimon-jars/lz4-java-*.jar"):
        jars = list(CACHE.glob(pattern))
        if not jars:
            raise Unavailable(f"needs {CACHE / pattern}")
        for jar in jars:
            (folder / jar.name).symlink_to(jar)
    with JavaProgram("ParquetRewriter", folder) as rewriter:
        yield rewriter


def rewrite_in_java(rewriter, path, **options):
    original = path.rename(path.with_suffix(".original"))
    rewriter.call(source=str(original), target=str(path), **options)
    original.unlink()


JAVA_CODECS = {
    "UNCOMPRESSED": "none",
    "SNAPPY": "snappy",
    "GZIP": "gzip",
    "ZSTD": "zstd",
    "LZ4": "lz4-hadoop",
    "LZ4_RAW": "lz4",
}


@pytest.mark.parametrize("version", ["v1", "v2"])
@pytest.mark.parametrize("codec", JAVA_CODECS)
def test_parquet_java_in_both_directions(copier, parquet_java, mixed, codec, version):
    rng = random.Random(5)
    # Pages of several Hadoop blocks, and a dictionary that overflows after its first pages.
    long_values = [rng.randbytes(500 * (i > 22_000 and i % 8 == 0)) * 3 for i in range(30_000)]
    for table in (mixed, detailed_sample(3000, 10**7), table_of(pa.array(long_values))):
        copier.write(table, store_decimal_as_integer=version == "v2")
        rewrite_in_java(parquet_java, copier.source, codec=codec, version=version)
        assert pq.read_metadata(copier.source).created_by.startswith("parquet-mr")
        copier.check(table, codec=JAVA_CODECS[codec], switches="paimon")
        rewrite_in_java(parquet_java, copier.copy)
        assert pq.read_table(copier.copy).equals(table)


def peak_mib(command):
    environment = {**os.environ, "ASAN_OPTIONS": "quarantine_size_mb=1"}
    result = subprocess.run(command, env=environment, capture_output=True, check=True)
    return json.loads(result.stdout)["peak_kib"] / 1024


def test_memory_follows_the_page_not_the_row_group(copier, parquet_java):
    rng = random.Random(6)
    peaks = []
    for count in (4000, 128_000):
        table = table_of(pa.array(rng.randbytes(1000) for _ in range(count)))
        copier.write(table, compression="none")
        rewrite_in_java(parquet_java, copier.source, codec="SNAPPY")
        assert pq.read_metadata(copier.source).num_row_groups == 1
        copier.copy.unlink(missing_ok=True)
        peaks.append(peak_mib(copier.command(table.schema, "none", "small-batches")))
        assert pq.read_table(copier.copy).equals(table)
    assert peaks[1] < peaks[0] + 12


def test_statistics_match_arrows(copier, mixed):
    copier.write(mixed, store_decimal_as_integer=True)
    copier.check(mixed)
    group = pq.read_metadata(copier.source).row_group(0)
    for i, chunk in enumerate(copier.chunks()):
        ours, theirs = chunk.statistics, group.column(i).statistics
        assert (ours.physical_type, ours.null_count) == (theirs.physical_type, theirs.null_count)
        if mixed.schema[i].type == pa.string():
            assert ours.min == theirs.min[:16]
            assert ours.max == theirs.max or (len(ours.max) <= 16 and ours.max > theirs.max)
        else:
            assert (ours.min_raw, ours.max_raw) == (theirs.min_raw, theirs.max_raw)


def test_skips_nested_columns_and_fills_missing_ones(copier):
    nested = pa.array([{"a": [1, 2], "b": "x"}, None])
    fields = [field_of(9, nested.type), field_of(1, pa.int64(), False)]
    copier.write(pa.table([nested, pa.array([4, 5])], schema=pa.schema(fields)))
    copier.check(table_of(pa.array([4, 5]), pa.nulls(2, pa.string()), pa.nulls(2, pa.int32())))


@pytest.mark.parametrize(
    ("array", "options", "wanted", "message"),
    [
        (pa.array([[1]]), {}, pa.int64(), "column c1: it is nested"),
        (pa.array([1]), {}, pa.int32(), "stored as INT64"),
        (pa.array([2**63], pa.uint64()), {}, pa.int64(), "does not suit its type"),
        (pa.array([2**31], pa.uint32()), {}, pa.int32(), "does not suit its type"),
        (pa.array([1], pa.uint64()), {}, pa.decimal128(19, 0), "unsigned"),
        (pa.array([1], pa.time64("us")), {}, pa.int64(), "a time in microseconds"),
        (pa.array([1], pa.time64("ns")), {}, pa.time64("us"), "unsupported logical type"),
        (pa.array([1], pa.timestamp("us")), {}, pa.timestamp("ms"), "more digits than its 3"),
        (pa.array([1000], pa.timestamp("ns")), {}, pa.timestamp("ns"), "of precision 9"),
        (pa.array([b"short"]), {}, pa.binary(20), "not 20 bytes long"),
        (pa.array([1, None]), {}, pa.int64(), "holds a NULL"),
        (pa.array([b"\xc3", b"\xa9"]), {}, pa.string(), "does not suit its type"),
        (pa.array([Decimal("1.25")]), {}, pa.decimal128(9, 1), "decimal of other digits"),
        (pa.array([1], pa.timestamp("ns")), {}, pa.timestamp("us"), "nanoseconds"),
        (pa.array([2**62], pa.timestamp("ms")), {}, pa.timestamp("us"), "does not suit its type"),
        (pa.array([1], pa.timestamp("ns")), INT96, pa.timestamp("us"), "nanoseconds"),
        (pa.array([0], pa.timestamp("us")), INT96, pa.binary(), "stored as INT96"),
    ],
)
def test_refuses_by_name(copier, array, options, wanted, message):
    copier.write(table_of(array), **options)
    result = copier.attempt([field_of(1, wanted, False)], switches="paimon")
    assert result.returncode == 1
    assert message in result.stderr
    assert not copier.copy.exists()


def test_refuses_a_file_without_field_ids(copier):
    copier.write(pa.table({"c1": [1]}))
    assert "no field ids" in copier.attempt([field_of(1, pa.int64())]).stderr


def test_notices_a_wrong_checksum(copier):
    table = table_of(pa.array(["a marker"]))
    copier.write(table, compression="none", write_page_checksum=True)
    copier.source.write_bytes(copier.source.read_bytes().replace(b"a marker", b"b marker", 1))
    assert "checksum" in copier.attempt(table.schema).stderr


def test_survives_damage_in_encodings_that_only_others_write(copier):
    rng = random.Random(3)
    table = table_of(
        pa.array(None if i % 5 == 0 else f"key{i}" for i in range(300)),
        pa.array(i % 3 == 0 for i in range(300)),
        pa.array([Decimal(i) for i in range(300)], pa.decimal128(20, 0)),
        pa.array(i / 3 for i in range(9, 309)).cast(pa.float32(), safe=False),
    )
    encodings = ["DELTA_BYTE_ARRAY", "RLE", "DELTA_BYTE_ARRAY", "BYTE_STREAM_SPLIT"]
    copier.write(
        table,
        compression="none",
        use_dictionary=False,
        data_page_version="2.0",
        column_encoding=dict(zip(table.column_names, encodings, strict=True)),
    )
    whole = copier.source.read_bytes()
    group = pq.read_metadata(copier.source).row_group(0)
    starts = [group.column(i).data_page_offset for i in range(group.num_columns)]
    refused = 0
    for _ in range(150):
        damaged = bytearray(whole)
        damaged[rng.choice(starts) + rng.randrange(150)] = rng.randrange(256)
        copier.source.write_bytes(damaged)
        result = copier.attempt(table.schema)
        assert result.returncode == 0 or result.stderr.startswith("cannot read"), result.stderr
        refused += result.returncode
    assert refused > 15


def typical_columns(count):
    rng = random.Random(2)
    words = ["".join(rng.choices("etaoinshrdlucmfw", k=rng.randint(2, 9))) for _ in range(4000)]
    start = 1_700_000_000_000_000
    makers = {
        "dense key": lambda i: i,
        "20 bits": lambda i: rng.getrandbits(20),
        "40 bits": lambda i: rng.getrandbits(40),
        "few large ids": lambda i: rng.randrange(5000) * 0x9E3779B97F4A7C15 % 2**63,
        "outliers": lambda i: rng.getrandbits(50 if rng.random() < 0.03 else 10),
        "random time": lambda i: start + 1000 * rng.getrandbits(36),
        "rising time": lambda i: start + 1000 * (50 * i + rng.randrange(50)),
        "status": lambda i: rng.choice(["new", "paid", "shipped", "done", "cancelled"]),
        "hex": lambda i: rng.randbytes(16).hex()[: rng.randint(8, 31)] if i % 10 else None,
        "uuid": lambda i: str(uuid.UUID(int=rng.getrandbits(128), version=4)),
        "sorted key": lambda i: f"customer-{7 * i:012}",
        "names": lambda i: " ".join(rng.choices(words, k=2)),
        "text": lambda i: " ".join(rng.choices(words, k=rng.randint(3, 20))),
        "json": lambda i: json.dumps({"id": i, "tag": rng.choice(words), "n": rng.getrandbits(9)}),
        "double": lambda i: rng.gauss(0, 1),
        "price": lambda i: rng.randrange(10**6) / 100,
    }
    return {name: pa.array([make(i) for i in range(count)]) for name, make in makers.items()}


def test_files_are_no_larger_than_arrows(copier):
    columns = typical_columns(60000)
    table = table_of(*columns.values())
    copier.write(table, compression="zstd", compression_level=3)
    copier.check(table)
    group = pq.read_metadata(copier.source).row_group(0)
    ratios = {
        name: chunk.total_compressed_size / group.column(i).total_compressed_size
        for i, (name, chunk) in enumerate(zip(columns, copier.chunks(), strict=True))
    }
    assert {name: ratio for name, ratio in ratios.items() if ratio > 1.02} == {}
    assert copier.copy.stat().st_size < 0.95 * copier.source.stat().st_size
