"""Delimited text: its corner cases, inferred types, and values against declared types."""

from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

SAMPLE_OUTRUN = 400_000  # more rows than inference looks at before it starts


def test_an_unclosed_quote_never_swallows_rows(warehouse, write):
    source = write("a.csv", '1,"a"\n2,"b\n3,c\n')
    assert "line 2" in warehouse.refuse(source, columns="id INT, s STRING", no_header=True)


def test_a_byte_order_mark_is_not_data(warehouse, write):
    warehouse.load(write("a.csv", "\ufeff7,a\n"), columns="id INT, s STRING", no_header=True)
    assert warehouse.rows() == [(7, "a")]


@pytest.mark.parametrize("bad", ["2", "2,b,extra"])
def test_a_row_with_the_wrong_number_of_fields_is_bad(warehouse, write, bad):
    assert "line 3" in warehouse.refuse(write("a.csv", f"id,s\n1,a\n{bad}\n3,c\n"))


def test_blank_lines_make_no_rows(warehouse, write):
    assert warehouse.load(write("a.csv", "id,s\n1,a\n\n\r\n2,b\n\n"))["rows_read"] == 2
    assert warehouse.rows() == [(1, "a"), (2, "b")]


def test_guessing_a_header_eats_no_row(warehouse, write):
    warehouse.load(write("a.csv", "0.0\n4.5\n6.1\n"))
    assert warehouse.rows() == [(Decimal("0.0"),), (Decimal("4.5"),), (Decimal("6.1"),)]


def test_an_empty_field_is_null_and_an_empty_quoted_one_is_text(warehouse, write):
    warehouse.load(write("a.csv", 'id,s\n1,\n2,""\n3,NULL\n4, x '))
    assert warehouse.rows() == [(1, None), (2, ""), (3, "NULL"), (4, " x ")]


@pytest.mark.parametrize("delimiter", [";", "|", "\t"])
def test_delimiters(warehouse, write, delimiter):
    warehouse.load(write("a.txt", 'id~s\n1~a,b\n2~"c~d"\n'.replace("~", delimiter)), delimiter=delimiter)
    assert warehouse.rows() == [(1, "a,b"), (2, f"c{delimiter}d")]


@pytest.mark.parametrize("encoding", ["ISO-8859-1", "CP1252", "UTF-16"])
def test_encodings(warehouse, write, encoding):
    warehouse.load(write("a.csv", "id,s\n1,Größe\n".encode(encoding)), encoding=encoding)
    assert warehouse.rows() == [(1, "Größe")]


def test_invalid_utf8_is_a_bad_row(warehouse, write):
    assert "line 3" in warehouse.refuse(write("a.csv", b"id,s\n1,a\n2,Gr\xf6\xdfe\n"))


@pytest.mark.threads
def test_quoted_line_breaks_in_a_file_that_threads_share(warehouse, write):
    """The quoted text looks like rows, so a thread that starts inside it cannot tell by looking."""
    rows = [(i, f"{i},x\n" * (i % 40) + '"') for i in range(60_000)]
    source = write("a.csv", "id,s\n" + "".join(f'{i},"{text}""\n' for i, text in rows))
    warehouse.load(source, threads=4)
    assert warehouse.rows() == rows


@pytest.mark.parametrize(
    ("texts", "kind", "parse"),
    [
        (["1", "-9007199254740993"], "long", int),
        (["19.99", "0.10", "5"], "decimal", Decimal),
        (["0.12345678901234567891", "1"], "decimal", Decimal),
        (["007", "8"], "string", str),
        (["1" * 39, "1"], "string", str),
        (["true", "false"], "boolean", "true".__eq__),
        (["2024-02-29", "1969-12-31"], "date", date.fromisoformat),
        (["2024-02-30", "2024-02-29"], "string", str),
        (["2024-05-06 17:08:09", "2024-05-06T17:08:09.000001"], "timestamp", datetime.fromisoformat),
        (["2024-05-06 23:30:00-05:00", "2024-05-06T00:00:00Z"], "timestamptz", datetime.fromisoformat),
        (["2024-05-06 23:30:00-05:00", "2024-05-06 23:30:00"], "string", str),
        (["2024-05-06 17:08:09.123456789"], "string", str),
    ],
)
def test_inference(warehouse, write, texts, kind, parse):
    warehouse.load(write("a.csv", "id,v\n" + "".join(f"{i},{text}\n" for i, text in enumerate(texts))))
    assert warehouse.types()["v"].partition("(")[0] == kind
    assert warehouse.rows() == list(enumerate(map(parse, texts)))


def test_twenty_digit_ids_stay_exact(warehouse, write):
    warehouse.load(write("a.csv", "id\n12345678901234567891\n98765432109876543219\n"))
    assert [str(value) for (value,) in warehouse.rows()] == ["12345678901234567891", "98765432109876543219"]


@pytest.mark.threads
@pytest.mark.parametrize("way", ["file", "second file", "standard input"])
def test_a_late_row_widens_its_columns(warehouse, write, way):
    header, late = "id,code,price,empty\n", "-1,007,0.12345,late\n"
    early = header + "".join(f"{i},{i % 1000},{i % 100}.50,\n" for i in range(SAMPLE_OUTRUN))
    if way == "standard input":
        report = warehouse.load("-", stdin=(early + late).encode())
    elif way == "file":
        report = warehouse.load(write("a.csv", early + late), reject_limit="unlimited")
    else:
        report = warehouse.load(write("a.csv", early), write("b.csv", header + late))
    assert (report["rows_read"], report["rows_rejected"]) == (SAMPLE_OUTRUN + 1, 0)
    table = warehouse.read().sort_by("id")
    assert table["id"].to_pylist() == list(range(-1, SAMPLE_OUTRUN))
    assert [tuple(row.values()) for row in table[:2].to_pylist()] == [
        (-1, "007", Decimal("0.12345"), "late"),
        (0, "0", Decimal("0.5"), None),
    ]
    assert warehouse.stray_files() == set()


@pytest.mark.parametrize(
    ("declared", "text", "value"),
    [
        ("BIGINT", "9007199254740993", 9007199254740993),
        ("DECIMAL(38,20)", "0.12345678901234567891", Decimal("0.12345678901234567891")),
        ("NUMBER(5,2)", "-1.005", Decimal("-1.01")),
        ("DOUBLE", "1e-5", 1e-5),
        ("TIMESTAMP", "2024-05-06 17:08:09", datetime(2024, 5, 6, 17, 8, 9)),
        ("TIMESTAMP WITH TIME ZONE", "2024-05-06 23:30:00-05:00", datetime(2024, 5, 7, 4, 30, tzinfo=UTC)),
        ("VARCHAR2(5)", '""', None),
    ],
)
def test_values_that_fit_their_declared_type(warehouse, write, declared, text, value):
    warehouse.load(write("a.csv", f"id,v\n1,{text}\n"), columns=f"id INT, v {declared}")
    assert warehouse.rows() == [(1, value)]


@pytest.mark.parametrize(
    ("declared", "text"),
    [
        ("INT", "2147483648"),
        ("BIGINT", "1.5"),
        ("DECIMAL(4,2)", "100.00"),
        ("NUMBER", "0.000000000000123"),
        ("VARCHAR2(5)", "abcdefghij"),
        ("DATE", "2024-02-31"),
        ("DATE", "2024-05-06 17:08:09"),
        ("TIMESTAMP", "2024-05-06 23:30:00-05:00"),
        ("TIMESTAMP", "2024-05-06 17:08:09.123456789"),
        ("INT NOT NULL", ""),
    ],
)
def test_values_that_do_not_are_bad_rows_in_this_load_and_later_ones(warehouse, write, declared, text):
    source, columns = write("a.csv", f"id,v\n1,{text}\n"), f"id INT, v {declared}"
    assert text in warehouse.refuse(source, columns=columns)
    warehouse.load(write("empty.csv", "id,v\n"), columns=columns)
    assert text in warehouse.refuse(source)
