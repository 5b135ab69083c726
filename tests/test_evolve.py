"""calve load --evolve."""

from decimal import Decimal

import pyarrow as pa

from support.sql import run, select, stored
from support.warehouse import Exit


def test_new_columns_are_named_without_it_and_taken_with_it(warehouse, write):
    warehouse.load(write("a.csv", "id\n1\n"))
    files = write("b.csv", "note,id,Price\nx,2,1\n"), write("c.csv", "id,price,seen\n3,2.50,true\n")
    message = warehouse.refuse(files[0])
    assert all(word in message for word in ('"note"', '"Price"', "--evolve"))
    before = warehouse.state()
    planned = warehouse.load(*files, evolve=True, dry_run=True)
    assert warehouse.state() == before
    report = warehouse.load(*files, evolve=True)
    assert report["evolved"] == planned["evolved"]
    assert report["evolved"] == "added note STRING; added Price DECIMAL(18,2) EXACT; added seen BOOLEAN"
    assert stored(warehouse) == [(1, None, None, None), (2, "x", 1, None), (3, None, Decimal("2.5"), True)]
    metadata = warehouse.metadata()
    assert (len(metadata["schemas"]), len(metadata["metadata-log"])) == (2, 1)
    assert metadata["snapshots"][-1]["schema-id"] == metadata["current-schema-id"]


def test_a_new_table_takes_the_columns_of_all_files(warehouse, write):
    files = write("a.parquet", pa.table({"id": [1]})), write("b.parquet", pa.table({"x": [1.5], "id": [2]}))
    assert "--evolve" in warehouse.refuse(*files)
    warehouse.load(*files, evolve=True)
    assert warehouse.rows() == [(1, None), (2, 1.5)]


def test_typed_files_widen_numbers_and_structs(warehouse, write):
    def table(n, real, money, member, types):
        values = {"n": n, "real": real, "money": Decimal(money), "s": member, "l": [n]}
        whole = types[0]
        kinds = [*types, pa.struct([(name, whole) for name in member]), pa.list_(whole)]
        return pa.table({name: pa.array([v], kind) for (name, v), kind in zip(values.items(), kinds, strict=True)})

    narrow = table(1, 0.5, "1.25", {"a": 1}, [pa.int32(), pa.float32(), pa.decimal128(5, 2)])
    wide = table(2**40, 0.1, "1e20", {"b": 3, "a": 2**40}, [pa.int64(), pa.float64(), pa.decimal128(30, 2)])
    warehouse.load(write("a.parquet", narrow), partition_by="bucket(4, n), n")
    assert "--evolve" in warehouse.refuse(write("b.parquet", wide))
    warehouse.load(write("b.parquet", wide), evolve=True)
    rows = sorted(warehouse.table().scan().to_arrow().to_pylist(), key=lambda row: row["n"])
    assert rows == [narrow.to_pylist()[0] | {"s": {"a": 1, "b": None}}, wide.to_pylist()[0]]
    assert select(warehouse, "select money from t where n = 1") == ["1.25"]


def test_text_widens_only_what_a_value_needs(warehouse, write):
    run(warehouse, "create table t (id number(5) primary key, qty number(5), price number(5,2), name varchar2(3))")
    run(warehouse, "insert into t values (1, 1, 1, 'a')")
    big = write("a.csv", "id,qty,price,name\n3000000000,2,123456,b\n")
    message = warehouse.refuse(big)
    assert "column id" in message
    assert "--evolve" in message
    warehouse.load(big, evolve=True)
    assert warehouse.types() == {"id": "long", "qty": "int", "price": "decimal(18,2)", "name": "string"}
    assert stored(warehouse) == [(1, 1, 1, "a"), (3000000000, 2, 123456, "b")]
    assert "duplicate" in warehouse.refuse(write("b.csv", "id\n1\n"), evolve=True)


def test_what_is_not_safe_stays_a_bad_row_and_changes_nothing(warehouse, write):
    warehouse.load(write("a.csv", "id,price\n1,1.25\n"), columns="id INT, price DECIMAL(5,2)")
    bad = write("b.csv", "id,price,note\nx,1,a\n1.5,1,b\n2,2,c\n")
    assert "line 2, column id" in warehouse.refuse(bad, evolve=True)
    assert warehouse.load(bad, evolve=True, reject_limit=2)["evolved"] == "added note STRING"
    assert "seems to belong" in warehouse.refuse(write("c.parquet", pa.table({"other": [1]})), evolve=True)


def test_declared_columns_evolve_the_table(warehouse, write):
    warehouse.load(write("a.csv", "1\n"), columns="id INT")
    second = write("b.csv", "2,007\n")
    warehouse.refuse(second, columns="id BIGINT, code INT", expect=Exit.USAGE)
    warehouse.refuse(second, columns="id STRING, code INT", evolve=True, expect=Exit.USAGE)
    warehouse.refuse(second, columns="id INT, code INT NOT NULL", evolve=True, expect=Exit.USAGE)
    warehouse.load(second, columns="id BIGINT, code INT", evolve=True)
    assert (warehouse.types(), stored(warehouse)) == ({"id": "long", "code": "int"}, [(1, None), (2, 7)])


def test_a_dropped_column_does_not_come_back_with_its_values(warehouse, write):
    warehouse.load(write("a.csv", "id,x\n1,5\n"))
    run(warehouse, "alter table t drop column x")
    warehouse.load(write("b.csv", "id,x\n2,6\n"), evolve=True)
    assert stored(warehouse) == [(1, None), (2, 6)]


def test_loads_at_once_each_add_their_column(warehouse, write):
    warehouse.load(write("a.csv", "id\n0\n"))
    loads = [warehouse.start_load(write(f"{n}.csv", f"id,c{n}\n{n},{n}\n"), evolve=True) for n in (1, 2, 3)]
    assert [(p.communicate()[1], p.returncode) for p in loads] == [(b"", 0)] * 3
    assert select(warehouse, "select id, c1, c2, c3 from t order by 1") == ["0,,,", "1,1,,", "2,,2,", "3,,,3"]
