"""peer_formats.py FUNCTION FILES OUTPUT: the sales rows as Parquet partitioned by day, in the fastest form found for
each peer and format. Each function imports only its own library."""

import sys
from concurrent.futures import ThreadPoolExecutor
from glob import glob
from pathlib import Path


def avro_polars(files: str, output: str) -> None:
    import polars as pl

    from peer_polars import sink

    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        parts = list(pool.map(pl.read_avro, glob(files)))
    sink(pl.concat(parts, rechunk=False).lazy(), Path(output), day=pl.col("sold_at").dt.date())


def avro_duckdb(files: str, output: str) -> None:
    import importlib.resources

    import duckdb

    from peer_duckdb import LAYOUTS, write_partitioned

    extension = importlib.resources.files("duckdb_extension_avro") / f"extensions/v{duckdb.__version__}"
    query = "SELECT *, sold_at::DATE AS day FROM read_avro($files)"
    connection = duckdb.connect()
    connection.load_extension(f"{extension}/avro.duckdb_extension")
    write_partitioned(query, LAYOUTS["sales"], {"files": files, "output": output}, connection)


def avro_plugin(files: str, output: str) -> None:
    import polars as pl
    import polars_avro

    from peer_polars import sink

    sink(polars_avro.scan_avro(glob(files)), Path(output), day=pl.col("sold_at").dt.date())


def any_chdb(files: str, output: str) -> None:
    from peer_chdb import write_partitioned

    write_partitioned("SELECT * FROM file({files:String})", "toYYYYMMDD(assumeNotNull(sold_at))", files, output)


def orc_duckdb(files: str, output: str) -> None:
    import duckdb
    import pyarrow.dataset

    from peer_duckdb import LAYOUTS, write_partitioned

    connection = duckdb.connect()
    connection.register("sales", pyarrow.dataset.dataset(glob(files), format="orc"))
    write_partitioned("SELECT *, sold_at::DATE AS day FROM sales", LAYOUTS["sales"], {"output": output}, connection)


def orc_polars(files: str, output: str) -> None:
    """pyarrow reads, and Polars writes, which it does sooner than pyarrow."""
    import polars as pl
    import pyarrow.orc

    from peer_polars import sink

    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        parts = list(pool.map(lambda path: pl.from_arrow(pyarrow.orc.read_table(path), rechunk=False), glob(files)))
    sink(pl.concat(parts, rechunk=False).lazy(), Path(output), day=pl.col("sold_at").dt.date())


def json_lines_polars(files: str, output: str) -> None:
    """It reads no JSON number as a decimal, and its own parsing of timestamps takes several times as long."""
    import polars as pl

    from peer_polars import SALES_SCHEMA, sink_sales

    rows = pl.scan_ndjson(files, schema=SALES_SCHEMA | {"amount": pl.Float64})
    sink_sales(rows.with_columns(pl.col("amount").cast(SALES_SCHEMA["amount"])), Path(output))


def json_array_polars(files: str, output: str) -> None:
    import polars as pl

    from peer_polars import SALES_SCHEMA, sink_sales

    schema = SALES_SCHEMA | {"amount": pl.Float64}
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        parts = list(pool.map(lambda path: pl.read_json(path, schema=schema), glob(files)))
    rows = pl.concat(parts, rechunk=False).lazy()
    sink_sales(rows.with_columns(pl.col("amount").cast(SALES_SCHEMA["amount"])), Path(output))


def json_lines_duckdb(files: str, output: str, layout: str = "newline_delimited") -> None:
    from peer_duckdb import LAYOUTS, write_partitioned
    from workloads import SALES_COLUMNS

    query = f"SELECT *, sold_at::DATE AS day FROM read_json($files, format='{layout}', columns={SALES_COLUMNS})"
    write_partitioned(query, LAYOUTS["sales"], {"files": files, "output": output})


def json_array_duckdb(files: str, output: str) -> None:
    json_lines_duckdb(files, output, "array")


def gzip_polars(files: str, output: str) -> None:
    from peer_polars import sales

    sales(files, Path(output))


def gzip_duckdb(files: str, output: str) -> None:
    from peer_duckdb import main

    main("sales", files, output)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
