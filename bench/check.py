"""Reads a result back with pyarrow and compares it with the input, by a fingerprint that ignores row order."""

import struct
from collections.abc import Iterable, Iterator
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
from pyiceberg.catalog.sql import SqlCatalog

from workloads import POINT, Workload

COORDINATES = ["geo_lon", "geo_lat"]
WKB_POINT = np.dtype([("header", "V5"), ("x", "<f8"), ("y", "<f8")])

Fingerprint = tuple[int, int]  # the count of rows and the sum of their hashes


def fingerprint(tables: Iterable[pa.Table], expressions: list[str]) -> Fingerprint:
    rows = total = 0
    with duckdb.connect() as connection:
        for table in tables:
            query = connection.from_arrow(table).aggregate(f"coalesce(sum(hash({', '.join(expressions)})), 0)")
            rows += table.num_rows
            total += query.fetchall()[0][0]
    return rows, total


def fingerprint_of_files(files: list[Path], expressions: list[str], partition: str = "0") -> Fingerprint:
    """DuckDB reads them, which is far quicker for thousands of files. None may have rows of two partitions."""
    query = f"""
        SELECT count(*), sum(hash({", ".join(expressions)})), min({partition}) = max({partition})
        FROM read_parquet($files, hive_partitioning=false) GROUP BY file_index
    """
    with duckdb.connect() as connection:
        counts, hashes, whole = zip(
            *connection.execute(query, {"files": list(map(str, files))}).fetchall(), strict=True
        )
    if not all(whole):
        raise SystemExit(f"A file like {files[0]} has rows of several partitions")
    return sum(counts), sum(hashes)


def typed(columns: dict[str, str]) -> list[str]:
    return [f"{name}::{kind}" for name, kind in columns.items()]


def read_input(load: Workload, folder: Path) -> Iterator[pa.Table]:
    for path in sorted(folder.glob(load.pattern)):
        if path.suffix == ".parquet":
            yield pq.read_table(path)
        else:
            yield pyarrow.csv.read_csv(
                path,
                pyarrow.csv.ReadOptions(column_names=list(load.columns)),
                pyarrow.csv.ParseOptions(delimiter="|"),
                pyarrow.csv.ConvertOptions(column_types={"amount": pa.decimal128(12, 2)}),
            )


def read_result(files: list[Path]) -> Iterator[pa.Table]:
    """A table for each file, with any point column taken apart into x and y."""
    for path in files:
        table = pq.ParquetFile(path).read()
        if POINT in table.column_names:
            wkb = table[POINT].cast(pa.binary(WKB_POINT.itemsize)).combine_chunks()
            points = np.frombuffer(wkb.buffers()[1], WKB_POINT, len(wkb), wkb.offset * WKB_POINT.itemsize)
            if wkb.null_count or (points["header"] != np.void(struct.pack("<BI", 1, 1))).any():
                raise SystemExit(f"{path}: {POINT} holds something other than points")
            table = table.append_column("x", pa.array(points["x"])).append_column("y", pa.array(points["y"]))
        yield table


def compared(load: Workload, coordinate_type: str) -> list[str]:
    """The columns as they are hashed. Through text, a double becomes its shortest digits."""
    return [
        f"{name}::VARCHAR::{coordinate_type}" if name in COORDINATES else f"{name}::{kind}"
        for name, kind in load.columns.items()
    ]


class Expectation:
    """Calve must keep every digit and make the points. The peers' casts are let off past the input's six places."""

    def __init__(self, load: Workload, folder: Path) -> None:
        has_point = "--point" in load.options
        exact = compared(load, "DECIMAL(38,15)")
        self.for_calve = [*exact, "x", "y"] if has_point else exact
        self.for_peers = compared(load, "DECIMAL(18,6)")
        self.of_calve = fingerprint(read_input(load, folder), exact + COORDINATES if has_point else exact)
        self.of_peers = fingerprint(read_input(load, folder), self.for_peers) if has_point else self.of_calve

    def met_by(self, files: list[Path], is_calve: bool) -> bool:
        expressions, expected = (self.for_calve, self.of_calve) if is_calve else (self.for_peers, self.of_peers)
        return fingerprint(read_result(files), expressions) == expected


def table_files(warehouse: Path, name: str) -> list[Path]:
    """The data files that PyIceberg finds in a table."""
    table = SqlCatalog("calve", uri=f"sqlite:///{warehouse}/catalog.db").load_table(f"main.{name}")
    return [Path(task.file.file_path.removeprefix("file:")) for task in table.scan().plan_files()]


def bytes_under(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def column_sizes(files: list[Path]) -> dict[str, int]:
    sizes: dict[str, int] = {}
    for path in files:
        metadata = pq.read_metadata(path)
        for group in map(metadata.row_group, range(metadata.num_row_groups)):
            for chunk in map(group.column, range(group.num_columns)):
                sizes[chunk.path_in_schema] = sizes.get(chunk.path_in_schema, 0) + chunk.total_compressed_size
    return sizes
