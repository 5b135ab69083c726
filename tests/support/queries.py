"""Many queries in one process, on the path that each would take or all through DuckDB."""

import json
import re
from decimal import Decimal

FORCED = {"CALVE_FORCE_DUCKDB": "1"}


def answers(warehouse, queries, env=None):
    """For each query its rows as tuples, or Oracle's number for its error, or the message if it has none."""
    script = "WHENEVER SQLERROR CONTINUE\n" + "".join(f"{query};\nSELECT 1 done FROM dual;\n" for query in queries)
    result = warehouse.run("sql", stdin=script.encode(), output="json", quiet=True, env=env)
    errors = iter(re.findall(r"^(?:ORA-(\d+)|calve):(.*)", result.stderr, re.MULTILINE))
    *outputs, _ = result.stdout.split('[{"done": 1}]\n')
    assert len(outputs) == len(queries), result.stderr
    return [rows_of(text) if text else number_of(*next(errors)) for text in outputs]


def number_of(digits, message):
    return int(digits) if digits else message


def rows_of(line):
    return json.loads(line, parse_float=Decimal, object_pairs_hook=lambda pairs: tuple(v for _, v in pairs))


def unordered(answer):
    return answer if not isinstance(answer, list) else sorted(answer, key=lambda row: [(v is None, v) for v in row])


def literal(v):
    return "NULL" if v is None else f"'{v}'" if isinstance(v, str) else str(v)


def insert(table, rows):
    return f"INSERT INTO {table} VALUES " + ", ".join(f"({', '.join(map(literal, row))})" for row in rows) + ";\n"
