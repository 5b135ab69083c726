"""Built-in functions, against values that Oracle's SQL reference states or that Python works out."""

import calendar
import csv
import io
import json
import math
import random
import re
from datetime import datetime, timedelta
from decimal import ROUND_CEILING, ROUND_DOWN, ROUND_FLOOR, ROUND_HALF_UP, Decimal

import pyarrow as pa
import pytest

NULL = ""
AT = "TIMESTAMP '2000-10-27 15:04:05.678'"

STRINGS = {
    "upper('größe é')": "GRÖßE É",
    "lower('ÀB')": "àb",
    "initcap('the SOAP o''neil éa1b')": "The Soap O'Neil Éa1b",
    "length('año')": "3",
    "lengthb('año')": "4",
    "length('')": NULL,
    "substr('ABCDEFG', 3, 4)": "CDEF",
    "substr('ABCDEFG', -5, 4)": "CDEF",
    "substr('ABCDEFG', 0, 2)": "AB",
    "nvl(substr('ABC', -4), 'none')": "none",
    "nvl(substr('ABC', 2, 0), 'none')": "none",
    "substrb('añob', 3, 2)": " o",
    "instr('CORPORATE FLOOR', 'OR', 3, 2)": "14",
    "instr('CORPORATE FLOOR', 'OR', -3, 2)": "2",
    "instr('aaa', 'aa', 1, 2)": "2",
    "instr('abc', 'x')": "0",
    "trim(LEADING 0 FROM '00120')": "120",
    "trim('  a b ')": "a b",
    "nvl(trim('  '), 'none')": "none",
    "ltrim('<=====>BROWNING<=====>', '<>=')": "BROWNING<=====>",
    "rtrim('aéñé', 'ñé')": "a",
    "lpad('Page 1', 15, '*.')": "*.*.*.*.*Page 1",
    "rpad('é', 4, 'ñx')": "éñxñ",
    "lpad('abc', 2)": "ab",
    "lpad(7, 3, 0)": "007",
    "replace('JACK and JUE', 'J', 'BL')": "BLACK and BLUE",
    "replace('abc', 'b')": "ac",
    "replace('abc', NULL, 'x')": "abc",
    "translate('SQL*Plus User''s Guide', ' */''', '___')": "SQL_Plus_Users_Guide",
    "translate('abc', 'a', '')": NULL,
    "concat(NULL, 'b')": "b",
    "chr(67) || chr(50089) || nchr(233)": "Céé",
    "ascii('é')": "50089",
    "reverse('año')": "oña",
    "rawtohex(hextoraw('7d0a'))": "7D0A",
    "rawtohex('AB')": "4142",
    "to_clob('x')": "x",
}

PATTERNS = {
    "CASE WHEN regexp_like('Stephen', '^ste(v|ph)en$', 'i') THEN 1 END": "1",
    "regexp_substr('500 Oracle Parkway, Redwood Shores, CA', ',[^,]+,')": ", Redwood Shores,",
    "regexp_substr('1234567890', '(123)(4(56)(78))', 1, 1, NULL, 4)": "78",
    "regexp_substr('a,,c', '([^,]*)(,|$)', 1, 3, NULL, 1)": "c",
    "regexp_instr('500 Oracle Parkway, Redwood Shores, CA', '[^ ]+', 1, 6)": "37",
    "regexp_instr('1234567890', '(123)(4(56)(78))', 1, 1, 0, 'i', 2)": "4",
    "regexp_instr('éab', 'a', 1, 1, 1)": "3",
    "regexp_count('123123123123123', '(12)3', 1, 'i')": "5",
    "regexp_count('123123123123', '123', 3)": "3",
    r"regexp_replace('515.123.4567', '([[:digit:]]{3})\.(\d{3})\.(\d{4})', '(\1) \2-\3')": "(515) 123-4567",
    "regexp_replace('a1b2c3', '[0-9]', '#', 1, 2)": "a1b#c3",
    "regexp_replace('a1é2', '[^[:alpha:]]')": "aé",
    "regexp_replace('é', 'x*', '-')": "-é-",
    r"regexp_replace('a\d1', '[\d]', '')": "a1",
    "regexp_replace('abc', NULL, 'x')": "abc",
}

NUMBERS = {
    "round(15.193, 1)": "15.2",
    "round(15.193, -1)": "20",
    "round(-2.5)": "-3",
    "round(2.5d)": "2",
    "round(1.005d, 2)": "1.01",
    "round(2 / 3, 4)": "0.6667",
    "trunc(15.79, -1)": "10",
    "trunc(0.29d, 2)": "0.29",
    "abs(-15.5)": "15.5",
    "sign(-15) || sign(0)": "-10",
    "mod(-11, 4)": "-3",
    "mod(11, -4)": "3",
    "mod(11, 0)": "11",
    "mod(5.5, 2)": "1.5",
    "remainder(11, 4)": "-1",
    "remainder(10, 4)": "2",
    "remainder(6, 4)": "-2",
    "power(2, 100)": str(2**100),
    "power(1.1, 2)": "1.21",
    "power(2, -3)": "0.125",
    "power(27, 1 / 2) - sqrt(27)": "0",
    "log(10, 1000)": "3",
    "round(exp(4), 8)": f"{math.exp(4):.8f}",
    "round(ln(95), 12)": f"{math.log(95):.12f}",
    "round(atan2(.3, .2), 12)": f"{math.atan2(0.3, 0.2):.12f}",
    "cos(0) + sin(0) + tanh(0)": "1",
    "sqrt(2d)": repr(math.sqrt(2)),
    "bitand(6, 3)": "2",
    "width_bucket(5, 0, 10, 4) || width_bucket(10, 0, 10, 4) || width_bucket(-1, 0, 10, 4)": "350",
    "width_bucket(9, 10, 0, 5)": "1",
    "nanvl(sqrt(-1d), 0)": "0",
    "to_binary_double('1.5') + to_binary_float(1)": "2.5",
}

NUMBER_MASKS = {
    f"to_char({number}, '{mask}')": text
    for number, mask, text in [
        (-1234567890, "9999999999S", "1234567890-"),
        (0, "99.99", "   .00"),
        (-0.2, "99.99", "  -.20"),
        (0, "90.99", "  0.00"),
        (0, "9999", "    0"),
        (0, "B9999", "     "),
        (123.456, "999.999", " 123.456"),
        (123.45, "FM999.009", "123.45"),
        (123, "FM999.009", "123.00"),
        (123.456, "9.9EEEE", "  1.2E+02"),
        (9.99, "FM9.9EEEE", "1.E+01"),
        (123.45, "L999.99", "          $123.45"),
        (123.45, "FML999.99", "$123.45"),
        (-1234.5, "$99,999.00", " -$1,234.50"),
        (12, "9G999", "    12"),
        (-12, "999PR", " <12>"),
        (12, "999MI", " 12 "),
        (7, "S000", "+007"),
        (99.95, "99.9", "#####"),
        (1.235, "9V99", " 124"),
        (255, "FM0XXX", "00FF"),
        (255, "xxx", "  ff"),
        ("0.1d", "FM0.000000000000000000", "0.100000000000000000"),
    ]
} | {
    "to_char(1234.5, 'FM9G999D00', 'NLS_NUMERIC_CHARACTERS = '',.''')": "1.234,50",
    "to_char(0.5)": ".5",
    "to_number('$1,234.50', '$9,999.99')": "1234.5",
    "to_number('1.234,5-', '9G999D99MI', 'NLS_NUMERIC_CHARACTERS='',.''')": "-1234.5",
    "to_number('<12>', '999PR')": "-12",
    "to_number('ff', 'XX')": "255",
    "to_number('1.5E+03', '9.9EEEE')": "1500",
    "to_number(' 12.5 ')": "12.5",
    "to_number('x' DEFAULT 0 ON CONVERSION ERROR)": "0",
    "to_number('x' DEFAULT '7' ON CONVERSION ERROR, '99')": "7",
}

DATES = {
    f"to_char({AT}, 'Day, DD Month YYYY')": "Friday   , 27 October   2000",
    f"to_char({AT}, 'FMDay, ddth MON \"of\" YYYY AD')": "Friday, 27th OCT of 2000 AD",
    f"to_char({AT}, 'HH:MI:SS.FF3 a.m. SSSSS')": "03:04:05.678 p.m. 54245",
    f"to_char({AT}, 'J Q D W WW CC Y FMRM')": "2451845 4 6 4 43 20 0 X",
    "to_char(DATE '2024-05-01')": "01-MAY-24",
    "months_between(DATE '1995-02-02', DATE '1995-01-01')": "1.0322580645",
    "months_between(DATE '2024-02-29', DATE '2024-03-31')": "-1",
    "next_day(DATE '2009-10-15', 'TUESDAY')": "2009-10-20 00:00:00",
    "next_day(DATE '2009-10-20', 'tue')": "2009-10-27 00:00:00",
    f"sys_extract_utc(from_tz({AT}, '-08:00'))": "2000-10-27 23:04:05.678",
} | {
    f"to_char({function}({AT}, '{unit}'), 'YYYY-MM-DD HH24:MI')": text
    for unit, down, nearest in [
        ("CC", "1901-01-01 00:00", "2001-01-01 00:00"),
        ("YEAR", "2000-01-01 00:00", "2001-01-01 00:00"),
        ("IYYY", "2000-01-03 00:00", "2001-01-01 00:00"),
        ("Q", "2000-10-01 00:00", "2000-10-01 00:00"),
        ("mm", "2000-10-01 00:00", "2000-11-01 00:00"),
        ("WW", "2000-10-21 00:00", "2000-10-28 00:00"),
        ("IW", "2000-10-23 00:00", "2000-10-30 00:00"),
        ("DAY", "2000-10-22 00:00", "2000-10-29 00:00"),
        ("DD", "2000-10-27 00:00", "2000-10-28 00:00"),
        ("HH24", "2000-10-27 15:00", "2000-10-27 15:00"),
        ("MI", "2000-10-27 15:04", "2000-10-27 15:04"),
    ]
    for function, text in (("trunc", down), ("round", nearest))
}

OTHERS = {
    "json_object('a' VALUE 1.50, 'b' VALUE 'x\"', 'c' VALUE NULL)": '{"a":1.5,"b":"x\\"","c":null}',
    "json_object('a' VALUE NULL, 'b' VALUE json_array(1, NULL, TRUE) ABSENT ON NULL)": '{"b":[1,true]}',
    "json_array('{}' FORMAT JSON, NULL, DATE '2024-05-01' NULL ON NULL)": '[{},null,"2024-05-01T00:00:00"]',
    "json_array()": "[]",
    "sys_context('USERENV', 'CURRENT_SCHEMA')": "MAIN",
    "decode(user, sys_context('userenv', 'session_user'), 'same')": "same",
    "sign(dbms_utility.get_time)": "1",
}


def select(warehouse, query):
    return list(csv.reader(io.StringIO(warehouse.run("sql", query, output="csv").stdout)))[1:]


@pytest.mark.parametrize("cases", [STRINGS, PATTERNS, NUMBERS, NUMBER_MASKS, DATES, OTHERS])
def test_stated_values(warehouse, cases):
    (row,) = select(warehouse, f"SELECT {', '.join(cases)} FROM dual")
    assert dict(zip(cases, row, strict=True)) == cases


def test_errors(warehouse):
    cases = {
        "sqrt(-1)": 1428,
        "ln(0)": 1428,
        "trim(LEADING 'ab' FROM 'abc')": 30001,
        "power(10, 40)": 1426,
        "instr('a', 'a', 1, 0)": 1428,
        "lpad('a', 1e12)": 1489,
        "to_number('1,23', '9,999')": 1722,
        "to_number('1.234', '9.99')": 1722,
        "to_char(1, '9Q')": 1481,
        "to_char(sysdate, 'XYZ')": 1821,
        "trunc(sysdate, 'SS')": 1821,
        "add_months(sysdate, 120000)": 1841,
        "next_day(sysdate, 'noday')": 1846,
        "regexp_count('a', '(')": 12725,
        "regexp_count('a', 'a', 1, 'z')": 1760,
        "regexp_count(rpad('a', 60, 'a') || '!', '^(a|aa)+$')": 12733,
        "sys_context('USERENV', 'NOPE')": 2003,
    }
    script = "WHENEVER SQLERROR CONTINUE\n" + "".join(f"SELECT {e} FROM dual;\n" for e in cases)
    numbers = re.findall(r"^ORA-(\d+)", warehouse.run("sql", script).stderr, re.MULTILINE)
    assert dict(zip(cases, map(int, numbers), strict=True)) == cases


def check_columns(warehouse, write, columns, models, read=str):
    """Each function of a loaded table must give what its model gives for the row; NULL gives NULL."""
    table = pa.table(columns)
    warehouse.load(write("in.parquet", table))
    names = ", ".join(f"{expression} c{i}" for i, expression in enumerate(models))
    found = json.loads(warehouse.run("sql", f"SELECT {names} FROM t", output="json").stdout, parse_float=Decimal)
    for row, results in zip(table.to_pylist(), found, strict=True):
        for (expression, model), result in zip(models.items(), results.values(), strict=True):
            expected = None if row["x"] is None else model(**row)
            assert (None if result is None else read(result)) == expected, (expression, row)


@pytest.mark.parametrize("letters", ["ab C", "aé C日😀"])
def test_strings_of_a_table(warehouse, write, letters):
    chance = random.Random(1)
    texts = [None if i % 9 == 0 else "".join(chance.choices(letters, k=chance.randint(1, 24))) for i in range(1500)]
    models = {
        "upper(x)": lambda x, n: x.upper(),
        "lower(x)": lambda x, n: x.lower(),
        "length(x)": lambda x, n: str(len(x)),
        "trim(x)": lambda x, n: x.strip() or None,
        "rtrim(x, 'é a')": lambda x, n: x.rstrip("é a") or None,
        "substr(x, n, 9)": lambda x, n: x[n - 1 : n + 8] or None,
        "substr(x, -n)": lambda x, n: x[-n:] if n <= len(x) else None,
        "instr(x, 'C', n)": lambda x, n: str(x.find("C", n - 1) + 1),
        "lpad(x, n, '*')": lambda x, n: x[:n].rjust(n, "*"),
        "regexp_replace(x, 'a+ ?', '_')": lambda x, n: re.sub("a+ ?", "_", x),
    }
    check_columns(warehouse, write, {"x": texts, "n": [chance.randint(1, 20) for _ in texts]}, models)


def test_numbers_of_a_table(warehouse, write):
    chance = random.Random(2)
    sizes = [10 ** chance.randint(1, 24) for _ in range(1500)]
    numbers = [Decimal(chance.randint(-size, size)).scaleb(-3) for size in sizes] + [None]
    models = {
        "round(x, 2)": lambda x, n: x.quantize(Decimal("0.01"), ROUND_HALF_UP),
        "round(x, n)": lambda x, n: x.quantize(Decimal(1).scaleb(-n), ROUND_HALF_UP),
        "trunc(x, n)": lambda x, n: x.quantize(Decimal(1).scaleb(-n), ROUND_DOWN),
        "ceil(x)": lambda x, n: x.quantize(1, ROUND_CEILING),
        "floor(x)": lambda x, n: x.quantize(1, ROUND_FLOOR),
        "mod(x, n)": lambda x, n: x % n if n else x,
        "remainder(x, 7)": lambda x, n: x.remainder_near(7),
        f"to_number(to_char(x, '{'999,' * 7}990.999MI'), '{'999,' * 7}990.999MI')": lambda x, n: x,
    }
    columns = {"x": pa.array(numbers, pa.decimal128(28, 3)), "n": [chance.randint(-3, 4) for _ in numbers]}
    check_columns(warehouse, write, columns, models, Decimal)


def add_months(x, n):
    year, month = divmod(x.year * 12 + x.month - 1 + n, 12)
    last = calendar.monthrange(year, month + 1)[1]
    at_end = x.day == calendar.monthrange(x.year, x.month)[1]
    return x.replace(year, month + 1, last if at_end else min(x.day, last))


def test_dates_of_a_table(warehouse, write):
    chance = random.Random(3)
    times = [datetime(1890, 1, 1) + timedelta(seconds=chance.randrange(7 * 10**9)) for _ in range(3000)] + [None]
    models = {
        "to_char(x, 'YYYY-MM-DD HH24:MI:SS DDD Dy Mon HH12 AM')": lambda x, n: f"{x:%Y-%m-%d %H:%M:%S %j %a %b %I %p}",
        "to_char(x, 'IYYY-IW')": lambda x, n: f"{x:%G-%V}",
        "trunc(x)": lambda x, n: f"{x.date()} 00:00:00",
        "trunc(x, 'MM')": lambda x, n: f"{x:%Y-%m}-01 00:00:00",
        "trunc(x, 'IW')": lambda x, n: f"{x.date() - timedelta(x.weekday())} 00:00:00",
        "last_day(x)": lambda x, n: str(x.replace(day=calendar.monthrange(x.year, x.month)[1])),
        "add_months(x, n)": lambda x, n: str(add_months(x, n)),
    }
    check_columns(warehouse, write, {"x": times, "n": [chance.randint(-30, 30) for _ in times]}, models)


def test_random_values_differ_by_row(warehouse):
    items = "sys_guid(), dbms_random.value, dbms_random.value(5, 7), dbms_random.string('x', 12), dbms_random.normal"
    rows = select(warehouse, f"SELECT {items} FROM dual CONNECT BY level <= 2000")
    guids, units, ranged, strings, normals = zip(*rows, strict=True)
    assert len(set(guids)) == len(set(strings)) == 2000
    assert len(guids[0]) == 32
    assert {int(float(x) * 4) for x in units} == {0, 1, 2, 3}
    assert {int(float(x)) for x in ranged} == {5, 6}
    assert all(re.fullmatch("[0-9A-Z]{12}", s) for s in strings)
    assert 0.7 < sum(float(x) ** 2 for x in normals) / 2000 < 1.3
