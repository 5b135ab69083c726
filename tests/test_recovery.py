"""The ledger and its views, recovery beside other work, and what a drop does to readers and builders."""

import json
import signal
import sqlite3
from contextlib import closing

import pyarrow as pa
import pytest

from support import layout
from support.sql import OpenSession, refuse, run, select
from support.warehouse import finish

PENDING = "select owner, table_name, catalog_name, state, writer_alive from {};"


@pytest.fixture
def table(warehouse):
    run(warehouse, "create table t as select level id from dual connect by level <= 3;")
    return warehouse


def kill_a_writer(warehouse, name="t"):
    writer = OpenSession(warehouse)
    writer.send(f"insert into {name} select id + 10 from {name};")
    writer.process.kill()
    writer.close(expect=-signal.SIGKILL)


@pytest.mark.parametrize("view", ["sys.pending_lake_trans$", "dba_pending_lake_trans", "cdb_pending_lake_trans"])
def test_the_ledger_shows_live_and_dead_writers(table, view):
    writer = OpenSession(table)
    writer.send("insert into t select id + 10 from t;")
    assert select(table, PENDING.format(view)) == ["MAIN,T,CALVE,WRITING,YES"]
    [row] = select(table, f"select location, transaction_id from {view} where started > date '2020-01-01';")
    location, transaction = row.split(",")
    assert len(list(layout.local(location).glob(f"data/*{transaction}*"))) == 1
    writer.process.kill()
    writer.close(expect=-signal.SIGKILL)
    assert select(table, PENDING.format(view)) == ["MAIN,T,CALVE,WRITING,NO"]
    table.run("recover")
    assert select(table, PENDING.format(view)) == []


@pytest.mark.threads
def test_the_next_write_recovers(table):
    kill_a_writer(table)
    run(table, "insert into t values (4);")
    assert (table.rows(), table.stray_files()) == ([(1,), (2,), (3,), (4,)], set())


def test_a_ledger_that_cannot_be_carried_out_stops_no_write(table):
    kill_a_writer(table)
    with closing(sqlite3.connect(table.path / "catalog.db")) as db, db:
        db.execute("UPDATE calve_ledger SET folder = ?", ["x" * 300])
    run(table, "insert into t values (4);")
    assert select(table, PENDING.format("dba_pending_lake_trans")) == ["MAIN,T,CALVE,ABANDONED,NO"]
    assert "recovering a write to main.t" in table.run("recover", expect=5).stderr


@pytest.mark.parametrize("change", ["insert into t values (4);", "delete from t;", "update t set id = 5;"])
def test_a_drop_fails_while_rows_are_being_changed(table, change):
    writer = OpenSession(table)
    writer.send(change)
    refuse(table, "drop iceberg table t purge;", 54)
    writer.send("rollback;")
    run(table, "drop iceberg table t purge;")
    writer.close()
    assert table.stray_files() == set()


def test_a_purge_waits_for_a_reader_of_the_table(table):
    run(table, "create table other (id int);")
    reader = OpenSession(table)
    reader.send("insert into other select id from t;")
    run(table, "drop table t;")
    assert reader.send("select sum(id * id) from t;")[-1] == "14"
    assert json.loads(table.run("recover", json=True).stdout)["purges_put_off"] == 1
    reader.send("rollback;")
    reader.close()
    run(table, "insert into other values (1);")
    assert (table.stray_files(), select(table, PENDING.format("dba_pending_lake_trans"))) == (set(), [])


@pytest.mark.parametrize("paused", ["rebuild", "drop"])
def test_a_rebuild_that_races_a_drop_of_its_index_leaves_no_sidecar(warehouse, faults, paused):
    run(
        warehouse,
        """create table t (id number(9)) partition by range (id) (partition p values less than (9));
           insert into t values (1); create index i on t (id) local unusable;""",
    )
    statements = {"rebuild": "alter index i rebuild partition p", "drop": "drop index i"}
    first = statements.pop(paused)
    with faults.paused(
        lambda env: warehouse.start("sql", first, threads=1, env=env),
        *(("create", ".puffin") if paused == "rebuild" else ("write", ".db-wal")),
    ) as process:
        other = warehouse.start("sql", *statements.values())
        if paused == "rebuild":
            other.wait()
    finish(process, expect=None), finish(other, expect=None)
    assert select(warehouse, "select count(*) from user_indexes;") == ["0"]
    assert warehouse.stray_files() == set()


def test_a_purge_spares_another_table_in_the_same_folder(table):
    run(table, f"create iceberg table u storage location '{table.metadata()['location']}' as select 7 id from dual;")
    run(table, "drop table t;")
    assert (table.rows("u"), table.stray_files()) == ([(7,)], set())


@pytest.mark.parametrize("inner", ["", "/data/u"])
def test_a_purge_spares_another_engines_table_in_its_folder(table, inner):
    rows, files = pa.table({"id": [7]}), table.data_files()
    table.catalog().create_table("main.u", rows.schema, table.metadata()["location"] + inner).append(rows)
    run(table, "drop table t;")
    assert table.rows("u") == [(7,)]
    assert not any(file.exists() for file in files)
