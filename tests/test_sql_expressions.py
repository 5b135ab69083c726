"""Seeded arithmetic and dates against Python's decimal and datetime."""

import datetime as dt
import operator
import random
from decimal import ROUND_HALF_UP, Context, Decimal, localcontext

import pyarrow as pa
import pytest

from support import sql

OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
INNER_STEP = Context(prec=38, rounding=ROUND_HALF_UP)
NUMBERS = {"a": (38, 10), "b": (38, 10), "c": (12, 2), "d": (5, 4), "e": (18, 0)}


def random_number(rng, precision, scale):
    digits = rng.randint(1, min(precision, scale + 5))
    size = rng.choice([rng.randrange(1, 10**digits), 10**digits - 1, 5 * 10 ** (digits - 1)])
    return Decimal(rng.choice([size, -size])).scaleb(-scale)


def random_formula(rng, depth):
    """Its text, and a function that works it out for a row, with every inner step rounded to 38 digits."""
    if depth == 0 and rng.random() < 0.25:
        text = rng.choice(["3", "7", "100", "1.2", "0.25", "86400"])
        return text, lambda row: Decimal(text)
    if depth == 0:
        name = rng.choice(list(NUMBERS))
        return name, lambda row: row[name]
    sign = rng.choice(list(OPERATORS))
    left, x = random_formula(rng, depth - 1)
    right, y = random_formula(rng, 0 if sign == "/" else rng.randrange(depth))

    def work_out(row):
        operands = x(row), y(row)
        return None if None in operands else OPERATORS[sign](*map(INNER_STEP.plus, operands))

    return f"({left} {sign} {right})", work_out


def test_arithmetic_keeps_38_digits_and_rounds_once(warehouse, write):
    rng = random.Random(1)
    rows = [
        {n: None if rng.random() < 0.05 else random_number(rng, *t) for n, t in NUMBERS.items()} for _ in range(300)
    ]
    schema = pa.schema([(name, pa.decimal128(*digits)) for name, digits in NUMBERS.items()])
    table = pa.Table.from_pylist(rows, schema).append_column("id", pa.array(range(len(rows))))
    warehouse.load(write("numbers.parquet", table), into="numbers")
    with localcontext(prec=80, rounding=ROUND_HALF_UP):
        worked = [(text, [f(row) for row in rows]) for text, f in (random_formula(rng, 1 + i % 3) for i in range(120))]
    worked = [(text, values) for text, values in worked if all(abs(v or 0) < 10**19 for v in values)]
    assert len(worked) > 80
    items = ", ".join(f"{text} r{i}, cast({text} as number(22,2)) c{i}" for i, (text, _) in enumerate(worked))
    sql.run(warehouse, f"create table t as select id, {items} from numbers;")

    result = warehouse.read().sort_by("id")
    with localcontext(prec=80, rounding=ROUND_HALF_UP):
        for i, (text, values) in enumerate(worked):
            scale = result.schema.field(f"r{i}").type.scale
            for value, found, cents in zip(
                values, result[f"r{i}"].to_pylist(), result[f"c{i}"].to_pylist(), strict=True
            ):
                assert found == (value and value.quantize(Decimal(1).scaleb(-scale))), text
                assert cents == (found and found.quantize(Decimal("0.01"))), text


def test_dates_and_intervals(warehouse, write):
    rng = random.Random(2)

    def moment():
        return dt.datetime(1700, 1, 1) + dt.timedelta(microseconds=rng.randrange(600 * 365 * 86400 * 10**6))

    rows = [{"id": i, "x": moment(), "y": moment(), "n": rng.randint(-(10**6), 10**6)} for i in range(500)]
    warehouse.load(write("moments.parquet", pa.Table.from_pylist(rows)), into="moments")

    def whole(t):
        return t.replace(microsecond=0)

    cases = {
        "x + n / 24": lambda x, y, n: whole(x) + dt.timedelta(hours=n),
        "x - n / 1440": lambda x, y, n: whole(x) - dt.timedelta(minutes=n),
        "(cast(x as date) - cast(y as date)) * 86400": lambda x, y, n: int((whole(x) - whole(y)).total_seconds()),
        "y + (x - y)": lambda x, y, n: x,
        "x + numtodsinterval(n / 1000, 'second')": lambda x, y, n: x + dt.timedelta(milliseconds=n),
        "extract(day from x - y)": lambda x, y, n: (x - y).days if x > y else -(y - x).days,
        "extract(year from x) * 10000 + extract(month from x) * 100 + extract(hour from x)": (
            lambda x, y, n: x.year * 10000 + x.month * 100 + x.hour
        ),
        "cast(from_tz(x, '+05:30') at time zone '-08:00' as timestamp)": lambda x, y, n: x - dt.timedelta(hours=13.5),
        "case when n > 0 then greatest(x, y) end": lambda x, y, n: max(x, y) if n > 0 else None,
    }
    items = ", ".join(f"{text} r{i}" for i, text in enumerate(cases))
    sql.run(warehouse, f"create table t as select id, {items} from moments;")
    result = warehouse.read().sort_by("id")
    for i, (text, expected) in enumerate(cases.items()):
        assert result[f"r{i}"].to_pylist() == [expected(r["x"], r["y"], r["n"]) for r in rows], text


@pytest.mark.parametrize(
    ("statement", "number"),
    [
        ("select 1 / (level - 3) from dual connect by level <= 5;", 1476),
        ("select 1e37 * level from dual connect by level <= 10;", 1426),
        ("select 'x' || level + 1 from dual connect by level <= 2;", 1722),
        ("create table t as select interval '1' day i from dual;", 902),
    ],
)
def test_errors_have_oracle_numbers(warehouse, statement, number):
    sql.refuse(warehouse, statement, number)
