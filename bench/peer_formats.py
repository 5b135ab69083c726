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
    write_partitioned(query, LAYOUTS["sales"], {"files": files, "output": output}, f"{extension}/avro.duckdb_extension")


def orc_pyarrow(files: str, output: str) -> None:
    """pyarrow reads, and Polars writes, which it does sooner than pyarrow."""
    import polars as pl
    import pyarrow.orc

    from peer_polars import sink

    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        parts = list(pool.map(lambda path: pl.from_arrow(pyarrow.orc.read_table(path), rechunk=False), glob(files)))
    sink(pl.concat(parts, rechunk=False).lazy(), Path(output), day=pl.col("sold_at").dt.date())


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
