"""calve load --merge-key."""

import gzip
import json
import random

import pyarrow as pa
import pyarrow.compute as pc
import pytest

from support.sql import hidden, run, select, stored
from support.warehouse import Exit, finish


def counts(report):
    found = report["rows_inserted"], report["rows_updated"], report["rows_superseded"]
    assert sum(found) == report["rows_loaded"]
    return found


def test_rows_replace_those_of_their_key_in_one_snapshot(warehouse, write):
    assert counts(warehouse.load(write("a.csv", "id,v\n1,a\n2,old\n2,b\n"), merge_key="id")) == (2, 0, 1)
    changes = write("b.csv", "id,v\n2,x\n3,y\n3,z\n")
    before = warehouse.state()
    assert counts(warehouse.load(changes, merge_key="id", dry_run=True)) == (1, 1, 1)
    assert warehouse.state() == before
    assert counts(warehouse.load(changes, merge_key="id")) == (1, 1, 1)
    assert stored(warehouse) == [(1, "a"), (2, "x"), (3, "z")]
    assert [s["summary"]["operation"] for s in warehouse.metadata()["snapshots"]] == ["append", "overwrite"]
    assert warehouse.load(changes, merge_key="id")["files_skipped"] == 1
    assert not warehouse.stray_files()


@pytest.mark.threads
@pytest.mark.parametrize("seed", range(4))
def test_random_batches_end_as_a_dictionary_would(warehouse, write, seed):
    rng, model = random.Random(seed), {}
    key = ["a", "b", "a, b", "b, a"][seed]
    for turn in range(4):
        files = []
        for n in range(rng.randint(1, 3)):
            rows = [
                (rng.randrange(40), rng.choice([f"k{rng.randrange(30)}"] * 9 + [None] * (seed > 1)), rng.randrange(999))
                for _ in range(rng.randint(1, 60))
            ]
            model |= {tuple(row["ab".index(c)] for c in key.split(", ")): row for row in rows}
            table = pa.table(list(zip(*rows, strict=True)), names=["a", "b", "v"])
            text = "a,b,v\n" + "".join(f"{a},{b or ''},{v}\n" for a, b, v in rows)
            files.append(write(f"{turn}-{n}.parquet", table) if rng.random() < 0.5 else write(f"{turn}-{n}.csv", text))
        warehouse.load(*files, merge_key=key, columns="a INT, b STRING, v INT", partition_by="bucket(3, v)")
        assert sorted(warehouse.rows(), key=repr) == sorted(model.values(), key=repr)


@pytest.mark.threads
def test_more_keys_than_fit_in_memory(warehouse, write):
    rows = 600_000
    warehouse.load(write("a.parquet", pa.table({"id": range(rows), "v": pa.repeat(-1, rows)})))
    text = "id,v\n" + "".join(f"{n % 500_000 + 300_000},{n}\n" for n in range(rows))
    assert counts(warehouse.load(write("b.csv", text), merge_key="id", memory="64MB")) == (200_000, 300_000, 100_000)
    table = warehouse.read()
    assert (len(table), pc.count_distinct(table["id"]).as_py()) == (800_000, 800_000)
    assert pc.sum(table["v"]).as_py() == sum(range(100_000, rows)) - 300_000


@pytest.mark.parametrize("suffix", ["csv", "csv.gz", "jsonl", "json", "parquet"])
def test_the_last_of_a_key_wins_across_the_pieces_of_a_file(warehouse, write, suffix):
    rows = [{"id": f"k{n % 50_000}", "v": n} for n in range(250_000)]
    makers = {
        "csv": lambda: "id,v\n" + "".join(f"{row['id']},{row['v']}\n" for row in rows),
        "csv.gz": lambda: gzip.compress(makers["csv"]().encode(), 1),
        "json": lambda: json.dumps(rows),
        "jsonl": lambda: json.dumps(rows)[1:-1].replace("}, ", "}\n"),
        "parquet": lambda: pa.Table.from_pylist(rows),
    }
    assert counts(warehouse.load(write(f"a.{suffix}", makers[suffix]()), merge_key="id", threads=4))[0] == 50_000
    assert sorted(warehouse.read()["v"].to_pylist()) == list(range(200_000, 250_000))


def test_files_outside_the_keys_range_are_not_opened(warehouse, write):
    warehouse.load(write("a.csv", "id,v\n1,a\n2,b\n"))
    early = warehouse.data_files()
    warehouse.load(write("b.csv", "id,v\n8,c\n9,d\n"))
    with hidden(early):
        warehouse.load(write("c.csv", "id,v\n9,x\n"), merge_key="id")
    assert warehouse.rows() == [(1, "a"), (2, "b"), (8, "c"), (9, "x")]


def test_dated_folders_apply_in_the_order_of_time(warehouse, write, tmp_path):
    for day in ("31-01-2024", "29-02-2024", "31-12-2023"):
        write(f"day={day}/a.csv", f"id,v\n1,from {day}\n")
    warehouse.load(tmp_path / "input", merge_key="id")
    assert [row[1] for row in warehouse.rows()] == ["from 29-02-2024"]


def test_a_bad_row_replaces_nothing(warehouse, write):
    run(warehouse, "create table t (id number(9) primary key, v number(9) check (v > 0), tag varchar2(9) unique)")
    warehouse.load(write("a.csv", "id,v,tag\n1,1,a\n2,2,b\n3,3,c\n4,4,d\n"))
    changes = write("b.csv", "id,v,tag\n1,5,a\n1,6,a\n1,x,a\n2,-1,b\n,7,e\n3,8,d\n")
    report = warehouse.load(changes, merge_key="id", reject_limit=4)
    assert counts(report) == (0, 1, 1)
    assert warehouse.rows() == [(1, 6, "a"), (2, 2, "b"), (3, 3, "c"), (4, 4, "d")]
    assert select(warehouse, "select line || column_name from t_rejects order by 1") == ["4v", "5v", "6id", "7tag"]


@pytest.mark.parametrize("rule", ["unique", "references parent"])
def test_when_a_key_rejects_the_last_row_the_one_before_wins(warehouse, write, rule):
    run(
        warehouse,
        f"""create table parent (tag number(9) primary key);
        insert into parent select level from dual connect by level <= 5;
        create table t (id number(9) primary key, v number(9), tag number(9) {rule});
        insert into t values (1, 0, 1);""",
    )
    if rule == "unique":
        run(warehouse, "insert into t values (8, 0, 8); insert into t values (9, 0, 9)")
    rows = ["1,1,2", "1,2,2", "1,3,8", *["1,4,9"] * 100, "2,1,1", "2,2,1", "3,1,8", "3,2,9"]
    report = warehouse.load(write("a.csv", "\n".join(["id,v,tag", *rows])), merge_key="id", reject_limit=103)
    assert (counts(report), report["rows_rejected"], report["rows_read"]) == ((1, 1, 2), 103, 107)
    assert [row for row in warehouse.rows() if row[0] < 8] == [(1, 2, 2), (2, 2, 1)]
    assert select(warehouse, "select line from t_rejects order by 1") == [str(n) for n in [*range(4, 105), 107, 108]]


def test_a_row_that_loses_a_unique_key_to_a_new_row_gives_way_too(warehouse, write):
    run(warehouse, "create table t (id number(9), tag varchar2(9) unique)")
    report = warehouse.load(write("a.csv", "id,tag\n1,a\n2,x\n1,x\n"), merge_key="id", reject_limit=1)
    assert (counts(report), warehouse.rows()) == ((2, 0, 0), [(1, "a"), (2, "x")])


def test_keys_compare_as_they_are_stored(warehouse, write):
    run(warehouse, "create table t (id number(3,1), code char(3), v number(1)); insert into t values (1.2, 'a', 1)")
    warehouse.load(write("a.parquet", pa.table({"id": [1.24], "code": ["a"], "v": [2]})), merge_key="id, code")
    assert select(warehouse, "select v from t") == ["2"]


def test_a_parent_keeps_its_children(warehouse, write):
    run(
        warehouse,
        """create table t (id number(9) primary key, code number(9) unique);
        create table child (code number(9) references t (code) on delete cascade);
        insert into t values (1, 10); insert into child values (10);""",
    )
    warehouse.load(write("a.csv", "id,code\n1,10\n"), merge_key="id")
    warehouse.refuse(write("b.csv", "id,code\n1,11\n"), merge_key="id")
    assert stored(warehouse, "child") == [(10,)]


def test_a_file_that_lacks_a_column_would_blank_it(warehouse, write):
    warehouse.load(write("a.csv", "id,v\n1,a\n"))
    partial = write("b.csv", "id\n1\n")
    assert "has no column v" in warehouse.refuse(partial, merge_key="id")
    for key in ("nothing", "day(id)", "id, id"):
        assert "--merge-key" in warehouse.refuse(partial, merge_key=key, expect=Exit.USAGE)
    warehouse.load(write("c.csv", "id,v,w\n1,b,2\n"), merge_key="id", evolve=True)
    assert stored(warehouse) == [(1, "b", 2)]


def test_a_rival_that_adds_the_key_meanwhile_is_merged_with(warehouse, write, faults):
    warehouse.load(write("a.csv", "id,v\n1,a\n"))
    ours = write("b.csv", "id,v\n2,ours\n")

    def start(env):
        return warehouse.start_load(ours, merge_key="id", threads=1, env=env)

    with faults.paused(start, "write", ".avro") as process:
        warehouse.load(write("c.csv", "id,v\n2,theirs\n"), merge_key="id")
    finish(process)
    assert stored(warehouse) == [(1, "a"), (2, "ours")]


@pytest.mark.slow
def test_a_kill_leaves_the_old_rows_and_columns_or_the_new(warehouse, write, faults, pytestconfig):
    warehouse.load(write("a.csv", "id,v\n1,a\n2,b\n"))
    changes, options = write("b.csv", "id,v,w\n2,x,1\n2,y,2\n3,z,3\n"), {"merge_key": "id", "evolve": True}
    before, after = stored(warehouse), [(1, "a", None), (2, "y", 2), (3, "z", 3)]
    faults.save()
    warehouse.load(changes, **options, env=faults.env())
    for at in range(1, len(faults.calls()), pytestconfig.getoption("sweep_step")):
        faults.restore()
        finish(warehouse.start_load(changes, **options, env=faults.env("kill", at)), expect=None)
        assert stored(warehouse) in (before, after)
        warehouse.load(changes, **options)
        assert (stored(warehouse), warehouse.stray_files()) == (after, set())
