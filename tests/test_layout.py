"""Which rows go to which file, and in what order."""

import struct
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support.compare import assert_same_by_id
from support.warehouse import Exit

MB = 1 << 20


def row_groups(warehouse):
    for metadata in map(pq.read_metadata, warehouse.data_files()):
        for group in map(metadata.row_group, range(metadata.num_row_groups)):
            yield {chunk.path_in_schema: chunk for chunk in map(group.column, range(group.num_columns))}


def share_that_may_hold(warehouse, column, value):
    bounds = [group[column].statistics for group in row_groups(warehouse)]
    return sum(bound.min <= value <= bound.max for bound in bounds) / len(bounds)


@pytest.mark.threads
def test_shuffled_rows_make_one_file_for_each_partition(warehouse, write):
    ids = np.random.default_rng(1).permutation(30_000)
    rows = pa.table({"id": ids, "part": ids % 300})
    report = warehouse.load(write("a.parquet", rows, row_group_size=1000), partition_by="part", threads=4)
    assert report["files_written"] == len(warehouse.data_files()) == 300
    assert_same_by_id(warehouse.read(), rows)


@pytest.mark.parametrize("cluster_by", [None, "noise"])
def test_full_files_are_near_the_target_size(warehouse, write, cluster_by):
    count = 2_000_000
    noise = np.random.default_rng(2).integers(0, 2**63, (2, count))
    rows = pa.table({"noise": noise[0], "more": noise[1], "flat": np.zeros(count)})
    warehouse.load(write("a.parquet", rows, use_dictionary=False), target_file_size="8MB", cluster_by=cluster_by)
    _, *full = sorted(path.stat().st_size for path in warehouse.data_files())
    assert len(full) >= 3
    assert all(7 * MB <= size <= 9 * MB for size in full), full


@pytest.mark.threads
def test_the_manifests_of_many_partitions_are_written_side_by_side(warehouse, write):
    warehouse.load(write("a.csv", "k\n" + "".join(f"key {n:04}\n" for n in range(1100))), partition_by="k", threads=2)
    table = warehouse.table()
    assert [m.added_files_count for m in table.current_snapshot().manifests(table.io)] == [1024, 76]
    for key in "key 0000", "key 1099":
        assert table.scan(row_filter=f"k = '{key}'").to_arrow().to_pylist() == [{"k": key}]


def test_the_files_are_the_kind_that_every_reader_takes(warehouse, write):
    warehouse.load(write("a.csv", "id,s,flag,x\n" + "".join(f"{i},text {i},true,{i}.5\n" for i in range(5000))))
    (group,) = row_groups(warehouse)
    assert group["s"].compression == "ZSTD"
    for chunk in group.values():
        assert chunk.compression in ("ZSTD", "UNCOMPRESSED")
        assert set(chunk.encodings) <= {"PLAIN", "RLE", "RLE_DICTIONARY"}
        assert (chunk.has_column_index, chunk.has_offset_index, chunk.statistics.has_min_max) == (True, True, True)
    assert [field.metadata[b"PARQUET:field_id"] for field in warehouse.read().schema] == [b"1", b"2", b"3", b"4"]
    assert warehouse.metadata()["format-version"] == 2


KEYS = {
    "long": lambda n: pa.array(n * 2**40),
    "double": lambda n: pa.array(n / 7),
    "decimal": lambda n: pa.array([Decimal(int(i) * 10**15 + int(i) % 7) for i in n], pa.decimal128(38, 0)),
    "timestamp": lambda n: pa.array(n * 1_000_003, pa.timestamp("us")),
    "string": lambda n: pa.array([f"a prefix longer than any sort key {'äz'[i % 2]}{i}" for i in n]),
}


@pytest.mark.threads
@pytest.mark.parametrize("kind", KEYS)
def test_one_clustering_column_sorts_each_partition(warehouse, write, kind):
    ids = np.arange(40_000)
    keys = KEYS[kind](np.random.default_rng(3).integers(-(10**6), 10**6, len(ids)))
    rows = pa.table({"id": ids, "part": ids % 2, "key": keys.take(pa.array(ids, mask=ids % 101 == 0))})
    warehouse.load(write("a.parquet", rows, row_group_size=5000), partition_by="part", cluster_by="key", threads=4)
    assert_same_by_id(warehouse.read(), rows)
    for path in warehouse.data_files():
        keys = pq.read_table(path)["key"].drop_null()
        assert keys.equals(keys.sort())


def test_a_later_load_clusters_as_the_table_says(warehouse, write):
    warehouse.load(write("a.csv", "id\n2\n1\n"), cluster_by="id")
    warehouse.load(write("b.csv", "id\n5\n3\n4\n"))
    assert sorted(pq.read_table(path)["id"].to_pylist() for path in warehouse.data_files()) == [[1, 2], [3, 4, 5]]


def test_several_clustering_columns_each_prune_row_groups(warehouse, write):
    """Their scales differ and one is skewed, which must not matter."""
    rng, count = np.random.default_rng(4), 1_100_000
    rows = pa.table({"id": np.arange(count), "x": rng.lognormal(0, 2, count), "y": rng.integers(0, 10**12, count)})
    warehouse.load(write("a.parquet", rows, use_dictionary=False), cluster_by="x, y")
    assert_same_by_id(warehouse.read(), rows)
    for column in ["x", "y"]:
        probes = rows[column][:20].to_pylist()
        assert np.mean([share_that_may_hold(warehouse, column, probe) for probe in probes]) < 0.4


@pytest.mark.parametrize("kind", ["DOUBLE", "DECIMAL(38,15)"])
def test_point_is_wkb_of_longitude_then_latitude(warehouse, write, kind):
    source = write("a.csv", "id,lat,lon\n1,51.507351,-0.127758\n2,,10\n")
    warehouse.load(source, columns=f"id INT, lat {kind}, lon {kind}", point="geom=lon,lat", cluster_by="lon, lat")
    assert warehouse.types()["geom"] == "binary"
    assert [row[-1] for row in warehouse.rows()] == [struct.pack("<BIdd", 1, 1, -0.127758, 51.507351), None]


def test_a_different_partitioning_of_an_existing_table_is_refused(warehouse, write):
    warehouse.load(write("a.csv", "id,part\n1,1\n"), partition_by="part")
    warehouse.refuse(write("b.csv", "id,part\n2,2\n"), partition_by="bucket(4, id)", expect=Exit.USAGE)


def test_partitioning_by_a_fixed_value_is_refused_since_spark_could_not_read_it(warehouse, write):
    source = write("a.parquet", pa.table({"code": pa.array([b"abc"], pa.binary(3))}))
    assert "code" in warehouse.refuse(source, partition_by="code", expect=Exit.USAGE)
