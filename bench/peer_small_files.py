"""peer_small_files.py PEER FILES OUTPUT: many small CSV or Parquet files into one Parquet file."""

import sys


def duckdb_load(files: str, output: str) -> None:
    import duckdb

    reader = "read_csv" if files.endswith(".csv") else "read_parquet"
    types = "{order_id: BIGINT, customer_id: BIGINT, order_date: DATE, amount: DOUBLE, status: TEXT, note: TEXT}"
    options = f", header = true, auto_detect = false, columns = {types}" if reader == "read_csv" else ""
    duckdb.execute("SET enable_progress_bar = false; SET preserve_insertion_order = false")
    duckdb.execute(
        f"COPY (FROM {reader}($files{options})) TO $output (FORMAT parquet, COMPRESSION zstd, COMPRESSION_LEVEL 1)",
        {"files": files, "output": output},
    )


def polars_load(files: str, output: str) -> None:
    import polars as pl

    types = {"order_id": pl.Int64, "customer_id": pl.Int64, "order_date": pl.Date, "amount": pl.Float64}
    schema = pl.Schema({**types, "status": pl.String, "note": pl.String})
    rows = pl.scan_csv(files, schema=schema) if files.endswith(".csv") else pl.scan_parquet(files)
    rows.sink_parquet(output, compression_level=1, maintain_order=False)


if __name__ == "__main__":
    {"DuckDB": duckdb_load, "Polars": polars_load}[sys.argv[1]](*sys.argv[2:])
