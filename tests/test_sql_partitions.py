"""Oracle's partitions: declaring them, changing them, naming them in statements, and the views about them."""

import bisect
import json
import random
from datetime import datetime, timedelta

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support import layout
from support.deletes import Deleter
from support.sql import OpenSession, refuse, run, select, stored
from support.warehouse import Exit, finish

RANGES = """create table t (id number(9), v varchar2(9)) partition by range (id)
  (partition a values less than (10), partition b values less than (25), partition c values less than (30));
insert into t select level, 'v' || mod(level, 3) from dual connect by level < 30;\n"""
LISTS = """create table t (id number(9), v char(3)) partition by list (v)
  (partition a values ('x', 'y'), partition b values ('z', null), partition rest values (default));
insert into t values (1, 'x'), (2, 'y'), (3, 'z'), (4, null), (5, 'q'), (6, 'r');\n"""
MONTHS = """create table t (id number(9), at date) partition by range (at) interval (numtoyminterval(1, 'month'))
  (partition old values less than (date '2024-01-01'));
insert into t values (1, date '2020-05-05'), (2, date '2024-01-31'), (3, date '2024-03-01'),
  (4, date '2024-03-20');\n"""
COMPOSITE = """create table t (id number(9), v varchar2(9)) partition by range (id) subpartition by list (v)
  subpartition template (subpartition x values ('x'), subpartition yz values ('y', 'z'))
  (partition a values less than (10),
   partition b values less than (20) (subpartition bw values ('w'), subpartition b_rest values (default)));
insert into t values (1, 'x'), (2, 'y'), (3, 'z'), (11, 'w'), (12, 'x');\n"""
HASHED = """create table t (id number(9), v number(9)) partition by hash (id) partitions 3;
insert into t select level, level from dual connect by level <= 60;\n"""


def listing(warehouse, columns="partition_name, num_rows", view="user_tab_partitions"):
    return select(warehouse, f"select {columns} from {view} where table_name = 'T';")


def subparts(warehouse):
    return listing(warehouse, "subpartition_name, num_rows", "user_tab_subpartitions")


def ids(warehouse, clause):
    return sorted(map(int, select(warehouse, f"select id from t {clause};")))


def table_of(columns, clause):
    return f"create table u ({columns}) partition by {clause};"


def ranges(*bounds, key="n", extra=""):
    parts = ", ".join(f"partition p{i} values less than ({bound})" for i, bound in enumerate(bounds))
    return table_of("n number(5), d date, s varchar2(5), g sdo_geometry", f"range ({key}) {extra} ({parts})")


def lists(*parts):
    return table_of("n number(5)", f"list (n) ({', '.join('partition ' + part for part in parts)})")


def test_bad_declarations(warehouse):
    run(warehouse, "create table other (n number);")
    for text, number in [
        (ranges(10, 10), 14037),
        (ranges("maxvalue", 10), 14037),
        (ranges("null"), 14019),
        (ranges("10.5"), 14036),
        (ranges("1, 2"), 14020),
        (ranges(1, key="n, d"), 14021),
        (ranges("1, 2", key="n, n"), 14038),
        (ranges(1, key="missing"), 904),
        (ranges(1, key="g"), 14135),
        (ranges("maxvalue", extra="interval (1)"), 14761),
        (ranges(1, extra="interval (0)"), 14753),
        (ranges(1, extra="interval (interval '1' day)"), 14752),
        (ranges("'a'", key="s", extra="interval (1)"), 14751),
        (ranges("date '2024-01-29'", key="d", extra="interval (interval '1' month)"), 14767),
        (ranges(1, extra="subpartition by range (d)"), 3001),
        (lists("a values (1)", "a values (2)"), 14013),
        (lists("a values (1, 1)"), 14311),
        (lists("a values (1)", "b values (2, 1)"), 14312),
        (lists("a values (default)", "b values (1)"), 14319),
        (lists("a values (1, default)"), 14318),
        (lists("a values less than (1)"), 14310),
        (table_of("a number, b number", "hash (a, b) partitions 2"), 3001),
        (table_of("a binary_double", "hash (a) partitions 2"), 14135),
        (table_of("a number", "hash (a) partitions 2000000"), 14299),
        ("select * from other partition (p);", 14501),
        ("alter table other drop partition p;", 14501),
    ]:
        refuse(warehouse, text, number)


@pytest.mark.parametrize(
    ("setup", "refusals"),
    [
        (
            RANGES,
            {
                "insert into t values (30, 'v')": 14400,
                "insert into t values (null, 'v')": 14400,
                "insert into t select id + 1, v from t": 14400,
                "update t set id = 99 where id = 1": 14400,
                "insert into t partition (a) values (10, 'v')": 14401,
                "insert into t partition (a) select id, v from t": 14401,
                "merge into t partition (a) using dual on (1 = 0) when not matched then insert values (12, '')": 14401,
                "select * from t partition (d)": 2149,
                "select * from t partition for (30)": 2149,
                "select * from t partition for (1, 2)": 14170,
                "select * from t subpartition (a)": 14253,
                "alter table t add partition d values less than (30)": 14074,
                "alter table t add partition a values less than (40)": 14013,
                "alter table t split partition b at (10)": 14080,
                "alter table t split partition b at (25)": 14080,
                "alter table t merge partitions a, c": 14274,
                "alter table t drop partitions a, b, c": 14083,
                "alter table t rename partition a to b": 14082,
                "alter table t drop column id": 12984,
                "alter table t modify id varchar2(9)": 14060,
            },
        ),
        (
            LISTS,
            {
                "alter table t add partition d values ('k')": 14323,
                "alter table t split partition a values ('z')": 14313,
                "alter table t split partition a values ('x', 'y')": 14314,
                "alter table t split partition rest values ('x')": 14312,
                "alter table t modify v char(5)": 14060,
                "alter table t set interval (1)": 14754,
            },
        ),
        (
            MONTHS,
            {
                "alter table t add partition d values less than (date '2030-01-01')": 14760,
                "insert into t values (9, null)": 14400,
                "alter table t rename partition old to sys_p500": 14082,
            },
        ),
        (
            COMPOSITE,
            {
                "insert into t values (1, 'w')": 14400,
                "insert into t subpartition (a_x) values (1, 'y')": 14401,
                "select * from t subpartition (b_x)": 14251,
                "alter table t merge partitions a, b": 14400,
                "alter table t merge subpartitions a_x, bw": 14624,
                "alter table t drop subpartitions bw, b_rest": 14629,
            },
        ),
        (HASHED, {"alter table t drop partition for (1)": 14255}),
    ],
    ids=["range", "list", "interval", "composite", "hash"],
)
def test_refusals(warehouse, setup, refusals):
    run(warehouse, setup)
    for text, number in refusals.items():
        refuse(warehouse, text + ";", number)


def test_statements_on_one_partition(warehouse):
    run(warehouse, RANGES)
    assert ids(warehouse, "partition (b)") == ids(warehouse, "partition for (24) x") == list(range(10, 25))
    assert "1 of 3 files" in warehouse.run("sql", "explain plan for select v from t partition (b)").stdout
    held = "insert into t values (1, 'n'), (26, 'n'); select count(*) from t partition (c); rollback;"
    assert select(warehouse, held) == ["6"]
    run(
        warehouse,
        """delete from t partition (a) where id > 2;
        update t partition (c) set id = id - 20 where id > 27;
        merge into t partition (b) using (select 10 n from dual union all select 26 from dual) on (id = n)
          when matched then update set v = 'merged';
        delete from t partition (b) where id > 10;""",
    )
    assert [ids(warehouse, f"partition ({p})") for p in "abc"] == [[1, 2, 8, 9], [10], [25, 26, 27]]
    assert ids(warehouse, "where v = 'merged'") == [10]
    snapshot = warehouse.metadata()["snapshots"][0]["snapshot-id"]
    assert ids(warehouse, f"partition (a) as of scn {snapshot}") == list(range(1, 10))


@pytest.mark.parametrize("seed", range(3))
def test_random_changes_of_ranges_match_a_model(warehouse, seed):
    chance = random.Random(seed)
    bounds, rows = [100, 200, 300], []
    text = [ranges(*bounds).replace("table u", "table t")]
    expected = []
    for step in range(40):
        i = chance.randrange(len(bounds))
        low, high = bounds[i - 1] if i else -50, bounds[i]
        this = f"partition for ({high - 1})"
        match chance.choice(["insert", "insert", "add", "split", "merge", "drop", "truncate", "move"]):
            case "insert":
                new = [chance.randrange(-50, bounds[-1]) for _ in range(20)]
                rows += new
                text.append(f"insert into t (n) values {', '.join(f'({n})' for n in new)};")
            case "add":
                bounds.append(bounds[-1] + 100)
                text.append(f"alter table t add partition values less than ({bounds[-1]});")
            case "split" if high - low > 1:
                bounds.insert(i, chance.randrange(low + 1, high))
                text.append(f"alter table t split {this} at ({bounds[i]});")
            case "merge" if i:
                del bounds[i - 1]
                text.append(f"alter table t merge partitions for ({low - 1}), for ({low}) into partition m{step};")
            case "drop" | "truncate" as verb if len(bounds) > 1:
                rows = [n for n in rows if not low <= n < high]
                bounds = [b for b in bounds if b != high or verb == "truncate"]
                text.append(f"alter table t {verb} {this};")
            case "move":
                text.append(f"alter table t move {this};")
        text.append("select high_value, num_rows from user_tab_partitions order by partition_position;")
        homes = [bisect.bisect(bounds, n) for n in rows]
        expected += [[str(bound), str(homes.count(k))] for k, bound in enumerate(bounds)]
    assert [line for line in run(warehouse, "\n".join(text)) if line and line[1].isdigit()] == expected
    assert [row[0] for row in stored(warehouse)] == sorted(rows)
    for path in warehouse.data_files():
        assert len({bisect.bisect(bounds, n) for n in pq.read_table(path)["n"].to_pylist()}) == 1


@pytest.mark.parametrize("declared", ["number", "number(9)", "number(30)"])
def test_many_intervals_in_one_batch(warehouse, declared):
    run(
        warehouse,
        f"""create table t (id {declared}) partition by range (id) interval (7) (partition p values less than (-100));
        insert into t select mod(level * 37, 500) - 120 from dual connect by level <= 500;""",
    )
    counts = [f"{high},{min(7, 387 - high)}" for high in range(-93, 387, 7)]
    assert listing(warehouse, "high_value, num_rows") == ["-100,20", *counts]


def test_keys_of_several_columns(warehouse):
    run(
        warehouse,
        """create table t (id number(9), y number(4), m varchar2(2)) partition by range (y, m) (
          partition a values less than (2024, '07'), partition b values less than (2024, maxvalue),
          partition c values less than (maxvalue, maxvalue));
        insert into t values (1, 2023, '12'), (2, 2024, '06'), (3, 2024, '07'), (4, 2024, null), (5, null, '01');
        create table l (a number, b varchar2(2)) partition by list (a, b)
          (partition p values ((1, 'a'), (2, null)), partition q values (1, 'b'));
        insert into l values (1, 'a'), (2, null), (1, 'b');""",
    )
    assert [ids(warehouse, f"partition ({p})") for p in "abc"] == [[1, 2], [3, 4], [5]]
    assert select(warehouse, "select high_value, num_rows from user_tab_partitions where table_name = 'L';") == [
        "( 1, 'a' ), ( 2, NULL ),2",
        "( 1, 'b' ),1",
    ]
    assert select(warehouse, "select partition_name, record_count from t$partitions;") == ["a,2", "b,2", "c,1"]
    assert select(warehouse, "select distinct table_owner from all_tab_partitions;") == ["MAIN"]
    assert select(warehouse, "select column_name from user_part_key_columns where name = 'T';") == ["Y", "M"]


def test_lists_change_without_moving_rows(warehouse):
    run(warehouse, LISTS)
    files = set(warehouse.data_files())
    run(
        warehouse,
        """alter table t split partition rest values ('q') into (partition q, partition rest);
        alter table t split partition a into (partition x values ('x'), partition y);
        alter table t merge partitions x, b into partition xb;
        alter table t merge partitions y, rest into partition rest;
        alter table t rename partition q to quebec;""",
    )
    assert listing(warehouse, "partition_name, high_value, num_rows") == [
        "XB,'x  ', 'z  ', NULL,3",
        "QUEBEC,'q  ',1",
        "REST,DEFAULT,2",
    ]
    assert set(warehouse.data_files()) == files
    run(warehouse, "alter table t drop partition rest; alter table t add partition k values ('k');")
    assert ids(warehouse, "") == [1, 3, 4, 5]


def test_intervals(warehouse):
    run(warehouse, MONTHS)
    columns = "partition_name, interval, num_rows"
    assert listing(warehouse, columns) == ["OLD,NO,1", "SYS_P101,YES,1", "SYS_P103,YES,2"]
    assert ids(warehouse, "partition (sys_p103)") == [3, 4]
    assert listing(warehouse, "interval", "user_part_tables") == ["NUMTOYMINTERVAL(1, 'MONTH')"]
    run(warehouse, "alter table t drop partition old; alter table t rename partition sys_p101 to january;")
    assert listing(warehouse, columns) == ["JANUARY,NO,1", "SYS_P103,YES,2"]
    run(
        warehouse,
        """insert into t values (5, date '2024-06-30');
        alter table t split partition sys_p103 at (date '2024-03-10') into (partition early, partition late);""",
    )
    assert listing(warehouse) == ["JANUARY,1", "SYS_P102,0", "EARLY,1", "LATE,1", "SYS_P106,1"]
    run(
        warehouse,
        """alter table t set interval (interval '1' day);
        insert into t values (6, date '2024-07-02'), (7, date '2024-07-03');
        alter table t drop partition for (date '2024-07-02');""",
    )
    assert listing(warehouse, columns)[-2:] == ["SYS_P106,NO,1", "SYS_P109,YES,1"]
    run(warehouse, "alter table t set interval ();")
    refuse(warehouse, "insert into t values (8, date '2024-07-04');", 14400)
    assert [row[0] for row in stored(warehouse)] == [2, 3, 4, 5, 7]


def test_list_subpartitions(warehouse):
    run(warehouse, COMPOSITE)
    assert subparts(warehouse) == ["A_X,1", "A_YZ,2", "BW,1", "B_REST,1"]
    assert ids(warehouse, "subpartition (a_yz)") == ids(warehouse, "subpartition for (5, 'z')") == [2, 3]
    run(
        warehouse,
        """alter table t split subpartition a_yz values ('y') into (subpartition ay, subpartition az);
        alter table t merge subpartitions a_x, az into subpartition axz;
        alter table t modify partition a add subpartition ak values ('k');
        alter table t truncate subpartition bw;
        alter table t drop subpartition ay;
        alter table t add partition c values less than (30);
        insert into t values (21, 'y');
        alter table t rename partition c to d;
        alter table t set subpartition template (subpartition every values (default));
        alter table t add partition e values less than (40);
        alter table t split partition b at (12) into (partition b1, partition b2);""",
    )
    generated = [f"SYS_SUBP{101 + i},{rows}" for i, rows in enumerate([0, 0, 0, 1])]
    assert subparts(warehouse) == ["AXZ,2", "AK,0", *generated, "C_X,0", "C_YZ,1", "E_EVERY,0"]


def test_adding_a_hash_partition_spreads_the_rows_again(warehouse, reader):
    run(warehouse, HASHED + "alter table t add partition extra;")
    found = [ids(warehouse, f"partition ({name})") for name in listing(warehouse, "partition_name")]
    assert [bool(part) for part in found] == [True] * 4
    assert sorted(n for part in found for n in part) == list(range(1, 61))
    assert reader.matching_ids(warehouse, "t", [("id", "=", 7), ("id", "=", 60)]) == [[7], [60]]
    assert len(warehouse.table().scan("id = 7").plan_files()) == 1


@pytest.mark.parametrize(
    ("declared", "bound", "spelled"),
    [
        (
            "date",
            "date '2024-05-01'",
            "TO_DATE(' 2024-05-01 00:00:00', 'SYYYY-MM-DD HH24:MI:SS', 'NLS_CALENDAR=GREGORIAN')",
        ),
        ("timestamp(3)", "timestamp '2024-05-01 01:00:00'", "TIMESTAMP' 2024-05-01 01:00:00'"),
        ("timestamp with time zone", "timestamp '2024-05-01 01:00:00 +01:00'", "TIMESTAMP' 2024-05-01 00:00:00+00:00'"),
        ("number", "-100.50", "-100.5"),
        ("number(5,2)", "100", "100"),
        ("binary_double", "0.25", "0.25"),
        ("varchar2(9)", "'o''clock'", "'o''clock'"),
        ("raw(4)", "hextoraw('00FF')", "HEXTORAW('00FF')"),
    ],
)
def test_high_value_is_an_expression(warehouse, declared, bound, spelled):
    text = f"""create table t (k {declared}) partition by range (k) (partition p values less than ({bound}));
    declare
      high {declared};
    begin
      for r in (select high_value from user_tab_partitions) loop
        execute immediate 'select ' || r.high_value || ' from dual' into high;
        execute immediate 'begin :v := ' || r.high_value || '; end;' using out high;
        if high = {bound} then null; else raise_application_error(-20000, r.high_value); end if;
      end loop;
    end;\n/\n"""
    run(warehouse, text)
    assert listing(warehouse, "high_value") == [spelled]


HOURS = """create table t (id number(9), at timestamp(3)) partition by range (at)
  (partition p1 values less than (timestamp '2024-05-01 00:00:00'));\n"""


def adding(count, then=""):
    return f"""declare
      t timestamp(3) := timestamp '2024-05-01 00:00:00';
    begin
      for n in 2 .. {count} loop
        t := t + interval '1' hour;
        execute immediate 'alter table t add partition p' || n ||
          ' values less than (timestamp ''' || to_char(cast(t as date), 'YYYY-MM-DD HH24:MI:SS') || ''')';
      end loop;
      {then}
    end;\n/\n"""


def test_a_year_of_hours_is_one_small_commit(warehouse):
    run(warehouse, HOURS + adding(8761))
    assert len(warehouse.metadata()["metadata-log"]) == 1
    assert warehouse.metadata_path().stat().st_size < 4000
    assert select(warehouse, "select count(*), max(partition_position) from user_tab_partitions;") == ["8761,8761"]
    assert [str(field.transform) for field in warehouse.table().spec().fields] == ["hour"]


@pytest.mark.parametrize(
    ("then", "status"),
    [
        ("raise no_data_found;", None),
        ("rollback;", Exit.OK),
        ("insert into t values (1, t - 0.01); rollback;", Exit.OK),
        ("execute immediate 'alter table t add partition p2 values less than (maxvalue)';", Exit.SQL),
        (
            """execute immediate 'alter table t add partition q values less than (date ''2030-01-01''),
           partition q values less than (maxvalue)'; exception when others then null;""",
            Exit.OK,
        ),
    ],
)
def test_gathered_partitions_stay_whatever_follows(warehouse, then, status):
    run(warehouse, HOURS + adding(4, then), expect=status)
    assert listing(warehouse, "partition_name") == ["P1", "P2", "P3", "P4"]


@pytest.mark.parametrize("change", ["add partition p2 values less than (maxvalue)", "add note varchar2(9)"])
def test_gathered_partitions_are_checked_against_another_writers(warehouse, change):
    run(warehouse, HOURS)
    fill_the_pipe = "for n in 1 .. 200 loop dbms_output.put_line(rpad('x', 2000)); end loop;"
    block = warehouse.start("sql")
    block.stdin.write(("set serveroutput on\n" + adding(2, fill_the_pipe)).encode())
    block.stdin.flush()
    block.stdout.readline()
    run(warehouse, f"alter table t {change}")
    assert "adding the last 1 partitions" in finish(block, Exit.SQL).stderr


def test_a_block_uses_the_partitions_that_it_has_added(warehouse):
    then = """t := t - 0.01; insert into t partition for (t) values (7, t);"""
    run(warehouse, HOURS + adding(3, then))
    assert listing(warehouse) == ["P1,0", "P2,0", "P3,1"]


def test_a_write_under_old_bounds_does_not_commit(warehouse):
    run(warehouse, RANGES)
    session = OpenSession(warehouse)
    session.send("insert into t select 12, 'late' from dual;")
    run(warehouse, "alter table t drop partition b;")
    session.close(Exit.CONFLICT)
    assert 12 not in ids(warehouse, "")


def append_from_pyiceberg(warehouse, numbers):
    table = warehouse.table()
    table.append(pa.table({"id": numbers, "v": ["theirs"] * len(numbers)}, table.schema().as_arrow()))


def test_another_engines_file_may_straddle_edges(warehouse):
    run(warehouse, RANGES + "truncate table t;")
    append_from_pyiceberg(warehouse, [1, 11, 12, 26])
    assert ids(warehouse, "partition (b)") == [11, 12]
    assert select(warehouse, "select count(*) from t partition (b);") == ["2"]
    assert listing(warehouse) == ["A,1", "B,2", "C,1"]
    run(warehouse, "delete from t partition (a);")
    append_from_pyiceberg(warehouse, [2, 13])
    run(warehouse, "alter table t truncate partition b;")
    assert [row[0] for row in stored(warehouse)] == [2, 26]


@pytest.mark.parametrize(
    ("statement", "left"),
    [
        ("delete from t where id = 1", [11, 999]),
        ("alter table t truncate partition b", [1, 999]),
        ("alter table t move partition b", [1, 11, 999]),
        ("alter table t move", [1, 11, 999]),
    ],
)
def test_rows_beyond_the_last_bound_stay_when_their_file_is_rewritten(warehouse, statement, left):
    run(warehouse, RANGES + "truncate table t;")
    append_from_pyiceberg(warehouse, [1, 11, 999])
    run(warehouse, statement)
    assert [row[0] for row in stored(warehouse)] == left
    assert select(warehouse, "select record_count from t$partitions where partition_name = '(none)'") == ["1"]


def test_another_engines_deletes_are_followed(warehouse):
    run(warehouse, RANGES)
    path = next(str(p) for p in warehouse.data_files() if pq.read_table(p)["id"][0].as_py() == 1)
    (location,) = (task.file.file_path for task in warehouse.table().scan().plan_files() if path in task.file.file_path)
    Deleter(warehouse).positions(location, [(location, 0)])
    assert listing(warehouse) == ["A,8", "B,15", "C,5"]
    result = warehouse.run(
        "sql", "create table s for exchange with table t; alter table t exchange partition a with table s"
    )
    assert "deletes" in result.stderr
    assert [row[0] for row in stored(warehouse, "s")] == list(range(2, 10))


@pytest.mark.parametrize("step", [timedelta(days=1), timedelta(hours=30)], ids=["aligned", "unaligned"])
def test_other_engines_prune(warehouse, reader, step):
    edges = [datetime(2024, 5, 1) + step * i for i in range(5)]
    parts = ", ".join(f"partition p{i} values less than (timestamp '{edge}')" for i, edge in enumerate(edges))
    run(
        warehouse,
        f"""create table t (id number(9), seen timestamp) partition by range (seen) ({parts});
        insert into t select level, timestamp '2024-05-01 00:00:00' + numtodsinterval(level, 'hour')
          from dual connect by level < 96;""",
    )
    moment = datetime(2024, 5, 2, 12)
    assert reader.matching_ids(warehouse, "t", [("seen", "=", moment), ("seen", "<", moment)]) == [
        [36],
        [*range(1, 36)],
    ]
    assert len(warehouse.data_files()) == 4
    assert len(warehouse.table().scan(f"seen = '{moment.isoformat()}'").plan_files()) == 1


def test_inspect_and_the_metadata_view_use_the_names(warehouse):
    run(warehouse, RANGES)
    report = json.loads(warehouse.run("inspect", "t", json=True).stdout)
    assert [(p["partition"], p["rows"]) for p in report["partitions"]] == [("a", 9), ("b", 15), ("c", 5)]
    assert select(warehouse, "select partition_name, record_count from t$partitions;") == ["a,9", "b,15", "c,5"]
    assert select(warehouse, "select partitioned from user_tables;") == ["YES"]


@pytest.mark.parametrize("on_load", ["yes", "no"])
@pytest.mark.parametrize("on_movement", ["yes", "no"])
def test_when_rows_are_clustered(warehouse, on_load, on_movement):
    def is_sorted():
        values = warehouse.read()["n"].to_pylist()
        return values == sorted(values)

    rows = "insert into t select mod(level * 37, 101) from dual connect by level <= 100; commit;"
    clause = f"clustering by linear order (n) {on_load} on load {on_movement} on data movement"
    run(warehouse, f"create table t (n number(5)) {clause}; {rows}")
    assert is_sorted() == (on_load == "yes")
    run(warehouse, f"alter table t drop clustering; truncate table t; {rows}")
    assert not is_sorted()
    assert not warehouse.table().sort_order().fields
    run(warehouse, f"alter table t add {clause}; alter table t move;")
    assert is_sorted() == (on_movement == "yes")
    assert len(warehouse.table().sort_order().fields) == 1


def test_a_staging_table_keeps_no_history(warehouse):
    run(warehouse, "create table t (n number) for staging;" + "insert into t values (1); truncate table t;" * 5)
    assert len(warehouse.metadata()["snapshots"]) == 2
    assert sum(path.suffix == ".parquet" for path in layout.stored_files(warehouse.path)) == 1
