"""The statements that define tables, views and settings."""

from datetime import date, datetime
from decimal import Decimal

import pytest

from support.sql import refuse, run, select, stored


def field_ids(warehouse, name="t"):
    return {f.name: f.field_id for f in warehouse.table(name).schema().fields}


def test_oracle_types_and_their_rules(warehouse):
    run(
        warehouse,
        """create table t (id number(5) not null, amount number(6,2), code char(3), note varchar2(4), day date);
        insert into t values (1, 1.005, 'a', '', to_date('2024-05-06 17:08:09', 'YYYY-MM-DD HH24:MI:SS'));""",
    )
    assert stored(warehouse) == [(1, Decimal("1.01"), "a  ", None, datetime(2024, 5, 6, 17, 8, 9))]
    assert "note" in refuse(warehouse, "insert into t (id, note) values (2, 'abcde')", 12899)
    refuse(warehouse, "insert into t (id) values (123456)", 1438)
    refuse(warehouse, "insert into t (note) values ('a')", 1400)
    refuse(warehouse, "insert into t (note) select 'a' from dual", 1400)


@pytest.mark.parametrize(
    ("statement", "number"),
    [
        ("create table t (a int)", 955),
        ("create table v (a int)", 955),
        ("create view t as select 1 a from dual", 955),
        ("create or replace view t as select 1 a from dual", 955),
        ("rename t to v", 955),
        ("create table u (a int, a int)", 957),
        ("create table u (a nonsense)", 902),
        ("create table u (a int default 'x')", 1722),
        ("create table u as select id + 1 from t", 998),
        ("create table u (a, b) as select id from t", 1730),
        ("create table u as select 1 / (id - 1) a from t", 1476),
        ("create iceberg table u (a int) partition by (day(a))", 14006),
        ("create iceberg table u (a int) within catalog glue_cat", 2019),
        ("select * from t@glue_cat", 2019),
        ("select * from nothing", 942),
        ("drop table v", 942),
        ("drop view t", 942),
        ("delete from v", 1702),
        ("insert into t values (1, 2)", 913),
        ("insert into t (id, id) values (1, 2)", 957),
        ("update t set id = max(id)", 934),
        ("merge into t using v on (t.id = v.id) when not matched then insert values (t.id + 1)", 38101),
        ("update t set nothing = 1", 904),
        ("alter table t drop column id", 12983),
        ("alter table t add id int", 957),
        ("alter table t add a int not null", 1758),
        ("alter session set time_zone = '+02:00'", 3001),
        ("alter session set no_such_thing = 1", 2248),
        ("rollback to nowhere", 1086),
    ],
)
def test_refusals_change_nothing(warehouse, statement, number):
    run(warehouse, "create table t as select 1 id from dual; create view v as select id from t;")
    refuse(warehouse, statement, number)


def test_defaults_fill_every_kind_of_insert(warehouse, write):
    run(
        warehouse,
        """create table t (id int, a varchar2(5) default 'x' not null, b int default on null 7, c date default sysdate);
        insert into t (id) values (1);
        insert into t values (2, default, null, null);
        insert into t (id, b) select 3, null from dual;
        merge into t using (select 4 id from dual) s on (t.id = s.id)
          when not matched then insert (id, b) values (s.id, null);""",
    )
    warehouse.load(write("a.csv", "id,b\n5,\n6,8\n"))
    rows = stored(warehouse)
    assert [row[:3] for row in rows] == [(n, "x", 8 if n == 6 else 7) for n in range(1, 7)]
    assert [row[0] for row in rows if row[3] is None] == [2]
    refuse(warehouse, "update t set b = null", 1407)


def test_a_copy_keeps_declared_types_and_field_ids(warehouse):
    run(
        warehouse,
        """create table t (gone int, id number(4) not null, note varchar2(3));
        alter table t drop column gone;
        insert into t values (1, 'a');
        create table empty as select * from t where 1 = 2;
        create table renamed (a, b) as select id, note || '!' from t;
        create table if not exists t (other int);""",
    )
    assert field_ids(warehouse, "empty") == field_ids(warehouse) == {"id": 2, "note": 3}
    assert (stored(warehouse, "empty"), stored(warehouse, "renamed")) == ([], [(1, "a!")])
    refuse(warehouse, "insert into empty values (1, 'long')", 12899)
    refuse(warehouse, "insert into empty values (null, 'a')", 1400)


def test_iceberg_statements(warehouse, tmp_path, reader):
    run(
        warehouse,
        f"""create iceberg table sales.t (id number(9), day date, amount double) within catalog calve
          storage location '{tmp_path}/lake' partition by (year(day), bucket(4, id));
        insert into sales.t@calve select level, date '2019-12-30' + level, level / 2 from dual connect by level <= 4;
        update sales.t set day = date '2021-01-01' where id = 4;
        delete from sales.t where id = 2;
        alter table sales.t add shipped date;""",
    )
    rows = sorted(tuple(row.values()) for row in reader.read(warehouse, "sales.t").to_pylist())
    assert rows == [
        (1, date(2019, 12, 31), 0.5, None),
        (3, date(2020, 1, 2), 1.5, None),
        (4, date(2021, 1, 1), 2, None),
    ]
    assert warehouse.types("sales.t")["shipped"] == "date"
    assert [str(f.transform) for f in warehouse.table("sales.t").spec().fields] == ["year", "bucket[4]"]


@pytest.mark.parametrize(
    ("drop", "purges"), [("table t", True), ("iceberg table t", False), ("iceberg table t purge", True)]
)
def test_what_a_drop_removes(warehouse, drop, purges):
    run(warehouse, "create iceberg table t as select 1 id from dual")
    (data_file,) = warehouse.data_files()
    run(warehouse, f"drop {drop}; drop table if exists t;")
    assert not warehouse.exists()
    assert data_file.exists() != purges


def test_columns_come_go_and_change(warehouse, reader):
    run(
        warehouse,
        """create table old (id number(4), a varchar2(3), b number(5,1), c varchar2(9), gone int);
        insert into old values (1, 'x', 1.5, '12', 0), (2, null, null, null, 0);
        commit;""",
    )
    files = warehouse.data_files("old")
    run(
        warehouse,
        """alter table old rename column a to note; alter table old drop column gone; alter table old add gone int;
        alter table old modify (id number(15) not null, note varchar2(30), b number(20,1)); rename old to t;""",
    )
    assert warehouse.data_files() == files
    run(warehouse, "alter table t add (n int default 5 not null); alter table t modify (b number(9,3), c number(3));")
    assert sorted(tuple(row.values()) for row in reader.read(warehouse, "t").to_pylist()) == [
        (1, "x", Decimal("1.5"), 12, None, 5),
        (2, None, None, None, None, 5),
    ]


@pytest.mark.parametrize(
    ("change", "number"),
    [
        ("modify (a number(5))", 1439),
        ("modify (a varchar2(2))", 1441),
        ("modify (b number(5,1))", 1440),
        ("modify (b number(3,2))", 1440),
        ("modify (c not null)", 2296),
        ("modify (id varchar2(9))", 14060),
        ("drop column id", 12984),
    ],
)
def test_no_alteration_changes_a_value(warehouse, change, number):
    run(
        warehouse,
        """create table t (id number(5), a varchar2(5), b number(5,2), c date) partition by (bucket(2, id));
        insert into t values (1, '007', 12.25, null);""",
    )
    refuse(warehouse, f"alter table t {change}", number)


def test_views_keep_their_own_schema(warehouse):
    run(
        warehouse,
        """create table a.t as select 1 id from dual; create table t as select 2 id from dual;
        create view a.v (n) as select id * 10 from t; comment on column a.v.n is 'tens'; rename a.v to w;
        comment on table t is 'two';""",
    )
    assert select(warehouse, "select n, id from a.w, t") == ["10,2"]
    assert select(warehouse, "alter session set current_schema = a; select id from t;") == ["1"]
    assert warehouse.table().properties["comment"] == "two"


def test_a_load_cannot_take_the_name_of_a_view(warehouse, write):
    run(warehouse, "create view t as select 1 id from dual")
    assert "VIEW" in warehouse.refuse(write("a.csv", "id\n1\n"), expect=2)


def test_past_states(warehouse):
    run(warehouse, "create table t as select 1 id from dual")
    first = warehouse.metadata()["current-snapshot-id"]
    run(warehouse, "truncate table t; alter table t add a int; insert into t values (2, 2);")
    assert select(warehouse, f"insert into t values (3, 3); select * from t as of snapshot {first}; rollback;") == ["1"]
    assert select(warehouse, "select * from t as of timestamp systimestamp") == ["2,2"]
    refuse(warehouse, "select * from t as of timestamp date '2001-01-01'", 8180)
    refuse(warehouse, "select * from t as of scn 5", 8181)
    run(warehouse, f"flashback table t to snapshot {first}")
    assert stored(warehouse) == [(1, None)]
    run(warehouse, "alter table t add b int default 1 not null")
    refuse(warehouse, f"flashback table t to snapshot {first}", 1466)


@pytest.mark.parametrize(
    ("wide", "narrow", "small", "large"),
    [
        ("varchar2(9)", "varchar2(3)", "'abc'", "'abcd'"),
        ("raw(9)", "raw(1)", "hextoraw('00')", "hextoraw('0000')"),
        ("number(9)", "number(2)", "99", "100"),
        ("timestamp(6)", "timestamp(1)", "timestamp '2024-05-01 00:00:00.5'", "timestamp '2024-05-01 00:00:00.55'"),
    ],
)
def test_flashback_brings_back_only_values_that_fit(warehouse, wide, narrow, small, large):
    run(warehouse, f"create table t (a {wide}); insert into t values ({small}), (null)")
    fitting, rows = warehouse.metadata()["current-snapshot-id"], stored(warehouse)
    run(warehouse, f"insert into t values ({large})")
    too_large = warehouse.metadata()["current-snapshot-id"]
    run(warehouse, f"truncate table t; alter table t modify (a {narrow})")
    refuse(warehouse, f"flashback table t to snapshot {too_large}", 1466)
    run(warehouse, f"flashback table t to snapshot {fitting}")
    assert stored(warehouse) == rows


def test_settings_rule_implicit_conversions(warehouse):
    run(
        warehouse,
        """alter session enable parallel dml; alter session set optimizer_mode = all_rows time_zone = 'UTC';
        alter session set nls_date_format = 'DD.MM.YYYY' nls_numeric_characters = ',.';
        create table t (day date, n number(3,1));
        insert into t values ('02.03.2024', '1,5');
        insert into t select '03.03.2024', '2,5' from dual;""",
    )
    assert stored(warehouse) == [(datetime(2024, 3, 2), Decimal("1.5")), (datetime(2024, 3, 3), Decimal("2.5"))]


def test_names_beyond_ascii_have_no_case_either(warehouse, write):
    run(warehouse, 'create table ÉTÉ (größe int, "Имя" int); insert into été (GRÖßE, имя) values (1, 2);')
    assert list(warehouse.types("été")) == ["größe", "Имя"]
    warehouse.load(write("more.csv", "ИМЯ,Größe\n4,3\n"), into="Été")
    assert select(warehouse, 'select Größe, ИМЯ from "ÉTÉ" order by 1') == ["1,2", "3,4"]
    assert select(warehouse, "select column_name from user_tab_columns where table_name = upper('été')") == [
        "GRÖßE",
        "Имя",
    ]
