"""Conditions on folders keep a bucket's other folders from being listed."""

from datetime import date
from urllib.parse import parse_qs, urlsplit

import pytest

from support.sql import run, select
from support.warehouse import Exit

FEB = date(2024, 2, 1)


@pytest.fixture
def days(bucket):
    # Only January shows that the day comes first.
    for n, (day, shop) in enumerate([("31-01-2024", 1), ("01-02-2024", 1), ("01-02-2024", 2), ("01-03-2024", 2)]):
        bucket.put(f"in/day={day}/shop={shop}/part/a.csv", f"{n}\n")
    bucket.put("in/day=01-02-2024/shop=2/_temporary/a.csv", "unfinished\n")
    return f"{bucket.uri}/in"


def listed_whole(proxy):
    queries = [parse_qs(urlsplit(r.path).query) for r in proxy.requests]
    return sorted(q["prefix"][0] for q in queries if "list-type" in q and "delimiter" not in q)


@pytest.mark.parametrize("pattern", ["", "/**/*.csv", "/*/*"])
def test_where(warehouse, proxy, days, pattern):
    options = {"columns": "id INT, day DATE, shop INT"}
    report = warehouse.load(days + pattern, where="shop = 2 and day = date '2024-02-01'", **options)
    assert (warehouse.rows(), report["files_filtered"]) == ([(2, FEB, 2)], 3)
    assert listed_whole(proxy) == ["in/day=01-02-2024/shop=2/"]
    assert not [r for r in proxy.requests if "31-01" in r.path or "01-03" in r.path]


def test_conditions_that_rule_out_nothing_early_or_everything(warehouse, days):
    options = {"columns": "id INT, day DATE, shop INT"}
    assert warehouse.load(days, where="day > date '2025-01-01'", **options)["files_read"] == 0
    warehouse.load(days, where="day < date '2024-02-01' or shop = 2", **options)
    assert [row[0] for row in warehouse.rows()] == [0, 2, 3]
    assert "day, shop" in warehouse.refuse(days, where="shop = 1 and nothing = 1", expect=Exit.USAGE)


def test_a_query_looks_further_for_the_spelling_of_a_date(warehouse, bucket):
    bucket.put("shop=1/day=31-01-2024/a.csv", "1\n")
    bucket.put("shop=2/day=01-02-2024/a.csv", "2\n")
    format = '{"type": "csv"}'
    run(
        warehouse, f"exec dbms_cloud.create_external_part_table('X', null, '{bucket.uri}/', 'id int', null, '{format}')"
    )
    assert select(warehouse, "select day from x where shop = 2") == ["2024-02-01"]


def test_a_partitioned_external_table(warehouse, proxy, days):
    format = '{"type": "csv"}'
    run(warehouse, f"exec dbms_cloud.create_external_part_table('X', null, '{days}/*.csv', 'id int', null, '{format}')")
    proxy.reset()
    assert select(warehouse, "select id from x where day = date '2024-02-01' and id > 1") == ["2"]
    assert listed_whole(proxy) == ["in/day=01-02-2024/"]
    assert select(warehouse, "select count(*) from x where shop = 3") == ["0"]
    pairs = "select a.id || b.id from x a, x b where a.shop = 1 and b.day = a.day and b.shop = 2"
    assert select(warehouse, pairs) == ["12"]
    plan = "explain plan for select * from x where shop = 1; select * from table(dbms_xplan.display)"
    assert "2 of 4 external" in warehouse.run("sql", plan).stdout
