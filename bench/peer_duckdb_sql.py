"""peer_duckdb_sql.py join SALES PRODUCTS OUTPUT | aggregate FILES: DuckDB doing the job of a script in sql/ alone.

The first line printed is the time in seconds, without that of starting Python. Any rows follow as CSV.
"""

import csv
import sys
import time
from pathlib import Path

import duckdb

from peer_duckdb import QUERIES, write_partitioned

JOIN = f"""
    SELECT s.line_id, s.sold_at, s.store_id, coalesce(s.customer_id, 0) AS customer_id, p.category,
           lower(s.tender) AS tender, CASE WHEN s.quantity > 5 THEN 'bulk' ELSE 'single' END AS basket, s.amount,
           (s.amount - s.quantity * p.unit_cost)::DECIMAL(12,2) AS margin, s.day
    FROM ({QUERIES["sales"]}) s
    JOIN read_csv($products, header=false,
                  columns={{product_id: 'INT', category: 'STRING', unit_cost: 'DECIMAL(8,2)'}}) p
      ON p.product_id = s.product_id
"""


def main(job: str, files: str, products: str = "", output: str = "") -> None:
    start = time.perf_counter()
    rows = []
    if job == "join":
        write_partitioned(JOIN, "PARTITION_BY (day)", {"files": files, "products": products, "output": output})
    else:
        query = (Path(__file__).parent / "sql" / "aggregate.sql").read_text()
        query = query.replace("FROM sales", "FROM read_parquet($files, hive_partitioning=false)")
        rows = duckdb.connect().execute(query, {"files": files}).fetchall()
    print(time.perf_counter() - start)
    csv.writer(sys.stdout).writerows(rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
