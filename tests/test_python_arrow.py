"""Arrow streams into tables, from the programs that make them, and out of queries."""

import json
import random
import sqlite3
import struct
import uuid
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from support.library import calve


@pytest.fixture
def db(warehouse):
    with calve.connect(warehouse.path, threads=2) as connection:
        yield connection


def stored(warehouse, name="t"):
    """Column v in the order of column n, read by pyarrow from the data files."""
    return warehouse.read(name).sort_by("n")["v"].to_pylist()


def numbered(values):
    return pa.table({"n": np.arange(len(values)), "v": values})


def reader(batches):
    batches = iter(batches)
    first = next(batches)
    return pa.RecordBatchReader.from_batches(first.schema, (b for part in ([first], batches) for b in part))


MOMENT = datetime(1969, 12, 31, 23, 59, 58)
TEXTS = ["", "é", "twelve bytes", "thirteen bytes", "x" * 100]
SAME = [
    *[(t, "int", [0, 127, -128]) for t in (pa.int8(), pa.int16(), pa.int32())],
    (pa.uint8(), "int", [255]),
    (pa.uint16(), "int", [65535]),
    (pa.uint32(), "long", [2**32 - 1]),
    (pa.int64(), "long", [-(2**63), 2**63 - 1]),
    (pa.uint64(), "decimal(20,0)", [2**64 - 1, 5]),
    (pa.bool_(), "boolean", [True, False, True]),
    (pa.float16(), "float", [1.5, -65504.0, 2**-24, float("inf")]),
    (pa.float32(), "float", [0.25]),
    (pa.float64(), "double", [1e300]),
    *[(t, "string", TEXTS) for t in (pa.string(), pa.large_string(), pa.string_view())],
    *[(t, "binary", [b"", b"\xff" * 40]) for t in (pa.binary(), pa.large_binary(), pa.binary_view())],
    (pa.binary(3), "fixed[3]", [b"abc"]),
    (pa.uuid(), "uuid", [uuid.UUID(int=7)]),
    (pa.decimal32(5, 2), "decimal(5,2)", [Decimal("-999.99")]),
    (pa.decimal64(18, 3), "decimal(18,3)", [Decimal("123456789012345.678")]),
    (pa.decimal128(38, 10), "decimal(38,10)", [Decimal("-" + "9" * 28), Decimal("0.1")]),
    (pa.decimal256(38, 0), "decimal(38,0)", [Decimal("-" + "9" * 38), 1]),
    (pa.decimal128(3, -2), "decimal(5,0)", [Decimal("123E2")]),
    *[(t, "date", [date(1, 1, 1), date(1969, 12, 31)]) for t in (pa.date32(), pa.date64())],
    *[(t, "time", [time(23, 59, 59)]) for t in (pa.time32("s"), pa.time32("ms"), pa.time64("us"), pa.time64("ns"))],
    *[(pa.timestamp(unit), "timestamp", [MOMENT]) for unit in ("s", "ms", "us", "ns")],
    *[(pa.timestamp(u, "Asia/Tokyo"), "timestamptz", [MOMENT.replace(tzinfo=UTC)]) for u in ("s", "ms", "us", "ns")],
    (pa.null(), "string", [None]),
]


def test_every_flat_type_whole_sliced_coded_and_in_runs(db, warehouse):
    columns, expected, types = {}, {}, {}
    for number, (arrow_type, iceberg_type, values) in enumerate(SAME):
        rows = ([*values, None] * 30)[:30]
        plain = pa.array(rows, arrow_type)
        forms = {
            "sliced": (plain[3:23], rows[3:23]),
            "coded": (
                pa.DictionaryArray.from_arrays(pa.array([4, None, 0, 1, 2] * 5, pa.uint8()), plain[1:7])[5:],
                [rows[5], None, rows[1], rows[2], rows[3]] * 4,
            ),
            "runs": (
                pa.RunEndEncodedArray.from_arrays(pa.array([3, 4, 15, 30], pa.int16()), plain[:4])[2:22],
                [rows[0], rows[1], *[rows[2]] * 11, *[rows[3]] * 7],
            ),
        }
        for form, (array, wanted) in forms.items():
            name = f"{form}{number}"
            columns[name], expected[name], types[name] = array, wanted, iceberg_type
    assert db.load(pa.table(columns), into="t").rows_loaded == 20
    assert warehouse.types() == types
    assert warehouse.read().to_pydict() == expected
    result = db.sql("SELECT * FROM t").to_arrow()
    result.validate(full=True)
    assert result.to_pydict() == expected


def test_durations_become_seconds_and_intervals_text(db, warehouse):
    durations = {unit: pa.array([-90_061, None], pa.duration(unit)) for unit in ("s", "ms", "us", "ns")}
    interval = pa.array([pa.MonthDayNano([14, -2, 3_500_000_000]), None])
    db.load(pa.table({**durations, "i": interval, "b": pa.array([2, 0], pa.int8()).view(pa.bool8())}), into="t")
    assert set(warehouse.types().values()) == {"decimal(28,9)", "string", "boolean"}
    seconds = [Decimal(-90_061).scaleb(-digits) for digits in (0, 3, 6, 9)]
    assert warehouse.rows() == [(*seconds, "P14M-2DT3.5S", True), (None,) * 5 + (False,)]


def random_type(rng, depth=0):
    if depth == 3 or rng.random() < 0.15 * depth:
        return rng.choice([pa.int16(), pa.bool_(), pa.string(), pa.string_view(), pa.dictionary(pa.int8(), pa.utf8())])
    inner = random_type(rng, depth + 1)
    return rng.choice(
        [
            *(make(inner) for make in (pa.list_, pa.large_list, pa.list_view, pa.large_list_view)),
            pa.list_(inner, 2),
            pa.map_(pa.string(), inner),
            pa.struct({"a": inner, "b": random_type(rng, depth + 1)}),
        ]
    )


def random_value(rng, t):
    if rng.random() < 0.2:
        return None
    if pa.types.is_struct(t):
        return {field.name: random_value(rng, field.type) for field in t}
    if pa.types.is_map(t):
        return [(str(key), random_value(rng, t.item_type)) for key in range(rng.randrange(3))]
    if pa.types.is_nested(t):
        return [random_value(rng, t.value_type) for _ in range(getattr(t, "list_size", rng.randrange(4)))]
    return rng.randrange(999) if t == pa.int16() else rng.random() < 0.5 if t == pa.bool_() else rng.choice(TEXTS)


@pytest.mark.parametrize("seed", range(4))
def test_random_nested_columns_go_in_and_come_out(db, warehouse, seed):
    rng, columns, expected = random.Random(seed), {"n": np.arange(50)}, {"n": list(range(50))}
    for number in range(25):
        t, skipped = random_type(rng), rng.randrange(9)
        values = [random_value(rng, t) for _ in range(50 + skipped)]
        columns[f"c{number}"], expected[f"c{number}"] = pa.array(values, t)[skipped:], values[skipped:]
    db.load(reader(pa.table(columns).to_batches(17)), into="t")
    assert warehouse.read().sort_by("n").to_pydict() == expected
    for query in ("SELECT * FROM t", "SELECT * FROM t ORDER BY n"):
        result = pa.table(db.sql(query))
        result.validate(full=True)
        assert result.sort_by("n").to_pydict() == expected


def test_what_lies_under_a_null_is_not_read(db, warehouse):
    hidden = pa.array([False, True, False])
    bad_text = pa.array([b"a", b"\xff", b"c"]).view(pa.string())
    columns = {
        "lists": pa.ListArray.from_arrays([0, 1, 2, 3], bad_text, mask=hidden),
        "views": pa.ListViewArray.from_arrays([2, 1, 0], [1, 1, 1], bad_text, mask=hidden),
        "structs": pa.StructArray.from_arrays([bad_text], ["s"], mask=hidden),
        "codes": pa.DictionaryArray.from_arrays([0, None, 2], bad_text),
    }
    db.load(pa.table(columns), into="t")
    assert [list(row.values()) for row in warehouse.read().to_pylist()] == [
        [["a"], ["c"], {"s": "a"}, "a"],
        [None] * 4,
        [["c"], ["a"], {"s": "c"}, "c"],
    ]


def test_unions_become_structs(db, warehouse):
    ids, numbers, texts = pa.array([0, 1, 1, 0], pa.int8()), pa.array([5, 6, 7, None]), pa.array(list("abcd"))
    sparse = pa.UnionArray.from_sparse(ids, [numbers, texts], ["i", "s"])
    dense = pa.UnionArray.from_dense(ids, pa.array([0, 1, 2, 3], pa.int32()), [numbers, texts], ["i", "s"])
    db.load(pa.table({"sparse": sparse[1:], "dense": dense[1:]}), into="t")
    expected = [{"i": None, "s": "b"}, {"i": None, "s": "c"}, None]
    assert warehouse.read().to_pydict() == {"sparse": expected, "dense": expected}


def test_polars(db, warehouse):
    frame = pl.DataFrame(
        {
            "text": ["skipped", "a string of more than twelve bytes", None],
            "category": pl.Series(["z", "a", None], dtype=pl.Categorical),
            "enum": pl.Series(["x", "y", None], dtype=pl.Enum(["x", "y"])),
            "huge": pl.Series([0, -(10**30), None], dtype=pl.Int128),
            "nothing": [None] * 3,
            "array": pl.Series([[0, 0], [1, 2], None], dtype=pl.Array(pl.UInt8, 2)),
            "nested": [None, {"a": ["x", None]}, None],
            "clock": [None, time(1, 2, 3), None],
            "price": [None, Decimal("1.50"), None],
        }
    )[1:]
    db.load(frame, into="t")
    assert warehouse.read().to_pylist() == frame.to_dicts()
    assert pl.DataFrame(db.sql("SELECT * FROM t")).to_dicts() == frame.to_dicts()
    db.load(frame["text"], into="alone")
    assert warehouse.read("alone").to_pydict() == {"text": frame["text"].to_list()}


def test_pandas_keeps_a_named_index_and_drops_row_labels(db, warehouse):
    frame = pd.DataFrame(
        {
            "id": pd.array([1, None, 3, 4], "Int32"),
            "name": pd.Categorical(["a", None, "b", "b"]),
            "at": pd.to_datetime(["2024-05-01", None, "2024-05-02", "2024-05-03"]).as_unit("ns"),
            "x": [0.5, np.nan, 1, 2],
        }
    )
    db.load(frame.iloc[[0, 1, 3]], into="t")
    assert warehouse.rows() == [(1, "a", datetime(2024, 5, 1), 0.5), (4, "b", datetime(2024, 5, 3), 2), (None,) * 4]
    db.load(pd.DataFrame({"v": [5, 6]}, index=pd.RangeIndex(2, name="n")), into="named")
    assert warehouse.rows("named") == [(0, 5), (1, 6)]


def test_a_pandas_index_that_holds_data_is_not_lost(db, warehouse):
    frame = pd.DataFrame({"k": [3, 3, 4], "v": [1, 2, 5]})
    cases = [
        (frame.groupby("k").v.sum(), ["k", "v"], [(3, 3), (4, 5)]),
        (pd.DataFrame({"v": pd.array([], "Int64")}, index=[]), ["v"], []),
        (pd.Series([1, 2]), ["c1"], [(1,), (2,)]),
        (frame.set_index("k", drop=False), ["k", "v"], [(3, 1), (3, 2), (4, 5)]),
        (frame.set_index("k", append=True), ["k", "v"], [(3, 1), (3, 2), (4, 5)]),
        (pd.DataFrame({"v": [1]}, index=pd.to_datetime(["2024-05-01"])), ["index", "v"], [(datetime(2024, 5, 1), 1)]),
    ]
    for n, (source, names, rows) in enumerate(cases):
        db.load(source, into=f"t{n}")
        assert ([c.name for c in db.inspect(f"t{n}").columns], warehouse.rows(f"t{n}")) == (names, rows)
    assert next(db.cursor().execute("SELECT :1 FROM dual", [pd.NA])) == (None,)


@pytest.mark.parametrize("raised", [KeyboardInterrupt(), SystemExit(3), SystemExit("stop"), KeyError("lost")])
def test_what_a_generator_raises_deep_down_comes_through(db, raised):
    def batches(depth):
        if not depth:
            yield pa.record_batch({"n": [1]})
            raise raised
        yield from (batch for batch in batches(depth - 1))

    with pytest.raises(calve.Error if isinstance(raised, Exception) else type(raised)) as caught:
        db.load(reader(batches(10)), into="t")
    if isinstance(raised, Exception):
        assert str(caught.value).endswith("KeyError: 'lost'")
    else:
        assert caught.value.args == raised.args


def test_duckdb_in_both_directions_beside_the_librarys_own(db, warehouse):
    with duckdb.connect() as duck:
        source = duck.sql(
            """SELECT range AS n, range::HUGEINT AS huge, 'b'::ENUM('a', 'b') AS e, INTERVAL 90 MINUTE AS i, NULL AS z,
                      MAP {'k': [range]} AS m, union_value(s := 'x')::UNION(i INT, s TEXT) AS u, [1, 2]::INT[2] AS a,
                      TIMESTAMP_S '2024-05-01 01:02:03' AS at FROM range(5000)"""
        )
        assert db.load(source, into="t", partition_by="bucket(2, n)").rows_loaded == 5000
        last = (4999, 4999, "b", "P0M0DT5400S", None, [("k", [4999])], {"i": None, "s": "x"}, [1, 2])
        assert tuple(warehouse.read().sort_by("n").to_pylist()[-1].values()) == (*last, datetime(2024, 5, 1, 1, 2, 3))
        joined = db.sql("SELECT a.n FROM t a JOIN t b ON a.n = b.n + 1")  # noqa: F841
        assert duck.sql("SELECT sum(n) FROM joined").fetchall() == [(sum(range(5000)),)]
        with pytest.raises(duckdb.Error, match="can be read once"):
            duck.sql("SELECT sum(n) FROM joined").fetchall()


def test_geoarrow_keeps_its_reference_system(db):
    point = struct.pack("<BIdd", 1, 1, 3, 4)
    marks = {"ARROW:extension:name": "geoarrow.wkb", "ARROW:extension:metadata": '{"crs": "EPSG:3857"}'}
    db.load(pa.table([[point, None]], pa.schema([pa.field("g", pa.binary(), metadata=marks)])), into="t")
    assert db.sql("SELECT t.g.sdo_srid, g FROM t t").fetchall() == [(3857, point), (None, None)]
    result = db.sql("SELECT g FROM t").to_arrow()
    assert json.loads(result.field("g").metadata[b"ARROW:extension:metadata"])["crs"] == "EPSG:3857"
    assert result["g"].to_pylist() == [point, None]


def test_intervals_come_out(db):
    result = db.sql("SELECT INTERVAL '-2' DAY, INTERVAL '-14' MONTH FROM dual").to_arrow()
    assert [column[0].as_py() for column in result.columns] == [timedelta(-2), pa.MonthDayNano([-14, 0, 0])]


@pytest.mark.parametrize(
    ("values", "reason"),
    [
        (pa.array([b"a", b"\xff"]).view(pa.string()), "is not valid UTF-8"),
        (pa.ListArray.from_arrays([0, 2, 3], pa.array([b"a", b"b", b"\xff"]).view(pa.string())), "is not valid UTF-8"),
        (pa.array([0, 1], pa.timestamp("ns")), "1970-01-01"),
        (pa.array([0, 2**62], pa.timestamp("s")), "too many seconds"),
        (pa.array([0, 86_400]).cast(pa.int32()).view(pa.time32("s")), "out of range for a time"),
        (pa.array([0, 1]).view(pa.date64()), "not the start of a date"),
        (pa.array([1, 1000], pa.decimal128(4)).view(pa.decimal128(3)), "more digits than"),
        (pa.array([1, 10**50], pa.decimal256(60)).view(pa.decimal256(38)), "more than 38 digits"),
    ],
)
def test_a_bad_value_fails_the_load_or_is_rejected(db, warehouse, values, reason):
    with pytest.raises(calve.DataError, match=f"the Arrow stream row 2, column v: .*{reason}"):
        db.load(numbered(values), into="t")
    assert not warehouse.exists()
    report = db.load(numbered(values), into="t", reject_limit=1)
    assert (report.rows_loaded, report.rows_rejected, report.rejects_table) == (1, 1, "main.t_rejects")
    assert db.sql("SELECT source, line, column_name FROM t_rejects").fetchall() == [("the Arrow stream", 2, "v")]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (numbered(pa.array([1], pa.decimal256(39))), "column v: .* more than 38 digits"),
        (numbered(pa.array([{}], pa.struct([]))), "column v: .* at least one member"),
        (numbered(pa.DictionaryArray.from_arrays([1], ["a"], safe=False)), "column v: .* outside its dictionary"),
        (pa.table([[1], [2]], ["a", "A"]), "must differ in more than case"),
        (pd.DataFrame({"v": pd.period_range("2024", periods=1)}), "column v: .* to_timestamp"),
        (pa.table({}), "at least one column"),
    ],
)
def test_what_no_table_can_hold_is_refused(db, warehouse, table, message):
    with pytest.raises(calve.DataError, match=message):
        db.load(table, into="t", reject_limit="unlimited")
    assert not warehouse.exists()


def test_an_empty_stream_creates_its_table_and_later_ones_are_cast_to_it(db, warehouse):
    assert db.load(pa.table({"n": [1], "v": [Decimal("1.25")]})[:0], into="t").created
    db.load(pa.table({"V": ["2.5"], "N": pa.array([1], pa.int8())}), into="t")
    assert db.load(pa.table({"n": [2], "more": [True]}), into="t", evolve=True).evolved
    assert sorted(db.sql("SELECT * FROM t")) == [(1, Decimal("2.50"), None), (2, None, True)]


@pytest.mark.threads
def test_wide_rows_are_cut_to_the_budget(warehouse):
    sizes = [10] * 3000 + [3_000_000] * 4 + [10] * 70_000
    with calve.connect(warehouse.path, memory="64MB") as db:
        db.load(numbered(pc.binary_repeat("x", sizes)), into="t")
    assert pc.binary_length(warehouse.read().sort_by("n")["v"]).to_pylist() == sizes


@pytest.mark.threads
def test_keys_hold_for_a_stream_that_is_too_large_to_be_kept_otherwise(db, warehouse):
    def batches():
        keys = np.arange(600_000)
        keys[[70_000, 599_999]] = 5
        return reader(pa.table({"k": keys, "v": np.arange(600_000), "w": keys}).to_batches(100_000))

    db.sql("CREATE TABLE t (k NUMBER(18) PRIMARY KEY, v NUMBER(18), w NUMBER(18))")
    assert db.load(batches(), into="t", reject_limit=2).rows_rejected == 2
    assert sorted(db.sql("SELECT line FROM t_rejects")) == [(70_001,), (600_000,)]
    assert db.sql("SELECT v FROM t WHERE k = 5").fetchall() == [(5,)]
    assert db.load(batches(), into="merged", merge_key="k").rows_superseded == 2
    assert db.sql("SELECT v FROM merged WHERE k = 5").fetchall() == [(599_999,)]
    assert len(warehouse.read()) == len(warehouse.read("merged")) == 599_998


@pytest.mark.parametrize("rows", [10, 2_000_000])
def test_a_rival_who_creates_the_table_meanwhile_costs_no_row(db, warehouse, rows):
    def batches():
        yield pa.record_batch({"n": np.arange(rows)})
        with calve.connect(warehouse.path) as rival:
            rival.load(pa.table({"n": [-1]}), into="t")

    if rows == 10:
        db.load(reader(batches()), into="t")
    else:
        with pytest.raises(calve.OperationalError, match="cannot be read twice") as caught:
            db.load(reader(batches()), into="t")
        assert caught.value.kind == "conflict"
    assert warehouse.rows() == [(n,) for n in range(-1, 10 if rows == 10 else 0)]
    assert warehouse.stray_files() == set()


def test_a_generator_runs_on_the_callers_thread_and_its_failure_changes_nothing(db, warehouse):
    tied = sqlite3.connect(":memory:")

    def batches(divisors):
        for divisor in divisors:
            yield pa.record_batch({"n": [tied.execute("SELECT 60").fetchone()[0] // divisor]})

    db.load(reader(batches([1, 2, 3, 4])), into="t")
    before = warehouse.state()
    with pytest.raises(calve.Error, match="ZeroDivisionError"):
        db.load(reader(batches([1, 2, 0])), into="t")
    assert warehouse.state() == before
    assert warehouse.rows() == [(15,), (20,), (30,), (60,)]
    tied.close()


def test_every_array_is_released(db):
    before = pa.total_allocated_bytes()
    db.load(numbered(pa.array(["1"] * 200_000)), into="t", columns="n INT, v INT")
    with pytest.raises(calve.DataError):
        db.load(reader(numbered(pa.array(["x"] * 200_000)).to_batches(70_000)), into="t")
    assert pa.total_allocated_bytes() <= before


@pytest.mark.threads
def test_a_query_can_be_loaded_by_its_own_connection(db, warehouse):
    db.load(numbered(np.arange(200_000)), into="t")
    db.load(db.sql("SELECT n + 200000 AS n, v FROM t"), into="t")
    assert stored(warehouse) == list(range(200_000)) * 2


def test_a_stream_goes_from_bucket_to_bucket(db, warehouse, bucket):
    db.load(numbered(["a", "b"]), into="first", location=f"{bucket.uri}/first")
    db.sql("INSERT INTO first VALUES (2, 'c')")
    db.load(db.sql("SELECT * FROM first"), into="t", location=f"{bucket.uri}/second")
    assert warehouse.table().location() == f"{bucket.uri}/second"
    assert warehouse.table().scan().to_arrow().sort_by("n")["v"].to_pylist() == ["a", "b", "c"]


@pytest.mark.slow
@pytest.mark.xdist_group("shards")
def test_a_stream_goes_to_postgresql_shards(db, shards):
    db.sql("CREATE SHARDED TABLE t (n NUMBER(9) PRIMARY KEY, v NUMBER(9)) PARTITION BY CONSISTENT HASH (n)")
    assert db.load(numbered(np.arange(1000)), into="t").rows_loaded == 1000
    assert sorted(db.sql("SELECT n, v FROM t")) == [(n, n) for n in range(1000)]


def test_a_late_error_reaches_the_reader_of_a_stream(db):
    db.load(numbered(np.arange(300_000)), into="t")
    with pytest.raises((pa.ArrowInvalid, calve.DataError), match="zero"):
        pa.table(db.sql("SELECT 1 / (v - 299999) FROM t"))
    unread = pa.RecordBatchReader.from_stream(db.sql("SELECT * FROM t"))
    db.close()
    with pytest.raises(pa.ArrowInvalid, match="closed before"):
        unread.read_all()
