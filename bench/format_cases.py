"""The cases of run_formats.py: how the sales rows are written in each format, and who else reads it."""

import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.orc

import check
from workloads import WORKLOADS

SALES = WORKLOADS["sales"]
ARROW_TYPES = {
    "BIGINT": pa.int64(),
    "INT": pa.int32(),
    "TIMESTAMP": pa.timestamp("us"),
    "DECIMAL(12,2)": pa.decimal128(12, 2),
    "STRING": pa.string(),
}
AVRO_BLOCK_ROWS = 1000  # about the 64 kB at which Java's writer ends a block
TESTS_PYTHON = str(Path(__file__).resolve().parents[1] / ".venv/bin/python")


@dataclass(frozen=True)
class Peer:
    name: str
    package: str  # whose version is reported
    function: str  # in peer_formats.py
    python: str = sys.executable


@dataclass(frozen=True)
class Case:
    name: str
    suffix: str
    write: Callable[[pa.Table, Path], None]
    peers: Sequence[Peer]
    options: Sequence[str] = ()  # of `calve load`


def sales_tables(text: Path) -> Iterator[pa.Table]:
    """The rows of each generated file, in their declared types."""
    schema = pa.schema((name, ARROW_TYPES[kind]) for name, kind in SALES.columns.items())
    return (table.cast(schema) for table in check.read_input(SALES, text))


def write_avro(table: pa.Table, path: Path) -> None:
    """Every field a union with null, under Snappy, as Spark writes it. Polars makes a block of each chunk."""
    blocks = pl.from_arrow(table).rechunk().iter_slices(AVRO_BLOCK_ROWS)
    pl.concat(blocks, rechunk=False).write_avro(path, compression="snappy", name="sale")


def write_orc(table: pa.Table, path: Path) -> None:
    """With the defaults of ORC's Java writer, which Spark and Hive use."""
    pyarrow.orc.write_table(
        table, path, compression="zstd", compression_block_size=256 * 1024, dictionary_key_size_threshold=0.8
    )


CASES = {
    case.name: case
    for case in [
        Case(
            "avro",
            ".avro",
            write_avro,
            [
                Peer("Polars", "polars", "avro_polars"),
                # The extension is published for the release that the tests use.
                Peer("DuckDB", "duckdb", "avro_duckdb", TESTS_PYTHON),
            ],
        ),
        Case("orc", ".orc", write_orc, [Peer("pyarrow", "pyarrow", "orc_pyarrow")]),
    ]
}
