"""`calve verify` finds each kind of damage, and none in tables that are sound."""

import json
import math
import random
import struct

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support import layout
from support.deletes import read_avro, write_avro
from support.sql import run
from support.warehouse import Exit


@pytest.fixture
def table(warehouse, write):
    rows = pa.table({"id": [1, 2, 3], "part": [7, 7, 7], "x": [math.nan, None, 0.0], "s": ["a" * 99, "b", None]})
    warehouse.load(write("a.parquet", rows), partition_by="part")
    run(warehouse, "create index i on t (id);")
    return warehouse


def problems(warehouse, **options):
    before = warehouse.state()
    result = warehouse.run("verify", "t", json=True, expect=None, **options)
    found = json.loads(result.stdout)["problems"]
    assert (result.returncode, warehouse.state()) == (Exit.BAD_DATA if found else Exit.OK, before)
    return "\n".join(found)


def edit_entries(warehouse, edit):
    """Edits the one manifest, and keeps its length in the list true."""
    manifest_list = warehouse.metadata()["snapshots"][-1]["manifest-list"]
    list_schema, [row], list_header = read_avro(manifest_list)
    schema, entries, header = read_avro(row["manifest_path"])
    edit(entries)
    path = layout.local(row["manifest_path"])
    write_avro(path, schema, entries, header)
    write_avro(layout.local(manifest_list), list_schema, [row | {"manifest_length": path.stat().st_size}], list_header)


def only(warehouse, pattern):
    [path] = warehouse.path.rglob(pattern)
    return path


def test_a_sound_table(table):
    assert problems(table) == ""
    assert table.run("verify", "t").stdout.startswith("main.t is sound: 3 rows in 1 file")
    table.run("verify", "missing", expect=Exit.NOT_FOUND)


def test_another_engines_nested_table_is_sound(warehouse):
    rows = pa.table({"id": [1, None], "z": [0.0, 0.0], "s": [{"a": 1}, None], "l": [[1.5, None], None], "e": ["", "é"]})
    catalog = warehouse.catalog()
    catalog.create_namespace("main")
    theirs = catalog.create_table("main.t", rows.schema)
    assert problems(warehouse) == ""
    theirs.append(rows)
    theirs.delete("id = 1")
    assert problems(warehouse) == ""


@pytest.mark.parametrize(
    ("statistic", "column", "value", "expected"),
    [
        ("lower_bounds", 1, struct.pack("<q", 2), "column id has a value below its lower bound"),
        ("upper_bounds", 4, b"az", "column s has a value above its upper bound"),
        ("null_value_counts", 4, 0, "column s has 1 NULLs, where the manifest says 0"),
        ("nan_value_counts", 3, 0, "column x has 1 NaNs, where the manifest says 0"),
        ("value_counts", 1, 4, "column id has 3 values, where the manifest says 4"),
    ],
)
def test_false_statistics(table, statistic, column, value, expected):
    def edit(entries):
        [pair] = (pair for pair in entries[0]["data_file"][statistic] if pair["key"] == column)
        pair["value"] = value

    edit_entries(table, edit)
    assert expected in problems(table)
    assert problems(table, quick=True) == ""


def test_a_false_partition_value(table):
    edit_entries(table, lambda entries: entries[0]["data_file"]["partition"].update(part=8))
    assert "row 1 does not have the file's partition value of part" in problems(table)


@pytest.mark.parametrize(
    "false",
    [
        {"lower_bound": struct.pack("<q", 8)},
        {"upper_bound": struct.pack("<q", 6)},
        {"contains_null": True, "lower_bound": None, "upper_bound": None},
    ],
)
def test_a_false_partition_range_in_the_manifest_list(table, false):
    manifest_list = table.metadata()["snapshots"][-1]["manifest-list"]
    schema, [row], header = read_avro(manifest_list)
    row["partitions"][0].update(false)
    write_avro(layout.local(manifest_list), schema, [row], header)
    assert "partition value of part is outside the range" in problems(table, quick=True)


def test_a_false_row_count_shows_at_every_level(table):
    edit_entries(table, lambda entries: entries[0]["data_file"].update(record_count=4))
    found = problems(table)
    assert "has 3 rows, where the manifest says 4" in found
    assert "with 4 rows, where its list says 1 with 3" in found
    assert "total-records = 3, where its manifests add up to 4" in found


def test_a_file_listed_twice(table):
    edit_entries(table, lambda entries: entries.append(entries[0]))
    assert "listed twice" in problems(table)
    assert "calve verify" in table.run("maintain", "t", expect=Exit.BAD_DATA).stderr


@pytest.mark.parametrize("pattern", ["*.parquet", "*-1.avro", "*-2.avro", "*.puffin", "*.history"])
@pytest.mark.parametrize("damage", ["gone", "cut", "overwritten"])
def test_a_damaged_file(table, pattern, damage):
    path = only(table, pattern)
    whole = path.read_bytes()
    path.unlink()
    if damage != "gone":
        path.write_bytes(whole[:-9] if damage == "cut" else whole[:8] + bytes(40) + whole[48:])
    assert {"*.puffin": "index i", "*.history": "history"}.get(pattern, path.name) in problems(table)


def test_lost_statistics(table):
    run(table, "exec dbms_stats.gather_table_stats(null, 't')")
    for path in list(table.path.rglob("*.statistics")):
        path.unlink()
    assert "cannot read the statistics" in problems(table)


def test_one_changed_bit_in_a_value(warehouse, write):
    rng = random.Random(1)
    values = [rng.getrandbits(63) for _ in range(5000)]
    warehouse.load(write("a.parquet", pa.table({"v": values})))
    [path] = warehouse.data_files()
    assert pq.read_table(path, page_checksum_verification=True)["v"].to_pylist() == values
    damaged = bytearray(path.read_bytes())
    damaged[len(damaged) // 2] ^= 1
    path.write_bytes(damaged)
    assert "checksum" in problems(warehouse)
    assert "checksum" in warehouse.run("maintain", "t", recluster=True, expect=Exit.BAD_DATA).stderr


def test_a_file_that_only_an_earlier_snapshot_has(table):
    [old] = table.data_files()
    run(table, "update t set id = id + 1;")
    old.unlink()
    assert "a file of an earlier snapshot" in problems(table, quick=True)
