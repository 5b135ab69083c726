"""Naming the input, and matching its columns with the table's."""

import gzip
import time
from datetime import datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.warehouse import Exit, finish


def test_wildcards(warehouse, write):
    for number, name in enumerate(["x/a1.csv", "x/a2.csv", "y/a3.csv", "x/b.csv", "x/a1.txt"]):
        folder = write(name, f"id\n{number}\n").parents[1]
    assert warehouse.load(folder / "*/a?.csv")["files_read"] == 3
    assert warehouse.rows() == [(0,), (1,), (2,)]


def test_a_folder_gives_its_data_files_at_any_depth(warehouse, write):
    folder = write("a.parquet", pa.table({"id": [1]})).parent
    write("deeper/b.parquet", pa.table({"id": [2]}))
    write("_SUCCESS", "")
    write(".a.parquet.crc", b"\0\1")
    warehouse.load(folder)
    assert warehouse.rows() == [(1,), (2,)]


def test_a_file_named_twice_is_read_once(warehouse, write):
    source = write("a.csv", "id\n1\n")
    warehouse.load(source, source.parent, source.parent / "../input/*.csv")
    assert warehouse.rows() == [(1,)]


@pytest.mark.threads
def test_many_small_files_make_one_data_file(warehouse, write):
    sources = [write(f"{i}.csv", f"id,s\n{i},x\n") for i in range(1500)]
    report = warehouse.load(sources[0].parent, threads=4, wrapper=["prlimit", "--nofile=256"])
    assert (report["files_read"], report["files_written"]) == (1500, 1)
    assert warehouse.rows() == [(i, "x") for i in range(1500)]


@pytest.mark.threads
def test_tiny_files_keep_their_order_and_bad_rows_in_each_partition(warehouse, write):
    def row(i):
        return i, i % 3, None if i % 50 == 0 else "x" * (i % 9 + 1), Decimal(10**25 if i % 70 == 0 else i)

    def line(i):
        return "no,row\n" if i % 97 == 96 else ",".join("" if v is None else str(v) for v in row(i)) + "\n"

    sources = [write(f"{f:03}.csv", "id,p,s,d\n" + "".join(map(line, range(4 * f, 4 * f + 4)))) for f in range(200)]
    columns = "id INT, p INT, s STRING, d DECIMAL(30,0)"
    warehouse.load(sources[0].parent, threads=3, columns=columns, partition_by="p", reject_limit=8)
    assert warehouse.rows() == [row(i) for i in range(800) if i % 97 != 96]
    for path in warehouse.data_files():
        ids = pq.read_table(path)["id"].to_pylist()
        assert ids == sorted(ids)


def test_tiny_files_of_nested_columns(warehouse, write):
    rows = [{"id": i, "tags": None if i % 7 == 0 else [{"name": "n" * n} for n in range(i % 4)]} for i in range(120)]
    schema = pa.Table.from_pylist(rows).schema
    sources = [write(f"{f:02}.parquet", pa.Table.from_pylist(rows[2 * f : 2 * f + 2], schema)) for f in range(60)]
    warehouse.load(sources[0].parent, threads=1)
    assert warehouse.rows() == [(row["id"], row["tags"]) for row in rows]


def zstd(data):
    return pa.compress(data, "zstd", asbytes=True)


@pytest.mark.threads
@pytest.mark.parametrize("from_stdin", [False, True], ids=["file", "stdin"])
@pytest.mark.parametrize(("suffix", "pack"), [("csv", bytes), ("csv.gz", gzip.compress), ("csv.zst", zstd)])
def test_text_plain_or_compressed_in_several_members(warehouse, write, suffix, pack, from_stdin):
    text = b"id,s\n" + b"".join(b"%d,text\n" % i for i in range(30_000))
    packed = pack(text[:100_001]) + pack(text[100_001:])
    warehouse.load("-", stdin=packed) if from_stdin else warehouse.load(write(f"a.{suffix}", packed))
    assert warehouse.rows() == [(i, "text") for i in range(30_000)]


def test_standard_input_is_never_skipped(warehouse):
    for _ in range(2):
        warehouse.load("-", stdin=b"id\n1\n")
    assert warehouse.rows() == [(1,), (1,)]


@pytest.mark.parametrize("name", ["missing.csv", "*.nothing"])
def test_a_source_that_names_nothing_stops_the_load(warehouse, write, name):
    present = write("a.csv", "id\n1\n")
    assert name in warehouse.refuse(present, present.with_name(name), expect=Exit.NOT_FOUND)


def test_columns_match_by_name_whatever_their_order_case_or_format(warehouse, write):
    warehouse.load(write("a.csv", "ID,FIRST,LAST\n1,a,b\n"), write("b.csv", "last,id,First\nd,2,c\n"))
    warehouse.load(write("c.parquet", pa.table({"Last": ["f"], "first": ["e"], "iD": [3]})))
    assert list(warehouse.types()) == ["id", "first", "last"]
    assert warehouse.rows() == [(1, "a", "b"), (2, "c", "d"), (3, "e", "f")]


def test_declared_columns_match_a_header_by_name(warehouse, write):
    warehouse.load(write("a.csv", "b,a\nsecond,first\n"), columns="a STRING, b STRING")
    assert warehouse.rows() == [("first", "second")]


def test_without_a_header_columns_match_by_position(warehouse, write):
    warehouse.load(write("a.csv", "id,s\n1,a\n"))
    warehouse.load(write("b.csv", "2,b\n"), no_header=True)
    assert warehouse.rows() == [(1, "a"), (2, "b")]


def test_a_column_that_the_table_lacks_is_not_dropped_in_silence(warehouse, write):
    warehouse.load(write("a.csv", "id\n1\n"))
    assert "surprise" in warehouse.refuse(write("b.parquet", pa.table({"id": [2], "surprise": ["x"]})))


def test_a_required_column_must_be_in_the_file(warehouse, write):
    warehouse.load(write("a.csv", "id,needed\n1,a\n"), columns="id INT, needed STRING NOT NULL")
    assert "needed" in warehouse.refuse(write("b.parquet", pa.table({"id": [2]})))


def test_parquet_values_convert_to_the_declared_types(warehouse, write):
    rows = pa.table({"n": ["12"], "lat": [51.507351], "at": pa.array([1_000], pa.timestamp("ns")), "small": [7]})
    warehouse.load(write("a.parquet", rows), columns="n INT, lat DECIMAL(38,15), at TIMESTAMP, small INT")
    assert warehouse.rows() == [(12, Decimal("51.507351"), datetime(1970, 1, 1, 0, 0, 0, 1), 7)]


def test_parquet_files_of_different_widths_make_one_table(warehouse, write):
    narrow = write("a.parquet", pa.table({"id": pa.array([1], pa.int32())}))
    warehouse.load(narrow, write("b.parquet", pa.table({"id": [2**40]})))
    assert warehouse.rows() == [(1,), (2**40,)]


@pytest.mark.parametrize(
    "values",
    [pa.array([1], pa.timestamp("ns")), pa.array([Decimal(10**40)], pa.decimal256(50, 0))],
    ids=["nanoseconds", "fifty digits"],
)
def test_what_iceberg_cannot_hold_is_refused_by_name(warehouse, write, values):
    assert "awkward" in warehouse.refuse(write("a.parquet", pa.table({"id": [1], "awkward": values})))


def test_schemas_keep_tables_apart(warehouse, write):
    source = write("a.csv", "id\n1\n")
    warehouse.load(source, into="STAGE.T")
    warehouse.load(source, into="t", schema="other")
    assert warehouse.catalog().list_tables("stage") == [("stage", "t")]
    assert warehouse.rows("other.t") == [(1,)]
    assert not warehouse.exists("main.t")


@pytest.mark.parametrize("first", ["id,at\n", "id,at\n,\n", pa.table({"id": pa.nulls(1), "at": pa.nulls(1)})])
def test_types_come_from_the_first_file_that_has_values(warehouse, write, first):
    sources = write("a", ""), write("b", first), write("c", "at,id\n2024-05-06 17:08:09,7\n")
    assert warehouse.load(*sources, partition_by="day(at)")["columns"] == "id BIGINT, at TIMESTAMP"
    assert {"id": 7, "at": datetime(2024, 5, 6, 17, 8, 9)} in warehouse.read().to_pylist()


@pytest.mark.threads
def test_a_column_whose_first_value_comes_late_still_gets_its_type(warehouse, write):
    text = "id,n,code,never\n" + "".join(f"{i},,,\n" for i in range(200_000)) + "-1,5,1,\n-2,6,007,\n"
    assert (
        warehouse.load(write("a.csv", text), threads=3)["columns"] == "id BIGINT, n BIGINT, code STRING, never STRING"
    )
    assert warehouse.read().sort_by("id").slice(0, 2)["code"].to_pylist() == ["007", "1"]


@pytest.mark.parametrize("step", [1, -1])
def test_a_parquet_column_of_no_type_takes_that_of_the_other_files(warehouse, write, step):
    untyped = write("a.parquet", pa.table({"id": [1], "n": [None], "tags": [None], "empty": [[]]}))
    rows = {"id": [2], "n": [5], "tags": [[6]], "empty": [[7]]}
    warehouse.load(*[untyped, write("b.parquet", pa.table(rows))][::step])
    found = warehouse.read().sort_by("id").to_pydict()
    assert found == {"id": [1, 2], "n": [None, 5], "tags": [None, [6]], "empty": [[], [7]]}


@pytest.mark.parametrize("step", [1, -1])
def test_text_and_parquet_widen_each_other(warehouse, write, step):
    typed = write("b.parquet", pa.table({"id": [2], "x": [2.5], "price": [Decimal("0.12")], "code": ["007"]}))
    warehouse.load(*[write("a.csv", "id,x,price,code\n1,1,11.255,8\n"), typed][::step])
    assert warehouse.rows() == [(1, 1.0, Decimal("11.255"), "8"), (2, 2.5, Decimal("0.12"), "007")]


def test_a_guessed_double_does_not_round_the_decimals_of_a_parquet_file(warehouse, write):
    typed = write("b.parquet", pa.table({"x": [Decimal("0.12345678901234567891")]}))
    assert "no type holds both" in warehouse.refuse(write("a.csv", "x\n1e-5\n"), typed)


def test_closed_standard_input_is_not_mistaken_for_an_empty_one(warehouse):
    assert "standard input" in warehouse.refuse("-", wrapper=["sh", "-c", 'exec "$@" <&-', "sh"], expect=Exit.IO)


def test_a_dangling_link_among_the_sources_is_named(warehouse, write):
    folder = write("a.csv", "id\n1\n").parent
    (folder / "b.csv").symlink_to("unmounted")
    assert f"the link {folder}/b.csv" in warehouse.refuse(folder, expect=Exit.NOT_FOUND)


def test_a_file_that_grows_during_the_load_stops_it(warehouse, write):
    source = write("a.csv", "id\n1\n")
    load = warehouse.start_load(source, "-")
    while load.poll() is None and not (warehouse.path / ".spill").exists():  # it has listed its sources by then
        time.sleep(0.01)
    source.write_text("id\n1\n2\n")
    assert "a.csv changed while" in finish(load, Exit.CHANGED, stdin=b"id\n3\n").stderr
    assert not warehouse.exists()
