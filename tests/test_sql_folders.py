"""DBMS_CLOUD.CREATE_EXTERNAL_PART_TABLE, and folder values in COPY_DATA."""

from datetime import datetime

import pyarrow as pa
import pytest

from support.sql import refuse, run, select, stored

PARQUET = """'{"type": "parquet"}'"""


def create(files, format=PARQUET, more=""):
    return f"exec dbms_cloud.create_external_part_table('X', file_uri_list => '{files}', format => {format}{more})"


@pytest.fixture
def months(write):
    write("process_date=31-01-2024/region=eu/a.parquet", pa.table({"id": [1, 2]}))
    write("process_date=01-02-2024/region=__HIVE_DEFAULT_PARTITION__/a.parquet", pa.table({"id": [3]}))
    return write("process_date=01-03-2024/region=us/a.parquet", pa.table({"id": [4]})).parents[2]


def test_columns_and_types_come_from_the_folders_and_new_ones_are_seen(warehouse, write, months):
    run(warehouse, create(months / "*.parquet"))
    write("process_date=02-04-2024/region=eu/a.parquet", pa.table({"id": [5]}))
    assert run(warehouse, "select * from x where id > 1 order by 1") == [
        ["id", "process_date", "region"],
        ["2", "2024-01-31", "eu"],
        ["3", "2024-02-01", ""],
        ["4", "2024-03-01", "us"],
        ["5", "2024-04-02", "eu"],
    ]


@pytest.mark.parametrize(
    ("condition", "ids"),
    [
        ("process_date < date '2024-03-01'", "123"),
        ("process_date = to_date('01-02-2024', 'DD-MM-YYYY')", "3"),
        ("region in ('eu', 'jp')", "12"),
        ("region is null", "3"),
        ("region = 'jp'", ""),
    ],
)
def test_a_filter_leaves_other_folders_unopened(warehouse, write, months, condition, ids):
    run(warehouse, create(months))
    write("process_date=01-03-2024/region=us/a.parquet", b"damaged")
    assert select(warehouse, f"select id from x where {condition} order by 1") == list(ids)
    run(warehouse, f"create table t as select * from x where {condition}")
    assert [str(row[0]) for row in stored(warehouse)] == list(ids)


def test_the_plan_counts_the_files(warehouse, months):
    run(warehouse, create(months))
    plan = "explain plan for select * from x where region = 'eu'; select * from table(dbms_xplan.display)"
    assert "1 of 3 external Parquet files" in warehouse.run("sql", plan).stdout


@pytest.mark.parametrize("path", ["country=USA/month=01/a.csv", "USA/01/a.csv"])
def test_text_with_declared_columns(warehouse, write, path):
    folder = write(path, "tent,3\n").parents[2]
    columns = """json_array(json_object('name' value 'country', 'type' value 'varchar2(3)'),
                            json_object('name' value 'month', 'type' value 'number(2)'))"""
    format = f"json_object('type' value 'csv', 'partition_columns' value {' '.join(columns.split())})"
    run(
        warehouse,
        create(folder / "*.csv", format, ", column_list => 'item varchar2(9), country varchar2(3), n number'"),
    )
    assert select(warehouse, "select * from x where month = 1") == ["tent,USA,3,1"]
    run(warehouse, "exec dbms_cloud.sync_external_part_table('X')")
    write(path.replace("USA", "Peru"), "rope,1\n")
    assert "column country" in refuse(warehouse, "exec dbms_cloud.sync_external_part_table('X')", 20000)


def test_the_folder_wins_over_the_file_so_that_skipping_is_safe(warehouse, write):
    run(warehouse, create(write("k=1/a.parquet", pa.table({"id": [7], "k": [2]})).parents[1]))
    assert select(warehouse, "select * from x") == ["7,1"]


def test_schema_first_and_all(warehouse, write):
    write("k=1/a.parquet", pa.table({"id": pa.array([1], pa.int32())}))
    folder = write("k=2/a.parquet", pa.table({"note": ["x"], "id": [2**40]})).parents[1]
    run(warehouse, create(folder, """'{"type": "parquet", "schema": "first"}'"""))
    assert run(warehouse, "select * from x where k = 1") == [["id", "k"], ["1", "1"]]
    assert "column id" in refuse(warehouse, "select * from x", 29913)
    run(warehouse, "drop table x;\n" + create(folder, """'{"type": "parquet", "schema": "all"}'"""))
    assert select(warehouse, "select * from x order by 1") == ["1,,1", f"{2**40},x,2"]


def test_refusals(warehouse, write, months):
    assert "list of" in refuse(warehouse, create(months, """'{"partition_columns": [1]}'"""), 20000)
    assert "file_uri_list" in refuse(warehouse, create(months, more=", partitioning_clause => 'x'"), 20000)
    stray = write("a.parquet", pa.table({"id": [9]}))
    assert "key=value" in refuse(warehouse, create(stray), 20000)
    assert "partition column" in refuse(warehouse, create(months), 20000)


def test_a_copy_can_ignore_its_folders(warehouse, write):
    folder = write("env=prod/a.parquet", pa.table({"id": [1]})).parent
    plain = """'{"type": "parquet", "partition_columns": []}'"""
    run(warehouse, "create table t (id number(9), env varchar2(9) default 'test')")
    for format in (PARQUET, plain):
        run(warehouse, f"exec dbms_cloud.copy_data('T', file_uri_list => '{folder}/*', format => {format})")
    assert stored(warehouse) == [(1, "prod"), (1, "test")]
    assert "is empty" in refuse(warehouse, create(folder, plain), 20000)


def test_a_copy_fills_the_columns_that_its_files_lack(warehouse, months):
    run(warehouse, "create table t (id number(9), process_date date)")
    run(warehouse, f"exec dbms_cloud.copy_data('T', file_uri_list => '{months}', format => {PARQUET})")
    assert stored(warehouse)[1:] == [(2, datetime(2024, 1, 31)), (3, datetime(2024, 2, 1)), (4, datetime(2024, 3, 1))]
