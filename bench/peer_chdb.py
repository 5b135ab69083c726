"""peer_chdb.py LOAD FILES OUTPUT: a load as partitioned Parquet, in the fastest form found for chDB."""

import sys
from pathlib import Path
from typing import Any

import chdb

SALES_STRUCTURE = """
    line_id Int64, sold_at DateTime64(6), store_id Int32, product_id Int32, customer_id Nullable(Int64),
    quantity Int32, amount Decimal(12,2), tender String, description String
"""
QUERIES = {
    "sales": f"SELECT * FROM file({{files:String}}, CSV, '{SALES_STRUCTURE}')",
    "orders": "SELECT * FROM file({files:String})",
    "geo": """
        SELECT * REPLACE (toDecimal128(geo_lat, 15) AS geo_lat, toDecimal128(geo_lon, 15) AS geo_lon)
        FROM (SELECT * FROM file({files:String}) ORDER BY request_time, geo_lon, geo_lat)
    """,
}
PARTITIONS = {
    "sales": "toYYYYMMDD(sold_at)",
    "orders": "assumeNotNull(toYear(order_date) * 32 + intHash32(customer_id) % 32)",
    "geo": "toHour(assumeNotNull(request_time))",
}


def write_partitioned(select: str, partition: str | None, files: str, output: str, **settings: Any) -> None:
    Path(output).mkdir()
    layout, name = (f"PARTITION BY {partition}", "{_partition_id}") if partition else ("", "0")
    query = f"""
        INSERT INTO FUNCTION file({{output:String}}, Parquet) {layout} {select}
        SETTINGS output_format_parquet_compression_method = 'zstd', output_format_compression_level = 1,
                 output_format_parquet_write_bloom_filter = 0, output_format_parquet_write_page_index = 0
    """
    query += "".join(f", {setting} = {value!r}" for setting, value in settings.items())
    chdb.query(query, params={"files": files, "output": f"{output}/{name}.parquet"})


def main(load: str, files: str, output: str) -> None:
    write_partitioned(QUERIES[load], PARTITIONS[load], files, output, format_csv_delimiter="|")


if __name__ == "__main__":
    main(*sys.argv[1:])
