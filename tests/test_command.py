"""The command line: help, reports, exit statuses, and what a terminal shows."""

import json
import os
import pty
import re
import select
import signal
import subprocess
from contextlib import suppress

import pytest

from support.paths import ROOT
from support.warehouse import Exit, command_line, finish, report_of, start

LOAD_OPTIONS = """--into --columns --partition-by --cluster-by --point --delimiter --header --no-header --encoding
    --reject-limit --dry-run --force --target-file-size --warehouse --schema --threads --memory --json --quiet"""
MANY_ROWS = b"1,some text\n" * 100_000


def calve(*words, expect=Exit.OK, env=None):
    return finish(start(command_line(*words), env), expect)


@pytest.fixture
def source(write):
    return write("a.csv", "id,day\n1,2024-01-01\n2,2024-01-01\n3,2024-01-01\n4,2024-02-01\n")


def test_help_and_version():
    assert {"load", "inspect", "recover"} <= set(calve("--help").stdout.split())
    assert set(LOAD_OPTIONS.split()) <= set(re.findall(r"--[a-z-]+", calve("load", "--help").stdout))
    assert re.search(r"\d+\.\d+\.\d+", calve("--version").stdout)


@pytest.mark.parametrize("words", [["unload"], ["load"], ["load", "a.csv"], ["load", "--into", "t"], ["inspect"]])
def test_an_incomplete_command_is_a_usage_error(words):
    result = calve(*words, expect=Exit.USAGE)
    assert (result.stdout, bool(result.stderr)) == ("", True)


@pytest.mark.parametrize(
    ("option", "value", "named"),
    [
        ("no_such_option", True, "--no-such-option"),
        ("threads", "many", "many"),
        ("memory", "12 parsecs", "parsecs"),
        ("memory", "1KB", "memory"),
        ("reject_limit", "-1", "-1"),
        ("columns", "id WIBBLE", "WIBBLE"),
        ("partition_by", "day(nowhere)", "nowhere"),
        ("partition_by", "hour(day)", "hour"),
        ("partition_by", "bucket(0, id)", "bucket"),
        ("cluster_by", "nowhere", "nowhere"),
        ("point", "g=id,nowhere", "nowhere"),
        ("encoding", "klingon", "klingon"),
    ],
)
def test_a_wrong_option_is_named(warehouse, source, option, value, named):
    assert named.lower() in warehouse.refuse(source, expect=Exit.USAGE, **{option: value}).lower()


def test_other_failures_have_statuses_of_their_own(warehouse, source, write):
    ids = write("ids.csv", "id\n" + "".join(f"{n}\n" for n in range(300_000)))
    assert "--memory" in warehouse.refuse(ids, partition_by="id", memory="32MB", expect=Exit.MEMORY)
    assert "nothing" in warehouse.run("inspect", "nothing", expect=Exit.NOT_FOUND).stderr
    calve("load", source, "--into", "t", "--warehouse", source / "under a file", expect=Exit.IO)


def test_the_json_report(warehouse, source):
    result = warehouse.run("load", source, into="t", partition_by="day", json=True)
    report = report_of(result)
    expected = {"rows_read": 4, "rows_loaded": 4, "rows_rejected": 0, "files_read": 1, "files_skipped": 0}
    assert report.items() >= expected.items()
    assert (report["files_written"], report["snapshot_id"]) == (2, warehouse.metadata()["current-snapshot-id"])
    assert 0 <= report["seconds"] < 300
    assert result.stderr == ""  # no progress bar away from a terminal


def test_the_closing_report_unless_quiet(warehouse, source):
    assert re.search(r"\b4 rows", warehouse.run("load", source, into="t").stdout)
    quiet = warehouse.run("load", source, into="t", force=True, quiet=True)
    assert quiet.stdout + quiet.stderr == ""


def test_the_warehouse_can_come_from_the_environment_or_be_the_default(warehouse, source, tmp_path, monkeypatch):
    calve("load", source, "--into", "a", env={"CALVE_WAREHOUSE": str(warehouse.path)})
    monkeypatch.chdir(tmp_path)
    calve("load", source, "--into", "b")
    assert warehouse.rows("a") == warehouse.rows("b") != []


def test_a_dry_run_checks_every_row_and_writes_nothing(warehouse, source, write):
    assert warehouse.load(source, dry_run=True)["rows_read"] == 4
    assert not warehouse.path.exists()
    warehouse.load(source)
    before, bad = warehouse.state(), write("b.csv", "id,day\n5,2024-01-01\n6,never\n")
    assert "never" in warehouse.refuse(bad, dry_run=True)
    report = warehouse.load(source, bad, dry_run=True, reject_limit=1)
    assert (report["files_skipped"], report["rows_rejected"], warehouse.state()) == (1, 1, before)


def test_inspect_shows_schema_snapshots_and_a_bar_for_each_partition(warehouse, source):
    snapshot = str(warehouse.load(source, partition_by="month(day)")["snapshot_id"])
    shown = warehouse.run("inspect", "t").stdout
    assert re.search(r"\bday\s+date", shown, re.IGNORECASE)
    assert snapshot in shown
    january, february = (re.search(rf".*{month}.*", shown)[0].count("█") for month in ("2024-01", "2024-02"))
    assert january > 2 * february > 0
    assert snapshot in json.dumps(json.loads(warehouse.run("inspect", "t", json=True).stdout))


@pytest.mark.threads
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_while_waiting_for_input_leaves_nothing_behind(warehouse, write, stop):
    warehouse.load(write("a.csv", "id,s\n1,a\n"))
    before, load = warehouse.state(), warehouse.start_load("-", no_header=True)
    load.stdin.write(MANY_ROWS * 8)  # far more than a pipe holds, so the load is under way
    load.stdin.flush()
    load.send_signal(stop)
    load.wait(60)  # with the pipe still open
    finish(load, Exit.INTERRUPTED)
    assert warehouse.state() == before


def read_terminal(terminal, wait_seconds):
    with suppress(OSError):  # which is how a terminal says that its other end has closed
        if select.select([terminal], [], [], wait_seconds)[0]:
            return os.read(terminal, 1 << 16).decode(errors="replace")
    return ""


@pytest.mark.threads
def test_a_terminal_shows_progress(warehouse):
    terminal, their_end = pty.openpty()
    line = command_line("load", "-", into="t", columns="id INT, s STRING", no_header=True, warehouse=warehouse.path)
    load = start(line, {"TERM": "xterm"}, stderr=their_end)
    os.close(their_end)
    shown = ""
    for _ in range(300):
        load.stdin.write(MANY_ROWS)
        if "/s" in (shown := shown + read_terminal(terminal, 0.1)):
            break
    assert "rows" in finish(load).stdout
    os.close(terminal)
    assert re.search(r"\r.*/s", shown)


def test_the_demo_sample_loads_with_nothing_declared(warehouse):
    sample = subprocess.run(["awk", "-v", "rows=500", "-f", ROOT / "examples/sales.awk"], capture_output=True).stdout
    assert warehouse.load("-", stdin=sample, partition_by="day(sold_at)")["rows_loaded"] == 500
    assert (warehouse.types()["postcode"], warehouse.types()["amount"][:7]) == ("string", "decimal")


def test_the_reported_columns_declare_the_same_table(warehouse, write):
    source = write("names.csv", "InvoiceNo,Sold At,ID,Größe,2nd\n1,2024-01-01,2,3,x\n")
    columns = warehouse.load(source, into="guessed")["columns"]
    warehouse.load(source, into="declared", columns=columns)
    assert warehouse.types("declared") == warehouse.types("guessed")
    assert "InvoiceNo" in warehouse.types("declared")


@pytest.mark.parametrize(
    ("words", "status"), [(["inspect", "t"], Exit.NOT_FOUND), (["sql", "SELECT * FROM t"], Exit.SQL)]
)
def test_a_missing_table_points_to_a_missing_warehouse(tmp_path, source, words, status):
    assert "--warehouse" in finish(start(command_line(*words), cwd=tmp_path), status).stderr
    finish(start(command_line("load", source, into="other"), cwd=tmp_path))
    assert "--warehouse" not in finish(start(command_line(*words), cwd=tmp_path), status).stderr
