"""Seeded random queries: the direct path against DuckDB's, and joins, subqueries and windows against SQLite.
The tables have many small files, so that a condition that prunes wrongly loses rows."""

import os
import random
import sqlite3
from decimal import Decimal

import pytest

from support import sql
from support.queries import FORCED, answers, insert, unordered
from support.warehouse import Warehouse

SEEDS = range(int(os.environ.get("CALVE_TEST_SEEDS", "1")))
COMPARISONS = ["=", "<>", "<", "<=", ">", ">="]


class Expressions:
    """Over the table `wide`."""

    def __init__(self, rng):
        self.rng = rng

    def pick(self, depth, leaves, forms):
        if depth <= 0 or self.rng.random() < 0.3:
            return self.rng.choice(leaves)
        makers = {"N": self.number, "S": self.string, "D": self.date, "C": self.condition}
        form = self.rng.choice(forms).replace("~", self.rng.choice(COMPARISONS))
        head, *parts = form.split("$")
        return "(" + head + "".join(makers[part[0]](depth - 1) + part[1:] for part in parts) + ")"

    def number(self, depth):
        leaves = ["i", "big", "money", "bare", "NULL + 0", str(self.rng.randint(-3, 9)), "2.5", "1e10"]
        forms = ["$N + $N", "$N - $N", "$N * $N", "$N / NULLIF($N, 0)", "NVL($N, $N)", "ROUND($N, 1)", "LENGTH($S)"]
        forms += ["CASE WHEN $C THEN $N ELSE $N END", "GREATEST($N, $N)", "TRUNC($D) - day", "DECODE($N, $N, $N)"]
        return self.pick(depth, [f"({leaf})" for leaf in leaves], forms)

    def string(self, depth):
        forms = [
            "$S || $S",
            "UPPER($S)",
            "SUBSTR($S, 2)",
            "TO_CHAR($N)",
            "COALESCE($S, $S)",
            "CASE WHEN $C THEN $S END",
        ]
        return self.pick(depth, ["word", "padded", "plain", "''", "'a'", "'b '", "'é'"], forms)

    def date(self, depth):
        day = f"2024-01-0{self.rng.randint(1, 9)}"
        leaves = ["day", "moment", f"DATE '{day}'", f"TIMESTAMP '{day} 12:00:00'"]
        return self.pick(depth, leaves, ["$D + 1.5", "TRUNC($D)", "NVL($D, $D)", "$D - INTERVAL '3' HOUR"])

    def condition(self, depth):
        forms = ["$N ~ $N", "$N ~ $N", "$S ~ $S", "$D ~ $D", "$N BETWEEN $N AND $N", "$N IN (1, 2.5, $N)", "ratio ~ $N"]
        forms += ["$S NOT IN ('a', $S)", "$N IS NULL", "$S IS NOT NULL", "$S LIKE 'a%'", "$D IN ($D, $D)"]
        forms += ["$C AND $C", "$C OR $C", "NOT $C"] * 2 if depth > 0 else []
        form = None
        while not form:
            form = self.pick(max(depth, 1), [None], forms)
        return form


def maybe(rng, value):
    return None if rng.random() < 0.15 else value


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    rng = random.Random(0)
    warehouse = Warehouse(tmp_path_factory.mktemp("wide"))
    rows = [
        [
            key,
            *(maybe(rng, v) for v in (rng.randint(-3, 9), rng.choice([-(2**63), 2**63 - 1, 1, 2]))),
            *(maybe(rng, Decimal(rng.randint(-8, 24)) / 4) for _ in range(3)),
            *(maybe(rng, rng.choice(["a", "ab", "b", "b ", "é", "Z"])) for _ in range(3)),
            maybe(rng, f"2024-01-0{rng.randint(1, 9)}"),
            maybe(rng, f"2024-01-0{rng.randint(1, 9)} {rng.choice(['00', '12'])}:00:00"),
        ]
        for key in range(60)
    ]
    create = """CREATE ICEBERG TABLE wide (k INT, i INT, big BIGINT, money NUMBER(8,2), bare NUMBER, ratio DOUBLE,
                  word VARCHAR2(5), padded CHAR(3), plain STRING, day DATE, moment TIMESTAMP)
                PARTITION BY (i, day);\n"""
    sql.run(warehouse, create + insert("wide", rows))
    return warehouse


@pytest.mark.parametrize("seed", SEEDS)
def test_both_paths_give_the_same_rows(wide, seed):
    rng = random.Random(seed)
    e = Expressions(rng)
    queries, unpruned = [], []
    for _ in range(150):
        items = f"k, {e.number(3)} a, {e.string(2)} b, {e.date(2)} c"
        source = rng.choice(["wide", f"(SELECT * FROM wide WHERE {e.condition(0)})"])
        condition = e.condition(rng.randint(0, 2))
        queries.append(f"SELECT {items} FROM {source} WHERE {condition}")
        unpruned.append(f"SELECT {items} FROM {source} WHERE CASE WHEN {condition} THEN 1 END = 1")
    found = zip(queries, answers(wide, queries), answers(wide, queries, FORCED), answers(wide, unpruned), strict=True)
    with_rows = 0
    for query, direct, translated, whole in found:
        if {1426, 1438} & {answer for answer in (direct, translated, whole) if isinstance(answer, int)}:
            continue  # whether an overflow is reached depends on what is pruned
        assert isinstance(direct, list), query
        assert unordered(direct) == unordered(translated) == unordered(whole), query
        with_rows += direct != []
    assert with_rows > 40


class Queries:
    """Queries that mean the same to Oracle and SQLite. Every table and subquery has the columns a, b and c."""

    def __init__(self, rng):
        self.rng = rng
        self.aliases = 0

    def column(self, tables):
        return f"{self.rng.choice(tables)}.{self.rng.choice('abc')}"

    def value(self, tables):
        x, y = self.column(tables), self.column(tables)
        return self.rng.choice([x, x, x, f"{x} + {y}", f"COALESCE({x}, 1)", "2"])

    def condition(self, tables, depth):
        x, how, number = self.column(tables), self.rng.choice(COMPARISONS), self.rng.randint(0, 4)
        simple = [f"{x} {how} {number}", f"{x} IS NULL", f"{x} IS NOT NULL", f"{x} IN (1, {number})"]
        if depth <= 0 or self.rng.random() < 0.6:
            return self.rng.choice([*simple, f"{x} {how} {self.value(tables)}"])
        source, t = self.source(depth - 1)
        inner = f"FROM {source} WHERE {self.rng.choice([self.condition([t], 0), f'{t}.a = {self.column(tables)}'])}"
        negated = self.rng.choice(["", "NOT"])
        return self.rng.choice(
            [
                f"{negated} EXISTS (SELECT 1 {inner})",
                f"{x} {negated} IN (SELECT {t}.b {inner})",
                f"({x}, {self.column(tables)}) {negated} IN (SELECT {t}.b, {t}.c {inner})",
                f"{x} {how} (SELECT {self.rng.choice(['MAX', 'COUNT'])}({t}.c) {inner})",
            ]
        )

    def source(self, depth):
        self.aliases += 1
        alias = f"x{self.aliases}"
        table = (
            f"({self.query(depth - 1)})" if depth > 0 and self.rng.random() < 0.5 else self.rng.choice(["p", "q", "w"])
        )
        return f"{table} {alias}", alias

    def joined(self, depth):
        text, first = self.source(depth)
        tables = [first]
        for _ in range(self.rng.choice([0, 0, 1, 1, 2] if depth else [0, 1])):
            source, t = self.source(depth - 1)
            on = f"{self.column(tables)} = {self.column([t])}"
            tables.append(t)
            on += self.rng.choice(["", f" AND {self.condition(tables, 0)}"])
            text += f" {self.rng.choice(['INNER', 'LEFT', 'RIGHT', 'FULL'])} JOIN {source} ON {on}"
        return text, tables

    def select(self, depth):
        text, tables = self.joined(depth)
        conditions = [self.condition(tables, depth) for _ in range(self.rng.randint(0, 2))]
        rest = f"FROM {text}" + (f" WHERE {' AND '.join(conditions)}" if conditions else "")
        a, b, c = self.column(tables), self.value(tables), self.value(tables)
        window = self.rng.choice(["RANK()", "DENSE_RANK()", f"SUM({c})", f"COUNT({c})"])
        return self.rng.choice(
            [
                *[f"SELECT {a} a, {b} b, {c} c {rest}"] * 2,
                f"SELECT DISTINCT {a} a, {b} b, {c} c {rest}",
                f"SELECT {a} a, MIN({b}) b, COUNT(*) c {rest} GROUP BY {a}",
                f"SELECT {a} a, {b} b, {window} OVER (PARTITION BY {a} ORDER BY {b} DESC NULLS FIRST) c {rest}",
            ]
        )

    def query(self, depth):
        text = self.select(depth)
        if self.rng.random() < 0.2:
            text += f" {self.rng.choice(['UNION', 'UNION ALL', 'INTERSECT', 'EXCEPT'])} {self.select(0)}"
        if self.rng.random() < 0.15:
            text += " ORDER BY 1 NULLS LAST, 2 DESC NULLS FIRST, 3 NULLS LAST LIMIT 5"
        return text


@pytest.mark.skipif(sqlite3.sqlite_version_info < (3, 39), reason="needs FULL JOIN")
@pytest.mark.parametrize("seed", SEEDS)
def test_relational_queries_agree_with_sqlite(warehouse, seed):
    rng = random.Random(seed)
    rows = "".join(insert(t, [[maybe(rng, rng.randint(0, 4)) for _ in "abc"] for _ in range(12)]) for t in "pq")
    create = "".join(f"CREATE TABLE {t} (a INT, b INT, c INT);" for t in "pq")
    sql.run(warehouse, create.replace("TABLE", "ICEBERG TABLE").replace(";", " PARTITION BY (a, b);\n") + rows)
    reference = sqlite3.connect(":memory:")
    reference.executescript(create + rows)
    queries = [f"WITH w AS (SELECT c a, a b, b c FROM p) {Queries(rng).query(2)}" for _ in range(80)]
    for query, found in zip(queries, answers(warehouse, queries), strict=True):
        assert unordered(found) == unordered(reference.execute(query).fetchall()), query
    reference.close()
