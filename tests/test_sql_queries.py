"""Queries with Oracle's meaning, against answers worked out by hand or in Python."""

import random
import statistics
from decimal import Decimal as D

import pyarrow as pa
import pytest

from support import sql
from support.queries import FORCED, answers, insert
from support.warehouse import Warehouse

STAFF = """
CREATE TABLE dept (id NUMBER(4) NOT NULL, name VARCHAR2(20));
INSERT INTO dept VALUES (10, 'sales'), (20, 'ops'), (30, 'empty');
CREATE TABLE emp (id NUMBER(6), name VARCHAR2(20), dept NUMBER(4), pay NUMBER(10,2), hired DATE, boss NUMBER(6));
INSERT INTO emp VALUES
  (1, 'ann', 10, 100.50, DATE '2020-01-01', NULL), (2, 'bob', 10, 200, DATE '2020-01-05', 1),
  (3, 'cy', 20, 200, DATE '2021-03-01', 1), (4, 'Di', 20, NULL, DATE '2022-01-01', 3),
  (5, 'ed', NULL, 50, NULL, 3), (6, 'flo', 10, 75.25, DATE '2020-01-06', 2);
CREATE VIEW doubled (who, twice) AS SELECT id, pay * 2 FROM emp WHERE id > 1;
CREATE TABLE mixed (kind VARCHAR2(5), text VARCHAR2(5));
INSERT INTO mixed VALUES ('word', 'abc'), ('num', '7'), ('num', '12');
"""

# A list of single values stands for rows of one column, and a number for an error.
CASES = {
    # Names
    "SELECT * FROM dual": ["X"],
    "SELECT d.*, main.emp.name FROM dept d, emp WHERE d.id = dept AND emp.id = 3": [(20, "ops", "cy")],
    "SELECT twice FROM doubled WHERE who = 6": [D("150.5")],
    "SELECT nope FROM emp": 904,
    "SELECT emp.id FROM emp e": 904,
    "SELECT x.* FROM emp": 904,
    "SELECT id FROM emp, dept": 918,
    "SELECT 1 FROM nowhere": 942,
    "SELECT id a, pay a FROM emp ORDER BY a": 960,
    # Order
    "SELECT id FROM emp ORDER BY pay, id DESC": [5, 6, 1, 3, 2, 4],
    "SELECT id FROM emp ORDER BY pay DESC, 1": [4, 2, 3, 1, 6, 5],
    "SELECT id FROM emp ORDER BY pay DESC NULLS LAST, 1 FETCH FIRST 2 ROWS ONLY": [2, 3],
    "SELECT name FROM emp WHERE id IN (1, 4) ORDER BY name": ["Di", "ann"],
    "SELECT -id id FROM emp WHERE id < 3 ORDER BY id": [-2, -1],
    "SELECT id FROM emp ORDER BY 2": 1785,
    "SELECT DISTINCT dept FROM emp ORDER BY -dept": [20, 10, None],
    "SELECT DISTINCT dept FROM emp ORDER BY pay": 1791,
    "SELECT id FROM emp OFFSET 2 ROWS FETCH NEXT 2.9 ROWS ONLY": [3, 4],
    "SELECT id FROM emp FETCH FIRST NULL ROWS ONLY": [],
    "SELECT pay FROM emp ORDER BY pay FETCH FIRST 4 ROWS WITH TIES": [50, D("75.25"), D("100.5"), 200, 200],
    "SELECT id FROM emp ORDER BY id FETCH FIRST 34 PERCENT ROWS ONLY": [1, 2, 3],
    # ROWNUM and LEVEL
    "SELECT id FROM emp WHERE ROWNUM <= 2 ORDER BY id DESC": [2, 1],
    "SELECT id FROM (SELECT id FROM emp ORDER BY id DESC) WHERE ROWNUM < 3": [6, 5],
    "WITH s AS (SELECT id FROM emp ORDER BY -id) SELECT id FROM s WHERE ROWNUM = 1": [6],
    "SELECT ROWNUM, id FROM emp WHERE dept = 20": [(1, 3), (2, 4)],
    "SELECT id FROM emp WHERE ROWNUM > 1": [],
    "SELECT id FROM emp WHERE ROWNUM = 2": [],
    "SELECT id FROM emp WHERE ROWNUM IN (1, 2, 4)": [1, 2],
    "SELECT id FROM emp WHERE MOD(ROWNUM, 3) > 0": [1, 2],
    "SELECT COUNT(*) FROM emp WHERE ROWNUM <= 4": [4],
    """SELECT * FROM (SELECT a.*, ROWNUM n FROM (SELECT name FROM emp ORDER BY pay DESC, id) a WHERE ROWNUM <= 4)
       WHERE n > 2""": [("cy", 3), ("ann", 4)],
    "SELECT LEVEL, ROWNUM FROM dual CONNECT BY LEVEL <= 2": [(1, 1), (2, 2)],
    "SELECT LEVEL FROM dual CONNECT BY LEVEL <= 0": [1],
    "SELECT LEVEL, ROWNUM FROM dual WHERE LEVEL > 2 CONNECT BY ROWNUM < 5": [(3, 1), (4, 2)],
    "SELECT n FROM (SELECT LEVEL n FROM dual CONNECT BY 1 = 1) WHERE ROWNUM <= 2": [1, 2],
    "SELECT SUM(LEVEL) FROM dual CONNECT BY LEVEL <= (SELECT MAX(id) * 10000 FROM emp)": [sum(range(60001))],
    """SELECT REGEXP_SUBSTR(s, '[^,]+', 1, LEVEL) FROM (SELECT 'a,b' s FROM dual)
       CONNECT BY REGEXP_SUBSTR(s, '[^,]+', 1, LEVEL) IS NOT NULL""": ["a", "b"],
    "SELECT LEVEL FROM dual": 1788,
    # Joins
    "SELECT d.id, COUNT(e.id) FROM emp e, dept d WHERE e.dept(+) = d.id AND e.pay(+) > 100 GROUP BY d.id ORDER BY 1": [
        (10, 2),
        (20, 1),
        (30, 0),
    ],
    """SELECT d.id, e.id, b.id FROM emp b, emp e, dept d WHERE b.id(+) = e.boss AND e.dept(+) = d.id AND d.id > 10
       ORDER BY 1, 2""": [(20, 3, 1), (20, 4, 3), (30, None, None)],
    "SELECT 1 FROM emp e, dept d WHERE e.dept(+) = d.id AND d.name(+) = e.name": 1416,
    "SELECT 1 FROM emp e, dept d WHERE e.dept(+) = d.id(+)": 1468,
    "SELECT d.id FROM dept d LEFT JOIN emp e ON e.dept = d.id WHERE e.id IS NULL": [30],
    "SELECT id FROM emp FULL JOIN dept USING (id) WHERE id > 5 ORDER BY 1": [6, 10, 20, 30],
    "SELECT * FROM (SELECT id dept, name d FROM dept) NATURAL JOIN (SELECT id, dept FROM emp) WHERE id = 3": [
        (20, "ops", 3)
    ],
    """SELECT d.id, x.name FROM dept d
       OUTER APPLY (SELECT name FROM emp WHERE dept = d.id ORDER BY pay FETCH FIRST 1 ROW ONLY) x ORDER BY 1""": [
        (10, "flo"),
        (20, "cy"),
        (30, None),
    ],
    "SELECT d.id FROM dept d OUTER APPLY (SELECT d.id x FROM emp WHERE dept = d.id) WHERE x IS NULL": [30],
    "SELECT n FROM dept d, LATERAL (SELECT COUNT(*) n FROM emp WHERE dept = d.id) ORDER BY d.id": [3, 2, 0],
    # Subqueries
    "SELECT id FROM emp WHERE pay = (SELECT MAX(pay) FROM emp)": [2, 3],
    "SELECT (SELECT id FROM emp WHERE id > 6) FROM dual": [None],
    "SELECT (SELECT id FROM emp) FROM dual": 1427,
    "SELECT (SELECT id FROM emp WHERE dept = d.id) FROM dept d": 1427,
    "SELECT CASE WHEN id > 0 THEN 1 ELSE (SELECT id FROM emp) END FROM dept": [1, 1, 1],
    "SELECT (SELECT id, name FROM dept) FROM dual": 913,
    "SELECT id FROM dept WHERE id NOT IN (SELECT dept FROM emp)": [],
    "SELECT id FROM emp WHERE pay >= ALL (SELECT pay FROM emp WHERE dept = 10) ORDER BY 1": [2, 3],
    "SELECT id FROM emp WHERE (dept, pay) IN (SELECT dept, MAX(pay) FROM emp GROUP BY dept) ORDER BY 1": [2, 3],
    "SELECT id FROM emp WHERE (dept, pay) NOT IN (SELECT dept, MAX(pay) FROM emp GROUP BY dept) ORDER BY 1": [1, 6],
    """SELECT (SELECT name FROM (SELECT name FROM emp WHERE dept = d.id ORDER BY pay) WHERE ROWNUM = 1)
       FROM dept d ORDER BY id""": ["flo", "cy", None],
    "SELECT (SELECT name FROM dept WHERE id = e.dept) FROM emp e GROUP BY dept ORDER BY 1": ["ops", "sales", None],
    "SELECT (SELECT name FROM dept WHERE id = e.boss) FROM emp e GROUP BY dept": 979,
    # WITH and set operations
    "WITH s (d, n) AS (SELECT dept, COUNT(*) FROM emp GROUP BY dept) SELECT a.d FROM s a, s b WHERE a.n > b.n + 1": [
        10
    ],
    """WITH t (id, path, part) AS (
         SELECT id, name, 1 FROM emp WHERE boss IS NULL
         UNION ALL SELECT e.id, path || '/' || name, part / 2 FROM emp e JOIN t ON e.boss = t.id)
       SELECT path, part FROM t WHERE id > 4 ORDER BY id""": [
        ("ann/cy/ed", D("0.25")),
        ("ann/bob/flo", D("0.25")),
    ],
    "SELECT dept FROM emp UNION SELECT id FROM dept MINUS SELECT 10 FROM dual ORDER BY dept": [20, 30, None],
    "SELECT id FROM dept MINUS SELECT 10 FROM dual MINUS SELECT 20 FROM dual": [30],
    "SELECT dept FROM emp INTERSECT SELECT NULL FROM dual": [None],
    "SELECT NULL FROM dual UNION ALL SELECT 1.5 FROM dual UNION ALL SELECT 100 FROM dual": [None, D("1.5"), 100],
    "SELECT SUM(n) FROM (" + " UNION ALL ".join(f"SELECT {n} n FROM dual" for n in range(1200)) + ")": [719400],
    "SELECT 1 FROM dual UNION SELECT 1, 2 FROM dual": 1789,
    "SELECT 1 FROM dual UNION SELECT 'a' FROM dual": 1790,
    # Groups
    "SELECT COUNT(*), COUNT(pay), COUNT(DISTINCT pay), SUM(pay), AVG(pay) FROM emp": [
        (6, 5, 4, D("625.75"), D("125.15"))
    ],
    "SELECT COUNT(*), SUM(pay), AVG(pay), STDDEV(pay), MEDIAN(pay) FROM emp WHERE id < 0": [
        (0, None, None, None, None)
    ],
    "SELECT STDDEV(pay), STDDEV_SAMP(pay), CORR(id, 1) FROM emp WHERE id = 1": [(0, None, None)],
    "SELECT MOD(id, 2) + 1 FROM emp GROUP BY MOD(id, 2) HAVING SUM(id) > 10": [1],
    "SELECT MOD(id, 2) odd, COUNT(*) n FROM emp GROUP BY odd HAVING n > 2 ORDER BY odd": [(0, 3), (1, 3)],
    "SELECT MAX(COUNT(*)) FROM emp GROUP BY dept": [3],
    "SELECT dept, GROUPING(dept), COUNT(*) FROM emp GROUP BY ROLLUP (dept) ORDER BY 2, 1": [
        (10, 0, 3),
        (20, 0, 2),
        (None, 0, 1),
        (None, 1, 6),
    ],
    "SELECT GROUPING_ID(dept, boss) g, SUM(id) FROM emp WHERE id = 3 GROUP BY CUBE (dept, boss) ORDER BY g": [
        (g, 3) for g in range(4)
    ],
    """SELECT n FROM (SELECT dept, COUNT(*) n FROM emp GROUP BY GROUPING SETS ((dept), ()))
       WHERE dept IS NULL ORDER BY 1""": [1, 6],
    "SELECT LISTAGG(name, ',') WITHIN GROUP (ORDER BY id DESC) FROM emp WHERE dept = 10": ["flo,bob,ann"],
    "SELECT LISTAGG(DISTINCT pay, ' ') WITHIN GROUP (ORDER BY pay) FROM emp": ["50 75.25 100.5 200"],
    """SELECT SUM(id) KEEP (DENSE_RANK LAST ORDER BY pay NULLS FIRST), MIN(name) KEEP (DENSE_RANK LAST ORDER BY pay),
              COUNT(*) KEEP (DENSE_RANK FIRST ORDER BY dept) FROM emp""": [(5, "Di", 3)],
    "SELECT TO_CHAR(MEDIAN(hired), 'YYYY-MM-DD HH24') FROM emp WHERE id IN (2, 6)": ["2020-01-05 12"],
    "SELECT name, COUNT(*) FROM emp": 937,
    "SELECT name FROM emp GROUP BY dept": 979,
    "SELECT 1 FROM emp WHERE SUM(pay) > 0": 934,
    "SELECT PERCENTILE_CONT(2) WITHIN GROUP (ORDER BY pay) FROM emp": 30493,
    # Windows
    "SELECT RANK() OVER (ORDER BY pay DESC) FROM emp ORDER BY id": [4, 2, 2, 1, 6, 5],
    "SELECT LAG(pay, 2, 0) OVER (ORDER BY id) FROM emp WHERE id < 4 ORDER BY id": [0, 0, D("100.5")],
    "SELECT LAST_VALUE(pay IGNORE NULLS) OVER (ORDER BY id) FROM emp WHERE dept = 20": [200, 200],
    "SELECT COUNT(*) OVER (ORDER BY hired RANGE 4 PRECEDING) FROM emp WHERE dept = 10 ORDER BY id": [1, 2, 2],
    "SELECT COUNT(*) OVER (ORDER BY hired RANGE INTERVAL '1' YEAR PRECEDING) FROM emp WHERE dept = 20 ORDER BY id": [
        1,
        2,
    ],
    "SELECT SUM(id) OVER (ORDER BY id RANGE BETWEEN 1.5 PRECEDING AND CURRENT ROW) FROM emp WHERE id < 4 ORDER BY id": [
        1,
        3,
        5,
    ],
    "SELECT RATIO_TO_REPORT(COUNT(*)) OVER () FROM emp WHERE id < 6 GROUP BY dept ORDER BY dept": [
        D("0.4"),
        D("0.4"),
        D("0.2"),
    ],
    "SELECT MAX(name) KEEP (DENSE_RANK FIRST ORDER BY pay) OVER (PARTITION BY dept) FROM emp WHERE dept = 10": ["flo"]
    * 3,
    "SELECT r FROM (SELECT id, ROW_NUMBER() OVER (ORDER BY id) r FROM emp) WHERE id = 5": [5],
    "SELECT 1 FROM emp WHERE RANK() OVER (ORDER BY id) = 1": 30483,
    "SELECT ROW_NUMBER() OVER () FROM emp": 30485,
    # What fails is reached only behind its guard, and text stays text.
    "SELECT text FROM mixed WHERE kind = 'num' AND TO_NUMBER(text) > 10": ["12"],
    "SELECT n FROM (SELECT kind, TO_NUMBER(text) n FROM mixed) WHERE kind = 'num'": [7, 12],
    "SELECT SUM(CASE WHEN kind = 'num' THEN TO_NUMBER(text) END) FROM mixed": [19],
    "SELECT SUM(TO_NUMBER(text)) FROM mixed": 1722,
    "SELECT SUM(1 / (id - 6)) FROM emp": 1476,
    """SELECT MAX('''); SELECT $1 --') "a) b" FROM emp""": ["'); SELECT $1 --"],
}


@pytest.fixture(scope="module")
def staff(tmp_path_factory):
    warehouse = Warehouse(tmp_path_factory.mktemp("staff"))
    sql.run(warehouse, STAFF)
    return warehouse


@pytest.mark.parametrize("env", [None, FORCED], ids=["chosen", "duckdb"])
@pytest.mark.threads
def test_answers(staff, env):
    expected = {
        query: answer if isinstance(answer, int) else [row if isinstance(row, tuple) else (row,) for row in answer]
        for query, answer in CASES.items()
    }
    found = dict(zip(CASES, answers(staff, CASES, env), strict=True))
    assert {query: answer for query, answer in found.items() if answer != expected[query]} == {}


def test_result_names(staff):
    header = sql.run(staff, 'SELECT e.id, pay * 2, name "Who", COUNT(*) OVER () n FROM emp e WHERE 1 = 0;')[0]
    assert header == ["id", "pay*2", "Who", "n"]


def test_unquoted_name_finds_mixed_case_column(warehouse):
    table = pa.table({"InvoiceNo": [1], "ID": [2], "id": [3]})
    catalog = warehouse.catalog()
    catalog.create_namespace("main")
    catalog.create_table("main.t", table.schema).append(table)
    assert answers(warehouse, ['SELECT invoiceno, "InvoiceNo", id FROM t', 'SELECT "Invoiceno" FROM t']) == [
        [(1, 1, 3)],
        904,
    ]


def test_statistics_agree_with_python(warehouse):
    rng = random.Random(1)
    groups = {size: [D(rng.randrange(10**17)).scaleb(-4) for _ in range(size)] for size in (2, 3, 4, 10, 101)}
    rows = [(size, v) for size, values in groups.items() for v in [*values, None]]
    sql.run(warehouse, "CREATE TABLE t (g NUMBER(3), v NUMBER(20,4));\n" + insert("t", rows))
    calls = [
        "MEDIAN(v)",
        "PERCENTILE_CONT(0.35) WITHIN GROUP (ORDER BY v)",
        "PERCENTILE_DISC(0.5) WITHIN GROUP (ORDER BY v DESC)",
        "ROUND(AVG(v), 12)",
        "STDDEV(v)",
    ]
    over = [call.replace("AVG(v)", "AVG(v) @") if "AVG" in call else f"{call} @" for call in calls]
    grouped, windowed = answers(
        warehouse,
        [
            f"SELECT g, {', '.join(calls)} FROM t GROUP BY g ORDER BY g",
            f"SELECT DISTINCT g, {', '.join(over).replace('@', 'OVER (PARTITION BY g)')} FROM t ORDER BY g",
        ],
    )
    assert [row[0] for row in grouped + windowed] == list(groups) * 2
    for size, median, continuous, discrete, mean, deviation in grouped + windowed:
        values = groups[size]
        assert median == statistics.median(values)
        assert continuous == statistics.quantiles(values, n=20, method="inclusive")[6]
        assert discrete == statistics.median_high(values)
        assert mean == round(sum(values) / size, 12)
        assert float(deviation) == pytest.approx(float(statistics.stdev(values)), rel=1e-12)


def test_explain_shows_path_and_pruning(warehouse):
    sql.run(
        warehouse,
        """CREATE ICEBERG TABLE t (day DATE, n INT, note STRING) PARTITION BY (day);
           INSERT INTO t SELECT DATE '2024-01-01' + MOD(LEVEL, 10), LEVEL, 'x' FROM dual CONNECT BY LEVEL <= 100;""",
    )

    def plan(query):
        return warehouse.run("sql", f"EXPLAIN PLAN FOR {query}").stdout

    direct = plan("SELECT n FROM (SELECT * FROM t) WHERE day > TIMESTAMP '2024-01-08 12:00:00'")
    assert "Path: direct" in direct
    assert "Columns: day, n\n" in direct
    assert "2 of 10 files" in direct
    joined = plan("WITH w AS (SELECT * FROM t) SELECT 1 FROM w JOIN t USING (n) WHERE w.day = DATE '2024-01-02'")
    assert "DuckDB, for a join" in joined
    assert "1 of 10 files" in joined
    assert "10 of 10 files" in joined
    assert "counted from its metadata" in plan("SELECT COUNT(*) FROM t")


def test_direct_path_needs_no_duckdb(staff):
    queries = [
        "SELECT who FROM doubled WHERE twice > (SELECT COUNT(*) * 50 FROM emp) AND ROWNUM = 1",
        "SELECT COUNT(*) FROM dual WHERE MOD(LEVEL, 2) = 0 CONNECT BY LEVEL <= 100000",
    ]
    assert answers(staff, queries, {"CALVE_DUCKDB": "/no/such/library"}) == [[(2,)], [(50000,)]]


@pytest.mark.parametrize("env", [None, FORCED], ids=["chosen", "duckdb"])
def test_late_error_loads_nothing(warehouse, env):
    sql.run(warehouse, "CREATE TABLE t (n NUMBER);")
    sql.refuse(
        warehouse, "INSERT INTO t SELECT 1 / (LEVEL - 200000) FROM dual CONNECT BY LEVEL <= 200000;", 1476, env=env
    )


@pytest.mark.parametrize("env", [None, FORCED], ids=["chosen", "duckdb"])
def test_computed_numbers_round_and_stored_ones_must_fit(warehouse, env):
    setup = """CREATE TABLE s (x NUMBER(5,1)); INSERT INTO s VALUES (2.5);
               CREATE ICEBERG TABLE t (n BIGINT, tag STRING DEFAULT 'd');
               INSERT INTO t (n) SELECT x * 3 FROM s; INSERT INTO t (n) SELECT MAX(x) FROM s;"""
    sql.run(warehouse, setup, env=env)
    assert sql.stored(warehouse) == [(3, "d"), (8, "d")]
    query = "INSERT INTO t (n) WITH w AS (SELECT x FROM s) SELECT x FROM w"
    assert "2.5" in warehouse.run("sql", query, expect=3, env=env).stderr


@pytest.mark.parametrize("env", [None, FORCED], ids=["chosen", "duckdb"])
def test_stored_functions_and_variables(warehouse, env):
    script = """
        CREATE FUNCTION paid(d NUMBER) RETURN NUMBER IS n NUMBER;
        BEGIN SELECT COUNT(pay) INTO n FROM emp WHERE dept = d; RETURN n; END;
        /
        CREATE TABLE t (dept NUMBER(4), n NUMBER(4));
        BEGIN
          FOR r IN (SELECT id FROM dept ORDER BY id) LOOP
            INSERT INTO t SELECT d.id, paid(d.id) FROM dept d JOIN emp e ON e.id = paid(d.id) WHERE d.id = r.id;
          END LOOP;
          INSERT INTO t SELECT -id, paid(id) FROM dept WHERE paid(id) = 0;
        END;
        /
    """
    sql.run(warehouse, STAFF + script, env=env)
    assert sql.stored(warehouse) == [(-30, 0), (10, 3), (20, 1)]


@pytest.mark.parametrize("query", ["SELECT 1 / n FROM x WHERE k = 'b'", "SELECT n FROM x WHERE k = 'b' AND 1 / n > 0"])
def test_error_names_its_line_of_the_file(warehouse, write, query):
    path = write("x.csv", "a,0\nb,1\na,2\nb,0\n")
    sql.run(
        warehouse,
        f"""CREATE DIRECTORY d AS '{path.parent}'; CREATE TABLE t (n NUMBER);
            CREATE TABLE x (k CHAR(1), n NUMBER) ORGANIZATION EXTERNAL (TYPE ORACLE_LOADER
              DEFAULT DIRECTORY d ACCESS PARAMETERS (FIELDS TERMINATED BY ',') LOCATION ('x.csv'));""",
    )
    assert "x.csv line 4" in sql.refuse(warehouse, f"INSERT INTO t {query};", 1476)


def test_a_recursion_over_a_cycle_ends(warehouse):
    cycle = "WITH r (n) AS (SELECT 1 FROM dual UNION ALL SELECT 3 - n FROM r) SELECT count(*) FROM r"
    assert answers(warehouse, [cycle]) == [32044]


@pytest.mark.parametrize("env", [None, FORCED])
def test_a_volatile_operand_is_evaluated_once(warehouse, env):
    coin, rows = "trunc(dbms_random.value(0, 2))", "FROM dual CONNECT BY LEVEL <= 500"
    always = [
        f"nvl(nullif({coin}, 1), 0) = 0",
        f"NOT {coin} BETWEEN 0.2 AND 0.8",
        f"{coin} IN (n - n, n / n)",
        f"CASE WHEN mod(n, 3) = 0 THEN 1 WHEN {coin} + n IN (n, nvl(nullif({coin} + n, n), n + 1)) THEN 1 END = 1",
    ]
    queries = [f"SELECT count(*) FROM (SELECT LEVEL n {rows}) WHERE {condition}" for condition in always]
    assert answers(warehouse, queries, env) == [[(500,)]] * len(always)


def test_distinct_keeps_two_draws_apart(warehouse):
    draws = "SELECT DISTINCT dbms_random.value a, dbms_random.value b FROM dual CONNECT BY LEVEL <= 50"
    assert answers(warehouse, [f"SELECT count(*) FROM ({draws}) WHERE a <> b"]) == [[(50,)]]
