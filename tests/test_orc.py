"""ORC files load with the values that their writer was given. pyarrow and pyorc write with ORC's C++ library, and Spark
with its Java one."""

import gzip
import io
import json
import random
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.orc
import pyorc
import pytest

from conftest import USES_SPARK
from support import avro, sql
from support.compare import assert_same_by_id, assert_same_records, assert_same_rows
from support.paths import PUBLIC_DATA, needs_public_data, public_files


def written(table, **options):
    out = io.BytesIO()
    pyarrow.orc.write_table(table, out, **options)
    return out.getvalue()


def of_rows(schema, rows, **options):
    """pyorc has the types and the time zones that pyarrow lacks."""
    out = io.BytesIO()
    with pyorc.Writer(out, schema, **{"compression": pyorc.CompressionKind.NONE, **options}) as writer:
        writer.writerows(rows)
    return out.getvalue()


def moment(rng):
    return datetime(1, 1, 2) + timedelta(microseconds=rng.randrange(3 * 10**17))


PRIMITIVES = [
    (pa.bool_(), lambda r: r.random() < 0.5),
    (pa.int8(), lambda r: r.randrange(-128, 128)),
    (pa.int16(), lambda r: r.randrange(-(2**15), 2**15)),
    (pa.int32(), lambda r: r.choice([-(2**31), 2**31 - 1, r.randrange(99)])),
    (pa.int64(), lambda r: r.getrandbits(r.randrange(64)) - 9),
    (pa.float32(), lambda r: r.choice([r.randrange(999) / 8, float("nan"), -0.0])),
    (pa.float64(), lambda r: r.random()),
    (pa.binary(), lambda r: r.randbytes(r.randrange(40))),
    (pa.string(), lambda r: "aé€😀"[: r.randrange(5)] * r.randrange(3)),
    (pa.string(), lambda r: str(r.random())),
    (pa.decimal128(9, 2), lambda r: Decimal(f"{r.randrange(-(10**8), 10**8)}e-2")),
    (pa.decimal128(38, 5), lambda r: Decimal(f"{r.choice('+-')}{r.randrange(1, 10 ** r.randint(1, 38))}e-5")),
    (pa.date32(), lambda r: moment(r).date()),
    (pa.timestamp("us"), moment),
    (pa.timestamp("us", "UTC"), lambda r: moment(r).replace(tzinfo=UTC)),
]


def random_type(rng, depth):
    """An Arrow type, and a function that gives a value of it."""
    kind, make = rng.choice(PRIMITIVES)
    if depth and rng.random() < 0.6:
        (a, make_a), (b, make_b) = random_type(rng, depth - 1), random_type(rng, depth - 1)
        kind, make = rng.choice(
            [
                (pa.struct({"a": a, "b": b}), lambda r: {"a": make_a(r), "b": make_b(r)}),
                (pa.list_(a), lambda r: [make_a(r) for _ in range(r.randrange(4))]),
                (pa.map_(pa.int32(), b), lambda r: [(n, make_b(r)) for n in range(r.randrange(3))]),
            ]
        )
    nulls = rng.choice([0, 0, 0.3, 0.3, 0.97, 1])
    return kind, lambda r: None if r.random() < nulls else make(r)


def random_table(seed, columns, rows):
    rng = random.Random(seed)
    types = [random_type(rng, 3) for _ in range(columns)]
    return pa.table({f"c{n}": pa.array([make(rng) for _ in range(rows)], kind) for n, (kind, make) in enumerate(types)})


@pytest.mark.parametrize(
    ("codec", "version"),
    [("uncompressed", "0.11"), ("zlib", "0.12"), ("snappy", "0.12"), ("lz4", "0.11"), ("zstd", "0.12")],
)
def test_random_schemas_in_each_codec(warehouse, write, codec, version):
    table = random_table(codec, 30, 200)
    options = {"compression": codec, "file_version": version, "dictionary_key_size_threshold": 0.5}
    warehouse.load(write("no_extension", written(table, stripe_size=1024, batch_size=70, **options)))
    assert_same_rows(warehouse.read(), table)


@pytest.mark.parametrize("cpu", ["portable", "avx2", "avx512"])
@pytest.mark.parametrize("version", ["0.11", "0.12"])
def test_every_kind_and_width_of_run(warehouse, write, version, cpu):
    rng, parts = np.random.default_rng(3), []
    for bits in range(1, 64):
        noise = rng.integers(0, 2**bits - 1, 600, endpoint=True)
        outliers = np.where(np.arange(600) % rng.choice([40, 290]) == 9, noise, noise >> bits // 2 + 1)
        steps = np.cumsum((noise >> 10) + 1)
        parts += [
            noise,
            -noise,
            outliers,
            outliers - 999,
            steps,
            -steps,
            noise[:60].repeat(bits % 12 + 1),
            np.arange(99) * bits,
        ]
    numbers = np.concatenate([*parts, [-(2**63), 2**63 - 1] * 9])
    table = pa.table({"id": np.arange(len(numbers)), "n": numbers})
    source = write("a.orc", written(table, file_version=version, compression_strategy="compression"))
    warehouse.load(source, env={"CALVE_CPU": cpu})
    assert_same_by_id(warehouse.read(), table)


@pytest.mark.threads
@pytest.mark.parametrize(("codec", "stride"), [("uncompressed", 1000), ("zstd", 777), ("snappy", 0)])
def test_threads_share_a_stripe_and_know_each_rows_number(warehouse, write, codec, stride):
    count, sample = 40_000, random_table(777, 40, 301)
    table = sample.take(np.arange(count) % 301).append_column("id", pa.array(np.arange(1, count + 1)))
    table = table.append_column(
        "bad", pa.array(np.arange(1, count + 1) % 9973 == 0).cast(pa.int64()).cast(pa.timestamp("ns"))
    )
    options = {"compression": codec, "row_index_stride": stride or 10**9, "dictionary_key_size_threshold": 0.001}
    warehouse.load(write("a.orc", written(table, **options)), reject_limit=9, threads=4, memory="128MB")
    assert sorted(warehouse.read("t_rejects")["line"].to_pylist()) == list(range(9973, count, 9973))
    actual = warehouse.read().sort_by("id")
    assert actual["id"].to_pylist() == [n for n in range(1, count + 1) if n % 9973]
    picked = np.arange(0, len(actual), 131)
    expected = table.take(actual["id"].to_numpy()[picked] - 1)
    assert_same_rows(actual.take(picked).drop_columns("bad"), expected.drop_columns("bad"))


def as_published(value, kind):
    """A loaded value in the notation of ORC's expected files."""
    if value is None:
        return None
    if pa.types.is_struct(kind):
        return {f.name: as_published(value[f.name], f.type) for f in kind}
    if pa.types.is_map(kind):
        return [{"key": key, "value": as_published(item, kind.item_type)} for key, item in value]
    if pa.types.is_list(kind):
        return [as_published(item, kind.value_type) for item in value]
    if pa.types.is_timestamp(kind):
        return f"{value:%Y-%m-%d %H:%M:%S}.{f'{value:%f}'.rstrip('0') or 0}"
    if pa.types.is_floating(kind):
        return Decimal(f"{value:.7g}" if kind == pa.float32() else f"{value:.14g}")
    return list(value) if isinstance(value, bytes) else str(value) if isinstance(value, date) else value


def published(path):
    return [
        json.loads(line, parse_float=Decimal)
        for line in gzip.decompress(path.with_suffix(".jsn.gz").read_bytes()).splitlines()
    ]


@needs_public_data
@pytest.mark.parametrize("path", [p for p in public_files("orc/*.orc") if "testTimestamp" not in p.id])
def test_public_files(warehouse, path):
    warehouse.load(path, threads=1)
    actual = warehouse.read()
    if "Zstd" in path.name:  # the one without an expected file
        assert_same_rows(actual, pyarrow.orc.read_table(path))
    else:
        assert [as_published(row, pa.struct(actual.schema)) for row in actual.to_pylist()] == published(path)


@needs_public_data
def test_nanoseconds_are_refused_unless_a_column_takes_them(warehouse):
    path = PUBLIC_DATA / "orc/TestOrcFile.testTimestamp.orc"
    assert "row 2, column value" in warehouse.refuse(path)
    warehouse.load(path, columns="value STRING")
    exact = [np.datetime64(text, "ns") for text in warehouse.read()["value"].to_pylist()]
    assert exact == [np.datetime64(text, "ns") for text in published(path)]


@pytest.mark.parametrize("zone", ["America/Los_Angeles", "Australia/Lord_Howe", "Europe/Dublin", "Asia/Kolkata"])
def test_a_timestamp_is_what_the_writers_clock_showed(warehouse, write, zone):
    rng = random.Random(zone)
    instants = [
        datetime(1850, 1, 1, tzinfo=UTC) + timedelta(hours=rng.randrange(8760 * 1500), microseconds=n)
        for n in range(3000)
    ]
    local = [instant.astimezone(ZoneInfo(zone)) for instant in instants]
    source = of_rows("struct<clock:timestamp>", [(at,) for at in local], timezone=ZoneInfo(zone))
    warehouse.load(write("a.orc", source))
    assert warehouse.rows() == sorted((at.replace(tzinfo=None),) for at in local)
    unknown = source.replace(zone.encode(), b"../" + zone.encode()[3:])
    assert "is not in this system's database" in warehouse.refuse(write("b.orc", unknown))


def test_unions_chars_and_the_types_that_others_note(warehouse, write):
    schema = pyorc.TypeDescription.from_string("struct<u:uniontype<int,string>,c:char(3),t:bigint,n:bigint,f:binary>")
    schema["t"].set_attributes({"iceberg.long-type": "TIME"})
    schema["n"].set_attributes({"spark.sql.catalyst.type": "timestamp_ntz"})
    schema["f"].set_attributes({"iceberg.binary-type": "FIXED", "iceberg.length": "2"})
    warehouse.load(write("a.orc", of_rows(schema, [(1, "a", 5, 6, b"xy"), ("s", None, None, None, None), (None,) * 5])))
    at = datetime(1970, 1, 1, microsecond=6)
    none = dict.fromkeys("ctnf")
    assert_same_records(
        warehouse.read(),
        [
            {
                "u": {"tag": 0, "field0": 1, "field1": None},
                "c": "a  ",
                "t": at.time().replace(microsecond=5),
                "n": at,
                "f": b"xy",
            },
            {"u": {"tag": 1, "field0": None, "field1": "s"}, **none},
            {"u": None, **none},
        ],
    )
    assert warehouse.types()["f"] == "fixed[2]"


@pytest.mark.parametrize("dictionaries", [0.0, 1.0])
def test_bad_values_reject_their_rows(warehouse, write, dictionaries):
    rows = [(1, None, {}), (2, [None, ("ok",), ("BAD",)], {}), (3, [], {None: 1}), (4, [("ok",)], {1: 2})]
    source = of_rows(
        "struct<id:int,items:array<struct<name:string>>,m:map<int,int>>", rows, dict_key_size_threshold=dictionaries
    )
    warehouse.load(write("a.orc", source.replace(b"BAD", b"B\xffD")), reject_limit=2)
    assert warehouse.read()["id"].to_pylist() == [1, 4]
    first, second = warehouse.read("t_rejects").sort_by("line").to_pylist()
    assert (first["line"], first["column_name"], second["line"], second["column_name"]) == (2, "items", 3, "m")
    assert "UTF-8" in first["reason"]
    assert "NULL key" in second["reason"]
    assert json.loads(first["raw"])["id"] == 2


def test_a_file_of_no_bytes_has_no_rows(warehouse, write):
    sources = [write("0.orc", b""), write("1.orc", of_rows("struct<id:int>", [(1,)]))]
    warehouse.load(*sources)
    warehouse.load(*sources, into="declared", columns="id INT")
    assert warehouse.rows() == warehouse.rows("declared") == [(1,)]
    create = f"DBMS_CLOUD.CREATE_EXTERNAL_TABLE('e', NULL, '{sources[0].parent}/*', format => '{{\"type\":\"orc\"}}');"
    assert sql.select(warehouse, f"BEGIN {create} END;\n/\nSELECT id FROM e;") == ["1"]


def test_text_that_starts_like_orc_is_text(warehouse, write):
    warehouse.load(write("people", "ORCID,n\n0000-0001,2\n"))
    assert warehouse.rows() == [("0000-0001", 2)]


SMALL = of_rows("struct<id:int>", [(n,) for n in range(300)])
REFUSALS = {
    "not an ORC file": b"id\n1\n",
    "cut short": SMALL[:-9],
    "stripe 1: column id: the ORC file is damaged": SMALL.replace(b"\xc1\x2b\x00\x02", b"\xc1\x2a\x00\x02"),
    "version 1.12": SMALL.replace(b"\x22\x02\x00\x0c", b"\x22\x02\x01\x0c"),
    "column x has a struct without fields": of_rows("struct<x:struct<>>", []),
    "nested 64 levels": of_rows(f"struct<x:{'array<' * 63}int{'>' * 63}>", []),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_refusals(warehouse, write, message):
    refusal = warehouse.refuse(write("bad.orc", REFUSALS[message]), reject_limit="unlimited")
    assert "bad.orc" in refusal
    assert message in refusal


def test_sql_reads_only_the_columns_that_it_needs(warehouse, write):
    source = of_rows("struct<id:int,name:string>", [(n, f"n{n}") for n in range(300)])
    files = write("a.orc", source).parent / "*.orc"
    statements = f"""CREATE TABLE t (id NUMBER(9), name VARCHAR2(9));
        BEGIN
          DBMS_CLOUD.CREATE_EXTERNAL_TABLE('e', NULL, '{files}', format => '{{"type":"orc"}}');
          DBMS_CLOUD.COPY_DATA('t', NULL, '{files}', format => '{{"type":"orc"}}');
        END;\n/\n"""
    sql.run(warehouse, statements)
    assert sql.stored(warehouse) == [(n, f"n{n}") for n in range(300)]
    write("a.orc", source.replace(b"\xc1\x2b\x00\x02", b"\xc1\x2a\x00\x02"))
    assert sql.select(warehouse, "SELECT count(*), max(name) FROM e;") == ["300,n99"]
    assert sql.select(warehouse, "SELECT count(*) FROM e;") == ["300"]
    assert "damaged" in warehouse.run("sql", "SELECT max(id) FROM e;", expect=None).stderr


@pytest.fixture(params=[pytest.param("spark", marks=USES_SPARK)])
def java(spark):
    """Spark, with its JVM in a time zone that has a history."""
    zones = spark.root._jvm.java.util.TimeZone
    before, session = zones.getDefault(), spark.root.newSession()
    zones.setDefault(zones.getTimeZone("America/Los_Angeles"))
    session.conf.set("spark.sql.session.timeZone", "America/Los_Angeles")
    yield session
    zones.setDefault(before)


def test_javas_writer_with_its_calendar_and_time_zone(warehouse, tmp_path, java):
    """Around noon, since a clock skips some of the small hours. The filler makes the stripe worth sharing."""
    filler = ", ".join(f"true AS f{n}" for n in range(80))
    rows = """SELECT id, day, to_timestamp(concat(day, ' 12:34:56.', id % 1000)) AS at,
                CAST(id / 8 AS DECIMAL(20, 4)) AS price, IF(id % 7 = 0, NULL, concat('name ', id % 5000)) AS name,
                md5(CAST(id % 19000 AS STRING)) AS text, array(id, NULL, id % 3) AS items, id % 3 = 0 AS flag
              FROM (SELECT id, date_add(DATE '0001-01-01', CAST(id * 19 AS INT)) AS day FROM range(0, 52000, 1, 1))
              WHERE day NOT BETWEEN '1582-10-05' AND '1582-10-14'"""
    java.sql(f"SELECT *, {filler} FROM ({rows})").write.orc(str(tmp_path / "orc"), compression="lzo")
    expected = java.sql(
        f"SELECT id, day, CAST(at AS TIMESTAMP_NTZ) AS at, price, name, text, items, flag FROM ({rows})"
    ).toArrow()
    warehouse.load(tmp_path / "orc/*.orc", threads=2)
    actual = warehouse.read().select(expected.column_names)
    assert_same_by_id(actual, expected.cast(actual.schema))


@pytest.mark.threads
def test_orc_and_avro_on_object_storage(warehouse, bucket):
    rng = np.random.default_rng(1)
    table = pa.table({"id": np.arange(100_000), "a": rng.random(100_000), "b": rng.random(100_000)})
    schema = avro.record(id="long", a="double", b="double")
    for kind, content in [
        ("orc", written(table, stripe_size=2**20)),
        ("avro", avro.written(schema, table.to_pylist())),
    ]:
        bucket.put(f"a.{kind}", content)
        warehouse.load(f"{bucket.uri}/a.{kind}", into=kind, threads=3)
        assert_same_by_id(warehouse.read(kind), table)
        create = f"""DBMS_CLOUD.CREATE_EXTERNAL_TABLE('e_{kind}', NULL, '{bucket.uri}/a.{kind}',
                       format => '{{"type":"{kind}"}}');"""
        assert sql.select(warehouse, f"BEGIN {create} END;\n/\nSELECT sum(id) FROM e_{kind};") == ["4999950000"]


def test_a_hive_transactional_table_is_refused(warehouse, write):
    event = "operation:int,originalTransaction:bigint,bucket:int,rowId:bigint,currentTransaction:bigint"
    source = write("bucket_00000", of_rows(f"struct<{event},row:struct<id:int>>", [(0, 1, 0, 0, 1, (7,))]))
    assert "Hive transactional table" in warehouse.refuse(source)


def test_brotli(warehouse, write):
    """Only Java's writer has this codec, and only with a library that Spark lacks, so the file is put together here."""

    def varint(n):
        return bytes([n]) if n < 128 else bytes([n & 127 | 128]) + varint(n >> 7)

    def message(*fields):
        return b"".join(
            varint(key << 3) + varint(v) if isinstance(v, int) else varint(key << 3 | 2) + varint(len(v)) + v
            for key, v in fields
        )

    def chunks(plain):
        packed = (pa.compress(plain[at : at + 1024], "brotli", asbytes=True) for at in range(0, len(plain), 1024))
        return b"".join((2 * len(chunk)).to_bytes(3, "little") + chunk for chunk in packed)

    numbers = np.arange(1000, dtype="<f8")
    data = chunks(numbers.tobytes())
    streams = chunks(message((1, message((1, 1), (2, 1), (3, len(data)))), *[(2, message((1, 0)))] * 2))
    stripe = message((1, 3), (2, 0), (3, len(data)), (4, len(streams)), (5, 1000))
    footer = chunks(message((3, stripe), (4, message((1, 12), (2, b"\1"), (3, b"v"))), (4, message((1, 6))), (6, 1000)))
    script = message((1, len(footer)), (2, 6), (3, 1024), (4, b"\0\x0c"), (8000, b"ORC"))
    warehouse.load(write("a.orc", b"ORC" + data + streams + footer + script + bytes([len(script)])))
    assert warehouse.rows() == [(n,) for n in numbers]
