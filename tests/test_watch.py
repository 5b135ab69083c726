"""calve load --watch and --settle."""

import json
import signal

import pytest

from support.warehouse import Exit, finish


@pytest.fixture
def watch(warehouse):
    started = []

    def start(*sources, **options):
        started.append(warehouse.start_load(*sources, watch=True, interval=0.02, **({"settle": 0} | options)))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


def next_report(process):
    line = process.stdout.readline()
    assert line, process.stderr.read().decode()
    return json.loads(line)


def deliver(path, text):
    path.with_suffix(".part").write_text(text)
    path.with_suffix(".part").rename(path)


def test_files_load_as_they_are_finished_and_a_signal_is_a_clean_stop(warehouse, watch, tmp_path):
    process = watch(tmp_path / "*.csv")
    with (tmp_path / "a.csv").open("w") as growing:
        print("id\n1", file=growing, flush=True)
        deliver(tmp_path / "b.csv", "id\n3\n")
        report = next_report(process)
        assert (report["rows_loaded"], report["files_waiting"]) == (1, 1)
        print("2", file=growing)
    assert next_report(process)["rows_loaded"] == 2
    process.send_signal(signal.SIGTERM)
    assert finish(process).stdout == ""
    assert warehouse.rows() == [(1,), (2,), (3,)]
    assert not warehouse.stray_files()


def test_recent_empty_and_provisional_files_are_left(warehouse, write, tmp_path):
    for name, text in {"a.csv": "id\n1\n", "b.csv": "", "c.csv.part": "id\n2\n", "d.TMP": "id\n3\n"}.items():
        write(f"{name}", text)
    assert warehouse.load(tmp_path / "input", settle=3600)["files_waiting"] == 4
    assert not warehouse.exists()
    assert warehouse.load(tmp_path / "input", settle=0)["files_waiting"] == 3
    assert warehouse.rows() == [(1,)]


def test_a_wildcard_may_match_nothing_but_a_broken_link_is_not_nothing(warehouse, write, tmp_path):
    assert warehouse.load(tmp_path / "input/*.csv", settle=0)["files_read"] == 0
    write("a.csv", "id\n1\n").with_name("b.csv").symlink_to("missing")
    assert "b.csv" in warehouse.refuse(tmp_path / "input/*.csv", settle=0, expect=Exit.NOT_FOUND)


@pytest.mark.parametrize(("name", "so_far"), [("1.csv", "id,v\n"), ("1.csv", ""), ("1.csv.part", "id,v\n")])
def test_a_merge_does_not_pass_a_file_that_is_being_written(warehouse, write, tmp_path, name, so_far):
    write("2.csv", "id,v\n1,newer\n")
    with write(name, so_far).open("a"):
        assert warehouse.load(tmp_path / "input", settle=0, merge_key="id")["files_waiting"] == 2
    write("1.csv", "id,v\n1,older\n")
    warehouse.load(tmp_path / "input", settle=0, merge_key="id")
    assert warehouse.rows() == [(1, "newer")]


@pytest.mark.parametrize(("name", "status"), [("b.csv", Exit.BAD_DATA), ("a.csv", Exit.CHANGED)])
def test_what_waiting_cannot_mend_ends_the_watch(warehouse, watch, write, tmp_path, name, status):
    process = watch(write("a.csv", "id\n1\n").parent)
    next_report(process)
    deliver(tmp_path / "input" / name, "id\nx1\n")
    assert name in finish(process, status).stderr
    assert warehouse.rows() == [(1,)]


def test_a_stop_during_a_load_loses_and_repeats_nothing(warehouse, write, faults):
    source = write("a.csv", "id\n1\n")
    options = {"watch": True, "settle": 0, "threads": 1}
    finish(warehouse.start_load(source, env=faults.env("interrupt", 1), **options))
    assert not warehouse.stray_files()
    warehouse.load(source)
    assert warehouse.rows() == [(1,)]


@pytest.mark.parametrize("option", [{"force": True}, {"dry_run": True}, {"interval": "soon"}])
def test_options_that_make_no_sense_with_it(warehouse, write, option):
    warehouse.refuse(write("a.csv", "id\n1\n"), watch=True, expect=Exit.USAGE, **option)
