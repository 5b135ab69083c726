"""Sharing a table with other loads and with another engine."""

from contextlib import suppress
from datetime import date

import pyarrow as pa
import pytest
from pyiceberg.exceptions import CommitFailedException
from pyiceberg.transforms import BucketTransform, DayTransform, MonthTransform

from support.compare import assert_same_rows
from support.warehouse import finish


@pytest.mark.parametrize("exists", [False, True], ids=["new table", "existing table"])
def test_eight_loads_at_once_all_land(warehouse, write, exists):
    if exists:
        warehouse.load(write("empty.csv", "id\n"), columns="id INT")
    sources = [write(f"{n}.csv", f"id\n{n}\nbad\n") for n in range(8)]
    for run in [warehouse.start_load(source, columns="id INT", reject_limit=1) for source in sources]:
        finish(run)
    assert warehouse.rows() == [(n,) for n in range(8)]
    assert len(warehouse.rows("t_rejects")) == 8
    assert warehouse.stray_files() == set()


def test_loads_race_with_pyiceberg(warehouse, write):
    warehouse.load(write("0.csv", "id\n0\n"), columns="id BIGINT")
    catalog, theirs = warehouse.catalog(), 100
    for first in range(1, 10, 3):
        runs = [warehouse.start_load(write(f"{n}.csv", f"id\n{n}\n")) for n in range(first, first + 3)]
        while theirs <= 100 + first:
            with suppress(CommitFailedException):
                catalog.load_table("main.t").append(pa.table({"id": [theirs]}))
                theirs += 1
        for run in runs:
            finish(run)
    assert warehouse.rows() == [(n,) for n in [*range(10), *range(100, theirs)]]


def test_a_load_lands_on_top_of_an_append_that_overtook_it(warehouse, write, faults):
    warehouse.load(write("a.csv", "id\n1\n"), columns="id BIGINT")
    source = write("b.csv", "id\n2\n")
    with faults.paused(lambda env: warehouse.start_load(source, threads=1, env=env), "write", ".parquet") as load:
        warehouse.table().append(pa.table({"id": [3]}))
    finish(load)
    assert warehouse.rows() == [(1,), (2,), (3,)]


def test_loads_into_a_table_that_pyiceberg_made_and_keeps_changing(reader, warehouse, write):
    catalog = warehouse.catalog()
    catalog.create_namespace("main")
    schema = pa.schema([pa.field("id", pa.int32(), nullable=False), ("gone", pa.string()), ("day", pa.date32())])
    table = catalog.create_table("main.t", schema, properties={"owner": "them"})
    with table.update_spec() as change:
        change.add_field("day", MonthTransform(), "by_month")
    table.append(pa.table([[1], ["x"], [date(2024, 1, 1)]], schema=schema))
    warehouse.load(write("a.csv", "day,id,gone\n2024-01-02,2,y\n"))

    table.refresh()
    with table.update_schema() as change:
        change.delete_column("gone")
        change.union_by_name(pa.schema([pa.field("id", pa.int64(), nullable=False), ("added", pa.string())]))
    with table.update_spec() as change:
        change.remove_field("by_month")
        change.add_field("day", DayTransform(), "by_day").add_field("id", BucketTransform(4), "by_id")
    warehouse.load(write("b.csv", f"id,day,added\n{2**40},2024-02-03,z\n"))

    days = [date(2024, 1, 1), date(2024, 1, 2), date(2024, 2, 3)]
    assert_same_rows(
        reader.read(warehouse, "t"), pa.table({"id": [1, 2, 2**40], "day": days, "added": [None, None, "z"]})
    )
    assert reader.matching_ids(warehouse, "t", [("day", "=", days[1]), ("id", "=", 2**40)]) == [[2], [2**40]]
    assert warehouse.table().properties["owner"] == "them"
