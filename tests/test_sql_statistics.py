"""DBMS_STATS, against figures worked out in Python."""

import contextlib
import datetime
import decimal
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.sql import OpenSession, hidden, refuse, run, select

GATHER = "exec dbms_stats.gather_table_stats(user, 't')\n"
COLUMNS = "column_name, num_distinct, num_nulls, low_value, high_value"
LAYOUTS = {
    "oracle": (
        "create table t (d int, n int) partition by range (d) (partition p1 values less than (2), "
        "partition p2 values less than (3), partition p3 values less than (4), partition p4 values less than (5));",
        "P{}",
    ),
    "iceberg": ("create iceberg table t (d int, n int) partition by (d);", "d={}"),
}


def gather(partition, more=""):
    return f"exec dbms_stats.gather_table_stats(ownname => null, tabname => 'T', partname => '{partition}'{more})\n"


def add(day, first, count):
    return f"insert into t select {day}, level + {first} - 1 from dual connect by level <= {count}; commit;\n"


def figures(warehouse, column="N"):
    return select(warehouse, f"select {COLUMNS} from user_tab_col_statistics where column_name = '{column}';")


def objects(warehouse):
    return select(warehouse, "select num_rows, stale_stats from user_tab_statistics where num_rows > 0;")


def statistics_files(warehouse):
    return sorted(warehouse.path.rglob("*.statistics"))


@pytest.fixture(params=LAYOUTS)
def name_of(request, warehouse):
    create, name = LAYOUTS[request.param]
    run(warehouse, create + add(1, 1, 100) + add(2, 51, 100))
    return name.format


@pytest.mark.parametrize("distinct", [3, 1000, 1500, 20_000, 150_000])
def test_figures_of_each_type(warehouse, write, distinct):
    chance = random.Random(distinct)
    seeds = [*range(distinct), *(chance.randrange(distinct) for _ in range(5000))]
    makers = {
        "i": lambda n: n * 1024 - 7,
        "s": lambda n: f"é{n}",
        "w": lambda n: decimal.Decimal(n * 10**22 + 1),
        "f": lambda n: n + 0.5,
        "day": lambda n: datetime.date(2000, 1, 1) + datetime.timedelta(n),
    }
    columns = {name: [make(n) for n in seeds] + [None] * 9 for name, make in makers.items()}
    warehouse.load(write("t.parquet", pa.table(columns)))
    found = run(warehouse, f"{GATHER}select {COLUMNS}, avg_col_len from user_tab_columns order by column_id;")[1:]
    for (_, count, nulls, low, high, _), values in zip(found, columns.values(), strict=True):
        assert int(count) == pytest.approx(distinct, rel=0 if distinct <= 1000 else 0.04)
        assert [nulls, low, high] == ["9", str(min(values[:-9])), str(max(values[:-9]))]
    assert int(found[1][5]) == -(-sum(len(s.encode()) for s in columns["s"][:-9]) // len(columns["s"]))


def test_unusual_values(warehouse, write):
    rows = {"f": [0.0, -0.0, float("nan")], "s": ["é" * 40, "a" + "é" * 40, ""], "l": [[1], None, []]}
    warehouse.load(write("t.parquet", pa.table(rows | {"e": pa.nulls(3, pa.int32()), "b": [True, False, True]})))
    found = select(warehouse, f"{GATHER}select {COLUMNS} from user_tab_col_statistics;")
    assert found == ["F,2,0,0,0", f"S,3,0,,{'é' * 32}", "L,,1,,", "E,0,3,,", "B,2,0,false,true"]


def test_one_partition_updates_the_table_without_the_others_files(warehouse, name_of):
    run(warehouse, GATHER)
    assert figures(warehouse) == ["N,150,0,1,150"]
    others = warehouse.data_files()
    run(warehouse, add(3, 141, 60))
    assert objects(warehouse) == ["200,YES", "100,NO", "100,NO"]
    with hidden(others):
        run(warehouse, gather(name_of(3)))
        assert figures(warehouse) == ["N,200,0,1,200"]
        run(warehouse, "delete from t where d = 3;" + add(3, 1, 5) + gather(name_of(3)) + GATHER)
    assert figures(warehouse) == ["N,150,0,1,150"]
    assert objects(warehouse) == ["205,NO", "100,NO", "100,NO", "5,NO"]
    query = f"select {COLUMNS} from user_part_col_statistics where partition_name = '{name_of(2)}';"
    assert select(warehouse, query) == ["D,1,0,2,2", "N,100,0,51,150"]


def test_partitions_that_changed_stay_stale_and_those_that_went_are_forgotten(warehouse, name_of):
    run(warehouse, GATHER + add(1, 500, 1) + gather(name_of(2)))
    assert objects(warehouse) == ["200,YES", "100,YES", "100,NO"]
    run(warehouse, "delete from t where d = 1;" + gather(name_of(2)))
    assert objects(warehouse) == ["100,NO", "100,NO"]
    assert figures(warehouse) == ["N,100,0,51,150"]


def test_the_table_has_figures_once_every_partition_has(warehouse, name_of):
    run(warehouse, gather(name_of(1), ", granularity => 'PARTITION'"))
    assert (figures(warehouse), objects(warehouse)) == ([], ["100,NO"])
    assert select(warehouse, "select count(last_analyzed) from user_tables;") == ["0"]
    run(warehouse, gather(name_of(1)))
    assert figures(warehouse) == ["N,150,0,1,150"]
    assert select(warehouse, "select count(*) from user_tables where sysdate - last_analyzed between 0 and 1;") == ["1"]
    run(warehouse, f"exec dbms_stats.delete_table_stats(user, 't', '{name_of(2)}')")
    assert (figures(warehouse), objects(warehouse)) == ([], ["100,NO"])


def test_after_an_exchange(warehouse):
    run(warehouse, LAYOUTS["oracle"][0] + add(1, 1, 100) + add(2, 101, 100) + GATHER)
    others = [path for path in warehouse.data_files() if pq.read_table(path)["d"][0].as_py() == 1]
    run(warehouse, "create table s for exchange with table t; insert into s values (2, 7), (2, 900);")
    with hidden(others):
        run(warehouse, "alter table t exchange partition p2 with table s;" + gather("p2") + gather("p4"))
    assert figures(warehouse) == ["N,101,0,1,900"]
    assert select(warehouse, "select count(last_analyzed) from user_tab_partitions;") == ["4"]


def test_a_file_that_spans_partitions(warehouse):
    run(warehouse, LAYOUTS["oracle"][0])
    warehouse.table().append(pa.table({"d": [1, 2, 2], "n": [1, 2, 3]}).cast(warehouse.table().schema().as_arrow()))
    run(warehouse, GATHER)
    assert objects(warehouse) == ["3,NO", "1,NO", "2,NO"]


def test_columns_that_come_and_go(warehouse, name_of):
    run(warehouse, f"{GATHER}alter table t add (m int); update t set m = 1 where d = 1;" + gather(name_of(1)))
    assert figures(warehouse, "M") == []
    run(warehouse, f"alter table t drop column n;{GATHER}")
    assert (figures(warehouse), figures(warehouse, "M")) == ([], ["M,1,100,1,1"])


def test_files_stay_few_and_go_with_the_table(warehouse, name_of):
    run(warehouse, "".join(add(3, n, 1) + gather(name_of(3)) for n in range(12)))
    assert 1 <= len(statistics_files(warehouse)) <= 4
    assert warehouse.stray_files() == set(statistics_files(warehouse))
    statistics_files(warehouse)[0].write_bytes(b"")
    run(warehouse, "exec dbms_stats.delete_table_stats(user, 't')")
    assert (statistics_files(warehouse), figures(warehouse)) == ([], [])
    run(warehouse, "exec dbms_stats.gather_schema_stats(user, options => 'GATHER AUTO')\ndrop table t;")
    assert warehouse.stray_files() == set()


@pytest.mark.parametrize("position", [40, -30, -20, -1])
def test_damage_is_reported_and_stops_no_load(warehouse, position):
    run(warehouse, LAYOUTS["iceberg"][0] + add(1, 1, 9) + GATHER)
    [path] = statistics_files(warehouse)
    content = bytearray(path.read_bytes())
    content[position] ^= 0x40
    path.write_bytes(content)
    run(warehouse, add(2, 1, 1))
    result = warehouse.run("sql", "select * from user_part_col_statistics", expect=None)
    assert "damaged" in result.stderr
    assert "DELETE_TABLE_STATS" in result.stderr


def test_gathering_troubles_no_writer(warehouse, name_of):
    with contextlib.closing(OpenSession(warehouse)) as writer:
        writer.send("insert into t select 3, 999 from dual; delete from t where d = 1;")
        run(warehouse, GATHER + "create materialized view log on t;")
        writer.send("commit;")
    assert objects(warehouse)[0] == "200,YES"
    assert select(warehouse, "select count(*) from t;") == ["101"]


@pytest.mark.parametrize("kind", ["kill", "full-once"])
def test_a_fault_leaves_the_old_figures_or_the_new(warehouse, faults, kind):
    run(warehouse, LAYOUTS["iceberg"][0] + add(1, 1, 5) + GATHER + GATHER + add(2, 6, 5))
    before = warehouse.stray_files()
    faults.save()
    run(warehouse, GATHER, env=faults.env())
    calls = [(n, call) for n, (call, path) in enumerate(faults.calls(), 1) if path.suffix == ".statistics"]
    assert any("sync" in call for _, call in calls)
    for at, _ in calls:
        faults.restore()
        warehouse.run("sql", GATHER, env=faults.env(kind, at), expect=None)
        warehouse.run("recover")
        if figures(warehouse) != ["N,10,0,1,10"]:
            assert (figures(warehouse), warehouse.stray_files()) == (["N,5,0,1,5"], before)


def test_arguments(warehouse, name_of):
    run(
        warehouse,
        """begin dbms_stats.set_table_prefs(user, 't', 'INCREMENTAL', 'TRUE');
        dbms_stats.gather_table_stats('MAIN', 'T', estimate_percent => dbms_stats.auto_sample_size,
          method_opt => 'FOR ALL COLUMNS SIZE AUTO', degree => dbms_stats.auto_degree, cascade => true,
          no_invalidate => dbms_stats.auto_invalidate); end;""",
    )
    assert figures(warehouse) == ["N,150,0,1,150"]
    refuse(warehouse, "exec dbms_stats.gather_table_stats(user, 'missing')", 20000)
    refuse(warehouse, gather("missing"), 20000)
    refuse(warehouse, gather(name_of(1), ", granularity => 'SOME'"), 20001)
    refuse(warehouse, gather(name_of(1), ", stattab => 'S'"), 3001)
