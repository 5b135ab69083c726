"""LOG ERRORS, and INSERT ALL and INSERT FIRST."""

import pytest

from support.sql import refuse, run, select, stored

LOG = "select ora_err_number$, ora_err_optyp$, ora_err_tag$, id, n, s from err$_t order by id, n, s"


@pytest.fixture
def logged(warehouse):
    run(
        warehouse,
        """create table t (id number(3) primary key, n number(2) check (n > 0), s varchar2(2));
        insert into t values (1, 1, 'a'), (2, 2, 'b'), (3, 3, 'c');
        exec dbms_errlog.create_error_log('t')
        create table src (id varchar2(9), n varchar2(9), s varchar2(9));
        insert into src values (4, 1, 'd'), (4, 2, 'e'), (1, 1, 'f'), (5, 0, 'g'),
        (6, 'x', 'h'), (7, 1, 'long'), (null, 1, 'i');""",
    )
    return warehouse


@pytest.mark.parametrize(
    "insert",
    [
        "insert into t select * from src {}",
        "insert into t select id, to_number(n), s from src order by s {}",
        "insert into t select id, to_number(n), src.s from src join dual on dummy <> s {}",
        "insert all into t {} select * from src",
        "insert into t values (4,1,'d'), (4,2,'e'), (1,1,'f'), (5,0,'g'), (6,'x','h'), (7,1,'long'), (null,1,'i') {}",
    ],
)
def test_an_insert_logs_its_bad_rows(logged, insert):
    before = logged.state()
    logged.run("sql", insert.format("log errors reject limit 5"), expect=3)
    assert logged.state() == before
    run(logged, insert.format("log errors into err$_t ('day ' || 1) reject limit 6"))
    assert stored(logged)[3:] == [(4, 1, "d")]
    assert select(logged, LOG) == [
        "1,I,day 1,1,1,f",
        "1,I,day 1,4,2,e",
        "2290,I,day 1,5,0,g",
        "1722,I,day 1,6,x,h",
        "12899,I,day 1,7,1,long",
        "1400,I,day 1,,1,i",
    ]


def test_a_logged_update_leaves_the_old_row_and_its_key(logged):
    run(logged, "update t set id = id + 1, n = case id when 3 then 100 else n end log errors reject limit unlimited")
    assert stored(logged) == [(1, 1, "a"), (2, 2, "b"), (3, 3, "c")]
    assert select(logged, LOG) == ["1,U,,2,1,a", "1,U,,3,2,b", "1438,U,,4,100,c"]


def test_returning_gives_each_changed_row_once(logged):
    block = """set serveroutput on
    declare ids sys.odcinumberlist; begin
    update t set id = id * 3 - 1 where id <> 2 returning id bulk collect into ids log errors reject limit 1;
    dbms_output.put_line(sql%rowcount || ' ' || ids.count || ' ' || ids(1)); end;\n/"""
    assert run(logged, block) == [["1 1 8"]]


def test_a_merge_logs_inserts_and_updates(logged):
    run(
        logged,
        """merge into t using (select level id from dual connect by level <= 5) s on (t.id = s.id)
        when matched then update set n = n - 1 delete where t.id = 3
        when not matched then insert values (s.id, 1, lpad('x', s.id - 2, 'x')) log errors reject limit 2""",
    )
    assert stored(logged) == [(1, 1, "a"), (2, 1, "b"), (4, 1, "xx")]
    assert select(logged, LOG) == ["2290,U,,1,0,a", "12899,I,,5,1,xxx"]


def test_an_update_logs_the_values_that_it_cannot_compute(logged):
    update = "update t set n = 6 / abs(id - 2), id = decode(s, 'c', to_number(s), id) log errors reject limit {}"
    before = logged.state()
    logged.run("sql", update.format(1), expect=3)
    assert logged.state() == before
    run(logged, update.format(2))
    assert stored(logged) == [(1, 6, "a"), (2, 2, "b"), (3, 3, "c")]
    assert [line.split(",")[:2] for line in select(logged, LOG)] == [["1476", "U"], ["1722", "U"]]


def test_a_merge_neither_changes_nor_deletes_a_row_that_it_cannot_compute(logged):
    run(
        logged,
        """delete from src; insert into src (id, n) values (1, null), (2, 'x'), (3, 9), (4, 'y'), (5, 5);
        merge into t using src on (t.id = src.id)
        when matched then update set n = src.n delete where t.n is null
        when not matched then insert values (src.id, src.n, 'z') log errors reject limit 2""",
    )
    assert stored(logged) == [(2, 2, "b"), (3, 9, "c"), (5, 5, "z")]
    assert select(logged, LOG) == ["1722,U,,2,x,b", "1722,I,,4,y,z"]


def test_the_log_rolls_back_and_must_be_a_log(logged):
    assert select(logged, "insert into t select * from src log errors reject limit 9; rollback;" + LOG) == []
    refuse(logged, "insert into t values (9, 9, 9) log errors into src", 38900)
    refuse(logged, "insert into src values (9, 9, 9) log errors", 942)


@pytest.mark.parametrize("mode", ["all", "first"])
def test_one_read_goes_several_ways(warehouse, mode):
    count = 300_000
    run(
        warehouse,
        f"""create table a (n number(9), note varchar2(9) default 'none'); create table b (n number(9));
        create table t (n number(9), third number(9, 1));
        insert {mode} when mod(n, 2) = 0 then into a (n) values (n) into a values (-n, 'minus')
        when mod(n, 3) = 0 then into b values (n) else into t
        select level n, level / 3 third from dual connect by level <= {count};""",
        memory="32MB",
    )
    numbers = range(1, count + 1)
    assert warehouse.rows("a") == sorted(row for n in numbers[1::2] for row in [(n, "none"), (-n, "minus")])
    assert warehouse.rows("b") == [(n,) for n in numbers[2::3] if mode == "all" or n % 2]
    assert [row[0] for row in warehouse.rows()] == [n for n in numbers if n % 2 and n % 3]
