"""The Python package: options, statements, cursors, and life in somebody else's process."""

import io
import json
import os
import pickle
import re
import signal
import socket
import subprocess
import sys
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

from support import catalogs
from support.library import calve
from support.paths import ROOT, is_sanitized


@pytest.fixture
def db(warehouse):
    with calve.connect(warehouse.path) as connection:
        yield connection


@pytest.fixture
def cursor(db):
    db.sql("CREATE TABLE t (id NUMBER(9) PRIMARY KEY, name VARCHAR2(10))")
    return db.cursor()


PRELUDE = "import calve, os, pathlib, sys\nSTATUS = pathlib.Path('/proc/self/status')\n"


def python(code, *arguments):
    """Runs a program in a process of its own, and gives what it printed."""
    environment = os.environ | {"PYTHONPATH": str(ROOT / "python")}
    line = [sys.executable, "-W", "error", "-c", PRELUDE + code, *map(str, arguments)]
    done = subprocess.run(line, env=environment, capture_output=True, text=True, timeout=300, check=False)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_the_type_declarations_are_those_of_the_header():
    subprocess.run([sys.executable, ROOT / "scripts/python_types.py", "--check"], check=True)


def test_the_package_offers_every_function_of_the_header():
    declared = set(re.findall(r"\b(calve_\w+)\(", (ROOT / "include/calve.h").read_text()))
    assert declared == set(calve._library.header.functions)
    used = set(re.findall(r'"(calve_\w+)"', "".join(p.read_text() for p in (ROOT / "python/calve").rglob("*.py"))))
    for_terminals = {"calve_inspect_map", "calve_may_hold_secret", "calve_strip_urls"}
    for_terminals |= {"calve_script_discard", "calve_script_feed"}
    assert declared - used == for_terminals


def test_files_load_with_the_commands_options(db, warehouse, write):
    sources = [write("a.csv", "1;01/02/2024;1,5\nx;;\n"), write("b.csv", "2;03/02/2024;2\n")]
    options = {"columns": "id INT, day DATE, amount DECIMAL(5,2)", "partition_by": ["day", "bucket(2, id)"]}
    options |= {"header": False, "delimiter": ";", "decimal_mark": "comma", "date_format": "DD/MM/YYYY"}
    report = db.load(sources, into="t", reject_limit="unlimited", target_file_size="64MB", **options)
    assert (report.table, report.created, report.rows_loaded, report.rows_rejected) == ("main.t", True, 2, 1)
    assert warehouse.rows() == [(1, date(2024, 2, 1), Decimal("1.5")), (2, date(2024, 2, 3), 2)]
    assert db.load(sources[0].parent, into="t", **options).files_skipped == 2
    table = db.inspect("t")
    assert (table.rows, table.partition_by, table.snapshots[0].id) == (2, "day, bucket(2, id)", report.snapshot_id)
    assert [(column.name, column.type) for column in table.columns][1] == ("day", "DATE")
    assert json.loads(json.dumps(vars(report)))["partition"] is None


def test_the_other_calls(db, write, tmp_path):
    for n in range(5):
        db.load(write(f"{n}.csv", f"n\n{n}\n"), into="t")
    assert db.maintain("t", compact=True).files_compacted == 5
    assert (db.verify("t").rows, db.verify("t", quick=True).problems) == (5, [])
    assert db.recover().live_writers == 0
    report = db.export(query="SELECT n FROM t WHERE n = 3", to=tmp_path / "out.csv")
    assert (report.format, report.rows, (tmp_path / "out.csv").read_text()) == ("csv", 1, "n\n3\n")


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"partition": "n"}, TypeError, "no option 'partition'; there are .*partition_by"),
        ({"skip_rows": -1}, ValueError, "out of range"),
        ({"skip_rows": 1.5}, TypeError, "whole number"),
        ({"force": "no"}, TypeError, "True or False"),
        ({"target_file_size": "big"}, ValueError, "a size such as"),
        ({"decimal_mark": "dot"}, ValueError, "one of detect, point, comma"),
        ({"cluster_by": "n\0, m"}, ValueError, "null character"),
        ({"cluster_by": "m"}, calve.ProgrammingError, "no column"),
    ],
)
def test_a_wrong_option_is_refused(db, warehouse, write, options, error, message):
    with pytest.raises(error, match=message):
        db.load(write("a.csv", "n\n1\n"), into="t", **options)
    assert not warehouse.exists()


def test_errors_say_their_kind_and_number(db, cursor):
    cases = {
        "SELECT * FROM missing": (calve.ProgrammingError, 942),
        "INSERT INTO t VALUES (NULL, 'a')": (calve.IntegrityError, 1400),
        "SELECT 1 / 0 FROM dual": (calve.DataError, 1476),
        "BEGIN raise_application_error(-20001, 'mine'); END;": (calve.DatabaseError, 20001),
    }
    for statement, expected in cases.items():
        with pytest.raises(calve.Error, match=f"ORA-{expected[1]:05}") as caught:
            db.sql(statement)
        error = pickle.loads(pickle.dumps(caught.value))
        assert (type(error), error.number) == expected
    with pytest.raises(calve.OperationalError) as caught:
        db.load("missing.csv", into="t")
    assert caught.value.kind == "notfound"


VALUES = {
    "STRING": "it's \0 é",
    "BOOLEAN": True,
    "BIGINT": -(2**63),
    "DECIMAL(38,0)": 10**37 + 1,
    "DECIMAL(30,20)": Decimal("0.12345678901234567891"),
    "DOUBLE": 0.1,
    "BINARY": b"\0\xff",
    "UUID": uuid.UUID(int=2**127),
    "DATE": date(1969, 12, 31),
    "TIME": time(23, 59, 59, 999_999),
    "TIMESTAMP": datetime(1, 1, 1, 0, 0, 0, 1),
    "TIMESTAMPTZ": datetime(2024, 5, 1, 23, 30, tzinfo=timezone(timedelta(hours=-5))),
}


def test_values_are_bound_stored_and_fetched_exactly(db, warehouse):
    db.sql(f"CREATE ICEBERG TABLE t ({', '.join(f'c{n} {kind}' for n, kind in enumerate(VALUES))})")
    rows = [(None,) * len(VALUES), tuple(VALUES.values()), ("", *(None,) * 5, b"", *(None,) * 5)]
    db.cursor().executemany(f"INSERT INTO t VALUES ({', '.join(f':{n + 1}' for n in range(len(VALUES)))})", rows)
    db.commit()
    assert warehouse.rows() == rows[::-1]
    assert db.sql("SELECT * FROM t").fetchall() == rows
    for n, value in enumerate(VALUES.values()):
        assert db.sql(f"SELECT COUNT(*) FROM t WHERE c{n} = :v", {"v": value}).fetchone() == (1,)
    others = [timedelta(-1, 5), np.int8(3), np.float32(0.5), np.bool_(True), datetime(2024, 1, 1, tzinfo=UTC)]
    assert db.sql("SELECT :a, :b, :c, :d, :e FROM dual", others).fetchall() == [tuple(others)]


def test_nested_values_are_fetched_as_lists_and_dictionaries(db):
    db.load(pa.table({"v": [{"a": [Decimal("0.1"), None]}, None]}), into="t")
    assert db.sql("SELECT v FROM t").fetchall() == [({"a": [Decimal("0.1"), None]},), (None,)]


def test_nested_values_keep_their_types(db):
    members = {
        "reals": [0.1, float("inf"), 1.0, 1e300, None],
        "day": date(2024, 1, 2),
        "at": datetime(2024, 1, 2, 3, 4, 5, 600),
        "zoned": datetime(2024, 1, 2, tzinfo=UTC),
        "time": time(1, 2, 3, 4),
        "bytes": b"\0\xff",
        "exact": Decimal("1.50"),
        "text": "12",
        "whole": 2**62 + 1,
        "truth": False,
    }
    key = uuid.uuid4()
    table = {
        "s": [members, None],
        "n": [1, 2],
        "singles": pa.array([[0.1], []], pa.list_(pa.float32())),
        "m": pa.array([[(1, "a"), (2, None)], None], pa.map_(pa.int32(), pa.string())),
        "u": pa.ListArray.from_arrays([0, 1, 1], pa.array([key.bytes], pa.uuid())),
    }
    db.load(pa.table(table), into="t")
    expected = [(members, 1, [float(np.float32(0.1))], {1: "a", 2: None}, [key]), (None, 2, [], None, [])]
    assert repr(db.sql("SELECT * FROM t ORDER BY n").fetchall()) == repr(expected).replace("UTC", "utc")
    assert db.sql("SELECT * FROM t").to_arrow().num_rows == 2
    db.load(pa.table({"v": pa.array([[5_000_000]], pa.list_(pa.date32()))}), into="far")
    with pytest.raises(calve.DataError, match="outside Python's years"):
        db.sql("SELECT v FROM far").fetchall()


def test_threads_that_share_a_result_get_each_row_once(db):
    db.load(pa.table({"n": np.arange(50_000).astype(str)}), into="t")
    result = db.sql("SELECT n FROM t")
    with ThreadPoolExecutor(4) as pool:
        parts = list(pool.map(lambda _: result.fetchall(), range(4)))
    assert sorted(int(n) for part in parts for (n,) in part) == list(range(50_000))


@pytest.mark.parametrize("folder", ["w", "file://{}/w"])
def test_a_forked_child_keeps_the_warehouse_after_a_change_of_folder(tmp_path, folder):
    code = """
os.chdir(sys.argv[1])
db = calve.connect(sys.argv[2])
db.sql("CREATE TABLE t AS SELECT 7 n FROM dual")
os.mkdir("elsewhere")
os.chdir("elsewhere")
if not os.fork():
    print(db.sql("SELECT n FROM t").fetchall(), flush=True)
    os._exit(0)
os.wait()
"""
    assert (
        python("import warnings; warnings.simplefilter('ignore')" + code, tmp_path, folder.format(tmp_path))
        == "[(7,)]\n"
    )


def test_values_find_their_places(db):
    assert db.sql("SELECT :b, :a, :B FROM dual", {"A": 1, "b": 2, "unused": 3}).fetchone() == (2, 1, 2)
    assert db.sql("SELECT :2, :1, :2 FROM dual", (1, 2)).fetchone() == (2, 1, 2)
    assert db.sql("SELECT :x, :y, :x FROM dual", (1, 2)).fetchone() == (1, 2, 1)
    for parameters in [(), (1, 2), {"b": 1}, "a", [object()]]:
        with pytest.raises(calve.ProgrammingError):
            db.sql("SELECT :a FROM dual", parameters)
    with pytest.raises(calve.DataError, match="38 digits"):
        db.sql("SELECT :a FROM dual", [10**38])
    with pytest.raises(calve.DataError, match="too long"):
        db.sql("SELECT :a FROM dual", [timedelta.max])


def test_a_cursor_follows_pep_249(cursor):
    assert cursor.executemany("INSERT INTO t VALUES (:id, :name)", ({"id": n, "name": None} for n in range(5000)))
    assert (cursor.rowcount, cursor.description) == (5000, None)
    assert cursor.execute("UPDATE t SET name = :1 WHERE id < :2", ["x", 2]).rowcount == 2
    with pytest.raises(calve.ProgrammingError):
        cursor.fetchone()
    cursor.execute("SELECT id, name FROM t ORDER BY id")
    assert cursor.description == [
        ("id", calve.NUMBER, None, None, 9, 0, False),
        ("name", calve.STRING, *[None] * 4, True),
    ]
    assert (cursor.fetchone(), cursor.fetchmany(), cursor.fetchmany(2)) == (
        (0, "x"),
        [(1, "x")],
        [(2, None), (3, None)],
    )
    assert (len(cursor.fetchall()), cursor.fetchone(), cursor.fetchall()) == (4996, None, [])
    cursor.close()
    with pytest.raises(calve.InterfaceError):
        cursor.execute("COMMIT")


def test_who_commits(db, cursor, warehouse):
    db.sql("INSERT INTO t VALUES (1, 'at once')")
    cursor.execute("INSERT INTO t VALUES (2, 'pending')")
    db.sql("INSERT INTO t VALUES (3, 'joins it')")
    assert (len(db.sql("SELECT * FROM t").fetchall()), warehouse.rows()) == (3, [(1, "at once")])
    with pytest.raises(calve.ProgrammingError, match="commit or roll back first"):
        db.load(pa.table({"id": [4]}), into="t")
    db.rollback()
    with pytest.raises(calve.IntegrityError) as caught:
        cursor.executemany("INSERT INTO t (id) VALUES (:1)", [[5], [1], [6]])
    assert "set 2 " in caught.value.__notes__[0]
    db.commit()
    with calve.connect(warehouse.path) as other:
        other.cursor().execute("INSERT INTO t (id) VALUES (7)")
    cursor.execute("INSERT INTO t (id) VALUES (8)")
    db.close()
    assert [row[0] for row in warehouse.rows()] == [1, 5, 7]
    with pytest.raises(calve.InterfaceError):
        db.sql("COMMIT")


def test_out_values(db, cursor, capsys):
    db.sql("""CREATE PROCEDURE halve (n NUMBER, half OUT NUMBER, note IN OUT VARCHAR2, day OUT DATE) AS
              BEGIN half := n / 2; note := note || '!'; day := DATE '2024-05-06'; dbms_output.put_line(n); END;""")
    assert cursor.callproc("halve", [5, float, "a", date]) == [5, 2.5, "a!", date(2024, 5, 6)]
    half, day = cursor.var(int), cursor.var(datetime)
    cursor.callproc("main.halve", [8], {"day": day, "half": half, "note": None})
    assert (half.getvalue(), day.getvalue(), capsys.readouterr().out) == (4, datetime(2024, 5, 6), "5\n8\n")
    db.sql("CREATE FUNCTION twice (n NUMBER) RETURN NUMBER AS BEGIN RETURN 2 * n; END;")
    assert cursor.callfunc("twice", Decimal, [Decimal("0.35")]) == Decimal("0.7")
    cursor.execute("INSERT INTO t (id) VALUES (:1 + 1) RETURNING id INTO :2", [6, half])
    assert half.value == 7
    cursor.execute("DELETE FROM t WHERE id = 0 RETURNING id INTO :1", [half])
    assert half.value is None
    db.sql(
        "CREATE PROCEDURE noon (t OUT TIMESTAMP WITH TIME ZONE) AS "
        "BEGIN t := TIMESTAMP '2024-01-01 12:00:00 +02:00'; END;"
    )
    assert cursor.callproc("noon", [datetime.now(UTC)]) == [datetime(2024, 1, 1, 10, tzinfo=UTC)]
    with pytest.raises(calve.ProgrammingError, match="not a name"):
        cursor.callproc("NULL; DELETE FROM t")


def test_a_script_runs_with_its_variables(warehouse, write):
    output = io.StringIO()
    with calve.connect(warehouse.path, output=output) as db:
        script = write("a.sql", "CREATE TABLE t (n INT);\nINSERT INTO t VALUES (&n);\nPROMPT got &n\nEXIT 3\n")
        assert db.run(script, define={"n": 7}) == 3
    assert (output.getvalue(), warehouse.rows()) == ("got 7\n", [(7,)])


def endless():
    batch = pa.record_batch({"n": np.arange(1000)})
    return pa.RecordBatchReader.from_batches(batch.schema, iter(lambda: batch, None))


def test_progress_is_told_and_a_watcher_can_stop_the_load(db, warehouse):
    seen = []

    def watch(now):
        seen.append(now.rows_read)
        if len(seen) == 2:
            raise TimeoutError

    with pytest.raises(TimeoutError):
        db.load(endless(), into="t", progress=watch)
    assert 0 < seen[0] <= seen[1]
    assert (warehouse.exists(), warehouse.stray_files()) == (False, set())
    assert db.load(pa.table({"n": [1]}), into="t").rows_loaded == 1


def test_the_progress_line_is_drawn_and_erased(db, capsys):
    def batches():
        shown = ""
        while "rows/s" not in (shown := shown + capsys.readouterr().err):
            yield pa.record_batch({"n": [1]})

    db.load(pa.RecordBatchReader.from_batches(pa.schema({"n": pa.int64()}), batches()), into="t", progress=True)
    assert capsys.readouterr().err.endswith(" \r")


FOREVER = "BEGIN INSERT INTO t (id) VALUES (1); LOOP dbms_session.sleep(1); END LOOP; END;"


def test_ctrl_c_stops_a_statement_and_another_thread_can_cancel_one(db, cursor):
    """Each timer needs the GIL, so it also shows that the call does not hold it."""
    threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        cursor.execute(FOREVER)
    with ThreadPoolExecutor() as pool:
        running = pool.submit(cursor.execute, FOREVER)
        while not running.done():
            db.cancel()
    assert running.exception().kind == "canceled"
    assert db.sql("SELECT COUNT(*) FROM t").fetchone() == (0,)


def test_ctrl_c_stops_a_mount_that_waits_for_its_catalog(db):
    with socket.create_server(("127.0.0.1", 0)) as silent, ThreadPoolExecutor(1) as pool:
        silent.settimeout(30)

        def interrupt():
            with silent.accept()[0] as peer:
                os.kill(os.getpid(), signal.SIGINT)
                peer.settimeout(10)
                while peer.recv(4096):  # until the client hangs up
                    pass

        hung_up = pool.submit(interrupt)
        with pytest.raises(KeyboardInterrupt):
            db.mount("lake", f"http://127.0.0.1:{silent.getsockname()[1]}")
        hung_up.result()
    assert [mount.name for mount in db.mounts()] == ["calve"]


def test_ctrl_c_reaches_a_generator_that_waits(db, warehouse):
    def batches():
        yield pa.record_batch({"n": [1]})
        signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        db.load(pa.RecordBatchReader.from_batches(pa.schema({"n": pa.int64()}), batches()), into="t")
    assert not warehouse.exists()


def test_threads_share_a_connection(db, warehouse):
    def work(n):
        db.load(pa.table({"n": [n]}), into="t")
        return db.sql("SELECT n FROM t WHERE n = :1", [n]).fetchall()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(8))) == [[(n,)] for n in range(8)]


def test_a_program_may_exit_while_a_daemon_thread_is_in_a_call(warehouse):
    python(
        """
import threading
db, loading = calve.connect(sys.argv[1]), threading.Event()
rows = db.sql("SELECT LEVEL AS n FROM dual CONNECT BY LEVEL <= 1000000000")
options = {"into": "t", "progress": lambda now: loading.set()}
threading.Thread(target=db.load, args=[rows], kwargs=options, daemon=True).start()
assert loading.wait(200)
""",
        warehouse.path,
    )
    with calve.connect(warehouse.path) as db:
        db.recover()
    assert (warehouse.exists(), warehouse.stray_files()) == (False, set())


def test_a_forked_child_has_its_own_session_and_outlives_its_parents(warehouse):
    python(
        """
db = calve.connect(sys.argv[1])
db.sql("CREATE TABLE t (n INT)")
cursor = db.cursor().execute("INSERT INTO t SELECT a.n FROM (SELECT 1 n FROM dual) a, (SELECT 1 n FROM dual) b")
rows = db.sql("SELECT * FROM t")
(from_child, to_parent), (from_parent, to_child) = os.pipe(), os.pipe()
if (child := os.fork()) == 0:
    os.close(from_child), os.close(to_child)
    rows.close()
    db.sql("INSERT INTO t VALUES (2)")
    os.write(to_parent, b".")
    os.read(from_parent, 1)
    db.sql("INSERT INTO t SELECT MAX(n) + 1 FROM t")
    os._exit(0)
os.close(to_parent)
os.read(from_child, 1)
assert rows.fetchall() == [(1,)]
db.commit()
db.close()
os.write(to_child, b".")
assert os.waitpid(child, 0)[1] == 0
""",
        warehouse.path,
    )
    assert warehouse.rows() == [(1,), (2,), (3,)]


@pytest.mark.skipif(is_sanitized(), reason="the sanitizer holds on to freed memory; tests/unit/test_api.c finds leaks")
@pytest.mark.slow
def test_the_host_keeps_its_signals_descriptors_and_memory(warehouse, write):
    printed = python(
        """
import ctypes, re
def status(*names):
    return [re.search(name + r":\\s*(\\w+)", STATUS.read_text())[1] for name in names]
def work():
    with calve.connect(sys.argv[1]) as db:
        db.load(sys.argv[2], into="t", partition_by="bucket(4, n)")
        db.sql("SELECT COUNT(*) FROM t a JOIN t b USING (n)").fetchall()
        db.sql("SELECT * FROM t").__arrow_c_stream__()
        db.sql("DROP TABLE t")
    ctypes.CDLL(None).malloc_trim(0)
    return len(os.listdir("/proc/self/fd")), int(status("RssAnon")[0])
def signals():
    return [int(mask, 16) & (2**31 - 1) for mask in status("SigCgt", "SigIgn", "SigBlk")]
before, descriptors = signals(), len(os.listdir("/proc/self/fd"))
used = [work() for _ in range(7)]
print(signals() == before, used[-1][0] == descriptors, (used[-1][1] - used[2][1]) // 1024)
""",
        warehouse.path,
        write("a.parquet", pa.table({"n": np.arange(200_000)})),
    )
    signals_kept, descriptors_kept, megabytes_grown = printed.split()
    assert (signals_kept, descriptors_kept) == ("True", "True")
    assert int(megabytes_grown) < 8


@pytest.mark.skipif(is_sanitized(), reason="the sanitizer's memory is not the library's")
@pytest.mark.slow
def test_a_stream_ten_times_the_memory_limit_stays_within_it(warehouse):
    printed = python(
        """
import re, numpy as np, pyarrow as pa
def megabytes(name):
    return int(re.search(name + r":\\s*(\\d+)", STATUS.read_text())[1]) / 1024
def batch(n):
    ids = np.arange(n << 15, n + 1 << 15)
    return pa.record_batch({"id": ids, "part": ids * 7919 % 50, "a": ids // 9, "b": ids // 5})
stream = pa.RecordBatchReader.from_batches(batch(0).schema, map(batch, range(1280)))
before = megabytes("VmRSS")
print(calve.connect(sys.argv[1], memory="128MB").load(stream, into="t", partition_by="part").rows_loaded)
print(megabytes("VmHWM") - before)
""",
        warehouse.path,
    )
    rows, megabytes = map(float, printed.split())
    assert (rows, len(warehouse.data_files())) == (1280 << 15, 50)
    assert megabytes <= 128


def test_the_example_runs(tmp_path):
    printed = python(f"os.chdir({str(tmp_path)!r})\n" + Path(ROOT, "examples/python/orders.py").read_text())
    assert printed.splitlines() == ["loaded 3 rows, rejected 1", "north 30.50", "south 7.25", "2 orders in the north"]


def test_statements_and_loads_follow_a_catalog_that_is_mounted_anew(db, tmp_path):
    for n in range(2):
        with catalogs.stand_in("rest", f"file://{tmp_path}/lake{n}", None) as lake:
            db.mount("lake", lake.url)
            db.load(pa.table({"n": [n]}), into="t@lake")
            db.sql("INSERT INTO t@lake VALUES (7)")
            assert sorted(db.sql("SELECT n FROM t@lake")) == [(n,), (7,)]
    db.unmount("lake")
    with pytest.raises(calve.Error, match="no catalog"):
        db.sql("SELECT n FROM t@lake")
