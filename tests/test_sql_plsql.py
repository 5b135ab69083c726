"""PL/SQL: blocks, SQL inside them, exceptions and stored routines."""

import datetime
import random
import re
import signal

import pytest

from support.paths import PUBLIC_DATA
from support.sql import OpenSession, refuse, select, stored
from support.warehouse import Exit, finish

TABLE = """create table t (id number(10) not null, name varchar2(5), amount number(8,2));
insert into t values (1, 'a', 1.5); insert into t values (2, 'b', null); insert into t values (3, 'c', 10); commit;
"""


def expand(text):
    return re.sub(r"\bsay\(", "dbms_output.put_line(", text)


def printed(warehouse, text, **options):
    """What the script prints. In it, say(x) stands for dbms_output.put_line(x)."""
    return warehouse.run("sql", stdin=expand(text).encode(), output="csv", **options).stdout.splitlines()


@pytest.mark.parametrize(
    ("declared", "given", "shown"),
    [
        ("number", "1/3", "." + "3" * 38),
        ("number", "100/3", "33." + "3" * 36),
        ("number", "9" * 38, "9" * 38),
        ("number", "'" + "12345678" * 4 + "'", "12345678" * 4),
        ("number", "'0.000000000000123'", ".000000000000123"),
        ("number", "0.1d", ".1"),
        ("number(5,2)", "2.345", "2.35"),
        ("number(38,30)", "2/3", "." + "6" * 29 + "7"),
        ("number(3,-1)", "1235", "1240"),
        ("integer", "2.5", "3"),
        ("pls_integer", "-2.5", "-3"),
        ("varchar2(3)", "123", "123"),
        ("varchar2(3 char)", "'äöü'", "äöü"),
        ("varchar2(3)", "''", ""),
        ("char(3)", "'a'", "a  "),
        ("date", "timestamp '2024-05-06 07:08:09'", "06-MAY-24"),
        ("raw(2)", "hextoraw('0aff')", "0AFF"),
    ],
)
def test_a_variable_holds_its_type(warehouse, declared, given, shown):
    assert printed(warehouse, f"declare v {declared} := {given}; begin say('[' || v || ']'); end;") == [f"[{shown}]"]


@pytest.mark.parametrize(
    ("block", "number"),
    [
        ("declare v varchar2(2); begin v := 'abc'; end;", 6502),
        ("declare v varchar2(3); begin v := 'äöü'; end;", 6502),
        ("declare v number(2); begin v := 100; end;", 6502),
        ("declare v number; begin v := 'x'; end;", 6502),
        ("declare v number not null := 1; begin v := null; end;", 6502),
        ("declare v positive; begin v := 0; end;", 6502),
        ("declare v pls_integer := 2147483647; begin v := v + 1; end;", 1426),
        ("declare v number := 1e37; begin v := v * 100; end;", 1426),
        ("declare v number := 0; begin v := 1 / v; end;", 1476),
        ("begin case 1 when 2 then null; end case; end;", 6592),
        ("begin for i in 1 .. null loop null; end loop; end;", 6502),
        ("declare e exception; begin raise e; end;", 6510),
        ("declare v number := 'x'; begin null; exception when others then null; end;", 6502),
        ("declare type l is table of number; v l; begin v(1) := 1; end;", 6531),
        ("declare type l is table of number; v l := l(1); begin v(2) := 1; end;", 6533),
        ("declare type l is table of number; v l := l(1); begin v(0) := 1; end;", 6532),
        ("declare type l is varray(1) of number; v l := l(1); begin v.extend; end;", 6532),
        ("declare type l is table of number index by pls_integer; v l; begin v(1) := v(2); end;", 1403),
        ("declare cursor c is select 1 from dual; begin close c; end;", 1001),
        ("declare cursor c is select 1 from dual; begin open c; open c; end;", 6511),
        ("declare v number; begin select 1 into v from dual where 1 = 0; end;", 1403),
        ("declare v number; begin select level into v from dual connect by level < 3; end;", 1422),
        ("declare v number; function f return number is begin null; end; begin v := f; end;", 6503),
        ("declare procedure p is begin p; end; begin p; end;", 6500),
        ("begin execute immediate 'select :a from dual'; end;", 1008),
        ("begin execute immediate 'select 1 from dual' using 1; end;", 1006),
        ("begin execute immediate 'begin :a := 1; end;' using 1; end;", 6536),
        ("begin raise_application_error(-1, 'x'); end;", 21000),
        ("declare v varchar2(99); begin v := dbms_assert.simple_sql_name('a; drop table t'); end;", 44003),
        ("declare v varchar2(99); begin v := dbms_assert.enquote_literal('a''b'); end;", 6502),
        ("declare v varchar2(99); begin v := dbms_assert.enquote_name('a\"b'); end;", 44003),
        ("declare v varchar2(99); begin v := dbms_assert.sql_object_name('none'); end;", 44002),
    ],
)
def test_errors_have_oracles_numbers(warehouse, block, number):
    assert "line 1" in refuse(warehouse, block, number)


@pytest.mark.parametrize(
    ("statement", "number"),
    [
        ("missing := 1", 6550),
        ("missing(1)", 6550),
        ("k := 2", 6550),
        ("v := true", 6550),
        ("if v then null; end if", 6550),
        ("for i in 1 .. 2 loop i := 3; end loop", 6550),
        ("raise missing", 6550),
        ("p(1, 2)", 6550),
        ("p(1)", 6550),
        ("p(y => v)", 6550),
        ("select 1, 2 into v from dual", 913),
        ("delete from missing", 942),
        ("dbms_output.missing", 3001),
    ],
)
def test_a_block_that_does_not_compile_runs_nothing_and_handles_nothing(warehouse, statement, number):
    block = f"""declare v number; k constant number := 1; procedure p(x out number) is begin null; end;
        begin execute immediate 'create table made (a int)'; if false then {statement}; end if;
        exception when others then null; end;"""
    assert "line 2" in refuse(warehouse, block, number)


def test_control(warehouse):
    assert printed(
        warehouse,
        """<<top>> declare n number := 0; s varchar2(100); unknown boolean;
        begin
          <<outer>> for i in reverse 1 .. 4 loop
            continue when i = 3;
            for j in 1 .. 9 loop
              continue outer when j > 2;
              exit outer when i = 1;
              s := s || outer.i || j || ' ';
            end loop;
          end loop;
          say(s);
          while n < 5 loop n := n + 2; end loop;
          loop n := n - 1; exit when n < 4; end loop;
          declare n number := 10; begin say(n + top.n); end;
          if unknown then say('yes'); elsif not unknown then say('no'); else say('null'); end if;
          case n when 1 then say('one'); when 3 then say('three'); end case;
          case when n > 5 then say('big'); else say('small'); end case;
          for i in 1 .. 2 loop declare fresh number; begin say(nvl(fresh, 0)); fresh := 7; end; end loop;
          dbms_output.put('a'); dbms_output.put(n ** 2); dbms_output.new_line;
          return;
          say('not reached');
        end;""",
    ) == ["41 42 21 22 ", "13", "null", "three", "small", "0", "0", "a9"]


def test_numbers_keep_their_digits_through_calls_and_sql(warehouse):
    big = "1234567890" * 3 + "12345678"
    assert printed(
        warehouse,
        f"""create table t (id number(38), part number(38,30));
        declare
          id number := {big}; third number := 1/3; calls number := 0;
          function fact(n number) return number is begin return case when n < 2 then 1 else n * fact(n - 1) end; end;
          function next_part return number is begin calls := calls + 1; return calls / 4; end;
        begin
          say(fact(33));
          say(next_part + next_part + next_part + next_part || ' in ' || calls);
          if third = 1/3 and third < id and id > 0.5 then say('compared'); end if;
          for i in 1 .. 2 loop insert into t values (id + i, third); third := 2; end loop;
          select max(t.id) into id from t;
          say(id - 2);
        end;""",
    ) == ["8683317618811886495518194401280000000", "2.5 in 4", "compared", big]
    assert [(int(i), str(p)) for i, p in stored(warehouse)] == [
        (int(big) + 1, "0." + "3" * 30),
        (int(big) + 2, "2." + "0" * 30),
    ]


def test_one_statement_meets_many_forms_of_numbers(warehouse):
    parts = " || ' ' || ".join(f"v({i})" for i in range(6))
    lines = printed(
        warehouse,
        f"""declare type l is table of number index by pls_integer; v l; s varchar2(99);
        begin for n in 0 .. 63 loop
          for i in 0 .. 5 loop v(i) := 1 + mod(trunc(n / 2 ** i), 2) / 2; end loop;
          select {parts} into s from dual;
          say(s || ' = ' || {parts});
        end loop; end;""",
    )
    expected = [" ".join("1.5" if n >> i & 1 else "1" for i in range(6)) for n in range(64)]
    assert lines == [f"{line} = {line}" for line in expected]


def test_records_and_collections(warehouse):
    assert printed(
        warehouse,
        """declare
          type numbers is table of number;
          type point is record (x number := 1, tags numbers);
          type by_name is table of point index by varchar2(5);
          type grid is table of numbers;
          a numbers := numbers(10, 20, 30); b numbers; p point; m by_name; k varchar2(5);
          g grid := grid(numbers(1), numbers(2, 3));
        begin
          if b is null and a is not null and not b.exists(1) then say('null'); end if;
          b := a; b(1) := 11; b.delete(2); b.extend(2, 3); b.trim;
          say(a(1) || ' ' || b(1) || ' ' || b.count || ' ' || b.last || ' ' || b.next(1) || ' ' || b(4));
          if b.exists(2) and b(2) > 0 then say('wrong'); end if;
          p.tags := a; m('z') := p; m('b').x := 5; m('z').tags(2) := 0;
          k := m.first;
          while k is not null loop say(k || m(k).x); k := m.next(k); end loop;
          say(p.tags(2) || ' ' || m('z').tags(2) || ' ' || m('z').tags.count);
          g(1).extend; g(1)(2) := g(2)(2); say(g(1)(2));
          m.delete; say(m.count);
        end;""",
    ) == ["null", "10 11 3 4 3 30", "b5", "z1", "20 0 3", "3", "0"]


def test_an_associative_array_agrees_with_a_dict(warehouse):
    choose, model, steps = random.Random(3), {}, []
    for i in range(2000):
        key, width = choose.randrange(-300, 300), choose.choice([None, None, None, 0, 4])
        if width is None:
            model[key] = i
            steps.append(f"v({key}) := {i};")
        else:
            model = {k: n for k, n in model.items() if not key <= k <= key + width}
            steps.append(f"v.delete({key}, {key + width});")
    assert printed(
        warehouse,
        f"""declare type l is table of number index by pls_integer; v l; k pls_integer; begin {" ".join(steps)}
        k := v.last; while k is not null loop say(k || ' ' || v(k)); k := v.prior(k); end loop; say(v.count); end;""",
    ) == [f"{k} {model[k]}" for k in sorted(model, reverse=True)] + [str(len(model))]


def test_static_sql(warehouse):
    assert printed(
        warehouse,
        TABLE
        + """<<b>> declare
          r t%rowtype; name t.name%type := 'b'; n number; text varchar2(20) := 'x''); --';
        begin
          select count(*) into n from t where name = name; say(n);
          select count(*) into n from t where name = b.name; say(n);
          select * into r from t where id = 1;
          r.id := 4; insert into t values r;
          r.amount := 2.345; update t set row = r where id = r.id; say(sql%rowcount);
          update t set amount = amount + n where id = 3 returning amount into n; say(n);
          delete from t where name = text; if sql%notfound then say('none'); end if;
          merge into t using (select 2 k from dual) s on (t.id = s.k) when matched then update set amount = n;
          savepoint here; delete from t; say(sql%rowcount); rollback to here;
        end;""",
    ) == ["3", "1", "1", "11", "none", "4"]
    assert select(warehouse, "select * from t order by id;") == ["1,a,1.50", "2,b,11.00", "3,c,11.00", "4,a,2.35"]


def test_cursors(warehouse):
    assert printed(
        warehouse,
        TABLE
        + """declare
          cursor c(least number := 2) is select id, name, id / 2 half from t where id >= least order by id;
          r c%rowtype;
        begin
          open c;
          loop fetch c into r; exit when c%notfound; say(c%rowcount || r.name || r.half); end loop;
          say(r.name); close c;
          for x in c(least => 3) loop say(x.id); exit; end loop;
          if not c%isopen then say('closed'); end if;
          for x in (select * from t) loop
            insert into t values (x.id + 10, x.name, 0); delete from t where id = x.id + 1; commit; say(x.name);
          end loop;
        end;""",
    ) == ["1b1", "2c1.5", "c", "3", "closed", "a", "b", "c"]
    assert [row[0] for row in stored(warehouse)] == [1, 11, 12, 13]


def test_bulk_statements(warehouse):
    assert printed(
        warehouse,
        TABLE
        + """declare
          type row_list is table of t%rowtype; type ids is table of number index by pls_integer;
          type names is table of varchar2(9);
          cursor c is select * from t; rs row_list; ks ids; ns names := names('ok', 'too long', 'fine');
          failed exception; pragma exception_init(failed, -24381);
        begin
          open c;
          loop
            fetch c bulk collect into rs limit 2; exit when rs.count = 0;
            for i in 1 .. rs.count loop rs(i).id := rs(i).id + 3; end loop;
            forall i in 1 .. rs.count insert into t values rs(i);
            say(sql%rowcount);
          end loop;
          select id bulk collect into ks from t where id > 99; say(ks.count);
          forall i in ks.first .. ks.last delete from t;
          ks(5) := 1; ks(9) := 4;
          forall i in indices of ks delete from t where id between ks(i) and i returning name bulk collect into ns;
          say(sql%bulk_rowcount(5) || ' ' || sql%bulk_rowcount(9) || ' ' || ns.count);
          ns := names('ok', 'too long', 'fine');
          forall i in 1 .. 3 save exceptions insert into t (id, name) values (i, ns(i));
        exception when failed then
          say(sql%bulk_exceptions.count || ' ' || sql%bulk_exceptions(1).error_index || ' '
              || sql%bulk_exceptions(1).error_code);
        end;""",
    ) == ["2", "1", "0", "5 1 6", "1 2 12899"]
    assert stored(warehouse) == [(1, "ok", None), (3, "fine", None)]


def test_dynamic_sql(warehouse):
    assert printed(
        warehouse,
        """declare n number := 5; s varchar2(30); type l is table of number; v l;
        begin
          begin execute immediate 'drop table t'; exception when others then say(sqlcode); end;
          execute immediate 'create table t (a number, b varchar2(30))';
          execute immediate 'insert into t values (:x, :x)' using n / 2, 'it''s; --';
          execute immediate 'insert into t values (:1, :2)' using 7, s;
          execute immediate 'select a, b from t where a < :a' into n, s using 3; say(n || s);
          execute immediate 'update t set a = a + :d where a = 7 returning a into :r' using 1 returning into n;
          say(n || ' ' || sql%rowcount);
          execute immediate 'begin :n := :n / 16; :s := :k || :n; end;' using in out n, out s, 'half';
          say(n || ' ' || s);
          execute immediate 'select a from t order by a' bulk collect into v; say(v(2));
          execute immediate 'select a from t where a = 0' into n;
        exception when no_data_found then say('none');
        end;""",
    ) == ["-942", "2.5it's; --", "8 1", ".5 half.5", "8", "none"]


def test_exceptions(warehouse):
    assert printed(
        warehouse,
        """declare mine exception; other exception; app exception; pragma exception_init(app, -20001); n number;
        begin
          say(sqlcode);
          begin raise mine; exception when other then say('other'); when mine then say(sqlcode || sqlerrm); end;
          begin select 1 into n from dual where 0 = 1; exception when others then say(sqlcode || ' ' || sqlerrm); end;
          begin
            begin raise_application_error(-20001, 'two' || chr(10) || 'lines');
            exception when others then
              begin n := 1 / 0; exception when zero_divide or value_error then say(sqlcode); end;
              raise;
            end;
          exception when app then say(sqlerrm); say(rtrim(dbms_utility.format_error_backtrace, chr(10)));
          end;
          begin execute immediate 'declare e exception; begin raise e; end;';
          exception when mine then say('wrong'); when others then say(sqlcode); end;
          say(sqlcode || sqlerrm(-1476));
        end;""",
    ) == [
        "0",
        "1User-Defined Exception",
        "100 ORA-01403: no data found",
        "-1476",
        "ORA-20001: two",
        "lines",
        "ORA-06512: at line 7",
        "ORA-06512: at line 10",
        "1",
        "0ORA-01476: divisor is equal to zero",
    ]


def test_an_unhandled_exception_undoes_the_block_and_says_where(warehouse):
    result = warehouse.run(
        "sql",
        stdin=b"""create table t (n number(2));
        create procedure p is
        begin
          insert into t values (4);
          insert into t values (500);
        end;
        whenever sqlerror continue
        insert into t values (1);
        begin insert into t values (2); p; end;
        begin insert into t values (3); commit; p; end;
        begin p; exception when others then null; end;
        """,
        expect=None,
    )
    assert "MAIN.P line 4" in result.stderr
    assert re.search(r"called from .*line 9", result.stderr)
    assert stored(warehouse) == [(1,), (3,), (4,)]


@pytest.mark.parametrize("work", ["loop null; end loop", "dbms_session.sleep(600)"])
def test_an_interrupt_is_not_handled(warehouse, work):
    session = OpenSession(warehouse)
    session.send("create table t (n int);")
    block = (
        f"begin insert into t values (1); begin say('in'); {work}; exception when others then commit; end; end;\n/\n"
    )
    session.process.stdin.write(expand(block).encode())
    session.process.stdin.flush()
    assert session.process.stdout.readline() == b"in\n"
    session.process.send_signal(signal.SIGINT)
    finish(session.process, Exit.INTERRUPTED)
    assert stored(warehouse) == []


def test_stored_routines(warehouse):
    warehouse.run(
        "sql",
        stdin=b"""create table lib.t (n number); insert into lib.t values (100); create table t (n number);
        create function lib.even(n pls_integer) return boolean is begin return n = 0 or odd(n - 1); end;
        create function lib.odd(n pls_integer) return boolean is begin return n > 0 and even(n - 1); end;
        create function lib.plus(a number, b number := 1) return t.n%type is base number;
        begin select n into base from t where a < 3; return base + a + b; end;
        create procedure swap(x in out varchar2, y out number, fail boolean default false) is
        begin y := length(x); x := upper(x); if fail then raise value_error; end if; end;
        """,
    )
    assert printed(
        warehouse,
        """declare s varchar2(5) := 'abc'; n number;
        begin
          begin swap(s, n, true); exception when value_error then say(s || n); end;
          swap(y => n, x => s); say(s || n);
          if lib.even(10) and not lib.even(7) then say(lib.plus(1) + lib.plus(b => 0.5, a => 2)); end if;
        end;
        variable s varchar2(9) = 'four'
        variable n number
        exec swap(:s, :n)
        exec say(:s || :n)
        """,
    ) == ["abc", "ABC3", "204.5", "FOUR4"]
    rows = "select level, lib.plus(level) p from dual connect by level <= 3"
    assert select(warehouse, rows + ";") == ["1,102", "2,103", "3,"]
    assert select(warehouse, "select sum(lib.plus(n - 99)) from lib.t group by n;") == ["102"]
    refuse(warehouse, "select swap('a', 1) from dual;", 6572)
    refuse(warehouse, "create procedure swap is begin null; end;", 955)
    refuse(warehouse, "create or replace function swap return number is begin return 1; end;", 955)
    warehouse.run("sql", "drop function lib.odd")
    assert "odd is not declared" in refuse(warehouse, "begin if lib.even(2) then null; end if; end;", 6550)


def test_a_function_in_sql_changes_nothing_and_cannot_recurse_for_ever(warehouse):
    warehouse.run(
        "sql",
        stdin=b"""create table t (n number);
        create function writes return number is begin insert into t values (1); return 1; end;
        create function endless return number is n number; begin select endless into n from dual; return n; end;""",
    )
    refuse(warehouse, "select writes from dual;", 14551)
    refuse(warehouse, "select endless from dual;", 6500)


def test_a_session_sees_a_routine_that_another_has_replaced(warehouse):
    define = "create or replace function inner_f return number is begin return {}; end;"
    warehouse.run("sql", define.format(1))
    warehouse.run("sql", "create function outer_f return number is begin return inner_f; end;")
    session = OpenSession(warehouse)
    assert session.send("exec dbms_output.put_line(outer_f)") == ["1"]
    warehouse.run("sql", define.format(2))
    assert session.send("exec dbms_output.put_line(outer_f)") == ["2"]
    session.close()


def test_declared_routines(warehouse):
    assert printed(
        warehouse,
        """declare
          total number := 0;
          procedure later(n number);
          function kind(x number) return varchar2 is begin return 'number'; end;
          function kind(x varchar2) return varchar2 is begin return 'text'; end;
          procedure down(n number) is
            own number := n;
            procedure add_own is begin total := total * 10 + own; end;
          begin if n > 0 then later(n - 1); add_own; end if; end;
          procedure later(n number) is begin down(n); end;
        begin down(3); say(total || kind(1) || kind('1')); end;""",
    ) == ["123numbertext"]


def test_time_travel_takes_a_variable(warehouse):
    assert printed(
        warehouse,
        TABLE
        + """declare first_id number; n number;
        begin
          select snapshot_id into first_id from t$snapshots where is_current = 'YES';
          delete from t; commit;
          select count(*) into n from t as of scn first_id; say(n);
        end;""",
    ) == ["3"]


def test_many_inserts_make_one_file(warehouse):
    printed(
        warehouse,
        """create table t (id number(10), name varchar2(20), at date);
        begin for i in 1 .. 10000 loop insert into t values (i, 'row ' || i, date '2024-01-01' + i); end loop;
        commit; end;""",
    )
    start = datetime.datetime(2024, 1, 1)
    assert warehouse.rows() == [(i, f"row {i}", start + datetime.timedelta(i)) for i in range(1, 10001)]
    assert len(warehouse.data_files()) == 1


def test_variables_keep_to_the_memory_limit(warehouse):
    grow = """declare type l is table of varchar2(9000); v l := l();
        begin for i in 1 .. 10000 loop v.extend; v(v.last) := rpad('x', 9000, i); {} end loop; end;"""
    printed(warehouse, grow.format("v.delete;"), memory="32MB")
    result = warehouse.run("sql", grow.format(""), memory="32MB", expect=Exit.MEMORY)
    assert "ORA-04030" in result.stderr


def test_the_published_incremental_load(warehouse):
    path = PUBLIC_DATA.parent / "reference" / "incremental-load.txt"
    if not path.exists():
        pytest.skip("the public files are not here")
    definitions = re.findall(r"^CREATE TABLE.*?;|^create or replace.*?^END;", path.read_text(), re.S | re.M)
    assert len(definitions) == 4
    assert printed(
        warehouse,
        "\n".join(definitions)
        + """
        insert into tgt.audit_folder_name values ('T', 'first', date '2024-01-31');
        declare folder varchar2(200);
        begin for i in 1 .. 2 loop
          tgt.update_folder_name_monthly('T'); tgt.get_folder_name('T', folder); say(folder);
        end loop; end;""",
    ) == [f"LOAN_DATA_LOAD/process_date={day}-2024/*.parquet" for day in ("29-02", "31-03")]
    assert len(stored(warehouse, "tgt.audit_folder_name")) == 3


def test_a_loop_builds_statements_from_timestamps(warehouse):
    assert printed(
        warehouse,
        """declare part_num number := 2; t timestamp(3) := timestamp '2024-05-01 23:00:00';
        begin for r in 1 .. 2 loop
          t := t + interval '1' hour;
          say('p' || part_num || ' ''' || to_char(cast(t as date), 'YYYY-MM-DD HH24:MI:SS') || '''');
          part_num := part_num + 1;
        end loop;
        say(dbms_assert.enquote_name('a b') || dbms_assert.enquote_literal('x')
            || dbms_assert.qualified_sql_name('a."b"'));
        end;""",
    ) == ["p2 '2024-05-02 00:00:00'", "p3 '2024-05-02 01:00:00'", '"A B"\'x\'a."b"']


def test_ready_made_lists_and_labels(warehouse):
    assert printed(
        warehouse,
        """declare l sys.odcivarchar2list := sys.odcivarchar2list('a', 'b'); m varchar2(9); a varchar2(9);
          function same(c char) return boolean is begin return c = 'x' and c = 'x  '; end;
        begin
          for r in (select column_value v from table(sys.odcivarchar2list(l(2), 'c'))) loop say(r.v); end loop;
          dbms_application_info.set_module('load', 'start'); dbms_application_info.set_action('end');
          dbms_application_info.read_module(action_name => a, module_name => m);
          if same('x ') then say(m || a); end if;
        end;""",
    ) == ["b", "c", "loadend"]


def test_static_sql_keeps_the_schema_that_it_was_compiled_in(warehouse):
    printed(
        warehouse,
        """create table t (n int); create table other.t (n int);
        create procedure go_there is begin execute immediate 'alter session set current_schema = other'; end;
        begin go_there; insert into t values (1); execute immediate 'insert into t values (2)'; end;
        insert into t values (3);""",
    )
    assert (stored(warehouse), stored(warehouse, "other.t")) == ([(1,)], [(2,), (3,)])
