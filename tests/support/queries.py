"""Many queries in one process, on the path that each would take or all through DuckDB."""

import json
from decimal import Decimal

FORCED = {"CALVE_FORCE_DUCKDB": "1"}


def answers(warehouse, queries, env=None):
    """For each query its rows as tuples, or Oracle's number for its error."""
    script = "WHENEVER SQLERROR CONTINUE\n" + "".join(f"{query};\n" for query in queries)
    result = warehouse.run("sql", stdin=script.encode(), json=True, quiet=True, expect=None, env=env)
    lines = result.stdout.splitlines()
    assert result.returncode >= 0 and len(lines) == len(queries), result.stderr
    return [
        json.loads(line)["error"]["number"] if line.startswith("{") else rows_of(line)
        for line in lines
    ]


def rows_of(line):
    return json.loads(line, parse_float=Decimal, object_pairs_hook=lambda pairs: tuple(v for _, v in pairs))


def unordered(answer):
    return answer if isinstance(answer, int) else sorted(answer, key=lambda row: [(v is None, v) for v in row])


def literal(v):
    return "NULL" if v is None else f"'{v}'" if isinstance(v, str) else str(v)


def insert(table, rows):
    return f"INSERT INTO {table} VALUES " + ", ".join(f"({', '.join(map(literal, row))})" for row in rows) + ";\n"
