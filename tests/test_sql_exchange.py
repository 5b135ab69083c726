"""EXCHANGE PARTITION: a two-way swap that is atomic, copies no rows, and leaves the tables independent."""

import json
import signal
import threading
from decimal import Decimal

import pyarrow.parquet as pq
import pytest

from conftest import USES_SPARK
from support.sql import refuse, run, select, stored
from support.warehouse import Exit, finish

TARGET = """create table t (id number(9), seen timestamp(3), lat number(38,15))
  clustering by interleaved order (seen, lat) partition by range (seen) (
  partition p0 values less than (timestamp '2024-05-01 00:00:00'),
  partition p1 values less than (timestamp '2024-05-01 01:00:00'),
  partition p2 values less than (timestamp '2024-05-01 02:00:00'));
insert into t values (1, timestamp '2024-05-01 00:10:00', 1.5), (2, timestamp '2024-05-01 01:10:00', 2.5);\n"""
STAGED = "insert into s values (8, timestamp '2024-05-01 00:00:00', 8), (9, timestamp '2024-05-01 00:59:59.999', 9);\n"
READY = TARGET + "create table s for exchange with table t;" + STAGED
EXCHANGE = "alter table t exchange partition p1 with table s including indexes without validation update indexes;\n"
BEFORE, AFTER = ([1, 2], [8, 9]), ([2, 8, 9], [1])


def ids(warehouse):
    return tuple([row[0] for row in warehouse.rows(name)] for name in "ts")


def inodes(warehouse):
    return {path.stat().st_ino for name in "ts" for path in warehouse.data_files(name)}


def exchange(warehouse, text=EXCHANGE):
    return warehouse.run("sql", text).stderr


@pytest.mark.parametrize("staging", ["for exchange with table t", "as select * from t where 1 = 2"])
def test_a_swap_links_files_and_shows_no_gap(warehouse, reader, staging):
    run(warehouse, f"{TARGET} create table s {staging}; {STAGED}")
    before = inodes(warehouse)
    assert "rewrote" not in exchange(warehouse)
    assert inodes(warehouse) == before
    assert tuple(sorted(reader.read(warehouse, name)["id"].to_pylist()) for name in "ts") == AFTER
    assert [s["summary"]["total-records"] for s in warehouse.metadata()["snapshots"]] == ["2", "3"]
    exchange(warehouse)
    assert ids(warehouse) == BEFORE


@pytest.mark.parametrize("validation", ["with", "without"])
@pytest.mark.parametrize("stray", ["timestamp '2024-05-01 01:00:00'", "null"])
@pytest.mark.parametrize("scale", [15, 6])
def test_a_row_of_another_partition_is_refused(warehouse, validation, stray, scale):
    staging = f"create table s (id number(9), seen timestamp(3), lat number(38,{scale}));"
    run(warehouse, f"{TARGET} {staging} {STAGED} insert into s values (7, {stray}, 7);")
    text = f"alter table t exchange partition p1 with table s {validation} validation;"
    refuse(warehouse, text, 14099)


def test_other_types_are_rewritten_only_if_every_value_survives(warehouse):
    run(warehouse, TARGET + "create table s (id number(9), seen timestamp(3), lat number(38,6)) for staging;" + STAGED)
    assert "column lat has another type" in exchange(warehouse)
    assert [row[2] for row in stored(warehouse)] == [Decimal("2.5"), 8, 9]
    run(warehouse, "update t set lat = 0.1234567 where id = 8;")
    assert "column lat" in refuse(warehouse, EXCHANGE, 14097)


@pytest.mark.parametrize(
    ("columns", "number", "named"),
    [
        ("id number(9), seen timestamp(3)", 14096, "lat"),
        ("id varchar2(9), seen timestamp(3), lat number(38,15)", 14097, "id"),
        ("id number(9), lat number(38,15), seen timestamp(3)", 14097, "seen"),
        ("id number(9) not null, seen timestamp(3), lat number(38,15)", 14097, "id"),
    ],
)
def test_other_columns_are_refused(warehouse, columns, number, named):
    run(warehouse, f"{TARGET} create table s ({columns});")
    assert named in refuse(warehouse, EXCHANGE, number)


def test_other_field_ids_and_dropped_columns(warehouse, reader):
    run(
        warehouse,
        TARGET
        + """create table s (gone number, id number(9), seen timestamp(3), lat number(38,15), last number);
        insert into s values (-1, 8, timestamp '2024-05-01 00:00:00', 8, -2);
        alter table s drop (gone, last);"""
        + EXCHANGE
        + "alter table t add (a number, b number);",
    )
    rows = sorted((r["id"], r["lat"], r["a"], r["b"]) for r in reader.read(warehouse, "t").to_pylist())
    assert rows == [(2, Decimal("2.5"), None, None), (8, 8, None, None)]
    assert reader.matching_ids(warehouse, "t", [("id", "=", 8)]) == [[8]]
    assert reader.read(warehouse, "s")["id"].to_pylist() == [1]


def test_dropped_columns_keep_distinct_ids_through_many_exchanges(warehouse):
    run(
        warehouse,
        TARGET
        + """create table s (a number, b number, id number(9), seen timestamp(3), lat number(38,15));
        insert into s values (-1, -2, 8, timestamp '2024-05-01 00:00:00', 8);
        alter table s drop (a, b);"""
        + EXCHANGE * 2,
    )
    (path,) = warehouse.data_files("s")
    assert len({column.metadata[b"PARQUET:field_id"] for column in pq.read_schema(path)}) == 5
    assert [row[0] for row in stored(warehouse, "s")] == [8]


@pytest.mark.parametrize(("name", "values"), [("t", ([7, None, None], [7])), ("s", ([None, 7, 7], [None]))])
def test_rows_keep_the_initial_default_of_their_old_table(warehouse, name, values):
    run(warehouse, READY + "alter table t add (n number(9)); alter table s add (n number(9));")
    metadata = warehouse.metadata(name)
    metadata["schemas"][-1]["fields"][-1]["initial-default"] = 7
    warehouse.metadata_path(name).write_text(json.dumps(metadata))
    exchange(warehouse)
    for table, expected in zip("ts", values, strict=True):
        assert select(warehouse, f"select nvl(n, 0) from {table} order by id") == [str(n or 0) for n in expected]


def test_subpartitions_and_intervals(warehouse):
    run(
        warehouse,
        """create table t (id number(9), day date) partition by range (day) interval (interval '7' day)
          subpartition by hash (id) subpartitions 4 (partition p0 values less than (date '2024-01-01'));
        create table s for exchange with table t;
        create table plain as select * from t where 1 = 2;
        insert into s select level, date '2024-01-08' + mod(level, 7) from dual connect by level <= 40;
        insert into plain select * from s;""",
    )
    refuse(warehouse, "alter table t exchange subpartition for (date '2024-01-08', 1) with table s;", 14099)
    assert "rewrote" not in exchange(warehouse, "alter table t exchange partition for (date '2024-01-09') with table s")
    assert "spanned" in exchange(warehouse, "alter table t exchange partition sys_p102 with table plain")
    wanted = select(warehouse, "select id from t subpartition (sys_p102_sp2) order by id;")
    exchange(warehouse, "alter table t exchange subpartition sys_p102_sp2 with table s")
    assert wanted
    assert select(warehouse, "select id from s order by id;") == wanted
    assert len(stored(warehouse)) == 40 - len(wanted)


@pytest.mark.parametrize(
    ("rule", "number"),
    [
        ("alter table t add check (lat < 9);", 2290),
        ("alter table s add check (lat > 2);", 2290),
        ("alter table t add unique (id); update s set id = 2 where id = 8;", 1),
        (
            "alter table t add primary key (id); alter table s modify id not null;"
            "create table c (id number(9) references t); insert into c values (1);",
            2292,
        ),
    ],
)
def test_constraints_hold_through_an_exchange(warehouse, rule, number):
    run(warehouse, READY + rule)
    refuse(warehouse, EXCHANGE, number)


def test_a_reader_sees_only_whole_partitions(warehouse):
    run(warehouse, READY)
    seen, done = set(), threading.Event()

    def read():
        while not done.is_set():
            result = warehouse.run("sql", "select sum(id) from t partition (p1);" * 20, output="csv", expect=None)
            seen.update([result.stderr] if result.returncode else result.stdout.lower().split())

    reading = threading.Thread(target=read)
    reading.start()
    try:
        run(warehouse, EXCHANGE * 200)
    finally:
        done.set()
        reading.join()
    assert seen == {"sum(id)", "1", "17"}
    assert ids(warehouse) == BEFORE


@pytest.mark.parametrize("step", [7, pytest.param(1, marks=pytest.mark.slow)])
def test_a_kill_leaves_both_before_or_both_after(warehouse, faults, step):
    run(warehouse, READY)
    faults.save()
    warehouse.run("sql", EXCHANGE, env=faults.env())
    outcomes = []
    for at in range(len(faults.calls()), 0, -step):
        faults.restore()
        result = finish(warehouse.start("sql", EXCHANGE, env=faults.env("kill", at)), expect=None)
        assert result.returncode in (-signal.SIGKILL, Exit.OK)
        outcomes.append(ids(warehouse))
        warehouse.run("recover")
        assert ids(warehouse) == outcomes[-1]
        assert warehouse.stray_files() == set()
    assert outcomes == [AFTER] * outcomes.count(AFTER) + [BEFORE] * outcomes.count(BEFORE)
    assert (outcomes[0], outcomes[-1]) == (AFTER, BEFORE)


def test_an_append_during_an_exchange_is_not_lost(warehouse, faults):
    run(warehouse, READY)
    with faults.paused(lambda env: warehouse.start("sql", EXCHANGE, threads=1, env=env), "link", ".parquet") as process:
        run(warehouse, "insert into t values (3, timestamp '2024-05-01 00:30:00', 3);")
    finish(process)
    assert ids(warehouse) == ([2, 8, 9], [1, 3])


@pytest.mark.parametrize(("gone", "kept"), [("s", "t"), ("t", "s")])
@pytest.mark.parametrize("engine", ["pyiceberg", pytest.param("spark", marks=USES_SPARK)])
def test_purging_or_expiring_one_table_spares_the_other(warehouse, request, engine, gone, kept):
    run(warehouse, READY + EXCHANGE)
    rows = stored(warehouse, kept)
    if engine == "spark":
        session = request.getfixturevalue("spark").session(warehouse)
        session.sql(f"call calve.system.expire_snapshots('main.{gone}', timestamp '2100-01-01 00:00:00', 1)").collect()
        assert len(warehouse.metadata(gone)["snapshots"]) == 1
        assert stored(warehouse, kept) == rows
        session.sql(f"drop table calve.main.{gone} purge")
    else:
        table = warehouse.table(gone)
        table.maintenance.expire_snapshots().by_id(table.snapshots()[0].snapshot_id).commit()
        assert stored(warehouse, kept) == rows
        warehouse.catalog().purge_table(f"main.{gone}")
    assert not warehouse.exists(gone)
    assert stored(warehouse, kept) == rows
