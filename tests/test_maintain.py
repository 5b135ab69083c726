"""`calve maintain` and DBMS_MAINTENANCE: no row changes, nothing that is needed goes, and loads go on meanwhile."""

import json
import os
import random
import shutil
from uuid import uuid4

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support import layout
from support.deletes import Deleter, with_ids
from support.sql import OpenSession, refuse, run, select, stored
from support.warehouse import Exit, Warehouse, finish

COUNTS = ["files_compacted", "manifests_merged", "snapshots_expired", "files_expired", "orphans_removed"]


def maintain(warehouse, name="t", **options):
    report = json.loads(warehouse.run("maintain", name, json=True, **options).stdout)
    warehouse.run("verify", name)
    return report


def counts(report):
    return {key: report[key] for key in COUNTS if report[key]}


def inserts(ids, values="{0}, mod({0}, 2)"):
    return "".join(f"insert into t values ({values.format(i)}); commit;" for i in ids)


def set_properties(warehouse, properties):
    with warehouse.table().transaction() as change:
        change.set_properties(properties)


def folder_of(warehouse):
    return layout.local(warehouse.metadata()["location"])


def plant_orphan(warehouse, folder="data", ending="-00000.parquet"):
    path = folder_of(warehouse) / folder / f"{warehouse.metadata()['table-uuid']}-{uuid4()}{ending}"
    path.parent.mkdir(exist_ok=True)
    path.write_text("left behind")
    return path


@pytest.fixture
def table(warehouse):
    """Three files in each of two partitions."""
    run(warehouse, "create iceberg table t (id int, part int) partition by (identity(part));" + inserts(range(6)))
    return warehouse


def test_compaction_is_a_replace_that_other_engines_read(table, reader):
    assert counts(maintain(table)) == {"files_compacted": 6}
    assert len(table.data_files()) == 2
    assert table.metadata()["snapshots"][-1]["summary"]["operation"] == "replace"
    assert sorted(reader.read(table, "t")["id"].to_pylist()) == list(range(6))
    before = table.state()
    assert table.run("maintain", "t").stdout == "Nothing to do.\n"
    assert table.state() == before


@pytest.mark.parametrize("step", [{"compact": True}, {"merge_manifests": True}, {"keep_snapshots": 2}])
def test_a_dry_run_changes_nothing_and_tells_what_would_happen(table, step):
    plant_orphan(table)
    before, options = table.state(), step | {"sweep_orphans": True}
    planned = maintain(table, dry_run=True, **options)
    assert "Would remove 1 orphan file" in table.run("maintain", "t", dry_run=True, **options).stdout
    assert table.state() == before
    assert counts(maintain(table, **options)) == counts(planned)
    assert len(counts(planned)) > 1
    assert table.rows() == [(i, i % 2) for i in range(6)]
    assert table.stray_files() == set()


def test_compaction_keeps_clustering_indexes_named_partitions_and_history(warehouse, write):
    run(
        warehouse,
        """create table t (id number(9), k number(9)) clustering by linear order (k)
             partition by list (id) (partition odd values (1, 3, 5), partition rest values (default));
           create index i on t (k) local;""",
    )
    rng = random.Random(1)
    rows = [[(rng.randrange(7), rng.randrange(10**6)) for _ in range(200)] for _ in range(3)]
    files = [write(f"{n}.csv", "id,k\n" + "".join(f"{i},{k}\n" for i, k in part)) for n, part in enumerate(rows)]
    for file in files:
        warehouse.load(file)
    maintain(warehouse, keep_snapshots=1)
    assert warehouse.rows() == sorted(row for part in rows for row in part)
    parts = [pq.read_table(file).to_pydict() for file in warehouse.data_files()]
    assert all(part["k"] == sorted(part["k"]) and len({i % 2 for i in part["id"]}) == 1 for part in parts)
    assert len(parts) < 8
    assert json.loads(warehouse.run("verify", "t", json=True).stdout)["sidecars"] == len(parts)
    assert warehouse.load(*files)["files_skipped"] == 3
    assert warehouse.stray_files() == set()


def test_reclustering_rewrites_files_that_compaction_leaves(warehouse):
    run(warehouse, "create table t as select mod(level * 7, 100) k from dual connect by level <= 100;")
    run(warehouse, "alter table t add clustering by linear order (k);")
    assert counts(maintain(warehouse)) == {}
    assert counts(maintain(warehouse, recluster=True)) == {"files_compacted": 1}
    assert warehouse.read()["k"].to_pylist() == list(range(100))


def test_full_files_stay_and_a_large_one_waits_for_enough_small_ones(warehouse, write):
    rng = random.Random(2)

    def load(rows):
        warehouse.load(write(f"{uuid4()}.parquet", pa.table({"v": [rng.getrandbits(63) for _ in range(rows)]})))
        return set(warehouse.data_files())

    load(120_000)
    large = load(40_000)
    load(10), load(10)
    assert maintain(warehouse, compact=True, target_file_size="1MB")["files_compacted"] == 2
    assert large < set(warehouse.data_files())
    load(20_000)
    assert maintain(warehouse, compact=True, target_file_size="1MB")["files_compacted"] == 3
    assert len(large & set(warehouse.data_files())) == 1


def test_delete_files_are_applied_and_dropped(warehouse, write):
    warehouse.load(write("a.parquet", pa.table({"id": range(10)})))
    [file] = (f"file://{path}" for path in warehouse.data_files())
    Deleter(warehouse).positions(file, [(file, 0), (file, 4)])
    Deleter(warehouse).equality(file, [1], with_ids([1], id=[7]))
    assert json.loads(warehouse.run("verify", "t", json=True).stdout)["rows"] == 7
    assert maintain(warehouse)["rows_written"] == 7
    assert len(warehouse.data_files()) == 1
    assert stored(warehouse) == [(i,) for i in (1, 2, 3, 5, 6, 8, 9)]


def test_another_engines_table_with_a_changed_spec_and_schema(warehouse):
    rows = pa.table({"id": [1, 2], "s": ["", None], "l": [[1], []]})
    catalog = warehouse.catalog()
    catalog.create_namespace("main")
    theirs = catalog.create_table("main.t", rows.schema)
    theirs.append(rows), theirs.append(rows)
    theirs.update_spec().add_identity("id").commit()
    theirs.update_schema().rename_column("s", "text").commit()
    before = stored(warehouse)
    assert maintain(warehouse, keep_snapshots=1)["snapshots_expired"] == 2
    assert stored(warehouse) == before
    assert len(list(folder_of(warehouse).rglob("*.parquet"))) == 2


def paused_compaction(warehouse, faults):
    return faults.paused(
        lambda env: warehouse.start("maintain", "t", compact=True, json=True, threads=1, env=env), "write", ".parquet"
    )


def test_appends_and_compaction_do_not_conflict(table, faults):
    with paused_compaction(table, faults) as compaction:
        appender = OpenSession(table)
        appender.send("insert into t select 7, 1 from dual;")
        run(table, inserts([6]))
    assert json.loads(finish(compaction).stdout)["files_compacted"] == 6
    appender.close()
    assert table.rows() == [(i, i % 2) for i in range(8)]


def test_a_row_deleted_during_compaction_stays_deleted(table, faults):
    with paused_compaction(table, faults) as compaction:
        run(table, "delete from t where id = 3;")
    assert json.loads(finish(compaction).stdout)["files_compacted"] == 5
    assert [i for i, _ in table.rows()] == [0, 1, 2, 4, 5]
    assert table.stray_files() == set()


def test_an_index_built_during_compaction_covers_the_new_files(table, faults):
    def start(env):
        return table.start("sql", "create index i on t (id)", threads=1, env=env)

    with faults.paused(start, "create", ".puffin") as indexing:
        maintain(table)
    finish(indexing)
    assert json.loads(table.run("verify", "t", json=True).stdout)["sidecars"] == 2


def test_manifests_are_merged_and_no_data_file_is_touched(table):
    files = set(table.data_files())
    assert counts(maintain(table, merge_manifests=True)) == {"manifests_merged": 6}
    assert len(layout.manifests_of(table.metadata()["snapshots"][-1])) == 1
    assert set(table.data_files()) == files


def test_expiry_spares_tags_statistics_files_and_snapshots_being_read(table):
    first, second = (snapshot["snapshot-id"] for snapshot in table.metadata()["snapshots"][:2])
    table.table().manage_snapshots().create_tag(first, "audit").commit()
    metadata, puffin = table.metadata(), plant_orphan(table, "metadata", ".puffin")
    sizes = {"file-size-in-bytes": 11, "file-footer-size-in-bytes": 1, "blob-metadata": []}
    metadata["statistics"] = [{"snapshot-id": first, "statistics-path": f"file:{puffin}"} | sizes]
    table.metadata_path().write_text(json.dumps(metadata))
    reading = OpenSession(table)
    reading.send(f"insert into t select * from t as of scn {second};")
    maintain(table, keep_snapshots=1)
    assert len(table.metadata()["snapshots"]) == 4
    reading.close()
    assert table.table().scan(snapshot_id=first).to_arrow()["id"].to_pylist() == [0]
    assert puffin.exists()


def test_expiry_by_age_keeps_the_tables_least_number(table):
    set_properties(table, {"history.expire.min-snapshots-to-keep": "4"})
    assert counts(maintain(table, expire_snapshots=True, expire_older_than="1h")) == {}
    assert maintain(table, expire_snapshots=True, expire_older_than="0s")["snapshots_expired"] == 2


def test_compaction_expires_none_of_the_snapshots_that_are_to_be_kept(table):
    set_properties(table, {"history.expire.min-snapshots-to-keep": "1", "history.expire.max-snapshot-age-ms": "1"})
    assert counts(maintain(table, expire_snapshots=True, keep_snapshots=5000)) == {}
    assert maintain(table, keep_snapshots=5)["snapshots_expired"] == 2
    assert len(table.metadata()["snapshots"]) == 5


@pytest.mark.parametrize("own_folder", [True, False])
def test_a_table_with_two_names_keeps_its_files_until_the_last_is_dropped(warehouse, tmp_path, own_folder):
    place = "" if own_folder else f"storage location '{tmp_path}/shared'"
    run(warehouse, f"create iceberg table t {place} as select 1 id from dual;")
    folder = folder_of(warehouse)
    twin = warehouse.catalog().register_table("main.twin", warehouse.table().metadata_location)
    run(warehouse, "insert into twin values (2);")
    twin.refresh().transaction().set_properties(last_writer="another engine").commit_transaction()
    assert "another name" in warehouse.run("maintain", "t", sweep_orphans=True, expect=Exit.USAGE).stderr
    run(warehouse, "drop table t purge;")
    assert warehouse.rows("twin") == [(1,), (2,)]
    run(warehouse, "drop table twin purge;")
    assert not list(folder.rglob("*.parquet"))


def test_nothing_is_removed_while_gc_is_disabled(table):
    set_properties(table, {"gc.enabled": "false"})
    orphan = plant_orphan(table)
    assert counts(maintain(table, keep_snapshots=1)) == {"files_compacted": 6}
    files = table.data_files()
    run(table, "drop table t purge;")
    assert all(file.exists() for file in [orphan, *files])


def test_a_sweep_takes_only_the_tables_own_orphans_from_a_shared_folder(warehouse, tmp_path):
    shared = tmp_path / "shared"
    for name in ("t", "u"):
        run(warehouse, f"create iceberg table {name} (id int) storage location '{shared}';")
        run(warehouse, f"insert into {name} values (1); create index i{name} on {name} (id);")
    run(warehouse, "exec dbms_stats.gather_table_stats(null, 't')")
    [data] = warehouse.data_files()
    shutil.copy(data, data.with_suffix(".parquet.bak"))
    (shared / "data/source.parquet").write_text("the user's")
    (shared / f"data/{warehouse.metadata('u')['table-uuid']}-{uuid4()}-00000.parquet").write_text("the other table's")
    before = layout.stored_files(shared)
    (
        plant_orphan(warehouse),
        plant_orphan(warehouse, "metadata", "-1.avro"),
        plant_orphan(warehouse, "_calve", ".history"),
    )
    plant_orphan(warehouse, "_indexes", f"-00000.parquet.{uuid4()}.puffin")
    assert counts(maintain(warehouse)) == {"orphans_removed": 4}
    assert layout.stored_files(shared) == before


def test_a_sweep_through_a_symbolic_link_removes_no_live_file(table, tmp_path):
    moved = Warehouse(table.path.rename(tmp_path / "moved"))
    os.symlink(moved.path, table.path)
    metadata = table.metadata()
    metadata["location"] = f"file:{moved.path / folder_of(table).relative_to(table.path)}"
    table.metadata_path().write_text(json.dumps(metadata))
    before = moved.state()
    plant_orphan(table)
    assert counts(maintain(moved, sweep_orphans=True)) == {"orphans_removed": 1}
    assert moved.state() == before


def test_a_sweep_spares_a_load_that_waits_before_its_commit(table, write, faults):
    source = write("a.csv", "id,part\n6,0\n")
    with faults.paused(lambda env: table.start_load(source, threads=1, env=env), "write", ".avro") as load:
        assert counts(maintain(table, sweep_orphans=True)) == {}
    finish(load)
    assert len(table.rows()) == 7


def test_a_sweep_that_cannot_read_a_manifest_removes_nothing(table):
    plant_orphan(table)
    layout.local(layout.manifests_of(table.metadata()["snapshots"][0])[0]).unlink()
    before = table.state()
    assert "none was removed" in table.run("maintain", "t", sweep_orphans=True, expect=Exit.IO).stderr
    assert table.state() == before


def test_a_copied_warehouse_maintains_nothing_of_the_original(table, tmp_path):
    copy, before = Warehouse(shutil.copytree(table.path, tmp_path / "copy")), table.state()
    assert "copied or moved" in copy.run("maintain", "t", keep_snapshots=1, expect=Exit.USAGE).stderr
    assert table.state() == before


def test_a_materialized_view_still_refreshes_fast(table):
    run(table, "create materialized view v refresh fast as select part, count(*) n from t group by part;")
    run(table, inserts([6]) + "exec dbms_mview.refresh('v', 'f')")
    maintain(table), maintain(table, "v", keep_snapshots=1)
    run(table, inserts([7]) + "exec dbms_mview.refresh('v', 'f')")
    assert table.rows("v") == [(0, 4), (1, 4)]


def test_bad_requests_are_refused(table):
    before = table.state()
    assert "not an age" in table.run("maintain", "t", expire_older_than="7", expect=Exit.USAGE).stderr
    table.run("maintain", "missing", expect=Exit.NOT_FOUND)
    refuse(table, "exec dbms_maintenance.maintain_table('missing')", 942)
    result = table.run("sql", "exec dbms_maintenance.maintain_table('t', keep_snapshots => 0)", expect=Exit.SQL)
    assert "KEEP_SNAPSHOTS" in result.stderr
    assert table.state() == before


def test_the_sql_form_commits_first_and_runs_the_chosen_steps(table):
    def call(arguments, before=""):
        return table.run(
            "sql", f"set serveroutput on\n{before}\nexec dbms_maintenance.maintain_table({arguments})"
        ).stdout

    assert "(dry run): files compacted 6," in call("'t', dry_run => true")
    assert "files compacted 0, manifests merged 6," in call("'main.t', compact => false")
    assert "files compacted 7," in call("'t', keep_snapshots => 1", before="insert into t values (6, 0);")
    assert len(table.metadata()["snapshots"]) == 1
    assert select(table, "exec dbms_maintenance.verify_table('t')\nselect count(*) from t;") == ["7"]
    table.data_files()[0].write_text("damaged")
    assert "7 bytes" in refuse(table, "exec dbms_maintenance.verify_table('t')", 1499)
