"""The cases of run_formats.py: how the sales rows are written in each format, and who else reads it."""

import gzip
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.orc

import check
from run import CHDB_PYTHON, TESTS_PYTHON
from workloads import WORKLOADS, declare

SALES = WORKLOADS["sales"]
ARROW_TYPES = {
    "BIGINT": pa.int64(),
    "INT": pa.int32(),
    "TIMESTAMP": pa.timestamp("us"),
    "DECIMAL(12,2)": pa.decimal128(12, 2),
    "STRING": pa.string(),
}
AVRO_BLOCK_ROWS = 1000  # about the 64 kB at which Java's writer ends a block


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
    """Every field a union with null, under Snappy, as Spark writes it. Polars makes a block of each chunk.

    It has no fixed decimals and only local timestamps, and not every peer reads what it has. So an amount's eight bytes
    go in as a double, and the schema is put right afterwards, in the room that a long record name kept for it."""
    cents = pl.Series(table["amount"]).to_physical().cast(pl.Int64).to_numpy().astype(">i8")
    rows = pl.DataFrame(table).with_columns(amount=pl.Series(cents.view("<f8"))).rechunk()
    room = "x" * 120
    pl.concat(rows.iter_slices(AVRO_BLOCK_ROWS), rechunk=False).write_avro(path, compression="snappy", name=room)
    content = path.read_bytes()
    schema = content[content.index(b'{"type":"record"') : content.index(b"]}]}") + 4]
    decimal = b'{"type":"fixed","name":"cents","size":8,"logicalType":"decimal","precision":12,"scale":2}'
    mended = schema.replace(room.encode(), b"sale").replace(b"local-", b"").replace(b'"double"', decimal)
    path.write_bytes(content.replace(schema, mended.ljust(len(schema)), 1))


def write_orc(table: pa.Table, path: Path) -> None:
    """With the defaults of ORC's Java writer, which Spark and Hive use."""
    pyarrow.orc.write_table(
        table, path, compression="zstd", compression_block_size=256 * 1024, dictionary_key_size_threshold=0.8
    )


def as_json(table: pa.Table) -> pl.DataFrame:
    """Amounts are JSON numbers, whose shortest digits are exact."""
    return pl.DataFrame(table).with_columns(pl.col("amount").cast(pl.String).cast(pl.Float64))


def write_json_lines(table: pa.Table, path: Path) -> None:
    as_json(table).write_ndjson(path)


def write_json_array(table: pa.Table, path: Path) -> None:
    as_json(table).write_json(path)


def write_gzip_csv(table: pa.Table, path: Path) -> None:
    """At the level that the gzip command uses."""
    text = pl.DataFrame(table).write_csv(separator="|", include_header=False, datetime_format="%Y-%m-%d %H:%M:%S")
    path.write_bytes(gzip.compress(text.encode(), 6))


def text_peers(function: str) -> list[Peer]:
    return [Peer("Polars", "polars", f"{function}_polars"), Peer("DuckDB", "duckdb", f"{function}_duckdb")]


DECLARED = ["--columns", declare(SALES.columns)]
CASES = {
    case.name: case
    for case in [
        Case(
            "avro",
            ".avro",
            write_avro,
            [
                Peer("Polars", "polars", "avro_polars"),
                Peer("polars-avro", "polars-avro", "avro_plugin"),
                Peer("chDB", "chdb-core", "any_chdb", CHDB_PYTHON),
                # The extension is published for the release that the tests use.
                Peer("DuckDB", "duckdb", "avro_duckdb", TESTS_PYTHON),
            ],
        ),
        Case(
            "orc",
            ".orc",
            write_orc,
            [
                Peer("Polars with pyarrow", "pyarrow", "orc_polars"),
                Peer("DuckDB with pyarrow", "pyarrow", "orc_duckdb"),
                Peer("chDB", "chdb-core", "any_chdb", CHDB_PYTHON),
            ],
        ),
        Case("jsonl", ".jsonl", write_json_lines, text_peers("json_lines"), DECLARED),
        Case("json", ".json", write_json_array, text_peers("json_array"), DECLARED),
        Case("gzip", ".csv.gz", write_gzip_csv, text_peers("gzip"), [*DECLARED, "--delimiter", "|", "--no-header"]),
    ]
}
