"""Recovery, sweeps and maintenance in a bucket, and between warehouses that share a catalog."""

import json
import os
import signal
import sqlite3
import threading
import time
from contextlib import closing

import pytest

from support import layout
from support.catalogs import on_both_kinds, on_rest, pending
from support.proxy import Fault
from support.sql import OpenSession, run, select
from support.warehouse import Exit, Warehouse

DAY = 86400


def kill(session):
    session.process.kill()
    session.close(expect=-signal.SIGKILL)


def writing(warehouse, table="t"):
    writer = OpenSession(warehouse)
    writer.send(f"insert into {table} select id + 10 from {table};")
    return writer


@pytest.fixture
def table(warehouse, bucket):
    """At the bucket's root, beside a file of the user's."""
    bucket.put("data/source.parquet", "the user's")
    run(warehouse, f"create iceberg table t (id int) storage location '{bucket.uri}/'; insert into t values (1);")
    return warehouse


def begin_upload(bucket, key):
    bucket.store.s3.create_multipart_upload(Bucket=bucket.name, Key=key)
    return key


def leave_a_dead_writer(table, bucket):
    """Gives the start of its files' names."""
    writer = writing(table)
    [row] = select(table, "select table_uuid || '-' || transaction_id from dba_pending_lake_trans;")
    bucket.put(f"data/{row}-00007.parquet", "sent")
    kill(writer)
    return f"data/{row}"


def test_recovery_aborts_a_dead_writers_uploads_and_no_others(table, bucket):
    before = bucket.keys()
    begin_upload(bucket, f"{leave_a_dead_writer(table, bucket)}-00008.parquet")
    theirs = begin_upload(bucket, "data/theirs.parquet")
    assert json.loads(table.run("recover", json=True).stdout)["uploads_aborted"] == 1
    assert (bucket.keys(), bucket.unfinished_uploads(), pending(table)) == (before, [theirs], [])


def test_recovery_needs_no_right_to_list_uploads(table, bucket, proxy):
    before = bucket.keys()
    leave_a_dead_writer(table, bucket)
    proxy.fail(1, Fault.DENIED, None, lambda request: "uploads=" in request.path)
    table.run("recover")
    assert (bucket.keys(), pending(table)) == (before, [])


@pytest.mark.threads
def test_a_write_does_not_wait_for_recovery(table, bucket, proxy):
    before, go_on = bucket.keys(), threading.Event()
    leave_a_dead_writer(table, bucket)
    proxy.before = lambda request: go_on.wait(60)
    other = OpenSession(table)
    other.send("create table here as select 1 id from dual;")
    assert (table.rows("here"), len(pending(table))) == ([(1,)], 1)
    go_on.set()
    other.close()
    assert (bucket.keys(), pending(table)) == (before, [])


def test_maintenance_and_a_purge_at_a_buckets_root(table, bucket):
    run(table, "insert into t values (2); create index i on t (id);")
    [uuid] = {key[5:41] for key in bucket.keys("data/")} - {"source.parquet"}
    bucket.put(f"data/{uuid}-{uuid}-00000.parquet", "an orphan")
    report = json.loads(table.run("maintain", "t", keep_snapshots=1, json=True).stdout)
    assert (report["files_compacted"], report["orphans_removed"]) == (2, 0)
    begin_upload(bucket, f"data/{uuid}-{uuid}-00001.parquet")
    assert json.loads(table.run("maintain", "t", orphans_older_than="0s", json=True).stdout)["orphans_removed"] == 2
    assert (len(bucket.keys("data/")), bucket.unfinished_uploads()) == (2, [])
    assert json.loads(table.run("verify", "t", json=True).stdout)["sidecars"] == 1
    run(table, "drop iceberg table t purge;")
    assert bucket.keys() == ["data/source.parquet"]


@pytest.fixture
def elsewhere(warehouse, lake, tmp_path):
    """A second warehouse that mounts the same catalog, as on another machine."""
    other = Warehouse(tmp_path / "elsewhere")
    lake.mount(other)
    run(warehouse, "create table t@lake (id int); insert into t@lake values (1);")
    return other


def age(lake, seconds):
    for location in lake.files():
        os.utime(layout.local(location), (time.time() - seconds,) * 2)


def sweep(warehouse, **options):
    report = warehouse.run("maintain", "t@lake", sweep_orphans=True, json=True, **options).stdout
    return json.loads(report)["orphans_removed"]


@on_rest
def test_a_live_writer_elsewhere_keeps_its_files_and_its_table(warehouse, lake, elsewhere):
    writer = writing(elsewhere, "t@lake")
    age(lake, 16 * 60)  # as this machine sees it if its clock is ahead by all that S3 allows
    assert sweep(warehouse, orphans_older_than="0s") == 0
    assert "is writing to it" in warehouse.run("sql", "drop table t@lake", expect=Exit.CONFLICT).stderr
    writer.close()
    assert select(warehouse, "select id from t@lake order by id;") == ["1", "11"]
    lake.assert_tidy(elsewhere)


@on_rest
def test_a_silent_writer_elsewhere_is_swept_after_three_days_and_cannot_commit(warehouse, lake, elsewhere):
    writer = writing(elsewhere, "t@lake")
    age(lake, 3 * DAY)
    assert sweep(warehouse) == 0
    age(lake, 3 * DAY + 1500)
    assert sweep(warehouse) == 2
    assert "marker" in writer.close(expect=Exit.CONFLICT).stderr
    assert select(warehouse, "select id from t@lake;") == ["1"]
    lake.assert_tidy(elsewhere)


@on_both_kinds
def test_maintenance_in_a_mounted_catalog(warehouse, lake):
    run(warehouse, "create table t@lake (id int);" + "insert into t@lake values (1); commit;" * 3)
    assert (
        json.loads(warehouse.run("maintain", "t@lake", merge_manifests=True, json=True).stdout)["manifests_merged"] == 3
    )
    warehouse.run("maintain", "t@lake", keep_snapshots=1)
    warehouse.run("verify", "t@lake")
    assert len(lake.table().snapshots()) <= 2
    assert (len(list(lake.table().scan().plan_files())), lake.table().scan().count()) == (1, 3)
    assert warehouse.run("maintain", "t@lake", keep_snapshots=2).stdout == "Nothing to do.\n"
    lake.assert_tidy(warehouse)


@on_rest
def test_a_ledger_of_the_first_release_gains_columns_and_keeps_its_entries(warehouse, lake):
    run(warehouse, "create table t as select 1 id from dual; create table t@lake (id int);")
    first, second = writing(warehouse), writing(warehouse)
    kill(first)
    with closing(sqlite3.connect(warehouse.path / "catalog.db")) as db:
        for column in ("kind", "catalog_name", "intent"):
            db.execute(f"ALTER TABLE calve_ledger DROP COLUMN {column}")
        columns = [row[1] for row in db.execute("PRAGMA table_info(calve_ledger)")]
    assert " ".join(columns) == (
        "transaction_id table_uuid schema_name table_name folder own_levels state files fences started"
    )
    assert select(warehouse, "select writer_alive from dba_pending_lake_trans order by 1;") == ["NO", "YES"]
    run(warehouse, "insert into t@lake values (1);")
    second.close()
    assert (len(warehouse.rows()), warehouse.stray_files(), pending(warehouse)) == (2, set(), [])
