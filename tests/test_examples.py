"""The scripts in examples/, run as their README says."""

import re
import struct
from datetime import date, datetime
from decimal import Decimal

import pytest

from support.paths import ROOT
from support.sql import select, stored
from support.warehouse import Exit


@pytest.fixture
def example(warehouse, monkeypatch):
    monkeypatch.chdir(ROOT)
    return lambda name: warehouse.run("run", f"examples/{name}/load.sql").stdout


def test_external_table(warehouse, example):
    example("external-table")
    assert stored(warehouse, "boats") == [
        (101, "Bowline", "sloop", Decimal("9.40")),
        (102, "Petrel", "ketch", Decimal("12.75")),
        (103, "Marigold", "dinghy", None),
    ]


def test_monthly_folders(warehouse, example):
    example("monthly-folders")
    # The next January has not arrived, so another month changes nothing.
    warehouse.run("run", "examples/monthly-folders/month.sql", expect=Exit.NOT_FOUND)
    warehouse.run("run", "examples/monthly-folders/pipeline.sql")
    warehouse.load("examples/monthly-folders/meters", into="grid.meters")
    rows = stored(warehouse, "grid.readings")
    assert (len(rows), len({row[3] for row in rows})) == (24, 12)
    assert rows[1] == ("north", datetime(2025, 2, 5), 400, datetime(2025, 2, 28))
    assert stored(warehouse, "grid.piped") == rows
    assert stored(warehouse, "grid.meters") == [(meter, a.date(), kwh, b.date()) for meter, a, kwh, b in rows]
    assert select(warehouse, "select count(*) from grid.load_audit") == ["13"]


def test_iceberg_table(warehouse, example):
    example("iceberg-table")
    assert stored(warehouse, "transit.trips") == [
        (1, 7, date(2023, 11, 30), 25.0),
        (2, 34, date(2023, 12, 31), 16.0),
        (3, 7, date(2024, 1, 1), 20.25),
    ]
    assert [str(f.transform) for f in warehouse.table("transit.trips").spec().fields] == ["year", "bucket[8]"]
    assert not list(warehouse.path.glob("transit/trips_by_month*/**/*.*"))


def test_geospatial(warehouse, example):
    nearby = re.findall(r"^(\w+) +2025-06-01.(\d\d:\d\d)", example("geospatial"), re.MULTILINE)
    assert nearby == [("Aura", "00:10"), ("Borea", "04:05")]
    rows = stored(warehouse, "pings")
    assert len(rows) == 8
    assert all(place == struct.pack("<BIdd", 1, 1, lon, lat) for _, _, lat, lon, place in rows)
    assert stored(warehouse, "next_hour") == []
    usable = "select partition_name from user_ind_partitions where status = 'USABLE' order by 1"
    assert select(warehouse, usable) == ["H00", "H01", "H02", "H04"]
