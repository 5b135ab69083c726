"""Three engines that read Iceberg tables with no help from Calve.

Each has `read(warehouse, name)`, which gives an Arrow table, and `matching_ids(warehouse, name, conditions)`, which
runs one filtered read for each (column, operator, value) and gives the sorted `id`s that each found.
"""

import os
from datetime import date, datetime, time
from decimal import Decimal
from importlib.resources import files
from uuid import UUID

from support.paths import JARS
from support.warehouse import qualified

IS_NULL = "IS NULL"


class PyIceberg:
    def read(self, warehouse, name):
        return warehouse.table(name).scan().to_arrow()

    def matching_ids(self, warehouse, name, conditions):
        from pyiceberg import expressions as e

        operators = {"=": e.EqualTo, "<": e.LessThan, ">=": e.GreaterThanOrEqual, IS_NULL: lambda c, _: e.IsNull(c)}
        table = warehouse.table(name)
        scans = [table.scan(operators[operator](column, value), ("id",)) for column, operator, value in conditions]
        return [sorted(scan.to_arrow()["id"].to_pylist()) for scan in scans]


class SqlEngine:
    """`LITERALS` has a pattern for each kind of value. Text and bytes go in as hexadecimal, never quoted."""

    def literal(self, value):
        match value:
            case bool() | int():
                return str(value)
            case float():
                return f"CAST('{value!r}' AS DOUBLE)"
            case Decimal():
                return f"{value:f}"
            case str():
                return self.LITERALS["string"].format(value.encode().hex())
            case bytes():
                return self.LITERALS["binary"].format(value.hex())
            case datetime():
                return self.LITERALS["timestamptz" if value.tzinfo else "timestamp"].format(value)
            case date() | time():
                return f"{type(value).__name__} '{value}'"
            case UUID():
                return f"'{value}'"
        raise TypeError(value)

    def read(self, warehouse, name):
        return self.query(warehouse, f"SELECT * FROM {self.source(warehouse, name)}")

    def matching_ids(self, warehouse, name, conditions):
        branches = [
            f"SELECT {number} AS branch, id FROM {self.source(warehouse, name)} "
            f"WHERE {column} {operator} {'' if operator == IS_NULL else self.literal(value)}"
            for number, (column, operator, value) in enumerate(conditions)
        ]
        rows = self.query(warehouse, " UNION ALL ".join(branches)).to_pylist()
        return [sorted(row["id"] for row in rows if row["branch"] == number) for number in range(len(conditions))]


class DuckDB(SqlEngine):
    LITERALS = {
        "string": "decode(from_hex('{}'))",
        "binary": "from_hex('{}')",
        "timestamp": "TIMESTAMP '{}'",
        "timestamptz": "TIMESTAMPTZ '{}'",
    }

    def __init__(self):
        import duckdb

        self.connection = duckdb.connect(config={"autoinstall_known_extensions": False})
        self.connection.execute("SET TimeZone = 'UTC'")
        for name in ("avro", "iceberg"):
            path = files(f"duckdb_extension_{name}") / f"extensions/v{duckdb.__version__}/{name}.duckdb_extension"
            self.connection.load_extension(str(path))

    def source(self, warehouse, name):
        return "iceberg_scan('{}')".format(str(warehouse.metadata_path(name)).replace("'", "''"))

    def query(self, warehouse, sql):
        return self.connection.execute(sql).to_arrow_table()


class Spark(SqlEngine):
    """Spark and Iceberg with their default settings, on the warehouse's own catalog.db, reachable only from here."""

    LITERALS = {
        "string": "CAST(X'{}' AS STRING)",
        "binary": "X'{}'",
        "timestamp": "TIMESTAMP_NTZ '{}'",
        "timestamptz": "TIMESTAMP '{}'",
    }

    def __init__(self, folder):
        from pyspark.sql import SparkSession

        os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
        settings = {
            "spark.driver.extraClassPath": f"{JARS}/*",
            "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",  # for a short life
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.ui.enabled": "false",
            "spark.sql.shuffle.partitions": "2",
            "spark.sql.warehouse.dir": str(folder),
        }
        self.root = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
        self.sessions = {}

    def session(self, warehouse):
        """The catalog must be called `calve`, so each warehouse has a child session of its own."""
        if warehouse.path not in self.sessions:
            session = self.sessions[warehouse.path] = self.root.newSession()
            session.conf.set("spark.sql.catalog.calve", "org.apache.iceberg.spark.SparkCatalog")
            session.conf.set("spark.sql.catalog.calve.type", "jdbc")
            session.conf.set("spark.sql.catalog.calve.uri", f"jdbc:sqlite:{warehouse.path}/catalog.db")
            session.conf.set("spark.sql.catalog.calve.warehouse", str(warehouse.path))
        return self.sessions[warehouse.path]

    def source(self, warehouse, name):
        return f"calve.{qualified(name)}"

    def query(self, warehouse, sql):
        return self.session(warehouse).sql(sql).toArrow()
