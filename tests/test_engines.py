"""Other engines read back exactly the input, for every type and transform, and their filters find the right rows."""

import math
import operator
from datetime import UTC, date, datetime, time
from decimal import Decimal
from uuid import UUID

import mmh3
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from support import layout
from support.compare import assert_same_rows
from support.readers import IS_NULL, DuckDB, PyIceberg, Spark
from support.warehouse import Warehouse

HASHED = ["{}", "bucket(7, {})"]
CUT = [*HASHED, "truncate(10, {})"]
BY_DAY = [*HASHED, "year({})", "month({})", "day({})"]
BY_HOUR = [*BY_DAY, "hour({})"]
MOMENTS = [
    datetime(1969, 12, 31, 23, 59, 59, 999999),
    datetime(2017, 11, 16, 22, 31, 8),
    datetime(1970, 1, 1),
    datetime(2024, 2, 29, 23, 0, 0, 1),
    datetime(1900, 1, 1, 0, 30),
    datetime(9999, 12, 31, 23, 59, 59, 999999),
]
# Each is exact as a float, because PyIceberg reads a double in a manifest with only that precision.
FLOATS = [2.0, -0.25, 5.0, 2.0**100, -(2.0**-100), 0.0]


def decimals(precision, scale):
    unscaled = [258, -1, 0, 1420, -129, 128, 10**precision - 1, 20 - 10**precision]
    return pa.array([Decimal(f"{n}e-{scale}") for n in unscaled], pa.decimal128(precision, scale))


# For each Iceberg type: values, of which the first two are also filtered on, and the transforms that apply.
TYPES = {
    "boolean": (pa.array([True, False]), ["{}"]),
    "int": (pa.array([34, -1, 0, -10, 2**31 - 1, 10 - 2**31], pa.int32()), CUT),
    "long": (pa.array([2**53 + 1, -1, 0, 34, 2**63 - 1, 10 - 2**63], pa.int64()), CUT),
    "float": (pa.array(FLOATS, pa.float32()), ["{}"]),
    "double": (pa.array(FLOATS, pa.float64()), ["{}"]),
    "decimal(9,0)": (decimals(9, 0), CUT),
    "decimal(18,2)": (decimals(18, 2), CUT),
    "decimal(21,3)": (decimals(21, 3), CUT),
    "decimal(38,10)": (decimals(38, 10), CUT),
    "date": (pa.array([*(moment.date() for moment in MOMENTS), date(1, 1, 1)]), BY_DAY),
    "time": (pa.array([time(22, 31, 8), time(0), time(23, 59, 59, 999999)]), HASHED),
    "timestamp": (pa.array(MOMENTS), BY_HOUR),
    "timestamptz": (pa.array([moment.replace(tzinfo=UTC) for moment in MOMENTS]), BY_HOUR),
    "string": (
        pa.array(["äöü", "a long value that is cut in the bounds", "", "iceberg", "a b/c#d%20'", "\U0010ffff" * 20]),
        [*HASHED, "truncate(2, {})"],
    ),
    "binary": (pa.array([b"\0\1\2\3", b"\x80" * 20, b"", b"\xff" * 20]), [*HASHED, "truncate(2, {})"]),
    "fixed[3]": (pa.array([b"\0\1\2", b"\x80\0\0", b"\xff\xff\xff"], pa.binary(3)), ["bucket(7, {})"]),
    "uuid": (
        pa.array([UUID("f79c3e09-677c-4bbd-a479-3f349cb785e7").bytes, b"\1" * 8 + b"\x81" * 8, b"\0" * 16], pa.uuid()),
        ["bucket(7, {})"],
    ),
}
PYICEBERG_AND_UUIDS = "PyIceberg cannot compare UUIDs, even in its own tables"
OPERATORS = {"=": operator.eq, "<": operator.lt, ">=": operator.ge}


class Sample:
    """A table with a column of one type for each transform, partitioned by them all, and a last column that is not."""

    def __init__(self, kind):
        values, self.transforms = TYPES[kind]
        values = pa.concat_arrays([values, pa.nulls(1, values.type)])
        ids = range(2 * len(values))
        self.kind = kind
        self.name = "of_" + "".join(filter(str.isalnum, kind))
        self.columns = [f"v{n}" for n in range(len(self.transforms) + 1)]
        picks = [[(i + n) % len(values) for i in ids] for n in range(len(self.transforms))] + [[i // 2 for i in ids]]
        self.rows = pa.table([pa.array(ids), *map(values.take, picks)], ["id", *self.columns])
        self.probes = values[:2].to_pylist()

    def load(self, warehouse):
        source = warehouse.path.with_name(f"{self.name}.parquet")
        pq.write_table(self.rows, source)
        terms = [transform.format(column) for transform, column in zip(self.transforms, self.columns, strict=False)]
        warehouse.load(source, into=self.name, partition_by=", ".join(terms))

    def matching_ids(self, column, comparison, probe):
        values = enumerate(self.rows[column].to_pylist())
        if comparison == IS_NULL:
            return [i for i, value in values if value is None]
        return [i for i, value in values if value is not None and OPERATORS[comparison](value, probe)]


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    """One warehouse for all these tests, which only read it."""
    return Warehouse(tmp_path_factory.mktemp("samples") / "warehouse")


@pytest.fixture(params=TYPES)
def sample(request, samples):
    sample = Sample(request.param)
    if not samples.exists(sample.name):
        sample.load(samples)
    return sample


def skip_what_the_reader_cannot_do(reader, sample):
    if isinstance(reader, Spark) and sample.kind == "time":
        pytest.skip("Iceberg's Spark reader takes no time column, whoever wrote it")


def test_values(reader, samples, sample):
    skip_what_the_reader_cannot_do(reader, sample)
    expected = sample.rows
    if isinstance(reader, Spark | DuckDB) and sample.kind == "uuid":  # they hand UUIDs over as text
        texts = {c: [value and str(value) for value in expected[c].to_pylist()] for c in sample.columns}
        expected = pa.table({"id": expected["id"], **texts})
    assert_same_rows(reader.read(samples, sample.name), expected)


def misjudges(reader, kind, transform, comparison, probe):
    """Where a reader departs from the specification in a way that no writer can make up for."""
    if probe is None or isinstance(reader, PyIceberg):
        return False
    if isinstance(reader, Spark):  # orders UUIDs as signed numbers
        return kind == "uuid" and comparison != "="
    # DuckDB gets its own transform of these constants wrong. Spark, given the same tables, finds the rows.
    if kind.startswith("timestamp"):
        return transform in ("month", "day") and probe.year < 1970
    return (kind, transform) == ("uuid", "bucket") or ((kind, transform) == ("decimal(9,0)", "truncate") and probe < 0)


def test_filters(reader, samples, sample):
    skip_what_the_reader_cannot_do(reader, sample)
    if isinstance(reader, PyIceberg) and sample.kind == "uuid":
        pytest.skip(PYICEBERG_AND_UUIDS)
    first, second = sample.probes
    tests = [("=", first), ("=", second), ("<", first), (">=", second), (IS_NULL, None)]
    conditions = [
        (column, *test)
        for column, term in zip(sample.columns, [*sample.transforms, ""], strict=True)
        for test in tests
        if not misjudges(reader, sample.kind, term.partition("(")[0], *test)
    ]
    found = reader.matching_ids(samples, sample.name, conditions)
    assert dict(zip(conditions, found, strict=True)) == {c: sample.matching_ids(*c) for c in conditions}


def stored(column):
    """A column's values as Iceberg holds them: numbers for dates, times and decimals, and bytes for UUIDs."""
    if pa.types.is_temporal(column.type):
        return column.cast(f"int{column.type.bit_width}").to_pylist()
    return [stored_value(value) for value in column.to_pylist()]


def stored_value(value):
    if isinstance(value, Decimal):
        return int(f"{value:f}".replace(".", ""))
    return value.bytes if isinstance(value, UUID) else value


def transformed(term, kind, value):
    """The partition transforms, written from the specification."""
    name, _, argument = term.partition("(")
    if value is None or not argument:
        return value
    if name == "bucket":
        if isinstance(value, int):
            shortest = max(value, ~value).bit_length() // 8 + 1
            size, order = (shortest, "big") if kind.startswith("decimal") else (8, "little")
            value = value.to_bytes(size, order, signed=True)
        return (mmh3.hash(value) & 0x7FFFFFFF) % int(argument.split(",")[0])
    if name == "truncate":
        width = int(argument.split(",")[0])
        return value - value % width if isinstance(value, int) else value[:width]
    hours = value * 24 if kind == "date" else value // 3_600_000_000
    day = date.fromordinal(date(1970, 1, 1).toordinal() + hours // 24)
    years = day.year - 1970
    return {"hour": hours, "day": hours // 24, "month": years * 12 + day.month - 1, "year": years}[name]


def assert_bounds(field_type, lower, upper, values):
    """Bounds are exact, except that long text and bytes may be cut short, at the cost of the upper bound if need be."""
    from pyiceberg.conversions import from_bytes

    lower, upper = (None if bound is None else stored_value(from_bytes(field_type, bound)) for bound in (lower, upper))
    values = [value for value in values if value is not None and value == value]
    if str(field_type) == "uuid" and lower is None:  # left out where Spark would be misled
        assert upper is None
    elif values and isinstance(values[0], str | bytes) and max(map(len, values)) > 16:
        assert lower <= min(values)
        assert upper is None or upper >= max(values)
    else:
        assert (lower, upper) == (min(values, default=None), max(values, default=None))


def assert_true_statistics(table):
    for task in table.scan().plan_files():
        entry, path = task.file, layout.local(task.file.file_path)
        rows = pq.read_table(path)
        assert (entry.record_count, entry.file_size_in_bytes) == (rows.num_rows, path.stat().st_size)
        for field in table.schema().fields:
            values, key = stored(rows[field.name]), field.field_id
            assert (entry.value_counts[key], entry.null_value_counts[key]) == (len(values), values.count(None))
            if pa.types.is_floating(rows[field.name].type):
                assert entry.nan_value_counts[key] == sum(value != value for value in values)
            assert_bounds(field.field_type, entry.lower_bounds.get(key), entry.upper_bounds.get(key), values)


def test_types_and_statistics_are_true(samples, sample):
    assert samples.types(sample.name) == {"id": "long"} | dict.fromkeys(sample.columns, sample.kind)
    assert_true_statistics(samples.table(sample.name))


def test_partition_values_and_their_summaries_are_true(samples, sample):
    table = samples.table(sample.name)
    (manifest,) = table.current_snapshot().manifests(table.io)
    files = [entry.data_file for entry in manifest.fetch_manifest_entry(table.io)]
    fields = table.spec().partition_type(table.schema()).fields
    for n, (term, field, summary) in enumerate(zip(sample.transforms, fields, manifest.partitions, strict=True)):
        claimed = [stored_value(file.partition[n]) for file in files]
        for file, value in zip(files, claimed, strict=True):
            column = pq.read_table(layout.local(file.file_path))[sample.columns[n]]
            assert {transformed(term, sample.kind, v) for v in stored(column)} == {value}, term
        assert summary.contains_null
        assert_bounds(field.field_type, summary.lower_bound, summary.upper_bound, claimed)


def test_nan_is_counted_and_is_no_bound(warehouse, write):
    warehouse.load(write("a.parquet", pa.table({"x": [math.nan, 2.0, 5.0], "only_nan": [math.nan] * 3})))
    assert_true_statistics(warehouse.table())


def test_odd_floats(reader, warehouse, write):
    odd = [math.nan, math.inf, -math.inf, -0.0, 0.0, 5e-324, None]
    rows = pa.table({"id": range(len(odd)), "double": odd, "float": pa.array(odd, pa.float32())})
    warehouse.load(write("a.parquet", rows))
    assert_same_rows(reader.read(warehouse, "t"), rows)


def test_nested_types(reader, warehouse, write):
    member = pa.struct([("price", pa.decimal128(20, 2)), ("tags", pa.list_(pa.string()))])
    items = [{"price": Decimal("1.50"), "tags": ["a", None]}, None, {"price": None, "tags": []}]
    rows = pa.table(
        {
            "id": range(4),
            "numbers": [[1, None, 3], [], None, [4]],
            "grid": [[[1.5], [], None], None, [[None]], []],
            "item": pa.array([*items, {"price": None, "tags": None}], member),
            "items": pa.array([items, None, [], items[:1]], pa.list_(member)),
            "lookup": pa.array([[("k", items[0]), ("n", None)], [], None, [("", items[2])]], pa.map_("string", member)),
        }
    )
    warehouse.load(write("a.parquet", rows), partition_by="bucket(2, id)", cluster_by="id")
    found = reader.read(warehouse, "t")
    if isinstance(reader, PyIceberg):  # which reads a NULL list or map of structs as an empty one, whoever wrote it
        found, rows = (table.filter(pc.field("id").isin([0, 3])) for table in (found, rows))
    assert_same_rows(found, rows)


def test_filters_over_many_pages_and_row_groups(reader, warehouse, write):
    ids = range(150_000)
    rows = pa.table({"id": ids, "text": [f"key {i:07}" for i in ids], "few": [i // 70_000 or None for i in ids]})
    warehouse.load(write("a.parquet", rows.take(list(reversed(ids)))), cluster_by="id")
    conditions = [("id", "=", 32_768), ("text", ">=", "key 0149990"), ("few", "=", 2), ("id", "<", 3)]
    expected = [[32_768], list(ids[-10:]), list(ids[140_000:]), [0, 1, 2]]
    assert reader.matching_ids(warehouse, "t", conditions) == expected


def test_a_uuid_is_found_among_random_ones(reader, warehouse, write):
    if isinstance(reader, PyIceberg):
        pytest.skip(PYICEBERG_AND_UUIDS)
    keys = [UUID(int=mmh3.hash128(str(n), signed=False), version=4) for n in range(200)]
    warehouse.load(
        write("a.parquet", pa.table({"id": range(200), "key": pa.array([k.bytes for k in keys], pa.uuid())}))
    )
    assert reader.matching_ids(warehouse, "t", [("key", "=", key) for key in keys[:6]]) == [[n] for n in range(6)]


def test_awkward_column_names_as_partitions(reader, warehouse, write):
    rows = pa.table({"id": [1, 2], "1st $ä": ["x", "y"]})
    warehouse.load(write("a.parquet", rows), partition_by='"1st $ä"')
    assert_same_rows(reader.read(warehouse, "t"), rows)


def test_many_loads_with_rejects_and_points(reader, warehouse, write):
    for n in range(12):
        source = write(f"{n}.csv", f"id,x,y\n{n},1.5,2.5\nbad {n},0,0\n")
        warehouse.load(source, columns="id INT, x DOUBLE, y DOUBLE", point="g=x,y", reject_limit=1)
    assert sorted(reader.read(warehouse, "t")["id"].to_pylist()) == list(range(12))
    assert set(reader.read(warehouse, "t_rejects")["raw"].to_pylist()) == {b"bad %d,0,0" % n for n in range(12)}


def test_a_column_that_another_engine_renames_keeps_its_values(reader, warehouse, write):
    warehouse.load(write("a.csv", "id,old,other\n1,a,x\n"))
    with warehouse.table().update_schema() as change:
        change.rename_column("old", "new")
        change.move_first("other")
    warehouse.load(write("b.csv", "id,new,other\n2,b,y\n"))
    assert_same_rows(reader.read(warehouse, "t"), pa.table({"other": ["x", "y"], "id": [1, 2], "new": ["a", "b"]}))
