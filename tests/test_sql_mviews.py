"""Materialized views: after any change and a refresh, a view holds what its query gives."""

import collections
import datetime
import random

import pyarrow.parquet as pq
import pytest

from support.sql import hidden, refuse, run, select, stored
from support.warehouse import Exit

COLUMNS = "t (day timestamp, shop int, n int)"
DAYS = ", ".join(f"partition p{d} values less than (date '2024-03-0{d + 1}')" for d in range(1, 7))
RANGE = f"create table {COLUMNS} partition by range (day) ({DAYS}, partition rest values less than (maxvalue));"
BY_DAY = f"create iceberg table {COLUMNS} partition by (day(day));"
BY_SHOP = f"create iceberg table {COLUMNS} partition by (shop);"
BUCKETS = f"create iceberg table {COLUMNS} partition by (bucket(4, shop));"
SHOPS = "create table shops as select level id, mod(level, 2) region from dual connect by level <= 5;"
DAILY = "select trunc(day) day, count(*) c, sum(n) total from t group by trunc(day)"
REFRESH = "exec dbms_mview.refresh('v', '{}')\n".format


def insert(rows, table="t"):
    def literal(v):
        return "null" if v is None else f"timestamp '{v}'" if isinstance(v, datetime.datetime) else str(v)

    return "".join(f"insert into {table} values ({', '.join(map(literal, row))});" for row in rows) + "commit;\n"


def at(day, hour=0):
    return datetime.datetime(2024, 3, day, hour)


def state(warehouse):
    return select(warehouse, "select staleness, last_refresh_type from user_mviews where mview_name = 'V';")[0]


def is_right(warehouse, query):
    return sorted(select(warehouse, "select * from v;")) == sorted(select(warehouse, f"{query};"))


@pytest.fixture
def sales(warehouse):
    run(warehouse, BY_DAY + SHOPS + insert((at(d, h), h % 5 + 1, d) for d in (1, 2, 3) for h in (0, 9, 23)))
    return warehouse


def midnight(row):
    return row[0] and row[0].replace(hour=0)


MODELS = [
    (RANGE, "trunc(day)", midnight, ""),
    (BY_DAY, "trunc(day)", midnight, "partition by (day(k))"),
    (BY_DAY, "to_char(day, 'YYYY-MM-DD')", lambda row: row[0] and str(row[0].date()), ""),
    (BY_DAY, "trunc(day, 'IW')", lambda row: row[0] and midnight(row) - datetime.timedelta(row[0].weekday()), ""),
    (BY_SHOP, "mod(nvl(shop, 1), 3)", lambda row: (row[1] or 1) % 3, ""),
    (BY_DAY, "extract(year from day)", lambda row: row[0] and row[0].year, ""),
    (BUCKETS, "shop", lambda row: row[1], ""),
]


def change(chance, rows, exchanges):
    """A statement, and the rows that it leaves."""

    def fresh(day):
        return day and at(day, chance.randrange(24)), chance.choice([None, 1, 2, 3, 4, 5, 6]), chance.randrange(1, 9)

    day, n = chance.randrange(1, 7), chance.randrange(1, 9)
    others = [row for row in rows if midnight(row) != at(day)]
    match chance.randrange(9 if exchanges else 6):
        case 0:
            return f"delete from t where n = {n};", [row for row in rows if row[2] != n]
        case 1:
            moved = [(at(day), 2, n) if row[2] == n else row for row in rows]
            return f"update t set day = timestamp '{at(day)}', shop = 2 where n = {n};", moved
        case 2 if n == 1:
            return "truncate table t;", []
        case 6:
            return f"alter table t truncate partition p{day};", others
        case 7 | 8:
            new = [fresh(day) for _ in range(n)]
            swap = f"alter table t exchange partition p{day} with table s; drop table s;"
            return f"create table s for exchange with table t;{insert(new, 's')}{swap}", others + new
    new = [fresh(chance.choice([None, day, day, n])) for _ in range(n)]
    return insert(new), rows + new


@pytest.mark.parametrize("seed", range(len(MODELS)))
def test_fast_refresh_against_a_model(warehouse, seed):
    create, key, key_of, layout = MODELS[seed]
    chance, rows = random.Random(seed), []
    query = (
        f"select {key} k, region, count(*) c, sum(n) total from t left join shops on id = shop group by {key}, region"
    )
    run(warehouse, f"{create}{SHOPS}create materialized view v {layout} refresh fast as {query} having sum(n) > 2;")
    for _ in range(10):
        text = ""
        for _ in range(chance.randrange(4)):
            statement, rows = change(chance, rows, create == RANGE)
            text += statement + "\n"
        run(warehouse, text + REFRESH("f"))
        groups = collections.defaultdict(list)
        for row in rows:
            groups[key_of(row), row[1] % 2 if row[1] in range(1, 6) else None].append(row[2])
        expected = [(*group, len(ns), sum(ns)) for group, ns in groups.items() if sum(ns) > 2]
        assert collections.Counter(stored(warehouse, "v")) == collections.Counter(expected), text
    assert state(warehouse) == "FRESH,FAST"
    assert warehouse.stray_files() == set()


@pytest.mark.parametrize("create", [RANGE, BY_DAY])
def test_other_partitions_are_not_opened(warehouse, write, create):
    run(warehouse, create + insert((at(d, h), 1, d) for d in (1, 2, 3, 4, 5) for h in (0, 23)))
    run(warehouse, "create materialized view log on t with rowid, sequence (day, n) including new values;")
    run(warehouse, f"create materialized view v enable query rewrite as {DAILY};")
    others = [path for path in warehouse.data_files() if pq.read_table(path)["n"][0].as_py() in (1, 3, 5)]
    warehouse.load(write("late.csv", "day,shop,n\n2024-03-02 10:00:00,1,50\n"))
    run(warehouse, "alter table t drop partition p4;" if create == RANGE else "delete from t where n = 4;")
    assert state(warehouse) == "STALE,COMPLETE"
    with hidden(others):
        run(warehouse, "exec dbms_mview.refresh('main.v')")
    assert stored(warehouse, "v") == [(at(1), 2, 2), (at(2), 3, 54), (at(3), 2, 6), (at(5), 2, 10)]
    assert state(warehouse) == "FRESH,FAST"
    assert select(warehouse, "select master from user_mview_logs;") == ["T"]


LATE = insert([(at(2, 5), 1, 70)])
JOINED = "select trunc(day) day, region, sum(n) total from t, shops where id = shop group by trunc(day), region"


@pytest.mark.parametrize(
    ("query", "changes", "reason"),
    [
        (JOINED, "update shops set region = 7 where id = 1;", "no column of the view is a partition key"),
        (JOINED, LATE + "delete from shops where id = 1;", "both main.t and main.shops"),
        ("select shop, sum(n) total from t group by shop", LATE, "no column of the view is a partition key"),
        ("select max(day) day from t", LATE, "no column of the view is a partition key"),
        (DAILY.replace("group", "where day < sysdate group"), "", "sysdate"),
        (DAILY.replace("group", "where n > (select max(id - 9 - dbms_random.value) from shops) group"), "", "random"),
        (DAILY.replace("sum(n)", "sum(sum(n)) over (order by trunc(day))"), LATE, "window"),
        (DAILY.replace("by trunc(day)", "by rollup (trunc(day))"), LATE, "ROLLUP"),
        (f"{DAILY} order by total desc fetch first 1 row only", LATE, "limited"),
        (DAILY.replace("group", "where n >= (select max(n) from t) group"), LATE, "more than once"),
        ("select day, id from shops left join t on id = shop and n > 9", LATE, "optional side"),
        ("select d from t outer apply (select trunc(day) d from shops where id = n)", LATE, "no column of the view"),
        ("select distinct extract(hour from day) h from t", "delete from t where n = 1;", "bounds"),
        (DAILY, "alter table t add (x int);", "redefined"),
        ("select * from w", "create or replace view w as select day, 0 n from t;", "redefined"),
        ("select count(*) c from user_tables where table_name = 'U'", "create table u (a int);", "not tracked"),
    ],
)
def test_what_cannot_be_proved_is_refreshed_completely(sales, query, changes, reason):
    run(sales, f"create view w as select day, n from t; create materialized view v as {query};{changes}")
    assert reason in refuse(sales, REFRESH("f"), 32314)
    run(sales, REFRESH("?"))
    assert is_right(sales, query)
    assert state(sales).endswith("COMPLETE")


def test_other_engines_and_settings(sales):
    run(sales, f"create materialized view v as {DAILY};")
    assert "NLS" in refuse(sales, "alter session set nls_date_format = 'YYYY';\n" + REFRESH("f"), 32314)
    read = sales.table().current_snapshot().snapshot_id
    run(sales, LATE)
    sales.table().maintenance.expire_snapshots().by_id(read).commit()
    assert "expired" in refuse(sales, REFRESH("f"), 32314)
    run(sales, REFRESH("?"))
    sales.table().delete("n = 70")
    run(sales, REFRESH("f"))
    assert is_right(sales, DAILY)
    sales.table("v").delete("total = 3")
    assert state(sales) == "STALE,FAST"
    run(sales, REFRESH("?"))
    assert is_right(sales, DAILY)


def test_only_a_refresh_changes_a_view(sales, write):
    run(sales, f"create materialized view v as {DAILY}; comment on table v is 'daily';")
    for text in [
        "insert into v select * from v;",
        "update v set c = 0;",
        "delete from v;",
        "truncate table v;",
        "alter table v drop column c;",
    ]:
        refuse(sales, text, 1732)
    sales.refuse(write("v.csv", "day,c,total\n2024-01-01,1,1\n"), into="v", expect=Exit.USAGE)
    refuse(sales, "drop table v;", 12083)
    run(sales, "exec dbms_stats.gather_table_stats(user, 'v')\ndrop materialized view v preserve table; delete from v;")
    refuse(sales, "drop materialized view v;", 12003)


def test_life_of_a_view(sales):
    run(sales, f"create materialized view v (d, c, s) nologging build deferred refresh fast on demand as {DAILY};")
    assert (state(sales), stored(sales, "v")) == ("UNUSABLE,NA", [])
    run(sales, "create materialized view other.sum_v as select sum(s) s from main.v;" + LATE)
    run(sales, "exec dbms_mview.refresh('v, other.sum_v')")
    assert stored(sales, "other.sum_v") == [(88,)]
    assert select(sales, "select distinct staleness from all_mviews;") == ["FRESH"]
    run(sales, "alter materialized view v refresh complete; exec dbms_mview.refresh('v')")
    assert state(sales) == "FRESH,COMPLETE"
    run(sales, "drop table t;")
    assert state(sales) == "NEEDS_COMPILE,COMPLETE"
    refuse(sales, REFRESH("c"), 942)
    run(sales, "drop materialized view v; drop materialized view if exists v;")
    assert not sales.exists("v")
    assert sales.stray_files() == set()


def test_a_failed_refresh_changes_no_view(sales):
    run(sales, f"create materialized view v as {DAILY}; create materialized view w as select 1 / (n - 70) x from t;")
    run(sales, LATE)
    refuse(sales, "exec dbms_mview.refresh('v,w')", 1476)


def test_a_refresh_leaves_no_orphan(sales):
    run(sales, f"create materialized view v as {DAILY}; alter table v add unique (day);")
    run(sales, "create table notes (day date references v (day)); insert into notes values (date '2024-03-02');")
    run(sales, LATE + REFRESH("f") + REFRESH("c") + "delete from t where trunc(day) = date '2024-03-02';")
    refuse(sales, REFRESH("f"), 2292)
    refuse(sales, REFRESH("c"), 2292)


def test_refusals(sales):
    refuse(sales, f"create materialized view v refresh fast on commit as {DAILY};", 3001)
    refuse(sales, "create materialized view v refresh fast as select sum(n) n from t;", 12015)
    refuse(sales, f"create materialized view shops as {DAILY};", 955)
    refuse(sales, "exec dbms_mview.refresh('t')", 23401)
    refuse(sales, "drop materialized view log on t;", 12002)
    run(sales, "create materialized view log on t; create materialized view v as select * from t;")
    refuse(sales, "create materialized view log on t;", 12000)
    run(sales, "alter table t drop column n; alter table t add (m int);")
    refuse(sales, REFRESH("c"), 12018)
