"""Each file is loaded once."""

import os
import shutil

from support.sql import run, select
from support.warehouse import Exit, finish, report_of


def counts(report):
    return report["files_read"], report["files_skipped"], report["rows_loaded"]


def test_a_rerun_changes_nothing(warehouse, write):
    source = write("a.csv", "id\n1\n")
    warehouse.load(source)
    before = warehouse.state()
    assert counts(warehouse.load(source)) == (0, 1, 0)
    assert warehouse.state() == before


def test_history_files_go_when_no_snapshot_needs_them_and_no_sooner(warehouse, write):
    """Large loads make runs that lie beneath later ones. Touching a file makes a run that no snapshot has."""
    first = write("first.csv", "id\n0\n")
    warehouse.load(first)
    with warehouse.table().transaction() as change:
        change.set_properties({"calve.expire.max-snapshots": "3", "history.expire.min-snapshots-to-keep": "1"})
    sources = [first]
    for step, count in enumerate([90, 1, 1, 34, 0, 1, 17, 1, 0, 40, 1, 1, 1]):
        os.utime(first, (step, step))
        sources += [write(f"{step}-{n}.csv", "id\n1\n") for n in range(count)]
        assert counts(warehouse.load(first.parent)) == (count, len(sources) - count, count)
        assert warehouse.stray_files() == set()


def test_a_new_file_is_loaded_though_it_looks_older(warehouse, write):
    folder = write("b.csv", "id\n1\n").parent
    warehouse.load(folder)
    os.utime(write("a.csv", "id\n2\n"), (0, 0))
    assert counts(warehouse.load(folder)) == (1, 1, 1)
    assert counts(warehouse.load(folder)) == (0, 2, 0)
    assert warehouse.rows() == [(1,), (2,)]


def test_another_spelling_of_the_path_is_the_same_file(warehouse, write, tmp_path, monkeypatch):
    source = write("a.csv", "id\n1\n")
    warehouse.load(source)
    (tmp_path / "link").symlink_to(source.parent)
    monkeypatch.chdir(source.parent)
    for spelling in ["a.csv", "./a.csv", "../link/a.csv", f"file://{source}"]:
        assert counts(warehouse.load(spelling)) == (0, 1, 0)


def test_a_touched_file_is_not_loaded_again(warehouse, write):
    source = write("a.csv", "id\n1\n")
    warehouse.load(source)
    os.utime(source, (2_000_000_000, 2_000_000_000))
    assert counts(warehouse.load(source)) == (0, 1, 0)
    assert warehouse.rows() == [(1,)]


def test_a_changed_file_stops_the_load_even_with_its_size_and_time_kept(warehouse, write):
    source = write("a.csv", "id\n1\n")
    warehouse.load(source)
    was = source.stat()
    os.utime(write("a.csv", "id\n2\n"), ns=(was.st_atime_ns, was.st_mtime_ns))
    message = warehouse.refuse(write("new.csv", "id\n3\n"), source, expect=Exit.CHANGED)
    assert "a.csv" in message
    assert "--force" in message


def test_force_loads_again_and_is_remembered(warehouse, write):
    source = write("a.csv", "id\n1\n")
    warehouse.load(source)
    warehouse.load(source, force=True)
    warehouse.load(write("a.csv", "id\n2\n"), force=True)
    assert counts(warehouse.load(source)) == (0, 1, 0)
    assert warehouse.rows() == [(1,), (1,), (2,)]


def test_each_table_has_its_own_history(warehouse, write):
    source = write("a.csv", "id\n1\n")
    warehouse.load(source)
    assert counts(warehouse.load(source, into="other")) == (1, 0, 1)


def test_history_outlives_snapshots_that_another_engine_expires(warehouse, write):
    sources = [write(f"{n}.csv", f"id\n{n}\n") for n in range(3)]
    snapshots = [warehouse.load(source)["snapshot_id"] for source in sources]
    warehouse.table().maintenance.expire_snapshots().by_ids(snapshots[:2]).commit()
    assert len(warehouse.metadata()["snapshots"]) == 1
    assert counts(warehouse.load(*sources)) == (0, 3, 0)


def test_metadata_stays_small_and_history_whole_over_many_loads(warehouse, write):
    for n in range(40):
        source = write(f"{n}.csv", f"id\n{n}\n")
        warehouse.load(source)
    assert counts(warehouse.load(source.parent)) == (0, 40, 0)
    assert warehouse.rows() == [(n,) for n in range(40)]
    assert len(list(warehouse.path.rglob("*.metadata.json"))) == 10
    assert warehouse.stray_files() == set()


def test_a_tagged_snapshot_and_its_files_survive_expiry(warehouse, write):
    tagged = warehouse.load(write("a.csv", "id\n0\n"))["snapshot_id"]
    table = warehouse.table()
    table.manage_snapshots().create_tag(tagged, "kept").commit()
    table.delete("id = 0")
    with table.transaction() as change:
        change.set_properties({"history.expire.max-snapshot-age-ms": "1", "history.expire.min-snapshots-to-keep": "1"})
    for n in range(1, 4):
        warehouse.load(write(f"{n}.csv", f"id\n{n}\n"))
    assert len(warehouse.metadata()["snapshots"]) < 5
    assert warehouse.table().scan(snapshot_id=tagged).to_arrow().to_pydict() == {"id": [0]}


def test_a_statistics_file_survives_while_its_snapshot_does(warehouse, write):
    from pyiceberg.table.statistics import StatisticsFile

    first, kept = (warehouse.load(write(f"{n}.csv", f"id\n{n}\n"))["snapshot_id"] for n in range(2))
    table, path = warehouse.table(), warehouse.metadata_path().with_name("shared.puffin")
    path.write_bytes(b"PFA1")
    sizes = {"file_size_in_bytes": 4, "file_footer_size_in_bytes": 0, "blob_metadata": []}
    for snapshot in (first, kept):
        file = StatisticsFile(snapshot_id=snapshot, statistics_path=f"file://{path}", **sizes)
        table.update_statistics().set_statistics(file).commit()
    with table.transaction() as change:
        change.set_properties({"history.expire.max-snapshot-age-ms": "1", "history.expire.min-snapshots-to-keep": "2"})
    warehouse.load(write("2.csv", "id\n2\n"))
    warehouse.run("recover")
    assert [entry["snapshot-id"] for entry in warehouse.metadata()["statistics"]] == [kept]
    assert path.exists()


def test_a_missing_history_stops_the_load(warehouse, write):
    source = write("a.csv", "id\n1\n")
    warehouse.load(source)
    (history,) = warehouse.path.glob("main/*/_calve")
    shutil.rmtree(history)
    assert "history" in warehouse.refuse(source, expect=Exit.IO)


def test_runs_at_once_load_each_file_once(warehouse, write):
    sources = [write(f"{n}.csv", f"id\n{n}\n") for n in range(8)]
    runs = [warehouse.start_load(*sources[n : n + 5]) for n in range(4)]
    assert sum(report_of(finish(run))["rows_loaded"] for run in runs) == 8
    assert warehouse.rows() == [(n,) for n in range(8)]
    assert warehouse.stray_files() == set()


def test_a_run_that_is_overtaken_loads_only_what_is_left(warehouse, write, faults):
    warehouse.load(write("0.csv", "id\n0\n"))
    shared, own = write("1.csv", "id\n1\n"), write("2.csv", "id\n2\n")
    with faults.paused(lambda env: warehouse.start_load(shared, own, threads=1, env=env), "write", ".parquet") as slow:
        warehouse.load(shared)
    assert counts(report_of(finish(slow))) == (1, 1, 1)
    assert warehouse.rows() == [(0,), (1,), (2,)]
    assert warehouse.stray_files() == set()


def test_the_loads_view_follows_the_table(warehouse, write):
    def held():
        return select(warehouse, "select file_path, record_count, file_size_in_bytes, load_id from t$loads")

    files = [write(f"{n}.csv", "id\n" + "7\n" * n) for n in (1, 2)]
    reports = [warehouse.load(path) for path in files]
    lines = [f"{files[n - 1]},{n},{3 + 2 * n},{reports[n - 1]['load_id']}" for n in (1, 2)]
    assert held() == lines
    run(warehouse, f"flashback table t to scn {reports[0]['snapshot_id']}")
    assert held() == lines[:1]
    assert warehouse.load(*files)["rows_loaded"] == 2
    run(warehouse, "delete from t")
    assert len(held()) == 2
    run(warehouse, "truncate table t")
    assert held() == []
    assert warehouse.load(*files)["rows_loaded"] == 3


def test_history_outlives_maintenance(warehouse, write):
    files = [write(f"{n}.csv", f"id\n{n}\n") for n in range(6)]
    for path in files[:5]:
        warehouse.load(path)
    warehouse.run("maintain", "t", keep_snapshots=1, expire_older_than="0s")
    assert (len(warehouse.data_files()), len(warehouse.metadata()["snapshots"])) == (1, 1)
    assert warehouse.load(*files)["files_skipped"] == 5
    assert warehouse.rows() == [(n,) for n in range(6)]
