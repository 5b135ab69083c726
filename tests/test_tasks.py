"""Loads by tasks, with the test as the scheduler. What one process makes of the same input is the standard."""

import collections
import datetime
import decimal
import gzip
import json
import os
import random
import signal
import subprocess
import sys

import pyarrow as pa
import pyarrow.orc
import pytest

from support import catalogs
from support.library import calve
from support.proxy import Handler, Server
from support.servers import KEY_ID, SECRET
from support.stores import unreached

tasks = calve.tasks
SAME = ["rows_read", "rows_loaded", "rows_rejected", "rows_skipped", "files_read", "bytes_read", "columns", "created"]


@pytest.fixture
def db(warehouse):
    with calve.connect(warehouse.path, threads=2) as connection:
        yield connection


def write_all(plan):
    written = [tasks.write(plan.brief, task, plan.secrets, threads=1) for task in plan.tasks]
    return [w.result for w in written], [piece for w in written for piece in w.pieces]


def merge_all(plan, pieces, merges=2):
    shares = [[piece for piece in pieces if piece.key % merges == n] for n in range(merges)]
    return [tasks.merge(plan.brief, share, plan.secrets, threads=1) for share in shares if plan.shuffles]


def run_round(plan):
    results, pieces = write_all(plan)
    return results + merge_all(plan, pieces)


def load(db, source, into="t", task_size="32KB", **options):
    """The report gains `rounds`: the number of tasks in each."""
    rounds = []
    with tasks.plan(db, source, into=into, task_size=task_size, **options) as plan:
        while plan.tasks:
            rounds.append(len(plan.tasks))
            plan.commit(reversed(run_round(plan)))
    plan.report.rounds = rounds
    return plan.report


def all_rows(db, query):
    return collections.Counter(map(repr, db.sql(query).fetchall()))


@pytest.fixture
def compare(db, warehouse):
    def load_both_ways(source, **options):
        by_tasks = load(db, source, **options)
        options.pop("task_size", None)
        alone = db.load(source, into="alone", **options)
        assert {name: vars(by_tasks)[name] for name in SAME} == {name: vars(alone)[name] for name in SAME}
        assert all_rows(db, "SELECT * FROM t") == all_rows(db, "SELECT * FROM alone")
        if alone.rows_rejected:
            rejects = "SELECT source, line, column_name, reason, t.raw FROM {}_rejects t"
            assert all_rows(db, rejects.format("t")) == all_rows(db, rejects.format("alone"))
        assert db.verify("t").problems == []
        assert warehouse.stray_files() == set()
        return by_tasks

    return load_both_ways


def lines(count, row="{n},{k},row {n}", header="id,k,note", first=0):
    return "".join(f"{text}\n" for text in [header, *(row.format(n=n, k=n % 5) for n in range(first, first + count))])


def numbered(count, first=0):
    ids = range(first, first + count)
    return pa.table({"id": ids, "k": [n % 5 for n in ids], "note": [f"{n * 2654435761 % 2**32:x}" for n in ids]})


@pytest.fixture
def parts(write):
    return [write(f"{n}.csv", lines(1500, first=1500 * n)) for n in range(6)]


def test_files_follow_the_partitions_and_not_the_tasks(compare, parts, warehouse):
    report = compare(parts, partition_by="k", cluster_by="note", task_size="40KB")
    assert report.rounds == [6]
    assert report.files_written == len(warehouse.data_files()) == 5
    assert len(warehouse.metadata()["snapshots"]) == 1
    notes = warehouse.read()["note"].to_pylist()[:1800]
    assert notes == sorted(notes)


def test_a_large_partition_is_merged_by_several(db, write):
    files = [write(f"{n:02}.csv", lines(1500, "{n},0,row {n}", first=1500 * n) + "0,1,\n") for n in range(16)]
    with tasks.plan(db, files, into="t", partition_by="k", task_size="56KB", target_file_size="32KB") as plan:
        results, pieces = write_all(plan)
        assert sorted(collections.Counter(piece.key for piece in pieces).values()) == [4, 4, 4, 4, 16]
        plan.commit(results + merge_all(plan, pieces, 7))
    assert plan.report.rows_loaded == 16 * 1501


def test_without_partitions_or_on_request_nothing_is_shuffled(db, parts):
    assert load(db, parts, task_size="40KB").files_written == 6
    assert load(db, parts, into="u", task_size="40KB", partition_by="k", shuffle=False).files_written == 30


@pytest.mark.parametrize("seed", range(8))
def test_a_text_file_is_shared_exactly(compare, write, seed):
    """Quoted fields hold line ends and what looks like rows, and some are longer than a share."""
    rng = random.Random(seed)
    end = ["\n", "\r\n", "\r"][seed % 3]
    notes = ["plain", '5" nail', '""', f'"a{end}b"', '"say ""hi"""', f'"{end}7,7,7{end}"', f'"x,{end}""y"']
    rows = [f"{n},{'bad' if rng.random() < 0.002 else n % 3},{rng.choice(notes)}" for n in range(12000)]
    for _ in range(seed % 4):
        rows[rng.randrange(100, len(rows))] = '1,1,"' + f"2,2,inside{end}" * 7000 + '"'
    path = write("big.csv", end.join(['A "title', "id,k,note", *rows]) + end * (seed % 2))
    report = compare(path, columns="id INT, k INT, note STRING", skip_rows=1, reject_limit=100, partition_by="k")
    assert len(report.rounds) == 2
    assert report.rounds[0] > 4
    assert report.rows_rejected


@pytest.mark.parametrize(
    "ending",
    ["\nTotal,9\n", "\nTotal,9", ",\n" * 9, "x" * 40000 + "\nTotal,9\n"],
    ids=["alone in its share", "unended", "before empty rows", "after a long row"],
)
def test_a_doubtful_total_is_refused_wherever_the_cut_falls(db, write, ending):
    last = "\nTotal,9\n" if ending.startswith(",") else ""
    text = ("name,note\n" + "abcdefghijkl,15\n" * 4090 + "a,").ljust(65536 - len(last), "x") + last
    with pytest.raises(calve.DataError, match="the last row looks like a total"):
        load(db, write("a.csv", text + ending), header=True)


def as_orc(write, table):
    path = write("big.orc", b"")
    pyarrow.orc.write_table(table, path, stripe_size=16384, batch_size=1000)
    return path


def as_json(table):
    return "".join(json.dumps(row) + "\n" for row in table.to_pylist())


@pytest.mark.parametrize(
    ("make", "is_shared"),
    [
        (lambda write: write("big.csv", "Sales\n\n" + lines(20000) + "Total,40000,\n"), True),
        (lambda write: write("big.parquet", numbered(20000), row_group_size=1500), True),
        (lambda write: as_orc(write, numbered(20000)), True),
        (lambda write: write("big.jsonl", as_json(numbered(5000))), True),
        (lambda write: write("big.json", json.dumps(numbered(5000).to_pylist())), False),
        (lambda write: write("big.csv.gz", gzip.compress(lines(20000).encode())), False),
    ],
    ids=["csv", "parquet", "orc", "jsonl", "json", "gzip"],
)
def test_the_history_is_that_of_one_process(compare, db, warehouse, write, make, is_shared):
    path = make(write)
    report = compare(path)
    assert (report.files_written > 2) == is_shared
    os.utime(path, (1, 1))  # so that only its digest can vouch for it
    assert warehouse.load(path)["files_skipped"] == 1
    again = load(db, path)
    assert (again.rounds, again.files_skipped) == ([], 1)
    path.write_bytes(path.read_bytes() + b"\n")
    with pytest.raises(calve.OperationalError, match=f"since its {report.rows_read} rows were loaded"):
        load(db, path)


GUESSED = {
    "wider types": [lines(3000), lines(3000) + "1.25,1,x\n", lines(3000) + "1,two,x\n"],
    "a blank column": [lines(3000, "{n},,")] * 9 + [lines(3000, "{n},{k},x"), lines(3000, "{n},x,{k}")],
    "a late decimal comma": [lines(4000, "{n};1.234;x", "id;k;note") + lines(9000, "{n};1.234,5;x", "0;1;x")],
    "a late spelling": [lines(9000, "{n};7;x", "id;k;note") + lines(9000, "{n};1.234,5;x", "0;1;x")],
    "an order in another file": [lines(3000, "{n},{k},31/01/2024"), lines(3000, "{n},{k},02/03/2024")],
    "two currencies": [lines(3000), lines(3000, "{n},${k},x"), lines(3000, "{n},£{k},x")],
    "late JSON": [as_json(numbered(1500)) + '{"id": 1.5, "more": {"a": [1]}}\n', as_json(numbered(700)) + '{"z": 1}\n'],
}


@pytest.mark.parametrize("case", GUESSED)
def test_guesses_come_out_as_in_one_process(compare, write, case):
    report = compare([write(f"{n:02}.txt", text) for n, text in enumerate(GUESSED[case])])
    assert max(report.rounds) > 1


def test_a_spelling_that_one_share_changes_holds_for_all(compare, db, write):
    text = lines(9000, "{n},7,x").replace("\n3000,7,", "\n3000,1.234,") + lines(3000, '{n},"1.234,5",x', "0,1,x")
    assert len(compare(write("a.csv", text), columns="id INT, k DECIMAL(9,3), note STRING").rounds) == 4
    assert db.sql("SELECT k FROM t WHERE id = 3000").fetchall() == [(1234,)]


def test_folders_are_read_as_a_whole(compare, db, write):
    files = [write(f"day={day}/a.csv", lines(2000)) for day in ("02-03-2024", "31-01-2024", "04-05-2024")]
    assert compare(files, partition_by="day", task_size="60KB").rounds == [3]
    assert db.sql("SELECT max(day) FROM t").fetchone() == (datetime.date(2024, 5, 4),)


def test_a_table_evolves(compare, db, write):
    for name in ("t", "alone"):
        db.load(write("0.csv", lines(10)), into=name, columns="id INT, k INT, note STRING")
    more = lines(2000, "{n},{k},x,{k}", "id,k,note,more")
    compare([write("1.csv", lines(2500) + "9000000000,1,x\n"), write("2.csv", more)], evolve=True)


def test_every_type_passes_through_pieces(compare, write):
    row = {
        "k": b"\0k",
        "d": decimal.Decimal("-12345678901234567890.125"),
        "r": float("nan"),
        "at": datetime.datetime(2024, 5, 1, tzinfo=datetime.UTC),
        "s": {"a": [1, None], "b": "é"},
        "lon": 4.5,
        "lat": 52.25,
    }
    table = pa.Table.from_pylist([row, dict.fromkeys(row), row | {"k": b"", "r": -0.0}])
    files = [write(f"{n}.parquet", table) for n in range(3)]
    assert compare(files, partition_by="k, d, hour(at)", points="g=lon,lat").files_written == 3


def test_the_rules_of_a_table_hold(compare, db, warehouse, parts):
    for name in ("t", "alone"):
        db.sql(
            f"CREATE TABLE {name} (id INT PRIMARY KEY, k INT, note VARCHAR2(20), tag VARCHAR2(9) DEFAULT 'new', "
            "CONSTRAINT odd CHECK (id <> 4000)) PARTITION BY RANGE (id) "
            "(PARTITION low VALUES LESS THAN (2000), PARTITION high VALUES LESS THAN (8990))".replace(
                "odd", name + "_c"
            )
        )
        db.sql(f"CREATE INDEX {name}_notes ON {name} (note) LOCAL")
    by_tasks, alone = load(db, parts, reject_limit=11), db.load(parts, into="alone", reject_limit=11)
    assert (by_tasks.rows_rejected, by_tasks.files_written) == (alone.rows_rejected, alone.files_written) == (11, 2)
    assert all_rows(db, "SELECT * FROM t") == all_rows(db, "SELECT * FROM alone")
    assert db.verify("t").sidecars == db.verify("alone").sidecars > 0
    assert warehouse.stray_files() == set()


@pytest.mark.parametrize(
    ("last", "options", "error", "message"),
    [
        ("3,0,again\n", {}, calve.IntegrityError, "3.* is a duplicate"),
        ("3,0,again\n", {"reject_limit": 5}, calve.IntegrityError, "only a load in one process can reject"),
        ("9999,7,orphan\n", {}, calve.IntegrityError, "is not in main.p"),
        ("x,0,bad\n", {}, calve.DataError, "last.csv line 2, column id"),
        ("x,0,bad\n", {"reject_limit": 1, "force": True}, calve.DataError, "2 bad rows, more than the reject limit"),
    ],
)
def test_bad_rows_change_nothing(db, warehouse, write, parts, last, options, error, message):
    db.sql("CREATE TABLE p (k INT PRIMARY KEY)")
    db.load(write("p.csv", "k\n0\n1\n2\n3\n4\n"), into="p")
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, k INT REFERENCES p, note VARCHAR2(20))")
    first = [write("first.csv", "id,k,note\ny,0,bad\n")] if "force" in options else []
    before = warehouse.state()
    with pytest.raises(error, match=message):
        load(db, [*first, *parts, write("last.csv", "id,k,note\n" + last)], **options)
    assert warehouse.state() == before


@pytest.mark.parametrize("options", [{}, {"partition_by": "k"}])
def test_repeated_tasks_add_no_rows_and_leave_no_files(db, warehouse, parts, options):
    db.load(parts[0], into="t", **options)
    db.sql("CREATE INDEX notes ON t (note)")
    with tasks.plan(db, parts, into="t", task_size="40KB", **options) as plan:
        run_round(plan)
        (first, some), (second, others) = write_all(plan), write_all(plan)
        mixed = [random.Random(n).choice(pair) for n, pair in enumerate(zip(some, others, strict=True))]
        brief, task, merged = plan.brief, plan.tasks[0], merge_all(plan, mixed) + merge_all(plan, some)
        plan.commit(second + merged + first)
    with pytest.raises(calve.OperationalError, match="round of the load is over"):
        tasks.write(brief, task)
    assert [row[0] for row in warehouse.rows()] == list(range(9000))
    assert warehouse.stray_files() == set()
    assert db.verify("t").problems == []


def test_a_task_that_ends_after_the_commit_removes_its_files(db, warehouse):
    with tasks.plan(db, numbered(1), into="t", shuffle=False) as plan:
        brief, task = plan.brief, plan.tasks[0]

        def slow_batches():
            yield from numbered(10).to_batches()
            plan.commit([tasks.write(brief, task, stream=numbered(10)).result], streams=1)

        with pytest.raises(calve.OperationalError, match="round of the load is over"):
            tasks.write(brief, task, stream=pa.RecordBatchReader.from_batches(numbered(1).schema, slow_batches()))
    assert len(warehouse.rows()) == 10
    assert warehouse.stray_files() == set()


def lose_a_file(plan, results, pieces, warehouse):
    results += merge_all(plan, pieces)
    max(warehouse.path.rglob("data/*"), key=lambda path: path.stat().st_size).unlink()
    return results


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda plan, results, pieces, _: results[1:] + merge_all(plan, pieces), "no result of task 0"),
        (lambda plan, results, pieces, _: results + merge_all(plan, pieces[1:]), "exactly once"),
        (lambda plan, results, pieces, _: results + merge_all(plan, pieces) + merge_all(plan, pieces[:1]), "once"),
        (lambda plan, results, pieces, _: [results[0][:-1], *results], "is damaged"),
        (lambda plan, results, pieces, _: [plan.brief, *results], "something else"),
        (lose_a_file, "1 of the files that the tasks wrote"),
    ],
)
def test_a_schedulers_mistake_loads_nothing(db, warehouse, parts, mistake, message):
    db.load(parts[0], into="t", partition_by="k")
    for path in (kept := list(warehouse.path.rglob("data/*"))):
        path.rename(warehouse.path / path.name)
    with tasks.plan(db, parts, into="t", task_size="40KB") as plan, pytest.raises(calve.Error, match=message):
        plan.commit(mistake(plan, *write_all(plan), warehouse))
    for path in kept:
        (warehouse.path / path.name).rename(path)
    assert len(warehouse.rows()) == 1500
    assert warehouse.stray_files() == set()


def test_results_of_another_plan_are_refused(db, parts):
    with tasks.plan(db, parts, into="t") as plan:
        stale = run_round(plan)
    with tasks.plan(db, parts, into="t") as plan, pytest.raises(calve.ProgrammingError, match="another plan"):
        plan.commit(stale)


def test_streams_that_differ_between_attempts_are_never_mixed(db, warehouse):
    def attempt(plan, number, first):
        result, pieces = tasks.write(plan.brief, plan.tasks[0], stream=numbered(100, first), number=number)
        return result, list(pieces)

    with tasks.plan(db, numbered(1), into="t", partition_by="k") as plan:
        (result, some), (_, others) = attempt(plan, 0, 0), attempt(plan, 0, 500)
        plan.commit([result, *merge_all(plan, some[:2] + others[2:])], streams=1)
        assert plan.tasks
        assert not warehouse.exists()
        (first, some), (second, others) = attempt(plan, 0, 0), attempt(plan, 1, 100)
        plan.commit([first, second, *merge_all(plan, some + others)], streams=2)
    assert [row[0] for row in warehouse.rows()] == list(range(200))
    assert plan.report.files_written == 5
    assert warehouse.stray_files() == set()


def test_nor_are_attempts_whose_defaults_differ(db, parts):
    db.sql(
        "CREATE TABLE t (id INT, k INT, note VARCHAR2(20), g RAW(16) DEFAULT SYS_GUID()) "
        "PARTITION BY HASH (k) PARTITIONS 2"
    )
    with tasks.plan(db, parts, into="t", task_size="40KB") as plan:
        (results, some), (_, others) = write_all(plan), write_all(plan)
        plan.commit(results + merge_all(plan, some[:1] + others[1:]))
        plan.commit(run_round(plan))
    assert plan.report.rows_loaded == 9000


def test_a_rival_that_loads_one_of_the_files_adds_no_row_twice(db, warehouse, parts):
    db.load(parts[0], into="t")
    with tasks.plan(db, parts, into="t") as plan:
        warehouse.load(parts[1])
        while plan.tasks:
            plan.commit(run_round(plan))
    assert plan.report.files_skipped == 2
    assert [row[0] for row in warehouse.rows()] == list(range(9000))
    assert warehouse.stray_files() == set()


def test_a_file_that_changes_after_the_plan_is_refused(db, parts):
    with tasks.plan(db, parts, into="t") as plan:
        parts[2].write_text(lines(10))
        with pytest.raises(calve.OperationalError, match="changed while"):
            run_round(plan)


def test_shares_are_never_of_two_versions_of_a_file(db, write):
    """The second has the size and the time of the first, as after `cp -p` or unpacking."""
    path, other = write("a.csv", lines(9000, "{n},{k},old")), write("b.csv", lines(9000, "{n},{k},new"))
    os.utime(other, ns=(0, path.stat().st_mtime_ns))
    with tasks.plan(db, path, into="t", task_size="32KB") as plan:
        plan.commit(run_round(plan))
        tasks.write(plan.brief, plan.tasks[0])
        other.replace(path)
        with pytest.raises(calve.OperationalError, match="changed while"):
            tasks.write(plan.brief, plan.tasks[1])


class Undated(Handler):
    def serve(self):
        self.answer(200, lines(9000).encode())


def test_a_download_without_a_date_is_not_shared(db):
    with Server(Undated) as server:
        assert load(db, f"{server.url}/a.csv").rounds == [1]


def test_a_signed_url_is_refused_without_showing_it(db):
    with Server(Undated) as server, pytest.raises(calve.ProgrammingError, match="signed URL") as raised:
        load(db, f"{server.url}/a.csv?signature=hush")
    assert "hush" not in str(raised.value)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"merge_key": "id"}, "--merge-key needs a load in one process"),
        ({"replace_partition": "k=1"}, "--replace-partition needs"),
        ({"dry_run": True}, "--dry-run needs"),
        ({"source": "-"}, "is no file"),
        ({"into": "counted"}, "column n of main.counted takes its values from a sequence"),
    ],
)
def test_what_tasks_cannot_do_is_refused_at_once(db, warehouse, parts, options, message):
    db.sql("CREATE TABLE counted (n INT GENERATED ALWAYS AS IDENTITY, id INT, k INT, note VARCHAR2(20))")
    before = warehouse.state()
    with pytest.raises(calve.ProgrammingError, match=message):
        tasks.plan(db, **{"source": parts, "into": "t"} | options)
    assert warehouse.state() == before


def test_a_connection_has_one_plan_and_closing_abandons_it(warehouse, parts):
    db = calve.connect(warehouse.path)
    plan = tasks.plan(db, parts, into="t")
    with pytest.raises(calve.ProgrammingError, match="has a plan already"):
        tasks.plan(db, parts, into="u")
    run_round(plan)
    assert db.sql("SELECT 1 FROM dual").fetchone() == (1,)
    db.close()
    assert not warehouse.exists()
    assert warehouse.stray_files() == set()


DYING_DRIVER = """import calve, os, sys
plan = calve.tasks.plan(calve.connect(sys.argv[1]), sys.argv[2:], into="t", task_size="40KB")
[calve.tasks.write(plan.brief, task) for task in plan.tasks]
os.kill(os.getpid(), 9)"""


def test_recovery_sweeps_after_a_driver_that_died(db, warehouse, parts):
    line = [sys.executable, "-c", DYING_DRIVER, warehouse.path, *parts]
    assert (
        subprocess.run(line, env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}).returncode == -signal.SIGKILL
    )
    assert db.recover().files_removed == 7
    assert warehouse.stray_files() == set()


def test_tasks_need_only_the_plan_to_work_in_a_bucket(db, warehouse, bucket, proxy, monkeypatch):
    source = bucket.put("in/big.csv", lines(9000))
    with tasks.plan(
        db, source, into="t", location=f"{bucket.uri}/t", partition_by="bucket(2, k)", task_size="96KB"
    ) as plan:
        while plan.tasks:
            told = plan.brief + b"".join(plan.tasks) + f"{plan.secrets} {[plan.secrets]}".encode()
            assert SECRET.encode() not in told
            assert KEY_ID.encode() not in told
            assert os.fsencode(warehouse.path) not in told
            with monkeypatch.context() as elsewhere:
                elsewhere.delenv("AWS_ACCESS_KEY_ID")
                elsewhere.delenv("AWS_SECRET_ACCESS_KEY")
                run_round(plan)
                results = run_round(plan)
            plan.commit(results)
    assert all(KEY_ID in request.headers["Authorization"] for request in proxy.requests)
    assert sorted(warehouse.table().scan().to_arrow()["id"].to_pylist()) == list(range(9000))
    assert unreached(warehouse, bucket) == []
    assert warehouse.load(source)["files_skipped"] == 1


def test_tasks_get_the_credential_that_the_load_names(db, bucket, proxy):
    db.cursor().callproc("dbms_cloud.create_credential", ["reader", "otherkey", "othersecret"])
    db.commit()
    assert load(db, bucket.put("a.csv", lines(10)), credential="reader").rows_loaded == 10
    assert all("otherkey" in request.headers["Authorization"] for request in proxy.requests)


@catalogs.on_rest
def test_a_mounted_catalog_gets_one_snapshot(lake, db, warehouse, write, parts):
    parts.append(write("wider.csv", "id,k,note\n0.5,0,x\n1,2\n"))
    report = load(db, parts, into="t@lake", partition_by="k", task_size="40KB", reject_limit=1)
    assert (report.rounds, report.rows_rejected) == ([7, 7], 1)
    assert len(lake.table().snapshots()) == 1
    assert lake.table().scan().to_arrow().num_rows == 9001
    lake.assert_tidy(warehouse)
