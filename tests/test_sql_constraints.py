"""CHECK, PRIMARY KEY, UNIQUE and FOREIGN KEY: their DDL, every way of writing, and rival writers."""

import random

import numpy as np
import pyarrow as pa
import pytest

from support.sql import OpenSession, refuse, run, select, stored
from support.warehouse import Exit, finish, report_of

FAMILY = """
create table p (id number(9) constraint p_pk primary key, name varchar2(9) unique);
create table c (id number(9) primary key, p number(12) constraint c_p references p, n number(3) check (n > 0));
insert into p values (1, 'a'), (2, 'b'), (3, null), (4, null);
insert into c values (10, 1, 1), (11, 2, null), (12, null, 5);
"""


@pytest.fixture
def family(warehouse):
    run(warehouse, FAMILY)
    return warehouse


def errors(warehouse, cases):
    """Runs each statement in one session, and checks its SQLCODE."""
    blocks = (
        f"begin execute immediate q'[{text}]'; dbms_output.put_line(0);"
        "exception when others then dbms_output.put_line(-sqlcode); end;\n/\n"
        for text, _ in cases
    )
    printed = warehouse.run("sql", stdin=("set serveroutput on\n" + "".join(blocks)).encode()).stdout.splitlines()
    assert list(zip((text for text, _ in cases), map(int, filter(str.isdigit, printed)), strict=True)) == cases


def test_dml_that_breaks_a_constraint_changes_nothing(family):
    before = stored(family, "p"), stored(family, "c")
    merge = "merge into c using (select {} id, {} p from dual) s on (c.id = s.id) when {}"
    errors(
        family,
        [
            ("insert into p values (1, 'z')", 1),
            ("insert into p values (9, 'a')", 1),
            ("insert into p values (8, 'x'), (8, 'y')", 1),
            ("insert into p values (null, 'x')", 1400),
            ("insert into p select 9, null from p", 1),
            ("insert into p select id + 3, null from p", 1),
            ("insert into c values (13, 9, 1)", 2291),
            ("insert into c select 13, 999999999999, 1 from dual", 2291),
            ("insert into c values (13, 1, 0)", 2290),
            ("insert into c select 13, 1, 0 from dual", 2290),
            ("update c set n = n - 1", 2290),
            ("update c set id = 10 where id = 12", 1),
            ("update c set p = 7", 2291),
            ("update p set id = id + 1", 2292),
            ("delete from p where id = 2", 2292),
            ("delete from p", 2292),
            (merge.format(20, 9, "not matched then insert values (s.id, s.p, 1)"), 2291),
            (merge.format(10, 9, "matched then update set p = s.p"), 2291),
            ("merge into p using dual on (p.id = 1) when matched then update set name = 'q' delete where 1 = 1", 2292),
            ("insert all into p values (9, null) into p values (9, null) select * from dual", 1),
            ("truncate table p", 2266),
        ],
    )
    assert (stored(family, "p"), stored(family, "c")) == before


def test_keys_count_as_they_are_at_the_end_of_a_statement(family):
    run(
        family,
        """update c set id = id + 1; update p set id = 3 - id where id < 3; delete from p where id = 4;
        insert all into c values (20, 7, 1) into p values (7, null) select * from dual;
        create table e (id int primary key, boss int references e);
        insert into e values (1, 2), (2, 2), (3, 1); delete from e where id in (1, 3);""",
    )
    assert stored(family, "p") == [(1, "b"), (2, "a"), (3, None), (7, None)]
    assert stored(family, "e") == [(2, 2)]


def test_ddl_is_checked(family):
    errors(
        family,
        [
            ("alter table p add primary key (name)", 2260),
            ("alter table p add unique (id)", 2261),
            ("alter table c add constraint p_pk unique (n)", 2264),
            ("alter table c add foreign key (n) references c (n)", 2270),
            ("alter table c add foreign key (n, p) references p", 2256),
            ("alter table c add foreign key (n) references p (name)", 2267),
            ("alter table c add foreign key (p) references p", 2275),
            ("alter table c add foreign key (n) references p", 2298),
            ("alter table c add check (n > 1)", 2293),
            ("alter table c add check (sysdate > date '2000-01-01')", 2436),
            ("alter table c add check (n in (select 1 from dual))", 2251),
            ("alter table c add check (nothing > 0)", 904),
            ("create table x (a primary key) as select 1 from p", 2437),
            ("create table x (a unique) as select 1 from p", 2299),
            ("alter table p drop primary key", 2273),
            ("alter table p disable primary key", 2297),
            ("alter table p drop constraint nothing", 2443),
            ("alter table p drop column id", 12992),
            ("alter table p modify id null", 1451),
            ("alter table p modify id varchar2(9)", 2267),
            ("drop table p", 2449),
            ("alter table p disable primary key cascade", 0),
            ("alter table c enable constraint c_p", 2270),
            ("alter table p enable primary key", 0),
            ("alter table c modify constraint c_p disable validate", 0),
            ("delete from c", 25128),
            ("insert into c values (1, 1, 1)", 25128),
            ("drop table p cascade constraints", 0),
            ("insert into c values (1, 99, 1)", 0),
            ("create table p (id int constraint p_pk primary key)", 0),
        ],
    )
    assert not family.exists("x")


def test_constraints_follow_names_and_types(family):
    errors(
        family,
        [
            ("alter table p rename to q", 0),
            ("alter table c rename to d", 0),
            ("alter table d rename column n to m", 0),
            ("alter table q modify id number(20, 2)", 0),
            ("alter table d rename constraint c_p to d_q", 0),
            ("insert into d values (1, 9, 1)", 2291),
            ("insert into d values (1, 3, 0)", 2290),
            ("insert into d values (1, 3, 1)", 0),
            ("insert into q values (1, 'z')", 1),
            ("delete from q where id = 3", 2292),
            ("alter table d drop column m", 0),
            ("alter table d modify constraint d_q rely disable novalidate", 0),
        ],
    )
    assert select(
        family,
        """select table_name, constraint_type, r_constraint_name, status, validated, rely, column_name
        from user_constraints join user_cons_columns using (table_name, constraint_name) order by 1, 2""",
    ) == [
        "D,P,,ENABLED,VALIDATED,,ID",
        "D,R,P_PK,DISABLED,NOT VALIDATED,RELY,P",
        "Q,P,,ENABLED,VALIDATED,,ID",
        "Q,U,,ENABLED,VALIDATED,,NAME",
    ]


def test_novalidate_spares_old_rows_only(family):
    run(
        family,
        """create table t (k number(3), p number(3), n number(3));
        insert into t values (1, 8, -1), (1, 9, -2), (2, 1, 3);
        alter table t add (unique (k) novalidate, check (n > 0) novalidate, foreign key (p) references p novalidate);
        update t set k = 3, p = 3, n = 4 where k = 2; delete from p where id = 4; delete from t where n = -2;""",
    )
    assert stored(family) == [(1, 8, -1), (3, 3, 4)]
    errors(
        family, [("update t set k = 1 where k = 3", 1), ("update t set n = n", 2290), ("delete p where id = 3", 2292)]
    )


def test_on_delete_reaches_grandchildren_and_rows_in_memory(warehouse):
    run(
        warehouse,
        """create table a (id number(3) primary key, up number(3) references a on delete cascade);
        create table b (id number(3) primary key, a number(3) references a on delete cascade);
        create table t (a number(3) references a on delete cascade, b number(3) references b on delete set null);
        insert into a values (1, null), (2, 1), (3, 2), (4, null); insert into b values (1, 3), (2, 4); commit;
        insert into t values (4, 1), (4, 2), (2, 2), (null, 1); delete from a where id = 1;""",
    )
    assert [stored(warehouse, name) for name in "abt"] == [[(4, None)], [(2, 4)], [(4, 2), (4, None), (None, None)]]


def test_a_loop_of_inserts_meets_duplicates_at_once_and_makes_one_file(warehouse):
    run(
        warehouse,
        "create table t (id number(9) primary key); insert into t select level * 2 from dual connect by level <= 500;",
    )
    run(
        warehouse,
        """begin for i in 1 .. 6000 loop
        begin insert into t values (mod(i * 7, 3000)); exception when dup_val_on_index then null; end;
        end loop;
        savepoint s; insert into t values (-1); rollback to s; insert into t values (-2); insert into t values (-1);
        end;\n/""",
    )
    assert stored(warehouse) == [(i,) for i in range(-2, 3000)]
    assert len(warehouse.data_files()) == 2


@pytest.mark.parametrize("memory", ["32MB", "1GB"])
def test_inserts_among_many_keys_see_what_others_commit(warehouse, memory):
    run(
        warehouse,
        """create table t (id number(9) primary key);
        insert into t select level * 2 from dual connect by level <= 100000;""",
    )
    attempt = """begin for i in {} loop
    begin insert into t values ({}); exception when dup_val_on_index then null; end; end loop; commit; end;\n/"""
    session = OpenSession(warehouse, memory=memory)
    session.send(attempt.format("1 .. 20", "i * 2"))
    run(warehouse, "insert into t values (7); delete from t where id = 4;")
    session.send(attempt.format("reverse 1 .. 60", "i"))
    session.close()
    assert warehouse.rows() == [(i,) for i in sorted({*range(1, 61), *range(2, 200001, 2)})]


def test_a_load_rejects_rows_by_file_and_line(family, write):
    source = write("a.csv", "id,p,n\n20,1,1\n10,1,1\n21,9,1\n21,2,2\n22,1,0\n20,2,2\n")
    assert "a.csv line" in family.refuse(source, into="c")
    assert family.load(source, into="c", dry_run=True, reject_limit=1)["keys_unchecked"]
    assert family.load(source, into="c", reject_limit=4)["rows_loaded"] == 2
    assert stored(family, "c")[3:] == [(20, 1, 1), (21, 2, 2)]
    assert sorted(row[2:4] for row in stored(family, "c_rejects")) == [(3, "id"), (4, "p"), (6, "n"), (7, "id")]


def test_copy_data_rejects_them_too(family, write):
    source = write("a.csv", "20,1,1\n20,2,2\n21,1,0\n")
    run(
        family,
        f"""begin dbms_cloud.copy_data('c', file_uri_list => 'file://{source}',
        format => json_object('delimiter' value ',', 'rejectlimit' value 2)); end;\n/""",
    )
    assert stored(family, "c")[3:] == [(20, 1, 1)]
    assert sorted(row[2] for row in stored(family, "c_rejects")) == [2, 3]


def test_partitions_and_flashback_keep_the_constraints(warehouse, write):
    run(
        warehouse,
        """create table t (d number(3), id number(3) primary key, n number(3) constraint positive check (n > 0))
        partition by range (d) (partition p1 values less than (2), partition p2 values less than (3));
        create table s for exchange with table t; create table c (id number(3) references t);
        insert into t values (1, 1, 1), (2, 2, 7); insert into c values (2); insert into s values (2, 3, 0);""",
    )
    exchange = "alter table t exchange partition p2 with table s"
    errors(
        warehouse,
        [
            (exchange, 2290),
            ("update s set id = 1, n = 1", 0),
            (exchange, 1),
            ("update s set id = 3", 0),
            (exchange, 2292),
            ("alter table t drop partition p2", 2292),
            ("alter table t truncate partition p2", 2292),
            ("alter table t move partition p2", 0),
            ("update s set id = 2", 0),
            ("alter table s add constraint small check (n < 5)", 0),
            (exchange, 2290),
            ("alter table s drop constraint small", 0),
            ("alter table t modify constraint positive disable validate", 0),
            (exchange, 0),
            ("alter table t enable constraint positive", 0),
            ("alter table t add check (n < 5)", 0),
        ],
    )
    assert stored(warehouse) == [(1, 1, 1), (2, 2, 1)]
    refuse(warehouse, f"flashback table t to scn {warehouse.metadata()['snapshots'][0]['snapshot-id']}", 2290)
    assert "refers to it" in warehouse.refuse(write("a.csv", "d,id,n\n2,5,1\n"), replace_partition="2")
    warehouse.load(write("b.csv", "d,id,n\n2,2,4\n"), replace_partition="2")
    assert stored(warehouse) == [(1, 1, 1), (2, 2, 4)]


@pytest.mark.parametrize(
    ("first", "second", "conflicts"),
    [
        ("insert into p values (9, 'x');", "insert into p values (9, 'y');", True),
        ("insert into p select 9, 'x' from dual;", "update p set name = 'x' where id = 3;", True),
        ("insert into p values (9, 'x');", "insert into p values (8, 'y');", False),
        ("insert into c values (20, 3, 1);", "delete from p where id = 3;", True),
        ("delete from p where id = 3;", "insert into c values (20, 3, 1);", True),
        ("insert into c values (20, 3, 1);", "truncate table c; truncate table p;", True),
        ("insert into c values (20, 3, 1);", "update p set id = 5 where id = 3;", True),
        ("insert into c values (20, 3, 1);", "insert into p values (9, 'x');", False),
        ("insert into c values (20, 3, 99);", "alter table c add check (n < 9);", True),
        ("delete from p where id = 3;", "create table x (p references p) as select 3 from dual;", True),
    ],
)
def test_rival_sessions(family, first, second, conflicts):
    slow = OpenSession(family)
    slow.send(first)
    run(family, second)
    slow.close(Exit.CONFLICT if conflicts else Exit.OK)
    assert family.stray_files() == set()


def test_a_delete_cannot_slip_past_a_foreign_key_that_is_enabled_meanwhile(family):
    run(family, "alter table c disable constraint c_p;")
    slow = OpenSession(family)
    slow.send("delete from p where id = 1;")
    run(family, "alter table c enable constraint c_p;")
    slow.close(Exit.CONFLICT)


def test_a_load_that_is_overtaken_rejects_what_the_rival_brought(family, write, faults):
    source = write("a.csv", "id,name\n8,x\n9,y\n")
    options = {"into": "p", "threads": 1, "reject_limit": 1}
    with faults.paused(lambda env: family.start_load(source, env=env, **options), "write", ".parquet") as slow:
        run(family, "insert into p values (9, 'z');")
    assert report_of(finish(slow))["rows_rejected"] == 1
    assert stored(family, "p")[4:] == [(8, "x"), (9, "z")]


@pytest.mark.threads
def test_a_search_that_spills_finds_every_bad_key(warehouse, write):
    rng = np.random.default_rng(4)
    ids, parents = rng.integers(0, 2**32, 1_500_000), rng.integers(0, 1_000_100, 1_500_000)
    run(
        warehouse,
        """create table p (id bigint primary key);
        create table t (id bigint primary key, p bigint references p on delete cascade);""",
    )
    warehouse.load(write("p.parquet", pa.table({"id": np.arange(1_000_000)})), into="p", memory="32MB")
    warehouse.load(write("t.parquet", pa.table({"id": ids, "p": parents})), memory="32MB", reject_limit="unlimited")
    run(warehouse, "delete from p where mod(id, 4) = 0", memory="32MB")
    ids, parents = ids[parents < 1_000_000], parents[parents < 1_000_000]
    first = np.unique(ids, return_index=True)[1]
    first = first[parents[first] % 4 != 0]
    assert warehouse.read().sort_by("id").to_pydict() == {"id": ids[first].tolist(), "p": parents[first].tolist()}


def is_sound(parents, children):
    pairs = [(k, s) for k, s, _ in children if (k, s) != (None, None)]
    return (
        len(set(parents)) == len(parents)
        and len(set(pairs)) == len(pairs)
        and all(p is None or p in parents for _, _, p in children)
        and all(k != 3 for k, _, _ in children)
    )


@pytest.mark.parametrize("seed", range(3))
def test_random_statements_agree_with_a_model(warehouse, seed):
    rng = random.Random(seed)
    run(
        warehouse,
        """create table p (id number(3) primary key);
        create table t (k number(3) check (k <> 3), s varchar2(1), p number(20) references p, unique (k, s));""",
    )
    state = committed = ([], [])
    script = []
    for _ in range(150):
        (parents, children), n, m = state, rng.randrange(8), rng.randrange(8)
        row = rng.choice([n, None]), rng.choice(["a", "b", None]), rng.choice([m, m, None])
        values = ", ".join("null" if v is None else repr(v) for v in row)
        text, after = rng.choice(
            [
                (f"insert into p values ({n})", ([*parents, n], children)),
                (f"insert into p select {n} from dual", ([*parents, n], children)),
                (f"insert into t values ({values})", (parents, [*children, row])),
                (f"insert into t values ({values})", (parents, [*children, row])),
                (f"insert into t select {values} from dual", (parents, [*children, row])),
                (f"delete from p where id = {n}", ([p for p in parents if p != n], children)),
                (f"delete from t where p = {n}", (parents, [c for c in children if c[2] != n])),
                (f"update p set id = {m} where id = {n}", ([m if p == n else p for p in parents], children)),
                (
                    f"update t set k = {m} where p = {n}",
                    (parents, [(m if p == n else k, s, p) for k, s, p in children]),
                ),
                rng.choice([("commit", state), ("commit", state), ("rollback", committed)]),
            ]
        )
        block = f"""begin {text}; dbms_output.put_line('True');
        exception when others then dbms_output.put_line('False'); end;\n/\n"""
        script.append((block, str(is_sound(*after))))
        state = after if is_sound(*after) else state
        committed = state if text == "commit" else committed
    printed = run(warehouse, "set serveroutput on\n" + "".join(block for block, _ in script))
    assert [line for (line,) in printed] == [expected for _, expected in script]
    assert stored(warehouse, "p") == [(p,) for p in sorted(state[0])]
    assert sorted(stored(warehouse), key=str) == sorted(state[1], key=str)
