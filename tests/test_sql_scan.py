"""Reading tables that other engines wrote and changed, and pruning them."""

import json
import random
import re
from datetime import date, datetime, timedelta
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyiceberg import transforms, types

from support import sql
from support.deletes import Deleter, local, with_ids
from support.warehouse import Exit


def create(warehouse, schema, **partitions):
    catalog = warehouse.catalog()
    catalog.create_namespace("main")
    table = catalog.create_table("main.t", schema)
    with table.update_spec() as change:
        for column, transform in partitions.items():
            change.add_field(column, transform)
    return table


def append(table, *rows):
    """Returns the location of one of the new files."""
    before = {task.file.file_path for task in table.scan().plan_files()}
    schema = table.schema().as_arrow()
    table.append(pa.Table.from_pylist([dict(zip(schema.names, row, strict=True)) for row in rows], schema))
    return ({task.file.file_path for task in table.scan().plan_files()} - before).pop()


def ids(warehouse, where="1 = 1"):
    return sorted(map(int, sql.select(warehouse, f"select id from t where {where};")))


def plan(warehouse, where):
    return warehouse.run("sql", f"explain plan for select id from t where {where}").stdout


def failure(warehouse, text="select * from t"):
    return warehouse.run("sql", text, expect=Exit.BAD_DATA).stderr


def test_columns_follow_their_ids_through_changes_of_schema(warehouse):
    member = pa.struct([("x", pa.int32()), ("y", pa.string())])
    columns = {"id": pa.int32(), "a": pa.string(), "b": pa.string(), "f": pa.float32(), "d": pa.decimal128(5, 2)}
    table = create(warehouse, pa.schema(columns | {"items": pa.list_(member)}))
    append(table, (1, "a1", "b1", 0.5, Decimal("-1.25"), [{"x": 1, "y": "y"}, None]))
    first = table.current_snapshot().snapshot_id
    with table.update_schema() as change:
        change.delete_column("a").delete_column("items.y").rename_column("items.x", "z")
        change.update_column("id", types.LongType()).update_column("f", types.DoubleType())
        change.update_column("d", types.DecimalType(30, 2))
    with table.update_schema() as change:
        change.rename_column("b", "a").update_column("items.z", types.LongType())
        change.add_column(("items", "y"), types.StringType())
    table.update_schema().add_column("b", types.StringType()).commit()
    append(table, (2**40, "a2", 0.1, Decimal(10**25), [{"z": 2**40, "y": "new"}], "b2"))

    old, new = sql.run(warehouse, "select id, a, b, f, d, items from t;", threads=1)[1:]
    assert old[:5] == ["1", "b1", "", "0.5", "-1.25"]
    assert json.loads(old[5]) == [{"z": 1, "y": None}, None]
    assert new[:4] == [str(2**40), "a2", "b2", "0.1"]
    assert ids(warehouse, "b is null") == ids(warehouse, "id = 1") == ids(warehouse, "f = 0.5 and d < 0") == [1]
    assert sql.select(warehouse, f"select id, a, b from t as of scn {first};") == ["1,a1,b1"]


def test_files_without_field_ids_are_read_through_the_name_mapping(warehouse, write):
    rows = pa.table({"id": [1, 2], "name": ["a", None], "tags": [[{"k": 1}], []]})
    table = create(warehouse, rows.schema)
    table.add_files([str(write("a.parquet", rows.select(["tags", "id", "name"])))])
    table.update_schema().rename_column("name", "title").commit()
    assert sql.select(warehouse, "select id, title, tags from t;") == ['1,a,[{"k":1}]', "2,,[]"]
    table.transaction().remove_properties("schema.name-mapping.default").commit_transaction()
    assert "has no field ids" in failure(warehouse)


@pytest.mark.parametrize("int96", [False, True], ids=["nanos", "int96"])
def test_missing_columns_take_their_partition_or_default_and_nanoseconds_are_cut(warehouse, int96):
    table = create(
        warehouse,
        pa.schema({"id": pa.int64(), "at": pa.timestamp("us"), "region": pa.string()}),
        region=transforms.IdentityTransform(),
    )
    location = append(
        table,
        (1, datetime(1970, 1, 1, 0, 0, 0, 1), "eu"),
        (2, datetime.fromisoformat("1969-12-31T23:59:59.999999"), "eu"),
    )
    stored = with_ids([1, 2], id=[1, 2], at=pa.array([1999, -1], pa.timestamp("ns")))
    pq.write_table(stored, local(location), use_deprecated_int96_timestamps=int96)
    table.update_schema().add_column("qty", types.IntegerType()).commit()
    metadata = warehouse.metadata()
    metadata["schemas"][-1]["fields"][-1]["initial-default"] = 7
    warehouse.metadata_path().write_text(json.dumps(metadata | {"format-version": 3, "next-row-id": 2}))
    rows = sql.select(warehouse, "select id, region, qty from t where qty = 7 and region = 'eu';")
    assert rows == ["1,eu,7", "2,eu,7"]
    assert ids(warehouse, "\"at\" = timestamp '1970-01-01 00:00:00.000001'") == [1]
    assert ids(warehouse, "\"at\" = timestamp '1969-12-31 23:59:59.999999'") == [2]


def test_files_that_cannot_be_read_are_named(warehouse):
    location = append(create(warehouse, pa.schema({"id": pa.int64()})), (1,), (2,))
    pq.write_table(with_ids([1], id=[1]), local(location))
    assert "has 1 rows where the table recorded 2" in failure(warehouse)
    pq.write_table(with_ids([1], id=[[1], [2]]), local(location))
    assert "in the column id, where the table has" in failure(warehouse)
    Deleter(warehouse).commit(location, {"file_path": "/data/old.orc", "file_format": "ORC"})
    assert '/data/old.orc is in the format "ORC"' in failure(warehouse)


@pytest.fixture
def regions(warehouse):
    """Three files, of sequence numbers 1 to 3: two in one partition and one in another."""
    schema = pa.schema({"id": pa.int64(), "region": pa.string(), "key": pa.string()})
    table = create(warehouse, schema, region=transforms.IdentityTransform())
    return [
        append(table, *((first + n, region, key) for n, key in enumerate(["a", "b", None])))
        for first, region in [(10, "eu"), (20, "eu"), (30, "us")]
    ]


def test_position_deletes_apply_within_their_partition_to_files_no_newer(warehouse, regions):
    first, second, other = regions
    deleter = Deleter(warehouse)
    deleter.positions(first, [(first, 0), (second, 0), (other, 0), ("/gone.parquet", 1)], sequence=1)
    deleter.positions(first, [(first, 0), (second, 1), (second, 99)])
    deleter.positions(other, [(other, 2)], referenced_data_file=other)
    assert ids(warehouse) == [11, 12, 20, 22, 30, 31]
    assert ids(warehouse, "region = 'eu' and id >= 20") == [20, 22]
    assert sql.select(warehouse, "select count(*) from t;") == ["6"]
    sql.run(warehouse, "update t set id = 23 where id = 22; delete from t where id = 30;")
    assert ids(warehouse) == [11, 12, 20, 23, 31]


def test_equality_deletes_apply_within_their_partition_to_older_files(warehouse, regions):
    deleter = Deleter(warehouse)
    deleter.equality(regions[0], [3], with_ids([3], key=["a"]), sequence=2)
    deleter.equality(regions[0], [3], with_ids([3], key=pa.array([None], pa.string())))
    deleter.equality(regions[2], [1, 3], with_ids([3, 1], key=["b", "b"], id=pa.array([30, 31], pa.int32())))
    assert ids(warehouse) == [11, 20, 21, 30, 32]
    warehouse.table().update_schema().delete_column("key").commit()
    assert ids(warehouse) == [11, 20, 21, 30, 32]
    assert sql.select(warehouse, "select count(*) from t;") == ["5"]


def test_equality_deletes_without_a_partition_apply_everywhere(warehouse, regions):
    table = warehouse.table()
    table.update_spec().remove_field("region").commit()
    unpartitioned = append(table, (40, "eu", "a"))
    Deleter(warehouse).equality(unpartitioned, [3], with_ids([3], key=["a", "b"]))
    sql.run(warehouse, "insert into t values (50, 'eu', 'a');")
    assert ids(warehouse) == [12, 22, 32, 50]
    assert ids(warehouse, "region = 'us'") == [32]


@pytest.mark.parametrize("runs", [False, True])
def test_deletion_vectors_of_every_kind_of_container(warehouse, runs):
    count, chance = 5 * 65536, random.Random(1)
    table = create(warehouse, pa.schema({"id": pa.int64()}))
    table.append(pa.table({"id": range(count)}))
    (location,) = (task.file.file_path for task in table.scan().plan_files())
    deleted = {0, 7, count - 1, *chance.sample(range(65536, 131072), 30000), *range(131072, 250000 if runs else 0)}
    path = Deleter(warehouse).vector(location, deleted)
    assert ids(warehouse) == sorted(set(range(count)) - deleted)
    path.write_bytes(path.read_bytes().replace(b"\x07\x00", b"\x08\x00", 1))
    assert "a deletion vector is damaged" in failure(warehouse, "select count(*) from t")


@pytest.mark.slow
@pytest.mark.xdist_group("spark")
@pytest.mark.parametrize(("version", "granularity"), [(2, "file"), (2, "partition"), (3, "file")])
def test_rows_that_spark_deleted_stay_deleted(spark, warehouse, version, granularity):
    warehouse.catalog().create_namespace("main")
    settings = {f"write.{kind}.mode": "merge-on-read" for kind in ("delete", "update")}
    settings |= {"format-version": version, "write.delete.granularity": granularity}
    properties = ", ".join(f"'{key}'='{text}'" for key, text in settings.items())
    for statement in [
        f"CREATE TABLE calve.main.t (id BIGINT, part INT) PARTITIONED BY (part) TBLPROPERTIES ({properties})",
        "INSERT INTO calve.main.t SELECT id, id % 2 FROM range(200000)",
        "INSERT INTO calve.main.t SELECT id, id % 2 FROM range(200000, 200100)",
        "DELETE FROM calve.main.t WHERE id % 7 = 0 OR id BETWEEN 150000 AND 190000",
        "UPDATE calve.main.t SET id = -id WHERE id % 1000 = 1",
    ]:
        spark.session(warehouse).sql(statement)
    assert "with deletes" in plan(warehouse, "part = 1")
    assert ids(warehouse) == sorted(spark.read(warehouse, "t")["id"].to_pylist())


def test_pruning_reaches_manifests_files_row_groups_and_pages(warehouse, write):
    table = create(warehouse, pa.schema({"id": pa.int64(), "day": pa.date32()}), day=transforms.IdentityTransform())
    for n in range(3):
        rows = pa.table({"id": range(4000 * n, 4000 * n + 4000), "day": [date(2024, 1, 1 + n)] * 4000})
        layout = {"row_group_size": 1000, "max_rows_per_page": 100, "write_page_index": True}
        table.add_files([str(write(f"{n}.parquet", rows, **layout))])
    assert "1 of 3 manifests, 1 of 3 files, 4 of 4 row groups" in plan(warehouse, "day = date '2024-01-02'")
    assert "1 of 3 files, 2 of 4 row groups, 300 rows" in plan(warehouse, "id in (4150, 4750, 6000)")
    assert ids(warehouse, "id in (4150, 4750, 6000)") == [4150, 4750, 6000]
    sql.run(warehouse, "delete from t where id in (4150, 4750, 6000);")
    assert ids(warehouse) == sorted(set(range(12000)) - {4150, 4750, 6000})


def literal(value):
    match value:
        case datetime():
            return f"timestamp '{value}'"
        case str():
            return f"'{value}'"
    return str(value)


def test_pruning_never_drops_a_matching_row(warehouse):
    chance = random.Random(3)
    draw = {
        "n": lambda: chance.randrange(-30, 30),
        "s": lambda: "".join(chance.choices("abé", k=chance.randrange(1, 4))),
        "ts": lambda: (
            datetime(1970, 1, 1) + timedelta(days=chance.randrange(-3, 4), microseconds=chance.randrange(-1, 2))
        ),
        "x": lambda: chance.randrange(-8, 8) / 2,
    }
    types_of = {"id": pa.int64(), "n": pa.int32(), "s": pa.string(), "ts": pa.timestamp("us"), "x": pa.float64()}
    table, rows = create(warehouse, pa.schema(types_of)), []
    for column, transform in [
        ("n", transforms.TruncateTransform(10)),
        ("s", transforms.TruncateTransform(2)),
        ("ts", transforms.DayTransform()),
        ("n", transforms.BucketTransform(4)),
        ("ts", transforms.YearTransform()),
    ]:
        with table.update_spec() as change:
            for old in table.spec().fields:
                change.remove_field(old.name)
            change.add_field(column, transform)
        new = [(len(rows) + n, *(f() if chance.random() < 0.9 else None for f in draw.values())) for n in range(30)]
        append(table, *new)
        rows += new

    tests = {"=": "__eq__", "<": "__lt__", "<=": "__le__", ">": "__gt__", ">=": "__ge__", "like": "startswith"}
    queries, expected = [], []
    for number in range(300):
        terms, matching = [], rows
        for at, column in chance.sample(list(enumerate(draw, 1)), chance.randrange(1, 3)):
            operator, value = chance.choice(["is null", "in", *list(tests)[: 5 + (column == "s")]]), draw[column]()
            if operator == "is null":
                terms.append(f"{column} is null")
                matching = [row for row in matching if row[at] is None]
            elif operator == "in":
                values = [value, draw[column]()]
                terms.append(f"{column} in ({', '.join(map(literal, values))})")
                matching = [row for row in matching if row[at] in values]
            else:
                terms.append(f"{column} {operator} {literal(value + '%' if operator == 'like' else value)}")
                matching = [row for row in matching if row[at] is not None and getattr(row[at], tests[operator])(value)]
        queries.append(f"select {number} as q, id from t where {' and '.join(terms)};")
        expected += [(number, row[0]) for row in matching]
    lines = sql.run(warehouse, "\n".join(queries))
    assert sorted((int(line[0]), int(line[1])) for line in lines if line and line[0].isdigit()) == expected
    read, all_files = map(int, re.search(r"(\d+) of (\d+) files", plan(warehouse, "n = 7")).groups())
    assert read < all_files * 3 / 4
