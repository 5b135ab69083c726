"""Bad rows: the first one stops the load, unless a limit sends them to the rejects table."""

import json
import re

import pyarrow as pa
import pytest

COLUMNS = "id INT, qty INT"


def test_the_first_bad_row_is_named_in_full(warehouse, write):
    warehouse.load(write("good.csv", "id,qty\n1,1\n"), columns=COLUMNS)
    message = warehouse.refuse(write("orders.csv", 'id,qty\n2,2\n\n3,12x\n4,"later"\n'))
    for part in ["orders.csv", "line 4", "qty", '"12x"', "--reject-limit"]:
        assert part in message
    assert "later" not in message


def test_a_failed_first_load_makes_no_table(warehouse, write):
    warehouse.refuse(write("a.csv", "id,qty\n1,x\n"), columns=COLUMNS)
    assert not warehouse.exists()


def test_a_reject_holds_the_original_bytes(warehouse, write):
    source = write("a.csv", b"1;2;3\r\n9; x ;zz\r\n\xff;1;1\r\n4;5;6\r\n")
    report = warehouse.load(source, columns="a INT, b INT, c INT", delimiter=";", no_header=True, reject_limit=2)
    assert (report["rows_loaded"], report["rows_rejected"]) == (2, 2)
    assert warehouse.rows() == [(1, 2, 3), (4, 5, 6)]
    assert list(warehouse.types("t_rejects")) == ["load_id", "source", "line", "column_name", "reason", "raw"]
    first, second = warehouse.read("t_rejects").sort_by("line").to_pylist()
    assert (first["line"], first["column_name"], first["raw"]) == (2, "b", b"9; x ;zz")
    assert (second["line"], second["column_name"], second["raw"]) == (3, "a", b"\xff;1;1")
    assert first["source"].endswith(str(source))
    assert " x " in first["reason"]
    assert first["load_id"] == second["load_id"]


def test_one_row_past_the_limit_fails_the_whole_load(warehouse, write):
    sources = [write(f"{n}.csv", f"id,qty\n{n},1\n{n},bad\n") for n in range(3)]
    warehouse.refuse(*sources, columns=COLUMNS, reject_limit=2)
    assert warehouse.load(*sources, columns=COLUMNS, reject_limit=3)["rows_rejected"] == 3


def test_a_clean_load_makes_no_rejects_table(warehouse, write):
    warehouse.load(write("a.csv", "id,qty\n1,1\n"), reject_limit=5)
    assert not warehouse.exists("t_rejects")


def test_a_file_of_only_bad_rows_is_still_loaded_once(warehouse, write):
    source = write("a.csv", "id,qty\n1,x\n")
    for _ in range(2):
        warehouse.load(source, columns=COLUMNS, reject_limit="unlimited")
    assert (warehouse.rows(), len(warehouse.rows("t_rejects"))) == ([], 1)


def test_a_reject_from_parquet_is_json(warehouse, write):
    source = write("a.parquet", pa.table({"id": [1, 2], "qty": [5, 2**40]}))
    warehouse.load(source, columns=COLUMNS, reject_limit=1)
    (reject,) = warehouse.read("t_rejects").to_pylist()
    assert (reject["line"], reject["column_name"], json.loads(reject["raw"])) == (2, "qty", {"id": 2, "qty": 2**40})
    assert warehouse.rows() == [(1, 5)]


@pytest.mark.threads
def test_line_numbers_are_true_far_into_a_file_that_threads_share(warehouse, write):
    """Each row takes two lines."""
    count, bad = 300_000, range(200_003, 300_000, 997)
    rows = (f'{i},{"x" if i in bad else 1},"two\nlines of padding"\n' for i in range(count))
    source, options = write("a.csv", "id,qty,s\n" + "".join(rows)), {"columns": f"{COLUMNS}, s STRING", "threads": 4}
    assert re.search(rf"line {2 * bad[0] + 2}\b", warehouse.refuse(source, **options))
    assert warehouse.load(source, **options, reject_limit="unlimited")["rows_read"] == count
    assert sorted(warehouse.read("t_rejects")["line"].to_pylist()) == [2 * i + 2 for i in bad]
    assert sorted(warehouse.read()["id"].to_pylist()) == [i for i in range(count) if i not in bad]
