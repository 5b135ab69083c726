"""Sharded and duplicated tables with no shard registered, which are Iceberg tables."""

import pytest

from support.paths import ROOT
from support.shards import ON_SERVERS
from support.sql import refuse, run, select, stored
from support.warehouse import Exit

FAMILY = """
create duplicated table products (id number(6) primary key, name varchar2(20));
create sharded table customers (id number(9) primary key, name varchar2(20))
  partition by consistent hash (id) partitions auto tablespace set ts1;
create sharded table orders (id number(9), buyer number(12), primary key (buyer, id),
  constraint orders_buyer foreign key (buyer) references customers) partition by reference (orders_buyer);
create sharded table notes (text varchar2(20), customer number(9)) parent customers
  partition by consistent hash (customer) partitions auto;
"""
NUMBERS = "(select level n from dual connect by level <= 400)"


def test_chunks_are_buckets_that_a_family_shares(warehouse):
    from pyiceberg.transforms import BucketTransform
    from pyiceberg.types import LongType

    run(
        warehouse,
        f"""{FAMILY} insert into customers select n, 'c' from {NUMBERS};
        insert into orders select 1, n from {NUMBERS}; insert into notes select 'x', n from {NUMBERS};""",
    )
    bucket = BucketTransform(16).transform(LongType())
    expected = [f"{n},{bucket(n) + 1}" for n in range(1, 401)]
    for table, key in [("customers", "id"), ("orders", "buyer"), ("notes", "customer")]:
        assert select(warehouse, f"select {key}, shard_chunk_id('{table}', {key}) from {table} order by 1") == expected
        files = warehouse.table(table).scan().plan_files()
        counts = sorted((task.file.partition[0] + 1, task.file.record_count) for task in files)
        view = f"select chunk_number, num_rows from user_shard_chunks where table_name = upper('{table}') order by 1"
        assert select(warehouse, view) == [f"{chunk},{rows}" for chunk, rows in counts]
    run(warehouse, "update customers set name = 'd' where id = 7; delete from orders where buyer > 1")
    assert stored(warehouse, "orders") == [(1, 1)]
    refuse(warehouse, "insert into orders values (1, 401)", 2291)


@pytest.mark.parametrize(
    ("kind", "value"),
    [("number(9)", "n"), ("number", "n / 8"), ("varchar2(9)", "'k' || n"), ("char(6)", "n"), ("date", "sysdate + n")],
)
def test_ora_hash_and_the_chunks_view_agree_with_shard_chunk_id(warehouse, kind, value):
    agreeing = select(
        warehouse,
        f"""create sharded table t (k {kind}) partition by consistent hash (k) partitions auto;
        insert into t select {value} from {NUMBERS}; insert into t values (null);
        select count(*), count(case when chunk_number = shard_chunk_id('MAIN.T', k) then 1 end)
        from t join gsmadmin_internal.chunks on ora_hash(k) >= low_key and ora_hash(k) < high_key""",
    )
    assert agreeing == ["401,401"]


def test_ora_hash(warehouse):
    # The Iceberg specification gives 2017239379 as the hash of 34.
    reversed_bits = int(f"{2017239379:032b}"[::-1], 2)
    query = "select ora_hash(34), ora_hash(34, 99), ora_hash(34, 4294967295, 0), ora_hash(null) from dual"
    assert select(warehouse, query) == [f"{reversed_bits},{reversed_bits % 100},{reversed_bits},0"]
    seeded = f"select count(distinct ora_hash(n, 9, 1)), max(ora_hash(n, 9, 1)) from {NUMBERS} where ora_hash(n, 9) = 0"
    assert select(warehouse, seeded) == ["10,9"]
    refuse(warehouse, "select ora_hash(1, -1) from dual", 30021)
    refuse(warehouse, "select ora_hash(1.5d) from dual", 932)


def test_lists_and_ranges(warehouse):
    parts = "(partition eu values ('DE', 'FR') tablespace a, partition us values ('US') tablespace b)"
    run(
        warehouse,
        f"""create sharded table t (land varchar2(2), id int) partition by list (land) {parts};
        create sharded table c (id int, home varchar2(5)) parent t partition by list (home) {parts};
        create sharded table r (a int, b int) partition by range (a, b)
          (partition low values less than (5, 5), partition high values less than (maxvalue, maxvalue))""",
    )
    query = "select shard_chunk_id('t', 'US'), shard_chunk_id('c', 'FR'), shard_chunk_id('r', 5, 6) from dual"
    assert select(warehouse, query) == ["2,1,2"]
    refuse(warehouse, "select shard_chunk_id('t', 'JP') from dual", 14400)
    refuse(warehouse, "select shard_chunk_id('r', 1) from dual", 909)
    refuse(warehouse, "alter table t add partition jp values ('JP')", 3001)
    refuse(warehouse, "begin execute immediate 'alter table t add partition jp values (''JP'')'; end;", 3001)
    other = "create sharded table d (h varchar2(2)) parent t partition by list (h) (partition eu values ('DE'))"
    refuse(warehouse, other, 2530)


def test_definitions_that_shards_could_not_enforce_are_refused(warehouse):
    run(warehouse, FAMILY + "create table plain (id int primary key)")
    hashed = "partition by consistent hash (k)"
    for statement, number, words in [
        ("create sharded table t (k int)", 2530, "needs PARTITION BY"),
        (f"create table t (k int) {hashed}", 3001, "CREATE SHARDED TABLE"),
        (f"create sharded table t (k int, id int primary key) {hashed}", 3001, "must include the sharding column k"),
        (f"create sharded table t (k int references plain) {hashed}", 3001, "must refer to a duplicated table"),
        (f"create sharded table t (k int references customers) {hashed}", 3001, "its own family"),
        (f"create sharded table t (k int references products on delete cascade) {hashed}", 3001, "ON DELETE"),
        (
            f"create sharded table t (k number(9), c number(9) references customers) parent customers {hashed}",
            3001,
            "pair",
        ),
        (f"create sharded table t (k varchar2(9)) parent customers {hashed}", 2267, "like the parent's id"),
        (f"create sharded table t (k int) parent plain {hashed}", 2531, "not a sharded table"),
        ("create sharded table t (k int) partition by reference (nothing)", 14652, "no foreign key named"),
        ("create table t (c int references customers)", 3001, "only its family"),
        ("create unique index by_name on customers (name)", 3001, "must include the sharding column id"),
        ("select shard_chunk_id('plain', 1) from dual", 2531, "not a sharded table"),
    ]:
        assert words in refuse(warehouse, statement, number), statement


def test_shard_ddl_switch(warehouse):
    off = "alter session disable shard ddl;"
    run(warehouse, f"{off} {FAMILY} create table plain (id int); drop table plain")
    for statement in ("drop table notes", "alter table products add (x int)", "truncate table notes"):
        assert "ENABLE SHARD DDL" in refuse(warehouse, off + statement, 2520)
    run(warehouse, f"{off} alter session enable shard ddl; drop table notes")
    assert not warehouse.exists("notes")


def test_a_bad_address_is_refused_without_being_shown(warehouse):
    for url in (
        "mysql://u:hunter2@127.0.0.1/d",
        "postgresql://u:hunter2%zz@127.0.0.1/d",
        "postgresql://u:x@hunter2@127.0.0.1/d",
    ):
        message = warehouse.run("sql", f"create shard a connect to '{url}'", expect=None).stderr
        assert "postgresql://host:port/database" in message
        assert "hunter2" not in message
    for mistyped in ("too 'postgresql://u:hunter2@127.0.0.1/d'", "to postgresql://u:hunter2@127.0.0.1/d"):
        assert "hunter2" not in warehouse.run("sql", f"create shard a connect {mistyped}", expect=Exit.SQL).stderr
    assert "no shard a" in warehouse.run("sql", "select 1 from dual", shard="a", expect=Exit.USAGE).stderr


@pytest.mark.parametrize("embedded", [True, pytest.param(False, marks=ON_SERVERS)])
def test_the_example(warehouse, monkeypatch, request, embedded):
    monkeypatch.chdir(ROOT)
    if not embedded:
        databases = request.getfixturevalue("databases")
        urls = [f"--define={name}={databases[name].url()}" for name in ("east", "west")]
        shown = warehouse.run("run", "examples/shards/servers.sql", *urls)
        assert databases["east"].password not in shown.stdout + shown.stderr
    lines = warehouse.run("run", "examples/shards/load.sql", output="csv").stdout.splitlines()
    assert lines[1:3] == ["By the ride,9,30.6", "Monthly,15,52.2"]
    assert {line.split(",")[0] for line in lines[4:]} == ({"(embedded)"} if embedded else {"EAST", "WEST"})
