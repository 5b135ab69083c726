"""Files that others wrote load with the values that pyarrow, or their own expected file, gives."""

import csv
import json
from datetime import datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.compare import assert_same_rows
from support.paths import PUBLIC_DATA, needs_public_data, public_files

pytestmark = needs_public_data

# The last value is in the year 290000, where pyarrow overflows. These are the values that Spark was given.
INT96_MICROSECONDS = [
    1704141296123456,
    1704070800000000,
    253402225200000000,
    1735599600000000,
    None,
    9089380393200000000,
]


def read_csv(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def by_position(table):
    return table.rename_columns([str(n) for n in range(table.num_columns)])


def in_microseconds(table):
    """Some timestamps lie beyond Python's."""

    def retyped(fields, change):
        for field in fields:
            if pa.types.is_struct(field.type):
                yield field.with_type(pa.struct(retyped(field.type, change)))
            else:
                yield field.with_type(change(field.type)) if pa.types.is_timestamp(field.type) else field

    table = table.cast(pa.schema(retyped(table.schema, lambda kind: pa.timestamp("us", kind.tz))))
    return table.cast(pa.schema(retyped(table.schema, lambda _: pa.int64())))


@pytest.mark.parametrize("path", [*public_files("parquet/**/*.parquet"), *public_files("real/*.parquet")])
def test_parquet(warehouse, path):
    expected = pq.ParquetFile(path, coerce_int96_timestamp_unit="us").read()
    if path.stem == "int96_from_spark":
        expected = pa.table({"a": INT96_MICROSECONDS})
    assert warehouse.load(path)["rows_loaded"] == expected.num_rows
    assert warehouse.table().scan().to_arrow().num_rows == expected.num_rows
    actual = warehouse.read()
    assert [name.lower() for name in actual.column_names] == [name.lower() for name in expected.column_names]
    assert_same_rows(by_position(in_microseconds(actual)), by_position(in_microseconds(expected)))


@pytest.mark.parametrize("expected_file", public_files("parquet/*_expect.csv"))
def test_parquet_against_its_expected_file(warehouse, expected_file):
    warehouse.load(expected_file.with_name(expected_file.name.replace("_expect.csv", ".parquet")))
    actual = [["" if value is None else str(value) for value in row] for row in warehouse.rows()]
    assert sorted(actual) == sorted(list(row.values()) for row in read_csv(expected_file))


@pytest.mark.parametrize("path", public_files("csv/*.csv"))
def test_csv(warehouse, path):
    # That one's expected file is known to disagree with it.
    expected = (
        read_csv(path) if path.stem == "location_coordinates" else json.loads(path.with_suffix(".json").read_text())
    )
    warehouse.load(path, into="as_text", header=True, columns=", ".join(f'"{name}" STRING' for name in expected[0]))
    assert_same_rows(by_position(warehouse.read("as_text")), by_position(pa.Table.from_pylist(expected)))

    warehouse.load(path, into="inferred")
    actual = [["" if value is None else str(value) for value in row] for row in warehouse.rows("inferred")]
    assert sorted(actual) == sorted(list(row.values()) for row in expected)


def test_retail(warehouse):
    path = PUBLIC_DATA / "real/online_retail_2010-12-01.csv"
    parsers = {"Quantity": int, "InvoiceDate": datetime.fromisoformat, "UnitPrice": Decimal, "CustomerID": Decimal}
    rows = [{k: parsers.get(k, str)(v) if v else None for k, v in row.items()} for row in read_csv(path)]
    warehouse.load(path, partition_by="hour(InvoiceDate), Country")
    assert_same_rows(warehouse.table().scan().to_arrow(), pa.Table.from_pylist(rows))
