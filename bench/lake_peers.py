"""Spark on a Calve warehouse."""

import os
from pathlib import Path
from typing import Any

from run import BUILD, CORES


def start_spark(warehouse: Path) -> Any:
    """Its catalog `calve` is the warehouse's own. Nothing outside this machine can reach it."""
    from pyspark.sql import SparkSession

    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    settings: dict[str, Any] = {
        "spark.driver.extraClassPath": f"{BUILD}/jars/*",
        "spark.driver.memory": "3g",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.warehouse.dir": str(warehouse),
        "spark.sql.catalog.calve": "org.apache.iceberg.spark.SparkCatalog",
        "spark.sql.catalog.calve.type": "jdbc",
        "spark.sql.catalog.calve.uri": f"jdbc:sqlite:{warehouse}/catalog.db",
        "spark.sql.catalog.calve.warehouse": str(warehouse),
    }
    return SparkSession.builder.master(f"local[{CORES}]").config(map=settings).getOrCreate()
