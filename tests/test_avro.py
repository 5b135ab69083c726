"""Avro files load with the values that their writer was given."""

import itertools
import json
import random
import struct
import zlib
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from uuid import UUID

import fastavro
import pyarrow as pa
import pyarrow.compute
import pytest

from support import sql
from support.avro import SYNC, array, by_hand, logical, long, record, sized, written
from support.compare import assert_same_records
from support.paths import PUBLIC_DATA, needs_public_data, public_files

EPOCH = datetime(1970, 1, 1)


def whole(rng, bits):
    return rng.choice([-(2 ** (bits - 1)), 2 ** (bits - 1) - 1, *[rng.getrandbits(rng.randrange(bits)) - 9] * 9])


def moment(rng, unit):
    return EPOCH + timedelta(**{unit: rng.randrange(-(10**12), 10**12)})


def decimal(rng, precision):
    return Decimal(f"{rng.choice('+-')}{rng.randrange(1, 10 ** rng.randint(1, precision))}e-2")


PRIMITIVES = [
    ("null", lambda r: None),
    ("boolean", lambda r: r.random() < 0.5),
    ("int", lambda r: whole(r, 32)),
    ("long", lambda r: whole(r, 64)),
    ("float", lambda r: r.choice([r.randrange(999) / 8, float("nan"), -0.0])),
    ("double", lambda r: r.random()),
    ("bytes", lambda r: r.randbytes(r.choice([0, 1, 32, 33, 64, 200]))),
    ("string", lambda r: "aé€😀"[: r.randrange(5)] * r.randrange(12)),
    ({"type": "fixed", "size": 3}, lambda r: r.randbytes(3)),
    ({"type": "enum", "symbols": ["a", "bb", "ccc"]}, lambda r: r.choice(["a", "bb", "ccc"])),
    (logical("bytes", "decimal", precision=38, scale=2), lambda r: decimal(r, 38)),
    (logical("fixed", "decimal", size=5, precision=11, scale=2), lambda r: decimal(r, 11)),
    (logical("string", "uuid"), lambda r: UUID(int=r.getrandbits(128))),
    (logical("int", "date"), lambda r: date.fromordinal(r.randint(1, 3_000_000))),
    (logical("int", "time-millis"), lambda r: moment(r, "milliseconds").time()),
    (logical("long", "time-micros"), lambda r: moment(r, "microseconds").time()),
    (logical("long", "timestamp-millis"), lambda r: moment(r, "milliseconds").replace(tzinfo=UTC)),
    (logical("long", "timestamp-micros"), lambda r: moment(r, "microseconds").replace(tzinfo=UTC)),
]


def random_type(rng, names, depth):
    """A schema, and a function that gives a value both as fastavro takes it and as the table should hold it."""
    shape = rng.choice(["plain", "plain", "record", "array", "map"] if depth else ["plain"])
    if shape == "plain":
        schema, plain = rng.choice(PRIMITIVES)
        if "size" in schema or "symbols" in schema:
            schema = {**schema, "name": next(names)}
    else:
        members = {f"f{n}": random_type(rng, names, depth - 1) for n in range(rng.randint(1, 3))}
        item, make_item = members["f0"]
        fields = record(next(names), **{name: kind for name, (kind, _) in members.items()})
        schema = {"record": fields, "array": array(item), "map": {"type": "map", "values": item}}[shape]
    optional = schema != "null" and rng.random() < 0.6

    def make():
        if optional and rng.random() < 0.3:
            return None, None
        if shape == "plain":
            return (plain(rng),) * 2
        if shape == "record":
            return tuple(dict(zip(members, side, strict=True)) for side in zip(*(m() for _, m in members.values())))  # noqa: B905
        pairs = [make_item() for _ in range(rng.randrange(4))]
        given, held = ([pair[side] for pair in pairs] for side in (0, 1))
        return (given, held) if shape == "array" else (dict(zip("abc", given)), list(zip("abc", held)))  # noqa: B905

    return rng.sample(["null", schema], 2) if optional else schema, make


@pytest.mark.parametrize("codec", ["null", "deflate", "snappy", "zstandard", "bzip2", "xz", "lz4"])
def test_random_schemas_in_each_codec(warehouse, write, codec):
    rng, names = random.Random(codec), (f"n{n}" for n in itertools.count())
    columns = {f"c{n}": random_type(rng, names, 3) for n in range(25)}
    cells = [{name: make() for name, (_, make) in columns.items()} for _ in range(100)]
    given, held = ([{name: pair[side] for name, pair in row.items()} for row in cells] for side in (0, 1))
    schema = record(**{name: kind for name, (kind, _) in columns.items()})
    warehouse.load(write("no_extension", written(schema, given, codec=codec)))
    assert_same_records(warehouse.read(), held)


@needs_public_data
@pytest.mark.parametrize("path", public_files("avro/*.avro"))
def test_public_files(warehouse, path):
    with path.open("rb") as file:
        expected = list(fastavro.reader(file))
    for row in expected if path.stem == "timestamp_logical_types" else []:  # fastavro leaves these as numbers
        row["ts_nanos"] = (EPOCH + timedelta(microseconds=row["ts_nanos"] // 1000)).replace(tzinfo=UTC)
        row["local_ts_nanos"] = EPOCH + timedelta(microseconds=row["local_ts_nanos"] // 1000)
    warehouse.load(path)
    assert_same_records(warehouse.table().scan().to_arrow(), expected)


@needs_public_data
def test_the_published_weather(warehouse):
    warehouse.load(PUBLIC_DATA / "avro/weather-deflate.avro")
    assert_same_records(warehouse.read(), map(json.loads, (PUBLIC_DATA / "avro/weather.json").read_text().splitlines()))


def test_unions_of_several_types(warehouse, write):
    schema = record(
        n=["int", "null", "long"], x=["float", "double"], one=["string"], any=["string", "null", array("int")]
    )
    rows = [
        {"n": ("int", 1), "x": ("float", 0.5), "one": "a", "any": "text"},
        {"n": ("long", 2**40), "x": ("double", 0.1), "one": "b", "any": [1, 2]},
        {"n": None, "x": ("double", 2.0), "one": "c", "any": None},
    ]
    warehouse.load(write("a.avro", written(schema, rows)))
    assert warehouse.rows() == [
        (1, 0.5, "a", {"member0": "text", "member1": None}),
        (2**40, 0.1, "b", {"member0": None, "member1": [1, 2]}),
        (None, 2.0, "c", None),
    ]


def test_types_that_iceberg_writes_and_unknown_ones(warehouse, write):
    schema = record(
        m={**array(record("pair", key="int", value="string")), "logicalType": "map"},
        local=logical("long", "timestamp-micros", **{"adjust-to-utc": False}),
        id={**logical("fixed", "uuid", size=16), "name": "u"},
        unknown=logical("long", "money"),
        unsuited=logical("string", "date"),
    )
    entries = long(-1) + sized(long(7) + sized(b"v")) + long(1) + long(8) + sized(b"w") + long(0)
    warehouse.load(write("a.avro", by_hand(schema, (1, entries + long(5) + SYNC + long(3) + sized(b"soon")))))
    assert warehouse.rows() == [([(7, "v"), (8, "w")], EPOCH.replace(microsecond=5), UUID(bytes=SYNC), 3, "soon")]


def test_a_schema_that_is_not_a_record_gives_one_column(warehouse, write):
    warehouse.load(write("a.avro", written(["null", "string"], ["a", None])))
    assert warehouse.read().to_pydict() == {"value": ["a", None]}


def test_no_rows_and_a_long_header(warehouse, write):
    schema = {**record(id="int"), "doc": "long " * 100_000}
    assert warehouse.load(write("none.avro", by_hand(schema)))["rows_read"] == 0
    warehouse.load(write("one.avro", by_hand(schema, (0, b""), (1, long(4)), (0, b""))))
    assert warehouse.rows() == [(4,)]


@pytest.mark.parametrize("header", [{"org.apache.spark.version": "2.4.8"}, {"org.apache.spark.legacyDateTime": ""}])
def test_sparks_old_calendar(warehouse, write, header):
    schema = record(day=logical("int", "date"), at=logical("long", "timestamp-millis"))
    days = [-719164, -171596, -141428, -141427]  # the second is 29 February 1500
    block = len(days), b"".join(long(day) + long(day * 86_400_000 + 1) for day in days)
    assert warehouse.load(write("a.avro", by_hand(schema, block, header=header)), reject_limit=1)["rows_rejected"] == 1
    expected = [date(1, 1, 1), date(1582, 10, 4), date(1582, 10, 15)]
    assert warehouse.rows() == [(day, datetime.combine(day, time(microsecond=1000), UTC)) for day in expected]
    local = by_hand(schema, block, header=header | {"org.apache.spark.timeZone": "Asia/Tokyo"})
    assert "row 1, column at: a timestamp before 1900" in warehouse.refuse(write("b.avro", local))


@pytest.mark.parametrize(("int96", "version"), [(False, "2.4.8"), (True, "3.0.3")])
def test_parquet_has_sparks_old_calendar_too(warehouse, write, int96, version):
    days = pa.array([-719164, None, -171596, 0])
    table = pa.table({"at": pa.compute.multiply(days, 86_400_000).cast(pa.timestamp("ms", "UTC"))})
    for into, written_by, first in [("old", version, -719162), ("new", "3.1.0", -719164)]:
        labelled = table.replace_schema_metadata({"org.apache.spark.version": written_by})
        source = write(f"{into}.parquet", labelled, use_deprecated_int96_timestamps=int96)
        assert warehouse.load(source, into=into, reject_limit=1)["rows_rejected"] == (into == "old")
        assert warehouse.read(into)["at"].cast(pa.int64())[0].as_py() == first * 86_400_000_000
    assert warehouse.read("old_rejects")["line"].to_pylist() == [3]


def test_bad_values_reject_their_rows(warehouse, write):
    price = logical("bytes", "decimal", precision=2, scale=1)
    schema = record(
        id="int", items=array(["null", record("item", name="string", price=price)]), key=logical("string", "uuid")
    )
    key = sized(str(UUID(int=1)).encode())

    def row(number, name=b"n", cents=b"\5", key=key):
        return long(number) + long(2) + long(0) + long(1) + sized(name) + sized(cents) + long(0) + key

    rows = [
        row(1),
        row(2, name=b"\xff"),
        row(3, cents=b"\x64"),
        row(4, key=sized(b"x")),
        row(5, key=sized(b"")),
        row(6),
    ]
    source = write("a.avro", by_hand(schema, (2, b"".join(rows[:2])), (4, b"".join(rows[2:]))))
    assert 'a.avro row 2, column items: "\\xFF" is not valid UTF-8' in warehouse.refuse(source)
    warehouse.load(source, reject_limit=4)
    assert warehouse.read()["id"].to_pylist() == [1, 6]
    rejects = warehouse.read("t_rejects").sort_by("line").to_pylist()
    assert [(r["line"], r["column_name"]) for r in rejects] == [(2, "items"), (3, "items"), (4, "key"), (5, "key")]
    assert json.loads(rejects[2]["raw"])["items"] == [None, {"name": "n", "price": 0.5}]


@pytest.mark.threads
@pytest.mark.parametrize("block_rows", [7, 3000, 60_000])
def test_threads_share_a_file_and_know_each_rows_number(warehouse, write, block_rows):
    count = 60_000
    rows = [struct.pack("<d", n + (n % 9973 == 0) / 2) + b"\x3c" + b"%030d" % n for n in range(1, count + 1)]
    blocks = [(len(part := rows[n : n + block_rows]), b"".join(part)) for n in range(0, count, block_rows)]
    source = write("a.avro", by_hand(record(id="double", text="string"), *blocks))
    warehouse.load(source, columns="id INT, text STRING", reject_limit=9, threads=4)
    assert warehouse.rows() == [(n, f"{n:030}") for n in range(1, count + 1) if n % 9973]
    assert sorted(warehouse.read("t_rejects")["line"].to_pylist()) == list(range(9973, count, 9973))
    warehouse.load(
        write("b.avro", by_hand(record(id="double", text="string"), *blocks * 2)),
        merge_key="id",
        reject_limit=99,
        threads=4,
    )
    assert warehouse.table().scan().count() == count - count // 9973
    assert "cut short" in warehouse.refuse(write("cut.avro", source.read_bytes()[:1_500_000]), into="u", threads=4)


def deep(levels):
    return array(deep(levels - 1)) if levels else "int"


def doubling(levels):
    return record(f"n{levels}", a=doubling(levels - 1), b=f"n{levels - 1}") if levels else record("n0", a="null")


ONE_INT = record(id="int")
REFUSALS = {
    "not an Avro file": b"id\n1\n",
    "header is cut short": by_hand(ONE_INT)[:-1],
    "row 2: the Avro file is cut short": by_hand(ONE_INT, (1, b"\2"), (1, b"\2"))[:-1],
    "row 1: the Avro file is cut short or corrupt": by_hand(ONE_INT, (1, b"\2"))[:-1] + b"?",
    "bytes left over": by_hand(ONE_INT, (1, b"\2\2")),
    "false count": by_hand(ONE_INT, (3, b"\2\2")),
    "row 2: an Avro record is corrupt": by_hand(ONE_INT, (2, b"\2" + long(2**31))),
    "checksum": by_hand(ONE_INT, (1, b"\1\0\2" + zlib.crc32(b"\4").to_bytes(4)), header={"avro.codec": "snappy"}),
    'codec "lzo" is not supported': by_hand(ONE_INT, header={"avro.codec": "lzo"}),
    "recursive": by_hand(record(next=["null", "row"])),
    "column x has a struct without fields": by_hand(record(x=record("empty"))),
    "column x is a decimal of more than 38": by_hand(record(x=logical("bytes", "decimal", precision=39))),
    "nested 64 levels": by_hand(record(x=deep(63))),
    "more than 131072 fields": by_hand(doubling(40)),
    "more than 1024 MiB": by_hand(record(x=array("null")), (1, long(2**30) + long(0))),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_refusals(warehouse, write, message):
    refusal = warehouse.refuse(write("bad.avro", REFUSALS[message]), reject_limit="unlimited")
    assert "bad.avro" in refusal
    assert message in refusal


def test_sql_reads_only_the_columns_that_it_needs(warehouse, write):
    schema = record(tags=array("string"), id="int", huge=logical("bytes", "decimal", precision=50), name="string")
    rows = [{"tags": ["a"] * n, "id": n, "huge": Decimal(n), "name": f"n{n}"} for n in range(3)]
    folder = write("a.avro", written(schema, rows)).parent
    statements = f"""CREATE DIRECTORY d AS '{folder}';
        CREATE TABLE e (name VARCHAR2(9), id NUMBER) ORGANIZATION EXTERNAL (TYPE ORACLE_BIGDATA DEFAULT DIRECTORY d
          ACCESS PARAMETERS (com.oracle.bigdata.fileformat=avro) LOCATION ('*.avro'));
        SELECT * FROM e WHERE id > 0 ORDER BY id;"""
    assert sql.select(warehouse, statements) == ["n1,1", "n2,2"]


def test_dbms_cloud(warehouse, write):
    write("a.avro", written(record(id="int", name="string"), [{"id": 1, "name": "a"}]))
    files = write("b.avro", written(record(id="long"), [{"id": 2**40}])).parent / "*.avro"
    statements = f"""CREATE TABLE t (id NUMBER(18), name VARCHAR2(9));
        BEGIN
          DBMS_CLOUD.CREATE_EXTERNAL_TABLE('e', NULL, '{files}', format => '{{"type":"avro", "schema":"all"}}');
          DBMS_CLOUD.COPY_DATA('t', NULL, '{files}', format => '{{"type":"avro"}}');
        END;\n/\n"""
    sql.run(warehouse, statements)
    assert sql.stored(warehouse) == [(1, "a"), (2**40, None)]
    assert sql.select(warehouse, "SELECT count(*), sum(id), max(name) FROM e;") == [f"2,{2**40 + 1},a"]
    assert sql.select(warehouse, "SELECT count(name) FROM e;") == ["1"]


@pytest.mark.parametrize("codec", ["null", "deflate", "zstandard", "bzip2", "snappy", "xz", "lz4"])
def test_a_large_block_is_read_in_parts(warehouse, write, codec):
    rng = random.Random(1)
    rows = [{"id": i, "v": rng.randbytes(700_000 if i == 3000 else i % 200)} for i in range(6000)]
    content = written(record(id="long", v="bytes"), rows, codec=codec, sync_interval=1_150_000)
    warehouse.load(write("a.avro", content))
    assert warehouse.read().sort_by("id").to_pylist() == rows


@pytest.mark.parametrize("codec", ["zstandard", "snappy", "lz4"])
def test_small_blocks_that_unpack_to_much_are_read_in_parts(warehouse, write, codec):
    rows = [{"id": i, "v": str(i % 10) * 1000} for i in range(18_000)]
    content = written(record(id="long", v="string"), rows, codec=codec, sync_interval=8_500_000)
    warehouse.load(write("a.avro", content), memory="32MB")
    assert warehouse.read().sort_by("id").to_pylist() == rows


@pytest.mark.parametrize("codec", ["snappy", "xz", "lz4"])
def test_a_large_block_that_is_damaged(warehouse, write, codec):
    rows = [{"v": random.Random(i).randbytes(100)} for i in range(4000)]
    content = written(record(v="bytes"), rows, codec=codec, sync_interval=2**30)
    stored = content[content.index(content[-16:]) + 16 + len(long(4000)) + len(long(400_000)) : -16]
    whole, short, longer = (
        by_hand(record(v="bytes"), (4000, block), header={"avro.codec": codec})
        for block in (stored, stored[:-9], stored + b"?" * 20)
    )
    assert "damaged" in warehouse.refuse(write("a.avro", longer))
    assert ("too soon" if codec == "xz" else "damaged") in warehouse.refuse(write("b.avro", short))
    assert warehouse.load(write("c.avro", whole))["rows_loaded"] == 4000


def test_a_snappy_copy_may_reach_to_the_start_of_a_large_block(warehouse, write):
    plain = b"".join(sized(random.Random(i).randbytes(63)) for i in range(20_000))
    literal = b"\xfc" + struct.pack("<I", len(plain) - 1) + plain
    copies = (b"\xff" + struct.pack("<I", len(plain))) * 20_000
    stored = long(len(plain)) + literal + copies  # in zigzag form, a number is its double
    good, bad = (
        by_hand(record(v="bytes"), (40_000, stored + struct.pack(">I", crc)), header={"avro.codec": "snappy"})
        for crc in (zlib.crc32(plain * 2), 0)
    )
    assert "does not match its checksum" in warehouse.refuse(write("a.avro", bad))
    warehouse.load(write("b.avro", good))
    assert b"".join(map(sized, warehouse.read()["v"].to_pylist())) == plain * 2


@pytest.mark.parametrize(("count", "message"), [(399_999, "bytes left over"), (400_001, "record is corrupt")])
def test_a_large_block_with_a_false_count(warehouse, write, count, message):
    content = by_hand(record(id="long"), (count, b"\2" * 400_000))
    assert message in warehouse.refuse(write("a.avro", content))
    assert "cut short or corrupt" in warehouse.refuse(write("b.avro", content[:-1] + b"?"))
