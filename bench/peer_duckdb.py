"""peer_duckdb.py LOAD FILES OUTPUT: a load as partitioned Parquet, in the fastest form found for DuckDB."""

import sys

import duckdb

from workloads import SALES_COLUMNS

QUERIES = {
    "sales": f"""
        SELECT *, sold_at::DATE AS day
        FROM read_csv($files, delim='|', header=false, auto_detect=false, quote='', escape='', columns={SALES_COLUMNS})
    """,
    # DuckDB's own hash, which is cheaper than Iceberg's.
    "orders": "SELECT *, year(order_date) AS year, hash(customer_id) % 32 AS bucket FROM read_parquet($files)",
    # Going through 64 bits is quicker than the direct cast.
    "geo": """
        SELECT * REPLACE (geo_lat::DECIMAL(18,15)::DECIMAL(38,15) AS geo_lat,
                          geo_lon::DECIMAL(18,15)::DECIMAL(38,15) AS geo_lon),
               epoch_ms(request_time) // 3600000 AS hour
        FROM read_parquet($files)
    """,
}
LAYOUTS = {
    "sales": "PARTITION_BY (day)",
    "orders": "PARTITION_BY (year, bucket)",
    "geo": "PARTITION_BY (hour), ORDER_BY (request_time, geo_lon, geo_lat)",
}


def write_partitioned(
    query: str, layout: str, parameters: dict[str, str], connection: duckdb.DuckDBPyConnection | None = None
) -> None:
    connection = connection or duckdb.connect()
    connection.execute("""
        SET enable_progress_bar = false;
        SET preserve_insertion_order = false;
        SET partitioned_write_max_open_files = 1000;
        SET partitioned_write_flush_threshold = 100000000;
    """)
    options = f"FORMAT parquet, COMPRESSION zstd, COMPRESSION_LEVEL 1, WRITE_BLOOM_FILTER false, {layout}"
    connection.execute(f"COPY ({query}) TO $output ({options})", parameters)


def main(load: str, files: str, output: str) -> None:
    write_partitioned(QUERIES[load], LAYOUTS[load], {"files": files, "output": output})


if __name__ == "__main__":
    main(*sys.argv[1:])
