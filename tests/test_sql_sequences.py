"""Sequences, identity columns and STANDARD_HASH: what load scripts make keys from."""

import hashlib

import pytest

from support.sql import OpenSession, refuse, run, select, stored
from support.warehouse import finish


def numbers(count):
    return f"(select level n from dual connect by level <= {count})"


def draw(warehouse, count):
    return [int(n) for n in select(warehouse, f"select s.nextval from {numbers(count)}")]


def test_values_go_on_across_runs_and_rollbacks(warehouse):
    run(warehouse, "create sequence s start with 10 increment by 5 maxvalue 9999999999999999999999999999 nocache")
    assert draw(warehouse, 2) == [10, 15]
    run(warehouse, "create table t (id number(9)); insert into t values (s.nextval); rollback")
    assert draw(warehouse, 1) == [25]
    assert select(warehouse, "select sequence_owner, increment_by, last_number from all_sequences") == ["MAIN,5,30"]
    refuse(warehouse, "select s.currval from dual", 8002)


def test_bounds_and_changes(warehouse):
    run(warehouse, "create sequence s increment by -2 minvalue -5 cycle")
    assert draw(warehouse, 5) == [-1, -3, -5, -1, -3]
    run(warehouse, "alter sequence s nocycle")
    assert "08004" in warehouse.run("sql", f"select s.nextval from {numbers(2)}", expect=None).stderr
    steps = "alter sequence s restart start with -2; select s.nextval from dual; alter sequence s increment by -1;"
    assert run(warehouse, steps + "select s.nextval from dual")[1::2] == [["-2"], ["-3"]]
    again = "select s.nextval from dual; drop sequence s; create sequence s; select s.nextval from dual"
    assert run(warehouse, again)[1::2] == [["-4"], ["1"]]


@pytest.mark.parametrize(
    ("statement", "number"),
    [
        ("create table s (a int)", 955),
        ("create sequence u increment by 0", 4002),
        ("create sequence u start with 0", 4006),
        ("alter sequence s start with 5", 2283),
        ("drop sequence u", 2289),
        ("select u.nextval from dual", 2289),
        ("select (select s.nextval from dual) from dual", 2287),
    ],
)
def test_refusals(warehouse, statement, number):
    run(warehouse, "create sequence s")
    refuse(warehouse, statement, number)


@pytest.mark.parametrize(
    "statement",
    [
        "insert into t values (s.currval, s.nextval, s.nextval), (s.currval, s.nextval, s.nextval)",
        f"insert into t select s.currval, s.nextval, case when n > 0 then s.nextval end from {numbers(2)}",
        f"insert into t select s.currval, s.nextval, s.nextval from {numbers(2)} x join {numbers(2)} y using (n)",
        f"""merge into t using {numbers(2)} x on (t.a = x.n)
            when not matched then insert values (s.currval, s.nextval, s.nextval)""",
        f"""insert first when n = 1 then into t values (s.currval, s.nextval, s.nextval)
            else into t values (s.nextval, s.currval, s.nextval) select n from {numbers(2)}""",
        "insert into t values (0, 0, 0), (0, 0, 0); update t set a = s.currval, b = s.nextval, c = s.nextval",
        """declare n number; begin for i in 1 .. 2 loop
           n := s.nextval; insert into t values (n, s.currval, main.s.currval); end loop; end;""",
    ],
)
def test_a_row_advances_once(warehouse, statement):
    run(warehouse, f"create sequence s; create table t (a number(9), b number(9), c number(9)); {statement}")
    assert stored(warehouse) == [(1, 1, 1), (2, 2, 2)]


def test_values_follow_the_order_of_the_query(warehouse):
    run(
        warehouse,
        f"""create sequence s; create table t (id number(9), n number(9));
        insert into t select s.nextval, n from (select n from {numbers(30000)} order by n desc)""",
    )
    assert stored(warehouse) == [(i, 30001 - i) for i in range(1, 30001)]


def test_no_value_is_given_twice(warehouse):
    run(warehouse, "create sequence s")
    killed = OpenSession(warehouse)
    seen = killed.send("select s.nextval from dual;")[1:]
    killed.process.kill()
    killed.close(expect=None)
    script = f"select s.nextval as n from {numbers(700)};" * 5
    for process in [warehouse.start("sql", script, output="csv") for _ in range(4)]:
        seen += [line for line in finish(process).stdout.split() if line.isdigit()]
    seen += map(str, draw(warehouse, 5000))
    assert len(set(seen)) == len(seen) == 1 + 4 * 5 * 700 + 5000


def test_identity_columns(warehouse, write):
    run(
        warehouse,
        """create table t (id number(9) generated always as identity (start with 5), name varchar2(9));
        insert into t (name) values ('a');
        insert into t (name) select 'b' from dual;
        merge into t using (select 'a' name from dual union all select 'c' from dual) x on (t.name = x.name)
        when matched then update set name = 'a' when not matched then insert (name) values (x.name)""",
    )
    warehouse.load(write("more.csv", "name\nd\n"), header=True)
    assert stored(warehouse) == [(5, "a"), (6, "b"), (7, "c"), (8, "d")]
    refuse(warehouse, "insert into t values (1, 'x')", 32795)
    refuse(warehouse, "insert into t select 1, 'x' from dual", 32795)
    refuse(warehouse, "update t set id = 1", 32796)
    run(warehouse, "exec dbms_errlog.create_error_log('t')")
    refuse(warehouse, "update t set id = 1 log errors", 32796)
    refuse(
        warehouse, "merge into t using dual on (1 = 0) when not matched then insert (id) values (1) log errors", 32795
    )
    run(
        warehouse,
        """alter table t modify (id generated by default on null as identity);
        insert into t values (40, 'e'), (null, 'f');
        alter table t modify id generated by default as identity (start with limit value);
        insert into t (name) values ('g')""",
    )
    assert stored(warehouse)[4:] == [(9, "f"), (40, "e"), (41, "g")]
    assert select(warehouse, "drop table t; select count(*) from user_sequences") == ["0"]


def test_a_default_draws_only_for_rows(warehouse):
    run(warehouse, "create sequence s; create table t (a int, id number(9) default s.nextval)")
    run(warehouse, "insert into t (a) values (7); alter table t add (other number(9) default s.nextval)")
    assert stored(warehouse) == [(7, 1, 2)]


@pytest.mark.parametrize("method", ["MD5", "SHA1", "SHA256", "SHA384", "SHA512"])
def test_standard_hash(warehouse, method):
    query = f"select rawtohex(standard_hash('né', '{method}')), rawtohex(standard_hash(null, '{method}')) from dual"
    expected = [hashlib.new(method, text.encode()).hexdigest().upper() for text in ("né", "")]
    assert select(warehouse, query) == [",".join(expected)]
