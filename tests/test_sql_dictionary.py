"""The dictionary views, and the metadata views of a table."""

import pytest

from support.sql import refuse, run, select

OBJECTS = """create table t (id number(10) not null, name varchar2(5 char) default 'x', "Mixed" number, born date,
  seen timestamp(3), price number(8,2), code char(2), n integer, f binary_double, r raw(4));
insert into t (id) values (1);
create table other.u (a int);
create view v as select id from t;
create procedure p is
begin null; end;
create function broken return number is begin return missing; end;
create directory data_dir as '/data';
comment on table t is 'things'; comment on column t.id is 'the key'; comment on column v.id is 'seen';
"""


@pytest.fixture
def objects(warehouse):
    run(warehouse, OBJECTS)
    return warehouse


def test_tables_and_objects(objects):
    assert select(objects, "select table_name, num_rows, partitioned from user_tables;") == ["T,1,NO"]
    assert select(objects, "select owner, table_name from all_tables order by 1;") == ["MAIN,T", "OTHER,U"]
    assert select(objects, "select table_name from sys.user_tables;", schema="other") == ["U"]
    assert select(objects, "select count(*) from dba_tables where table_name = 't';") == ["0"]
    assert select(objects, "select object_name, object_type, status from user_objects order by 1;") == [
        "BROKEN,FUNCTION,INVALID",
        "P,PROCEDURE,VALID",
        "T,TABLE,VALID",
        "V,VIEW,VALID",
    ]
    assert select(objects, "select view_name, text from user_views;") == ["V,select id from t"]
    assert select(objects, "select line, text from user_source where name = 'P';") == [
        "1,procedure p is\n",
        "2,begin null; end;",
    ]
    assert select(objects, "select * from all_directories;") == ["SYS,DATA_DIR,/data"]
    assert select(objects, "select * from user_tab_comments;") == ["T,TABLE,things", "V,VIEW,"]
    assert select(objects, "select * from user_col_comments where comments is not null;") == [
        "T,ID,the key",
        "V,ID,seen",
    ]
    refuse(objects, "select owner from user_tables;", 904)
    refuse(objects, "delete from user_tables;", 942)


def test_columns(objects):
    assert select(
        objects,
        """select column_name, data_type, data_length, data_precision, data_scale, nullable, data_default
        from user_tab_columns where table_name = 'T' order by column_id;""",
    ) == [
        "ID,NUMBER,22,10,0,N,",
        "NAME,VARCHAR2,20,,,Y,'x'",
        "Mixed,NUMBER,22,,,Y,",
        "BORN,DATE,7,,,Y,",
        "SEEN,TIMESTAMP(3),11,,3,Y,",
        "PRICE,NUMBER,22,8,2,Y,",
        "CODE,CHAR,2,,,Y,",
        "N,NUMBER,22,,0,Y,",
        "F,BINARY_DOUBLE,8,,,Y,",
        "R,RAW,4,,,Y,",
    ]
    assert select(objects, "select column_name from all_tab_columns where table_name = 'V';") == ["ID"]


def test_only_the_metadata_that_is_needed_is_read(objects):
    objects.metadata_path("other.u").write_text("spoilt")
    assert select(objects, "select count(*) from all_tables;") == ["2"]
    assert select(objects, "select count(*) from all_tab_columns where table_name in ('T', 'V');") == ["11"]
    block = """declare wanted varchar2(9) := 't'; n number; begin
        select num_rows into n from all_tables where table_name = upper(wanted); dbms_output.put_line(n); end;"""
    assert run(objects, block) == [["1"]]
    assert "metadata.json" in objects.run("sql", "select num_rows from all_tables", expect=None).stderr


def test_metadata_views(warehouse):
    run(
        warehouse,
        """create iceberg table t (d date, m date, k string) partition by (year(d), month(m), k);
        insert into t values (date '2019-05-01', date '2020-02-03', 'a'), (date '2019-07-01', date '2020-02-09', 'a');
        commit;
        insert into t values (date '1969-12-31', date '2020-03-01', null);""",
    )
    assert select(warehouse, "select d_year, m_month, k, record_count, file_count from t$partitions;") == [
        "1969,2020-03,,1,1",
        "2019,2020-02,a,2,1",
    ]
    snapshots = warehouse.table().snapshots()
    assert select(warehouse, "select snapshot_id, operation, total_records, is_current from t$snapshots;") == [
        f"{snapshots[0].snapshot_id},append,2,NO",
        f"{snapshots[1].snapshot_id},append,3,YES",
    ]
    files = warehouse.table().inspect.files().to_pylist()
    assert sorted(select(warehouse, "select file_path, record_count, file_size_in_bytes from t$files;")) == sorted(
        f"{f['file_path']},{f['record_count']},{f['file_size_in_bytes']}" for f in files
    )
    assert select(warehouse, "insert into t (k) values ('b'); select sum(record_count) from t$files;") == ["4"]


def test_the_last_plan_can_be_selected(objects):
    lines = run(objects, "explain plan for select id from t; select * from table(dbms_xplan.display);")
    header = [line[0].lower() for line in lines].index("plan_table_output")
    assert header > 0
    assert [",".join(line) for line in lines[header + 1 :]] == [",".join(line) for line in lines[:header]]
