"""peer_polars.py LOAD FILES OUTPUT: a load as partitioned Parquet, in the fastest form found for Polars."""

import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import polars as pl

PARQUET: dict[str, Any] = {"compression": "zstd", "compression_level": 1, "statistics": False}


def sink(rows: pl.LazyFrame, output: Path | str, **keys: pl.Expr) -> None:
    rows.sink_parquet(pl.PartitionBy(output, key=keys, include_key=False), mkdir=True, maintain_order=False, **PARQUET)


def write_split(rows: pl.LazyFrame, key: pl.Expr, output: Path, finish: Callable[[pl.DataFrame], pl.DataFrame]) -> None:
    parts = rows.with_columns(part=key).collect(engine="streaming").partition_by("part", include_key=False)
    output.mkdir()
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        list(pool.map(lambda n: finish(parts[n]).write_parquet(output / f"{n}.parquet", **PARQUET), range(len(parts))))


SALES_SCHEMA: dict[str, Any] = {
    "line_id": pl.Int64,
    "sold_at": pl.String,  # parsing it afterwards, with a format, halves the time of the whole load
    "store_id": pl.Int32,
    "product_id": pl.Int32,
    "customer_id": pl.Int64,
    "quantity": pl.Int32,
    "amount": pl.Decimal(12, 2),
    "tender": pl.String,
    "description": pl.String,
}


def sales(files: str, output: Path) -> None:
    rows = pl.scan_csv(files, separator="|", has_header=False, quote_char=None, schema=SALES_SCHEMA)
    sink_sales(rows, output)


def sink_sales(rows: pl.LazyFrame, output: Path) -> None:
    sold_at = pl.col("sold_at").str.to_datetime("%Y-%m-%d %H:%M:%S", time_unit="us", cache=False)
    sink(rows.with_columns(sold_at), output, day=pl.col("sold_at").dt.date())


def orders(files: str, output: Path | str) -> None:
    # Polars' own hash, which is cheaper than Iceberg's.
    sink(pl.scan_parquet(files), output, year=pl.col("order_date").dt.year(), bucket=pl.col("customer_id").hash() % 32)


def geo(files: str, output: Path) -> None:
    """Splitting first and sorting each hour is a third quicker than one sort into a partitioned sink."""
    exact = pl.col("geo_lat", "geo_lon").cast(pl.Decimal(38, 15))
    write_split(
        pl.scan_parquet(files),
        pl.col("request_time").dt.truncate("1h"),
        output,
        lambda hour: hour.sort("request_time", "geo_lon", "geo_lat").with_columns(exact),
    )


if __name__ == "__main__":
    {"sales": sales, "orders": orders, "geo": geo}[sys.argv[1]](sys.argv[2], Path(sys.argv[3]))
