"""Files as people save them give the same table as a clean one, or a message that names the cause."""

import csv
import shlex
from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from support.paths import PUBLIC_DATA
from support.warehouse import Exit

LATE = 150_000  # more rows than any sample, and than one batch
COLUMNS = "id BIGINT, sold_at TIMESTAMP, day DATE, store STRING, amount DECIMAL(18,2)"
ROWS = [
    (1, datetime(2024, 5, 6, 17, 8, 9), date(2024, 5, 6), "Leeds", Decimal("1234.50")),
    (2, datetime(2024, 5, 17, 0, 0, 5), date(2024, 1, 31), "Köln", Decimal("-0.10")),
    (3, datetime(2024, 6, 1, 12, 59, 59), date(1999, 12, 1), "York", Decimal("1500000.00")),
]
TYPES = {"id": "long", "sold_at": "timestamp", "day": "date", "store": "string", "amount": "decimal(18,2)"}

guessed_and_declared = pytest.mark.parametrize("declared", [False, True], ids=["guessed", "declared"])


def sales(
    day="%Y-%m-%d", time="%H:%M:%S", marks=("", "."), minus="-", delimiter=";", cell="{}", names=TYPES, money=str
):
    def number(value):
        return f"{value:,}".translate({ord(","): marks[0], ord("."): marks[1], ord("-"): minus})

    lines = [delimiter.join(names)]
    for key, at, when, store, amount in ROWS:
        values = [
            cell.format(v) for v in (key, at.strftime(f"{day} {time}"), when.strftime(day), money(number(amount)))
        ]
        values.insert(3, store)
        lines.append(delimiter.join(f'"{v}"' if delimiter[0] in v else v for v in values))
    return "\n".join(lines) + "\n"


def column(*texts, delimiter=","):
    cells = (f'"{text}"' if delimiter in text else text for text in texts)
    return f"id{delimiter}v\n" + "".join(f"{i}{delimiter}{cell}\n" for i, cell in enumerate(cells))


def values(warehouse):
    return warehouse.read().sort_by("id")["v"].to_pylist()


def columns_for(kind, declared=True):
    return f"id INT, v {kind}" if declared else None


VARIANTS = {
    "day first": (sales("%d/%m/%Y"), "--date-format DD/MM/YYYY"),
    "month first": (sales("%-m/%-d/%Y", "%-I:%M:%S %p"), "--date-format MM/DD/YYYY"),
    "points": (sales("%d.%m.%Y"), "--date-format DD/MM/YYYY"),
    "year first": (sales("%Y/%m/%d"), "--header"),
    "month name": (sales("%-d %b %Y"), "--header"),
    "oracle": (sales("%d-%^b-%y", "%I.%M.%S.000000 %p"), "--header"),
    "name first": (sales("%B %-d, %Y", delimiter=","), "--header"),
    "decimal comma": (sales(marks=("", ",")), "--decimal-comma"),
    "thousands points": (sales(marks=(".", ","), delimiter=","), "--decimal-comma"),
    "thousands commas": (sales(marks=(",", "."), delimiter=","), "--decimal-point"),
    "thousands spaces": (sales(marks=(" ", ",")), "--decimal-comma"),
    "no-break spaces": (sales(marks=("\u202f", ","), minus="\u2212"), "--decimal-comma"),
    "apostrophes": (sales(marks=("'", ".")), "--header"),
    "stray spaces": (sales(cell="  {} "), "--header"),
    "spaced delimiter": (sales("%b %d, %Y", delimiter=", "), "--delimiter ', ' --header"),
    "padded fields": (
        sales(delimiter=";  ").replace("York", "York ").replace("  Leeds", '"Leeds"'),
        "--trim-spaces --header",
    ),
    "title": ("Sales, by store\n\n" + sales(), "--skip-rows 2 --header"),
    "notes": ("Sales;;;;\nAs of;1.5.2025;;;\n;;;;\n" + sales(), "--skip-rows 3 --header"),
    "sep line": ("sep=;\r\n" + sales(), "--delimiter ';' --skip-rows 1 --header"),
    "dollars": (sales(marks=(",", "."), money="${}".format), "--decimal-point --currency '$'"),
    "accounts": (sales(money=lambda v: f"(£ {v[1:]})" if "-" in v else f"£ {v}"), "--header --currency '£'"),
    "euros": (sales(marks=(".", ","), money="{}\u00a0€".format), "--decimal-comma --currency '€'"),
    "full width": (sales(money=lambda v: "".join(chr(ord(c) + 0xFEE0) for c in v)), "--header"),
    "total row": (sales() + "Total;;;;1501234.40\n;;;;\n", "--header --skip-totals"),
    "subtotals": (sales().replace("\n2", '\n"Subtotal:";1234.50\n2'), "--header --skip-totals"),
    "units row": (sales().replace("\n1", "\n;-;;;[EUR]\n1"), "--header-rows 2"),
    "empty rows": (" \n" + sales().replace("\n2", "\n  \t\n;;;;\n2") + ";;;;\n;;\n", "--header"),
}


@guessed_and_declared
@pytest.mark.parametrize("name", VARIANTS)
def test_a_variant_gives_the_clean_table_and_its_flags_pin_it(warehouse, write, name, declared):
    text, flags = VARIANTS[name]
    source, columns = write("a.csv", text), COLUMNS if declared else None
    detected = warehouse.load(source, columns=columns)["detected"]
    assert (warehouse.types(), warehouse.rows()) == (TYPES, ROWS)
    assert detected.endswith(flags)
    assert warehouse.load(source, *shlex.split(detected), into="pinned", columns=columns)["detected"] is None
    assert (warehouse.types("pinned"), warehouse.rows("pinned")) == (TYPES, ROWS)


def test_names_match_but_for_case_and_spaces(warehouse, write):
    warehouse.load(write("a.csv", sales(names=["ID", " Sold At ", "Day", "STORE", "amount"])), columns=COLUMNS)
    assert warehouse.rows() == ROWS
    source = write("b.csv", "id,a b c\n1,2\n")
    assert "a b c" in warehouse.refuse(source, into="u", columns='id INT, "a_b c" INT, "a b_c" INT')


def test_what_makes_no_row_is_counted(warehouse, write):
    source = write("a.csv", "Title,,\nid,v,w\n1,a,b\n,,\n2,,\n" + ",,\n" * 2000)
    report = warehouse.load(source)
    assert (report["rows_read"], report["rows_skipped"]) == (2, 2002)
    assert warehouse.load(source, into="kept", keep_empty_rows=True)["rows_loaded"] == 2003


def test_skipped_lines_keep_their_numbers(warehouse, write):
    source = write("a.csv", 'a "stray quote\r\n\r\n"and another\r\nid,v\r\n1,2\r\n2,x\r\n')
    assert "line 6" in warehouse.refuse(source, skip_rows=3, columns=columns_for("INT"))


@guessed_and_declared
@pytest.mark.parametrize(
    ("kind", "text", "delimiter", "flag", "readings"),
    [
        ("DATE", "03/04/2024", ",", "--date-format", {"DD/MM/YYYY": date(2024, 4, 3), "MM/DD/YYYY": date(2024, 3, 4)}),
        ("DECIMAL(9,3)", "1,234", ",", "", {"--decimal-point": 1234, "--decimal-comma": Decimal("1.234")}),
        ("DECIMAL(9,3)", "1.234 €", ",", "", {"--decimal-comma": 1234, "--decimal-point": Decimal("1.234")}),
        ("DECIMAL(9,3)", "1.234", ";", "", {"--decimal-comma": 1234, "--decimal-point": Decimal("1.234")}),
    ],
)
def test_two_readings_need_a_flag(warehouse, write, declared, kind, text, delimiter, flag, readings):
    source, columns = write("a.csv", column("", text, text, delimiter=delimiter)), columns_for(kind, declared)
    message = warehouse.refuse(source, columns=columns, reject_limit="unlimited")
    assert f'line 3, column v: "{text}"' in message
    for n, (word, value) in enumerate(readings.items()):
        assert f"{flag} {word}" in message
        warehouse.load(source, *filter(None, [flag, word]), into=f"t{n}", columns=columns)
        assert warehouse.rows(f"t{n}")[1] == (1, value)


@pytest.mark.threads
@guessed_and_declared
@pytest.mark.parametrize(
    ("kind", "delimiter", "early", "late", "first", "last"),
    [
        ("DATE", ",", "03/04/2024", "13/04/2024", date(2024, 4, 3), date(2024, 4, 13)),
        ("DATE", ",", "03/04/2024", "04/13/2024", date(2024, 3, 4), date(2024, 4, 13)),
        ("DATE", ",", "2024-03-04", "13/04/2024", date(2024, 3, 4), date(2024, 4, 13)),
        ("DATE", ",", "", "13/04/2024", None, date(2024, 4, 13)),
        ("DECIMAL(9,3)", ";", "1.234", "2,5", 1234, Decimal("2.5")),
        ("DECIMAL(9,3)", ";", "1.234", "2.5", Decimal("1.234"), Decimal("2.5")),
        ("DECIMAL(9,3)", ";", "12", "2,5", 12, Decimal("2.5")),
        ("DECIMAL(9,3)", ",", "€12", "€2.5", 12, Decimal("2.5")),
        ("DECIMAL(9,3)", ",", "12", "1,234.5", 12, Decimal("1234.5")),
    ],
)
def test_a_late_value_settles_its_column(warehouse, write, declared, kind, delimiter, early, late, first, last):
    source = write("a.csv", column(*[early] * LATE, late, delimiter=delimiter))
    assert warehouse.load(source, columns=columns_for(kind, declared), threads=3)["rows_read"] == LATE + 1
    assert values(warehouse) == [first] * LATE + [last]
    assert warehouse.stray_files() == set()


def test_a_late_value_settles_a_table_that_exists(warehouse, write):
    warehouse.load(write("a.csv", "id,v\n"), columns=columns_for("DATE"))
    warehouse.load("-", stdin=column(*["2024-01-01"] * LATE, "03/04/2024", "13/04/2024").encode())
    assert values(warehouse)[-2:] == [date(2024, 4, 3), date(2024, 4, 13)]


@guessed_and_declared
def test_other_columns_and_files_settle_dates(warehouse, write, declared):
    files = write("a.csv", "id,v\n1,03/04/2024\n"), write("b.csv", "id,v\n2,04/13/2024\n")
    warehouse.load(*files, columns=columns_for("DATE", declared))
    assert values(warehouse) == [date(2024, 3, 4), date(2024, 4, 13)]
    warehouse.load(write("c.csv", "a;b;c;d\n03/04/2024;13/04/2024;1.234;0,5\n"), into="u")
    assert warehouse.rows("u") == [(date(2024, 4, 3), date(2024, 4, 13), 1234, Decimal("0.5"))]


def test_each_file_has_its_own_decimal_mark(warehouse, write):
    report = warehouse.load(write("a.csv", "id;v\n1;1,5\n"), write("b.csv", "id,v\n2,1.234\n"))
    assert "--decimal" not in report["detected"]
    assert values(warehouse) == [Decimal("1.5"), Decimal("1.234")]


@pytest.mark.parametrize(
    ("kind", "delimiter", "early", "late"),
    [
        ("DATE", ",", "13/04/2024", "04/13/2024"),
        ("DATE", ",", "13/04/2024", "31/02/2024"),
        ("DECIMAL(9,3)", ";", "1,5", "2.5"),
        ("DECIMAL(9,3)", ",", "1.234", "2,5"),
    ],
)
def test_a_late_contradiction_is_a_bad_row_or_makes_text(warehouse, write, kind, delimiter, early, late):
    texts = [*[early] * LATE, late]
    source = write("a.csv", column(*texts, delimiter=delimiter))
    assert f'line {LATE + 2}, column v: "{late}"' in warehouse.refuse(source, columns=columns_for(kind))
    warehouse.load(source)
    assert values(warehouse) == texts


@pytest.mark.parametrize(
    "texts",
    [
        ["007", "8"],
        ["1.2.3", "1.10.2"],
        ["10-12-14", "11-12-13"],
        ["1,2", "3,4", "5"],
        ["1,234", "1,2,3"],
        ["2024.1.2", "2024.10.1"],
        ["10.1.1000", "1.2.3000"],
        ["192.168.100.200", "10.100.100.100"],
        ["555 123 456", "555 987 654"],
        ["(1)", "2"],
        ["03/04/2024", "soon"],
    ],
)
def test_codes_stay_text(warehouse, write, texts):
    warehouse.load(write("a.csv", column(*texts)))
    assert values(warehouse) == texts


@pytest.mark.parametrize(
    ("kind", "text", "value"),
    [
        ("INT", "1,234", 1234),
        ("DOUBLE", "1.234", 1.234),
        ("DOUBLE", "1,5E-3", 0.0015),
        ("DECIMAL(9,2)", "(1,234.50)", Decimal("-1234.5")),
        ("DECIMAL(9,2)", "12.50-", Decimal("-12.5")),
        ("TIMESTAMP", "1/31/2024 12:05 am", datetime(2024, 1, 31, 0, 5)),
        ("TIMESTAMPTZ", "31 Jan 2024 23:30:00 -0500", datetime(2024, 2, 1, 4, 30, tzinfo=UTC)),
    ],
)
def test_a_declared_type_is_evidence(warehouse, write, kind, text, value):
    warehouse.load(write("a.csv", column(text)), columns=columns_for(kind))
    assert values(warehouse) == [value]


@guessed_and_declared
def test_a_given_mask(warehouse, write, declared):
    source, columns = write("a.csv", column("24/01/31", "2024-02-01", "24/02/31")), columns_for("DATE", declared)
    assert warehouse.load(source, columns=columns, date_format="RR/MM/DD", reject_limit=1)["rows_rejected"] == 1
    assert values(warehouse) == [date(2024, 1, 31), date(2024, 2, 1)]
    assert "--date-format" in warehouse.refuse(source, into="u", date_format="DD/QQ", expect=Exit.USAGE)


def test_two_digits_of_a_year_need_a_mask(warehouse, write):
    source = write("a.csv", column("31/01/24"))
    for mask in None, "DD/MM/YYYY":
        assert "DD/MM/RR" in warehouse.refuse(source, columns=columns_for("DATE"), date_format=mask)


def real_file(name):
    path = PUBLIC_DATA / "real" / name
    if not path.exists():
        pytest.skip("the public files are absent")
    return path


def test_election_results_under_their_titles(warehouse):
    path = real_file("btw_kerg2.csv")
    theirs = list(csv.DictReader(path.read_text().splitlines()[9:], delimiter=";"))
    warehouse.load(path, threads=1)
    ours = warehouse.read().to_pydict()
    assert ours["Wahltag"] == [date(2025, 2, 23)] * len(theirs)
    assert ours["Gebietsnummer"] == [row["Gebietsnummer"] for row in theirs]
    for name in "Anzahl", "Prozent", "DiffProzent":
        assert ours[name] == [Decimal(row[name].replace(",", ".")) if row[name] else None for row in theirs]


def test_earthquakes_with_iso_timestamps_among_american_dates(warehouse):
    path = real_file("earthquakes-23k.csv")
    theirs = [row["Date"] for row in csv.DictReader(path.read_text().splitlines())]
    warehouse.load(path, threads=1)
    assert warehouse.read()["Date"].to_pylist() == [
        datetime.fromisoformat(text) if "T" in text else datetime.strptime(text, "%m/%d/%Y").replace(tzinfo=UTC)
        for text in theirs
    ]


def test_a_late_currency_sign_is_read_and_a_second_one_is_not(warehouse, write):
    warehouse.load(write("a.csv", column(*["1"] * LATE, "$2.5")))
    assert values(warehouse)[-2:] == [1, Decimal("2.5")]
    mixed = write("b.csv", column("$1", "€2"))
    warehouse.load(mixed, into="text")
    assert warehouse.rows("text") == [(0, "$1"), (1, "€2")]
    assert 'line 3, column v: "€2" has a currency sign that is not' in warehouse.refuse(mixed)
    assert 'line 2, column v: "$1" has a currency sign' in warehouse.refuse(mixed, currency="")
    assert "one sign" in warehouse.refuse(mixed, currency="USD", expect=Exit.USAGE)


def test_what_only_looks_like_money_stays_text(warehouse, write):
    texts = ["1$2", "$", "$$1", "$1$", "$007", "5%", "US$5"]
    header = ",".join(f"c{i}" for i in range(len(texts)))
    warehouse.load(write("a.csv", f"{header}\n{','.join(texts)}\n"), header=True)
    assert warehouse.rows() == [tuple(texts)]


@pytest.mark.parametrize("rows", [3, LATE])
def test_a_last_row_that_may_be_a_total_asks_for_a_flag(warehouse, write, rows):
    source = write("a.csv", "firm,sales\n" + "Shell,1\n" * rows + "Total,3\n,\n")
    assert f"line {rows + 2}: the last row looks like a total; give --skip-totals" in warehouse.refuse(source)
    assert warehouse.load(source, skip_totals=True)["rows_loaded"] == rows
    assert warehouse.load(source, into="kept", keep_totals=True)["rows_loaded"] == rows + 1


@pytest.mark.parametrize("row", ["Total,Paris,3", "Total,,", ",,n/a", "x,,kg"])
def test_rows_that_only_resemble_totals_or_units_are_loaded(warehouse, write, row):
    source = write("a.csv", f"id,city,kg\n{row}\n1,a,2\n2,b,3\n3,c,4\n{row}\n")
    assert warehouse.load(source)["rows_loaded"] == 5


@pytest.mark.parametrize("rows", [9, LATE])
def test_the_report_names_the_value_that_made_a_column_text(warehouse, write, rows):
    report = warehouse.load(write("a.csv", "id,v,w\n" + "1,2.5,x\n" * rows + "2,#DIV/0!,3\n"))
    assert report["made_text"] == 'v because of "#DIV/0!"'


def test_values_padded_with_zero_bytes_are_text(warehouse, write):
    warehouse.load(write("a.csv", column("a\0\0", "b")))
    assert values(warehouse) == ["a\0\0", "b"]


def test_a_code_fence_is_named(warehouse, write):
    assert "line 4: is a Markdown code fence" in warehouse.refuse(write("a.csv", column("1", "2") + "```\n"))


@pytest.mark.parametrize("created", [False, True])
def test_a_table_keeps_its_currency_from_load_to_load(warehouse, write, created):
    if created:
        warehouse.load(write("plain.csv", column("0")))
    warehouse.load(write("a.csv", column("$1")))
    euros = write("b.csv", column("€2"))
    assert '"€2" has a currency sign that is not that of the table' in warehouse.refuse(euros)
    warehouse.load(euros, currency="€")
    warehouse.load(write("c.csv", column("$3")))
    assert sorted(values(warehouse))[created:] == [1, 2, 3]


@pytest.mark.parametrize(
    "text",
    ["size\nM\n38\n40\n", "word\nbar\n1\n2\n", "size,n\nL,\n38,1\n40,2\n", "a,b\nm,\n1,1\n2,2\n"]
    + [f"a,b\n{word},{word}\n1,2\n3,4\n" for word in ("(null)", "[deleted]", "()", "S")],
)
def test_a_first_row_of_odd_values_is_no_row_of_units(warehouse, write, text):
    assert warehouse.load(write("a.csv", text))["rows_loaded"] == 3


def test_columns_of_text_take_totals_units_and_signs_as_they_are(warehouse, write):
    source = write("a.csv", "a,b\nkg,EUR\n1,$2\nTotal,3\n4,$5\n6,$7\n")
    warehouse.load(source, columns="a STRING, b STRING")
    assert warehouse.rows() == [("1", "$2"), ("4", "$5"), ("6", "$7"), ("Total", "3"), ("kg", "EUR")]


def test_a_shop_named_total_stays_once_the_codes_turn_out_to_be_text(warehouse, write):
    source = write("a.csv", "shop,n\n" + "1,1\n" * 99 + "Total,5\n" + "2,1\n" * LATE + "Esso,7\n")
    report = warehouse.load(source)
    assert (report["rows_loaded"], report["rows_skipped"]) == (LATE + 101, 0)


def test_quotes_in_aligned_columns(warehouse, write):
    warehouse.load(write("a.csv", 'id,   "v"\n1,  " x" \n2,    ""\n3,      \n4,     "\n5,  "a" or "b"\n'))
    assert values(warehouse) == [" x", "", None, '"', '"a" or "b"']
