"""PyIceberg's table, for the benchmarks that append to one."""

from pathlib import Path
from typing import Any

from pyiceberg.catalog.sql import SqlCatalog


def create_table(warehouse: Path, name: str, schema: Any, partitions: list[tuple[str, str]]) -> Any:
    """A partition is a transform and a column."""
    warehouse.mkdir()
    catalog = SqlCatalog("calve", uri=f"sqlite:///{warehouse}/catalog.db", warehouse=f"file://{warehouse}")
    catalog.create_namespace("main")
    table = catalog.create_table(f"main.{name}", schema, properties={"write.parquet.compression-level": "1"})
    with table.update_spec() as spec:
        for transform, column in partitions:
            spec.add_field(column, transform)
    return table
