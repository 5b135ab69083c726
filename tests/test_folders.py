"""Folders named key=value, in `calve load`."""

from datetime import date

import duckdb
import pyarrow as pa
import pyarrow.dataset as ds
import pytest

from support.sql import run, stored
from support.warehouse import Exit

JAN, FEB = date(2024, 1, 31), date(2024, 2, 1)


@pytest.mark.parametrize(
    "names",
    [
        ("31-01-2024", "01-02-2024"),
        ("01-31-2024", "02-01-2024"),
        ("2024-01-31", "2024-02-01"),
        ("31.01.2024", "1.2.2024"),
        ("2024_01_31", "2024_02_01"),
        ("20240131", "20240201"),
        ("31012024", "01022024"),
        ("31-JAN-2024", "01-Feb-24"),
        ("31JAN2024", "1Feb2024"),
        ("31%2F01%2F2024", "01%2F02%2F2024"),
    ],
)
def test_a_date_in_any_spelling(warehouse, write, tmp_path, names):
    for n, name in enumerate(names):
        write(f"process_date={name}/a.csv", f"id\n{n}\n")
    warehouse.load(tmp_path / "input", partition_by="month(process_date)")
    assert warehouse.rows() == [(0, JAN), (1, FEB)]


def test_a_date_that_reads_two_ways_needs_evidence_or_the_flag(warehouse, write, tmp_path):
    write("day=01-02-2024/a.csv", "id\n1\n")
    message = warehouse.refuse(tmp_path / "input")
    assert "day=01-02-2024" in message
    assert "--date-format" in message
    warehouse.load(tmp_path / "input", date_format="DD-MM-YYYY")
    write("day=31-01-2024/a.csv", "id\n2\n")
    warehouse.load(tmp_path / "input")
    write("day=03-04-2024/a.csv", "id\n3\n")  # A folder that was loaded before tells the order.
    warehouse.load(tmp_path / "input")
    assert warehouse.rows() == [(1, FEB), (2, JAN), (3, date(2024, 4, 3))]


def test_guesses_alter_no_value(warehouse, write, tmp_path):
    write("YEAR=2024/shop=007/batch=20240131/a.csv", "id\n1\n")
    warehouse.load(tmp_path / "input")
    assert warehouse.types() == {"id": "long", "year": "long", "shop": "string", "batch": "long"}
    assert warehouse.rows() == [(1, 2024, "007", 20240131)]


@pytest.mark.parametrize("writer", ["arrow", "duckdb"])
def test_folders_that_others_wrote(warehouse, tmp_path, writer):
    rows = [(1, "a/b=c", JAN), (2, "São 100%", None), (3, "x", FEB)]
    source = pa.table(list(zip(*rows, strict=True)), names=["id", "place", "day"])
    if writer == "arrow":
        ds.write_dataset(
            source, tmp_path / "input", format="parquet", partitioning=["place", "day"], partitioning_flavor="hive"
        )
    else:
        duckdb.sql(f"copy source to '{tmp_path}/input' (format parquet, partition_by (place, day))")
    warehouse.load(tmp_path / "input")
    assert warehouse.rows() == rows


def test_a_column_of_the_file_wins(warehouse, write, tmp_path):
    write("day=2024-01/a.csv", "id,day\n1,2024-01-31\n")
    warehouse.load(tmp_path / "input")
    assert warehouse.rows() == [(1, JAN)]


@pytest.mark.parametrize("text", ["1,x\n", "1|x|\n", "note,id\nx,1\n", "1,2024-01-31,x\n"])
def test_declared_columns_and_positions(warehouse, write, text):
    warehouse.load(write("day=31-01-2024/a.csv", text), columns="id INT, day DATE NOT NULL, note STRING")
    assert warehouse.rows() == [(1, JAN, "x")]


def test_a_value_that_does_not_fit_names_its_folder(warehouse, write):
    message = warehouse.refuse(write("shop=x1/a.csv", "id\n1\n"), columns="id INT, shop INT")
    assert 'shop=x1, column shop: "x1" is not an integer' in message


def test_a_table_gains_a_key_only_by_evolving(warehouse, write):
    warehouse.load(write("k=1/a.csv", "id\n1\n"), no_folder_values=True)
    assert warehouse.load(write("k=2/a.csv", "id\n2\n"))["unused_folder_keys"] == "k"
    assert warehouse.load(write("k=3/a.csv", "id\n3\n"), evolve=True)["evolved"] == "added k BIGINT"
    assert stored(warehouse) == [(1, None), (2, None), (3, 3)]


def test_a_filter_leaves_other_folders_unopened(warehouse, write, tmp_path):
    write("day=31-01-2024/shop=1/a.parquet", b"not Parquet")
    write("day=01-02-2024/shop=1/a.parquet", pa.table({"id": [1]}))
    write("day=01-02-2024/shop=2/a.parquet", b"not Parquet")
    write("a.parquet", b"not Parquet")
    report = warehouse.load(tmp_path / "input", where="day >= date '2024-02-01' and shop in (1, 3)")
    assert (report["files_read"], report["files_filtered"]) == (1, 3)
    assert warehouse.rows() == [(1, FEB, 1)]
    assert warehouse.load(tmp_path / "input", where="day = '2024-02-01' and shop = 1")["files_skipped"] == 1
    assert "day, shop" in warehouse.refuse(tmp_path / "input", where="id = 1", expect=Exit.USAGE)


def test_an_oracle_table_takes_them_in_its_own_types(warehouse, write):
    run(warehouse, "create table t (id number(9), month number(2), region char(3) default 'x')")
    warehouse.load(write("month=01/region=eu/a.csv", "id\n1\n"))
    assert warehouse.rows() == [(1, 1, "eu ")]
