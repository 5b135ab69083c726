"""INSERT, UPDATE, DELETE, MERGE and transactions."""

import random

import pyarrow as pa
import pytest

from support.sql import OpenSession, refuse, run, select, stored
from support.warehouse import Exit, finish

NUMBERS = """create table t (id number(9), n number(9)) partition by (truncate(10, id));
insert into t select level - 1, 0 from dual connect by level <= 30;"""


def test_many_inserts_make_one_file(warehouse):
    steps = (f"insert into t values ({n}, 'row {n}'); savepoint s; select count(*) from t;" for n in range(500))
    lines = run(warehouse, "create table t (id number(9), note varchar2(9));\n" + "\n".join(steps))
    assert lines[1::2] == [[str(n + 1)] for n in range(500)]
    assert len(warehouse.data_files()) == 1
    assert stored(warehouse) == [(n, f"row {n}") for n in range(500)]


def test_a_field_is_not_taken_for_the_column_of_its_name(warehouse):
    run(
        warehouse,
        """create iceberg table t (city string, address struct<city: string>);
        insert into t (t.city) values ('a');
        update t x set x.city = city || 'b';
        merge into main.t using dual on (1 = 1) when matched then update set main.t.city = city || 'c'""",
    )
    refuse(warehouse, "update t set address.city = 'x'", 904)
    refuse(warehouse, "insert into t (address.city) values ('x')", 904)
    refuse(warehouse, "alter table t drop (address.city)", 904)
    assert stored(warehouse) == [("abc", None)]


def test_a_failed_statement_undoes_only_itself(warehouse):
    text = """whenever sqlerror continue
    create table t (id number(2)); create table u (id number(2));
    insert into t values (1); insert into u values (2);
    insert into t values (3), (300);
    update t set id = id * 100;
    insert into u select level from dual connect by level <= 100;
    insert into t values (4);"""
    warehouse.run("sql", stdin=text.encode(), expect=None)
    assert (stored(warehouse), stored(warehouse, "u")) == ([(1,), (4,)], [(2,)])
    assert warehouse.stray_files() == set()


@pytest.mark.parametrize("seed", range(4))
def test_random_transactions_agree_with_a_model(warehouse, seed):
    rng = random.Random(seed)
    text = ["create table t (id number(9), n number(9)) partition by (bucket(3, id));"]
    rows, committed, savepoints, sums = {}, {}, {}, []
    for step in range(150):
        low, name = rng.randrange(step * 5 + 1), rng.choice("ab")
        match rng.choice(["values"] * 4 + ["select", "update", "delete", "mark", "mark", "back", "back", "end"]):
            case "values":
                text.append(f"insert into t values ({step * 5}, {step});")
                rows = rows | {step * 5: step}
            case "select":
                text.append(f"insert into t select {step * 5} + level, 1 from dual connect by level <= 4;")
                rows = rows | {step * 5 + k: 1 for k in range(1, 5)}
            case "update":
                text.append(f"update t set n = n + 3 where id >= {low};")
                rows = {key: n + 3 * (key >= low) for key, n in rows.items()}
            case "delete":
                text.append(f"delete from t where id between {low} and {low + 40};")
                rows = {key: n for key, n in rows.items() if not low <= key <= low + 40}
            case "mark":
                text.append(f"savepoint {name};")
                savepoints = {key: state for key, state in savepoints.items() if key != name} | {name: rows}
            case "back" if name in savepoints:
                text.append(f"rollback to {name};")
                rows = savepoints[name]
                savepoints = dict(list(savepoints.items())[: list(savepoints).index(name) + 1])
            case "end":
                text.append("commit;" if rng.random() < 0.7 else "rollback;")
                rows = committed = rows if text[-1] == "commit;" else committed
                savepoints = {}
        text.append("select 0 mark, id, n from t;")
        sums.append(sorted(rows.items()))
    seen = []
    for line in run(warehouse, "\n".join(text)):
        seen.append([]) if line[0] != "0" else seen[-1].append((int(line[1]), int(line[2])))
    assert [sorted(result) for result in seen] == sums
    assert stored(warehouse) == sorted(rows.items())
    assert warehouse.stray_files() == set()


def test_only_affected_files_are_rewritten(warehouse):
    run(warehouse, NUMBERS)
    before = set(warehouse.data_files())
    run(warehouse, "update t set n = 1 where mod(id, 100) = 15")
    assert len(before & set(warehouse.data_files())) == 2
    assert stored(warehouse) == [(n, int(n == 15)) for n in range(30)]
    state = warehouse.state()
    run(warehouse, "update t set n = 1 where n = 5; delete from t where n = 5;")
    assert warehouse.state() == state


def test_a_delete_of_whole_files_reads_none_of_them(warehouse):
    run(warehouse, NUMBERS)
    for path in warehouse.data_files():
        path.write_bytes(b"not Parquet")
    run(warehouse, "delete from t where id >= 10 and id < 20")
    assert len(warehouse.data_files()) == 2
    run(warehouse, "delete from t")
    assert stored(warehouse) == []


@pytest.mark.parametrize("condition", ["id < 20 and mod(id, 2) = 0", "id < 20 and rownum <= 10", "id >= 5 and id < 15"])
def test_a_delete_drops_no_file_on_part_of_its_condition(warehouse, condition):
    run(warehouse, f"{NUMBERS} delete from t where {condition};")
    assert len(stored(warehouse)) == 20


def test_updates_with_subqueries(warehouse):
    run(
        warehouse,
        """create table t (id number(3), a number(3), b varchar2(5) default 'd');
        create table u as select level id, level * 10 a from dual connect by level <= 2;
        insert into t values (1, 0, 'x'), (2, 0, 'y'), ((select max(id) + 1 from u), 0, 'z');
        update t x set (a, b) = (select max(a), 'new' from u where u.id = x.id) where id in (1, 3);
        update t set a = id, id = a, b = default where id in (select id from u where a = 20);
        delete from u where exists (select 1 from t where t.a = u.a);""",
    )
    assert stored(warehouse) == [(0, 2, "d"), (1, 10, "new"), (3, None, "new")]
    assert stored(warehouse, "u") == [(2, 20)]


def test_merge(warehouse):
    run(
        warehouse,
        f"""{NUMBERS}
        merge into t using (select level + 24 id, level n from dual connect by level <= 8) s on (t.id = s.id)
        when matched then update set t.n = t.n + s.n + 0 / (s.id - 31) where s.id <> 26 delete where t.n = 3
        when not matched then insert values (s.id, s.n + 0 / (s.id - 25)) where s.id <> 30;""",
    )
    assert stored(warehouse)[24:] == [(24, 0), (25, 1), (26, 0), (28, 4), (29, 5), (31, 7), (32, 8)]
    twice = "(select 1 id from dual union all select 1 from dual) s"
    refuse(warehouse, f"merge into t using {twice} on (t.id = s.id) when matched then update set n = 1", 30926)
    run(warehouse, f"merge into t using {twice} on (t.id = s.id) when not matched then insert values (s.id, 1)")
    assert len(stored(warehouse)) == 31


def test_a_rewrite_keeps_nested_columns_and_keeps_to_a_small_budget(warehouse, write):
    count = 300_000
    warehouse.load(write("a.parquet", pa.table({"id": range(count), "tags": [[n, n] for n in range(count)]})))
    run(warehouse, "update t set id = -id where mod(id, 3) = 1; delete from t where mod(id, 3) = 2;", memory="64MB")
    assert stored(warehouse) == sorted((n if n % 3 == 0 else -n, [n, n]) for n in range(count) if n % 3 != 2)


def test_an_idle_session_sees_commits_and_a_busy_one_keeps_its_snapshot(warehouse):
    run(warehouse, NUMBERS)
    session = OpenSession(warehouse)
    assert session.send("select count(*) from t;")[1] == "30"
    run(warehouse, "insert into t values (30, 0)")
    assert session.send("insert into t values (31, 0); select count(*) from t;")[1] == "32"
    assert select(warehouse, "insert into t values (32, 0); select count(*) from t;") == ["32"]
    assert session.send("select count(*) from t;")[1] == "32"
    assert session.send("commit; select count(*) from t;")[1] == "33"
    session.close()


MERGE = "merge into t using dual on (t.id = 50) when not matched then insert values (50, 1);"


@pytest.mark.parametrize(
    ("ours", "theirs", "conflicts"),
    [
        ("update t set n = n + 1 where id = 1;", "update t set n = n + 1 where id = 1", True),
        ("update t set n = n + 1 where id = 1;", "delete from t where id < 10", True),
        ("update t set n = n + 1 where id = 1;", "update t set n = n + 1 where id = 21", False),
        ("update t set n = n + 1 where id = 1;", "insert into t values (1, 1)", False),
        ("insert into t values (50, 1);", "update t set n = 2", False),
        ("insert into t values (50, 1);", "alter table t add a int", True),
        ("insert into t select max(id) + 1, 0 from t;", "insert into t values (30, 1)", True),
        ("select n from t where id = 1 for update; insert into t values (50, 1);", "update t set n = 2", True),
        (MERGE, MERGE, True),
    ],
)
def test_rival_writers(warehouse, ours, theirs, conflicts):
    run(warehouse, NUMBERS)
    session = OpenSession(warehouse)
    session.send(ours)
    run(warehouse, theirs)
    after_theirs = stored(warehouse)
    result = session.close(Exit.CONFLICT if conflicts else Exit.OK)
    assert ("ORA-08177" in result.stderr) == conflicts
    assert (stored(warehouse) == after_theirs) == conflicts
    assert warehouse.stray_files() == set()


def test_racing_definitions_all_land(warehouse):
    run(warehouse, NUMBERS)
    statements = [
        f"create table if not exists u (a int); alter table t add c{n} number(1) default {n};" for n in range(4)
    ]
    for process in [warehouse.start("sql", text) for text in statements]:
        finish(process)
    assert select(warehouse, "select c0, c1, c2, c3 from t") == ["0,1,2,3"] * 30


@pytest.mark.slow
@pytest.mark.xdist_group("spark")
def test_rewrites_honour_the_delete_files_of_spark(warehouse, spark):
    run(warehouse, NUMBERS)
    theirs = spark.session(warehouse)
    theirs.sql("alter table calve.main.t set tblproperties ('write.delete.mode' = 'merge-on-read')")
    theirs.sql("delete from calve.main.t where id in (1, 11, 21)")
    result = warehouse.run("sql", "update t set n = 1 where id < 3; delete from t where id >= 20")
    assert "2 rows updated" in result.stdout + result.stderr
    assert "9 rows deleted" in result.stdout + result.stderr

    session = OpenSession(warehouse)
    session.send("update t set n = 2 where id = 12;")
    theirs.sql("refresh table calve.main.t")
    theirs.sql("delete from calve.main.t where id = 13")
    session.close(Exit.CONFLICT)

    run(warehouse, "alter table t add a number(1) default 5; alter table t modify n number(4,1);")
    theirs.sql("refresh table calve.main.t")
    rows = sorted(tuple(row.values()) for row in spark.read(warehouse, "t").to_pylist())
    assert rows == [(n, int(n < 3), 5) for n in range(20) if n not in (1, 11, 13)]


def test_a_cursor_keeps_its_rows_across_changes_and_commits(warehouse):
    run(
        warehouse,
        f"""{NUMBERS}
        insert into t values (30, 0);
        begin
          for r in (select id, n from t) loop
            update t set n = n + 1;
            insert into t values (r.id + 100, r.n);
            if r.id = 0 then commit; end if;
          end loop;
        end;""",
    )
    rows = stored(warehouse)
    assert rows[:31] == [(n, 31) for n in range(31)]
    assert sorted(n for _, n in rows[31:]) == list(range(31))
    assert warehouse.stray_files() == set()


def test_a_failed_block_goes_back_to_its_last_commit_or_savepoint(warehouse):
    text = """whenever sqlerror continue
    create table t (id number(2));
    begin insert into t values (1); commit; insert into t values (2); insert into t values (100); end;
    /
    insert into t values (3); savepoint s; insert into t values (4); insert into t values (5);
    begin rollback to s; insert into t values (6); insert into t values (100); end;
    /
    insert into t values (7);"""
    warehouse.run("sql", stdin=text.encode(), expect=None)
    assert stored(warehouse) == [(1,), (3,), (7,)]


def test_returning(warehouse):
    run(
        warehouse,
        """create table t (id number(3), a varchar2(3) default 'd'); create table seen (a varchar2(30));
        declare x varchar2(9); y number; z varchar2(9);
        begin
          insert into t (id) values (1.4) returning a || id into x;
          update t set id = id + 1 returning id into y;
          delete from t returning t.a into z;
          insert into seen values (x || ' ' || y || ' ' || z);
        end;""",
    )
    assert (stored(warehouse), stored(warehouse, "seen")) == ([], [("d1 2 d",)])


def test_a_merge_inserts_and_updates_nested_columns(warehouse, write):
    def row(key, size):
        items = [{"name": "x" * i or None, "marks": list(range(i))} for i in range(size)]
        return {"id": key, "items": items if key % 5 else None, "place": {"x": key} if size else None}

    old, new = [row(key, key % 3) for key in range(300)], [row(key, key % 4) for key in range(150, 450)]
    warehouse.load(write("old.parquet", pa.Table.from_pylist(old)))
    warehouse.load(write("new.parquet", pa.Table.from_pylist(new)), into="s")
    run(
        warehouse,
        """merge into t using s on (t.id = s.id)
        when matched then update set items = s.items when not matched then insert values (s.id, s.items, s.place);""",
    )
    updated = [before | {"items": after["items"]} for before, after in zip(old[150:], new[:150], strict=True)]
    assert warehouse.read().sort_by("id").to_pylist() == old[:150] + updated + new[150:]


@pytest.mark.threads
def test_large_changes_on_several_threads(warehouse):
    text = """create table t (id number(9), n number(9), s varchar2(9)) partition by (bucket(4, id));
    insert into t select level, 0, to_char(mod(level, 7)) from dual connect by level <= 100000;
    insert into t values (0, 0, 'held');
    update t set n = 1 where mod(id, 3) = 0;
    delete from t where mod(id, 10) = 1;
    merge into t using (select id + 50000 id, s from t) u on (t.id = u.id)
      when matched then update set n = n + 10 when not matched then insert values (u.id, 5, u.s);
    alter table t modify s varchar2(4) not null;"""
    run(warehouse, text, threads=4)
    left = {key: int(key % 3 == 0) for key in range(100001) if key % 10 != 1}
    merged = left | {key + 50000: left.get(key + 50000, -5) + 10 for key in left}
    assert [row[:2] for row in warehouse.rows()] == sorted(merged.items())
