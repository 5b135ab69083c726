"""Index DDL, the life of sidecars, and the rule that no answer depends on one."""

import json
import random
import re
import struct

import pyarrow as pa
import pytest

from support import layout
from support.deletes import Deleter
from support.sql import OpenSession, refuse, run, select
from support.warehouse import Exit, finish

PARTITIONS = """partition by range (id) (partition p1 values less than (10000), partition p2 values less than (20000),
    partition p3 values less than (30000))"""
COLUMNS = "(id number(9), k number(9), s varchar2(400))"


def rows_from(first, count):
    """Each k is a row's own, and says nothing about its place."""
    n = f"(level + {first - 1})"
    return f"select {n} id, mod({n} * 7919, 100003) k, 's' || mod({n}, 1000) s from dual connect by level <= {count}"


def k_of(row):
    return row * 7919 % 100003


@pytest.fixture
def table(warehouse):
    run(warehouse, f"create table t {COLUMNS} {PARTITIONS}; insert into t {rows_from(0, 20000)};")
    return warehouse


def sidecars(warehouse, name="t"):
    return set((layout.local(warehouse.metadata(name)["location"]) / "_indexes").glob("*"))


def assert_indexed(warehouse, name="t"):
    assert layout.sidecars_of(warehouse.metadata(name), warehouse.data_files(name)) <= sidecars(warehouse, name)
    assert warehouse.stray_files() == set()


def plan(warehouse, where, name="t"):
    """The rows that would be read, and for how many files each index answers."""
    text = warehouse.run("sql", f"explain plan for select * from {name} where {where}").stdout
    answers = {index: int(files) for index, files in re.findall(r"index (\w+) answers for (\d+) files", text)}
    return int(re.search(r"row groups, (\d+) rows", text)[1]), answers


def states(warehouse):
    return select(warehouse, "select partition_name, status from user_ind_partitions order by partition_position")


def test_a_lookup_reads_only_its_rows(table):
    run(table, "create index by_k on t (k) tablespace users nologging parallel 2; create index by_s on t (s, k desc);")
    assert plan(table, f"k = {k_of(12345)}") == (1, {"by_k": 2})
    assert plan(table, f"k in ({k_of(5)}, {k_of(5000)}, {k_of(15000)})") == (3, {"by_k": 2})
    assert plan(table, f"k > {k_of(700) - 1} and k < {k_of(700) + 1}") == (1, {"by_k": 2})
    assert plan(table, "s = 's17'") == (20, {"by_s": 2})
    assert plan(table, "s = 's17' and k < 50000")[0] == sum(k_of(n) < 50000 for n in range(17, 20000, 1000))
    assert plan(table, "id > 5")[1] == {}
    assert select(table, f"select id from t where k = {k_of(12345)}") == ["12345"]
    text = table.run("sql", f"explain plan for select * from t where k = {k_of(5)}").stdout
    assert re.search(r"skips 1 files, 1 row groups and \d+ pages; reads \d+ bytes", text)


def test_a_sidecar_is_a_puffin_file(table):
    run(table, "create index by_k on t (k);")
    data = min(sidecars(table)).read_bytes()
    size, flags = struct.unpack("<II", data[-12:-4])
    footer = len(data) - 16 - size
    assert (data[:4], data[footer : footer + 4], data[-4:], flags) == (b"PFA1", b"PFA1", b"PFA1", 0)
    [blob] = json.loads(data[footer + 4 : -12])["blobs"]
    assert (blob["type"], blob["fields"], blob["offset"] + blob["length"]) == ("calve-btree-v1", [2], footer)


def test_the_dictionary_follows_renames_and_drops(table):
    run(table, "create unique index u on t (k, s desc); create bitmap index b on t (s) local;")
    run(table, "alter index u rename to v; alter table t rename column k to j; alter table t rename to w;")
    listed = "select index_name, table_name, index_type, uniqueness, status, partitioned from user_indexes"
    assert select(table, listed) == ["B,W,BITMAP,NONUNIQUE,N/A,YES", "V,W,NORMAL,UNIQUE,VALID,NO"]
    columns = "select index_owner, column_name, column_position, descend from all_ind_columns where index_name = 'V'"
    assert select(table, columns) == ["MAIN,J,1,ASC", "MAIN,S,2,DESC"]
    run(table, "alter index v unusable; alter table w modify (j number(12, 2)); alter index v rebuild;")
    assert plan(table, f"j = {k_of(9)}", "w") == (1, {"v": 2})
    run(table, "alter table w modify (j binary_double);")
    assert plan(table, f"j = {k_of(9)}", "w") == (1, {"v": 2})
    run(table, "alter table w drop column j;")
    assert select(table, "select index_name from user_indexes") == ["B"]
    assert_indexed(table, "w")
    run(table, "drop index b; drop index if exists b;")
    assert sidecars(table, "w") == set()
    run(table, "create index b on w (s); drop table w; create table x (a int); create index b on x (a); drop table x;")
    assert layout.stored_files(table.path) == set()


def test_what_cannot_be_indexed_is_refused(table):
    run(table, "create index i on t (k); create table g (id int, geom sdo_geometry);")
    spatial = "indextype is mdsys.spatial_index_v2"
    for statement, number in [
        ("create index i on g (id)", 955),
        ("create index j on t (k)", 1408),
        ("create index j on t (s, s)", 957),
        ("create index j on t (nothing)", 904),
        ("create index j on t (upper(s))", 3001),
        ("create index j on t (s) indextype is ctxsys.context", 3001),
        ("create index j on g (id) local", 14016),
        ("create index j on g (geom)", 2327),
        (f"create index j on g (id) {spatial}", 29855),
        (f"create unique index j on g (geom) {spatial}", 29851),
        (f"create index j on g (geom) {spatial} parameters ('sdo_level=8')", 13205),
        (f"create index j on g (geom) {spatial} parameters ('layer_gtype=line cbtree_index=true')", 13205),
        ("create unique index j on t (s)", 1452),
        ("alter index i rebuild partition p1", 14075),
        ("alter index j rebuild", 1418),
        ("drop index j", 1418),
    ]:
        refuse(table, statement, number)


def test_a_unique_index_is_enforced_on_every_write(table, write):
    run(table, f"create unique index u on t (k); create table s {COLUMNS}; insert into s values (20000, 0, 'x');")
    refuse(table, "insert into t values (1, 0, 'x');", 1)
    refuse(table, "update t set k = 0 where id = 19999;", 1)
    refuse(table, "alter table t exchange partition p3 with table s;", 1)
    assert table.load(write("a.csv", "id,k,s\n1,0,x\n2,-1,y\n"), reject_limit=1)["rows_loaded"] == 1
    assert select(table, "select count(*) from user_constraints") == ["0"]
    run(table, "alter table t add constraint u unique (k) using index u; alter table t drop constraint u;")
    run(table, "drop index u; insert into t values (1, 0, 'x');")


def test_partitions_are_rebuilt_one_at_a_time(table):
    run(table, "create index i on t (k) local unusable; insert into t values (1, -1, 'x');")
    assert (states(table), sidecars(table)) == (["P1,UNUSABLE", "P2,UNUSABLE", "P3,UNUSABLE"], set())
    run(table, "alter index i rebuild partition p2 parallel 2; alter table t rename partition p1 to q1;")
    run(table, "alter table t add partition p4 values less than (40000);")
    assert states(table) == ["Q1,UNUSABLE", "P2,USABLE", "P3,UNUSABLE", "P4,USABLE"]
    assert plan(table, f"k = {k_of(12345)}") == (10001, {"i": 1})
    run(
        table,
        """begin for r in (select partition_name from user_tab_partitions where table_name = 'T') loop
             execute immediate 'alter index i rebuild partition ' || r.partition_name || ' parallel 16';
           end loop; end;""",
    )
    assert {state.split(",")[1] for state in states(table)} == {"USABLE"}
    assert_indexed(table)
    failing = "".join(f"execute immediate 'alter index i rebuild partition {name}';" for name in ("q1", "none", "p2"))
    assert "ORA-02149" in table.run("sql", f"alter index i unusable; begin {failing} end;", expect=Exit.SQL).stderr
    assert states(table) == ["Q1,USABLE", "P2,UNUSABLE", "P3,UNUSABLE", "P4,UNUSABLE"]
    run(table, "alter index i rebuild; alter index i modify partition p2 unusable;")
    assert len(sidecars(table)) == 2
    run(table, "alter table t merge partitions p2, p3 into partition q2;")
    assert_indexed(table)


def test_an_exchange_moves_sidecars_or_leaves_the_partition_unusable(table):
    run(table, f"create table s {COLUMNS}; insert into s {rows_from(20000, 5000)}; create index i on t (k) local;")
    run(table, "create index whole on t (s);")
    exchange = "alter table t exchange partition p3 with table s"
    refuse(table, f"{exchange} including indexes", 14098)
    run(table, "create index j on s (k desc);")
    refuse(table, f"{exchange} including indexes", 14098)
    run(table, "drop index j; create index j on s (k);")
    [staged] = (path.stat().st_ino for path in sidecars(table, "s"))
    run(table, f"{exchange} including indexes;")
    assert staged in {path.stat().st_ino for path in sidecars(table)}
    assert plan(table, f"k = {k_of(22222)}") == (1, {"i": 3})
    assert_indexed(table)
    run(table, "alter table t exchange partition p1 with table s;")
    assert states(table) == ["P1,UNUSABLE", "P2,USABLE", "P3,USABLE"]
    assert select(table, "select status from user_indexes order by index_name") == ["N/A", "UNUSABLE", "VALID"]
    assert table.stray_files() == set()


def test_sidecars_go_with_their_files(table):
    run(table, "create index i on t (k);")
    with table.table().transaction() as change:
        change.set_properties({"calve.expire.max-snapshots": "1", "history.expire.min-snapshots-to-keep": "1"})
    before = sidecars(table)
    run(table, f"insert into t {rows_from(20000, 9)}; rollback;")
    run(table, f"savepoint a; insert into t {rows_from(20000, 9)}; rollback to a; insert into t values (1, 1, 'x');")
    assert len(sidecars(table) - before) == 1
    run(table, "update t set s = 'a'; update t set s = 'b'; commit;" * 3)
    assert not sidecars(table) & before
    assert_indexed(table)


@pytest.mark.parametrize("statement", ["create index j on t (s)", "alter index i rebuild", "update t set s = 'a'"])
def test_a_killed_writer_leaves_no_sidecar(table, faults, statement):
    run(table, "create index i on t (k);")
    before = table.state()
    faults.save()
    table.run("sql", statement, threads=1, env=faults.env())
    points = [n for n, (_, path) in enumerate(faults.calls(), 1) if ".puffin" in path.name]
    for at in points[1:5:3]:
        faults.restore()
        finish(table.start("sql", statement, threads=1, env=faults.env("kill", at)), None)
        assert table.state() != before
        table.run("recover")
        assert table.state() == before


def test_a_writer_that_knows_nothing_of_a_new_index_conflicts(table):
    writer = OpenSession(table)
    writer.send(f"insert into t {rows_from(0, 5)};")
    run(table, "create unique index u on t (k);")
    assert writer.close(expect=None).returncode != 0
    assert_indexed(table)


def test_deletes_apply_after_the_lookup_and_not_to_earlier_snapshots(warehouse, write):
    warehouse.load(write("a.parquet", pa.table({"k": [k_of(n) for n in range(3000)]})))
    first, [file] = warehouse.metadata()["current-snapshot-id"], warehouse.data_files()
    Deleter(warehouse).positions(f"file://{file}", [(f"file://{file}", 1000)])
    warehouse.table().append(pa.table({"k": [-5, k_of(2000), 200000]}))
    run(warehouse, "create index i on t (k);")
    where = f"k in ({k_of(1000)}, {k_of(2000)})"
    assert plan(warehouse, where) == (3, {"i": 2})
    assert select(warehouse, f"select k from t where {where}") == [str(k_of(2000))] * 2
    assert len(select(warehouse, f"select k from t as of snapshot {first} where {where}")) == 2


def test_a_file_is_indexed_in_sections_when_memory_is_short(warehouse):
    rows = "select level id, rpad(mod(level * 7919, 100003), 200, 'x') s from dual connect by level <= 150000"
    run(warehouse, f"create table t as {rows};")
    run(warehouse, "create index i on t (s);", memory="32M")
    where = f"s = '{str(k_of(77)).ljust(200, 'x')}'"
    assert plan(warehouse, where) == (2, {"i": len(warehouse.data_files())})
    assert sorted(select(warehouse, f"select id from t where {where}")) == ["100080", "77"]


SPATIAL = "indextype is mdsys.spatial_index_v2"
LINE = "sdo_geometry('LINESTRING (0 0, 1 1)', 4326)"


def test_a_layer_of_points_takes_nothing_else(warehouse):
    run(warehouse, f"create table t (id int, g sdo_geometry(4326)); insert into t values (1, {LINE});")
    create = f"create index i on t (g) {SPATIAL} parameters ('layer_gtype = POINT, sdo_point_field_only=true');"
    refuse(warehouse, create, 13375)
    run(warehouse, f"update t set g = sdo_geometry('POINT (1 2)', 4326); insert into t values (2, null); {create}")
    refuse(warehouse, f"insert into t values (3, {LINE}); rollback;", 13375)
    refuse(warehouse, f"insert into t select 3, {LINE} from dual;", 13375)
    refuse(warehouse, f"update t set g = {LINE};", 13375)
    run(warehouse, f"alter index i rebuild parameters ('layer_gtype=collection'); insert into t values (3, {LINE});")
    assert_indexed(warehouse)


def test_an_index_outlasts_the_arrival_of_an_srid(warehouse):
    columns = "(id number(9), g sdo_geometry)"
    run(warehouse, f"create table t {columns} {PARTITIONS}; create index i on t (g) {SPATIAL} local;")
    run(warehouse, f"create table s {columns}; create index j on s (g) {SPATIAL}; insert into s values (1, {LINE});")
    run(warehouse, "alter table t exchange partition p1 with table s including indexes;")
    assert plan(warehouse, f"sdo_anyinteract(g, {LINE}) = 'TRUE'") == (1, {"i": 1})


@pytest.mark.parametrize(("shape", "clustered"), [("point", True), ("point", False), ("triangle", False)])
def test_a_spatial_index_is_selective_and_changes_no_answer(warehouse, write, shape, clustered):
    rng = random.Random(5)
    count = 40000 if shape == "point" else 8000
    places = [(rng.uniform(-180, 180), rng.uniform(-85, 85)) for _ in range(count)]
    places[:4] = [(180, 10), (-180, 20), (190, 30), (179.9, 40)]

    def wkt(x, y):
        corners = ", ".join(f"{x + dx} {y + dy}" for dx, dy in [(0, 0), (0.9, 0), (0, 0.9), (0, 0)])
        return f"POINT ({x} {y})" if shape == "point" else f"POLYGON (({corners}))"

    xs, ys = zip(*places, strict=True)
    warehouse.load(write("a.parquet", pa.table({"x": xs, "y": ys, "wkt": [wkt(*p) for p in places]})), into="source")
    order = "clustering by interleaved order (x, y)" if clustered else ""
    run(warehouse, f"create table t (x binary_double, y binary_double, g sdo_geometry(4326)) {order};")
    run(warehouse, "insert into t select x, y, sdo_geometry(wkt, 4326) from source;")
    centres = [(-179.9, 10), (179.9, 20), (-170, 30), (-179.5, 40.1), *places[4:16]]
    near = [
        f"sdo_within_distance(g, sdo_geometry('POINT ({x} {y})', 4326), 'distance=99 unit=km') = 'TRUE'"
        for x, y in centres
    ]
    queries = "".join(f"select count(*) from t where {where};" for where in near)
    scanned = run(warehouse, queries)
    assert ["0"] not in scanned
    run(warehouse, f"create index i on t (g) {SPATIAL};")
    assert run(warehouse, queries) == scanned
    rows, answers = plan(warehouse, near[-1])
    assert (rows < count / 50, answers) == (True, {"i": 1})
    [path] = sidecars(warehouse)
    assert (path.stat().st_size < count) == clustered
    data = path.read_bytes()
    path.write_bytes(bytes(byte ^ (at % 997 == 9) for at, byte in enumerate(data)))
    assert run(warehouse, queries) == scanned


def damage(rng, paths):
    for path in rng.sample(paths, len(paths) // 3):
        data, other = bytearray(path.read_bytes()), rng.choice(paths)
        kind = rng.choice(["delete", "truncate", "swap", "flip", "flip"])
        path.unlink()
        if kind == "truncate":
            path.write_bytes(data[: rng.randrange(len(data) + 1)])
        elif kind == "swap" and other.exists():
            path.write_bytes(other.read_bytes())
        elif kind == "flip" and data:
            data[rng.randrange(len(data))] ^= 1 << rng.randrange(8)
            path.write_bytes(data)


@pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in (1, 2, 3))])
def test_answers_are_the_same_with_and_without_indexes(warehouse, write, seed):
    rng = random.Random(seed)
    stems = ["a", "ab", "abé", "x" * 253, "x" * 300]
    makers = {
        "k": lambda: rng.randrange(-3000, 3000),
        "c": lambda: rng.randrange(4),
        "s": lambda: rng.choice(stems) + "".join(rng.choices("ab~", k=rng.randrange(9))),
        "f": lambda: rng.choice([0.0, -0.0, float("nan"), float("inf"), *(rng.randrange(-999, 999) / 8,) * 60]),
        "d": lambda: rng.randrange(-9999, 9999) / 4,
    }

    def source(name, ids, count):
        columns = {
            key: [None if rng.random() < 0.002 else make() for _ in range(count)] for key, make in makers.items()
        }
        return write(name, pa.table({"id": [rng.choice(ids) for _ in range(count)]} | columns))

    def literal(column):
        value = makers[column]()
        return f"'{value}'" if column == "s" else repr(value) if abs(value) < 1e9 else "1e300d"

    def term(column):
        a, b = sorted((literal(column) for _ in "ab"), key=lambda text: text[:2])
        forms = [f"= {a}", f"= {a}", f"in ({a}, {b}, {literal(column)})", f"between {a} and {b}", "is null"]
        return f"{column} {rng.choice([*forms, *(f'{sign} {a}' for sign in ('<', '<=', '>', '>='))])}"

    def condition():
        return " and ".join(map(term, rng.choice(["k", "s", "f", "d", "ck", "cks", "sd", "kk", "cf"])))

    def compare():
        queries = "".join(f"select count(*) from @ where {condition()};" for _ in range(40))
        assert run(warehouse, queries.replace("@", "t")) == run(warehouse, queries.replace("@", "u"))

    columns = "(id number(9), k number(9), c number(1), s varchar2(400), f binary_double, d number(30, 2))"
    for name in "tu":
        run(warehouse, f"create table {name} {columns} {PARTITIONS}; create table {name}s {columns};")
    for n, key in enumerate(["k", "s, d", "f", "d desc", "c, k, s"]):
        run(warehouse, f"create index i{n} on t ({key}) local; create index j{n} on ts ({key});")
    for step in range(3):
        rows, staged = source(f"{step}.parquet", range(30000), 12000), source(f"s{step}.parquet", range(10000), 3000)
        changes = f"""update @ set k = k + 1, s = s || 'b' where {condition()};
            delete from @ where c = 1 and {term("k")};
            alter table @ exchange partition p1 with table @s {"excluding" if step == 1 else "including"} indexes;"""
        for name in "tu":
            warehouse.load(rows, into=name)
            warehouse.load(staged, into=f"{name}s")
            run(warehouse, changes.replace("@", name))
        compare()
        damage(rng, sorted(sidecars(warehouse) | sidecars(warehouse, "ts")))
        compare()
    ours, theirs = (sorted(select(warehouse, f"select id, k, c from {name}")) for name in "tu")
    assert ours == theirs
    assert warehouse.stray_files() == set()
