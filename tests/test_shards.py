"""Loading, reading and defining tables on three PostgreSQL servers, checked by asking the servers themselves."""

import random
import shutil
from datetime import date, datetime, timedelta
from decimal import Decimal

import pyarrow as pa
import pytest

from support.shards import NAMES, ON_SERVERS
from support.sql import OpenSession, refuse, run, select, stored
from support.warehouse import Exit, Warehouse, finish

pytestmark = ON_SERVERS

HASHED = "partition by consistent hash (id) partitions auto"
T = f"create sharded table t (id number(9) primary key, name varchar2(9)) {HASHED};"
FAMILY = f"""
create duplicated table products (id number(6) primary key, name varchar2(20));
create sharded table customers (id number(9) primary key) {HASHED};
create sharded table orders (customer number(9), id number(9), product references products, primary key (customer, id),
  constraint of_customer foreign key (customer) references customers) partition by reference (of_customer);
create sharded table notes (id number(9), text varchar2(9)) parent customers {HASHED};
"""


def numbers(count):
    return f"(select level n from dual connect by level <= {count})"


def ids(shards, table="t"):
    return sorted(map(int, shards.together(f"select id from main.{table}")))


def test_a_load_takes_one_pass_with_rejects_and_history(warehouse, shards, write):
    run(warehouse, f"create sharded table t (id number(9) check (id <> 5), name varchar2(9)) {HASHED}")
    bad = {7: "x,word", 8: "8,far too long a name", 9: "9,a,b"}
    source = write("a.csv", "id,name\n" + "".join(bad.get(n, f"{n},n{n}") + "\n" for n in range(60_000)))
    assert "line 7" in warehouse.refuse(source)
    assert warehouse.load(source, reject_limit=4, dry_run=True)["rows_rejected"] == 4
    assert ids(shards) == []
    report = warehouse.load(source, reject_limit=4)
    assert (report["rows_loaded"], report["files_written"]) == (59_996, 0)
    assert warehouse.read("t_rejects")["line"].to_pylist() == [7, 9, 10, 11]
    assert warehouse.load(source)["files_skipped"] == 1
    assert ids(shards) == [n for n in range(60_000) if n not in (5, 7, 8, 9)]
    assert all(abs(int(count) / 20_000 - 1) < 0.1 for count in shards.together("select count(*) from main.t"))
    assert "59,996" in warehouse.run("inspect", "t").stdout
    run(warehouse, "truncate table t")
    assert ids(shards) == []
    assert warehouse.load(source, reject_limit=4)["rows_loaded"] == 59_996


def test_a_load_that_evolves_the_table(warehouse, shards, write):
    run(warehouse, f"create sharded iceberg table t (id int) {HASHED}; insert into t values (0)")
    warehouse.refuse(write("bad.csv", "id,size\n1,2\nx,3\n"), evolve=True)
    assert shards.together("select * from main.t") == ["0"]
    late = "".join(f"{n},1\n" for n in range(1, 50_000)) + "50000,large\n"
    warehouse.load(write("a.csv", "id,size\n" + late), evolve=True)
    assert shards.together("select * from main.t where id % 25000 = 0") == ["0,", "25000,1", "50000,large"]


def test_a_violation_on_one_shard_fails_the_whole_load(warehouse, shards, write):
    run(warehouse, T + "insert into t values (500, 'first')")
    source = write("a.csv", "id,name\nx,y\n" + "".join(f"{n},a\n" for n in range(1000)))
    message = warehouse.refuse(source, reject_limit="unlimited")
    assert "the shard" in message
    assert "(id)=(500)" in message
    assert ids(shards) == [500]


def test_children_live_with_their_parents(warehouse, shards):
    run(
        warehouse,
        f"""{FAMILY} insert all into orders values (n, 1, 7) into customers values (n) into notes values (n, 'x')
        select n from {numbers(300)}; insert into products values (7, 'last');""",
    )
    own = shards.each("select id from main.customers order by 1")
    assert all(own)
    assert shards.each("select customer from main.orders order by 1") == own
    assert shards.each("select id from main.notes order by 1") == own
    joined = "select count(*), min(name) from customers c, orders, products p where c.id = customer and product = p.id"
    assert select(warehouse, joined) == ["300,last"]
    refuse(warehouse, "insert into customers values (301); insert into orders values (302, 1, 7)", 2291)
    refuse(warehouse, "delete from products", 2291)
    refuse(warehouse, "truncate table customers", 2266)
    assert len(ids(shards, "customers")) == 300
    run(warehouse, "update products set name = 'new'; truncate table orders; truncate table customers")
    assert (ids(shards, "customers"), shards.each("select name from main.products")) == ([], [["new"]] * 3)


def test_every_change_to_a_duplicated_table_reaches_every_shard(warehouse, shards, write):
    def check():
        expected = [",".join(map(str, row)) for row in stored(warehouse, "d")]
        assert shards.each("select * from main.d order by 1") == [expected] * 3
        return len(expected)

    run(warehouse, f"create duplicated table d as select n id, 'a' v from {numbers(5)}")
    assert check() == 5
    warehouse.load(write("a.csv", "id,v\n6,b\n"), into="d")
    assert check() == 6
    first = warehouse.metadata("d")["current-snapshot-id"]
    for statement, count in [
        ("update d set v = 'c' where id = 1", 6),
        ("delete from d where id > 4; insert into d values (9, 'e')", 5),
        ("merge into d using dual on (id = 10) when not matched then insert values (10, 'f')", 6),
        ("insert into d values (11, 'g'); rollback", 6),
        ("truncate table d", 0),
        (f"flashback table d to snapshot {first}", 6),
        ("alter table d add (w number(3) default 4 not null)", 6),
    ]:
        run(warehouse, statement)
        assert check() == count, statement
    slow = OpenSession(warehouse)
    slow.send("delete from d where id = 1;")
    run(warehouse, "insert into d values (12, 'h', 1)")
    slow.close(Exit.CONFLICT)
    assert check() == 7


def test_values_arrive_and_return_unchanged(warehouse, shards, write):
    rng, count = random.Random(8), 600

    def decimals(precision, scale):
        def one():
            return Decimal(f"{rng.choice('+-')}{rng.randrange(10 ** rng.randint(0, precision))}e-{scale}")

        return (
            f"DECIMAL({precision},{scale})",
            pa.decimal128(precision, scale),
            one,
            "{}::text",
            lambda v: f"{v or abs(v):f}",
        )

    def moment():
        return datetime(1, 1, 1) + timedelta(microseconds=rng.randrange(9998 * 365 * 86400 * 10**6))

    text = "to_char({}, 'YYYY-MM-DD\"T\"HH24:MI:SS.US')"
    kinds = [
        decimals(*shape) for shape in [(4, 0), (12, 2), (18, 18), (18, 3), (38, 0), (38, 10), (38, 37), (20, 4)]
    ] + [
        ("BIGINT", pa.int64(), lambda: rng.randint(-(2**63), 2**63 - 1), "{}", str),
        ("BOOLEAN", pa.bool_(), lambda: rng.random() < 0.5, "{}::int", lambda v: str(int(v))),
        ("DOUBLE", pa.float64(), lambda: rng.randint(-99, 99) + 0.25, "{}", str),
        ("FLOAT", pa.float32(), lambda: rng.randint(-99, 99) + 0.5, "{}", str),
        (
            "STRING",
            pa.string(),
            lambda: "".join(rng.choices("aé'\\\t😀", k=rng.randrange(9))),
            "'s' || {}",
            "s{}".format,
        ),
        ("BINARY", pa.binary(), lambda: rng.randbytes(rng.randrange(9)), "{}", lambda v: "\\x" + v.hex()),
        ("DATE", pa.date32(), lambda: date.fromordinal(rng.randint(1, 3_000_000)), "{}", str),
        ("TIME", pa.time64("us"), lambda: moment().time().replace(microsecond=1), "{}", str),
        ("TIMESTAMP", pa.timestamp("us"), moment, text, lambda v: v.isoformat(timespec="microseconds")),
    ]
    columns = [[None if rng.random() < 0.1 else kind[2]() for _ in range(count)] for kind in kinds]
    table = pa.table({"id": range(count)} | {f"c{i}": pa.array(c, kinds[i][1]) for i, c in enumerate(columns)})
    declared = "id bigint, " + ", ".join(f"c{i} {kind[0]}" for i, kind in enumerate(kinds))
    run(warehouse, f"create sharded iceberg table t ({declared}) {HASHED}; create iceberg table here ({declared})")
    source = write("a.parquet", table)
    warehouse.load(source)
    warehouse.load(source, into="here")

    shown = ", ".join(kind[3].format(f"c{i}") for i, kind in enumerate(kinds))
    theirs = [row for name in NAMES for row in shards[name].run(f"select id, {shown} from main.t")]
    expected = [
        [str(n)] + ["" if c[n] is None else k[4](c[n]) for k, c in zip(kinds, columns, strict=True)]
        for n in range(count)
    ]
    assert sorted(theirs, key=lambda row: int(row[0])) == expected
    run(warehouse, "create table back as select * from t")
    assert warehouse.rows("back") == warehouse.rows("here")
    conditions = [
        "c1 between -5 and 1e6",
        "c5 > 0.5",
        "c9",
        "c10 < 3.25",
        "c12 > 'é'",
        "c12 in ('''', '\\')",
        "c13 is null",
    ]
    conditions += ["c14 >= date '2000-01-01'", "c16 < timestamp '5000-01-01 00:00:00'", "id in (1, 2)", "id = 3"]
    answers = [
        run(warehouse, "".join(f"select count(*) from {name} where {c};" for c in conditions)) for name in ("t", "here")
    ]
    assert answers[0] == answers[1]
    assert "1 of 3 shards" in warehouse.run("sql", "explain plan for select c0 from t where id = 3").stdout


def test_oracle_types_and_awkward_names(warehouse, shards):
    name = '"a\'; drop table x; --"'
    run(
        warehouse,
        f"""create sharded table {name} (id char(3), "Order" date, geom sdo_geometry, raw_id raw(4)) {HASHED};
        insert into {name} values ('é', date '2024-02-29',
          sdo_geometry(2001, 4326, sdo_point_type(1, 2, null), null, null), 'ff')""",
    )
    query = f"select '[' || id || ']', \"Order\", sdo_util.to_wktgeometry(geom), raw_id from {name} where id = 'é'"
    assert [line.lower() for line in select(warehouse, query)] == ["[é ],2024-02-29 00:00:00,point (1 2),ff"]
    assert "zero byte" in warehouse.run("sql", f"insert into {name} (id) values (chr(0))", expect=Exit.BAD_DATA).stderr
    assert "63 bytes" in refuse(warehouse, f"create sharded table {'n' * 64} (id int) {HASHED}", 3001)
    assert "system column" in refuse(warehouse, "create duplicated table boxes (xmin int)", 3001)


def test_a_char_keeps_its_spaces_as_a_varchar(warehouse, shards):
    columns = "(id char(3), wide char(3 char))"
    run(warehouse, f"create sharded table t {columns} {HASHED}; create duplicated table d {columns}")
    for name, copies in (("t", 1), ("d", 3)):
        run(
            warehouse,
            f"""insert into {name} values ('é', 'é'), ('b', null);
            alter table {name} modify (id varchar2(3), wide varchar2(3 char))""",
        )
        assert shards.together(f"select * from main.{name}") == sorted(["é ,é  ", "b  ,"] * copies)


def test_a_key_that_is_partly_null_is_still_unique(warehouse, shards):
    run(
        warehouse,
        f"""create sharded table t (id int, v varchar2(5), constraint k unique (id, v)) {HASHED};
        insert into t values (1, null), (2, null), (null, 'a'), (null, 'b'), (null, null), (null, null);
        alter table t rename constraint k to l; alter table t modify (v varchar2(9))""",
    )
    refuse(warehouse, "insert into t values (1, null)", 1)
    refuse(warehouse, "insert into t values (null, 'a')", 1)
    run(warehouse, "alter table t drop constraint l; insert into t values (1, null)")
    refuse(warehouse, "create unique index i on t (id, v)", 1)


def test_statements_and_savepoints_undo_on_every_shard(warehouse, shards):
    lines = select(
        warehouse,
        f"""{T} insert into t select n, 'a' from {numbers(10)}; savepoint ten;
        insert into t select id + 10, 'b' from t; insert into t select id + 20, 'c' from t; rollback to ten;
        whenever sqlerror continue
        insert into t select n, 'd' from {numbers(500)};
        begin
          for n in 5 .. 15 loop
            begin insert into t values (n, 'e'); exception when dup_val_on_index then null; end;
          end loop;
        end;
        /
        select name, count(*) from t group by name order by 1;""",
    )
    assert lines == ["a,10", "e,5"]
    assert ids(shards) == list(range(1, 16))
    run(warehouse, "begin for r in (select id from t) loop insert into t values (-r.id, 'f'); commit; end loop; end;")
    assert len(ids(shards)) == 30


def test_savepoints_do_not_pile_up_on_a_shard(warehouse, shards):
    session = OpenSession(warehouse)
    session.send(T + "begin for n in 1 .. 300 loop insert into t values (n, 'a'); end loop; end;\n/")
    assert all(int(n) < 5 for n in shards.together("select count(*) from pg_locks where locktype = 'transactionid'"))
    assert select(warehouse, "select count(*) from t") == ["0"]
    session.close()
    assert len(ids(shards)) == 300


def test_definitions_follow_on_every_shard(warehouse, shards):
    run(
        warehouse,
        f"""create sharded table old (id number(9), a varchar2(5), b number(7,2) constraint cheap check (b < 10.5),
          c char(1) constraint flag check (c in ('Y', 'N')), gone int, constraint odd check (mod(id, 2) = 1)) {HASHED};
        insert into old values (1, 'x', 1, 'Y', 1), (3, null, 2, 'N', 1);
        alter table old add constraint first_name primary key (id); alter table old rename constraint first_name to pk;
        alter table old drop column gone; alter table old add (d date);
        alter table old modify (a varchar2(9), b not null);
        alter table old rename column a to name; rename old to t; create index by_name on t (name desc);
        create index dropped on t (b); drop index dropped;""",
    )
    columns = """select attname || ' ' || format_type(atttypid, atttypmod) || case when attnotnull then '!' else '' end
        from pg_attribute where attrelid = 'main.t'::regclass and attnum > 0 and not attisdropped order by attnum"""
    expected = ["id integer!", "name character varying(9)", "b numeric(7,2)!", "c character(1)"]
    assert shards.each(columns) == [[*expected, "d timestamp without time zone"]] * 3
    rules = "select conname from pg_constraint where conrelid = 'main.t'::regclass order by 1"
    assert shards.each(rules) == [["cheap", "flag", "pk"]] * 3
    assert (
        shards.each("select indexname from pg_indexes where schemaname = 'main' order by 1") == [["by_name", "pk"]] * 3
    )
    with pytest.raises(AssertionError, match="cheap"):
        shards["east"].run("insert into main.t (id, b) values (5, 10.5)")
    refuse(warehouse, "insert into t (id, b) values (2, 1)", 2290)
    refuse(warehouse, "alter table t modify (name not null)", 2296)
    refuse(warehouse, "alter table t add check (mod(b, 2) = 0)", 2293)
    refuse(warehouse, "alter table t add (e int not null)", 1758)

    shards["west"].run("create table main.taken (x int)")
    assert "the shard west" in refuse(warehouse, "create duplicated table taken (x int)", 955)
    run(warehouse, f"create sharded table copy {HASHED} as select id, name from t; drop table t")
    tables = "select tablename from pg_tables where schemaname = 'main' order by 1"
    assert shards.each(tables) == [["copy"], ["copy"], ["copy", "taken"]]
    assert ids(shards, "copy") == [1, 3]


def test_nothing_acts_on_the_empty_table_in_the_warehouse(warehouse, shards, write):
    run(warehouse, T + f"insert into t select n, 'a' from {numbers(9)}; create table other as select * from t")
    snapshot = warehouse.metadata()["current-snapshot-id"]
    for statement in [
        "update t set name = 'b'",
        "delete from t",
        "merge into t using other o on (t.id = o.id) when not matched then insert values (o.id, o.name)",
        "select * from t partition (sys_p101)",
        f"select * from t as of snapshot {snapshot}",
        f"flashback table t to snapshot {snapshot}",
        "select * from t$files",
        "alter table t truncate partition sys_p101",
        "alter table t exchange partition sys_p101 with table other",
        "alter table t move",
        "alter table t add (x int default 1)",
        "alter table t add clustering by linear order (name)",
        "exec dbms_stats.gather_table_stats(null, 'T')",
    ]:
        assert "are in PostgreSQL shards" in refuse(warehouse, statement, 3001), statement
    source = write("a.csv", "id,name\n1,b\n")
    for options in ({"merge_key": "id"}, {"replace_partition": "sys_p101"}, {"cluster_by": "name"}):
        assert warehouse.run("load", source, into="t", expect=None, **options).returncode in (Exit.USAGE, Exit.SQL)
    for command in ("verify", "maintain"):
        assert "are in PostgreSQL shards" in warehouse.run(command, "t", expect=Exit.USAGE).stderr
    assert select(warehouse, "select nvl(num_rows, -1) from user_tables where table_name = 'T'") == ["-1"]
    assert select(warehouse, "select sum(num_rows) from user_tab_partitions") == ["9"]
    refreshed = select(
        warehouse,
        """create materialized view v as select id, count(*) n from t group by id; insert into t values (10, 'a');
        exec dbms_mview.refresh('V')
        select count(*) from v""",
    )
    assert refreshed == ["10"]
    assert shards.together("select distinct name from main.t") == ["a"] * 3


def test_a_run_as_one_shard(warehouse, shards):
    run(warehouse, T + "create duplicated table d (id int)")
    message = refuse(warehouse, f"insert into t select n, 'a' from {numbers(9)}", 14401, shard="east")
    assert "not to east" in message
    own = f"insert into t select n, 'a' from {numbers(99)} where shard_chunk_id('t', n) is not null"
    for process in [warehouse.start("sql", own, shard=name) for name in NAMES]:
        finish(process)
    assert ids(shards) == list(range(1, 100))
    assert (
        select(warehouse, "select id from t order by 1", shard="north")
        == shards.each("select id from main.t order by 1")[1]
    )
    for statement in ("insert into d values (1)", "truncate table t", "drop table t", "drop shard west"):
        assert "without --shard" in warehouse.run("sql", statement, shard="east", expect=None).stderr
    stray = shards.each("select min(id) from main.t")[0][0]
    shards["west"].run(f"insert into main.t values ({stray})")
    assert "the shard west" in warehouse.run("sql", "select * from user_shard_chunks", expect=Exit.BAD_DATA).stderr


def test_lists_go_where_they_are_told(warehouse, shards):
    parts = "partition by list (k) (partition a values ('a', 'b') tablespace west, partition z values (default) {})"
    refuse(warehouse, f"create sharded table t (k char(1)) {parts.format('tablespace wets')}", 2519)
    run(
        warehouse,
        f"""create sharded table t (k char(1)) {parts.format("tablespace east")};
        insert into t values ('a'), ('b'), ('c');
        create sharded table r (id int) partition by range (id)
          (partition p values less than (5), partition q values less than (9));
        insert into r values (4), (5)""",
    )
    assert shards.each("select k from main.t order by 1") == [["c"], [], ["a", "b"]]
    assert shards.each("select id from main.r") == [["4"], ["5"], []]
    refuse(warehouse, "insert into r values (9)", 14400)


def test_shards_are_added_only_while_sharded_tables_are_empty(warehouse, databases):
    run(warehouse, FAMILY + "insert into products values (1, 'a'); insert into notes values (1, 'a')")
    for names in (["west"], ["east", "north"]):
        message = refuse(warehouse, f"create shard {names[0]} connect to '{databases[names[0]].url()}'", 3001)
        assert "no shard can be added" in message
        run(warehouse, "truncate table notes")
        databases.register(warehouse, names)
        run(warehouse, f"insert into notes select n, 'a' from {numbers(900)}")
    assert databases.each("select * from main.products") == [["1,a"]] * 3
    assert all(abs(int(n) / 300 - 1) < 0.15 for n in databases.together("select count(*) from main.notes"))
    assert "drop that first" in warehouse.run("sql", "drop shard west", expect=Exit.SQL).stderr
    run(warehouse, "drop table notes; drop table orders; drop table customers; drop table products; drop shard west")
    assert select(warehouse, "select shard_name from dba_shards") == ["EAST", "NORTH"]


def test_no_other_warehouse_changes_the_shards(warehouse, shards, tmp_path):
    run(warehouse, T + "create duplicated table d (id int); insert into t values (1, 'a')")
    copy, other = Warehouse(shutil.copytree(warehouse.path, tmp_path / "copy")), Warehouse(tmp_path / "other")
    assert select(copy, "select id from t") == ["1"]
    east = f"create or replace shard east connect to '{shards['east'].url()}'"
    for who, text in [(copy, "create duplicated table e (x int)"), (copy, east), (other, east)]:
        assert f"belongs to the warehouse at {warehouse.path}" in who.run("sql", text, expect=Exit.USAGE).stderr
    run(copy, "drop table t; drop table d;" + "".join(f"drop shard {name};" for name in NAMES))
    run(warehouse, "insert into t values (2, 'b'); insert into d values (3)")
    assert (ids(shards), ids(shards, "d")) == ([1, 2], [3, 3, 3])

    shards["east"].run("comment on table calve.shard is null")
    run(copy, east + "; create duplicated table e (id int); insert into e values (4)")
    assert shards["east"].run("select * from main.e") == [["4"]]
    assert "belongs to" in warehouse.run("sql", "truncate table d", expect=Exit.USAGE).stderr


def test_a_password_is_only_in_the_secrets_file(warehouse, shards):
    run(warehouse, T + "insert into t values (1, 'a')")
    password = shards["east"].password
    holders = [path for path in warehouse.path.rglob("*") if path.is_file() and password.encode() in path.read_bytes()]
    assert [(path.name, path.stat().st_mode & 0o777) for path in holders] == [("secrets.json", 0o600)]
    script = f"set echo on\nselect * from dba_shards;\ncreate shard east connect to\n'{shards['east'].url()}';"
    result = warehouse.run("sql", stdin=script.encode(), expect=Exit.SQL)
    assert "already a shard east" in result.stderr
    assert password not in result.stdout + result.stderr
