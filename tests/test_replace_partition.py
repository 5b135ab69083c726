"""`calve load --replace-partition`: the daily job in one commit."""

from datetime import date

import pytest

from support.warehouse import Exit, finish

DAILY = {"columns": "id INT, day DATE", "partition_by": "day(day)"}


def lines(*rows):
    return "id,day\n" + "".join(f"{number},2024-05-{day:02}\n" for number, day in rows)


def held(warehouse):
    return sorted((row["id"], row["day"].day) for row in warehouse.table().scan().to_arrow().to_pylist())


@pytest.fixture
def loaded(warehouse, write):
    warehouse.load(write("old.csv", lines((1, 5), (2, 6), (3, 6), (4, 7))), **DAILY)
    return warehouse


def test_swaps_appends_and_rejects_in_one_snapshot(loaded, write):
    source = write("new.csv", lines((10, 6), (11, 5), (12, 6), (13, 6), ("x", 6)))
    report = loaded.load(source, replace_partition="2024-05-06", reject_limit=1)
    counts = [report[key] for key in ("rows_swapped_in", "rows_late", "rows_rejected", "rows_replaced")]
    assert (report["partition"], counts) == ("day_day=2024-05-06", [3, 1, 1, 2])
    assert held(loaded) == [(1, 5), (4, 7), (10, 6), (11, 5), (12, 6), (13, 6)]
    assert [s["summary"]["operation"] for s in loaded.metadata()["snapshots"]] == ["append", "overwrite"]
    before = loaded.state()
    assert loaded.load(source, replace_partition="2024-05-06", reject_limit=1)["files_skipped"] == 1
    assert loaded.state() == before


def test_a_new_file_makes_it_read_all_of_them_again(loaded, write):
    first, second = write("a.csv", lines((10, 6))), write("b.csv", lines((11, 6), (12, 5)))
    loaded.load(first, replace_partition="2024-05-06")
    assert loaded.load(first, second, replace_partition="2024-05-06")["files_read"] == 2
    assert held(loaded) == [(1, 5), (4, 7), (10, 6), (11, 6), (12, 5)]


@pytest.mark.parametrize("force", [False, True])
def test_late_rows_are_never_appended_twice(loaded, write, force):
    first = write("a.csv", lines((10, 6), (11, 5)))
    loaded.load(first, replace_partition="2024-05-06")
    message = loaded.refuse(first, write("b.csv", lines((12, 6))), replace_partition="2024-05-06", force=force)
    assert "a.csv was loaded before and has late rows" in message


def test_a_partition_is_not_replaced_by_nothing(loaded, write):
    assert "would leave it empty" in loaded.refuse(write("a.csv", lines((10, 5))), replace_partition="2024-05-06")


def test_a_value_that_is_no_key_is_refused(loaded, write):
    message = loaded.refuse(write("a.csv", lines((10, 5))), replace_partition="Monday", expect=Exit.USAGE)
    assert '"Monday" is not a date' in message


@pytest.mark.parametrize("value", ["2024", "2024-05"])
def test_a_period_of_several_partitions_is_refused(loaded, write, value):
    source = write("a.csv", "id,day\n8,2024-01-01\n9,2024-05-01\n2,2024-05-06\n")
    assert "spans several partitions" in loaded.refuse(source, replace_partition=value, expect=Exit.USAGE)


def test_a_day_is_not_taken_for_its_first_hour(warehouse, write):
    warehouse.run(
        "sql",
        """create table t (id number(9), seen timestamp) partition by range (seen) interval (interval '1' hour)
        (partition p0 values less than (date '2024-01-01'))""",
    )
    source = write("a.csv", "id,seen\n1,2024-05-06 00:10:00\n2,2024-05-06 01:10:00\n")
    assert "spans several partitions" in warehouse.refuse(source, replace_partition="2024-05-06", expect=Exit.USAGE)
    assert warehouse.load(source, replace_partition="2024-05-06 00")["rows_late"] == 1


def test_a_corrected_file_needs_force(loaded, write):
    loaded.load(write("a.csv", lines((10, 6))), replace_partition="2024-05-06")
    source = write("a.csv", lines((11, 6), (12, 6)))
    assert "give --force" in loaded.refuse(source, replace_partition="2024-05-06", expect=Exit.CHANGED)
    loaded.load(source, replace_partition="2024-05-06", force=True)
    assert held(loaded) == [(1, 5), (4, 7), (11, 6), (12, 6)]


def test_a_dry_run_gives_the_counts(loaded, write):
    before = loaded.state()
    report = loaded.load(write("a.csv", lines((10, 6), (11, 5))), replace_partition="2024-05-06", dry_run=True)
    assert (report["rows_swapped_in"], report["rows_late"], loaded.state()) == (1, 1, before)


def test_a_day_is_cut_out_of_files_that_were_written_by_month(warehouse, write):
    from pyiceberg.transforms import DayTransform

    warehouse.load(write("old.csv", lines((1, 5), (2, 6), (3, 7))), **DAILY | {"partition_by": "month(day)"})
    with warehouse.table().update_spec() as spec:
        spec.remove_field("day_month").add_field("day", DayTransform(), "day_day")
    warehouse.load(write("new.csv", lines((10, 6))), replace_partition="2024-05-06")
    assert held(warehouse) == [(1, 5), (3, 7), (10, 6)]


@pytest.mark.parametrize(
    ("partition_by", "value", "kept"),
    [
        ("month(day), bucket(4, id)", "2024-05", []),
        ("day", "2024-05-06", [1, 4, 25]),
        ("truncate(10, id)", "id_trunc=0", [25]),
    ],
)
def test_other_partition_fields(warehouse, write, partition_by, value, kept):
    warehouse.load(write("old.csv", lines((1, 5), (2, 6), (4, 7), (25, 7))), **DAILY | {"partition_by": partition_by})
    warehouse.load(write("new.csv", lines((9, 6))), replace_partition=value)
    assert [number for number, _ in held(warehouse)] == sorted([9, *kept])


def test_the_first_night_creates_the_table(warehouse, write):
    warehouse.load(write("a.csv", lines((1, 6))), partition_by="day(day)", replace_partition="2024-05-06")
    assert warehouse.rows() == [(1, date(2024, 5, 6))]


@pytest.mark.parametrize(
    ("rival_day", "status", "ids"), [(6, Exit.CONFLICT, [1, 2, 3, 4, 20]), (7, Exit.OK, [1, 4, 10, 20])]
)
def test_a_rival_is_a_conflict_only_in_the_same_partition(loaded, write, faults, rival_day, status, ids):
    source = write("a.csv", lines((10, 6)))
    with faults.paused(
        lambda env: loaded.start_load(source, replace_partition="2024-05-06", threads=1, env=env), "write", ".parquet"
    ) as load:
        loaded.load(write("rival.csv", lines((20, rival_day))))
    finish(load, status)
    assert [number for number, _ in held(loaded)] == ids
    assert not loaded.stray_files()


@pytest.mark.parametrize("step", [7, pytest.param(1, marks=pytest.mark.slow)])
def test_a_rerun_after_a_kill_leaves_each_row_once(loaded, write, faults, step):
    source = write("a.csv", lines((10, 6), (11, 5), ("x", 6)))
    options = {"replace_partition": "2024-05-06", "reject_limit": 1, "threads": 1}
    faults.save()
    finish(loaded.start_load(source, env=faults.env(), **options))
    for at in range(len(faults.calls()), 0, -step):
        faults.restore()
        finish(loaded.start_load(source, env=faults.env("kill", at), **options), expect=None)
        loaded.load(source, **options)
        assert [number for number, _ in loaded.rows()] == [1, 4, 10, 11]
        assert len(loaded.rows("t_rejects")) == 1


@pytest.fixture
def keyed(loaded):
    loaded.run("sql", "ALTER TABLE t ADD UNIQUE (id)")
    return loaded


def test_rows_that_are_read_again_for_a_repeated_key_count_once(keyed, write):
    source = write("new.csv", lines((10, 6), (11, 5), (4, 6), (12, 6)))
    report = keyed.load(source, replace_partition="2024-05-06", reject_limit=1)
    assert [report[key] for key in ("rows_swapped_in", "rows_late", "rows_rejected")] == [2, 1, 1]
    assert held(keyed) == [(1, 5), (4, 7), (10, 6), (11, 5), (12, 6)]


def test_a_partition_is_kept_when_all_its_new_rows_repeat_a_key(keyed, write):
    before = keyed.state()
    source = write("new.csv", lines((4, 6), (11, 5)))
    assert "would leave it empty" in keyed.refuse(source, replace_partition="2024-05-06", reject_limit=1)
    assert keyed.state() == before


def test_rows_that_are_read_again_for_a_wider_type_count_once(warehouse, write):
    sources = [write(f"{n:03}.csv", lines((n if n < 299 else 0.5, 6))) for n in range(300)]
    report = warehouse.load(sources[0].parent, partition_by="day(day)", replace_partition="2024-05-06")
    assert (report["rows_swapped_in"], report["rows_loaded"]) == (300, 300)
