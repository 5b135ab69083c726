"""peer_buckets.py PEER FILES OUTPUT: the orders load between buckets, on the server that the AWS variables name."""

import os
import sys
from importlib.resources import files as package_files


def with_duckdb(files: str, output: str) -> None:
    import duckdb

    from peer_duckdb import LAYOUTS, QUERIES, write_partitioned

    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    extension = package_files("duckdb_extension_httpfs") / f"extensions/v{duckdb.__version__}/httpfs.duckdb_extension"
    connection.load_extension(str(extension))
    key, secret, url = (os.environ[f"AWS_{name}"] for name in ("ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "ENDPOINT_URL"))
    connection.execute(
        "CREATE SECRET (TYPE s3, KEY_ID ?, SECRET ?, ENDPOINT ?, URL_STYLE 'path', USE_SSL false)",
        [key, secret, url.removeprefix("http://")],
    )
    write_partitioned(QUERIES["orders"], LAYOUTS["orders"], {"files": files, "output": output}, connection)


def with_polars(files: str, output: str) -> None:
    from peer_polars import orders

    os.environ["AWS_ALLOW_HTTP"] = "true"
    orders(files, f"{output}/")


if __name__ == "__main__":
    {"DuckDB": with_duckdb, "Polars": with_polars}[sys.argv[1]](*sys.argv[2:])
