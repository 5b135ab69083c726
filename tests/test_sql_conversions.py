"""No value is altered on its way into a table, whichever statement carries it."""

import datetime as dt
from decimal import Decimal

import pytest

from support import sql
from support.queries import FORCED

FINE = "0.12345678901234567891"
SOURCE = f"""create table s (k number(1), text varchar2(40), fine number(38,20), wide number(38));
    insert into s values (1, '{FINE}', {FINE}, 1e37);
    create function same(n number) return number as begin return n; end;
    /
"""
# Each stores the value of one expression over s in a new row of t.
CARRIERS = [
    "insert into t select {} from s;",
    "insert into t select {} from s order by k;",
    "merge into t using s on (1 = 0) when not matched then insert values ({});",
    "insert all into t values ({}) select * from s;",
]
UNCHANGED = [
    "text",
    "nvl(to_number(trim(text)), 0)",
    "coalesce(null + 0, cast(text as number))",
    "to_number(text default 0 on conversion error)",
    "decode(k, 1, to_number(text), 0)",
    "greatest(0, text)",
    "text * 2 / 2",
    "case when k = 1 then fine else wide end",
    "-(-fine) + 0",
    "same(fine)",
    "nvl(same(text), 0)",
]


@pytest.mark.parametrize("carrier", CARRIERS)
def test_a_column_gets_all_the_places_that_it_holds(warehouse, carrier):
    sql.run(warehouse, SOURCE + "create table t (n number(30,20));" + "\n".join(map(carrier.format, UNCHANGED)))
    assert warehouse.rows() == [(Decimal(FINE),)] * len(UNCHANGED)


@pytest.mark.parametrize("carrier", CARRIERS)
def test_text_must_fit_a_bare_number_but_what_is_computed_rounds(warehouse, carrier):
    sql.run(warehouse, SOURCE + "create table t (n number);")
    for copied in ["fine", "trim(text)", "nvl(to_number(text), 0)"]:
        sql.refuse(warehouse, carrier.format(copied), 1438)
    view = "rename s to parts; create view s as select k, avg(fine) mean from parts group by k;"
    sql.run(warehouse, view + carrier.format("mean"))
    assert warehouse.rows() == [(Decimal("0.123456789"),)]


def test_text_keeps_its_places_in_floats_variables_and_comparisons(warehouse):
    text = f"""create table t (n binary_double);
        insert into t select nvl(to_number(text), 0) from s;
        declare s varchar2(40) := '{FINE}'; v number := to_number(s); begin insert into t values (v); end;"""
    sql.run(warehouse, SOURCE + text)
    assert warehouse.rows() == [(float(FINE),)] * 2
    for env in [None, FORCED]:
        assert sql.select(warehouse, f"select k from s where text = fine and text = {FINE}", env=env) == ["1"]


@pytest.mark.parametrize("carrier", CARRIERS)
def test_a_timestamp_loses_its_fraction_in_a_date(warehouse, carrier):
    tables = "create table s as select 1 k, timestamp '2020-12-31 23:59:59.7' ts from dual; create table t (d date);"
    sql.run(warehouse, tables + carrier.format("ts"))
    assert warehouse.rows() == [(dt.datetime(2020, 12, 31, 23, 59, 59),)]


def test_the_scale_of_a_bare_number_can_be_set(warehouse, write):
    path = write("fine.csv", f"{FINE}\n")
    text = f"""alter session set number_scale = 20;
        exec dbms_cloud.create_external_table('e', file_uri_list => '{path}', column_list => 'a number')
        create table t as select a, to_number(to_char(a)) b from e;
        alter session set number_scale = 0;
        alter table t add (c number, d number(38,10));"""
    sql.run(warehouse, text)
    assert list(warehouse.types().values()) == [f"decimal(38,{scale})" for scale in (20, 20, 0, 10)]
    assert sql.stored(warehouse) == [(Decimal(FINE), Decimal(FINE), None, None)]
    sql.refuse(warehouse, "alter session set number_scale = 39", 1728)


def test_a_table_made_from_a_sum_keeps_later_places(warehouse):
    text = """create table s (n number(12,2)); insert into s values (10.01);
        create table t as select sum(n) total from s; update t set total = total * 1.005;"""
    sql.run(warehouse, text)
    assert warehouse.rows() == [(Decimal("10.06005"),)]
