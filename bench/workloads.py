"""The three loads: what Calve is asked to do, and what any correct result holds."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

SALES_COLUMNS = {
    "line_id": "BIGINT",
    "sold_at": "TIMESTAMP",
    "store_id": "INT",
    "product_id": "INT",
    "customer_id": "BIGINT",
    "quantity": "INT",
    "amount": "DECIMAL(12,2)",
    "tender": "STRING",
    "description": "STRING",
}
ORDERS_COLUMNS = {
    "order_id": "BIGINT",
    "customer_id": "BIGINT",
    "order_date": "DATE",
    "amount": "DOUBLE",
    "status": "STRING",
    "note": "STRING",
}
GEO_COLUMNS = {
    "record_id": "STRING",
    "request_time": "TIMESTAMP",
    "device_id": "STRING",
    "geo_lat": "DECIMAL(38,15)",
    "geo_lon": "DECIMAL(38,15)",
    "accuracy_m": "INT",
    "country": "STRING",
    "app": "STRING",
}
POINT = "geom"


def declare(columns: dict[str, str]) -> str:
    return ", ".join(f"{name} {kind}" for name, kind in columns.items())


@dataclass(frozen=True)
class Workload:
    name: str
    pattern: str
    columns: dict[str, str]
    options: dict[str, str | None]

    def files(self, folder: Path) -> str:
        return str(folder / self.pattern)

    def calve_arguments(self, folder: Path) -> list[str]:
        words = [word for option in self.options.items() for word in option if word]
        return ["load", self.files(folder), "--into", self.name, *words]

    def python_options(self) -> dict[str, Any]:
        options: dict[str, Any] = {flag[2:].replace("-", "_"): value for flag, value in self.options.items()}
        options["points"] = options.pop("point", None)
        if "no_header" in options:
            options["header"] = bool(options.pop("no_header"))
        return options


WORKLOADS = {
    load.name: load
    for load in [
        Workload(
            "sales",
            "*.dat",
            SALES_COLUMNS,
            {
                "--delimiter": "|",
                "--no-header": None,
                "--partition-by": "day(sold_at)",
                "--columns": declare(SALES_COLUMNS),
            },
        ),
        Workload(
            "orders", "*.parquet", ORDERS_COLUMNS, {"--partition-by": "year(order_date), bucket(32, customer_id)"}
        ),
        Workload(
            "geo",
            "*.parquet",
            GEO_COLUMNS,
            {
                "--partition-by": "hour(request_time)",
                "--cluster-by": "request_time, geo_lon, geo_lat",
                "--point": f"{POINT}=geo_lon,geo_lat",
                "--columns": declare(GEO_COLUMNS),
            },
        ),
    ]
}

Box = tuple[float, float, float, float]
WINDOW_DEGREES = 0.1
RADIUS_METRES = 1000


def window_box(x: float, y: float, degrees: float = WINDOW_DEGREES) -> Box:
    half = degrees / 2
    return round(x - half, 7), round(y - half, 7), round(x + half, 7), round(y + half, 7)


def circle_box(x: float, y: float) -> Box:
    """It covers the circle, away from the poles and the antimeridian."""
    north = RADIUS_METRES / 110_000
    east = north / math.cos(math.radians(y))
    return x - east, y - north, x + east, y + north
