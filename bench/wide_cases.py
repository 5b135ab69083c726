"""The cases of the wide benchmark: what each program is asked to do. generate_wide.py makes their input."""

from dataclasses import dataclass

from workloads import ORDERS_COLUMNS, SALES_COLUMNS, Workload, declare

TEXT, PARQUET = "*.csv", "*.parquet"


@dataclass(frozen=True)
class Case:
    name: str
    shape: str
    rows: int  # at the large size
    pattern: str
    columns: dict[str, str]
    partition: tuple[str, str] | None = None  # day, month or identity, and the column
    cluster: str | None = None
    inferred: bool = False
    has_bad_rows: bool = False
    has_quotes: bool = False  # a peer is told where there are none
    has_line_breaks: bool = False

    @property
    def is_text(self) -> bool:
        return self.pattern == TEXT

    @property
    def partition_by(self) -> str | None:
        if not self.partition:
            return None
        transform, column = self.partition
        return column if transform == "identity" else f"{transform}({column})"

    @property
    def partition_in_duckdb(self) -> str:
        transform, column = self.partition or ("identity", "0")
        return {"identity": column, "day": f"{column}::DATE", "month": f"last_day({column})"}[transform]

    @property
    def load(self) -> Workload:
        options = {
            "--partition-by": self.partition_by,
            "--cluster-by": self.cluster,
            "--columns": declare(self.columns) if self.is_text and not self.inferred else None,
            "--reject-limit": "unlimited" if self.has_bad_rows else None,
        }
        return Workload(self.name, self.pattern, self.columns, {k: v for k, v in options.items() if v})


def features(count: int, kinds: list[str]) -> dict[str, str]:
    return {"id": "BIGINT", "seen_at": "TIMESTAMP"} | {f"f{i:03}": kinds[i % len(kinds)] for i in range(count - 2)}


FEATURE_KINDS = ["INT", "DOUBLE", "STRING", "INT", "DECIMAL(12,2)", "BOOLEAN", "BIGINT", "STRING", "DOUBLE", "DATE"]
TICKETS = {"id": "BIGINT", "opened_at": "TIMESTAMP", "queue": "STRING", "subject": "STRING", "body": "STRING"}
ACCOUNTS = {"id": "STRING", "created_at": "TIMESTAMP"} | dict.fromkeys(["name", "email", "address", "url"], "STRING")
TRADES = {
    "traded_at": "TIMESTAMP",
    **dict.fromkeys(["price", "delta", "gamma", "volatility"], "DOUBLE"),
    "weight": "FLOAT",
    "quantity": "DECIMAL(38,18)",
    "notional": "DECIMAL(28,8)",
    "fee": "DECIMAL(20,10)",
}
EVENTS = {
    "id": "BIGINT",
    "sent_at": "TIMESTAMP",
    "visitor": "STRUCT(id BIGINT, agent STRING, place STRUCT(country STRING, lat DOUBLE, lon DOUBLE))",
    "tags": "STRING[]",
    "items": "STRUCT(sku INT, quantity INT, price DECIMAL(12,2))[]",
    "properties": "MAP(STRING, STRING)",
}
LINEITEM = {
    **dict.fromkeys(["l_orderkey", "l_partkey", "l_suppkey"], "BIGINT"),
    "l_linenumber": "INT",
    **dict.fromkeys(["l_quantity", "l_extendedprice", "l_discount", "l_tax"], "DECIMAL(15,2)"),
    **dict.fromkeys(["l_returnflag", "l_linestatus"], "STRING"),
    **dict.fromkeys(["l_shipdate", "l_commitdate", "l_receiptdate"], "DATE"),
    **dict.fromkeys(["l_shipinstruct", "l_shipmode", "l_comment"], "STRING"),
}
SALES, ORDERS = SALES_COLUMNS, ORDERS_COLUMNS
BY_DAY = ("day", "sold_at")

CASES = {
    case.name: case
    for case in [
        Case("columns", "300 columns", 200_000, TEXT, features(300, FEATURE_KINDS), ("day", "seen_at")),
        Case(
            "quoted",
            "Long quoted text with line breaks",
            500_000,
            TEXT,
            TICKETS,
            ("day", "opened_at"),
            has_quotes=True,
            has_line_breaks=True,
        ),
        Case("strings", "Unique and non-ASCII strings", 2_000_000, TEXT, ACCOUNTS, ("day", "created_at")),
        Case("numbers", "Floats and wide decimals", 3_000_000, TEXT, TRADES, ("day", "traded_at")),
        Case("nulls", "60 columns, 95% NULL", 2_000_000, TEXT, features(60, FEATURE_KINDS), ("day", "seen_at")),
        Case("nested", "Nested Parquet", 1_500_000, PARQUET, EVENTS, ("day", "sent_at")),
        Case("sorted", "Sorted input", 6_000_000, TEXT, SALES, BY_DAY),
        Case("huge_file", "One CSV file, no partitions", 7_000_000, TEXT, SALES),
        Case("huge_group", "One row group, no partitions", 16_000_000, PARQUET, ORDERS),
        Case("tiny_files", "10,000 files of 100 rows", 1_000_000, TEXT, SALES, BY_DAY),
        Case("partitions", "10,000 partitions", 2_000_000, TEXT, SALES, ("identity", "store_id")),
        Case("skewed", "90% of the rows in one partition", 5_000_000, TEXT, SALES, BY_DAY),
        Case("inferred", "Inferred types", 5_000_000, TEXT, SALES, BY_DAY, inferred=True),
        Case("bad_rows", "1% bad rows", 5_000_000, TEXT, SALES, BY_DAY, has_bad_rows=True),
        Case("lineitem", "TPC-H lineitem", 3_000_000, TEXT, LINEITEM, ("month", "l_shipdate"), has_quotes=True),
        Case("clustered", "Clustered by a key", 8_000_000, PARQUET, ORDERS, ("month", "order_date"), "customer_id"),
        Case("hundred", "A 100-row file", 100, TEXT, SALES),
    ]
}
