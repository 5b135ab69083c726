"""Loads an Arrow table with one bad row, queries it, and calls a procedure. Needs pyarrow."""

import pyarrow as pa

import calve

orders = pa.table(
    {
        "id": [1, 2, 3, 4],
        "region": ["north", "south", "north", "south"],
        "amount": ["10.50", "7.25", "20", "free"],
    }
)

with calve.connect("warehouse") as db:
    report = db.load(
        orders,
        into="orders",
        columns="id BIGINT, region STRING, amount DECIMAL(12,2)",
        partition_by="region",
        reject_limit=10,
    )
    print(f"loaded {report.rows_loaded} rows, rejected {report.rows_rejected}")

    totals = pa.table(db.sql("SELECT region, SUM(amount) AS total FROM orders GROUP BY region ORDER BY region"))
    for row in totals.to_pylist():
        print(row["region"], f"{row['total']:.2f}")

    db.sql("""
        CREATE OR REPLACE PROCEDURE count_orders (wanted VARCHAR2, found OUT NUMBER) AS
        BEGIN
          SELECT COUNT(*) INTO found FROM orders WHERE region = wanted;
        END;""")
    region, count = db.cursor().callproc("count_orders", ["north", int])
    print(count, "orders in the", region)
