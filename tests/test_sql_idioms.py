"""Less common forms that other people's load scripts use."""

from support.sql import refuse, run, select, stored


def test_a_foreign_key_gives_its_column_a_type(warehouse):
    run(
        warehouse,
        """create table port (id number(4), code char(3) unique, constraint port_key primary key (id))
           organization index pctthreshold 20 overflow;
        create table t (origin not null references port, code, foreign key (code) references port (code));
        insert into port values (1, 'ab');
        insert into t values (1, 'ab')""",
    )
    assert stored(warehouse) == [(1, "ab ")]
    refuse(warehouse, "insert into t values (12345, 'ab')", 1438)
    refuse(warehouse, "create table u (a primary key)", 2263)


def test_a_total_may_be_ordered_by_any_column(warehouse):
    run(warehouse, "create table t (a int, b int); insert into t values (1, 2), (3, 4)")
    assert select(warehouse, "select count(*), sum(a) from t order by b, a") == ["2,4"]
    refuse(warehouse, "select count(*) from t order by c", 904)


def test_text_as_bytes_and_back(warehouse):
    run(warehouse, "create table t (doc blob); insert into t values (utl_raw.cast_to_raw('né'))")
    assert stored(warehouse) == [("né".encode(),)]
    assert select(warehouse, "select utl_raw.cast_to_varchar2(doc) from t") == ["né"]
    refuse(warehouse, "select utl_raw.cast_to_varchar2(hextoraw('FF')) from dual", 29275)


def test_dbms_cloud_as_generated_code_calls_it(warehouse, write):
    path = write("a.txt", "1\n2\n")
    run(
        warehouse,
        f"""create table t (a number(3));
        declare
          target dbms_quoted_id := '"T"';
          files clob := q'['{path}']';
        begin
          "C##CLOUD$SERVICE"."DBMS_CLOUD"."COPY_DATA"(table_name => target, file_uri_list => files);
        end;""",
    )
    assert stored(warehouse) == [(1,), (2,)]
